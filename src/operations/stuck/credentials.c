/* Clean-ups that cannot start, because a Secret that they need is gone. */
#include "graph.h"

#include <slipway/reconcile/account.h>

/* What is wrong with that key of that Secret; null if nothing is known to be. */
static const char *secret_fault(Graph *graph, Ref ref, const char *key)
{
	const cJSON *secret = nullptr;
	if (!ref.name || !reader_get(graph->reader, ref, &secret))
		return nullptr;
	if (!secret)
		return graph_text(graph, "%s does not exist", ref_text(ref).text);
	if (!json_member(json_get(secret, "data"), key))
		return graph_text(graph, "%s has no key %s", ref_text(ref).text, key);
	return nullptr;
}

static Ref secret_named(const cJSON *reference, const char *namespace)
{
	const char *own = json_get_str(reference, "namespace", nullptr);
	return REF(KIND_SECRET, str_empty(own) ? namespace : own, json_get_str(reference, "name", nullptr));
}

/* A machine with no credentials of its own uses its infrastructure cluster's. */
static const cJSON *token_holder(Graph *graph, const Node *node)
{
	const cJSON *infrastructure = nullptr;
	if (json_get(node->object, "spec.credentialsRef") || !g_str_has_suffix(kind_name(node->ref.kind), "Machine"))
		return node->object;
	reader_get(graph->reader, object_follow(node_cluster(graph, node), "spec.infrastructureRef"), &infrastructure);
	return infrastructure;
}

Ref credentials_secret(const cJSON *object)
{
	return secret_named(json_get(object, "spec.credentialsRef"), object_namespace(object));
}

const char *token_fault(Graph *graph, const Node *node, const Hold *hold)
{
	if (!hold->known || !hold->known->token || str_eq(object_annotation(node->object, ANNOTATION_CLEANED), node->uid))
		return nullptr;
	return secret_fault(graph, credentials_secret(token_holder(graph, node)), hold->known->token);
}

static void diagnose_token(Graph *graph, Node *node, const Hold *hold)
{
	const char *fault = token_fault(graph, node, hold);
	if (!fault)
		return;
	node->no_token = true;
	graph_block(
	    graph,
	    (Blocker){
	        .cause = CAUSE_CREDENTIALS_MISSING,
	        .ref = object_ref(token_holder(graph, node)),
	        .at = node,
	        .summary = fault,
	        .evidence =
	            graph_text(graph, "Its spec.credentialsRef names that Secret, for the key %s", hold->known->token),
	        .remedy = node->deleting
	                      ? "Restore the Secret, or drain it with a token for the same account, which is not stored"
	                      : "Create the Secret",
	        .forcing = hold_leaves(graph, node, hold),
	    });
}

/* A secretReference may stand at any depth. */
static const char *reference_fault(Graph *graph, const cJSON *value)
{
	const char *fault = nullptr;
	if (str_eq(value->string, "secretReference"))
		return secret_fault(graph, secret_named(value, "default"), json_get_str(value, "keyPath", ""));
	JSON_EACH(member, value, "")
		fault = fault ?: reference_fault(graph, member);
	return fault;
}

static void diagnose_data_store(Graph *graph, Node *node, const Hold *hold)
{
	Ref ref = tenant_data_store(node->object);
	const cJSON *data_store = nullptr;
	if (!ref.name || !reader_get(graph->reader, ref, &data_store))
		return;
	const cJSON *spec = json_get(data_store, "spec");
	const char *fault =
	    spec ? reference_fault(graph, spec) : graph_text(graph, "%s does not exist", ref_text(ref).text);
	if (!fault)
		return;
	graph_block(graph,
	            (Blocker){
	                .cause = CAUSE_CREDENTIALS_MISSING,
	                .ref = data_store ? object_ref(data_store) : node->ref,
	                .at = node,
	                .summary = fault,
	                .evidence = graph_text(graph, "Kamaji needs it to reach the data of %s", ref_text(node->ref).text),
	                .remedy = "Restore it, and Kamaji goes on by itself",
	                .forcing = hold_leaves(graph, node, hold),
	            });
}

void diagnose_credentials(Graph *graph, Node *node, const Hold *hold)
{
	if (hold->known->token)
		diagnose_token(graph, node, hold);
	else if (hold->known->cloud && object_is(node->object, KIND_TENANT_CONTROL_PLANE))
		diagnose_data_store(graph, node, hold);
}
