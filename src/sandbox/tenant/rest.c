/* Discovery, and the verbs on objects. Whoever has a certificate from the cluster's CA may do anything. */
#include "tenant.h"

/* What a path names. */
typedef struct {
	const Resource *resource;
	Ref ref;
	const char *subresource;
} Target;

/* Takes body. */
static void reply(KubeCall *call, int status, cJSON *body)
{
	call->status = status;
	call->reply = json_print(body);
	cJSON_Delete(body);
}

static cJSON *status_of(int code, const char *reason, const char *message, const char *name)
{
	return JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("Status") },
	                   { "status", json_str(code < 400 ? "Success" : "Failure") }, { "code", json_int(code) },
	                   { "reason", json_str(reason) }, { "message", json_str(message) },
	                   { "details.name", json_str(name) });
}

static void refuse_with(KubeCall *call, const Error *err, const char *name)
{
	static const struct {
		int code;
		const char *reason;
	} replies[ERR_CANCELLED + 1] = {
		[ERR_INVALID] = { 422, "Invalid" },         [ERR_DENIED] = { 401, "Unauthorized" },
		[ERR_NOT_FOUND] = { 404, "NotFound" },      [ERR_NO_KIND] = { 404, "NotFound" },
		[ERR_EXISTS] = { 409, "AlreadyExists" },    [ERR_CONFLICT] = { 409, "Conflict" },
		[ERR_WAITING] = { 429, "TooManyRequests" },
	};
	int code = replies[err->kind].code ?: 400;
	reply(call, code,
	      status_of(code, replies[err->kind].reason, err->message, err->kind == ERR_NOT_FOUND ? name : nullptr));
}

static Error *no_such_path()
{
	return error_new(ERR_NO_KIND, "the simulated cluster does not serve that");
}

static const char *parameter(const KubeCall *call, const char *name)
{
	return g_hash_table_lookup(call->query, name);
}

static cJSON *describe_groups(const GPtrArray *resources)
{
	cJSON *groups = cJSON_CreateArray();
	ARRAY_EACH(const Resource, resource, resources) {
		const char *name = kind_group(resource->kind);
		if (!*name || json_find(groups, "name", name))
			continue;
		cJSON *version = JSON_OBJECT({ "groupVersion", json_str(resource->api_version) },
		                             { "version", json_str(strchr(resource->api_version, '/') + 1) });
		cJSON_AddItemToArray(groups, JSON_OBJECT({ "kind", json_str("APIGroup") }, { "apiVersion", json_str("v1") },
		                                         { "name", json_str(name) }, { "versions[]", json_copy(version) },
		                                         { "preferredVersion", version }));
	}
	return groups;
}

static cJSON *describe_version(const GPtrArray *resources, const char *api_version)
{
	static const char *const verbs[] = { "create", "delete", "get", "list", "patch", "update", "watch" };
	cJSON *list = cJSON_CreateArray();
	ARRAY_EACH(const Resource, resource, resources) {
		if (!str_eq(resource->api_version, api_version))
			continue;
		int short_names = (int)g_strv_length((char **)resource->short_names);
		cJSON *entry = JSON_OBJECT(
		    { "name", json_str(resource->plural) }, { "singularName", json_str(resource->singular) },
		    { "kind", json_str(kind_name(resource->kind)) }, { "namespaced", json_bool(resource->namespaced) },
		    { "shortNames", cJSON_CreateStringArray(resource->short_names, short_names) },
		    { "verbs", cJSON_CreateStringArray(verbs, G_N_ELEMENTS(verbs)) });
		cJSON_AddItemToArray(list, entry);
		if (!resource->has_status)
			continue;
		cJSON_AddItemToArray(list, entry = json_copy(entry));
		json_set(entry, "name", json_strf("%s/status", resource->plural));
	}
	return JSON_OBJECT({ "kind", json_str("APIResourceList") }, { "apiVersion", json_str("v1") },
	                   { "groupVersion", json_str(api_version) }, { "resources", list });
}

