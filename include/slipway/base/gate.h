/* What every write to a store or a cloud passes through: --read-only, dry runs and the leader's deadline. */
#pragma once

#include <slipway/base/error.h>

/* One thread uses a gate at a time. */
typedef struct {
	bool read_only;
	bool dry_run;
	bool urgent;                  /* an operator is waiting: may use the share of a rate limit kept for that */
	GPtrArray *writes;            /* if set, gains a sentence for each write admitted, whether sent or only planned */
	Error *(*permit)(void *data); /* if set, asked before each write */
	void *permit_data;
} Gate;

/* Call just before each write, and before each retry of it, describing it: "create NodeBalancer harbour-1a2b".
 * On success the client sends the write, or in a dry run returns a placeholder. */
Error *gate_admit(Gate *gate, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
