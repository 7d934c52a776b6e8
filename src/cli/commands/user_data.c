#include "../command.h"

#include <slipway/base/file.h>
#include <slipway/base/gzip.h>
#include <slipway/base/text.h>
#include <slipway/operations/user_data.h>

#include <string.h>
#include <unistd.h>

static const char *file_title(const char *path)
{
	return str_eq(path, "-") ? "standard input" : path;
}

static Error *read_given(const char *path, GString **out)
{
	Error *err = file_read(path, USERDATA_MAX_BYTES, out);
	if (err)
		err->kind = ERR_INVALID;
	return err;
}

static Error *read_file(const char *path, UserData **out)
{
	g_autoptr(GString) bytes = nullptr;
	TRY(read_given(path, &bytes));
	*out = userdata_read(file_title(path), bytes->str, bytes->len);
	return nullptr;
}

/* The findings have said why. */
static Error *invalid()
{
	return error_new(ERR_INVALID, "%s", "");
}

/* On a terminal, control characters in the data would be commands. */
static void print_text(const char *text, size_t length)
{
	if (!isatty(STDOUT_FILENO)) {
		fwrite(text, 1, length, stdout);
		return;
	}
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line && (**line || line[1]); line++) {
		g_autofree char *safe = text_sanitize(*line);
		puts(safe);
	}
}

static cJSON *verdict_json(const UserData *data, const GString *plain, const GString *packed)
{
	static const char *const severities[] = { [FINDING_ERROR] = "error",
		                                      [FINDING_WARNING] = "warning",
		                                      [FINDING_NOTE] = "note" };
	cJSON *verdict =
	    JSON_OBJECT({ "valid", json_bool(plain) }, { "format", json_str(userdata_format_name(data)) },
	                { "bytes", plain ? json_int(plain->len) : nullptr },
	                { "gzippedBytes", plain ? json_int(packed->len) : nullptr },
	                { "linodeLimit", json_int(USERDATA_LINODE_LIMIT) }, { "findings", cJSON_CreateArray() });
	ARRAY_EACH(const Finding, finding, userdata_findings(data))
		json_set(verdict, "findings[]",
		         JSON_OBJECT({ "severity", json_str(severities[finding->severity]) },
		                     { "line", json_int(finding->line) }, { "path", json_str(finding->path) },
		                     { "cause", json_str(finding->cause) }));
	return verdict;
}

static void add_verdict(Doc *doc, const char *title, const UserData *data, const GString *plain, const GString *packed)
{
	bool fits = MIN(plain->len, packed->len) <= USERDATA_LINODE_LIMIT;
	bool warned = userdata_first(data, FINDING_WARNING);
	g_autofree char *gzipped =
	    plain->len > USERDATA_LINODE_LIMIT ? g_strdup_printf(" (%zu gzipped)", packed->len) : g_strdup("");
	doc_add(doc, 0, fits && !warned ? TONE_GOOD : TONE_WARN, "%s: valid %s%s; %zu bytes%s, %s Linode's limit of %d",
	        title, userdata_format_name(data), warned ? ", with warnings" : "", plain->len, gzipped,
	        fits ? "within" : "over", USERDATA_LINODE_LIMIT);
}

static Error *validate(Invocation *call)
{
	g_autoptr(UserData) data = nullptr;
	g_autoptr(GString) plain = nullptr;
	TRY(read_file(call->args[0], &data));
	g_autoptr(Error) err = userdata_render(data, &plain);
	g_autoptr(GString) packed = plain ? gzip_pack(plain) : nullptr;
	if (call->output != OUTPUT_TABLE) {
		g_autoptr(cJSON) verdict = verdict_json(data, plain, packed);
		print_data(call, verdict);
		return err ? invalid() : nullptr;
	}
	g_autoptr(Doc) doc = doc_new();
	doc_add_findings(doc, data);
	if (plain)
		add_verdict(doc, file_title(call->args[0]), data, plain, packed);
	print_doc(err ? stderr : stdout, doc);
	return err ? invalid() : nullptr;
}

static Error *render(Invocation *call)
{
	g_autoptr(UserData) data = nullptr;
	g_autoptr(GString) bytes = nullptr;
	g_autoptr(Doc) doc = doc_new();
	TRY(read_file(call->args[0], &data));
	doc_add_findings(doc, data);
	print_doc(stderr, doc);
	if (userdata_first(data, FINDING_ERROR))
		return invalid();
	if (flag_value(call, "hostname"))
		userdata_set_hostname(data, flag_value(call, "hostname"));
	TRY(userdata_render(data, &bytes));
	print_text(bytes->str, bytes->len);
	return nullptr;
}

