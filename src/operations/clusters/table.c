/* The Clusters view: Cluster API's Clusters, of either version, and Kamaji's TenantControlPlanes. */
#include <slipway/base/clock.h>
#include <slipway/operations/state.h>

#include <string.h>

#define TENANT_STATUS "status.kubernetesResources.version.status"

static bool is_tenant(const RowSource *source)
{
	return str_eq(source->entry->ref.kind, KIND_TENANT_CONTROL_PLANE);
}

/* v1beta1 keeps the newer status one level down. */
static const cJSON *newer_status(const cJSON *cluster)
{
	return json_get(cluster, object_is_v1beta1(cluster) ? "status.v1beta2" : "status");
}

typedef struct {
	int64_t ready, desired;
	bool known;
} Count;

/* role is "controlPlane", "workers", or null for both. A tenant's control plane is pods, and its nodes are not known.
 */
static Count count_of(const RowSource *source, const char *role)
{
	const cJSON *object = source->object;
	if (is_tenant(source))
		return (Count){ json_get_int(object, "status.kubernetesResources.deployment.readyReplicas", 0),
			            json_get_int(object, "spec.controlPlane.deployment.replicas", 2),
			            str_eq(role, "controlPlane") };
	if (!role) {
		Count control = count_of(source, "controlPlane"), workers = count_of(source, "workers");
		return (Count){ control.ready + workers.ready, control.desired + workers.desired,
			            control.known || workers.known };
	}
	const cJSON *replicas = json_get(newer_status(object), role);
	return (Count){ json_get_int(replicas, "readyReplicas", 0), json_get_int(replicas, "desiredReplicas", 0),
		            json_get(replicas, "desiredReplicas") != nullptr };
}

static char *format_count(const RowSource *source, const char *role)
{
	Count count = count_of(source, role);
	return count.known ? g_strdup_printf("%" G_GINT64_FORMAT "/%" G_GINT64_FORMAT, count.ready, count.desired)
	                   : g_strdup("-");
}

static char *format_nodes(const RowSource *source, const Column *)
{
	return format_count(source, nullptr);
}

static char *format_control_plane(const RowSource *source, const Column *)
{
	return format_count(source, "controlPlane");
}

static char *format_workers(const RowSource *source, const Column *)
{
	return format_count(source, "workers");
}

static char *format_endpoint(const RowSource *source, const Column *)
{
	if (is_tenant(source))
		return g_strdup(json_get_str(source->object, "status.controlPlaneEndpoint", "-"));
	const char *host = json_get_str(source->object, "spec.controlPlaneEndpoint.host", "");
	int port = (int)json_get_int(source->object, "spec.controlPlaneEndpoint.port", 0);
	return *host ? g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port) : g_strdup("-");
}

static char *format_provider(const RowSource *source, const Column *)
{
	const char *kind = is_tenant(source) ? "Kamaji" : json_get_str(source->object, "spec.infrastructureRef.kind", "-");
	return g_ascii_strdown(kind, (gssize)(strlen(kind) - (g_str_has_suffix(kind, "Cluster") ? strlen("Cluster") : 0)));
}

static const char *runner_of(Session *session, const char *kind, bool managed)
{
	static const char *const names[] = { [RUN_BY_NOBODY] = "nobody",
		                                 [RUN_BY_UPSTREAM] = "upstream",
		                                 [RUN_BY_SLIPWAY] = "slipway" };
	RunBy run_by;
	return engine_run_by_known(session->engine, kind, managed || session->info->local, &run_by) ? names[run_by] : "?";
}

static char *format_run_by(const RowSource *source, const Column *)
{
	return g_strdup(runner_of(source->session, source->entry->ref.kind, source->entry->managed));
}

static Entry *infrastructure_of(const RowSource *source)
{
	return cache_get(source->session->cache, object_follow(source->object, "spec.infrastructureRef"));
}

/* A Cluster only waits for its infrastructure, whose own trouble says more. */
static RowState state_of_infrastructure(const RowSource *source)
{
	static const char *const paths[] = { "metadata.uid", (ANNOTATION_PATH(ANNOTATION_PROGRESS)), nullptr };
	g_autoptr(Entry) entry = infrastructure_of(source);
	if (!entry)
		return (RowState){};
	if (entry->deleted)
		return (RowState){ .tone = TONE_BAD, .text = "Losing endpoint", .since = entry->deleted };
	g_autoptr(cJSON) object = entry_pick(entry, paths);
	g_autoptr(cJSON) progress = engine_progress(source->session->engine, object);
	return row_state_of_progress(progress);
}

