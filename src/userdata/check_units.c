/* systemd units, as Ignition parses them. */
#include "formats.h"

constexpr int LONGEST_LINE = 2047;

/* Null when the line is fine. */
static const char *line_problem(const char *line, bool *in_section)
{
	const char *close = strchr(line, ']');
	if (*line == '[') {
		*in_section = true;
		return !close     ? "the section's name has no closing bracket"
		       : close[1] ? "text follows the section's name"
		                  : nullptr;
	}
	if (!*line || *line == '#' || *line == ';')
		return nullptr;
	return *in_section && !strchr(line, '=') ? "expected Name=value" : nullptr;
}

static void check_unit_text(Checker *checker, const cJSON *node, const cJSON *)
{
	g_auto(GStrv) lines = g_strsplit(node->valuestring, "\n", -1);
	bool in_section = false, continued = false;
	for (int i = 0; lines[i]; i++) {
		const char *problem =
		    strlen(lines[i]) > LONGEST_LINE ? "longer than the 2,048 bytes that systemd reads" : nullptr;
		bool continues = g_str_has_suffix(lines[i], "\\");
		const char *line = g_strstrip(lines[i]);
		if (!problem && !continued)
			problem = line_problem(line, &in_section);
		if (problem) {
			report(checker, FINDING_ERROR, node, "line %d of the unit: %s", i + 1, problem);
			return;
		}
		if (!in_section && !continued && *line && !strchr("#;", *line))
			report(checker, FINDING_WARNING, node, "line %d of the unit is in no section, so it is ignored", i + 1);
		continued = continues;
	}
}

static void check_install_section(Checker *checker, const cJSON *unit, const cJSON *)
{
	const char *contents = json_get_str(unit, "contents", "");
	if (json_get_bool(unit, "enabled", false) && *contents && !strstr(contents, "[Install]"))
		report(checker, FINDING_WARNING, json_get(unit, "enabled"),
		       "does nothing, since the unit has no [Install] section");
}

static void check_unit_paths(Checker *checker, const cJSON *root, const cJSON *)
{
	g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	JSON_EACH(unit, root, "systemd.units") {
		const char *name = json_get_str(unit, "name", "");
		if (is_set(json_get(unit, "contents")))
			g_hash_table_add(paths, g_strconcat("/etc/systemd/system/", name, nullptr));
		JSON_EACH(dropin, unit, "dropins")
			if (is_set(json_get(dropin, "contents")))
				g_hash_table_add(
				    paths, g_strconcat("/etc/systemd/system/", name, ".d/", json_get_str(dropin, "name", ""), nullptr));
	}
	JSON_EACH(list, root, "storage")
		JSON_EACH(node, list, "")
			if (g_hash_table_contains(paths, json_get_str(node, "path", "")))
				report(checker, FINDING_ERROR, json_get(node, "path"), "a unit or drop-in is written to the same path");
}

const Check unit_checks[] = {
	{ "unit_text", check_unit_text },
	{ "install_section", check_install_section },
	{ "unit_paths", check_unit_paths },
	{},
};
