/* Opens the back end, and reads and writes single objects. */
#include "kube.h"

#include <string.h>

#define MERGE_PATCH "application/merge-patch+json"

static const struct {
	const char *method, *content_type, *subresource;
} verbs[] = {
	[WRITE_CREATE] = { "POST" },
	[WRITE_UPDATE] = { "PUT" },
	[WRITE_APPLY] = { "PATCH", "application/apply-patch+yaml" },
	[WRITE_MERGE] = { "PATCH", MERGE_PATCH },
	[WRITE_MERGE_STATUS] = { "PATCH", MERGE_PATCH, "/status" },
	[WRITE_JSON_PATCH] = { "PATCH", "application/json-patch+json" },
	[WRITE_DELETE] = { "DELETE" },
};

static Error *resolve(Backend *backend, const char *kind, const Resource **out)
{
	return kube_resolve((Kube *)backend, kind, nullptr, out);
}

static Error *get(Backend *backend, const Resource *resource, Ref ref, cJSON **out)
{
	Kube *kube = (Kube *)backend;
	g_autofree char *path = resource_path(resource->api_version, ref.namespace, resource->plural, ref.name);
	Error *err = kube_send_json(kube, &(KubeRequest){ .path = path }, out);
	if (error_is(err, ERR_NOT_FOUND))
		str_replace(&err->message, g_strdup_printf("%s not found", ref_text(ref).text));
	return kube_confirm_unserved(kube, resource->kind, resource->api_version, nullptr, err);
}

static Error *each(Backend *backend, const Resource *resource, const Query *query, StoreItemFn *item, void *data)
{
	return kube_list((Kube *)backend, &(KubeList){ .resource = resource, .query = query, .each = item, .data = data },
	                 nullptr);
}

static GString *write_path(const Write *write, const char *api_version)
{
	g_autofree char *object = resource_path(api_version, write->ref.namespace, write->resource->plural,
	                                        write->verb == WRITE_CREATE ? nullptr : write->ref.name);
	GString *path = g_string_new(object);
	if (verbs[write->verb].subresource)
		g_string_append(path, verbs[write->verb].subresource);
	if (write->verb != WRITE_DELETE)
		kube_add_parameter(path, "fieldManager", "slipway");
	kube_add_parameter(path, "force", write->force ? "true" : nullptr);
	kube_add_parameter(path, "dryRun", write->trial ? "All" : nullptr);
	kube_add_parameter(path, "fieldValidation", write->trial ? "Strict" : nullptr);
	return path;
}

/* Takes err, and corrects what its status alone would say. */
static Error *explain_write(const Write *write, Error *err)
{
	if (!err)
		return nullptr;
	const char *what = nullptr;
	if (write->verb == WRITE_JSON_PATCH && err->http_status == 422 &&
	    g_str_has_prefix(err->message, "the server rejected our request")) {
		err->kind = ERR_CONFLICT;
		what = "has changed since it was read";
	} else if (err->kind == ERR_NOT_FOUND && *write->ref.namespace && g_str_has_prefix(err->message, "namespaces \"")) {
		/* An object outlives a namespace whose finalizer was forced, so this does not show that it is gone. */
		bool makes = write->verb == WRITE_CREATE || write->verb == WRITE_APPLY;
		err->kind = makes ? ERR_NOT_FOUND : ERR_FAILED;
	} else if (err->kind == ERR_NOT_FOUND) {
		what = "not found";
	} else if (err->kind == ERR_EXISTS && !g_str_has_prefix(err->message, "object is being deleted")) {
		what = "already exists";
	}
	if (what)
		str_replace(&err->message, g_strdup_printf("%s %s", ref_text(write->ref).text, what));
	return err;
}

static Error *write_object(Backend *backend, const Write *write, cJSON **out)
{
	Kube *kube = (Kube *)backend;
	const Resource *resource = write->resource;
	if (write->verb == WRITE_MERGE_STATUS && !resource->has_status)
		return error_new(ERR_INVALID, "a %s has no status", kind_name(resource->kind));
	const char *api_version = json_get_str(write->body, "apiVersion", resource->api_version);
	g_autoptr(GString) path = write_path(write, api_version);
	KubeRequest request = { .method = verbs[write->verb].method,
		                    .path = path->str,
		                    .content_type = verbs[write->verb].content_type,
		                    .body = write->body };
	g_autoptr(cJSON) reply = nullptr;
	Error *err = explain_write(write, kube_send_json(kube, &request, &reply));
	TRY(kube_confirm_unserved(kube, resource->kind, api_version, nullptr, err));
	*out = object_is(reply, "Status") ? nullptr : g_steal_pointer(&reply);
	return nullptr;
}

static Error *request_path(Backend *backend, const char *method, const char *path, const char *accept,
                           const cJSON *body, GString **out)
{
	/* Anything else would change which host gets the credentials. */
	if (path[0] != '/')
		return error_new(ERR_INVALID, "a path must start with a slash: %s", path);
	KubeRequest request = { .method = method,
		                    .path = path,
		                    .accept = accept,
		                    .content_type = str_eq(method, "PATCH") ? MERGE_PATCH : nullptr,
		                    .body = body };
	g_autoptr(HttpReply) reply = nullptr;
	TRY(kube_send((Kube *)backend, &request, &reply));
	*out = g_string_new_len(reply->body->str, reply->body->len);
	return nullptr;
}

static void close_backend(Backend *backend)
{
	Kube *kube = (Kube *)backend;
	discovery_free(kube->discovery);
	login_free(kube->login);
	kubeconfig_free(kube->config);
	g_hash_table_unref(kube->warned);
	g_free(kube);
}

/* Takes config. */
static Store *open_backend(Kubeconfig *config, const KubeOptions *options)
{
	static const BackendOps ops = { .resources = kube_resources,
		                            .resolve = resolve,
		                            .knows = kube_knows,
		                            .get = get,
		                            .each = each,
		                            .write = write_object,
		                            .request = request_path,
		                            .watch = kube_watch,
		                            .free = close_backend };
	Kube *kube = g_new0(Kube, 1);
	kube->base.ops = &ops;
	kube->base.info = (StoreInfo){
		.name = config->context, .location = config->server, .user = config->user, .namespace = config->namespace
	};
	kube->options = *options;
	kube->config = config;
	kube->login = login_new(config, &kube->options);
	kube->discovery = discovery_new();
	kube->warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	pthread_mutex_init(&kube->warned_lock, nullptr);
	return store_new(&kube->base);
}

Error *store_open_kube(const KubeOptions *options, Store **out)
{
	Kubeconfig *config = nullptr;
	TRY(kubeconfig_load(options, &config));
	*out = open_backend(config, options);
	return nullptr;
}

Error *store_open_untrusted(const char *name, const char *kubeconfig_text, Store **out)
{
	Kubeconfig *config = nullptr;
	TRY(kubeconfig_load_untrusted(name, kubeconfig_text, &config));
	*out = open_backend(config, &(KubeOptions){});
	return nullptr;
}
