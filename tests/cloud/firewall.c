/* CIDRs, and the firewall rules that are made from them and read back. */
#include "support/objects.h"

#include <slipway/cloud/firewall.h>

TEST(cidrs_get_one_spelling_or_are_refused_by_name)
{
	static const char *const good[][2] = { { "203.0.113.7", "203.0.113.7/32" },
		                                   { "2001:DB8:0::/32", "2001:db8::/32" } };
	for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
		g_autofree char *spelled = nullptr;
		assert_ok(cidr_normalize(good[i][0], &spelled));
		assert_string_equal(spelled, good[i][1]);
	}
	char *unused = nullptr;
	static const char *const bad[] = { "",      "10.0.0/8", "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/-1", "010.0.0.0/8",
		                               "::/129" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_error(cidr_normalize(bad[i], &unused), ERR_INVALID, "is not a CIDR");
	assert_error(cidr_normalize("203.0.113.7/24", &unused), ERR_INVALID, "write 203.0.113.0/24 for the range");
}

TEST(a_set_is_open_when_it_covers_a_whole_family)
{
	assert_true(cidrs_open(nullptr));
	assert_true(cidrs_open(JSON("['10.0.0.0/8', '::/0']")));
	assert_true(cidrs_open(JSON("['0.0.0.0/1', '128.0.0.0/2', '192.0.0.0/2']")));
	assert_false(cidrs_open(JSON("['0.0.0.0/1', '0.0.0.0/2', '64.0.0.0/2']")));
	assert_false(cidrs_open(JSON("[]")));
	assert_json(json_kept(cidrs_from(JSON("['::1', '10.0.0.10', '10.0.0.9/32', '10.0.0.9']"))),
	            "['10.0.0.9/32', '10.0.0.10/32', '::1/128']");
}

TEST(a_set_keeps_what_is_added_in_its_middle)
{
	cJSON *set = JSON("['10.0.0.1/32', '10.0.0.9/32', '::1/128']");
	cidrs_add(set, "10.0.0.5");
	cidrs_add(set, "10.0.0.9");
	assert_json(set, "['10.0.0.1/32', '10.0.0.5/32', '10.0.0.9/32', '::1/128']");
}

static cJSON *some_hosts(int count)
{
	cJSON *set = cJSON_CreateArray();
	for (int i = 0; i < count; i++)
		cJSON_AddItemToArray(set, json_strf("10.0.%d.%d/32", i / 256, i % 256));
	return set;
}

TEST(rules_admit_exactly_what_the_ports_allow)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(6443);
	for (int round = 0; round < 40; round++) {
		g_autoptr(cJSON) ports = cJSON_CreateArray();
		for (int count = g_rand_int_range(random, 1, 40), i = 0; i < count; i++) {
			bool restricted = i < 8 && g_rand_boolean(random);
			cJSON_AddItemToArray(
			    ports, JSON_OBJECT({ "port", json_int(1000 + i) },
			                       { "allowed", restricted ? some_hosts(g_rand_int_range(random, 1, 300)) : nullptr }));
		}
		g_autoptr(cJSON) rules = nullptr;
		assert_ok(firewall_rules_for(ports, &rules));
		JSON_EACH(rule, rules, "inbound") {
			assert_in_range(json_count(rule, "addresses.ipv4") + json_count(rule, "addresses.ipv6"), 1, 255);
			g_auto(GStrv) pieces = g_strsplit(json_get_str(rule, "ports", ""), ",", -1);
			assert_in_range(g_strv_length(pieces), 1, 15);
		}
		JSON_EACH(port, ports, "") {
			g_autoptr(cJSON) admitted = firewall_admits(rules, json_get_int(port, "port", 0));
			assert_true(json_equal(admitted, json_get(port, "allowed")));
		}
		assert_json(json_kept(firewall_admits(rules, 22)), "[]");
	}
}

TEST(more_rules_than_linode_allows_are_refused)
{
	g_autoptr(cJSON) ports = JSON_LIST(JSON_OBJECT({ "port", json_int(1) }, { "allowed", some_hosts(25 * 255 + 1) }));
	cJSON *rules = nullptr;
	assert_error(firewall_rules_for(ports, &rules), ERR_INVALID, "takes 26 firewall rules");
}

TEST(the_first_matching_rule_wins)
{
	const cJSON *rules =
	    JSON("{'inbound_policy': 'ACCEPT', 'inbound': ["
	         "{'action': 'ACCEPT', 'protocol': 'UDP', 'addresses': {'ipv4': ['0.0.0.0/0']}},"
	         "{'action': 'DROP', 'protocol': 'ALL', 'ports': '6443', 'addresses': {'ipv4': ['10.0.0.0/8']}},"
	         "{'action': 'ACCEPT', 'protocol': 'TCP', 'ports': '22, 6000-7000',"
	         " 'addresses': {'ipv4': ['10.1.0.0/16', '192.0.2.0/24']}},"
	         "{'action': 'DROP', 'protocol': 'TCP', 'ports': '6443', 'addresses': {'ipv4': ['0.0.0.0/0']}}]}");
	assert_json(json_kept(firewall_admits(rules, 6443)), "['192.0.2.0/24', '::/0']");
	assert_null(firewall_admits(rules, 22));
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cidrs_get_one_spelling_or_are_refused_by_name),
		cmocka_unit_test(a_set_is_open_when_it_covers_a_whole_family),
		cmocka_unit_test(a_set_keeps_what_is_added_in_its_middle),
		cmocka_unit_test(rules_admit_exactly_what_the_ports_allow),
		cmocka_unit_test(more_rules_than_linode_allows_are_refused),
		cmocka_unit_test(the_first_matching_rule_wins),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
