/* Turns a context's cluster and user entries into what a connection needs. */
#include "kubeconfig.h"

#include <slipway/base/file.h>
#include <slipway/base/text.h>

#include <string.h>

constexpr int PEM_LIMIT = 4 << 20;

typedef struct {
	const char *word, *name, *file;
	const cJSON *fields;
} Entry;

static Error *blame(Entry entry, Error *err)
{
	if (err)
		err->kind = ERR_INVALID;
	return error_wrap(err, "%s: %s \"%s\"", entry.file, entry.word, entry.name);
}

/* Null when it is missing or empty. */
static const char *field(Entry entry, const char *path)
{
	const char *value = json_get_str(entry.fields, path, nullptr);
	return str_empty(value) ? nullptr : value;
}

static char *names_in(const cJSON *merged, const char *section)
{
	GString *names = g_string_new("");
	JSON_EACH(item, merged, section)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", item->string);
	return g_string_free(names->len ? names : g_string_append(names, "none"), false);
}

static Error *find_entry(const cJSON *merged, const char *word, const char *name, Entry *out)
{
	g_autofree char *section = g_strconcat(word, "s", nullptr);
	const cJSON *found = name ? json_member(json_get(merged, section), name) : nullptr;
	*out = (Entry){ word, name, json_get_str(found, "file", ""), json_get(found, "entry") };
	if (found)
		return nullptr;
	g_autofree char *names = names_in(merged, section);
	if (str_empty(name))
		return error_new(ERR_INVALID, "the kubeconfig does not say which %s to use. It has: %s", word, names);
	return error_new(ERR_INVALID, "the kubeconfig has no %s \"%s\". It has: %s", word, name, names);
}

static char *beside(Entry entry, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(entry.file);
	return g_canonicalize_filename(path, directory);
}

/* From the file that the field names, or from its -data form. */
static Error *read_pem(Entry entry, const char *key, char **out)
{
	g_autofree char *data_key = g_strconcat(key, "-data", nullptr);
	g_autofree char *path = field(entry, key) ? beside(entry, field(entry, key)) : nullptr;
	const char *data = field(entry, data_key);
	if (!path && !data)
		return nullptr;
	if (path && data)
		return error_new(ERR_INVALID, "it has both %s and %s. Remove one", key, data_key);
	g_autoptr(GString) pem = nullptr;
	TRY(error_wrap(path ? file_read(path, PEM_LIMIT, &pem) : text_from_base64(data, &pem), "%s",
	               path ? key : data_key));
	if (!strstr(pem->str, "-----BEGIN "))
		return error_new(ERR_INVALID, "%s holds no PEM", path ? key : data_key);
	*out = g_strdup(pem->str);
	return nullptr;
}

static Error *read_proxy(Entry cluster, Kubeconfig *config)
{
	const char *url = field(cluster, "proxy-url");
	if (!url)
		return nullptr;
	if (!g_regex_match_simple("^(https?|socks5)://[^/]+/?$", url, 0, 0))
		return error_new(ERR_INVALID, "proxy-url must be http://, https:// or socks5://, and then HOST:PORT");
	/* As in kubectl, a SOCKS proxy resolves the server's name. */
	config->proxy_url = *url == 's' ? g_strconcat("socks5h", strchr(url, ':'), nullptr) : g_strdup(url);
	return nullptr;
}

static Error *read_cluster(Entry cluster, Kubeconfig *config)
{
	const char *server = field(cluster, "server");
	if (!server)
		return error_new(ERR_INVALID, "it has no server");
	config->server = g_strconcat(strstr(server, "://") ? "" : "https://", server, nullptr);
	while (g_str_has_suffix(config->server, "/"))
		config->server[strlen(config->server) - 1] = '\0';
	config->server_name = g_strdup(field(cluster, "tls-server-name"));
	config->insecure = json_get_bool(cluster.fields, "insecure-skip-tls-verify", false);
	config->uncompressed = json_get_bool(cluster.fields, "disable-compression", false);
	TRY(read_pem(cluster, "certificate-authority", &config->ca_pem));
	if (config->insecure && config->ca_pem)
		return error_new(ERR_INVALID, "it has both insecure-skip-tls-verify and a certificate authority. Remove one");
	return read_proxy(cluster, config);
}

static void impersonate(Kubeconfig *config, const char *header, const char *value)
{
	if (value)
		g_ptr_array_add(config->impersonation, g_strdup_printf("Impersonate-%s: %s", header, value));
}

static Error *read_impersonation(Entry user, Kubeconfig *config)
{
	impersonate(config, "User", field(user, "as"));
	impersonate(config, "Uid", field(user, "as-uid"));
	JSON_EACH(group, user.fields, "as-groups")
		impersonate(config, "Group", cJSON_GetStringValue(group));
	JSON_EACH(extra, user.fields, "as-user-extra") {
		g_autofree char *key = g_uri_escape_string(extra->string ? extra->string : "", nullptr, false);
		g_autofree char *header = g_strconcat("Extra-", key, nullptr);
		JSON_EACH(value, extra, "")
			impersonate(config, header, cJSON_GetStringValue(value));
	}
	if (config->impersonation->len && !field(user, "as"))
		return error_new(ERR_INVALID, "as-groups, as-uid and as-user-extra need a user, in \"as\"");
	return nullptr;
}

