/* The Balancers view: a row for each infrastructure cluster, and one for each balancer that none of them has. */
#include "sighting.h"

#include <slipway/base/clock.h>
#include <slipway/operations/state.h>

constexpr int GATHER_EVERY_S = 30;
constexpr int OLD_AFTER_S = 180;

static cJSON *seen_in(const RowSource *source)
{
	return source->entry ? sighting_recall(source->session, source->entry->uid) : json_copy(source->item);
}

static char *format_name(const RowSource *source, const Column *)
{
	return g_strdup(source->entry ? source->entry->ref.name : json_get_str(source->item, "balancer.label", ""));
}

static char *format_namespace(const RowSource *source, const Column *)
{
	return g_strdup(source->entry ? source->entry->ref.namespace : "-");
}

static char *format_address(const RowSource *source, const Column *)
{
	const char *host = json_get_str(source->object, "spec.controlPlaneEndpoint.host", nullptr);
	g_autoptr(cJSON) seen = address_version(host) ? nullptr : seen_in(source);
	return g_strdup(json_get_str(seen, "balancer.address", str_empty(host) ? "-" : host));
}

static char *format_balancer(const RowSource *source, const Column *column)
{
	g_autoptr(cJSON) seen = seen_in(source);
	return g_strdup(json_get_str(seen, str_eq(column->title, "ID") ? "balancer.id" : "balancer.region", "-"));
}

static char *format_cost(const RowSource *source, const Column *)
{
	g_autoptr(cJSON) seen = seen_in(source);
	char *cost = sighting_cost(json_get(seen, "balancer"));
	return cost ? cost : g_strdup(json_get(seen, "balancer") ? "?" : "-");
}

/* What is unknown is never shown as nothing. */
static char *unknown(const RowSource *source)
{
	g_autofree char *id = source->entry ? recorded_id(source->object, ITEM_BALANCER) : nullptr;
	return g_strdup(id || !source->entry ? "?" : "-");
}

static char *format_ports(const RowSource *source, const Column *)
{
	g_autoptr(cJSON) seen = seen_in(source);
	if (!json_get(seen, "ports"))
		return unknown(source);
	GString *text = g_string_new(nullptr);
	JSON_EACH(port, seen, "ports")
		g_string_append_printf(text, "%s%d", text->len ? "," : "", (int)json_get_int(port, "port", 0));
	return g_string_free(text->len ? text : g_string_append(text, "none"), false);
}

static char *format_admits(const RowSource *source, const Column *)
{
	g_autoptr(cJSON) seen = seen_in(source);
	if (!json_get(seen, "ports"))
		return unknown(source);
	GString *text = g_string_new(nullptr);
	JSON_EACH(port, seen, "ports") {
		int count = json_count(port, "allowed");
		g_string_append(text, text->len ? "," : "");
		if (json_get_bool(port, "open", false))
			g_string_append(text, "open");
		else if (count)
			g_string_append_printf(text, "%d CIDR%s", count, count == 1 ? "" : "s");
		else
			g_string_append(text, json_get_int(port, "machines", 0) ? "machines" : "nobody");
	}
	return g_string_free(text, false);
}

typedef struct {
	int up, total;
} Health;

/* Of the port that fares worst. */
static Health health_of(const cJSON *seen)
{
	Health worst = {};
	JSON_EACH(port, seen, "ports") {
		int up = (int)json_get_int(port, "up", 0), down = (int)json_get_int(port, "down", 0);
		if (!worst.total || down > worst.total - worst.up)
			worst = (Health){ up, up + down };
	}
	return worst;
}

static char *format_up(const RowSource *source, const Column *)
{
	g_autoptr(cJSON) seen = seen_in(source);
	Health health = health_of(seen);
	return json_get(seen, "ports") ? g_strdup_printf("%d/%d", health.up, health.total) : unknown(source);
}

static RowState state_of_sighting(const cJSON *seen)
{
	if (!seen)
		return row_state(TONE_DIM, "Looking");
	if (json_get(seen, "vanished"))
		return row_state(TONE_BAD, "Not found");
	if (json_get(seen, "trouble"))
		return row_state(TONE_WARN, "Unknown");
	if (!json_get(seen, "balancer"))
		return row_state(TONE_BUSY, "Pending");
	if (!json_get(seen, "ports"))
		return row_state(TONE_DIM, "Exists");
	Health health = health_of(seen);
	if (!health.total)
		return row_state(TONE_DIM, json_count(seen, "ports") ? "No back ends" : "No ports");
	return health.up == health.total ? row_state(TONE_GOOD, "Serving")
	       : health.up               ? row_state(TONE_WARN, "Degraded")
	                                 : row_state(TONE_BAD, "Down");
}

