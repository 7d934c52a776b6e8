/* A cluster's tree: its infrastructure, its control plane, and its groups of machines, each with its state. */
#include "listed.h"

#include <slipway/base/clock.h>
#include <slipway/operations/inspect.h>
#include <slipway/operations/state.h>

constexpr int LOAD_WITHIN_MS = 20'000;
constexpr int DEEPEST = 8;

/* Owners before what they own. */
static const char *const member_kinds[] = { KIND_MACHINE_DEPLOYMENT, KIND_MACHINE_POOL, KIND_MACHINE_SET,
	                                        KIND_MACHINE };

typedef struct {
	Session *session;
	Doc *doc;
	Doc *unread;        /* what could not be read, for the end */
	GHashTable *listed; /* the kinds that were awaited */
	GHashTable *shown;  /* of Ref * */
} Tree;

static void await_kind(Tree *tree, const char *kind)
{
	if (!g_hash_table_add(tree->listed, (void *)kind))
		return;
	g_autoptr(Error) err = cache_await(tree->session->cache, kind, clock_ms() + LOAD_WITHIN_MS);
	if (err)
		doc_mark(tree->unread, 0, TONE_WARN, "%s: %s", kind_name(kind), err->message);
}

static cJSON *cached(Tree *tree, Ref ref)
{
	if (!ref.name)
		return nullptr;
	await_kind(tree, ref.kind);
	g_autoptr(Entry) entry = cache_get(tree->session->cache, ref);
	return entry ? entry_parse(entry) : nullptr;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(Entry *const *)a)->ref.name, (*(Entry *const *)b)->ref.name);
}

static char *facts_of(const cJSON *object, RowState state)
{
	static const char *const paths[] = { "spec.version", "spec.kubernetes.version",     "spec.region",
		                                 "spec.type",    "status.addresses[0].address", "status.controlPlaneEndpoint" };
	GString *text = g_string_new(*state.text ? state.text : json_get_str(object, "status.phase", ""));
	if (state.since)
		g_string_append_printf(text, " %s", clock_age(clock_unix() - state.since).text);
	if (json_get(object, "spec.replicas"))
		g_string_append_printf(text, "%s%d/%d", text->len ? ", " : "",
		                       (int)json_get_int(object, "status.readyReplicas", 0),
		                       (int)json_get_int(object, "spec.replicas", 0));
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		if (!str_empty(json_get_str(object, paths[i], nullptr)))
			g_string_append_printf(text, "%s%s", text->len ? ", " : "", json_get_str(object, paths[i], ""));
	return g_string_free(text, false);
}

static bool in_trouble(RowState state)
{
	return state.tone == TONE_BAD || state.tone == TONE_WARN;
}

/* with_steps: its steps say what it consists of, as a balancer's or a control plane's phases and add-ons do. */
static void add_line(Tree *tree, const cJSON *object, int depth, bool with_steps)
{
	Ref ref = object_ref(object);
	RowState state = state_as_listed(tree->session, object);
	g_autofree char *facts = facts_of(object, state);
	doc_mark(tree->doc, depth, *state.text ? state.tone : TONE_PLAIN, "%s %s%s%s", kind_name(ref.kind), ref.name,
	         *facts ? "  " : "", facts)
	    ->about = ref_copy(ref);
	g_hash_table_add(tree->shown, ref_copy(ref));

	g_autoptr(cJSON) progress = engine_progress(tree->session->engine, object);
	if (progress && with_steps)
		doc_add_progress_briefly(tree->doc, depth + 1, progress);
	else if (in_trouble(state) && json_get(progress, "message"))
		doc_add(tree->doc, depth + 1, TONE_DIM, "%s", json_get_str(progress, "message", ""));
	if (!progress && with_steps)
		JSON_EACH(addon, object, "status.addons")
			if (json_get_bool(addon, "enabled", false))
				doc_mark(tree->doc, depth + 1, TONE_PLAIN, "add-on %s", addon->string);
}

static void add_object(Tree *tree, const cJSON *object, int depth, bool with_steps);

