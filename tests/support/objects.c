#include "objects.h"

cJSON *json_kept(cJSON *value)
{
	static GPtrArray *kept;
	if (!kept)
		kept = g_ptr_array_new();
	g_ptr_array_add(kept, value);
	return value;
}

cJSON *object_created(Store *store, const cJSON *object)
{
	cJSON *created = nullptr;
	assert_ok(store_create(store, object, &created));
	return json_kept(created);
}

cJSON *object_patched(Store *store, const cJSON *object, const cJSON *patch)
{
	cJSON *patched = nullptr;
	assert_ok(
	    (json_get(patch, "status") ? store_patch_status : store_patch)(store, object_ref(object), patch, &patched));
	return json_kept(patched);
}

cJSON *object_now(Store *store, const cJSON *object)
{
	cJSON *found = nullptr;
	assert_ok(store_find(store, object_ref(object), &found));
	return json_kept(found);
}
