/* Keeping secrets out of what is shown or recorded. */
#include <slipway/base/gzip.h>
#include <slipway/base/text.h>
#include <slipway/base/util.h>

#include <string.h>

#define MASK "<hidden>"
/* Masking anything shorter would garble ordinary words. */
constexpr int SHORTEST_SECRET = 12;
#define KEY_LABEL "PRIVATE KEY-----"
#define KEY_LABEL_IN_URL "PRIVATE%20KEY-----"
#define BASE64 G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/"
constexpr int SHORTEST_ENCODED_KEY = 60; /* in its first line */
constexpr int TOKEN_ID_LENGTH = 6;
constexpr int TOKEN_SECRET_LENGTH = 16;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *secrets;

void text_keep_secret(const char *secret)
{
	if (!secret || strlen(secret) < SHORTEST_SECRET)
		return;
	LOCKED(&lock);
	if (!secrets)
		secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	g_hash_table_add(secrets, g_strdup(secret));
}

/* Keeps the BEGIN and END lines and the indentation, so that the text around a key still reads. */
static GString *mask_private_keys(const char *text, const char *label)
{
	GString *out = g_string_new(nullptr);
	for (const char *begin; (begin = strstr(text, label));) {
		const char *body = begin + strlen(label);
		body += strspn(body, " \t\r\n");
		g_string_append_len(out, text, body - text);
		g_string_append(out, MASK);
		const char *end = strstr(body, "-----END");
		const char *after = end ? strstr(end, label) : nullptr;
		if (!after)
			return out;
		while (end > body && g_ascii_isspace(end[-1]))
			end--;
		text = after + strlen(label);
		g_string_append_len(out, end, text - end);
	}
	return g_string_append(out, text);
}

/* The end of the base64 that starts here, which may go on over lines that hold nothing else. */
static const char *base64_end(const char *text)
{
	const char *end = text + strspn(text, BASE64);
	while (*end == '\n') {
		const char *line = end + 1 + strspn(end + 1, " "), *line_end = line + strspn(line, BASE64);
		if (line_end == line || (*line_end && *line_end != '\n' && *line_end != '='))
			break;
		end = line_end;
	}
	return end + strspn(end, "=");
}

static bool encodes_private_key(const char *start, const char *end)
{
	g_autofree char *encoded = g_strndup(start, end - start);
	gsize length = 0;
	const guchar *decoded = g_base64_decode_inplace(encoded, &length);
	g_autoptr(GString) bytes = g_string_new_len((const char *)decoded, (gssize)length), unpacked = nullptr;
	g_autoptr(Error) not_gzip = is_gzip(bytes) ? gzip_unpack(bytes, &unpacked) : nullptr;
	return strstr((unpacked ? unpacked : bytes)->str, KEY_LABEL) != nullptr;
}

/* User-data and kubeconfigs carry keys in base64, gzipped or not. */
static GString *mask_encoded_keys(const char *text)
{
	GString *out = g_string_new(nullptr);
	for (const char *end; *text; text = end) {
		end = text + strspn(text, BASE64);
		bool long_enough = end - text >= SHORTEST_ENCODED_KEY;
		end = long_enough ? base64_end(text) : end + strcspn(end, BASE64);
		if (long_enough && encodes_private_key(text, end))
			g_string_append(out, MASK);
		else
			g_string_append_len(out, text, end - text);
	}
	return out;
}

static size_t token_run(const char *text)
{
	return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789");
}

static void mask_bootstrap_tokens(GString *text)
{
	for (char *at = text->str; *at;) {
		size_t run = token_run(at);
		bool starts_word = at == text->str || !strchr(".-/", at[-1]);
		at += MAX(run, 1);
		if (starts_word && run == TOKEN_ID_LENGTH && *at == '.' && token_run(at + 1) == TOKEN_SECRET_LENGTH &&
		    !(at[1 + TOKEN_SECRET_LENGTH] == '.' && g_ascii_isalnum(at[2 + TOKEN_SECRET_LENGTH])))
			memset(at + 1, '*', TOKEN_SECRET_LENGTH);
	}
}

char *text_redact(const char *text)
{
	g_autoptr(GString) plain_masked = mask_private_keys(text, KEY_LABEL);
	g_autoptr(GString) urls_masked = mask_private_keys(plain_masked->str, KEY_LABEL_IN_URL);
	GString *out = mask_encoded_keys(urls_masked->str);
	mask_bootstrap_tokens(out);
	LOCKED(&lock);
	if (secrets && out->len >= SHORTEST_SECRET) {
		GHashTableIter each;
		g_hash_table_iter_init(&each, secrets);
		for (void *secret; g_hash_table_iter_next(&each, &secret, nullptr);)
			g_string_replace(out, secret, MASK, 0);
	}
	return g_string_free(out, false);
}
