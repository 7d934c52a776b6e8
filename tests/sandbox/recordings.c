/* Replays what the real Linode API was recorded saying, and compares the sandbox's status, scopes, fields and words. */
#include "support/sandbox.h"

#include <slipway/base/yaml.h>

#include <stdio.h>

#define SCRUBBED_ADDRESS "192.0.2.0"

typedef struct {
	const char *name;
	const cJSON *plan, *hints;
	int index, differences;
	cJSON *ids;       /* the sandbox's, by the recorded ones */
	cJSON *addresses; /* those made so far */
} Replay;

static cJSON *read_document(const char *path)
{
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(yaml_read_file(path, &file));
	return json_take(yaml_documents(file), "[0]");
}

static void replace_all(GString *text, const cJSON *replacements)
{
	JSON_EACH(replacement, replacements, "")
		g_string_replace(text, replacement->string, replacement->valuestring, 0);
}

static const cJSON *hint(const Replay *replay, const char *name)
{
	return json_member(json_get(replay->hints, name), sandbox_path("%d", replay->index));
}

static cJSON *translate(const Replay *replay, const cJSON *exchange)
{
	g_autofree char *printed = json_print(exchange);
	g_autoptr(GString) text = g_string_new(printed);
	replace_all(text, replay->ids);
	replace_all(text, json_get(replay->plan, "regions"));
	replace_all(text, json_get(replay->hints, "regions"));
	int which = (int)json_get_int(hint(replay, "address"), "", cJSON_GetArraySize(replay->addresses) - 1);
	const char *address = json_get_str(cJSON_GetArrayItem(replay->addresses, which), "", SCRUBBED_ADDRESS);
	g_string_replace(text, SCRUBBED_ADDRESS, address, 0);
	cJSON *translated = nullptr;
	assert_ok(json_parse(text->str, text->len, &translated));
	return translated;
}

static void differ(Replay *replay, const char *place, const cJSON *recorded, const cJSON *got)
{
	g_autofree char *left = recorded ? json_print(recorded) : nullptr, *right = got ? json_print(got) : nullptr;
	fprintf(stderr, "%s, exchange %d, %s: recorded %s, got %s\n", replay->name, replay->index, place, left ?: "nothing",
	        right ?: "nothing");
	replay->differences++;
}

static bool listed(const Replay *replay, const char *list, const cJSON *field)
{
	return json_find(json_get(replay->plan, list), "", field->string);
}

static void compare(Replay *replay, const char *place, const cJSON *recorded, const cJSON *got, bool values)
{
	if (listed(replay, "unchecked", recorded))
		return;
	if (!got || (cJSON_IsNull(recorded) != cJSON_IsNull(got))) {
		if (!listed(replay, "absent", recorded) && (!got || values))
			differ(replay, place, recorded, got);
	} else if (cJSON_IsObject(recorded) && cJSON_IsObject(got)) {
		JSON_EACH(field, recorded, "")
			compare(replay, sandbox_path("%s.%s", place, field->string), field, json_member(got, field->string),
			        values && !listed(replay, "varying", field));
	} else if (cJSON_IsArray(recorded) && cJSON_IsArray(got)) {
		/* Recorded lists were trimmed, and may hold things made before the recording began. */
		bool whole = values && !str_eq(recorded->string, "data");
		if (whole && cJSON_GetArraySize(recorded) != cJSON_GetArraySize(got))
			differ(replay, place, recorded, got);
		for (const cJSON *a = recorded->child, *b = got->child; a && b; a = a->next, b = whole ? b->next : nullptr)
			compare(replay, sandbox_path("%s[]", place), a, b, values);
	} else if (values ? !json_equal(recorded, got)
	                  : (cJSON_IsBool(recorded) ? !cJSON_IsBool(got) : recorded->type != got->type)) {
		differ(replay, place, recorded, got);
	}
}

/* Shorter numbers are not ids, and would be replaced inside other numbers. */
static void learn_ids(Replay *replay, const cJSON *recorded, const cJSON *got)
{
	if (str_eq(recorded->string, "id") && json_get_int(recorded, "", 0) > 9999 && cJSON_IsNumber(got)) {
		const char *id = sandbox_path("%" G_GINT64_FORMAT, json_get_int(recorded, "", 0));
		if (!json_member(replay->ids, id))
			json_set_member(replay->ids, id, json_strf("%" G_GINT64_FORMAT, json_get_int(got, "", 0)));
	}
	int index = 0;
	JSON_EACH(part, recorded, "")
		learn_ids(replay, part, part->string ? json_member(got, part->string) : cJSON_GetArrayItem(got, index++));
}

