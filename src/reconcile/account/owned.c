/* Finding, creating and deleting what an object owns, with proof. */
#include "claims.h"

#include <slipway/engine/risk.h>

#include <string.h>

#define CAPCS_TAG "capcs-cluster-"

/* What a search may lean on. With no cache, every read is fresh. */
typedef struct {
	Account *account;
	Store *store;
	Cache *cache;
	const cJSON *object;
	ItemType type;
	const char *id; /* in place of the recorded one, if set */
	GHashTable *listings;
} Search;

typedef struct {
	const Search *search;
	const char *id;
	char *name; /* of another object that records the id */
} Rival;

void holding_free(Holding *holding)
{
	if (!holding)
		return;
	g_ptr_array_unref(holding->owned);
	item_unref(holding->unproven);
	g_free(holding->doubt);
	g_free(holding->missing);
	g_free(holding);
}

static bool tagged_for(const Item *item, const char *uid)
{
	return str_eq(item_owner(item), uid) || item_has_tag(item, uid);
}

static void check_rival_text(const char *text, size_t length, void *data)
{
	Rival *rival = data;
	g_autoptr(cJSON) other = nullptr;
	if (rival->name || (rival->search->type != ITEM_BUCKET && !g_strstr_len(text, (gssize)length, rival->id)))
		return;
	error_free(json_parse(text, length, &other));
	g_autofree char *id = other ? recorded_id(other, rival->search->type) : nullptr;
	if (str_eq(id, rival->id) && !str_eq(object_uid(other), object_uid(rival->search->object)))
		rival->name = g_strdup(ref_text(object_ref(other)).text);
}

typedef struct {
	ItemType type;
	GHashTable *by_id; /* to the UID of the object that records it, or "" if several do */
	Error *unreadable;
} Recorders;

static void add_recorder(const char *text, size_t length, void *data)
{
	Recorders *recorders = data;
	g_autoptr(cJSON) object = nullptr;
	if (recorders->unreadable || (recorders->unreadable = json_parse(text, length, &object)))
		return;
	char *id = recorded_id(object, recorders->type);
	if (id)
		g_hash_table_insert(recorders->by_id, id,
		                    g_strdup(g_hash_table_contains(recorders->by_id, id) ? "" : object_uid(object)));
}

/* One listing serves a sweep of passes. It only ever clears an id: a rival in it may have gone since. */
static Error *is_sole_recorder(const Search *search, const char *id, bool *out)
{
	const char *kind = object_kind(search->object);
	g_autofree char *name = g_strdup_printf("recorders %s %d", kind, search->type);
	GHashTable *by_id = g_hash_table_lookup(search->listings, name);
	if (!by_id) {
		g_autoptr(GHashTable) fresh = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		Recorders recorders = { search->type, fresh };
		Error *err = store_each(search->store, QUERY(.kind = kind), add_recorder, &recorders);
		if (err)
			error_free(recorders.unreadable);
		TRY(err ?: recorders.unreadable);
		by_id = g_steal_pointer(&fresh);
		g_hash_table_insert(search->listings, g_steal_pointer(&name), by_id);
	}
	*out = str_eq(g_hash_table_lookup(by_id, id), object_uid(search->object));
	return nullptr;
}

/* Names another object of the kind that records the same id, if there is one. */
static Error *find_rival(const Search *search, const char *id, char **out)
{
	const char *kind = object_kind(search->object);
	Rival rival = { .search = search, .id = id };
	bool sole = false;
	if (search->listings)
		TRY(error_wrap(is_sole_recorder(search, id, &sole), "check that no other object records %s", id));
	if (sole)
		return nullptr;
	CacheState state = search->cache ? cache_state(search->cache, kind) : (CacheState){};
	error_free(state.trouble);
	if (state.health != CACHE_CURRENT || state.partial) {
		Error *err = store_each(search->store, QUERY(.kind = kind), check_rival_text, &rival);
		*out = rival.name;
		return error_wrap(err, "check that no other object records %s", id);
	}
	g_autoptr(GPtrArray) entries = cache_all(search->cache, kind);
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(cJSON) other = entry_pick(entry, recorded_id_paths);
		g_autofree char *theirs = recorded_id(other, search->type);
		if (!*out && str_eq(theirs, id) && !str_eq(entry->uid, object_uid(search->object)))
			*out = g_strdup(ref_text(entry->ref).text);
	}
	return nullptr;
}

