/* Linode Object Storage, with the ids and parameters of Linode's own COSI driver. A key's label is its holder. */
#include "../client/client.h"
#include "driver.h"

#include <string.h>

#define PREFIX "cosi.linode.com/v1/"
#define PARAMETER(name) "[" PREFIX name "]"
constexpr int NEW_KEY_TRIES = 5;
constexpr int NEW_KEY_PAUSE_MS = 1000;

static const Parameter parameters[] = {
	{ "region", "^[a-z0-9-]+$", "a region's id, such as us-ord", .required = true },
	{ "acl", "^(private|public-read|authenticated-read|public-read-write)$",
	  "private, public-read, authenticated-read or public-read-write" },
	{ "cors", "^(enabled|disabled)$", "enabled or disabled" },
	{ "cleanup", "^force$", "force" },
	{ "endpoint-type", "^E[0-3]$", "E0, E1, E2 or E3" },
	{ PARAMETER_SECRET, "^[^/]+/[^/]+$", "NAMESPACE/NAME" },
	{},
};

static Error *open_linode(Storage *storage, Clouds *clouds, const cJSON *login)
{
	const char *token = json_get_str(login, "LINODE_TOKEN", json_get_str(login, "apiToken", nullptr));
	if (login && !token)
		return error_new(ERR_DENIED, "it needs the key LINODE_TOKEN or apiToken");
	g_autoptr(Error) none = login ? nullptr : clouds_check_token(clouds, CLOUD_LINODE);
	if (error_is(none, ERR_DENIED))
		return error_new(
		    ERR_DENIED,
		    "no Linode token. Set LINODE_TOKEN, run `linode-cli configure`, or give the class a " PARAMETER_SECRET);
	TRY(cloud_open(clouds, CLOUD_LINODE, token, storage->gate, &storage->cloud));
	storage->fingerprint = g_strdup(cloud_fingerprint(storage->cloud));
	return nullptr;
}

static char *bucket_id(const cJSON *class_parameters, const char *name)
{
	return g_strconcat(json_get_str(class_parameters, PARAMETER("region"), ""), "/", name,
	                   json_is(class_parameters, PARAMETER("cleanup"), "force") ? "/force" : nullptr, nullptr);
}

static cJSON *bucket_from(const Item *item)
{
	/* Older replies have only the bucket's own host name, which starts with its label. */
	const char *host = json_get_str(item->raw, "hostname", "");
	const char *endpoint = json_get_str(item->raw, "s3_endpoint", "");
	if (!*endpoint && strlen(host) > strlen(item->label))
		endpoint = host + strlen(item->label) + 1;
	return JSON_OBJECT({ "id", json_str(item->id) }, { "name", json_str(item->label) },
	                   { "region", json_str(item->region) }, { "endpoint", json_str(endpoint) },
	                   { "objects", json_copy(json_get(item->raw, "objects")) });
}

static Error *find_bucket(Storage *storage, const char *id, cJSON **out)
{
	if (!g_regex_match_simple("^[^/]+/[^/]+$", id, 0, 0))
		return error_new(ERR_FAILED, "\"%s\" is not the id of a Linode bucket, which reads REGION/LABEL", id);
	g_autoptr(Item) item = nullptr;
	TRY(item_get(storage->cloud, ITEM_BUCKET, id, &item));
	*out = bucket_from(item);
	return nullptr;
}

static Error *create_bucket(Storage *storage, const char *name, cJSON **out)
{
	const cJSON *given = storage->parameters, *type = json_get(given, PARAMETER("endpoint-type"));
	bool cors = json_is(given, PARAMETER("cors"), "enabled");
	/* These two types do not take the setting at all. */
	bool has_cors = cors || !(json_is(type, "", "E2") || json_is(type, "", "E3"));
	g_autoptr(cJSON) body =
	    JSON_OBJECT({ "label", json_str(name) }, { "region", json_copy(json_get(given, PARAMETER("region"))) },
	                { "acl", json_str(json_get_str(given, PARAMETER("acl"), "private")) },
	                { "cors_enabled", has_cors ? json_bool(cors) : nullptr }, { "endpoint_type", json_copy(type) });
	g_autoptr(Item) item = nullptr;
	TRY(item_create(storage->cloud, ITEM_BUCKET, body, nullptr, &item));
	*out = bucket_from(item);
	return nullptr;
}

