/* Which account a bucket or a key is reached with, and whether an upstream driver is there to do it instead. */
#include "steps.h"

constexpr int SECRET_POLL_MS = 5000;

void login_clear(Login *login)
{
	storage_free(login->storage);
}

Ref *login_secret(const cJSON *parameters)
{
	g_auto(GStrv) parts = g_strsplit(json_get_str(parameters, PARAMETER_SECRET, ""), "/", 2);
	return parts[0] && parts[1] ? ref_copy(REF(KIND_SECRET, parts[0], parts[1])) : nullptr;
}

static cJSON *decoded(const cJSON *secret)
{
	cJSON *values = cJSON_CreateObject();
	JSON_EACH(entry, secret, "data") {
		g_autoptr(GString) value = nullptr;
		error_free(object_secret_value(secret, entry->string, &value));
		if (value)
			json_set_member(values, entry->string, json_str(value->str));
	}
	return values;
}

static bool is_linode(const char *driver)
{
	return storage_driver_named(driver) == storage_driver_named(DRIVER_LINODE);
}

static Error *find_linode_driver(Store *store, cJSON **workload, ControllerHealth *health)
{
	g_autofree char *lease = cosi_driver_lease(DRIVER_LINODE);
	Controller driver = { .title = "Linode's COSI driver", .lease = lease, .label = LINODE_DRIVER_LABEL };
	return workload ? controller_workload(store, &driver, workload)
	                : controller_health(store, &driver, health, nullptr);
}

/* Its chart hands it the token through envFrom. Null when that is gone or may not be read. */
static cJSON *linode_driver_login(Store *store)
{
	g_autoptr(cJSON) workload = nullptr;
	error_free(find_linode_driver(store, &workload, nullptr));
	JSON_EACH(container, workload, "spec.template.spec.containers")
		JSON_EACH(source, container, "envFrom") {
			g_autoptr(cJSON) secret = nullptr;
			error_free(store_find(
			    store, REF(KIND_SECRET, object_namespace(workload), json_get_str(source, "secretRef.name", nullptr)),
			    &secret));
			if (json_get(secret, "data.LINODE_TOKEN"))
				return decoded(secret);
		}
	return nullptr;
}

static Error *read_login(Pass *pass, Ref ref, cJSON **out)
{
	g_autoptr(cJSON) secret = nullptr;
	TRY(error_wrap(store_find(pass->store, ref, &secret), "read the credentials"));
	if (secret) {
		*out = decoded(secret);
		return nullptr;
	}
	Error *err = error_new(pass->deleting ? ERR_FAILED : ERR_WAITING, "%s, which holds the login, does not exist",
	                       ref_text(ref).text);
	return error_retry_after(err, SECRET_POLL_MS);
}

Error *login_open(Pass *pass, const char *driver, const cJSON *parameters, Login *login)
{
	if (!storage_driver_named(driver))
		return error_new(ERR_FAILED, "slipway has no driver %s", driver ?: "for it");
	g_autofree Ref *secret = login_secret(parameters);
	g_autoptr(cJSON) values = nullptr;
	const char *recorded = object_annotation(pass->object, ANNOTATION_FINGERPRINT);
	if (!str_empty(pass->token) && is_linode(driver))
		values = JSON_OBJECT({ "LINODE_TOKEN", json_str(pass->token) });
	else if (secret)
		TRY(read_login(pass, *secret, &values));
	else if (!pass->managed && is_linode(driver))
		login->certain = (values = linode_driver_login(pass->store)) != nullptr;
	Error *err = storage_open(engine_parts(pass->engine)->clouds, storage_driver_named(driver), parameters, values,
	                          pass->gate, &login->storage);
	TRY(secret ? error_wrap(err, "%s", ref_text(*secret).text) : err);
	login->certain |= str_eq(recorded, storage_fingerprint(login->storage));
	return nullptr;
}

Error *login_remember(Pass *pass, Login *login)
{
	bool known = login->certain;
	login->certain = true;
	return known ? nullptr
	             : pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_FINGERPRINT),
	                                              json_str(storage_fingerprint(login->storage)) }));
}

Error *driver_is_ours(Pass *pass, const char *driver, bool *ours)
{
	ControllerHealth upstream = CONTROLLER_ABSENT;
	*ours = cosi_is_v1alpha1(pass->object) && storage_driver_named(driver);
	/* A driver works even where the central controller, which the engine looks for, is missing. */
	if (*ours && !pass->deleting && is_linode(driver) && !store_info(pass->store)->local)
		TRY(find_linode_driver(pass->store, nullptr, &upstream));
	*ours &= upstream == CONTROLLER_ABSENT;
	return nullptr;
}