static Error *has_cluster_tag(const Search *search, const Item *item, bool *out)
{
	const char *name = object_cluster_name(search->object);
	*out = name && item_has_tag(item, name);
	g_autoptr(cJSON) cluster = nullptr;
	if (!*out)
		TRY(store_find(search->store, REF(KIND_CLUSTER, object_namespace(search->object), name), &cluster));
	name = object_follow(cluster, "spec.infrastructureRef").name;
	*out |= name && item_has_tag(item, name);
	return nullptr;
}

static char *capcs_tag(const cJSON *object)
{
	return g_strconcat(CAPCS_TAG, object_name(object), ":owned", nullptr);
}

static Error *has_upstream_marks(const Search *search, const Item *item, bool *out)
{
	bool named = str_eq(item->label, object_name(search->object));
	g_autofree char *capcs = capcs_tag(search->object);
	Mark mark = claim_of(object_kind(search->object), search->type)->mark;
	if (mark == MARK_NAME_AND_CLUSTER && named)
		return has_cluster_tag(search, item, out);
	/* On a network the tag's value is that network's name. */
	if (item->type == ITEM_NETWORK)
		strrchr(capcs, ':')[1] = '\0';
	*out = (mark == MARK_NAME && named) || (mark == MARK_CAPCS_CLUSTER && item_tag_value(item, capcs)) ||
	       (mark == MARK_CAPCS_MACHINE && named && item_tag_value(item, "capcs-"));
	return nullptr;
}

/* Leaves *doubt null when the recorded resource is proven to be the object's. */
static Error *weigh(const Search *search, const Item *item, char **doubt)
{
	if (tagged_for(item, object_uid(search->object)))
		return nullptr;
	bool marked = false;
	g_autofree char *rival = nullptr;
	if (!item_owner(item))
		TRY(has_upstream_marks(search, item, &marked));
	if (marked)
		TRY(find_rival(search, item->id, &rival));
	if (item_owner(item))
		*doubt = g_strdup_printf("%s bears another UID, %s", item_text(item).text, item_owner(item));
	else if (!marked)
		*doubt = g_strdup_printf("%s bears no mark of this object", item_text(item).text);
	else if (rival)
		*doubt = g_strdup_printf("%s is also recorded by %s", item_text(item).text, rival);
	return nullptr;
}

static Error *find_recorded(const Search *search, const char *id, const GPtrArray *tagged, Holding *holding)
{
	Cloud *cloud = search->account->cloud;
	g_autoptr(Item) item = search->cache ? inventory_find(cloud, search->type, id) : nullptr;
	ARRAY_EACH(const Item, each, tagged)
		if (!item && str_eq(each->id, id))
			item = item_ref(each);
	if (!item)
		TRY(error_ignore(item_get(cloud, search->type, id, &item), ERR_NOT_FOUND));
	if (!item) {
		holding->missing = g_strdup(id);
		return nullptr;
	}
	TRY(weigh(search, item, &holding->doubt));
	if (holding->doubt)
		holding->unproven = g_steal_pointer(&item);
	else
		g_ptr_array_add(holding->owned, g_steal_pointer(&item));
	return nullptr;
}

static Error *read_tagged(Cloud *cloud, const cJSON *object, ItemType type, GPtrArray **out)
{
	bool bare = claim_of(object_kind(object), type)->mark == MARK_UID;
	g_autofree char *tag = g_strconcat(bare ? "" : TAG_OWNER, object_uid(object), nullptr);
	return items_tagged(cloud, type, tag, out);
}

/* Every create for an object uses one label. Where that must be unique, the holder is the only one. */
static bool is_the_only_one(const Item *item, const char *uid)
{
	g_autofree char *suffix = g_strdup_printf("-%.8s", uid);
	return item && item_label_is_unique(item->cloud, item->type) && g_str_has_suffix(item->label, suffix);
}

