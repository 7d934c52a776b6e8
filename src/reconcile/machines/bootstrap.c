#include "bootstrap.h"

#include <slipway/base/asset.h>

#define NODE_ASSET "reconcile/machines/node.yaml"
#define IGNITION_VERSION "3.3.0"
#define IGNITION_CONFIG "/etc/kubeadm.yml"
#define GUARD_SCRIPT "/etc/slipway/guard.sh"
#define GUARD_UNIT "slipway-guard.service"

/* A field of the spec, and its name in the user-data. Lists end with a row of zeros. */
typedef struct {
	const char *from, *to;
} Rename;

static cJSON *renamed(const cJSON *source, const Rename *names)
{
	cJSON *result = cJSON_CreateObject();
	for (; names->from; names++)
		if (json_get(source, names->from))
			json_set(result, names->to, json_copy(json_get(source, names->from)));
	return result;
}

cJSON *bootstrap_file(const char *path, const char *permissions, const char *content)
{
	return JSON_OBJECT({ "path", json_str(path) }, { "permissions", json_str(permissions) },
	                   { "content", json_str(content) });
}

static void add_unless_given(cJSON *files, const cJSON *file)
{
	if (!json_find(files, "path", json_get_str(file, "path", nullptr)))
		cJSON_AddItemToArray(files, json_copy(file));
}

static cJSON *all_files(const KubeadmNode *node, bool own_firewall, const char *config_path)
{
	cJSON *files = json_copy(json_get(node->spec, "files")) ?: cJSON_CreateArray();
	JSON_EACH(file, asset_yaml(NODE_ASSET), "files")
		add_unless_given(files, file);
	if (own_firewall)
		add_unless_given(files, json_get(asset_yaml(NODE_ASSET), "firewall"));
	g_autofree char *config = kubeadm_documents(node);
	cJSON_AddItemToArray(files, bootstrap_file(config_path, "0600", config));
	return files;
}

static cJSON *all_commands(const KubeadmNode *node, const char *config_path)
{
	cJSON *commands = json_copy(json_get(node->spec, "preKubeadmCommands")) ?: cJSON_CreateArray();
	int verbosity = (int)json_get_int(node->spec, "verbosity", 0);
	g_autofree char *verbose = verbosity ? g_strdup_printf(" --v %d", verbosity) : g_strdup("");
	cJSON_AddItemToArray(commands, json_strf("/etc/slipway/prepare.sh %s %s && kubeadm %s --config %s%s && "
	                                         "mkdir -p /run/cluster-api && "
	                                         "echo success > /run/cluster-api/bootstrap-success.complete || exit",
	                                         config_path, node->version ?: "",
	                                         node->first ? "init --skip-token-print" : "join", config_path, verbose));
	JSON_EACH(command, node->spec, "postKubeadmCommands")
		cJSON_AddItemToArray(commands, json_copy(command));
	return commands;
}

static cJSON *partition_layout(const cJSON *partition)
{
	if (!json_get(partition, "diskLayout"))
		return json_bool(json_get_bool(partition, "layout", false));
	cJSON *layout = cJSON_CreateArray();
	JSON_EACH(part, partition, "diskLayout") {
		cJSON *share = json_copy(json_get(part, "percentage")), *type = json_copy(json_get(part, "partitionType"));
		cJSON_AddItemToArray(layout, type ? JSON_LIST(share, type) : share);
	}
	return layout;
}

static void add_cloud_config_disks(cJSON *tree, const cJSON *spec)
{
	static const Rename partition_names[] = { { "tableType", "table_type" }, { "overwrite", "overwrite" }, {} };
	static const Rename filesystem_names[] = {
		{ "device", "device" },        { "filesystem", "filesystem" },
		{ "label", "label" },          { "partition", "partition" },
		{ "overwrite", "overwrite" },  { "replaceFS", "replace_fs" },
		{ "extraOpts", "extra_opts" }, {},
	};
	JSON_EACH(partition, spec, "diskSetup.partitions") {
		cJSON *disk = renamed(partition, partition_names);
		json_set(disk, "layout", partition_layout(partition));
		g_autofree char *path = g_strdup_printf("disk_setup[%s]", json_get_str(partition, "device", ""));
		json_set(tree, path, disk);
	}
	JSON_EACH(filesystem, spec, "diskSetup.filesystems")
		json_set(tree, "fs_setup[]", renamed(filesystem, filesystem_names));
}

