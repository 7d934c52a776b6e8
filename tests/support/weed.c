#include "weed.h"

#include "lab.h"

#include <slipway/base/http.h>

#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

static const char *const servers[] = { "master", "volume", "filer", "s3" };
constexpr int S3 = 3;
constexpr int SERVERS = G_N_ELEMENTS(servers);

static Process *process;
static int ports[2 * SERVERS], held[2 * SERVERS]; /* HTTP, then gRPC */
static const char *url;

void weed_start()
{
	static const char *const flags[] = {
		"weed",
		"-logtostderr",
		"server",
		"-ip=127.0.0.1",
		"-ip.bind=127.0.0.1",
		"-master.telemetry=false",
		"-master.peers=none",
		"-filer",
		"-s3",
		"-s3.port.iceberg=0",
		"-s3.iam.readOnly=false",
		"-master.volumeSizeLimitMB=16",
		"-volume.max=400",
		"-volume.minFreeSpace=0",
	};
	g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(0, g_free, true);
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		g_ptr_array_add(argv, g_strdup(flags[i]));
	for (int i = 0; i < 2 * SERVERS; i++) {
		ports[i] = hold_port(&held[i]);
		g_ptr_array_add(argv,
		                g_strdup_printf("-%s.port%s=%d", servers[i % SERVERS], i < SERVERS ? "" : ".grpc", ports[i]));
	}
	const char *identities = scratch_file(
	    "weed.json", "{\"identities\": [{\"name\": \"admin\", \"actions\": [\"Admin\", \"Read\", \"Write\", \"List\"],"
	                 "\"credentials\": [{\"accessKey\": \"" WEED_KEY "\", \"secretKey\": \"" WEED_SECRET "\"}]}]}");
	assert_int_equal(g_mkdir(scratch_path("weed"), 0700), 0);
	g_ptr_array_add(argv, g_strconcat("-dir=", scratch_path("weed"), nullptr));
	g_ptr_array_add(argv, g_strconcat("-s3.config=", identities, nullptr));
	g_ptr_array_add(argv, g_strconcat("-filer.localSocket=", scratch_path("filer.sock"), nullptr));
	g_ptr_array_add(argv, g_strconcat("-s3.localSocket=", scratch_path("s3.sock"), nullptr));
	process = process_start((const char *const *)argv->pdata);
}

static bool serves(const char *address)
{
	g_autofree char *health = g_strconcat(address, "/healthz", nullptr);
	g_autoptr(HttpReply) reply = nullptr;
	g_autoptr(Error) err = http_send(&(HttpRequest){ .url = health }, &reply);
	return !err && reply->status == 200;
}

const char *weed_url()
{
	if (url)
		return url;
	g_autofree char *address = g_strdup_printf("http://127.0.0.1:%d", ports[S3]);
	assert_eventually(serves(address));
	return url = str_intern(address);
}

/* It lingers long after SIGTERM, and puts these sockets in /tmp whatever it is told. */
void weed_stop()
{
	process_stop(process, SIGKILL);
	for (int i = 0; i < SERVERS; i++) {
		g_autofree char *socket = g_strdup_printf("/tmp/seaweedfs-%s-grpc-%d.sock", servers[i], ports[SERVERS + i]);
		g_remove(socket);
		close(held[i]);
		close(held[SERVERS + i]);
	}
}
