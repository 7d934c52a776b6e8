/* The files that a validation refers to. */
#include "validation.h"

#include <slipway/base/file.h>
#include <slipway/base/http.h>

#include <string.h>

constexpr unsigned LARGEST_SOURCE = 16 << 20;

static Error *download(const char *url, GString **out)
{
	g_autoptr(HttpReply) reply = nullptr;
	TRY(http_send(&(HttpRequest){ .url = url }, &reply));
	if (reply->status != 200)
		return error_new(ERR_INVALID, "%s: HTTP %d", url, reply->status);
	*out = g_string_new_len(reply->body->str, (gssize)reply->body->len);
	return nullptr;
}

static Error *fetch(const char *place, const char *beside, GString **out)
{
	if (g_str_has_prefix(place, "http://") || g_str_has_prefix(place, "https://"))
		return download(place, out);
	const char *path = place;
	if (g_str_has_prefix(place, "file:"))
		path += strlen(g_str_has_prefix(place, "file://") ? "file://" : "file:");
	if (g_path_is_absolute(path) || g_file_test(path, G_FILE_TEST_EXISTS))
		return file_read(path, LARGEST_SOURCE, out);
	g_autofree char *directory = g_path_get_dirname(beside), *neighbour = g_build_filename(directory, path, nullptr);
	return file_read(neighbour, LARGEST_SOURCE, out);
}

/* Its length says which kind of checksum it is. */
static bool is_checksum(const char *text, GChecksumType *type)
{
	static const GChecksumType types[] = { G_CHECKSUM_MD5, G_CHECKSUM_SHA1, G_CHECKSUM_SHA256, G_CHECKSUM_SHA512 };
	size_t digits = strspn(text, "0123456789abcdefABCDEF");
	for (size_t i = 0; !text[digits] && i < G_N_ELEMENTS(types); i++)
		if ((size_t)g_checksum_type_get_length(*type = types[i]) * 2 == digits)
			return true;
	return false;
}

Error *source_read(const char *source, const char *beside, GString **out)
{
	const char *at = strrchr(source, '@');
	GChecksumType type;
	if (!at || !is_checksum(at + 1, &type))
		return fetch(source, beside, out);
	g_autofree char *place = g_strndup(source, at - source);
	g_autoptr(GString) text = nullptr;
	TRY(fetch(place, beside, &text));
	g_autofree char *actual = g_compute_checksum_for_string(type, text->str, (gssize)text->len);
	if (g_ascii_strcasecmp(actual, at + 1) != 0)
		return error_new(ERR_INVALID, "%s has the checksum %s, not %s", place, actual, at + 1);
	*out = g_steal_pointer(&text);
	return nullptr;
}
