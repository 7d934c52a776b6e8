/* Writes: each passes the gate, and is then sent or, in a dry run, only planned. */
#include "handle.h"

#include <slipway/base/http.h>

#include <string.h>

static bool is_dry_run(const Store *store)
{
	return store->gate && store->gate->dry_run;
}

static Error *admit(Store *store, const char *verb, const char *what)
{
	if (store->shared->read_only && !is_dry_run(store))
		return gate_admit(&(Gate){ .read_only = true }, "%s %s", verb, what);
	return store->gate ? gate_admit(store->gate, "%s %s", verb, what) : nullptr;
}

static Error *plan(Store *store, const Write *write, const char *verb, cJSON **out)
{
	g_autoptr(cJSON) current = nullptr;
	if (!str_empty(write->ref.name))
		TRY(store_find(store, write->ref, &current));
	TRY(write_outcome(write, current, out));
	if (json_equal(current, *out))
		return nullptr;
	if (!store->planned)
		store->planned = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, (GDestroyNotify)cJSON_Delete);
	Ref ref = write->ref;
	if (*out)
		ref.name = object_name(*out);
	g_hash_table_insert(store->planned, ref_copy(ref), json_copy(*out));
	return admit(store, verb, ref_text(ref).text);
}

/* While an operator waits, a write that a busy server turned away is sent again. Background work is requeued. */
static Error *send_write(Store *store, const Write *write, const char *verb, cJSON **out)
{
	for (int patience_ms = !store->gate || store->gate->urgent ? THROTTLE_PATIENCE_MS : 0;;) {
		TRY(admit(store, verb, ref_text(write->ref).text));
		Error *err = store->backend->ops->write(store->backend, write, out);
		if (!err || err->http_status != 429)
			return err;
		int wait_ms = MAX(err->retry_after_ms, THROTTLE_LEAST_MS);
		if ((patience_ms -= wait_ms) < 0)
			return err;
		error_free(err);
		TRY(http_pause(nullptr, wait_ms));
	}
}

static Error *perform(Store *store, Write write, const char *verb, cJSON **out)
{
	/* The store names an object that has only a generateName. */
	const char *name = write.ref.name;
	if (write.verb == WRITE_CREATE && str_empty(name))
		write.ref.name = nullptr;
	TRY(store_locate(store, &write.ref, &write.resource));
	write.ref.name = name;

	g_autoptr(cJSON) result = nullptr;
	if (write.trial) {
		if (store->shared->read_only)
			return gate_admit(&(Gate){ .read_only = true }, "%s %s", verb, ref_text(write.ref).text);
		TRY(store->backend->ops->write(store->backend, &write, &result));
	} else if (is_dry_run(store)) {
		TRY(plan(store, &write, verb, &result));
	} else {
		TRY(send_write(store, &write, verb, &result));
	}
	if (out)
		*out = g_steal_pointer(&result);
	return nullptr;
}

Error *store_create(Store *store, const cJSON *object, cJSON **out)
{
	return perform(store, (Write){ .verb = WRITE_CREATE, .ref = object_ref(object), .body = object }, "create", out);
}

Error *store_update(Store *store, const cJSON *object, cJSON **out)
{
	return perform(store, (Write){ .verb = WRITE_UPDATE, .ref = object_ref(object), .body = object }, "update", out);
}

Error *store_apply(Store *store, const cJSON *object, bool force, cJSON **out)
{
	Write write = { .verb = WRITE_APPLY, .ref = object_ref(object), .body = object, .force = force };
	return perform(store, write, "apply", out);
}

Error *store_try_apply(Store *store, const cJSON *object, cJSON **out)
{
	Write write = { .verb = WRITE_APPLY, .ref = object_ref(object), .body = object, .force = true, .trial = true };
	return perform(store, write, "try applying", out);
}

Error *store_patch(Store *store, Ref ref, const cJSON *patch, cJSON **out)
{
	return perform(store, (Write){ .verb = WRITE_MERGE, .ref = ref, .body = patch }, "change", out);
}

Error *store_try_patch(Store *store, Ref ref, const cJSON *patch)
{
	return perform(store, (Write){ .verb = WRITE_MERGE, .ref = ref, .body = patch, .trial = true }, "try changing",
	               nullptr);
}

