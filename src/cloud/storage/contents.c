/* What a bucket holds, and emptying it. Each round deletes a first page and asks again, so no marker is kept. */
#include "aws.h"

#include <slipway/base/clock.h>

#include <string.h>

constexpr int EMPTYING_MS = 10'000;
constexpr int AT_ONCE = 1000;

typedef struct {
	const char *query[5], *root;
	bool optional; /* a service may say that it has no such thing */
} Listing;

/* The plain listing leads, since SeaweedFS leaves folder markers out of the versions and does not escape their names.
 */
static const Listing listings[] = {
	{ { "encoding-type", "url", "list-type", "2" }, "ListBucketResult" },
	{ { "encoding-type", "url", "versions", "" }, "ListVersionsResult", .optional = true },
	{ { "uploads", "" }, "ListMultipartUploadsResult", .optional = true },
};

static bool is_entry(const cJSON *element)
{
	static const char *const names[] = { "Version", "DeleteMarker", "Contents", "Upload", nullptr };
	return g_strv_contains(names, element->string);
}

/* Names come escaped only where the reply says so, and then with "+" for a space. */
static cJSON *entries_of(const cJSON *page)
{
	cJSON *entries = cJSON_CreateArray();
	bool escaped = json_is(page, "EncodingType", "url");
	JSON_EACH(element, page, "") {
		if (!is_entry(element))
			continue;
		g_autofree char *key = g_strdup(json_get_str(element, "Key", ""));
		if (escaped)
			str_replace(&key, g_uri_unescape_string(g_strdelimit(key, "+", ' '), nullptr));
		cJSON_AddItemToArray(entries, JSON_OBJECT({ "Key", json_str(key) },
		                                          { "VersionId", json_copy(json_get(element, "VersionId")) },
		                                          { "UploadId", json_copy(json_get(element, "UploadId")) }));
	}
	return entries;
}

/* The first page of the first listing that has anything. *out stays null for an empty bucket. */
static Error *next_page(Aws *s3, const char *bucket, cJSON **out)
{
	bool more = false;
	for (const Listing *listing = listings; listing < listings + G_N_ELEMENTS(listings); listing++) {
		g_autoptr(cJSON) page = nullptr;
		g_autoptr(Error) err = AWS_CALL(s3, &page, .bucket = bucket, .query = listing->query, .root = listing->root);
		if (err && !(listing->optional && err->http_status == 501))
			return error_wrap(g_steal_pointer(&err), "list bucket %s", bucket);
		g_autoptr(cJSON) entries = entries_of(page);
		if (entries->child) {
			*out = g_steal_pointer(&entries);
			return nullptr;
		}
		/* A page may be empty where it passed over many delete markers. */
		more |= json_is(page, "IsTruncated", "true");
	}
	return more ? error_new(ERR_UNAVAILABLE, "the listing of bucket %s names nothing, yet says that there is more",
	                        bucket)
	            : nullptr;
}

Error *s3_holds_anything(Aws *s3, const char *bucket, bool *out)
{
	g_autoptr(cJSON) page = nullptr;
	TRY(next_page(s3, bucket, &page));
	*out = page != nullptr;
	return nullptr;
}

/* A parser would turn a raw carriage return into a line feed, and so name another object. */
static void add_element(GString *xml, const char *name, const char *text)
{
	if (!text)
		return;
	g_string_append_printf(xml, "<%s>", name);
	for (; *text; text++)
		if ((guchar)*text < ' ' || strchr("<>&", *text))
			g_string_append_printf(xml, "&#%d;", *text);
		else
			g_string_append_c(xml, *text);
	g_string_append_printf(xml, "</%s>", name);
}

/* An upload cannot go in a list, nor can a name that XML has no way to write. */
static bool goes_alone(const cJSON *entry)
{
	return json_get(entry, "UploadId") ||
	       g_regex_match_simple("[\\x01-\\x08\\x0b\\x0c\\x0e-\\x1f]", json_get_str(entry, "Key", ""), G_REGEX_RAW, 0);
}

static Error *delete_alone(Aws *s3, const char *bucket, const cJSON *entry)
{
	const char *key = json_get_str(entry, "Key", ""), *upload = json_get_str(entry, "UploadId", nullptr);
	/* Such a request would name something else. */
	if (!*key || (upload && !*upload) || g_regex_match_simple("(^|/)\\.\\.?(/|$)", key, G_REGEX_RAW, 0))
		return error_new(ERR_FAILED, "\"%.200s\" cannot be deleted from bucket %s by its name", key, bucket);
	g_autofree char *action =
	    g_strdup_printf("delete an %s in bucket %s", upload ? "unfinished upload" : "object", bucket);
	const char *const *query = AWS_QUERY("uploadId", upload, "versionId", json_get_str(entry, "VersionId", nullptr));
	return error_ignore(AWS_CALL(s3, nullptr, "DELETE", bucket, key, query, .action = action), ERR_NOT_FOUND);
}

static Error *delete_page(Aws *s3, const char *bucket, const cJSON *page, int64_t until_ms)
{
	g_autoptr(GString) xml = g_string_new("<Delete><Quiet>true</Quiet>");
	int count = 0;
	for (const cJSON *entry = page->child; entry && count < AT_ONCE; entry = entry->next) {
		if (goes_alone(entry)) {
			TRY(delete_alone(s3, bucket, entry));
			if (clock_ms() >= until_ms)
				break;
			continue;
		}
		count++;
		add_element(g_string_append(xml, "<Object>"), "Key", json_get_str(entry, "Key", ""));
		add_element(xml, "VersionId", json_get_str(entry, "VersionId", nullptr));
		g_string_append(xml, "</Object>");
	}
	if (!count)
		return nullptr;
	g_autofree char *action = g_strdup_printf("delete %d object%s in bucket %s", count, count == 1 ? "" : "s", bucket);
	g_autoptr(cJSON) result = nullptr;
	TRY(AWS_CALL(s3, &result, "POST", bucket, .query = AWS_QUERY("delete", ""),
	             .body = g_string_append(xml, "</Delete>")->str, .action = action, .root = "DeleteResult"));
	const cJSON *fault = json_get(result, "Error");
	if (!fault)
		return nullptr;
	return error_new(json_is(fault, "Code", "InternalError") ? ERR_UNAVAILABLE : ERR_FAILED,
	                 "%.200s cannot be deleted from bucket %s: %.60s: %.300s", json_get_str(fault, "Key", "an object"),
	                 bucket, json_get_str(fault, "Code", ""), json_get_str(fault, "Message", ""));
}

Error *s3_empty(Aws *s3, const char *bucket)
{
	g_autoptr(cJSON) last = nullptr;
	for (int64_t until_ms = clock_ms() + EMPTYING_MS; clock_ms() < until_ms;) {
		g_autoptr(cJSON) page = nullptr;
		TRY(next_page(s3, bucket, &page));
		if (!page)
			return nullptr;
		if (json_equal(page, last))
			return error_new(ERR_UNAVAILABLE, "bucket %s still lists what was deleted from it", bucket);
		TRY(delete_page(s3, bucket, page, until_ms));
		cJSON_Delete(last);
		last = g_steal_pointer(&page);
	}
	return error_retry_after(error_new(ERR_WAITING, "emptying bucket %s", bucket), 1);
}
