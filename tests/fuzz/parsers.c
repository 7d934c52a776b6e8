/* libFuzzer's way into the parsers that slipway wrote; scripts/fuzz runs it. FUZZ_TARGET names one. Beyond not
 * crashing, each checks what must hold of any input. */
#include "../../src/console/input.h"
#include "../../src/store/cache/packed.h"
#include "../../src/store/rules/rules.h"

#include <slipway/base/clock.h>
#include <slipway/base/diff.h>
#include <slipway/base/text.h>
#include <slipway/base/yaml.h>
#include <slipway/cloud/cidr.h>
#include <slipway/store/cache.h>
#include <slipway/userdata/userdata.h>

#include <stdio.h>
#include <string.h>

static bool accepted(Error *err)
{
	error_free(err);
	return !err;
}

/* For targets that take two texts: what follows the first form feed. */
static const char *cut(char *text)
{
	char *feed = strchr(text, '\f');
	if (!feed)
		return "";
	*feed = '\0';
	return feed + 1;
}

static void fuzz_yaml(char *text, size_t length)
{
	for (YamlDialect dialect = YAML_KUBECTL; dialect <= YAML_JSON; dialect++) {
		g_autoptr(YamlFile) file = nullptr;
		if (!accepted(yaml_read("input", text, length, dialect, &file)) || dialect != YAML_KUBECTL)
			continue;
		JSON_EACH(document, yaml_documents(file), "") {
			g_autofree char *printed = yaml_print(document);
			g_autoptr(cJSON) again = nullptr;
			g_assert(accepted(yaml_parse("printed", printed, &again)));
			g_assert(json_equal(document, again));
		}
	}
}

static void scan_all(JsonSpan value, int depth)
{
	g_free(json_scan_str(value));
	if (depth < 8)
		JSON_SCAN_EACH(scan, value)
	scan_all(scan.value, depth + 1);
}

static void fuzz_json(char *text, size_t length)
{
	/* With no NUL after it, so that a read past the end is caught. */
	g_autofree char *exact = g_memdup2(text, MAX(length, 1));
	scan_all(JSON_SPAN(exact, length), 0);
	cJSON_Delete(json_scan_parse(json_scan_get(JSON_SPAN(exact, length), "metadata.ownerReferences[0]")));
	g_string_free(object_text_without_managed_fields(JSON_SPAN(exact, length)), true);

	g_autoptr(cJSON) tree = nullptr, again = nullptr;
	if (!accepted(json_parse(exact, length, &tree)))
		return;
	g_autofree char *printed = json_print_pretty(tree);
	g_assert(accepted(json_parse(printed, strlen(printed), &again)));
	cJSON_Delete(object_redacted(tree));
	accepted(object_validate(tree, nullptr));
	g_free(selector_from_json(tree));
}

static void fuzz_patch(char *text, size_t)
{
	const char *second = cut(text);
	g_autoptr(cJSON) object = nullptr, patch = nullptr;
	if (!accepted(yaml_parse("object", text, &object)) || !accepted(yaml_parse("patch", second, &patch)) ||
	    !cJSON_IsObject(object))
		return;
	if (cJSON_IsArray(patch))
		accepted(json_patch_apply(object, patch));
	else if (cJSON_IsObject(patch) && accepted(object_validate(object, nullptr)))
		accepted(fields_apply(object, patch, true));
	cJSON_Delete(json_merge_diff(object, patch));
}

static void fuzz_packed(char *text, size_t)
{
	const char *second = cut(text);
	Sample *sample = sample_new(JSON_SPAN(text, strlen(text)));
	g_autoptr(GString) packed = g_string_new(nullptr);
	pack(sample, JSON_SPAN(second, strlen(second)), packed);
	g_autofree char *again = unpack(sample, packed->str, strlen(second));
	g_assert(!*second || memcmp(again, second, strlen(second)) == 0);
	sample_unref(sample);
}

static void fuzz_user_data(char *text, size_t length)
{
	userdata_free(userdata_read_kubeadm("input", text, length));
	g_autoptr(UserData) data = userdata_read("input", text, length);
	g_free(userdata_editable(data));
	g_autoptr(GString) rendered = nullptr;
	if (!accepted(userdata_render(data, &rendered)))
		return;
	g_autoptr(UserData) again = userdata_read("rendered", rendered->str, rendered->len);
	g_assert(accepted(userdata_check(again)));
}

static void fuzz_kubeconfig(char *text, size_t)
{
	g_autoptr(Store) store = nullptr;
	accepted(store_open_untrusted("input", text, &store));
}

static void fuzz_words(char *text, size_t)
{
	const char *second = cut(text);
	g_autofree char *safe = text_sanitize(text), *range = nullptr;
	g_assert(g_utf8_validate(safe, -1, nullptr));
	for (const char *at = safe; *at; at = g_utf8_next_char(at))
		g_assert(!g_unichar_iscntrl(g_utf8_get_char(at)));
	if (accepted(cidr_normalize(text, &range)))
		g_assert(cidr_covers(range, range));
	g_autoptr(cJSON) labels = JSON_OBJECT({ "app", json_str(second) });
	if (accepted(selector_check(text)))
		selector_matches(text, labels);
	g_autoptr(GString) bytes = nullptr;
	accepted(text_from_base64(text, &bytes));
	g_free(text_redact(text));
	clock_parse(text);
	clock_parse_duration_ms(text);
	g_autofree char *diff = diff_lines(text, second);
	g_assert(!*diff == str_eq(text, second));
}

static void fuzz_keys(char *text, size_t length)
{
	g_autoptr(GString) bytes = g_string_new_len(text, (gssize)length);
	for (Key key; input_next(&(Input){ bytes }, length % 2, &key); g_free(key.text))
		g_assert(!key.text || g_utf8_validate(key.text, -1, nullptr));
}

static const struct {
	const char *name;
	void (*run)(char *text, size_t length);
} targets[] = {
	{ "yaml", fuzz_yaml },     { "json", fuzz_json },           { "patch", fuzz_patch },
	{ "packed", fuzz_packed }, { "user-data", fuzz_user_data }, { "kubeconfig", fuzz_kubeconfig },
	{ "words", fuzz_words },   { "keys", fuzz_keys },
};

static void (*chosen)(char *text, size_t length);

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* With no target, it lists them. */
int LLVMFuzzerInitialize(int *, char ***)
{
	base_init();
	const char *name = g_getenv("FUZZ_TARGET");
	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
		if (!name)
			puts(targets[i].name);
		else if (str_eq(name, targets[i].name))
			chosen = targets[i].run;
	if (!chosen)
		exit(name != nullptr);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
	chosen(text->str, text->len);
	return 0;
}
