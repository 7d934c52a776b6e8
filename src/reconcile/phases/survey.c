/* Reading a bundle's objects from the tenant, and judging each. Nothing here writes. */
#include "internal.h"

#include <slipway/base/text.h>

constexpr int DIGEST_LENGTH = 16;
/* A hold on what an adopted cluster does without. Unlike a digest, it outlasts a change of inputs. */
#define HELD_ABSENT "absent"

/* Deleting one of these takes with it what others have put there. */
static const char *const containers[] = { KIND_NAMESPACE, KIND_CRD, "PersistentVolumeClaim", "PersistentVolume",
	                                      nullptr };

char *object_key(const cJSON *object)
{
	return g_strjoin(" ", object_kind(object), object_namespace(object), object_name(object), nullptr);
}

Ref *key_ref(const char *key)
{
	g_auto(GStrv) parts = g_strsplit(key, " ", 3);
	return ref_copy(g_strv_length(parts) == 3 ? REF(parts[0], parts[1], parts[2]) : REF(KIND_CONFIG_MAP, "", key));
}

static char *digest_of(const char *prefix, const cJSON *value)
{
	g_autofree char *canonical = json_print_canonical(value), *text = g_strconcat(prefix, canonical, nullptr);
	char *digest = text_sha256(text);
	digest[DIGEST_LENGTH] = '\0';
	return digest;
}

static void drop_own_marks(cJSON *object)
{
	json_set(object, ANNOTATION_PATH(KUBEADM_HASH), nullptr);
	json_set(object, LABEL_PATH(LABEL_MADE_FOR), nullptr);
	const char *const maps[] = { "metadata.annotations", "metadata.labels" };
	for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
		if (!json_count(object, maps[i]))
			json_set(object, maps[i], nullptr);
}

char *finding_stored_digest(const Finding *finding, const cJSON *seen)
{
	g_autoptr(cJSON) kept = json_copy(seen);
	/* An autoscaler may take the replica count over later. */
	json_set(kept, "spec.replicas", nullptr);
	drop_own_marks(kept);
	return digest_of(finding->digest, kept);
}

static void finding_free(void *data)
{
	Finding *finding = data;
	cJSON_Delete(finding->wanted);
	cJSON_Delete(finding->live);
	cJSON_Delete(finding->seen);
	g_free(finding->digest);
	g_free(finding->hold);
	g_free(finding->stored);
	g_free(finding->ref);
	g_free(finding->key);
	g_free(finding);
}

typedef struct {
	const GPtrArray *findings;
	Store *tenant;
	Error *(*run)(Store *tenant, Finding *finding);
	Gate *gates;
	Error **errors;
	_Atomic bool unanswered; /* the rest would each wait as long */
} Batch;

static void run_one(size_t index, void *data)
{
	Batch *batch = data;
	if (batch->unanswered)
		return;
	g_autoptr(Store) tenant = store_with_gate(batch->tenant, &batch->gates[index]);
	batch->errors[index] = batch->run(tenant, batch->findings->pdata[index]);
	if (error_is(batch->errors[index], ERR_UNAVAILABLE))
		batch->unanswered = true;
}

Error *findings_each(const GPtrArray *findings, size_t threads, Store *tenant, Gate *gate,
                     Error *(*run)(Store *tenant, Finding *finding))
{
	g_autofree Gate *gates = g_new0(Gate, findings->len);
	g_autofree Error **errors = g_new0(Error *, findings->len);
	for (guint i = 0; i < findings->len; i++) {
		gates[i] = gate ? *gate : (Gate){ .read_only = true };
		gates[i].writes = g_ptr_array_new_with_free_func(g_free);
	}
	threads_run_each(findings->len, threads, run_one, &(Batch){ findings, tenant, run, gates, errors });
	Error *first = nullptr;
	for (guint i = 0; i < findings->len; i++) {
		ARRAY_EACH(const char, write, gate && gate->writes ? gates[i].writes : nullptr)
			g_ptr_array_add(gate->writes, g_strdup_printf("%s in the tenant", write));
		g_ptr_array_unref(gates[i].writes);
		if (first)
			error_free(errors[i]);
		else
			first = error_wrap(errors[i], "%s", ref_text(*((Finding *)findings->pdata[i])->ref).text);
	}
	return first;
}

