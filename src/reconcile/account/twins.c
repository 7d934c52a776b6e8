/* Where a cloud has no unique labels, a create that was given up on may take effect after it was repeated. */
#include "claims.h"

#include <string.h>

static bool are_twins(const Item *a, const Item *b)
{
	return a->type == ITEM_ADDRESS ? !*a->address == !*b->address : str_eq(a->label, b->label);
}

/* The recorded one, then the oldest: every pass must choose the same. */
static int by_claim(const void *left, const void *right, void *recorded)
{
	const Item *a = *(Item *const *)left, *b = *(Item *const *)right;
	if (str_eq(a->id, recorded) || str_eq(b->id, recorded))
		return str_eq(b->id, recorded) - str_eq(a->id, recorded);
	return a->created != b->created ? (a->created > b->created) - (a->created < b->created) : strcmp(a->id, b->id);
}

static const Item *earlier_twin(const GPtrArray *items, guint index)
{
	for (guint i = 0; i < index; i++)
		if (are_twins(items->pdata[i], items->pdata[index]))
			return items->pdata[i];
	return nullptr;
}

Error *drop_twins(Pass *pass, Cloud *cloud, GPtrArray *items)
{
	const Item *any = array_at(items, 1);
	if (!any || item_label_is_unique(any->cloud, any->type))
		return nullptr;
	g_autofree char *recorded = recorded_id(pass->object, any->type);
	g_ptr_array_sort_with_data(items, by_claim, recorded);
	/* A balancer's twin is retired by the endpoint's steps, once no address leads to it. */
	for (guint i = any->type == ITEM_BALANCER ? 0 : items->len - 1; i > 0; i--) {
		const Item *kept = earlier_twin(items, i), *twin = items->pdata[i];
		if (!kept)
			continue;
		g_autoptr(cJSON) detail = JSON_OBJECT({ "kept", json_str(kept->id) }, { "deleted", json_str(twin->id) });
		TRY(pass_journal(pass, "delete a duplicate", pass->ref, pass->object, detail));
		TRY(item_delete(cloud, twin));
		g_ptr_array_remove_index(items, i);
	}
	return nullptr;
}
