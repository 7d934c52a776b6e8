/* The balancer and its ports. */
#include "steps.h"

#include <slipway/base/text.h>
#include <slipway/engine/risk.h>

constexpr int BACKEND_POLL_MS = 1000;
constexpr int ADDRESS_POLL_MS = 3000;

static const char *noun(const Endpoint *endpoint)
{
	return item_noun(cloud_info(endpoint->cloud)->id, ITEM_BALANCER);
}

/* A new balancer is made only where it cannot change an endpoint that is already published. */
static Error *check_endpoint_survives(Pass *pass, const Endpoint *endpoint)
{
	const char *host = json_get_str(pass->object, PATH_HOST, nullptr);
	const Item *old = array_at(endpoint->retiring, 0);
	if (endpoint->addresses->len)
		return nullptr;
	if (old)
		return error_new(ERR_FAILED,
		                 "replacing %s would change the endpoint, since it has no stable address. Remove %s",
		                 item_text(old).text, ANNOTATION_REPLACE);
	if (endpoint->vanished && !str_empty(host)) {
		Account *account = nullptr;
		TRY(pass_account(pass, &account));
		if (!account->certain)
			return error_new(ERR_FAILED, "%s %s is not in the account of %s, which is not the token that last saw it",
			                 noun(endpoint), endpoint->vanished, account->source);
		return error_new(ERR_FAILED,
		                 "%s %s has vanished, and a new one would have another address. For that, remove %s and "
		                 "spec.controlPlaneEndpoint, then renew the cluster's certificates and kubeconfigs",
		                 noun(endpoint), endpoint->vanished, endpoint->dialect->balancer_id_path);
	}
	if (address_version(host))
		return error_new(ERR_FAILED,
		                 "the endpoint is already %s, which a new %s would not have. Remove %s, or mark the "
		                 "endpoint as external",
		                 host, noun(endpoint), PATH_HOST);
	return nullptr;
}

/* Of all that the ports are made from. Where a firewall decides who may connect, that is left out. */
static char *design_digest(const Endpoint *endpoint)
{
	g_autoptr(cJSON) parts =
	    JSON_LIST(json_str(endpoint->balancer->id), json_copy(json_get(endpoint->design, "backends")));
	JSON_EACH(port, endpoint->design, "ports")
		cJSON_AddItemToArray(parts, json_copy(json_get(port, endpoint->provider->uses_firewall ? "port" : "")));
	g_autofree char *text = json_print_canonical(parts);
	char *digest = text_sha256(text);
	digest[12] = '\0';
	return digest;
}

static Error *mark_applied(Pass *pass, const Endpoint *endpoint)
{
	g_autofree char *digest = design_digest(endpoint);
	return pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_APPLIED), json_str(digest) }));
}

/* The address is given at creation, so whatever holds it must go first. */
static Error *vacate_address(Endpoint *endpoint)
{
	const Item *address = array_at(endpoint->addresses, 0);
	for (; endpoint->retiring->len; g_ptr_array_remove_index(endpoint->retiring, 0))
		TRY(item_delete(endpoint->cloud, endpoint->retiring->pdata[0]));
	if (address)
		json_set(endpoint->design, "address", json_str(address->id));
	return nullptr;
}

static Error *build(Pass *pass, Endpoint *endpoint)
{
	TRY(error_copy(endpoint->address_trouble));
	TRY(check_endpoint_survives(pass, endpoint));
	TRY(error_copy(endpoint->access_trouble));
	if (endpoint->vanished && !object_annotation(pass->object, ANNOTATION_REPLACE))
		TRY(pass_journal(pass, "rebuild", pass->ref, pass->object, nullptr));
	if (endpoint->provider->built_whole)
		TRY(vacate_address(endpoint));
	g_autoptr(cJSON) body = endpoint->provider->balancer_body(endpoint->design);
	Error *err = owned_create(pass, ITEM_BALANCER, body, &endpoint->balancer);
	/* An address may stay busy for a while after its last holder went, and the endpoint is down meanwhile. */
	if (error_is(err, ERR_FAILED) && json_get(endpoint->design, "address") && err->http_status &&
	    !str_empty(json_get_str(pass->object, PATH_HOST, nullptr)) && g_strrstr(err->message, "ipv4: ")) {
		err->kind = ERR_WAITING;
		err->retry_after_ms = ADDRESS_POLL_MS;
	}
	TRY(err);
	endpoint->built = true;
	return nullptr;
}

