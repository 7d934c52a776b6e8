#include "faults.h"

#include "dials.h"
#include "relay.h"

#include <slipway/base/clock.h>

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum {
	/* A seed's remainder by this is the write, of each KILL_PERIOD, that kills. A larger remainder means none. */
	KILL_PHASES = 43,
	/* One in so many calls meets a fault. */
	CLOUD_WRITE_ODDS = 6,
	CLOUD_READ_ODDS = 30,
	STORE_ODDS = 60,
	FAULTS_IN_A_RUN = 6,
	/* On slipway's clock, which jumps whenever it is idle. A short jump does not lose a Lease. */
	JUMP_MS = 10000,
	SHORT_JUMP_MS = 2500,
	OUTAGE_MS = 25000,
	STUCK_MS = 40 * 60000,
	TICK_MS = 15,
	REAL_PATIENCE_MS = 300000,
};

typedef struct {
	const char *name;
	CallFn *strike;
	bool needs_lab, needs_cloud_write, once_in_a_while;
	int struck, struck_in_life;
} Fault;

static Dials *dials;
static int listener, kills, full_disks, torn_writes;
static _Atomic int calls, under_way;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the rest */
static GRand *dice;
static GString *story;
static int pid, budget, kill_phase;
static unsigned first_fault;
static bool may_restart, wrote_late;
static Call *straggler;
static enum { SERVER_UP, SERVER_FROZEN, SERVER_DOWN } server;
static int64_t outage_began_ms;

static int roll(int sides)
{
	LOCKED(&lock);
	return g_rand_int_range(dice, 0, sides);
}

static void take_effect(const Call *call)
{
	if (!strstr(call->path, "watch=1"))
		http_reply_free(call_forward(call));
}

static bool pass_on(Call *call)
{
	if (!strstr(call->path, "watch=1"))
		return call_pass(call);
	under_way--;
	call_stream(call);
	under_way++;
	return false;
}

static bool kill_slipway(Call *call)
{
	kill(pid, SIGKILL);
	take_effect(call);
	return false;
}

static bool lose_reply(Call *call)
{
	take_effect(call);
	return false;
}

static bool refuse(const Call *call, int status, const char *headers)
{
	g_autoptr(cJSON) body = !call->to_cloud ? json_from("{'kind': 'Status', 'message': 'Not now', 'code': %d}", status)
	                        : g_str_has_prefix(call->path, "/v4") ? json_from("{'errors': [{'reason': 'Not now'}]}")
	                                                              : json_from("{'detail': 'Not now'}");
	g_autofree char *text = json_print(body);
	return call_answer(call, status, headers, text);
}

static bool throttle(Call *call)
{
	return refuse(call, 429, roll(2) ? "Retry-After: 7\r\n" : "");
}

static bool fail_inside(Call *call)
{
	if (roll(2))
		take_effect(call);
	return refuse(call, roll(2) ? 500 : 503, "");
}

/* A proxy's refusal comes before the effect; its other pages may come after. */
static bool answer_in_html(Call *call)
{
	static const int statuses[] = { 200, 400, 403, 404, 502, 504 };
	int status = statuses[roll(G_N_ELEMENTS(statuses))];
	if (status / 100 != 4 && roll(2))
		take_effect(call);
	return call_answer(call, status, "Content-Type: text/html\r\n", "<html><body><h1>Gateway</h1></body></html>");
}

static bool say_nothing(const Call *call)
{
	under_way--;
	call_ignore(call);
	under_way++;
	return false;
}

static bool time_out(Call *call)
{
	if (roll(2))
		take_effect(call);
	return say_nothing(call);
}

static void land_straggler()
{
	pthread_mutex_lock(&lock);
	Call *late = g_steal_pointer(&straggler);
	pthread_mutex_unlock(&lock);
	if (late) {
		take_effect(late);
		call_free(late);
	}
}

/* The write takes effect after slipway has given up on it and looked, just ahead of the next one. */
static bool time_out_and_land_late(Call *call)
{
	say_nothing(call);
	land_straggler();
	LOCKED(&lock);
	wrote_late = true;
	straggler = g_memdup2(call, sizeof *call);
	*call = (Call){ .headers = g_ptr_array_new(), .body = g_string_new(nullptr) };
	return false;
}

static bool edit_first(Call *call)
{
	world_edit_objects();
	return pass_on(call);
}

static bool expire_watches(Call *call)
{
	relay_expire_watches();
	return pass_on(call);
}

static bool interrupt_server(Call *call, bool for_good)
{
	pthread_mutex_lock(&lock);
	if (server == SERVER_UP) {
		(for_good ? lab_kill : lab_freeze)(world.lab);
		server = for_good ? SERVER_DOWN : SERVER_FROZEN;
		outage_began_ms = dials->ahead_ms;
	}
	pthread_mutex_unlock(&lock);
	return pass_on(call);
}

