#include <slipway/base/asset.h>
#include <slipway/engine/controllers.h>

typedef struct {
	Finalizer finalizer;
	const char *kind, *formerly;
} FinalizerRow;

struct Controllers {
	cJSON *table;        /* holds every string */
	GHashTable *by_kind; /* to Controller * */
	GPtrArray *controllers, *finalizers;
};

/* What the settings may say. A table ends with a row of zeros. */
typedef struct Field {
	const char *name;
	cJSON_bool (*is)(const cJSON *value);
	const char *type;
	const struct Field *items;
	bool required;
} Field;

#define TEXT cJSON_IsString, "text"
#define SWITCH cJSON_IsBool, "true or false"
#define LIST cJSON_IsArray, "a list"

static const Field wait_fields[] = {
	{ "owned", TEXT },
	{ "owner", TEXT },
	{ "members", TEXT },
	{ "named", TEXT },
	{ "users", TEXT },
	{ "reference", TEXT },
	{ "by", TEXT },
	{ "labels", TEXT },
	{ "user", SWITCH },
	{ "stage", cJSON_IsNumber, "a number" },
	{},
};
static const Field finalizer_fields[] = {
	{ "name", TEXT, .required = true },
	{ "formerly", TEXT },
	{ "kind", TEXT },
	{ "owes", TEXT },
	{ "leaves", TEXT },
	{ "token", TEXT },
	{ "cloud", SWITCH },
	{ "harmless", SWITCH },
	{ "waits", LIST, wait_fields },
	{},
};
static const Field controller_fields[] = {
	{ "id", TEXT, .required = true },
	{ "title", TEXT },
	{ "deployment", TEXT },
	{ "lease", TEXT },
	{ "label", TEXT },
	{ "kinds", LIST },
	{ "finalizers", LIST, finalizer_fields },
	{},
};

static Error *check_list(const YamlFile *file, const cJSON *list, const Field *fields);

static Error *check_member(const YamlFile *file, const cJSON *member, const Field *fields)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, nullptr, true);
	for (const Field *field = fields; field->name; field++) {
		g_ptr_array_add(names, (char *)field->name);
		if (!str_eq(field->name, member->string))
			continue;
		if (!field->is(member))
			return yaml_error(file, member, "%s must be %s", field->name, field->type);
		if (g_str_has_prefix(field->name, "label")) {
			g_autoptr(Error) bad = selector_check(member->valuestring);
			return bad ? yaml_error(file, member, "%s", bad->message) : nullptr;
		}
		return cJSON_IsArray(member) ? check_list(file, member, field->items) : nullptr;
	}
	g_autofree char *known = g_strjoinv(", ", (char **)names->pdata);
	return yaml_error(file, member, "unknown field \"%s\"; the fields here are %s", member->string, known);
}

/* With no fields, it is a list of text. */
static Error *check_list(const YamlFile *file, const cJSON *list, const Field *fields)
{
	JSON_EACH(item, list, "") {
		if (fields ? !cJSON_IsObject(item) : !cJSON_IsString(item))
			return yaml_error(file, item, "each of %s must be %s", list->string, fields ? "a map" : "text");
		JSON_EACH(member, item, "")
			TRY(check_member(file, member, fields));
		for (const Field *field = fields; field && field->name; field++)
			if (field->required && str_empty(json_get_str(item, field->name, nullptr)))
				return yaml_error(file, item, "each of %s needs its %s", list->string, field->name);
	}
	return nullptr;
}

/* What the operator adds goes first, so that it is found first. */
static Error *extend(cJSON *table, const YamlFile *file, const cJSON *addition)
{
	cJSON *entry = json_find(table, "id", json_get_str(addition, "id", ""));
	if (entry)
		cJSON_DetachItemViaPointer(table, entry);
	else if (json_get(addition, "deployment") || json_get(addition, "lease") || json_get(addition, "label"))
		entry = cJSON_CreateObject();
	else
		return yaml_error(file, addition, "a new controller needs a deployment, lease or label to find it by");

	JSON_EACH(member, addition, "") {
		cJSON *value = json_copy(member);
		if (cJSON_IsArray(value))
			JSON_EACH(item, entry, member->string)
				cJSON_AddItemToArray(value, json_copy(item));
		json_set_member(entry, member->string, value);
	}
	cJSON_InsertItemInArray(table, 0, entry);
	return nullptr;
}

