/* Data files compiled into the program: the YAML under src/ and themes/. */
#pragma once

#include <slipway/base/json.h>

typedef struct {
	const char *name; /* the path below src/, or "themes/NAME.yaml" */
	const char *text;
} Asset;

/* Ends with a null name. */
extern const Asset assets[];

/* Null when there is none of that name. */
const char *asset_text(const char *name);
/* Parsed on first use and kept. A missing or broken asset is a bug, and aborts. */
const cJSON *asset_yaml(const char *name);

/* Parses the asset, then fills each "${path}" from values, so that input cannot alter the structure. A scalar
 * that is one placeholder takes the value whole, of any type; within text, strings and numbers are spliced in.
 * An unfilled name is an error, but a scalar "${path?}" drops its field or element, and "$${" is a literal "${".
 * template_render wants one document; template_render_all gives a list of them. */
Error *template_render(const char *name, const cJSON *values, cJSON **out);
Error *template_render_all(const char *name, const cJSON *values, cJSON **out);
/* The same for a tree that is in hand. *out stays null if all of it is a placeholder that is dropped. */
Error *template_fill(const cJSON *node, const cJSON *values, cJSON **out);
