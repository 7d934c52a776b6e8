#include "lab.h"

#include <slipway/base/file.h>
#include <slipway/base/http.h>
#include <slipway/base/json_scan.h>

#include <netinet/in.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

constexpr int USER_COUNT = 32;
/* Collecting garbage less often saves a third of the time that these programs take to start. */
#define GO_PROGRAM(name) "env", "GOGC=400", "GOMAXPROCS=2", name

struct Lab {
	LabOptions options;
	int number, users;
	int port, etcd_port, peer_port;
	int held_ports[3];
	Process *etcd, *server, *controllers;
	GStrv server_argv;
	HttpPeer admin;
	Store *store;
};

G_GNUC_PRINTF(1, 2) static const char *text(const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *made = g_strdup_vprintf(fmt, args);
	va_end(args);
	return str_intern(made);
}

const LabOptions *lab_options(const Lab *lab)
{
	return &lab->options;
}

const char *lab_file(const Lab *lab, const char *name)
{
	return scratch_path(text("lab-%d/%s", lab->number, name));
}

const char *lab_kubeconfig(const Lab *lab)
{
	return lab_file(lab, "kubeconfig");
}

const char *lab_server(const Lab *lab)
{
	return text("https://127.0.0.1:%d", lab->port);
}

static const char *write_file(const Lab *lab, const char *name, const char *content)
{
	return scratch_file(text("lab-%d/%s", lab->number, name), content);
}

static const char *read_file(const Lab *lab, const char *name)
{
	g_autoptr(GString) content = nullptr;
	assert_ok(file_read(lab_file(lab, name), 1 << 20, &content));
	return str_intern(content->str);
}

