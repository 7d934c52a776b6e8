#include <slipway/reconcile/reconcilers.h>

extern const Reconciler bucket_access_reconciler;
extern const Reconciler bucket_claim_reconciler;
extern const Reconciler bucket_reconciler;
extern const Reconciler cloudscale_cluster_reconciler;
extern const Reconciler cloudscale_machine_reconciler;
extern const Reconciler cluster_reconciler;
extern const Reconciler cluster_resource_set_reconciler;
extern const Reconciler kubeadm_config_reconciler;
extern const Reconciler kubeadm_control_plane_reconciler;
extern const Reconciler linode_cluster_reconciler;
extern const Reconciler linode_firewall_reconciler;
extern const Reconciler linode_machine_reconciler;
extern const Reconciler linode_placement_group_reconciler;
extern const Reconciler linode_storage_bucket_reconciler;
extern const Reconciler linode_storage_key_reconciler;
extern const Reconciler linode_vpc_reconciler;
extern const Reconciler machine_deployment_reconciler;
extern const Reconciler machine_pool_reconciler;
extern const Reconciler machine_reconciler;
extern const Reconciler machine_set_reconciler;
extern const Reconciler tenant_control_plane_reconciler;

/* clang-format off */
const Reconciler *const reconcilers[] = {
	&bucket_access_reconciler,
	&bucket_claim_reconciler,
	&bucket_reconciler,
	&cloudscale_cluster_reconciler,
	&cloudscale_machine_reconciler,
	&cluster_reconciler,
	&cluster_resource_set_reconciler,
	&kubeadm_config_reconciler,
	&kubeadm_control_plane_reconciler,
	&linode_cluster_reconciler,
	&linode_firewall_reconciler,
	&linode_machine_reconciler,
	&linode_placement_group_reconciler,
	&linode_storage_bucket_reconciler,
	&linode_storage_key_reconciler,
	&linode_vpc_reconciler,
	&machine_deployment_reconciler,
	&machine_pool_reconciler,
	&machine_reconciler,
	&machine_set_reconciler,
	&tenant_control_plane_reconciler,
	nullptr,
};
/* clang-format on */