static RowState state_of_tenant(const cJSON *tenant)
{
	static const struct {
		const char *status, *text;
		Tone tone;
	} states[] = {
		{ "Ready", "Ready", TONE_GOOD },      { "NotReady", "Not ready", TONE_BAD },
		{ "Sleeping", "Sleeping", TONE_DIM }, { "WriteLimited", "Writes limited", TONE_WARN },
		{ "Unknown", "Unknown", TONE_WARN },  { "CertificateAuthorityRotating", "Rotating CA", TONE_BUSY },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
		if (json_is(tenant, TENANT_STATUS, states[i].status))
			return row_state(states[i].tone, "%s", states[i].text);
	return row_state(TONE_BUSY, "%s", json_get_str(tenant, TENANT_STATUS, "Pending"));
}

static RowState state_when_available(const RowSource *source)
{
	static const char *const activities[][2] = {
		{ "Remediating", "Repairing" },
		{ "RollingOut", "Rolling out" },
		{ "ScalingUp", "Scaling up" },
		{ "ScalingDown", "Scaling down" },
	};
	const cJSON *conditions = json_get(newer_status(source->object), "conditions");
	for (size_t i = 0; i < G_N_ELEMENTS(activities); i++)
		if (json_is(json_find(conditions, "type", activities[i][0]), "status", "True"))
			return row_state(TONE_BUSY, "%s", activities[i][1]);
	Count nodes = count_of(source, nullptr);
	return nodes.ready < nodes.desired ? row_state(TONE_WARN, "Degraded") : row_state(TONE_GOOD, "Ready");
}

static RowState state_of_cluster(const RowSource *source)
{
	const cJSON *cluster = source->object;
	bool old = object_is_v1beta1(cluster);
	const cJSON *summary = object_condition(cluster, old ? "Ready" : "Available");
	if (json_is(cluster, "status.phase", "Failed"))
		return row_state(TONE_BAD, "Failed");
	if (json_is(summary, "status", "True"))
		return state_when_available(source);
	bool has_run = old ? json_is(object_condition(cluster, "ControlPlaneInitialized"), "status", "True")
	                   : json_get_bool(cluster, "status.initialization.controlPlaneInitialized", false);
	if (summary && has_run) {
		bool down = json_is(summary, "status", "False");
		RowState state = row_state(down ? TONE_BAD : TONE_WARN, down ? "Unavailable" : "Unknown");
		state.since = clock_parse(json_get_str(summary, "lastTransitionTime", nullptr));
		return state;
	}
	/* With no control plane to wait for, its infrastructure is all that it has. */
	if (json_is(cluster, "status.phase", "Provisioned") && !json_get(cluster, "spec.controlPlaneRef"))
		return row_state(TONE_GOOD, "Provisioned");
	return row_state(TONE_BUSY, json_get(cluster, "status.phase") ? "Provisioning" : "Pending");
}

static int gravity(RowState state)
{
	return state.tone == TONE_BAD ? 3 : state.tone == TONE_WARN ? 2 : state.tone == TONE_BUSY;
}

static RowState state_of(const RowSource *source)
{
	if (source->entry->deleted)
		return row_state_deleting(source->entry->deleted);
	if (object_paused(source->object))
		return row_state(TONE_WARN, "Paused");
	g_autoptr(cJSON) progress = engine_progress(source->session->engine, source->object);
	RowState status = is_tenant(source) ? state_of_tenant(source->object) : state_of_cluster(source);
	RowState working = row_state_of_progress(progress), below = state_of_infrastructure(source);
	/* A routine pass over a cluster that is up does not move its row. */
	bool routine = status.tone != TONE_BUSY && json_is(progress, "state", "running");
	RowState state = *working.text && !routine ? working : status;
	/* A cluster is unavailable while it is built too, so the step under way is shown until that has gone on too long.
	 */
	if (gravity(status) > gravity(state) && clock_unix() >= status.since + STUCK_AFTER_S)
		state = status;
	else if (gravity(status) > gravity(state))
		state.until = status.since + STUCK_AFTER_S;
	return gravity(below) > MAX(gravity(state), 1) ? below : state;
}

/* Its steps if slipway has run it, else what its conditions say is wrong. False if there is nothing to say. */
static bool add_object(Session *session, const cJSON *object, Doc *doc)
{
	g_autoptr(Doc) lines = doc_new();
	g_autoptr(cJSON) progress = engine_progress(session->engine, object);
	doc_add_deletion(lines, object);
	if (object_paused(object))
		doc_mark(lines, 0, TONE_WARN, "Paused: nothing acts on it, not even to delete it.");
	if (progress)
		doc_add_progress_briefly(lines, 0, progress);
	else
		doc_add_conditions(lines, 0, object);
	if (!lines->len)
		return false;
	Ref ref = object_ref(object);
	doc_add(doc, 0, TONE_HEADING, "%s %s", kind_name(ref.kind), ref.name)->about = ref_copy(ref);
	doc_append(doc, 1, lines);
	return true;
}

static void add_summary(const RowSource *source, const cJSON *infrastructure, Doc *doc)
{
	g_autofree char *provider = format_provider(source, nullptr), *endpoint = format_endpoint(source, nullptr);
	g_autofree char *control = format_control_plane(source, nullptr), *workers = format_workers(source, nullptr);
	const char *version =
	    json_get_str(source->object, is_tenant(source) ? "spec.kubernetes.version" : "spec.topology.version", "-");
	const char *const facts[][2] = {
		{ "on ", provider },           { "in ", json_get_str(infrastructure, "spec.region", "-") },
		{ "at ", endpoint },           { "Kubernetes ", version },
		{ "control plane ", control }, { "workers ", workers },
	};
	g_autoptr(GString) line = g_string_new(nullptr);
	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
		if (!str_eq(facts[i][1], "-"))
			g_string_append_printf(line, "%s%s%s", !line->len ? "" : i < 3 ? " " : ", ", facts[i][0], facts[i][1]);
	line->str[0] = g_ascii_toupper(line->str[0]);
	if (line->len)
		doc_add(doc, 0, TONE_DIM, "%s", line->str);
}

static void describe(const RowSource *source, Doc *doc)
{
	g_autoptr(Entry) entry = infrastructure_of(source);
	g_autoptr(cJSON) infrastructure = entry ? entry_parse(entry) : nullptr;
	/* The pane is short, so the one in trouble comes first. */
	bool trouble_below = gravity(state_of_infrastructure(source)) > 1;
	if (source->entry->deleted)
		doc_add(doc, 0, TONE_PLAIN, "Press w to see what its deletion waits for, and to drain it.");
	bool said = trouble_below && infrastructure && add_object(source->session, infrastructure, doc);
	said |= add_object(source->session, source->object, doc);
	if (infrastructure && !trouble_below)
		said |= add_object(source->session, infrastructure, doc);
	RowState state = state_of(source);
	if (!said)
		doc_mark(doc, 0, state.tone, state.tone == TONE_GOOD ? "%s. It reports nothing wrong." : "%s.", state.text);
	add_summary(source, infrastructure, doc);
	if (str_eq(runner_of(source->session, source->entry->ref.kind, source->entry->managed), "nobody"))
		doc_add(doc, 0, TONE_DIM, "No controller runs it, so its status may be out of date.");
}

static const char *const fields[] = {
	(ANNOTATION_PATH(ANNOTATION_PAUSED)),
	(ANNOTATION_PATH(ANNOTATION_KAMAJI_PAUSED)),
	"spec.paused",
	"spec.controlPlaneEndpoint",
	"spec.controlPlaneRef.name",
	"spec.infrastructureRef",
	"spec.controlPlane.deployment.replicas",
	"status.phase",
	"status.initialization.controlPlaneInitialized",
	"status.controlPlane",
	"status.workers",
	"status.conditions[type=Available]",
	"status.conditions[type=Ready]",
	"status.conditions[type=ControlPlaneInitialized].type",
	"status.conditions[type=ControlPlaneInitialized].status",
	"status.conditions[type=Remediating].type",
	"status.conditions[type=Remediating].status",
	"status.conditions[type=RollingOut].type",
	"status.conditions[type=RollingOut].status",
	"status.conditions[type=ScalingUp].type",
	"status.conditions[type=ScalingUp].status",
	"status.conditions[type=ScalingDown].type",
	"status.conditions[type=ScalingDown].status",
	"status.v1beta2",
	"status.controlPlaneEndpoint",
	"status.kubernetesResources.deployment.readyReplicas",
	TENANT_STATUS,
	nullptr,
};

static const Column columns[] = {
	{ .title = "NAMESPACE", .path = "metadata.namespace", .priority = 1 },
	{ .title = "NAME", .path = "metadata.name", .grow = true },
	{ .title = "STATE", .type = CELL_STATE },
	{ .title = "ENDPOINT", .format = format_endpoint, .priority = 4 },
	{ .title = "NODES", .format = format_nodes, .type = CELL_NUMBER, .priority = 2 },
	{ .title = "CONTROL", .format = format_control_plane, .type = CELL_NUMBER, .priority = 6 },
	{ .title = "WORKERS", .format = format_workers, .type = CELL_NUMBER, .priority = 6 },
	{ .title = "PROVIDER", .format = format_provider, .priority = 7 },
	{ .title = "RUN BY", .format = format_run_by, .priority = 5 },
	{ .title = "AGE", .path = "metadata.creationTimestamp", .type = CELL_AGE, .priority = 3 },
	{},
};

const Table clusters_table = {
	.name = "clusters",
	.title = "Clusters",
	.aliases = (const char *const[]){ "cluster", "cl", nullptr },
	.empty = "No clusters. n in the console, or `slipway init`, builds one; `slipway apply -f FILE` takes a manifest.",
	.kinds = (const char *const[]){ KIND_CLUSTER, KIND_TENANT_CONTROL_PLANE, nullptr },
	.related = (const char *const[]){ KIND_LINODE_CLUSTER, KIND_CLOUDSCALE_CLUSTER, nullptr },
	.fields = fields,
	.columns = columns,
	.state = state_of,
	.detail = describe,
	.shows_run_by = true,
};
