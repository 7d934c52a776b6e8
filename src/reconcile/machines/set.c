/* MachineSet: a number of machines that are all alike. */
#include "internal.h"

/* So that one pass does not keep a worker for long. What it makes wakes the next. */
constexpr int MOST_CHANGES_A_PASS = 20;

static int eagerness_to_go(const cJSON *machine)
{
	if (object_annotation(machine, ANNOTATION_DELETE_FIRST))
		return 3;
	return machine_ready(machine) ? 0 : machine_node(machine) ? 1 : 2;
}

static guint next_to_go(const cJSON *set, const GPtrArray *oldest_first)
{
	bool oldest = json_is(set, "spec.deletion.order", "Oldest") || json_is(set, "spec.deletePolicy", "Oldest");
	guint chosen = 0;
	for (guint i = 1; i < oldest_first->len; i++) {
		int lead = eagerness_to_go(oldest_first->pdata[i]) - eagerness_to_go(oldest_first->pdata[chosen]);
		if (lead > 0 || (lead == 0 && !oldest))
			chosen = i;
	}
	return chosen;
}

static Error *resize(Pass *pass, GPtrArray *staying)
{
	int missing = group_replicas(pass->object) - (int)staying->len;
	for (int i = 0; i < MIN(missing, MOST_CHANGES_A_PASS); i++)
		TRY(blueprint_make_machine(pass, nullptr));
	for (int i = 0; i < MIN(-missing, MOST_CHANGES_A_PASS); i++) {
		const cJSON *machine = g_ptr_array_remove_index(staying, next_to_go(pass->object, staying));
		TRY(store_delete(pass->store, object_ref(machine), object_uid(machine), DELETE_BACKGROUND));
	}
	return missing ? error_new(ERR_WAITING, "scaling to %d", group_replicas(pass->object)) : nullptr;
}

static Error *ensure_machines(Pass *pass)
{
	TRY(group_check_replicas(pass->object, json_get_int(pass->object, "spec.replicas", 1)));
	g_autoptr(cJSON) machines = nullptr;
	TRY(list_owned(pass, KIND_MACHINE, &machines));
	g_autoptr(GPtrArray) staying = g_ptr_array_new();
	JSON_EACH(machine, machines, "") {
		TRY(blueprint_tend_machine(pass, machine));
		if (!object_deleting(machine))
			g_ptr_array_add(staying, machine);
	}
	TRY(resize(pass, staying));
	ARRAY_EACH(const cJSON, machine, staying)
		if (!machine_ready(machine))
			return machine_not_ready(machine);
	pass_note(pass, "%u ready", staying->len);
	return nullptr;
}

static Error *delete_machines(Pass *pass)
{
	g_autoptr(cJSON) machines = nullptr;
	TRY(list_owned(pass, KIND_MACHINE, &machines));
	return delete_and_wait(pass, machines);
}

static void report(Pass *pass, const Error *outcome)
{
	g_autoptr(cJSON) machines = nullptr;
	g_autoptr(Error) err = list_owned(pass, KIND_MACHINE, &machines);
	if (err)
		return;
	Tally tally = {};
	JSON_EACH(machine, machines, "")
		tally_add(&tally, machine, true);
	g_autofree char *selector = selector_from_json(json_get(pass->object, "spec.selector"));
	report_group(pass, tally, selector, outcome);
}

const Reconciler machine_set_reconciler = {
	.kind = KIND_MACHINE_SET,
	.finalizer = FINALIZER_MACHINE_SET,
	.steps =
	    (const Step[]){
	        { .name = "Cluster", .ensure = require_cluster },
	        { .name = "Machines", .ensure = ensure_machines, .cleanup = delete_machines },
	        {},
	    },
	.fields = (const char *const[]){ "spec.clusterName", "spec.replicas", "spec.selector", "spec.deletion",
	                                 "spec.deletePolicy", "spec.minReadySeconds=0", "spec.template.metadata",
	                                 MACHINE_FIELDS("spec.template.spec."), nullptr },
	.triggers = (const Trigger[]){ { KIND_CLUSTER }, {} },
	.report = report,
};
