/* Webhooks that fail closed and cannot be reached, and so refuse a deletion or the removal of a finalizer. */
#include "graph.h"

#define KIND_ENDPOINT_SLICE "EndpointSlice.discovery.k8s.io"
#define FAILED_CALLING "failed calling webhook \""

void expect_webhook_configurations(Reader *reader)
{
	reader_expect_all(reader, KIND_MUTATING_WEBHOOKS, "");
	reader_expect_all(reader, KIND_VALIDATING_WEBHOOKS, "");
}

GPtrArray *webhook_configurations(Reader *reader)
{
	expect_webhook_configurations(reader);
	GPtrArray *all = g_ptr_array_new();
	ARRAY_EACH(cJSON, configuration, reader_all(reader, KIND_MUTATING_WEBHOOKS, ""))
		g_ptr_array_add(all, configuration);
	ARRAY_EACH(cJSON, configuration, reader_all(reader, KIND_VALIDATING_WEBHOOKS, ""))
		g_ptr_array_add(all, configuration);
	return all;
}

static bool is_bypass(const cJSON *condition)
{
	return g_str_has_prefix(json_get_str(condition, "name", ""), BYPASS_PREFIX);
}

bool configuration_has_bypass(const cJSON *configuration)
{
	JSON_EACH(webhook, configuration, "webhooks")
		JSON_EACH(condition, webhook, "matchConditions")
			if (is_bypass(condition))
				return true;
	return false;
}

char *webhook_named_in(const char *message)
{
	const char *start = strstr(message, FAILED_CALLING);
	if (!start)
		return nullptr;
	start += strlen(FAILED_CALLING);
	return g_strndup(start, strcspn(start, "\""));
}

static bool covers(const cJSON *rule, const char *list, const char *value)
{
	const cJSON *values = json_get(rule, list);
	return json_find(values, "", value) || json_find(values, "", "*") || json_find(values, "", "*/*");
}

static bool rules_cover(const cJSON *webhook, const Resource *resource, const char *operation)
{
	JSON_EACH(rule, webhook, "rules")
		if (covers(rule, "operations", operation) && covers(rule, "apiGroups", kind_group(resource->kind)) &&
		    covers(rule, "resources", resource->plural) &&
		    !json_is(rule, "scope", resource->namespaced ? "Cluster" : "Namespaced"))
			return true;
	return false;
}

static bool selects(const cJSON *webhook, const char *path, const cJSON *object)
{
	g_autofree char *selector = selector_from_json(json_get(webhook, path));
	return !object || selector_matches(selector, json_get(object, "metadata.labels"));
}

static const cJSON *namespace_of(Graph *graph, const Node *node)
{
	const cJSON *namespace = nullptr;
	if (object_is(node->object, KIND_NAMESPACE))
		return node->object;
	reader_get(graph->reader, REF(KIND_NAMESPACE, "", node->ref.namespace), &namespace);
	return namespace;
}

/* Why its Service cannot answer; null if it may. */
static const char *service_fault(Graph *graph, const cJSON *client)
{
	Ref ref =
	    REF(KIND_SERVICE, json_get_str(client, "service.namespace", ""), json_get_str(client, "service.name", nullptr));
	const cJSON *service = nullptr;
	if (!ref.name || !reader_get(graph->reader, ref, &service) || json_is(service, "spec.type", "ExternalName"))
		return nullptr;
	if (!service)
		return graph_text(graph, "%s does not exist", ref_text(ref).text);
	const char *labels = graph_text(graph, "kubernetes.io/service-name=%s", ref.name);
	const GPtrArray *slices =
	    reader_query(graph->reader, QUERY(.kind = KIND_ENDPOINT_SLICE, .namespace = ref.namespace, .labels = labels));
	ARRAY_EACH(const cJSON, slice, slices)
		JSON_EACH(endpoint, slice, "endpoints")
			if (json_get_bool(endpoint, "conditions.ready", true))
				return nullptr;
	return slices ? graph_text(graph, "%s has no ready endpoint", ref_text(ref).text) : nullptr;
}

