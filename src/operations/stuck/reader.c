#include "reader.h"

#include "fetcher.h"

/* Past this many narrow reads of one kind in one namespace, one listing is cheaper. */
constexpr int NARROW_READS = 12;

/* What is known of one kind in one namespace. */
typedef struct {
	GHashTable *by_name;    /* to the object, or null once it is known to be absent */
	GHashTable *by_cluster; /* to an array */
	const GPtrArray *all;
	int narrow_reads;
	bool listed; /* it was tried, even if `all` is null */
} Shelf;

struct Reader {
	Store *store;
	Fetcher *fetcher;
	cJSON *kept;
	GHashTable *shelves, *answers, *sweeps;
	GPtrArray *unread, *none;
};

static void array_free(void *array)
{
	if (array)
		g_ptr_array_unref(array);
}

static GHashTable *index_new()
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, array_free);
}

static GPtrArray *index_at(GHashTable *index, const char *key)
{
	GPtrArray *array = g_hash_table_lookup(index, key);
	if (!array) {
		array = g_ptr_array_new();
		g_hash_table_insert(index, g_strdup(key), array);
	}
	return array;
}

static void shelf_free(void *data)
{
	Shelf *shelf = data;
	g_hash_table_unref(shelf->by_name);
	g_hash_table_unref(shelf->by_cluster);
	g_free(shelf);
}

static void sweep_free(void *data)
{
	Sweep *sweep = data;
	g_ptr_array_unref(sweep->objects);
	g_hash_table_unref(sweep->by_owner);
	g_free(sweep);
}

static void unread_free(void *data)
{
	Unread *unread = data;
	error_free(unread->error);
	g_free(unread);
}

Reader *reader_new(Store *store)
{
	Reader *reader = g_new0(Reader, 1);
	*reader = (Reader){
		.store = store,
		.fetcher = fetcher_new(store),
		.kept = cJSON_CreateArray(),
		.shelves = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, shelf_free),
		.answers = index_new(),
		.sweeps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sweep_free),
		.unread = g_ptr_array_new_with_free_func(unread_free),
		.none = g_ptr_array_new(),
	};
	return reader;
}

void reader_free(Reader *reader)
{
	g_hash_table_unref(reader->shelves);
	g_hash_table_unref(reader->answers);
	g_hash_table_unref(reader->sweeps);
	g_ptr_array_unref(reader->unread);
	g_ptr_array_unref(reader->none);
	cJSON_Delete(reader->kept);
	fetcher_free(reader->fetcher);
	g_free(reader);
}

bool reader_note(Reader *reader, const char *kind, Error *err)
{
	if (!err)
		return true;
	ARRAY_EACH(const Unread, earlier, reader->unread) {
		if (kind ? str_eq(earlier->kind, kind) : str_eq(earlier->error->message, err->message)) {
			error_free(err);
			return false;
		}
	}
	g_ptr_array_add(reader->unread, g_memdup2(&(Unread){ str_intern(kind), err }, sizeof(Unread)));
	return false;
}

const GPtrArray *reader_unread(const Reader *reader)
{
	return reader->unread;
}

static Shelf *shelf_for(Reader *reader, const char *kind, const char *namespace)
{
	g_autofree char *key = g_strconcat(kind, " ", namespace, nullptr);
	Shelf *shelf = g_hash_table_lookup(reader->shelves, key);
	if (!shelf) {
		shelf = g_new0(Shelf, 1);
		shelf->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
		shelf->by_cluster = index_new();
		g_hash_table_insert(reader->shelves, g_steal_pointer(&key), shelf);
	}
	return shelf;
}

const GPtrArray *reader_query(Reader *reader, const Query *query)
{
	g_autoptr(cJSON) read = read_of_query(query);
	g_autofree char *key = json_print(read);
	GPtrArray *objects = nullptr;
	if (g_hash_table_lookup_extended(reader->answers, key, nullptr, (void **)&objects))
		return objects;
	cJSON *list = nullptr;
	if (reader_note(reader, query->kind, fetcher_read(reader->fetcher, g_steal_pointer(&read), &list))) {
		cJSON_AddItemToArray(reader->kept, list);
		objects = g_ptr_array_new();
		JSON_EACH(object, list, "")
			g_ptr_array_add(objects, object);
	}
	g_hash_table_insert(reader->answers, g_steal_pointer(&key), objects);
	return objects;
}

