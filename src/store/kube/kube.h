/* The back end for a Kubernetes API server. */
#pragma once

#include "../backend.h"
#include "login.h"

#include <slipway/base/json_scan.h>

typedef struct Discovery Discovery;

typedef struct {
	Backend base;
	KubeOptions options;
	Kubeconfig *config;
	Login *login;
	Discovery *discovery;
	pthread_mutex_t warned_lock;
	GHashTable *warned; /* the warnings already passed on */
} Kube;

/* client.c */

typedef struct {
	const char *method;                /* Null is GET */
	const char *path;                  /* escaped, with its query */
	const char *accept, *content_type; /* Null is JSON */
	const char *unless_etag;
	const cJSON *body;
	int timeout_ms;
	HttpSink *sink;
	void *sink_data;
	const HttpCancel *cancel;
} KubeRequest;

/* A status of 400 or more is an error; a 404 that does not name an object is ERR_NO_KIND. out may be null. */
Error *kube_send(Kube *kube, const KubeRequest *request, HttpReply **out);
Error *kube_send_json(Kube *kube, const KubeRequest *request, cJSON **out);
/* The error that a Status object stands for. */
Error *kube_status_error(const Kube *kube, int code, const cJSON *status);
Error *kube_not_an_api_server(const Kube *kube);

/* discovery.c */

Discovery *discovery_new();
void discovery_free(Discovery *discovery);
/* As the operations of the same names in backend.h. */
Error *kube_resources(Backend *backend, bool refresh, GPtrArray **out, GPtrArray **stale);
bool kube_knows(Backend *backend, const char *kind);
Error *kube_resolve(Kube *kube, const char *kind, const HttpCancel *cancel, const Resource **out);
/* As kube_resolve, but an unserved kind is ERR_NO_KIND. */
Error *kube_require(Kube *kube, const char *kind, const HttpCancel *cancel, const Resource **out);
/* Takes the error of a request for this kind in this version. ERR_NO_KIND stays only if discovery agrees. */
Error *kube_confirm_unserved(Kube *kube, const char *kind, const char *api_version, const HttpCancel *cancel,
                             Error *err);

/* list.c */

/* Gives objects the kind and apiVersion that a list of a built-in kind, or of metadata, leaves out. */
typedef struct {
	const Resource *resource;
	const Query *query;
	GString *typed; /* the last object that had to be rewritten */
} Typist;
JsonSpan typist_complete(Typist *typist, JsonSpan object);
void typist_clear(Typist *typist);

/* The path and selectors of a list or watch. */
GString *kube_query_path(const Resource *resource, const Query *query);
/* Adds nothing for a null or empty value. */
void kube_add_parameter(GString *path, const char *name, const char *value);
/* Refuses an unfinished object that has grown past any that a server could hold. */
Error *kube_check_pending(const GString *pending);

typedef struct {
	const Resource *resource;
	const Query *query;
	const char *not_older_than; /* a version, for a query that may lag */
	void (*begin)(void *data);  /* if set, called once, when the server starts to answer */
	StoreItemFn *each;
	void *data;
	const HttpCancel *cancel;
} KubeList;
/* version may be null. */
Error *kube_list(Kube *kube, const KubeList *list, char **version);

/* events.c */

typedef struct {
	const Resource *resource;
	const Query *query;
	const char *since;         /* a version; "0" first replays every object */
	void (*begin)(void *data); /* if set, called when the server accepts the watch */
	/* Gets a put or a delete, and its version; a bookmark has only the version. An error ends the stream. */
	Error *(*each)(const WatchEvent *event, JsonSpan version, void *data);
	void *data;
	const HttpCancel *cancel;
} KubeEvents;
/* One watch request, which the server ends after some minutes. */
Error *kube_events(Kube *kube, const KubeEvents *events);

/* watch.c */

Watch *kube_watch(Backend *backend, const Query *query, WatchFn *notify, void *data);
