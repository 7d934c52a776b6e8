/* Which kinds the server has. One kind is found by asking its group alone, however many others there are. */
#include "kube.h"

#include <string.h>

#define AGGREGATED "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"
constexpr int GROUP_LOCKS = 16;

/* What /api or /apis last said. */
typedef struct {
	char *etag;
	GPtrArray *resources; /* const Resource *, the preferred versions first; null until it is asked */
	GPtrArray *stale;     /* interned group versions */
} Root;

/* So that callers that wait together share one group's answer. Several groups may take turns at one. */
typedef struct {
	pthread_mutex_t lock;
	_Atomic unsigned askings;
	const char *exhausted; /* the group, if the latest asking read all its versions */
} GroupTurn;

struct Discovery {
	pthread_mutex_t lock;  /* for the two tables; never held over a request */
	GHashTable *described; /* a description to its Resource, which lives as long as the back end */
	GHashTable *preferred; /* a kind to its Resource */
	GroupTurn turns[GROUP_LOCKS];
	pthread_mutex_t roots_lock;
	Root roots[2];
};

static void resource_free(void *data)
{
	Resource *resource = data;
	g_strfreev((GStrv)resource->short_names);
	g_free(resource);
}

Discovery *discovery_new()
{
	Discovery *discovery = g_new0(Discovery, 1);
	discovery->described = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, resource_free);
	discovery->preferred = g_hash_table_new(g_str_hash, g_str_equal);
	pthread_mutex_init(&discovery->lock, nullptr);
	pthread_mutex_init(&discovery->roots_lock, nullptr);
	for (size_t i = 0; i < GROUP_LOCKS; i++)
		pthread_mutex_init(&discovery->turns[i].lock, nullptr);
	return discovery;
}

