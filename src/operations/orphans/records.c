#include "orphan.h"

#include <slipway/base/asset.h>
#include <slipway/reconcile/account.h>

const OrphanType orphan_types[] = {
	{ "balancer", ITEM_BALANCER }, { "instance", ITEM_INSTANCE },
	{ "firewall", ITEM_FIREWALL }, { "address", ITEM_ADDRESS },
	{ "volume", ITEM_VOLUME },     { "storage-key", ITEM_STORAGE_KEY },
	{ "network", ITEM_NETWORK },   {},
};

typedef struct {
	Records *records;
	const cJSON *row;
	Error *unreadable;
} Reading;

static GHashTable *set_new()
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
}

void records_free(Records *records)
{
	g_hash_table_unref(records->uids);
	g_hash_table_unref(records->clusters);
	g_hash_table_unref(records->released);
	for (ItemType type = 0; type < ITEM_TYPE_COUNT; type++)
		g_hash_table_unref(records->resources[type]);
	cJSON_Delete(records->token_holders);
	g_free(records);
}

static void add_values(GHashTable *set, const cJSON *node, const char *path)
{
	const char *each = strstr(path, "[].");
	if (each) {
		g_autofree char *list = g_strndup(path, each - path);
		JSON_EACH(element, node, list)
			add_values(set, element, each + strlen("[]."));
		return;
	}
	g_autofree char *text = id_text(json_get(node, path));
	const char *scheme_end = strstr(text, "://"), *id = scheme_end ? scheme_end + strlen("://") : text;
	if (*id)
		g_hash_table_add(set, g_strndup(id, strcspn(id, "/")));
	/* Linode's CSI driver writes "ID-LABEL". */
	size_t digits = strspn(id, G_CSET_DIGITS);
	if (digits && id[digits] == '-')
		g_hash_table_add(set, g_strndup(id, digits));
}

static void add_token_holder(Records *records, const cJSON *object)
{
	CloudId cloud;
	const cJSON *reference = json_get(object, "spec.credentialsRef");
	if (!reference || !kind_cloud(object_kind(object), &cloud))
		return;
	g_autofree char *key =
	    g_strdup_printf("%d %s/%s", cloud, json_get_str(reference, "namespace", object_namespace(object)),
	                    json_get_str(reference, "name", ""));
	if (g_hash_table_add(records->uids, g_strdup(key)))
		json_set(records->token_holders, "[]",
		         JSON_OBJECT({ "apiVersion", json_copy(json_get(object, "apiVersion")) },
		                     { "kind", json_copy(json_get(object, "kind")) },
		                     { "metadata.namespace", json_str(object_namespace(object)) },
		                     { "spec.credentialsRef", json_copy(reference) }));
}

static void read_object(const char *text, size_t length, void *data)
{
	Reading *reading = data;
	Records *records = reading->records;
	g_autoptr(cJSON) object = nullptr;
	if (reading->unreadable || (reading->unreadable = json_parse(text, length, &object)))
		return;
	g_hash_table_add(records->uids, g_strdup(object_uid(object)));
	if (object_is(object, KIND_CLUSTER) || kind_is_infrastructure_cluster(object_kind(object)))
		g_hash_table_add(records->clusters, g_strdup(object_name(object)));
	add_token_holder(records, object);
	for (const OrphanType *type = orphan_types; type->name; type++) {
		GHashTable *set = records->resources[type->type];
		char *id = recorded_id(object, type->type);
		if (id)
			g_hash_table_add(set, id);
		else if (json_is(reading->row, "namesake", type->name))
			g_hash_table_add(set, g_strdup(object_name(object)));
		JSON_EACH(path, json_member(reading->row, type->name), "")
			add_values(set, object, path->valuestring);
	}
}

static bool bears_on(const cJSON *row, unsigned types)
{
	const cJSON *only = json_get(row, "only");
	for (const OrphanType *type = orphan_types; type->name; type++)
		if (types & 1U << type->type && (!only || json_find(only, "", type->name)))
			return true;
	return false;
}

static Error *read_released(Session *session, Records *records)
{
	g_autoptr(cJSON) entries = nullptr;
	TRY(journal_read(session->journal, &entries));
	JSON_EACH(entry, entries, "")
		JSON_EACH(dependent, json_get(entry, "detail.release") ? entry : nullptr, "detail.dependents")
			g_hash_table_add(records->released, g_strdup(json_get_str(dependent, "uid", "")));
	return nullptr;
}

Error *records_read(Request *request, unsigned types, Records **out)
{
	g_autoptr(Records) records = g_new(Records, 1);
	*records = (Records){
		.uids = set_new(), .clusters = set_new(), .released = set_new(), .token_holders = cJSON_CreateArray()
	};
	for (ItemType type = 0; type < ITEM_TYPE_COUNT; type++)
		records->resources[type] = set_new();
	TRY(store_identity(request->store, &records->identity));
	TRY(read_released(request->session, records));
	JSON_EACH(row, asset_yaml("operations/orphans/records.yaml"), "") {
		Reading reading = { records, row };
		const Query *query = QUERY(.kind = json_get_str(row, "kind", ""));
		Error *err = bears_on(row, types) ? store_each(request->store, query, read_object, &reading) : nullptr;
		if (err)
			error_free(reading.unreadable);
		TRY(error_wrap(error_ignore(err ?: reading.unreadable, ERR_NO_KIND),
		               "without every object in view, nothing can be called an orphan"));
	}
	*out = g_steal_pointer(&records);
	return nullptr;
}

bool records_have(const Records *records, const Item *item)
{
	GHashTable *set = records->resources[item->type];
	const char *names[] = { item->id, item->label, item->address, item->address6 };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (g_hash_table_contains(set, names[i]))
			return true;
	for (const char *const *tag = item->tags; *tag; tag++)
		if (g_hash_table_contains(records->uids, *tag + (g_str_has_prefix(*tag, TAG_OWNER) ? strlen(TAG_OWNER) : 0)))
			return true;
	return false;
}
