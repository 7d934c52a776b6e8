/* Everything that one store needs, opened once for a command or a console. */
#pragma once

#include <slipway/cloud/sandbox.h>
#include <slipway/engine/engine.h>

/* Strings are borrowed for the session's life. */
typedef struct {
	KubeOptions kube;
	bool local, sandbox, read_only;
	const char *namespace; /* -n, or null */
	bool all_namespaces;
	const char *selector; /* -l, or null */
	bool once; /* a command that only reads: the cache lists just the namespace asked for, and does not watch */
} SessionOptions;

typedef struct {
	SessionOptions options;
	YamlFile *settings_file; /* config.yaml, for yaml_error; null when there is none */
	const cJSON *settings;   /* its content, or null */
	const StoreInfo *info;
	const char *namespace; /* for a name given alone: -n, else the context's */
	bool read_only;        /* by the flag or the settings */
	Store *store;          /* for reading; an operation writes through its Request */
	Cache *cache;
	Clouds *clouds;
	Journal *journal;
	Controllers *controllers;
	Engine *engine;   /* not started */
	Sandbox *sandbox; /* Null unless --sandbox */
} Session;

/* Touches no network. With no kubeconfig and no store chosen it is ERR_NOT_FOUND. */
Error *session_open(const SessionOptions *options, Session **out);
void session_close(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_close)

/* Reads and checks config.yaml. *out stays null when there is none. */
Error *settings_load(YamlFile **out);