static cJSON *describe_cluster(Entry cluster, const Kubeconfig *config)
{
	const char *ca = config->ca_pem;
	g_autofree char *encoded = ca ? g_base64_encode((const guchar *)ca, strlen(ca)) : nullptr;
	const cJSON *extension =
	    json_find(json_get(cluster.fields, "extensions"), "name", "client.authentication.k8s.io/exec");
	return JSON_OBJECT({ "server", json_str(config->server) }, { "tls-server-name", json_str(config->server_name) },
	                   { "insecure-skip-tls-verify", config->insecure ? json_bool(true) : nullptr },
	                   { "certificate-authority-data", json_str(encoded) },
	                   { "proxy-url", json_str(field(cluster, "proxy-url")) },
	                   { "config", json_copy(json_get(extension, "extension")) });
}

static Error *read_exec(Entry user, Entry cluster, Kubeconfig *config)
{
	const char *command = field(user, "exec.command"), *version = field(user, "exec.apiVersion");
	bool v1 = str_eq(version, "client.authentication.k8s.io/v1");
	if (!command)
		return error_new(ERR_INVALID, "exec has no command");
	if (!v1 && !str_eq(version, "client.authentication.k8s.io/v1beta1"))
		return error_new(ERR_INVALID, "exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1");
	static const char *const modes[] = { "Never", "IfAvailable", "Always", nullptr };
	if (!g_strv_contains(modes, json_get_str(user.fields, "exec.interactiveMode", v1 ? "" : "IfAvailable")))
		return error_new(ERR_INVALID, "exec.interactiveMode must be Never, IfAvailable or Always");
	config->exec = json_copy(json_get(user.fields, "exec"));
	g_autofree char *path = strchr(command, '/') ? beside(user, command) : g_strdup(command);
	json_set(config->exec, "command", json_str(path));
	if (json_get_bool(config->exec, "provideClusterInfo", false))
		config->exec_cluster = describe_cluster(cluster, config);
	return nullptr;
}

static Error *read_user(Entry user, Entry cluster, Kubeconfig *config)
{
	TRY(read_pem(user, "client-certificate", &config->cert_pem));
	TRY(read_pem(user, "client-key", &config->key_pem));
	if (config->cert_pem && !config->key_pem)
		return error_new(ERR_INVALID, "it has a client certificate but no client-key");
	const char *token = field(user, "token") ? field(user, "token") : field(user, "auth-provider.config.id-token");
	if (token)
		config->token = g_strstrip(g_strdup(token));
	else if (json_get(user.fields, "auth-provider"))
		return error_new(ERR_INVALID, "this auth-provider is not supported. Use its exec plugin");
	if (field(user, "tokenFile"))
		config->token_file = beside(user, field(user, "tokenFile"));
	if (field(user, "username")) {
		g_autofree char *pair = g_strconcat(field(user, "username"), ":", field(user, "password"), nullptr);
		config->basic = g_base64_encode((const guchar *)pair, strlen(pair));
	}
	if (json_get(user.fields, "exec"))
		TRY(read_exec(user, cluster, config));
	return read_impersonation(user, config);
}

static Error *refuse_local_access(Entry entry)
{
	static const char *const keys[] = { "exec",       "auth-provider", "certificate-authority", "client-certificate",
		                                "client-key", "tokenFile" };
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (json_get(entry.fields, keys[i]) && !json_is(entry.fields, keys[i], ""))
			return blame(entry,
			             error_new(ERR_INVALID,
			                       "%s is refused: a kubeconfig from a Secret may not run programs or read files",
			                       keys[i]));
	return nullptr;
}

Error *kubeconfig_choose(const cJSON *merged, const char *context, bool trusted, Kubeconfig **out)
{
	Entry chosen, cluster, user = {};
	TRY(find_entry(merged, "context", str_empty(context) ? json_get_str(merged, "current-context", nullptr) : context,
	               &chosen));
	TRY(blame(chosen, find_entry(merged, "cluster", field(chosen, "cluster"), &cluster)));
	if (field(chosen, "user"))
		TRY(blame(chosen, find_entry(merged, "user", field(chosen, "user"), &user)));
	if (!trusted) {
		TRY(refuse_local_access(cluster));
		TRY(refuse_local_access(user));
	}
	g_autoptr(Kubeconfig) config = g_new0(Kubeconfig, 1);
	config->context = g_strdup(chosen.name);
	config->user = g_strdup(user.name);
	config->namespace = g_strdup(field(chosen, "namespace") ? field(chosen, "namespace") : "default");
	config->impersonation = g_ptr_array_new_with_free_func(g_free);
	TRY(blame(cluster, read_cluster(cluster, config)));
	/* As in kubectl, credentials never travel without TLS. */
	if (g_ascii_strncasecmp(config->server, "https://", strlen("https://")) == 0)
		TRY(blame(user, read_user(user, cluster, config)));
	else
		TRY(blame(user, read_impersonation(user, config)));
	*out = g_steal_pointer(&config);
	return nullptr;
}

void kubeconfig_free(Kubeconfig *config)
{
	char *texts[] = { config->context, config->user,        config->namespace,  config->server,
		              config->ca_pem,  config->server_name, config->proxy_url,  config->cert_pem,
		              config->key_pem, config->token,       config->token_file, config->basic };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	cJSON_Delete(config->exec);
	cJSON_Delete(config->exec_cluster);
	g_clear_pointer(&config->impersonation, g_ptr_array_unref);
	g_free(config);
}
