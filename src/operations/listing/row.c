/* Making a row from an object or an item. */
#include "row.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

#include <string.h>

constexpr int LONGEST_CELL = 1000;

int table_column_count(const Table *table)
{
	int count = 0;
	while (table->columns[count].title)
		count++;
	return count;
}

GPtrArray *table_paths(const Table *table)
{
	static const char *const always[] = {
		"metadata.name",
		"metadata.namespace",
		"metadata.uid",
		"metadata.generation",
		"metadata.creationTimestamp",
		"metadata.deletionTimestamp",
		(ANNOTATION_PATH(ANNOTATION_PROGRESS)),
	};
	GPtrArray *paths = g_ptr_array_new_null_terminated(32, nullptr, true);
	for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
		g_ptr_array_add(paths, (char *)always[i]);
	for (const char *const *field = table->fields; field && *field; field++)
		g_ptr_array_add(paths, (char *)*field);
	for (const Column *column = table->columns; column->title && !table->server_kind; column++)
		if (column->path && !g_ptr_array_find_with_equal_func(paths, column->path, g_str_equal, nullptr))
			g_ptr_array_add(paths, (char *)column->path);
	return paths;
}

static char *value_text(const cJSON *value)
{
	if (!value || cJSON_IsString(value))
		return g_strdup(cJSON_GetStringValue(value));
	if (!cJSON_IsArray(value))
		return json_print(value);
	GString *list = g_string_new(nullptr);
	JSON_EACH(element, value, "") {
		g_autofree char *text = value_text(element);
		g_string_append_printf(list, "%s%s", text, element->next ? "," : "");
	}
	return g_string_free(list, false);
}

/* Takes text. */
static char *fit_to_show(char *text)
{
	if (!text)
		return g_strdup("");
	if (strlen(text) >= 23) /* the shortest kind of token, a bootstrap token */
		str_replace(&text, text_redact(text));
	if (strlen(text) > LONGEST_CELL)
		*g_utf8_find_prev_char(text, text + LONGEST_CELL) = '\0';
	str_replace(&text, text_sanitize(text));
	return text;
}

static char *cell_text(const RowSource *source, const Column *column, const RowState *state)
{
	if (column->type == CELL_STATE)
		return g_strdup(state->text);
	if (column->format)
		return column->format(source, column);
	return column->path ? value_text(json_get(source->item ? source->item : source->object, column->path)) : nullptr;
}

/* The first number in such text as "$4.96" or "2/3". Text with none sorts before all numbers. */
static int64_t quantity_in(const char *text)
{
	const char *digits = strpbrk(text, G_CSET_DIGITS);
	return digits ? (int64_t)(MIN(g_ascii_strtod(digits, nullptr), 1e15) * 1000) : -1;
}

static Ref ref_of(const RowSource *source)
{
	if (source->entry)
		return source->entry->ref;
	return REF(str_intern(json_get_str(source->item, "kind", "")),
	           str_intern(json_get_str(source->item, "namespace", "")), json_get_str(source->item, "name", ""));
}

KeptRow *row_new(const Table *table, const RowSource *source, int ordinal)
{
	RowState state = table->state ? table->state(source) : (RowState){};
	g_autoptr(GString) strings = g_string_sized_new(256);
	int count = table_column_count(table);
	for (int i = 0; i < count; i++) {
		g_autofree char *text = fit_to_show(cell_text(source, &table->columns[i], &state));
		g_string_append_len(strings, text, (gssize)strlen(text) + 1);
	}
	/* The server's cells for an object are in the row's own, and give it no other identity. */
	cJSON *item = source->entry && table->server_kind ? nullptr : json_copy(source->item);
	if (source->entry)
		g_string_append(strings, source->entry->uid);
	if (item) {
		g_autofree char *id = value_text(json_get(item, "id"));
		g_string_append_printf(strings, "/%s", id ? id : "");
	}

	KeptRow *kept = g_malloc(sizeof *kept + count * sizeof(Cell) + strings->len + 1);
	const char *text = memcpy(kept->cells + count, strings->str, strings->len + 1);
	for (int i = 0; i < count; i++, text += strlen(text) + 1) {
		const Column *column = &table->columns[i];
		kept->cells[i].text = text;
		kept->cells[i].number = column->type == CELL_AGE      ? clock_parse(text)
		                        : column->type == CELL_NUMBER ? quantity_in(text)
		                        : column->type == CELL_STATE  ? state.since
		                                                      : 0;
	}
	kept->row = (Row){
		.id = text,
		.ref = ref_of(&(RowSource){ .entry = source->entry, .item = item }),
		.state = state,
		.entry = source->entry ? entry_ref(source->entry) : nullptr,
		.item = item,
	};
	kept->sibling = nullptr;
	kept->ordinal = ordinal;
	return kept;
}

void row_free(KeptRow *row)
{
	entry_unref((Entry *)row->row.entry);
	cJSON_Delete((cJSON *)row->row.item);
	g_free(row);
}

const char *row_cell(const Table *table, const KeptRow *row, int column, CellBuffer *buffer)
{
	const Cell *cell = &row->cells[column];
	bool state = table->columns[column].type == CELL_STATE;
	if (!cell->number || !(state || table->columns[column].type == CELL_AGE))
		return cell->text;
	g_snprintf(buffer->text, sizeof buffer->text, "%.47s%s%s", state ? cell->text : "", state ? " " : "",
	           clock_age(MAX(0, clock_unix() - cell->number)).text);
	return buffer->text;
}
