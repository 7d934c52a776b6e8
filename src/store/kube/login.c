#include "login.h"

#include <slipway/base/clock.h>
#include <slipway/base/file.h>
#include <slipway/base/text.h>

#include <stdatomic.h>

constexpr int TOKEN_LIMIT = 1 << 20;
constexpr int TOKEN_FILE_LIFE_S = 60;
/* After a plugin fails, or its renewed credentials do, every watch would otherwise run it again. */
constexpr int REST_MS = 10'000;

struct Login {
	const Kubeconfig *config;
	const KubeOptions *options;
	atomic_int refused_generation;
	pthread_mutex_t lock; /* for the rest; held while a plugin runs */
	Credentials current;
	int64_t expires; /* Unix seconds; 0 for never */
	int64_t rest_until_ms;
	Error *failure;
};

void credentials_clear(Credentials *credentials)
{
	g_free(credentials->authorization);
	g_free(credentials->cert_pem);
	g_free(credentials->key_pem);
}

static void use_secret(Login *login, const char *scheme, const char *secret)
{
	if (!str_empty(secret))
		text_keep_secret(secret);
	str_replace(&login->current.authorization,
	            str_empty(secret) ? nullptr : g_strdup_printf("Authorization: %s %s", scheme, secret));
}

Login *login_new(const Kubeconfig *config, const KubeOptions *options)
{
	Login *login = g_new0(Login, 1);
	login->config = config;
	login->options = options;
	login->current = (Credentials){ .cert_pem = g_strdup(config->cert_pem), .key_pem = g_strdup(config->key_pem) };
	pthread_mutex_init(&login->lock, nullptr);
	use_secret(login, config->token ? "Bearer" : "Basic", config->token ? config->token : config->basic);
	return login;
}

void login_free(Login *login)
{
	credentials_clear(&login->current);
	error_free(login->failure);
	g_free(login);
}

static bool renewable(const Kubeconfig *config)
{
	return config->token_file || (config->exec && !config->token && !config->basic && !config->cert_pem);
}

static Error *read_token_file(Login *login)
{
	g_autoptr(GString) token = nullptr;
	Error *err = file_read(login->config->token_file, TOKEN_LIMIT, &token);
	login->expires = clock_unix() + TOKEN_FILE_LIFE_S;
	if (!err) {
		use_secret(login, "Bearer", g_strstrip(token->str));
		return nullptr;
	}
	/* The last token may still be good. */
	err->kind = ERR_DENIED;
	return login->current.authorization ? error_ignore(err, ERR_DENIED) : error_wrap(err, "tokenFile");
}

static Error *ask_plugin(Login *login, const HttpCancel *cancel)
{
	g_autoptr(cJSON) status = nullptr;
	TRY(plugin_run(login->config, login->options, cancel, &status));
	use_secret(login, "Bearer", json_get_str(status, "token", nullptr));
	str_replace(&login->current.cert_pem, g_strdup(json_get_str(status, "clientCertificateData", nullptr)));
	str_replace(&login->current.key_pem, g_strdup(json_get_str(status, "clientKeyData", nullptr)));
	login->expires = clock_parse(json_get_str(status, "expirationTimestamp", nullptr));
	return nullptr;
}

static Error *keep_fresh(Login *login, const HttpCancel *cancel)
{
	const Kubeconfig *config = login->config;
	bool resting = clock_ms() < login->rest_until_ms, first = login->current.generation == 0;
	bool expired = login->expires && clock_unix() >= login->expires;
	bool refused = !first && login->refused_generation == login->current.generation;
	if (resting && login->failure)
		return error_copy(login->failure);
	if (!first && !expired && (!refused || resting))
		return nullptr;
	Error *err = config->token_file ? read_token_file(login) : ask_plugin(login, cancel);
	if (error_is(err, ERR_CANCELLED))
		return err;
	error_free(login->failure);
	login->failure = error_copy(err);
	login->rest_until_ms = !config->token_file && (err || refused) ? clock_ms() + REST_MS : 0;
	login->current.generation += !err;
	return err;
}

/* Another thread's plugin may take minutes, and a caller that is cancelled must not wait for it. */
static Error *take_lock(Login *login, const HttpCancel *cancel)
{
	for (int ms = 1; pthread_mutex_trylock(&login->lock) != 0; ms = MIN(ms + 1, 50))
		TRY(http_pause(cancel, ms));
	return nullptr;
}

static Credentials copy_of(const Credentials *from)
{
	return (Credentials){ g_strdup(from->authorization), g_strdup(from->cert_pem), g_strdup(from->key_pem),
		                  from->generation };
}

Error *login_credentials(Login *login, const HttpCancel *cancel, Credentials *out)
{
	if (!renewable(login->config)) {
		*out = copy_of(&login->current);
		return nullptr;
	}
	TRY(take_lock(login, cancel));
	Error *err = keep_fresh(login, cancel);
	*out = copy_of(&login->current);
	pthread_mutex_unlock(&login->lock);
	return err;
}

bool login_refused(Login *login, const Credentials *credentials)
{
	login->refused_generation = credentials->generation;
	return renewable(login->config);
}
