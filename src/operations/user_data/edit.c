/* From an operator's text to a change. */
#include "source.h"

#include <slipway/base/gzip.h>
#include <slipway/base/text.h>
#include <slipway/operations/editor.h>

#include <string.h>

/* Gzipped bytes of keys, configuration and set-up that come on top of a KubeadmConfig's own. */
constexpr int KUBEADM_OVERHEAD = 4300;
/* And of the packet filters that come on top of a Secret's. */
constexpr int GUARD_OVERHEAD = 700;

void doc_add_findings(Doc *doc, const UserData *data)
{
	static const Tone tones[] = { [FINDING_ERROR] = TONE_BAD,
		                          [FINDING_WARNING] = TONE_WARN,
		                          [FINDING_NOTE] = TONE_DIM };
	ARRAY_EACH(const Finding, finding, userdata_findings(data)) {
		g_autofree char *text = userdata_describe(data, finding);
		doc_add(doc, 0, tones[finding->severity], "%s", text);
	}
}

static Error *check_findings(Request *request, const UserData *data, int *line)
{
	const Finding *error = userdata_first(data, FINDING_ERROR), *warning = userdata_first(data, FINDING_WARNING);
	g_autoptr(Doc) doc = doc_new();
	doc_add_findings(doc, data);
	if (doc->len > 1 || (!error && !warning))
		request_show(request, doc);
	*line = error ? error->line : warning ? warning->line : 0;
	if (error || !warning)
		return userdata_check(data);
	g_autoptr(GString) warnings = g_string_new("This is probably a mistake:");
	ARRAY_EACH(const Finding, finding, userdata_findings(data)) {
		g_autofree char *text = finding->severity == FINDING_WARNING ? userdata_describe(data, finding) : nullptr;
		if (text)
			g_string_append_printf(warnings, "\n%s", text);
	}
	g_autoptr(Error) err = request_consent(request, RISK_WARNINGS, "%s", warnings->str);
	/* To decline is to call it wrong, which offers the editor again. */
	return error_is(err, ERR_CANCELLED) ? error_new(ERR_INVALID, "not saved, because of the warnings")
	                                    : g_steal_pointer(&err);
}

/* What `get` printed has its keys masked, and machines must never be given that. */
static Error *check_unmasked(const Source *source, const char *name, const char *text)
{
	static const char *const masks[] = { "<hidden>", ".****************" };
	for (size_t i = 0; i < G_N_ELEMENTS(masks); i++)
		if (strstr(text, masks[i]) && !strstr(source->text, masks[i]))
			return error_new(ERR_INVALID,
			                 "%s holds a masked key or token; start from `slipway user-data get --show-secrets`", name);
	return nullptr;
}

/* Cluster API's provider can put what is too large in a bucket, so this asks rather than refuses. */
static Error *check_size(Request *request, const Source *source, const GString *bytes)
{
	g_autoptr(GString) packed = gzip_pack(bytes);
	g_autoptr(cJSON) groups = nullptr;
	size_t size = packed->len + (source_spec_path(source) ? KUBEADM_OVERHEAD : GUARD_OVERHEAD);
	if (size <= USERDATA_LINODE_LIMIT)
		return nullptr;
	TRY(source_users(request->store, source, &groups));
	JSON_EACH(group, groups, "") {
		g_autofree char *spec = json_print(json_get(group, "spec"));
		if (strstr(spec, "\"LinodeMachineTemplate\""))
			return request_consent(
			    request, RISK_WARNINGS,
			    "A machine would get about %zu bytes gzipped, and Linode takes at most %d: new machines of %s may never start",
			    size, USERDATA_LINODE_LIMIT, ref_text(object_ref(group)).text);
	}
	return nullptr;
}

static void set_secret_key(cJSON *values, const char *key, const char *bytes, size_t length)
{
	g_autofree char *encoded = bytes ? g_base64_encode((const guchar *)bytes, length) : nullptr;
	json_set_member(values, key, json_str(encoded));
}

