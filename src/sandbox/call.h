/* One request and its reply, apart from the connection that carried them. */
#pragma once

#include "state.h"

typedef struct {
	char *method, *path;
	cJSON *query, *headers; /* strings by name; header names are in lower case */
	GString *text;
	cJSON *body; /* an empty object when there is no text; null when the text is not a JSON object */

	const char *token;   /* a digest of the bearer token, or null */
	const char *account; /* Null when the token is missing or refused */
	const char *scopes;
	bool direct;    /* made through the control API */
	GString *place; /* where in the body a nested resource is being read, such as "configs[0]." */

	int status;
	cJSON *errors; /* [{reason, field}]; with any, the request's changes are undone */
	cJSON *reply, *reply_headers;
	GString *reply_text; /* sent when there is no JSON reply */
} Call;

Call *call_new(const char *method, const char *path);
void call_free(Call *call);
/* Parses the body and looks up the token, once the request is whole. */
void call_prepare(Call *call);
bool call_is(const Call *call, const char *method);
bool call_writes(const Call *call);

/* These return false, so that a handler can return them. refuse gives status 400; field may be null. */
bool refuse(Call *call, const char *field, const char *fmt, ...) G_GNUC_PRINTF(3, 4);
bool refuse_with(Call *call, int status, const char *reason);
/* These take the reply, and return true. */
bool reply_json(Call *call, cJSON *reply);
bool reply_text(Call *call, const char *content_type, GString *text);
/* Replies with the bytes that the text encodes. */
bool reply_base64(Call *call, const char *encoded);
/* Replies with {errors}. */
void reply_errors(Call *call);
void reply_header(Call *call, const char *name, cJSON *value);

/* Tokens are kept and compared only in this form. */
const char *token_digest(const char *token);
/* What follows prefix, if path is that or goes on with "/"; the slash is skipped. Otherwise null. */
const char *path_after(const char *path, const char *prefix);
