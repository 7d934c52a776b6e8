/* What a process knows of the clouds: their addresses, its own tokens, and each account's rate limits and listing. */
#pragma once

#include <slipway/base/error.h>

typedef struct Clouds Clouds;

/* With a sandbox URL every cloud is that one, and no real token, file or variable is read. It does no I/O. */
Clouds *clouds_new(const char *sandbox_url);
void clouds_free(Clouds *clouds);
