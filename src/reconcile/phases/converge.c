/* Bringing the tenant into line with one bundle, and recording what came of it. */
#include "internal.h"

#include <slipway/base/clock.h>

constexpr int WRITES_AT_ONCE = 16;
constexpr int NEW_KIND_S = 60;
constexpr int NEW_KIND_RETRY_MS = 500;
constexpr int FIRST_BOOT_RETRY_MS = 1000;

static cJSON *now_text()
{
	g_autofree char *now = clock_format(clock_unix());
	return json_str(now);
}

static bool needs_write(const Finding *finding)
{
	return finding->verdict && !finding->spared;
}

/* Two steps that wanted one object would undo each other for ever. The earlier has it. */
static Error *claim(Pass *pass, const Bundle *bundle, GPtrArray *findings)
{
	Ledger *ledger = ledger_of(pass);
	for (guint i = 0; i < findings->len && !bundle->once; i++) {
		const Finding *finding = findings->pdata[i];
		const char *other = g_hash_table_lookup(ledger->claims, finding->key);
		if (other && finding->verdict == VERDICT_DIFFERENT && !str_eq(finding->ref->kind, KIND_NAMESPACE))
			return error_new(ERR_FAILED, "%s belongs to %s too, which wants it otherwise. Take it out of one of them",
			                 ref_text(*finding->ref).text, other);
		if (other)
			g_ptr_array_remove_index(findings, i--);
		else if (finding->wanted)
			g_hash_table_insert(ledger->claims, g_strdup(finding->key), g_strdup(bundle->name));
	}
	ARRAY_EACH(const Finding, finding, findings)
		if (finding->wanted && !bundle->once)
			cJSON_AddItemToArray(ledger->watched, json_str(finding->key));
	return nullptr;
}

/* "ConfigMap coredns was edited (and 2 more)". Null if there is nothing to say. The caller frees it. */
static char *summary_of(const GPtrArray *findings, bool spared)
{
	static const char *const words[] = { [VERDICT_MISSING] = "is missing",
		                                 [VERDICT_DIFFERENT] = "differs",
		                                 [VERDICT_UNWANTED] = "remains" };
	static const char *const past[] = { [VERDICT_MISSING] = "was deleted",
		                                [VERDICT_DIFFERENT] = "was edited",
		                                [VERDICT_UNWANTED] = "remained" };
	const Finding *first = nullptr;
	int count = 0;
	ARRAY_EACH(const Finding, finding, findings)
		if (finding->verdict && !finding->spared == !spared && count++ == 0)
			first = finding;
	if (!first)
		return nullptr;
	g_autofree char *more = count > 1 ? g_strdup_printf(" (and %d more)", count - 1) : g_strdup("");
	return g_strdup_printf("%s %s %s%s%s%s", kind_name(first->ref->kind), first->ref->name,
	                       (spared ? words : past)[first->verdict], more, spared ? ", left alone: " : "",
	                       spared ? first->spared : "");
}

static Error *journal(Pass *pass, const Bundle *bundle, const Finding *finding, bool drift)
{
	if (!finding->live && !drift)
		return nullptr;
	g_autoptr(cJSON) detail = finding_describe(finding);
	json_set(detail, "tenant", json_str(ref_text(pass->ref).text));
	json_set(detail, "owner", json_str(pass->uid));
	json_set(detail, "step", json_str(bundle->name));
	const char *action = !finding->wanted ? "remove" : drift ? "repair" : "update";
	g_autoptr(cJSON) before = finding->confidential ? object_concealed(finding->live) : json_copy(finding->live);
	return pass_journal(pass, action, *finding->ref, before, detail);
}

static void record_objects(const Bundle *bundle, const GPtrArray *findings, cJSON *record)
{
	cJSON *objects = cJSON_CreateObject(), *held = cJSON_CreateObject(), *stored = cJSON_CreateObject();
	bool confidential = false;
	ARRAY_EACH(const Finding, finding, findings) {
		bool there = finding->wanted ? finding->live || !finding->spared : finding->verdict == VERDICT_UNWANTED;
		if (there && !bundle->once)
			json_set_member(objects, finding->key,
			                json_str(finding->made && finding->live ? object_uid(finding->live) : ""));
		confidential |= there && finding->confidential;
		json_set_member(held, finding->key, json_str(finding->hold));
		json_set_member(stored, finding->key, bundle->once ? nullptr : json_str(finding->stored));
	}
	json_set(record, "confidential", confidential ? json_bool(true) : nullptr);
	const JsonField maps[] = { { "objects", objects }, { "held", held }, { "stored", stored } };
	for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
		json_set(record, maps[i].path, maps[i].value);
		if (!maps[i].value->child)
			json_set(record, maps[i].path, nullptr);
	}
}

static void record_workloads(const GPtrArray *findings, cJSON *record)
{
	const char *image = nullptr;
	int64_t ready = 0, wanted = 0;
	ARRAY_EACH(const Finding, finding, findings) {
		const cJSON *live = finding->wanted ? finding->live : nullptr;
		bool daemons = object_is(live, KIND_DAEMON_SET);
		if (!daemons && !object_is(live, KIND_DEPLOYMENT) && !object_is(live, "StatefulSet.apps"))
			continue;
		image = image ?: json_get_str(live, "spec.template.spec.containers[0].image", "");
		wanted += json_get_int(live, daemons ? "status.desiredNumberScheduled" : "spec.replicas", !daemons);
		if (json_get_int(live, "status.observedGeneration", 0) >= json_get_int(live, "metadata.generation", 0))
			ready += MIN(json_get_int(live, daemons ? "status.numberAvailable" : "status.availableReplicas", 0),
			             json_get_int(live, daemons ? "status.updatedNumberScheduled" : "status.updatedReplicas", 0));
	}
	json_set(record, "image", json_str(image));
	json_set(record, "rollout", image ? json_strf("%d/%d", (int)ready, (int)wanted) : nullptr);
}

