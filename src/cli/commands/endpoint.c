#include "../command.h"

#include <slipway/operations/endpoint.h>

#include <string.h>

static Error *show(Invocation *call)
{
	g_autofree Ref *ref = nullptr;
	g_autoptr(cJSON) shown = nullptr;
	TRY(request_target(call->request, call->args[0], &ref));
	TRY(endpoint_show(call->request, *ref, &shown));
	if (call->output != OUTPUT_TABLE) {
		print_data(call, shown);
		return nullptr;
	}
	g_autoptr(Doc) doc = doc_new();
	endpoint_describe(shown, doc);
	print_doc(stdout, doc);
	return nullptr;
}

/* A port that is given twice with --cidrs gets both lists. */
static Error *read_access(const Invocation *call, cJSON *access)
{
	ARRAY_EACH(const char, value, flag_values(call, "cidrs")) {
		const char *equals = strchr(value, '=');
		g_autofree char *port = g_strndup(value, equals ? equals - value : 0);
		if (!json_member(access, port))
			json_set_member(access, port, cJSON_CreateArray());
		g_autoptr(cJSON) cidrs = endpoint_split_cidrs(equals ? equals + 1 : value);
		JSON_EACH(cidr, cidrs, "")
			cJSON_AddItemToArray(json_member(access, port), json_copy(cidr));
	}
	ARRAY_EACH(const char, port, flag_values(call, "open")) {
		if (!*port || cJSON_IsArray(json_member(access, port)))
			return error_new(ERR_INVALID, "--open takes a port, and not one that --cidrs also names");
		json_set_member(access, port, json_null());
	}
	return nullptr;
}

static Error *set(Invocation *call)
{
	g_autoptr(cJSON) access = cJSON_CreateObject();
	TRY(read_access(call, access));
	EndpointChange change = { .access = access->child ? access : nullptr,
		                      .stable_address = flag_value(call, "stable-address"),
		                      .reverse_dns = flag_value(call, "reverse-dns") };
	if (!change.access && !change.stable_address && !change.reverse_dns)
		return error_new(ERR_INVALID, "say what to set: --cidrs, --open, --stable-address or --reverse-dns");
	g_autofree Ref *ref = nullptr;
	TRY(request_target(call->request, call->args[0], &ref));
	return endpoint_set(call->request, *ref, &change);
}

static Error *recreate(Invocation *call)
{
	return run_on_target(call, endpoint_recreate);
}

const Command endpoint_show_command = {
	.name = "endpoint show",
	.usage = "KIND/NAME",
	.summary = "Show a cluster's balancer, who may connect, and its DNS records",
	.help = "Reads the cloud, and prints each port with who may connect as the cloud enforces it, the stable address, "
	        "and the DNS records to create, as zone-file lines.",
	.examples = (const char *const[]){ "slipway endpoint show cluster/harbour",
	                                   "slipway endpoint show cluster/harbour -o json", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SNAPSHOT,
	.run = show,
};

const Command endpoint_set_command = {
	.name = "endpoint set",
	.usage = "KIND/NAME",
	.summary = "Set who may connect, a stable address, or reverse DNS",
	.help = "Shows the plan, then makes the change. Ports that are not named stay as they are, and the cluster's own "
	        "machines are always admitted. Narrowing the API server's port needs --allow lockout. It never talks to "
	        "the cluster itself, so it also lets you back in.",
	.examples = (const char *const[]){ "slipway endpoint set cluster/harbour --cidrs 6443=203.0.113.0/24,2001:db8::/32",
	                                   "slipway endpoint set cluster/harbour --open 6443",
	                                   "slipway endpoint set cluster/harbour --stable-address true", nullptr },
	.flags =
	    (const Flag[]){
	        { "cidrs", 0, "[PORT=]CIDR,...", "Admit only these to the port, by default the API server's; repeatable" },
	        { "open", 0, "PORT", "Admit everyone to the port; repeatable" },
	        { "stable-address", 0, "true|ADDRESS", "Reserve its address, or use one that the account holds" },
	        { "reverse-dns", 0, "NAME", "Name the stable address; an empty name removes it" },
	        {},
	    },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = set,
};

const Command endpoint_recreate_command = {
	.name = "endpoint recreate",
	.usage = "KIND/NAME",
	.summary = "Replace a cluster's balancer, keeping its address",
	.help = "Needs a stable address. On cloudscale the new balancer is built before the old one goes; on Linode the "
	        "old one goes first, so there is a gap. If it is interrupted, the next pass finishes it.",
	.examples = (const char *const[]){ "slipway endpoint recreate cluster/harbour", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = recreate,
};
