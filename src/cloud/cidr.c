#include <slipway/base/util.h>
#include <slipway/cloud/cidr.h>

#include <arpa/inet.h>
#include <string.h>

typedef struct {
	int family, length;
	unsigned char bytes[16];
} Range;

static bool parse(const char *text, Range *range)
{
	const char *slash = strchr(text, '/');
	g_autofree char *address = g_strndup(text, strcspn(text, "/"));
	*range = (Range){ .family = strchr(address, ':') ? AF_INET6 : AF_INET };
	guint64 length = range->family == AF_INET ? 32 : 128;
	if (slash && !g_ascii_string_to_unsigned(slash + 1, 10, 0, length, &length, nullptr))
		return false;
	range->length = (int)length;
	return inet_pton(range->family, address, range->bytes) == 1;
}

static Range masked(Range range, int length)
{
	for (int bit = length; bit < 128; bit++)
		range.bytes[bit / 8] &= ~(0x80 >> bit % 8);
	range.length = length;
	return range;
}

static char *spell(Range range)
{
	char address[INET6_ADDRSTRLEN];
	return g_strdup_printf("%s/%d", inet_ntop(range.family, range.bytes, address, sizeof address), range.length);
}

static bool covers(Range range, Range other)
{
	return range.family == other.family && range.length <= other.length &&
	       memcmp(masked(range, range.length).bytes, masked(other, range.length).bytes, sizeof range.bytes) == 0;
}

Error *cidr_normalize(const char *text, char **out)
{
	Range range;
	if (!parse(text, &range))
		return error_new(ERR_INVALID, "\"%.80s\" is not a CIDR, such as 203.0.113.0/24 or 2001:db8::/32", text);
	g_autofree char *spelled = spell(range), *network = spell(masked(range, range.length));
	if (!str_eq(spelled, network))
		return error_new(ERR_INVALID, "\"%s\" has host bits set: write %s for the range, or %.*s for the one address",
		                 text, network, (int)strcspn(text, "/"), text);
	*out = g_steal_pointer(&spelled);
	return nullptr;
}

bool cidr_covers(const char *range, const char *other)
{
	Range outer, inner;
	return parse(range, &outer) && parse(other, &inner) && covers(outer, inner);
}

int address_version(const char *text)
{
	Range range;
	return !text || strchr(text, '/') || !parse(text, &range) ? 0 : range.family == AF_INET ? 4 : 6;
}

/* IPv4 comes first, as people list them. */
static int compare(const char *a, const char *b)
{
	int families = (strchr(a, ':') != nullptr) - (strchr(b, ':') != nullptr);
	return families ? families : strverscmp(a, b);
}

static char *spelling_of(const char *text)
{
	Range range;
	return parse(text, &range) ? spell(masked(range, range.length)) : g_strdup(text);
}

void cidrs_add(cJSON *set, const char *text)
{
	g_autofree char *spelled = spelling_of(text);
	/* Debian's cJSON_InsertItemInArray refuses the middle of a list, so what sorts later is taken off and put back. */
	g_autoptr(GPtrArray) later = g_ptr_array_new();
	while (set->child && compare(set->child->prev->valuestring, spelled) > 0)
		g_ptr_array_add(later, cJSON_DetachItemViaPointer(set, set->child->prev));
	if (!set->child || compare(set->child->prev->valuestring, spelled) < 0)
		cJSON_AddItemToArray(set, json_str(spelled));
	while (later->len)
		cJSON_AddItemToArray(set, g_ptr_array_steal_index(later, later->len - 1));
}

static int compare_slots(const void *a, const void *b)
{
	return compare(*(char *const *)a, *(char *const *)b);
}

cJSON *cidrs_from(const cJSON *list)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new_with_free_func(g_free);
	JSON_EACH(entry, list, "")
		g_ptr_array_add(sorted, spelling_of(json_get_str(entry, "", "")));
	g_ptr_array_sort(sorted, compare_slots);
	cJSON *set = cJSON_CreateArray();
	ARRAY_EACH(const char, text, sorted)
		cidrs_add(set, text);
	return set;
}

bool cidrs_cover(const cJSON *set, const char *other)
{
	JSON_EACH(range, set, "")
		if (cidr_covers(range->valuestring, other))
			return true;
	return !set;
}

/* Ranges either nest or are apart, so the outermost ones' shares add up to the whole. */
static bool covers_family(const cJSON *set, int family)
{
	constexpr int NARROWEST = 16;
	int share = 0;
	JSON_EACH(entry, set, "") {
		Range range;
		if (!parse(entry->valuestring, &range) || range.family != family || range.length > NARROWEST)
			continue;
		g_autofree char *parent = range.length ? spell(masked(range, range.length - 1)) : nullptr;
		if (!parent || !cidrs_cover(set, parent))
			share += 1 << (NARROWEST - range.length);
	}
	return share >= 1 << NARROWEST;
}

bool cidrs_open(const cJSON *set)
{
	return !set || covers_family(set, AF_INET) || covers_family(set, AF_INET6);
}

char *cidrs_text(const cJSON *set)
{
	GString *text = g_string_new(nullptr);
	JSON_EACH(range, set, "")
		g_string_append_printf(text, "%s%s", text->len ? ", " : "", range->valuestring);
	return g_string_free(text, false);
}
