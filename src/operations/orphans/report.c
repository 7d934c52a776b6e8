/* Showing orphans, and deleting those that are certain. */
#include "search.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

constexpr int DELETION_POLL_MS = 1000;

static double monthly_cost(Cloud *cloud, const Item *item)
{
	error_free(prices_load(cloud, item->type));
	return item_monthly(cloud, item);
}

static void add_orphan(Doc *doc, const Orphan *orphan, double monthly)
{
	const Item *item = orphan->item;
	g_autoptr(GString) line = g_string_new(item_text(item).text);
	g_autofree char *money = text_money(monthly, cloud_about(item->cloud)->currency);
	if (*item->region)
		g_string_append_printf(line, " in %s", item->region);
	if (item->created)
		g_string_append_printf(line, ", %s old", clock_age(MAX(clock_unix() - item->created, 0)).text);
	if (monthly > 0)
		g_string_append_printf(line, ": %s a month", money);
	else
		g_string_append(line, monthly < 0 ? ": price unknown" : ": free");
	doc_mark(doc, 0, orphan->certain ? TONE_BAD : TONE_WARN, "%s", line->str);
	doc_add(doc, 1, TONE_DIM, "%s.", orphan->evidence);
}

/* Those that are certain, or the rest, under a heading with their total. It gives how many there are. */
static int add_section(Doc *doc, const Search *search, bool certain)
{
	g_autoptr(Doc) lines = doc_new();
	double totals[CLOUD_COUNT] = {};
	bool unpriced = false;
	int count = 0;
	ARRAY_EACH(const Searched, searched, search->accounts) {
		ARRAY_EACH(const Orphan, orphan, searched->orphans) {
			if (orphan->certain != certain)
				continue;
			double monthly = monthly_cost(searched->account->cloud, orphan->item);
			add_orphan(lines, orphan, monthly);
			totals[orphan->item->cloud] += MAX(monthly, 0);
			unpriced |= monthly < 0;
			count++;
		}
	}
	g_autoptr(GString) cost = g_string_new(nullptr);
	for (CloudId cloud = 0; cloud < CLOUD_COUNT; cloud++) {
		g_autofree char *money = text_money(totals[cloud], cloud_about(cloud)->currency);
		if (totals[cloud] > 0)
			g_string_append_printf(cost, "%s%s", cost->len ? " and " : unpriced ? ", at least " : ", ", money);
	}
	if (count)
		doc_add(doc, 0, TONE_HEADING, "%d %s orphan%s%s%s", count, certain ? "certain" : "possible",
		        count == 1 ? "" : "s", cost->str, cost->len ? " a month" : "");
	if (count && !certain)
		doc_add(doc, 0, TONE_PLAIN, "Another management cluster may own these. Check before you delete any.");
	doc_append(doc, 0, lines);
	return count;
}

static void describe(Doc *doc, const Search *search)
{
	int count = add_section(doc, search, true);
	count += add_section(doc, search, false);
	guint accounts = search->accounts->len;
	if (!count && !search->unreadable->len)
		doc_mark(doc, 0, TONE_GOOD, "No orphans, with %u token%s", accounts, accounts == 1 ? "" : "s");
	if (search->unreadable->len)
		doc_add(doc, 0, TONE_HEADING, "What could not be read");
	ARRAY_EACH(const char, text, search->unreadable)
		doc_mark(doc, 0, TONE_WARN, "%s", text);
}

static cJSON *orphan_json(Cloud *cloud, const Orphan *orphan)
{
	const Item *item = orphan->item;
	const OrphanType *type = orphan_types;
	while (type->type != item->type)
		type++;
	double monthly = monthly_cost(cloud, item);
	return JSON_OBJECT({ "cloud", json_str(cloud_info(cloud)->name) }, { "type", json_str(type->name) },
	                   { "id", json_str(item->id) }, { "label", json_str(item->label) },
	                   { "region", json_str(item->region) },
	                   { "monthly", monthly < 0 ? json_null() : cJSON_CreateNumber(monthly) },
	                   { "currency", json_str(cloud_info(cloud)->currency) }, { "certain", json_bool(orphan->certain) },
	                   { "evidence", json_strf("%s.", orphan->evidence) });
}

static Error *incompleteness(const Search *search)
{
	return search->unreadable->len ? error_new(ERR_FAILED, "not all could be read, so there may be more orphans")
	                               : nullptr;
}

Error *orphans_report(Request *request, Doc *doc, cJSON **json)
{
	g_auto(Search) search = {};
	TRY(search_run(request, &search));
	if (doc)
		describe(doc, &search);
	if (!json)
		return incompleteness(&search);
	*json = JSON_OBJECT({ "orphans", cJSON_CreateArray() }, { "unreadable", cJSON_CreateArray() });
	ARRAY_EACH(const Searched, searched, search.accounts)
		ARRAY_EACH(const Orphan, orphan, searched->orphans)
			json_set(*json, "orphans[]", orphan_json(searched->account->cloud, orphan));
	ARRAY_EACH(const char, text, search.unreadable)
		json_set(*json, "unreadable[]", json_str(text));
	return incompleteness(&search);
}

static Error *delete_one(Request *request, Cloud *cloud, const Orphan *orphan)
{
	g_autoptr(cJSON) detail = orphan_json(cloud, orphan);
	TRY(request_journal(request, "delete orphan",
	                    REF(item_noun(orphan->item->cloud, orphan->item->type), "", orphan->item->id), nullptr,
	                    detail));
	for (;;) {
		g_autoptr(Error) err = item_delete(cloud, orphan->item);
		if (!error_is(err, ERR_WAITING)) {
			if (!err && !request->options.dry_run)
				request_say(request, TONE_GOOD, "%s deleted", item_text(orphan->item).text);
			return g_steal_pointer(&err);
		}
		for (int64_t until_ms = clock_ms() + (err->retry_after_ms ?: DELETION_POLL_MS); clock_ms() < until_ms;)
			TRY(request_wait(request, until_ms - clock_ms()));
	}
}

static bool is_certain_in(const Search *search, const Item *item)
{
	ARRAY_EACH(const Searched, searched, search->accounts)
		ARRAY_EACH(const Orphan, orphan, searched->orphans)
			if (orphan->certain && orphan->item->type == item->type && str_eq(orphan->item->id, item->id))
				return true;
	return false;
}

Error *orphans_delete(Request *request)
{
	g_auto(Search) shown = {}, fresh = {};
	TRY(search_run(request, &shown));
	g_autoptr(Doc) plan = doc_new();
	int count = add_section(plan, &shown, true);
	if (!count) {
		request_say(request, TONE_PLAIN, "Nothing here is certainly an orphan, so nothing was deleted.");
		return incompleteness(&shown);
	}
	g_autofree char *title = g_strdup_printf("Delete %d orphan%s, and any data there?", count, count == 1 ? "" : "s");
	TRY(request_confirm(request, &(Question){ .title = title, .body = plan }));
	TRY(request_consent(request, RISK_UNPROVEN_OWNER,
	                    "Take their owners for deleted, though a cluster that was moved to another management cluster "
	                    "looks the same until slipway adopts it there"));
	/* The question may have stood for long. */
	TRY(search_run(request, &fresh));
	ARRAY_EACH(const Searched, searched, fresh.accounts)
		ARRAY_EACH(const Orphan, orphan, searched->orphans)
			if (orphan->certain && is_certain_in(&shown, orphan->item))
				TRY(delete_one(request, searched->account->cloud, orphan));
	return incompleteness(&fresh);
}
