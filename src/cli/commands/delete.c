/* delete and drain are one operation; only delete may begin a deletion. */
#include "../command.h"

#include <slipway/base/file.h>
#include <slipway/base/text.h>
#include <slipway/operations/delete.h>

constexpr int LONGEST_TOKEN = 4096;

static Error *run(Invocation *call)
{
	g_autofree Ref *ref = nullptr;
	g_autoptr(GString) token = nullptr;
	const char *path = flag_value(call, "token-file");
	DrainOptions options = { .delete = str_eq(call->command->name, "delete"), .release = flag_set(call, "release") };
	if (path) {
		TRY(error_wrap(file_read(path, LONGEST_TOKEN, &token), "--token-file"));
		options.token = g_strstrip(token->str + (g_str_has_prefix(token->str, "\xef\xbb\xbf") ? 3 : 0));
		if (!*options.token)
			return error_new(ERR_INVALID, "--token-file: %s is empty", path);
		text_keep_secret(options.token);
	}
	TRY(request_target(call->request, call->args[0], &ref));
	return drain_with(call->request, *ref, &options);
}

static const Flag flags[] = {
	{ "release", 0, nullptr, "Let go of what is paused without touching the cloud, as after a move" },
	{ "token-file", 0, "FILE", "A cloud token to use in place of a missing Secret; it is not stored" },
	{},
};

const Command delete_command = {
	.name = "delete",
	.usage = "KIND/NAME",
	.summary = "Delete an object, and drain it until it is gone or blocked",
	.help = "Shows what will go and what it costs, asks once, deletes the object and then drains it. A namespace's "
	        "clusters are deleted before the rest of it.",
	.examples = (const char *const[]){ "slipway delete cluster/harbour -n shop",
	                                   "slipway delete cluster/harbour --dry-run", nullptr },
	.flags = flags,
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};

const Command drain_command = {
	.name = "drain",
	.usage = "KIND/NAME",
	.summary = "Finish a deletion that has begun, without leaking",
	.help =
	    "Goes through upstream's order of deletion, children before their owners. It wakes a healthy controller and "
	    "waits. For one that is absent or dead it does the clean-up that was owed, confirms it, and removes that one "
	    "finalizer. It succeeds only when every dependent is gone, and ends by listing what is still billed. Run it "
	    "again to resume. It does not drain Nodes.",
	.examples = (const char *const[]){ "slipway drain cluster/edge -n shop",
	                                   "slipway drain namespace/shop --yes --allow bypass-webhook --timeout 10m",
	                                   "slipway drain cluster/moved --release", nullptr },
	.flags = flags,
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};