Error *ensure_balancer(Pass *pass)
{
	Endpoint *endpoint = endpoint_of(pass);
	if (!endpoint->balancer)
		TRY(build(pass, endpoint));
	const Item *balancer = endpoint->balancer;
	pass_note(pass, "%s%s%s%s", item_text(balancer).text, *balancer->address ? " at " : "", balancer->address,
	          endpoint->supplied ? ", supplied" : "");
	return endpoint->provider->uses_firewall ? guard_balancer(pass) : nullptr;
}

Error *may_change_balancer(Pass *pass, const char *change)
{
	const Endpoint *endpoint = endpoint_of(pass);
	if (!endpoint->supplied || cluster_was_adopted(pass->cluster))
		return nullptr;
	Error *err = pass_consent(pass, RISK_UNPROVEN_OWNER, "change %s, which slipway did not make: %s",
	                          item_text(endpoint->balancer).text, change);
	return error_hint(err, "To allow such changes for good, run `slipway adopt cluster/%s`",
	                  object_name(pass->cluster));
}

/* How the port differs from the design, or null. */
static const char *difference(const Endpoint *endpoint, const cJSON *port, const cJSON *found)
{
	if (!found)
		return "is missing";
	if (json_get(found, "fault"))
		return json_get_str(found, "fault", "");
	if (!json_equal(json_get(endpoint->design, "backends"), json_get(found, "backends")))
		return "has other back ends";
	bool admits_others = !json_equal(json_get(port, "allowed"), json_get(found, "allowed"));
	return admits_others && !endpoint->provider->uses_firewall ? "admits others" : nullptr;
}

/* Ports that someone added to a balancer which slipway did not make are theirs. */
static bool is_surplus(const Endpoint *endpoint, const cJSON *found)
{
	int64_t number = json_get_int(found, "port", 0);
	return item_tag_value(endpoint->balancer, TAG_OWNER) && !endpoint->supplied &&
	       (!port_find(json_get(endpoint->design, "ports"), number) || port_find(endpoint->ports, number) != found);
}

static char *describe_differences(const Endpoint *endpoint)
{
	GString *text = g_string_new(nullptr);
	JSON_EACH(found, endpoint->ports, "")
		if (is_surplus(endpoint, found))
			g_string_append_printf(text, "%sport %d is not wanted", text->len ? "; " : "",
			                       (int)json_get_int(found, "port", 0));
	JSON_EACH(port, endpoint->design, "ports") {
		int number = (int)json_get_int(port, "port", 0);
		const char *how = difference(endpoint, port, port_find(endpoint->ports, number));
		if (how)
			g_string_append_printf(text, "%sport %d %s", text->len ? "; " : "", number, how);
	}
	return g_string_free(text, !text->len);
}

/* While the allowed CIDRs are refused, each port keeps the ones that it has. */
static void keep_old_access(Endpoint *endpoint)
{
	JSON_EACH(port, endpoint->design, "ports") {
		const cJSON *found = port_find(endpoint->ports, json_get_int(port, "port", 0));
		json_set(port, "allowed", json_copy(json_get(found, "allowed")));
	}
}

static Error *converge(const Endpoint *endpoint)
{
	JSON_EACH(found, endpoint->ports, "")
		if (is_surplus(endpoint, found))
			TRY(endpoint->provider->remove_port(endpoint->cloud, endpoint->balancer, found));
	bool held_back = false;
	JSON_EACH(port, endpoint->design, "ports") {
		const cJSON *found = port_find(endpoint->ports, json_get_int(port, "port", 0));
		bool listening = found && (!json_get(found, "allowed") || json_count(found, "allowed"));
		if (endpoint->access_trouble && !listening)
			held_back = true;
		else if (difference(endpoint, port, found))
			TRY(endpoint->provider->put_port(endpoint->cloud, endpoint->balancer, endpoint->design, port, found));
	}
	return held_back ? error_copy(endpoint->access_trouble) : nullptr;
}

static Error *read_ports(Endpoint *endpoint, bool with_backends)
{
	g_clear_pointer(&endpoint->ports, cJSON_Delete);
	return endpoint->provider->read_ports(endpoint->cloud, endpoint->balancer, with_backends, &endpoint->ports);
}

