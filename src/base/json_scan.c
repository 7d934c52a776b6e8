#include <slipway/base/json_scan.h>

#include <stdlib.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

constexpr int BLOCK = 64;

static const JsonSpan missing;

const char *json_scan_space(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
		at++;
	return at;
}

static const char *skip_string(const char *at, const char *end)
{
	for (at++; (at = memchr(at, '"', end - at)); at++) {
		const char *run = at;
		while (run[-1] == '\\')
			run--;
		if ((at - run) % 2 == 0)
			return at + 1;
	}
	return nullptr;
}

/* One bit for each byte of a block. */
typedef struct {
	uint64_t quotes, backslashes, opens, closes;
} Marks;

/* Setting bit 5 turns a square bracket into the matching brace. */
static Marks mark_block(const char *at, size_t length)
{
	Marks marks = {};
	size_t i = 0;
#ifdef __SSE2__
#define MATCHES(bytes, c) ((uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(c))) << i)
	for (; i + 16 <= length; i += 16) {
		__m128i bytes = _mm_loadu_si128((const __m128i *)(at + i)), folded = _mm_or_si128(bytes, _mm_set1_epi8(0x20));
		marks.quotes |= MATCHES(bytes, '"');
		marks.backslashes |= MATCHES(bytes, '\\');
		marks.opens |= MATCHES(folded, '{');
		marks.closes |= MATCHES(folded, '}');
	}
#endif
	for (; i < length; i++) {
		marks.quotes |= (uint64_t)(at[i] == '"') << i;
		marks.backslashes |= (uint64_t)(at[i] == '\\') << i;
		marks.opens |= (uint64_t)((at[i] | 0x20) == '{') << i;
		marks.closes |= (uint64_t)((at[i] | 0x20) == '}') << i;
	}
	return marks;
}

/* The bytes that follow a backslash. *carry is 1 when the next block's first does. */
static uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry)
{
	uint64_t escaped = *carry;
	*carry = 0;
	for (backslashes &= ~escaped; backslashes;) {
		uint64_t first = backslashes & -backslashes;
		escaped |= first << 1;
		*carry = first >> 63;
		backslashes &= ~(first | first << 1);
	}
	return escaped;
}

/* Most of a large list's cost is here, so it works on masks of 64 bytes and never branches on a string. */
static const char *skip_container(const char *at, const char *end)
{
	uint64_t escape_carry = 0, string_carry = 0;
	int64_t depth = 0;
	for (size_t length; (length = MIN(end - at, BLOCK)) > 0; at += length) {
		Marks marks = mark_block(at, length);
		uint64_t in_string = marks.quotes & ~escaped_bytes(marks.backslashes, &escape_carry);
		for (int shift = 1; shift < BLOCK; shift *= 2)
			in_string ^= in_string << shift;
		in_string ^= string_carry;
		string_carry = -(in_string >> 63);
		for (uint64_t brackets = (marks.opens | marks.closes) & ~in_string; brackets; brackets &= brackets - 1) {
			int bit = __builtin_ctzll(brackets);
			depth += (int64_t)(marks.opens >> bit & 1) * 2 - 1;
			if (depth == 0)
				return at + bit + 1;
		}
	}
	return nullptr;
}

const char *json_scan_skip(const char *at, const char *end)
{
	if (at >= end)
		return nullptr;
	if (*at == '"')
		return skip_string(at, end);
	if (*at == '{' || *at == '[')
		return skip_container(at, end);
	const char *start = at;
	while (at < end && (g_ascii_isalnum(*at) || *at == '-' || *at == '+' || *at == '.'))
		at++;
	return at > start ? at : nullptr;
}

JsonScan json_scan_open(JsonSpan container)
{
	if (!container.text)
		return (JsonScan){};
	const char *end = container.text + container.length, *at = json_scan_space(container.text, end);
	if (at == end || (*at != '{' && *at != '['))
		return (JsonScan){};
	return (JsonScan){ .at = at + 1, .end = end, .members = *at == '{' };
}

static void pass_separator(JsonScan *scan, char separator)
{
	scan->at = json_scan_space(scan->at, scan->end);
	if (scan->at < scan->end && *scan->at == separator)
		scan->at = json_scan_space(scan->at + 1, scan->end);
}

static bool take(JsonScan *scan, JsonSpan *span)
{
	const char *start = scan->at;
	scan->at = json_scan_skip(start, scan->end);
	*span = scan->at ? JSON_SPAN(start, scan->at - start) : missing;
	return scan->at != nullptr;
}

/* Reads the next key, if there are keys, and stops where its value starts. */
static bool reach_value(JsonScan *scan)
{
	if (!scan->at)
		return false;
	pass_separator(scan, ',');
	if (!scan->members)
		return true;
	if (!take(scan, &scan->key))
		return false;
	pass_separator(scan, ':');
	return true;
}

bool json_scan_next(JsonScan *scan)
{
	return reach_value(scan) && take(scan, &scan->value);
}

static bool is_string(JsonSpan value)
{
	return value.length >= 2 && value.text[0] == '"';
}

static bool string_equals(JsonSpan value, const char *text, size_t length)
{
	if (!is_string(value) || value.length - 2 < length)
		return false;
	if (!memchr(value.text, '\\', value.length))
		return value.length - 2 == length && memcmp(value.text + 1, text, length) == 0;
	g_autofree char *decoded = json_scan_str(value);
	return decoded && strlen(decoded) == length && memcmp(decoded, text, length) == 0;
}

/* From the start of the child with this key, or index, to the end of the container: its own end is not yet known. */
static JsonSpan descend(JsonSpan container, const char *key, size_t length, bool may_index)
{
	JsonScan scan = json_scan_open(container);
	if (!scan.members && !(may_index && g_ascii_isdigit(*key)))
		return missing;
	for (long index = scan.members ? 0 : strtol(key, nullptr, 10); reach_value(&scan); index--) {
		if (scan.members ? string_equals(scan.key, key, length) : index == 0)
			return JSON_SPAN(scan.at, scan.end - scan.at);
		take(&scan, &scan.value);
	}
	return missing;
}

static JsonSpan first_value(JsonSpan text)
{
	if (!text.text)
		return missing;
	JsonScan scan = { .at = json_scan_space(text.text, text.text + text.length), .end = text.text + text.length };
	take(&scan, &scan.value);
	return scan.value;
}

JsonSpan json_scan_member(JsonSpan object, const char *key)
{
	return first_value(descend(object, key, strlen(key), false));
}

JsonSpan json_scan_get(JsonSpan root, const char *path)
{
	while (*path && root.text) {
		bool bracketed = *path == '[';
		path += bracketed || *path == '.';
		size_t length = strcspn(path, bracketed ? "]" : ".[");
		root = descend(root, path, length, bracketed);
		path += length + (bracketed && path[length]);
	}
	JsonSpan value = first_value(root);
	return value.text && value.text[0] == 'n' ? missing : value;
}

bool json_scan_is(JsonSpan value, const char *text)
{
	return string_equals(value, text, strlen(text));
}

char *json_scan_str(JsonSpan value)
{
	if (!is_string(value))
		return nullptr;
	if (!memchr(value.text, '\\', value.length))
		return g_strndup(value.text + 1, value.length - 2);
	g_autoptr(cJSON) parsed = json_scan_parse(value);
	return g_strdup(json_get_str(parsed, "", nullptr));
}

cJSON *json_scan_parse(JsonSpan value)
{
	cJSON *parsed = nullptr;
	if (value.text)
		error_free(json_parse(value.text, value.length, &parsed));
	return parsed;
}
