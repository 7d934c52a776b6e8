/* What the guide's parts share. */
#pragma once

#include <slipway/operations/guide.h>

#define EVERYONE "everyone"
#define NONE "none"

/* What differs between the clouds. */
typedef struct {
	const char *templates, *cluster_kind, *machine_template_kind;
	const char *token_key, *token_found_in, *token_help;
	const char *region, *plan; /* the defaults, where the catalogue has them */
	const char *ssh_user;
} GuideCloud;

typedef struct {
	Request *request;
	const GuideFace *face; /* Null with no screen */
	CloudId cloud;
	char *namespace;
	char *token;
	Cloud *account;        /* these two are null until a token is accepted */
	cJSON *catalogue;      /* see catalogue_read */
	cJSON *answers;        /* by key, all as text; a list is joined by commas */
	cJSON *begun;          /* the answers that an unfinished build was begun with, or null */
	char *kubeconfig_path; /* Null: a new file beside the usual ones */
} Guide;

/* guide.c */
Guide *guide_new(Request *request, const GuideFace *face, CloudId cloud);
void guide_free(Guide *guide);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guide, guide_free)
const GuideCloud *guide_cloud(const Guide *guide);
bool guide_in_sandbox(const Guide *guide);
/* "" until there is one. */
const char *guide_answer(const Guide *guide, const char *key);
int guide_count(const Guide *guide, const char *key);
bool guide_has_addon(const Guide *guide, const char *addon);
Ref guide_cluster(const Guide *guide);
/* ERR_NO_KIND unless slipway itself would run the cluster in this store. */
Error *guide_check_store(const Guide *guide);
/* Checks the token, reads the catalogue with it, and gives a default to each question that has no answer. */
Error *guide_sign_in(Guide *guide, const char *token);
/* The one that the cloud's own tools would use, or null. */
const char *guide_found_token(const Guide *guide);
/* A path as it is typed, made absolute. The caller frees it. */
char *guide_expand_path(const char *path);

/* questions.c */
typedef struct {
	const char *key, *label; /* in an answers file, and in the review */
	const char *title, *help;
	char *(*fallback)(const Guide *guide);
	/* Gives the answer in its usual spelling, or ERR_INVALID. */
	Error *(*check)(const Guide *guide, const char *text, char **value);
	cJSON *(*choices)(const Guide *guide); /* Null for text */
	bool (*skipped)(const Guide *guide);
	void (*warn)(const Guide *guide, Doc *help); /* may be null */
	bool open_ended, several;
	bool in_place; /* a half-built cluster can take another answer */
} GuideQuestion;
/* Ends with a row of zeros. */
extern const GuideQuestion guide_questions[];
/* Checks the text, and takes it as the answer. */
Error *guide_take(Guide *guide, const GuideQuestion *question, const char *text);
void guide_fill_defaults(Guide *guide);
cJSON *guide_choice(const char *value, const char *label, const char *note);

/* access.c: the SSH key, and who may reach the API. */
char *default_ssh_key(const Guide *guide), *default_allow(const Guide *guide);
Error *check_ssh_key(const Guide *guide, const char *text, char **value);
Error *check_allow(const Guide *guide, const char *text, char **value);
cJSON *ssh_key_choices(const Guide *guide), *allow_choices(const Guide *guide);
void warn_of_open_default(const Guide *guide, Doc *help);

/* summary.c. "$82 a month" with these answers, or what is billed where no prices are known. The caller frees them. */
char *guide_cost(const Guide *guide, const cJSON *answers);
char *guide_plan_price(const Guide *guide, const char *plan);
void guide_summarize(const Guide *guide, Doc *doc);
Error *guide_confirm(const Guide *guide);

/* manifests.c. A JSON list, with no secret in it. */
Error *guide_manifests(const Guide *guide, cJSON **out);
/* "NAME-credentials" and so on, interned. */
const char *guide_part_name(const Guide *guide, const char *suffix);
/* The credentialsRef Secret, marked as unfinished. */
cJSON *guide_secret(const Guide *guide);

/* draft.c. Until a build ends, its Secret carries the answers that it was begun with. */
#define ANNOTATION_UNFINISHED "slipway.dev/unfinished-answers"
Error *draft_save(const Guide *guide, int step, bool building);
/* If it is about that cluster. */
void draft_drop(const Session *session, const char *name);
/* Takes up the unfinished build of the cluster that the answers name, if there is one: sets begun and token. */
Error *guide_recall(Guide *guide);

/* build.c. A failure names its step. */
Error *guide_build(Guide *guide);
Error *guide_remove(Guide *guide);
/* Does building with the present answers have to begin by removing what was made? */
bool guide_must_start_over(const Guide *guide);

/* ending.c. Writes the kubeconfig, marks the build finished, and says what comes next. */
Error *guide_finish(Guide *guide, Doc *doc);
/* "slipway", with the flags that lead to this cluster whichever kubeconfig is current. The caller frees it. */
char *guide_invocation(const Guide *guide);
