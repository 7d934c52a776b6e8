/* The one error type. Anything fallible returns Error *, null on success. The kind is set where the
 * failure happens, each caller adds what it was doing, and only the top shows it. */
#pragma once

#include <glib.h>

typedef enum {
	ERR_INVALID,     /* bad usage or input; exit status 2 */
	ERR_FAILED,      /* refused by a server or a safety rule; trying again changes nothing */
	ERR_DENIED,      /* bad credentials, a missing permission, or --read-only */
	ERR_NOT_FOUND,   /* this one thing is proven absent */
	ERR_NO_KIND,     /* the store does not serve the kind */
	ERR_EXISTS,      /* the name is taken */
	ERR_CONFLICT,    /* changed since it was read */
	ERR_UNAVAILABLE, /* unreachable, overloaded or timed out: a write may or may not have happened */
	ERR_WAITING,     /* not yet; the message says for what */
	ERR_CONSENT,     /* a risky step that the operator has not allowed */
	ERR_CANCELLED,   /* the operator said no, or the program is stopping */
} ErrorKind;

typedef struct {
	ErrorKind kind;
	char *message;      /* outermost first: "Bucket: create logs: HTTP 503" */
	int http_status;    /* 0 unless a server answered */
	int retry_after_ms; /* when another try is worth while; 0 leaves it to the caller */
	int silent_ms;      /* how long a server that has stopped answering had said nothing; else 0 */
} Error;

[[nodiscard]] Error *error_new(ErrorKind kind, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
/* Takes err, prefixes its message and keeps its kind. Null passes through. */
[[nodiscard]] Error *error_wrap(Error *err, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
/* Takes err and appends a sentence that says what to do about it. Null passes through. */
[[nodiscard]] Error *error_hint(Error *err, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
/* Takes err and sets retry_after_ms. Null passes through. */
[[nodiscard]] Error *error_retry_after(Error *err, int ms);
/* Takes gerror. */
[[nodiscard]] Error *error_from_glib(ErrorKind kind, GError *gerror);
/* Takes err, and gives null in its place if it is of this kind. */
[[nodiscard]] Error *error_ignore(Error *err, ErrorKind kind);
[[nodiscard]] Error *error_copy(const Error *err);

bool error_is(const Error *err, ErrorKind kind);
/* True when time alone may fix it: conflict, unavailable, waiting. */
bool error_retryable(const Error *err);
void error_free(Error *err);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Error, error_free)

/* Returns from the caller if the call fails. */
#define TRY(call)                                                                                                      \
	do {                                                                                                               \
		Error *try_error_ = (call);                                                                                    \
		if (try_error_)                                                                                                \
			return try_error_;                                                                                         \
	} while (0)