static Error *search_holding(const Search *search, Holding **out)
{
	Cloud *cloud = search->account->cloud;
	const char *uid = object_uid(search->object);
	g_autoptr(Holding) holding = g_new0(Holding, 1);
	holding->owned = g_ptr_array_new_with_free_func((GDestroyNotify)item_unref);
	/* The survey renews the listing; a pass does so only when that has fallen behind. */
	if (search->cache)
		TRY(inventory_list(cloud, search->type, 2 * LISTING_AGE_MS, nullptr));
	g_autofree char *id = search->id ? g_strdup(search->id) : recorded_id(search->object, search->type);
	g_autoptr(GPtrArray) tagged = nullptr;
	/* Where a search by tag is certain to be needed, it usually spares the read by id. */
	if (search->cache)
		tagged = inventory_owned_by(cloud, search->type, uid);
	else if (!item_label_is_unique(cloud_info(cloud)->id, search->type))
		TRY(read_tagged(cloud, search->object, search->type, &tagged));
	if (!str_empty(id))
		TRY(find_recorded(search, id, tagged, holding));
	if (!tagged && !is_the_only_one(array_at(holding->owned, 0), uid))
		TRY(read_tagged(cloud, search->object, search->type, &tagged));
	ARRAY_EACH(const Item, item, tagged)
		if (!str_eq(item->id, id))
			g_ptr_array_add(holding->owned, item_ref(item));
	*out = g_steal_pointer(&holding);
	return nullptr;
}

Error *holding_read(Account *account, Store *store, const cJSON *object, ItemType type, Holding **out)
{
	return search_holding(&(Search){ .account = account, .store = store, .object = object, .type = type }, out);
}

static Error *set_fingerprint(Pass *pass, const Account *account, const char *prefix)
{
	return pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_FINGERPRINT),
	                                      json_strf("%s%s", prefix, cloud_fingerprint(account->cloud)) }));
}

static Cache *usable_cache(Pass *pass)
{
	return pass->deleting || pass->requested ? nullptr : engine_parts(pass->engine)->cache;
}

Error *owned_find(Pass *pass, ItemType type, Holding **out)
{
	Account *account = nullptr;
	TRY(pass_account(pass, &account));
	g_autoptr(Holding) holding = nullptr;
	TRY(search_holding(&(Search){ account, pass->store, usable_cache(pass), pass->object, type }, &holding));
	if (holding->owned->len || holding->unproven) {
		if (!account->certain || (pass->managed && !pass->deleting))
			TRY(set_fingerprint(pass, account, ""));
		account->certain = true;
	}
	TRY(drop_twins(pass, account->cloud, holding->owned));
	*out = g_steal_pointer(&holding);
	return nullptr;
}

static Error *prove_absence(Pass *pass, const Account *account, ItemType type, const char *verb)
{
	g_autofree char *id = recorded_id(pass->object, type);
	if (account->certain || (!id && !recorded_fingerprint(pass->object)))
		return nullptr;
	const char *noun = item_noun(cloud_info(account->cloud)->id, type);
	return pass_consent(pass, RISK_UNPROVEN_ABSENCE,
	                    "%s, although %s may be for another account, where %s%s%s may live on", verb, account->source,
	                    id ? noun : "what was made", id ? " " : "", id ? id : "");
}

/* A balancer that bears another UID means that the cluster was moved or restored, and may be alive elsewhere. */
static Error *check_cluster_is_ours(Pass *pass, Cloud *cloud)
{
	g_autoptr(cJSON) infrastructure = nullptr;
	if (kind_is_infrastructure_cluster(pass->ref.kind))
		infrastructure = json_copy(pass->object);
	else
		TRY(infrastructure_cluster_of(pass->store, pass->object, pass->cluster, &infrastructure));
	g_autofree char *id = infrastructure ? recorded_id(infrastructure, ITEM_BALANCER) : nullptr;
	if (!id || json_is(infrastructure, "spec.network.loadBalancerType", "external"))
		return nullptr;
	g_autoptr(Item) balancer = usable_cache(pass) ? inventory_find(cloud, ITEM_BALANCER, id) : nullptr;
	if (!balancer)
		TRY(error_ignore(item_get(cloud, ITEM_BALANCER, id, &balancer), ERR_NOT_FOUND));
	if (!balancer || !item_owner(balancer) || tagged_for(balancer, object_uid(infrastructure)))
		return nullptr;
	return pass_consent(pass, RISK_UNPROVEN_OWNER,
	                    "act on the resources of %s, although %s bears another UID: the cluster may have been moved or "
	                    "restored, and be alive elsewhere",
	                    ref_text(object_ref(infrastructure)).text, item_text(balancer).text);
}

