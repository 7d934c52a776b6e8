/* What is the same for every storage driver: parameters, and confirming what was deleted. */
#include "driver.h"

#include <slipway/base/text.h>

#include <string.h>

#define FORCE_SUFFIX "/force"
constexpr int GOING_POLL_MS = 2000;

const StorageDriver *storage_driver_named(const char *name)
{
	const StorageDriver *const drivers[] = { &linode_storage, &s3_storage };
	for (size_t i = 0; name && i < G_N_ELEMENTS(drivers); i++)
		if (g_ascii_strcasecmp(name, drivers[i]->name) == 0)
			return drivers[i];
	return nullptr;
}

static const char *prefixed(const StorageDriver *driver, const cJSON *parameters, const char *name)
{
	g_autofree char *key = g_strconcat(driver->prefix, name, nullptr);
	return cJSON_GetStringValue(json_member(parameters, key));
}

static Error *check_value(const Parameter *rule, const char *key, const cJSON *value)
{
	if (!value)
		return rule->required ? error_new(ERR_FAILED, "the parameter %s is missing", key) : nullptr;
	if (cJSON_IsString(value) && g_regex_match_simple(rule->pattern, value->valuestring, G_REGEX_DOLLAR_ENDONLY, 0))
		return nullptr;
	return error_new(ERR_FAILED, "the parameter %s must be %s", key, rule->expected);
}

static Error *check_parameters(const StorageDriver *driver, const Parameter *rules, const cJSON *parameters)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new_null_terminated(0, g_free, true);
	for (const Parameter *rule = rules; rule->name; rule++)
		g_ptr_array_add(keys,
		                g_strconcat(str_eq(rule->name, PARAMETER_SECRET) ? "" : driver->prefix, rule->name, nullptr));
	JSON_EACH(given, parameters, "") {
		if (given->string && g_strv_contains((const char *const *)keys->pdata, given->string))
			continue;
		g_autofree char *known = g_strjoinv(", ", (char **)keys->pdata);
		return error_new(ERR_FAILED, "slipway does not implement the parameter %s. It knows %s",
		                 given->string ?: "list", known);
	}
	for (guint i = 0; i < keys->len; i++)
		TRY(check_value(&rules[i], keys->pdata[i], json_member(parameters, keys->pdata[i])));
	return nullptr;
}

Error *storage_check_class(const StorageDriver *driver, const cJSON *parameters)
{
	return check_parameters(driver, driver->class_parameters, parameters);
}

Error *storage_check_access_class(const StorageDriver *driver, const cJSON *parameters, bool *writable)
{
	static const Parameter rules[] = { { "permissions", "^read_(only|write)$", "read_only or read_write" }, {} };
	*writable = str_eq(prefixed(driver, parameters, "permissions"), "read_write");
	return check_parameters(driver, rules, parameters);
}

Error *storage_open(Clouds *clouds, const StorageDriver *driver, const cJSON *parameters, const cJSON *login,
                    Gate *gate, Storage **out)
{
	g_autoptr(Storage) storage = g_new(Storage, 1);
	*storage = (Storage){ .driver = driver, .parameters = json_copy(parameters), .gate = gate };
	TRY(driver->open(storage, clouds, login));
	*out = g_steal_pointer(&storage);
	return nullptr;
}

void storage_free(Storage *storage)
{
	if (!storage)
		return;
	cJSON_Delete(storage->parameters);
	g_free(storage->fingerprint);
	cloud_free(storage->cloud);
	aws_free(storage->s3);
	aws_free(storage->iam);
	g_free(storage);
}

const char *storage_fingerprint(const Storage *storage)
{
	return storage->fingerprint;
}

bool storage_lists(Storage *storage, ItemType type, const char *id)
{
	if (!storage->cloud || !id)
		return false;
	g_autoptr(Error) unlisted = inventory_list(storage->cloud, type, LISTING_AGE_MS, nullptr);
	g_autofree char *bare = storage_bare_id(id);
	g_autoptr(Item) item = unlisted ? nullptr : inventory_find(storage->cloud, type, bare);
	g_autoptr(GPtrArray) keys = item && type == ITEM_STORAGE_KEY ? inventory_peek(storage->cloud, type) : nullptr;
	ARRAY_EACH(const Item, key, keys)
		if (!str_eq(key->id, item->id) && str_eq(key->label, item->label))
			return false;
	return item;
}

