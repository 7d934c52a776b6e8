#include "state.h"

#include <sqlite3.h>

static GHashTable *by_key;  /* "account/kind/id" */
static GHashTable *by_term; /* "kind" or "kind/field/value", to a GTree of records */
static GPtrArray *pending;
static int64_t last_serial;
static sqlite3 *db;
static sqlite3_stmt *put_row, *delete_row;

static char *key_of(const char *account, const char *kind, const char *id)
{
	return g_strjoin("/", account, kind, id, nullptr);
}

static int by_serial(const void *a, const void *b)
{
	int64_t left = ((const Record *)a)->serial, right = ((const Record *)b)->serial;
	return (left > right) - (left < right);
}

bool state_indexes(const char *field)
{
	static const char *const fields[] = { "label", "tags", "ipv4", "access_key", nullptr };
	return *field == '@' || g_strv_contains(fields, field);
}

/* Takes term. */
static void add_term(Record *record, char *term)
{
	GTree *tree = g_hash_table_lookup(by_term, term);
	if (!tree) {
		tree = g_tree_new(by_serial);
		g_hash_table_insert(by_term, g_strdup(term), tree);
	}
	g_tree_insert(tree, record, record);
	g_ptr_array_add(record->terms, term);
}

static void add_value_terms(Record *record, const char *field, const cJSON *value)
{
	if (cJSON_IsString(value))
		add_term(record, key_of(record->kind, field, value->valuestring));
	JSON_EACH(item, value, "") {
		g_autofree char *member = item->string ? g_strconcat(field, ".", item->string, nullptr) : nullptr;
		add_value_terms(record, member ?: field, item);
	}
}

static void index_record(Record *record)
{
	g_hash_table_insert(by_key, key_of(record->account, record->kind, record->id), record);
	add_term(record, g_strdup(record->kind));
	JSON_EACH(field, record->data, "")
		if (state_indexes(field->string))
			add_value_terms(record, field->string, field);
}

static void unindex_record(Record *record)
{
	if (!record->terms->len)
		return;
	g_autofree char *key = key_of(record->account, record->kind, record->id);
	g_hash_table_remove(by_key, key);
	ARRAY_EACH(const char, term, record->terms) {
		GTree *tree = g_hash_table_lookup(by_term, term);
		if (tree && g_tree_remove(tree, record) && !g_tree_nnodes(tree))
			g_hash_table_remove(by_term, term);
	}
	g_ptr_array_set_size(record->terms, 0);
}

static Record *record_new(const char *account, const char *kind, const char *id, int64_t serial, cJSON *data)
{
	Record *record = g_new(Record, 1);
	*record = (Record){ str_intern(account), str_intern(kind), g_strdup(id), serial, data };
	record->terms = g_ptr_array_new_with_free_func(g_free);
	last_serial = MAX(last_serial, serial);
	index_record(record);
	return record;
}

static void record_free(Record *record)
{
	g_ptr_array_unref(record->terms);
	cJSON_Delete(record->data);
	g_free(record->id);
	g_free(record);
}

void state_publish(const char *kind, const char *id, cJSON *data)
{
	record_new(CATALOGUE, kind, id, last_serial + 1, data);
}

Record *record_add(const char *account, const char *kind, const char *id, cJSON *data)
{
	Record *record = record_new(account, kind, id, last_serial + 1, data);
	record->pending = true;
	g_ptr_array_add(pending, record);
	return record;
}

Record *record_ensure(const char *account, const char *kind, const char *id)
{
	return record_find(account, kind, id) ?: record_add(account, kind, id, cJSON_CreateObject());
}

void record_touch(Record *record)
{
	if (record->pending)
		return;
	record->pending = true;
	record->before = json_copy(record->data);
	g_ptr_array_add(pending, record);
}

void record_set(Record *record, const char *path, cJSON *value)
{
	g_autofree char *field = g_strndup(path, strcspn(path, ".["));
	record_touch(record);
	json_set(record->data, path, value);
	if (state_indexes(field) && !record->removed) {
		unindex_record(record);
		index_record(record);
	}
}

void record_remove(Record *record)
{
	record_touch(record);
	unindex_record(record);
	record->removed = true;
}

Record *record_find(const char *account, const char *kind, const char *id)
{
	g_autofree char *key = id ? key_of(account, kind, id) : nullptr;
	return key ? g_hash_table_lookup(by_key, key) : nullptr;
}

Record *record_find_json(const char *account, const char *kind, const cJSON *id)
{
	g_autofree char *digits = cJSON_IsNumber(id) ? json_print(id) : nullptr;
	return record_find(account, kind, json_get_str(id, "", digits));
}

void record_link(Record *record, const char *link, const Record *target)
{
	record_set(record, link, target ? json_strf("%s/%s/%s", target->account, target->kind, target->id) : nullptr);
}

Record *record_follow(const Record *record, const char *link)
{
	return record ? g_hash_table_lookup(by_key, json_get_str(record->data, link, "")) : nullptr;
}

