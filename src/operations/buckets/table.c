/* The Buckets view: a row for each claim, and one for each Bucket or access that has no claim. It reads v1alpha1,
 * v1alpha2, and the kinds of 2021, whose claims were called requests. */
#include <slipway/base/clock.h>
#include <slipway/operations/state.h>
#include <slipway/reconcile/buckets.h>

constexpr int SPACING_MS = 200;
constexpr int CACHE_PATIENCE_MS = 60'000;

static const char *const kinds[] = { KIND_BUCKET_CLAIM,          KIND_BUCKET, KIND_BUCKET_ACCESS, KIND_BUCKET_REQUEST,
	                                 KIND_BUCKET_ACCESS_REQUEST, nullptr };
static const char *const fields[] = {
	"metadata.name",
	"metadata.namespace",
	"metadata.uid",
	"metadata.deletionTimestamp",
	"metadata.generation",
	(ANNOTATION_PATH(ANNOTATION_PROGRESS)),
	(ANNOTATION_PATH(ANNOTATION_RETAINED)),
	"spec",
	"status",
	nullptr,
};

/* Accesses name their claims, and nothing points back. */
typedef struct {
	pthread_mutex_t lock;
	GHashTable *by_claim; /* a claim's Ref * to an array of Entry * */
	int64_t made_ms;
} Index;

static GHashTable *by_claim_new()
{
	return g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

static void index_init(void *scope)
{
	*(Index *)scope = (Index){ PTHREAD_MUTEX_INITIALIZER, by_claim_new() };
}

static void index_clear(void *scope)
{
	g_hash_table_unref(((Index *)scope)->by_claim);
}

static Index *index_of(Session *session)
{
	static const ScopeType type = { sizeof(Index), index_init, index_clear };
	return engine_scope(session->engine, &type);
}

static bool is_claim(const cJSON *object)
{
	return object_is(object, KIND_BUCKET_CLAIM) || object_is(object, KIND_BUCKET_REQUEST);
}

static bool is_access(const cJSON *object)
{
	return !is_claim(object) && !object_is(object, KIND_BUCKET);
}

/* Ref *, in a new array. */
static GPtrArray *claims_of(const cJSON *access)
{
	GPtrArray *refs = g_ptr_array_new_with_free_func(g_free);
	const char *namespace = object_namespace(access), *claim = json_get_str(access, "spec.bucketClaimName", nullptr);
	const char *request = json_get_str(access, "spec.bucketRequestName", nullptr);
	if (claim || request)
		g_ptr_array_add(refs,
		                ref_copy(REF(claim ? KIND_BUCKET_CLAIM : KIND_BUCKET_REQUEST, namespace, claim ?: request)));
	JSON_EACH(each, access, "spec.bucketClaims")
		g_ptr_array_add(refs, ref_copy(REF(KIND_BUCKET_CLAIM, namespace, json_get_str(each, "bucketClaimName", ""))));
	return refs;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(Entry *const *)a)->ref.name, (*(Entry *const *)b)->ref.name);
}

static void index_kind(Cache *cache, const char *kind, GHashTable *by_claim)
{
	g_autoptr(GPtrArray) entries = cache_all(cache, kind);
	g_ptr_array_sort(entries, by_name);
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(cJSON) access = entry_pick(entry, fields);
		g_autoptr(GPtrArray) claims = claims_of(access);
		ARRAY_EACH(const Ref, claim, claims) {
			if (!g_hash_table_contains(by_claim, claim))
				g_hash_table_insert(by_claim, ref_copy(*claim),
				                    g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref));
			g_ptr_array_add(g_hash_table_lookup(by_claim, claim), entry_ref(entry));
		}
	}
}

static int64_t time_to_turn(Index *index)
{
	LOCKED(&index->lock);
	return index->made_ms ? index->made_ms + SPACING_MS - clock_ms() : 0;
}

/* What keeps a kind from loading is the listing's to report. */
static Error *gather(Request *request, cJSON *)
{
	Cache *cache = request->session->cache;
	Index *index = index_of(request->session);
	for (int64_t left; (left = time_to_turn(index)) > 0;)
		TRY(request_wait(request, left));
	for (const char *const *kind = kinds; *kind; kind++)
		error_free(cache_await(cache, *kind, clock_ms() + CACHE_PATIENCE_MS));
	GHashTable *by_claim = by_claim_new();
	index_kind(cache, KIND_BUCKET_ACCESS, by_claim);
	index_kind(cache, KIND_BUCKET_ACCESS_REQUEST, by_claim);
	LOCKED(&index->lock);
	g_hash_table_unref(index->by_claim);
	index->by_claim = by_claim;
	index->made_ms = clock_ms();
	return nullptr;
}

