/* Turning changes in the cache into passes. */
#include "internal.h"

constexpr int OWNER_HEAD_START_MS = 500;

bool engine_manages_entry(Engine *engine, const Entry *entry)
{
	if (entry->managed || store_info(engine->parts.store)->local)
		return true;
	g_autoptr(Entry) cluster =
	    entry->cluster ? cache_get(engine->parts.cache, REF(KIND_CLUSTER, entry->ref.namespace, entry->cluster))
	                   : nullptr;
	return cluster && cluster->managed;
}

GPtrArray *engine_entries(Engine *engine, const char *kind)
{
	GPtrArray *entries = cache_all(engine->parts.cache, kind);
	RunBy run_by = RUN_BY_NOBODY;
	bool ours = engine_run_by_known(engine, kind, true, &run_by) && run_by == RUN_BY_SLIPWAY;
	for (guint i = entries->len; i-- > 0;) {
		const Entry *entry = entries->pdata[i];
		if (!ours || entry->deleted || !engine_manages_entry(engine, entry))
			g_ptr_array_remove_index_fast(entries, i);
	}
	return entries;
}

static bool needs_passes(Engine *engine, const Entry *entry)
{
	const Reconciler *reconciler = engine_reconciler(engine, entry->ref.kind);
	return reconciler && (entry->deleted || !reconciler->cleanup_only) && engine_manages_entry(engine, entry);
}

/* A part that no Cluster has claimed yet could only record that it waits, and its writes would collide with the
 * owner's. Being claimed wakes it at once. */
static void wake_after_owner(Engine *engine, const Entry *entry)
{
	bool unclaimed =
	    !entry->cluster && !entry->owner_count && !entry->deleted && !engine_reconciler(engine, entry->ref.kind)->root;
	if (engine->leading)
		queue_add(engine->queue, entry->ref, unclaimed ? OWNER_HEAD_START_MS : 0, false);
}

/* Takes entries. */
static void wake_each(Engine *engine, GPtrArray *entries)
{
	ARRAY_EACH(const Entry, entry, entries)
		if (needs_passes(engine, entry))
			wake_after_owner(engine, entry);
	g_ptr_array_unref(entries);
}

static bool differ_at(const Entry *before, const Entry *after, const char *path)
{
	const char *const paths[] = { path, nullptr };
	g_autoptr(cJSON) old_part = entry_pick(before, paths);
	g_autoptr(cJSON) new_part = entry_pick(after, paths);
	return !json_equal(json_get(old_part, path), json_get(new_part, path));
}

/* Whether its members are ours, paused or going has changed. */
static bool concerns_members(const Entry *before, const Entry *after)
{
	return !before || !after || before->managed != after->managed || before->deleted != after->deleted ||
	       differ_at(before, after, "spec.paused");
}

static void fire_triggers(Engine *engine, const Entry *changed, bool managed)
{
	for (const Reconciler *const *reconciler = engine->parts.reconcilers; *reconciler; reconciler++)
		for (const Trigger *trigger = (*reconciler)->triggers; trigger && trigger->kind; trigger++) {
			if (!str_eq(trigger->kind, changed->ref.kind))
				continue;
			if (trigger->wake)
				trigger->wake(engine, changed);
			else if (managed && changed->cluster)
				wake_each(engine, cache_of_cluster(engine->parts.cache, (*reconciler)->kind, changed->ref.namespace,
				                                   changed->cluster));
		}
}

static void on_change(const char *kind, const Entry *before, const Entry *after, void *data)
{
	Engine *engine = data;
	const Entry *changed = after ? after : before;
	if (!changed)
		return;
	if (!after) {
		queue_forget(engine->queue, before->ref);
		progress_forget(engine, before->uid);
	}
	if (!engine->leading)
		return;
	bool managed = engine_manages_entry(engine, changed);
	fire_triggers(engine, changed, managed);
	if (after && !before && needs_passes(engine, after))
		wake_after_owner(engine, after);
	else if (after && needs_passes(engine, after))
		queue_add_change(engine->queue, after->ref, after->version,
		                 differ_at(before, after, ANNOTATION_PATH(ANNOTATION_RECONCILE)));
	for (int i = 0; i < changed->owner_count; i++) {
		g_autoptr(Entry) owner = cache_get(engine->parts.cache, changed->owners[i]);
		if (owner && needs_passes(engine, owner))
			engine_wake(engine, owner->ref);
	}
	if (managed && str_eq(kind, KIND_CLUSTER) && concerns_members(before, after))
		wake_each(engine, cache_of_cluster(engine->parts.cache, nullptr, changed->ref.namespace, changed->ref.name));
}

void triggers_start(Engine *engine)
{
	cache_subscribe(engine->parts.cache, on_change, engine);
	for (const Reconciler *const *reconciler = engine->parts.reconcilers; *reconciler; reconciler++) {
		cache_want(engine->parts.cache, (*reconciler)->kind);
		for (const Trigger *trigger = (*reconciler)->triggers; trigger && trigger->kind; trigger++)
			cache_want(engine->parts.cache, trigger->kind);
	}
}

void triggers_stop(Engine *engine)
{
	cache_unsubscribe(engine->parts.cache, on_change, engine);
}

void triggers_wake_all(Engine *engine)
{
	wake_each(engine, cache_all(engine->parts.cache, nullptr));
}
