/* Applying the manifests and seeing them through. The core does the work; this watches it and keeps the time. */
#include "board.h"

#include <slipway/base/clock.h>
#include <slipway/operations/apply.h>
#include <slipway/operations/check.h>
#include <slipway/operations/delete.h>
#include <slipway/operations/reconcile.h>

constexpr int TICK_MS = 500;
constexpr int QUICKEST_TICK_US = 40'000;
/* A machine takes about five minutes to install its packages and join. */
constexpr int64_t STALL_MS = 20 * 60 * 1000;

/* The operations that block run on a thread of their own, in a request whose output only feeds the board. */
typedef struct {
	Guide *guide;
	Request *inner;
	GPtrArray *managed;
	pthread_mutex_t lock;
	char *check, *refusal; /* the check under way; why the first that failed did */
	bool ended;
	Error *outcome;
} Work;

static void note_check(void *data, const Doc *doc)
{
	Work *work = data;
	LOCKED(&work->lock);
	ARRAY_EACH(const DocLine, line, work->check ? doc : nullptr) {
		if (line->tone == TONE_HEADING)
			str_replace(&work->check, g_strdup(line->text));
		else if (line->tone == TONE_BAD && !work->refusal)
			work->refusal = g_strdup_printf("%s: %s", work->check, line->text);
	}
	request_poke(work->guide->request);
}

static Error *check(Work *work)
{
	{
		LOCKED(&work->lock);
		work->check = g_strdup("under way");
	}
	/* An API that is slow to answer is no verdict. */
	for (;;) {
		g_autoptr(Error) err = check_new_cluster(work->inner, guide_cluster(work->guide));
		if (!error_retryable(err))
			return g_steal_pointer(&err);
		g_usleep(TICK_MS * G_TIME_SPAN_MILLISECOND);
		TRY(request_wait(work->inner, 0));
	}
}

static void *run_work(void *data)
{
	Work *work = data;
	Error *err = reconcile_until_ready(work->inner, work->managed);
	if (!err && guide_has_addon(work->guide, "flannel"))
		err = check(work);
	LOCKED(&work->lock);
	work->outcome = err;
	work->ended = true;
	request_poke(work->guide->request);
	return nullptr;
}

/* True once the work has ended. */
static bool catch_up(Work *work, Board *board)
{
	LOCKED(&work->lock);
	if (work->check)
		board_set(board, STAGE_CHECKS, !work->ended ? TONE_BUSY : work->outcome ? TONE_BAD : TONE_GOOD,
		          g_strdup(work->ended && !work->outcome ? "all satisfied" : work->refusal ?: work->check));
	return work->ended;
}

static Error *stalled(const Board *board)
{
	Error *err = error_new(ERR_FAILED, "nothing has changed for %s%s%s", clock_age(STALL_MS / 1000).text,
	                       board->holdup ? ": " : "", board->holdup ?: "");
	if (!str_eq(guide_answer(board->guide, "allow"), EVERYONE))
		err = error_hint(err, "Is this machine's public address within %s?", guide_answer(board->guide, "allow"));
	return error_hint(err, "A machine's own account is in its /var/log/cloud-init-output.log.");
}

/* With no Pod network no node gets ready, so that build ends once the API can be used to install one. */
static bool is_as_far_as_it_goes(const Board *board)
{
	return !guide_has_addon(board->guide, "flannel") && board->stages[STAGE_PHASES].tone == TONE_GOOD;
}

static Error *watch(Work *work, Board *board)
{
	g_autoptr(Doc) comfort = doc_new();
	doc_add(comfort, 0, TONE_DIM, "%sQuitting loses nothing: the next start goes on.",
	        guide_in_sandbox(work->guide) ? "" : "Expect about ten minutes. ");
	for (;;) {
		bool ended = catch_up(work, board);
		board_look(board);
		board_show(board, work->guide->face && !ended ? comfort : nullptr);
		if (ended && work->outcome && work->refusal)
			return error_new(ERR_FAILED, "%s", work->refusal);
		if (ended || is_as_far_as_it_goes(board))
			return ended ? error_copy(work->outcome) : nullptr;
		if (clock_ms() - board->changed_ms > STALL_MS)
			return stalled(board);
		/* A busy store would otherwise have the board drawn for every change. */
		g_usleep(QUICKEST_TICK_US);
		TRY(request_wait(work->guide->request, TICK_MS));
	}
}

static Error *see_through(Work *work, Board *board)
{
	pthread_t thread = thread_start(run_work, work);
	Error *err = watch(work, board);
	request_cancel(work->inner);
	pthread_join(thread, nullptr);
	g_free(work->check);
	g_free(work->refusal);
	error_free(work->outcome);
	return error_is(err, ERR_CANCELLED) ? err : error_wrap(err, "%s", board_culprit(board));
}

