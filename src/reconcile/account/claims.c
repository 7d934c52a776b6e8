#include "claims.h"

#include <string.h>

#define ID_BALANCER "spec.network.nodeBalancerID"
#define ID_OWN_FIREWALL (ANNOTATION_PATH(ANNOTATION_OWN_FIREWALL))
#define ID_OWN_ADDRESS (ANNOTATION_PATH(ANNOTATION_OWN_ADDRESS))

static const Claim claims[] = {
	{ KIND_LINODE_CLUSTER, ITEM_BALANCER, { ID_BALANCER }, MARK_UID, .suppliable = true },
	{ KIND_LINODE_CLUSTER,
	  ITEM_FIREWALL,
	  { ID_OWN_FIREWALL, "spec.network.nodeBalancerFirewallID" },
	  MARK_NONE,
	  .suppliable = true },
	{ KIND_LINODE_CLUSTER, ITEM_ADDRESS, { ID_OWN_ADDRESS }, MARK_NONE, .suppliable = true },
	{ KIND_LINODE_MACHINE, ITEM_INSTANCE, { "spec.providerID", "spec.instanceID" }, MARK_NAME_AND_CLUSTER },
	{ KIND_LINODE_FIREWALL, ITEM_FIREWALL, { "spec.firewallID" }, MARK_NAME },
	{ KIND_LINODE_VPC, ITEM_VPC, { "spec.vpcID" }, MARK_NAME },
	{ KIND_LINODE_PLACEMENT_GROUP, ITEM_PLACEMENT_GROUP, { "spec.pgID" }, MARK_NAME },
	{ KIND_LINODE_OBJECT_STORAGE_KEY, ITEM_STORAGE_KEY, { "status.accessKeyRef" }, MARK_NAME },
	{ KIND_LINODE_OBJECT_STORAGE_BUCKET, ITEM_BUCKET, { "status.hostname" }, MARK_NAME },
	{ KIND_CLOUDSCALE_CLUSTER, ITEM_BALANCER, { "status.loadBalancerID" }, MARK_CAPCS_CLUSTER, .suppliable = true },
	{ KIND_CLOUDSCALE_CLUSTER,
	  ITEM_ADDRESS,
	  { ID_OWN_ADDRESS, "status.floatingIP" },
	  MARK_CAPCS_CLUSTER,
	  .suppliable = true },
	{ KIND_CLOUDSCALE_CLUSTER,
	  ITEM_NETWORK,
	  { "status.networks[0].networkID" },
	  MARK_CAPCS_CLUSTER,
	  .suppliable = true },
	{ KIND_CLOUDSCALE_MACHINE, ITEM_INSTANCE, { "spec.providerID", "status.serverID" }, MARK_CAPCS_MACHINE },
};

const char *const recorded_id_paths[] = {
	"metadata.name",
	ID_BALANCER,
	ID_OWN_FIREWALL,
	ID_OWN_ADDRESS,
	"spec.providerID",
	"spec.instanceID",
	"spec.firewallID",
	"spec.network.nodeBalancerFirewallID",
	"spec.vpcID",
	"spec.pgID",
	"spec.region",
	"status.accessKeyRef",
	"status.hostname",
	"status.floatingIP",
	"status.loadBalancerID",
	"status.networks",
	"status.serverID",
	nullptr,
};

const char *const linode_old_finalizers[] = { "infrastructure.cluster.x-k8s.io/v1alpha1",
	                                          "infrastructure.cluster.x-k8s.io/v1alpha2", nullptr };

const Claim *claim_of(const char *kind, ItemType type)
{
	static const Claim by_tag_alone = { .mark = MARK_NONE };
	for (size_t i = 0; i < G_N_ELEMENTS(claims); i++)
		if (claims[i].type == type && str_eq(claims[i].kind, kind))
			return &claims[i];
	return &by_tag_alone;
}

char *recorded_id(const cJSON *object, ItemType type)
{
	const Claim *claim = claim_of(object_kind(object), type);
	for (int i = 0; i < 2 && claim->id_paths[i]; i++) {
		g_autofree char *text = id_text(json_get(object, claim->id_paths[i]));
		const char *scheme_end = strstr(text, "://"), *id = scheme_end ? scheme_end + 3 : text;
		if (*id && type == ITEM_BUCKET)
			return g_strjoin("/", json_get_str(object, "spec.region", ""), object_name(object), nullptr);
		if (*id)
			return g_strdup(id);
	}
	return nullptr;
}

const char *recorded_fingerprint(const cJSON *object)
{
	const char *recorded = object_annotation(object, ANNOTATION_FINGERPRINT);
	return str_empty(recorded) || g_str_has_prefix(recorded, FINGERPRINT_UNUSED) ? nullptr : recorded;
}

bool kind_cloud(const char *kind, CloudId *out)
{
	if (!kind || !g_str_has_suffix(kind, ".infrastructure.cluster.x-k8s.io"))
		return false;
	*out = g_str_has_prefix(kind, "Linode") ? CLOUD_LINODE : CLOUD_CLOUDSCALE;
	return *out == CLOUD_LINODE || g_str_has_prefix(kind, "Cloudscale");
}

bool kind_is_infrastructure_cluster(const char *kind)
{
	return str_eq(kind, KIND_LINODE_CLUSTER) || str_eq(kind, KIND_CLOUDSCALE_CLUSTER);
}

Error *infrastructure_cluster_of(Store *store, const cJSON *object, const cJSON *cluster, cJSON **out)
{
	Ref ref = object_follow(cluster, "spec.infrastructureRef");
	CloudId id = CLOUD_LINODE;
	/* With the Cluster gone its name still finds it, since upstream needs the two to match. */
	if (!cluster && kind_cloud(object_kind(object), &id))
		ref = REF(id == CLOUD_LINODE ? KIND_LINODE_CLUSTER : KIND_CLOUDSCALE_CLUSTER, object_namespace(object),
		          object_cluster_name(object));
	return kind_is_infrastructure_cluster(ref.kind) ? store_find(store, ref, out) : nullptr;
}
