/* The Phases and Add-ons views: a row for each step of each control plane, from what its object records. */
#include <slipway/base/clock.h>
#include <slipway/operations/state.h>
#include <slipway/reconcile/phases.h>

constexpr int SHORT_CHECKSUM = 8;

static cJSON *item_new(const RowSource *source, const char *step, const cJSON *record)
{
	static const char *const copied[] = { "state", "note", "checksum", "applied", "image", "rollout", "repaired" };
	cJSON *item = JSON_OBJECT({ "id", json_str(step) },
	                          { "cluster", json_str(source->entry->cluster ?: source->entry->ref.name) },
	                          { "held", json_get(record, "held") ? json_bool(true) : nullptr });
	for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
		json_set(item, copied[i], json_copy(json_get(record, copied[i])));
	return item;
}

static void set_state(cJSON *item, const char *state, const char *note)
{
	json_set(item, "state", json_str(state));
	json_set(item, "note", json_str(note));
}

/* A record is as of the last pass that reached the step. One that did not is the later news. */
static cJSON *managed_item(const RowSource *source, const char *name, const char *step, const cJSON *records,
                           const cJSON *progress)
{
	cJSON *item = item_new(source, name, json_member(records, name));
	const cJSON *row = json_find(json_get(progress, "steps"), "name", step);
	Tone overall = tone_of_progress(json_get_str(progress, "state", "running"));
	bool unreached = json_is(row, "state", "pending") && !json_is(progress, "state", "running");
	if (json_is(item, "state", "off") && !json_is(row, "state", "running"))
		return item;
	if (json_is(progress, "state", "paused"))
		set_state(item, "paused", json_get_str(progress, "message", nullptr));
	else if (unreached)
		set_state(item, overall == TONE_BUSY ? "pending" : "failed", json_get_str(progress, "message", nullptr));
	else if (!json_get(item, "state") ||
	         (json_get(progress, "generation") &&
	          json_get_int(progress, "generation", 0) < json_get_int(source->object, "metadata.generation", 0)))
		set_state(item, "pending", "A pass is due");
	return item;
}

static cJSON *observed_item(const RowSource *source, const Step *step)
{
	const Phase *phase = step->data;
	const cJSON *status = phase->addon ? json_get(json_get(source->object, "status.addons"), phase->kamaji_addon)
	                      : str_eq(step->name, "bootstrap-token")
	                          ? json_get(source->object, "status.kubeadmPhase.bootstrapToken")
	                          : nullptr;
	bool wanted = phase_wanted(phase, source->object), kamaji = object_is(source->object, KIND_TENANT_CONTROL_PLANE);
	bool applied = phase->addon ? json_get_bool(status, "enabled", false) : json_get(status, "checksum") != nullptr;
	cJSON *item = item_new(source, step->name, nullptr);
	json_set(item, "observed", json_bool(true));
	json_set(item, "checksum", json_copy(json_get(status, "checksum")));
	if (applied)
		json_set(item, "applied", json_copy(json_get(status, "lastUpdate") ?: json_get(status, "agent.lastUpdate")));
	if (kamaji && (phase->addon || status) && wanted != applied)
		set_state(item, "pending", "Kamaji has not recorded this yet");
	else if (!wanted)
		set_state(item, "off", nullptr);
	else if (applied)
		set_state(item, "recorded", "Kamaji recorded applying it");
	else
		set_state(item, "no record", "Its controller keeps no record of this step");
	return item;
}

