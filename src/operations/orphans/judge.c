/* The marks by which a resource that no object records is known to have had an owner. What has none is not reported. */
#include "orphan.h"

#define CAPCS_CLUSTER "capcs-cluster-"
#define COSI_KEY "ba-"

typedef struct {
	const Records *records;
	GHashTable *orphans; /* the ids of those found so far, to their Orphan * */
	GHashTable *gone;    /* the names of clusters whose balancer is an orphan */
} Court;

bool item_is_for_service(const Item *item)
{
	return g_regex_match_simple("^ccm-[0-9a-f]{12}$", item->label, 0, 0);
}

static char *by_our_tags(const Court *court, const Item *item, bool *certain)
{
	const char *owner = item_tag_value(item, TAG_OWNER), *store = item_tag_value(item, TAG_STORE);
	if (g_hash_table_contains(court->records->released, owner))
		return g_strdup("Its owner was released while paused, so it may have been moved to another management cluster");
	*certain = str_eq(store, court->records->identity);
	if (*certain)
		return g_strdup_printf("It bears this store's identity, and its owner (UID %.8s) no longer exists", owner);
	return g_strdup_printf("slipway made it for another store (%.8s), where its owner may still exist",
	                       store ?: "unnamed");
}

static const char *tagged_cluster(const Court *court, const Item *item)
{
	for (const char *const *tag = item->tags; *tag; tag++)
		if (g_hash_table_contains(court->records->clusters, *tag))
			return *tag;
	return nullptr;
}

static char *by_capcs_tag(const Court *court, const Item *item)
{
	const char *tag = item_tag_value(item, CAPCS_CLUSTER);
	g_autofree char *cluster = tag ? g_strndup(tag, strcspn(tag, ":")) : nullptr;
	if (item->type == ITEM_INSTANCE && item_tag_value(item, "capcs-"))
		return g_strdup("It is tagged as the cloudscale provider tags its servers, and no machine here records it");
	if (!cluster || g_hash_table_contains(court->records->clusters, cluster))
		return nullptr;
	return g_strdup_printf("It is tagged for a CloudscaleCluster %s, and there is none here", cluster);
}

static char *judge_balancer(const Court *court, const Item *item)
{
	if (item_owner(item)) {
		g_hash_table_add(court->gone, (char *)item->label);
		return g_strdup_printf(
		    "The Linode provider tags a balancer with its owner's UID, and nothing here has UID %.8s",
		    item_owner(item));
	}
	if (!item_is_for_service(item) || tagged_cluster(court, item))
		return nullptr;
	return g_strdup_printf("It was made for a Service in %s%s, and no Cluster or Service here accounts for it",
	                       item->tags[0] ? "the cluster " : "some cluster", item->tags[0] ?: "");
}

/* The Linode provider tags an instance with its cluster's name, and labels it with its machine's. */
static char *judge_instance(const Court *court, const Item *item)
{
	const char *living = tagged_cluster(court, item);
	if (living)
		return g_strdup_printf("It is tagged for the cluster %s, and no machine here records it", living);
	bool named_as_machine = g_regex_match_simple("-(control-plane|md)-", item->label, 0, 0);
	for (const char *const *tag = item->tags; *tag; tag++)
		if (g_hash_table_contains(court->gone, *tag) || (named_as_machine && g_str_has_prefix(item->label, *tag)))
			return g_strdup_printf("It is tagged for a cluster %s, and there is none here", *tag);
	return nullptr;
}

static bool serves_the_living(const Court *court, const Item *item)
{
	for (const char *const *id = item->attached; *id; id++)
		if (!g_hash_table_contains(court->orphans, *id))
			return true;
	return false;
}

