/* The Machines view: a row for each Machine, and one for each group that is changing, in trouble or empty. */
#include "plan.h"

#include <slipway/base/clock.h>
#include <slipway/operations/state.h>
#include <slipway/reconcile/machines.h>

constexpr int GATHER_EVERY_S = 30;
constexpr int CACHE_PATIENCE_MS = 60'000;

/* Of Machines, sets and groups alike. */
static const char *const fields[] = {
	"metadata.name",
	"metadata.namespace",
	"metadata.creationTimestamp",
	(ANNOTATION_PATH(ANNOTATION_CHECKSUM)),
	(ANNOTATION_PATH(ANNOTATION_CA_RENEWED)),
	(ANNOTATION_PATH(ANNOTATION_CERTIFICATES_EXPIRY)),
	(ANNOTATION_PATH(ANNOTATION_PAUSED)),
	"spec.infrastructureRef",
	"spec.machineTemplate",
	"spec.template.spec",
	"spec.replicas",
	"spec.paused",
	"spec.version",
	"spec.providerID",
	"spec.rollout",
	"spec.rolloutAfter",
	"spec.rolloutBefore",
	"status.phase",
	"status.addresses",
	"status.nodeRef.name",
	"status.certificatesExpiryDate",
	"status.replicas",
	"status.readyReplicas",
	"status.upToDateReplicas",
	"status.updatedReplicas",
	"status.conditions[type=Ready].type",
	"status.conditions[type=Ready].status",
	"status.conditions[type=Ready].lastTransitionTime",
	"status.conditions[type=UpToDate].type",
	"status.conditions[type=UpToDate].status",
	"status.v1beta2.conditions[type=UpToDate].type",
	"status.v1beta2.conditions[type=UpToDate].status",
	nullptr,
};

static bool is_machine(const RowSource *source)
{
	return str_eq(source->entry->ref.kind, KIND_MACHINE);
}

static Ref owner_ref(const Entry *entry, const char *kind)
{
	for (int i = 0; entry && i < entry->owner_count; i++)
		if (str_eq(entry->owners[i].kind, kind))
			return entry->owners[i];
	return (Ref){};
}

static Entry *cached(const RowSource *source, Ref ref)
{
	return ref.name ? cache_get(source->session->cache, ref) : nullptr;
}

/* The group that an operator would scale or edit. Its name is null for a machine that stands alone. */
static Entry *group_of(const RowSource *source)
{
	if (!is_machine(source))
		return entry_ref(source->entry);
	g_autoptr(Entry) set = cached(source, owner_ref(source->entry, KIND_MACHINE_SET));
	return cached(source,
	              set ? owner_ref(set, KIND_MACHINE_DEPLOYMENT) : owner_ref(source->entry, KIND_KUBEADM_CONTROL_PLANE))
	           ?: g_steal_pointer(&set);
}

static char *format_group(const RowSource *source, const Column *)
{
	g_autoptr(Entry) group = group_of(source);
	const Entry *entry = source->entry;
	return g_strdup(group ? group->ref.name : entry->owner_count ? entry->owners[0].name : "-");
}

static char *format_cluster(const RowSource *source, const Column *)
{
	return g_strdup(source->entry->cluster ?: "-");
}

static char *format_field(const RowSource *source, const Column *column)
{
	return g_strdup(json_get_str(source->object, column->path, "-"));
}

static const char *address_of(const cJSON *machine, const char *type)
{
	return json_get_str(json_find(json_get(machine, "status.addresses"), "type", type), "address", nullptr);
}

static char *format_address(const RowSource *source, const Column *)
{
	return g_strdup(address_of(source->object, "ExternalIP") ?: address_of(source->object, "InternalIP") ?: "-");
}

static cJSON *infrastructure_of(const RowSource *source)
{
	g_autoptr(Entry) entry =
	    is_machine(source) ? cached(source, object_follow(source->object, "spec.infrastructureRef")) : nullptr;
	return entry ? entry_pick(entry, plan_paths) : nullptr;
}

static char *format_type(const RowSource *source, const Column *)
{
	g_autoptr(cJSON) infrastructure = infrastructure_of(source);
	return g_strdup(plan_of(infrastructure).type ?: is_machine(source) ? "?" : "-");
}

static char *format_cost(const RowSource *source, const Column *)
{
	g_autoptr(cJSON) infrastructure = infrastructure_of(source);
	return plan_cost(source->session, plan_of(infrastructure), 1) ?: g_strdup(is_machine(source) ? "?" : "-");
}

