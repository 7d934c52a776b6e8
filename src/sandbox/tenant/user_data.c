/* Reads a machine's user-data as the machine would, to learn what kubeadm would be told. */
#include "tenant.h"

#include <slipway/base/pki.h>
#include <slipway/base/text.h>
#include <slipway/base/yaml.h>
#include <slipway/userdata/userdata.h>

/* The way to have a machine boot and never join. */
#define FAILING_COMMAND "exit 1"

/* Undoes base64, and gzip if there is any. Null when it is neither text nor that. */
static char *decoded(const char *base64)
{
	g_autoptr(GString) bytes = nullptr, text = nullptr;
	g_autoptr(Error) err = text_from_base64(base64, &bytes) ?: userdata_unpack(bytes->str, bytes->len, &text);
	return err ? nullptr : g_strdup(text->str);
}

static char *ignition_content(const cJSON *file)
{
	const char *source = json_get_str(file, "contents.source", ""), *comma = strchr(source, ',');
	if (!g_str_has_prefix(source, "data:") || !comma)
		return nullptr;
	return g_strstr_len(source, comma - source, ";base64") ? decoded(comma + 1)
	                                                       : g_uri_unescape_string(comma + 1, nullptr);
}

/* A map from path to text. */
static cJSON *files_of(const cJSON *tree)
{
	cJSON *files = cJSON_CreateObject();
	JSON_EACH(file, tree, "write_files") {
		const char *content = json_get_str(file, "content", "");
		g_autofree char *text = strstr(json_get_str(file, "encoding", ""), "64") ? decoded(content) : g_strdup(content);
		json_set_member(files, json_get_str(file, "path", ""), json_str(text));
	}
	JSON_EACH(file, tree, "storage.files") {
		g_autofree char *text = ignition_content(file);
		json_set_member(files, json_get_str(file, "path", ""), json_str(text));
	}
	return files;
}

static bool would_fail(const cJSON *tree, const cJSON *files)
{
	return json_find(json_get(tree, "runcmd"), "", FAILING_COMMAND) ||
	       strstr(json_get_str(files, "[/etc/kubeadm.sh]", ""), "\n" FAILING_COMMAND "\n");
}

static cJSON *tree_of(const Record *machine, const char *label)
{
	g_autofree char *text = decoded(json_get_str(machine->data, "_user_data", ""));
	/* Of a multipart, only the first cloud-config that is in plain text. */
	g_autoptr(GRegex) part =
	    g_regex_new("\\AContent-Type: multipart.*?^((?:## template: jinja\\n)?#cloud-config\\n.*?)^--\\w.*",
	                G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_MULTILINE, 0, nullptr);
	if (text)
		str_replace(&text, g_regex_replace(part, text, -1, 0, "\\1", 0, nullptr));
	g_autoptr(GRegex) variable = g_regex_new("\\{\\{[^}]*\\}\\}", 0, 0, nullptr);
	if (text && g_str_has_prefix(text, "## template: jinja"))
		str_replace(&text, g_regex_replace_literal(variable, text, -1, 0, label, 0, nullptr));
	cJSON *tree = nullptr;
	error_free(yaml_parse("user-data", text ?: "", &tree));
	return tree;
}

static void read_document(const cJSON *document, cJSON *plan)
{
	if (json_is(document, "kind", "ClusterConfiguration")) {
		const char *endpoint = json_get_str(document, "controlPlaneEndpoint", "");
		const char *host = endpoint + (*endpoint == '[');
		json_set(plan, "version", json_copy(json_get(document, "kubernetesVersion")));
		json_set(plan, "hosts", json_copy(json_get(document, "apiServer.certSANs")));
		json_set(plan, "hosts[]", json_strf("%.*s", (int)strcspn(host, *endpoint == '[' ? "]" : ":"), host));
		return;
	}
	bool first = json_is(document, "kind", "InitConfiguration");
	if (!first && !json_is(document, "kind", "JoinConfiguration"))
		return;
	json_set(plan, "first", json_bool(first));
	json_set(plan, "controlPlane", json_bool(first || json_member(document, "controlPlane")));
	json_set(plan, "name", json_copy(json_get(document, "nodeRegistration.name")));
	json_set(plan, "taints", json_copy(json_get(document, "nodeRegistration.taints")));
	json_set(plan, "port",
	         json_copy(json_get(first ? document : json_get(document, "controlPlane"), "localAPIEndpoint.bindPort")));
	json_set(plan, "token", json_copy(json_get(document, "discovery.bootstrapToken.token")));
	json_set(plan, "pin", json_copy(json_get(document, "discovery.bootstrapToken.caCertHashes[0]")));
}

cJSON *boot_plan(const Record *machine)
{
	const char *label = json_get_str(machine->data, "label", json_get_str(machine->data, "name", ""));
	g_autoptr(cJSON) tree = tree_of(machine, label), files = files_of(tree);
	cJSON *plan = cJSON_CreateObject();
	JSON_EACH(file, would_fail(tree, files) ? nullptr : files, "") {
		g_autoptr(YamlFile) yaml = nullptr;
		if (strstr(file->valuestring, "kubeadm.k8s.io/"))
			error_free(yaml_read(file->string, file->valuestring, strlen(file->valuestring), YAML_KUBECTL, &yaml));
		JSON_EACH(document, yaml ? yaml_documents(yaml) : nullptr, "")
			read_document(document, plan);
	}
	if (!json_get(plan, "first"))
		return plan;
	if (!json_get_str(plan, "name", nullptr))
		json_set(plan, "name", json_str(json_get_str(tree, "hostname", label)));
	json_set(plan, "ca", json_take(files, "[/etc/kubernetes/pki/ca.crt]"));
	json_set(plan, "caKey", json_take(files, "[/etc/kubernetes/pki/ca.key]"));
	g_autofree char *pin = nullptr;
	if (json_get_bool(plan, "controlPlane", false)) {
		error_free(pki_pin(json_get_str(plan, "ca", ""), &pin));
		if (!json_get(plan, "caKey") || (json_get(plan, "pin") && !json_is(plan, "pin", pin)))
			g_clear_pointer(&pin, g_free);
		json_set(plan, "pin", json_str(pin));
	}
	return plan;
}
