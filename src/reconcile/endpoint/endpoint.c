/* The first and last steps of an endpoint: what is wanted and what is there, and then publishing it. */
#include "steps.h"

constexpr int LONGEST_LABEL = 32;

static void endpoint_init(void *scope)
{
	Endpoint *endpoint = scope;
	endpoint->retiring = g_ptr_array_new_with_free_func((GDestroyNotify)item_unref);
	endpoint->addresses = g_ptr_array_new_with_free_func((GDestroyNotify)item_unref);
}

static void endpoint_clear(void *scope)
{
	Endpoint *endpoint = scope;
	cJSON_Delete(endpoint->design);
	cJSON_Delete(endpoint->own_sources);
	cJSON_Delete(endpoint->ports);
	item_unref(endpoint->balancer);
	item_unref(endpoint->firewall);
	g_ptr_array_unref(endpoint->retiring);
	g_ptr_array_unref(endpoint->addresses);
	g_free(endpoint->vanished);
	error_free(endpoint->access_trouble);
	error_free(endpoint->address_trouble);
}

Endpoint *endpoint_of(Pass *pass)
{
	static const ScopeType type = { .size = sizeof(Endpoint), .init = endpoint_init, .clear = endpoint_clear };
	return pass_scope(pass, &type);
}

Error *keep_trouble(Error **slot, Error *err)
{
	*slot = error_copy(err);
	return err;
}

bool wants_balancer(Pass *pass)
{
	return endpoint_has_balancer(pass->object);
}

static Error *find_balancer(Pass *pass, Endpoint *endpoint)
{
	g_autoptr(Holding) holding = nullptr;
	TRY(owned_find(pass, ITEM_BALANCER, &holding));
	const char *replaced = object_annotation(pass->object, ANNOTATION_REPLACE);
	endpoint->replacing = replaced;
	endpoint->vanished = g_steal_pointer(&holding->missing);
	if (holding->unproven && item_owner(holding->unproven)) {
		Item *taken = nullptr;
		TRY(owned_take_over(pass, holding->unproven, &taken));
		g_ptr_array_insert(holding->owned, 0, taken);
	} else if (holding->unproven) {
		endpoint->supplied = true;
		endpoint->balancer = g_steal_pointer(&holding->unproven);
		return nullptr;
	}
	ARRAY_EACH(const Item, item, holding->owned)
		if (!endpoint->balancer && !str_eq(item->id, replaced))
			endpoint->balancer = item_ref(item);
		else if (str_eq(item->id, replaced) || !item_label_is_unique(item->cloud, item->type))
			g_ptr_array_add(endpoint->retiring, item_ref(item));
	return nullptr;
}

static char *balancer_label(Pass *pass, const Endpoint *endpoint)
{
	/* Where old and new live side by side, they need different labels. */
	const char *replaced = object_annotation(pass->object, ANNOTATION_REPLACE);
	g_autofree char *label = item_label(pass->ref.name, pass->uid, LONGEST_LABEL);
	if (str_empty(replaced) || endpoint->provider->built_whole)
		return g_steal_pointer(&label);
	return g_strdup_printf("%s-%.4s", label, replaced);
}

Error *await_owner(Pass *pass)
{
	/* A label is not enough: deleting a Cluster that has yet to own this would leave it, and its bill, behind. */
	if (pass->cluster && object_owner(pass->object, KIND_CLUSTER).name)
		return nullptr;
	return error_new(ERR_WAITING, "waiting for a Cluster to name this as its infrastructureRef");
}

Error *read_settings(Pass *pass)
{
	Endpoint *endpoint = endpoint_of(pass);
	endpoint->dialect = pass->step->data;
	TRY(await_owner(pass));
	if (!wants_balancer(pass))
		return nullptr;
	cJSON *ports = nullptr;
	TRY(endpoint_ports(pass->object, &ports));
	endpoint->design = JSON_OBJECT({ "ports", ports });
	int published = (int)json_get_int(pass->object, "spec.controlPlaneEndpoint.port", 0);
	if (published && !port_find(ports, published))
		return error_new(ERR_INVALID, "the endpoint's port is %d, so the balancer must go on listening there",
		                 published);
	TRY(pass_cloud(pass, &endpoint->cloud));
	endpoint->provider = provider_of(cloud_info(endpoint->cloud)->id);
	g_autofree char *label = balancer_label(pass, endpoint);
	json_set(endpoint->design, "label", json_str(label));

	g_autoptr(cJSON) machines = nullptr;
	TRY(pass_machines(pass, &machines));
	json_set(endpoint->design, "backends",
	         backends_within(machines, endpoint->dialect->describe(pass, endpoint->design)));
	g_autoptr(cJSON) with_status = JSON_OBJECT({ "status", json_copy(pass->status) });
	endpoint->own_sources = endpoint_own_sources(with_status, machines);
	pass_note(pass, "%s, in %s", cloud_info(endpoint->cloud)->title, json_get_str(endpoint->design, "region", ""));
	return find_balancer(pass, endpoint);
}

