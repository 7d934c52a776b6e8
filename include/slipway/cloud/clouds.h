/* What a process knows of the clouds: their addresses, its own tokens, and each account's rate limits and listing.
 * Any thread may use a Clouds; a Cloud is a light handle for one thread at a time. */
#pragma once

#include <slipway/base/gate.h>
#include <slipway/base/json.h>

typedef struct Clouds Clouds;
typedef struct Cloud Cloud;

typedef enum { CLOUD_LINODE, CLOUD_CLOUDSCALE, CLOUD_COUNT } CloudId;

typedef struct {
	CloudId id;
	const char *name, *title; /* "linode", "Linode" */
	const char *currency;     /* for text_money */
} CloudInfo;
const CloudInfo *cloud_about(CloudId id);

/* With a sandbox URL every cloud is that one, and no real token, file or variable is read. It does no I/O. */
Clouds *clouds_new(const char *sandbox_url);
void clouds_free(Clouds *clouds);
/* Has this process a token of its own? If not, ERR_DENIED says where to put one. It touches no network. */
Error *clouds_check_token(Clouds *clouds, CloudId id);
/* The same, giving the token, which lives as long as the Clouds. */
Error *clouds_own_token(Clouds *clouds, CloudId id, const char **out);

/* A null token means the process's own. Borrows gate, which every write passes; with null it only reads. It touches
 * no network. Handles on one token share its rate limits and listing. */
Error *cloud_open(Clouds *clouds, CloudId id, const char *token, Gate *gate, Cloud **out);
/* A handle with no token, for what a cloud tells anyone, such as prices. It gives up within seconds. */
Error *cloud_open_public(Clouds *clouds, CloudId id, Cloud **out);
void cloud_free(Cloud *cloud);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cloud, cloud_free)
const CloudInfo *cloud_info(const Cloud *cloud);
/* Names the address and token without revealing the token. It lives as long as the Clouds. */
const char *cloud_fingerprint(const Cloud *cloud);

/* "/linode/instances/%s/boot" with each argument, a string, escaped. The list ends with null. The caller frees it. */
char *cloud_path_build(const char *pattern, const char *const *arguments);
#define CLOUD_PATH(pattern, ...) cloud_path_build(pattern, (const char *const[]){ __VA_ARGS__, nullptr })

/* The cloud's own API; paths start after its version. No call sleeps, and errors carry the cloud's own words:
 *   ERR_NOT_FOUND    404, which proves absence only in this account
 *   ERR_EXISTS       the label is taken
 *   ERR_WAITING      not done, for a rate limit or a busy resource; retry_after_ms is set
 *   ERR_UNAVAILABLE  no answer or 5xx: a write may have happened, so look before repeating it
 *   ERR_DENIED, ERR_FAILED  the token or the request was refused */
Error *cloud_get(Cloud *cloud, const char *path, cJSON **out);
/* Every page, as one JSON list. filter may be null; it is Linode's X-Filter, or cloudscale's tags as a map. */
Error *cloud_list(Cloud *cloud, const char *path, const cJSON *filter, cJSON **out);
/* method is "POST", "PUT", "PATCH" or "DELETE"; the text describes it for the gate. body and out may be null. In a
 * dry run the reply is the body with a made-up id, and later reads through this handle see what was planned. */
Error *cloud_write(Cloud *cloud, const char *method, const char *path, const cJSON *body, cJSON **out, const char *fmt,
                   ...) G_GNUC_PRINTF(6, 7);
