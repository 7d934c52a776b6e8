/* What is particular to COSI: whose driver an object is, and the states that upstream never gets out of. */
#include "graph.h"

#include <slipway/reconcile/buckets.h>

const char *storage_driver_of(const Graph *graph, const Node *node)
{
	g_autofree char *driver = nullptr;
	reader_note(graph->reader, nullptr, cosi_driver_name(graph->store, node->object, &driver));
	return driver ? g_string_chunk_insert_const(graph->texts, driver) : nullptr;
}

bool storage_is_foreign(const Graph *graph, const Node *node)
{
	bool access = object_is(node->object, KIND_BUCKET_ACCESS);
	if (!access && !object_is(node->object, KIND_BUCKET))
		return false;
	bool never_granted = access && str_empty(json_get_str(node->object, "status.accountID", nullptr)) &&
	                     engine_manages(graph->session->engine, node->object, nullptr);
	return !never_granted && !storage_driver_named(storage_driver_of(graph, node));
}

static bool is_gone(Graph *graph, Ref ref, const cJSON **found)
{
	return reader_get(graph->reader, ref, found) && !*found;
}

static bool bucket_is_gone(Graph *graph, const cJSON *claim)
{
	g_autofree char *name = claim_bucket_name(claim);
	const cJSON *bucket = nullptr;
	return is_gone(graph, REF(KIND_BUCKET, "", graph_text(graph, "%s", name)), &bucket);
}

const char *storage_missing_part(Graph *graph, const Node *node)
{
	const cJSON *object = node->object, *claim = nullptr, *secret = nullptr;
	if (!node->deleting || !cosi_is_v1alpha1(object))
		return nullptr;
	if (object_is(object, KIND_BUCKET_CLAIM))
		return bucket_is_gone(graph, object) ? "Bucket" : nullptr;
	if (!object_is(object, KIND_BUCKET_ACCESS))
		return nullptr;
	const char *namespace = node->ref.namespace;
	if (is_gone(graph, REF(KIND_BUCKET_CLAIM, namespace, json_get_str(object, "spec.bucketClaimName", nullptr)),
	            &claim))
		return "BucketClaim";
	if (claim && bucket_is_gone(graph, claim))
		return "Bucket";
	Ref credentials = REF(KIND_SECRET, namespace, json_get_str(object, "spec.credentialsSecretName", nullptr));
	return is_gone(graph, credentials, &secret) ? "Secret" : nullptr;
}
