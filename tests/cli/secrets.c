/* Plants a token and a private key, runs every command and the console, and looks for both wherever they must not be.
 */
#include "../../src/cli/arguments.h"
#include "support/objects.h"
#include "support/sandbox.h"
#include "support/terminal.h"

#include <slipway/base/file.h>
#include <slipway/base/pki.h>
#include <slipway/base/yaml.h>
#include <slipway/operations/table.h>

#include <ftw.h>
#include <signal.h>
#include <sys/stat.h>

#define TOKEN "5eed5eed0planted0token0f00df00d5eed5eed0planted0token0f00df00d00"
#define GROUP "machinedeployment/harbour-md"

static KeyPair planted;
static GPtrArray *needles;
static GHashTable *commands_run;

/* The second line of a key's body: the first is alike in all keys of a type. */
static void look_for_key(const char *pem)
{
	g_auto(GStrv) lines = g_strsplit(pem, "\n", -1);
	g_ptr_array_add(needles, g_strndup(lines[2], 24));
	g_autofree char *encoded = g_base64_encode((const guchar *)pem, strlen(pem));
	g_ptr_array_add(needles, g_strndup(encoded + 132, 32));
}

static const char *find_needle(const char *text, size_t length)
{
	ARRAY_EACH(const char, needle, needles)
		if (memmem(text, length, needle, strlen(needle)))
			return needle;
	return nullptr;
}

static void assert_clean(const char *what, const char *text)
{
	if (find_needle(text, strlen(text)))
		fail_msg("%s shows %s:\n%s", what, find_needle(text, strlen(text)), text);
}

typedef enum { NOTHING_SECRET, ASKED_FOR_IT } Expected;

static void run_checked(int status, Expected expected, const char *const *args)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, "slipway", "--local", "--timeout", "120s", nullptr);
	g_strv_builder_addv(builder, (const char **)args);
	g_auto(GStrv) argv = g_strv_builder_end(builder);
	g_autofree char *line = g_strjoinv(" ", argv + 4);
	g_autoptr(Run) run = run_program((const char *const *)argv, nullptr);
	if (run->status != status)
		fail_msg("%s exited %d:\n%s%s", line, run->status, run->out, run->err);
	assert_clean(line, run->err);
	if (expected == NOTHING_SECRET)
		assert_clean(line, run->out);
	for (const Command *const *command = commands; *command; command++)
		if (g_str_has_prefix(line, (*command)->name))
			g_hash_table_add(commands_run, (void *)*command);
}
#define CLEAN(status, ...) run_checked(status, NOTHING_SECRET, ARGV(__VA_ARGS__))
#define REVEALING(...) run_checked(0, ASKED_FOR_IT, ARGV(__VA_ARGS__))

static const char *user_data_with_key(const char *name, const char *more)
{
	g_autoptr(cJSON) spec = json_from("{'files': [{'path': '/etc/planted.key', 'permissions': '0600'}]}");
	json_set(json_first(spec, "files"), "content", json_str(planted.key));
	g_autofree char *text = yaml_print(spec), *whole = g_strconcat(text, more, nullptr);
	return scratch_file(name, whole);
}

static const char *manifest_with_token()
{
	g_autoptr(YamlFile) example = nullptr;
	assert_ok(yaml_read_file(source_path("examples/cluster.yaml"), &example));
	g_autoptr(GString) text =
	    g_string_new("{apiVersion: v1, kind: Secret, metadata: {name: linode}, stringData: {apiToken: " TOKEN "}}\n");
	JSON_EACH(object, yaml_documents(example), "") {
		if (json_get(object, "spec.replicas"))
			json_set(object, "spec.replicas", json_int(1));
		if (object_is(object, KIND_LINODE_CLUSTER))
			json_set(object, "spec.credentialsRef.name", json_str("linode"));
		g_autofree char *printed = yaml_print(object);
		g_string_append_printf(text, "---\n%s", printed);
	}
	return scratch_file("cluster.yaml", text->str);
}

static void look_for_the_clusters_own_key()
{
	g_autoptr(Run) run = RUN("slipway", "--local", "get", "secret", "harbour-ca", "-o", "json");
	g_autoptr(cJSON) secret = nullptr;
	g_autoptr(GString) key = nullptr;
	assert_ok(json_parse(run->out, strlen(run->out), &secret));
	assert_ok(object_secret_value(secret, "tls.key", &key));
	look_for_key(key->str);
}

