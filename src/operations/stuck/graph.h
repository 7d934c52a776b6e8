/* What waits for what, from fresh reads. why draws this graph, and drain acts on it. */
#pragma once

#include "reader.h"

#include <slipway/operations/request.h>

typedef struct Node Node;

typedef enum {
	EDGE_DUE,   /* the holder's controller deletes it now, and waits */
	EDGE_LATER, /* the same, in a later stage */
	EDGE_USER,  /* the holder waits for it, but does not delete it */
} EdgeType;

typedef struct {
	Node *to;
	EdgeType type;
} Edge;

/* Who would take a finalizer off. */
typedef enum { SERVER_UNKNOWN, SERVER_ABSENT, SERVER_UNHEALTHY, SERVER_HEALTHY, SERVER_SLIPWAY } Server;

/* One finalizer on one object. */
typedef struct {
	const char *name;
	const Finalizer *known; /* Null when nothing is known of it */
	GPtrArray *edges;
	bool unsure; /* some of what it may wait for could not be read */
	/* The rest is set by graph_diagnose, where the object is deleting. */
	Server server;
	const char *evidence;
	bool ignored; /* its controller is healthy, but will never act on this object */
} Hold;

/* A webhook that fails closed, and cannot be reached. */
typedef struct {
	const cJSON *configuration;
	const char *name;
} Refusal;

struct Node {
	const cJSON *object; /* whole if it has a known finalizer; else perhaps only metadata */
	Ref ref;
	const char *uid;
	Node *parent; /* the first to reach it */
	GPtrArray *holds;
	GPtrArray *collected; /* Node * that the garbage collector takes once it is gone */
	bool deleting;
	bool doomed; /* deleting, or bound to be */
	/* The rest is set by graph_diagnose. */
	GPtrArray *blockers; /* Blocker *, found here */
	GPtrArray *refusals; /* Refusal * */
	bool no_token;       /* the Secret that its clean-up needs is missing */
};

typedef enum {
	CAUSE_CONTROLLER_ABSENT,
	CAUSE_CONTROLLER_UNHEALTHY,
	CAUSE_PAUSED,
	CAUSE_CREDENTIALS_MISSING,
	CAUSE_CLOUD_ERROR,
	CAUSE_IN_USE,
	CAUSE_HOOK_PENDING,
	CAUSE_DRAIN_BLOCKED,
	CAUSE_WEBHOOK_UNAVAILABLE,
	CAUSE_API_UNAVAILABLE,
	CAUSE_OWNERSHIP_CYCLE,
	CAUSE_UNKNOWN_FINALIZER,
	CAUSE_GRACE_PERIOD,
	CAUSE_NOT_READY, /* only for an object that is not deleting */
} Cause;

/* A root cause. Its texts live as long as the graph. */
typedef struct {
	Cause cause;
	Ref ref;             /* what it names */
	Node *at;            /* what it holds up */
	const char *summary; /* follows the name and a colon: "the Linode provider is not installed" */
	const char *evidence, *remedy;
	const char *forcing; /* what forcing leaves, or null */
} Blocker;

/* What outlasts one walk: controllers' health for a few seconds, and the webhooks that a write has found dead. */
typedef struct {
	GHashTable *health, *dead_webhooks;
} Findings;
Findings *findings_new();
void findings_free(Findings *findings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)

typedef struct {
	Session *session;
	Store *store;
	Reader *reader;
	Findings *findings;
	GPtrArray *nodes; /* each after all that it reached first: leaves before their owners */
	GHashTable *by_uid;
	GPtrArray *blockers;
	GHashTable *said; /* what has been reported, or asked, already */
	GStringChunk *texts;
	bool readiness; /* the root is not deleting, and the question is what keeps it from being ready */
} Graph;

