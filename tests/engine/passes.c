/* The engine, with a toy kind on the local store. Also runs under ThreadSanitizer. */
#include "support/process.h"

#include <slipway/engine/engine.h>
#include <slipway/engine/risk.h>

#define TOY_KIND KIND_LINODE_VPC
#define TOY REF(TOY_KIND, "default", "toy")
#define FINALIZER "example.org/toy"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GString *calls;
static _Atomic int outages, running, overlaps, passes;
static _Atomic bool held_back, cannot_start;

static void record(Pass *pass, char sign)
{
	LOCKED(&lock);
	g_string_append_printf(calls, "%c%s ", sign, pass->step->name);
}

static bool called(const char *expected)
{
	LOCKED(&lock);
	return g_str_has_suffix(calls->str, expected);
}

static Error *make(Pass *pass)
{
	record(pass, '+');
	if (!pass->gate->dry_run && !object_has_finalizer(pass->object, FINALIZER))
		return error_new(ERR_FAILED, "a side effect came before the finalizer");
	pass_note(pass, "made");
	return nullptr;
}

static Error *unmake(Pass *pass)
{
	record(pass, '-');
	return nullptr;
}

static Error *make_slowly(Pass *pass)
{
	overlaps += running++;
	g_usleep(200);
	running--;
	passes++;
	TRY(make(pass));
	if (outages > 0) {
		outages--;
		return error_new(ERR_UNAVAILABLE, "the cloud is down");
	}
	if (json_is(pass->object, "spec.description", "wait"))
		return error_new(ERR_WAITING, "the tide");
	if (json_is(pass->object, "spec.description", "meddle")) {
		g_autoptr(cJSON) others = json_from("{'spec': {'description': 'wait'}}");
		TRY(store_patch(pass->store, pass->ref, others, nullptr));
	}
	return pass_patch(pass, JSON_OBJECT({ "spec.id", json_int(7) }));
}

static Error *unmake_with_care(Pass *pass)
{
	if (held_back)
		TRY(pass_consent(pass, RISK_UNPROVEN_OWNER, "Delete the toy"));
	return unmake(pass);
}

/* A refusal brings another pass in time, which would hide that none came for a change. */
static Error *refuse(Pass *pass)
{
	return json_is(pass->object, "spec.description", "wait") ? nullptr : error_new(ERR_FAILED, "refused");
}

static bool wants_extra(Pass *pass)
{
	return json_get_bool(pass->object, "spec.extra", false);
}

static Error *claims(Pass *, bool *)
{
	return cannot_start ? error_new(ERR_UNAVAILABLE, "the store is down") : nullptr;
}

static void report(Pass *pass, const Error *outcome)
{
	pass_condition_from(pass, "Ready", "Built", outcome);
}

static const Step tenant_steps[] = { { .name = "Inner", .ensure = make, .cleanup = unmake, .in_tenant = true }, {} };
static const Reconciler toy = {
	.kind = TOY_KIND,
	.finalizer = FINALIZER,
	.old_finalizers = (const char *const[]){ "example.org/old", nullptr },
	.root = true,
	.steps =
	    (const Step[]){
	        { .name = "Hull", .ensure = make_slowly, .cleanup = unmake_with_care },
	        { .name = "Flag", .ensure = refuse, .optional = true },
	        { .name = "Extra", .ensure = make, .cleanup = unmake, .wanted = wants_extra },
	        { .include = tenant_steps },
	        { .name = "Mast", .ensure = make, .cleanup = unmake },
	        {},
	    },
	.fields = (const char *const[]){ "spec.id", "spec.extra", "spec.description", "spec.ports[].port", "spec.ttl=30",
	                                 nullptr },
	.claims = claims,
	.report = report,
};
static const Reconciler *const toys[] = { &toy, nullptr };

typedef struct {
	EngineParts parts;
	Controllers *controllers;
	Engine *engine;
	Store *store;
} Rig;