static Error *read_live(Store *tenant, Finding *finding)
{
	TRY(store_find(tenant, *finding->ref, &finding->live));
	finding->read = true;
	return nullptr;
}

/* Takes key. */
static void add_finding(GPtrArray *findings, GHashTable *listed, char *key, const cJSON *wanted)
{
	if (g_hash_table_contains(listed, key)) {
		g_free(key);
		return;
	}
	Finding *finding = g_new(Finding, 1);
	*finding = (Finding){ .key = key, .ref = key_ref(key), .wanted = json_copy(wanted) };
	g_hash_table_add(listed, key);
	g_ptr_array_add(findings, finding);
}

static const char *recorded(const cJSON *record, const char *map, const Finding *finding)
{
	return json_get_str(json_member(json_get(record, map), finding->key), "", nullptr);
}

/* What exists is the baseline: neither adopting a cluster nor upgrading slipway changes a tenant. */
static const char *hold_for(const Bundle *bundle, const cJSON *record, const Finding *finding)
{
	const char *held = recorded(record, "held", finding);
	bool deleted = !finding->live && recorded(record, "objects", finding);
	if (json_get_bool(record, "released", false) || deleted)
		return nullptr;
	if (json_get_bool(record, "adopted", false))
		return finding->live ? finding->digest : HELD_ABSENT;
	if (str_eq(held, HELD_ABSENT))
		return finding->live ? finding->digest : HELD_ABSENT;
	bool new_template = json_is(record, "inputs", bundle->inputs) && !json_is(record, "checksum", bundle->checksum);
	bool there_first = finding->live && !finding->made && !json_get(record, "checksum") && !bundle_is_set(bundle);
	return str_eq(held, finding->digest) || new_template || there_first ? finding->digest : nullptr;
}

static bool as_last_stored(const cJSON *record, Finding *finding)
{
	const char *stored = recorded(record, "stored", finding);
	g_autofree char *digest = stored ? finding_stored_digest(finding, finding->seen) : nullptr;
	if (stored && str_eq(stored, digest) &&
	    json_equal(json_get(finding->seen, "spec.replicas"), json_get(finding->wanted, "spec.replicas")))
		finding->stored = g_steal_pointer(&digest);
	return finding->stored;
}

void finding_take_live(Finding *finding, cJSON *live)
{
	cJSON_Delete(finding->live);
	cJSON_Delete(finding->seen);
	finding->live = live;
	finding->seen = live ? owned_fields(finding->wanted, live) : nullptr;
	if (!live)
		return;
	/* A server answers in its preferred version, and gives no namespace to a kind that has none. */
	json_set(finding->seen, "apiVersion", json_copy(json_get(finding->wanted, "apiVersion")));
	json_set(finding->seen, "metadata.namespace", json_copy(json_get(finding->wanted, "metadata.namespace")));
}

static void judge_wanted(const Bundle *bundle, const cJSON *record, Finding *finding)
{
	finding->digest = digest_of("", finding->wanted);
	yield_replicas(finding->wanted, finding->live);
	finding_take_live(finding, g_steal_pointer(&finding->live));
	if (!finding->live)
		finding->verdict = VERDICT_MISSING;
	else if (!bundle->once && !json_equal(finding->seen, finding->wanted) && !as_last_stored(record, finding))
		finding->verdict = VERDICT_DIFFERENT;

	bool kept = object_annotation(finding->live, ANNOTATION_KEEP);
	bool contested = finding->verdict && repairs_exhausted(record, finding);
	finding->hold =
	    finding->verdict ? g_strdup(contested ? finding->digest : hold_for(bundle, record, finding)) : nullptr;
	if (finding->verdict && kept)
		finding->spared = "it is annotated " ANNOTATION_KEEP;
	else if (contested)
		finding->spared = "something else keeps changing it, so repairs have stopped";
	else if (finding->hold)
		finding->spared = "it was so before slipway, or this version of it, came";
	finding->made |= !finding->live && !finding->spared;
	if (finding->made)
		json_set(finding->wanted, LABEL_PATH(LABEL_MADE_FOR), json_str(bundle->step));
}

