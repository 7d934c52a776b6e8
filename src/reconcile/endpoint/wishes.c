/* Reading and checking what an infrastructure cluster asks for. */
#include "steps.h"

#include <slipway/cloud/firewall.h>

#include <string.h>

constexpr int DEFAULT_API_PORT = 6443;
constexpr int MAX_PORT = 65535;
constexpr int MAX_PORTS = 100;
constexpr int MAX_CIDRS = 25 * 255;
constexpr int LONGEST_NAME = 253;

static bool on_linode(const cJSON *object)
{
	return object_is(object, KIND_LINODE_CLUSTER);
}

bool endpoint_has_balancer(const cJSON *object)
{
	const char *type = json_get_str(object, "spec.network.loadBalancerType", nullptr);
	return (str_empty(type) || str_eq(type, "NodeBalancer")) &&
	       json_get_bool(object, "spec.controlPlaneLoadBalancer.enabled", true);
}

/* Leaves *out null when the annotation is absent or blank. */
static Error *annotation_json(const cJSON *object, const char *key, cJSON **out)
{
	const char *text = object_annotation(object, key);
	if (!text || !text[strspn(text, " \t\r\n")])
		return nullptr;
	return error_wrap(json_parse(text, strlen(text), out), "%s", key);
}

static Error *add_port(cJSON *ports, const cJSON *value, const char *place)
{
	int64_t number = json_get_int(value, "", 0);
	if (number < 1 || number > MAX_PORT || json_get_double(value, "", 0) != (double)number) {
		g_autofree char *text = value ? json_print(value) : g_strdup("nothing");
		return error_new(ERR_INVALID, "%s: %.40s is not a port from 1 to %d", place, text, MAX_PORT);
	}
	if (port_find(ports, number))
		return error_new(ERR_INVALID, "%s: port %d is listed twice", place, (int)number);
	if (json_count(ports, "") == MAX_PORTS)
		return error_new(ERR_INVALID, "%s: more than %d ports", place, MAX_PORTS);
	cJSON_AddItemToArray(ports, JSON_OBJECT({ "port", json_int(number) }));
	return nullptr;
}

Error *endpoint_ports(const cJSON *object, cJSON **out)
{
	const char *api_path =
	    on_linode(object) ? "spec.network.apiserverLoadBalancerPort" : "spec.controlPlaneLoadBalancer.apiServerPort";
	g_autoptr(cJSON) usual = json_int(DEFAULT_API_PORT);
	const cJSON *api = json_get(object, api_path);
	g_autoptr(cJSON) ports = cJSON_CreateArray();
	TRY(add_port(ports, api && json_get_int(api, "", 1) ? api : usual, api_path));
	JSON_EACH(entry, object, "spec.network.additionalPorts")
		TRY(add_port(ports, json_get(entry, "port"), "spec.network.additionalPorts"));
	g_autoptr(cJSON) more = nullptr;
	TRY(annotation_json(object, ANNOTATION_ADDITIONAL_PORTS, &more));
	if (more && on_linode(object))
		return error_new(ERR_INVALID, "%s is for cloudscale. On Linode, use spec.network.additionalPorts",
		                 ANNOTATION_ADDITIONAL_PORTS);
	if (more && !cJSON_IsArray(more))
		return error_new(ERR_INVALID, "%s must be a JSON list, such as [8132]", ANNOTATION_ADDITIONAL_PORTS);
	JSON_EACH(entry, more, "")
		TRY(add_port(ports, entry, ANNOTATION_ADDITIONAL_PORTS));
	*out = g_steal_pointer(&ports);
	return nullptr;
}

static Error *add_access(cJSON *access, const cJSON *ports, const char *port, const cJSON *entry)
{
	guint64 number = 0;
	if (!g_ascii_string_to_unsigned(port, 10, 1, MAX_PORT, &number, nullptr) || !port_find(ports, (int64_t)number))
		return error_new(ERR_INVALID, "nothing listens there");
	g_autofree char *key = g_strdup_printf("%d", (int)number);
	if (json_member(access, key))
		return error_new(ERR_INVALID, "it is listed twice");
	if (cJSON_IsNull(entry)) {
		json_set_member(access, key, json_null());
		return nullptr;
	}
	if (!cJSON_IsArray(entry))
		return error_new(ERR_INVALID, "its CIDRs must be a list, such as [\"203.0.113.0/24\"]");
	if (!entry->child)
		return error_new(ERR_INVALID,
		                 "the list is empty. List who may connect, or leave the port out to open it to all");
	if (json_count(entry, "") > MAX_CIDRS)
		return error_new(ERR_INVALID, "more than %d CIDRs take more rules than a cloud allows", MAX_CIDRS);
	JSON_EACH(cidr, entry, "") {
		g_autofree char *printed = json_print(cidr), *spelled = nullptr;
		TRY(cidr_normalize(json_get_str(cidr, "", printed), &spelled));
	}
	json_set_member(access, key, cidrs_from(entry));
	return nullptr;
}

Error *endpoint_add_access(cJSON *access, const cJSON *ports, const char *port, const cJSON *cidrs)
{
	return error_wrap(add_access(access, ports, port, cidrs), "port %.20s", port);
}

