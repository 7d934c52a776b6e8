/* What each role on the screen looks like. Themes are YAML: built in, or in the config directory's themes/. */
#pragma once

#include <slipway/base/yaml.h>
#include <slipway/operations/doc.h>

/* A Tone, or one of the roles that follow them. */
typedef int Role;
enum {
	STYLE_TITLES = TONE_REMOVED + 1,
	STYLE_CURSOR,
	STYLE_MARKED,
	STYLE_KEY,
	STYLE_RULE,
	STYLE_TAB,
	STYLE_MATCH,
	STYLE_CONTEXT,
	STYLE_BADGE,
	STYLE_FIELD,
	STYLE_LITERAL,
	STYLE_COUNT,
};

constexpr int COLOR_UNSET = -1;

typedef struct {
	int foreground, background; /* of the 256, or COLOR_UNSET for that of plain text */
	bool bold, dim, underline, reverse;
} Style;

typedef struct {
	Style styles[STYLE_COUNT];
} Theme;

/* A role that the theme leaves out is as in the default one. On failure *out is untouched. */
Error *theme_load(const char *name, Theme *out);
/* Reads words such as "bold red on #202020" from a node of the file. */
Error *style_parse(const YamlFile *file, const cJSON *node, Style *out);
/* The style as a terminal with only eight colours can show it, over plain text that is already so reduced. */
Style style_in_eight_colors(Style style, const Style *text);
