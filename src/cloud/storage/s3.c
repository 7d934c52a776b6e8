/* Any S3 service that has IAM. A bucket's id is its name, and a key's holder is an IAM user. */
#include "../client/client.h"
#include "driver.h"

#include <slipway/base/asset.h>
#include <slipway/base/text.h>

#define DEFAULT_REGION "us-east-1"
#define POLICY_NAME "slipway"
#define IAM_VERSION "Version", "2010-05-08"
#define URL_PATTERN "^https?://([A-Za-z0-9._-]+|\\[[0-9A-Fa-f:]+\\])(:[0-9]{1,5})?/?$"
#define URL_WORDS "a URL with no path, such as https://s3.example.org"

static const Parameter parameters[] = {
	{ "endpoint", URL_PATTERN, URL_WORDS, .required = true }, { "iamEndpoint", URL_PATTERN, URL_WORDS },
	{ "region", "^[A-Za-z0-9_-]+$", "a region's name" },      { "cleanup", "^force$", "force" },
	{ PARAMETER_SECRET, "^[^/]+/[^/]+$", "NAMESPACE/NAME" },  {},
};

static const char *region_of(const Storage *storage)
{
	return json_get_str(storage->parameters, "region", DEFAULT_REGION);
}

/* A value saved with `echo` ends in a line break. Null when it is not set. */
static char *login_value(Clouds *clouds, const cJSON *login, const char *name)
{
	const char *value = login                        ? cJSON_GetStringValue(json_member(login, name))
	                    : clouds_are_sandbox(clouds) ? nullptr
	                                                 : g_getenv(name);
	return str_empty(value) ? nullptr : g_strstrip(g_strdup(value));
}