Error *store_patch_status(Store *store, Ref ref, const cJSON *patch, cJSON **out)
{
	return perform(store, (Write){ .verb = WRITE_MERGE_STATUS, .ref = ref, .body = patch }, "update the status of",
	               out);
}

Error *store_json_patch(Store *store, Ref ref, const cJSON *operations, cJSON **out)
{
	return perform(store, (Write){ .verb = WRITE_JSON_PATCH, .ref = ref, .body = operations }, "change", out);
}

Error *store_delete(Store *store, Ref ref, const char *uid, Propagation propagation)
{
	static const char *const policies[] = {
		[DELETE_BACKGROUND] = "Background",
		[DELETE_FOREGROUND] = "Foreground",
		[DELETE_ORPHAN] = "Orphan",
	};
	g_autoptr(cJSON) options =
	    JSON_OBJECT({ "propagationPolicy", json_str(policies[propagation]) }, { "preconditions.uid", json_str(uid) });
	Write write = { .verb = WRITE_DELETE, .ref = ref, .body = options };
	return error_ignore(perform(store, write, "delete", nullptr), ERR_NOT_FOUND);
}

/* Makes the write, and on success puts the reply in place of *object. */
static Error *rewrite(Store *store, cJSON **object, WriteVerb verb, const cJSON *body, const char *description)
{
	cJSON *reply = nullptr;
	TRY(perform(store, (Write){ .verb = verb, .ref = object_ref(*object), .body = body }, description, &reply));
	if (reply) {
		cJSON_Delete(*object);
		*object = reply;
	}
	return nullptr;
}

Error *store_add_finalizer(Store *store, cJSON **object, const char *finalizer)
{
	if (object_has_finalizer(*object, finalizer))
		return nullptr;
	g_autoptr(cJSON) patch =
	    JSON_OBJECT({ "metadata.uid", json_str(object_uid(*object)) },
	                { "metadata.resourceVersion", json_copy(json_get(*object, "metadata.resourceVersion")) },
	                { "metadata.finalizers", json_copy(json_get(*object, "metadata.finalizers")) },
	                { "metadata.finalizers[]", json_str(finalizer) });
	g_autofree char *description = g_strdup_printf("add the finalizer %s to", finalizer);
	return rewrite(store, object, WRITE_MERGE, patch, description);
}

static cJSON *operation(const char *op, const char *path, const char *value)
{
	return JSON_OBJECT({ "op", json_str(op) }, { "path", json_str(path) }, { "value", json_str(value) });
}

Error *store_remove_finalizer(Store *store, cJSON **object, const char *finalizer)
{
	int index = 0;
	const cJSON *held = json_first(*object, "metadata.finalizers");
	for (; held && !json_is(held, "", finalizer); held = held->next)
		index++;
	if (!held)
		return nullptr;
	g_autofree char *path = g_strdup_printf("/metadata/finalizers/%d", index);
	g_autoptr(cJSON) patch = JSON_LIST(operation("test", "/metadata/uid", object_uid(*object)),
	                                   operation("test", path, finalizer), operation("remove", path, nullptr));
	g_autofree char *description = g_strdup_printf("remove the finalizer %s from", finalizer);
	TRY(error_ignore(rewrite(store, object, WRITE_JSON_PATCH, patch, description), ERR_NOT_FOUND));
	/* The reply to the write that removes an object may still show the finalizer. */
	cJSON *finalizers = json_get(*object, "metadata.finalizers");
	cJSON_Delete(cJSON_DetachItemViaPointer(finalizers, json_find(finalizers, "", finalizer)));
	return nullptr;
}

Error *store_request(Store *store, const char *method, const char *path, const char *accept, const cJSON *body,
                     GString **out)
{
	if (!store->backend->ops->request)
		return error_new(ERR_NO_KIND, "that needs an API server, and %s is a local store", store_info(store)->name);
	g_autoptr(GString) reply = nullptr;
	bool writes = method && !str_eq(method, "GET");
	if (writes)
		TRY(admit(store, method, path));
	if (writes && is_dry_run(store))
		reply = g_string_new("{}");
	else
		TRY(store->backend->ops->request(store->backend, method ? method : "GET", path, accept, body, &reply));
	if (out)
		*out = g_steal_pointer(&reply);
	return nullptr;
}
