/* What an account holds, in the same terms on every cloud. */
#pragma once

#include <slipway/cloud/clouds.h>

typedef enum {
	ITEM_BALANCER,
	ITEM_INSTANCE,
	ITEM_FIREWALL,
	ITEM_ADDRESS, /* reserved or floating */
	ITEM_VOLUME,
	ITEM_VPC,
	ITEM_PLACEMENT_GROUP,
	ITEM_BUCKET,
	ITEM_STORAGE_KEY,
	ITEM_NETWORK,
	ITEM_TYPE_COUNT,
} ItemType;

/* One cloud resource. Immutable, and counted. No string is null. */
typedef struct {
	CloudId cloud;
	ItemType type;
	const char *id; /* a number, a UUID, an address, or a bucket's "REGION/LABEL" */
	const char *label, *region, *status;
	const char *address, *address6; /* where it is reached */
	const char *private_address;    /* an instance's; its two above are then public */
	const char *reverse_dns;        /* an address's */
	const char *plan;               /* its type or flavor */
	const char *const *tags;        /* ends with null; cloudscale's read "key:value" */
	const char *const *attached;    /* ids of what it guards, serves or holds; ends with null */
	unsigned rules_digest;          /* changes with a firewall's rules */
	int size_gb;
	int64_t created; /* Unix seconds, or 0 */
	cJSON *raw;      /* the cloud's reply; null in the shared listing, which keeps only the fields above */
} Item;

Item *item_ref(const Item *item);
void item_unref(Item *item);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Item, item_unref)

/* The cloud's word for the type, such as "NodeBalancer"; null when it has no such thing. */
const char *item_noun(CloudId cloud, ItemType type);
typedef struct {
	char text[160];
} ItemText;
/* "NodeBalancer 4101 (harbour-1a2b3c4d)". The text lasts to the end of the expression or the variable. */
ItemText item_text(const Item *item);

/* The tags that mark what slipway made, each followed by a UID. */
#define TAG_OWNER "slipway-owner:"
#define TAG_STORE "slipway-store:"
bool item_has_tag(const Item *item, const char *tag);
/* What follows the prefix in the first tag that has it, or null. */
const char *item_tag_value(const Item *item, const char *prefix);
/* The UID of the object that it was made for, by our tag or by upstream's bare one; or null. */
const char *item_owner(const Item *item);
/* "NAME-1a2b3c4d", made to fit every cloud's rules for a label of at most `limit` bytes. The caller frees it. */
char *item_label(const char *name, const char *uid, size_t limit);

/* Does the cloud refuse a second one with the same label? Then repeating a create cannot duplicate it. */
bool item_label_is_unique(CloudId cloud, ItemType type);
/* Could a create with this body have made it, going by its label or address family? */
bool item_answers(const Item *item, const cJSON *body);
/* An id that is a JSON number or string, as text; "" for none. The caller frees it. */
char *id_text(const cJSON *value);

/* Fresh reads, which also correct the shared listing. Arrays hold Item *, and unref them when freed. */
Error *item_get(Cloud *cloud, ItemType type, const char *id, Item **out);
Error *items_tagged(Cloud *cloud, ItemType type, const char *tag, GPtrArray **out);
/* Posts the cloud's own body, with these tags (ending with null) added to any that it has. */
Error *item_create(Cloud *cloud, ItemType type, const cJSON *body, const char *const *tags, Item **out);
/* Replaces its tags. */
Error *item_retag(Cloud *cloud, const Item *item, const char *const *tags, Item **out);
/* Deletes it, and succeeds only once a read says that it is gone; until then ERR_WAITING. It asks for no proof. */
Error *item_delete(Cloud *cloud, const Item *item);

constexpr int LISTING_AGE_MS = 60'000;
/* The account's shared listing of one type, which is read again first if it is older than max_age_ms. Callers that
 * come during a read share it. A type that the cloud lacks is empty. out may be null. */
Error *inventory_list(Cloud *cloud, ItemType type, int64_t max_age_ms, GPtrArray **out);

/* These three never wait. They give what was last listed, with this process's own changes since. */
GPtrArray *inventory_peek(Cloud *cloud, ItemType type);
Item *inventory_find(Cloud *cloud, ItemType type, const char *id);
GPtrArray *inventory_owned_by(Cloud *cloud, ItemType type, const char *uid);

/* Reads the prices for a type, once for the life of the process. */
Error *prices_load(Cloud *cloud, ItemType type);
/* A month's cost in the cloud's currency, without waiting: 0 if free, negative if unknown or not yet loaded. */
double price_of(Cloud *cloud, ItemType type, const char *plan, const char *region);
double item_monthly(Cloud *cloud, const Item *item);
