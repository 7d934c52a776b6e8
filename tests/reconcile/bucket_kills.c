/* slipway is killed at each write while it makes or deletes a bucket and its key. */
#include "support/claims.h"

#include <slipway/cli/cli.h>

#include <signal.h>
#include <sqlite3.h>

#define DIE_AT "--die-at-commit"
constexpr int KILLED = 128 + SIGKILL;

static int commits_left;

static int count_commit(void *)
{
	if (g_atomic_int_dec_and_test(&commits_left))
		raise(SIGKILL);
	return 0;
}

static int hook_commits(sqlite3 *database)
{
	sqlite3_commit_hook(database, count_commit, nullptr);
	return SQLITE_OK;
}

/* Runs slipway inside this program, and kills it just before its nth write to the store. False if it ended well. */
static bool killed_before_commit(int nth, const char *verb, const char *target, const char *flag)
{
	g_autofree char *number = g_strdup_printf("%d", nth);
	g_autoptr(Run) run = RUN("/proc/self/exe", DIE_AT, number, "--local", "--timeout", "120s", verb, target, flag,
	                         flag ? "--allow=empty-bucket" : nullptr);
	if (run->status != KILLED && run->status != 0)
		fail_msg("%s", run->err);
	return run->status == KILLED;
}

static void finish_deleting()
{
	if (object_now(store, claim))
		delete_all();
	assert_int_equal(live_keys(grantee), 0);
	assert_clean();
}

static void resume_and_fill()
{
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	S3Key key = key_in(store, "writer");
	assert_int_equal(s3_call(key, "PUT", "", "%s/a", key.bucket).status, 200);
	assert_int_equal(live_keys(grantee), 1);
	assert_int_equal(real_buckets(), 1);
}

TEST(a_kill_before_any_write_to_the_store_leaves_one_key_and_in_the_end_none)
{
	int nth = 1;
	for (bool killed = true; killed; nth++) {
		declare("delete");
		killed = killed_before_commit(nth, "reconcile", ACCESS, nullptr);
		resume_and_fill();
		killed |= killed_before_commit(nth, "delete", CLAIM, "--yes");
		finish_deleting();
	}
	assert_true(nth > 10);
}

TEST(deleting_straight_after_a_kill_leaves_no_key)
{
	int nth = 1;
	for (bool killed = true; killed; nth++) {
		declare("delete");
		killed = killed_before_commit(nth, "reconcile", ACCESS, nullptr);
		/* A claim that was never seen has no finalizer, and takes nothing with it. */
		assert_run(0, SLIPWAY("delete", ACCESS, "--yes"));
		finish_deleting();
	}
	assert_true(nth > 10);
}

TEST(a_kill_after_any_write_to_the_cloud_leaves_one_key_and_in_the_end_none)
{
	int nth = 1;
	for (bool killed = true; killed; nth++) {
		declare("delete");
		killed = killed_after_write(nth, ARGV(SLIPWAY("reconcile", ACCESS)));
		resume_and_fill();
		killed |= killed_after_write(nth, ARGV(SLIPWAY("delete", CLAIM, "--yes", "--allow", "empty-bucket")));
		finish_deleting();
	}
	assert_true(nth > 6);
}

TEST(a_user_that_a_kill_left_half_made_is_finished_or_removed)
{
	declare("delete");
	assert_int_equal(iam_call(admin(), "Action=CreateUser&UserName=ba-%s", object_uid(grantee)).status, 200);
	for (int i = 0; i < 2; i++)
		assert_int_equal(iam_call(admin(), "Action=CreateAccessKey&UserName=ba-%s", object_uid(grantee)).status, 200);
	resume_and_fill();
	iam_call(admin(), "Action=DeleteAccessKey&AccessKeyId=%s&UserName=ba-%s", key_in(store, "writer").key,
	         object_uid(grantee));
	assert_int_equal(live_keys(grantee), 0);
	delete_all();
}

int main(int argc, char **argv)
{
	if (argc > 2 && str_eq(argv[1], DIE_AT)) {
		base_init();
		commits_left = (int)g_ascii_strtoll(argv[2], nullptr, 10);
		sqlite3_auto_extension((void (*)())hook_commits);
		return cli_main(argc - 2, argv + 2);
	}
	test_init();
	weed_start();
	const struct CMUnitTest tests[] = {
		ON_LINODE(a_kill_after_any_write_to_the_cloud_leaves_one_key_and_in_the_end_none),
		ON_LINODE(deleting_straight_after_a_kill_leaves_no_key),
		ON_S3(a_kill_before_any_write_to_the_store_leaves_one_key_and_in_the_end_none),
		ON_S3(a_user_that_a_kill_left_half_made_is_finished_or_removed),
	};
	return cmocka_run_group_tests(tests, sandbox_start, claims_stop);
}
