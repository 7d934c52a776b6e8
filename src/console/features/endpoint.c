/* Showing and changing an endpoint from the Balancers view. */
#include "features.h"

#include <slipway/cloud/cidr.h>
#include <slipway/operations/endpoint.h>

constexpr int ENDPOINT_EVERY_S = 30;
#define EVERYONE "all"

static Error *make_endpoint(Request *request, Ref ref, const cJSON *, Doc *doc)
{
	g_autoptr(cJSON) shown = nullptr;
	TRY(endpoint_show(request, ref, &shown));
	endpoint_describe(shown, doc);
	return nullptr;
}

static char *cidrs_of(const cJSON *port)
{
	return json_get(port, "allowed") ? cidrs_text(json_get(port, "allowed")) : g_strdup(EVERYONE);
}

static cJSON *settings_of(const cJSON *shown)
{
	cJSON *choices = cJSON_CreateArray();
	JSON_EACH(port, shown, "ports") {
		g_autofree char *number = g_strdup_printf("%d", (int)json_get_int(port, "port", 0)), *cidrs = cidrs_of(port);
		g_autofree char *label = g_strconcat("Who may connect to ", number, nullptr);
		cJSON *choice = form_choice(number, label, cidrs);
		json_set(choice, "now", json_str(cidrs));
		cJSON_AddItemToArray(choices, choice);
	}
	if (json_count(shown, "addresses"))
		cJSON_AddItemToArray(
		    choices, form_choice("name", "Reverse DNS", json_get_str(shown, "addresses[0].reverseDNS", nullptr)));
	else
		cJSON_AddItemToArray(choices,
		                     form_choice("address", "Make its address stable", "so that it outlives the balancer"));
	return choices;
}

/* Asks again, with the reason and what was typed, for as long as the answer is refused as invalid. */
static Error *ask_and_set(Request *request, Ref ref, Form form, const char *port)
{
	g_autofree char *typed = g_strdup(form.initial);
	for (g_autoptr(Error) refusal = nullptr;;) {
		form.initial = typed;
		form.error = refusal ? refusal->message : nullptr;
		char *answer = nullptr;
		TRY(job_ask(request, &form, &answer));
		str_replace(&typed, g_strstrip(answer));
		g_autoptr(cJSON) access = cJSON_CreateObject();
		if (port)
			json_set_member(access, port, str_eq(typed, EVERYONE) ? json_null() : endpoint_split_cidrs(typed));
		error_free(refusal);
		refusal = endpoint_set(
		    request, ref, port ? &(EndpointChange){ .access = access } : &(EndpointChange){ .reverse_dns = typed });
		if (!error_is(refusal, ERR_INVALID))
			return g_steal_pointer(&refusal);
	}
}

static Error *edit(Request *request, Ref ref)
{
	g_autoptr(cJSON) shown = nullptr;
	TRY(endpoint_show(request, ref, &shown));
	g_autoptr(cJSON) choices = settings_of(shown);
	g_autofree char *title = g_strdup_printf("The endpoint of %s", ref_text(ref).text), *chosen = nullptr;
	TRY(job_ask(request, &(Form){ .title = title, .choices = choices }, &chosen));
	if (str_eq(chosen, "address"))
		return endpoint_set(request, ref, &(EndpointChange){ .stable_address = "true" });

	const cJSON *choice = json_find(choices, "value", chosen);
	const char *cidrs = json_get_str(choice, "now", nullptr);
	g_autoptr(Doc) help = doc_new();
	doc_add(help, 0, TONE_DIM, "%s",
	        cidrs ? "CIDRs, apart by commas or spaces, or \"" EVERYONE
	                "\" for everyone. The cluster's own machines are "
	                "always admitted. You will see the plan first."
	              : "A host name whose forward record points at the address. Leave it empty for the cloud's own.");
	Form form = { .title = json_get_str(choice, "label", ""),
		          .body = help,
		          .prompt = cidrs ? "CIDRs" : "Name",
		          .initial = str_eq(cidrs, EVERYONE) ? nullptr : cidrs };
	return ask_and_set(request, ref, form, cidrs ? chosen : nullptr);
}

static const char *const kinds[] = { KIND_LINODE_CLUSTER, KIND_CLOUDSCALE_CLUSTER, nullptr };

/* clang-format off */
const Action balancer_actions[] = {
	{ "Enter i", "endpoint", "Show its ports, addresses and DNS records", .footer = true, .kinds = kinds, .show = &endpoint_document },
	{ "s", "set", "Set who may connect, a stable address or reverse DNS", .footer = true, .kinds = kinds, .operate = edit },
	{ "x", "recreate", "Replace the balancer, keeping its stable address", .footer = true, .kinds = kinds, .operate = endpoint_recreate },
	{},
};
/* clang-format on */

/* It has the same keys, but for the one that opens it. */
const Document endpoint_document = { "endpoint", make_endpoint, &balancer_actions[1], .every_s = ENDPOINT_EVERY_S };
