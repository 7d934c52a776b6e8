/* Turns the `waits` of the controllers' table into edges. */
#include "graph.h"

#include <slipway/reconcile/account.h>
#include <slipway/reconcile/buckets.h>

#define KIND_VOLUME_CLAIM "PersistentVolumeClaim"
#define NAMESAKE "OBJECT-NAME"

typedef struct {
	Graph *graph;
	Node *node;
	Hold *hold;
	const cJSON *wait;
	int due_stage; /* the first that holds anything, or -1 */
} Walk;

static void link_to(Walk *walk, const cJSON *object, bool whole, EdgeType type)
{
	Node *to = object ? graph_visit(walk->graph, walk->node, object, whole) : nullptr;
	if (!to)
		return;
	int stage = json_get_int(walk->wait, "stage", 0);
	if (walk->due_stage < 0)
		walk->due_stage = stage;
	if (json_get_bool(walk->wait, "user", false))
		type = EDGE_USER;
	else if (type == EDGE_DUE && stage > walk->due_stage)
		type = EDGE_LATER;
	g_ptr_array_add(walk->hold->edges, g_memdup2(&(Edge){ to, type }, sizeof(Edge)));
}

static const cJSON *fetch(Walk *walk, Ref ref)
{
	const cJSON *object = nullptr;
	walk->hold->unsure |= !reader_get(walk->graph->reader, ref, &object);
	return object;
}

static const GPtrArray *known(Walk *walk, const GPtrArray *objects)
{
	walk->hold->unsure |= !objects;
	return objects;
}

static const GPtrArray *neighbours(Walk *walk, const char *kind)
{
	return known(walk, reader_all(walk->graph->reader, kind, walk->node->ref.namespace));
}

/* Those of its cluster, if it is in one. */
static const GPtrArray *kin(Walk *walk, const char *kind)
{
	const char *cluster = object_cluster_name(walk->node->object);
	if (!cluster)
		return neighbours(walk, kind);
	return known(walk, reader_members(walk->graph->reader, kind, walk->node->ref.namespace, cluster));
}

static Ref beside(const Walk *walk, const char *kind, const char *name)
{
	return REF(kind, walk->node->ref.namespace, name);
}

static void follow_reference(Walk *walk, const char *path)
{
	const cJSON *part = fetch(walk, object_follow(walk->node->object, path));
	if (part && !object_is_anothers_part(part, walk->node->object))
		link_to(walk, part, true, EDGE_DUE);
}

static void follow_owned(Walk *walk, const char *kind)
{
	ARRAY_EACH(const cJSON, object, kin(walk, kind))
		if (object_owned_by(object, walk->node->uid))
			link_to(walk, object, true, EDGE_DUE);
}

static void follow_owner(Walk *walk, const char *kind)
{
	const cJSON *owner = fetch(walk, object_owner(walk->node->object, kind));
	if (owner && object_owned_by(walk->node->object, object_uid(owner)))
		link_to(walk, owner, true, EDGE_USER);
}

/* Such a member is its owner's to delete, and is reached through it. */
static bool has_nearer_owner(const Walk *walk, const cJSON *object)
{
	JSON_EACH(reference, object, "metadata.ownerReferences") {
		const Node *owner = g_hash_table_lookup(walk->graph->by_uid, json_get_str(reference, "uid", ""));
		if (owner && owner != walk->node)
			return true;
	}
	return false;
}

static void follow_members(Walk *walk, const char *kind)
{
	const char *labels = json_get_str(walk->wait, "labels", "");
	bool user = json_get_bool(walk->wait, "user", false);
	if (!object_cluster_name(walk->node->object))
		return;
	ARRAY_EACH(const cJSON, object, kin(walk, kind))
		if (selector_matches(labels, json_get(object, "metadata.labels")) && (user || !has_nearer_owner(walk, object)))
			link_to(walk, object, true, EDGE_DUE);
}

static void follow_named(Walk *walk, const char *kind)
{
	const char *name = json_get_str(walk->node->object, json_get_str(walk->wait, "by", ""), nullptr);
	if (str_empty(name))
		return;
	link_to(walk, fetch(walk, beside(walk, kind, name)), true, EDGE_DUE);
}

