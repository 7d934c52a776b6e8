#include "database.h"

#include <slipway/base/file.h>

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define APPLICATION_ID "1936484720" /* "slip" */
#define FORMAT "1"
constexpr int BUSY_TIMEOUT_MS = 30'000;

/* docs/local-store.md describes these tables. */
static const char schema[] =
    "PRAGMA journal_mode = WAL;"
    "BEGIN IMMEDIATE;"
    "CREATE TABLE objects (uid TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,"
    "  version INTEGER NOT NULL, deleting INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (kind, namespace, name));"
    "CREATE INDEX objects_by_version ON objects (kind, version);"
    "CREATE INDEX objects_by_namespace ON objects (namespace, deleting);"
    "CREATE TABLE labels (uid TEXT, label TEXT, kind TEXT, PRIMARY KEY (uid, label)) WITHOUT ROWID;"
    "CREATE INDEX labels_by_label ON labels (kind, label);"
    "CREATE TABLE owners (uid TEXT, owner TEXT, blocks INTEGER, PRIMARY KEY (uid, owner)) WITHOUT ROWID;"
    "CREATE INDEX owners_by_owner ON owners (owner, blocks);"
    "CREATE TABLE removed (version INTEGER PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL);"
    "CREATE TABLE counter (version INTEGER NOT NULL);"
    "INSERT INTO counter VALUES (0);"
    "PRAGMA application_id = " APPLICATION_ID ";"
    "PRAGMA user_version = " FORMAT ";"
    "COMMIT;";

/* A finalizer must be on the disk before the cloud is touched, and a deleted key must leave it. */
static const char settings[] = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -512;";

struct Db {
	sqlite3 *handle;
	char *path;
	GHashTable *statements; /* by the address of their text */
};

static Error *failure(const Db *db)
{
	int code = sqlite3_errcode(db->handle);
	if (code == SQLITE_NOTADB)
		return error_new(ERR_INVALID, "%s is not a slipway store", db->path);
	bool passing = code == SQLITE_BUSY || code == SQLITE_LOCKED || code == SQLITE_FULL || code == SQLITE_IOERR;
	return error_new(passing ? ERR_UNAVAILABLE : ERR_FAILED, "%s: %s", db->path,
	                 code == SQLITE_CANTOPEN ? g_strerror(sqlite3_system_errno(db->handle))
	                                         : sqlite3_errmsg(db->handle));
}

static Error *run_script(Db *db, const char *sql)
{
	return sqlite3_exec(db->handle, sql, nullptr, nullptr, nullptr) == SQLITE_OK ? nullptr : failure(db);
}

Error *db_query(Db *db, StoreItemFn *each, void *data, const char *const *sql_and_values, size_t count)
{
	const char *sql = sql_and_values[0];
	sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);
	if (!statement) {
		if (sqlite3_prepare_v2(db->handle, sql, -1, &statement, nullptr) != SQLITE_OK)
			return failure(db);
		g_hash_table_insert(db->statements, (char *)sql, statement);
	}
	for (size_t i = 1; i < count; i++)
		sqlite3_bind_text(statement, (int)i, sql_and_values[i], -1, SQLITE_STATIC);
	int code;
	while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
		const char *text = (const char *)sqlite3_column_text(statement, 0);
		if (each && text)
			each(text, sqlite3_column_bytes(statement, 0), data);
	}
	Error *err = code == SQLITE_DONE ? nullptr : failure(db);
	sqlite3_reset(statement);
	return err;
}

void db_keep_text(const char *text, size_t length, void *data)
{
	str_replace(data, g_strndup(text, length));
}

void db_add_text(const char *text, size_t length, void *data)
{
	g_ptr_array_add(data, g_strndup(text, length));
}