static void learn_address(Replay *replay, const cJSON *got)
{
	const char *made = json_get_str(got, "address", json_get_str(got, "ipv4[0]", ""));
	if (g_hostname_is_ip_address(made) && !json_find(replay->addresses, "", made))
		json_set(replay->addresses, "[]", json_str(made));
}

/* The recordings' accounts each had a firewall already. */
static void plant_firewall(const cJSON *request)
{
	int64_t id = json_get_int(request, "firewall_id", 0);
	if (id && !sandbox_count("firewalls"))
		sandbox_post("/v4/networking/firewalls", "{'id': %" G_GINT64_FORMAT "}", id);
}

static void play(Replay *replay, const cJSON *exchange)
{
	g_autoptr(cJSON) asked = translate(replay, exchange), got = nullptr;
	const char *filter = json_get_str(asked, "request_headers.X-Filter", nullptr);
	plant_firewall(json_get(asked, "request"));
	g_autoptr(HttpReply) reply = nullptr;
	assert_ok(sandbox_send(json_get_str(asked, "method", nullptr), json_get_str(asked, "path", nullptr),
	                       filter ? sandbox_path("X-Filter: %s", filter) : nullptr, json_get(asked, "request"),
	                       &reply));
	assert_ok(json_parse(reply->body->str, reply->body->len, &got));
	learn_ids(replay, json_get(exchange, "response"), got);
	if (json_is(asked, "method", "POST"))
		learn_address(replay, got);

	g_autoptr(cJSON) wanted = translate(replay, exchange);
	g_autoptr(cJSON) status = json_int(reply->status), scopes = json_str(http_header(reply, "x-accepted-oauth-scopes"));
	compare(replay, "status", json_get(wanted, "status"), status, true);
	JSON_EACH(header, wanted, "headers")
		if (g_ascii_strcasecmp(header->string, "X-Accepted-OAuth-Scopes") == 0 && !json_get(replay->hints, "any_scope"))
			compare(replay, "scopes", header, scopes, true);
	compare(replay, "reply", json_get(wanted, "response"), got, !json_get_bool(replay->hints, "shape_only", false));
}

static int replay_file(const cJSON *plan, const char *name)
{
	g_autoptr(cJSON) recording = read_document(shared_path(sandbox_path("upstream/linode/%s.json", name)));
	g_autoptr(cJSON) ids = cJSON_CreateObject(), addresses = cJSON_CreateArray();
	Replay replay = { name, plan, json_member(json_get(plan, "recordings"), name), .ids = ids, .addresses = addresses };
	sandbox_reset(nullptr);
	if (json_get(replay.hints, "settings")) {
		g_autofree char *settings = json_print(json_get(replay.hints, "settings"));
		sandbox_set("%s", settings);
	}
	sandbox_use_token(json_get_str(replay.hints, "token", SANDBOX_TOKEN));
	JSON_EACH(exchange, recording, "exchanges") {
		if (!hint(&replay, "skip"))
			play(&replay, exchange);
		replay.index++;
	}
	return replay.differences;
}

TEST(the_sandbox_answers_as_linode_was_recorded_answering)
{
	g_autoptr(cJSON) plan = read_document(source_path("tests/data/sandbox/recordings.yaml"));
	const char *folder = shared_path("upstream/linode");
	g_autoptr(GDir) files = folder ? g_dir_open(folder, 0, nullptr) : nullptr;
	int replayed = 0, differences = 0;
	for (const char *file; files && (file = g_dir_read_name(files));) {
		g_autofree char *name = g_strndup(file, strcspn(file, "."));
		if (!g_str_has_suffix(file, ".json") || json_member(json_get(plan, "not_applicable"), name))
			continue;
		differences += replay_file(plan, name);
		replayed++;
	}
	print_message("replayed %d recordings\n", replayed);
	assert_int_equal(differences, 0);
	assert_true(!folder || replayed > 0);
}

TEST(a_replay_notices_a_wrong_status_value_type_or_word)
{
	g_autoptr(cJSON) ids = cJSON_CreateObject(), addresses = cJSON_CreateArray();
	g_autoptr(cJSON) exchanges = json_from(
	    "[{'method': 'GET', 'path': '/v4/linode/types/none', 'status': 400, 'response': {'errors': [{'reason': 'No'}]}},"
	    " {'method': 'GET', 'path': '/v4/linode/types/g6-nanode-1', 'status': 200,"
	    "  'response': {'vcpus': 1, 'memory': 2, 'disk': 'big', 'colour': 'red'}}]");
	Replay replay = { "on purpose", .ids = ids, .addresses = addresses };
	sandbox_reset(nullptr);
	JSON_EACH(exchange, exchanges, "")
		play(&replay, exchange);
	assert_int_equal(replay.differences, 5);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_sandbox_answers_as_linode_was_recorded_answering),
		cmocka_unit_test(a_replay_notices_a_wrong_status_value_type_or_word),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