static FinalizerRow *finalizer_row(const Controller *controller, const cJSON *entry)
{
	FinalizerRow *row = g_new0(FinalizerRow, 1);
	row->kind = json_get_str(entry, "kind", nullptr);
	row->formerly = json_get_str(entry, "formerly", nullptr);
	row->finalizer = (Finalizer){
		.name = json_get_str(entry, "name", ""),
		.controller = controller,
		.owes = json_get_str(entry, "owes", nullptr),
		.leaves = json_get_str(entry, "leaves", nullptr),
		.token = json_get_str(entry, "token", nullptr),
		.needs = json_get_str(entry, "needs", nullptr),
		.waits = json_get(entry, "waits"),
		.cloud = json_get_bool(entry, "cloud", json_get(entry, "token") != nullptr),
		.harmless = json_get_bool(entry, "harmless", json_get_bool(entry, "marker", false)),
		.marker = json_get_bool(entry, "marker", false),
	};
	return row;
}

static void add_controller(Controllers *controllers, const cJSON *entry)
{
	Controller *controller = g_new0(Controller, 1);
	*controller = (Controller){
		.id = json_get_str(entry, "id", ""),
		.title = json_get_str(entry, "title", json_get_str(entry, "id", "")),
		.deployment = json_get_str(entry, "deployment", nullptr),
		.lease = json_get_str(entry, "lease", nullptr),
		.label = json_get_str(entry, "label", nullptr),
		.built_in = json_get_bool(entry, "builtIn", false),
		.per_driver = json_get_bool(entry, "perDriver", false),
	};
	g_ptr_array_add(controllers->controllers, controller);
	JSON_EACH(kind, entry, "kinds")
		if (!g_hash_table_contains(controllers->by_kind, kind->valuestring))
			g_hash_table_insert(controllers->by_kind, kind->valuestring, controller);
	JSON_EACH(finalizer, entry, "finalizers")
		g_ptr_array_add(controllers->finalizers, finalizer_row(controller, finalizer));
}

Error *controllers_load(const YamlFile *settings, Controllers **out)
{
	g_autoptr(cJSON) table = json_copy(json_get(asset_yaml("engine/controllers.yaml"), "controllers"));
	const cJSON *additions = settings ? json_get(yaml_documents(settings), "[0].controllers") : nullptr;
	if (additions && !cJSON_IsArray(additions))
		return yaml_error(settings, additions, "controllers must be a list");
	TRY(check_list(settings, additions, controller_fields));
	JSON_EACH(addition, additions, "")
		TRY(extend(table, settings, addition));

	Controllers *controllers = g_new0(Controllers, 1);
	controllers->table = g_steal_pointer(&table);
	controllers->by_kind = g_hash_table_new(g_str_hash, g_str_equal);
	controllers->controllers = g_ptr_array_new_with_free_func(g_free);
	controllers->finalizers = g_ptr_array_new_with_free_func(g_free);
	JSON_EACH(entry, controllers->table, "")
		add_controller(controllers, entry);
	*out = controllers;
	return nullptr;
}

void controllers_free(Controllers *controllers)
{
	if (!controllers)
		return;
	g_hash_table_unref(controllers->by_kind);
	g_ptr_array_unref(controllers->controllers);
	g_ptr_array_unref(controllers->finalizers);
	cJSON_Delete(controllers->table);
	g_free(controllers);
}

const Controller *controller_of_kind(const Controllers *controllers, const char *kind)
{
	return g_hash_table_lookup(controllers->by_kind, kind);
}

const Finalizer *finalizer_named(const Controllers *controllers, const char *kind, const char *name)
{
	ARRAY_EACH(const FinalizerRow, row, controllers->finalizers) {
		if (row->kind && !str_eq(row->kind, kind) && !str_eq(row->kind, kind_name(kind)))
			continue;
		if (g_pattern_match_simple(row->finalizer.name, name) ||
		    (row->formerly && g_pattern_match_simple(row->formerly, name)))
			return &row->finalizer;
	}
	return nullptr;
}

const Finalizer *finalizer_of_kind(const Controllers *controllers, const char *kind)
{
	ARRAY_EACH(const FinalizerRow, row, controllers->finalizers)
		if (str_eq(row->kind, kind) && (!row->finalizer.marker || controller_of_kind(controllers, kind)))
			return &row->finalizer;
	return nullptr;
}
