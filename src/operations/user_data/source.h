/* Where a machine's user-data comes from, and changing it there. */
#pragma once

#include <slipway/operations/user_data.h>

/* In a Secret, the YAML that its Ignition JSON was made from, with the operator's comments. */
#define KEY_YAML_FORM "source.yaml"
/* On a template or Secret that took another's place, the other's name. */
#define ANNOTATION_REPLACES "slipway.dev/replaces"
#define GROUP_TEMPLATE "spec.template.spec.bootstrap.configRef"
#define GROUP_SECRET "spec.template.spec.bootstrap.dataSecretName"

typedef struct {
	cJSON *holder; /* the object that holds the data */
	cJSON *group;  /* the node group through which it was found, or null */
	char *text;    /* as the operator sees it */
} Source;
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* Follows owners and references from ref. For a Cluster with several sources it asks which. */
Error *source_find(Request *request, Ref ref, Source **out);
/* The data in this very object. */
Error *source_in(Store *store, Ref holder, Source **out);
/* As it is now, found as it was before. */
Error *source_again(Request *request, const Source *source, Source **out);
/* The path of the KubeadmConfig spec in the holder; null for a Secret. */
const char *source_spec_path(const Source *source);
/* The holder's name, less what replacing added to it. The caller frees it. */
char *source_stem(const Source *source);
/* The node groups and control planes that use it. */
Error *source_users(Store *store, const Source *source, cJSON **out);

typedef struct {
	const char *text;
	const cJSON *value; /* the spec, or the Secret's data */
	const char *undoes; /* the journal entry, or null */
} Change;
/* Shows, asks, records and writes. What the store refuses as wrong is ERR_INVALID. */
Error *change_make(Request *request, const Source *source, const Change *change);

/* Says what a change does to one group's machines. repointed: the group is given another template or Secret. */
Error *doc_add_effect(Doc *doc, Request *request, const cJSON *group, bool repointed);

/* Records the change in the journal, having put the text that it replaces where undo can find it. */
Error *history_record(Request *request, const Source *source, const Change *change, bool in_place);