/* It stands in for the editor and for opa, and keeps its arguments where the last test looks. */
static void install_spy(const char *name, const char *action)
{
	g_autofree char *script =
	    g_strdup_printf("#!/bin/sh\necho \"$@\" >>'%s'\n%s\n", scratch_path("tmp/arguments"), action);
	assert_int_equal(chmod(scratch_file(name, script), 0700), 0);
}

static int start(void **state)
{
	needles = g_ptr_array_new_with_free_func(g_free);
	commands_run = g_hash_table_new(nullptr, nullptr);
	assert_ok(pki_signing_key(nullptr, &planted));
	look_for_key(planted.key);
	g_ptr_array_add(needles, g_strndup(TOKEN, 24));
	g_ptr_array_add(needles, g_base64_encode((const guchar *)TOKEN, 24));

	assert_int_equal(mkdir(scratch_path("tmp"), 0700), 0);
	g_setenv("TMPDIR", scratch_path("tmp"), true);
	install_spy("edit", "echo 'postKubeadmCommands: [date]' >>\"$1\"");
	g_setenv("EDITOR", scratch_path("edit"), true);
	g_autofree char *real_opa = g_find_program_in_path("opa"), *run_opa = g_strdup_printf("exec '%s' \"$@\"", real_opa);
	install_spy("opa", run_opa);
	g_autofree char *path = g_strconcat(scratch_path(""), ":", g_getenv("PATH"), nullptr);
	g_setenv("PATH", path, true);
	sandbox_start(state);
	sandbox_use_token(TOKEN);
	return 0;
}

static int stop(void **state)
{
	key_pair_clear(&planted);
	g_ptr_array_unref(needles);
	g_hash_table_unref(commands_run);
	return sandbox_stop(state);
}

TEST(building_and_changing_a_cluster_shows_neither)
{
	const char *manifest = manifest_with_token();
	CLEAN(0, "apply", "-f", manifest, "--dry-run");
	CLEAN(0, "apply", "-f", manifest, "-f", source_path("examples/bucket.yaml"), "--wait");
	look_for_the_clusters_own_key();
	CLEAN(0, "apply", "-f",
	      scratch_file("again.yaml",
	                   "{apiVersion: v1, kind: Secret, metadata: {name: linode}, stringData: {apiToken: " TOKEN
	                   ", more: " TOKEN "}}"));
	CLEAN(0, "user-data", "set", GROUP, "-f", user_data_with_key("first.yaml", ""), "--yes");
	CLEAN(0, "user-data", "edit", GROUP, "--yes");
	CLEAN(0, "user-data", "undo", GROUP, "--yes");
	CLEAN(0, "user-data", "get", GROUP);
	CLEAN(0, "scale", GROUP, "--replicas", "2", "--wait", "--yes");
	CLEAN(0, "endpoint", "set", "cluster/harbour", "--stable-address", "true", "--yes");
	CLEAN(0, "endpoint", "recreate", "cluster/harbour", "--yes");
	CLEAN(0, "reconcile", "cluster/harbour");
	CLEAN(0, "adopt", "cluster/harbour", "--yes");

	const char *answers =
	    scratch_file("answers.yaml", "{cloud: linode, name: quay, workers: 1, sshKey: none, allow: everyone}");
	CLEAN(0, "init", "--answers", answers, "--dry-run", "-o", "yaml");
	CLEAN(0, "init", "--answers", answers, "--yes");
	CLEAN(0, "delete", "cluster/quay", "--yes");
}

TEST(reading_shows_neither_unless_asked)
{
	for (const Table *const *table = tables; *table; table++)
		CLEAN(0, "get", (*table)->name, "--wide");
	CLEAN(0, "get", "secrets");
	CLEAN(0, "describe", "secret/linode");
	CLEAN(0, "describe", "secret/harbour-ca");
	CLEAN(0, "describe", GROUP);
	CLEAN(0, "why", "cluster/harbour", "-o", "json");
	CLEAN(0, "orphans");
	CLEAN(0, "endpoint", "show", "cluster/harbour");
	CLEAN(0, "diff", "cluster/harbour");
	CLEAN(0, "complete", "--", "--local", "get", "secret", "");
	CLEAN(1, "check",
	      scratch_file("check.yaml",
	                   "domain:\n  type: kubernetes\n  kubernetes-spec:\n    resources:\n"
	                   "      - {name: all, resource-rule: {version: v1, resource: secrets}}\n"
	                   "provider: {type: opa, opa-spec: {rego: \"package validate\\nvalidate := false\"}}\n"));
	CLEAN(0, "backup", scratch_path("backup.db"));
	CLEAN(1, "restore", scratch_path("backup.db"));
	REVEALING("kubeconfig", "harbour");
	REVEALING("join-command", "cluster/harbour");
}

