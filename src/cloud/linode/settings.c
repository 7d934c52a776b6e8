/* Linode's settings, from the variables and files that linodego and linode-cli read. */
#include "linode.h"

#include <string.h>

static const char *variable(const char *name, const char *other)
{
	const char *value = g_getenv(name);
	if (str_empty(value) && other)
		value = g_getenv(other);
	return str_empty(value) ? nullptr : value;
}

static char *config_path()
{
	const char *named = variable("LINODE_CONFIG", "LINODE_CLI_CONFIG"), *home = variable("HOME", nullptr);
	if (named || !home)
		return g_strdup(named);
	const char *xdg = variable("XDG_CONFIG_HOME", nullptr);
	const char *places[][2] = {
		{ home, ".config/linode" }, { home, ".linode-cli" }, { xdg, "linode-cli" }, { home, ".config/linode-cli" }
	};
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = places[i][0] ? g_build_filename(places[i][0], places[i][1], nullptr) : nullptr;
		if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&path);
	}
	return nullptr;
}

static Error *load_ini(const char *path, GKeyFile *ini)
{
	g_autofree char *text = nullptr;
	GError *gerror = nullptr;
	if (!g_file_get_contents(path, &text, nullptr, &gerror))
		return error_from_glib(ERR_INVALID, gerror);
	g_autoptr(GRegex) foreign = g_regex_new("^\xEF\xBB\xBF|^[ \t]*;.*", G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
	g_autofree char *plain = g_regex_replace_literal(foreign, text, -1, 0, "", 0, nullptr);
	/* The parser's own message would quote the line, which may hold the token. */
	if (!g_key_file_load_from_data(ini, plain, -1, G_KEY_FILE_NONE, nullptr))
		return error_new(ERR_INVALID, "%s has a line that is not a [section], a key = value or a comment", path);
	return nullptr;
}

static char *ini_value(GKeyFile *ini, const char *profile, const char *key)
{
	const char *sections[] = { profile, "default", "DEFAULT" };
	char *value = nullptr;
	for (size_t i = 0; !value && i < G_N_ELEMENTS(sections); i++)
		value = sections[i] ? g_key_file_get_value(ini, sections[i], key, nullptr) : nullptr;
	return value ? g_strstrip(value) : nullptr;
}

static Error *read_file(Settings *settings, char **url)
{
	g_autofree char *path = config_path();
	if (!path)
		return nullptr;
	g_autoptr(GKeyFile) ini = g_key_file_new();
	TRY(load_ini(path, ini));
	const char *named = variable("LINODE_PROFILE", nullptr);
	g_autofree char *profile = named ? g_strdup(named) : ini_value(ini, nullptr, "default-user");
	if (profile && !g_key_file_has_group(ini, profile))
		return error_new(ERR_INVALID, "%s has no section [%s]", path, profile);
	settings->token = ini_value(ini, profile, "token");
	settings->version = ini_value(ini, profile, "api_version");
	*url = ini_value(ini, profile, "api_url");
	return nullptr;
}

static Error *choose_url(Settings *settings, const char *from_file)
{
	const char *host = variable("LINODE_CLI_API_HOST", nullptr), *scheme = variable("LINODE_CLI_API_SCHEME", nullptr);
	g_autofree char *from_cli = host ? g_strconcat(scheme ? scheme : "https", "://", host, nullptr) : nullptr;
	const char *sources[][2] = { { "LINODE_URL", variable("LINODE_URL", nullptr) },
		                         { "LINODE_CLI_API_HOST", from_cli },
		                         { "api_url in Linode's configuration file", from_file },
		                         { "the default", "https://api.linode.com" } };
	size_t chosen = 0;
	while (!sources[chosen][1])
		chosen++;
	g_autofree char *path = nullptr;
	TRY(settings_set_url(settings, sources[chosen][0], sources[chosen][1], &path));
	const char *version = variable("LINODE_API_VERSION", "LINODE_CLI_API_VERSION"), *in_path = strstr(path, "/v4");
	if (version)
		str_replace(&settings->version, g_uri_escape_string(version, nullptr, false));
	else if (in_path)
		str_replace(&settings->version, g_strndup(in_path + 1, strcspn(in_path + 1, "/")));
	return nullptr;
}

Error *linode_configure(Settings *settings)
{
	g_autofree char *url = nullptr;
	settings->token = g_strdup(variable("LINODE_TOKEN", "LINODE_CLI_TOKEN"));
	if (!settings->token)
		TRY(read_file(settings, &url));
	const char *roots = variable("LINODE_CA", "LINODE_CLI_CA");
	GError *gerror = nullptr;
	if (roots && !g_file_get_contents(roots, &settings->ca_pem, nullptr, &gerror))
		return error_wrap(error_from_glib(ERR_INVALID, gerror), "LINODE_CA");
	return choose_url(settings, url);
}
