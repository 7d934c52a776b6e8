/* Live progress, and who hears of it. */
#include "internal.h"

#include <string.h>

typedef struct {
	EngineFn *notify;
	void *data;
} Subscriber;

void engine_subscribe(Engine *engine, EngineFn *notify, void *data)
{
	LOCKED(&engine->subscribers_lock);
	if (!engine->subscribers)
		engine->subscribers = g_array_new(false, false, sizeof(Subscriber));
	Subscriber subscriber = { notify, data };
	g_array_append_val(engine->subscribers, subscriber);
}

void engine_unsubscribe(Engine *engine, EngineFn *notify, void *data)
{
	LOCKED(&engine->subscribers_lock);
	for (guint i = 0; engine->subscribers && i < engine->subscribers->len; i++) {
		const Subscriber *subscriber = &g_array_index(engine->subscribers, Subscriber, i);
		if (subscriber->notify == notify && subscriber->data == data)
			g_array_remove_index(engine->subscribers, i--);
	}
}

void engine_notify(Engine *engine, const Ref *ref, const cJSON *progress)
{
	LOCKED(&engine->subscribers_lock);
	for (guint i = 0; engine->subscribers && i < engine->subscribers->len; i++) {
		const Subscriber *subscriber = &g_array_index(engine->subscribers, Subscriber, i);
		subscriber->notify(ref, progress, subscriber->data);
	}
}

void progress_publish(Walk *walk)
{
	Pass *pass = &walk->pass;
	if (pass->gate->dry_run)
		return;
	char *text = json_print(walk->progress);
	{
		LOCKED(&pass->engine->lock);
		g_hash_table_insert(pass->engine->progress, g_strdup(pass->uid), text);
	}
	engine_notify(pass->engine, &pass->ref, walk->progress);
}

void progress_forget(Engine *engine, const char *uid)
{
	LOCKED(&engine->lock);
	if (uid)
		g_hash_table_remove(engine->progress, uid);
	else
		g_hash_table_remove_all(engine->progress);
}

cJSON *engine_progress(Engine *engine, const cJSON *object)
{
	g_autofree char *live = nullptr;
	{
		LOCKED(&engine->lock);
		live = g_strdup(g_hash_table_lookup(engine->progress, object_uid(object)));
	}
	const char *text = live ? live : object_annotation(object, ANNOTATION_PROGRESS);
	g_autoptr(cJSON) progress = nullptr;
	if (text)
		error_free(json_parse(text, strlen(text), &progress));
	return cJSON_IsObject(progress) ? g_steal_pointer(&progress) : nullptr;
}