static void add_bound_sets(const RowSource *source, cJSON *items)
{
	const Entry *entry = source->entry;
	g_autoptr(Entry) held =
	    entry->cluster
	        ? cache_get(source->session->cache, REF(KIND_RESOURCE_SET_BINDING, entry->ref.namespace, entry->cluster))
	        : nullptr;
	g_autoptr(cJSON) binding = held ? entry_parse(held) : nullptr;
	JSON_EACH(set, binding, "spec.bindings") {
		g_autofree char *name = g_strconcat(SET_PREFIX, json_get_str(set, "clusterResourceSetName", ""), nullptr);
		const char *latest = nullptr;
		bool applied = true;
		JSON_EACH(resource, set, "resources") {
			applied &= json_get_bool(resource, "applied", false);
			if (g_strcmp0(json_get_str(resource, "lastAppliedTime", nullptr), latest) > 0)
				latest = json_get_str(resource, "lastAppliedTime", nullptr);
		}
		const char *hash = strchr(json_get_str(set, "resources[0].hash", ""), ':');
		cJSON *item = item_new(source, name, nullptr);
		json_set(item, "observed", json_bool(true));
		json_set(item, "applied", json_str(latest));
		json_set(item, "checksum", hash ? json_str(hash + 1) : nullptr);
		set_state(item, applied ? "recorded" : "pending",
		          applied ? "Cluster API recorded applying it" : "Cluster API has not applied all of it");
		cJSON_AddItemToArray(items, item);
	}
}

static bool slipway_runs(const RowSource *source, const char *kind)
{
	Engine *engine = source->session->engine;
	RunBy run_by = RUN_BY_SLIPWAY;
	return engine_manages_entry(engine, source->entry) &&
	       (!engine_run_by_known(engine, kind, true, &run_by) || run_by == RUN_BY_SLIPWAY);
}

static cJSON *expand(const RowSource *source, bool addons)
{
	bool managed = slipway_runs(source, source->entry->ref.kind);
	g_autoptr(cJSON) records = managed ? phases_records(source->object) : nullptr;
	g_autoptr(cJSON) progress = managed ? engine_progress(source->session->engine, source->object) : nullptr;
	cJSON *items = cJSON_CreateArray();
	for (const Step *step = phase_steps; step->name; step++) {
		const Phase *phase = step->data;
		if (phase && phase->addon == addons && phase_applies(phase, source->object))
			cJSON_AddItemToArray(items, managed ? managed_item(source, step->name, step->name, records, progress)
			                                    : observed_item(source, step));
	}
	if (!addons)
		return items;
	if (!managed || !slipway_runs(source, KIND_CLUSTER_RESOURCE_SET)) {
		add_bound_sets(source, items);
		return items;
	}
	JSON_EACH(record, records, "")
		if (g_str_has_prefix(record->string, SET_PREFIX))
			cJSON_AddItemToArray(items, managed_item(source, record->string, STEP_RESOURCE_SETS, records, progress));
	return items;
}

static cJSON *expand_phases(const RowSource *source)
{
	return expand(source, false);
}

static cJSON *expand_addons(const RowSource *source)
{
	return expand(source, true);
}

static RowState state_of(const RowSource *source)
{
	static const struct {
		const char *state;
		Tone tone;
	} tones[] = {
		{ "in sync", TONE_GOOD }, { "recorded", TONE_GOOD }, { "pending", TONE_BUSY },
		{ "drifted", TONE_WARN }, { "paused", TONE_WARN },   { "failed", TONE_BAD },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(tones); i++)
		if (json_is(source->item, "state", tones[i].state))
			return row_state(tones[i].tone, "%s", tones[i].state);
	return row_state(TONE_DIM, "%s", json_get_str(source->item, "state", ""));
}

static char *format_checksum(const RowSource *source, const Column *column)
{
	return g_strndup(json_get_str(source->item, column->path, "-"), SHORT_CHECKSUM);
}

/* Without its registry, which the pane shows. */
static char *format_image(const RowSource *source, const Column *column)
{
	const char *image = json_get_str(source->item, column->path, "-");
	return g_strdup(strrchr(image, '/') ? strrchr(image, '/') + 1 : image);
}

static char *format_namespace(const RowSource *source, const Column *)
{
	return g_strdup(source->entry->ref.namespace);
}

static Age age_at(const cJSON *item, const char *path)
{
	return clock_age(MAX(0, clock_unix() - clock_parse(json_get_str(item, path, nullptr))));
}

