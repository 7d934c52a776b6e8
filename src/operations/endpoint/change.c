/* Planning and making a change to an endpoint, and replacing its balancer. */
#include "change.h"

#include <slipway/operations/reconcile.h>

#include <string.h>

static Error *check_not_paused(Request *request, const cJSON *object)
{
	g_autoptr(cJSON) cluster = nullptr;
	TRY(store_find(request->store, REF(KIND_CLUSTER, object_namespace(object), object_cluster_name(object)), &cluster));
	if (object_paused(object) || json_get_bool(cluster, "spec.paused", false))
		return error_new(ERR_FAILED, "%s is paused", ref_text(object_ref(object)).text);
	return object_deleting(object) ? error_new(ERR_FAILED, "%s is being deleted", ref_text(object_ref(object)).text)
	                               : nullptr;
}

static Error *check_runner(Request *request, const cJSON *object, bool upstream_will_do)
{
	RunBy run_by = RUN_BY_NOBODY;
	TRY(object_run_by(request, object, &run_by));
	if (run_by == RUN_BY_SLIPWAY)
		return nullptr;
	RefText name = ref_text(object_ref(object));
	const Controller *controller = controller_of_kind(request->session->controllers, object_kind(object));
	if (run_by == RUN_BY_NOBODY || !controller)
		return error_new(ERR_FAILED, "nothing runs %s. Adopt its cluster first", name.text);
	if (!upstream_will_do)
		return error_new(ERR_FAILED, "%s is run by %s, which does not read slipway's settings", name.text,
		                 controller->title);
	ControllerHealth health = CONTROLLER_ABSENT;
	TRY(controller_health(request->store, controller, &health, nullptr));
	return health == CONTROLLER_HEALTHY
	           ? nullptr
	           : error_new(ERR_FAILED, "%s is run by %s, which is not healthy", name.text, controller->title);
}

Error *check_enforced(Request *request, const cJSON *object, bool upstream_will_do)
{
	Error *err = check_not_paused(request, object);
	if (!err)
		err = check_runner(request, object, upstream_will_do);
	return error_is(err, ERR_FAILED) ? error_wrap(err, "nothing would enforce the change") : err;
}

Error *rehearse(Request *request, const cJSON *object, const cJSON *patch, Doc *plan)
{
	g_autoptr(Request) rehearsal = request_rehearsal(request);
	RunBy run_by = RUN_BY_NOBODY;
	TRY(object_run_by(request, object, &run_by));
	TRY(store_patch(rehearsal->store, object_ref(object), patch, nullptr));
	PassOptions options = request_pass_options(rehearsal);
	g_autoptr(Error) outcome = run_by == RUN_BY_SLIPWAY
	                               ? engine_run(request->session->engine, object_ref(object), &options, nullptr)
	                               : nullptr;
	/* The object's own bookkeeping would bury what matters. */
	RefText name = ref_text(object_ref(object));
	g_autoptr(Doc) steps = doc_new();
	ARRAY_EACH(const char, write, rehearsal->gate.writes)
		if (!strstr(write, name.text))
			doc_mark(steps, 0, TONE_PLAIN, "%s", write);
	if (run_by != RUN_BY_SLIPWAY)
		doc_mark(steps, 0, TONE_PLAIN, "edit %s, for its controller to apply", name.text);
	if (error_is(outcome, ERR_WAITING))
		doc_mark(steps, 0, TONE_DIM, "go on after this: %s", outcome->message);
	if (steps->len && !request->options.dry_run) {
		doc_add(plan, 0, TONE_HEADING, "It will:");
		doc_append(plan, 1, steps);
	}
	return error_ignore(g_steal_pointer(&outcome), ERR_WAITING);
}

Error *confirm_or_show(Request *request, const char *title, const Doc *plan, bool needed)
{
	bool asks = request->face->ask && !request->options.yes && !request->options.dry_run;
	if (!asks)
		request_show(request, plan);
	return asks || needed ? request_confirm(request, &(Question){ .title = title, .body = asks ? plan : nullptr })
	                      : nullptr;
}

Error *carry_out(Request *request, const char *action, const cJSON *object, const cJSON *patch)
{
	/* The operator may have taken a while to answer. Passes change the version, so the fields are compared. */
	g_autoptr(cJSON) now = nullptr;
	TRY(store_get(request->store, object_ref(object), &now));
	g_autoptr(cJSON) guarded = json_copy(patch);
	const char *const watched[] = { (ANNOTATION_PATH(ANNOTATION_ALLOWED_CIDRS)), "spec.inboundRules", "metadata.uid" };
	for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
		if (!json_equal(json_get(now, watched[i]), json_get(object, watched[i])))
			return error_new(ERR_CONFLICT, "%s changed meanwhile, so nothing was done. Try again",
			                 ref_text(object_ref(object)).text);
	json_set(guarded, "metadata.uid", json_str(object_uid(object)));
	TRY(request_journal(request, action, object_ref(object), now, patch));
	TRY(store_patch(request->store, object_ref(object), guarded, nullptr));
	return reconcile_object(request, object_ref(object));
}

static Error *find_replaceable(Request *request, const cJSON *object, Item **out)
{
	RefText name = ref_text(object_ref(object));
	if (!endpoint_has_balancer(object))
		return error_new(ERR_FAILED, "%s has no balancer of its own", name.text);
	TRY(check_enforced(request, object, false));
	if (!endpoint_stable_address(object))
		return error_new(ERR_FAILED,
		                 "%s has no stable address, so a new balancer would change its endpoint. On Linode, `slipway "
		                 "endpoint set --stable-address true` keeps the address that it has",
		                 name.text);
	g_autoptr(Account) account = nullptr;
	g_autoptr(Holding) holding = nullptr;
	TRY(account_open(request->session->engine, request->store, &request->gate, object, nullptr, &account));
	TRY(holding_read(account, request->store, object, ITEM_BALANCER, &holding));
	if (holding->unproven)
		return error_new(ERR_FAILED, "%s, so slipway will not delete it", holding->doubt);
	*out = holding->owned->len ? item_ref(holding->owned->pdata[0]) : nullptr;
	return nullptr;
}

Error *endpoint_recreate(Request *request, Ref ref)
{
	g_autoptr(cJSON) object = nullptr;
	g_autoptr(Item) old = nullptr;
	TRY(endpoint_object(request, ref, &object));
	TRY(find_replaceable(request, object, &old));
	if (!old || object_annotation(object, ANNOTATION_REPLACE)) {
		request_say(request, TONE_PLAIN,
		            old ? "A replacement is under way; finishing it." : "It has none; making one.");
		return reconcile_object(request, object_ref(object));
	}
	const char *host = json_get_str(object, "spec.controlPlaneEndpoint.host", "Its address");
	g_autoptr(Doc) plan = doc_new();
	if (provider_of(old->cloud)->built_whole)
		doc_mark(plan, 0, TONE_WARN,
		         "There will be a gap: the old one must go first, and %s is unreachable until the "
		         "new one is up. Open connections are cut.",
		         host);
	else
		doc_mark(plan, 0, TONE_PLAIN,
		         "The new one is built first, and both are billed until %s has moved. Open "
		         "connections are cut.",
		         host);
	doc_add(plan, 0, TONE_PLAIN, "The address, its name and the monthly cost stay the same.");
	g_autoptr(cJSON) patch = JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_REPLACE), json_str(old->id) });
	TRY(rehearse(request, object, patch, plan));
	g_autofree char *title = g_strdup_printf("Replace %s?", item_text(old).text);
	TRY(confirm_or_show(request, title, plan, true));
	return carry_out(request, "endpoint recreate", object, patch);
}
