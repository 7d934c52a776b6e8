#include "buckets.h"

#include <slipway/base/http.h>
#include <slipway/base/text.h>

#include <string.h>

const cJSON *secret_named(Store *store, const char *name)
{
	cJSON *secret = nullptr;
	assert_ok(store_find(store, REF(KIND_SECRET, "default", name), &secret));
	return json_kept(secret);
}

const cJSON *bucket_info(Store *store, const char *secret)
{
	g_autoptr(GString) text = nullptr;
	cJSON *info = nullptr;
	assert_ok(object_secret_value(secret_named(store, secret), "BucketInfo", &text));
	assert_ok(json_parse(text->str, text->len, &info));
	return json_kept(info);
}

S3Key key_in(Store *store, const char *secret)
{
	const cJSON *spec = json_get(bucket_info(store, secret), "spec");
	const char *endpoint = json_get_str(spec, "secretS3.endpoint", "");
	g_autofree char *url = g_strconcat(strstr(endpoint, "://") ? "" : "http://", endpoint, nullptr);
	return (S3Key){ str_intern(url), json_get_str(spec, "secretS3.accessKeyID", ""),
		            json_get_str(spec, "secretS3.accessSecretKey", ""), json_get_str(spec, "bucketName", "") };
}

static S3Reply send_signed(S3Key key, const char *scope, const char *method, const char *path, const char *body)
{
	assert_true(g_str_has_prefix(key.url, "http://127.0.0.1:"));
	g_autofree char *url = g_strjoin("/", key.url, path, nullptr),
	                *credentials = g_strjoin(":", key.key, key.secret, nullptr);
	g_autofree char *digest = text_sha256(body ?: ""), *header = g_strconcat("x-amz-content-sha256: ", digest, nullptr);
	HttpRequest request = {
		method, url, ARGV(header), body, body ? strlen(body) : 0, .sigv4 = scope, .sigv4_credentials = credentials
	};
	g_autoptr(HttpReply) reply = nullptr;
	assert_ok(http_send(&request, &reply));
	return (S3Reply){ reply->status, str_intern(reply->body->str) };
}

S3Reply s3_call(S3Key key, const char *method, const char *body, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *path = g_strdup_vprintf(fmt, args);
	va_end(args);
	return send_signed(key, "aws:amz:us-east-1:s3", method, path, body);
}

S3Reply iam_call(S3Key key, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *form = g_strdup_vprintf(fmt, args);
	va_end(args);
	return send_signed(key, "aws:amz:us-east-1:iam", "POST", "", form);
}

const cJSON *all_of(Store *store, const char *kind)
{
	cJSON *list = nullptr;
	assert_ok(store_list(store, QUERY(.kind = kind), &list));
	return json_kept(list);
}

const char *cosi_leftovers(Store *store)
{
	static const char *const kinds[] = { KIND_BUCKET_CLAIM, KIND_BUCKET, KIND_BUCKET_ACCESS, KIND_SECRET };
	g_autoptr(GString) text = g_string_new(nullptr);
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		JSON_EACH(object, all_of(store, kinds[i]), "")
			g_string_append_printf(text, "%s%s/%s", text->len ? " " : "", kind_name(kinds[i]), object_name(object));
	return str_intern(text->str);
}

const char *not_for_time(const char *output)
{
	assert_lacks(output, "timed out");
	return output;
}
