/* Comparing trees, and RFC 7386 merge patches. */
#include <slipway/base/json.h>

#include <string.h>

static bool members_equal(const cJSON *a, const cJSON *b)
{
	const cJSON *beside = b->child;
	for (const cJSON *member = a->child; member; member = member->next, beside = beside->next) {
		/* Keys are usually in the same order, which saves a linear look-up for each. */
		bool aligned = strcmp(member->string, beside->string) == 0;
		if (!json_equal(member, aligned ? beside : json_member(b, member->string)))
			return false;
	}
	return true;
}

bool json_equal(const cJSON *a, const cJSON *b)
{
	if (!a || !b)
		return a == b;
	if ((a->type & 0xff) != (b->type & 0xff) || cJSON_GetArraySize(a) != cJSON_GetArraySize(b))
		return false;
	if (cJSON_IsObject(a))
		return members_equal(a, b);
	for (const cJSON *left = a->child, *right = b->child; left; left = left->next, right = right->next)
		if (!json_equal(left, right))
			return false;
	if (cJSON_IsNumber(a))
		return a->valuedouble == b->valuedouble;
	return g_strcmp0(a->valuestring, b->valuestring) == 0;
}

static void merge_members(cJSON *target, const cJSON *patch)
{
	JSON_EACH(change, patch, "") {
		cJSON *member = json_member(target, change->string);
		if (!cJSON_IsObject(change)) {
			json_set_member(target, change->string, cJSON_IsNull(change) ? nullptr : json_copy(change));
			continue;
		}
		if (!cJSON_IsObject(member))
			json_set_member(target, change->string, member = cJSON_CreateObject());
		merge_members(member, change);
	}
}

void json_merge(cJSON **target, const cJSON *patch)
{
	if (!cJSON_IsObject(patch) || !cJSON_IsObject(*target)) {
		cJSON_Delete(*target);
		*target = cJSON_IsObject(patch) ? cJSON_CreateObject() : json_copy(patch);
	}
	if (cJSON_IsObject(patch))
		merge_members(*target, patch);
}

cJSON *json_merge_diff(const cJSON *from, const cJSON *to)
{
	if (!cJSON_IsObject(from) || !cJSON_IsObject(to))
		return json_equal(from, to) ? nullptr : to ? json_copy(to) : json_null();
	g_autoptr(cJSON) patch = cJSON_CreateObject();
	JSON_EACH(member, from, "")
		if (!json_member(to, member->string))
			json_set_member(patch, member->string, json_null());
	JSON_EACH(member, to, "") {
		cJSON *change = json_merge_diff(json_member(from, member->string), member);
		if (change)
			json_set_member(patch, member->string, change);
	}
	return patch->child ? g_steal_pointer(&patch) : nullptr;
}
