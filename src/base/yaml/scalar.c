/* What an unquoted scalar means: to kubectl (go-yaml 2) and to cloud-init (PyYAML). */
#include "file.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
constexpr uint64_t EXACT_BELOW = 1'000'000'000'000'000;

typedef struct {
	const char *text;
	int type;
} Word;

static const Word words[] = {
	{ "null", cJSON_NULL },   { "Null", cJSON_NULL },   { "NULL", cJSON_NULL },   { "~", cJSON_NULL },
	{ "", cJSON_NULL },       { "true", cJSON_True },   { "True", cJSON_True },   { "TRUE", cJSON_True },
	{ "yes", cJSON_True },    { "Yes", cJSON_True },    { "YES", cJSON_True },    { "on", cJSON_True },
	{ "On", cJSON_True },     { "ON", cJSON_True },     { "y", cJSON_True },      { "Y", cJSON_True },
	{ "no", cJSON_False },    { "No", cJSON_False },    { "NO", cJSON_False },    { "off", cJSON_False },
	{ "Off", cJSON_False },   { "OFF", cJSON_False },   { "n", cJSON_False },     { "N", cJSON_False },
	{ "false", cJSON_False }, { "False", cJSON_False }, { "FALSE", cJSON_False },
};

static cJSON *resolve_word(const char *text, YamlDialect dialect)
{
	for (const Word *word = words; word < words + G_N_ELEMENTS(words); word++) {
		if (word->text[0] != text[0] || strcmp(word->text, text) != 0)
			continue;
		if (word->type == cJSON_NULL)
			return json_null();
		return dialect == YAML_CLOUD_INIT && !text[1] ? nullptr : json_bool(word->type == cJSON_True);
	}
	return nullptr;
}

static bool made_of(const char *text, const char *alphabet)
{
	return *text && !text[strspn(text, alphabet)];
}

/* Null unless it is digits of this base that fit 64 bits. */
static cJSON *integer(const char *digits, int base, bool negative)
{
	for (const char *at = digits; *at; at++)
		if (!g_ascii_isxdigit(*at) || g_ascii_xdigit_value(*at) >= base)
			return nullptr;
	errno = 0;
	guint64 size = g_ascii_strtoull(digits, nullptr, base);
	if (!*digits || errno || (negative && size > (guint64)INT64_MAX + 1))
		return nullptr;
	if (size < EXACT_BELOW)
		return json_int(negative ? -(int64_t)size : (int64_t)size);
	g_autofree char *exact = g_strdup_printf("%s%" G_GUINT64_FORMAT, negative ? "-" : "", size);
	return cJSON_CreateRaw(exact);
}

static cJSON *real(const char *text, bool negative)
{
	char *end = nullptr;
	double value = g_ascii_strtod(text, &end);
	bool is_decimal = made_of(text, DIGITS ".eE+-") && (*text == '.' || g_ascii_isdigit(*text));
	return is_decimal && !*end && isfinite(value) ? cJSON_CreateNumber(negative ? -value : value) : nullptr;
}

static cJSON *kubectl_number(const char *text, bool negative)
{
	int prefix = text[0] == '0' ? g_ascii_tolower(text[1]) : 0;
	if (prefix == 'x' || prefix == 'o' || prefix == 'b')
		return integer(text + 2, prefix == 'x' ? 16 : prefix == 'o' ? 8 : 2, negative);
	cJSON *whole = integer(text, text[0] == '0' ? 8 : 10, negative);
	return whole ? whole : real(text, negative);
}

/* 12:30 is 750. */
static cJSON *base_sixty(const char *text, bool negative)
{
	const char *at = text + strspn(text, DIGITS);
	if (at == text || (*text == '0' && !strchr(text, '.')))
		return nullptr;
	double value = g_ascii_strtod(text, nullptr);
	for (size_t width; *at == ':'; at += width) {
		width = strspn(++at, DIGITS);
		if (width == 0 || width > 2 || (width == 2 && *at > '5'))
			return nullptr;
		value = value * 60 + g_ascii_strtod(at, nullptr);
	}
	if (*at == '.')
		at += 1 + strspn(at + 1, DIGITS);
	return *at || !isfinite(value) ? nullptr : cJSON_CreateNumber(negative ? -value : value);
}

static cJSON *pyyaml_number(const char *text, char sign)
{
	bool negative = sign == '-';
	if (text[0] == '0' && (text[1] == 'x' || text[1] == 'b'))
		return integer(text + 2, text[1] == 'x' ? 16 : 2, negative);
	if (strchr(text, ':'))
		return base_sixty(text, negative);
	if (made_of(text, DIGITS)) {
		cJSON *whole = integer(text, text[0] == '0' ? 8 : 10, negative);
		if (whole || text[0] == '0')
			return whole;
		g_autofree char *exact = g_strconcat(negative ? "-" : "", text, nullptr);
		return cJSON_CreateRaw(exact);
	}
	const char *exponent = strpbrk(text, "eE");
	if (!strchr(text, '.') || (sign && *text == '.') || (exponent && exponent[1] != '+' && exponent[1] != '-'))
		return nullptr;
	return real(text, negative);
}

static cJSON *not_finite(const char *text, char sign)
{
	if (g_strv_contains((const char *const[]){ ".inf", ".Inf", ".INF", nullptr }, text))
		return cJSON_CreateNumber(INFINITY);
	if (!sign && g_strv_contains((const char *const[]){ ".nan", ".NaN", ".NAN", nullptr }, text))
		return cJSON_CreateNumber(INFINITY);
	return nullptr;
}

cJSON *scalar_resolve(const char *text, YamlDialect dialect)
{
	char sign = *text == '-' || *text == '+' ? *text : '\0';
	const char *body = text + (sign != '\0');
	if (*body == '.' && !g_ascii_isdigit(body[1]))
		return not_finite(body, sign);
	if (*body != '.' && !g_ascii_isdigit(*body) && !(sign && *body == '_' && dialect == YAML_KUBECTL))
		return resolve_word(text, dialect);
	if (!made_of(body, DIGITS "abcdefABCDEFxXoO_.:+-"))
		return nullptr;

	g_autofree char *digits = g_strdup(body);
	char *to = digits;
	for (const char *from = body; *from; from++)
		if (*from != '_')
			*to++ = *from;
	*to = '\0';
	return dialect == YAML_CLOUD_INIT ? pyyaml_number(digits, sign) : kubectl_number(digits, sign == '-');
}

bool scalar_is_date(const char *text)
{
	if (strspn(text, DIGITS) != 4 || text[4] != '-')
		return false;
	const char *day = text + 5 + strspn(text + 5, DIGITS);
	if (*day != '-' || day == text + 5 || !g_ascii_isdigit(day[1]))
		return false;
	const char *time = day + 1 + strspn(day + 1, DIGITS);
	if (!*time)
		return time - text == 10;
	return strchr("Tt ", *time) && made_of(time + 1, DIGITS ":.Z+- ") && strchr(time, ':') != strrchr(time, ':');
}

cJSON *scalar_text(const char *text, size_t length)
{
	if (strlen(text) == length)
		return json_str(text);
	g_autoptr(GString) raw = g_string_new("\"");
	for (const char *at = text; at < text + length; at++)
		if ((guchar)*at < ' ' || *at == '"' || *at == '\\')
			g_string_append_printf(raw, "\\u%04x", *at);
		else
			g_string_append_c(raw, *at);
	return cJSON_CreateRaw(g_string_append_c(raw, '"')->str);
}
