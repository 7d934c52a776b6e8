/* Ignition's paths, modes, partitions and volumes. */
#include "formats.h"

constexpr int MAX_PARTITIONS = 1024;

static void check_clean_path(Checker *checker, const cJSON *node, const cJSON *)
{
	const char *path = node->valuestring;
	g_autofree char *closed = g_strconcat(path, "/", nullptr);
	if (*path != '/')
		report(checker, FINDING_ERROR, node, "expected an absolute path");
	else if (path[1] && (strstr(closed, "//") || strstr(closed, "/./") || strstr(closed, "/../")))
		report(checker, FINDING_ERROR, node, "a path may not end in a slash, or hold //, /. or /..");
}

static bool is_usual_in_octal(int64_t digits)
{
	static const int usual[] = { 400, 440, 444, 500, 550, 555, 600, 640, 644,  660,  664,  666,
		                         700, 711, 744, 750, 755, 770, 775, 777, 1777, 2755, 2775, 4755 };
	for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
		if (usual[i] == digits)
			return true;
	return false;
}

static void check_mode(Checker *checker, const cJSON *node, const cJSON *)
{
	int64_t mode = json_get_int(node, "", -1);
	bool in_range = mode >= 0 && mode <= 07777;
	if (!spelling_of(checker, node) && checker->file && is_usual_in_octal(mode)) {
		g_autofree char *octal = g_strdup_printf("0%d", (int)mode);
		g_autofree char *decimal = g_strdup_printf("%d", (int)g_ascii_strtoll(octal, nullptr, 8));
		report(checker, in_range ? FINDING_WARNING : FINDING_ERROR, node,
		       "%d is decimal, and means %#o; for rwx bits of %d write %s", (int)mode, (int)mode, (int)mode,
		       checker->is_json ? decimal : octal);
	} else if (!in_range) {
		report(checker, FINDING_ERROR, node, "expected a mode from 0 to 07777, which is 4095");
	} else if (mode > 0777 && checker->version >= 3 && checker->version < 3.6) {
		report(checker, FINDING_WARNING, node, "setuid, setgid and sticky bits are ignored before version 3.6.0");
	}
}

static GHashTable *index_paths(const cJSON *storage, const char *list)
{
	GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(node, storage, list)
		g_hash_table_add(index, (void *)json_get_str(node, "path", ""));
	return index;
}

static bool passes_through(GHashTable *links, const char *path)
{
	g_autofree char *parent = g_strndup(path, PATH_MAX);
	for (char *slash; (slash = strrchr(parent, '/')) && slash > parent;) {
		*slash = '\0';
		if (g_hash_table_contains(links, parent))
			return true;
	}
	return false;
}

static void check_hard_link(Checker *checker, const cJSON *link, GHashTable *directories)
{
	const char *target = json_get_str(link, "target", "");
	g_autofree char *clean = *target == '/' ? g_canonicalize_filename(target, "/") : nullptr;
	if (clean && g_hash_table_contains(directories, clean))
		report(checker, FINDING_ERROR, link, "a hard link cannot point at a directory");
	if (is_set(json_get(link, "user")) || is_set(json_get(link, "group")))
		report(checker, FINDING_WARNING, link, "a hard link's user and group are ignored");
}

static void check_whole_disks(Checker *checker, const cJSON *storage)
{
	g_autoptr(GHashTable) partitioned = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(disk, storage, "disks")
		if (json_count(disk, "partitions") > 0)
			g_hash_table_add(partitioned, (void *)json_get_str(disk, "device", ""));
	JSON_EACH(filesystem, storage, "filesystems")
		if (g_hash_table_contains(partitioned, json_get_str(filesystem, "device", "")))
			report(checker, FINDING_WARNING, filesystem, "this would overwrite the partitions made on the same disk");
}

static void check_node_paths(Checker *checker, const cJSON *storage, const cJSON *)
{
	g_autoptr(GHashTable) links = index_paths(storage, "links"), directories = index_paths(storage, "directories");
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	static const char *const lists[] = { "files", "directories", "links" };
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		JSON_EACH(node, storage, lists[i]) {
			const cJSON *path = json_get(node, "path");
			if (!cJSON_IsString(path))
				continue;
			if (!g_hash_table_add(seen, path->valuestring))
				report(checker, FINDING_ERROR, path, "another file, directory or link has the same path");
			if (passes_through(links, path->valuestring))
				report(checker, FINDING_ERROR, path, "passes through a link that this configuration makes");
		}
	JSON_EACH(link, storage, "links")
		if (json_get_bool(link, "hard", false))
			check_hard_link(checker, link, directories);
	check_whole_disks(checker, storage);
}

