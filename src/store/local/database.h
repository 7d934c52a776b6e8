/* The SQLite file: its format, and connections to it. One thread uses a connection at a time. */
#pragma once

#include "../rules/rules.h"

typedef struct Db Db;

/* Makes the file, with its tables, if there is none. */
Error *db_prepare(const char *path, Db **out);
/* Refuses a file that is not a store, or is of a newer format, and leaves it as it is. */
Error *db_open(const char *path, bool read_only, Db **out);
void db_close(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_close)

/* Runs a statement, whose text must be a literal, giving `each` the first column of each row. */
Error *db_query(Db *db, StoreItemFn *each, void *data, const char *const *sql_and_values, size_t count);
#define DB_EACH(db, each, data, ...)                                                                                   \
	db_query(db, each, data, (const char *const[]){ __VA_ARGS__ },                                                     \
	         sizeof((const char *const[]){ __VA_ARGS__ }) / sizeof(char *))
#define DB_RUN(db, ...) DB_EACH(db, nullptr, nullptr, __VA_ARGS__)
/* *out, a char *, stays null when there is no row. */
#define DB_TEXT(db, out, ...) DB_EACH(db, db_keep_text, out, __VA_ARGS__)
/* Adds to a GPtrArray of strings. */
#define DB_TEXTS(db, texts, ...) DB_EACH(db, db_add_text, texts, __VA_ARGS__)
StoreItemFn db_keep_text, db_add_text;

/* Runs work as one transaction, which is undone if it fails. One that writes waits for other writers, and then
 * wakes the watches of every process. */
typedef Error *DbWorkFn(Db *db, void *data);
Error *db_transact(Db *db, bool writes, DbWorkFn *work, void *data);
