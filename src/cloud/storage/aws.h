/* Signed requests to S3 and IAM, and their XML replies. */
#pragma once

#include <slipway/base/gate.h>
#include <slipway/base/json.h>
#include <slipway/base/util.h>

typedef struct Aws Aws;

typedef struct {
	const char *url, *region, *service; /* "https://s3.example.org", "us-east-1", "s3" or "iam" */
	const char *access_key, *secret_key;
	const char *session_token, *ca_pem; /* optional */
	Gate *gate;
} AwsOptions;

/* Copies the options, and borrows the gate. */
Aws *aws_new(const AwsOptions *options);
void aws_free(Aws *aws);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aws, aws_free)

typedef struct {
	const char *method; /* Null is GET */
	const char *bucket, *key;
	/* A name, its value, and so on, sorted by name and ending with null. A null value leaves the name out. IAM gets
	 * them as a form. */
	const char *const *query;
	const char *body;   /* XML */
	const char *action; /* describes a write for the gate; null for a read */
	const char *root;   /* if set, a reply with any other root element is an error */
} AwsCall;
#define AWS_QUERY(...) ((const char *const[]){ __VA_ARGS__, nullptr })
#define AWS_CALL(aws, out, ...) aws_call(aws, &(const AwsCall){ __VA_ARGS__ }, out)

/* Gives the reply's root element as xml_parse does; *out stays null in a dry run's write, and out may be null.
 * ERR_NOT_FOUND and ERR_EXISTS come from the reply's code, never from its status alone. */
Error *aws_call(Aws *aws, const AwsCall *call, cJSON **out);

/* The root element as a map with one member. An element is its text, or a map of its children, in which a name may
 * repeat: walk it with JSON_EACH. Attributes are dropped. Null if it is not XML. */
cJSON *xml_parse(const char *text, size_t length);

/* contents.c */
Error *s3_holds_anything(Aws *s3, const char *bucket, bool *out);
/* Deletes objects, versions and uploads for some seconds. ERR_WAITING if more are left. */
Error *s3_empty(Aws *s3, const char *bucket);