const GPtrArray *reader_all(Reader *reader, const char *kind, const char *namespace)
{
	Shelf *shelf = shelf_for(reader, kind, namespace);
	if (shelf->listed)
		return shelf->all;
	shelf->listed = true;
	shelf->all = reader_query(reader, QUERY(.kind = kind, .namespace = namespace));
	/* A cluster that was read by itself keeps its array, which a caller may be walking. */
	g_autoptr(GHashTable) fresh = g_hash_table_new(g_str_hash, g_str_equal);
	ARRAY_EACH(cJSON, object, shelf->all) {
		g_hash_table_insert(shelf->by_name, g_strdup(object_name(object)), object);
		const char *cluster = object_cluster_name(object);
		if (cluster && !g_hash_table_contains(shelf->by_cluster, cluster))
			g_hash_table_add(fresh, (char *)cluster);
		if (cluster && g_hash_table_contains(fresh, cluster))
			g_ptr_array_add(index_at(shelf->by_cluster, cluster), object);
	}
	return shelf->all;
}

/* Secrets are only ever read one at a time. */
static bool is_listed(Reader *reader, Shelf *shelf, const char *kind, const char *namespace)
{
	if (++shelf->narrow_reads > NARROW_READS && !str_eq(kind, KIND_SECRET))
		reader_all(reader, kind, namespace);
	return shelf->all;
}

bool reader_get(Reader *reader, Ref ref, const cJSON **out)
{
	*out = nullptr;
	if (str_empty(ref.name))
		return true;
	Shelf *shelf = shelf_for(reader, ref.kind, ref.namespace);
	if (g_hash_table_lookup_extended(shelf->by_name, ref.name, nullptr, (void **)out))
		return true;
	if (is_listed(reader, shelf, ref.kind, ref.namespace)) {
		*out = g_hash_table_lookup(shelf->by_name, ref.name);
		return true;
	}
	cJSON *object = nullptr;
	if (!reader_note(reader, ref.kind, fetcher_read(reader->fetcher, read_of_object(ref), &object)))
		return false;
	if (object)
		cJSON_AddItemToArray(reader->kept, object);
	g_hash_table_insert(shelf->by_name, g_strdup(ref.name), object);
	*out = object;
	return true;
}

/* Its next read would be one of these, and not a listing of the whole kind. */
static bool reads_narrowly(const Shelf *shelf)
{
	return !shelf->all && shelf->narrow_reads < NARROW_READS;
}

void reader_expect(Reader *reader, Ref ref)
{
	if (!str_empty(ref.name) && reads_narrowly(shelf_for(reader, ref.kind, ref.namespace)))
		fetcher_expect(reader->fetcher, read_of_object(ref));
}

void reader_expect_all(Reader *reader, const char *kind, const char *namespace)
{
	if (!shelf_for(reader, kind, namespace)->listed)
		fetcher_expect(reader->fetcher, read_of_query(QUERY(.kind = kind, .namespace = namespace)));
}

/* The label comes from a webhook, so an object made without one belongs by its spec or its owner. */
static GStrv member_selectors(const char *cluster)
{
	GStrv selectors = g_new0(char *, 3);
	selectors[0] = g_strconcat(LABEL_CLUSTER_NAME "=", cluster, nullptr);
	selectors[1] = g_strdup("!" LABEL_CLUSTER_NAME);
	return selectors;
}

void reader_expect_members(Reader *reader, const char *kind, const char *namespace, const char *cluster)
{
	if (!reads_narrowly(shelf_for(reader, kind, namespace)))
		return;
	g_auto(GStrv) selectors = member_selectors(cluster);
	for (char **labels = selectors; *labels; labels++)
		fetcher_expect(reader->fetcher, read_of_query(QUERY(.kind = kind, .namespace = namespace, .labels = *labels)));
}

