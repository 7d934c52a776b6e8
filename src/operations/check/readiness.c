/* When an object counts as ready: kstatus's rules, and those of the kinds that kstatus takes for ready at once. */
#include "validation.h"

#include <string.h>

static bool holds(const cJSON *object, const char *type)
{
	return json_is(object_condition(object, type), "status", "True");
}

static const char *words_of(const cJSON *object, const char *type)
{
	const cJSON *condition = object_condition(object, type);
	const char *message = json_get_str(condition, "message", nullptr);
	return str_empty(message) ? json_get_str(condition, "reason", "no reason is given") : message;
}

static Error *await_condition(const cJSON *object, const char *type)
{
	return holds(object, type) ? nullptr : error_new(ERR_WAITING, "not %s: %s", type, words_of(object, type));
}

static Error *await_counts(const cJSON *object, int64_t wanted, const char *const *names)
{
	for (; *names; names++) {
		int64_t count = json_get_int(json_get(object, "status"), *names, 0);
		if (count != wanted)
			return error_new(ERR_WAITING, "%s is %d of %d", *names, (int)count, (int)wanted);
	}
	return nullptr;
}
#define AWAIT_COUNTS(object, wanted, ...) await_counts(object, wanted, (const char *const[]){ __VA_ARGS__, nullptr })

static Error *of_pod(const cJSON *pod)
{
	if (json_is(pod, "status.phase", "Succeeded") || json_is(pod, "status.phase", "Failed"))
		return nullptr;
	const cJSON *crashing =
	    json_find(json_get(pod, "status.containerStatuses"), "state.waiting.reason", "CrashLoopBackOff");
	if (crashing)
		return error_new(ERR_FAILED, "its container %s is in CrashLoopBackOff", json_get_str(crashing, "name", ""));
	if (!json_is(pod, "status.phase", "Running"))
		return error_new(ERR_WAITING, "it is %s", json_get_str(pod, "status.phase", "new"));
	return await_condition(pod, "Ready");
}

static Error *of_deployment(const cJSON *deployment)
{
	const cJSON *progressing = object_condition(deployment, "Progressing");
	if (json_is(progressing, "reason", "ProgressDeadlineExceeded"))
		return error_new(ERR_FAILED, "%s", words_of(deployment, "Progressing"));
	TRY(AWAIT_COUNTS(deployment, json_get_int(deployment, "spec.replicas", 1), "replicas", "updatedReplicas",
	                 "readyReplicas", "availableReplicas"));
	if (progressing && !json_is(progressing, "reason", "NewReplicaSetAvailable"))
		return error_new(ERR_WAITING, "%s", words_of(deployment, "Progressing"));
	return await_condition(deployment, "Available");
}

static Error *of_stateful_set(const cJSON *set)
{
	TRY(AWAIT_COUNTS(set, json_get_int(set, "spec.replicas", 1), "replicas", "readyReplicas", "currentReplicas"));
	bool settled = json_equal(json_get(set, "status.currentRevision"), json_get(set, "status.updateRevision"));
	return settled ? nullptr : error_new(ERR_WAITING, "it is rolling out");
}

static Error *of_daemon_set(const cJSON *set)
{
	if (!json_get(set, "status.observedGeneration"))
		return error_new(ERR_WAITING, "its controller has not seen it");
	return AWAIT_COUNTS(set, json_get_int(set, "status.desiredNumberScheduled", 0), "currentNumberScheduled",
	                    "updatedNumberScheduled", "numberAvailable", "numberReady");
}

static Error *of_job(const cJSON *job)
{
	if (holds(job, "Failed"))
		return error_new(ERR_FAILED, "it failed: %s", words_of(job, "Failed"));
	bool begun = holds(job, "Complete") || holds(job, "Suspended") || json_get(job, "status.startTime");
	return begun ? nullptr : error_new(ERR_WAITING, "it has not started");
}

static Error *of_crd(const cJSON *crd)
{
	if (json_is(object_condition(crd, "NamesAccepted"), "status", "False"))
		return error_new(ERR_FAILED, "%s", words_of(crd, "NamesAccepted"));
	return await_condition(crd, "Established");
}

static Error *of_volume_claim(const cJSON *claim)
{
	return json_is(claim, "status.phase", "Bound") ? nullptr : error_new(ERR_WAITING, "it is not Bound");
}

static Error *of_node(const cJSON *node)
{
	return await_condition(node, "Ready");
}

static Error *of_cluster(const cJSON *cluster)
{
	if (json_is(cluster, "status.phase", "Failed"))
		return error_new(ERR_FAILED, "its phase is Failed");
	return await_condition(cluster, object_is_v1beta1(cluster) ? "Ready" : "Available");
}

static Error *of_bucket(const cJSON *bucket)
{
	bool ready = json_get_bool(bucket, "status.bucketReady", false) ||
	             json_get_bool(bucket, "status.accessGranted", false) ||
	             json_get_bool(bucket, "status.readyToUse", false);
	return ready ? nullptr
	             : error_new(ERR_WAITING, "%s",
	                         json_get_str(bucket, "status.error.message", "its driver has not finished"));
}

static const struct {
	const char *kind;
	Error *(*readiness)(const cJSON *object);
} kinds[] = {
	{ KIND_POD, of_pod },
	{ KIND_DEPLOYMENT, of_deployment },
	{ "StatefulSet.apps", of_stateful_set },
	{ KIND_DAEMON_SET, of_daemon_set },
	{ "Job.batch", of_job },
	{ KIND_CRD, of_crd },
	{ "PersistentVolumeClaim", of_volume_claim },
	{ KIND_NODE, of_node },
	{ KIND_CLUSTER, of_cluster },
	{ KIND_BUCKET_CLAIM, of_bucket },
	{ KIND_BUCKET, of_bucket },
	{ KIND_BUCKET_ACCESS, of_bucket },
};

static Error *by_status(const cJSON *object)
{
	int64_t generation = json_get_int(object, "metadata.generation", 0);
	if (object_deleting(object))
		return error_new(ERR_WAITING, "it is being deleted");
	if (json_get_int(object, "status.observedGeneration", generation) != generation)
		return error_new(ERR_WAITING, "its controller has not seen the latest change");
	if (holds(object, "Stalled"))
		return error_new(ERR_FAILED, "it is stalled: %s", words_of(object, "Stalled"));
	if (holds(object, "Reconciling"))
		return error_new(ERR_WAITING, "%s", words_of(object, "Reconciling"));
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (object_is(object, kinds[i].kind))
			return kinds[i].readiness(object);
	return object_condition(object, "Ready") ? await_condition(object, "Ready") : nullptr;
}

/* A managed object's status may not say why it is not ready; the record of its latest pass does. */
Error *readiness_of(const cJSON *object)
{
	g_autoptr(Error) not_yet = by_status(object);
	const char *text = object_annotation(object, ANNOTATION_PROGRESS);
	g_autoptr(cJSON) progress = nullptr;
	if (error_is(not_yet, ERR_WAITING) && text)
		error_free(json_parse(text, strlen(text), &progress));
	const char *message = json_get_str(progress, "message", nullptr);
	if (!message || !json_equal(json_get(progress, "generation"), json_get(object, "metadata.generation")))
		return g_steal_pointer(&not_yet);
	return error_new(json_is(progress, "state", "failed") ? ERR_FAILED : ERR_WAITING, "%s", message);
}
