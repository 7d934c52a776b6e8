#include "../command.h"

#include <slipway/base/text.h>
#include <slipway/operations/check.h>

#include <string.h>

static Error *print_tree(const Invocation *call, const cJSON *value)
{
	if (call->output != OUTPUT_YAML) {
		print_data(call, value);
		return nullptr;
	}
	/* Listed objects are held as JSON text, which YAML cannot take as it is. */
	g_autofree char *text = json_print(value);
	g_autoptr(cJSON) whole = nullptr;
	TRY(json_parse(text, strlen(text), &whole));
	print_data(call, whole);
	return nullptr;
}

static Error *print_results(const Invocation *call, const cJSON *results)
{
	bool collect_only = flag_set(call, "collect");
	if (call->output != OUTPUT_TABLE && !collect_only)
		return print_tree(call, results);
	JSON_EACH(result, results, "") {
		g_autofree char *name = text_sanitize(json_get_str(result, "name", ""));
		if (collect_only && call->output == OUTPUT_YAML && result != results->child)
			puts("---");
		if (collect_only)
			TRY(print_tree(call, json_get(result, "resources")));
		else
			printf("%-14s %s\n", json_get_str(result, "result", ""), name);
	}
	return nullptr;
}

static Error *run(Invocation *call)
{
	const char *cluster = flag_value(call, "cluster");
	g_autofree char *named =
	    cluster ? g_strconcat(strchr(cluster, '/') ? "" : KIND_CLUSTER "/", cluster, nullptr) : nullptr;
	g_autofree Ref *target = nullptr;
	if (named)
		TRY(request_target(call->request, named, &target));
	const CheckOptions options = {
		.paths = (const char *const *)call->args,
		.cluster = target ? *target : (Ref){},
		.may_create = flag_set(call, "confirm-execution"),
		.collect_only = flag_set(call, "collect"),
	};
	g_autoptr(cJSON) results = nullptr;
	TRY(checks_run(call->request, &options, &results));
	TRY(print_results(call, results));
	return checks_verdict(results);
}

const Command check_command = {
	.name = "check",
	.usage = "[FILE...]",
	.summary = "Run checks that create, wait and read",
	.help =
	    "Runs Lula validations of the kubernetes domain: create-resources, then wait, then resources, then the opa "
	    "policy. What a check creates is always removed again. With no file it runs the built-in checks and your own.",
	.examples = (const char *const[]){ "slipway check --cluster harbour --confirm-execution",
	                                   "slipway check validation.yaml -o json",
	                                   "slipway check validation.yaml --collect", nullptr },
	.flags =
	    (const Flag[]){
	        { "cluster", 0, "NAME", "Run in this workload cluster; tcp/NAME for a TenantControlPlane" },
	        { "confirm-execution", 0, nullptr, "Consent to creating objects" },
	        { "collect", 0, nullptr, "Print the collected data, and give no verdict" },
	        {},
	    },
	.max_args = G_MAXINT,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};