static Error *owner_tags(Pass *pass, ItemType type, GStrvBuilder *tags)
{
	const char *identity = nullptr;
	TRY(store_identity(pass->store, &identity));
	g_autofree char *owner = g_strconcat(TAG_OWNER, pass->uid, nullptr),
	                *store = g_strconcat(TAG_STORE, identity, nullptr);
	g_autofree char *capcs = capcs_tag(pass->object);
	Mark mark = claim_of(pass->ref.kind, type)->mark;
	const char *upstream = mark == MARK_UID ? pass->uid : mark == MARK_CAPCS_CLUSTER ? capcs : nullptr;
	g_strv_builder_add_many(tags, owner, store, upstream, nullptr);
	return nullptr;
}

static Error *find_earlier(Pass *pass, Cloud *cloud, ItemType type, const cJSON *body, Item **out)
{
	g_autoptr(GPtrArray) tagged = nullptr;
	TRY(read_tagged(cloud, pass->object, type, &tagged));
	TRY(drop_twins(pass, cloud, tagged));
	ARRAY_EACH(const Item, item, tagged)
		if (!*out && item_answers(item, body))
			*out = item_ref(item);
	return nullptr;
}

static Error *create_once(Pass *pass, Cloud *cloud, ItemType type, const cJSON *body, Item **out)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	TRY(owner_tags(pass, type, builder));
	g_auto(GStrv) tags = g_strv_builder_end(builder);
	bool unique = item_label_is_unique(cloud_info(cloud)->id, type);
	if (!unique)
		TRY(find_earlier(pass, cloud, type, body, out));
	if (*out)
		return nullptr;
	g_autoptr(Error) err = item_create(cloud, type, body, (const char *const *)tags, out);
	/* A repeat may be refused for its address, its firewall or a quota before its label is looked at. */
	if (unique && (error_is(err, ERR_EXISTS) || error_is(err, ERR_FAILED))) {
		g_autoptr(Error) unlisted = find_earlier(pass, cloud, type, body, out);
		if (error_retryable(unlisted))
			return g_steal_pointer(&unlisted);
	}
	return *out ? nullptr : g_steal_pointer(&err);
}

Error *owned_create(Pass *pass, ItemType type, const cJSON *body, Item **out)
{
	Account *account = nullptr;
	TRY(pass_account(pass, &account));
	TRY(prove_absence(pass, account, type, "create it afresh"));
	TRY(check_cluster_is_ours(pass, account->cloud));

	/* The token is recorded first, so that no crash leaves a resource in an account that nothing names. One that the
	 * cloud has only ever refused binds nothing, and may be swapped for a better one. */
	bool first = !recorded_fingerprint(pass->object);
	const char *recorded = object_annotation(pass->object, ANNOTATION_FINGERPRINT);
	if (!recorded || !g_str_has_suffix(recorded, cloud_fingerprint(account->cloud)))
		TRY(set_fingerprint(pass, account, ""));
	g_autoptr(Item) item = nullptr;
	g_autoptr(Error) err = create_once(pass, account->cloud, type, body, &item);
	bool refused = error_is(err, ERR_DENIED) || error_is(err, ERR_FAILED) || error_is(err, ERR_EXISTS);
	if (first && !error_is(err, ERR_WAITING))
		TRY(set_fingerprint(pass, account, refused ? FINGERPRINT_UNUSED : ""));
	account->certain |= !err;
	*out = g_steal_pointer(&item);
	return g_steal_pointer(&err);
}

bool cluster_was_adopted(const cJSON *cluster)
{
	return str_eq(object_annotation(cluster, ANNOTATION_ADOPTED), object_uid(cluster));
}

