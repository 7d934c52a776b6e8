/* A simulated cluster's etcd members. A member stays one until it is removed, and counts towards the quorum. */
#include "tenant.h"

void etcd_add(Record *cluster, const char *name, const char *address)
{
	record_set(cluster, "members[]",
	           JSON_OBJECT({ "id", json_strf("%x%08x", g_random_int() | 1, g_random_int()) },
	                       { "name", json_str(name) }, { "address", json_str(address) }));
}

bool etcd_has(const Record *cluster, const char *name)
{
	return json_find(json_get(cluster->data, "members"), "name", name);
}

bool etcd_quorate(const Record *cluster)
{
	int up = 0;
	JSON_EACH(name, cluster->data, "running")
		up += etcd_has(cluster, json_get_str(name, "", nullptr));
	return up > json_count(cluster->data, "members") / 2;
}

bool etcd_run(Record *cluster, const cJSON *command, GString *output)
{
	const cJSON *noun = json_find(command, "", "member"), *verb = noun ? noun->next : nullptr;
	if (json_is(verb, "", "list")) {
		JSON_EACH(member, cluster->data, "members") {
			const char *address = json_get_str(member, "address", "");
			g_string_append_printf(output, "%s, started, %s, https://%s:2380, https://%s:2379, false\n",
			                       json_get_str(member, "id", ""), json_get_str(member, "name", ""), address, address);
		}
		return true;
	}
	g_autoptr(cJSON) members = json_copy(json_get(cluster->data, "members"));
	cJSON *member =
	    json_is(verb, "", "remove") ? json_find(members, "id", json_get_str(verb->next, "", nullptr)) : nullptr;
	if (!member || json_count(members, "") == 1) {
		g_string_append(output, member
		                            ? "Error: etcdserver: re-configuration failed due to not enough started members\n"
		                            : "Error: etcdserver: member not found\n");
		return false;
	}
	g_string_append_printf(output, "Member %s removed\n", json_get_str(member, "id", ""));
	cJSON_Delete(cJSON_DetachItemViaPointer(members, member));
	record_set(cluster, "members", g_steal_pointer(&members));
	return true;
}
