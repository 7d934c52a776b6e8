#include "../command.h"

#include <slipway/base/clock.h>
#include <slipway/base/json_scan.h>
#include <slipway/operations/listing.h>

#include <string.h>

constexpr int DEFAULT_TIMEOUT_MS = 300'000;
constexpr int GAP = 3;

static const char *namespace_of(const Session *session)
{
	return session->options.all_namespaces ? nullptr : session->namespace;
}

static bool is_blank(const Listing *listing, int column)
{
	CellBuffer buffer;
	for (int i = 0; i < listing_count(listing); i++)
		if (*listing_cell(listing, listing_row(listing, i), column, &buffer))
			return false;
	return true;
}

/* The indexes of the columns to print. */
static GArray *choose_columns(const Invocation *call, const Listing *listing)
{
	GArray *chosen = g_array_new(false, false, sizeof(int));
	const Column *columns = listing_table(listing)->columns;
	for (int i = 0; columns[i].title; i++) {
		if ((str_eq(columns[i].title, "NAMESPACE") && namespace_of(call->session)) ||
		    (columns[i].priority >= PRIORITY_WIDE && !flag_set(call, "wide")) ||
		    (columns[i].type == CELL_STATE && is_blank(listing, i)))
			continue;
		g_array_append_val(chosen, i);
	}
	return chosen;
}

/* A null row is the titles. */
static void print_row(const Listing *listing, const Row *row, const GArray *columns)
{
	g_autoptr(GString) line = g_string_sized_new(160);
	for (guint i = 0; i < columns->len; i++) {
		int column = g_array_index(columns, int, i);
		CellBuffer buffer;
		const char *text =
		    row ? listing_cell(listing, row, column, &buffer) : listing_table(listing)->columns[column].title;
		g_string_append(line, text);
		for (int width = cell_width(text); width < listing_column_width(listing, column) + GAP; width++)
			g_string_append_c(line, ' ');
	}
	puts(g_strchomp(line->str));
}

static void print_table(const Invocation *call, const Listing *listing)
{
	g_autoptr(GArray) columns = choose_columns(call, listing);
	if (!flag_set(call, "no-headers"))
		print_row(listing, nullptr, columns);
	for (int i = 0; i < listing_count(listing); i++)
		print_row(listing, listing_row(listing, i), columns);
}

/* For a view that is no kind: an object for each row, keyed by the columns' titles. */
static void print_rows_as_data(const Invocation *call, const Listing *listing)
{
	g_autoptr(cJSON) rows = cJSON_CreateArray();
	const Column *columns = listing_table(listing)->columns;
	for (int i = 0; i < listing_count(listing); i++) {
		cJSON *cells = cJSON_CreateObject();
		for (int column = 0; columns[column].title; column++) {
			CellBuffer buffer;
			g_autofree char *key = g_strdelimit(g_ascii_strdown(columns[column].title, -1), " ", '_');
			json_set_member(cells, key, json_str(listing_cell(listing, listing_row(listing, i), column, &buffer)));
		}
		cJSON_AddItemToArray(rows, cells);
	}
	print_data(call, rows);
}

static Error *get_table(const Invocation *call, const Table *whole, const char *name)
{
	Table table = *whole;
	table.only_name = name;
	int64_t timeout_ms = call->request_options.timeout_ms;
	g_autoptr(Listing) listing = listing_new(call->session, &table, nullptr, nullptr);
	/* What could be read is printed even if the rest could not. */
	Error *err = listing_await(listing, clock_ms() + (timeout_ms ? timeout_ms : DEFAULT_TIMEOUT_MS));
	bool any = listing_count(listing) > 0;
	if (call->output != OUTPUT_TABLE && !err && (any || !name))
		print_rows_as_data(call, listing);
	else if (call->output == OUTPUT_TABLE && any)
		print_table(call, listing);
	if (err || any)
		return err;

	const char *namespace = namespace_of(call->session);
	g_autofree char *where =
	    namespace ? g_strdup_printf(" in namespace %s (-A looks in all)", namespace) : g_strdup("");
	if (!str_eq(table.columns[0].title, "NAMESPACE"))
		*where = '\0';
	if (name)
		return error_new(ERR_NOT_FOUND, "%s has no %s named %s%s", call->session->info->name, table.name, name, where);
	g_autoptr(Doc) note = doc_new();
	doc_add(note, 0, TONE_PLAIN, "No %s%s%s.", table.name, call->session->options.selector ? " match" : "", where);
	print_doc(stderr, note);
	return nullptr;
}

typedef struct {
	Output output;
	GString *text;
	size_t count;
	bool malformed;
} Stream;

