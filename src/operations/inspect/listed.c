#include "listed.h"

RowState state_as_listed(Session *session, const cJSON *object)
{
	g_autoptr(Entry) entry = cache_get(session->cache, object_ref(object));
	for (const Table *const *each = tables; entry && *each; each++) {
		const Table *table = *each;
		if (table->kinds && !table->expand && !table->gather && g_strv_contains(table->kinds, entry->ref.kind))
			return table->state(&(RowSource){ .session = session, .entry = entry, .object = object });
	}
	return row_state_of_object(session, object);
}
