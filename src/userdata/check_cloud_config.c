/* Mistakes in cloud-config that its schema lets through. */
#include "formats.h"

#include <slipway/base/text.h>

static Error *decode_content(const Checker *checker, const cJSON *content, const char *encoding)
{
	bool binary = spelling_of(checker, content) != nullptr, base64 = strstr(encoding, "64") != nullptr;
	g_autoptr(GString) bytes = nullptr, unpacked = nullptr;
	if (binary && base64)
		return nullptr;
	if (!binary && !base64)
		return *encoding == 'g' ? error_new(ERR_INVALID, "gzip alone needs !!binary content; use gzip+base64")
		                        : nullptr;
	g_autoptr(GString) encoded = g_string_new(content->valuestring);
	g_string_replace(encoded, " ", "", 0);
	g_autoptr(Error) err = text_from_base64(encoded->str, &bytes);
	if (err)
		return error_new(ERR_INVALID, "not base64, as its encoding says it is");
	return *encoding == 'g' ? gzip_unpack(bytes, &unpacked) : nullptr;
}

static void check_encoded_content(Checker *checker, const cJSON *file, const cJSON *)
{
	const cJSON *content = json_get(file, "content");
	if (!cJSON_IsString(content) || strstr(content->valuestring, JINJA_VALUE))
		return;
	g_autoptr(Error) err = decode_content(checker, content, json_get_str(file, "encoding", ""));
	if (err)
		report(checker, FINDING_WARNING, content, "%s", err->message);
}

static void check_permissions(Checker *checker, const cJSON *node, const cJSON *)
{
	const char *digits = node->valuestring + (g_str_has_prefix(node->valuestring, "0o") ? 2 : 0);
	if (!g_ascii_string_to_unsigned(digits, 8, 0, 07777, nullptr, nullptr))
		report(checker, FINDING_WARNING, node, "not an octal mode such as '0600', so the file would get 0644");
}

static void check_repeated_files(Checker *checker, const cJSON *files, const cJSON *)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(file, files, "") {
		const char *path = json_get_str(file, "path", JINJA_VALUE);
		if (!g_hash_table_add(seen, (void *)path) && !json_get_bool(file, "append", false) && !checker->branches &&
		    !strstr(path, JINJA_VALUE))
			report(checker, FINDING_WARNING, json_get(file, "path"), "replaces an earlier file of the same path");
	}
}

/* Files are written before users are made. */
static void check_file_owners(Checker *checker, const cJSON *root, const cJSON *)
{
	g_autoptr(GHashTable) users = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(user, root, "users")
		g_hash_table_add(users, (void *)json_get_str(user, "name", "root"));
	JSON_EACH(file, root, "write_files") {
		const char *owner = json_get_str(file, "owner", "root");
		g_autofree char *user = g_strndup(owner, strcspn(owner, ":"));
		if (!str_eq(user, "root") && g_hash_table_contains(users, user) && !json_get_bool(file, "defer", false))
			report(checker, FINDING_WARNING, json_get(file, "owner"),
			       "this user does not exist yet when files are written; add defer: true");
	}
}

static void check_ssh_key(Checker *checker, const cJSON *node, const cJSON *)
{
	if (strstr(node->valuestring, "PRIVATE KEY-----"))
		report(checker, FINDING_WARNING, node, "this is a private key, where a public one belongs");
}

static void check_certificate(Checker *checker, const cJSON *node, const cJSON *)
{
	if (!strstr(node->valuestring, "-----BEGIN CERTIFICATE-----"))
		report(checker, FINDING_WARNING, node, "not a PEM certificate");
}

static void check_password_type(Checker *checker, const cJSON *node, const cJSON *)
{
	if (json_is(node, "type", "RANDOM") == (json_get(node, "password") != nullptr))
		report(checker, FINDING_ERROR, node, "expected either a password or type: RANDOM");
}

static void check_only_false(Checker *checker, const cJSON *node, const cJSON *)
{
	if (cJSON_IsTrue(node))
		report(checker, FINDING_ERROR, node, "true means nothing here");
}

const Check cloud_config_checks[] = {
	{ "encoded_content", check_encoded_content },
	{ "permissions", check_permissions },
	{ "repeated_files", check_repeated_files },
	{ "file_owners", check_file_owners },
	{ "ssh_key", check_ssh_key },
	{ "certificate", check_certificate },
	{ "password_type", check_password_type },
	{ "only_false", check_only_false },
	{},
};
