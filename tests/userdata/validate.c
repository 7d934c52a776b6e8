/* Validating and rendering user-data, beside the real ignition-validate and cloud-init schema. */
#include "support/process.h"

#include <slipway/base/file.h>
#include <slipway/base/gzip.h>
#include <slipway/base/yaml.h>
#include <slipway/userdata/userdata.h>

#include <string.h>

static UserData *read_text(const char *text)
{
	return userdata_read("f", text, strlen(text));
}

static char *findings_of(const UserData *data)
{
	GString *all = g_string_new(nullptr);
	ARRAY_EACH(const Finding, finding, userdata_findings(data)) {
		g_autofree char *line = userdata_describe(data, finding);
		g_string_append_printf(all, "%s\n", line);
	}
	return g_string_free(all, false);
}

static char *render(const UserData *data)
{
	GString *bytes = nullptr;
	assert_ok(userdata_render(data, &bytes));
	return g_string_free(bytes, false);
}

static bool ignition_accepts(const char *json)
{
	g_autoptr(Run) run = RUN("ignition-validate", scratch_file("config.ign", json));
	assert_in_range(run->status, 0, 1);
	return run->status == 0;
}

/* Debian's validator is older than the rest. */
static bool ignition_knows(const UserData *data)
{
	const char *name = userdata_format_name(data);
	return strcmp(name, "Ignition 3.0.0") >= 0 && strcmp(name, "Ignition 3.3.0") <= 0;
}

/* Each case is the text, or Ignition's sections, and the one finding that it has, if any. */
TEST(each_rule_gives_its_line_path_and_cause)
{
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(yaml_read_file(source_path("tests/data/user-data/cases.yaml"), &file));
	JSON_EACH(row, yaml_documents(file)->child, "") {
		g_autoptr(cJSON) config = JSON_OBJECT({ "ignition.version", json_str(json_get_str(row, "version", "3.3.0")) });
		if (json_get(row, "config"))
			json_merge(&config, json_get(row, "config"));
		g_autofree char *json = json_print(config);
		const char *text = json_get_str(row, "text", json), *expected = json_get_str(row, "finds", "");
		g_autoptr(UserData) data = read_text(text);
		g_autofree char *found = findings_of(data);
		if (userdata_findings(data)->len != (*expected != '\0') || !strstr(found, expected))
			fail_msg("%s\nexpected: %s\nfound: %s", text, expected, found);
		bool valid = !userdata_first(data, FINDING_ERROR);
		if (text == json && ignition_knows(data) && !json_get(row, "newer") && ignition_accepts(json) != valid)
			fail_msg("ignition-validate disagrees on %s", json);
	}
}

static void check_sample(const char *path, bool valid)
{
	g_autoptr(GString) bytes = nullptr;
	assert_ok(file_read(path, USERDATA_MAX_BYTES, &bytes));
	g_autoptr(UserData) data = userdata_read(path, bytes->str, bytes->len);
	if (valid == (userdata_first(data, FINDING_ERROR) != nullptr))
		fail_msg("%s should be %s", path, valid ? "valid" : "invalid");
	if (!valid)
		return;
	g_autofree char *rendered = render(data), *editable = userdata_editable(data);
	assert_string_equal(rendered, bytes->str);

	g_autoptr(UserData) edited = read_text(editable);
	g_autofree char *saved = render(edited);
	g_autoptr(UserData) reread = read_text(saved);
	g_autofree char *again = userdata_editable(reread);
	if (!strstr(path, "inline-key"))
		assert_string_equal(again, editable);
	assert_true(!ignition_knows(data) || ignition_accepts(saved));
}

