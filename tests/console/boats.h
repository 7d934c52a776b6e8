/* A few ConfigMaps in a fresh local store: rows that nothing reconciles. */
#pragma once

#include "support/objects.h"
#include "support/terminal.h"

#include <slipway/base/file.h>

#define ON_BOATS "slipway", "--local", "configmaps"

static Store *store;

static cJSON *add_boat(const char *namespace, const char *name, const char *rig)
{
	return CREATE(store,
	              "{" CONFIG_MAP_HEAD ", 'metadata': {'namespace': '%s', 'name': '%s', 'labels': {'rig': '%s'}},"
	              " 'data': {'berth': 'north'}}",
	              namespace, name, rig);
}

static int boats_setup(void **state)
{
	test_fresh_home(state);
	g_autofree char *path = file_state_path("store.db");
	assert_ok(store_open_local(path, "local", &store));
	CREATE(store, "{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': 'yard'}}");
	add_boat("default", "cutter", "sail");
	add_boat("default", "ketch", "sail");
	add_boat("default", "trawler", "motor");
	add_boat("yard", "barge", "motor");
	return 0;
}

static int boats_teardown(void **)
{
	g_clear_pointer(&store, store_free);
	return 0;
}

#define WITH_BOATS(test) cmocka_unit_test_setup_teardown(test, boats_setup, boats_teardown)

/* Once the cursor is on the first of them. */
static Term *showing_boats(Term *term)
{
	assert_shows(term, "4 configmaps");
	assert_shows(term, "default/cutter");
	return term;
}

static void write_config(const char *name, const char *text)
{
	g_autofree char *path = file_config_path(name);
	assert_ok(file_write_private(path, text, strlen(text)));
}