/* Nothing is printed until there is an item or an end, so a list that is refused never looks like the start of one. */
static void print_item(const char *text, size_t length, void *data)
{
	Stream *stream = data;
	g_autoptr(GString) brief = object_text_without_managed_fields(JSON_SPAN(text, length));
	g_autoptr(cJSON) item = json_scan_parse(JSON_SPAN(brief->str, brief->len));
	stream->malformed |= !item;
	if (!item)
		return;
	bool yaml = stream->output == OUTPUT_YAML, first = stream->count++ == 0;
	g_autofree char *printed = yaml ? yaml_print(item) : json_print_pretty(item);
	if (yaml)
		g_string_assign(stream->text, first ? "apiVersion: v1\nkind: List\nitems:\n- " : "- ");
	else
		g_string_assign(stream->text,
		                first ? "{\n    \"apiVersion\": \"v1\",\n    \"kind\": \"List\",\n    \"items\": [\n        "
		                      : ",\n        ");
	for (const char *line = printed, *end; *line; line = end) {
		end = strchrnul(line, '\n');
		end += *end != '\0';
		if (line != printed && *line != '\n')
			g_string_append(stream->text, yaml ? "  " : "        ");
		g_string_append_len(stream->text, line, end - line);
	}
	fwrite(stream->text->str, 1, stream->text->len - (!yaml && g_str_has_suffix(printed, "\n")), stdout);
}

static Error *stream_objects(const Invocation *call, const Query *query)
{
	g_autoptr(GString) text = g_string_new(nullptr);
	Stream stream = { .output = call->output, .text = text };
	TRY(store_each(call->session->store, query, print_item, &stream));
	if (stream.malformed)
		return error_new(ERR_FAILED, "%s sent an object that is not valid JSON", call->session->info->name);
	g_autoptr(cJSON) empty =
	    JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("List") }, { "items", cJSON_CreateArray() });
	if (!stream.count)
		print_data(call, empty);
	else if (call->output == OUTPUT_JSON)
		puts("\n    ]\n}");
	return nullptr;
}

static Error *get_objects(const Invocation *call, const Resource *resource, const char *name)
{
	Session *session = call->session;
	if (!name)
		return stream_objects(call, QUERY(.kind = resource->kind, .namespace = namespace_of(session),
		                                  .labels = session->options.selector, .may_lag = true));
	if (resource->namespaced && session->options.all_namespaces)
		return error_new(ERR_INVALID, "one object cannot be looked for in all namespaces. Name its namespace with -n");
	g_autoptr(cJSON) object = nullptr;
	TRY(store_get(session->store, REF(resource->kind, session->namespace, name), &object));
	json_set(object, "metadata.managedFields", nullptr);
	print_data(call, object);
	return nullptr;
}

static Error *get(const Invocation *call, const char *kind, const char *name)
{
	const Table *table = table_named(kind);
	if (call->output == OUTPUT_TABLE) {
		if (!table)
			TRY(table_for_kind(call->session, kind, &table));
		return get_table(call, table, name);
	}
	const Resource *resource = nullptr;
	g_autoptr(Error) err = store_resolve(call->session->store, kind, &resource);
	if (table && error_is(err, ERR_NO_KIND))
		return get_table(call, table, name);
	return err ? g_steal_pointer(&err) : get_objects(call, resource, name);
}

static Error *run(Invocation *call)
{
	g_auto(GStrv) parts = g_strsplit(call->args[0], "/", 2);
	const char *kind = parts[0], *name = kind && parts[1] ? parts[1] : call->args[1];
	if (str_empty(kind) || (parts[1] && call->args[1]) || (name && (!*name || strpbrk(name, "/,=!()<> "))))
		return error_new(ERR_INVALID, "expected KIND, KIND NAME or KIND/NAME");
	if (name && call->session->options.selector)
		return error_new(ERR_INVALID, "give a name or -l, not both");
	TRY(selector_check(call->session->options.selector));
	return get(call, kind, name);
}

const Command get_command = {
	.name = "get",
	.usage = "KIND [NAME]",
	.summary = "List objects, or print them as JSON or YAML",
	.help =
	    "Prints one of the console's views, or any kind with the columns that the server gives it. With -o json or "
	    "-o yaml it prints the objects themselves, without managedFields; only then does it show a Secret's values. "
	    "A list that is forbidden or out of reach is an error, never an empty table.",
	.examples = (const char *const[]){ "slipway get clusters -A", "slipway get linodeclusters -n shop -l env=prod",
	                                   "slipway get cluster edge -n shop -o yaml", nullptr },
	.flags = (const Flag[]){ { .name = "wide", .help = "Print every column" },
	                         { .name = "no-headers", .help = "Leave out the line of titles" },
	                         {} },
	.min_args = 1,
	.max_args = 2,
	.needs = NEEDS_SNAPSHOT,
	.run = run,
};
