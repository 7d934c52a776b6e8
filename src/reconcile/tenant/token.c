/* Bootstrap tokens, which are Secrets in the tenant. */
#include <slipway/base/asset.h>
#include <slipway/base/clock.h>
#include <slipway/base/pki.h>
#include <slipway/reconcile/tenant.h>

constexpr int ID_LENGTH = 6;
constexpr int SECRET_LENGTH = 16;
constexpr int LIFE_S = 3600;

char *tenant_token_new()
{
	char *token = pki_random(ID_LENGTH + 1 + SECRET_LENGTH);
	token[ID_LENGTH] = '.';
	return token;
}

static char *secret_name(const char *token)
{
	return g_strdup_printf("bootstrap-token-%.*s", ID_LENGTH, token);
}

int64_t tenant_token_seconds_left(const cJSON *secret)
{
	g_autoptr(GString) expiration = nullptr;
	g_autoptr(Error) err = object_secret_value(secret, "expiration", &expiration);
	return err ? 0 : clock_parse(expiration->str) - clock_unix();
}

Error *tenant_token_ensure(Store *tenant, const char *token, const char *description)
{
	if (strlen(token) != ID_LENGTH + 1 + SECRET_LENGTH || token[ID_LENGTH] != '.')
		return error_new(ERR_INVALID, "a bootstrap token is 6 characters, a dot and 16 more");
	g_autofree char *name = secret_name(token);
	Ref ref = REF(KIND_SECRET, "kube-system", name);
	g_autoptr(cJSON) existing = nullptr;
	TRY(store_find(tenant, ref, &existing));
	if (existing && tenant_token_seconds_left(existing) > LIFE_S / 2)
		return nullptr;

	g_autofree char *id = g_strndup(token, ID_LENGTH);
	g_autofree char *expiration = clock_format(clock_unix() + LIFE_S);
	g_autoptr(cJSON) values = JSON_OBJECT(
	    { "name", json_str(name) }, { "id", json_base64(id) }, { "secret", json_base64(token + ID_LENGTH + 1) },
	    { "expiration", json_base64(expiration) }, { "description", json_base64(description) },
	    { "yes", json_base64("true") }, { "groups", json_base64("system:bootstrappers:kubeadm:default-node-token") });
	g_autoptr(cJSON) secret = nullptr;
	TRY(template_render("reconcile/tenant/token.yaml", values, &secret));
	return existing ? store_patch(tenant, ref, secret, nullptr) : store_create(tenant, secret, nullptr);
}

Error *tenant_token_remove(Store *tenant, const char *token)
{
	g_autofree char *name = secret_name(token);
	g_autoptr(cJSON) existing = nullptr;
	TRY(store_find(tenant, REF(KIND_SECRET, "kube-system", name), &existing));
	return existing ? store_delete(tenant, object_ref(existing), object_uid(existing), DELETE_BACKGROUND) : nullptr;
}
