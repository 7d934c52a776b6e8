/* Settings, logins and handles. */
#include "client.h"

#include <slipway/base/text.h>

#include <string.h>

#define SANDBOX_TOKEN "sandbox-token"

struct Clouds {
	char *sandbox_url;
	pthread_mutex_t lock;
	Settings settings[CLOUD_COUNT]; /* read on first use */
	GHashTable *logins;             /* by fingerprint */
};

const Driver *driver_of(CloudId id)
{
	return id == CLOUD_LINODE ? &linode_driver : &cloudscale_driver;
}

const CloudInfo *cloud_about(CloudId id)
{
	return &driver_of(id)->info;
}

static void login_free(void *data)
{
	Login *login = data;
	for (int type = 0; type < ITEM_TYPE_COUNT; type++) {
		shelf_free(login->shelves[type]);
		cJSON_Delete(login->prices[type]);
	}
	g_free(login->authorization);
	g_free(login->fingerprint);
	g_free(login);
}

static void settings_clear(Settings *settings)
{
	g_free(settings->origin);
	g_free(settings->version);
	g_free(settings->token);
	g_free(settings->ca_pem);
	*settings = (Settings){};
}

Clouds *clouds_new(const char *sandbox_url)
{
	Clouds *clouds = g_new0(Clouds, 1);
	clouds->sandbox_url = g_strdup(sandbox_url);
	pthread_mutex_init(&clouds->lock, nullptr);
	clouds->logins = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, login_free);
	return clouds;
}

bool clouds_are_sandbox(const Clouds *clouds)
{
	return clouds->sandbox_url;
}

void clouds_free(Clouds *clouds)
{
	if (!clouds)
		return;
	g_hash_table_unref(clouds->logins);
	for (int id = 0; id < CLOUD_COUNT; id++)
		settings_clear(&clouds->settings[id]);
	g_free(clouds->sandbox_url);
	g_free(clouds);
}

Error *settings_set_url(Settings *settings, const char *name, const char *url, char **path)
{
	g_autofree char *whole = strstr(url, "://") ? g_strdup(url) : g_strconcat("https://", url, nullptr);
	g_autoptr(GUri) uri = g_uri_parse(g_strstrip(whole), G_URI_FLAGS_NONE, nullptr);
	const char *scheme = uri ? g_uri_get_scheme(uri) : nullptr;
	if (!(str_eq(scheme, "https") || str_eq(scheme, "http")) || str_empty(g_uri_get_host(uri)))
		return error_new(ERR_INVALID, "%s is not an http or https URL", name);
	settings->origin =
	    g_uri_join(G_URI_FLAGS_NONE, scheme, nullptr, g_uri_get_host(uri), g_uri_get_port(uri), "", nullptr, nullptr);
	*path = g_strdup(g_uri_get_path(uri));
	return nullptr;
}

static Error *configure(Clouds *clouds, CloudId id)
{
	Settings *settings = &clouds->settings[id];
	if (settings->origin)
		return nullptr;
	if (clouds->sandbox_url) {
		settings->origin = g_strdup(clouds->sandbox_url);
		settings->token = g_strdup(SANDBOX_TOKEN);
	} else {
		Error *err = driver_of(id)->configure(settings);
		if (err) {
			settings_clear(settings);
			return err;
		}
	}
	if (!settings->version)
		settings->version = g_strdup(driver_of(id)->version);
	return nullptr;
}

static Error *own_token(Clouds *clouds, CloudId id, const char **out)
{
	TRY(configure(clouds, id));
	*out = clouds->settings[id].token;
	if (str_empty(*out))
		return error_new(ERR_DENIED, "no %s token. %s", cloud_about(id)->title, driver_of(id)->token_hint);
	return nullptr;
}

Error *clouds_own_token(Clouds *clouds, CloudId id, const char **out)
{
	LOCKED(&clouds->lock);
	return own_token(clouds, id, out);
}

Error *clouds_check_token(Clouds *clouds, CloudId id)
{
	const char *token = nullptr;
	return clouds_own_token(clouds, id, &token);
}

static Login *find_login(Clouds *clouds, CloudId id, const char *token)
{
	/* The sandbox's port differs from run to run, while its accounts stay. */
	const char *place = clouds->sandbox_url ? "sandbox" : clouds->settings[id].origin;
	g_autofree char *identity = g_strjoin("\n", cloud_about(id)->name, place, token, nullptr);
	g_autofree char *fingerprint = text_sha256(identity);
	fingerprint[16] = '\0';
	Login *login = g_hash_table_lookup(clouds->logins, fingerprint);
	if (login)
		return login;
	if (*token)
		text_keep_secret(token);
	login = g_new0(Login, 1);
	login->driver = driver_of(id);
	login->settings = &clouds->settings[id];
	login->authorization = *token ? g_strconcat("Authorization: Bearer ", token, nullptr) : nullptr;
	login->fingerprint = g_steal_pointer(&fingerprint);
	pthread_mutex_init(&login->lock, nullptr);
	pthread_cond_init(&login->listed, nullptr);
	g_hash_table_insert(clouds->logins, login->fingerprint, login);
	return login;
}

Error *cloud_open(Clouds *clouds, CloudId id, const char *token, Gate *gate, Cloud **out)
{
	LOCKED(&clouds->lock);
	TRY(token ? configure(clouds, id) : own_token(clouds, id, &token));
	/* A token saved with `echo` ends in a line break. */
	g_autofree char *trimmed = g_strstrip(g_strdup(token));
	if (!g_regex_match_simple("^[!-~]+$", trimmed, G_REGEX_RAW, 0))
		return error_new(ERR_DENIED, "the %s token is empty, or holds a space or a character that is not ASCII",
		                 cloud_about(id)->title);
	*out = g_new0(Cloud, 1);
	**out = (Cloud){ .login = find_login(clouds, id, trimmed), .driver = driver_of(id), .gate = gate };
	return nullptr;
}

Error *cloud_open_public(Clouds *clouds, CloudId id, Cloud **out)
{
	LOCKED(&clouds->lock);
	TRY(configure(clouds, id));
	*out = g_new0(Cloud, 1);
	**out = (Cloud){ .login = find_login(clouds, id, ""), .driver = driver_of(id) };
	return nullptr;
}

void cloud_free(Cloud *cloud)
{
	if (!cloud)
		return;
	cJSON_Delete(cloud->planned);
	g_free(cloud);
}

const CloudInfo *cloud_info(const Cloud *cloud)
{
	return &cloud->driver->info;
}

const char *cloud_fingerprint(const Cloud *cloud)
{
	return cloud->login->fingerprint;
}

char *cloud_path_build(const char *pattern, const char *const *arguments)
{
	GString *path = g_string_new(nullptr);
	for (const char *mark; *arguments && (mark = strstr(pattern, "%s")); pattern = mark + 2, arguments++) {
		g_string_append_len(path, pattern, mark - pattern);
		/* An empty or dotted segment would name another resource. */
		bool vanishes = strspn(*arguments, ".") == strlen(*arguments);
		g_string_append_uri_escaped(path, vanishes ? "-" : *arguments, ":", false);
	}
	return g_string_free(g_string_append(path, pattern), false);
}
