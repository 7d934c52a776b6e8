#include <slipway/base/file.h>
#include <slipway/operations/editor.h>

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* With nobody to ask, the editor is a script, which may never get it right. */
constexpr int UNATTENDED_TRIES = 3;

typedef struct {
	Request *request;
	const char *path;
	GString *text; /* as last read */
} Draft;

static const char *editor_command()
{
	const char *visual = g_getenv("VISUAL"), *editor = g_getenv("EDITOR");
	return !str_empty(visual) ? visual : !str_empty(editor) ? editor : "vi";
}

/* An editor that is not known might take "+12" for a file. */
static void add_place(GStrvBuilder *argv, const char *path, int line)
{
	static const char *const with_plus[] = { "vi",    "vim",   "nvim",        "gvim",   "vis",    "nano",
		                                     "pico",  "micro", "kak",         "joe",    "mg",     "ne",
		                                     "emacs", "gedit", "emacsclient", "editor", "mcedit", nullptr };
	static const char *const with_colon[] = { "code", "codium", "hx", "subl", "zed", nullptr };
	g_autofree char *first = g_strndup(editor_command(), strcspn(editor_command(), " "));
	g_autofree char *program = g_path_get_basename(first);
	g_autofree char *plus = g_strdup_printf("+%d", line), *place = g_strdup_printf("%s:%d", path, line);
	if (line && g_strv_contains(with_plus, program))
		g_strv_builder_add(argv, plus);
	if (line && g_strv_contains(with_colon, program) && g_str_has_prefix(program, "cod"))
		g_strv_builder_add(argv, "--goto");
	g_strv_builder_add(argv, line && g_strv_contains(with_colon, program) ? place : path);
}

/* A job's thread blocks signals, and the editor needs Ctrl-Z, a resize and a hang-up. */
static void unblock_signals(void *)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, nullptr);
}

static void lend_terminal(const Face *face, bool lend)
{
	if (face->lend_terminal)
		face->lend_terminal(lend, face->data);
}

static Error *spawn_editor(const Draft *draft, int line)
{
	/* As git reads it: the variable is shell text, and the path is an argument. */
	g_autofree char *script = g_strconcat(editor_command(), " \"$@\"", nullptr);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, "/bin/sh", "-c", script, "sh", nullptr);
	add_place(builder, draft->path, line);
	g_auto(GStrv) argv = g_strv_builder_end(builder);
	GError *failure = nullptr;
	int status = 0;
	lend_terminal(draft->request->face, true);
	bool ended_well = g_spawn_sync(nullptr, argv, nullptr, G_SPAWN_CHILD_INHERITS_STDIN, unblock_signals, nullptr,
	                               nullptr, nullptr, &status, &failure) &&
	                  g_spawn_check_wait_status(status, &failure);
	lend_terminal(draft->request->face, false);
	return ended_well ? nullptr : error_wrap(error_from_glib(ERR_FAILED, failure), "the editor, %s", editor_command());
}

static Error *edit_once(Draft *draft, int line, bool *changed)
{
	g_autoptr(Error) failed = spawn_editor(draft, line);
	g_autoptr(GString) before = g_steal_pointer(&draft->text);
	TRY(file_read(draft->path, YAML_MAX_BYTES, &draft->text));
	*changed = !g_string_equal(before, draft->text);
	return failed ? g_steal_pointer(&failed) : request_wait(draft->request, 0);
}

static bool reopens(const Draft *draft, const Error *refusal, int line, bool worth_another_try)
{
	const Face *face = draft->request->face;
	g_autoptr(Doc) body = doc_new();
	doc_mark(body, 0, TONE_BAD, "%s", refusal->message);
	if (!face->ask) {
		if (worth_another_try)
			request_show(draft->request, body);
		return worth_another_try;
	}
	g_autofree char *title = line ? g_strdup_printf("Edit it again, at line %d?", line) : g_strdup("Edit it again?");
	g_autoptr(Error) declined = face->ask(face->data, &(Question){ .title = title, .body = body });
	return !declined;
}

static Error *edit_until_accepted(Draft *draft, const char *original, EditFn *accept, void *data)
{
	g_autofree char *name = g_path_get_basename(draft->path);
	for (int tries = 1, line = 0;; tries++) {
		bool changed = false;
		TRY(edit_once(draft, line, &changed));
		if (str_eq(draft->text->str, original)) {
			request_say(draft->request, TONE_PLAIN, "Nothing was changed.");
			return nullptr;
		}
		line = 0;
		g_autoptr(Error) refusal = accept(draft->request, name, draft->text, &line, data);
		if (!error_is(refusal, ERR_INVALID) || !reopens(draft, refusal, line, changed && tries < UNATTENDED_TRIES))
			return g_steal_pointer(&refusal);
	}
}

static void mention_earlier_drafts(Request *request, const char *drafts, const char *name)
{
	g_autoptr(GDir) listing = g_dir_open(drafts, 0, nullptr);
	for (const char *entry; listing && (entry = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(drafts, entry, name, nullptr);
		if (g_file_test(path, G_FILE_TEST_EXISTS))
			request_say(request, TONE_WARN, "An earlier edit that was never saved is kept in %s", path);
	}
}

/* An editor that is hung up on leaves what was not yet saved in a file of its own, beside ours. */
static bool holds_other_files(const char *directory)
{
	g_autoptr(GDir) listing = g_dir_open(directory, 0, nullptr);
	return listing && g_dir_read_name(listing) && g_dir_read_name(listing);
}

/* An editor's backups may hold secrets too. */
static void remove_directory(const char *directory)
{
	g_autoptr(GDir) listing = g_dir_open(directory, 0, nullptr);
	for (const char *entry; listing && (entry = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(directory, entry, nullptr);
		unlink(path);
	}
	rmdir(directory);
}

Error *editor_run(Request *request, const char *name, const char *text, EditFn *accept, void *data)
{
	g_autofree char *safe_name =
	    g_strcanon(g_strndup(name, NAME_MAX - 16), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');
	g_autofree char *drafts = file_state_path("drafts"), *directory = g_build_filename(drafts, "XXXXXX", nullptr);
	mention_earlier_drafts(request, drafts, safe_name);
	TRY(file_make_parent(directory));
	if (!g_mkdtemp(directory))
		return error_new(ERR_FAILED, "make a directory in %s: %s", drafts, g_strerror(errno));
	g_autofree char *path = g_build_filename(directory, safe_name, nullptr);
	TRY(file_create_private(path, text, strlen(text)));

	Draft draft = { .request = request, .path = path, .text = g_string_new(text) };
	Error *err = edit_until_accepted(&draft, text, accept, data);
	g_autoptr(GString) last = draft.text;
	bool written = !last || !str_eq(last->str, text);
	if (err && g_file_test(path, G_FILE_TEST_EXISTS) && (written || holds_other_files(directory)))
		return error_hint(err, "Your text is kept in %s", path);
	if (!err && written && request->options.dry_run)
		request_say(request, TONE_PLAIN, "Your text is kept in %s", path);
	else
		remove_directory(directory);
	return err;
}
