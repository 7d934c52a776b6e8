#include <slipway/reconcile/reconcilers.h>

extern const Reconciler cluster_reconciler;

/* clang-format off */
const Reconciler *const reconcilers[] = {
	&cluster_reconciler,
	NULL,
};
/* clang-format on */
