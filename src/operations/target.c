/* Reading the name of an object as an operator types it. */
#include <slipway/operations/table.h>

Error *request_target(Request *request, const char *text, Ref **out)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", -1);
	guint count = g_strv_length(parts);
	if (count < 2 || count > 3 || g_strv_contains((const char *const *)parts, ""))
		return error_new(ERR_INVALID, "\"%s\" is not KIND/NAME, such as cluster/harbour", text);
	const Resource *resource = nullptr;
	Error *err = store_resolve(request->store, parts[0], &resource);
	const Table *table = error_is(err, ERR_NO_KIND) ? table_named(parts[0]) : nullptr;
	if (table && table->kinds && table->kinds[0]) {
		error_free(err);
		err = store_resolve(request->store, table->kinds[0], &resource);
	}
	TRY(err);
	const char *namespace = count == 3 ? parts[1] : request->session->namespace;
	*out = ref_copy(REF(resource->kind, resource->namespaced ? namespace : "", parts[count - 1]));
	return nullptr;
}