static void record_outcome(const Bundle *bundle, GPtrArray *findings, bool wrote, cJSON *record)
{
	g_autofree char *spared = summary_of(findings, true);
	repairs_forget(findings, record);
	ARRAY_EACH(Finding, finding, findings)
		if (!finding->wanted && !finding->spared)
			finding->verdict = VERDICT_SAME;
	record_objects(bundle, findings, record);
	if (!bundle->once)
		record_workloads(findings, record);
	if (wrote || !json_get(record, "applied"))
		json_set(record, "applied", bundle->checksum ? now_text() : nullptr);
	json_set(record, "checksum", json_str(bundle->checksum));
	json_set(record, "inputs", json_str(bundle->inputs));
	json_set(record, "state", json_str(!bundle->checksum ? "off" : spared ? "drifted" : "in sync"));
	json_set(record, "note", json_str(spared));
	json_set(record, "adopted", nullptr);
	json_set(record, "released", nullptr);
}

/* Takes err. A kind is served a moment after its definition is stored. */
static Error *allow_for_new_kinds(const GPtrArray *findings, Error *err)
{
	ARRAY_EACH(const Finding, finding, error_is(err, ERR_NO_KIND) ? findings : nullptr)
		if (object_is(finding->live, KIND_CRD) &&
		    clock_unix() - clock_parse(json_get_str(finding->live, "metadata.creationTimestamp", nullptr)) <
		        NEW_KIND_S) {
			err->kind = ERR_WAITING;
			err->retry_after_ms = NEW_KIND_RETRY_MS;
		}
	return err;
}

/* Takes err. A new API server answers a moment before it has made its own namespaces. */
static Error *allow_for_first_boot(Error *err)
{
	if (!error_is(err, ERR_NOT_FOUND) ||
	    !(strstr(err->message, "namespaces \"kube-system\"") || strstr(err->message, "namespaces \"kube-public\"")))
		return err;
	err->kind = ERR_WAITING;
	return error_retry_after(err, FIRST_BOOT_RETRY_MS);
}

static Error *put_right(Pass *pass, Store *tenant, const Bundle *bundle, const GPtrArray *findings,
                        const GPtrArray *due)
{
	cJSON *record = ledger_record(pass, bundle->name);
	g_autofree char *what = summary_of(findings, false);
	bool drift = what && bundle->checksum && !bundle->once && json_is(record, "checksum", bundle->checksum) &&
	             !json_get(record, "released");
	ARRAY_EACH(const Finding, finding, due)
		TRY(journal(pass, bundle, finding, drift));
	/* Only its record knows a set's objects once they have left the manifests, so that is written first. */
	if (bundle_is_set(bundle) && !drift) {
		record_objects(bundle, findings, record);
		TRY(ledger_save(pass));
	}
	/* A set's manifests may count on their order. */
	size_t threads = bundle_is_set(bundle) ? 1 : WRITES_AT_ONCE;
	Error *err = findings_each(due, threads, tenant, pass->gate, finding_put_right);
	/* A step that goes on failing never records its checksum, yet its other objects may be fought over. */
	if (drift || json_is(record, "state", "failed"))
		repairs_count(findings, record);
	if (drift && !err)
		json_set(record, "repaired", JSON_OBJECT({ "at", now_text() }, { "what", json_str(what) }));
	return allow_for_new_kinds(findings, allow_for_first_boot(err));
}

/* Of cluster-info, without the signatures that come and go with tokens. */
static cJSON *kamaji_checksum(const cJSON *cluster_info)
{
	g_autoptr(cJSON) data = cJSON_CreateObject();
	JSON_EACH(value, cluster_info, "data")
		if (!g_str_has_prefix(value->string, "jws-"))
			json_set_member(data, value->string, json_copy(value));
	g_autofree char *digest = values_digest(data, G_CHECKSUM_MD5);
	return json_str(digest);
}

Error *bundle_converge(Pass *pass, const Bundle *bundle)
{
	Store *tenant = nullptr;
	TRY(error_copy(ledger_of(pass)->outage));
	TRY(tenant_of(pass, &tenant));
	cJSON *record = ledger_record(pass, bundle->name);
	g_autoptr(GPtrArray) findings = nullptr, due = g_ptr_array_new();
	TRY(bundle_survey(tenant, bundle, record, ledger_of(pass)->ahead, &findings));
	TRY(claim(pass, bundle, findings));
	ARRAY_EACH(Finding, finding, findings)
		if (needs_write(finding))
			g_ptr_array_add(due, finding);
	if (due->len)
		TRY(put_right(pass, tenant, bundle, findings, due));
	record_outcome(bundle, findings, due->len, record);
	if (pass->gate->dry_run && due->len)
		pass_note(pass, "%u of %u objects would change", due->len, findings->len);
	else if (bundle->checksum || json_get(record, "note"))
		pass_note(pass, "%s", json_get_str(record, "note", json_get_str(record, "image", "in sync")));
	ARRAY_EACH(const Finding, finding, findings)
		if (finding->live && str_eq(finding->key, "ConfigMap kube-public cluster-info"))
			json_set(record, "kamajiChecksum", kamaji_checksum(finding->live));
	return nullptr;
}