/* Nothing else would remove the token and the add-on when the cluster is deleted. */
static Error *tie_to_cluster(Guide *guide, Request *request, const cJSON *manifests)
{
	g_autoptr(cJSON) cluster = nullptr;
	TRY(store_get(request->store, guide_cluster(guide), &cluster));
	g_autoptr(cJSON) patch = JSON_OBJECT({ "metadata.ownerReferences[]", object_as_owner(cluster, false) });
	JSON_EACH(manifest, manifests, "") {
		g_autoptr(cJSON) object = nullptr;
		if (object_is(manifest, KIND_SECRET) || object_is(manifest, KIND_CONFIG_MAP) ||
		    object_is(manifest, KIND_CLUSTER_RESOURCE_SET))
			TRY(store_get(request->store, object_ref(manifest), &object));
		if (object && !object_owned_by(object, object_uid(cluster)))
			TRY(store_patch(request->store, object_ref(object), patch, nullptr));
	}
	return nullptr;
}

/* Going on with the same answers writes only what is missing, so that nothing done since is undone. */
static Error *apply(Guide *guide, Request *request, GPtrArray *managed)
{
	g_autoptr(cJSON) manifests = nullptr, wanted = cJSON_CreateArray();
	TRY(guide_manifests(guide, &manifests));
	cJSON_InsertItemInArray(manifests, 0, guide_secret(guide));
	JSON_EACH(manifest, manifests, "") {
		g_autoptr(cJSON) existing = nullptr;
		Ref ref = object_ref(manifest);
		TRY(store_find(request->store, ref, &existing));
		if (!existing || object_is(manifest, KIND_SECRET) || !json_equal(guide->begun, guide->answers))
			json_set(wanted, "[]", json_copy(manifest));
		if (engine_reconciler(request->session->engine, ref.kind))
			g_ptr_array_add(managed, ref_copy(ref));
	}
	g_autofree char *text = guide_print_manifests(wanted);
	TRY(apply_text(request, "the manifests", text, nullptr));
	return tie_to_cluster(guide, request, manifests);
}

static Error *begin(Work *work)
{
	Guide *guide = work->guide;
	Error *err = apply(guide, work->inner, work->managed);
	request_finish(work->inner, err);
	/* Whatever was written, the Secret came first. */
	g_autoptr(Error) unrecalled = guide_recall(guide);
	if (guide->begun) {
		guide_remember_store(guide->request);
		err = err ?: draft_save(guide, 0, true);
	}
	return err ? error_wrap(err, "Manifests") : g_steal_pointer(&unrecalled);
}

Error *guide_build(Guide *guide)
{
	Request *request = guide->request;
	g_autoptr(GPtrArray) managed = g_ptr_array_new_with_free_func(g_free);
	Work work = { guide, .managed = managed, .lock = PTHREAD_MUTEX_INITIALIZER };
	const Face quiet = { .show = note_check, .data = &work };
	RequestOptions options = request->options;
	options.timeout_ms = 0;
	g_autoptr(Request) inner = request_new(request->session, &quiet, &options);
	work.inner = inner;
	g_auto(Board) board;
	board_init(&board, guide);
	TRY(begin(&work));
	TRY(see_through(&work, &board));
	g_autoptr(Doc) ending = doc_new();
	TRY(error_wrap(guide_finish(guide, ending), "Kubeconfig"));
	board_show(&board, ending);
	return nullptr;
}

bool guide_must_start_over(const Guide *guide)
{
	for (const GuideQuestion *question = guide_questions; guide->begun && question->key; question++)
		if (!question->in_place && !json_is(guide->begun, question->key, guide_answer(guide, question->key)))
			return true;
	/* Whether there are any workers decides the control plane's taints. */
	return guide->begun && json_is(guide->begun, "workers", "0") != (guide_count(guide, "workers") == 0);
}

Error *guide_remove(Guide *guide)
{
	Request *request = guide->request;
	if (!guide->begun)
		return nullptr;
	Guide made = *guide;
	made.answers = guide->begun;
	g_autoptr(cJSON) cluster = nullptr, manifests = nullptr;
	TRY(store_find(request->store, guide_cluster(&made), &cluster));
	if (cluster)
		TRY(delete_object(request, guide_cluster(&made)));
	/* What the Cluster had not yet come to own. */
	TRY(guide_manifests(&made, &manifests));
	json_set(manifests, "[]", guide_secret(&made));
	JSON_EACH(manifest, manifests, "")
		TRY(store_delete(request->store, object_ref(manifest), nullptr, DELETE_BACKGROUND));
	draft_drop(request->session, guide_answer(&made, "name"));
	request_say(request, TONE_GOOD, "Nothing of %s is left.", guide_answer(&made, "name"));
	g_clear_pointer(&guide->begun, cJSON_Delete);
	return nullptr;
}