/* A JSON list, which is empty for anything but a claim. */
static cJSON *accesses_of(const RowSource *source)
{
	Index *index = index_of(source->session);
	cJSON *accesses = cJSON_CreateArray();
	LOCKED(&index->lock);
	ARRAY_EACH(const Entry, entry, g_hash_table_lookup(index->by_claim, &source->entry->ref))
		cJSON_AddItemToArray(accesses, entry_pick(entry, fields));
	return accesses;
}

static cJSON *cached(const RowSource *source, Ref ref)
{
	g_autoptr(Entry) entry = ref.name ? cache_get(source->session->cache, ref) : nullptr;
	return entry ? entry_pick(entry, fields) : nullptr;
}

/* The row's Bucket, or null. */
static cJSON *bucket_of(const RowSource *source)
{
	if (!is_claim(source->object))
		return is_access(source->object) ? nullptr : json_copy(source->object);
	g_autofree char *name = claim_bucket_name(source->object);
	g_autoptr(cJSON) bucket = cached(source, REF(KIND_BUCKET, "", name));
	return bucket_is_bound_to(bucket, source->object) ? g_steal_pointer(&bucket) : nullptr;
}

static bool has_claim(const RowSource *source)
{
	if (!is_access(source->object)) {
		g_autoptr(cJSON) claim = cached(source, bucket_claim(source->object));
		return bucket_is_bound_to(source->object, claim);
	}
	g_autoptr(GPtrArray) claims = claims_of(source->object);
	ARRAY_EACH(const Ref, ref, claims) {
		g_autoptr(Entry) claim = cache_get(source->session->cache, *ref);
		if (claim)
			return true;
	}
	return false;
}

static bool is_granted(const cJSON *access)
{
	return json_get_bool(access, "status.accessGranted", json_get_bool(access, "status.readyToUse", false));
}

static RowState state_alone(Session *session, const cJSON *object)
{
	g_autoptr(cJSON) progress = engine_progress(session->engine, object);
	bool ready = is_granted(object) ||
	             json_get_bool(object, "status.bucketReady", json_get_bool(object, "status.bucketAvailable", false));
	RowState working = row_state_of_progress(progress);
	if (object_deleting(object) && working.tone != TONE_BAD && !json_is(progress, "state", "consent"))
		return row_state_deleting(clock_parse(json_get_str(object, "metadata.deletionTimestamp", nullptr)));
	if (*working.text && working.tone != TONE_BUSY)
		return working;
	if (json_get(object, "status.error.message"))
		return row_state(TONE_BAD, "Failed");
	return ready ? row_state(TONE_GOOD, is_access(object) ? "Granted" : "Ready") : row_state(TONE_BUSY, "Pending");
}

static bool is_trouble(RowState state)
{
	return state.tone == TONE_WARN || state.tone == TONE_BAD;
}

static RowState state_of(const RowSource *source)
{
	const cJSON *object = source->object;
	RowState own = state_alone(source->session, object);
	if (!is_claim(object)) {
		bool bound = is_access(object) || !str_empty(json_get_str(bucket_claim_reference(object), "uid", nullptr));
		if (object_deleting(object) || is_trouble(own))
			return own;
		return bound ? row_state(TONE_WARN, "No claim")
		             : row_state(TONE_DIM, object_annotation(object, ANNOTATION_RETAINED) ? "Retained" : "Unclaimed");
	}
	g_autoptr(cJSON) bucket = bucket_of(source), accesses = accesses_of(source);
	RowState of_bucket = bucket ? state_alone(source->session, bucket) : own;
	if (is_trouble(of_bucket) && !is_trouble(own))
		return of_bucket;
	if (own.tone == TONE_GOOD && object_deleting(bucket))
		return row_state(TONE_WARN, "Bucket deleting");
	JSON_EACH(access, accesses, "") {
		RowState of_access = state_alone(source->session, access);
		if (is_trouble(of_access) && !is_trouble(own))
			return row_state(of_access.tone, of_access.since ? "Access stuck" : "Access failed");
		own.until = own.until ?: of_access.until;
	}
	return own;
}

static cJSON *expand(const RowSource *source)
{
	if (!is_claim(source->object) && has_claim(source))
		return nullptr;
	g_autoptr(cJSON) bucket = bucket_of(source), accesses = accesses_of(source);
	int granted = 0, count = json_count(accesses, "");
	JSON_EACH(access, accesses, "")
		granted += is_granted(access) && !object_deleting(access);
	Ref ref = source->entry->ref;
	bool own = is_claim(source->object);
	const char *unknown = own && json_get(source->object, "status.bucketName") ? "?" : "-";
	return JSON_LIST(JSON_OBJECT(
	    { "id", json_str("") }, { "namespace", json_str(*ref.namespace ? ref.namespace : "-") },
	    { "name", json_strf("%s%s", is_access(source->object) ? "access/" : "", ref.name) },
	    { "bucket", json_str(bucket_recorded_id(bucket)
	                             ?: bucket ? object_name(bucket)
	                                       : unknown) },
	    { "policy", json_str(!bucket                  ? unknown
	                         : bucket_retains(bucket) ? "Retain"
	                                                  : "Delete") },
	    { "accesses", count ? json_strf("%d/%d", granted, count) : json_str("-") },
	    { "driver",
	      json_str(json_get_str(bucket, "spec.driverName", json_get_str(bucket, "spec.provisioner", unknown))) },
	    { "created", json_copy(json_get(source->object, "metadata.creationTimestamp")) }));
}

