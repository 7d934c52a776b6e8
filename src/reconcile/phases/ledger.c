/* The records that a pass keeps in its object's annotation. */
#include "internal.h"

#include <slipway/base/text.h>
#include <slipway/reconcile/account.h>

constexpr int LONGEST_NOTE = 400;

cJSON *phases_records(const cJSON *owner)
{
	const char *text = object_annotation(owner, ANNOTATION_PHASES) ?: "{}";
	g_autoptr(cJSON) given = nullptr;
	error_free(json_parse(text, strlen(text), &given));
	cJSON *records = cJSON_CreateObject();
	for (cJSON *record = cJSON_IsObject(given) ? given->child : nullptr, *next; record; record = next) {
		next = record->next;
		if (cJSON_IsObject(record))
			cJSON_AddItemToArray(records, cJSON_DetachItemViaPointer(given, record));
	}
	return records;
}

static void ledger_clear(void *scope)
{
	Ledger *ledger = scope;
	cJSON_Delete(ledger->records);
	cJSON_Delete(ledger->settings);
	cJSON_Delete(ledger->watched);
	g_clear_pointer(&ledger->ahead, g_ptr_array_unref);
	g_hash_table_unref(ledger->claims);
	error_free(ledger->outage);
	error_free(ledger->failure);
}

Ledger *ledger_of(Pass *pass)
{
	static const ScopeType type = { sizeof(Ledger), .clear = ledger_clear };
	Ledger *ledger = pass_scope(pass, &type);
	if (ledger->records)
		return ledger;
	ledger->records = phases_records(pass->object);
	ledger->watched = cJSON_CreateArray();
	ledger->claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	ledger->adopted =
	    object_annotation(pass->object, ANNOTATION_ADOPTED) || object_annotation(pass->cluster, ANNOTATION_ADOPTED);
	return ledger;
}

cJSON *ledger_record(Pass *pass, const char *name)
{
	Ledger *ledger = ledger_of(pass);
	/* The step of the sets has a record once they have all been seen, so a later set is known to be new. */
	bool later_set = g_str_has_prefix(name, SET_PREFIX) && json_member(ledger->records, STEP_RESOURCE_SETS);
	if (!json_member(ledger->records, name))
		json_set_member(ledger->records, name,
		                JSON_OBJECT({ "state", json_str("pending") },
		                            { "adopted", ledger->adopted && !later_set ? json_bool(true) : nullptr }));
	return json_member(ledger->records, name);
}

Error *ledger_save(Pass *pass)
{
	g_autofree char *text = json_print_canonical(ledger_of(pass)->records);
	return pass->gate->dry_run ? nullptr
	                           : pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_PHASES), json_str(text) }));
}

/* A KubeadmControlPlane must go on tending its machines, unless they would join with the wrong configuration. */
static bool stops_the_walk(const Pass *pass)
{
	return object_is(pass->object, KIND_TENANT_CONTROL_PLANE) || pass->step->data == &kubeadm_config_phase;
}

Error *ledger_conclude(Pass *pass, const char *name, Error *outcome)
{
	Ledger *ledger = ledger_of(pass);
	if (outcome && outcome->kind != ERR_CONFLICT && outcome->kind != ERR_CANCELLED) {
		g_autofree char *safe = text_redact(outcome->message), *note = g_utf8_make_valid(safe, -1);
		if (g_utf8_strlen(note, -1) > LONGEST_NOTE)
			*g_utf8_offset_to_pointer(note, LONGEST_NOTE) = '\0';
		cJSON *record = ledger_record(pass, name);
		json_set(record, "state", json_str(outcome->kind == ERR_WAITING ? "pending" : "failed"));
		json_set(record, "note", json_str(note));
		if (!ledger->failure && stops_the_walk(pass))
			ledger->failure = error_wrap(error_copy(outcome), "%s", name);
	}
	if (!ledger->outage && error_is(outcome, ERR_UNAVAILABLE) && !outcome->http_status)
		ledger->outage = error_copy(outcome);
	Error *unsaved = pass->alone ? ledger_save(pass) : nullptr;
	if (outcome)
		error_free(unsaved);
	return outcome ?: unsaved;
}
