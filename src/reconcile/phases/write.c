/* Putting one object right. */
#include "internal.h"

/* For an edit that an apply cannot undo, such as a port renumbered under the same name. What others added to its
 * metadata and data stays, and so does their replica count. */
static Error *replace(Store *tenant, const Finding *finding, cJSON **reply)
{
	g_autoptr(cJSON) object = json_copy(finding->live);
	json_set(object, "spec.template", nullptr);
	json_merge(&object, finding->wanted);
	return store_update(tenant, object, reply);
}

static Error *apply(Store *tenant, const Finding *finding, cJSON **reply)
{
	g_autoptr(Error) err = store_apply(tenant, finding->wanted, true, reply);
	if (!finding->live || !error_is(err, ERR_INVALID) || err->http_status != 422)
		return g_steal_pointer(&err);
	/* A binding's role cannot be changed, and a binding holds nothing that could be lost. */
	if (g_str_has_suffix(finding->ref->kind, "Binding.rbac.authorization.k8s.io") &&
	    strstr(err->message, "cannot change roleRef")) {
		TRY(store_delete(tenant, *finding->ref, object_uid(finding->live), DELETE_BACKGROUND));
		return store_apply(tenant, finding->wanted, true, reply);
	}
	return replace(tenant, finding, reply);
}

Error *finding_put_right(Store *tenant, Finding *finding)
{
	if (!finding->wanted)
		return store_delete(tenant, *finding->ref, object_uid(finding->live), DELETE_BACKGROUND);
	g_autoptr(cJSON) reply = nullptr, again = nullptr;
	TRY(apply(tenant, finding, &reply));
	finding->written = true;
	finding_take_live(finding, g_steal_pointer(&reply));
	g_clear_pointer(&finding->stored, g_free);
	if (json_equal(finding->seen, finding->wanted))
		return nullptr;
	/* The server has its own spelling, as "100m" for 0.1, or a webhook changed it. Taking that for drift would repair
	 * it for ever. It is read again because later reads may be in another version. */
	TRY(store_find(tenant, *finding->ref, &again));
	if (json_is(again, "metadata.resourceVersion", json_get_str(finding->live, "metadata.resourceVersion", "")))
		finding_take_live(finding, g_steal_pointer(&again));
	finding->stored = finding_stored_digest(finding, finding->seen);
	return nullptr;
}
