/* A real control plane boots from slipway's user-data. A rig stands in for the machine: it writes the files that the
 * simulated cloud received under a scratch root, runs real kubeadm on their configuration, and starts the static Pods'
 * programs on loopback. It never runs the user-data's commands. */
#include "support/lab.h"
#include "support/sandbox.h"

#include <slipway/base/clock.h>
#include <slipway/base/file.h>
#include <slipway/base/yaml.h>
#include <slipway/operations/guide.h>
#include <slipway/userdata/userdata.h>

#include <signal.h>

#define TEXT(...) sandbox_path(__VA_ARGS__)
constexpr int PATIENCE_MS = 120'000;
#define KUBERNETES "/etc/kubernetes"
#define GO_PROGRAM "env", "GOGC=400", "GOMAXPROCS=2"
#define KUBECTL(...) assert_run(0, "kubectl", "--kubeconfig", scratch_path("kubeconfig"), __VA_ARGS__)

typedef struct {
	const char *root, *name, *address, *config;
} Machine;

static const char *replaced(const char *text, const char *old, const char *new)
{
	g_autoptr(GString) result = g_string_new(text);
	g_string_replace(result, old, new, 0);
	return str_intern(result->str);
}

static const cJSON *instance_of(const char *group)
{
	JSON_EACH(instance, sandbox_dump(), "instances")
		if (g_str_has_prefix(json_get_str(instance, "label", ""), group) && json_is(instance, "status", "running"))
			return instance;
	return nullptr;
}

/* What prepare.sh would fill in, and what keeps kubeadm below the root. */
static const char *localised(const Machine *machine, const char *config)
{
	config = replaced(config, "0.0.0.0", machine->address);
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(yaml_read("kubeadm.yaml", config, strlen(config), YAML_KUBECTL, &file));
	JSON_EACH(document, yaml_documents(file), "") {
		if (json_is(document, "kind", "ClusterConfiguration"))
			json_set(document, "certificatesDir", json_strf("%s" KUBERNETES "/pki", machine->root));
		else
			json_set(document, "nodeRegistration.criSocket", json_strf("unix://%s/no-runtime.sock", machine->root));
	}
	g_autofree char *text = guide_print_manifests(yaml_documents(file));
	return str_intern(text);
}

static Machine unpack(const char *group)
{
	assert_eventually(instance_of(group));
	const cJSON *instance = instance_of(group);
	const GString *received = sandbox_user_data("instances", TEXT("%d", (int)json_get_int(instance, "id", 0)));
	g_autoptr(GString) text = nullptr;
	g_autoptr(cJSON) user_data = nullptr;
	assert_ok(userdata_unpack(received->str, received->len, &text));
	assert_ok(yaml_parse("user-data", text->str, &user_data));
	Machine machine = { scratch_path(group), str_intern(json_get_str(user_data, "hostname", nullptr)) };
	JSON_EACH(address, instance, "ipv4")
		if (g_str_has_prefix(address->valuestring, "192.168."))
			machine.address = str_intern(address->valuestring);
	JSON_EACH(file, user_data, "write_files") {
		const char *path = json_get_str(file, "path", ""), *content = json_get_str(file, "content", "");
		const char *written =
		    scratch_file(TEXT("%s%s", group, path),
		                 g_str_has_prefix(path, "/run/kubeadm/") ? localised(&machine, content) : content);
		if (g_str_has_prefix(path, "/run/kubeadm/"))
			machine.config = written;
		/* Parsed, and not run. */
		if (g_str_has_suffix(path, ".sh"))
			assert_run(0, "sh", "-n", written);
	}
	return machine;
}

/* Only a dry run lets kubeadm write static Pods anywhere but in /etc. */
static void run_init_phases(const Machine *machine)
{
	const char *directory = TEXT("%s" KUBERNETES, machine->root);
	const char *manifests = TEXT("KUBEADM_INIT_DRYRUN_DIR=%s", directory);
	assert_run(0, "kubeadm", "config", "validate", "--config", machine->config);
	assert_contains(assert_run(0, GO_PROGRAM, "kubeadm", "init", "phase", "certs", "all", "--config", machine->config),
	                "Using existing ca certificate authority");
	assert_run(0, GO_PROGRAM, "kubeadm", "init", "phase", "kubeconfig", "all", "--config", machine->config,
	           "--kubeconfig-dir", directory);
	assert_run(0, "env", manifests, "kubeadm", "init", "phase", "etcd", "local", "--config", machine->config,
	           "--dry-run");
	assert_run(0, "env", manifests, "kubeadm", "init", "phase", "control-plane", "all", "--config", machine->config,
	           "--dry-run");
}

static const char *find_manifest(const char *directory, const char *name)
{
	const char *found = assert_run(0, "find", directory, "-name", TEXT("%s.yaml", name));
	assert_contains(found, name);
	return replaced(found, "\n", "");
}

/* moves are pairs of old and new text, for the Pod's own command; later flags win over earlier ones. */
static Process *start_static_pod(const Machine *machine, const char *name, const char *const *moves,
                                 const char *const *more)
{
	g_autoptr(YamlFile) pod = nullptr;
	assert_ok(yaml_read_file(find_manifest(machine->root, name), &pod));
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, GO_PROGRAM, nullptr);
	JSON_EACH(word, yaml_documents(pod), "[0].spec.containers[0].command") {
		const char *moved = replaced(word->valuestring, "=" KUBERNETES, TEXT("=%s" KUBERNETES, machine->root));
		for (const char *const *move = moves; *move; move += 2)
			moved = replaced(moved, move[0], move[1]);
		if (*moved)
			g_strv_builder_add(builder, moved);
	}
	g_strv_builder_addv(builder, (const char **)more);
	g_auto(GStrv) argv = g_strv_builder_end(builder);
	return process_start((const char *const *)argv);
}

