/* Kubernetes objects as JSON trees, and references to them. Getters borrow from the object, which may be null. */
#pragma once

#include <slipway/base/json.h>
#include <slipway/base/util.h>
#include <slipway/store/kinds.h>

/* Borrows its strings. The namespace is "" for a cluster-scoped object; the store ignores it for such kinds. */
typedef struct {
	const char *kind, *namespace, *name;
} Ref;
#define REF(kind_, namespace_, name_) ((Ref){ kind_, namespace_, name_ })

/* Owns its strings, in one allocation: release it with g_free. */
Ref *ref_copy(Ref ref);
bool ref_equal(Ref a, Ref b);
/* For a GHashTable whose keys are Ref *. */
guint ref_key_hash(const void *ref);
gboolean ref_key_equal(const void *a, const void *b);

typedef struct {
	char text[400];
} RefText;
/* "Cluster shop/edge". The text lasts to the end of the expression or the variable. */
RefText ref_text(Ref ref);

/* These three give interned strings. kind_of takes "apps/v1", "v1" or a bare group. */
const char *kind_of(const char *api_version, const char *kind);
const char *kind_name(const char *kind);
const char *kind_group(const char *kind);

Ref object_ref(const cJSON *object);
const char *object_kind(const cJSON *object);
bool object_is(const cJSON *object, const char *kind);
/* These three give "" when missing. */
const char *object_name(const cJSON *object);
const char *object_namespace(const cJSON *object);
const char *object_uid(const cJSON *object);
const char *object_label(const cJSON *object, const char *key);
const char *object_annotation(const cJSON *object, const char *key);
bool object_deleting(const cJSON *object);
bool object_has_finalizer(const cJSON *object, const char *finalizer);
/* The entry of status.conditions. */
const cJSON *object_condition(const cJSON *object, const char *type);

/* What the reference at path names, with apiGroup or apiVersion; its name is null when there is none. */
Ref object_follow(const cJSON *object, const char *path);
/* As object_follow, for a reference that is already in hand, such as one of metadata.ownerReferences. */
Ref object_resolve(const cJSON *object, const cJSON *reference);
/* Its first owner of that kind; the name is null when there is none. */
Ref object_owner(const cJSON *object, const char *kind);
bool object_owned_by(const cJSON *object, const char *uid);
/* Is what this object names really another's, as when its manifest was copied from that one's? */
bool object_is_anothers_part(const cJSON *part, const cJSON *namer);
/* A new entry for another object's metadata.ownerReferences. A controller also blocks foreground deletion. */
cJSON *object_as_owner(const cJSON *owner, bool controller);

/* The Cluster it belongs to, in its namespace: by being one, its label, spec.clusterName or its owner. */
const char *object_cluster_name(const cJSON *object);
/* Cluster API's older version, whose references and status have other shapes. */
bool object_is_v1beta1(const cJSON *object);
/* By its own annotation or a Cluster's spec.paused. Its Cluster's pause is for the caller to add. */
bool object_paused(const cJSON *object);

/* The decoded value of a Secret's key, with a NUL after its end. A missing key is ERR_NOT_FOUND. */
Error *object_secret_value(const cJSON *secret, const char *key, GString **out);
/* A copy that is fit for a journal or a screen: no managedFields, and no secret values or private keys. */
cJSON *object_redacted(const cJSON *object);
/* The same for a manifest that was kept in a Secret, where any text but a name may be a token. */
cJSON *object_concealed(const cJSON *object);

/* RFC 6902, in place. After a failure the object is half changed. */
Error *json_patch_apply(cJSON *object, const cJSON *operations);

/* Does the object's metadata.labels satisfy the selector, written as kubectl's -l? */
Error *selector_check(const char *selector);
bool selector_matches(const char *selector, const cJSON *labels);
/* A LabelSelector (matchLabels, matchExpressions) in that form. The caller frees it. */
char *selector_from_json(const cJSON *label_selector);
