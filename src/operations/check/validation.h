/* One validation, loaded and then run. */
#pragma once

#include <slipway/operations/request.h>

typedef struct {
	char *name;
	cJSON *spec;     /* kubernetes-spec. Each create-resources entry gains "objects"; wait is always a list */
	cJSON *provider; /* Null for none. Each of opa-spec.modules is the module's text */
} Validation;

void validation_free(Validation *validation);
/* Adds a Validation for each document. Everything that can be wrong with the files is found here. */
Error *validations_load(const char *path, const YamlFile *file, GPtrArray *validations);

/* The text of a path, file: URL or http(s) URL, checked against a trailing "@CHECKSUM". A relative path is looked for
 * in the working directory, then beside the file `beside`. */
Error *source_read(const char *source, const char *beside, GString **out);

typedef struct {
	Request *request;
	Store *store;
	const Validation *validation;
	cJSON *resources, *observations;
	cJSON *created; /* what must be removed, newest first */
	bool refused;   /* the store refused an object */
} CheckRun;

/* The stages. Each shows what it does. */
Error *check_create(CheckRun *run);
Error *check_wait(CheckRun *run);
Error *check_read(CheckRun *run);
void check_clean_up(CheckRun *run);
/* Adds the policy's observations, and fails unless it is satisfied. */
Error *opa_evaluate(CheckRun *run);
/* Fails if the opa program is missing. */
Error *opa_available();

/* The kind that a rule's or a wait's group and resource name. */
Error *check_resolve(CheckRun *run, const cJSON *rule, const Resource **out);
bool check_is_preferred(const Resource *resource, const char *version);
/* Runs the core in this process, if objects of the kind may have nobody else to run them. */
void check_wake_core(CheckRun *run, const char *kind);
/* Waits until the object with this UID is gone. */
Error *check_await_gone(CheckRun *run, const cJSON *object);

/* Null when the object is ready, ERR_WAITING while it may become so, ERR_FAILED when it will not. */
Error *readiness_of(const cJSON *object);