/* "a[].b" looks in each element of a. */
static bool holds_name(const cJSON *object, const char *path, const char *name)
{
	const char *each = strstr(path, "[].");
	if (!each)
		return json_is(object, path, name);
	g_autofree char *list = g_strndup(path, each - path);
	return json_find(json_get(object, list), each + strlen("[]."), name);
}

static void follow_users(Walk *walk, const char *kind)
{
	ARRAY_EACH(const cJSON, object, neighbours(walk, kind))
		if (holds_name(object, json_get_str(walk->wait, "by", ""), walk->node->ref.name))
			link_to(walk, object, true, EDGE_USER);
}

static void follow_namesake(Walk *walk, const char *kind)
{
	link_to(walk, fetch(walk, beside(walk, kind, walk->hold->name)), true, EDGE_USER);
}

const Finalizer *finalizer_namesake(Graph *graph, const Node *node, const char *name)
{
	const Finalizer *finalizer = finalizer_named(graph->session->controllers, node->ref.kind, NAMESAKE);
	const char *kind = finalizer ? json_get_str(finalizer->waits, "[0].namesake", nullptr) : nullptr;
	if (!kind || strchr(name, '/'))
		return nullptr;
	/* Once that object is gone, only the shape of the name tells this from anyone else's finalizer. */
	const cJSON *namesake = nullptr;
	reader_get(graph->reader, REF(kind, node->ref.namespace, name), &namesake);
	return namesake || g_str_has_prefix(name, graph_text(graph, "%s-", node->ref.name)) ? finalizer : nullptr;
}

bool owner_blocked(const cJSON *object, const char *owner_uid)
{
	return json_get_bool(json_find(json_get(object, "metadata.ownerReferences"), "uid", owner_uid),
	                     "blockOwnerDeletion", false);
}

static const Sweep *sweep(Walk *walk, const char *namespace)
{
	const Sweep *swept = reader_sweep(walk->graph->reader, namespace);
	walk->hold->unsure |= !swept->complete;
	return swept;
}

static void rule_dependents(Walk *walk)
{
	ARRAY_EACH(const cJSON, object,
	           g_hash_table_lookup(sweep(walk, walk->node->ref.namespace)->by_owner, walk->node->uid)) {
		/* One that has another owner is let go, not deleted. */
		bool shared = json_count(object, "metadata.ownerReferences") > 1 && !object_deleting(object);
		if (owner_blocked(object, walk->node->uid) && !shared)
			link_to(walk, object, false, EDGE_DUE);
	}
}

/* Owners come first, so that the tree follows ownership. */
static int content_rank(const cJSON *object)
{
	if (object_is(object, KIND_CLUSTER))
		return 0;
	return json_count(object, "metadata.ownerReferences") || object_is(object, KIND_SECRET) ? 2 : 1;
}

static void rule_contents(Walk *walk)
{
	const GPtrArray *contents = sweep(walk, walk->node->ref.name)->objects;
	bool pods_remain = false;
	ARRAY_EACH(const cJSON, object, contents)
		pods_remain |= object_is(object, KIND_POD);
	for (int rank = 0; rank <= 2; rank++)
		ARRAY_EACH(const cJSON, object, contents)
			if (content_rank(object) == rank)
				link_to(walk, object, false, pods_remain && !object_is(object, KIND_POD) ? EDGE_LATER : EDGE_DUE);
}

static void rule_instances(Walk *walk)
{
	const cJSON *definition = walk->node->object;
	const char *kind =
	    kind_of(json_get_str(definition, "spec.group", ""), json_get_str(definition, "spec.names.kind", ""));
	ARRAY_EACH(const cJSON, object, known(walk, reader_query(walk->graph->reader, QUERY(.kind = kind))))
		link_to(walk, object, true, EDGE_DUE);
}

static bool pod_uses_claim(Walk *walk, const cJSON *pod)
{
	const char *claim = walk->node->ref.name;
	JSON_EACH(volume, pod, "spec.volumes") {
		if (json_is(volume, "persistentVolumeClaim.claimName", claim))
			return true;
		if (json_get(volume, "ephemeral") && object_owned_by(walk->node->object, object_uid(pod)))
			return true;
	}
	return false;
}