static RowState state_of(const RowSource *source)
{
	if (!source->entry)
		return !json_get(source->item, "orphan")
		           ? row_state(TONE_DIM, "No owner")
		           : row_state(TONE_WARN, json_get_bool(source->item, "orphan.certain", false) ? "Orphan" : "Orphan?");
	if (source->entry->deleted)
		return row_state_deleting(source->entry->deleted);
	g_autoptr(cJSON) seen = seen_in(source);
	g_autoptr(cJSON) progress = engine_progress(source->session->engine, source->object);
	RowState working = row_state_of_progress(progress);
	bool routine = json_is(progress, "state", "running") && json_get(seen, "balancer");
	if (*working.text && !routine && !json_get(seen, "vanished"))
		return working;
	return endpoint_has_balancer(source->object) ? state_of_sighting(seen) : row_state(TONE_DIM, "External");
}

static void describe_sighting(const cJSON *seen, Doc *doc)
{
	const char *troubles[] = { "vanished", "trouble", "ports_trouble", "orphan.evidence" };
	for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++)
		if (json_get(seen, troubles[i]))
			doc_mark(doc, 0, i ? TONE_WARN : TONE_BAD, "%s", json_get_str(seen, troubles[i], ""));
	if (json_get(seen, "balancer"))
		sighting_describe_balancer(json_get(seen, "balancer"), doc);
	sighting_describe_ports(json_get(seen, "ports"), doc);
	int64_t age = clock_unix() - json_get_int(seen, "ports_as_of", clock_unix());
	if (age > OLD_AFTER_S)
		doc_add(doc, 1, TONE_DIM, "As of %s ago.", clock_age(age).text);
}

static void describe(const RowSource *source, Doc *doc)
{
	g_autoptr(cJSON) seen = seen_in(source);
	if (!source->entry) {
		describe_sighting(seen, doc);
		doc_add(doc, 0, TONE_DIM, "%s",
		        json_get_bool(seen, "orphan.certain", false) ? "Press $ to see every orphan, and to delete it."
		        : json_get(seen, "orphan") ? "Another management cluster may own it. Press $ to see every orphan."
		                                   : "No cluster here has it as its endpoint.");
		return;
	}
	doc_add_deletion(doc, source->object);
	if (endpoint_has_balancer(source->object))
		describe_sighting(seen, doc);
	else
		doc_add(doc, 0, TONE_DIM, "Its endpoint is external: it has no balancer of its own.");
	g_autoptr(cJSON) progress = engine_progress(source->session->engine, source->object);
	if (progress && !json_is(progress, "state", "done"))
		doc_add_progress(doc, 0, progress);
	else
		doc_add_conditions(doc, 0, source->object);
}

static const Column columns[] = {
	{ .title = "NAMESPACE", .format = format_namespace, .priority = 2 },
	{ .title = "NAME", .format = format_name, .grow = true },
	{ .title = "STATE", .type = CELL_STATE },
	{ .title = "ADDRESS", .format = format_address, .priority = 1 },
	{ .title = "PORTS", .format = format_ports, .priority = 5 },
	{ .title = "ADMITS", .format = format_admits, .priority = 6 },
	{ .title = "UP", .format = format_up, .type = CELL_NUMBER, .priority = 3 },
	{ .title = "MONTHLY", .format = format_cost, .type = CELL_NUMBER, .priority = 4 },
	{ .title = "REGION", .format = format_balancer, .priority = 7 },
	{ .title = "ID", .format = format_balancer, .priority = PRIORITY_WIDE },
	{},
};

const Table balancers_table = {
	.name = "balancers",
	.title = "Balancers",
	.aliases = (const char *const[]){ "balancer", "lb", "nb", "nodebalancers", nullptr },
	.empty = "No balancers. Each cluster on Linode or cloudscale gets one.",
	.kinds = (const char *const[]){ KIND_LINODE_CLUSTER, KIND_CLOUDSCALE_CLUSTER, nullptr },
	.fields = (const char *const[]){ "spec.controlPlaneEndpoint.host", "spec.network.loadBalancerType",
	                                 "spec.network.nodeBalancerID", "spec.controlPlaneLoadBalancer.enabled",
	                                 "status.loadBalancerID", nullptr },
	.columns = columns,
	.state = state_of,
	.gather = sightings_gather,
	.gather_every_s = GATHER_EVERY_S,
	.gathers_on_change = true,
	.detail = describe,
};