static const char *on_loopback(int *port)
{
	int held = 0;
	*port = hold_port(&held);
	return TEXT("127.0.0.1:%d", *port);
}

/* On failure it shows what the program did say. */
static void await_output(Process *process, const char *text)
{
	for (int64_t until = clock_ms() + PATIENCE_MS; !strstr(process_output(process), text) && clock_ms() < until;)
		g_usleep(20000);
	assert_contains(process_output(process), text);
}

static bool kubectl_finds(const char *namespace, const char *object, const char *text)
{
	g_autoptr(Run) run =
	    RUN("kubectl", "--kubeconfig", scratch_path("kubeconfig"), "get", "--raw",
	        TEXT("/%s/namespaces/%s/%s", strstr(object, "configmaps") ? "api/v1" : "apis/apps/v1", namespace, object));
	return strstr(run->out, text) != nullptr;
}

TEST(a_real_control_plane_boots_from_the_user_data_and_a_worker_finds_it)
{
	int api_port = 0, other_port = 0;
	on_loopback(&api_port);
	const char *client = on_loopback(&other_port), *peer = on_loopback(&other_port),
	           *metrics = on_loopback(&other_port);
	sandbox_map_backend("*:6443", api_port);
	Process *guide = process_start(
	    ARGV("slipway", "init", "--answers",
	         scratch_file("answers.yaml", "{cloud: linode, name: harbour, workers: 1, allow: 127.0.0.1}")));

	Machine first = unpack("harbour-cp");
	run_init_phases(&first);
	const char *const *moves =
	    ARGV(TEXT("https://127.0.0.1:2379,https://%s:2379", first.address), "https://127.0.0.1:2379",
	         TEXT("%s:2379", first.address), client, "127.0.0.1:2379", client, TEXT("%s:2380", first.address), peer,
	         "127.0.0.1:2381", metrics, "/var/lib/etcd", TEXT("%s/etcd", first.root),
	         /* Tuning that the distribution's older etcd does not have. */
	         "--feature-gates=InitialCorruptCheck=true", "", "--watch-progress-notify-interval=5s", "");
	Process *etcd = start_static_pod(&first, "etcd", moves,
	                                 ARGV("--unsafe-no-fsync", "--election-timeout=100", "--heartbeat-interval=20"));
	await_output(etcd, "ready to serve client requests");
	Process *server = start_static_pod(
	    &first, "kube-apiserver", moves,
	    ARGV("--bind-address=127.0.0.1", TEXT("--secure-port=%d", api_port), "--permit-address-sharing"));
	await_output(server, "Serving securely");
	await_output(guide, "4 applied");
	await_output(guide, "coredns, kube-proxy, flannel");

	const char *kubeconfig = assert_run(0, "slipway", "kubeconfig", "harbour");
	const char *endpoint = TEXT("https://%s:6443", json_get_str(sandbox_dump(), "nodebalancers[0].ipv4", ""));
	assert_contains(kubeconfig, endpoint);
	assert_lacks(kubeconfig, "insecure");
	scratch_file("kubeconfig", kubeconfig);
	assert_eventually(kubectl_finds("kube-system", "daemonsets/flannel", "ghcr.io/flannel-io/flannel:v"));
	const char *held = KUBECTL("get", "daemonsets,deployments,configmaps", "-n", "kube-system", "-o", "name");
	for (const char *const *name =
	         ARGV("daemonset.apps/kube-proxy", "deployment.apps/coredns", "kubeadm-config", "kubelet-config");
	     *name; name++)
		assert_contains(held, *name);
	/* kubeadm's own admin has rights only through the binding that a phase makes. */
	assert_run(0, "kubectl", "--kubeconfig", TEXT("%s" KUBERNETES "/admin.conf", first.root), "get", "--raw",
	           "/api/v1/nodes");

	g_autoptr(GString) login = nullptr;
	assert_ok(file_read(TEXT("%s" KUBERNETES "/controller-manager.conf", first.root), 1 << 20, &login));
	scratch_file("harbour-cp" KUBERNETES "/controller-manager.conf",
	             replaced(login->str, TEXT("https://%s:6443", first.address), endpoint));
	Process *signer =
	    start_static_pod(&first, "kube-controller-manager",
	                     ARGV("--controllers=*,", "--controllers=", "--leader-elect=true", "--leader-elect=false"),
	                     ARGV("--secure-port=0"));
	Machine worker = unpack("harbour-md");
	assert_eventually(kubectl_finds("kube-public", "configmaps/cluster-info", "jws-kubeconfig-"));
	/* With an empty PATH its look at the host runs no program. Discovery comes last, and its failure is not ignored. */
	g_autofree char *kubeadm = g_find_program_in_path("kubeadm");
	const char *joined = assert_run(0, "env", TEXT("PATH=%s", worker.root), kubeadm, "join", "phase", "preflight",
	                                "--config", worker.config, "--ignore-preflight-errors=all", "--v=1");
	assert_contains(joined,
	                "Cluster info signature and contents are valid and TLS certificate validates against pinned roots");
	assert_contains(joined, "Reading configuration from the \"kubeadm-config\" ConfigMap");

	/* With no kubelet no Node gets ready, so the guide is still waiting. */
	assert_int_equal(process_stop(guide, SIGTERM), 1);
	assert_run(0, "slipway", "delete", "cluster/harbour", "--yes", "--timeout", "120s");
	assert_string_equal(sandbox_leftovers(), "");
	process_stop(signer, SIGKILL);
	process_stop(server, SIGKILL);
	process_stop(etcd, SIGKILL);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_real_control_plane_boots_from_the_user_data_and_a_worker_finds_it),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