/* Linode's count of objects lags behind, so outside a dry run its refusal decides. */
static Error *delete_bucket(Storage *storage, const cJSON *bucket, bool emptied)
{
	bool counted = json_get_int(bucket, "objects", 0) > 0;
	if (counted && !emptied && storage->gate->dry_run)
		return bucket_not_empty(bucket);
	const char *name = json_get_str(bucket, "name", "");
	g_autofree char *path = CLOUD_PATH("/object-storage/buckets/%s/%s", json_get_str(bucket, "region", ""), name);
	Error *err = cloud_write(storage->cloud, "DELETE", path, nullptr, nullptr, "delete bucket %s", name);
	if (error_is(err, ERR_FAILED) && err->http_status &&
	    (counted || g_regex_match_simple("empty", err->message, G_REGEX_CASELESS, 0)))
		err->kind = ERR_EXISTS;
	return err;
}

static Error *empty_with(Storage *storage, const cJSON *bucket, const cJSON *key)
{
	/* The endpoint is a bare host name, reached in the way that the API is. */
	const Settings *settings = storage->cloud->login->settings;
	g_autofree char *url =
	    g_strconcat(g_uri_peek_scheme(settings->origin), "://", json_get_str(bucket, "endpoint", ""), nullptr);
	g_autoptr(Aws) s3 =
	    aws_new(&(AwsOptions){ url, json_get_str(bucket, "region", ""), "s3", json_get_str(key, "access_key", ""),
	                           json_get_str(key, "secret_key", ""), .gate = storage->gate });
	/* A new key may be refused at first. Another pass would only bring another new key, so it is waited for here. */
	for (int tries = 1;; tries++) {
		g_autoptr(Error) err = s3_empty(s3, json_get_str(bucket, "name", ""));
		if (!err || err->http_status != 403 || tries == NEW_KEY_TRIES)
			return g_steal_pointer(&err);
		TRY(http_pause(nullptr, NEW_KEY_PAUSE_MS));
	}
}

static Error *empty_bucket(Storage *storage, const cJSON *bucket, const char *holder)
{
	g_autoptr(cJSON) key = nullptr;
	TRY(storage_create_key(storage, holder, bucket, true, &key));
	g_autoptr(Error) outcome = empty_with(storage, bucket, key);
	TRY(storage_revoke(storage, holder));
	return g_steal_pointer(&outcome);
}

static cJSON *key_from(const Item *item)
{
	return JSON_OBJECT({ "id", json_str(item->id) }, { "account", json_str(item->id) },
	                   { "label", json_str(item->label) },
	                   { "access_key", json_copy(json_get(item->raw, "access_key")) });
}

static Error *list_keys(Storage *storage, const char *holder, const char *account, cJSON *into)
{
	g_autoptr(GPtrArray) items = nullptr;
	TRY(items_read(storage->cloud, ITEM_STORAGE_KEY, nullptr, &items));
	ARRAY_EACH(const Item, item, items) {
		bool held = str_eq(item->label, holder);
		if (!held && !str_eq(item->id, account))
			continue;
		cJSON *key = key_from(item);
		json_set(key, "stranger", held ? nullptr : json_bool(true));
		cJSON_AddItemToArray(into, key);
	}
	return nullptr;
}

static Error *create_key(Storage *storage, const char *holder, const cJSON *bucket, bool writable, cJSON **out)
{
	cJSON *grant = JSON_OBJECT({ "region", json_copy(json_get(bucket, "region")) },
	                           { "bucket_name", json_copy(json_get(bucket, "name")) },
	                           { "permissions", json_str(writable ? "read_write" : "read_only") });
	g_autoptr(cJSON) body = JSON_OBJECT({ "label", json_str(holder) }, { "bucket_access", JSON_LIST(grant) },
	                                    { "regions", JSON_LIST(json_copy(json_get(bucket, "region"))) });
	g_autoptr(Item) item = nullptr;
	TRY(item_create(storage->cloud, ITEM_STORAGE_KEY, body, nullptr, &item));
	*out = key_from(item);
	json_set(*out, "secret_key", json_copy(json_get(item->raw, "secret_key")));
	return nullptr;
}

static Error *delete_key(Storage *storage, const cJSON *key)
{
	return item_delete(storage->cloud, &(Item){ .cloud = CLOUD_LINODE,
	                                            .type = ITEM_STORAGE_KEY,
	                                            .id = json_get_str(key, "id", ""),
	                                            .label = json_get_str(key, "label", "") });
}

const StorageDriver linode_storage = {
	.name = DRIVER_LINODE,
	.prefix = PREFIX,
	.class_parameters = parameters,
	.open = open_linode,
	.bucket_id = bucket_id,
	.find_bucket = find_bucket,
	.create_bucket = create_bucket,
	.delete_bucket = delete_bucket,
	.empty_bucket = empty_bucket,
	.keys = list_keys,
	.create_key = create_key,
	.delete_key = delete_key,
};