static bool freeze_server(Call *call)
{
	return interrupt_server(call, false);
}

static bool restart_server(Call *call)
{
	return interrupt_server(call, true);
}

static Fault faults[] = {
	{ "lost reply", lose_reply },
	{ "429", throttle },
	{ "restarted API server", restart_server, .needs_lab = true, .once_in_a_while = true },
	{ "5xx", fail_inside },
	{ "HTML", answer_in_html },
	{ "expired watch", expire_watches, .needs_lab = true },
	{ "time-out", time_out },
	{ "conflict", edit_first },
	{ "late write", time_out_and_land_late, .needs_cloud_write = true },
	{ "frozen API server", freeze_server, .needs_lab = true },
	{ "kill at any call", kill_slipway },
};

static bool is_write(const Call *call)
{
	return !str_eq(call->method, "GET") && !strstr(call->path, "dryRun=");
}

/* The kinds of fault take turns, so that a few lives meet them all. */
static Fault *choose_fault(const Call *call)
{
	bool cloud_write = call->to_cloud && is_write(call);
	int odds = cloud_write ? CLOUD_WRITE_ODDS : call->to_cloud ? CLOUD_READ_ODDS : STORE_ODDS;
	LOCKED(&lock);
	if (!budget || g_rand_int_range(dice, 0, odds) != 0)
		return nullptr;
	Fault *fault = nullptr;
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		Fault *each = &faults[(first_fault + i) % G_N_ELEMENTS(faults)];
		bool fits = (!each->needs_lab || world.lab) && (!each->needs_cloud_write || cloud_write) &&
		            (!each->once_in_a_while || may_restart);
		if (fits && (!fault || each->struck_in_life < fault->struck_in_life))
			fault = each;
	}
	fault->struck_in_life++;
	may_restart &= !fault->once_in_a_while;
	budget--;
	fault->struck++;
	return fault;
}

static bool meet_call(Call *call)
{
	static const Fault in_turn = { "kill", kill_slipway };
	calls++;
	under_way++;
	if (call->to_cloud && is_write(call))
		land_straggler();
	if (call->to_cloud && str_eq(call->method, "DELETE"))
		world_check_deletion(call->path);
	const Fault *fault = is_write(call) && dials_count_write(dials) ? &in_turn : choose_fault(call);
	if (fault || (call->to_cloud && is_write(call))) {
		LOCKED(&lock);
		g_string_append_printf(story, "  %s %.150s%s%s\n", call->method, call->path, fault ? "  <- " : "",
		                       fault ? fault->name : "");
	}
	bool keep = fault ? fault->strike(call) : pass_on(call);
	call_free(call);
	under_way--;
	return keep;
}

void faults_init()
{
	int fd = open(scratch_file("dials", ""), O_RDWR | O_CLOEXEC);
	assert_int_equal(ftruncate(fd, sizeof *dials), 0);
	dials = mmap(nullptr, sizeof *dials, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	g_setenv(DIALS_VARIABLE, scratch_path("dials"), true);
	/* AddressSanitizer would insist on being the first library. */
	g_autofree char *options = g_strconcat("verify_asan_link_order=0:", g_getenv("ASAN_OPTIONS"), nullptr);
	g_setenv("ASAN_OPTIONS", options, true);
	listener = relay_open(meet_call);
	g_setenv("LINODE_URL", relay_url(), true);
	g_setenv("CLOUDSCALE_API_URL", relay_url(), true);
	scratch_file("kubeconfig", sandbox_path("{current-context: c, contexts: [{name: c, context: {cluster: c}}],"
	                                        " clusters: [{name: c, cluster: {server: '%s'}}]}",
	                                        relay_url()));
	dice = g_rand_new();
	story = g_string_new("");
}

void faults_begin(unsigned seed)
{
	g_rand_set_seed(dice, seed);
	g_string_truncate(story, 0);
	first_fault = seed;
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		faults[i].struck_in_life = 0;
	kill_phase = (int)(seed % KILL_PHASES);
	may_restart = seed % 5 == 0;
	dials->writes = 0;
	relay_set_lab(world.lab);
}

/* Other than the calling one. */
static bool any_thread_runs(int process)
{
	g_autofree char *tasks = g_strdup_printf("/proc/%d/task", process), *own = g_strdup_printf("%d", gettid());
	g_autoptr(GDir) directory = g_dir_open(tasks, 0, nullptr);
	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		g_autofree char *path = g_build_filename(tasks, name, "stat", nullptr), *stat = nullptr;
		if (!str_eq(name, own) && g_file_get_contents(path, &stat, nullptr, nullptr) &&
		    (strstr(stat, ") R ") || strstr(stat, ") D ")))
			return true;
	}
	return false;
}