static Rig *rig_new(const char *path, bool read_only)
{
	Rig *rig = g_new0(Rig, 1);
	assert_ok(store_open_local(path, "local", &rig->store));
	assert_ok(controllers_load(nullptr, &rig->controllers));
	rig->parts = (EngineParts){
		.store = rig->store,
		.cache = cache_new(rig->store, &(CacheOptions){}),
		.journal = journal_new(scratch_path("journal"), store_info(rig->store)),
		.controllers = rig->controllers,
		.reconcilers = toys,
		.read_only = read_only,
	};
	rig->engine = engine_new(&rig->parts);
	return rig;
}

static void rig_free(Rig *rig)
{
	engine_free(rig->engine);
	journal_free(rig->parts.journal);
	cache_free(rig->parts.cache);
	controllers_free(rig->controllers);
	store_free(rig->store);
	g_free(rig);
}

static int set_up(void **state)
{
	static int count;
	g_autofree char *name = g_strdup_printf("store-%d.db", count++);
	*state = rig_new(scratch_path(name), false);
	calls = g_string_new(nullptr);
	outages = overlaps = passes = 0;
	held_back = cannot_start = false;
	return 0;
}

static int tear_down(void **state)
{
	rig_free(*state);
	g_string_free(calls, true);
	return 0;
}

static void create_toy(Rig *rig, const char *spec)
{
	g_autoptr(cJSON) object = json_from("{'apiVersion':'infrastructure.cluster.x-k8s.io/v1alpha2','kind':'LinodeVPC',"
	                                    "'metadata':{'name':'toy','namespace':'default'},'spec':%s}",
	                                    spec);
	assert_ok(store_create(rig->store, object, nullptr));
}

static void patch_toy(Rig *rig, const char *text)
{
	g_autoptr(cJSON) patch = json_from("%s", text);
	assert_ok(store_patch(rig->store, TOY, patch, nullptr));
}

/* A value of the stored toy, or of its progress annotation for a path that starts with "@". Null when it is gone. */
static const char *toy_value(Rig *rig, const char *path)
{
	g_autoptr(cJSON) object = nullptr;
	g_autoptr(cJSON) progress = nullptr;
	assert_ok(store_find(rig->store, TOY, &object));
	const char *text = object_annotation(object, ANNOTATION_PROGRESS);
	if (text)
		assert_ok(json_parse(text, strlen(text), &progress));
	return object ? str_intern(*path == '@' ? json_get_str(progress, path + 1, "") : json_get_str(object, path, ""))
	              : nullptr;
}

static void await_state(Rig *rig, const char *wanted)
{
	assert_eventually(str_eq(toy_value(rig, "@state"), wanted) && !engine_is_busy(rig->engine, TOY));
}

static Error *run_pass(Rig *rig, Gate *gate, PassOptions options)
{
	g_autoptr(Store) store = store_with_gate(rig->store, gate);
	options.store = store;
	options.gate = gate;
	return engine_run(rig->engine, TOY, &options, nullptr);
}

TEST(steps_run_forwards_after_the_finalizer_and_backwards_before_it_comes_off)
{
	Rig *rig = *state;
	create_toy(rig, "{}");
	engine_start(rig->engine);
	await_state(rig, "done");
	assert_eventually(called("+Hull -Extra +Inner +Mast "));
	assert_string_equal(toy_value(rig, "status.conditions[0].reason"), "Built");
	assert_string_equal(toy_value(rig, "@steps[1].state"), "failed");
	assert_string_equal(toy_value(rig, "@steps[2].state"), "off");

	patch_toy(rig, "{'metadata':{'finalizers':['example.org/old','example.org/toy']}}");
	assert_ok(store_delete(rig->store, TOY, nullptr, DELETE_BACKGROUND));
	assert_eventually(!toy_value(rig, "kind"));
	assert_eventually(called("-Mast -Extra -Hull "));
}