static Error *open_s3(Storage *storage, Clouds *clouds, const cJSON *login)
{
	const char *url = json_get_str(storage->parameters, "endpoint", "");
	if (!g_regex_match_simple(URL_PATTERN, url, G_REGEX_DOLLAR_ENDONLY, 0))
		return error_new(ERR_FAILED, "the parameter endpoint must be " URL_WORDS);
	g_autofree char *key = login_value(clouds, login, "AWS_ACCESS_KEY_ID");
	g_autofree char *secret = login_value(clouds, login, "AWS_SECRET_ACCESS_KEY");
	g_autofree char *session = login_value(clouds, login, "AWS_SESSION_TOKEN");
	if (str_empty(key) || str_empty(secret))
		return error_new(ERR_DENIED, login ? "it needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
		                                   : "no S3 login. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give "
		                                     "the class a " PARAMETER_SECRET);
	if (!g_regex_match_simple("^[!-9;-~]+$", key, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
		return error_new(ERR_DENIED, "AWS_ACCESS_KEY_ID holds a space, a colon or a character that is not ASCII");
	AwsOptions options = { url,
		                   region_of(storage),
		                   "s3",
		                   key,
		                   secret,
		                   session,
		                   cJSON_GetStringValue(json_member(login, "ca.crt")),
		                   storage->gate };
	storage->s3 = aws_new(&options);
	/* Amazon has one IAM for all regions. */
	bool amazon =
	    g_regex_match_simple("\\.amazonaws\\.com/?$", url, 0, 0) && !json_get(storage->parameters, "iamEndpoint");
	options.url = json_get_str(storage->parameters, "iamEndpoint", amazon ? "https://iam.amazonaws.com" : url);
	options.region =
	    g_regex_match_simple("//iam\\.amazonaws\\.com/?$", options.url, 0, 0) ? DEFAULT_REGION : options.region;
	options.service = "iam";
	storage->iam = aws_new(&options);
	g_autofree char *identity = g_strjoin("\n", url, options.url, key, nullptr), *digest = text_sha256(identity);
	storage->fingerprint = g_strndup(digest, 16);
	return nullptr;
}

static char *bucket_id(const cJSON *, const char *name)
{
	return g_strdup(name);
}

/* The name goes into a path and into a policy, where "*" would reach other buckets. */
static Error *check_name(const char *name)
{
	if (g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9._-]+$", name, G_REGEX_DOLLAR_ENDONLY, 0))
		return nullptr;
	return error_new(ERR_FAILED, "\"%s\" is not a bucket's name", name);
}

static cJSON *bucket_named(const Storage *storage, const char *name)
{
	return JSON_OBJECT({ "id", json_str(name) }, { "name", json_str(name) }, { "region", json_str(region_of(storage)) },
	                   { "endpoint", json_copy(json_get(storage->parameters, "endpoint")) });
}

/* Not HEAD, whose 404 has no body to tell it from a proxy's. */
static Error *find_bucket(Storage *storage, const char *id, cJSON **out)
{
	TRY(check_name(id));
	TRY(error_wrap(AWS_CALL(storage->s3, nullptr, .bucket = id, .query = AWS_QUERY("list-type", "2", "max-keys", "1"),
	                        .root = "ListBucketResult"),
	               "read bucket %s", id));
	*out = bucket_named(storage, id);
	return nullptr;
}

static Error *create_bucket(Storage *storage, const char *name, cJSON **out)
{
	TRY(check_name(name));
	g_autofree char *action = g_strdup_printf("create bucket %s", name);
	/* Amazon refuses to be told its first region. */
	g_autofree char *body = str_eq(region_of(storage), DEFAULT_REGION)
	                            ? nullptr
	                            : g_markup_printf_escaped("<CreateBucketConfiguration><LocationConstraint>%s"
	                                                      "</LocationConstraint></CreateBucketConfiguration>",
	                                                      region_of(storage));
	TRY(AWS_CALL(storage->s3, nullptr, "PUT", name, .body = body, .action = action));
	*out = bucket_named(storage, name);
	return nullptr;
}

/* It looks first, because SeaweedFS by default deletes a bucket with all that is in it. */
static Error *delete_bucket(Storage *storage, const cJSON *bucket, bool emptied)
{
	const char *name = json_get_str(bucket, "name", "");
	bool holds = false;
	if (!emptied)
		TRY(s3_holds_anything(storage->s3, name, &holds));
	if (holds)
		return bucket_not_empty(bucket);
	g_autofree char *action = g_strdup_printf("delete bucket %s", name);
	return AWS_CALL(storage->s3, nullptr, "DELETE", name, .action = action);
}

static Error *empty_bucket(Storage *storage, const cJSON *bucket, const char *)
{
	return s3_empty(storage->s3, json_get_str(bucket, "name", ""));
}

static cJSON *key_from(const cJSON *element, const char *holder)
{
	const char *id = json_get_str(element, "AccessKeyId", nullptr);
	return JSON_OBJECT({ "id", json_str(id) }, { "access_key", json_str(id) }, { "account", json_str(holder) },
	                   { "secret_key", json_str(json_get_str(element, "SecretAccessKey", nullptr)) });
}

static Error *list_keys(Storage *storage, const char *holder, const char *, cJSON *into)
{
	g_autofree char *marker = nullptr;
	do {
		g_autoptr(cJSON) reply = nullptr;
		Error *err =
		    AWS_CALL(storage->iam, &reply, .root = "ListAccessKeysResponse",
		             .query = AWS_QUERY("Action", "ListAccessKeys", "Marker", marker, "UserName", holder, IAM_VERSION));
		TRY(error_wrap(error_ignore(err, ERR_NOT_FOUND), "list the keys of %s", holder));
		const cJSON *result = json_get(reply, "ListAccessKeysResult");
		JSON_EACH(member, result, "AccessKeyMetadata")
			cJSON_AddItemToArray(into, key_from(member, holder));
		bool more = json_is(result, "IsTruncated", "true");
		const char *next = json_get_str(result, "Marker", "");
		if (more && (!*next || str_eq(next, marker)))
			return error_new(ERR_UNAVAILABLE, "the list of the keys of %s does not end", holder);
		str_replace(&marker, more ? g_strdup(next) : nullptr);
	} while (marker);
	return nullptr;
}

static Error *create_key(Storage *storage, const char *holder, const cJSON *bucket, bool writable, cJSON **out)
{
	g_autoptr(cJSON) policy = nullptr, reply = nullptr;
	TRY(template_fill(json_get(asset_yaml("cloud/storage/policy.yaml"), writable ? "read_write" : "read_only"), bucket,
	                  &policy));
	g_autofree char *document = json_print(policy), *create_user = g_strdup_printf("create IAM user %s", holder);
	g_autofree char *limit = g_strdup_printf("limit %s to bucket %s", holder, json_get_str(bucket, "name", ""));
	g_autofree char *create = g_strdup_printf("create a key for %s", holder);
	TRY(error_ignore(AWS_CALL(storage->iam, nullptr, .action = create_user,
	                          .query = AWS_QUERY("Action", "CreateUser", "UserName", holder, IAM_VERSION)),
	                 ERR_EXISTS));
	TRY(AWS_CALL(storage->iam, nullptr, .action = limit,
	             .query = AWS_QUERY("Action", "PutUserPolicy", "PolicyDocument", document, "PolicyName", POLICY_NAME,
	                                "UserName", holder, IAM_VERSION)));
	TRY(AWS_CALL(storage->iam, &reply, .action = create, .root = "CreateAccessKeyResponse",
	             .query = AWS_QUERY("Action", "CreateAccessKey", "UserName", holder, IAM_VERSION)));
	*out = key_from(json_get(reply, "CreateAccessKeyResult.AccessKey"), holder);
	return nullptr;
}

static Error *delete_key(Storage *storage, const cJSON *key)
{
	const char *id = json_get_str(key, "id", ""), *holder = json_get_str(key, "account", "");
	g_autofree char *action = g_strdup_printf("delete key %s of %s", id, holder);
	return AWS_CALL(storage->iam, nullptr, .action = action,
	                .query =
	                    AWS_QUERY("AccessKeyId", id, "Action", "DeleteAccessKey", "UserName", holder, IAM_VERSION));
}

/* Amazon keeps a user for as long as it has a policy. */
static Error *delete_user(Storage *storage, const char *holder)
{
	Error *err = AWS_CALL(storage->iam, nullptr, .root = "GetUserResponse",
	                      .query = AWS_QUERY("Action", "GetUser", "UserName", holder, IAM_VERSION));
	if (err)
		return error_wrap(error_ignore(err, ERR_NOT_FOUND), "read IAM user %s", holder);
	g_autofree char *policy = g_strdup_printf("delete the policy of %s", holder);
	g_autofree char *user = g_strdup_printf("delete IAM user %s", holder);
	TRY(error_ignore(AWS_CALL(storage->iam, nullptr, .action = policy,
	                          .query = AWS_QUERY("Action", "DeleteUserPolicy", "PolicyName", POLICY_NAME, "UserName",
	                                             holder, IAM_VERSION)),
	                 ERR_NOT_FOUND));
	return error_ignore(AWS_CALL(storage->iam, nullptr, .action = user,
	                             .query = AWS_QUERY("Action", "DeleteUser", "UserName", holder, IAM_VERSION)),
	                    ERR_NOT_FOUND);
}

const StorageDriver s3_storage = {
	.name = DRIVER_S3,
	.prefix = "",
	.class_parameters = parameters,
	.open = open_s3,
	.bucket_id = bucket_id,
	.find_bucket = find_bucket,
	.create_bucket = create_bucket,
	.delete_bucket = delete_bucket,
	.empty_bucket = empty_bucket,
	.keys = list_keys,
	.create_key = create_key,
	.delete_key = delete_key,
	.delete_holder = delete_user,
};