/* The API server comes back on this thread, since it dies with the one that starts it. */
static bool end_outage(int64_t after_ms)
{
	LOCKED(&lock);
	if (server != SERVER_UP && dials->ahead_ms - outage_began_ms >= after_ms) {
		(server == SERVER_FROZEN ? lab_thaw : lab_restart)(world.lab);
		server = SERVER_UP;
	}
	return server == SERVER_UP;
}

/* Serves slipway's calls and skips its waits. False if it seems that it will never end. */
static bool see_out()
{
	struct pollfd sources[] = { { pidfd_open(pid, 0), POLLIN }, { listener, POLLIN } };
	int64_t stuck_ms = dials->ahead_ms + STUCK_MS, deadline_ms = clock_ms() + REAL_PATIENCE_MS;
	int seen = -1, tick_ms = TICK_MS;
	while (!sources[0].revents && dials->ahead_ms < stuck_ms && clock_ms() < deadline_ms) {
		if (poll(sources, G_N_ELEMENTS(sources), tick_ms) > 0) {
			relay_accept();
			continue;
		}
		bool server_up = end_outage(OUTAGE_MS);
		/* A tenant's calls go straight to the sandbox, and the relay may have yet to read a request. */
		bool idle = seen == calls + dials->writes && (!under_way || !server_up) && !any_thread_runs(pid) &&
		            !any_thread_runs(sandbox_pid()) && !any_thread_runs(getpid());
		if (idle) {
			dials->ahead_ms += world.lab ? SHORT_JUMP_MS : JUMP_MS;
			sem_post(&dials->jumped);
		}
		seen = calls + dials->writes;
		tick_ms = idle ? TICK_MS : MIN(tick_ms + TICK_MS, 8 * TICK_MS);
	}
	close(sources[0].fd);
	return sources[0].revents;
}

static Process *start_slipway(const char *const *arguments)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, "env", sandbox_path("LD_PRELOAD=%s", build_path("tests/faults-shim.so")),
	                        build_path("slipway"), "--timeout", "1h", "-n", world.namespace,
	                        world.lab ? sandbox_path("--kubeconfig=%s", scratch_path("kubeconfig")) : "--local",
	                        nullptr);
	g_strv_builder_addv(builder, (const char **)arguments);
	g_auto(GStrv) argv = g_strv_builder_end(builder);
	g_autofree char *command = g_strjoinv(" ", (char **)arguments);
	g_string_append_printf(story, "slipway %s\n", command);
	return process_start((const char *const *)argv);
}

/* Gives the number of writes to files that are to fail. */
static int set_dials(bool allowed)
{
	sem_init(&dials->jumped, true, 0);
	budget = allowed ? FAULTS_IN_A_RUN : 0;
	dials->kill_phase = allowed ? kill_phase : -1;
	dials->full_from = dials->writes + roll(KILL_PERIOD);
	dials->tears = roll(3) == 0;
	dials->refusals = !allowed || roll(4) ? 0 : dials->tears ? 1 : 2 * roll(6) + 3;
	return dials->refusals;
}

bool faults_run(const char *const *arguments, bool allowed)
{
	int refusals = set_dials(allowed);
	Process *process = start_slipway(arguments);
	pid = process_id(process);
	bool ended = see_out();
	/* It is reaped last, so that no late fault can hit another process with its id. */
	kill(pid, SIGKILL);
	bool disturbed = allowed && budget < FAULTS_IN_A_RUN;
	pthread_mutex_lock(&lock);
	budget = 0;
	pthread_mutex_unlock(&lock);
	end_outage(0);
	relay_settle();
	land_straggler();
	g_string_append(story, process_output(process));
	int status = process_stop(process, 0);
	bool disk_failed = dials->refusals != refusals, killed = status == 128 + SIGKILL;
	g_string_append_printf(story, "  exit %d%s\n", status, disk_failed ? ", with a full disk" : "");
	kills += killed;
	*(dials->tears ? &torn_writes : &full_disks) += disk_failed;
	if (!ended)
		fail_msg("it would never have ended");
	if (status && !killed && (status > 2 || !(disturbed || disk_failed)))
		fail_msg("it failed, with status %d", status);
	assert_world_is_safe();
	return status == 0;
}

bool faults_wrote_late()
{
	bool late = wrote_late;
	wrote_late = false;
	return late;
}

const char *faults_story()
{
	return story->str;
}

bool faults_tally()
{
	bool all = kills && full_disks;
	printf("%d calls; %d kills in all, %d torn writes, %d full disks", calls, kills, torn_writes, full_disks);
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		printf("; %s: %d", faults[i].name, faults[i].struck);
		all &= faults[i].struck > 0;
	}
	printf("\n");
	return all;
}
