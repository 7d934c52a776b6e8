/* Which token an object's resources are reached with, and the finalizer that keeps its Secret. */
#include "claims.h"

#include <slipway/base/text.h>

#include <string.h>

constexpr int SECRET_POLL_MS = 5000;
constexpr int SECRETS_AT_ONCE = 16;

/* Where an account's token comes from. Objects with equal routes share an account. */
typedef struct {
	CloudId cloud;
	Ref *secret; /* by a credentialsRef, or null */
	bool managed;
	bool unknown; /* the cluster whose credentials it may have used is gone */
} Route;

static void route_clear(Route *route)
{
	g_free(route->secret);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Route, route_clear)

static Ref *credentials_of(const cJSON *object)
{
	const char *name = json_get_str(object, "spec.credentialsRef.name", nullptr);
	const char *namespace = json_get_str(object, "spec.credentialsRef.namespace", nullptr);
	return str_empty(name)
	           ? nullptr
	           : ref_copy(REF(KIND_SECRET, str_empty(namespace) ? object_namespace(object) : namespace, name));
}

/* As upstream, only a machine falls back on its cluster's credentials: the other kinds outlive that object. */
static bool inherits_credentials(const cJSON *object)
{
	return object_is(object, KIND_LINODE_MACHINE) || object_is(object, KIND_CLOUDSCALE_MACHINE);
}

static Error *route_begin(const cJSON *object, Route *route)
{
	if (!kind_cloud(object_kind(object), &route->cloud))
		return error_new(ERR_INVALID, "%s lives in no cloud that slipway knows", ref_text(object_ref(object)).text);
	route->secret = credentials_of(object);
	return nullptr;
}

static Error *route_find(Store *store, const cJSON *object, const cJSON *cluster, Route *route)
{
	TRY(route_begin(object, route));
	if (route->secret || !inherits_credentials(object))
		return nullptr;
	g_autoptr(cJSON) infrastructure = nullptr;
	TRY(infrastructure_cluster_of(store, object, cluster, &infrastructure));
	route->secret = credentials_of(infrastructure);
	route->unknown = !infrastructure;
	return nullptr;
}

static bool run_by_slipway(Engine *engine, const char *kind, bool labelled)
{
	RunBy run_by = RUN_BY_NOBODY;
	if (labelled)
		error_free(engine_run_by(engine, kind, true, &run_by));
	return run_by == RUN_BY_SLIPWAY;
}

static Error *referenced_token(Store *store, const Route *route, GString **out)
{
	g_autoptr(cJSON) secret = nullptr;
	TRY(error_wrap(store_find(store, *route->secret, &secret), "read the credentials"));
	if (!secret)
		return error_new(ERR_NOT_FOUND, "%s, which holds the token, does not exist", ref_text(*route->secret).text);
	Error *err = object_secret_value(secret, route->cloud == CLOUD_LINODE ? "apiToken" : "token", out);
	return error_wrap(err, "read the credentials");
}

/* Null when it is gone or may not be read. Only the Linode provider has a token of its own. */
static GString *controller_token(Store *store)
{
	g_autoptr(cJSON) deployments = nullptr;
	g_autoptr(cJSON) secret = nullptr;
	const char *namespace = "capl-system";
	error_free(store_find(store, REF(KIND_SECRET, namespace, "capl-manager-credentials"), &secret));
	if (!secret)
		error_free(store_list(
		    store,
		    QUERY(.kind = KIND_DEPLOYMENT, .fields = "metadata.name=capl-controller-manager", .metadata_only = true),
		    &deployments));
	if (json_count(deployments, "") == 1)
		error_free(store_find(store, REF(KIND_SECRET, object_namespace(deployments->child), "capl-manager-credentials"),
		                      &secret));
	GString *token = nullptr;
	const char *keys[] = { "apiToken", "LINODE_TOKEN" };
	for (size_t i = 0; secret && !token && i < G_N_ELEMENTS(keys); i++)
		error_free(object_secret_value(secret, keys[i], &token));
	return token;
}

static Error *route_open(Engine *engine, Store *store, Gate *gate, const Route *route, const char *token, Account **out)
{
	g_autoptr(Account) account = g_new0(Account, 1);
	g_autoptr(GString) stored = nullptr;
	if (token) {
		token = *token ? token : nullptr;
		account->source = g_strdup(token ? "the token that was given" : "slipway's own token");
	} else if (route->secret) {
		TRY(referenced_token(store, route, &stored));
		account->source = g_strdup(ref_text(*route->secret).text);
		account->secret = ref_copy(*route->secret);
	} else {
		stored = !route->managed && route->cloud == CLOUD_LINODE ? controller_token(store) : nullptr;
		account->source = g_strdup(stored ? "the Linode provider's Secret" : "slipway's own token");
	}
	account->certain = stored && !route->unknown;
	TRY(cloud_open(engine_parts(engine)->clouds, route->cloud, stored ? stored->str : token, gate, &account->cloud));
	*out = g_steal_pointer(&account);
	return nullptr;
}

