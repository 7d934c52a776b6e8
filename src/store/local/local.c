/* The local back end: Kubernetes' rules over a SQLite file that several processes share. */
#include "local.h"

#include <string.h>

/* What etcd takes by default, so that whatever is kept here can move to an API server. */
constexpr size_t OBJECT_LIMIT = 1536 * 1024;

typedef struct {
	Backend base;
	char *path, *name;
	Watcher *watcher;
	pthread_mutex_t lock; /* over what follows */
	GPtrArray *idle;      /* connections */
	GPtrArray *waiting;   /* Change *, for the next commit */
	bool writing;
	pthread_cond_t committed;
} Local;

static Error *borrow(Local *local, Db **out)
{
	LOCKED(&local->lock);
	if (!local->idle->len)
		return db_open(local->path, false, out);
	*out = g_ptr_array_steal_index(local->idle, local->idle->len - 1);
	return nullptr;
}

/* Passes err through. */
static Error *give_back(Local *local, Db *db, Error *err)
{
	LOCKED(&local->lock);
	g_ptr_array_add(local->idle, db);
	return err;
}

static Error *list_resources(Backend *, bool, GPtrArray **out, GPtrArray **stale)
{
	*out = g_ptr_array_copy(local_resources(), nullptr, nullptr);
	if (stale)
		*stale = g_ptr_array_new();
	return nullptr;
}

static Error *get(Backend *backend, const Resource *resource, Ref ref, cJSON **out)
{
	Local *local = (Local *)backend;
	Db *db = nullptr;
	cJSON *object = nullptr;
	ref.kind = resource->kind;
	TRY(borrow(local, &db));
	TRY(give_back(local, db, objects_find(db, ref, &object)));
	if (!object)
		return error_absent(ref);
	*out = object;
	return nullptr;
}

static Error *each_object(Backend *backend, const Resource *resource, const Query *query, StoreItemFn *each, void *data)
{
	Local *local = (Local *)backend;
	Db *db = nullptr;
	Query exact = *query;
	exact.kind = resource->kind;
	TRY(borrow(local, &db));
	return give_back(local, db, objects_each(db, &exact, each, data));
}

/* A namespace is made on first use, and takes nothing new once it is being deleted. */
static Error *enter_namespace(Db *db, const char *name)
{
	Ref ref = REF(KIND_NAMESPACE, "", name);
	g_autoptr(cJSON) namespace = nullptr;
	TRY(objects_find(db, ref, &namespace));
	if (object_deleting(namespace))
		return error_new(ERR_DENIED, "unable to create new content in namespace %s because it is being terminated",
		                 name);
	if (namespace)
		return nullptr;
	g_autoptr(cJSON) body = JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str(KIND_NAMESPACE) },
	                                    { "metadata.name", json_str(name) });
	Write write = { .verb = WRITE_CREATE, .resource = local_resource(KIND_NAMESPACE), .ref = ref, .body = body };
	TRY(write_result(&write, nullptr, &namespace));
	return objects_put(db, nullptr, namespace);
}

typedef struct {
	const Write *write;
	cJSON *result;
	Error *err;
	bool done;
} Change;

static Error *check_size(const cJSON *object)
{
	g_autofree char *text = json_print(object);
	if (strlen(text) <= OBJECT_LIMIT)
		return nullptr;
	return error_new(ERR_INVALID, "%s is larger than the limit of 1.5 MiB", ref_text(object_ref(object)).text);
}

/* Draws again if a generated name is taken. */
static Error *work_out(Db *db, const Write *write, const cJSON *current, cJSON **out)
{
	for (;;) {
		g_autoptr(cJSON) namesake = nullptr;
		TRY(write_result(write, current, out));
		if (str_empty(write->ref.name))
			TRY(objects_find(db, object_ref(*out), &namesake));
		if (!namesake)
			return write->verb == WRITE_DELETE ? nullptr : check_size(*out);
		g_clear_pointer(out, cJSON_Delete);
	}
}

static Error *make_change(Db *db, void *data)
{
	Change *change = data;
	const Write *write = change->write;
	g_autoptr(cJSON) current = nullptr;
	TRY(objects_find(db, REF(write->resource->kind, write->ref.namespace, write->ref.name), &current));
	TRY(work_out(db, write, current, &change->result));
	TRY(local_check_version(write->resource, json_get_str(change->result, "apiVersion", "")));
	if (write->trial)
		return nullptr;
	if (!current && write->resource->namespaced)
		TRY(enter_namespace(db, write->ref.namespace));
	return collect_commit(db, current, change->result);
}