static GPtrArray *records_with_term(const char *account, const char *term)
{
	GPtrArray *found = g_ptr_array_new();
	GTree *tree = g_hash_table_lookup(by_term, term);
	for (GTreeNode *node = tree ? g_tree_node_first(tree) : nullptr; node; node = g_tree_node_next(node)) {
		Record *record = g_tree_node_value(node);
		if (!account || str_eq(record->account, account))
			g_ptr_array_add(found, record);
	}
	return found;
}

GPtrArray *records_all(const char *account, const char *kind)
{
	if (kind)
		return records_with_term(account, kind);
	GPtrArray *found = g_ptr_array_new();
	g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(by_key), by_serial);
	for (GList *item = all; item; item = item->next)
		if (!account || str_eq(((Record *)item->data)->account, account))
			g_ptr_array_add(found, item->data);
	return found;
}

GPtrArray *records_where(const char *account, const char *kind, const char *field, const char *value)
{
	g_autofree char *term = key_of(kind, field, value);
	return records_with_term(account, term);
}

GPtrArray *records_linked(const Record *target, const char *kind, const char *link)
{
	g_autofree char *key = key_of(target->account, target->kind, target->id);
	return records_where(nullptr, kind, link, key);
}

Record *records_first(GPtrArray *records)
{
	Record *first = array_at(records, 0);
	g_ptr_array_unref(records);
	return first;
}

int64_t state_next(const char *account, const char *counter)
{
	Record *record = record_ensure(account, "counters", counter);
	int64_t next = json_get_int(record->data, "value", 0) + 1;
	record_set(record, "value", json_int(next));
	return next;
}

const GPtrArray *state_pending()
{
	return pending;
}

static Error *db_error()
{
	return error_new(ERR_FAILED, "%s: %s", sqlite3_db_filename(db, nullptr), sqlite3_errmsg(db));
}

static Error *execute(const char *sql)
{
	return sqlite3_exec(db, sql, nullptr, nullptr, nullptr) == SQLITE_OK ? nullptr : db_error();
}

static Error *save(const Record *record)
{
	sqlite3_stmt *statement = record->removed ? delete_row : put_row;
	sqlite3_bind_int64(statement, 1, record->serial);
	if (!record->removed) {
		sqlite3_bind_text(statement, 2, record->account, -1, SQLITE_STATIC);
		sqlite3_bind_text(statement, 3, record->kind, -1, SQLITE_STATIC);
		sqlite3_bind_text(statement, 4, record->id, -1, SQLITE_STATIC);
		sqlite3_bind_text(statement, 5, json_print(record->data), -1, g_free);
	}
	sqlite3_step(statement);
	return sqlite3_reset(statement) == SQLITE_OK ? nullptr : db_error();
}

static Error *save_pending()
{
	TRY(execute("BEGIN"));
	ARRAY_EACH(const Record, record, pending)
		TRY(save(record));
	return execute("COMMIT");
}

static void settle_pending()
{
	ARRAY_EACH(Record, record, pending) {
		record->pending = false;
		g_clear_pointer(&record->before, cJSON_Delete);
		if (record->removed)
			record_free(record);
	}
	g_ptr_array_set_size(pending, 0);
}

Error *state_commit()
{
	if (db && pending->len)
		TRY(save_pending());
	settle_pending();
	return nullptr;
}

void state_rollback()
{
	ARRAY_EACH(Record, record, pending)
		unindex_record(record);
	ARRAY_EACH(Record, record, pending) {
		record->removed = !record->before;
		if (record->removed)
			continue;
		cJSON_Delete(record->data);
		record->data = g_steal_pointer(&record->before);
		index_record(record);
	}
	settle_pending();
}

static int load_row(void *, int, char **row, char **)
{
	cJSON *data = nullptr;
	g_autoptr(Error) err = json_parse(row[4], strlen(row[4]), &data);
	if (!err)
		record_new(row[1], row[2], row[3], g_ascii_strtoll(row[0], nullptr, 10), data);
	return err != nullptr;
}

Error *state_open(const char *path)
{
	by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	by_term = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_tree_unref);
	pending = g_ptr_array_new();
	if (!path)
		return nullptr;
	if (sqlite3_open(path, &db) != SQLITE_OK)
		return error_new(ERR_FAILED, "%s: %s", path, sqlite3_errmsg(db));
	TRY(execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
	            "CREATE TABLE IF NOT EXISTS records (serial INTEGER PRIMARY KEY, account TEXT NOT NULL,"
	            " kind TEXT NOT NULL, id TEXT NOT NULL, data TEXT NOT NULL)"));
	if (sqlite3_prepare_v2(db, "REPLACE INTO records VALUES (?, ?, ?, ?, ?)", -1, &put_row, nullptr) ||
	    sqlite3_prepare_v2(db, "DELETE FROM records WHERE serial = ?", -1, &delete_row, nullptr) ||
	    sqlite3_exec(db, "SELECT * FROM records", load_row, nullptr, nullptr))
		return db_error();
	return nullptr;
}

void state_close()
{
	sqlite3_finalize(put_row);
	sqlite3_finalize(delete_row);
	sqlite3_close(db);
}
