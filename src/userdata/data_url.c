/* RFC 2397, as strictly as Ignition reads it. */
#include "formats.h"

#include <slipway/base/text.h>

#define MEDIA_TYPE                                                                                                     \
	"^data:((text|image|audio|video|application|message|multipart|[xX]-)[^/; ]*/[^; ]+)?(;[^;= ]+=[^;]+)*(;base64)?$"

static const char *decode_percents(const char *text, GString **out)
{
	g_autoptr(GString) bytes = g_string_new(nullptr);
	for (const char *at = text; *at; at++) {
		if (!g_ascii_isgraph(*at) || strchr("<>#\"{}|\\^[]`", *at))
			return "a data URL must percent-encode spaces, line breaks, non-ASCII text and <>#\"{}|\\^[]`";
		if (*at != '%') {
			g_string_append_c(bytes, *at);
			continue;
		}
		if (!g_ascii_isxdigit(at[1]) || !g_ascii_isxdigit(at[2]))
			return "in a data URL, % must be followed by two hex digits";
		g_string_append_c(bytes, g_ascii_xdigit_value(at[1]) << 4 | g_ascii_xdigit_value(at[2]));
		at += 2;
	}
	*out = g_steal_pointer(&bytes);
	return nullptr;
}

const char *data_url_decode(const char *url, GString **out)
{
	const char *comma = strchr(url, ',');
	if (!comma)
		return "a data URL needs a comma before its data";
	g_autofree char *head = g_strndup(url, comma - url);
	if (!str_eq(head, "data:") && !g_regex_match_simple(MEDIA_TYPE, head, G_REGEX_RAW, 0))
		return "expected data:, or data:;base64, with at most a media type between";
	if (!g_str_has_suffix(head, ";base64"))
		return decode_percents(comma + 1, out);
	if (strpbrk(comma, "\r\n"))
		return "the base64 of a data URL may not hold line breaks";
	g_autoptr(Error) err = text_from_base64(comma + 1, out);
	return err ? "the data is not standard, padded base64" : nullptr;
}

char *data_url_encode(const GString *bytes)
{
	g_autofree char *percents = g_uri_escape_bytes((const guint8 *)bytes->str, bytes->len, nullptr);
	g_autofree char *base64 = g_base64_encode((const guchar *)bytes->str, bytes->len);
	if (strlen(percents) <= strlen(";base64") + strlen(base64))
		return g_strconcat("data:,", percents, nullptr);
	return g_strconcat("data:;base64,", base64, nullptr);
}