static Error *get(Invocation *call)
{
	g_autofree Ref *target = nullptr;
	g_autofree char *text = nullptr, *origin = nullptr;
	TRY(request_target(call->request, call->args[0], &target));
	TRY(user_data_get(call->request, *target, &text, &origin));
	g_autofree char *shown = flag_set(call, "show-secrets") ? g_strdup(text) : text_redact(text);
	request_say(call->request, TONE_DIM, "%s%s", origin,
	            str_eq(shown, text) ? "" : ", with keys and tokens masked: --show-secrets prints them");
	print_text(shown, strlen(shown));
	return nullptr;
}

static Error *edit(Invocation *call)
{
	return run_on_target(call, user_data_edit);
}

static Error *set(Invocation *call)
{
	const char *path = flag_value(call, "filename");
	g_autofree Ref *target = nullptr;
	g_autoptr(GString) bytes = nullptr;
	if (!path || flag_values(call, "filename")->len > 1)
		return error_new(ERR_INVALID, "name one file with -f FILE, or standard input with -f -");
	TRY(read_given(path, &bytes));
	TRY(request_target(call->request, call->args[0], &target));
	return user_data_set(call->request, *target, file_title(path), bytes);
}

static Error *undo(Invocation *call)
{
	return run_on_target(call, user_data_undo);
}

const Command user_data_validate_command = {
	.name = "user-data validate",
	.usage = "FILE",
	.summary = "Check cloud-config, Ignition or a script",
	.help =
	    "Gives the line, path and cause of each error and likely mistake, and the size against Linode's limit. It takes "
	    "cloud-config (also jinja, multipart or gzipped), scripts, and Ignition 2.3 and 3.0 to 3.6 as JSON or YAML. "
	    "Invalid data exits 2; warnings do not.",
	.examples = (const char *const[]){ "slipway user-data validate worker.yaml",
	                                   "slipway user-data validate - -o json <node.ign", nullptr },
	.min_args = 1,
	.max_args = 1,
	.run = validate,
};

const Command user_data_render_command = {
	.name = "user-data render",
	.usage = "FILE",
	.summary = "Print user-data as a machine would read it",
	.help = "Validates it, then prints Ignition as JSON with data URLs, and any other format as it is.",
	.examples =
	    (const char *const[]){ "slipway user-data render worker.yaml --hostname worker-1 >worker-1.ign", nullptr },
	.flags =
	    (const Flag[]){ { "hostname", 0, "NAME", "Name the machine, unless the data does so or is only text" }, {} },
	.min_args = 1,
	.max_args = 1,
	.run = render,
};

const Command user_data_get_command = {
	.name = "user-data get",
	.usage = "KIND/NAME",
	.summary = "Print the user-data of a cluster, node group, machine or Secret",
	.help =
	    "Finds where the data comes from, and prints it decoded: a KubeadmConfig spec, cloud-config, or Ignition as "
	    "YAML. Private keys and tokens are masked.",
	.examples = (const char *const[]){ "slipway user-data get md/edge-workers -n shop", nullptr },
	.flags = (const Flag[]){ { "show-secrets", 0, nullptr, "Print private keys and tokens too" }, {} },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SNAPSHOT,
	.run = get,
};

const Command user_data_edit_command = {
	.name = "user-data edit",
	.usage = "KIND/NAME",
	.summary = "Edit user-data in your editor",
	.help =
	    "Opens it in $VISUAL or $EDITOR, validates it, shows the difference and which machines it replaces, and asks. "
	    "If it is not saved, for any reason, your text is kept in a file and the message says where.",
	.examples = (const char *const[]){ "slipway user-data edit md/edge-workers -n shop", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = edit,
};

const Command user_data_set_command = {
	.name = "user-data set",
	.usage = "KIND/NAME -f FILE",
	.summary = "Replace user-data with a file's",
	.help = "As edit, from a file in the form that get prints. Data with warnings needs --allow warnings.",
	.examples = (const char *const[]){ "slipway user-data set md/edge-workers -f worker.yaml --dry-run", nullptr },
	.flags = (const Flag[]){ { "filename", 'f', "FILE", "The new user-data, or - for standard input" }, {} },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = set,
};

const Command user_data_undo_command = {
	.name = "user-data undo",
	.usage = "KIND/NAME",
	.summary = "Take back the last change to user-data",
	.help =
	    "Finds the latest edit or set in your journal, shows what going back would do, and asks. Run it again to go "
	    "back further.",
	.examples = (const char *const[]){ "slipway user-data undo md/edge-workers -n shop", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = undo,
};
