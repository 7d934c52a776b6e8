/* The table of phases and add-ons. Each is tried whatever became of the others; the last step records them all. */
#include "internal.h"

/* Workers drain, and so need their network, while a deleted Cluster's control plane is still there. */
static bool is_leaving(const Pass *pass)
{
	return object_deleting(pass->cluster);
}

static bool is_wanted(Pass *pass)
{
	return phase_wanted(pass->step->data, pass->object);
}

/* A distant tenant then costs one round trip, and not one for each step. */
static Error *read_ahead(Pass *pass, Ledger *ledger)
{
	Store *tenant = nullptr;
	TRY(tenant_of(pass, &tenant));
	g_autoptr(cJSON) objects = cJSON_CreateArray();
	for (const Step *step = phase_steps; step->name; step++)
		if (step->data && phase_applies(step->data, pass->object))
			JSON_EACH(object, phase_template(step), "")
				cJSON_AddItemReferenceToArray(objects, object);
	ledger->ahead = survey_ahead(tenant, objects);
	return nullptr;
}

static Error *converge_phase(Pass *pass)
{
	Ledger *ledger = ledger_of(pass);
	if (!ledger->ahead && !pass->alone)
		TRY(read_ahead(pass, ledger));
	if (!ledger->settings)
		TRY(settings_of(pass->store, pass->object, pass->cluster, &ledger->settings));
	g_autoptr(Bundle) bundle = nullptr;
	TRY(phase_render(pass->step, ledger->settings, &bundle));
	TRY(bundle_converge(pass, bundle));
	return pass->step->data == &bootstrap_token_phase ? remove_expired_tokens(pass) : nullptr;
}

static Error *ensure_phase(Pass *pass)
{
	return is_leaving(pass) ? nullptr : ledger_conclude(pass, pass->step->name, converge_phase(pass));
}

static Error *turn_off(Pass *pass)
{
	const Phase *phase = pass->step->data;
	if (is_leaving(pass) || !phase_applies(phase, pass->object))
		return nullptr;
	if (!phase_removable(phase, pass->object)) {
		json_set_member(ledger_of(pass)->records, pass->step->name, JSON_OBJECT({ "state", json_str("off") }));
		return ledger_conclude(pass, pass->step->name, nullptr);
	}
	g_autoptr(Bundle) bundle = phase_off(pass->step);
	return ledger_conclude(pass, bundle->name, bundle_converge(pass, bundle));
}

static Error *ensure_sets(Pass *pass)
{
	return is_leaving(pass) ? nullptr : ensure_resource_sets(pass);
}

/* One watch for each kind and namespace, of metadata alone: any change alters that. */
static void watch_objects(Pass *pass, const cJSON *keys)
{
	g_autoptr(cJSON) groups = cJSON_CreateObject();
	JSON_EACH(key, keys, "") {
		g_autofree Ref *ref = key_ref(key->valuestring);
		g_autofree char *place = g_strjoin(" ", ref->kind, ref->namespace, "", nullptr);
		if (!json_member(groups, place))
			json_set_member(groups, place, cJSON_CreateArray());
		cJSON_AddItemToArray(json_member(groups, place), json_str(ref->name));
	}
	JSON_EACH(names, groups, "") {
		g_autofree Ref *place = key_ref(names->string);
		tenant_watch_drift(
		    pass, QUERY(.kind = place->kind, .namespace = place->namespace, .metadata_only = true, .may_lag = true),
		    names);
	}
}

static Error *record_and_watch(Pass *pass)
{
	Ledger *ledger = ledger_of(pass);
	watch_objects(pass, ledger->watched);
	TRY(ledger_save(pass));
	pass_note(pass, "%d objects, for drift", json_count(ledger->watched, ""));
	return error_copy(ledger->failure);
}

#define PHASE(name_, phase)                                                                                            \
	{ .name = (name_),                                                                                                 \
	  .ensure = ensure_phase,                                                                                          \
	  .cleanup = turn_off,                                                                                             \
	  .wanted = is_wanted,                                                                                             \
	  .optional = true,                                                                                                \
	  .in_tenant = true,                                                                                               \
	  .data = &(phase) }

const Step phase_steps[] = {
	PHASE("cluster-admins", cluster_admins_phase),
	PHASE("kubeadm-config", kubeadm_config_phase),
	PHASE("kubelet-config", kubelet_config_phase),
	PHASE("bootstrap-token", bootstrap_token_phase),
	PHASE("coredns", coredns_phase),
	PHASE("kube-proxy", kube_proxy_phase),
	PHASE("konnectivity", konnectivity_phase),
	{ .name = STEP_RESOURCE_SETS, .ensure = ensure_sets, .optional = true },
	{ .name = "Watch", .ensure = record_and_watch },
	{},
};

void phases_wake_namespace(Engine *engine, const Entry *changed)
{
	const char *const kinds[] = { KIND_KUBEADM_CONTROL_PLANE, KIND_TENANT_CONTROL_PLANE };
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		g_autoptr(GPtrArray) owners = cache_all(engine_parts(engine)->cache, kinds[i]);
		ARRAY_EACH(const Entry, owner, owners)
			if (str_eq(owner->ref.namespace, changed->ref.namespace) && engine_manages_entry(engine, owner))
				engine_wake(engine, owner->ref);
	}
}
