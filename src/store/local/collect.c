/* What Kubernetes' garbage collector and namespace controller would do after a write, done in the same transaction. */
#include "local.h"

#define OWNERS "metadata.ownerReferences"

typedef struct {
	Db *db;
	GPtrArray *due; /* the UIDs of objects to look at, in order */
} Sweep;

static bool waits_for_dependents(const cJSON *object)
{
	return object_deleting(object) && object_has_finalizer(object, FINALIZER_FOREGROUND);
}

static Error *list_dependents(Db *db, const cJSON *owner, GPtrArray *uids)
{
	return DB_TEXTS(db, uids, "SELECT uid FROM owners WHERE owner = ?", object_uid(owner));
}

/* Writes one change, and notes the objects that it may affect. */
static Error *commit(Sweep *sweep, const cJSON *current, cJSON *object)
{
	if (json_equal(current, object))
		return nullptr;
	bool gone = object_released(object);
	bool new_owners = !json_equal(json_get(current, OWNERS), json_get(object, OWNERS));
	TRY(gone ? objects_remove(sweep->db, current) : objects_put(sweep->db, current, object));

	if (gone || (waits_for_dependents(object) && !waits_for_dependents(current)))
		TRY(list_dependents(sweep->db, object, sweep->due));
	if (!gone && (new_owners || object_deleting(object)))
		g_ptr_array_add(sweep->due, g_strdup(object_uid(object)));
	JSON_EACH(owner, gone || new_owners ? current : nullptr, OWNERS)
		TRY(DB_TEXTS(sweep->db, sweep->due, "SELECT uid FROM objects WHERE uid = ? AND deleting",
		             json_get_str(owner, "uid", "")));
	if (!gone)
		return nullptr;
	return DB_TEXTS(sweep->db, sweep->due,
	                "SELECT uid FROM objects WHERE kind = ? AND namespace = '' AND name = ? AND deleting",
	                KIND_NAMESPACE, object_namespace(object));
}

/* With no policy, the object's own finalizers decide. */
static Error *delete_object(Sweep *sweep, const cJSON *object, const char *policy)
{
	g_autoptr(cJSON) options = JSON_OBJECT({ "propagationPolicy", json_str(policy) });
	g_autoptr(cJSON) deleted = nullptr;
	Write write = { .verb = WRITE_DELETE, .ref = object_ref(object), .body = options };
	TRY(error_ignore(write_result(&write, object, &deleted), ERR_DENIED));
	return deleted ? commit(sweep, object, deleted) : nullptr;
}

static void drop_owner(cJSON *object, const char *uid)
{
	cJSON *owners = json_get(object, OWNERS);
	for (cJSON *owner; (owner = json_find(owners, "uid", uid));)
		cJSON_Delete(cJSON_DetachItemViaPointer(owners, owner));
	if (!json_first(object, OWNERS))
		json_set(object, OWNERS, nullptr);
}

typedef enum { OWNER_PRESENT, OWNER_WAITING, OWNER_GONE } OwnerState;

static Error *owner_state(Db *db, const cJSON *object, const cJSON *reference, OwnerState *out)
{
	Ref ref = object_resolve(object, reference);
	const Resource *resource = local_resource(ref.kind);
	*out = OWNER_PRESENT;
	if (!resource || (resource->namespaced && !*object_namespace(object))) /* it cannot be looked for */
		return nullptr;
	g_autoptr(cJSON) owner = nullptr;
	TRY(objects_find(db, REF(ref.kind, resource->namespaced ? object_namespace(object) : "", ref.name), &owner));
	if (!json_is(reference, "uid", object_uid(owner)))
		*out = OWNER_GONE;
	else if (waits_for_dependents(owner))
		*out = OWNER_WAITING;
	return nullptr;
}

