#include <slipway/reconcile/reconcilers.h>

extern const Reconciler cloudscale_cluster_reconciler;
extern const Reconciler cluster_reconciler;
extern const Reconciler linode_cluster_reconciler;
extern const Reconciler linode_firewall_reconciler;

/* clang-format off */
const Reconciler *const reconcilers[] = {
	&cloudscale_cluster_reconciler,
	&cluster_reconciler,
	&linode_cluster_reconciler,
	&linode_firewall_reconciler,
	NULL,
};
/* clang-format on */
