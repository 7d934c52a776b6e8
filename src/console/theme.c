#include "theme.h"

#include <slipway/base/asset.h>
#include <slipway/base/file.h>
#include <slipway/base/text.h>
#include <slipway/console/console.h>

#define THEME_FOLDER "themes/"
#define THEME_SUFFIX ".yaml"

constexpr int BLACK = 0;
constexpr int WHITE = 7;
constexpr int BRIGHT = 8;
constexpr int FIRST_MIXED = 16;
constexpr int FIRST_GREY = 232;
constexpr int COLOR_COUNT = 256;
constexpr int NOT_A_COLOR = -2;

static const char *const role_names[STYLE_COUNT + 1] = {
	[TONE_PLAIN] = "text",       [TONE_DIM] = "dim",        [TONE_HEADING] = "heading", [TONE_GOOD] = "good",
	[TONE_BUSY] = "busy",        [TONE_WARN] = "warn",      [TONE_BAD] = "bad",         [TONE_ADDED] = "added",
	[TONE_REMOVED] = "removed",  [STYLE_TITLES] = "titles", [STYLE_CURSOR] = "cursor",  [STYLE_MARKED] = "marked",
	[STYLE_KEY] = "key",         [STYLE_RULE] = "rule",     [STYLE_TAB] = "tab",        [STYLE_MATCH] = "match",
	[STYLE_CONTEXT] = "context", [STYLE_BADGE] = "badge",   [STYLE_FIELD] = "field",    [STYLE_LITERAL] = "literal",
};
static const char *const color_names[] = { "black",   "red",  "green", "yellow", "blue",
	                                       "magenta", "cyan", "white", nullptr };

typedef struct {
	int red, green, blue;
} Rgb;

static int index_of(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (g_ascii_strcasecmp(word, words[i]) == 0)
			return i;
	return -1;
}

/* For the colours from FIRST_MIXED on, which are the same on every terminal. */
static Rgb rgb_of(int color)
{
	static const int levels[] = { 0, 95, 135, 175, 215, 255 };
	int grey = 8 + 10 * (color - FIRST_GREY), mixed = color - FIRST_MIXED;
	return color >= FIRST_GREY ? (Rgb){ grey, grey, grey }
	                           : (Rgb){ levels[mixed / 36], levels[mixed / 6 % 6], levels[mixed % 6] };
}

static int nearest_color(Rgb wanted)
{
	int best = 0, best_distance = G_MAXINT;
	for (int color = FIRST_MIXED; color < COLOR_COUNT; color++) {
		Rgb rgb = rgb_of(color);
		int red = rgb.red - wanted.red, green = rgb.green - wanted.green, blue = rgb.blue - wanted.blue;
		int distance = red * red + green * green + blue * blue;
		if (distance < best_distance) {
			best = color;
			best_distance = distance;
		}
	}
	return best;
}

static int parse_color(const char *word)
{
	guint64 number = 0;
	if (str_eq(word, "default"))
		return COLOR_UNSET;
	if (word[0] == '#' && strlen(word) == 7 && g_ascii_string_to_unsigned(word + 1, 16, 0, 0xffffff, &number, nullptr))
		return nearest_color((Rgb){ (int)number >> 16, (int)number >> 8 & 0xff, (int)number & 0xff });
	if (g_ascii_string_to_unsigned(word, 10, 0, COLOR_COUNT - 1, &number, nullptr))
		return (int)number;
	bool bright = g_str_has_prefix(word, "bright-");
	int named = index_of(bright ? word + strlen("bright-") : word, color_names);
	return named < 0 ? NOT_A_COLOR : named + (bright ? BRIGHT : 0);
}

Error *style_parse(const YamlFile *file, const cJSON *node, Style *out)
{
	static const char *const effect_names[] = { "bold", "dim", "underline", "reverse", nullptr };
	if (!cJSON_IsString(node) && !cJSON_IsNumber(node))
		return yaml_error(file, node, "%s needs words such as \"bold red on black\"; put #rrggbb in quotes",
		                  node->string);
	Style style = { COLOR_UNSET, COLOR_UNSET };
	bool *const effects[] = { &style.bold, &style.dim, &style.underline, &style.reverse };
	g_autofree char *text = cJSON_IsString(node) ? g_ascii_strdown(node->valuestring, -1) : json_print(node);
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	int *slot = &style.foreground;
	for (char **word = words; *word; word++) {
		int effect = index_of(*word, effect_names), color = parse_color(*word);
		if (effect >= 0)
			*effects[effect] = true;
		else if (str_eq(*word, "on") && word[1])
			slot = &style.background;
		else if (color != NOT_A_COLOR)
			*slot = color;
		else if (**word)
			return yaml_error(file, node,
			                  "\"%s\" is no colour (red, bright-red, 0 to 255, #rrggbb) or effect (bold, dim, "
			                  "underline, reverse)",
			                  *word);
	}
	*out = style;
	return nullptr;
}