/* A change that is refused is undone alone. */
static Error *make_changes(Db *db, void *data)
{
	const GPtrArray *changes = data;
	ARRAY_EACH(Change, change, changes) {
		TRY(DB_RUN(db, "SAVEPOINT change"));
		change->err = make_change(db, change);
		g_autoptr(Error) lost = change->err ? DB_RUN(db, "ROLLBACK TO change") : nullptr;
		if (lost) /* SQLite has undone the whole transaction, as it may when the disk is full */
			return error_copy(change->err);
		TRY(DB_RUN(db, "RELEASE change"));
	}
	return nullptr;
}

static Error *transact(Local *local, bool writes, DbWorkFn *work, void *data)
{
	Db *db = nullptr;
	TRY(borrow(local, &db));
	return give_back(local, db, db_transact(db, writes, work, data));
}

/* A commit waits for the disk, so the changes that arrive meanwhile share the next one. Whichever of their threads
 * comes first makes them all. */
static Error *commit_with_others(Local *local, Change *own)
{
	pthread_mutex_lock(&local->lock);
	g_ptr_array_add(local->waiting, own);
	while (local->writing && !own->done)
		pthread_cond_wait(&local->committed, &local->lock);
	g_autoptr(GPtrArray) changes = nullptr;
	if (!own->done) {
		changes = local->waiting;
		local->waiting = g_ptr_array_new();
		local->writing = true;
	}
	pthread_mutex_unlock(&local->lock);
	if (!changes)
		return own->err;

	g_autoptr(Error) failure = transact(local, true, make_changes, changes);
	LOCKED(&local->lock);
	ARRAY_EACH(Change, change, changes) {
		if (failure) {
			error_free(change->err);
			change->err = error_copy(failure);
		}
		change->done = true;
	}
	local->writing = false;
	pthread_cond_broadcast(&local->committed);
	return own->err;
}

static Error *write_object(Backend *backend, const Write *write, cJSON **out)
{
	Local *local = (Local *)backend;
	Change change = { .write = write };
	Error *err = write->trial ? transact(local, false, make_change, &change) : commit_with_others(local, &change);
	if (!err && out && !(write->verb == WRITE_DELETE && object_released(change.result)))
		*out = g_steal_pointer(&change.result);
	cJSON_Delete(change.result);
	return err;
}

static Watch *watch(Backend *backend, const Query *query, WatchFn *notify, void *data)
{
	const Resource *resource = resource_named(local_resources(), query->kind);
	Query exact = *query;
	exact.kind = resource ? resource->kind : query->kind;
	return watcher_add(((Local *)backend)->watcher, &exact, notify, data);
}

static void free_local(Backend *backend)
{
	Local *local = (Local *)backend;
	watcher_free(local->watcher);
	g_ptr_array_unref(local->idle);
	g_ptr_array_unref(local->waiting);
	g_free(local->path);
	g_free(local->name);
	g_free(local);
}

static const BackendOps local_ops = {
	.resources = list_resources,
	.get = get,
	.each = each_object,
	.write = write_object,
	.watch = watch,
	.free = free_local,
};

static Error *make_first_namespaces(Db *db, void *)
{
	TRY(enter_namespace(db, "default"));
	return enter_namespace(db, "kube-system");
}

static void close_idle(void *db)
{
	db_close(db);
}

Error *store_open_local(const char *path, const char *name, Store **out)
{
	g_autoptr(Db) db = nullptr;
	g_autofree char *any = nullptr;
	TRY(db_prepare(path, &db));
	TRY(DB_TEXT(db, &any, "SELECT uid FROM objects LIMIT 1"));
	if (!any)
		TRY(db_transact(db, true, make_first_namespaces, nullptr));

	Local *local = g_new(Local, 1);
	*local = (Local){
		.path = g_canonicalize_filename(path, nullptr),
		.name = g_strdup(name),
		.waiting = g_ptr_array_new(),
		.committed = PTHREAD_COND_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.idle = g_ptr_array_new_with_free_func(close_idle),
	};
	local->base = (Backend){
		.ops = &local_ops,
		.info = { .name = local->name, .location = local->path, .namespace = "default", .local = true },
	};
	local->watcher = watcher_new(local->path);
	g_ptr_array_add(local->idle, g_steal_pointer(&db));
	*out = store_new(&local->base);
	return nullptr;
}
