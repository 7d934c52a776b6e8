#include "rules.h"

#include <slipway/base/text.h>

#include <string.h>

/* Past this many, only a first error is still worth keeping. */
constexpr int MAX_FINDINGS = 200;

void finding_free(Finding *finding)
{
	g_free(finding->path);
	g_free(finding->cause);
	g_free(finding);
}

static bool has_room(const GPtrArray *findings, Severity severity)
{
	if (findings->len < MAX_FINDINGS)
		return true;
	const Finding *last = findings->pdata[findings->len - 1];
	return severity < last->severity;
}

static void add_finding(const Origin *origin, Severity severity, int line, const char *path, const char *cause)
{
	g_autofree char *whole_path =
	    g_strconcat(origin->part ? origin->part : "", origin->part && *path ? ": " : "", path, nullptr);
	Finding *finding = g_new(Finding, 1);
	*finding = (Finding){ severity, origin->offset + (origin->packed ? 1 : line), text_sanitize(whole_path),
		                  text_sanitize(cause) };
	g_ptr_array_add(origin->findings, finding);
}

void origin_report(const Origin *origin, Severity severity, int line, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *cause = g_strdup_vprintf(fmt, args);
	va_end(args);
	if (has_room(origin->findings, severity))
		add_finding(origin, severity, line, "", cause);
}

YamlFile *origin_parse(const Origin *origin, const char *text, size_t length, YamlDialect dialect)
{
	g_autoptr(YamlFile) file = nullptr;
	g_autoptr(Error) err = yaml_read("", text, length, dialect, &file);
	if (err) {
		char *cause = nullptr;
		int line = (int)g_ascii_strtoll(err->message + 1, &cause, 10);
		origin_report(origin, FINDING_ERROR, line, "%s", cause + strspn(cause, ": "));
		return nullptr;
	}
	const cJSON *second = json_get(yaml_documents(file), "[1]");
	if (!second)
		return g_steal_pointer(&file);
	origin_report(origin, FINDING_ERROR, yaml_line(file, second), "a second document begins here; a machine takes one");
	return nullptr;
}

static void index_parents(GHashTable *parents, const cJSON *node)
{
	for (const cJSON *child = node->child; child; child = child->next) {
		g_hash_table_insert(parents, (void *)child, (void *)node);
		index_parents(parents, child);
	}
}

static void append_path(GString *path, GHashTable *parents, const cJSON *node)
{
	const cJSON *parent = g_hash_table_lookup(parents, node);
	if (!parent)
		return;
	append_path(path, parents, parent);
	if (cJSON_IsArray(parent)) {
		int index = 0;
		for (const cJSON *before = parent->child; before != node; before = before->next)
			index++;
		g_string_append_printf(path, "[%d]", index);
	} else if (!*node->string || strpbrk(node->string, "./ ")) {
		g_string_append_printf(path, "[%.60s]", node->string);
	} else {
		g_string_append_printf(path, "%s%.60s", path->len ? "." : "", node->string);
	}
}

void report(Checker *checker, Severity severity, const cJSON *node, const char *fmt, ...)
{
	if (!has_room(checker->origin->findings, severity))
		return;
	va_list args;
	va_start(args, fmt);
	g_autofree char *cause = g_strdup_vprintf(fmt, args);
	va_end(args);
	if (g_hash_table_size(checker->parents) == 0)
		index_parents(checker->parents, checker->root);
	g_autoptr(GString) path = g_string_new(nullptr);
	append_path(path, checker->parents, node);
	add_finding(checker->origin, severity, checker->file ? yaml_line(checker->file, node) : 0, path->str, cause);
}

const char *spelling_of(const Checker *checker, const cJSON *node)
{
	return checker->file ? yaml_spelling(checker->file, node) : nullptr;
}