static void rule_claim_users(Walk *walk)
{
	ARRAY_EACH(const cJSON, pod, neighbours(walk, KIND_POD))
		if (json_get(pod, "spec.nodeName") && pod_uses_claim(walk, pod))
			link_to(walk, pod, true, EDGE_USER);
}

static void rule_volume_claim(Walk *walk)
{
	const cJSON *reference = json_get(walk->node->object, "spec.claimRef");
	const cJSON *claim = fetch(walk, REF(KIND_VOLUME_CLAIM, json_get_str(reference, "namespace", ""),
	                                     json_get_str(reference, "name", nullptr)));
	if (claim && str_eq(object_uid(claim), json_get_str(reference, "uid", object_uid(claim))))
		link_to(walk, claim, true, EDGE_USER);
}

static void rule_workers(Walk *walk)
{
	if (!object_cluster_name(walk->node->object))
		return;
	ARRAY_EACH(const cJSON, machine, kin(walk, KIND_MACHINE))
		if (!object_label(machine, LABEL_CONTROL_PLANE) && !object_owned_by(machine, walk->node->uid))
			link_to(walk, machine, true, EDGE_USER);
}

/* An instance is attached through its own reference, or its infrastructure cluster's. */
static void rule_vpc_users(Walk *walk)
{
	const char *vpc = walk->node->ref.name;
	g_autoptr(GHashTable) clusters = g_hash_table_new(g_str_hash, g_str_equal);
	ARRAY_EACH(const cJSON, cluster, neighbours(walk, KIND_LINODE_CLUSTER))
		if (json_is(cluster, "spec.vpcRef.name", vpc))
			g_hash_table_add(clusters, (char *)(object_cluster_name(cluster) ?: object_name(cluster)));
	ARRAY_EACH(const cJSON, machine, neighbours(walk, KIND_LINODE_MACHINE))
		if (json_is(machine, "spec.vpcRef.name", vpc) ||
		    g_hash_table_contains(clusters, object_cluster_name(machine) ?: ""))
			link_to(walk, machine, true, EDGE_USER);
}

/* The finalizer reads "KIND.GROUP/NAMESPACE.NAME", with the kind in lower case. */
static void rule_secret_user(Walk *walk)
{
	g_auto(GStrv) halves = g_strsplit(walk->hold->name, "/", 2);
	g_auto(GStrv) place = g_strsplit(halves[1] ?: "", ".", 2);
	const Resource *resource = nullptr;
	Error *err = error_ignore(store_resolve(walk->graph->store, halves[0], &resource), ERR_NO_KIND);
	walk->hold->unsure |= !reader_note(walk->graph->reader, nullptr, err);
	if (!resource)
		return;
	const cJSON *user = fetch(walk, REF(resource->kind, place[0], place[0] ? place[1] : nullptr));
	link_to(walk, user, true, EDGE_USER);
	/* A name that is too long is cut short. */
	if (user || strlen(halves[1] ?: "") < LONGEST_FINALIZER_NAME)
		return;
	ARRAY_EACH(const cJSON, other, known(walk, reader_all(walk->graph->reader, resource->kind, ""))) {
		g_autofree char *finalizer = secret_finalizer(object_ref(other));
		if (str_eq(finalizer, walk->hold->name))
			link_to(walk, other, true, EDGE_USER);
	}
}

Ref tenant_data_store(const cJSON *tenant)
{
	return REF(KIND_DATA_STORE, "",
	           json_get_str(tenant, "status.storage.dataStoreName", json_get_str(tenant, "spec.dataStore", nullptr)));
}

static void rule_tenants(Walk *walk)
{
	ARRAY_EACH(const cJSON, tenant, neighbours(walk, KIND_TENANT_CONTROL_PLANE))
		if (str_eq(tenant_data_store(tenant).name, walk->node->ref.name))
			link_to(walk, tenant, true, EDGE_USER);
}