TEST(an_idle_pass_writes_nothing)
{
	Rig *rig = *state;
	create_toy(rig, "{}");
	engine_start(rig->engine);
	await_state(rig, "done");
	const char *version = toy_value(rig, "metadata.resourceVersion");
	g_autoptr(GPtrArray) writes = g_ptr_array_new_with_free_func(g_free);
	assert_ok(run_pass(rig, &(Gate){ .urgent = true, .writes = writes }, (PassOptions){}));
	assert_int_equal(writes->len, 0);
	assert_string_equal(toy_value(rig, "metadata.resourceVersion"), version);
}

TEST(an_outage_is_retried_and_a_wait_ends_with_a_change)
{
	Rig *rig = *state;
	outages = 1;
	create_toy(rig, "{'description':'wait'}");
	engine_start(rig->engine);
	await_state(rig, "waiting");
	assert_int_equal(outages, 0);
	assert_string_equal(toy_value(rig, "status.conditions[0].reason"), "WaitingForHull");
	assert_string_equal(toy_value(rig, "status.conditions[0].message"), "Hull: the tide");
	assert_string_equal(toy_value(rig, "@steps[4].state"), "pending");
	patch_toy(rig, "{'spec':{'description':null}}");
	await_state(rig, "done");
}

static bool live_state_is(Rig *rig, const char *state)
{
	g_autoptr(cJSON) object = nullptr;
	assert_ok(store_get(rig->store, TOY, &object));
	g_autoptr(cJSON) progress = engine_progress(rig->engine, object);
	return json_is(progress, "state", state);
}

TEST(a_pass_that_cannot_start_does_not_leave_the_last_one_standing)
{
	Rig *rig = *state;
	create_toy(rig, "{}");
	engine_start(rig->engine);
	await_state(rig, "done");
	cannot_start = true;
	patch_toy(rig, "{'spec':{'extra':true}}");
	assert_eventually(live_state_is(rig, "retrying"));
	cannot_start = false;
	assert_eventually(live_state_is(rig, "done"));
	assert_eventually(called("+Extra +Inner +Mast "));
}

TEST(an_unknown_field_is_refused_by_name_and_never_blocks_deletion)
{
	Rig *rig = *state;
	create_toy(rig, "{'ttl':30,'empty':{'list':[]},'ports':[{'port':1}]}");
	engine_start(rig->engine);
	await_state(rig, "done");
	patch_toy(rig, "{'spec':{'ttl':31,'ports':[{'port':1,'udp':true}]}}");
	await_state(rig, "failed");
	assert_contains(toy_value(rig, "@message"), "spec.ttl, spec.ports[].udp");
	assert_ok(store_delete(rig->store, TOY, nullptr, DELETE_BACKGROUND));
	assert_eventually(!toy_value(rig, "kind"));
}

static Error *agree(const char *, const char *, void *)
{
	return nullptr;
}

TEST(a_pause_and_a_risk_hold_the_finalizer_until_there_is_consent)
{
	Rig *rig = *state;
	create_toy(rig, "{}");
	engine_start(rig->engine);
	await_state(rig, "done");
	held_back = true;
	patch_toy(rig, "{'metadata':{'annotations':{'cluster.x-k8s.io/paused':''}}}");
	await_state(rig, "paused");
	assert_ok(store_delete(rig->store, TOY, nullptr, DELETE_BACKGROUND));
	assert_error(run_pass(rig, &(Gate){}, (PassOptions){ .drain = true }), ERR_CONSENT, "--allow paused");
	assert_eventually(called("+Mast "));

	patch_toy(rig, "{'metadata':{'annotations':{'cluster.x-k8s.io/paused':null}}}");
	assert_eventually(str_eq(toy_value(rig, "@risk"), RISK_UNPROVEN_OWNER));
	assert_ok(run_pass(rig, &(Gate){}, (PassOptions){ .drain = true, .consent = agree }));
	assert_null(toy_value(rig, "kind"));
}

