/* What instances and NodeBalancers have in common, and their locks. */
#include "linode.h"

Record *entity_find(const Call *call, const char *type, const cJSON *id)
{
	return record_find_json(call->account, str_eq(type, "linode") ? "instances" : "nodebalancers", id);
}

cJSON *entity_render(const Record *entity)
{
	if (!entity)
		return json_null();
	const cJSON *spec = kind_named(entity->kind)->spec;
	return JSON_OBJECT({ "id", id_of(entity) }, { "type", json_copy(json_get(spec, "entity")) },
	                   { "label", json_copy(json_get(entity->data, "label")) },
	                   { "url", json_strf("/v4/%s/%s", json_get_str(spec, "path", ""), entity->id) });
}

void entity_render_locks(const Record *entity, cJSON *view)
{
	json_set(view, "locks", cJSON_CreateArray());
	g_autoptr(GPtrArray) locks = records_linked(entity, "locks", "@holder");
	ARRAY_EACH(const Record, lock, locks)
		json_set(view, "locks[]", json_copy(json_get(lock->data, "lock_type")));
}

bool entity_unlocked(Call *call, const Record *entity, bool part)
{
	g_autoptr(GPtrArray) locks = records_linked(entity, "locks", "@holder");
	ARRAY_EACH(const Record, lock, locks)
		if (!part || json_is(lock->data, "lock_type", "cannot_delete_with_subresources"))
			return refuse(call, nullptr, "This resource is locked and cannot be deleted.");
	return true;
}

bool entity_deleting(Call *call, Record *entity, const cJSON *)
{
	ips_release(entity);
	return entity_unlocked(call, entity, false);
}

static bool lock_created(Call *call, Record *lock, const cJSON *body)
{
	const Record *entity = entity_find(call, json_get_str(body, "entity_type", nullptr), json_get(body, "entity_id"));
	record_link(lock, "@holder", entity);
	return entity || refuse(call, "entity_id", "entity_id is not valid");
}

static void lock_render(const Record *lock, cJSON *view)
{
	json_set(view, "entity", entity_render(record_follow(lock, "@holder")));
}

const Behaviour lock_behaviour = { "locks", .created = lock_created, .render = lock_render };