static Error *open_for(Engine *engine, Store *store, Gate *gate, const cJSON *object, const cJSON *cluster,
                       bool managed, const char *token, Account **out)
{
	g_auto(Route) route = { .managed = managed };
	TRY(route_find(store, object, cluster, &route));
	TRY(route_open(engine, store, gate, &route, token, out));
	const char *recorded = recorded_fingerprint(object);
	bool same = str_eq(recorded, cloud_fingerprint((*out)->cloud));
	(*out)->certain = same || ((*out)->certain && !(managed && recorded));
	return nullptr;
}

Error *account_open(Engine *engine, Store *store, Gate *gate, const cJSON *object, const char *token, Account **out)
{
	g_autoptr(cJSON) cluster = nullptr;
	TRY(store_find(store, REF(KIND_CLUSTER, object_namespace(object), object_cluster_name(object)), &cluster));
	bool managed = run_by_slipway(engine, object_kind(object), engine_manages(engine, object, cluster));
	return open_for(engine, store, gate, object, cluster, managed, token, out);
}

void account_free(Account *account)
{
	if (!account)
		return;
	cloud_free(account->cloud);
	g_free(account->source);
	g_free(account->secret);
	g_free(account);
}

static void clear_slot(void *slot)
{
	account_free(*(Account **)slot);
}

Error *pass_account(Pass *pass, Account **out)
{
	static const ScopeType slot_type = { .size = sizeof(Account *), .clear = clear_slot };
	Account **slot = pass_scope(pass, &slot_type);
	Error *err = *slot ? nullptr
	                   : open_for(pass->engine, pass->store, pass->gate, pass->object, pass->cluster, pass->managed,
	                              pass->token, slot);
	if (error_is(err, ERR_NOT_FOUND) && !pass->deleting) {
		err->kind = ERR_WAITING;
		err->retry_after_ms = SECRET_POLL_MS;
	}
	*out = *slot;
	return err;
}

Error *pass_cloud(Pass *pass, Cloud **out)
{
	Account *account = nullptr;
	TRY(pass_account(pass, &account));
	*out = account->cloud;
	return nullptr;
}

static cJSON *cached(Engine *engine, Ref ref)
{
	static const char *const paths[] = { "metadata", "spec.credentialsRef", "spec.infrastructureRef", nullptr };
	g_autoptr(Entry) entry = ref.name ? cache_get(engine_parts(engine)->cache, ref) : nullptr;
	return entry ? entry_pick(entry, paths) : nullptr;
}

static Error *route_from_cache(Engine *engine, const cJSON *object, Route *route, bool *labelled)
{
	TRY(route_begin(object, route));
	g_autoptr(cJSON) cluster = cached(engine, REF(KIND_CLUSTER, object_namespace(object), object_cluster_name(object)));
	*labelled = engine_manages(engine, object, cluster);
	if (!route->secret && inherits_credentials(object)) {
		g_autoptr(cJSON) infrastructure = cached(engine, object_follow(cluster, "spec.infrastructureRef"));
		route->secret = credentials_of(infrastructure);
	}
	return nullptr;
}

Error *account_can_serve(Engine *engine, const cJSON *object)
{
	g_auto(Route) route = {};
	bool labelled = false;
	TRY(route_from_cache(engine, object, &route, &labelled));
	return route.secret ? nullptr : clouds_check_token(engine_parts(engine)->clouds, route.cloud);
}

typedef struct {
	Route route;
	Account *account;
	Error *trouble;
	GPtrArray *entries;
} Group;

static void group_free(void *data)
{
	Group *group = data;
	route_clear(&group->route);
	account_free(group->account);
	error_free(group->trouble);
	g_ptr_array_unref(group->entries);
	g_free(group);
}

