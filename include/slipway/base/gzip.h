/* gzip, in memory. The caller frees each result. */
#pragma once

#include <slipway/base/error.h>

constexpr int GZIP_MAX_BYTES = 16 << 20;

bool is_gzip(const GString *bytes);
/* The same bytes always pack the same. */
GString *gzip_pack(const GString *bytes);
/* ERR_INVALID for damaged data, and for what unpacks to more than GZIP_MAX_BYTES. */
Error *gzip_unpack(const GString *bytes, GString **out);
