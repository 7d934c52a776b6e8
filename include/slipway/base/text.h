/* Text that is safe to show, and digests of it. The caller frees each result. */
#pragma once

#include <slipway/base/error.h>

/* Valid UTF-8 on one line: control and bidirectional characters become visible escapes, such as "^[". */
char *text_sanitize(const char *text);
/* Masks PEM private keys, bootstrap tokens and whatever text_keep_secret was told. */
char *text_redact(const char *text);
/* Has text_redact mask this token from now on. Any thread may call it. */
void text_keep_secret(const char *secret);

/* Lower-case hex. */
char *text_sha256(const char *text);
/* Strict standard base64; line breaks are allowed. The result has a NUL after its end. */
Error *text_from_base64(const char *encoded, GString **out);
/* "$24", "$4.96", "CHF 30". currency is "USD" or "CHF". */
char *text_money(double amount, const char *currency);
/* The candidate that a mistyped word most likely meant, borrowed, or null. */
const char *text_nearest(const char *word, const char *const *candidates);
