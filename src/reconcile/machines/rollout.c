/* When a group's machines are out of date, and how many of them may be replaced at once. */
#include "internal.h"

constexpr int PROGRESS_DEADLINE_S = 900;
constexpr int SETUP_PATIENCE_S = 480;
constexpr int RENEWAL_DAYS = 30;

/* Times before which no machine may have been made. */
static const char *const cutoff_paths[] = { "spec.rollout.after", "spec.rolloutAfter",
	                                        ANNOTATION_PATH(ANNOTATION_CA_RENEWED) };

int64_t rollout_cutoff(const cJSON *group)
{
	int64_t cutoff = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(cutoff_paths); i++) {
		int64_t time = clock_parse(json_get_str(group, cutoff_paths[i], nullptr));
		cutoff = time <= clock_unix() ? MAX(cutoff, time) : cutoff;
	}
	return cutoff;
}

void rollout_schedule(Pass *pass)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cutoff_paths); i++) {
		int64_t left_s = clock_parse(json_get_str(pass->object, cutoff_paths[i], nullptr)) - clock_unix();
		if (left_s > 0)
			pass_again_in(pass, MIN(left_s, DAY_S) * 1000);
	}
}

/* What upstream recorded counts only if the spec asks, since adopting must replace nothing. */
static bool certificates_are_due(const cJSON *group, const cJSON *machine)
{
	int64_t days = json_get_int(group, "spec.rollout.before.certificatesExpiryDays",
	                            json_get_int(group, "spec.rolloutBefore.certificatesExpiryDays", 0));
	const char *recorded = days ? json_get_str(machine, "status.certificatesExpiryDate", nullptr) : nullptr;
	int64_t expiry = clock_parse(object_annotation(machine, ANNOTATION_CERTIFICATES_EXPIRY) ?: recorded);
	/* Short-lived certificates must not be due from the start. */
	int64_t margin_s = MIN(CLAMP(days ?: RENEWAL_DAYS, 1, 36500) * DAY_S, (expiry - created_at(machine)) / 2);
	return expiry && expiry - margin_s <= clock_unix();
}

const char *group_objection(const cJSON *group, const cJSON *made)
{
	if (!json_is(made, ANNOTATION_PATH(ANNOTATION_CHECKSUM), object_annotation(group, ANNOTATION_CHECKSUM)))
		return "its group's user-data, type, image or version has changed";
	if (created_at(made) < rollout_cutoff(group))
		return "a rollout was asked for, or the cluster's CAs were renewed";
	return certificates_are_due(group, made) ? "its certificates are about to expire" : nullptr;
}

bool same_templates(const cJSON *a, const cJSON *b)
{
	static const char *const paths[] = { "infrastructureRef.name", "bootstrap.configRef.name",
		                                 "bootstrap.dataSecretName", "version" };
	a = json_get(a, "spec.template.spec");
	b = json_get(b, "spec.template.spec");
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		if (!json_equal(json_get(a, paths[i]), json_get(b, paths[i])))
			return false;
	return true;
}

const cJSON *deployment_strategy(const cJSON *deployment)
{
	return json_get(deployment, object_is_v1beta1(deployment) ? "spec.strategy" : "spec.rollout.strategy");
}

/* A count, or a percentage of the replicas. */
static int allowance(const cJSON *deployment, const char *path, int fallback, bool round_up)
{
	const cJSON *strategy = deployment_strategy(deployment);
	const char *percent = json_get_str(strategy, path, nullptr);
	int replicas = group_replicas(deployment);
	if (!percent)
		return (int)CLAMP(json_get_int(strategy, path, fallback), 0, replicas);
	return (int)((CLAMP(g_ascii_strtoll(percent, nullptr, 10), 0, 100) * replicas + (round_up ? 99 : 0)) / 100);
}

int deployment_unavailable(const cJSON *deployment)
{
	return allowance(deployment, "rollingUpdate.maxUnavailable", 0, false);
}

int deployment_surge(const cJSON *deployment)
{
	return MAX(allowance(deployment, "rollingUpdate.maxSurge", 1, true), !deployment_unavailable(deployment));
}

Error *rollout_held(Pass *pass, const cJSON *machine)
{
	int64_t deadline_s = json_get_int(pass->object, "spec.progressDeadlineSeconds", PROGRESS_DEADLINE_S);
	int64_t left_s = created_at(machine) + deadline_s - clock_unix();
	if (left_s > 0)
		return error_retry_after(machine_not_ready(machine), (int)MIN(left_s, PROGRESS_DEADLINE_S) * 1000);
	return error_hint(error_new(ERR_FAILED,
	                            "the rollout has stopped, and the old machines are kept: Machine %s is not ready: %s",
	                            object_name(machine), machine_reason(machine)),
	                  "Correct or undo the change, or delete that Machine to try again.");
}

Error *await_first_answer(const cJSON *machine, Error *cause)
{
	if (!error_is(cause, ERR_UNAVAILABLE))
		return cause;
	cause->kind = ERR_WAITING;
	if (clock_unix() - created_at(machine) >= SETUP_PATIENCE_S)
		return error_hint(cause, "On Machine %s, /var/log/cloud-init-output.log says how kubeadm fared.",
		                  object_name(machine));
	str_replace(&cause->message, g_strdup("Kubernetes is being set up, and its API does not answer yet"));
	return cause;
}