/* Why it is not simply ready, in its own words; or null. The caller frees it. */
static char *complaint(Session *session, const cJSON *object)
{
	g_autoptr(cJSON) progress = engine_progress(session->engine, object);
	return g_strdup(json_get_str(progress, "message", json_get_str(object, "status.error.message", nullptr)));
}

static void describe_access(Session *session, const cJSON *access, Doc *doc)
{
	RowState state = state_alone(session, access);
	g_autofree char *words = complaint(session, access);
	const char *secret = json_get_str(access, "spec.credentialsSecretName",
	                                  json_get_str(access, "spec.bucketClaims[0].accessSecretName", nullptr));
	bool serves = !words && secret && state.tone == TONE_GOOD;
	doc_mark(doc, 0, state.tone, "Access %s: %s%s%s", object_name(access), words ?: state.text,
	         serves ? ", in Secret " : "", serves ? secret : "")
	    ->about = ref_copy(object_ref(access));
}

static void describe_bucket(const RowSource *source, const cJSON *bucket, Doc *doc)
{
	const char *driver = json_get_str(bucket, "spec.driverName", json_get_str(bucket, "spec.provisioner", "unknown"));
	const char *id = bucket_recorded_id(bucket), *policy = json_get_str(bucket, "spec.deletionPolicy", "Retain");
	g_autofree char *words = complaint(source->session, bucket);
	doc_mark(doc, 0, state_alone(source->session, bucket).tone, "%s", words ?: id ?: object_name(bucket))->about = ref_copy(object_ref(bucket));
	if (!cosi_is_v1alpha1(bucket) || !storage_driver_named(driver))
		doc_add(doc, 1, TONE_DIM, "Only observed: slipway has no driver for %s in %s.", driver,
		        strchrnul(json_get_str(bucket, "apiVersion", "/"), '/') + 1);
	if (bucket_retains(bucket) && !str_eq(policy, "Retain"))
		doc_mark(doc, 1, TONE_WARN, "Its policy \"%s\" is not exactly Delete, so it acts as Retain.", policy);
	if (object_annotation(bucket, ANNOTATION_RETAINED))
		doc_add(doc, 0, TONE_PLAIN,
		        "Kept when the claim %s/%s went. A claim of that name gets it back with existingBucketName: %s",
		        bucket_claim(bucket).namespace, bucket_claim(bucket).name ?: "*", object_name(bucket));
}

static void describe(const RowSource *source, Doc *doc)
{
	const cJSON *object = source->object;
	g_autoptr(cJSON) bucket = bucket_of(source), accesses = accesses_of(source);
	doc_add_deletion(doc, object);
	g_autofree char *words = is_claim(object) && !bucket ? complaint(source->session, object) : nullptr;
	if (bucket)
		describe_bucket(source, bucket, doc);
	else if (is_claim(object))
		doc_mark(doc, 0, state_alone(source->session, object).tone, "%s",
		         words ?: "No Bucket is bound to it. Press w to ask why.");
	else
		describe_access(source->session, object, doc);
	JSON_EACH(access, accesses, "")
		describe_access(source->session, access, doc);
}

const Table buckets_table = {
	.name = "buckets",
	.title = "Buckets",
	.aliases = (const char *const[]){ "cosi", nullptr },
	.empty = "No buckets. A BucketClaim makes one: see examples/bucket.yaml.",
	.kinds = kinds,
	.fields = fields,
	.columns =
	    (const Column[]){
	        { .title = "NAMESPACE", .path = "namespace" },
	        { .title = "NAME", .path = "name" },
	        { .title = "STATE", .type = CELL_STATE },
	        { .title = "POLICY", .path = "policy" },
	        { .title = "ACCESSES", .path = "accesses", .type = CELL_NUMBER },
	        { .title = "BUCKET", .path = "bucket", .grow = true },
	        { .title = "DRIVER", .path = "driver", .priority = PRIORITY_WIDE },
	        { .title = "AGE", .path = "created", .type = CELL_AGE, .priority = 2 },
	        {},
	    },
	.state = state_of,
	.expand = expand,
	.gather = gather,
	.gathers_on_change = true,
	.detail = describe,
};
