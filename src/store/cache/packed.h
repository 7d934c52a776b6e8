/* Objects of one kind are nearly the same text, so each is kept as its differences from a sample: about a tenth of
 * the size, for a small part of what zlib costs. */
#pragma once

#include <slipway/base/json_scan.h>

/* Immutable, and counted. */
typedef struct Sample Sample;
Sample *sample_new(JsonSpan text);
Sample *sample_ref(Sample *sample);
void sample_unref(Sample *sample);

/* Appends the packed form of text. */
void pack(const Sample *sample, JsonSpan text, GString *packed);
/* The text, of the length that it had, which the caller frees. It is not terminated. */
char *unpack(const Sample *sample, const char *packed, size_t length);