/* For /api, /apis and /apis/GROUP. */
static Error *discover(KubeCall *call, const GPtrArray *resources)
{
	g_autoptr(cJSON) groups = describe_groups(resources);
	if (str_eq(call->path[0], "api"))
		reply(call, 200, JSON_OBJECT({ "kind", json_str("APIVersions") }, { "versions[]", json_str("v1") }));
	else if (!call->path[1])
		reply(call, 200,
		      JSON_OBJECT({ "kind", json_str("APIGroupList") }, { "apiVersion", json_str("v1") },
		                  { "groups", g_steal_pointer(&groups) }));
	else if (json_find(groups, "name", call->path[1]))
		reply(call, 200, json_copy(json_find(groups, "name", call->path[1])));
	return call->reply ? nullptr : no_such_path();
}

char *rest_event(const char *type, const cJSON *object)
{
	g_autofree char *text = json_print(object);
	return g_strdup_printf("{\"type\":\"%s\",\"object\":%s}\n", type, text);
}

/* No history is kept, so a watch from before the kind's last change is told to list again. */
static void begin_watch(KubeCall *call, const Query *query)
{
	int64_t since = g_ascii_strtoll(parameter(call, "resourceVersion") ?: "0", nullptr, 10);
	if (since && since < json_get_int(json_member(json_get(call->cluster->data, "changed"), query->kind), "", 0)) {
		g_autoptr(cJSON) expired = status_of(410, "Expired", "too old resource version", nullptr);
		call->status = 200;
		call->reply = rest_event("ERROR", expired);
		return;
	}
	GString *events = g_string_new(nullptr);
	g_autoptr(cJSON) objects = since ? nullptr : sim_list(call->cluster, query);
	JSON_EACH(object, objects, "") {
		g_autofree char *event = rest_event("ADDED", object);
		g_string_append(events, event);
	}
	call->status = 200;
	call->reply = g_string_free(events, false);
	call->watching = true;
	call->watched =
	    (Query){ query->kind, str_intern(query->namespace), str_intern(query->labels), str_intern(query->fields) };
}

static Error *read_collection(KubeCall *call, const Target *target)
{
	Query query = { target->ref.kind, target->ref.namespace, parameter(call, "labelSelector"),
		            parameter(call, "fieldSelector") };
	TRY(selector_check(query.labels ?: ""));
	if (parameter(call, "watch"))
		begin_watch(call, &query);
	else
		reply(call, 200,
		      JSON_OBJECT({ "kind", json_strf("%sList", kind_name(query.kind)) },
		                  { "apiVersion", json_str(target->resource->api_version) },
		                  { "metadata.resourceVersion",
		                    json_strf("%d", (int)json_get_int(call->cluster->data, "revision", 1)) },
		                  { "items", sim_list(call->cluster, &query) }));
	return nullptr;
}

static Error *serve_object(KubeCall *call, const Target *target)
{
	const cJSON *object = sim_get(call->cluster, target->ref);
	bool pod = object_is(object, KIND_POD);
	if (!object)
		return error_new(ERR_NOT_FOUND, "%s \"%s\" not found", target->resource->plural, target->ref.name);
	if (pod && str_eq(target->subresource, "eviction") && str_eq(call->method, "POST")) {
		TRY(workloads_evict(call->cluster, object));
		reply(call, 201, status_of(201, nullptr, nullptr, nullptr));
	} else if (pod && str_eq(target->subresource, "log")) {
		call->status = 200;
		call->reply = g_strdup(workloads_log(object));
	} else if (!target->subresource || str_eq(target->subresource, "status")) {
		reply(call, 200, json_copy(object));
	}
	return call->reply ? nullptr : no_such_path();
}

static WriteVerb verb_of(const KubeCall *call, const Target *target)
{
	if (target->subresource)
		return WRITE_MERGE_STATUS;
	if (!str_eq(call->method, "PATCH"))
		return str_eq(call->method, "POST") ? WRITE_CREATE : str_eq(call->method, "PUT") ? WRITE_UPDATE : WRITE_DELETE;
	if (strstr(call->content_type, "apply-patch"))
		return WRITE_APPLY;
	return strstr(call->content_type, "json-patch") ? WRITE_JSON_PATCH : WRITE_MERGE;
}