TEST(samples_are_judged_as_upstream_judges_them_and_survive_editing)
{
	check_sample(source_path("examples/user-data/cloud-config.yaml"), true);
	for (int valid = 0; valid <= 1 && shared_path("upstream/user-data"); valid++) {
		const char *directory = shared_path(valid ? "upstream/user-data/valid" : "upstream/user-data/invalid");
		g_autoptr(GDir) listing = g_dir_open(directory, 0, nullptr);
		for (const char *name; (name = g_dir_read_name(listing));) {
			g_autofree char *path = g_build_filename(directory, name, nullptr);
			check_sample(path, valid || g_str_has_prefix(name, "migr") || g_str_has_prefix(name, "doc-archive"));
		}
	}
}

TEST(ignition_is_written_as_yaml_and_encoded_last)
{
	g_autoptr(UserData) data = read_text("# a comment\nignition: {version: 3.3.0}\nstorage:\n  files:\n"
	                                     "  - {path: /a, mode: 0600, contents: {inline: \"a b\\n\"}}\n"
	                                     "  - {path: /b, append: [{inline: '{\"é\": \"#%\"}'}]}\n"
	                                     "  - {path: /c, contents: {inline: packed, compression: gzip}}\n");
	userdata_set_hostname(data, "node-1\", \"x");
	g_autofree char *json = render(data);
	assert_contains(json, "{\"path\":\"/a\",\"mode\":384,\"contents\":{\"source\":\"data:,a%20b%0A\"}}");
	assert_contains(json, "{\"source\":\"data:;base64,eyLDqSI6ICIjJSJ9\"}");
	assert_contains(json, "data:,node-1%22%2C%20%22x%0A");
	assert_true(ignition_accepts(json));

	g_autoptr(UserData) back = read_text(json);
	g_autofree char *yaml = userdata_editable(back);
	assert_contains(yaml, "    mode: 0600\n    contents:\n      inline: |\n        a b\n");
	assert_contains(yaml, "inline: packed\n      compression: gzip\n");

	g_autoptr(Run) run = RUN("slipway", "user-data", "render", source_path("examples/user-data/ignition.yaml"));
	assert_string_equal(run->err, "");
	assert_true(ignition_accepts(run->out));
}

TEST(cloud_init_accepts_what_is_rendered)
{
	g_autoptr(GString) text = nullptr;
	assert_ok(file_read(source_path("examples/user-data/cloud-config.yaml"), USERDATA_MAX_BYTES, &text));
	g_string_replace(text, "write_files:\n", "write_files:\n  - {path: /b, content: !!binary /w==}\n", 1);
	g_autoptr(UserData) data = read_text(text->str);
	userdata_set_hostname(data, "12:30");
	g_autofree char *rendered = render(data);
	assert_contains(rendered, "\nhostname: \"12:30\"\n");
	assert_contains(rendered, "content: /w==\n  encoding: base64\n");
	assert_contains(assert_run(0, "cloud-init-schema", scratch_file("config.yaml", rendered)), "Valid cloud-config");
}

static const BootScript boot_script = { "/etc/ours.sh", "#!/bin/sh\necho 'ours'\n", "ours.service",
	                                    "[Service]\nExecStart=/etc/ours.sh\n[Install]\nWantedBy=multi-user.target\n" };

/* What is rendered must itself be free of mistakes. */
static const char *with_boot_script(const char *text)
{
	g_autoptr(UserData) data = read_text(text);
	assert_ok(userdata_add_boot_script(data, &boot_script));
	g_autofree char *rendered = render(data);
	g_autoptr(UserData) again = read_text(rendered);
	assert_ok(userdata_check(again));
	assert_null(userdata_first(again, FINDING_WARNING));
	return str_intern(rendered);
}

/* The type and content of each part, by the parser that cloud-init uses. */
static const char *mime_parts(const char *message)
{
	return assert_run(
	    0, "python3", "-c",
	    "import email, sys\n"
	    "for part in email.message_from_string(sys.argv[1]).walk():\n"
	    "    sys.stdout.buffer.write(part.get_content_type().encode() + b'|' + (part.get_payload(decode=True) or b''))",
	    message);
}