static void judge_former(const GPtrArray *findings, Finding *finding)
{
	/* One object can have two keys, since a manifest may leave out its namespace. */
	ARRAY_EACH(const Finding, other, findings)
		if (other->wanted && str_eq(object_uid(other->live), object_uid(finding->live)))
			return;
	if (!finding->made || object_deleting(finding->live))
		return;
	finding->verdict = VERDICT_UNWANTED;
	if (object_annotation(finding->live, ANNOTATION_KEEP))
		finding->spared = "it is annotated " ANNOTATION_KEEP;
	else if (g_strv_contains(containers, object_kind(finding->live)))
		finding->spared = "it may hold what others have put there";
}

GPtrArray *survey_ahead(Store *tenant, const cJSON *objects)
{
	GPtrArray *findings = g_ptr_array_new_with_free_func(finding_free);
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(object, objects, "")
		add_finding(findings, listed, object_key(object), nullptr);
	error_free(findings_each(findings, READS_AT_ONCE, tenant, nullptr, read_live));
	return findings;
}

static Error *read_the_rest(Store *tenant, const GPtrArray *findings, const GPtrArray *ahead)
{
	g_autoptr(GPtrArray) unread = g_ptr_array_new();
	ARRAY_EACH(Finding, finding, findings) {
		ARRAY_EACH(Finding, early, ahead)
			if (early->read && str_eq(early->key, finding->key)) {
				finding->live = g_steal_pointer(&early->live);
				finding->read = true;
				early->read = false;
			}
		if (!finding->read)
			g_ptr_array_add(unread, finding);
	}
	return findings_each(unread, READS_AT_ONCE, tenant, nullptr, read_live);
}

Error *bundle_survey(Store *tenant, const Bundle *bundle, const cJSON *record, const GPtrArray *ahead, GPtrArray **out)
{
	g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(finding_free);
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(object, bundle->objects, "") {
		const Resource *resource = nullptr;
		if (bundle_is_set(bundle))
			TRY(error_ignore(store_resolve(tenant, object_kind(object), &resource), ERR_NO_KIND));
		/* A manifest may give its kind in other letter case. */
		if (resource && g_ascii_strcasecmp(resource->kind, object_kind(object)) == 0)
			json_set(object, "kind", json_str(kind_name(resource->kind)));
		add_finding(findings, listed, object_key(object), object);
	}
	JSON_EACH(object, bundle->former, "")
		add_finding(findings, listed, object_key(object), nullptr);
	JSON_EACH(known, bundle->once ? nullptr : record, "objects")
		if (known->string)
			add_finding(findings, listed, g_strdup(known->string), nullptr);
	TRY(read_the_rest(tenant, findings, ahead));
	ARRAY_EACH(Finding, finding, findings) {
		/* An edit may drop the label. Another object of the same name has another UID. */
		finding->made = finding->live && (str_eq(object_label(finding->live, LABEL_MADE_FOR), bundle->step) ||
		                                  str_eq(recorded(record, "objects", finding), object_uid(finding->live)));
		finding->confidential = finding->wanted ? json_find(bundle->confidential, "", finding->ref->name) != nullptr
		                                        : json_get_bool(record, "confidential", false);
		if (finding->wanted)
			judge_wanted(bundle, record, finding);
		else
			judge_former(findings, finding);
	}
	*out = g_steal_pointer(&findings);
	return nullptr;
}

static cJSON *shown(const Finding *finding, const cJSON *object)
{
	if (!object)
		return nullptr;
	g_autoptr(cJSON) safe = finding->confidential ? object_concealed(object) : object_redacted(object);
	drop_own_marks(safe);
	g_autofree char *text = yaml_print(safe);
	return json_str(text);
}

cJSON *finding_describe(const Finding *finding)
{
	static const char *const verdicts[] = {
		[VERDICT_SAME] = "same",
		[VERDICT_MISSING] = "missing",
		[VERDICT_DIFFERENT] = "different",
		[VERDICT_UNWANTED] = "unwanted",
	};
	bool compared = finding->verdict == VERDICT_DIFFERENT;
	return JSON_OBJECT({ "name", json_str(ref_text(*finding->ref).text) },
	                   { "verdict", json_str(verdicts[finding->verdict]) }, { "spared", json_str(finding->spared) },
	                   { "live", compared ? shown(finding, finding->seen) : nullptr },
	                   { "wanted", finding->verdict ? shown(finding, finding->wanted) : nullptr });
}