/* "yes", "no", "?", or "-" for a machine that nothing would replace. *why is set for a no. */
static const char *currency_of(const RowSource *source, const char **why)
{
	*why = "its group's templates have changed";
	g_autoptr(Entry) group_entry = group_of(source),
	                 set_entry = cached(source, owner_ref(source->entry, KIND_MACHINE_SET));
	g_autoptr(cJSON) group = group_entry ? entry_pick(group_entry, fields) : nullptr;
	g_autoptr(cJSON) set = set_entry ? entry_pick(set_entry, fields) : nullptr;
	if (object_annotation(group, ANNOTATION_CHECKSUM))
		return (*why = group_objection(group, set ?: source->object)) ? "no" : "yes";
	const cJSON *reported = object_condition(source->object, "UpToDate")
	                            ?: json_find(json_get(source->object, "status.v1beta2.conditions"), "type", "UpToDate");
	if (reported && !json_is(reported, "status", "Unknown"))
		return json_is(reported, "status", "True") ? "yes" : "no";
	if (set && object_is(group, KIND_MACHINE_DEPLOYMENT))
		return same_templates(set, group) ? "yes" : "no";
	return owner_ref(source->entry, KIND_MACHINE_SET).name || owner_ref(source->entry, KIND_KUBEADM_CONTROL_PLANE).name
	           ? "?"
	           : "-";
}

typedef struct {
	int wanted, present, ready, current;
} Counts;

static Counts counts_of(const cJSON *group)
{
	int64_t present = json_get_int(group, "status.replicas", 0);
	/* v1beta1 leaves out a count of 0. */
	int64_t current = object_is(group, KIND_MACHINE_SET) ? present
	                  : object_is_v1beta1(group)         ? json_get_int(group, "status.updatedReplicas", 0)
	                                                     : json_get_int(group, "status.upToDateReplicas", present);
	return (Counts){ group_replicas(group), (int)present, (int)json_get_int(group, "status.readyReplicas", 0),
		             (int)current };
}

static char *format_current(const RowSource *source, const Column *)
{
	const char *why = nullptr;
	Counts counts = counts_of(source->object);
	return is_machine(source) ? g_strdup(currency_of(source, &why))
	                          : g_strdup_printf("%d/%d", counts.current, counts.present);
}

/* The text is "" for a group that its machines' rows speak for. */
static RowState state_of_group(const RowSource *source)
{
	g_autoptr(cJSON) progress = engine_progress(source->session->engine, source->object);
	RowState working = row_state_of_progress(progress);
	Counts counts = counts_of(source->object);
	bool rolling = counts.current < counts.present;
	if (working.tone == TONE_BAD)
		return rolling ? row_state(TONE_BAD, "Rollout stopped") : working;
	if (object_paused(source->object) || json_get_bool(source->object, "spec.paused", false))
		return row_state(TONE_WARN, "Paused");
	if (rolling)
		return row_state(TONE_BUSY, "Rolling %d/%d", MIN(counts.current, counts.wanted), counts.wanted);
	if (counts.present != counts.wanted)
		return row_state(TONE_BUSY, "Scaling %d to %d", counts.present, counts.wanted);
	return counts.wanted ? (RowState){} : row_state(TONE_DIM, "No machines");
}

static RowState state_of_machine(const cJSON *machine)
{
	const cJSON *ready = object_condition(machine, "Ready");
	const char *phase = json_get_str(machine, "status.phase", "Pending");
	if (object_paused(machine))
		return row_state(TONE_WARN, "Paused");
	if (str_eq(phase, "Failed"))
		return row_state(TONE_BAD, "Failed");
	if (!str_eq(phase, "Running"))
		return row_state(TONE_BUSY, "%s", str_eq(phase, "Provisioned") ? "Joining" : phase);
	if (!ready || json_is(ready, "status", "True"))
		return row_state(TONE_GOOD, ready ? "Ready" : "Running");
	RowState state = row_state(TONE_WARN, "Not ready");
	state.since = clock_parse(json_get_str(ready, "lastTransitionTime", nullptr));
	return state;
}

static RowState state_of(const RowSource *source)
{
	if (source->entry->deleted)
		return row_state_deleting(source->entry->deleted);
	return is_machine(source) ? state_of_machine(source->object) : state_of_group(source);
}

static cJSON *expand(const RowSource *source)
{
	return JSON_LIST(is_machine(source) || *state_of(source).text ? JSON_OBJECT({ "id", json_str("") }) : nullptr);
}

static void describe_group(const cJSON *group, Doc *doc)
{
	Counts counts = counts_of(group);
	Ref ref = object_ref(group);
	doc_add(doc, 0, TONE_PLAIN, "%s %s: %d wanted, %d present, %d ready, %d current", kind_name(ref.kind), ref.name,
	        counts.wanted, counts.present, counts.ready, counts.current)
	    ->about = ref_copy(ref);
}

