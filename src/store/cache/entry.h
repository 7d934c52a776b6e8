/* Making entries. */
#pragma once

#include "packed.h"

#include <slipway/store/cache.h>

constexpr int SAMPLES = 4;

/* Chooses the samples for one kind's entries, which come in a few shapes. It starts as zeros, and one thread uses it at
 * a time. */
typedef struct {
	Sample *samples[SAMPLES]; /* the last used first */
	unsigned misfits;
} Packer;
void packer_clear(Packer *packer);

/* kind must be interned. Null when the text is no object with a name. */
Entry *entry_new(const char *kind, JsonSpan text, Packer *packer);
