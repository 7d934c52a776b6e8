/* The guided first cluster: questions, a review, and a build that can be picked up again. */
#pragma once

#include <slipway/operations/request.h>

typedef struct {
	const char *title;
	const char *aside; /* the step and the running cost */
	const Doc *body;
	const char *error; /* why the last answer will not do */
	const char *initial;
	const cJSON *choices; /* a list of {"value", "label", "note", "aside", "on"}, or null for text */
	bool open_ended, several, secret;
	const char *leave; /* what declining it does */
} GuidePrompt;

typedef struct {
	/* Declining is ERR_CANCELLED; it means "back" unless the request was cancelled too. */
	Error *(*ask)(Request *request, const GuidePrompt *prompt, char **answer);
	/* Shows this in place of all that the request has shown. */
	void (*replace)(Request *request, const Doc *doc);
} GuideFace;

/* Asks, reviews and builds in the request's store; with `resume`, from where the draft was left. *went_back is set if
 * the operator backed out of the first question. A store that will not do is ERR_NO_KIND. */
Error *guide_interview(Request *request, const GuideFace *face, CloudId cloud, bool resume, bool *went_back);

/* Reads an answers file, and checks its shape. *sandbox is set if it names the sandbox as its cloud. */
Error *guide_read_answers(const char *path, YamlFile **out, bool *sandbox);
/* Checks the answers and builds with no screen, or goes on with an unfinished build of the same answers. A dry run
 * shows the plan, and gives the manifests as a JSON list. */
Error *guide_from_answers(Request *request, const YamlFile *file, cJSON **manifests);
/* As YAML documents. The caller frees it. */
char *guide_print_manifests(const cJSON *manifests);

/* What the operator left unfinished, in the sandbox or outside it; or null. It never holds a token.
 *   {"cloud", "context" (none for a local store), "kubeconfig", "namespace", "answers", "step", "building"} */
cJSON *guide_draft(bool sandbox);
bool guide_draft_is_in(const cJSON *draft, const Session *session);
/* Is the draft's cluster half built in the request's store? A draft whose cluster has been deleted is dropped. */
Error *guide_build_is_unfinished(Request *request, bool *out);
/* If the request's store is the local one, makes it the default, unless the settings name one: a cluster's kubeconfig
 * is likely to become the current one, and it does not hold the cluster's objects. */
void guide_remember_store(Request *request);
/* The cluster in the local store whose API is at this URL. *name stays null if there is none. */
Error *guide_local_cluster_at(const char *server, char **name);
