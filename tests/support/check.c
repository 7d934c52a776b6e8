#include "check.h"

#include <stdio.h>
#include <string.h>

cJSON *json_from(const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdelimit(g_strdup_vprintf(fmt, args), "'", '"');
	va_end(args);
	cJSON *value = nullptr;
	assert_ok(error_wrap(json_parse(text, strlen(text), &value), "%s", text));
	return value;
}

void check_ok(Error *err, const char *file, int line)
{
	if (!err)
		return;
	print_error("unexpected error of kind %d: %s\n", err->kind, err->message);
	_fail(file, line);
}

void check_error(Error *err, ErrorKind kind, const char *part, const char *file, int line)
{
	if (!error_is(err, kind) || !strstr(err->message, part)) {
		print_error("wanted an error of kind %d with \"%s\", got kind %d: %s\n", kind, part, err ? (int)err->kind : -1,
		            err ? err->message : "success");
		_fail(file, line);
	}
	error_free(err);
}

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
	if (text && (strstr(text, part) != nullptr) == wanted)
		return;
	fprintf(stderr, "\"%s\" should %sbe in:\n%s\n", part, wanted ? "" : "not ", text ? text : "(NULL)");
	_fail(file, line);
}

void check_json(const cJSON *value, const char *expected, const char *file, int line)
{
	g_autoptr(cJSON) wanted = json_from("%s", expected);
	g_autofree char *wanted_text = json_print_canonical(wanted), *text = json_print_canonical(value);
	_assert_string_equal(text, wanted_text, file, line);
}
