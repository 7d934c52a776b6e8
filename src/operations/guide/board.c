#include "board.h"

#include <slipway/base/clock.h>
#include <slipway/cloud/inventory.h>
#include <slipway/reconcile/phases.h>

constexpr int MACHINES_SHOWN = 3;

static const char *const titles[STAGE_COUNT] = { "Endpoint", "Machines", "Phases", "Add-ons", "Checks" };

void board_init(Board *board, Guide *guide)
{
	*board = (Board){ guide, .printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
		              .changed_ms = clock_ms() };
	for (StageId id = 0; id < STAGE_COUNT; id++)
		board->stages[id].tone = TONE_DIM;
}

void board_clear(Board *board)
{
	for (StageId id = 0; id < STAGE_COUNT; id++)
		g_free(board->stages[id].note);
	g_clear_pointer(&board->machines, g_ptr_array_unref);
	g_free(board->holdup);
	g_hash_table_unref(board->printed);
}

void board_set(Board *board, StageId id, Tone tone, char *note)
{
	Stage *stage = &board->stages[id];
	int64_t now = clock_ms();
	if (tone != stage->tone || !str_eq(note, stage->note))
		board->changed_ms = now;
	if (tone != TONE_DIM && !stage->began_ms)
		stage->began_ms = now;
	stage->ended_ms = tone != TONE_GOOD ? 0 : stage->ended_ms ?: now;
	stage->tone = tone;
	str_replace(&stage->note, note);
}

/* Its latest pass, or null. */
static cJSON *progress_of(const Board *board, Ref ref)
{
	static const char *const paths[] = { "metadata.uid", ANNOTATION_PATH(ANNOTATION_PROGRESS), nullptr };
	Session *session = board->guide->request->session;
	g_autoptr(Entry) entry = cache_get(session->cache, ref);
	g_autoptr(cJSON) object = entry ? entry_pick(entry, paths) : nullptr;
	return object ? engine_progress(session->engine, object) : nullptr;
}

/* Of a pass or of one of its steps. */
static Tone tone_of(const cJSON *progress)
{
	return tone_of_progress(json_get_str(progress, "state", ""));
}

/* A pass that is under way has no verdict yet, so a stage that was done stays so. */
static bool is_being_rechecked(const Board *board, StageId id, const cJSON *progress)
{
	return board->stages[id].tone != TONE_DIM && json_is(progress, "state", "running");
}

static void look_at_endpoint(Board *board)
{
	static const char *const paths[] = { "spec.controlPlaneEndpoint", nullptr };
	const Guide *guide = board->guide;
	Ref ref = REF(guide_cloud(guide)->cluster_kind, guide->namespace, guide_answer(guide, "name"));
	g_autoptr(cJSON) progress = progress_of(board, ref);
	g_autoptr(Entry) entry = cache_get(guide->request->session->cache, ref);
	g_autoptr(cJSON) object = entry ? entry_pick(entry, paths) : nullptr;
	const char *host = json_get_str(object, "spec.controlPlaneEndpoint.host", nullptr);
	if (!str_empty(host) && tone_of(progress) != TONE_BAD)
		board_set(board, STAGE_ENDPOINT, TONE_GOOD,
		          g_strdup_printf("%s:%d", host, (int)json_get_int(object, "spec.controlPlaneEndpoint.port", 0)));
	else if (!is_being_rechecked(board, STAGE_ENDPOINT, progress))
		board_set(board, STAGE_ENDPOINT, MAX(tone_of(progress), TONE_BUSY),
		          g_strdup(json_get_str(progress, "message", item_noun(guide->cloud, ITEM_BALANCER))));
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const Entry *const *)a)->ref.name, (*(const Entry *const *)b)->ref.name);
}

/* Coarser than the core's own words, which name steps that mean nothing to a newcomer. */
static const char *plain_state(const cJSON *machine, const cJSON *instance)
{
	if (json_get(machine, "status.nodeRef"))
		return "has joined, and is not Ready yet";
	if (tone_of(instance) == TONE_GOOD || json_get(machine, "spec.providerID"))
		return "is installing Kubernetes";
	return json_get(machine, "spec.bootstrap.dataSecretName") ? "is starting" : "waits its turn";
}

static void look_at_machines(Board *board)
{
	static const char *const paths[] = { "status.conditions", "status.nodeRef", "spec", "metadata.namespace", nullptr };
	const Guide *guide = board->guide;
	g_autoptr(GPtrArray) entries =
	    cache_of_cluster(guide->request->session->cache, KIND_MACHINE, guide->namespace, guide_answer(guide, "name"));
	g_ptr_array_sort(entries, by_name);
	g_clear_pointer(&board->machines, g_ptr_array_unref);
	g_clear_pointer(&board->holdup, g_free);
	board->machines = doc_new();
	int ready = 0, wanted = MAX((int)entries->len, guide_count(guide, "controlPlanes") + guide_count(guide, "workers"));
	Tone worst = TONE_BUSY;
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(cJSON) machine = entry_pick(entry, paths);
		const cJSON *condition = object_condition(machine, "Ready");
		if (json_is(condition, "status", "True")) {
			ready++;
			continue;
		}
		g_autoptr(cJSON) instance = progress_of(board, object_follow(machine, "spec.infrastructureRef"));
		bool troubled = tone_of(instance) > TONE_BUSY;
		worst = MAX(worst, tone_of(instance));
		if (!board->holdup)
			board->holdup =
			    g_strdup_printf("%s: %s", entry->ref.name, json_get_str(condition, "message", "it is not ready"));
		if (board->machines->len < MACHINES_SHOWN)
			doc_add(board->machines, 0, troubled ? tone_of(instance) : TONE_DIM, "%s %s", entry->ref.name,
			        troubled ? json_get_str(instance, "message", "") : plain_state(machine, instance));
	}
	if (entries->len && board->stages[STAGE_ENDPOINT].tone == TONE_GOOD)
		board_set(board, STAGE_MACHINES, ready == wanted ? TONE_GOOD : worst,
		          g_strdup_printf("%d of %d ready", ready, wanted));
}

