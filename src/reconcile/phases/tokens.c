/* The join tokens that an operator asked for go when they expire, whether or not the tenant runs a token cleaner. */
#include "internal.h"

Error *remove_expired_tokens(Pass *pass)
{
	Store *tenant = nullptr;
	g_autoptr(cJSON) tokens = nullptr;
	TRY(tenant_of(pass, &tenant));
	TRY(store_list(
	    tenant, QUERY(.kind = KIND_SECRET, .namespace = "kube-system", .fields = "type=bootstrap.kubernetes.io/token"),
	    &tokens));
	g_autoptr(cJSON) ours = json_base64(JOIN_TOKEN_DESCRIPTION);
	JSON_EACH(token, tokens, "") {
		if (!json_equal(json_get(token, "data.description"), ours))
			continue;
		int64_t left_s = tenant_token_seconds_left(token);
		if (left_s > 0)
			pass_again_in(pass, left_s * 1000);
		else
			TRY(store_delete(tenant, object_ref(token), object_uid(token), DELETE_BACKGROUND));
	}
	return nullptr;
}
