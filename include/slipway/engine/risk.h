/* The steps that --yes does not cover. Each needs --allow RISK, or an answer of its own. */
#pragma once

#define RISK_FORCE_FINALIZER "force-finalizer"
#define RISK_PAUSED "paused"
#define RISK_UNPROVEN_OWNER "unproven-owner"
#define RISK_UNPROVEN_ABSENCE "unproven-absence"
#define RISK_SKIP_EVICTION "skip-eviction"
#define RISK_SKIP_HOOK "skip-hook"
#define RISK_SKIP_ETCD "skip-etcd"
#define RISK_EMPTY_BUCKET "empty-bucket"
#define RISK_BYPASS_WEBHOOK "bypass-webhook"
#define RISK_OTHER_WRITER "other-writer"
#define RISK_LOCKOUT "lockout"
#define RISK_WARNINGS "warnings"

typedef struct {
	const char *name, *help;
} Risk;

/* Ends with a row of zeros. */
extern const Risk risks[];