static Error *read_roles(const YamlFile *file, Theme *theme)
{
	JSON_EACH(document, yaml_documents(file), "") {
		if (!cJSON_IsObject(document))
			return yaml_error(file, document, "a theme is a map from role to style, such as \"good: green\"");
		JSON_EACH(node, document, "") {
			int role = index_of(node->string, role_names);
			if (role < 0) {
				g_autofree char *known = g_strjoinv(", ", (char **)role_names);
				return yaml_error(file, node, "no role is called \"%s\"; there are %s", node->string, known);
			}
			TRY(style_parse(file, node, &theme->styles[role]));
		}
	}
	return nullptr;
}

static Error *read_built_in(const char *name, Theme *theme)
{
	g_autofree char *path = g_strconcat(THEME_FOLDER, name, THEME_SUFFIX, nullptr);
	const char *text = asset_text(path);
	if (!text) {
		g_auto(GStrv) names = console_theme_names();
		g_autofree char *known = g_strjoinv(", ", names);
		return error_new(ERR_INVALID, "no theme is called \"%s\"; there are %s", name, known);
	}
	g_autoptr(YamlFile) file = nullptr;
	TRY(yaml_read(path, text, strlen(text), YAML_KUBECTL, &file));
	return read_roles(file, theme);
}

Error *theme_load(const char *name, Theme *out)
{
	g_autofree char *relative = g_strconcat(THEME_FOLDER, name, THEME_SUFFIX, nullptr);
	g_autofree char *path = file_config_path(relative);
	Theme theme = {};
	TRY(read_built_in("default", &theme));
	if (g_file_test(path, G_FILE_TEST_EXISTS)) {
		g_autoptr(YamlFile) file = nullptr;
		TRY(yaml_read_file(path, &file));
		TRY(read_roles(file, &theme));
	} else {
		TRY(read_built_in(name, &theme));
	}
	*out = theme;
	return nullptr;
}

static void add_name(GPtrArray *names, const char *file)
{
	if (!g_str_has_suffix(file, THEME_SUFFIX))
		return;
	g_autofree char *name = g_strndup(file, strlen(file) - strlen(THEME_SUFFIX));
	if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, nullptr))
		g_ptr_array_add(names, g_steal_pointer(&name));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char **console_theme_names()
{
	GPtrArray *names = g_ptr_array_new();
	for (const Asset *asset = assets; asset->name; asset++)
		if (g_str_has_prefix(asset->name, THEME_FOLDER))
			add_name(names, asset->name + strlen(THEME_FOLDER));
	g_autofree char *folder = file_config_path(THEME_FOLDER);
	g_autoptr(GDir) own = g_dir_open(folder, 0, nullptr);
	for (const char *file; own && (file = g_dir_read_name(own));)
		add_name(names, file);
	g_ptr_array_sort(names, compare_names);
	g_ptr_array_add(names, nullptr);
	return (char **)g_ptr_array_free(names, false);
}

/* Keeps the hue. A middle grey has none of the eight near it, and sets *faint. */
static int reduce_color(int color, bool *faint)
{
	if (color < FIRST_MIXED)
		return color == COLOR_UNSET ? color : color % BRIGHT;
	Rgb rgb = rgb_of(color);
	int most = MAX(rgb.red, MAX(rgb.green, rgb.blue)), least = MIN(rgb.red, MIN(rgb.green, rgb.blue));
	if (most == least) {
		*faint = most > 80 && most < 180;
		return most < 128 ? BLACK : WHITE;
	}
	int strong = least + (most - least) * 2 / 5;
	return (rgb.red > strong) | (rgb.green > strong) << 1 | (rgb.blue > strong) << 2;
}

Style style_in_eight_colors(Style style, const Style *text)
{
	bool faint = false, unused = false;
	style.foreground = reduce_color(style.foreground, &faint);
	style.background = reduce_color(style.background, &unused);
	if (!text)
		return style;
	if (style.background != COLOR_UNSET && style.background == text->background) {
		style.background = COLOR_UNSET;
		style.reverse = true;
	}
	int behind = style.background == COLOR_UNSET ? text->background : style.background;
	if (faint || (behind != COLOR_UNSET && style.foreground == behind)) {
		style.foreground = COLOR_UNSET;
		style.dim = true;
	}
	return style;
}