static cJSON *cloud_config(const KubeadmNode *node, bool own_firewall)
{
	static const Rename spec_names[] = { { "bootCommands", "bootcmd" }, { "ntp", "ntp" }, { "mounts", "mounts" }, {} };
	static const Rename file_names[] = {
		{ "path", "path" },
		{ "owner", "owner" },
		{ "permissions", "permissions" },
		{ "encoding", "encoding" },
		{ "append", "append" },
		{ "content", "content" },
		{},
	};
	static const Rename user_names[] = {
		{ "name", "name" },
		{ "gecos", "gecos" },
		{ "groups", "groups" },
		{ "homeDir", "homedir" },
		{ "shell", "shell" },
		{ "passwd", "passwd" },
		{ "sudo", "sudo" },
		{ "primaryGroup", "primary_group" },
		{ "lockPassword", "lock_passwd" },
		{ "sshAuthorizedKeys", "ssh_authorized_keys" },
		{},
	};
	const char *config_path = node->first ? "/run/kubeadm/kubeadm.yaml" : "/run/kubeadm/kubeadm-join-config.yaml";
	cJSON *tree = renamed(node->spec, spec_names);
	g_autoptr(cJSON) files = all_files(node, own_firewall, config_path);
	JSON_EACH(file, files, "")
		json_set(tree, "write_files[]", renamed(file, file_names));
	JSON_EACH(user, node->spec, "users")
		json_set(tree, "users[]", renamed(user, user_names));
	add_cloud_config_disks(tree, node->spec);
	json_set(tree, "runcmd", all_commands(node, config_path));
	return tree;
}

static Error *add_ignition_file(cJSON *tree, const cJSON *file)
{
	const char *path = json_get_str(file, "path", ""), *content = json_get_str(file, "content", "");
	const char *encoding = json_get_str(file, "encoding", ""), *permissions = json_get_str(file, "permissions", "0644");
	guint64 mode = 0;
	if (!g_ascii_string_to_unsigned(permissions, 8, 0, 07777, &mode, nullptr))
		return error_new(ERR_INVALID, "the permissions of %s are not an octal number: %s", path, permissions);
	if (str_eq(encoding, "gzip"))
		return error_new(ERR_INVALID, "the encoding of %s must be gzip+base64 for Ignition", path);

	g_auto(GStrv) lines = g_strsplit_set(*encoding ? content : "", "\r\n", -1);
	g_autofree char *encoded = g_strjoinv("", lines);
	cJSON *resource = *encoding ? JSON_OBJECT({ "source", json_strf("data:;base64,%s", encoded) },
	                                          { "compression", strstr(encoding, "gzip") ? json_str("gzip") : nullptr })
	                            : JSON_OBJECT({ "inline", json_str(content) });
	bool append = json_get_bool(file, "append", false);
	g_auto(GStrv) owner = g_strsplit(json_get_str(file, "owner", ""), ":", 2);
	json_set(tree, "storage.files[]",
	         JSON_OBJECT({ "path", json_str(path) }, { "mode", json_int((int64_t)mode) },
	                     { "overwrite", append ? nullptr : json_bool(true) },
	                     { append ? "append[]" : "contents", resource }, { "user.name", json_str(owner[0]) },
	                     { "group.name", owner[0] ? json_str(owner[1]) : nullptr }));
	return nullptr;
}