/* For one that reads cannot judge: at a URL, behind a live Service, or with conditions of its own. */
static const char *proven_fault(Graph *graph, const Node *node, const char *name, const char *operation)
{
	const char *words = graph_text(graph, FAILED_CALLING "%s\"", name);
	JSON_EACH(condition, namespace_of(graph, node), "status.conditions")
		if (json_is(condition, "status", "True") && strstr(json_get_str(condition, "message", ""), words))
			return "The namespace's conditions say that calling it failed";

	if (str_eq(operation, "UPDATE") && graph_first(graph, graph_text(graph, "probe %s", node->ref.kind))) {
		g_autoptr(cJSON) patch = JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_RECONCILE), json_str("probe") });
		g_autoptr(Error) refused = store_try_patch(graph->store, node->ref, patch);
		char *dead = refused ? webhook_named_in(refused->message) : nullptr;
		if (dead)
			g_hash_table_add(graph->findings->dead_webhooks, dead);
	}
	return g_hash_table_contains(graph->findings->dead_webhooks, name) ? "The API server failed to call it" : nullptr;
}

static const char *webhook_fault(Graph *graph, const Node *node, const cJSON *webhook, const char *operation)
{
	bool conditional = false;
	JSON_EACH(condition, webhook, "matchConditions") {
		if (is_bypass(condition) && strstr(json_get_str(condition, "expression", ""), node->uid))
			return nullptr;
		conditional |= !is_bypass(condition);
	}
	const char *fault = conditional ? nullptr : service_fault(graph, json_get(webhook, "clientConfig"));
	return fault ?: proven_fault(graph, node, json_get_str(webhook, "name", ""), operation);
}

static void block_on_webhook(Graph *graph, Node *node, Refusal refusal, const char *fault, const char *operation)
{
	g_ptr_array_add(node->refusals, g_memdup2(&refusal, sizeof refusal));
	graph_block(
	    graph,
	    (Blocker){
	        .cause = CAUSE_WEBHOOK_UNAVAILABLE,
	        .ref = object_ref(refusal.configuration),
	        .at = node,
	        .summary = graph_text(graph, "its webhook %s is down, and must approve %s %s %s", refusal.name,
	                              str_eq(operation, "DELETE") ? "deleting" : "changing", kind_name(node->ref.kind),
	                              node->ref.name),
	        .evidence = graph_text(graph, "%s, and its failurePolicy is Fail", fault),
	        .remedy =
	            "Restore its server, or let drain bypass it for these objects alone. Delete the configuration only "
	            "if its server is gone for good",
	        .forcing = "a policy unenforced, if the configuration is deleted",
	    });
}

void diagnose_webhooks(Graph *graph, Node *node, const char *operation)
{
	const Resource *resource = nullptr;
	if (!graph_first(graph, graph_text(graph, "%s %s", operation, node->uid)) ||
	    str_eq(kind_group(node->ref.kind), kind_group(KIND_MUTATING_WEBHOOKS)) ||
	    !reader_note(graph->reader, node->ref.kind, store_resolve(graph->store, node->ref.kind, &resource)))
		return;
	g_autoptr(GPtrArray) configurations = webhook_configurations(graph->reader);
	ARRAY_EACH(const cJSON, configuration, configurations) {
		JSON_EACH(webhook, configuration, "webhooks") {
			if (json_is(webhook, "failurePolicy", "Ignore") || !rules_cover(webhook, resource, operation) ||
			    !selects(webhook, "objectSelector", node->object) ||
			    !selects(webhook, "namespaceSelector", namespace_of(graph, node)))
				continue;
			const char *fault = webhook_fault(graph, node, webhook, operation);
			if (fault)
				block_on_webhook(graph, node, (Refusal){ configuration, json_get_str(webhook, "name", "") }, fault,
				                 operation);
		}
	}
}

bool error_is_conversion(const Error *err)
{
	return err && strstr(err->message, "conversion webhook");
}

/* A dead conversion webhook shows itself by failing the walk's own reads. */
void diagnose_conversion(Graph *graph, Node *root)
{
	ARRAY_EACH(const Unread, unread, reader_unread(graph->reader)) {
		const Resource *resource = nullptr;
		if (!unread->kind || !error_is_conversion(unread->error))
			continue;
		error_free(store_resolve(graph->store, unread->kind, &resource));
		if (!resource)
			continue;
		graph_block(graph, (Blocker){
		                       .cause = CAUSE_WEBHOOK_UNAVAILABLE,
		                       .ref = REF(KIND_CRD, "",
		                                  graph_text(graph, "%s.%s", resource->plural, kind_group(resource->kind))),
		                       .at = root,
		                       .summary = "its conversion webhook is down, so its objects cannot be read or deleted",
		                       .evidence = unread->error->message,
		                       .remedy = "Restore the webhook's server; nothing can bypass a conversion",
		                       .forcing = "those objects in etcd",
		                   });
	}
}
