/* The simulated clouds, for tests. docs/sandbox.md describes the control API that this wraps.
 *
 * JSON arguments are printf formats, written as for json_from. Results are borrowed, and last until the next reset or
 * stop. A refusal fails the test. Everything applies to the account of the token in use. */
#pragma once

#include "process.h"

#include <slipway/base/http.h>

#define SANDBOX_TOKEN "token-of-the-test-account"

/* After test_init. Starts a sandbox on a free port, points both clouds' URL variables at it and uses SANDBOX_TOKEN.
 * These three fit cmocka's setup and teardown; state may be null. */
int sandbox_start(void **state);
int sandbox_stop(void **state);
/* Forgets every account, token, fault and setting and the log, and uses SANDBOX_TOKEN again. */
int sandbox_reset(void **state);
/* Kills it with SIGKILL and starts it again on the same state and port. */
void sandbox_crash();
int sandbox_pid();
/* "http://127.0.0.1:PORT" */
const char *sandbox_address();

/* Sets LINODE_TOKEN and CLOUDSCALE_API_TOKEN. Each token is its own account; one starting with "invalid" is refused. */
void sandbox_use_token(const char *token);
/* Makes another token for this account. scopes is "*", "read_only", a list such as "linodes:read_write ips:read_only",
 * or null, which revokes the token. */
void sandbox_grant(const char *token, const char *scopes);

/* What someone does by hand, on a path such as "/v4/nodebalancers" or "/v1/servers". It is not logged, counted, limited
 * or faulted, and takes effect at once. A create may choose its id, and may leave out required fields:
 *   sandbox_post("/v4/linode/instances", "{'id': 7101, 'label': 'edge-1', 'private_ip': true}") */
const cJSON *sandbox_get(const char *path, ...) G_GNUC_PRINTF(1, 2);
const cJSON *sandbox_post(const char *path, const char *json, ...) G_GNUC_PRINTF(2, 3);
const cJSON *sandbox_put(const char *path, const char *json, ...) G_GNUC_PRINTF(2, 3); /* PATCH on cloudscale */
void sandbox_delete(const char *path, ...) G_GNUC_PRINTF(1, 2);
/* Formats a path for the calls above. */
const char *sandbox_path(const char *fmt, ...) G_GNUC_PRINTF(1, 2);
/* An ordinary client's request, which may be refused. header and body may be null. The caller frees *out. */
Error *sandbox_send(const char *method, const char *path, const char *header, const cJSON *body, HttpReply **out);

/* A list for each kind that the account holds: nodebalancers, configs, nodes, firewalls, devices, instances, ips,
 * reserved-ips, volumes, vpcs, placement-groups, buckets, keys; servers, networks, subnets, load-balancers, pools,
 * members, listeners, monitors, floating-ips. */
const cJSON *sandbox_dump();
int sandbox_count(const char *kind);
/* "instances/7101 nodebalancers/4101", or "" when the account is empty. */
const char *sandbox_leftovers();
/* The bytes that a machine was given, decoded from base64 but not unzipped. kind is "instances" or "servers". */
const GString *sandbox_user_data(const char *kind, const char *id);

/* Of every account: [{method, path, query, filter, body, status}], oldest first. Linode's paths all start "/v4/". */
const cJSON *sandbox_log();
/* Requests since the log was cleared: all of them, and those that are not GET or HEAD, refused or not. */
int sandbox_calls();
int sandbox_writes();
void sandbox_clear_log();

/* Which requests: method (or 'WRITE'), path (a glob), nth (the first match to hit; 1), times (1; -1 is for ever).
 * What happens: status (with reason, html, retry_after), drop, delay_ms or hold; 'after': true lets the request take
 * effect first, which is the default for drop alone.
 *   sandbox_fault("{'method': 'POST', 'path': '/v4/nodebalancers', 'drop': true}")
 *   sandbox_fault("{'nth': %d, 'hold': true, 'after': true}", n) */
void sandbox_fault(const char *json, ...) G_GNUC_PRINTF(1, 2);
void sandbox_clear_faults();
/* How many requests are held now. */
int sandbox_held();
/* Lets held requests go on; or, without proceed, closes their connections and does nothing more for them. */
void sandbox_release(bool proceed);

/* For every account: boot_ms and change_ms (0; setting either ends the waits under way), rate_limits (false),
 * forwarding (true), network_helper (true), quotas ({'reserved-ips': 0}). */
void sandbox_set(const char *json, ...) G_GNUC_PRINTF(1, 2);
/* Puts a loopback port in the place of a back end, "192.168.128.2:6443" or "*:6443". Port 0 undoes it. */
void sandbox_map_backend(const char *backend, int port);
