/* Reads JSON text in place, many times faster than parsing it. It trusts the grammar, which only json_parse checks,
 * but never reads outside the text, whatever that holds. */
#pragma once

#include <slipway/base/json.h>

/* One value's text, borrowed and not terminated; a string's includes its quotes. A missing value has null text,
 * and every function here accepts one. */
typedef struct {
	const char *text;
	size_t length;
} JsonSpan;
#define JSON_SPAN(text_, length_) ((JsonSpan){ text_, length_ })

/* The first character at or after `at` that is not white space, or end. */
const char *json_scan_space(const char *at, const char *end);
/* Just past the value that starts at `at`. Null when there is none, or it is cut short by end. A number or literal
 * that touches end counts as whole. */
const char *json_scan_skip(const char *at, const char *end);

/* A walk over an object's members or a list's elements. */
typedef struct {
	JsonSpan key; /* with its quotes; missing in a list */
	JsonSpan value;
	const char *at, *end;
	bool members;
} JsonScan;
JsonScan json_scan_open(JsonSpan container);
bool json_scan_next(JsonScan *scan);
#define JSON_SCAN_EACH(scan, container) for (JsonScan scan = json_scan_open(container); json_scan_next(&(scan));)

/* As json_member and json_get, which say what a path is and how null counts. Only the text up to the end of the
 * value is read. */
JsonSpan json_scan_member(JsonSpan object, const char *key);
JsonSpan json_scan_get(JsonSpan root, const char *path);

/* True when the value, or key, is this string. */
bool json_scan_is(JsonSpan value, const char *text);
/* The decoded string, which the caller frees. Null for any other value. */
char *json_scan_str(JsonSpan value);
/* A tree that the caller owns. Null when the value is missing or malformed. */
cJSON *json_scan_parse(JsonSpan value);
