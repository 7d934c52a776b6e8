/* The stable address, and its name. */
#include "steps.h"

#include <string.h>

constexpr int MOVE_POLL_MS = 1000;
constexpr int REVERSE_DNS_RETRY_MS = 300'000;

bool wants_address(Pass *pass)
{
	return wants_balancer(pass) && endpoint_stable_address(pass->object);
}

static Error *record_own(Pass *pass, const char *address)
{
	return pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_OWN_ADDRESS), json_str(address) }));
}

static const Item *serving_balancer(const Endpoint *endpoint)
{
	return endpoint->retiring->len ? endpoint->retiring->pdata[0] : endpoint->balancer;
}

/* The address that a stable one must equal, since it is already in use as the endpoint; or null. */
static const char *published_address(Pass *pass, const Endpoint *endpoint)
{
	const char *host = json_get_str(pass->object, PATH_HOST, nullptr);
	if (address_version(host))
		return host;
	return endpoint->provider->built_whole && serving_balancer(endpoint) ? serving_balancer(endpoint)->address
	                                                                     : nullptr;
}

static Error *refuse_change(const char *published)
{
	return error_new(ERR_FAILED, "the endpoint is already %s, and this stable address would be another. Remove %s",
	                 published, ANNOTATION_STABLE_ADDRESS);
}

/* Leaves *out null if the account does not hold it. */
static Error *find_address(Pass *pass, const Endpoint *endpoint, const char *id, Item **out)
{
	if (!pass->requested) {
		TRY(inventory_list(endpoint->cloud, ITEM_ADDRESS, 2 * LISTING_AGE_MS, nullptr));
		*out = inventory_find(endpoint->cloud, ITEM_ADDRESS, id);
	}
	return *out ? nullptr : error_ignore(item_get(endpoint->cloud, ITEM_ADDRESS, id, out), ERR_NOT_FOUND);
}

static bool points_at(const Item *address, const Item *balancer)
{
	return balancer && g_strv_contains(address->attached, balancer->id);
}

static bool serves_another(const Endpoint *endpoint, const Item *address)
{
	return address && *address->attached && !points_at(address, endpoint->balancer) &&
	       !points_at(address, serving_balancer(endpoint)) && !str_eq(*address->attached, endpoint->vanished);
}

static Error *use_supplied(Pass *pass, Endpoint *endpoint, const char *id)
{
	const char *published = published_address(pass, endpoint);
	if (published && !cidr_covers(published, id))
		return refuse_change(published);
	g_autoptr(Item) address = nullptr;
	TRY(find_address(pass, endpoint, id, &address));
	/* The listing may be from before the balancer was replaced. */
	if (serves_another(endpoint, address) && !address->raw) {
		g_clear_pointer(&address, item_unref);
		TRY(item_get(endpoint->cloud, ITEM_ADDRESS, id, &address));
	}
	if (!address)
		return error_new(ERR_FAILED, "the account holds no %s %s",
		                 item_noun(cloud_info(endpoint->cloud)->id, ITEM_ADDRESS), id);
	/* Linode refuses an address that is in use; cloudscale would take it from whatever it serves. */
	if (serves_another(endpoint, address))
		return error_new(ERR_FAILED, "%s is in use by %s", item_text(address).text, *address->attached);
	g_ptr_array_add(endpoint->addresses, g_steal_pointer(&address));
	return nullptr;
}

