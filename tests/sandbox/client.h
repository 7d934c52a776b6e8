/* An ordinary client of the sandbox, for the tests of the sandbox itself. */
#pragma once

#include "support/sandbox.h"

#define CASE(name) cmocka_unit_test_setup(name, sandbox_reset)
#define NODEBALANCERS "/v4/nodebalancers"
#define INSTANCES "/v4/linode/instances"
#define FIREWALLS "/v4/networking/firewalls"
#define RESERVED "/v4/networking/reserved/ips"

/* The latest answer. */
static HttpReply *reply;
static cJSON *answer;

/* Gives the status. json is written as for json_from, and may be null, as may header. */
static inline int ask_with(const char *header, const char *method, const char *path, const char *json)
{
	g_autoptr(cJSON) body = json ? json_from("%s", json) : nullptr;
	g_autoptr(HttpReply) old_reply = g_steal_pointer(&reply);
	g_autoptr(cJSON) old_answer = g_steal_pointer(&answer);
	assert_ok(sandbox_send(method, path, header, body, &reply));
	error_free(json_parse(reply->body->str, reply->body->len, &answer));
	return reply->status;
}

static inline int ask(const char *method, const char *path, const char *json)
{
	return ask_with(nullptr, method, path, json);
}

#define assert_answers(status, method, path, json, part)                                                               \
	do {                                                                                                               \
		int status_ = ask(method, path, json);                                                                         \
		assert_contains(reply->body->str, part);                                                                       \
		assert_int_equal(status_, status);                                                                             \
	} while (0)
#define assert_refused(method, path, json, part) assert_answers(400, method, path, json, part)

/* A field as text that lasts to the next reset. */
static inline const char *field(const cJSON *object, const char *path)
{
	assert_non_null(json_get(object, path));
	g_autofree char *printed = json_print(json_get(object, path));
	return sandbox_path("%s", json_get_str(object, path, printed));
}