static void describe_machine(const RowSource *source, Doc *doc)
{
	const cJSON *machine = source->object;
	g_autoptr(cJSON) infrastructure = infrastructure_of(source);
	Plan plan = plan_of(infrastructure);
	g_autofree char *cost = plan_cost(source->session, plan, 1);
	const char *const facts[][3] = {
		{ "", json_get_str(machine, "spec.providerID", nullptr), "" },
		{ "", plan.type, "" },
		{ "", cost, " a month" },
		{ "Kubernetes ", json_get_str(machine, "spec.version", nullptr), "" },
		{ "public ", address_of(machine, "ExternalIP"), "" },
		{ "private ", address_of(machine, "InternalIP"), "" },
	};
	g_autoptr(GString) line = g_string_new(nullptr);
	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
		if (facts[i][1])
			g_string_append_printf(line, "%s%s%s%s", line->len ? ", " : "", facts[i][0], facts[i][1], facts[i][2]);
	if (line->len)
		doc_add(doc, 0, TONE_DIM, "%s", line->str);
	const char *why = nullptr;
	if (str_eq(currency_of(source, &why), "no"))
		doc_mark(doc, 0, TONE_BUSY, "It is due to be replaced: %s.", why);
	if (g_pattern_match_simple("Simulated*", json_get_str(machine, "status.nodeInfo.osImage", "")))
		doc_add(doc, 0, TONE_DIM, "Simulated: its user-data was read, and none of its commands ran.");
}

static void describe(const RowSource *source, Doc *doc)
{
	g_autoptr(cJSON) progress = engine_progress(source->session->engine, source->object);
	doc_add_deletion(doc, source->object);
	if (!progress)
		doc_add_conditions(doc, 0, source->object);
	else if (json_get(progress, "message"))
		doc_mark(doc, 0,
		         json_is(source->object, "status.phase", "Failed")
		             ? TONE_BAD
		             : tone_of_progress(json_get_str(progress, "state", "")),
		         "%s", json_get_str(progress, "message", ""));
	g_autoptr(Entry) entry = group_of(source);
	g_autoptr(cJSON) group = entry ? entry_pick(entry, fields) : nullptr;
	if (group)
		describe_group(group, doc);
	if (is_machine(source))
		describe_machine(source, doc);
}

/* A console reads them before there is a machine, so that the first one has its price. */
static Error *gather_prices(Request *request, cJSON *)
{
	static const char *const kinds[CLOUD_COUNT] = { [CLOUD_LINODE] = KIND_LINODE_MACHINE,
		                                            [CLOUD_CLOUDSCALE] = KIND_CLOUDSCALE_MACHINE };
	Session *session = request->session;
	for (CloudId id = 0; id < CLOUD_COUNT; id++) {
		if (plan_has_prices(session, id))
			continue;
		error_free(cache_await(session->cache, kinds[id], clock_ms() + CACHE_PATIENCE_MS));
		g_autoptr(GPtrArray) entries = cache_all(session->cache, kinds[id]);
		g_autoptr(cJSON) any = entries->len ? entry_parse(entries->pdata[0]) : nullptr;
		if (any || !session->options.once)
			plan_load_prices(request, id, any);
	}
	return nullptr;
}

/* Every row has an item, so what is in the object needs a format. */
static const Column columns[] = {
	{ .title = "NAMESPACE", .path = "metadata.namespace", .format = format_field, .priority = 3 },
	{ .title = "NAME", .path = "metadata.name", .format = format_field, .grow = true },
	{ .title = "GROUP", .format = format_group, .priority = 7 },
	{ .title = "STATE", .type = CELL_STATE },
	{ .title = "ADDRESS", .format = format_address, .priority = 2 },
	{ .title = "TYPE", .format = format_type, .priority = 5 },
	{ .title = "MONTHLY", .format = format_cost, .type = CELL_NUMBER, .priority = 4 },
	{ .title = "CURRENT", .format = format_current, .priority = 1 },
	{ .title = "VERSION", .path = "spec.version", .format = format_field, .priority = 8 },
	{ .title = "AGE", .path = "metadata.creationTimestamp", .format = format_field, .type = CELL_AGE, .priority = 6 },
	{ .title = "CLUSTER", .format = format_cluster, .priority = PRIORITY_WIDE },
	{ .title = "NODE", .path = "status.nodeRef.name", .format = format_field, .priority = PRIORITY_WIDE },
	{ .title = "ID", .path = "spec.providerID", .format = format_field, .priority = PRIORITY_WIDE },
	{},
};

const Table machines_table = {
	.name = "machines",
	.title = "Machines",
	.aliases = (const char *const[]){ "machine", "ma", nullptr },
	.empty = "No machines. A KubeadmControlPlane or a MachineDeployment makes them.",
	.kinds = (const char *const[]){ KIND_MACHINE, KIND_MACHINE_DEPLOYMENT, KIND_KUBEADM_CONTROL_PLANE, nullptr },
	.related = (const char *const[]){ KIND_MACHINE_SET, KIND_MACHINE_DEPLOYMENT, KIND_KUBEADM_CONTROL_PLANE,
	                                  KIND_LINODE_MACHINE, KIND_CLOUDSCALE_MACHINE, nullptr },
	.fields = fields,
	.columns = columns,
	.state = state_of,
	.expand = expand,
	.gather = gather_prices,
	.gather_every_s = GATHER_EVERY_S,
	.detail = describe,
};
