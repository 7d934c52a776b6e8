#include "../command.h"

static void add_summary(Doc *doc, const cJSON *entry)
{
	const char *outcome = json_get_str(entry, "outcome", "no outcome was recorded");
	Ref ref =
	    REF(json_get_str(entry, "kind", ""), json_get_str(entry, "namespace", ""), json_get_str(entry, "name", ""));
	doc_mark(doc, 0, str_eq(outcome, "done") ? TONE_GOOD : TONE_WARN, "%s  %s  %s %s  by %s",
	         json_get_str(entry, "time", ""), json_get_str(entry, "id", ""), json_get_str(entry, "action", ""),
	         ref_text(ref).text, json_get_str(entry, "who", ""));
	if (!str_eq(outcome, "done"))
		doc_add(doc, 2, TONE_DIM, "%s", outcome);
}

static Error *run(Invocation *call)
{
	const char *id = call->args[0], *namespace = call->session_options.namespace;
	g_autoptr(cJSON) entries = nullptr;
	TRY(journal_read(call->session->journal, &entries));
	if (id) {
		const cJSON *entry = json_find(entries, "id", id);
		if (!entry)
			return error_new(ERR_NOT_FOUND, "the journal has no entry %s", id);
		if (call->output == OUTPUT_TABLE)
			call->output = OUTPUT_YAML;
		print_data(call, entry);
		return nullptr;
	}
	g_autoptr(cJSON) shown = cJSON_CreateArray();
	g_autoptr(Doc) doc = doc_new();
	JSON_EACH(entry, entries, "")
		if (json_is(entry, "location", call->session->info->location) &&
		    (!namespace || json_is(entry, "namespace", namespace))) {
			cJSON_AddItemReferenceToArray(shown, entry);
			add_summary(doc, entry);
		}
	if (call->output != OUTPUT_TABLE)
		print_data(call, shown);
	else if (doc->len)
		print_doc(stdout, doc);
	else
		request_say(call->request, TONE_DIM, "Nothing has been done to %s from this account.",
		            call->session->info->name);
	return nullptr;
}

const Command journal_command = {
	.name = "journal",
	.usage = "[ID]",
	.summary = "Show what was done, and by whom",
	.help = "Lists the changes and repairs made to this store from this user account, oldest first. An ID shows one "
	        "entry whole: the object as it was, without its secrets, and the writes that followed.",
	.examples = (const char *const[]){ "slipway journal -n shop", "slipway journal 3fa85f64a571", nullptr },
	.max_args = 1,
	.needs = NEEDS_SNAPSHOT,
	.run = run,
};
