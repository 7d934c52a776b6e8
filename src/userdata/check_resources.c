/* Ignition's resources: URLs, hashes and what they say of each other. */
#include "formats.h"

#define HEX "0123456789abcdefABCDEF"

static const char *url_problem(const char *scheme, const char *url)
{
	g_autoptr(GString) bytes = nullptr;
	if (str_eq(scheme, "data"))
		return data_url_decode(url, &bytes);
	if (str_eq(scheme, "arn") &&
	    !g_regex_match_simple("^arn:[^:]+:s3:[^:]*:[^:]*:(accesspoint/.*/|(?!accesspoint/).*/)", url, G_REGEX_RAW, 0))
		return "expected the ARN of an S3 object";
	if ((str_eq(scheme, "s3") || str_eq(scheme, "arn")) &&
	    g_regex_match_simple("[?&]versionId=?(&|$)", url, G_REGEX_RAW, 0))
		return "versionId is empty";
	g_autofree char *host = nullptr;
	bool splits =
	    g_uri_split(url, G_URI_FLAGS_ENCODED, nullptr, nullptr, &host, nullptr, nullptr, nullptr, nullptr, nullptr);
	if (!splits || strpbrk(url, "\t\r\n") || (host && strpbrk(host, " {}|\\^`")))
		return "not a valid URL";
	return nullptr;
}

static void check_url(Checker *checker, const cJSON *node, const cJSON *rule)
{
	const char *scheme = g_uri_peek_scheme(node->valuestring);
	if (!rule_allows(checker, rule, "schemes", node, scheme ? scheme : ""))
		return;
	const char *problem = url_problem(scheme, node->valuestring);
	if (problem)
		report(checker, FINDING_ERROR, node, "%s", problem);
}

/* -1 unless it is a function's name, a dash and a digest of the right length. */
static int hash_type(const char *hash)
{
	int type = g_str_has_prefix(hash, "sha512-")   ? G_CHECKSUM_SHA512
	           : g_str_has_prefix(hash, "sha256-") ? G_CHECKSUM_SHA256
	                                               : -1;
	if (type < 0)
		return -1;
	const char *digest = strchr(hash, '-') + 1;
	return !digest[strspn(digest, HEX)] && (gssize)strlen(digest) == 2 * g_checksum_type_get_length(type) ? type : -1;
}

static void check_hash(Checker *checker, const cJSON *node, const cJSON *)
{
	int type = hash_type(node->valuestring);
	if (type < 0)
		report(checker, FINDING_ERROR, node, "expected sha512- and 128 hex digits, or sha256- and 64");
	else if (type == G_CHECKSUM_SHA256 && checker->version < 3.1)
		report(checker, FINDING_ERROR, node, "sha256 needs version 3.1.0 or later");
}

/* The bytes that a machine would end up with, where the configuration itself holds them. */
static GString *embedded_contents(Checker *checker, const cJSON *resource)
{
	const char *source = json_get_str(resource, "source", ""), *contents = json_get_str(resource, "inline", nullptr);
	g_autoptr(GString) bytes = nullptr;
	if (contents && !checker->is_json)
		return g_string_new(contents);
	if (!g_str_has_prefix(source, "data:") || data_url_decode(source, &bytes) ||
	    !json_is(resource, "compression", "gzip"))
		return g_steal_pointer(&bytes);
	GString *unpacked = nullptr;
	g_autoptr(Error) err = gzip_unpack(bytes, &unpacked);
	if (err)
		report(checker, FINDING_WARNING, json_get(resource, "compression"), "%s, which would stop the boot",
		       err->message);
	return unpacked;
}

static void check_digest(Checker *checker, const cJSON *hash, const GString *contents)
{
	int type = hash_type(json_get_str(hash, "", ""));
	if (type < 0)
		return;
	g_autofree char *digest = g_compute_checksum_for_data(type, (const guchar *)contents->str, contents->len);
	if (g_ascii_strcasecmp(strchr(hash->valuestring, '-') + 1, digest) != 0)
		report(checker, FINDING_WARNING, hash, "not the digest of the unpacked contents, which would stop the boot");
}

static void check_resource(Checker *checker, const cJSON *node, const cJSON *)
{
	const cJSON *hash = json_get(node, "verification.hash"), *headers = json_get(node, "httpHeaders");
	const char *scheme = g_uri_peek_scheme(json_get_str(node, "source", ""));
	g_autoptr(GString) contents = embedded_contents(checker, node);
	if (contents)
		check_digest(checker, hash, contents);
	else if (hash && !json_get(node, "source") && checker->version >= 3)
		report(checker, FINDING_ERROR, hash, "needs a source as well");
	if (cJSON_IsRaw(json_get(node, "inline")))
		report(checker, FINDING_ERROR, json_get(node, "inline"),
		       "holds a NUL; give such contents as a base64 data URL");
	if (is_set(headers) && checker->version >= 3.1 && !str_eq(scheme, "http") && !str_eq(scheme, "https"))
		report(checker, FINDING_ERROR, headers, "needs an http or https source");
	if (str_eq(scheme, "s3") && json_is(node, "compression", "gzip"))
		report(checker, FINDING_WARNING, json_get(node, "compression"), "Ignition does not unpack what comes from S3");
}

static void check_overwrite(Checker *checker, const cJSON *file, const cJSON *)
{
	bool has_contents = json_get(file, "contents.source") || (!checker->is_json && json_get(file, "contents.inline"));
	if (json_get_bool(file, "overwrite", false) && !has_contents)
		report(checker, FINDING_ERROR, json_get(file, "overwrite"), "needs contents as well");
}

static void check_json_text(Checker *checker, const cJSON *node, const cJSON *)
{
	g_autoptr(cJSON) value = nullptr;
	g_autoptr(Error) err = is_set(node) ? json_parse(node->valuestring, strlen(node->valuestring), &value) : nullptr;
	if (err)
		report(checker, FINDING_ERROR, node, "expected JSON text: %s", err->message);
}

static void check_kernel_arguments(Checker *checker, const cJSON *node, const cJSON *)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(list, node, "")
		JSON_EACH(argument, list, "")
			if (cJSON_IsString(argument) && !g_hash_table_add(seen, argument->valuestring))
				report(checker, FINDING_ERROR, argument, "this argument is named twice");
}

const Check resource_checks[] = {
	{ "url", check_url },
	{ "hash", check_hash },
	{ "resource", check_resource },
	{ "overwrite", check_overwrite },
	{ "json_text", check_json_text },
	{ "kernel_arguments", check_kernel_arguments },
	{},
};
