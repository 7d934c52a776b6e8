/* Objects as rows, with the indexes beside them. */
#include "local.h"

#include <string.h>

static Error *parse_body(const char *body, cJSON **out)
{
	Error *err = body ? json_parse(body, strlen(body), out) : nullptr;
	if (err)
		err->kind = ERR_FAILED;
	return error_wrap(err, "the local store is damaged");
}

Error *objects_find(Db *db, Ref ref, cJSON **out)
{
	g_autofree char *body = nullptr;
	TRY(DB_TEXT(db, &body, "SELECT body FROM objects WHERE kind = ? AND namespace = ? AND name = ?", ref.kind,
	            ref.namespace, ref.name));
	return parse_body(body, out);
}

Error *objects_find_uid(Db *db, const char *uid, cJSON **out)
{
	g_autofree char *body = nullptr;
	TRY(DB_TEXT(db, &body, "SELECT body FROM objects WHERE uid = ?", uid));
	return parse_body(body, out);
}

static char *print_metadata(const cJSON *object)
{
	g_autoptr(cJSON) brief = JSON_OBJECT({ "apiVersion", json_copy(json_get(object, "apiVersion")) },
	                                     { "kind", json_copy(json_get(object, "kind")) },
	                                     { "metadata", json_copy(json_get(object, "metadata")) });
	return json_print(brief);
}

void objects_emit(const Query *query, const cJSON *object, StoreItemFn *each, void *data)
{
	g_autofree char *text = query->metadata_only ? print_metadata(object) : json_print(object);
	each(text, strlen(text), data);
}

typedef struct {
	const Query *query;
	StoreItemFn *each;
	void *data;
	Error *err;
} Sieve;

static void sift(const char *text, size_t length, void *data)
{
	Sieve *sieve = data;
	const Query *query = sieve->query;
	if (str_empty(query->labels) && str_empty(query->fields) && !query->metadata_only) {
		sieve->each(text, length, sieve->data);
		return;
	}
	g_autoptr(cJSON) object = nullptr;
	if (!sieve->err)
		sieve->err = parse_body(text, &object);
	if (object && query_matches(query, object))
		objects_emit(query, object, sieve->each, sieve->data);
}

/* Narrows the rows by the best index; the sieve then has the last word. */
static Error *select_rows(Db *db, const Query *query, Sieve *sieve)
{
	const Resource *resource = local_resource(query->kind);
	if (!resource)
		return error_new(ERR_NO_KIND, "the local store does not hold the kind %s", query->kind);
	const char *namespace = resource->namespaced && query->namespace ? query->namespace : "";
	g_autofree char *label = selector_equality(query->labels);
	g_autofree char *field = selector_equality(query->fields);
	if (field && g_str_has_prefix(field, "metadata.name=") && (*namespace || !resource->namespaced))
		return DB_EACH(db, sift, sieve, "SELECT body FROM objects WHERE kind = ? AND namespace = ? AND name = ?",
		               query->kind, namespace, strchr(field, '=') + 1);
	if (label)
		return DB_EACH(db, sift, sieve,
		               "SELECT body FROM labels CROSS JOIN objects USING (uid)"
		               " WHERE labels.kind = ?1 AND label = ?2 AND ?3 IN ('', namespace) ORDER BY namespace, name",
		               query->kind, label, namespace);
	if (*namespace)
		return DB_EACH(db, sift, sieve, "SELECT body FROM objects WHERE kind = ? AND namespace = ? ORDER BY name",
		               query->kind, namespace);
	return DB_EACH(db, sift, sieve, "SELECT body FROM objects WHERE kind = ? ORDER BY namespace, name", query->kind);
}

Error *objects_each(Db *db, const Query *query, StoreItemFn *each, void *data)
{
	TRY(query_check(query));
	Sieve sieve = { .query = query, .each = each, .data = data };
	Error *err = select_rows(db, query, &sieve);
	if (!err)
		return sieve.err;
	error_free(sieve.err);
	return err;
}

static Error *take_version(Db *db, cJSON *object)
{
	g_autofree char *version = nullptr;
	TRY(DB_RUN(db, "UPDATE counter SET version = version + 1"));
	TRY(DB_TEXT(db, &version, "SELECT version FROM counter"));
	json_set(object, "metadata.resourceVersion", json_str(version));
	return nullptr;
}

/* Either object may be null. */
static Error *update_indexes(Db *db, const cJSON *current, const cJSON *object)
{
	const char *uid = object_uid(object ? object : current);
	if (!json_equal(json_get(current, "metadata.labels"), json_get(object, "metadata.labels"))) {
		TRY(DB_RUN(db, "DELETE FROM labels WHERE uid = ?", uid));
		JSON_EACH(label, object, "metadata.labels")
			TRY(DB_RUN(db, "INSERT OR IGNORE INTO labels VALUES (?, ? || '=' || ?, ?)", uid, label->string,
			           label->valuestring, object_kind(object)));
	}
	if (!json_equal(json_get(current, "metadata.ownerReferences"), json_get(object, "metadata.ownerReferences"))) {
		TRY(DB_RUN(db, "DELETE FROM owners WHERE uid = ?", uid));
		JSON_EACH(owner, object, "metadata.ownerReferences")
			TRY(DB_RUN(db, "INSERT OR IGNORE INTO owners VALUES (?, ?, ?)", uid, json_get_str(owner, "uid", ""),
			           json_get_bool(owner, "blockOwnerDeletion", false) ? "1" : "0"));
	}
	return nullptr;
}

Error *objects_put(Db *db, const cJSON *current, cJSON *object)
{
	TRY(take_version(db, object));
	g_autofree char *body = json_print(object);
	const char *version = json_get_str(object, "metadata.resourceVersion", "");
	const char *deleting = object_deleting(object) ? "1" : "0";
	Ref ref = object_ref(object);
	if (current)
		TRY(DB_RUN(db, "UPDATE objects SET version = ?, deleting = ?, body = ? WHERE uid = ?", version, deleting, body,
		           object_uid(object)));
	else
		TRY(DB_RUN(db, "INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)", object_uid(object), ref.kind, ref.namespace,
		           ref.name, version, deleting, body));
	return update_indexes(db, current, object);
}

Error *objects_remove(Db *db, const cJSON *object)
{
	g_autoptr(cJSON) last = json_copy(object);
	TRY(take_version(db, last));
	/* Annotations can hold a copy of a Secret's values, which must not outlive it. */
	json_set(last, "metadata.annotations", nullptr);
	json_set(last, "metadata.managedFields", nullptr);
	g_autofree char *body = print_metadata(last);
	const char *version = json_get_str(last, "metadata.resourceVersion", "");
	TRY(DB_RUN(db, "DELETE FROM objects WHERE uid = ?", object_uid(object)));
	TRY(DB_RUN(db, "INSERT INTO removed VALUES (?, ?, ?)", version, object_kind(object), body));
	TRY(DB_RUN(db, "DELETE FROM removed WHERE version <= ? - " G_STRINGIFY(REMOVALS_KEPT), version));
	return update_indexes(db, object, nullptr);
}