static void describe(const RowSource *source, Doc *doc)
{
	const cJSON *item = source->item;
	RowState state = state_of(source);
	const char *note = json_get_str(item, "note", nullptr);
	doc_mark(doc, 0, state.tone, "%s: %s", json_get_str(item, "id", ""), note ?: state.text);
	if (json_get(item, "repaired"))
		doc_add(doc, 0, TONE_PLAIN, "Repaired %s ago: %s.", age_at(item, "repaired.at").text,
		        json_get_str(item, "repaired.what", ""));
	if (json_get(item, "image"))
		doc_add(doc, 0, TONE_PLAIN, "%s, %s ready", json_get_str(item, "image", ""),
		        json_get_str(item, "rollout", "?"));
	if (json_get(item, "applied") && json_get(item, "checksum"))
		doc_add(doc, 0, TONE_DIM, "Applied %s ago, checksum %.32s", age_at(item, "applied").text,
		        json_get_str(item, "checksum", ""));
	if (json_get(item, "observed"))
		doc_add(doc, 0, TONE_DIM, "Observed. Enter compares the cluster, read-only; r wakes its controller.");
	else if (json_get(item, "held"))
		doc_add(doc, 0, TONE_DIM, "Enter shows the difference, and r offers to overwrite it.");
}

static const char *const kinds[] = { KIND_KUBEADM_CONTROL_PLANE, KIND_TENANT_CONTROL_PLANE, nullptr };
static const char *const fields[] = {
	"metadata.annotations", "spec.addons",         "spec.kubeadmConfigSpec.initConfiguration.skipPhases",
	"status.addons",        "status.kubeadmPhase", nullptr,
};

#define FIRST_COLUMNS(step)                                                                                            \
	{ .title = "NAMESPACE", .format = format_namespace, .priority = 1 },                                               \
	    { .title = "CLUSTER", .path = "cluster", .grow = true }, { .title = (step), .path = "id" },                    \
	    { .title = "STATE", .type = CELL_STATE },                                                                      \
	    { .title = "CHECKSUM", .path = "checksum", .format = format_checksum, .priority = 5 },                         \
	    { .title = "APPLIED", .path = "applied", .type = CELL_AGE, .priority = 4 }
#define LAST_COLUMNS                                                                                                   \
	{ .title = "REPAIRED", .path = "repaired.at", .type = CELL_AGE, .priority = 6 },                                   \
	{                                                                                                                  \
		.title = "NOTE", .path = "note", .priority = PRIORITY_WIDE                                                     \
	}

const Table phases_table = {
	.name = "phases",
	.title = "Phases",
	.aliases = (const char *const[]){ "phase", nullptr },
	.empty = "No control planes. Each KubeadmControlPlane and TenantControlPlane has kubeadm's phases here.",
	.kinds = kinds,
	.related = (const char *const[]){ KIND_CLUSTER, nullptr },
	.fields = fields,
	.columns = (const Column[]){ FIRST_COLUMNS("PHASE"), LAST_COLUMNS, {} },
	.state = state_of,
	.expand = expand_phases,
	.detail = describe,
	.shows_run_by = true,
};

const Table addons_table = {
	.name = "addons",
	.title = "Add-ons",
	.aliases = (const char *const[]){ "add-ons", "addon", "add-on", nullptr },
	.empty = "No control planes. Each has CoreDNS, kube-proxy and its ClusterResourceSets here.",
	.kinds = kinds,
	.related = (const char *const[]){ KIND_CLUSTER, KIND_RESOURCE_SET_BINDING, nullptr },
	.fields = fields,
	.columns =
	    (const Column[]){
	        FIRST_COLUMNS("ADD-ON"),
	        { .title = "IMAGE", .path = "image", .format = format_image, .priority = 3 },
	        { .title = "ROLLOUT", .path = "rollout", .type = CELL_NUMBER, .priority = 2 },
	        LAST_COLUMNS,
	        {},
	    },
	.state = state_of,
	.expand = expand_addons,
	.detail = describe,
	.shows_run_by = true,
};
