/* What a bucket holds, and emptying it. Each round deletes a first page and asks again, so no marker is kept. */
#include "aws.h"

#include <slipway/base/clock.h>

#include <string.h>

enum { EMPTYING_MS = 10000, AT_ONCE = 1000 };

typedef struct {
	const char *query[3], *root;
} Listing;

/* SeaweedFS leaves folder markers out of the versions, so the plain listing is needed too. */
static const Listing listings[] = {
	{ { "versions", "" }, "ListVersionsResult" },
	{ { "list-type", "2" }, "ListBucketResult" },
	{ { "uploads", "" }, "ListMultipartUploadsResult" },
};

static bool is_entry(const cJSON *element)
{
	static const char *const names[] = { "Version", "DeleteMarker", "Contents", "Upload", NULL };
	return g_strv_contains(names, element->string);
}

/* The first page of the first listing that has anything. *out stays NULL for an empty bucket. */
static Error *next_page(Aws *s3, const char *bucket, cJSON **out)
{
	for (size_t i = 0; i < G_N_ELEMENTS(listings); i++) {
		g_autoptr(cJSON) page = NULL;
		g_autoptr(Error) err =
		    AWS_CALL(s3, &page, .bucket = bucket, .query = listings[i].query, .root = listings[i].root);
		/* A service that has no versions may say so. */
		if (err && (i != 0 || err->http_status != 501))
			return error_wrap(g_steal_pointer(&err), "list bucket %s", bucket);
		JSON_EACH(element, page, "")
			if (is_entry(element)) {
				*out = g_steal_pointer(&page);
				return NULL;
			}
		if (json_is(page, "IsTruncated", "true"))
			return error_new(ERR_UNAVAILABLE, "the listing of bucket %s names nothing, yet says that there is more",
			                 bucket);
	}
	return NULL;
}

Error *s3_holds_anything(Aws *s3, const char *bucket, bool *out)
{
	g_autoptr(cJSON) page = NULL;
	TRY(next_page(s3, bucket, &page));
	*out = page != NULL;
	return NULL;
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

static Error *delete_objects(Aws *s3, const char *bucket, const cJSON *page)
{
	g_autoptr(GString) xml = g_string_new("<Delete><Quiet>true</Quiet>");
	int count = 0;
	JSON_EACH(entry, page, "") {
		if (!is_entry(entry) || count == AT_ONCE)
			continue;
		count++;
		add_element(g_string_append(xml, "<Object>"), "Key", json_get_str(entry, "Key", ""));
		add_element(xml, "VersionId", json_get_str(entry, "VersionId", NULL));
		g_string_append(xml, "</Object>");
	}
	g_autofree char *action = g_strdup_printf("delete %d object%s in bucket %s", count, count == 1 ? "" : "s", bucket);
	g_autoptr(cJSON) result = NULL;
	TRY(AWS_CALL(s3, &result, "POST", bucket, .query = AWS_QUERY("delete", ""),
	             .body = g_string_append(xml, "</Delete>")->str, .action = action, .root = "DeleteResult"));
	const cJSON *fault = json_get(result, "Error");
	if (!fault)
		return NULL;
	return error_new(json_is(fault, "Code", "InternalError") ? ERR_UNAVAILABLE : ERR_FAILED,
	                 "%.200s cannot be deleted from bucket %s: %.60s: %.300s", json_get_str(fault, "Key", "an object"),
	                 bucket, json_get_str(fault, "Code", ""), json_get_str(fault, "Message", ""));
}

static Error *abort_uploads(Aws *s3, const char *bucket, const cJSON *page, int64_t until_ms)
{
	g_autofree char *action = g_strdup_printf("abort an unfinished upload to bucket %s", bucket);
	JSON_EACH(upload, page, "") {
		const char *id = json_get_str(upload, "UploadId", ""), *key = json_get_str(upload, "Key", "");
		/* Without either, the request would delete something else. */
		if (*id && *key && clock_ms() < until_ms)
			TRY(error_ignore(AWS_CALL(s3, NULL, "DELETE", bucket, key, AWS_QUERY("uploadId", id), .action = action),
			                 ERR_NOT_FOUND));
	}
	return NULL;
}

Error *s3_empty(Aws *s3, const char *bucket)
{
	g_autoptr(cJSON) last = NULL;
	for (int64_t until_ms = clock_ms() + EMPTYING_MS; clock_ms() < until_ms;) {
		g_autoptr(cJSON) page = NULL;
		TRY(next_page(s3, bucket, &page));
		if (!page)
			return NULL;
		g_autofree char *now = json_print(page), *before = last ? json_print(last) : NULL;
		if (str_eq(now, before))
			return error_new(ERR_UNAVAILABLE, "bucket %s still lists what was deleted from it", bucket);
		TRY(json_get(page, "Upload") ? abort_uploads(s3, bucket, page, until_ms) : delete_objects(s3, bucket, page));
		cJSON_Delete(last);
		last = g_steal_pointer(&page);
	}
	return error_retry_after(error_new(ERR_WAITING, "emptying bucket %s", bucket), 1);
}
