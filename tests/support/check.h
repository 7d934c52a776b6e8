/* cmocka, and assertions on errors, text and JSON. A failed assertion jumps past cleanups, so fix it before
 * reading the leak report. */
#pragma once

#include <slipway/base/json.h>
#include <slipway/base/util.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define TEST(name) static void name([[maybe_unused]] void **state)

/* Both take the error. */
#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
#define assert_error(call, kind, part) check_error(call, kind, part, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)
/* The expected JSON is written as for json_from. */
#define assert_json(value, expected) check_json(value, expected, __FILE__, __LINE__)

/* Parses JSON that is written with ' in place of ". */
cJSON *json_from(const char *fmt, ...) G_GNUC_PRINTF(1, 2);

void check_ok(Error *err, const char *file, int line);
void check_error(Error *err, ErrorKind kind, const char *part, const char *file, int line);
void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);
void check_json(const cJSON *value, const char *expected, const char *file, int line);