Error *owned_take_over(Pass *pass, const Item *item, Item **out)
{
	Account *account = nullptr;
	TRY(pass_account(pass, &account));
	g_autofree char *rival = nullptr;
	TRY(find_rival(&(Search){ account, pass->store, nullptr, pass->object, item->type }, item->id, &rival));
	if (rival)
		return error_new(ERR_FAILED, "%s is also recorded by %s, so it is left alone", item_text(item).text, rival);
	const char *owner = item_owner(item);
	if (!cluster_was_adopted(pass->cluster))
		TRY(pass_consent(pass, RISK_UNPROVEN_OWNER, "take over %s, although it bears %s", item_text(item).text,
		                 owner ? "another UID: the cluster may have been moved or restored, and be run from elsewhere"
		                       : "no mark of this object"));
	TRY(pass_journal(pass, "take over", pass->ref, pass->object, item->raw));
	return owned_tag(pass, item, out);
}

Error *owned_tag(Pass *pass, const Item *item, Item **out)
{
	Cloud *cloud = nullptr;
	TRY(pass_cloud(pass, &cloud));
	const char *owner = item_owner(item);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	for (const char *const *tag = item->tags; *tag; tag++)
		if (!(owner && g_str_has_suffix(*tag, owner)) && !g_str_has_prefix(*tag, TAG_STORE))
			g_strv_builder_add(builder, *tag);
	TRY(owner_tags(pass, item->type, builder));
	g_auto(GStrv) tags = g_strv_builder_end(builder);
	return item_retag(cloud, item, (const char *const *)tags, out);
}

/* What is another object's, or was supplied by the user, stays. Anything else that is unproven needs consent. */
static Error *decide_unproven(Pass *pass, Account *account, Holding *holding)
{
	const Item *item = holding->unproven;
	g_autofree char *rival = nullptr;
	if (item_owner(item))
		TRY(find_rival(&(Search){ account, pass->store, nullptr, pass->object, item->type }, item->id, &rival));
	if (rival || (claim_of(pass->ref.kind, item->type)->suppliable && !item_owner(item))) {
		pass_note(pass, "left alone: %s", holding->doubt);
		return nullptr;
	}
	TRY(pass_consent(pass, RISK_UNPROVEN_OWNER, "delete it, although %s", holding->doubt));
	g_ptr_array_add(holding->owned, item_ref(item));
	return nullptr;
}

/* slipway records a token before it makes anything, so without one there is nothing to look for. */
static bool never_reached_the_cloud(const Pass *pass, ItemType type)
{
	g_autofree char *id = recorded_id(pass->object, type);
	return pass->managed && !id && !recorded_fingerprint(pass->object);
}

Error *owned_delete(Pass *pass, ItemType type)
{
	return owned_delete_by_id(pass, type, nullptr);
}

Error *owned_delete_by_id(Pass *pass, ItemType type, const char *id)
{
	if (pass->deleting && str_eq(object_annotation(pass->object, ANNOTATION_CLEANED), pass->uid))
		return nullptr;
	Account *account = nullptr;
	g_autoptr(Holding) holding = nullptr;
	g_autoptr(Error) err = pass_account(pass, &account);
	if (!err)
		err = search_holding(&(Search){ account, pass->store, nullptr, pass->object, type, id, pass->listings },
		                     &holding);
	if (err)
		return !error_retryable(err) && never_reached_the_cloud(pass, type) ? nullptr : g_steal_pointer(&err);
	if (!holding->owned->len && !holding->unproven)
		return prove_absence(pass, account, type, "take it as gone");

	if (!account->certain)
		TRY(set_fingerprint(pass, account, ""));
	account->certain = true;
	if (holding->unproven)
		TRY(decide_unproven(pass, account, holding));
	if (holding->owned->len && type != ITEM_BALANCER)
		TRY(check_cluster_is_ours(pass, account->cloud));
	ARRAY_EACH(const Item, item, holding->owned) {
		TRY(item_delete(account->cloud, item));
		if (pass->deleting)
			pass_note(pass, "%s is gone", item_text(item).text);
	}
	return nullptr;
}
