#include "plan.h"

#include <slipway/base/text.h>
#include <slipway/reconcile/account.h>

/* Prices are the same in every account, so a handle on any will do. */
typedef struct {
	pthread_mutex_t lock;
	Cloud *priced[CLOUD_COUNT];
} Prices;

const char *const plan_paths[] = { "spec.type", "spec.flavor", "spec.region", nullptr };

static void prices_init(void *scope)
{
	pthread_mutex_init(&((Prices *)scope)->lock, nullptr);
}

static void prices_clear(void *scope)
{
	for (CloudId id = 0; id < CLOUD_COUNT; id++)
		g_clear_pointer(&((Prices *)scope)->priced[id], cloud_free);
}

static Prices *prices_of(Session *session)
{
	static const ScopeType type = { sizeof(Prices), prices_init, prices_clear };
	return engine_scope(session->engine, &type);
}

Plan plan_of(const cJSON *object)
{
	const cJSON *spec = json_get(object, "spec.template.spec") ?: json_get(object, "spec");
	const char *region = json_get_str(spec, "region", "");
	if (object_is(object, KIND_LINODE_MACHINE) || object_is(object, KIND_LINODE_MACHINE_TEMPLATE))
		return (Plan){ CLOUD_LINODE, json_get_str(spec, "type", nullptr), region };
	if (object_is(object, KIND_CLOUDSCALE_MACHINE) || object_is(object, KIND_CLOUDSCALE_MACHINE_TEMPLATE))
		return (Plan){ CLOUD_CLOUDSCALE, json_get_str(spec, "flavor", nullptr), region };
	return (Plan){};
}

bool plan_has_prices(Session *session, CloudId cloud)
{
	Prices *prices = prices_of(session);
	LOCKED(&prices->lock);
	return prices->priced[cloud] != nullptr;
}

void plan_load_prices(Request *request, CloudId cloud, const cJSON *object)
{
	Session *session = request->session;
	if (plan_has_prices(session, cloud))
		return;
	g_autoptr(Account) account = nullptr;
	if (object)
		error_free(account_open(session->engine, request->store, nullptr, object, nullptr, &account));
	g_autoptr(Cloud) handle = account ? g_steal_pointer(&account->cloud) : nullptr;
	g_autoptr(Error) err = handle ? nullptr : cloud_open(session->clouds, cloud, nullptr, nullptr, &handle);
	if (err || (err = prices_load(handle, ITEM_INSTANCE)))
		return;
	Prices *prices = prices_of(session);
	LOCKED(&prices->lock);
	if (!prices->priced[cloud])
		prices->priced[cloud] = g_steal_pointer(&handle);
}

char *plan_cost(Session *session, Plan plan, int count)
{
	Prices *prices = prices_of(session);
	LOCKED(&prices->lock);
	Cloud *cloud = plan.type ? prices->priced[plan.cloud] : nullptr;
	double monthly = cloud ? price_of(cloud, ITEM_INSTANCE, plan.type, plan.region) : -1;
	return monthly < 0 ? nullptr : text_money(monthly * count, cloud_about(plan.cloud)->currency);
}
