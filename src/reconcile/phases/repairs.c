/* How often each object has been put back. Past a limit something else wants it otherwise, and each further round
 * might restart its pods. */
#include "internal.h"

#include <slipway/base/clock.h>

constexpr int MOST_REPAIRS = 20;
/* Long enough to notice a rival that comes round only every few hours. */
constexpr int FORGOTTEN_AFTER_S = 24 * 3600;

static const cJSON *tally_of(const cJSON *record, const Finding *finding)
{
	const cJSON *tally = json_member(json_get(record, "repairs"), finding->key);
	bool held = json_member(json_get(record, "held"), finding->key);
	bool recent = clock_unix() - json_get_int(tally, "at", 0) < FORGOTTEN_AFTER_S;
	bool stands = held ? finding->verdict != VERDICT_SAME : recent;
	return stands && finding->wanted && json_is(tally, "of", finding->digest) && !json_get(record, "released")
	           ? tally
	           : nullptr;
}

bool repairs_exhausted(const cJSON *record, const Finding *finding)
{
	return json_get_int(tally_of(record, finding), "count", 0) >= MOST_REPAIRS;
}

void repairs_count(const GPtrArray *findings, cJSON *record)
{
	ARRAY_EACH(const Finding, finding, findings) {
		if (!finding->written)
			continue;
		int64_t count = json_get_int(tally_of(record, finding), "count", 0) + 1;
		if (!json_get(record, "repairs"))
			json_set(record, "repairs", cJSON_CreateObject());
		json_set_member(json_get(record, "repairs"), finding->key,
		                JSON_OBJECT({ "of", json_str(finding->digest) }, { "at", json_int(clock_unix()) },
		                            { "count", json_int(count) }));
	}
}

void repairs_forget(const GPtrArray *findings, cJSON *record)
{
	g_autoptr(cJSON) kept = cJSON_CreateObject();
	ARRAY_EACH(const Finding, finding, findings)
		json_set_member(kept, finding->key, json_copy(tally_of(record, finding)));
	json_set(record, "repairs", kept->child ? g_steal_pointer(&kept) : nullptr);
}
