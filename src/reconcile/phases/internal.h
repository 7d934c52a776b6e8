/* What the files of the phases share. */
#pragma once

#include <slipway/engine/engine.h>
#include <slipway/reconcile/phases.h>
#include <slipway/reconcile/tenant.h>

/* On what slipway created in a tenant, and so may remove. Its value is the step's name. */
#define LABEL_MADE_FOR "slipway.dev/made-for"
#define KUBEADM_HASH "kubeadm.kubernetes.io/component-config.hash"

/* settings.c: what templates read, from either kind of owner. */
Error *settings_of(Store *store, const cJSON *owner, const cJSON *cluster, cJSON **out);

/* What one step, or one ClusterResourceSet, wants in the tenant. */
typedef struct {
	char *name;       /* of its record */
	const char *step; /* for LABEL_MADE_FOR */
	cJSON *objects;
	cJSON *former;           /* objects to remove if slipway made them, beside those in its record */
	char *checksum, *inputs; /* Null when it is off */
	cJSON *sources;          /* a set's {kind, name, hash} */
	cJSON *confidential;     /* the names of a set's objects that come out of a Secret */
	bool once;               /* what exists is never changed or removed */
} Bundle;
Bundle *bundle_new(const char *step, const char *set);
void bundle_free(Bundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bundle, bundle_free)
static inline bool bundle_is_set(const Bundle *bundle)
{
	return str_eq(bundle->step, STEP_RESOURCE_SETS);
}

/* render.c */
Error *phase_render(const Step *step, const cJSON *settings, Bundle **out);
/* Whether being off means that what slipway made for it goes. */
bool phase_removable(const Phase *phase, const cJSON *owner);
const cJSON *phase_template(const Step *step);
Bundle *phase_off(const Step *step);
/* The digest of a map's values, joined in the order of their keys, as kubeadm, Kamaji and Cluster API make theirs. */
char *values_digest(const cJSON *map, GChecksumType type);
/* A JSON list of a map's keys, in order. */
cJSON *sorted_keys(const cJSON *map);
extern const Phase cluster_admins_phase, kubeadm_config_phase, kubelet_config_phase, bootstrap_token_phase,
    coredns_phase, kube_proxy_phase, konnectivity_phase;

/* owned.c: the fields of live that slipway owns, in the shape of wanted. It equals wanted if they agree. */
cJSON *owned_fields(const cJSON *wanted, const cJSON *live);
/* Takes from wanted the replica count, if another writer has set it. */
void yield_replicas(cJSON *wanted, const cJSON *live);

typedef enum { VERDICT_SAME, VERDICT_MISSING, VERDICT_DIFFERENT, VERDICT_UNWANTED } Verdict;

typedef struct {
	char *key; /* "Deployment.apps kube-system coredns" */
	Ref *ref;
	cJSON *wanted, *live; /* either may be null */
	cJSON *seen;          /* owned_fields */
	char *digest;         /* of what the bundle has, before wanted was fitted to live */
	char *hold, *stored;  /* for its record's held and stored, or null */
	const char *spared;   /* why it is left as it is, or null */
	Verdict verdict;
	bool read; /* live is known */
	bool made;
	bool confidential;
	bool written; /* by this pass */
} Finding;

/* survey.c: an array of Finding *, from fresh reads. record and ahead may be null. */
Error *bundle_survey(Store *tenant, const Bundle *bundle, const cJSON *record, const GPtrArray *ahead, GPtrArray **out);
/* Reads these objects in one round, for bundle_survey to take once each. What cannot be read is left for it to try. */
GPtrArray *survey_ahead(Store *tenant, const cJSON *objects);
char *object_key(const cJSON *object);
/* Release it with g_free. */
Ref *key_ref(const char *key);
/* Takes live, which may be null, and works out `seen`. */
void finding_take_live(Finding *finding, cJSON *live);
/* For `stored`. */
char *finding_stored_digest(const Finding *finding, const cJSON *seen);
/* An item of phases_compare's objects. */
cJSON *finding_describe(const Finding *finding);
/* Runs the function for each finding, on up to so many threads, each with a handle of its own. gate may be null. */
Error *findings_each(const GPtrArray *findings, size_t threads, Store *tenant, Gate *gate,
                     Error *(*run)(Store *tenant, Finding *finding));

/* What the steps of one pass share. */
typedef struct {
	cJSON *records;
	bool adopted;
	cJSON *settings;    /* once read */
	GPtrArray *ahead;   /* from survey_ahead */
	GHashTable *claims; /* from an object's key to the name of the bundle that wants it */
	cJSON *watched;     /* keys */
	Error *outage;      /* met by one step, and so not waited out by each later one */
	Error *failure;     /* the first that the walk must stop for */
} Ledger;

/* ledger.c */
Ledger *ledger_of(Pass *pass);
/* The record of that name, made if need be. */
cJSON *ledger_record(Pass *pass, const char *name);
Error *ledger_save(Pass *pass);
/* Takes the outcome of a bundle, notes it in its record, and gives it back. */
Error *ledger_conclude(Pass *pass, const char *name, Error *outcome);

/* converge.c: brings the tenant into line with the bundle, and its record with the tenant. */
Error *bundle_converge(Pass *pass, const Bundle *bundle);
/* repairs.c: something that undoes each repair of an object is not raced for ever. */
bool repairs_exhausted(const cJSON *record, const Finding *finding);
/* Of the findings that were written. */
void repairs_count(const GPtrArray *findings, cJSON *record);
/* Those that are old, or were of something that is no longer wanted. Call it before `held` is recorded anew. */
void repairs_forget(const GPtrArray *findings, cJSON *record);
/* write.c: one finding's create, apply or delete. */
Error *finding_put_right(Store *tenant, Finding *finding);

/* sets.c */
/* Fresh: the namespace's sets. *out stays null when they are Cluster API's to apply. */
Error *sets_list(Engine *engine, Store *store, const char *namespace, cJSON **out);
bool set_selects(const cJSON *set, const cJSON *target);
/* Its manifests, without those of the sources that the record, which may be null, has applied once. */
Error *set_render(Store *store, const cJSON *set, const cJSON *record, Bundle **out);
/* The one of that kind and name, or null. */
const cJSON *source_among(const cJSON *sources, const cJSON *source);
/* Wakes the pass's object when a source of one of these sets changes. */
void sets_watch_sources(Pass *pass, const cJSON *sets);
/* sets_step.c */
StepFn ensure_resource_sets;

/* tokens.c */
Error *remove_expired_tokens(Pass *pass);
