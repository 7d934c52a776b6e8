/* LinodeMachine and CloudscaleMachine: one instance, made from a Machine's user-data. */
#include "bootstrap.h"
#include "internal.h"

#include <slipway/cloud/instance.h>
#include <slipway/reconcile/account.h>

constexpr int LONGEST_LABEL = 63;
constexpr int FASTEST_POLL_MS = 250;
constexpr int SLOWEST_POLL_MS = 10'000;
constexpr int SECRET_POLL_MS = 3000;

static const InstanceDriver *driver_of(const Pass *pass)
{
	CloudId cloud = CLOUD_LINODE;
	kind_cloud(pass->ref.kind, &cloud);
	return instance_driver(cloud);
}

/* KubeadmConfig waits for the tenant before it names a Secret; the user's own Secret is named from the start. */
static Error *await_tenant(Pass *pass, const cJSON *machine)
{
	if (machine_in_control_plane(machine) || json_get(machine, "spec.bootstrap.configRef") ||
	    !json_get(pass->cluster, "spec.controlPlaneRef"))
		return nullptr;
	if (!control_plane_initialized(pass->cluster))
		return error_new(ERR_WAITING, "the control plane is not up yet");
	Store *tenant = nullptr;
	return tenant_of(pass, &tenant);
}

static Error *encode_user_data(Pass *pass, const cJSON *machine, GString **out)
{
	const char *name = json_get_str(machine, "spec.bootstrap.dataSecretName", nullptr);
	if (!name)
		return error_new(ERR_WAITING, "its Machine has no user-data yet");
	g_autoptr(cJSON) secret = nullptr;
	TRY(store_find(pass->store, REF(KIND_SECRET, pass->ref.namespace, name), &secret));
	if (!secret)
		return error_retry_after(error_new(ERR_WAITING, "there is no Secret %s", name), SECRET_POLL_MS);
	g_autoptr(GString) value = nullptr;
	TRY(object_secret_value(secret, "value", &value));
	g_autofree char *source = g_strconcat("Secret ", name, nullptr);
	g_autoptr(UserData) data = userdata_read(source, value->str, value->len);
	userdata_set_hostname(data, object_name(machine));
	TRY(bootstrap_add_guard(data, !driver_of(pass)->has_firewalls));
	size_t limit = driver_of(pass)->user_data_limit;
	return limit ? userdata_encode(data, limit, out) : userdata_render(data, out);
}

static Error *create_instance(Pass *pass, Item **out)
{
	g_autoptr(cJSON) machine = nullptr, infrastructure = nullptr, body = nullptr;
	g_autoptr(GString) user_data = nullptr;
	TRY(owning_machine(pass, &machine));
	if (object_deleting(machine) || object_deleting(pass->cluster))
		return error_new(ERR_WAITING, "its Machine is about to be deleted");
	TRY(provisioned_infrastructure(pass, &infrastructure));
	TRY(encode_user_data(pass, machine, &user_data));
	TRY(await_tenant(pass, machine));
	g_autofree char *label = item_label(pass->ref.name, pass->uid, LONGEST_LABEL);
	InstanceRequest request = { pass->object, infrastructure, label, user_data };
	if (driver_of(pass)->has_firewalls)
		TRY(machine_firewall_id(pass, &request.firewall_id));
	TRY(driver_of(pass)->describe(&request, &body));
	return owned_create(pass, ITEM_INSTANCE, body, out);
}

static void item_clear(void *scope)
{
	g_clear_pointer((Item **)scope, item_unref);
}

static const ScopeType instance_scope = { sizeof(Item *), .clear = item_clear };

/* A new one could not take its place: the user-data has been used, and a control plane has lost a member. */
static Error *report_vanished(Pass *pass, const char *id)
{
	Account *account = nullptr;
	TRY(pass_account(pass, &account));
	if (!account->certain)
		return error_new(ERR_DENIED, "instance %s is not in the account of %s, which may not be the one that made it",
		                 id, account->source);
	if (driver_of(pass)->has_firewalls)
		TRY(unadmit_machine(pass));
	json_set(pass->status, "addresses", nullptr);
	return error_new(ERR_FAILED, "instance %s has vanished from the cloud. Delete the Machine to have it replaced", id);
}

