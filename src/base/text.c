#include <slipway/base/text.h>
#include <slipway/base/util.h>

#include <math.h>
#include <string.h>

static bool reorders_text(gunichar c)
{
	return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == 0x200e || c == 0x200f || c == 0x61c;
}

char *text_sanitize(const char *text)
{
	const char *at = text;
	while (g_ascii_isprint(*at))
		at++;
	if (!*at)
		return g_strndup(text, at - text);
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *out = g_string_new(nullptr);
	for (at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);
		if (c == '\t')
			g_string_append(out, "    ");
		else if (c < 0x20 || c == 0x7f)
			g_string_append_printf(out, "^%c", (char)(c ^ 0x40));
		else if (g_unichar_iscntrl(c) || reorders_text(c))
			g_string_append_printf(out, "<U+%04X>", c);
		else
			g_string_append_unichar(out, c);
	}
	return g_string_free(out, false);
}

char *text_sha256(const char *text)
{
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

Error *text_from_base64(const char *encoded, GString **out)
{
	/* GLib's decoder skips whatever it does not understand. */
	size_t symbols = 0, padding = 0;
	for (const char *at = encoded; *at; at++) {
		if (*at == '\n' || *at == '\r')
			continue;
		if (*at != '=' && (padding || !(g_ascii_isalnum(*at) || *at == '+' || *at == '/')))
			return error_new(ERR_INVALID, "not base64 at character %td", at - encoded + 1);
		padding += *at == '=';
		symbols++;
	}
	if (symbols % 4 || padding > 2)
		return error_new(ERR_INVALID, "not base64: it is cut short or wrongly padded");
	gsize length = 0;
	g_autofree guchar *bytes = g_base64_decode(encoded, &length);
	*out = g_string_new_len((const char *)bytes, (gssize)length);
	return nullptr;
}

char *text_money(double amount, const char *currency)
{
	const char *sign = str_eq(currency, "USD") ? "$" : "CHF ";
	long cents = lround(amount * 100);
	return cents % 100 ? g_strdup_printf("%s%ld.%02ld", sign, cents / 100, cents % 100)
	                   : g_strdup_printf("%s%ld", sign, cents / 100);
}

constexpr int LONGEST_WORD = 63;

/* Edits between two words, where swapping neighbours is one. */
static int edit_distance(const char *a, const char *b)
{
	int rows = (int)strnlen(a, LONGEST_WORD), columns = (int)strnlen(b, LONGEST_WORD);
	int cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
	for (int i = 0; i <= rows; i++)
		for (int j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			int swap = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				swap = MIN(swap, cost[i - 2][j - 2] + 1);
			cost[i][j] = MIN(swap, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
		}
	return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
	const char *nearest = nullptr;
	int least = strlen(word) > 4 ? 3 : 2;
	for (; *candidates; candidates++) {
		int distance = edit_distance(word, *candidates);
		if (distance < least) {
			least = distance;
			nearest = *candidates;
		}
	}
	return nearest;
}