/* A group for each route, so that each Secret is read once. */
static void add_to_group(Engine *engine, Entry *entry, GHashTable *by_route, GPtrArray *groups)
{
	g_autoptr(cJSON) object = cached(engine, entry->ref);
	g_auto(Route) route = {};
	bool labelled = false;
	g_autoptr(Error) alien = object ? route_from_cache(engine, object, &route, &labelled) : nullptr;
	if (!object || alien)
		return;
	route.managed = !route.secret && run_by_slipway(engine, entry->ref.kind, labelled);
	char *key =
	    g_strdup_printf("%d %d %s", route.cloud, route.managed, route.secret ? ref_text(*route.secret).text : "");
	Group *group = g_hash_table_lookup(by_route, key);
	if (!group) {
		group = g_memdup2(&(Group){ .route = route, .entries = g_ptr_array_new() }, sizeof *group);
		route.secret = nullptr;
		g_ptr_array_add(groups, group);
	}
	g_hash_table_insert(by_route, key, group);
	g_ptr_array_add(group->entries, entry);
}

typedef struct {
	Engine *engine;
	Gate *gate;
	GPtrArray *groups;
} Opening;

static void open_group(size_t index, void *data)
{
	const Opening *opening = data;
	Group *group = opening->groups->pdata[index];
	group->trouble = route_open(opening->engine, engine_parts(opening->engine)->store, opening->gate, &group->route,
	                            nullptr, &group->account);
}

/* Secrets may repeat a token: the first group with it takes the others' entries. */
static void merge_by_token(GPtrArray *groups)
{
	g_autoptr(GHashTable) by_token = g_hash_table_new(g_str_hash, g_str_equal);
	ARRAY_EACH(Group, group, groups) {
		const char *fingerprint = group->account ? cloud_fingerprint(group->account->cloud) : nullptr;
		Group *first = fingerprint ? g_hash_table_lookup(by_token, fingerprint) : nullptr;
		if (first) {
			g_ptr_array_extend(first->entries, group->entries, nullptr, nullptr);
			g_clear_pointer(&group->account, account_free);
		} else if (fingerprint) {
			g_hash_table_insert(by_token, (char *)fingerprint, group);
		}
	}
}

void accounts_each(Engine *engine, Gate *gate, const GPtrArray *entries, AccountFn *each, void *data,
                   GHashTable *troubles)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
	g_autoptr(GHashTable) by_route = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	ARRAY_EACH(Entry, entry, entries)
		add_to_group(engine, entry, by_route, groups);
	threads_run_each(groups->len, SECRETS_AT_ONCE, open_group, &(Opening){ engine, gate, groups });
	merge_by_token(groups);
	ARRAY_EACH(const Group, group, groups) {
		if (group->account)
			each(group->account, group->entries, data);
		ARRAY_EACH(const Entry, entry, group->trouble && troubles ? group->entries : nullptr)
			g_hash_table_insert(troubles, g_strdup(entry->uid), error_copy(group->trouble));
	}
}

char *secret_finalizer(Ref user)
{
	g_autofree char *kind = g_ascii_strdown(user.kind, -1);
	g_autofree char *name = g_strjoin(".", str_empty(user.namespace) ? "cluster" : user.namespace, user.name, nullptr);
	if (strlen(name) <= LONGEST_FINALIZER_NAME)
		return g_strjoin("/", kind, name, nullptr);
	g_autofree char *digest = text_sha256(name);
	return g_strdup_printf("%s/%.*s-%.8s", kind, LONGEST_FINALIZER_NAME - 9, name, digest);
}

static bool names_a_secret(Pass *pass)
{
	g_autofree Ref *own = credentials_of(pass->object);
	return own;
}

static Error *hold_secret(Pass *pass)
{
	g_autofree Ref *own = credentials_of(pass->object);
	Account *account = nullptr;
	TRY(pass_account(pass, &account));
	pass_note(pass, "%s", account->source);
	g_autoptr(cJSON) secret = nullptr;
	TRY(store_get(pass->store, *own, &secret));
	g_autofree char *finalizer = secret_finalizer(pass->ref);
	return object_deleting(secret) ? nullptr : store_add_finalizer(pass->store, &secret, finalizer);
}

static Error *release_secret(Pass *pass)
{
	g_autofree Ref *own = credentials_of(pass->object);
	g_autofree char *finalizer = secret_finalizer(pass->ref);
	g_autoptr(cJSON) secret = nullptr;
	if (own)
		TRY(store_find(pass->store, *own, &secret));
	if (!object_has_finalizer(secret, finalizer))
		return nullptr;
	/* The Secret may go the moment it is released, and a later pass could then confirm nothing. */
	TRY(pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_CLEANED), json_str(pass->uid) })));
	return store_remove_finalizer(pass->store, &secret, finalizer);
}

const Step account_steps[] = {
	{ .name = "Credentials", .ensure = hold_secret, .cleanup = release_secret, .wanted = names_a_secret },
	{},
};