static void link_accesses(Walk *walk, Ref claim)
{
	ARRAY_EACH(const cJSON, access, known(walk, reader_all(walk->graph->reader, KIND_BUCKET_ACCESS, claim.namespace)))
		if (json_is(access, "spec.bucketClaimName", claim.name))
			link_to(walk, access, true, EDGE_DUE);
}

/* An access is no part of its claim's readiness. */
static void rule_claim_accesses(Walk *walk)
{
	if (!walk->graph->readiness || walk->node->deleting)
		link_accesses(walk, walk->node->ref);
}

/* The Bucket that a claim names may be another's. */
static void rule_claim_bucket(Walk *walk)
{
	g_autofree char *name = claim_bucket_name(walk->node->object);
	const cJSON *bucket = fetch(walk, REF(KIND_BUCKET, "", graph_text(walk->graph, "%s", name)));
	bool unbound = str_empty(json_get_str(bucket_claim_reference(bucket), "uid", nullptr));
	bool recorded = json_is(walk->node->object, "status.bucketName", name);
	if (bucket_is_bound_to(bucket, walk->node->object) || (unbound && recorded))
		link_to(walk, bucket, true, EDGE_DUE);
}

/* slipway keeps a Bucket for as long as its claim lives; upstream deletes the claim's accesses and goes on. */
static void rule_bucket_users(Walk *walk)
{
	const cJSON *bucket = walk->node->object;
	Ref ref = bucket_claim(bucket);
	if (!ref.name || !*ref.namespace || (walk->graph->readiness && !walk->node->deleting))
		return;
	const cJSON *claim = fetch(walk, ref);
	bool own = bucket_is_bound_to(bucket, claim);
	if (own && !object_deleting(claim) && engine_manages(walk->graph->session->engine, bucket, nullptr))
		link_to(walk, claim, true, EDGE_USER);
	else if (own || (!claim && json_get(bucket_claim_reference(bucket), "uid")))
		link_accesses(walk, ref);
}

/* Waits that a path cannot express. */
static const struct {
	const char *name;
	void (*follow)(Walk *walk);
} rules[] = {
	{ "dependents", rule_dependents },     { "contents", rule_contents },
	{ "instances", rule_instances },       { "claim-users", rule_claim_users },
	{ "volume-claim", rule_volume_claim }, { "workers", rule_workers },
	{ "vpc-users", rule_vpc_users },       { "secret-user", rule_secret_user },
	{ "tenants", rule_tenants },           { "claim-accesses", rule_claim_accesses },
	{ "claim-bucket", rule_claim_bucket }, { "bucket-users", rule_bucket_users },
};

static void follow_rule(Walk *walk, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		if (str_eq(rules[i].name, name))
			rules[i].follow(walk);
}

static const struct {
	const char *key;
	void (*follow)(Walk *walk, const char *value);
} relations[] = {
	{ "reference", follow_reference }, { "owned", follow_owned }, { "owner", follow_owner },
	{ "members", follow_members },     { "named", follow_named }, { "users", follow_users },
	{ "namesake", follow_namesake },   { "rule", follow_rule },
};

static void expect_reads(Reader *reader, const Node *node, const cJSON *wait)
{
	const char *path = json_get_str(wait, "reference", nullptr), *cluster = object_cluster_name(node->object);
	const char *kind = json_get_str(wait, "members", json_get_str(wait, "owned", nullptr));
	if (path)
		reader_expect(reader, object_follow(node->object, path));
	if (kind && cluster)
		reader_expect_members(reader, kind, node->ref.namespace, cluster);
}

void hold_follow(Graph *graph, Node *node, Hold *hold)
{
	Walk walk = { .graph = graph, .node = node, .hold = hold, .due_stage = -1 };
	JSON_EACH(wait, hold->known->waits, "")
		expect_reads(graph->reader, node, wait);
	if (hold->known->token && !graph->readiness)
		reader_expect(graph->reader, credentials_secret(node->object));
	JSON_EACH(wait, hold->known->waits, "") {
		walk.wait = wait;
		for (size_t i = 0; i < G_N_ELEMENTS(relations); i++) {
			const char *value = json_get_str(wait, relations[i].key, nullptr);
			if (value)
				relations[i].follow(&walk, value);
		}
	}
}