/* graph.c */
Graph *graph_new(const Request *request, Findings *findings);
void graph_free(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)
/* A new graph may go on from the reads of an earlier one: swap that reader in, and out again when done. */
void graph_swap_reader(Graph *graph, Reader **reader);
/* Adds the object and all that it waits for. *out stays null if it is gone. */
Error *graph_add(Graph *graph, Ref ref, Node **out);
/* A node with no object. It borrows ref. */
Node *graph_add_unreadable(Graph *graph, Ref ref);
Node *graph_visit(Graph *graph, Node *parent, const cJSON *object, bool whole);
/* Marks it, and what its deletion would delete. */
void node_doom(Node *node);
/* Adds what the garbage collector would take once every doomed node is gone. It sweeps their namespaces. */
void graph_collect(Graph *graph);
const char *graph_text(Graph *graph, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
/* True the first time that it is given this key. */
bool graph_first(Graph *graph, const char *key);
/* The first read that failed, and so may hide a part of a cluster; or null. */
const Error *graph_hides_parts(const Graph *graph);
/* Its Cluster, or null. */
const cJSON *node_cluster(Graph *graph, const Node *node);
/* What carries a pause that stops its controller: itself, its Cluster or its DataStore; or null. */
const cJSON *node_pause(Graph *graph, const Node *node);
int64_t node_deleting_for(const Node *node);
/* Has it something that its controller should have deleted by now, and has not? */
bool hold_has_due(const Hold *hold);
/* Is the next move its own controller's, rather than that of something it waits for? */
bool hold_has_turn(const Hold *hold);

/* waits.c */
void hold_follow(Graph *graph, Node *node, Hold *hold);
/* The finalizer, if it is the bare name of another object. */
const Finalizer *finalizer_namesake(Graph *graph, const Node *node, const char *name);
/* Does this object's entry for that owner block foreground deletion? */
bool owner_blocked(const cJSON *object, const char *owner_uid);
Ref tenant_data_store(const cJSON *tenant);

/* causes.c */
void graph_diagnose(Graph *graph);
/* Does nothing if the same cause has named the same object. With no ref it names the node that it is at. */
void graph_block(Graph *graph, Blocker blocker);
const Blocker *node_blocker(const Node *node, Cause cause);
const char *cause_code(Cause cause);
/* Two or three words, for a table. */
const char *cause_words(Cause cause);

/* servers.c: causes that lie with whoever serves a finalizer */
void diagnose_hold(Graph *graph, Node *node, Hold *hold);
/* Has slipway steps for what this finalizer stands for? */
bool hold_has_steps(const Graph *graph, const Node *node, const Hold *hold);
/* What forcing it would leave behind, or null. */
const char *hold_leaves(Graph *graph, const Node *node, const Hold *hold);
Server controller_server(Graph *graph, const Controller *controller, const char **evidence);

/* credentials.c */
void diagnose_credentials(Graph *graph, Node *node, const Hold *hold);
/* What is wrong with the Secret that holds its token, or null. */
const char *token_fault(Graph *graph, const Node *node, const Hold *hold);
/* The Secret of its own spec.credentialsRef; the name is null when it has none. */
Ref credentials_secret(const cJSON *object);

/* storage.c */
/* The COSI driver of a Bucket or an access, or null if nothing tells. */
const char *storage_driver_of(const Graph *graph, const Node *node);
/* Is it a Bucket or an access that none of slipway's drivers can clean up? */
bool storage_is_foreign(const Graph *graph, const Node *node);
/* The kind of a missing object without which upstream never finishes this deletion, or null. */
const char *storage_missing_part(Graph *graph, const Node *node);

/* machine_holds.c */
void diagnose_machine(Graph *graph, Node *node, const Hold *hold);
/* The annotations that hold a Machine at its present stage, as const cJSON * in a new array. */
GPtrArray *machine_hooks(const cJSON *machine);

/* webhooks.c */
#define KIND_VALIDATING_WEBHOOKS "ValidatingWebhookConfiguration.admissionregistration.k8s.io"
#define KIND_MUTATING_WEBHOOKS "MutatingWebhookConfiguration.admissionregistration.k8s.io"
#define BYPASS_PREFIX "slipway.dev/bypass-"
#define BYPASS_EXPLAINED "A drain left a bypass here. It exempts only the objects that were being deleted, by UID."
/* operation is "UPDATE" or "DELETE". */
void diagnose_webhooks(Graph *graph, Node *node, const char *operation);
/* Did a read fail for want of a conversion webhook? err may be null. */
bool error_is_conversion(const Error *err);
void diagnose_conversion(Graph *graph, Node *root);
/* Both kinds of configuration, as const cJSON * in a new array. */
GPtrArray *webhook_configurations(Reader *reader);
void expect_webhook_configurations(Reader *reader);
bool configuration_has_bypass(const cJSON *configuration);
/* The webhook that an error or a condition says could not be called, or null. The caller frees it. */
char *webhook_named_in(const char *message);

/* readiness.c */
/* Null when it is ready, or says nothing of it; else its own words on why not. */
const char *node_unready(Graph *graph, const Node *node);
/* Its own report of a failure, or null. */
const char *object_failure(const cJSON *object);
