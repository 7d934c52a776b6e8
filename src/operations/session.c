#include <slipway/base/file.h>
#include <slipway/operations/session.h>
#include <slipway/reconcile/reconcilers.h>

static Error *open_sandbox(Session *session)
{
	g_autofree char *directory = file_state_path("sandbox"), *path = file_state_path("sandbox/store.db");
	TRY(store_open_local(path, "sandbox", &session->store));
	return error_wrap(sandbox_attach(directory, &session->sandbox), "start the sandbox");
}

static Error *open_store(Session *session)
{
	const SessionOptions *options = &session->options;
	bool names_server = options->kube.kubeconfig || options->kube.context;
	if (options->sandbox + options->local + names_server > 1)
		return error_new(ERR_INVALID, "choose one store: --sandbox, --local, or a --kubeconfig and --context");
	if (options->sandbox)
		return open_sandbox(session);
	if (options->local || (!names_server && json_is(session->settings, "store", "local"))) {
		g_autofree char *path = file_state_path("store.db");
		return store_open_local(path, "local", &session->store);
	}
	Error *err = store_open_kube(&options->kube, &session->store);
	if (error_is(err, ERR_NOT_FOUND))
		return error_hint(err, "With no management cluster, use --local; to try slipway with no account, --sandbox.");
	return err;
}

Error *session_open(const SessionOptions *options, Session **out)
{
	g_autoptr(Session) session = g_new0(Session, 1);
	session->options = *options;
	TRY(settings_load(&session->settings_file));
	if (session->settings_file)
		session->settings = yaml_documents(session->settings_file)->child;
	TRY(controllers_load(session->settings_file, &session->controllers));
	TRY(open_store(session));

	session->info = store_info(session->store);
	session->namespace = options->namespace ? options->namespace : session->info->namespace;
	const cJSON *context = json_member(json_get(session->settings, "contexts"), session->info->name);
	session->read_only = options->read_only || json_get_bool(context, "readOnly", false);
	if (session->read_only)
		store_set_read_only(session->store);

	const CacheOptions scope = {
		.namespace = options->once && !options->all_namespaces ? session->namespace : nullptr,
		.fallback_namespace = options->once ? nullptr : session->namespace,
		.once = options->once,
	};
	session->cache = cache_new(session->store, &scope);
	session->clouds = clouds_new(session->sandbox ? sandbox_url(session->sandbox) : nullptr);
	g_autofree char *journal_path = file_state_path(options->sandbox ? "sandbox/journal.jsonl" : "journal.jsonl");
	session->journal = journal_new(journal_path, session->info);
	session->engine = engine_new(&(EngineParts){
	    .store = session->store,
	    .cache = session->cache,
	    .clouds = session->clouds,
	    .journal = session->journal,
	    .controllers = session->controllers,
	    .reconcilers = reconcilers,
	    .read_only = session->read_only,
	});
	*out = g_steal_pointer(&session);
	return nullptr;
}

void session_close(Session *session)
{
	if (!session)
		return;
	g_clear_pointer(&session->engine, engine_free);
	g_clear_pointer(&session->journal, journal_free);
	g_clear_pointer(&session->clouds, clouds_free);
	g_clear_pointer(&session->cache, cache_free);
	g_clear_pointer(&session->store, store_free);
	g_clear_pointer(&session->sandbox, sandbox_detach);
	g_clear_pointer(&session->controllers, controllers_free);
	g_clear_pointer(&session->settings_file, yaml_file_free);
	g_free(session);
}