static Error *check_version(Db *db)
{
	g_autofree char *format = nullptr;
	TRY(DB_TEXT(db, &format, "PRAGMA user_version"));
	if (str_eq(format, FORMAT))
		return nullptr;
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
	return error_new(ERR_FAILED, "%s has format %s, and this slipway reads format " FORMAT ". Use a newer slipway",
	                 db->path, format);
}

static Error *check_format(Db *db)
{
	g_autofree char *application = nullptr;
	TRY(DB_TEXT(db, &application, "PRAGMA application_id"));
	if (!str_eq(application, APPLICATION_ID))
		return error_new(ERR_INVALID, "%s is not a slipway store", db->path);
	return check_version(db);
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

static Error *connect_to(const char *path, bool read_only, Db **out)
{
	Db *db = *out = g_new0(Db, 1);
	db->path = g_canonicalize_filename(path, nullptr); /* so that no name is taken for a URI or ":memory:" */
	db->statements = g_hash_table_new_full(nullptr, nullptr, nullptr, finalize);
	int flags = (read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) | SQLITE_OPEN_NOMUTEX;
	if (sqlite3_open_v2(db->path, &db->handle, flags, nullptr) != SQLITE_OK)
		return failure(db);
	sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
	return run_script(db, settings);
}

Error *db_open(const char *path, bool read_only, Db **out)
{
	g_autoptr(Db) db = nullptr;
	TRY(connect_to(path, read_only, &db));
	TRY(check_format(db));
	*out = g_steal_pointer(&db);
	return nullptr;
}

static Error *create_if_empty(const char *path, Db **out)
{
	/* Only a new file is opened here: closing a descriptor would drop every lock that this process holds on it. */
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0)
		close(fd);
	else if (errno != EEXIST)
		return error_new(ERR_FAILED, "create %s: %s", path, g_strerror(errno));

	g_autoptr(Db) db = nullptr;
	g_autofree char *table = nullptr;
	TRY(connect_to(path, false, &db));
	TRY(DB_TEXT(db, &table, "SELECT name FROM sqlite_schema LIMIT 1"));
	if (table)
		TRY(check_format(db));
	struct stat status;
	if (stat(path, &status) == 0 && (status.st_mode & 0077) && chmod(path, 0600) != 0)
		return error_new(ERR_FAILED, "make %s private: %s", path, g_strerror(errno));
	if (!table)
		TRY(run_script(db, schema));
	*out = g_steal_pointer(&db);
	return nullptr;
}

Error *db_prepare(const char *path, Db **out)
{
	TRY(file_make_parent(path));
	/* SQLite does not wait for others when it first turns to a write-ahead log, so first starts take turns. */
	g_autofree char *parent = g_path_get_dirname(path);
	int directory = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return error_new(ERR_FAILED, "open %s: %s", parent, g_strerror(errno));
	flock(directory, LOCK_EX);
	Error *err = create_if_empty(path, out);
	flock(directory, LOCK_UN);
	close(directory);
	return err;
}

void db_close(Db *db)
{
	g_hash_table_unref(db->statements);
	sqlite3_close(db->handle);
	g_free(db->path);
	g_free(db);
}

static Error *work_and_commit(Db *db, bool writes, DbWorkFn *work, void *data)
{
	if (writes) /* a newer slipway may have moved the file on since it was opened */
		TRY(check_version(db));
	TRY(work(db, data));
	return DB_RUN(db, "COMMIT");
}

Error *db_transact(Db *db, bool writes, DbWorkFn *work, void *data)
{
	TRY(DB_RUN(db, writes ? "BEGIN IMMEDIATE" : "BEGIN"));
	int changes = sqlite3_total_changes(db->handle);
	Error *err = work_and_commit(db, writes, work, data);
	if (err)
		error_free(DB_RUN(db, "ROLLBACK"));
	/* The log is written before a commit can be read, so watches listen for this instead. */
	else if (sqlite3_total_changes(db->handle) != changes)
		utimensat(AT_FDCWD, db->path, nullptr, 0);
	return err;
}