static Error *write_object(KubeCall *call, const Target *target)
{
	g_autoptr(cJSON) body = nullptr, result = nullptr;
	if (strstr(call->content_type, "protobuf"))
		return error_new(ERR_FAILED, "the simulated cluster reads only JSON: use `kubectl apply`");
	TRY(*call->body ? json_parse(call->body, strlen(call->body), &body) : json_parse("{}", 2, &body));
	/* No garbage collector would take a policy's finalizer off again, and a workload's Pods go with it at once. */
	if (str_eq(call->method, "DELETE"))
		json_set(body, "propagationPolicy", nullptr);
	Write write = { verb_of(call, target),
		            target->resource,
		            target->ref,
		            body,
		            str_eq(parameter(call, "force"), "true"),
		            parameter(call, "dryRun") || json_get(body, "dryRun") };
	if ((write.verb == WRITE_CREATE) != !write.ref.name || (target->resource->namespaced && !*write.ref.namespace))
		return no_such_path();
	write.ref.name = write.ref.name ?: object_name(body);
	TRY(sim_write(call->cluster, &write, &result));
	reply(call, write.verb == WRITE_CREATE ? 201 : 200,
	      g_steal_pointer(&result) ?: status_of(200, nullptr, nullptr, nullptr));
	return nullptr;
}

static Error *find_target(const GPtrArray *resources, const char *api_version, char **rest, Target *target)
{
	bool within = str_eq(rest[0], "namespaces") && rest[1] && rest[2] && !str_eq(rest[2], "status");
	const char *namespace = within ? rest[1] : "";
	rest += within ? 2 : 0;
	ARRAY_EACH(const Resource, resource, resources)
		if (str_eq(resource->api_version, api_version) && str_eq(resource->plural, rest[0]) &&
		    (resource->namespaced || !within))
			*target = (Target){ resource, REF(resource->kind, namespace, rest[1]), rest[1] ? rest[2] : nullptr };
	return target->resource ? nullptr : no_such_path();
}

static Error *route(KubeCall *call, Target *target)
{
	char **path = call->path;
	bool core = str_eq(path[0], "api");
	if (!core && !str_eq(path[0], "apis"))
		return no_such_path();
	g_autoptr(GPtrArray) resources = sim_resources(call->cluster);
	if (!path[1] || (!core && !path[2]))
		return discover(call, resources);
	g_autofree char *api_version = core ? g_strdup(path[1]) : g_strjoin("/", path[1], path[2], nullptr);
	char **rest = path + (core ? 2 : 3);
	if (!*rest) {
		reply(call, 200, describe_version(resources, api_version));
		return nullptr;
	}
	TRY(find_target(resources, api_version, rest, target));
	if (str_eq(call->method, "GET"))
		return target->ref.name ? serve_object(call, target) : read_collection(call, target);
	bool whole = !target->subresource || str_eq(target->subresource, "status");
	TRY(whole ? write_object(call, target) : serve_object(call, target));
	workloads_advance(call->cluster);
	return nullptr;
}

void rest_serve(KubeCall *call)
{
	static const char *const health[] = { "healthz", "livez", "readyz", nullptr };
	if (call->path[0] && g_strv_contains(health, call->path[0])) {
		call->status = 200;
		call->reply = g_strdup("ok");
		return;
	}
	if (str_eq(call->path[0], "version")) {
		const char *version = json_get_str(call->cluster->data, "version", "");
		g_auto(GStrv) numbers = g_strsplit(version, ".", 3);
		reply(call, 200,
		      JSON_OBJECT({ "major", json_str("1") }, { "minor", numbers[0] ? json_str(numbers[1]) : nullptr },
		                  { "gitVersion", json_str(version) }, { "platform", json_str("simulated") }));
		return;
	}
	Target target = {};
	g_autoptr(Error) err = call->authenticated ? route(call, &target) : error_new(ERR_DENIED, "Unauthorized");
	if (err)
		refuse_with(call, err, target.ref.name ?: target.ref.namespace);
}