typedef struct {
	int done, all;
	Tone tone;
	char *trouble;
	GString *names;
} Tally;

static void tally_add(Tally *tally, const char *name, const cJSON *state)
{
	if (json_is(state, "state", "off"))
		return;
	tally->all++;
	tally->done += tone_of(state) == TONE_GOOD;
	g_string_append_printf(tally->names, "%s%s", tally->names->len ? ", " : "", name);
	if (tone_of(state) > tally->tone && tone_of(state) > TONE_GOOD) {
		tally->tone = tone_of(state);
		const char *words = json_get_str(state, "note", json_get_str(state, "message", "under way"));
		str_replace(&tally->trouble, g_strdup_printf("%s: %s", name, words));
	}
}

static void set_from_tally(Board *board, StageId id, Tally *tally, bool named)
{
	g_autofree char *trouble = tally->trouble, *names = g_string_free(tally->names, false);
	if (tally->all && tally->done == tally->all)
		board_set(board, id, TONE_GOOD, named ? g_steal_pointer(&names) : g_strdup_printf("%d applied", tally->all));
	else if (board->stages[id].tone != TONE_GOOD || tally->tone == TONE_BAD)
		board_set(board, id, MAX(tally->tone, TONE_BUSY),
		          trouble ? g_steal_pointer(&trouble) : g_strdup_printf("%d of %d", tally->done, tally->all));
}

static void look_at_tenant(Board *board)
{
	const Guide *guide = board->guide;
	g_autoptr(cJSON) progress =
	    progress_of(board, REF(KIND_KUBEADM_CONTROL_PLANE, guide->namespace, guide_part_name(guide, "cp")));
	const cJSON *steps = json_get(progress, "steps");
	if (json_is(progress, "state", "running") || tone_of(json_find(steps, "name", phase_steps[0].name)) == TONE_DIM)
		return;
	Tally phases = { .names = g_string_new(nullptr) }, addons = { .names = g_string_new(nullptr) };
	for (const Step *step = phase_steps; step->data; step++)
		tally_add(((const Phase *)step->data)->addon ? &addons : &phases, step->name,
		          json_find(steps, "name", step->name));
	if (guide_has_addon(guide, "flannel"))
		tally_add(&addons, "flannel", json_find(steps, "name", STEP_RESOURCE_SETS));
	set_from_tally(board, STAGE_PHASES, &phases, false);
	set_from_tally(board, STAGE_ADDONS, &addons, true);
}

void board_look(Board *board)
{
	look_at_endpoint(board);
	look_at_machines(board);
	look_at_tenant(board);
}

static void add_stage(Doc *doc, StageId id, const Stage *stage)
{
	int seconds = (int)(((stage->ended_ms ?: clock_ms()) - stage->began_ms) / 1000);
	if (stage->began_ms)
		doc_mark(doc, 0, stage->tone, "%-8s %2d:%02d  %s", titles[id], seconds / 60, seconds % 60, stage->note ?: "");
	else
		doc_mark(doc, 0, TONE_DIM, "%s", titles[id]);
}

static bool is_news(Board *board, const char *text)
{
	return g_hash_table_add(board->printed, g_strdup(text));
}

void board_show(Board *board, const Doc *below)
{
	const Guide *guide = board->guide;
	g_autoptr(Doc) doc = doc_new();
	if (guide->face)
		doc_add(doc, 0, TONE_HEADING, "Building %s in %s %s", guide_answer(guide, "name"),
		        cloud_about(guide->cloud)->title, guide_answer(guide, "region"));
	for (StageId id = 0; id < STAGE_COUNT; id++) {
		Stage *stage = &board->stages[id];
		g_autofree char *state = g_strdup_printf("%d %d %s", id, stage->tone, stage->note ?: "");
		if (guide->face || (stage->began_ms && is_news(board, state)))
			add_stage(doc, id, stage);
		ARRAY_EACH(const DocLine, line, id == STAGE_MACHINES && stage->began_ms ? board->machines : nullptr)
			if (guide->face || is_news(board, line->text))
				doc_add(doc, 2, line->tone, "%s", line->text);
	}
	if (below)
		doc_add(doc, 0, TONE_PLAIN, " ");
	doc_append(doc, 0, below);
	(guide->face ? guide->face->replace : request_show)(guide->request, doc);
}

const char *board_culprit(const Board *board)
{
	/* The machines wait for the add-ons, once those have begun. */
	static const StageId order[] = { STAGE_ENDPOINT, STAGE_PHASES, STAGE_ADDONS, STAGE_CHECKS, STAGE_MACHINES };
	StageId worst = STAGE_MACHINES;
	Tone gravest = TONE_GOOD;
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		if (board->stages[order[i]].tone > gravest) {
			worst = order[i];
			gravest = board->stages[worst].tone;
		}
	return titles[worst];
}