static bool overlap(const cJSON *a, const cJSON *b)
{
	double a_start = json_get_double(a, "startMiB", 0), b_start = json_get_double(b, "startMiB", 0);
	if (a_start == 0 || b_start == 0 || !json_get(a, "sizeMiB") || !json_get(b, "sizeMiB"))
		return false;
	return a_start < b_start + MAX(json_get_double(b, "sizeMiB", 0), 1) &&
	       b_start < a_start + MAX(json_get_double(a, "sizeMiB", 0), 1);
}

static const char *partition_clash(const cJSON *a, const cJSON *b)
{
	if (json_get_int(a, "number", 0) && json_get_int(a, "number", 0) == json_get_int(b, "number", 0))
		return "has the number of";
	if (json_is(a, "label", json_get_str(b, "label", nullptr)))
		return "has the label of";
	return overlap(a, b) ? "overlaps" : nullptr;
}

static void check_partition(Checker *checker, const cJSON *partition, const cJSON *first)
{
	bool described = json_get(partition, "label") || json_get(partition, "startMiB") ||
	                 json_get(partition, "sizeMiB") || is_set(json_get(partition, "guid")) ||
	                 is_set(json_get(partition, "typeGuid"));
	if (!json_get_bool(partition, "shouldExist", true) && described)
		report(checker, FINDING_ERROR, partition, "a partition that should not exist is named by its number alone");
	if (checker->version >= 3 && !json_get_int(partition, "number", 0) && !json_get(partition, "label"))
		report(checker, FINDING_ERROR, partition, "a number or a label is required");
	for (const cJSON *earlier = first; earlier != partition; earlier = earlier->next) {
		const char *clash = partition_clash(partition, earlier);
		if (clash) {
			report(checker, FINDING_ERROR, partition, "%s an earlier partition", clash);
			return;
		}
	}
}

static void check_partitions(Checker *checker, const cJSON *list, const cJSON *)
{
	if (cJSON_GetArraySize(list) > MAX_PARTITIONS) {
		report(checker, FINDING_ERROR, list, "more than the limit of %d partitions", MAX_PARTITIONS);
		return;
	}
	bool deletes = false, numbers_itself = false;
	JSON_EACH(partition, list, "") {
		check_partition(checker, partition, list->child);
		deletes |= !json_get_bool(partition, "shouldExist", true);
		numbers_itself |= json_get_int(partition, "number", 0) == 0;
	}
	if (deletes && numbers_itself)
		report(checker, FINDING_ERROR, list, "where a partition should not exist, every partition needs a number");
}

static void check_spares(Checker *checker, const cJSON *raid, const cJSON *)
{
	static const char *const without_redundancy[] = { "linear", "raid0", "0", "stripe", nullptr };
	if (json_get_int(raid, "spares", 0) && g_strv_contains(without_redundancy, json_get_str(raid, "level", "")))
		report(checker, FINDING_ERROR, json_get(raid, "spares"), "this level has no spares");
}

static void check_unlocking(Checker *checker, const cJSON *luks, const cJSON *)
{
	if (json_get_int(luks, "clevis.threshold", 0) && is_set(json_get(luks, "clevis.custom")))
		report(checker, FINDING_ERROR, json_get(luks, "clevis.threshold"), "cannot be used with custom");
	if (checker->version >= 3.5 && json_get_bool(luks, "cex.enabled", false) &&
	    (is_set(json_get(luks, "clevis")) || is_set(json_get(luks, "keyFile"))))
		report(checker, FINDING_ERROR, json_get(luks, "cex"), "cannot be used with clevis or keyFile");
}

static void check_label_length(Checker *checker, const cJSON *filesystem, const cJSON *rule)
{
	const char *format = json_get_str(filesystem, "format", "");
	const cJSON *longest = json_member(rule_word(checker, rule, "longest_label"), format);
	if (longest && (int)strlen(json_get_str(filesystem, "label", "")) > longest->valueint)
		report(checker, FINDING_ERROR, json_get(filesystem, "label"), "%s allows at most %d bytes", format,
		       longest->valueint);
}

const Check storage_checks[] = {
	{ "clean_path", check_clean_path },
	{ "mode", check_mode },
	{ "node_paths", check_node_paths },
	{ "partitions", check_partitions },
	{ "spares", check_spares },
	{ "unlocking", check_unlocking },
	{ "label_length", check_label_length },
	{},
};