void ports_restrict(cJSON *ports, const cJSON *access, const cJSON *always)
{
	JSON_EACH(entry, access, "") {
		cJSON *allowed = json_copy(entry);
		JSON_EACH(source, always, "")
			cidrs_add(allowed, source->valuestring);
		json_set(port_find(ports, g_ascii_strtoll(entry->string, nullptr, 10)), "allowed", allowed);
	}
}

static Error *read_access(const cJSON *object, const cJSON *given, cJSON *access)
{
	g_autoptr(cJSON) ports = nullptr;
	TRY(endpoint_ports(object, &ports));
	if (!cJSON_IsObject(given))
		return error_new(ERR_INVALID, "it must map ports to CIDRs, such as {\"6443\": [\"203.0.113.0/24\"]}");
	if (given->child && !endpoint_has_balancer(object))
		return error_new(ERR_INVALID, "nothing would enforce it, since this cluster has no balancer of its own");
	if (given->child && (endpoint_firewall_ref(object).name || json_get_int(object, PATH_FIREWALL_ID, 0)))
		return error_new(ERR_INVALID,
		                 "a NodeBalancer takes one firewall, and the spec already names one. Put the rules "
		                 "there, and remove the annotation");
	/* A null here is more likely a template's mistake than a wish to open the port. */
	g_autoptr(cJSON) empty = cJSON_CreateArray();
	JSON_EACH(entry, given, "")
		TRY(endpoint_add_access(access, ports, entry->string, cJSON_IsNull(entry) ? empty : entry));
	ports_restrict(ports, access, nullptr);
	g_autoptr(cJSON) rules = nullptr;
	return on_linode(object) ? firewall_rules_for(ports, &rules) : nullptr;
}

Error *endpoint_access(const cJSON *object, cJSON **out)
{
	g_autoptr(cJSON) given = nullptr;
	g_autoptr(cJSON) access = cJSON_CreateObject();
	TRY(annotation_json(object, ANNOTATION_ALLOWED_CIDRS, &given));
	if (given)
		TRY(error_wrap(read_access(object, given, access), "%s", ANNOTATION_ALLOWED_CIDRS));
	*out = g_steal_pointer(&access);
	return nullptr;
}

const char *endpoint_stable_address(const cJSON *object)
{
	const char *asked = object_annotation(object, ANNOTATION_STABLE_ADDRESS);
	if (!str_empty(asked) && !str_eq(asked, "false"))
		return asked;
	asked = json_get_str(object, "spec.floatingIP.address", nullptr);
	if (!str_empty(asked))
		return asked;
	/* Once it is in use it is the endpoint for good, whatever becomes of the annotation. */
	bool held = !str_empty(object_annotation(object, ANNOTATION_OWN_ADDRESS));
	return held || json_get(object, "spec.floatingIP") ? "true" : json_get_str(object, "status.floatingIP", nullptr);
}

Error *endpoint_check_address(const cJSON *object)
{
	const char *asked = endpoint_stable_address(object);
	int version = address_version(asked);
	if (asked && !endpoint_has_balancer(object))
		return error_new(ERR_INVALID, "a stable address needs a balancer of the cluster's own");
	if (asked && !str_eq(asked, "true") && (!version || (version == 6 && on_linode(object))))
		return error_new(ERR_INVALID, "%s: \"%.80s\" is neither \"true\" nor an %s address", ANNOTATION_STABLE_ADDRESS,
		                 asked, on_linode(object) ? "IPv4" : "IP");
	if (asked && !str_empty(json_get_str(object, "spec.controlPlaneLoadBalancer.network", nullptr)))
		return error_new(ERR_INVALID, "a floating IP cannot point at a load balancer on a private network");
	return nullptr;
}

bool name_is_host(const char *name)
{
	const char *pattern = "\\A([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\\.)+[a-z]([-a-z0-9]{0,61}[a-z0-9])?\\.?\\z";
	return name && strlen(name) <= LONGEST_NAME &&
	       g_regex_match_simple(pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

Error *endpoint_check_reverse_dns(const cJSON *object)
{
	const char *name = object_annotation(object, ANNOTATION_REVERSE_DNS);
	if (str_empty(name))
		return nullptr;
	if (!name_is_host(name))
		return error_new(ERR_INVALID, "%s: \"%.80s\" is not a host name, such as api.example.com",
		                 ANNOTATION_REVERSE_DNS, name);
	if (!endpoint_stable_address(object))
		return error_new(ERR_INVALID, "%s needs a stable address to name", ANNOTATION_REVERSE_DNS);
	return nullptr;
}

Ref endpoint_firewall_ref(const cJSON *object)
{
	const char *name = json_get_str(object, "spec.nodeBalancerFirewallRef.name", nullptr);
	const char *namespace = json_get_str(object, "spec.nodeBalancerFirewallRef.namespace", nullptr);
	return REF(KIND_LINODE_FIREWALL, str_empty(namespace) ? object_namespace(object) : namespace,
	           str_empty(name) ? nullptr : name);
}