static char *judge_firewall(const Court *court, const Item *item)
{
	if (item->attached[0])
		return g_strdup("All that it guards is in this list");
	if (g_str_has_prefix(item->label, "ccm-"))
		return g_strdup("It was made for a Service's NodeBalancer, and guards nothing");
	g_autofree char *stem =
	    g_strndup(item->label, strlen(item->label) - (g_str_has_suffix(item->label, "-nb") ? 3 : 0));
	if (!g_hash_table_contains(court->gone, stem))
		return nullptr;
	return g_strdup_printf("It is named for a cluster %s that is not here, and guards nothing", stem);
}

static char *judge_volume(const Court *court, const Item *item)
{
	if (!g_regex_match_simple("pvc-?[0-9a-f]{8}", item->label, 0, 0) || tagged_cluster(court, item))
		return nullptr;
	return g_strdup("It was made for a PersistentVolume, and no machine that is accounted for has it attached. A "
	                "workload cluster that lives may still keep data on it");
}

/* A key takes no tag, so its label holds its owner's UID. */
static char *judge_key(const Court *court, const Item *item)
{
	g_autofree char *uid =
	    g_str_has_prefix(item->label, COSI_KEY) ? g_strndup(item->label + strlen(COSI_KEY), 36) : g_strdup("");
	if (!g_uuid_string_is_valid(uid) || g_hash_table_contains(court->records->uids, uid))
		return nullptr;
	return g_strdup_printf("It was made for a BucketAccess (UID %.8s) that is not here, and it still works", uid);
}

static char *by_upstream_marks(const Court *court, const Item *item)
{
	bool attaches = item->type == ITEM_FIREWALL || item->type == ITEM_VOLUME || item->type == ITEM_ADDRESS;
	if (attaches && serves_the_living(court, item))
		return nullptr;
	if (item->type == ITEM_VOLUME)
		return judge_volume(court, item);
	if (item->type == ITEM_STORAGE_KEY)
		return judge_key(court, item);
	if (item->cloud == CLOUD_CLOUDSCALE)
		return by_capcs_tag(court, item);
	return item->type == ITEM_BALANCER   ? judge_balancer(court, item)
	       : item->type == ITEM_INSTANCE ? judge_instance(court, item)
	       : item->type == ITEM_FIREWALL ? judge_firewall(court, item)
	                                     : nullptr;
}

/* Someone may have put it to use since: deleting it would then take a firewall, an address or a disk from the living.
 */
static void doubt_if_in_use(const Court *court, Orphan *orphan)
{
	bool in_use = false;
	for (const char *const *id = orphan->item->attached; *id; id++) {
		const Orphan *served = g_hash_table_lookup(court->orphans, *id);
		in_use |= !served || !served->certain;
	}
	/* What a network holds is its own subnets, and the cloud keeps one that is in use. */
	if (!orphan->certain || !in_use || orphan->item->type == ITEM_NETWORK)
		return;
	orphan->certain = false;
	str_replace(&orphan->evidence, g_strconcat(orphan->evidence, "; but something still uses it", nullptr));
}

static void orphan_free(void *orphan)
{
	g_free(((Orphan *)orphan)->evidence);
	g_free(orphan);
}

GPtrArray *orphans_judge(const Records *records, const GPtrArray *items)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal),
	                      gone = g_hash_table_new(g_str_hash, g_str_equal);
	const Court court = { records, by_id, gone };
	GPtrArray *orphans = g_ptr_array_new_with_free_func(orphan_free);
	ARRAY_EACH(const Item, item, items) {
		Orphan orphan = { item };
		if (records_have(records, item))
			continue;
		orphan.evidence = item_tag_value(item, TAG_OWNER) ? by_our_tags(&court, item, &orphan.certain)
		                                                  : by_upstream_marks(&court, item);
		if (!orphan.evidence)
			continue;
		doubt_if_in_use(&court, &orphan);
		g_ptr_array_add(orphans, g_memdup2(&orphan, sizeof orphan));
		if (item->type == ITEM_BALANCER || item->type == ITEM_INSTANCE)
			g_hash_table_insert(by_id, (char *)item->id, orphans->pdata[orphans->len - 1]);
	}
	return orphans;
}
