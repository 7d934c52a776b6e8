/* The parts of the cloud clients: what they share, and the Driver in which each cloud differs. */
#pragma once

#include <slipway/base/http.h>
#include <slipway/base/util.h>
#include <slipway/cloud/provider.h>

/* What a dry run gives for an address that the cloud would choose. */
#define PLANNED_ADDRESS "NEW-IPV4"
#define PLANNED_ADDRESS6 "NEW::IPV6"

typedef struct {
	char *origin, *version; /* "https://api.linode.com", "v4" */
	char *token, *ca_pem;   /* either may be null */
} Settings;

/* The first row that fits a request counts it, and the last fits all. The server's headers correct the figures. */
typedef struct {
	const char *methods, *prefix; /* Null fits any */
	bool whole_path, lists_only;
	int limit, window_s;
} RateRule;

/* Where an Item's fields are in the cloud's reply. In the paths of lists, "[]" stands for each element. */
typedef struct {
	const char *noun, *path;
	const char *id, *id_scope; /* with no id it is the address; id_scope, if set, precedes it with a slash */
	const char *region, *plan, *size;
	const char *addresses[2], *attached[2];
	const char *prices; /* the catalogue, if there is one */
	bool free, untagged, unfiltered, unique_label;
} Shape;

typedef struct {
	CloudInfo info;
	const char *version, *token_hint;
	const char *update;                        /* the method that changes a resource */
	const char *label, *created, *reverse_dns; /* paths that all its resources share */
	const RateRule *rates;
	bool delays_deletions; /* it answers 400 while the thing is still being made, or its users are still going */
	Shape shapes[ITEM_TYPE_COUNT];
	Error *(*configure)(Settings *settings);
	Error *(*list)(Cloud *cloud, const char *path, const cJSON *filter, cJSON *into);
	/* Adds the cloud's words for a refusal, and may refine its kind. body may be null. */
	void (*explain)(const HttpReply *reply, const cJSON *body, GString *words, ErrorKind *kind);
	/* Makes a create's body look like its reply, and gives its id. */
	char *(*plan)(const char *path, cJSON *body, int serial);
	void (*add_tag)(cJSON *body, const char *tag);
	cJSON *(*tag_filter)(const char *tag);
	/* The catalogue's id for a plan. Optional. */
	const char *(*price_id)(ItemType type, const char *plan);
} Driver;

extern const Driver linode_driver, cloudscale_driver;
extern const Provider linode_provider, cloudscale_provider;

constexpr int MAX_RATE_RULES = 8;

typedef struct {
	int limit, remaining, in_flight;
	int64_t reset_ms;
} Allowance;

typedef struct Shelf Shelf;

/* What all handles on one token share. */
typedef struct {
	const Driver *driver;
	const Settings *settings;
	char *authorization, *fingerprint;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t listed;
	Allowance allowances[MAX_RATE_RULES];
	Shelf *shelves[ITEM_TYPE_COUNT];
	cJSON *prices[ITEM_TYPE_COUNT];
} Login;

struct Cloud {
	Login *login;
	const Driver *driver;
	Gate *gate;
	cJSON *planned; /* in a dry run: by path, {"made"}, {"changed"} or {"gone"} */
};

/* Then no real variable or file may be read. */
bool clouds_are_sandbox(const Clouds *clouds);

/* Splits a URL into settings->origin and its path, which the caller frees. `name` says where it was set. */
Error *settings_set_url(Settings *settings, const char *name, const char *url, char **path);

/* A GET that counts as a listing. header may be null. */
Error *cloud_get_page(Cloud *cloud, const char *path, const char *header, cJSON **out);
/* A GET that also gives the token's OAuth scopes, or null if the reply names none. The caller frees them. */
Error *cloud_get_with_scopes(Cloud *cloud, const char *path, cJSON **out, char **scopes);

/* In a dry run, has later reads of the path give this, as the result of a write elsewhere. Takes resource. */
void plan_side_effect(Cloud *cloud, const char *path, cJSON *resource);

/* Takes one request's worth, or says when to come back. Give it back to rate_settle; reply may be null. */
Error *rate_take(Cloud *cloud, const char *method, const char *path, bool listing, Allowance **out);
/* Gives the time until the window ends. */
int rate_settle(Cloud *cloud, Allowance *allowance, const HttpReply *reply);

/* Takes raw. */
Item *item_parse(const Driver *driver, ItemType type, cJSON *raw);
Item *item_without_raw(const Item *item);
GPtrArray *items_new();
Error *items_read(Cloud *cloud, ItemType type, const cJSON *filter, GPtrArray **out);

/* Corrects the shared listing; a null item is gone. A dry run's handle corrects nothing. */
void shelf_correct(Cloud *cloud, ItemType type, const char *id, const Item *item);
/* The listed instance in that region that has this private address, or null. */
Item *instance_at(Cloud *cloud, const char *region, const char *address);
void shelf_free(Shelf *shelf);

const Driver *driver_of(CloudId id);