/* Makes a running balancer's own address the stable one. The annotation comes first, since this takes two calls. */
static Error *reserve_in_place(Pass *pass, Endpoint *endpoint, const char *published)
{
	const Item *balancer = serving_balancer(endpoint);
	g_autofree char *id = g_strdup(published);
	if (!endpoint->provider->reserve_address || !balancer || !str_eq(balancer->address, id))
		return refuse_change(id);
	g_autoptr(Item) address = nullptr;
	TRY(find_address(pass, endpoint, id, &address));
	if (address && !str_eq(object_annotation(pass->object, ANNOTATION_OWN_ADDRESS), id))
		return use_supplied(pass, endpoint, id);
	if (!address) {
		TRY(may_change_balancer(pass, "reserve its address"));
		TRY(record_own(pass, id));
		Error *err = endpoint->provider->reserve_address(endpoint->cloud, id);
		if (err && !error_retryable(err))
			error_free(pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_OWN_ADDRESS), json_null() })));
		TRY(err);
		TRY(item_get(endpoint->cloud, ITEM_ADDRESS, id, &address));
	}
	Item *tagged = nullptr;
	TRY(owned_tag(pass, address, &tagged));
	g_ptr_array_add(endpoint->addresses, tagged);
	return nullptr;
}

static Error *hold_version(Pass *pass, Endpoint *endpoint, const Holding *holding, int version)
{
	g_autoptr(cJSON) body = endpoint->provider->address_body(json_get_str(pass->object, "spec.region", ""), version);
	Item *address = nullptr;
	ARRAY_EACH(const Item, item, holding->owned)
		if (!address && item_answers(item, body))
			address = item_ref(item);
	if (!address && !object_annotation(pass->object, ANNOTATION_OWN_ADDRESS))
		TRY(record_own(pass, ""));
	if (!address)
		TRY(owned_create(pass, ITEM_ADDRESS, body, &address));
	g_ptr_array_add(endpoint->addresses, address);
	return nullptr;
}

static Error *hold_own(Pass *pass, Endpoint *endpoint)
{
	g_autoptr(Holding) holding = nullptr;
	TRY(owned_find(pass, ITEM_ADDRESS, &holding));
	if (holding->unproven && item_owner(holding->unproven)) {
		Item *taken = nullptr;
		TRY(owned_take_over(pass, holding->unproven, &taken));
		g_ptr_array_insert(holding->owned, 0, taken);
	}
	const char *published = published_address(pass, endpoint);
	const Item *first = array_at(holding->owned, 0);
	if (!first && holding->missing && published && !endpoint->provider->reserve_address)
		return error_new(ERR_FAILED, "the stable address %s is no longer in this account", holding->missing);
	if (!first && published)
		return reserve_in_place(pass, endpoint, published);

	int version = json_is(pass->object, "spec.floatingIP.ipFamily", "IPv6") ? 6 : 4;
	TRY(hold_version(pass, endpoint, holding, version));
	TRY(record_own(pass, ((const Item *)endpoint->addresses->pdata[0])->id));
	/* Upstream's field asks for one family, and the annotation for both. */
	bool both = endpoint->provider->has_ipv6_addresses && (!json_get(pass->object, "spec.floatingIP") ||
	                                                       object_annotation(pass->object, ANNOTATION_STABLE_ADDRESS));
	return both ? hold_version(pass, endpoint, holding, version == 4 ? 6 : 4) : nullptr;
}

static Error *hold_address(Pass *pass, Endpoint *endpoint)
{
	TRY(endpoint_check_address(pass->object));
	g_autofree char *asked = g_strdup(endpoint_stable_address(pass->object));
	TRY(str_eq(asked, "true") ? hold_own(pass, endpoint) : use_supplied(pass, endpoint, asked));
	const Item *first = array_at(endpoint->addresses, 0), *second = array_at(endpoint->addresses, 1);
	pass_note(pass, "%s%s%s%s", item_text(first).text, second ? " and " : "", second ? second->id : "",
	          item_owner(first) ? "" : ", supplied");
	return nullptr;
}

Error *ensure_address(Pass *pass)
{
	Endpoint *endpoint = endpoint_of(pass);
	return keep_trouble(&endpoint->address_trouble, hold_address(pass, endpoint));
}

