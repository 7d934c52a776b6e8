/* Stays inside a token's rate limits without sleeping, keeping a fifth of each for an operator's requests. */
#include "client.h"

#include <slipway/base/clock.h>

#include <string.h>

constexpr int LONGEST_WAIT_S = 600;
constexpr int DEFAULT_WAIT_S = 5;

static bool rule_fits(const RateRule *rule, const char *method, const char *path, bool listing)
{
	if ((rule->methods && !strstr(rule->methods, method)) || (rule->lists_only && !listing))
		return false;
	return !rule->prefix || (rule->whole_path ? str_eq(path, rule->prefix) : g_str_has_prefix(path, rule->prefix));
}

Error *rate_take(Cloud *cloud, const char *method, const char *path, bool listing, Allowance **out)
{
	const RateRule *rule = cloud->driver->rates;
	while (!rule_fits(rule, method, path, listing))
		rule++;
	LOCKED(&cloud->login->lock);
	Allowance *allowance = &cloud->login->allowances[rule - cloud->driver->rates];
	int64_t now = clock_ms();
	if (!allowance->limit)
		allowance->limit = rule->limit;
	if (now >= allowance->reset_ms) {
		allowance->remaining = allowance->limit;
		allowance->reset_ms = now + rule->window_s * 1000;
	}
	int kept = cloud->gate && cloud->gate->urgent ? 0 : allowance->limit / 5;
	if (allowance->remaining <= kept)
		return error_retry_after(error_new(ERR_WAITING, "waiting for %s's rate limit", cloud->driver->info.title),
		                         (int)(allowance->reset_ms - now) + 1);
	allowance->remaining--;
	allowance->in_flight++;
	*out = allowance;
	return nullptr;
}

static int64_t header_number(const HttpReply *reply, const char *name)
{
	const char *text = reply ? g_hash_table_lookup(reply->headers, name) : nullptr;
	return text && g_ascii_isdigit(*text) ? MIN(g_ascii_strtoll(text, nullptr, 10), G_MAXUINT32) : -1;
}

/* Retry-After comes first because it does not depend on our clock. Negative when the server does not say. */
static int64_t seconds_left(const HttpReply *reply)
{
	int64_t left = header_number(reply, "retry-after"), reset = header_number(reply, "x-ratelimit-reset");
	return left >= 0 || reset < 0 ? left : MAX(reset - clock_unix(), 0);
}

int rate_settle(Cloud *cloud, Allowance *allowance, const HttpReply *reply)
{
	int64_t limit = header_number(reply, "x-ratelimit-limit");
	int64_t remaining = header_number(reply, "x-ratelimit-remaining"), left = seconds_left(reply);
	if (reply && reply->status == 429) {
		remaining = 0;
		left = left < 0 ? DEFAULT_WAIT_S : left;
	}
	LOCKED(&cloud->login->lock);
	int64_t now = clock_ms();
	allowance->in_flight--;
	if (remaining >= 0) {
		if (limit > 0)
			allowance->limit = (int)MIN(limit, G_MAXINT);
		allowance->remaining = (int)MIN(remaining, G_MAXINT) - allowance->in_flight;
		if (left >= 0)
			allowance->reset_ms = now + CLAMP(left, 1, LONGEST_WAIT_S) * 1000;
	}
	return (int)MAX(allowance->reset_ms - now, 0) + 1;
}
