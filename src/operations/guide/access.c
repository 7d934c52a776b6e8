/* The two questions about who gets in: the SSH key, and who may reach the API. */
#include "internal.h"

#include <slipway/base/file.h>
#include <slipway/base/text.h>
#include <slipway/cloud/cidr.h>
#include <slipway/operations/endpoint.h>

#include <arpa/inet.h>
#include <glob.h>
#include <ifaddrs.h>

constexpr int LARGEST_KEY_FILE = 16384;
#define KEY_TYPE "(ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\\d+|sk-[a-z0-9-]+@openssh\\.com)"

/* "TYPE BLOB". The comment is dropped: it tends to name a person, and these manifests may be published. */
static Error *parse_public_key(const char *text, char **value)
{
	if (strstr(text, "PRIVATE KEY"))
		return error_new(ERR_INVALID, "that is a private key. Give the public one, whose file ends in .pub");
	g_auto(GStrv) parts =
	    g_regex_split_simple("^(?:\xEF\xBB\xBF)?\\s*" KEY_TYPE "[ \t]+(\\S+).*\\s*\\z", text, G_REGEX_RAW, 0);
	g_autoptr(GString) blob = nullptr;
	if (g_strv_length(parts) >= 3)
		error_free(text_from_base64(parts[2], &blob));
	/* A blob is fields, each after four bytes of length, and the first is the type again. */
	size_t at = 0;
	while (blob && at + 4 <= blob->len) {
		uint32_t length = 0;
		memcpy(&length, blob->str + at, sizeof length);
		at += 4 + (size_t)ntohl(length);
	}
	if (!blob || at != blob->len || at <= 4 + strlen(parts[1]) || !g_str_has_prefix(blob->str + 4, parts[1]))
		return error_new(ERR_INVALID, "that is not one whole SSH public key");
	*value = g_strconcat(parts[1], " ", parts[2], nullptr);
	return nullptr;
}

static Error *read_public_key(const char *path, char **value)
{
	g_autofree char *whole = guide_expand_path(path);
	g_autoptr(GString) text = nullptr;
	if (!g_file_test(whole, G_FILE_TEST_IS_REGULAR))
		return error_new(ERR_INVALID, "that is neither a public key, nor a file, nor \"" NONE "\"");
	TRY(file_read(whole, LARGEST_KEY_FILE, &text));
	return error_wrap(parse_public_key(text->str, value), "%s", path);
}

Error *check_ssh_key(const Guide *, const char *text, char **value)
{
	if (!g_ascii_strcasecmp(text, NONE)) {
		*value = g_strdup(NONE);
		return nullptr;
	}
	bool pasted = strstr(text, "PRIVATE KEY") || g_regex_match_simple("^" KEY_TYPE "\\s", text, G_REGEX_RAW, 0);
	return pasted ? parse_public_key(text, value) : read_public_key(text, value);
}

cJSON *ssh_key_choices(const Guide *)
{
	cJSON *choices = cJSON_CreateArray();
	g_autofree char *usual = guide_expand_path("~/.ssh/id_*.pub"), *any = guide_expand_path("~/.ssh/*.pub");
	glob_t found = {};
	glob(usual, 0, nullptr, &found);
	glob(any, GLOB_APPEND, nullptr, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		g_autofree char *key = nullptr, *label = g_strconcat("~/.ssh", strrchr(found.gl_pathv[i], '/'), nullptr);
		g_autoptr(Error) unusable = read_public_key(found.gl_pathv[i], &key);
		if (!unusable && !json_find(choices, "value", key))
			json_set(choices, "[]", guide_choice(key, label, nullptr));
	}
	globfree(&found);
	json_set(choices, "[]", guide_choice(NONE, nullptr, "nobody logs in"));
	return choices;
}

/* Only a key that ssh itself would try: another file may well be somebody else's. */
char *default_ssh_key(const Guide *guide)
{
	g_autoptr(cJSON) choices = guide->face ? ssh_key_choices(guide) : nullptr;
	bool usual = g_str_has_prefix(json_get_str(choices, "[0].label", ""), "~/.ssh/id_");
	return g_strdup(usual ? json_get_str(choices, "[0].value", NONE) : NONE);
}

static bool is_public(const char *address)
{
	static const char *const others[] = { "10.0.0.0/8",    "100.64.0.0/10", "127.0.0.0/8",    "169.254.0.0/16",
		                                  "172.16.0.0/12", "192.0.0.0/22",  "192.168.0.0/16", "198.18.0.0/15" };
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (cidr_covers(others[i], address))
			return false;
	return true;
}

/* The ranges that this machine connects from, or null behind a NAT: no outside service is asked. */
static char *own_addresses(const Guide *guide)
{
	if (guide_in_sandbox(guide))
		return g_strdup("127.0.0.1/32");
	g_autoptr(cJSON) found = cJSON_CreateArray();
	struct ifaddrs *interfaces = nullptr;
	if (getifaddrs(&interfaces) != 0)
		return nullptr;
	for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		char address[INET_ADDRSTRLEN];
		if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
		    inet_ntop(AF_INET, &((const struct sockaddr_in *)each->ifa_addr)->sin_addr, address, sizeof address) &&
		    is_public(address))
			cidrs_add(found, address);
	}
	freeifaddrs(interfaces);
	return found->child ? cidrs_text(found) : nullptr;
}

cJSON *allow_choices(const Guide *guide)
{
	g_autofree char *own = own_addresses(guide);
	return JSON_LIST(own ? guide_choice(own, nullptr, "only this machine") : nullptr,
	                 guide_choice(EVERYONE, nullptr, "the whole internet can connect"));
}

void warn_of_open_default(const Guide *guide, Doc *help)
{
	g_autofree char *own = own_addresses(guide);
	if (!own)
		doc_mark(help, 0, TONE_WARN,
		         "Behind a NAT slipway cannot tell your public address, so the default opens the API to everyone.");
}

char *default_allow(const Guide *guide)
{
	return own_addresses(guide) ?: g_strdup(EVERYONE);
}

Error *check_allow(const Guide *guide, const char *text, char **value)
{
	if (!g_ascii_strcasecmp(text, EVERYONE)) {
		*value = g_strdup(EVERYONE);
		return nullptr;
	}
	g_autoptr(cJSON) given = endpoint_split_cidrs(text), set = cJSON_CreateArray();
	bool reachable = false;
	JSON_EACH(entry, given, "") {
		g_autofree char *cidr = nullptr;
		TRY(cidr_normalize(entry->valuestring, &cidr));
		cidrs_add(set, cidr);
		reachable |= !strchr(cidr, ':') && (is_public(cidr) || g_str_has_prefix(cidr, "127."));
	}
	if (!set->child)
		return error_new(ERR_INVALID, "give CIDRs such as 203.0.113.0/24, or \"" EVERYONE "\"");
	if (guide_in_sandbox(guide) && !cidrs_cover(set, "127.0.0.1"))
		return error_new(ERR_INVALID, "slipway could not reach the cluster: in the sandbox, include 127.0.0.1");
	if (!reachable)
		return error_new(ERR_INVALID,
		                 "slipway could not reach the cluster: include this machine's public IPv4 address");
	*value = cidrs_text(set);
	return nullptr;
}