Error *release_address(Pass *pass)
{
	if (!pass->deleting)
		return nullptr;
	const char *asked = endpoint_stable_address(pass->object);
	if (address_version(asked) && !object_annotation(pass->object, ANNOTATION_OWN_ADDRESS)) {
		pass_note(pass, "%s was supplied, and is kept", asked);
		return nullptr;
	}
	/* Upstream's floating IP is recorded in the status alone. */
	return json_get(pass->object, "status.floatingIP") ? owned_delete(pass, ITEM_ADDRESS)
	                                                   : delete_if_made(pass, ITEM_ADDRESS, ANNOTATION_OWN_ADDRESS);
}

static Error *read_again(Endpoint *endpoint, guint index)
{
	Item *old = endpoint->addresses->pdata[index], *now = nullptr;
	TRY(item_get(endpoint->cloud, ITEM_ADDRESS, old->id, &now));
	endpoint->addresses->pdata[index] = now;
	item_unref(old);
	return nullptr;
}

Error *point_addresses(Pass *pass)
{
	Endpoint *endpoint = endpoint_of(pass);
	/* Whatever is retiring goes next, and must not while an address may still lead to it. */
	if (endpoint->retiring->len)
		TRY(error_copy(endpoint->address_trouble));
	for (guint i = 0; i < endpoint->addresses->len; i++) {
		if (points_at(endpoint->addresses->pdata[i], endpoint->balancer))
			continue;
		TRY(may_change_balancer(pass, "point an address at it"));
		TRY(endpoint->provider->point_address(endpoint->cloud, endpoint->addresses->pdata[i], endpoint->balancer));
		TRY(read_again(endpoint, i));
		if (!points_at(endpoint->addresses->pdata[i], endpoint->balancer))
			return error_retry_after(error_new(ERR_WAITING, "waiting for the address to move"), MOVE_POLL_MS);
	}
	return nullptr;
}

/* Also while a name that is no longer wanted has yet to be taken back. */
bool wants_reverse_dns(Pass *pass)
{
	return !str_empty(object_annotation(pass->object, ANNOTATION_REVERSE_DNS)) ||
	       object_condition(pass->object, CONDITION_REVERSE_DNS);
}

static Error *name_addresses(Pass *pass, const char *name)
{
	Endpoint *endpoint = endpoint_of(pass);
	for (guint i = 0; i < endpoint->addresses->len; i++) {
		/* Passing from one balancer to the next may have cost the address its name. */
		if (endpoint->built)
			TRY(read_again(endpoint, i));
		const Item *address = endpoint->addresses->pdata[i];
		if (name && g_ascii_strcasecmp(address->reverse_dns, name) == 0)
			continue;
		TRY(endpoint->provider->set_reverse_dns(endpoint->cloud, address, name));
		TRY(error_ignore(read_again(endpoint, i), ERR_WAITING));
	}
	return nullptr;
}

static Error *clear_reverse_dns(Pass *pass)
{
	cJSON *conditions = json_get(pass->status, "conditions");
	cJSON *condition = json_find(conditions, "type", CONDITION_REVERSE_DNS);
	if (json_is(condition, "status", "True"))
		TRY(name_addresses(pass, nullptr));
	cJSON_Delete(cJSON_DetachItemViaPointer(conditions, condition));
	return nullptr;
}

Error *ensure_reverse_dns(Pass *pass)
{
	g_autofree char *name = g_strdup(object_annotation(pass->object, ANNOTATION_REVERSE_DNS));
	if (str_empty(name))
		return clear_reverse_dns(pass);
	if (g_str_has_suffix(name, "."))
		name[strlen(name) - 1] = '\0';
	Error *err = endpoint_check_reverse_dns(pass->object);
	if (!err)
		err = name_addresses(pass, name);
	if (!error_is(err, ERR_WAITING))
		pass_condition(pass, CONDITION_REVERSE_DNS, !err, err ? "Refused" : "Named", err ? err->message : name);
	pass_note(pass, "%s", name);
	/* The usual cause is a forward record that has yet to be made. */
	return error_is(err, ERR_FAILED) ? error_retry_after(err, REVERSE_DNS_RETRY_MS) : err;
}
