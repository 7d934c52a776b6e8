#include <slipway/base/clock.h>

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

int64_t clock_ms()
{
	struct timespec now;
	clock_gettime(CLOCK_BOOTTIME, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_unix()
{
	return time(nullptr);
}

char *clock_format(int64_t unix_seconds)
{
	time_t when = unix_seconds;
	struct tm parts;
	char text[64] = "";
	if (gmtime_r(&when, &parts))
		strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
	return g_strdup(text);
}

char *clock_format_precise()
{
	int64_t now_us = g_get_real_time();
	g_autofree char *seconds = clock_format(now_us / G_USEC_PER_SEC);
	return g_strdup_printf("%.19s.%06dZ", seconds, (int)(now_us % G_USEC_PER_SEC));
}

int64_t clock_parse(const char *text)
{
	struct tm parts = {}, zone = {};
	const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : nullptr;
	if (!rest)
		return 0;
	rest += strspn(rest, ".0123456789");
	if (*rest && !strptime(rest, "%z", &zone))
		return 0;
	return timegm(&parts) - zone.tm_gmtoff;
}

int64_t clock_parse_duration_ms(const char *text)
{
	static const struct {
		const char *name;
		double ms;
	} units[] = {
		{ "ns", 1e-6 }, { "us", 1e-3 }, { "µs", 1e-3 }, { "ms", 1 }, { "s", 1e3 }, { "m", 6e4 }, { "h", 36e5 }
	};
	if (strcmp(text, "0") == 0)
		return 0;
	double total = 0;
	do {
		char *end = nullptr;
		double count = g_ascii_strtod(text, &end);
		size_t unit = 0;
		while (unit < G_N_ELEMENTS(units) && !g_str_has_prefix(end, units[unit].name))
			unit++;
		if (end == text || end != text + strspn(text, ".0123456789") || unit == G_N_ELEMENTS(units))
			return -1;
		total += count * units[unit].ms;
		text = end + strlen(units[unit].name);
	} while (*text);
	return total < 1e15 ? (int64_t)total : -1;
}

Age clock_age(int64_t seconds)
{
	Age age;
	int whole = (int)CLAMP(seconds, 0, G_MAXINT);
	if (whole < 120)
		snprintf(age.text, sizeof age.text, "%ds", whole);
	else if (whole < 2 * 3600)
		snprintf(age.text, sizeof age.text, "%dm", whole / 60);
	else if (whole < 2 * 86400)
		snprintf(age.text, sizeof age.text, "%dh", whole / 3600);
	else
		snprintf(age.text, sizeof age.text, "%dd", whole / 86400);
	return age;
}

void clock_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline_ms)
{
	const int64_t day_ms = 86400000;
	int64_t until_us = g_get_real_time() + CLAMP(deadline_ms - clock_ms(), 0, day_ms) * 1000;
	struct timespec until = { .tv_sec = until_us / 1000000, .tv_nsec = until_us % 1000000 * 1000 };
	pthread_cond_timedwait(cond, mutex, &until);
}