void reader_expect_again(Reader *reader, const cJSON *reads)
{
	JSON_EACH(read, reads, "")
		fetcher_expect(reader->fetcher, json_copy(read));
}

cJSON *reader_settle(Reader *reader)
{
	return fetcher_settle(reader->fetcher);
}

const GPtrArray *reader_members(Reader *reader, const char *kind, const char *namespace, const char *cluster)
{
	Shelf *shelf = shelf_for(reader, kind, namespace);
	if (g_hash_table_contains(shelf->by_cluster, cluster) || is_listed(reader, shelf, kind, namespace))
		return g_hash_table_lookup(shelf->by_cluster, cluster) ?: reader->none;

	g_auto(GStrv) selectors = member_selectors(cluster);
	const GPtrArray *parts[] = {
		reader_query(reader, QUERY(.kind = kind, .namespace = namespace, .labels = selectors[0])),
		reader_query(reader, QUERY(.kind = kind, .namespace = namespace, .labels = selectors[1])),
	};
	if (!parts[0] || !parts[1])
		return nullptr;
	GPtrArray *members = index_at(shelf->by_cluster, cluster);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		ARRAY_EACH(cJSON, object, parts[i])
			if (str_eq(object_cluster_name(object), cluster))
				g_ptr_array_add(members, object);
	return members;
}

Error *sweep_queries(Store *store, const char *namespace, GArray **out)
{
	g_autoptr(GPtrArray) resources = nullptr;
	TRY(store_resources(store, &resources, nullptr));
	*out = g_array_new(false, false, sizeof(Query));
	ARRAY_EACH(const Resource, resource, resources) {
		bool fleeting =
		    str_eq(kind_name(resource->kind), KIND_EVENT) || g_str_has_suffix(resource->kind, ".metrics.k8s.io");
		Query query = { .kind = resource->kind, .namespace = namespace, .metadata_only = true };
		if (resource->listable && !fleeting && (resource->namespaced || str_empty(namespace)))
			g_array_append_val(*out, query);
	}
	return nullptr;
}

static void sweep_add(Reader *reader, Sweep *sweep, cJSON *list)
{
	cJSON_AddItemToArray(reader->kept, list);
	JSON_EACH(object, list, "") {
		g_ptr_array_add(sweep->objects, object);
		JSON_EACH(owner, object, "metadata.ownerReferences")
			g_ptr_array_add(index_at(sweep->by_owner, json_get_str(owner, "uid", "")), object);
	}
}

const Sweep *reader_sweep(Reader *reader, const char *namespace)
{
	Sweep *sweep = g_hash_table_lookup(reader->sweeps, namespace);
	if (sweep)
		return sweep;
	sweep = g_new0(Sweep, 1);
	*sweep = (Sweep){ .objects = g_ptr_array_new(), .by_owner = index_new() };
	g_hash_table_insert(reader->sweeps, g_strdup(namespace), sweep);

	g_autoptr(GArray) queries = nullptr;
	sweep->complete = reader_note(reader, nullptr, sweep_queries(reader->store, namespace, &queries));
	if (!sweep->complete)
		return sweep;
	g_autofree cJSON **results = g_new0(cJSON *, queries->len);
	g_autofree Error **errors = g_new0(Error *, queries->len);
	store_list_many(reader->store, (Query *)queries->data, queries->len, results, errors);
	for (guint i = 0; i < queries->len; i++) {
		const char *kind = g_array_index(queries, Query, i).kind;
		if (!reader_note(reader, kind, errors[i])) {
			sweep->complete = false;
			continue;
		}
		sweep_add(reader, sweep, results[i]);
		/* A kind that has nothing here need not be asked again. */
		Shelf *shelf = shelf_for(reader, kind, namespace);
		if (!results[i]->child && !shelf->listed) {
			shelf->listed = true;
			shelf->all = reader->none;
		}
	}
	return sweep;
}