/* The Secret's data with the new value, which stays gzipped if it was, and stays as it is if it means the same. */
static Error *secret_values(const Source *source, const UserData *data, const GString *text, const GString *rendered,
                            cJSON **out)
{
	g_autoptr(GString) old = nullptr;
	TRY(object_secret_value(source->holder, "value", &old));
	g_autoptr(UserData) before = userdata_read("", old->str, old->len),
	                    after = userdata_read("", rendered->str, rendered->len);
	g_autofree char *was = userdata_editable(before), *is = userdata_editable(after);
	g_autoptr(GString) packed = is_gzip(old) ? gzip_pack(rendered) : nullptr;
	bool is_ignition = userdata_format(data) == USERDATA_IGNITION;
	const char *format = is_ignition ? "ignition" : "cloud-config";
	*out = json_copy(json_get(source->holder, "data"));
	if (!is_ignition || !str_eq(was, is)) {
		set_secret_key(*out, "value", (packed ? packed : rendered)->str, (packed ? packed : rendered)->len);
		set_secret_key(*out, "format", format, strlen(format));
	}
	bool says_more = is_ignition && !g_string_equal(text, rendered) && !str_eq(text->str, is);
	set_secret_key(*out, KEY_YAML_FORM, says_more ? text->str : nullptr, text->len);
	return nullptr;
}

static Error *accept_text(Request *request, const char *name, const GString *bytes, int *line, void *found)
{
	const Source *source = found;
	g_autoptr(GString) text = nullptr, rendered = nullptr;
	TRY(error_wrap(userdata_unpack(bytes->str, bytes->len, &text), "%s", name));
	g_autofree char *masked = text_redact(source->text);
	if (str_eq(text->str, source->text) || str_eq(text->str, masked)) {
		request_say(request, TONE_PLAIN, "Nothing was changed.");
		return nullptr;
	}
	TRY(check_unmasked(source, name, text->str));
	bool is_spec = source_spec_path(source);
	g_autoptr(UserData) data = (is_spec ? userdata_read_kubeadm : userdata_read)(name, text->str, text->len);
	TRY(check_findings(request, data, line));
	*line = 0;
	g_autoptr(cJSON) value = nullptr;
	g_autofree char *shown = nullptr;
	if (is_spec) {
		/* As a merge patch reads it: a key with nothing after it is a key that is not there. */
		json_merge(&value, userdata_tree(data));
		shown = yaml_print(value);
	} else {
		TRY(userdata_render(data, &rendered));
		TRY(secret_values(source, data, text, rendered, &value));
		shown = json_member(value, KEY_YAML_FORM) ? nullptr : userdata_editable(data);
	}
	TRY(check_size(request, source, rendered ? rendered : text));
	return change_make(request, source, &(Change){ .text = shown ? shown : text->str, .value = value });
}

static Error *find_for_change(Request *request, Ref ref, Source **out)
{
	if (request->session->read_only && !request->options.dry_run)
		return error_new(ERR_DENIED, "%s is open read-only: nothing was changed", request->session->info->name);
	TRY(source_find(request, ref, out));
	if (!ref_equal(ref, object_ref((*out)->holder)))
		request_say(request, TONE_DIM, "The user-data comes from %s", ref_text(object_ref((*out)->holder)).text);
	return nullptr;
}

Error *user_data_set(Request *request, Ref ref, const char *name, const GString *bytes)
{
	g_autoptr(Source) source = nullptr;
	int line = 0;
	TRY(find_for_change(request, ref, &source));
	return accept_text(request, name, bytes, &line, source);
}

static Error *show_only(Request *request, Ref ref)
{
	g_autofree char *text = nullptr, *origin = nullptr;
	TRY(user_data_get(request, ref, &text, &origin));
	g_autoptr(Doc) doc = doc_new();
	doc_add(doc, 0, TONE_HEADING, "%s", origin);
	doc_add_verbatim(doc, 0, text);
	request_show(request, doc);
	return nullptr;
}

Error *user_data_edit(Request *request, Ref ref)
{
	g_autoptr(Source) source = nullptr;
	if (request->session->read_only)
		TRY(show_only(request, ref));
	TRY(find_for_change(request, ref, &source));
	g_autofree char *stem = source_stem(source);
	g_autofree char *name = g_strconcat(object_namespace(source->holder), "-", stem,
	                                    g_str_has_prefix(source->text, "#!") ? ".sh" : ".yaml", nullptr);
	return editor_run(request, name, source->text, accept_text, source);
}

Error *user_data_get(Request *request, Ref ref, char **text, char **origin)
{
	g_autoptr(Source) source = nullptr;
	/* A Secret that was made from a KubeadmConfig is the one place to see what a machine really got. */
	TRY(str_eq(ref.kind, KIND_SECRET) ? source_in(request->store, ref, &source) : source_find(request, ref, &source));
	*origin = g_strdup_printf("The %s %s", source_spec_path(source) ? "KubeadmConfig spec in" : "value of",
	                          ref_text(object_ref(source->holder)).text);
	*text = g_steal_pointer(&source->text);
	return nullptr;
}
