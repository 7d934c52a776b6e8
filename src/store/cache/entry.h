/* Making entries. */
#pragma once

#include "packed.h"

#include <slipway/store/cache.h>

/* Chooses the sample for one kind's entries. It starts as zeros, and one thread uses it at a time. */
typedef struct {
	Sample *sample;
	unsigned misfits;
} Packer;
void packer_clear(Packer *packer);

/* kind must be interned. NULL when the text is no object with a name. */
Entry *entry_new(const char *kind, JsonSpan text, Packer *packer);
