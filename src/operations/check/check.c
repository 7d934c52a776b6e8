/* Running validations: consent, the stages in order, and the verdict. */
#include "validation.h"

#include <slipway/base/asset.h>
#include <slipway/base/file.h>
#include <slipway/operations/check.h>
#include <slipway/reconcile/tenant.h>

#include <glob.h>
#include <string.h>

static Error *load_file(const char *path, GPtrArray *validations)
{
	g_autoptr(YamlFile) file = nullptr;
	Error *err = yaml_read_file(path, &file);
	if (err)
		err->kind = ERR_INVALID;
	return err ? err : validations_load(path, file, validations);
}

static Error *load_built_in(GPtrArray *validations)
{
	static const char name[] = "operations/check/builtin.yaml";
	g_autoptr(YamlFile) file = nullptr;
	TRY(yaml_read(name, asset_text(name), strlen(asset_text(name)), YAML_KUBECTL, &file));
	return validations_load(name, file, validations);
}

static Error *load_usual(GPtrArray *validations)
{
	TRY(load_built_in(validations));
	g_autofree char *pattern = file_config_path("checks/*.{yaml,yml,json}");
	glob_t own = {};
	glob(pattern, GLOB_BRACE, nullptr, &own);
	Error *err = nullptr;
	for (size_t i = 0; !err && i < own.gl_pathc; i++)
		err = load_file(own.gl_pathv[i], validations);
	globfree(&own);
	return err;
}

static Error *seek_consent(const CheckRun *run, const CheckOptions *options)
{
	g_autoptr(Doc) objects = doc_new();
	JSON_EACH(entry, run->validation->spec, "create-resources")
		JSON_EACH(object, entry, "objects")
			doc_mark(objects, 0, TONE_PLAIN, "%s", ref_text(object_ref(object)).text);
	Request *request = run->request;
	if (!objects->len || (options->may_create && !request->session->read_only))
		return nullptr;
	if (!request->face->ask && !request->options.yes && !request->options.dry_run && !request->session->read_only)
		return error_new(ERR_CONSENT, "it creates objects, which needs consent: add --confirm-execution");
	g_autofree char *title =
	    g_strdup_printf("Create these in %s for the check, and then remove them?",
	                    options->cluster.name ? ref_text(options->cluster).text : request->session->info->name);
	Error *err = request_confirm(request, &(Question){ .title = title, .body = objects });
	if (!error_is(err, ERR_CANCELLED))
		return err;
	error_free(err);
	return error_new(ERR_CONSENT, "it creates objects, which was declined");
}

static Error *collect(CheckRun *run)
{
	TRY(check_create(run));
	if (run->refused && !run->validation->provider)
		return error_new(ERR_FAILED, "an object was refused");
	TRY(check_wait(run));
	return check_read(run);
}

static Error *judge(CheckRun *run, const CheckOptions *options)
{
	const cJSON *provider = options->collect_only ? nullptr : run->validation->provider;
	if (json_is(provider, "type", "kyverno"))
		return error_new(ERR_FAILED, "kyverno policies are not supported: only opa is. --collect still gives its data");
	if (provider)
		TRY(opa_available());
	TRY(seek_consent(run, options));
	Error *err = collect(run);
	check_clean_up(run);
	TRY(err);
	return provider ? opa_evaluate(run) : nullptr;
}

static cJSON *run_one(Request *request, Store *store, const Validation *validation, const CheckOptions *options)
{
	g_autoptr(cJSON) created = cJSON_CreateArray();
	CheckRun run = { request, store, validation, cJSON_CreateObject(), cJSON_CreateObject(), created };
	request_say(request, TONE_HEADING, "%s", validation->name);
	g_autoptr(Error) err = judge(&run, options);
	if (err) {
		json_set_member(run.observations, "reason", json_str(err->message));
		request_say(request, TONE_BAD, "not satisfied: %s", err->message);
	} else if (!options->collect_only) {
		request_say(request, TONE_GOOD, "satisfied");
	}
	return JSON_OBJECT({ "name", json_str(validation->name) },
	                   { "result", json_str(err ? "not-satisfied" : "satisfied") }, { "resources", run.resources },
	                   { "observations", run.observations });
}

static Error *run_all(Request *request, const GPtrArray *validations, const CheckOptions *options, cJSON **out)
{
	g_autoptr(Store) tenant = nullptr;
	if (options->cluster.name) {
		g_autoptr(cJSON) cluster = nullptr;
		TRY(store_get(request->store, options->cluster, &cluster));
		TRY(error_wrap(tenant_open(request->session->engine, request->store, &request->gate, cluster, &tenant),
		               "reach %s", ref_text(options->cluster).text));
	}
	g_autoptr(cJSON) results = cJSON_CreateArray();
	ARRAY_EACH(const Validation, validation, validations) {
		TRY(request_wait(request, 0));
		cJSON_AddItemToArray(results, run_one(request, tenant ? tenant : request->store, validation, options));
	}
	*out = g_steal_pointer(&results);
	return nullptr;
}

Error *checks_run(Request *request, const CheckOptions *options, cJSON **out)
{
	g_autoptr(GPtrArray) validations = g_ptr_array_new_with_free_func((GDestroyNotify)validation_free);
	for (const char *const *path = options->paths; path && *path; path++)
		TRY(load_file(*path, validations));
	if (!validations->len)
		TRY(load_usual(validations));
	return run_all(request, validations, options, out);
}

Error *checks_verdict(const cJSON *results)
{
	int failed = 0;
	JSON_EACH(result, results, "")
		failed += !json_is(result, "result", "satisfied");
	return failed ? error_new(ERR_FAILED, "%d of %d checks not satisfied", failed, json_count(results, "")) : nullptr;
}

Error *check_cluster(Request *request, Ref cluster)
{
	g_autoptr(cJSON) results = nullptr;
	TRY(checks_run(request, &(CheckOptions){ .cluster = cluster }, &results));
	return checks_verdict(results);
}

Error *check_new_cluster(Request *request, Ref cluster)
{
	g_autoptr(GPtrArray) validations = g_ptr_array_new_with_free_func((GDestroyNotify)validation_free);
	g_autoptr(cJSON) results = nullptr;
	TRY(load_built_in(validations));
	TRY(run_all(request, validations, &(CheckOptions){ .cluster = cluster, .may_create = true }, &results));
	return checks_verdict(results);
}