TEST(errors_quote_neither)
{
	CLEAN(2, "apply", "-f", scratch_file("broken.yaml", "kind: Secret\nstringData:\n  apiToken: " TOKEN ": x\n"));
	CLEAN(2, "apply", "-f",
	      scratch_file("plain.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: " TOKEN "!}}"));
	CLEAN(2, "user-data", "set", GROUP, "-f", user_data_with_key("bad.yaml", "ntp: " TOKEN "\n"), "--yes");
	g_autofree char *quoted = g_strescape(planted.key, nullptr);
	g_autofree char *config = g_strdup_printf("#cloud-config\nwrite_files: \"%s\"\nusers: {" TOKEN ": 1\n", quoted);
	CLEAN(2, "user-data", "validate", scratch_file("cloud.yaml", config));
	CLEAN(2, "user-data", "render", scratch_path("cloud.yaml"));

	/* A cloud that repeats the token in its refusal. */
	sandbox_fault("{'status': 400, 'reason': 'not with " TOKEN "', 'times': -1}");
	CLEAN(1, "reconcile", "cluster/harbour");
	CLEAN(0, "describe", "linodecluster/harbour");
	Process *server = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(strstr(process_output(server), "not with"));
	assert_clean("serve", process_output(server));
	assert_int_equal(process_stop(server, SIGTERM), 0);
	g_hash_table_add(commands_run, (void *)command_named((char *[]){ (char *)"serve", nullptr }, &(int){}));
	sandbox_clear_faults();
}

TEST(the_console_shows_neither_unless_asked)
{
	for (const char *const *kind = ARGV("kubeadmconfigtemplates", "kubeadmconfigs", "secrets"); *kind; kind++) {
		Term *term = TERM(ARGV("slipway", "--local", *kind), .columns = 200, .rows = 200);
		assert_row(term, "▸", "harbour");
		for (int row = 0; row < 4; row++) {
			term_press(term, "y");
			assert_shows(term, "apiVersion:");
			term_press(term, "q");
			assert_hides(term, "apiVersion:");
			term_press(term, "j");
		}
		assert_clean(*kind, term_bytes(term));
		term_stop(term);
	}
}

static int check_file(const char *path, const struct stat *info, int type, struct FTW *)
{
	if (type != FTW_F)
		return 0;
	g_autoptr(GString) text = nullptr;
	assert_ok(file_read(path, 1 << 30, &text));
	if (strstr(path, "/store.db"))
		assert_int_equal(info->st_mode & 077, 0);
	else if (find_needle(text->str, text->len))
		fail_msg("%s holds %s", path, find_needle(text->str, text->len));
	return 0;
}

TEST(after_deleting_neither_is_in_the_journal_an_argument_or_a_leftover_file)
{
	CLEAN(1, "drain", "cluster/harbour", "--yes");
	CLEAN(0, "delete", "cluster/harbour", "--yes");
	CLEAN(0, "delete", "secret/linode", "--yes");
	CLEAN(0, "journal");
	CLEAN(0, "journal", "-o", "json");
	assert_contains(assert_run(0, "cat", scratch_path("tmp/arguments")), "eval");
	assert_int_equal(nftw(g_getenv("HOME"), check_file, 16, FTW_PHYS), 0);
	assert_int_equal(nftw(g_getenv("TMPDIR"), check_file, 16, FTW_PHYS), 0);
	for (const Command *const *command = commands; *command; command++)
		if (!g_hash_table_contains(commands_run, *command))
			fail_msg("this program must also run slipway %s", (*command)->name);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(building_and_changing_a_cluster_shows_neither),
		cmocka_unit_test(reading_shows_neither_unless_asked),
		cmocka_unit_test(errors_quote_neither),
		cmocka_unit_test(the_console_shows_neither_unless_asked),
		cmocka_unit_test(after_deleting_neither_is_in_the_journal_an_argument_or_a_leftover_file),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
