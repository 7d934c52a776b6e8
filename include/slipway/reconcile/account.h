/* An object's cloud account, and what the object provably owns there. Every step that makes, finds or deletes a cloud
 * resource goes through here, so the rules of proof are written once:
 *   ownership is our tag, or an id that this object records, and no other does, on a resource with upstream's marks;
 *   absence is proven only under the token that last saw the object's resources. */
#pragma once

#include <slipway/cloud/inventory.h>
#include <slipway/engine/engine.h>

/* Set before the Secret is let go, to the object's UID: everything in the cloud is confirmed gone. */
#define ANNOTATION_CLEANED "slipway.dev/cleaned"
#define ANNOTATION_FINGERPRINT "slipway.dev/token-fingerprint"
/* On a Cluster, its own UID: the operator adopted this very object, and with it resources that bear an earlier UID. */
#define ANNOTATION_ADOPTED "slipway.dev/adopted"
/* Ids for which upstream has no field. Each is "" from just before the resource is made. */
#define ANNOTATION_OWN_FIREWALL "slipway.dev/firewall-id"
#define ANNOTATION_OWN_ADDRESS "slipway.dev/address-id"

/* False for a kind that lives in no cloud. */
bool kind_cloud(const char *kind, CloudId *out);
bool kind_is_infrastructure_cluster(const char *kind);

typedef struct {
	Cloud *cloud;
	char *source; /* "Secret shop/linode", "the Linode provider's Secret", "slipway's own token" */
	Ref *secret;  /* the credentialsRef that was followed, or null */
	bool certain; /* it is the account that made the object's resources, so a 404 proves absence */
} Account;

/* By `token` unless null ("" is our own); else the object's credentialsRef; else a machine's cluster's; else, for an
 * observed object, its controller's Secret; else our own token. It reads the store, and not the cloud. A Secret that is
 * named but missing is ERR_NOT_FOUND. gate is as for cloud_open. */
Error *account_open(Engine *engine, Store *store, Gate *gate, const cJSON *object, const char *token, Account **out);
void account_free(Account *account);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Account, account_free)
/* The account of pass->object, opened once and borrowed for the pass. */
Error *pass_account(Pass *pass, Account **out);
Error *pass_cloud(Pass *pass, Cloud **out);

/* For Reconciler.old_finalizers: what the Linode provider put on each of its kinds before v0.4.0. */
extern const char *const linode_old_finalizers[];
/* For Reconciler.can_serve. */
Error *account_can_serve(Engine *engine, const cJSON *object);
/* Include it first in a table: it holds the object's own credentialsRef Secret by a finalizer, and lets go last. */
extern const Step account_steps[];
/* That finalizer, "KIND.GROUP/NAMESPACE.NAME", cut short after the slash if need be. The caller frees it. */
char *secret_finalizer(Ref user);
constexpr int LONGEST_FINALIZER_NAME = 63;

typedef void AccountFn(Account *account, const GPtrArray *entries, void *data);
/* Groups cache entries by account, reading each Secret once, and calls `each` for every group. Entries whose account
 * cannot be opened go to `troubles`, unless null, which takes a UID (g_free) and an Error *. For surveys and tables. */
void accounts_each(Engine *engine, Gate *gate, const GPtrArray *entries, AccountFn *each, void *data,
                   GHashTable *troubles);

/* The id of the resource of this type that the object records, or null. The caller frees it. */
char *recorded_id(const cJSON *object, ItemType type);
/* Every path that recorded_id reads, for entry_pick; ends with null. */
extern const char *const recorded_id_paths[];

typedef struct {
	GPtrArray *owned; /* Item *, proven; the recorded one comes first */
	Item *unproven;   /* the recorded one, if it exists and is not proven */
	char *doubt;      /* why not: "NodeBalancer 4101 (edge) bears another UID" */
	char *missing;    /* the recorded id, if this account does not have it */
} Holding;
void holding_free(Holding *holding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Holding, holding_free)

/* What the object has of one type, by its recorded id and by its tag, from fresh reads. */
Error *holding_read(Account *account, Store *store, const cJSON *object, ItemType type, Holding **out);
/* The same for pass->object. Going forwards it uses the shared listing where that is safe, unless pass->requested;
 * Item.raw may then be null. It records the token's fingerprint when something is seen, so it may pass_patch. */
Error *owned_find(Pass *pass, ItemType type, Holding **out);
/* Call it when owned_find found nothing. It adds the owner's, the store's and upstream's tags to the cloud's own body,
 * whose label should come from item_label. It refuses unless absence is proven, and may pass_patch. If an earlier
 * call did make the resource, that one is given. */
Error *owned_create(Pass *pass, ItemType type, const cJSON *body, Item **out);
/* Tags it as this object's, in place of any other owner. It asks for no proof. */
Error *owned_tag(Pass *pass, const Item *item, Item **out);
bool cluster_was_adopted(const cJSON *cluster);
/* The same for a recorded resource that is unproven: with consent, or once its cluster was adopted. */
Error *owned_take_over(Pass *pass, const Item *item, Item **out);
/* A whole cleanup step: deletes all that the object owns of this type, and succeeds once it is confirmed gone. An
 * unproven owner or absence needs consent, as does anything in a cluster whose balancer bears another UID. */
Error *owned_delete(Pass *pass, ItemType type);
/* For an object that records several of a type: the same, with this id as the recorded one, or "" for none. */
Error *owned_delete_by_id(Pass *pass, ItemType type, const char *id);