int hold_port(int *held)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof address;
	*held = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(*held, (struct sockaddr *)&address, size), 0);
	assert_int_equal(setsockopt(*held, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
	assert_int_equal(getsockname(*held, (struct sockaddr *)&address, &size), 0);
	return ntohs(address.sin_port);
}

#define NEW_CERTIFICATE(lab, name, subject)                                                                            \
	"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", subject,     \
	    "-keyout", lab_file(lab, name ".key"), "-out", lab_file(lab, name ".crt")
#define SIGNED(lab)                                                                                                    \
	"-CA", lab_file(lab, "ca.crt"), "-CAkey", lab_file(lab, "ca.key"), "-addext", "basicConstraints=CA:FALSE"

static void make_certificates(Lab *lab)
{
	assert_ok(file_make_parent(lab_file(lab, "ca.crt")));
	assert_run(0, NEW_CERTIFICATE(lab, "ca", text("/CN=lab-%d", lab->number)));
	assert_run(0, NEW_CERTIFICATE(lab, "admin", "/O=system:masters/CN=admin"), SIGNED(lab));
	assert_run(0, NEW_CERTIFICATE(lab, "server", "/CN=kube-apiserver"), SIGNED(lab), "-addext",
	           "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:kubernetes.lab");
	lab->admin = (HttpPeer){ .ca_pem = read_file(lab, "ca.crt"),
		                     .client_cert_pem = read_file(lab, "admin.crt"),
		                     .client_key_pem = read_file(lab, "admin.key") };
}

static const char *base64(const char *plain)
{
	g_autofree char *encoded = g_base64_encode((const guchar *)plain, strlen(plain));
	return str_intern(encoded);
}

static const char *write_kubeconfig(const Lab *lab, const char *file, const char *user, const char *credentials,
                                    const char *namespace)
{
	return write_file(lab, file,
	                  text("apiVersion: v1\nkind: Config\ncurrent-context: lab\n"
	                       "clusters: [{name: lab, cluster: {server: \"%s\", certificate-authority-data: %s}}]\n"
	                       "users: [{name: %s, user: {%s}}]\n"
	                       "contexts: [{name: lab, context: {cluster: lab, user: %s, namespace: %s}}]\n",
	                       lab_server(lab), base64(lab->admin.ca_pem), user, credentials, user,
	                       namespace ? namespace : "default"));
}

static const char *write_tokens(const Lab *lab)
{
	g_autoptr(GString) tokens = g_string_new("");
	for (int i = 1; i <= USER_COUNT; i++)
		g_string_append_printf(tokens, "token-of-user-%d,user-%d,%d\n", i, i, i);
	return write_file(lab, "tokens.csv", tokens->str);
}

int lab_call(const Lab *lab, const char *method, const char *path, cJSON *body, cJSON **reply)
{
	g_autofree char *url = g_strconcat(lab_server(lab), path, nullptr), *sent = body ? json_print(body) : nullptr;
	cJSON_Delete(body);
	const char *type = str_eq(method, "PATCH") ? "merge-patch+json" : "json";
	HttpRequest request = { .method = method,
		                    .url = url,
		                    .headers = ARGV("User-Agent: lab", text("Content-Type: application/%s", type)),
		                    .body = sent,
		                    .body_length = sent ? strlen(sent) : 0,
		                    .peer = &lab->admin,
		                    .timeout_ms = 60000 };
	g_autoptr(HttpReply) got = nullptr;
	error_free(http_send(&request, &got));
	if (reply)
		*reply = got ? json_scan_parse(JSON_SPAN(got->body->str, got->body->len)) : nullptr;
	return got ? got->status : 0;
}

static void start_etcd(Lab *lab)
{
	const char *client = text("http://127.0.0.1:%d", lab->etcd_port),
	           *peer = text("http://127.0.0.1:%d", lab->peer_port);
	lab->etcd =
	    process_start(ARGV(GO_PROGRAM("etcd"), "--data-dir", lab_file(lab, "etcd"), "--unsafe-no-fsync",
	                       "--election-timeout=100", "--heartbeat-interval=20", "--listen-client-urls", client,
	                       "--advertise-client-urls", client, "--listen-peer-urls", peer,
	                       "--initial-advertise-peer-urls", peer, "--initial-cluster", text("default=%s", peer)));
	assert_eventually(strstr(process_output(lab->etcd), "ready to serve client requests"));
}

static GStrv server_argv(const Lab *lab, const char *const *flags)
{
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
	const char *key = lab_file(lab, "server.key");
	g_strv_builder_add_many(
	    argv, GO_PROGRAM("kube-apiserver"), text("--etcd-servers=http://127.0.0.1:%d", lab->etcd_port),
	    "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", text("--secure-port=%d", lab->port),
	    "--permit-address-sharing", "--endpoint-reconciler-type=none", "--tls-cert-file", lab_file(lab, "server.crt"),
	    "--tls-private-key-file", key, "--client-ca-file", lab_file(lab, "ca.crt"), "--token-auth-file",
	    write_tokens(lab), "--service-account-key-file", lab_file(lab, "server.crt"),
	    "--service-account-signing-key-file", key, "--service-account-issuer=https://kubernetes.default.svc",
	    "--service-cluster-ip-range=10.96.0.0/12", "--authorization-mode=Node,RBAC", "--enable-bootstrap-token-auth",
	    "--allow-privileged", "--disable-admission-plugins=ServiceAccount", "--enable-priority-and-fairness=false",
	    "--profiling=false", nullptr);
	if (lab->options.audit)
		g_strv_builder_add_many(argv, "--audit-policy-file", source_path("tests/data/audit-policy.yaml"),
		                        "--audit-log-path", lab_file(lab, "audit.log"), nullptr);
	if (flags)
		g_strv_builder_addv(argv, (const char **)flags);
	return g_strv_builder_end(argv);
}

static bool server_ready(Lab *lab)
{
	const char *output = process_output(lab->server);
	if (g_str_has_prefix(output, "env:") || strstr(output, "Error: ") == output || strstr(output, "command failed"))
		fail_msg("kube-apiserver did not start:\n%s", output);
	return lab_call(lab, "GET", "/readyz", nullptr, nullptr) == 200 &&
	       lab_call(lab, "GET", "/api/v1/namespaces/default", nullptr, nullptr) == 200 &&
	       lab_call(lab, "GET", "/api/v1/namespaces/kube-system", nullptr, nullptr) == 200;
}

void lab_kill(Lab *lab)
{
	if (lab->server)
		process_stop(g_steal_pointer(&lab->server), SIGKILL);
}

void lab_restart(Lab *lab)
{
	lab_kill(lab);
	lab->server = process_start((const char *const *)lab->server_argv);
	assert_eventually(server_ready(lab));
}

void lab_freeze(Lab *lab)
{
	assert_int_equal(kill(process_id(lab->server), SIGSTOP), 0);
}

void lab_thaw(Lab *lab)
{
	assert_int_equal(kill(process_id(lab->server), SIGCONT), 0);
}

Lab *lab_start(const LabOptions *options)
{
	static int count;
	Lab *lab = g_new0(Lab, 1);
	lab->options = *options;
	lab->options.crds = lab->options.flags = nullptr;
	lab->number = ++count;
	lab->port = hold_port(&lab->held_ports[0]);
	lab->etcd_port = hold_port(&lab->held_ports[1]);
	lab->peer_port = hold_port(&lab->held_ports[2]);
	make_certificates(lab);
	write_kubeconfig(lab, "kubeconfig", "admin",
	                 text("client-certificate-data: %s, client-key-data: %s", base64(lab->admin.client_cert_pem),
	                      base64(lab->admin.client_key_pem)),
	                 nullptr);
	start_etcd(lab);
	lab->server_argv = server_argv(lab, options->flags);
	lab_restart(lab);
	if (options->crds)
		lab_install(lab, options->crds);
	/* Last, because the garbage collector looks for new kinds only every 30 s. */
	if (options->controllers)
		lab->controllers = process_start(
		    ARGV(GO_PROGRAM("kube-controller-manager"), "--kubeconfig", lab_kubeconfig(lab), "--secure-port=0",
		         "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500",
		         options->workloads ? "--controllers=*" : "--controllers=garbagecollector,namespace,bootstrapsigner"));
	return lab;
}

void lab_stop(Lab *lab)
{
	g_clear_pointer(&lab->store, store_free);
	if (lab->controllers)
		process_stop(lab->controllers, SIGKILL);
	lab_kill(lab);
	process_stop(lab->etcd, SIGKILL);
	for (size_t i = 0; i < G_N_ELEMENTS(lab->held_ports); i++)
		close(lab->held_ports[i]);
	g_strfreev(lab->server_argv);
	g_free(lab);
}

Store *lab_store(Lab *lab)
{
	if (!lab->store)
		assert_ok(store_open_kube(&(KubeOptions){ .kubeconfig = lab_kubeconfig(lab) }, &lab->store));
	return lab->store;
}

static bool rule_in_force(const Lab *lab, const char *user, const char *namespace, const cJSON *rule)
{
	g_autoptr(cJSON) review = nullptr;
	lab_call(lab, "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
	         json_from("{'spec': {'user': '%s', 'resourceAttributes': {'namespace': '%s', 'group': '%s', "
	                   "'resource': '%s', 'verb': '%s', 'name': '%s'}}}",
	                   user, namespace ? namespace : "", json_get_str(rule, "apiGroups[0]", ""),
	                   json_get_str(rule, "resources[0]", ""), json_get_str(rule, "verbs[0]", ""),
	                   json_get_str(rule, "resourceNames[0]", "")),
	         &review);
	return json_get_bool(review, "status.allowed", false);
}

const char *lab_user(Lab *lab, const char *namespace, const char *rules)
{
	assert_true(lab->users < USER_COUNT);
	const char *user = text("user-%d", ++lab->users), *rbac = "/apis/rbac.authorization.k8s.io/v1";
	const char *bindings =
	    namespace ? text("%s/namespaces/%s/rolebindings", rbac, namespace) : text("%s/clusterrolebindings", rbac);
	g_autoptr(cJSON) role = json_from("{'metadata': {'name': '%s'}, 'rules': %s}", user, rules);
	cJSON *binding = json_from("{'metadata': {'name': '%s'}, 'roleRef': {'kind': 'ClusterRole', 'name': '%s'},"
	                           " 'subjects': [{'kind': 'User', 'name': '%s'}]}",
	                           user, user, user);
	assert_int_equal(lab_call(lab, "POST", text("%s/clusterroles", rbac), json_copy(role), nullptr), 201);
	assert_int_equal(lab_call(lab, "POST", bindings, binding, nullptr), 201);
	if (json_count(role, "rules"))
		assert_eventually(rule_in_force(lab, user, namespace, json_get(role, "rules[0]")));
	return write_kubeconfig(lab, user, user, text("token: token-of-%s", user), namespace);
}

static bool has_verb(JsonSpan event, const char *verb)
{
	g_autofree char *used = json_scan_str(json_scan_get(event, "verb"));
	if (str_eq(verb, "write"))
		return used && g_strv_contains(ARGV("create", "update", "patch", "delete", "deletecollection"), used);
	return !verb || str_eq(verb, used);
}

int lab_requests(const Lab *lab, const char *verb, const char *plural)
{
	g_autoptr(GString) log = nullptr;
	assert_ok(error_wrap(file_read(lab_file(lab, "audit.log"), 1 << 30, &log), "a lab with .audit"));
	int count = 0;
	for (const char *line = log->str, *end; (end = strchr(line, '\n')); line = end + 1) {
		JsonSpan event = JSON_SPAN(line, end - line);
		count += json_scan_is(json_scan_get(event, "userAgent"), "slipway/" SLIPWAY_VERSION) && has_verb(event, verb) &&
		         (!plural || json_scan_is(json_scan_get(event, "objectRef.resource"), plural));
	}
	return count;
}
