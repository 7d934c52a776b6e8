/* As much of S3 as it takes to fill, read and empty a bucket, in path style. A request is trusted to come from the
 * access key that it names: signatures are not checked. */
#include "../api.h"
#include "linode.h"

constexpr int MOST_KEYS = 1000;

static const Record *key_of(const Call *call)
{
	const char *authorization = json_get_str(call->headers, "authorization", "");
	const char *start = strchr(authorization, '=') ?: "=";
	g_autofree char *id = g_strndup(start + 1, strcspn(start + 1, "/"));
	return records_first(records_where(nullptr, "keys", "access_key", id));
}

static bool permits(const Record *key, const Record *bucket, bool write)
{
	const cJSON *grants = json_get(key->data, "bucket_access");
	const cJSON *grant = json_find(grants, "bucket_name", json_get_str(bucket->data, "label", ""));
	return str_eq(key->account, bucket->account) &&
	       (!grants || (grant && (!write || json_is(grant, "permissions", "read_write"))));
}

static void add_element(GString *xml, const char *name, const char *text)
{
	g_autofree char *element = g_markup_printf_escaped("<%s>%s</%s>", name, text, name);
	g_string_append(xml, element);
}

static const char *name_of(const Record *object)
{
	return json_get_str(object->data, "key", "");
}

static int by_name(const void *a, const void *b)
{
	return strcmp(name_of(*(Record *const *)a), name_of(*(Record *const *)b));
}

/* Answers ListObjects, its second version and ListObjectVersions. No bucket keeps old versions. */
static bool list_objects(Call *call, const Record *bucket)
{
	static const char *const markers[] = { "continuation-token", "start-after", "key-marker", "marker" };
	const char *after = nullptr, *last = "";
	for (size_t i = 0; i < G_N_ELEMENTS(markers); i++)
		after = after ?: json_get_str(call->query, markers[i], nullptr);
	bool versions = json_get(call->query, "versions"), truncated = false;
	const char *root = versions ? "ListVersionsResult" : "ListBucketResult", *entry = versions ? "Version" : "Contents";
	int64_t room = MIN(g_ascii_strtoll(json_get_str(call->query, "max-keys", "1000"), nullptr, 10), MOST_KEYS);

	GString *xml = g_string_new(nullptr);
	g_string_printf(xml, "<%s xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">", root);
	bool escapes = json_is(call->query, "encoding-type", "url");
	if (escapes)
		add_element(xml, "EncodingType", "url");
	g_autoptr(GPtrArray) objects = records_linked(bucket, "objects", "@parent");
	g_ptr_array_sort(objects, by_name);
	ARRAY_EACH(const Record, object, objects) {
		if (g_strcmp0(name_of(object), after) <= 0 ||
		    !g_str_has_prefix(name_of(object), json_get_str(call->query, "prefix", "")))
			continue;
		truncated = room-- <= 0;
		if (truncated)
			break;
		last = name_of(object);
		g_string_append_printf(xml, "<%s>", entry);
		g_autofree char *name = escapes ? g_uri_escape_string(last, "/", false) : g_strdup(last);
		add_element(xml, "Key", name);
		g_string_append_printf(xml, "%s<Size>%d</Size></%s>", versions ? "<VersionId>null</VersionId>" : "",
		                       (int)json_get_int(object->data, "size", 0), entry);
	}
	add_element(xml, "IsTruncated", truncated ? "true" : "false");
	if (truncated)
		add_element(xml, versions ? "NextKeyMarker" : "NextContinuationToken", last);
	g_string_append_printf(xml, "</%s>", root);
	return reply_text(call, "application/xml", xml);
}

static void remove_object(const Record *bucket, const char *name)
{
	g_autofree char *id = g_strconcat(bucket->id, "/", name, nullptr);
	Record *object = record_find(bucket->account, "objects", id);
	if (object)
		record_remove(object);
}

static void remove_if_key(GMarkupParseContext *context, const char *text, gsize length, void *bucket, GError **)
{
	g_autofree char *name = g_strndup(text, length);
	if (str_eq(g_markup_parse_context_get_element(context), "Key"))
		remove_object(bucket, name);
}

static bool delete_objects(Call *call, const Record *bucket)
{
	static const GMarkupParser parser = { .text = remove_if_key };
	g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, (Record *)bucket, nullptr);
	if (!json_get(call->headers, "content-md5"))
		return refuse_with(call, 400, "InvalidRequest");
	if (!g_markup_parse_context_parse(context, call->text->str, (gssize)call->text->len, nullptr))
		return refuse_with(call, 400, "MalformedXML");
	return reply_text(call, "application/xml", g_string_new("<DeleteResult/>"));
}

static bool serve_bucket(Call *call, const Record *bucket)
{
	if (call_is(call, "POST") && json_get(call->query, "delete"))
		return delete_objects(call, bucket);
	if (call_writes(call))
		return refuse_with(call, 501, "NotImplemented");
	if (json_get(call->query, "uploads"))
		return reply_text(call, "application/xml",
		                  g_string_new("<ListMultipartUploadsResult><IsTruncated>false"
		                               "</IsTruncated></ListMultipartUploadsResult>"));
	return list_objects(call, bucket);
}

static bool serve_object(Call *call, const Record *bucket, const char *name)
{
	g_autofree char *id = g_strconcat(bucket->id, "/", name, nullptr);
	Record *object = record_find(bucket->account, "objects", id);
	if (call_is(call, "PUT")) {
		g_autofree char *content = g_base64_encode((const guchar *)call->text->str, call->text->len);
		object = record_ensure(bucket->account, "objects", id);
		record_link(object, "@parent", bucket);
		record_set(object, "key", json_str(name));
		record_set(object, "size", json_int((int64_t)call->text->len));
		record_set(object, "content", json_str(content));
		return true;
	}
	if (call_is(call, "DELETE")) {
		if (object)
			record_remove(object);
		call->status = 204;
		return true;
	}
	if (call_writes(call))
		return refuse_with(call, 501, "NotImplemented");
	return object ? reply_base64(call, json_get_str(object->data, "content", "")) : refuse_with(call, 404, "NoSuchKey");
}

static bool serve(Call *call, const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", 2);
	const Record *key = key_of(call);
	if (!key && !call->direct)
		return refuse_with(call, 403, "InvalidAccessKeyId");
	const Record *bucket = records_first(records_where(nullptr, "buckets", "label", parts[0] ?: ""));
	if (!bucket)
		return refuse_with(call, 404, "NoSuchBucket");
	if (!call->direct && !permits(key, bucket, call_writes(call)))
		return refuse_with(call, 403, "AccessDenied");
	return str_empty(parts[1]) ? serve_bucket(call, bucket) : serve_object(call, bucket, parts[1]);
}

static void explain(Call *call)
{
	GString *xml = g_string_new("<Error>");
	add_element(xml, "Code", json_get_str(call->errors, "[0].reason", ""));
	reply_text(call, "application/xml", g_string_append(xml, "</Error>"));
}

const Api s3_api = { "", serve, explain };
