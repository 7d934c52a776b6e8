/* Undo. The journal holds no secrets, so text that may have any stays in the store: in the template or Secret that was
 * replaced, or else in a Secret of its own, which goes when its source does. */
#include "source.h"

#include <slipway/base/text.h>

#include <string.h>

#define ACTION_CHANGE "change user-data"
#define ACTION_UNDO "undo user-data"
#define TYPE_KEPT "slipway.dev/earlier-user-data"

static char *digest_of(const cJSON *value)
{
	g_autofree char *canonical = json_print_canonical(value);
	return text_sha256(canonical);
}

static const cJSON *current_value(const Source *source)
{
	return json_get(source->holder, source_spec_path(source) ? source_spec_path(source) : "data");
}

static Error *keep_in_secret(Store *store, const Source *source, cJSON *detail)
{
	g_autofree char *uuid = g_uuid_string_random();
	g_autofree char *encoded = g_base64_encode((const guchar *)source->text, strlen(source->text));
	g_autoptr(cJSON) secret = JSON_OBJECT(
	    { "apiVersion", json_str("v1") }, { "kind", json_str(KIND_SECRET) }, { "type", json_str(TYPE_KEPT) },
	    { "metadata.name", json_strf("%.200s-undo-%.8s", object_name(source->holder), uuid) },
	    { "metadata.namespace", json_str(object_namespace(source->holder)) },
	    { "metadata.ownerReferences[]", object_as_owner(source->holder, false) },
	    { "data",
	      source_spec_path(source) ? JSON_OBJECT({ "value", json_str(encoded) }) : json_copy(current_value(source)) });
	json_set(detail, "keptIn",
	         JSON_OBJECT({ "kind", json_str(KIND_SECRET) }, { "name", json_str(object_name(secret)) }));
	return error_wrap(store_create(store, secret, nullptr), "keep the earlier user-data for undo");
}

Error *history_record(Request *request, const Source *source, const Change *change, bool in_place)
{
	g_autofree char *stem = source_stem(source), *digest = digest_of(change->value),
	                *redacted = text_redact(source->text);
	g_autoptr(cJSON) detail = JSON_OBJECT({ "source", json_str(stem) }, { "digest", json_str(digest) },
	                                      { "undoes", json_str(change->undoes) },
	                                      { "group", source->group ? json_str(object_name(source->group)) : nullptr });
	Ref holder = object_ref(source->holder);
	bool before_is_whole = source_spec_path(source) && str_eq(redacted, source->text);
	if (!before_is_whole && !in_place)
		json_set(detail, "keptIn", JSON_OBJECT({ "kind", json_str(holder.kind) }, { "name", json_str(holder.name) }));
	else if (!before_is_whole && !change->undoes)
		TRY(keep_in_secret(request->store, source, detail));
	return request_journal(request, change->undoes ? ACTION_UNDO : ACTION_CHANGE, holder, source->holder, detail);
}

static bool is_about(const cJSON *entry, const Source *source, const char *stem, const char *location)
{
	bool same_group = !source->group || !json_get(entry, "detail.group") ||
	                  json_is(entry, "detail.group", object_name(source->group));
	return same_group && json_is(entry, "location", location) && json_is(entry, "detail.source", stem) &&
	       json_is(entry, "kind", object_kind(source->holder)) &&
	       json_is(entry, "namespace", object_namespace(source->holder));
}

/* A change that was cut short counts if it is what the source holds now. */
static const cJSON *latest_change(const cJSON *entries, const Source *source, const char *digest, const char *location)
{
	g_autofree char *stem = source_stem(source);
	g_autoptr(GPtrArray) standing = g_ptr_array_new();
	JSON_EACH(entry, entries, "") {
		if (!is_about(entry, source, stem, location) ||
		    !(json_is(entry, "outcome", "done") || json_is(entry, "detail.digest", digest)))
			continue;
		if (json_is(entry, "action", ACTION_CHANGE))
			g_ptr_array_add(standing, entry);
		else
			g_ptr_array_remove(standing, json_find(entries, "id", json_get_str(entry, "detail.undoes", "")));
	}
	return array_at(standing, standing->len - 1);
}

static Error *earlier_value(Store *store, const Source *source, const cJSON *entry, char **text, cJSON **value)
{
	const char *path = source_spec_path(source);
	if (!json_get(entry, "detail.keptIn")) {
		const cJSON *spec = json_get(json_get(entry, "before"), path);
		*value = spec ? json_copy(spec) : cJSON_CreateObject();
		*text = yaml_print(*value);
		return nullptr;
	}
	g_autoptr(Source) kept = nullptr;
	Ref ref = REF(json_get_str(entry, "detail.keptIn.kind", ""), object_namespace(source->holder),
	              json_get_str(entry, "detail.keptIn.name", ""));
	TRY(error_wrap(source_in(store, ref, &kept), "read the earlier user-data"));
	*text = g_strdup(kept->text);
	if (path)
		return yaml_parse(ref.name, kept->text, value);
	*value = json_copy(current_value(kept));
	return nullptr;
}

Error *user_data_undo(Request *request, Ref ref)
{
	g_autoptr(Source) source = nullptr;
	g_autoptr(cJSON) entries = nullptr, value = nullptr;
	TRY(source_find(request, ref, &source));
	TRY(journal_read(request->session->journal, &entries));
	g_autofree char *digest = digest_of(current_value(source)), *text = nullptr;
	const cJSON *entry = latest_change(entries, source, digest, request->session->info->location);
	if (!entry)
		return error_new(ERR_NOT_FOUND, "the journal has no change to the user-data of %s that is left to undo",
		                 ref_text(ref).text);
	TRY(earlier_value(request->store, source, entry, &text, &value));
	if (!json_is(entry, "detail.digest", digest))
		TRY(request_consent(request, RISK_OTHER_WRITER,
		                    "%s has changed since the edit of %s, and undoing that takes back what followed too",
		                    ref_text(object_ref(source->holder)).text, json_get_str(entry, "time", "")));
	return change_make(request, source,
	                   &(Change){ .text = text, .value = value, .undoes = json_get_str(entry, "id", "") });
}
