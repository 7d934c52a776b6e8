/* The scripts that a machine runs, below a scratch root. Every program that would change a system is a stand-in. */
#include "support/process.h"

#include <slipway/base/asset.h>
#include <slipway/base/file.h>

#include <sys/stat.h>
#include <unistd.h>

static const cJSON *node_files()
{
	return asset_yaml("reconcile/machines/node.yaml");
}

static const char *made(const char *name, const char *content)
{
	assert_ok(file_make_parent(scratch_path(name)));
	const char *path = scratch_file(name, content);
	chmod(path, 0700);
	return path;
}

static const char *text_of(const char *name)
{
	g_autoptr(GString) text = nullptr;
	assert_ok(file_read(scratch_path(name), 1 << 20, &text));
	return str_intern(text->str);
}

/* It records how it was called, and then does as `body` says. */
static void stand_in(const char *name, const char *body)
{
	g_autofree char *path = g_strconcat("bin/", name, nullptr);
	g_autofree char *text = g_strdup_printf("#!/bin/sh\necho %s \"$*\" >>%s\n%s\n", name, scratch_path("calls"), body);
	made(path, text);
}

static void add_below_root(const cJSON *file)
{
	g_autoptr(GString) text = g_string_new(json_get_str(file, "content", ""));
	g_autofree char *etc = g_strconcat(scratch_path("etc"), "/", nullptr);
	g_string_replace(text, "/etc/", etc, 0);
	made(json_get_str(file, "path", "/") + 1, text->str);
}

static int make_root(void **)
{
	JSON_EACH(file, node_files(), "files")
		add_below_root(file);
	made("etc/os-release", "ID=ubuntu\nVERSION_CODENAME=noble\n");
	made("etc/fstab", "/dev/sda / ext4 defaults 0 1\n/dev/sdb none swap sw 0 0\n");
	made("etc/modules-load.d/other.conf", "");
	made("etc/sysctl.d/other.conf", "");
	made("etc/apt/sources.list.d/other.list", "");
	for (const char *const *name = ARGV("apt-get", "systemctl", "swapoff", "modprobe", "sysctl", "sleep"); *name;
	     name++)
		stand_in(*name, "");
	stand_in("curl", "echo key >\"$3\"");
	stand_in("ip", "echo '2: ens3 inet 203.0.113.9/24'; echo '3: ens4 inet 172.18.0.9/24'");
	stand_in("iptables", "[ \"$4\" = -A ]");
	stand_in("ip6tables", "[ \"$4\" = -A ]");
	for (const char *const *name = ARGV("sed", "awk", "install", "chmod", "mkdir"); *name; name++) {
		g_autofree char *real = g_find_program_in_path(*name), *link = g_build_filename("bin", *name, nullptr);
		assert_int_equal(symlink(real, scratch_path(link)), 0);
	}
	return 0;
}

/* Gives the calls that it made. */
static const char *run_script(int status, const char *name, const char *config)
{
	made("calls", "");
	g_autofree char *path = g_strconcat("PATH=", scratch_path("bin"), nullptr);
	assert_run(status, "env", "-i", path, scratch_path(name), config, "v1.34.3");
	return text_of("calls");
}

TEST(a_stock_image_becomes_a_node_although_another_apt_holds_the_lock)
{
	g_autofree char *fail_once = g_strdup_printf("[ -f %1$s ] || { echo >%1$s; exit 100; }", scratch_path("waited"));
	stand_in("apt-mark", fail_once);
	const char *calls = run_script(0, "etc/slipway/prepare.sh", made("kubeadm.yaml", "advertiseAddress: 0.0.0.0\n"));
	assert_contains(calls, "containerd.io kubelet=1.34.3-* kubeadm=1.34.3-* kubectl=1.34.3-*\n");
	assert_contains(calls, "sleep 2\napt-mark hold");
	assert_true(g_str_has_suffix(calls, "systemctl enable --now slipway-guard.service\n"));
	assert_contains(text_of("etc/apt/sources.list.d/docker.list"), "/linux/ubuntu/ noble stable\n");
	assert_contains(text_of("etc/apt/sources.list.d/kubernetes.list"), "/core:/stable:/v1.34/deb/ /\n");
	assert_contains(text_of("etc/containerd/config.toml"), "runc.options]\nSystemdCgroup = true\n");
	assert_string_equal(text_of("etc/fstab"), "/dev/sda / ext4 defaults 0 1\n#/dev/sdb none swap sw 0 0\n");
	assert_string_equal(text_of("kubeadm.yaml"), "advertiseAddress: 172.18.0.9\n");

	stand_in("curl", "exit 22");
	assert_lacks(run_script(22, "etc/slipway/prepare.sh", scratch_path("kubeadm.yaml")), "kubeadm=");
}

TEST(only_the_public_interface_is_closed_and_no_kubelet_runs_unguarded)
{
	assert_lacks(run_script(0, "etc/slipway/guard.sh", ""), "mangle");
	add_below_root(json_get(node_files(), "firewall"));
	const char *calls = run_script(0, "etc/slipway/guard.sh", "");
	assert_contains(calls, "iptables -w -t mangle -A PREROUTING -i ens3 -p tcp --dport 22 -j ACCEPT\n");
	assert_true(g_str_has_suffix(calls, "-A PREROUTING -i ens3 -j DROP\n"));
	assert_lacks(calls, "ens4");
	stand_in("iptables", "exit 4");
	run_script(4, "etc/slipway/guard.sh", "");
	assert_contains(text_of("etc/systemd/system/slipway-guard.service"), "RequiredBy=kubelet.service");
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stock_image_becomes_a_node_although_another_apt_holds_the_lock),
		cmocka_unit_test(only_the_public_interface_is_closed_and_no_kubelet_runs_unguarded),
	};
	return cmocka_run_group_tests(tests, make_root, nullptr);
}
