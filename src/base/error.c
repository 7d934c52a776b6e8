#include <slipway/base/error.h>

Error *error_new(ErrorKind kind, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	Error *err = g_new0(Error, 1);
	err->kind = kind;
	err->message = g_strdup_vprintf(fmt, args);
	va_end(args);
	return err;
}

static Error *reword(Error *err, const char *first, const char *separator, const char *second)
{
	char *message = g_strconcat(first, separator, second, nullptr);
	g_free(err->message);
	err->message = message;
	return err;
}

Error *error_wrap(Error *err, const char *fmt, ...)
{
	if (!err)
		return nullptr;
	va_list args;
	va_start(args, fmt);
	g_autofree char *context = g_strdup_vprintf(fmt, args);
	va_end(args);
	return reword(err, context, ": ", err->message);
}

Error *error_hint(Error *err, const char *fmt, ...)
{
	if (!err)
		return nullptr;
	va_list args;
	va_start(args, fmt);
	g_autofree char *hint = g_strdup_vprintf(fmt, args);
	va_end(args);
	return reword(err, err->message, g_str_has_suffix(err->message, ".") ? " " : ". ", hint);
}

Error *error_retry_after(Error *err, int ms)
{
	if (err)
		err->retry_after_ms = ms;
	return err;
}

Error *error_from_glib(ErrorKind kind, GError *gerror)
{
	Error *err = error_new(kind, "%s", gerror->message);
	g_error_free(gerror);
	return err;
}

Error *error_ignore(Error *err, ErrorKind kind)
{
	if (!error_is(err, kind))
		return err;
	error_free(err);
	return nullptr;
}

Error *error_copy(const Error *err)
{
	if (!err)
		return nullptr;
	Error *copy = g_memdup2(err, sizeof *err);
	copy->message = g_strdup(err->message);
	return copy;
}

bool error_is(const Error *err, ErrorKind kind)
{
	return err && err->kind == kind;
}

bool error_retryable(const Error *err)
{
	return error_is(err, ERR_CONFLICT) || error_is(err, ERR_UNAVAILABLE) || error_is(err, ERR_WAITING);
}

void error_free(Error *err)
{
	if (!err)
		return;
	g_free(err->message);
	g_free(err);
}
