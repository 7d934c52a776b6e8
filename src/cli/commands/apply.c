#include "../command.h"

#include <slipway/operations/apply.h>
#include <slipway/operations/reconcile.h>

static int compare_paths(const void *a, const void *b)
{
	return g_strcmp0(*(const char *const *)a, *(const char *const *)b);
}

/* The path itself, or the manifests in it if it is a directory. */
static GPtrArray *paths_in(const char *path)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) directory = g_dir_open(path, 0, nullptr);
	if (!directory)
		g_ptr_array_add(paths, g_strdup(path));
	for (const char *name; directory && (name = g_dir_read_name(directory));)
		if (g_str_has_suffix(name, ".yaml") || g_str_has_suffix(name, ".yml") || g_str_has_suffix(name, ".json"))
			g_ptr_array_add(paths, g_build_filename(path, name, nullptr));
	g_ptr_array_sort(paths, compare_paths);
	return paths;
}

static Error *read_files(const Invocation *call, GPtrArray *files)
{
	if (!flag_values(call, "filename"))
		return error_new(ERR_INVALID, "usage: slipway apply -f FILE");
	ARRAY_EACH(const char, given, flag_values(call, "filename")) {
		g_autoptr(GPtrArray) paths = paths_in(given);
		ARRAY_EACH(const char, path, paths) {
			YamlFile *file = nullptr;
			Error *err = yaml_read_file(path, &file);
			if (err) {
				err->kind = ERR_INVALID;
				return error_hint(err, "Nothing was applied.");
			}
			g_ptr_array_add(files, file);
		}
	}
	return nullptr;
}

static Error *run(Invocation *call)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)yaml_file_free);
	g_autoptr(GPtrArray) managed = g_ptr_array_new_with_free_func(g_free);
	TRY(read_files(call, files));
	TRY(apply_files(call->request, files, managed));
	g_ptr_array_set_size(files, 0);
	if (call->request_options.dry_run)
		return reconcile_until_ready(call->request, managed);
	if (!flag_set(call, "wait")) {
		if (managed->len)
			request_say(call->request, TONE_DIM,
			            "The core builds these in the console, in slipway serve, or here with --wait.");
		return nullptr;
	}
	TRY(reconcile_until_ready(call->request, managed));
	if (managed->len)
		request_say(call->request, TONE_GOOD, "Ready");
	else
		request_say(call->request, TONE_DIM, "slipway runs none of these, so there is nothing to wait for.");
	return nullptr;
}

const Command apply_command = {
	.name = "apply",
	.usage = "-f FILE [--wait]",
	.summary = "Create or update objects",
	.help =
	    "Applies YAML or JSON manifests. Every document is checked first, by the store too; if one is at fault, "
	    "none is applied. What it creates is managed by slipway, unless an upstream controller is installed to run it.",
	.examples = (const char *const[]){ "slipway apply -f cluster.yaml --wait",
	                                   "slipway --local apply -f manifests/ --dry-run", nullptr },
	.flags =
	    (const Flag[]){
	        { "filename", 'f', "FILE", "A file, a directory, or - for standard input; may be repeated" },
	        { "wait", 0, nullptr, "Run the core until the objects are ready" },
	        {},
	    },
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};