static Error *ensure_instance(Pass *pass)
{
	Item **instance = pass_scope(pass, &instance_scope);
	g_autoptr(Holding) holding = nullptr;
	TRY(owned_find(pass, ITEM_INSTANCE, &holding));
	if (holding->missing)
		return report_vanished(pass, holding->missing);
	if (holding->unproven && !item_owner(holding->unproven))
		return error_new(ERR_FAILED, "%s, so it is left alone", holding->doubt);
	if (holding->unproven)
		TRY(owned_take_over(pass, holding->unproven, instance));
	else if (holding->owned->len)
		*instance = item_ref(holding->owned->pdata[0]);
	else
		TRY(create_instance(pass, instance));
	pass_note(pass, "%s", item_text(*instance).text);
	return pass_patch(
	    pass, JSON_OBJECT({ "spec.providerID", json_strf("%s://%s", driver_of(pass)->scheme, (*instance)->id) }));
}

static Error *delete_instance(Pass *pass)
{
	return owned_delete(pass, ITEM_INSTANCE);
}

/* The shared listing will do for an instance that is known and running. */
static Error *refresh(Pass *pass, Cloud *cloud, Item **instance)
{
	if ((*instance)->raw || (str_eq((*instance)->status, "running") && json_count(pass->status, "addresses")))
		return nullptr;
	Item *fresh = nullptr;
	Error *err = item_get(cloud, ITEM_INSTANCE, (*instance)->id, &fresh);
	if (error_is(err, ERR_NOT_FOUND))
		err->kind = ERR_CONFLICT;
	TRY(err);
	item_unref(*instance);
	*instance = fresh;
	return nullptr;
}

static Error *bring_up(Pass *pass, Cloud *cloud, const Item *instance)
{
	/* Its state is recorded from its first boot on. One that somebody has since shut down stays down. */
	if (driver_of(pass)->start) {
		if (!json_get(pass->status, "instanceState") && !infrastructure_provisioned(pass->object))
			TRY(driver_of(pass)->start(cloud, instance));
		json_set(pass->status, "instanceState", json_str(instance->status));
	}
	if (!str_eq(instance->status, "running"))
		return error_new(ERR_WAITING, "%s is %s", item_text(instance).text,
		                 infrastructure_provisioned(pass->object) ? instance->status : "starting");
	json_set(pass->status, object_is(pass->object, KIND_LINODE_MACHINE) ? "ready" : "initialization.provisioned",
	         json_bool(true));
	return nullptr;
}

static Error *ensure_running(Pass *pass)
{
	Item **instance = pass_scope(pass, &instance_scope);
	Cloud *cloud = nullptr;
	TRY(pass_cloud(pass, &cloud));
	if (!*instance)
		TRY(ensure_instance(pass));
	TRY(refresh(pass, cloud, instance));
	if ((*instance)->raw)
		json_set(pass->status, "addresses", driver_of(pass)->addresses((*instance)->raw));
	if (object_is(pass->object, KIND_CLOUDSCALE_MACHINE))
		json_set(pass->status, "serverID", json_str((*instance)->id));
	Error *err = bring_up(pass, cloud, *instance);
	/* The longer it has taken, the less a moment matters. The survey notices a stopped one's return. */
	if (error_is(err, ERR_WAITING) && !err->retry_after_ms && !infrastructure_provisioned(pass->object))
		err->retry_after_ms = (int)CLAMP((clock_unix() - (*instance)->created) * 100, FASTEST_POLL_MS, SLOWEST_POLL_MS);
	return err;
}

static void report(Pass *pass, const Error *outcome)
{
	/* Trouble in reaching the cloud says nothing about an instance that was running. */
	if (infrastructure_provisioned(pass->object) && !pass->deleting &&
	    (error_is(outcome, ERR_UNAVAILABLE) || error_is(outcome, ERR_DENIED) || (outcome && outcome->retry_after_ms)))
		return;
	pass_condition_from(pass, "Ready", "Running", outcome);
}