#define HOOK_FIRST "multipart/mixed|text/cloud-boothook|#!/bin/sh\necho 'ours'\n"

TEST(a_boot_script_goes_into_any_format_and_leaves_the_rest_as_it_was)
{
	cJSON *config = nullptr;
	assert_ok(yaml_parse("f", with_boot_script("#cloud-config\nbootcmd: [mine]\n"), &config));
	assert_string_equal(json_get_str(config, "bootcmd[0][2]", ""), boot_script.text);
	assert_string_equal(json_get_str(config, "bootcmd[1]", ""), "mine");
	cJSON_Delete(config);
	const char *ignition = with_boot_script("{\"ignition\": {\"version\": \"3.2.0\"}}");
	assert_true(ignition_accepts(ignition));
	assert_contains(ignition, "\"name\":\"ours.service\",\"enabled\":true");
	assert_string_equal(with_boot_script(ignition), ignition);
	assert_contains(with_boot_script("ignition: {version: 2.3.0}"), "\"filesystem\":\"root\"");

	assert_string_equal(mime_parts(with_boot_script("#!/bin/sh\necho é")), HOOK_FIRST "text/plain|#!/bin/sh\necho é");
	assert_string_equal(mime_parts(with_boot_script("## template: jinja\n#cloud-config\nfqdn: {{ v1.x }}\n")),
	                    HOOK_FIRST "text/plain|## template: jinja\n#cloud-config\nfqdn: {{ v1.x }}\n");
	assert_string_equal(mime_parts(with_boot_script("Content-Type: multipart/mixed; boundary=b\nMIME-Version: 1.0\n\n"
	                                                "--b\nContent-Type: text/x-shellscript\n\n#!/bin/sh\n--b--\n")),
	                    HOOK_FIRST "multipart/mixed|text/x-shellscript|#!/bin/sh");

	g_autoptr(UserData) replaced = read_text("ignition: {version: 3.2.0, config: {replace: {source: 'data:,'}}}");
	assert_error(userdata_add_boot_script(replaced, &boot_script), ERR_INVALID, "would discard /etc/ours.sh");
}