static void root_clear(Root *root)
{
	g_free(root->etag);
	g_clear_pointer(&root->resources, g_ptr_array_unref);
	g_clear_pointer(&root->stale, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Root, root_clear)

void discovery_free(Discovery *discovery)
{
	root_clear(&discovery->roots[0]);
	root_clear(&discovery->roots[1]);
	g_hash_table_unref(discovery->preferred);
	g_hash_table_unref(discovery->described);
	g_free(discovery);
}

/* The lasting copy of a resource, completed from the fields that both forms of discovery share. */
static Resource *keep(Discovery *discovery, Resource resource, const cJSON *entry)
{
	g_autoptr(GStrvBuilder) short_names = g_strv_builder_new();
	JSON_EACH(name, entry, "shortNames")
		g_strv_builder_add(short_names, json_get_str(name, "", ""));
	g_auto(GStrv) names = g_strv_builder_end(short_names);
	g_autofree char *joined = g_strjoinv(",", names), *lower = g_ascii_strdown(resource.kind, -1);
	resource.kind = kind_of(resource.api_version, resource.kind);
	resource.api_version = str_intern(resource.api_version);
	resource.plural = str_intern(resource.plural);
	resource.singular = str_intern(str_empty(resource.singular) ? lower : resource.singular);
	resource.listable = json_find(json_get(entry, "verbs"), "", "list") != nullptr;
	g_autofree char *description = g_strdup_printf("%s %s %s %s %d%d", resource.kind, resource.api_version,
	                                               resource.plural, joined, resource.namespaced, resource.has_status);
	LOCKED(&discovery->lock);
	Resource *kept = g_hash_table_lookup(discovery->described, description);
	if (!kept) {
		resource.short_names = (const char *const *)g_steal_pointer(&names);
		kept = g_memdup2(&resource, sizeof resource);
		g_hash_table_insert(discovery->described, g_steal_pointer(&description), kept);
	}
	return kept;
}

/* Appends the resources of one group version, from its own document. */
static Error *ask_version(Kube *kube, const char *api_version, const HttpCancel *cancel, GPtrArray *resources)
{
	g_autofree char *path = resource_path(api_version, nullptr, nullptr, nullptr);
	g_autoptr(cJSON) reply = nullptr;
	TRY(kube_send_json(kube, &(KubeRequest){ .path = path, .cancel = cancel }, &reply));
	if (!json_member(reply, "resources"))
		return kube_not_an_api_server(kube);
	JSON_EACH(entry, reply, "resources") {
		const char *plural = json_get_str(entry, "name", "/");
		if (strchr(plural, '/'))
			continue;
		g_autofree char *status = g_strconcat(plural, "/status", nullptr);
		Resource resource = { .kind = json_get_str(entry, "kind", ""),
			                  .api_version = api_version,
			                  .plural = plural,
			                  .singular = json_get_str(entry, "singularName", nullptr),
			                  .namespaced = json_get_bool(entry, "namespaced", false),
			                  .has_status = json_find(json_get(reply, "resources"), "name", status) != nullptr };
		g_ptr_array_add(resources, keep(kube->discovery, resource, entry));
	}
	return nullptr;
}

static void read_aggregated_version(Discovery *discovery, const cJSON *group, const cJSON *version, Root *root)
{
	const char *name = json_get_str(group, "metadata.name", "");
	g_autofree char *api_version = g_strconcat(name, *name ? "/" : "", json_get_str(version, "version", ""), nullptr);
	if (json_is(version, "freshness", "Stale"))
		g_ptr_array_add(root->stale, (char *)str_intern(api_version));
	JSON_EACH(entry, version, "resources") {
		Resource resource = { .kind = json_get_str(entry, "responseKind.kind", ""),
			                  .api_version = api_version,
			                  .plural = json_get_str(entry, "resource", ""),
			                  .singular = json_get_str(entry, "singularResource", nullptr),
			                  .namespaced = json_is(entry, "scope", "Namespaced"),
			                  .has_status =
			                      json_find(json_get(entry, "subresources"), "subresource", "status") != nullptr };
		if (*resource.kind)
			g_ptr_array_add(root->resources, keep(discovery, resource, entry));
	}
}

/* A group that the server lists but cannot serve is stale; any other failure is the whole server's. */
static Error *ask_listed_version(Kube *kube, const char *api_version, Root *root)
{
	g_autoptr(Error) err = ask_version(kube, api_version, nullptr, root->resources);
	if (err && !err->http_status)
		return g_steal_pointer(&err);
	if (err)
		g_ptr_array_add(root->stale, (char *)str_intern(api_version));
	return nullptr;
}

/* Before Kubernetes 1.30 the root only names the group versions. */
static Error *read_root(Kube *kube, JsonSpan document, Root *root)
{
	g_autoptr(cJSON) reply = json_scan_parse(document);
	if (!json_get(reply, "kind"))
		return kube_not_an_api_server(kube);
	JSON_EACH(group, reply, "items")
		JSON_EACH(version, group, "versions")
			read_aggregated_version(kube->discovery, group, version, root);
	JSON_EACH(version, reply, "versions")
		TRY(ask_listed_version(kube, json_get_str(version, "", ""), root));
	JSON_EACH(group, reply, "groups")
		JSON_EACH(version, group, "versions")
			TRY(ask_listed_version(kube, json_get_str(version, "groupVersion", ""), root));
	return nullptr;
}

/* Takes err. Every API server has /api and /apis. */
static Error *must_exist(const Kube *kube, Error *err)
{
	if (!err || err->http_status != 404)
		return err;
	error_free(err);
	return kube_not_an_api_server(kube);
}

/* Versions come in order of preference, so the first to have a kind is the one to use. */
static void prefer(Discovery *discovery, const GPtrArray *resources)
{
	LOCKED(&discovery->lock);
	ARRAY_EACH(Resource, resource, resources)
		if (!g_hash_table_contains(discovery->preferred, resource->kind))
			g_hash_table_insert(discovery->preferred, (char *)resource->kind, resource);
}

static Error *refresh_root(Kube *kube, const char *path, Root *root)
{
	g_autoptr(HttpReply) reply = nullptr;
	KubeRequest request = { .path = path, .accept = AGGREGATED, .unless_etag = root->etag };
	TRY(must_exist(kube, kube_send(kube, &request, &reply)));
	if (reply->status == 304)
		return nullptr;
	g_auto(Root) fresh = { g_strdup(http_header(reply, "etag")), g_ptr_array_new(), g_ptr_array_new() };
	TRY(read_root(kube, JSON_SPAN(reply->body->str, reply->body->len), &fresh));
	prefer(kube->discovery, fresh.resources);
	Root old = *root;
	*root = fresh;
	fresh = old;
	return nullptr;
}

typedef struct {
	Kube *kube;
	Error *errors[2];
} Refresh;

static void refresh_one(size_t index, void *data)
{
	Refresh *refresh = data;
	refresh->errors[index] =
	    refresh_root(refresh->kube, index ? "/apis" : "/api", &refresh->kube->discovery->roots[index]);
}

static Error *refresh_roots(Kube *kube)
{
	Refresh refresh = { kube };
	threads_run_each(2, 2, refresh_one, &refresh);
	if (refresh.errors[0])
		g_clear_pointer(&refresh.errors[1], error_free);
	return refresh.errors[0] ?: refresh.errors[1];
}

Error *kube_resources(Backend *backend, bool refresh, GPtrArray **out, GPtrArray **stale)
{
	Kube *kube = (Kube *)backend;
	Root *roots = kube->discovery->roots;
	LOCKED(&kube->discovery->roots_lock);
	if (refresh || !roots[0].resources || !roots[1].resources)
		TRY(refresh_roots(kube));
	*out = g_ptr_array_new();
	*stale = g_ptr_array_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
	for (size_t i = 0; i < 2; i++) {
		g_ptr_array_extend(*stale, roots[i].stale, nullptr, nullptr);
		ARRAY_EACH(Resource, resource, roots[i].resources)
			if (g_hash_table_add(seen, (char *)resource->kind))
				g_ptr_array_add(*out, resource);
	}
	return nullptr;
}

static const Resource *known(Discovery *discovery, const char *kind)
{
	LOCKED(&discovery->lock);
	return g_hash_table_lookup(discovery->preferred, kind);
}

bool kube_knows(Backend *backend, const char *kind)
{
	return known(((Kube *)backend)->discovery, kind);
}

static GroupTurn *turn_of(Discovery *discovery, const char *kind)
{
	return &discovery->turns[g_str_hash(kind_group(kind)) % GROUP_LOCKS];
}

/* Gives what was known. It waits its turn, or an asking that had just found the kind would report that there is none.
 */
static const Resource *forget(Discovery *discovery, const char *kind)
{
	GroupTurn *turn = turn_of(discovery, kind);
	LOCKED(&turn->lock);
	turn->exhausted = nullptr;
	const Resource *before = known(discovery, kind);
	pthread_mutex_lock(&discovery->lock);
	g_hash_table_remove(discovery->preferred, kind);
	pthread_mutex_unlock(&discovery->lock);
	return before;
}

static Error *learn_version(Kube *kube, const char *api_version, const HttpCancel *cancel)
{
	g_autoptr(GPtrArray) resources = g_ptr_array_new();
	TRY(ask_version(kube, api_version, cancel, resources));
	prefer(kube->discovery, resources);
	return nullptr;
}

static Error *learn_group(Kube *kube, const char *kind, const HttpCancel *cancel)
{
	if (!*kind_group(kind))
		return must_exist(kube, learn_version(kube, "v1", cancel));
	g_autofree char *name = g_uri_escape_string(kind_group(kind), nullptr, false),
	                *path = g_strconcat("/apis/", name, nullptr);
	g_autoptr(cJSON) group = nullptr;
	TRY(error_ignore(kube_send_json(kube, &(KubeRequest){ .path = path, .cancel = cancel }, &group), ERR_NO_KIND));
	JSON_EACH(version, group, "versions") {
		const char *api_version = json_get_str(version, "groupVersion", "");
		TRY(error_wrap(error_ignore(learn_version(kube, api_version, cancel), ERR_NO_KIND), "discover %s",
		               api_version));
		if (known(kube->discovery, kind))
			break;
	}
	return nullptr;
}

Error *kube_resolve(Kube *kube, const char *kind, const HttpCancel *cancel, const Resource **out)
{
	Discovery *discovery = kube->discovery;
	if ((*out = known(discovery, kind)))
		return nullptr;
	const char *group = kind_group(kind);
	GroupTurn *turn = turn_of(discovery, kind);
	unsigned askings = turn->askings;
	LOCKED(&turn->lock);
	/* Only an asking that began after this call can show that the kind is not there. */
	if ((*out = known(discovery, kind)) || (turn->askings != askings && turn->exhausted == group))
		return nullptr;
	turn->askings++;
	turn->exhausted = nullptr;
	TRY(learn_group(kube, kind, cancel));
	*out = known(discovery, kind);
	turn->exhausted = *out ? nullptr : group;
	return nullptr;
}

Error *kube_require(Kube *kube, const char *kind, const HttpCancel *cancel, const Resource **out)
{
	TRY(kube_resolve(kube, kind, cancel, out));
	if (*out)
		return nullptr;
	return error_new(ERR_NO_KIND, "%s has no kind %s. Install its CRD, or check the context.", kube->config->context,
	                 kind);
}

/* An unserved kind reads as empty, so a 404 from a server that is starting, or was upgraded, must not pass for one. */
Error *kube_confirm_unserved(Kube *kube, const char *kind, const char *api_version, const HttpCancel *cancel,
                             Error *err)
{
	if (!error_is(err, ERR_NO_KIND))
		return err;
	error_free(err);
	const Resource *before = forget(kube->discovery, kind), *now = nullptr;
	TRY(kube_require(kube, kind, cancel, &now));
	const char *context = kube->config->context;
	if (str_eq(now->api_version, api_version))
		return error_new(ERR_UNAVAILABLE, "%s is not serving %s at present", context, kind);
	return error_new(now == before ? ERR_NO_KIND : ERR_UNAVAILABLE, "%s serves %s as %s, not %s", context,
	                 kind_name(kind), now->api_version, api_version);
}