static Error *check_ports(Pass *pass, Endpoint *endpoint, bool applied)
{
	TRY(read_ports(endpoint, true));
	if (endpoint->access_trouble)
		keep_old_access(endpoint);
	g_autofree char *differences = describe_differences(endpoint);
	if (!differences)
		return nullptr;
	TRY(may_change_balancer(pass, differences));
	/* What was as designed, and no longer is, was changed by someone else. */
	if (applied || !item_tag_value(endpoint->balancer, TAG_OWNER)) {
		g_autoptr(cJSON) detail =
		    JSON_OBJECT({ "found", json_str(differences) }, { "ports", json_copy(endpoint->ports) });
		TRY(pass_journal(pass, "repair", pass->ref, pass->object, detail));
	}
	TRY(pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_APPLIED), json_str("changing") })));
	TRY(converge(endpoint));
	return read_ports(endpoint, false);
}

/* The address moves only to a balancer that serves as well as the one it leaves. */
static Error *await_backends(const Endpoint *endpoint)
{
	g_autoptr(cJSON) before = nullptr;
	TRY(endpoint->provider->read_ports(endpoint->cloud, endpoint->retiring->pdata[0], false, &before));
	JSON_EACH(port, endpoint->ports, "") {
		int number = (int)json_get_int(port, "port", 0);
		if (json_get_int(port_find(before, number), "up", 0) && !json_get_int(port, "up", 0) &&
		    json_get_int(port, "down", 0))
			return error_retry_after(
			    error_new(ERR_WAITING, "waiting for a back end of the new balancer to be up on port %d", number),
			    BACKEND_POLL_MS);
	}
	return nullptr;
}

static void note_ports(Pass *pass, const Endpoint *endpoint)
{
	g_autoptr(GString) text = g_string_new(nullptr);
	JSON_EACH(port, endpoint->design, "ports")
		g_string_append_printf(text, "%s%d", text->len ? ", " : "", (int)json_get_int(port, "port", 0));
	int count = json_count(endpoint->design, "backends");
	pass_note(pass, "%s to %d back end%s", text->str, count, count == 1 ? "" : "s");
}

Error *ensure_ports(Pass *pass)
{
	Endpoint *endpoint = endpoint_of(pass);
	note_ports(pass, endpoint);
	g_autofree char *digest = design_digest(endpoint);
	bool whole = endpoint->built && endpoint->provider->built_whole;
	bool applied = whole || str_eq(object_annotation(pass->object, ANNOTATION_APPLIED), digest);
	bool must_look = !applied || endpoint->retiring->len || (pass->requested && !whole);
	bool due = !whole && ports_are_due(pass->engine, pass->uid);

	g_autoptr(Error) err = nullptr;
	if (must_look || due)
		err = check_ports(pass, endpoint, applied);
	else if (whole || !endpoint->dialect->has_port_ids(pass))
		err = read_ports(endpoint, false);
	/* A routine look can wait for the rate limit without holding the cluster back. */
	if (error_is(err, ERR_WAITING) && !must_look && !endpoint->ports) {
		pass_again_in(pass, err->retry_after_ms);
		return whole ? mark_applied(pass, endpoint) : nullptr;
	}
	TRY(g_steal_pointer(&err));
	if (due)
		ports_were_checked(pass->engine, pass->uid);
	TRY(mark_applied(pass, endpoint));
	return endpoint->retiring->len ? await_backends(endpoint) : nullptr;
}

/* Upstream turns a cluster external when an id is missing, and so forgets a balancer that it made. */
static Error *delete_forgotten(Pass *pass)
{
	Account *account = nullptr;
	g_autoptr(Holding) holding = nullptr;
	g_autoptr(Error) err = pass_account(pass, &account);
	if (!err)
		err = holding_read(account, pass->store, pass->object, ITEM_BALANCER, &holding);
	if (err)
		return error_retryable(err) || object_annotation(pass->object, ANNOTATION_APPLIED) ? g_steal_pointer(&err)
		                                                                                   : nullptr;
	ARRAY_EACH(const Item, balancer, holding->owned)
		TRY(item_delete(account->cloud, balancer));
	return nullptr;
}

Error *delete_balancer(Pass *pass)
{
	/* Going forwards this is called for an external endpoint, and a balancer made earlier may still be serving it. */
	if (!pass->deleting)
		return nullptr;
	if (json_is(pass->object, "spec.network.loadBalancerType", "dns"))
		return pass_consent(pass, RISK_FORCE_FINALIZER, "leave the DNS records of %s, which slipway cannot delete",
		                    json_get_str(pass->object, PATH_HOST, "its endpoint"));
	return wants_balancer(pass) ? owned_delete(pass, ITEM_BALANCER) : delete_forgotten(pass);
}
