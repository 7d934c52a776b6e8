#include <slipway/reconcile/reconcilers.h>

/* clang-format off */
const Reconciler *const reconcilers[] = {
	NULL,
};
/* clang-format on */