char *storage_bucket_id(const StorageDriver *driver, const cJSON *parameters, const char *name)
{
	return driver->bucket_id(parameters, name);
}

/* "REGION/force" is a bucket named force. */
static bool id_forces(const char *id)
{
	return g_str_has_suffix(id, FORCE_SUFFIX) && strchr(id, '/') != strrchr(id, '/');
}

char *storage_bare_id(const char *id)
{
	return g_strndup(id, strlen(id) - (id_forces(id) ? strlen(FORCE_SUFFIX) : 0));
}

bool storage_may_empty(const StorageDriver *driver, const cJSON *parameters, const char *id)
{
	return str_eq(prefixed(driver, parameters, "cleanup"), "force") || id_forces(id);
}

Error *storage_find_bucket(Storage *storage, const char *id, cJSON **out)
{
	g_autofree char *bare = storage_bare_id(id);
	return error_ignore(storage->driver->find_bucket(storage, bare, out), ERR_NOT_FOUND);
}

Error *storage_create_bucket(Storage *storage, const char *name, cJSON **out)
{
	return storage->driver->create_bucket(storage, name, out);
}

Error *bucket_not_empty(const cJSON *bucket)
{
	return error_new(ERR_EXISTS, "bucket %s is not empty", json_get_str(bucket, "name", ""));
}

static Error *still_going(const char *noun, const char *name)
{
	return error_retry_after(error_new(ERR_WAITING, "waiting for %s %s to go", noun, name), GOING_POLL_MS);
}

static Error *delete_and_confirm(Storage *storage, const cJSON *bucket, bool emptied)
{
	g_autoptr(cJSON) left = nullptr;
	TRY(error_ignore(storage->driver->delete_bucket(storage, bucket, emptied), ERR_NOT_FOUND));
	if (!storage->gate->dry_run)
		TRY(storage_find_bucket(storage, json_get_str(bucket, "id", ""), &left));
	return left ? still_going("bucket", json_get_str(bucket, "name", "")) : nullptr;
}

Error *storage_delete_bucket(Storage *storage, const cJSON *bucket)
{
	return delete_and_confirm(storage, bucket, false);
}

Error *storage_purge_bucket(Storage *storage, const cJSON *bucket, const char *holder)
{
	const char *name = json_get_str(bucket, "name", "");
	TRY(storage->gate->dry_run ? gate_admit(storage->gate, "delete every object in bucket %s", name)
	                           : storage->driver->empty_bucket(storage, bucket, holder));
	Error *err = delete_and_confirm(storage, bucket, true);
	/* Someone is still writing, or the service has yet to notice. */
	if (error_is(err, ERR_EXISTS))
		err->kind = ERR_UNAVAILABLE;
	return err;
}

Error *storage_keys(Storage *storage, const char *holder, const char *account, cJSON **out)
{
	g_autoptr(cJSON) keys = cJSON_CreateArray();
	TRY(storage->driver->keys(storage, holder, account, keys));
	*out = g_steal_pointer(&keys);
	return nullptr;
}

Error *storage_create_key(Storage *storage, const char *holder, const cJSON *bucket, bool writable, cJSON **out)
{
	g_autoptr(cJSON) key = nullptr;
	TRY(storage->driver->create_key(storage, holder, bucket, writable, &key));
	const char *secret = json_get_str(key, "secret_key", "");
	if (!storage->gate->dry_run && (!*secret || !json_get(key, "access_key")))
		return error_new(ERR_UNAVAILABLE, "the new key for %s came without its secret", holder);
	if (*secret)
		text_keep_secret(secret);
	*out = g_steal_pointer(&key);
	return nullptr;
}

Error *storage_delete_key(Storage *storage, const cJSON *key)
{
	return error_ignore(storage->driver->delete_key(storage, key), ERR_NOT_FOUND);
}

Error *storage_revoke(Storage *storage, const char *holder)
{
	g_autoptr(cJSON) keys = nullptr, left = nullptr;
	TRY(storage_keys(storage, holder, nullptr, &keys));
	JSON_EACH(key, keys, "")
		TRY(storage_delete_key(storage, key));
	if (keys->child && !storage->gate->dry_run)
		TRY(storage_keys(storage, holder, nullptr, &left));
	if (json_count(left, ""))
		return still_going("the keys of", holder);
	/* Keys first: SeaweedFS goes on accepting those of a deleted user. */
	return storage->driver->delete_holder ? storage->driver->delete_holder(storage, holder) : nullptr;
}