static void survey_account(Account *account, const GPtrArray *entries, void *engine)
{
	static const char *const paths[] = { "spec.providerID", "status.conditions", nullptr };
	g_autoptr(Error) err = inventory_list(account->cloud, ITEM_INSTANCE, LISTING_AGE_MS / 2, nullptr);
	ARRAY_EACH(const Entry, entry, err ? nullptr : entries) {
		g_autoptr(cJSON) object = entry_pick(entry, paths);
		g_autofree char *id = recorded_id(object, ITEM_INSTANCE);
		g_autoptr(Item) instance = id ? inventory_find(account->cloud, ITEM_INSTANCE, id) : nullptr;
		g_autoptr(GPtrArray) owned = inventory_owned_by(account->cloud, ITEM_INSTANCE, entry->uid);
		if (owned->len > 1 || (id && machine_ready(object) != (instance && str_eq(instance->status, "running"))))
			engine_wake(engine, entry->ref);
	}
}

static void survey(Engine *engine, const char *kind)
{
	g_autoptr(GPtrArray) entries = engine_entries(engine, kind);
	accounts_each(engine, nullptr, entries, survey_account, engine, nullptr);
}

static void survey_linode(Engine *engine)
{
	survey(engine, KIND_LINODE_MACHINE);
}

static void survey_cloudscale(Engine *engine)
{
	survey(engine, KIND_CLOUDSCALE_MACHINE);
}

const Reconciler linode_machine_reconciler = {
	.kind = KIND_LINODE_MACHINE,
	.finalizer = "linodemachine.infrastructure.cluster.x-k8s.io",
	.old_finalizers = linode_old_finalizers,
	.steps =
	    (const Step[]){
	        { .include = account_steps },
	        { .name = "Firewall", .ensure = ensure_machine_firewall },
	        { .name = "Instance", .ensure = ensure_instance, .cleanup = delete_instance },
	        { .name = "Running", .ensure = ensure_running },
	        { .name = "Peers", .ensure = admit_machine, .cleanup = unadmit_machine },
	        {},
	    },
	.fields =
	    (const char *const[]){
	        "spec.region",
	        "spec.type",
	        "spec.image",
	        "spec.authorizedKeys",
	        "spec.authorizedUsers",
	        "spec.rootPass",
	        "spec.backupsEnabled",
	        "spec.diskEncryption",
	        "spec.tags",
	        "spec.firewallID",
	        "spec.firewallRef",
	        "spec.credentialsRef",
	        "spec.providerID",
	        "spec.instanceID",
	        "spec.privateIP=true",
	        "spec.networkHelper=true",
	        "spec.interfaceGeneration=legacy_config",
	        nullptr,
	    },
	.triggers = (const Trigger[]){ { KIND_MACHINE, wake_machine_parts }, { KIND_CLUSTER, wake_unready }, {} },
	.can_serve = account_can_serve,
	.report = report,
	.survey = survey_linode,
};

const Reconciler cloudscale_machine_reconciler = {
	.kind = KIND_CLOUDSCALE_MACHINE,
	.finalizer = "cloudscalemachine.infrastructure.cluster.x-k8s.io",
	.steps =
	    (const Step[]){
	        { .name = "Instance", .ensure = ensure_instance, .cleanup = delete_instance },
	        { .name = "Running", .ensure = ensure_running },
	        {},
	    },
	.fields = (const char *const[]){ "spec.flavor", "spec.image", "spec.rootVolumeSize", "spec.interfaces", "spec.tags",
	                                 "spec.providerID", nullptr },
	.triggers = (const Trigger[]){ { KIND_MACHINE, wake_machine_parts }, { KIND_CLUSTER, wake_unready }, {} },
	.can_serve = account_can_serve,
	.report = report,
	.survey = survey_cloudscale,
};
