/* One request and its reply, as a libcurl easy handle. */
#pragma once

#include <slipway/base/http.h>

#include <curl/curl.h>

typedef struct {
	const HttpRequest *request;
	char *origin; /* "https://host:port" */
	CURL *easy;
	struct curl_slist *headers, *route;
	HttpReply *reply;
	Error *error;
	int64_t heard_ms; /* when it began, or anything last arrived */
	int sends;
	char detail[CURL_ERROR_SIZE];
} Exchange;

/* Borrows request. The exchange must not move, and needs exchange_close even if this fails. */
Error *exchange_open(Exchange *exchange, const HttpRequest *request);
/* Sets exchange->error from libcurl's result, unless it is set. */
void exchange_settle(Exchange *exchange, CURLcode code);
void exchange_close(Exchange *exchange);
