#include "../command.h"

#include <slipway/operations/guide.h>
#include <slipway/store/backup.h>

/* These commands mean the local store, whichever context is current. */
static Error *on_local_store(Invocation *call, Error *(*operation)(Request *request, const char *path))
{
	call->session_options.local = !call->session_options.sandbox;
	g_autoptr(Session) session = nullptr;
	TRY(session_open(&call->session_options, &session));
	g_autoptr(Request) request = request_new(session, call->face, &call->request_options);
	Error *err = operation(request, call->args[0]);
	request_finish(request, err);
	return err;
}

static Error *back_up(Request *request, const char *path)
{
	int count = 0;
	TRY(store_backup(request->store, path, &count));
	request_say(request, TONE_GOOD, "Saved %d object%s from %s to %s.", count, count == 1 ? "" : "s",
	            request->session->info->location, path);
	request_say(request, TONE_WARN,
	            "It holds your clusters' private keys and cloud tokens, unencrypted: keep it private.");
	return nullptr;
}

static Error *restore(Request *request, const char *path)
{
	int count = 0;
	TRY(store_restore(request->store, &request->gate, path, &count));
	if (request->options.dry_run)
		return nullptr;
	request_say(request, TONE_GOOD, "Restored %d object%s to %s.", count, count == 1 ? "" : "s",
	            request->session->info->location);
	request_say(request, TONE_WARN,
	            "This store now runs those clusters: stop using the one that the backup came from.");
	guide_remember_store(request);
	return nullptr;
}

static Error *run_backup(Invocation *call)
{
	return on_local_store(call, back_up);
}

static Error *run_restore(Invocation *call)
{
	return on_local_store(call, restore);
}

const Command backup_command = {
	.name = "backup",
	.usage = "FILE",
	.summary = "Copy the local store to a file",
	.help = "Writes the whole local store to a new file with mode 0600, even while a console is using it. The file "
	        "holds your clusters' private keys and cloud tokens, unencrypted.",
	.examples = (const char *const[]){ "slipway backup clusters.db", nullptr },
	.min_args = 1,
	.max_args = 1,
	.run = run_backup,
};

const Command restore_command = {
	.name = "restore",
	.usage = "FILE",
	.summary = "Fill an empty local store from a backup",
	.help =
	    "Brings back every object with its UID, so the clusters' cloud resources are recognised as theirs. It "
	    "refuses a store that already holds objects. The local store becomes the default, unless config.yaml names one.",
	.examples = (const char *const[]){ "slipway restore clusters.db", nullptr },
	.min_args = 1,
	.max_args = 1,
	.changes = true,
	.run = run_restore,
};
