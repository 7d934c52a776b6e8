#include "local.h"

#include <slipway/base/file.h>
#include <slipway/store/backup.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static Error *open_own(Store *store, Db **out)
{
	const StoreInfo *info = store_info(store);
	if (!info->local)
		return error_new(ERR_INVALID, "%s is an API server, and only a local store can be copied", info->name);
	return db_open(info->location, false, out);
}

/* Leaves out what any store comes to hold by being opened. */
static Error *count_content(Db *db, int *count)
{
	g_autofree char *number = nullptr;
	TRY(DB_TEXT(db, &number, "SELECT count(*) FROM objects WHERE kind NOT IN (?, ?)", KIND_NAMESPACE, KIND_LEASE));
	*count = (int)g_ascii_strtoll(number, nullptr, 10);
	return nullptr;
}

/* VACUUM INTO does not wait for the disk. */
static Error *flush(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Error *err = fd < 0 || fsync(fd) != 0 ? error_new(ERR_FAILED, "write %s: %s", path, g_strerror(errno)) : nullptr;
	if (fd >= 0)
		close(fd);
	return err;
}

Error *store_backup(Store *store, const char *path, int *count)
{
	g_autoptr(Db) db = nullptr;
	TRY(open_own(store, &db));
	TRY(count_content(db, count));
	if (!*count)
		return error_new(ERR_FAILED, "%s holds nothing to back up", store_info(store)->location);
	g_autofree char *absolute = g_canonicalize_filename(path, nullptr);
	TRY(file_create_private(path, "", 0));
	Error *err = DB_RUN(db, "VACUUM INTO ?", absolute);
	if (!err)
		err = flush(path);
	if (err)
		unlink(path);
	return err;
}

typedef struct {
	Db *from;
	Gate *gate;
	const char *path, *location;
	int count;
} Restoration;

/* Takes each object that is in `from` out of `to`, or puts it in. Row by row, so that watches follow. */
static Error *transfer(Db *from, Db *to, bool remove)
{
	g_autoptr(GPtrArray) uids = g_ptr_array_new_with_free_func(g_free);
	TRY(DB_TEXTS(from, uids, "SELECT uid FROM objects WHERE kind != ? ORDER BY version", KIND_LEASE));
	ARRAY_EACH(const char, uid, uids) {
		g_autoptr(cJSON) object = nullptr;
		TRY(objects_find_uid(from, uid, &object));
		if (!str_eq(object_uid(object), uid) || !local_resource(object_kind(object)))
			return error_new(ERR_FAILED, "the object %s is damaged, or of a kind that this slipway does not know", uid);
		TRY(remove ? objects_remove(to, object) : objects_put(to, nullptr, object));
	}
	return nullptr;
}

static Error *restore_into(Db *db, void *data)
{
	Restoration *restoration = data;
	int held = 0;
	TRY(count_content(db, &held));
	if (held)
		return error_new(ERR_EXISTS,
		                 "%s already holds %d object%s, and a restore never replaces any. Move it away first",
		                 restoration->location, held, held == 1 ? "" : "s");
	TRY(count_content(restoration->from, &restoration->count));
	TRY(gate_admit(restoration->gate, "restore %d object%s from %s", restoration->count,
	               restoration->count == 1 ? "" : "s", restoration->path));
	if (restoration->gate->dry_run)
		return nullptr;
	TRY(transfer(db, db, true));
	return transfer(restoration->from, db, false);
}

Error *store_restore(Store *store, Gate *gate, const char *path, int *count)
{
	g_autoptr(Db) db = nullptr;
	g_autoptr(Db) from = nullptr;
	g_autofree char *verdict = nullptr;
	TRY(open_own(store, &db));
	Error *err = db_open(path, true, &from);
	if (!err)
		err = DB_TEXT(from, &verdict, "PRAGMA quick_check(1)");
	if (!err && !str_eq(verdict, "ok"))
		err = error_new(ERR_INVALID, "%s is damaged", path);
	if (err) {
		err->kind = ERR_INVALID;
		return err;
	}
	Restoration restoration = { .from = from, .gate = gate, .path = path, .location = store_info(store)->location };
	TRY(db_transact(db, true, restore_into, &restoration));
	*count = restoration.count;
	return nullptr;
}

static Error *plant_into(Db *db, void *objects)
{
	JSON_EACH(object, objects, "") {
		g_autoptr(cJSON) namesake = nullptr;
		TRY(objects_find(db, object_ref(object), &namesake));
		if (namesake)
			return error_new(ERR_EXISTS, "%s already exists", ref_text(object_ref(object)).text);
		TRY(objects_put(db, nullptr, object));
	}
	return nullptr;
}

Error *store_plant(Store *store, Gate *gate, cJSON *objects)
{
	g_autoptr(Db) db = nullptr;
	TRY(open_own(store, &db));
	TRY(gate_admit(gate, "plant %d objects", json_count(objects, "")));
	return gate->dry_run ? nullptr : db_transact(db, true, plant_into, objects);
}