TEST(how_a_file_was_saved_does_not_reach_the_machine)
{
	static const char *const texts[][2] = {
		{ "\357\273\277#cloud-config\r\n# why\r\nhostname: a\r\n", "#cloud-config\n# why\nhostname: a\n" },
		{ "\n  #Cloud-Config\nhostname: a\n", "#cloud-config\nhostname: a\n" },
		{ "#!/bin/sh\r\necho hi\r\n", "#!/bin/sh\necho hi\n" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autoptr(GString) plain = g_string_new(texts[i][0]), packed = gzip_pack(plain);
		g_autoptr(UserData) data = userdata_read("f", packed->str, packed->len);
		userdata_set_hostname(data, "b");
		g_autofree char *rendered = render(data);
		assert_string_equal(rendered, texts[i][1]);
		g_autoptr(UserData) cut = userdata_read("f", packed->str, packed->len - 4);
		assert_error(userdata_check(cut), ERR_INVALID, "cut short");
	}
}

TEST(data_is_gzipped_only_to_fit_and_refused_if_it_cannot)
{
	g_autofree char *command = g_strnfill(20000, 'x');
	g_autoptr(UserData) data =
	    userdata_from_tree("pool", USERDATA_CLOUD_CONFIG, JSON_OBJECT({ "runcmd[]", json_str(command) }), true);
	g_autoptr(GString) plain = nullptr, packed = nullptr, unpacked = nullptr, none = nullptr;
	assert_ok(userdata_encode(data, 30000, &plain));
	assert_true(g_str_has_prefix(plain->str, "## template: jinja\n#cloud-config\nruncmd:\n- xx"));
	assert_ok(userdata_encode(data, USERDATA_LINODE_LIMIT, &packed));
	assert_ok(gzip_unpack(packed, &unpacked));
	assert_true(g_string_equal(plain, unpacked));
	assert_error(userdata_encode(data, 50, &none), ERR_INVALID, "pool: 20044 bytes, and ");

	g_autoptr(GString) zeros = g_string_set_size(g_string_new(nullptr), GZIP_MAX_BYTES + 1);
	memset(zeros->str, 0, zeros->len);
	g_autoptr(GString) bomb = gzip_pack(zeros);
	g_autoptr(UserData) exploded = userdata_read("f", bomb->str, bomb->len);
	assert_error(userdata_check(exploded), ERR_INVALID, "more than the limit of 16 MiB");
}

/* Every value of a full configuration is given every type in turn. */
static void try_each_type(cJSON *root, cJSON *node, UserDataFormat format, int *refused)
{
	g_autoptr(cJSON) others = json_from("[null, true, 7, '', [], [null], {}, {'path': 1}]");
	for (cJSON *child = node->child; child; child = child->next) {
		try_each_type(root, child, format, refused);
		const cJSON original = *child;
		JSON_EACH(other, others, "") {
			child->type = other->type;
			child->child = other->child;
			child->valuestring = other->valuestring;
			g_autoptr(UserData) data = userdata_from_tree("f", format, json_copy(root), false);
			g_autoptr(GString) bytes = nullptr;
			userdata_set_hostname(data, "a");
			g_autoptr(Error) err = userdata_render(data, &bytes);
			*refused += err != nullptr;
			if (json_get(other, "path") && !str_eq(child->string, "users"))
				assert_true(userdata_findings(data)->len > 0);
		}
		*child = original;
	}
}

TEST(a_value_of_the_wrong_type_is_found_wherever_it_is)
{
	static const char *const names[] = { "examples/user-data/cloud-config.yaml", "examples/user-data/ignition.yaml" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(YamlFile) file = nullptr;
		int refused = 0;
		assert_ok(yaml_read_file(source_path(names[i]), &file));
		cJSON *root = yaml_documents(file)->child;
		try_each_type(root, root, i ? USERDATA_IGNITION : USERDATA_CLOUD_CONFIG, &refused);
		assert_true(refused > 100);
	}
}

TEST(validate_exits_2_only_for_errors)
{
	const char *warned = scratch_file("warned.yaml", "#cloud-config\nruncmds: [ls]\n");
	const char *wrong = scratch_file("wrong.yaml", "#cloud-config\nruncmd: ls\n");
	assert_contains(assert_run(0, "slipway", "user-data", "validate", warned),
	                "valid cloud-config, with warnings; 28 bytes, within Linode's limit of 16384");
	assert_contains(assert_run(2, "slipway", "user-data", "validate", wrong), "wrong.yaml:2: runcmd: expected a list");
	assert_contains(assert_run(2, "slipway", "user-data", "validate", wrong, "-o", "json"), "\"valid\": false");
	assert_contains(assert_run(2, "slipway", "user-data", "validate", scratch_path("absent")), "absent");
	g_autoptr(Run) run = RUN("slipway", "user-data", "render", wrong);
	assert_int_equal(run->status, 2);
	assert_string_equal(run->out, "");
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_rule_gives_its_line_path_and_cause),
		cmocka_unit_test(samples_are_judged_as_upstream_judges_them_and_survive_editing),
		cmocka_unit_test(ignition_is_written_as_yaml_and_encoded_last),
		cmocka_unit_test(cloud_init_accepts_what_is_rendered),
		cmocka_unit_test(a_boot_script_goes_into_any_format_and_leaves_the_rest_as_it_was),
		cmocka_unit_test(how_a_file_was_saved_does_not_reach_the_machine),
		cmocka_unit_test(data_is_gzipped_only_to_fit_and_refused_if_it_cannot),
		cmocka_unit_test(a_value_of_the_wrong_type_is_found_wherever_it_is),
		cmocka_unit_test(validate_exits_2_only_for_errors),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
