/* Object storage: buckets and access keys. s3.c serves their objects. */
#include "../server.h"
#include "linode.h"

static cJSON *s3_endpoint()
{
	return json_strf("127.0.0.1:%d", server_port());
}

static char *bucket_identify(const Call *, const cJSON *body)
{
	return g_strdup_printf("%s/%s", json_get_str(body, "region", ""), json_get_str(body, "label", ""));
}

static bool put_access(Call *call, Record *bucket, const cJSON *body)
{
	if (json_get(body, "acl"))
		record_set(bucket, "_access.acl", json_copy(json_get(body, "acl")));
	if (json_get(body, "cors_enabled"))
		record_set(bucket, "_access.cors_enabled", json_copy(json_get(body, "cors_enabled")));
	return body_check(call, "access", body);
}

static bool get_access(Call *call, Record *bucket, const cJSON *)
{
	return reply_json(call, json_copy(json_get(bucket->data, "_access")));
}

/* Every region has the same endpoint here, so a name is taken in all of them and for every account. */
static bool bucket_created(Call *call, Record *bucket, const cJSON *body)
{
	if (records_first(records_where(nullptr, "buckets", "label", json_get_str(body, "label", ""))) != bucket)
		return refuse(call, "label", "The requested bucket name is not available.");
	record_set(bucket, "_access",
	           JSON_OBJECT({ "acl", json_str("private") }, { "acl_xml", json_str("<AccessControlPolicy/>") },
	                       { "cors_enabled", json_bool(false) }, { "cors_xml", json_null() }));
	return put_access(call, bucket, body);
}

static void bucket_render(const Record *bucket, cJSON *view)
{
	g_autoptr(GPtrArray) objects = records_linked(bucket, "objects", "@parent");
	int64_t size = 0;
	ARRAY_EACH(const Record, object, objects)
		size += json_get_int(object->data, "size", 0);
	json_set(view, "objects", json_int(objects->len));
	json_set(view, "size", json_int(size));
	json_set(view, "s3_endpoint", s3_endpoint());
	json_set(view, "hostname",
	         json_strf("%s.%s", json_get_str(view, "label", ""), json_get_str(view, "s3_endpoint", "")));
}

const Behaviour bucket_behaviour = {
	"buckets",
	.identify = bucket_identify,
	.created = bucket_created,
	.render = bucket_render,
	.actions =
	    (const Action[]){
	        { "GET", "access", get_access }, { "PUT", "access", put_access }, { "POST", "access", put_access }, {} },
};

static cJSON *random_text(int length, const char *letters)
{
	g_autofree char *text = g_malloc0(length + 1);
	for (int i = 0; i < length; i++)
		text[i] = letters[g_random_int_range(0, (int)strlen(letters))];
	return json_str(text);
}

static bool key_created(Call *call, Record *key, const cJSON *body)
{
	record_set(key, "access_key", random_text(20, G_CSET_A_2_Z G_CSET_DIGITS));
	record_set(key, "_secret", random_text(40, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS));
	record_set(key, "_made", json_int(time_now()));
	JSON_EACH(grant, body, "bucket_access") {
		const char *region = json_get_str(grant, "region", "");
		g_autofree char *id = g_strdup_printf("%s/%s", region, json_get_str(grant, "bucket_name", ""));
		if (!record_find(call->account, "buckets", id))
			return refuse(call, "bucket_access", "The specified bucket was not found.");
		if (!json_find(json_get(key->data, "regions"), "", region))
			record_set(key, "regions[]", json_str(region));
	}
	g_autoptr(GPtrArray) everywhere = json_get(key->data, "regions") ? nullptr : records_all(CATALOGUE, "regions");
	ARRAY_EACH(const Record, region, everywhere)
		if (region_offers(region->id, "Object Storage"))
			record_set(key, "regions[]", json_str(region->id));
	return true;
}

static void key_render(const Record *key, cJSON *view)
{
	bool new = json_get_int(key->data, "_made", 0) == time_now();
	json_set(view, "secret_key", json_str(new ? json_get_str(key->data, "_secret", "") : "[REDACTED]"));
	json_set(view, "limited", json_bool(json_get(view, "bucket_access")));
	JSON_EACH(grant, view, "bucket_access")
		json_set(grant, "cluster", json_str(""));
	json_set(view, "regions", cJSON_CreateArray());
	JSON_EACH(region, key->data, "regions")
		json_set(view, "regions[]",
		         JSON_OBJECT({ "id", json_copy(region) }, { "s3_endpoint", s3_endpoint() },
		                     { "endpoint_type", json_str("E1") }));
}

const Behaviour key_behaviour = { "keys", .created = key_created, .render = key_render };