TEST(a_change_that_comes_back_inside_the_reply_to_a_passs_own_patch_gets_a_pass)
{
	Rig *rig = *state;
	/* This cache lists once and then hears nothing, like a watch that skips the version in between. */
	engine_free(rig->engine);
	cache_free(rig->parts.cache);
	rig->parts.cache = cache_new(rig->store, &(CacheOptions){ .once = true });
	rig->engine = engine_new(&rig->parts);
	create_toy(rig, "{'description': 'meddle'}");
	assert_ok(cache_await(rig->parts.cache, TOY_KIND, INT64_MAX));
	engine_start(rig->engine);
	await_state(rig, "waiting");
}

TEST(a_dry_run_lists_its_writes_and_a_real_one_needs_the_lead)
{
	Rig *rig = *state;
	create_toy(rig, "{}");
	const char *version = toy_value(rig, "metadata.resourceVersion");
	g_autoptr(GPtrArray) writes = g_ptr_array_new_with_free_func(g_free);
	assert_ok(run_pass(rig, &(Gate){ .dry_run = true, .writes = writes }, (PassOptions){}));
	assert_int_equal(writes->len, 3);
	assert_string_equal(writes->pdata[0], "add the finalizer example.org/toy to LinodeVPC default/toy");
	assert_error(run_pass(rig, &(Gate){}, (PassOptions){}), ERR_WAITING, "does not hold the Lease");
	assert_error(run_pass(rig, &(Gate){}, (PassOptions){ .drain = true }), ERR_FAILED, "is not being deleted");
	assert_string_equal(toy_value(rig, "metadata.resourceVersion"), version);
}

static void hammer(size_t index, void *data)
{
	Rig *rig = data;
	if (index % 2)
		engine_request(rig->engine, TOY);
	else
		error_free(run_pass(rig, &(Gate){ .urgent = true }, (PassOptions){}));
}

TEST(one_object_is_never_in_two_passes)
{
	Rig *rig = *state;
	create_toy(rig, "{}");
	engine_start(rig->engine);
	await_state(rig, "done");
	threads_run_each(100, 4, hammer, rig);
	assert_true(passes > 50);
	assert_int_equal(overlaps, 0);
}

TEST(one_process_leads_once_something_is_managed_and_another_takes_over)
{
	Rig *first = *state, *second = rig_new(store_info(first->store)->location, false);
	Rig *viewer = rig_new(store_info(first->store)->location, true);
	engine_start(first->engine);
	assert_eventually(engine_state(first->engine).role == ROLE_IDLE);
	create_toy(first, "{}");
	await_state(first, "done");
	engine_start(second->engine);
	engine_start(viewer->engine);
	assert_eventually(engine_state(second->engine).role == ROLE_FOLLOWING);

	engine_suspend(first->engine, true);
	assert_eventually(engine_state(second->engine).role == ROLE_LEADING);
	patch_toy(first, "{'metadata':{'annotations':{'slipway.dev/reconcile':'now'}}}");
	assert_eventually(str_eq(toy_value(first, "@request"), "now"));
	rig_free(second);
	assert_eventually(str_eq(engine_state(viewer->engine).reason, "read-only"));
	rig_free(viewer);
}

int main()
{
	test_init();
#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		WITH_RIG(steps_run_forwards_after_the_finalizer_and_backwards_before_it_comes_off),
		WITH_RIG(an_idle_pass_writes_nothing),
		WITH_RIG(an_outage_is_retried_and_a_wait_ends_with_a_change),
		WITH_RIG(a_pass_that_cannot_start_does_not_leave_the_last_one_standing),
		WITH_RIG(an_unknown_field_is_refused_by_name_and_never_blocks_deletion),
		WITH_RIG(a_pause_and_a_risk_hold_the_finalizer_until_there_is_consent),
		WITH_RIG(a_change_that_comes_back_inside_the_reply_to_a_passs_own_patch_gets_a_pass),
		WITH_RIG(a_dry_run_lists_its_writes_and_a_real_one_needs_the_lead),
		WITH_RIG(one_object_is_never_in_two_passes),
		WITH_RIG(one_process_leads_once_something_is_managed_and_another_takes_over),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