static void add_ignition_user(cJSON *tree, cJSON *files, const cJSON *user)
{
	static const Rename names[] = {
		{ "name", "name" },
		{ "gecos", "gecos" },
		{ "homeDir", "homeDir" },
		{ "shell", "shell" },
		{ "primaryGroup", "primaryGroup" },
		{ "passwd", "passwordHash" },
		{ "sshAuthorizedKeys", "sshAuthorizedKeys" },
		{},
	};
	cJSON *entry = renamed(user, names);
	g_auto(GStrv) groups = g_strsplit(json_get_str(user, "groups", ""), ",", -1);
	for (char **group = groups; *group; group++)
		json_set(entry, "groups[]", json_str(g_strstrip(*group)));
	json_set(tree, "passwd.users[]", entry);
	const char *name = json_get_str(user, "name", ""), *sudo = json_get_str(user, "sudo", nullptr);
	if (!sudo)
		return;
	g_autofree char *path = g_strconcat("/etc/sudoers.d/", name, nullptr),
	                *rule = g_strdup_printf("%s %s\n", name, sudo);
	cJSON_AddItemToArray(files, bootstrap_file(path, "0440", rule));
}

static cJSON *file_of_lines(const char *path, const char *permissions, const char *head, const cJSON *lines,
                            const char *prefix)
{
	g_autoptr(GString) text = g_string_new(head);
	JSON_EACH(line, lines, "")
		g_string_append_printf(text, "%s%s\n", prefix, json_get_str(line, "", ""));
	return bootstrap_file(path, permissions, text->str);
}

static Error *ignition(const KubeadmNode *node, bool own_firewall, cJSON **out)
{
	static const char *const cloud_init_only[] = { "bootCommands", "diskSetup", "mounts" };
	for (size_t i = 0; i < G_N_ELEMENTS(cloud_init_only); i++)
		if (json_get(node->spec, cloud_init_only[i]))
			return error_new(ERR_INVALID, "slipway does not implement %s with format: ignition", cloud_init_only[i]);
	g_autoptr(cJSON) tree = JSON_OBJECT({ "ignition.version", json_str(IGNITION_VERSION) },
	                                    { "systemd.units[]", json_copy(json_get(asset_yaml(NODE_ASSET), "unit")) });
	g_autoptr(cJSON) files = all_files(node, own_firewall, IGNITION_CONFIG),
	                 commands = all_commands(node, IGNITION_CONFIG);
	cJSON_AddItemToArray(
	    files, file_of_lines("/etc/kubeadm.sh", "0700", "#!/bin/bash\nset -e\nPATH=$PATH:/opt/bin\n", commands, ""));
	if (json_get_bool(node->spec, "ntp.enabled", false))
		cJSON_AddItemToArray(files, file_of_lines("/etc/systemd/timesyncd.conf.d/slipway.conf", "0644", "[Time]\n",
		                                          json_get(node->spec, "ntp.servers"), "NTP="));
	JSON_EACH(user, node->spec, "users")
		add_ignition_user(tree, files, user);
	JSON_EACH(file, files, "")
		TRY(add_ignition_file(tree, file));
	*out = g_steal_pointer(&tree);
	return nullptr;
}

Error *bootstrap_render(const KubeadmNode *node, bool own_firewall, GString **out)
{
	bool is_ignition = json_is(node->spec, "format", "ignition");
	cJSON *tree = nullptr;
	if (is_ignition)
		TRY(ignition(node, own_firewall, &tree));
	else
		tree = cloud_config(node, own_firewall);
	/* Specs written for Cluster API count on cloud-init filling in "{{ ds.meta_data.label }}". */
	g_autofree char *spec = json_print(node->spec);
	bool jinja = !is_ignition && (strstr(spec, "{{") || strstr(spec, "{%"));
	g_autoptr(UserData) data =
	    userdata_from_tree("user-data", is_ignition ? USERDATA_IGNITION : USERDATA_CLOUD_CONFIG, tree, jinja);
	userdata_set_hostname(data, node->name);
	return userdata_render(data, out);
}

static const char *node_file(const char *path)
{
	return json_get_str(json_find(json_get(asset_yaml(NODE_ASSET), "files"), "path", path), "content", "");
}

Error *bootstrap_add_guard(UserData *data, bool own_firewall)
{
	const char *firewall = own_firewall ? json_get_str(asset_yaml(NODE_ASSET), "firewall.content", "") : "";
	g_autofree char *text = g_strconcat(node_file(GUARD_SCRIPT), firewall, nullptr);
	return userdata_add_boot_script(
	    data, &(BootScript){ GUARD_SCRIPT, text, GUARD_UNIT, node_file("/etc/systemd/system/" GUARD_UNIT) });
}