static Error *publish_external(Pass *pass, Endpoint *endpoint)
{
	const char *host = json_get_str(pass->object, PATH_HOST, nullptr);
	if (str_empty(host))
		return error_new(ERR_WAITING, "waiting for " PATH_HOST " to be set, since the endpoint is external");
	endpoint->serving = true;
	pass_note(pass, "%s (external)", host);
	g_autoptr(cJSON) access = nullptr;
	TRY(endpoint_access(pass->object, &access));
	return endpoint_check_address(pass->object);
}

/* The endpoint is set once, and never changed: certificates and kubeconfigs hold it. */
static Error *set_endpoint(Pass *pass, const Endpoint *endpoint)
{
	const Item *stable = array_at(endpoint->addresses, 0);
	const char *address = stable ? stable->id : endpoint->balancer->address;
	int64_t port = json_get_int(endpoint->design, "ports[0].port", 0);
	bool unset = str_empty(json_get_str(pass->object, PATH_HOST, nullptr));
	if (unset && endpoint->address_trouble)
		return error_copy(endpoint->address_trouble);
	if (unset && !*address)
		return error_retry_after(error_new(ERR_WAITING, "waiting for the balancer's address"), 1000);
	int64_t published = json_get_int(pass->object, "spec.controlPlaneEndpoint.port", 0);
	TRY(pass_patch(pass, JSON_OBJECT({ PATH_HOST, unset ? json_str(address) : nullptr },
	                                 { "spec.controlPlaneEndpoint.port", json_int(published ? published : port) })));
	const char *host = json_get_str(pass->object, PATH_HOST, "");
	pass_note(pass, address_version(host) == 6 ? "[%s]:%d" : "%s:%d", host, (int)(published ? published : port));
	if (!endpoint->supplied && !endpoint->address_trouble && address_version(host) && !cidr_covers(host, address) &&
	    !cidr_covers(host, endpoint->balancer->address) && !cidr_covers(host, endpoint->balancer->address6))
		return error_new(ERR_FAILED, "the endpoint is %s, but %s is at %s", host, item_text(endpoint->balancer).text,
		                 address);
	return nullptr;
}

Error *publish_endpoint(Pass *pass)
{
	Endpoint *endpoint = endpoint_of(pass);
	if (!wants_balancer(pass))
		return publish_external(pass, endpoint);
	ARRAY_EACH(const Item, old, endpoint->retiring)
		TRY(item_delete(endpoint->cloud, old));
	TRY(endpoint->dialect->record(pass, endpoint->balancer, endpoint->ports));
	TRY(set_endpoint(pass, endpoint));
	endpoint->serving = true;
	if (endpoint->provider->uses_firewall)
		TRY(drop_unused_firewall(pass));
	/* A request that came in during this pass is for the next. */
	if (endpoint->replacing)
		TRY(pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_REPLACE), json_null() })));

	const char *region = json_get_str(endpoint->design, "region", "");
	if (*endpoint->balancer->region && !str_eq(endpoint->balancer->region, region))
		return error_new(ERR_INVALID, "the spec asks for %s, but %s is in %s and cannot move", region,
		                 item_text(endpoint->balancer).text, endpoint->balancer->region);
	return error_copy(endpoint->access_trouble ? endpoint->access_trouble : endpoint->address_trouble);
}

void report_endpoint(Pass *pass, const Dialect *dialect, const Error *outcome)
{
	const Endpoint *endpoint = endpoint_of(pass);
	bool ready = json_get_bool(pass->status, dialect->ready_path, false);
	/* A cloud that cannot be reached says nothing about the balancer, so readiness stays as it was. */
	if (endpoint->serving || pass->deleting || (endpoint->vanished && !endpoint->balancer))
		ready = endpoint->serving;
	json_set(pass->status, dialect->ready_path, json_bool(ready));
	if (pass->deleting)
		pass_condition(pass, "Ready", false, "Deleting", outcome ? outcome->message : nullptr);
	else if (!ready || !error_is(outcome, ERR_WAITING))
		pass_condition_from(pass, "Ready", "LoadBalancerReady", outcome);
}
