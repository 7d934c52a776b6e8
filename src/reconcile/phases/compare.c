/* What the steps would find in a tenant, whoever runs it. */
#include "internal.h"

typedef struct {
	Store *tenant;
	const cJSON *records;
	const char *only;
	bool managed;
	cJSON *steps;
} Comparison;

static bool is_asked_for(const Comparison *comparison, const char *name)
{
	return !comparison->only || str_eq(comparison->only, name);
}

/* Takes the bundle, or the error that stands in for it. */
static void add_step(Comparison *comparison, const char *name, Bundle *given, Error *unrendered)
{
	g_autoptr(Bundle) bundle = given;
	g_autoptr(GPtrArray) findings = nullptr;
	g_autoptr(Error) err =
	    unrendered
	        ?: bundle_survey(comparison->tenant, bundle, json_member(comparison->records, name), nullptr, &findings);
	cJSON *step = JSON_OBJECT({ "name", json_str(name) }, { "checksum", bundle ? json_str(bundle->checksum) : nullptr },
	                          { "once", bundle && bundle->once ? json_bool(true) : nullptr },
	                          { "error", err ? json_str(err->message) : nullptr }, { "objects", cJSON_CreateArray() });
	ARRAY_EACH(Finding, finding, findings) {
		/* All of an observed cluster is left alone, and for another reason. */
		if (!comparison->managed)
			finding->spared = nullptr;
		if (finding->wanted || finding->verdict)
			json_set(step, "objects[]", finding_describe(finding));
	}
	cJSON_AddItemToArray(comparison->steps, step);
}

static void add_phase(Comparison *comparison, const Step *step, const cJSON *owner, const cJSON *settings)
{
	const Phase *phase = step->data;
	Bundle *bundle = nullptr;
	Error *err = nullptr;
	if (phase_wanted(phase, owner))
		err = phase_render(step, settings, &bundle);
	else
		bundle = phase_removable(phase, owner) ? phase_off(step) : bundle_new(step->name, nullptr);
	add_step(comparison, step->name, bundle, err);
}

static Error *add_sets(Comparison *comparison, Store *store, const cJSON *target)
{
	g_autoptr(cJSON) sets = nullptr;
	TRY(store_list(store, QUERY(.kind = KIND_CLUSTER_RESOURCE_SET, .namespace = object_namespace(target)), &sets));
	JSON_EACH(set, sets, "") {
		g_autofree char *name = g_strconcat(SET_PREFIX, object_name(set), nullptr);
		if (!set_selects(set, target) || !is_asked_for(comparison, name))
			continue;
		Bundle *bundle = nullptr;
		Error *err = set_render(store, set, json_member(comparison->records, name), &bundle);
		add_step(comparison, name, bundle, err);
	}
	return nullptr;
}

Error *phases_compare(Engine *engine, Store *store, Gate *gate, const cJSON *owner, const cJSON *cluster,
                      const char *only, cJSON **out)
{
	g_autoptr(Store) tenant = nullptr;
	g_autoptr(cJSON) settings = nullptr, records = phases_records(owner), steps = cJSON_CreateArray();
	TRY(tenant_open(engine, store, gate, tenant_owner(owner, cluster), &tenant));
	TRY(settings_of(store, owner, cluster, &settings));
	Comparison comparison = { tenant, records, only, engine_manages(engine, owner, cluster), steps };
	for (const Step *step = phase_steps; step->name; step++)
		if (step->data && phase_applies(step->data, owner) && is_asked_for(&comparison, step->name))
			add_phase(&comparison, step, owner, settings);
	if (!only || g_str_has_prefix(only, SET_PREFIX))
		TRY(add_sets(&comparison, store, cluster ?: owner));
	*out = g_steal_pointer(&steps);
	return nullptr;
}
