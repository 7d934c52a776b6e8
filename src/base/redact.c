/* Keeping secrets out of what is shown or recorded. */
#include <slipway/base/text.h>
#include <slipway/base/util.h>

#include <string.h>

#define MASK "<hidden>"
/* Masking anything shorter would garble ordinary words. */
#define SHORTEST_SECRET 12
#define TOKEN_ID_LENGTH 6
#define TOKEN_SECRET_LENGTH 16

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *secrets;

void text_keep_secret(const char *secret)
{
	if (!secret || strlen(secret) < SHORTEST_SECRET)
		return;
	LOCKED(&lock);
	if (!secrets)
		secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_hash_table_add(secrets, g_strdup(secret));
}

/* Keeps the BEGIN and END lines and the indentation, so that the text around a key still reads. */
static GString *mask_private_keys(const char *text)
{
	static const char label[] = "PRIVATE KEY-----";
	GString *out = g_string_new(NULL);
	for (const char *begin; (begin = strstr(text, label));) {
		const char *body = begin + strlen(label);
		body += strspn(body, " \t\r\n");
		g_string_append_len(out, text, body - text);
		g_string_append(out, MASK);
		const char *end = strstr(body, "-----END ");
		const char *after = end ? strstr(end, label) : NULL;
		if (!after)
			return out;
		while (end > body && g_ascii_isspace(end[-1]))
			end--;
		text = after + strlen(label);
		g_string_append_len(out, end, text - end);
	}
	return g_string_append(out, text);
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
	GString *out = mask_private_keys(text);
	mask_bootstrap_tokens(out);
	LOCKED(&lock);
	if (secrets && out->len >= SHORTEST_SECRET) {
		GHashTableIter each;
		g_hash_table_iter_init(&each, secrets);
		for (void *secret; g_hash_table_iter_next(&each, &secret, NULL);)
			g_string_replace(out, secret, MASK, 0);
	}
	return g_string_free(out, false);
}
