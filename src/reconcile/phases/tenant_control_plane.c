/* TenantControlPlane: the half that is inside the tenant. Its pods, certificates and storage are someone else's. */
#include "internal.h"

#define VERSION_STATUS "kubernetesResources.version.status"
#define AGENT "konnectivity-agent"

static Error *reach_tenant(Pass *pass)
{
	Store *tenant = nullptr;
	Error *err = tenant_of(pass, &tenant);
	if (!err) {
		json_set(pass->status, VERSION_STATUS, json_str("Ready"));
		pass_note(pass, "%s", store_info(tenant)->location);
	} else if (err->kind == ERR_WAITING) {
		err = error_hint(err, "slipway does not run its pods: supply that Secret, with the key admin.conf");
	} else if (json_is(pass->status, VERSION_STATUS, "Ready")) {
		json_set(pass->status, VERSION_STATUS, json_str("NotReady"));
	}
	return err;
}

static cJSON *reference(const char *name, const char *namespace, const cJSON *record)
{
	return JSON_OBJECT({ "name", json_str(name) }, { "namespace", json_str(namespace) },
	                   { "lastUpdate", json_copy(json_get(record, "applied")) });
}

static void report_konnectivity(Pass *pass, const cJSON *record, cJSON *status)
{
	bool on = json_get(record, "checksum");
	json_set(status, "sa", on ? reference(AGENT, "kube-system", record) : nullptr);
	json_set(status, "clusterrolebinding", on ? reference("system:konnectivity-server", nullptr, record) : nullptr);
	json_set(status, "agent", on ? reference(AGENT, "kube-system", record) : nullptr);
	if (on)
		json_set(status, "agent.mode",
		         json_str(json_get_str(pass->object, "spec.addons.konnectivity.agent.mode", "DaemonSet")));
}

static void report_addon(Pass *pass, const Phase *phase, const cJSON *record)
{
	g_autofree char *path = g_strconcat("addons.", phase->kamaji_addon, nullptr);
	cJSON *status = json_take(pass->status, path) ?: cJSON_CreateObject();
	json_set(status, "enabled", json_bool(json_get(record, "checksum") != nullptr));
	if (phase == &konnectivity_phase)
		report_konnectivity(pass, record, status);
	else
		json_set(status, "lastUpdate", json_copy(json_get(record, "applied")));
	json_set(pass->status, path, status);
}

static void report(Pass *pass, const Error *outcome)
{
	const Ledger *ledger = ledger_of(pass);
	for (const Step *step = phase_steps; step->name; step++) {
		const Phase *phase = step->data;
		const cJSON *record = json_member(ledger->records, step->name);
		if (phase && phase->addon && record)
			report_addon(pass, phase, record);
		if (phase == &bootstrap_token_phase && json_get(record, "kamajiChecksum"))
			json_set(pass->status, "kubeadmPhase.bootstrapToken",
			         JSON_OBJECT({ "checksum", json_copy(json_get(record, "kamajiChecksum")) },
			                     { "lastUpdate", json_copy(json_get(record, "applied")) }));
	}
	/* With no address in the spec, this field is an input. */
	if (ledger->settings && json_get(pass->object, "spec.networkProfile.address"))
		json_set(pass->status, "controlPlaneEndpoint", json_copy(json_get(ledger->settings, "endpoint")));
	if (!outcome)
		json_set(pass->status, "observedGeneration", json_copy(json_get(pass->object, "metadata.generation")));
}

const Reconciler tenant_control_plane_reconciler = {
	.kind = KIND_TENANT_CONTROL_PLANE,
	.steps = (const Step[]){ { .name = "API", .ensure = reach_tenant }, { .include = phase_steps }, {} },
	.root = true,
	.solitary = true,
	/* What describes its pods is let through for whoever runs them. */
	.fields =
	    (const char *const[]){ "spec.addons.coreDNS", "spec.addons.kubeProxy", "spec.addons.konnectivity",
	                           "spec.kubernetes", "spec.networkProfile", "spec.controlPlane", "spec.dataStore",
	                           "spec.dataStoreOverrides", "spec.dataStoreSchema", "spec.dataStoreUsername", nullptr },
	.triggers = (const Trigger[]){ { KIND_CLUSTER_RESOURCE_SET, phases_wake_namespace }, { KIND_CLUSTER }, {} },
	.report = report,
	.survey = tenant_forget_unmanaged,
};