/* An object goes with the last of its owners, and until then forgets those that have gone. */
static Error *follow_owners(Sweep *sweep, const cJSON *object)
{
	if (!json_first(object, OWNERS))
		return nullptr;
	g_autoptr(cJSON) kept = json_copy(object);
	bool awaited = false;
	JSON_EACH(reference, object, OWNERS) {
		OwnerState state;
		TRY(owner_state(sweep->db, object, reference, &state));
		awaited |= state == OWNER_WAITING;
		if (state != OWNER_PRESENT)
			drop_owner(kept, json_get_str(reference, "uid", ""));
	}
	if (json_first(kept, OWNERS))
		return commit(sweep, object, kept);
	g_autofree char *dependent = nullptr;
	TRY(DB_TEXT(sweep->db, &dependent, "SELECT uid FROM owners WHERE owner = ? LIMIT 1", object_uid(object)));
	return delete_object(sweep, object, awaited && dependent ? "Foreground" : nullptr);
}

static Error *orphan_dependents(Sweep *sweep, const cJSON *owner)
{
	g_autoptr(GPtrArray) uids = g_ptr_array_new_with_free_func(g_free);
	TRY(list_dependents(sweep->db, owner, uids));
	ARRAY_EACH(const char, uid, uids) {
		g_autoptr(cJSON) dependent = nullptr;
		TRY(objects_find_uid(sweep->db, uid, &dependent));
		g_autoptr(cJSON) orphan = json_copy(dependent);
		drop_owner(orphan, object_uid(owner));
		if (!str_eq(uid, object_uid(owner)))
			TRY(commit(sweep, dependent, orphan));
	}
	return nullptr;
}

/* Deletes the namespace's content, and lets go of it once none is left. */
static Error *empty_namespace(Sweep *sweep, cJSON *namespace)
{
	g_autoptr(GPtrArray) uids = g_ptr_array_new_with_free_func(g_free);
	TRY(DB_TEXTS(sweep->db, uids, "SELECT uid FROM objects WHERE namespace = ? AND deleting = 0",
	             object_name(namespace)));
	ARRAY_EACH(const char, uid, uids) {
		g_autoptr(cJSON) object = nullptr;
		TRY(objects_find_uid(sweep->db, uid, &object));
		TRY(delete_object(sweep, object, "Background"));
	}
	g_autofree char *left = nullptr;
	TRY(DB_TEXT(sweep->db, &left, "SELECT uid FROM objects WHERE namespace = ? LIMIT 1", object_name(namespace)));
	if (!left)
		json_set(namespace, "spec.finalizers", nullptr);
	return nullptr;
}

static Error *advance_deletion(Sweep *sweep, const cJSON *current)
{
	g_autoptr(cJSON) object = json_copy(current);
	if (object_has_finalizer(object, FINALIZER_ORPHAN)) {
		TRY(orphan_dependents(sweep, object));
		object_drop_finalizer(object, FINALIZER_ORPHAN);
	}
	g_autofree char *blocker = nullptr;
	TRY(DB_TEXT(sweep->db, &blocker, "SELECT uid FROM owners WHERE owner = ? AND blocks = 1 LIMIT 1",
	            object_uid(object)));
	if (!blocker)
		object_drop_finalizer(object, FINALIZER_FOREGROUND);
	if (object_is(object, KIND_NAMESPACE))
		TRY(empty_namespace(sweep, object));
	return commit(sweep, current, object);
}

Error *collect_commit(Db *db, const cJSON *current, cJSON *object)
{
	g_autoptr(GPtrArray) due = g_ptr_array_new_with_free_func(g_free);
	Sweep sweep = { .db = db, .due = due };
	TRY(commit(&sweep, current, object));
	ARRAY_EACH(const char, uid, due) {
		g_autoptr(cJSON) affected = nullptr;
		TRY(objects_find_uid(db, uid, &affected));
		if (affected)
			TRY(object_deleting(affected) ? advance_deletion(&sweep, affected) : follow_owners(&sweep, affected));
	}
	return nullptr;
}
