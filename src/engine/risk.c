#include <slipway/engine/risk.h>

const Risk risks[] = {
	{ RISK_FORCE_FINALIZER, "remove a finalizer without the clean-up that it stands for" },
	{ RISK_PAUSED, "act on something paused, which may have been moved and be alive elsewhere" },
	{ RISK_UNPROVEN_OWNER, "change or delete a cloud resource that is not proven to be the object's" },
	{ RISK_UNPROVEN_ABSENCE, "take a cloud resource for gone, under a token that may belong to another account" },
	{ RISK_SKIP_EVICTION, "delete a machine without evicting its Pods" },
	{ RISK_SKIP_HOOK, "delete a machine without waiting for a hook" },
	{ RISK_SKIP_ETCD, "delete a control-plane machine without removing its etcd member" },
	{ RISK_EMPTY_BUCKET, "delete the objects in a bucket" },
	{ RISK_BYPASS_WEBHOOK, "exempt one object from a webhook that does not answer" },
	{ RISK_OTHER_WRITER, "make a change that Flux, Argo CD, Helm, an autoscaler or an owner would undo" },
	{ RISK_LOCKOUT, "restrict an endpoint in a way that may cut off the cluster's controller" },
	{ RISK_WARNINGS, "save user-data that is valid but probably mistaken" },
	{},
};