/* Takes entries. */
static void add_unshown(Tree *tree, GPtrArray *entries, int depth)
{
	g_ptr_array_sort(entries, by_name);
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(cJSON) object = g_hash_table_contains(tree->shown, &entry->ref) ? nullptr : entry_parse(entry);
		if (object)
			add_object(tree, object, depth, false);
	}
	g_ptr_array_unref(entries);
}

static void add_object(Tree *tree, const cJSON *object, int depth, bool with_steps)
{
	add_line(tree, object, depth, with_steps);
	/* A machine's own parts are worth a line only when one of them is what is wrong. */
	const char *const parts[] = { "spec.infrastructureRef", "spec.bootstrap.configRef" };
	for (size_t i = 0; object_is(object, KIND_MACHINE) && i < G_N_ELEMENTS(parts); i++) {
		g_autoptr(cJSON) part = cached(tree, object_follow(object, parts[i]));
		RowState state = part ? row_state_of_object(tree->session, part) : (RowState){};
		if (in_trouble(state) || state.tone == TONE_BUSY)
			add_line(tree, part, depth + 1, false);
	}
	for (size_t i = 0; depth < DEEPEST && i < G_N_ELEMENTS(member_kinds); i++)
		add_unshown(tree, cache_owned_by(tree->session->cache, member_kinds[i], object_ref(object)), depth + 1);
}

static void add_referenced(Tree *tree, const cJSON *cluster, const char *path)
{
	Ref ref = object_follow(cluster, path);
	g_autoptr(cJSON) object = cached(tree, ref);
	if (object) {
		add_object(tree, object, 1, true);
	} else if (ref.name) {
		CacheState state = cache_state(tree->session->cache, ref.kind);
		error_free(state.trouble);
		bool absent = state.health == CACHE_CURRENT || state.health == CACHE_UNSERVED;
		doc_mark(tree->doc, 1, TONE_WARN, "%s %s  %s", kind_name(ref.kind), ref.name,
		         absent ? "does not exist" : "unknown");
	}
}

static void add_resource_sets(Tree *tree, Ref cluster)
{
	g_autoptr(cJSON) binding =
	    cached(tree, REF(str_intern(KIND_RESOURCE_SET_BINDING), cluster.namespace, cluster.name));
	JSON_EACH(set, binding, "spec.bindings") {
		int applied = 0, count = json_count(set, "resources");
		JSON_EACH(resource, set, "resources")
			applied += json_get_bool(resource, "applied", false);
		Ref ref = REF(KIND_CLUSTER_RESOURCE_SET, cluster.namespace, json_get_str(set, "clusterResourceSetName", ""));
		doc_mark(tree->doc, 1, applied == count ? TONE_GOOD : TONE_BUSY, "%s %s  %d/%d applied", kind_name(ref.kind),
		         ref.name, applied, count)
		    ->about = ref_copy(ref);
	}
}

static void add_members(Tree *tree, const cJSON *cluster)
{
	Ref ref = object_ref(cluster);
	for (size_t i = 0; i < G_N_ELEMENTS(member_kinds); i++)
		cache_want(tree->session->cache, member_kinds[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(member_kinds); i++)
		await_kind(tree, member_kinds[i]);
	add_referenced(tree, cluster, "spec.infrastructureRef");
	add_referenced(tree, cluster, "spec.controlPlaneRef");
	for (size_t i = 0; i < G_N_ELEMENTS(member_kinds); i++)
		add_unshown(tree, cache_of_cluster(tree->session->cache, member_kinds[i], ref.namespace, ref.name), 1);
	add_resource_sets(tree, ref);
}

Error *inspect_tree(Request *request, Ref ref, Doc *doc)
{
	g_autoptr(Doc) unread = doc_new();
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) shown = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, nullptr);
	Tree tree = { request->session, doc, unread, listed, shown };
	g_autoptr(cJSON) root = cached(&tree, ref);
	if (!root)
		TRY(store_get(request->store, ref, &root));
	add_line(&tree, root, 0, !object_is(root, KIND_CLUSTER));
	if (object_is(root, KIND_CLUSTER))
		add_members(&tree, root);
	doc_append(doc, 0, unread);
	return nullptr;
}
