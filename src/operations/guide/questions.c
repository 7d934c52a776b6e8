/* The questions, for the screen and for an answers file alike. */
#include "internal.h"

#define FIRST_NAME "harbour"
constexpr int MOST_WORKERS = 100;
constexpr int WORKERS_OFFERED = 20;
/* kubeadm refuses a control plane with less; a worker may have one CPU. */
constexpr int LEAST_MEMORY_MB = 2048;
constexpr int LEAST_CONTROL_PLANE_CPUS = 2;

/* One for each minor version that slipway has add-ons for, newest first. */
static const char *const versions[] = { "v1.34.3", "v1.33.7", "v1.32.11", "v1.31.14", nullptr };

cJSON *guide_choice(const char *value, const char *label, const char *note)
{
	return JSON_OBJECT({ "value", json_str(value) }, { "label", json_str(label) }, { "note", json_str(note) });
}

/* The first of the cluster's objects that the store already holds under that name is the error. */
static Error *check_name_is_free(const Guide *guide, const char *name)
{
	g_autoptr(cJSON) answers = json_copy(guide->answers), manifests = nullptr;
	json_set(answers, "name", json_str(name));
	Guide named = *guide;
	named.answers = answers;
	TRY(guide_manifests(&named, &manifests));
	json_set(manifests, "[]", guide_secret(&named));
	JSON_EACH(manifest, manifests, "") {
		g_autoptr(cJSON) existing = nullptr;
		TRY(store_find(guide->request->store, object_ref(manifest), &existing));
		if (existing)
			return error_new(ERR_INVALID, "%s already has %s", guide->request->session->info->name,
			                 ref_text(object_ref(manifest)).text);
	}
	return nullptr;
}

static Error *check_name(const Guide *guide, const char *text, char **value)
{
	if (!g_regex_match_simple("^(?!.*--)[a-z][a-z0-9-]{1,18}[a-z0-9]\\z", text, G_REGEX_RAW, 0))
		return error_new(ERR_INVALID, "a name is 3 to 20 lower-case letters, digits and single dashes; it starts with "
		                              "a letter, and does not end with a dash");
	if (!json_is(guide->begun, "name", text))
		TRY(check_name_is_free(guide, text));
	*value = g_strdup(text);
	return nullptr;
}

static char *default_name(const Guide *guide)
{
	for (int number = 1;; number++) {
		g_autofree char *name = number == 1 ? g_strdup(FIRST_NAME) : g_strdup_printf(FIRST_NAME "-%d", number);
		g_autoptr(cJSON) existing = nullptr;
		error_free(store_find(guide->request->store, REF(KIND_CLUSTER, guide->namespace, name), &existing));
		if (!existing)
			return g_steal_pointer(&name);
	}
}

/* With no catalogue there are no choices, and any id will do. */
static Error *check_offered(cJSON *taken_choices, const char *what, const char *text, char **value)
{
	g_autoptr(cJSON) choices = taken_choices;
	g_autofree char *id = g_ascii_strdown(text, -1);
	if (choices ? json_find(choices, "value", id) != nullptr
	            : g_regex_match_simple("^[a-z0-9.-]+\\z", id, G_REGEX_RAW, 0)) {
		*value = g_steal_pointer(&id);
		return nullptr;
	}
	g_autoptr(GPtrArray) ids = g_ptr_array_new_null_terminated(1, nullptr, true);
	JSON_EACH(choice, choices, "")
		g_ptr_array_add(ids, (char *)json_get_str(choice, "value", ""));
	g_autofree char *all = g_strjoinv(", ", (char **)ids->pdata);
	Error *err = error_new(ERR_INVALID, "\"%.40s\" is not %s", text, what);
	return ids->len ? error_hint(err, "Choose from %s", all) : err;
}

static char *offered_or_first(cJSON *taken_choices, const char *wanted)
{
	g_autoptr(cJSON) choices = taken_choices;
	return g_strdup(json_find(choices, "value", wanted) ? wanted : json_get_str(choices, "[0].value", wanted));
}

static cJSON *region_choices(const Guide *guide)
{
	cJSON *choices = guide->catalogue ? cJSON_CreateArray() : nullptr;
	JSON_EACH(region, guide->catalogue, "regions")
		json_set(choices, "[]",
		         guide_choice(json_get_str(region, "id", ""), nullptr, json_get_str(region, "label", nullptr)));
	return choices;
}

static char *default_region(const Guide *guide)
{
	return offered_or_first(region_choices(guide), guide_cloud(guide)->region);
}

static Error *check_region(const Guide *guide, const char *text, char **value)
{
	return check_offered(region_choices(guide), "a region that can hold a cluster", text, value);
}

static cJSON *plan_choices(const Guide *guide, int least_cpus)
{
	cJSON *choices = guide->catalogue ? cJSON_CreateArray() : nullptr;
	JSON_EACH(plan, guide->catalogue, "plans") {
		int cpus = (int)json_get_int(plan, "cpus", 0), memory = (int)json_get_int(plan, "memoryMB", 0);
		if (cpus < least_cpus || memory < LEAST_MEMORY_MB ||
		    !json_find(json_get(plan, "regions"), "", guide_answer(guide, "region")))
			continue;
		const char *id = json_get_str(plan, "id", "");
		g_autofree char *price = guide_plan_price(guide, id);
		g_autofree char *note = g_strdup_printf("%2d CPU %3d GB  %-9s %6s%s", cpus, memory / 1024,
		                                        json_get_bool(plan, "dedicated", false) ? "dedicated" : "shared", price,
		                                        *price ? " a month" : "");
		json_set(choices, "[]", guide_choice(id, nullptr, g_strchomp(note)));
	}
	return choices;
}

static cJSON *control_plane_plans(const Guide *guide)
{
	return plan_choices(guide, LEAST_CONTROL_PLANE_CPUS);
}

static cJSON *worker_plans(const Guide *guide)
{
	return plan_choices(guide, 1);
}

static char *default_plan(const Guide *guide)
{
	return offered_or_first(control_plane_plans(guide), guide_cloud(guide)->plan);
}

static Error *check_control_plane_plan(const Guide *guide, const char *text, char **value)
{
	return check_offered(control_plane_plans(guide),
	                     "a plan in this region with the 2 CPUs and 2 GB that kubeadm needs", text, value);
}

static Error *check_worker_plan(const Guide *guide, const char *text, char **value)
{
	return check_offered(worker_plans(guide), "a plan in this region with the 2 GB that a node needs", text, value);
}

static cJSON *control_plane_counts(const Guide *)
{
	return JSON_LIST(guide_choice("1", nullptr, "to try things: if it fails, so does the API"),
	                 guide_choice("3", nullptr, "for real work: any one of them may fail"),
	                 guide_choice("5", nullptr, "any two may fail"));
}

static Error *check_control_planes(const Guide *guide, const char *text, char **value)
{
	return check_offered(control_plane_counts(guide), "a number of machines that suits etcd", text, value);
}

static cJSON *worker_counts(const Guide *)
{
	cJSON *choices = cJSON_CreateArray();
	for (int count = 0; count <= WORKERS_OFFERED; count++) {
		g_autofree char *text = g_strdup_printf("%d", count);
		json_set(choices, "[]", guide_choice(text, nullptr, count ? nullptr : "Pods run on the control plane"));
	}
	return choices;
}

static Error *check_workers(const Guide *, const char *text, char **value)
{
	guint64 count = 0;
	if (!g_ascii_string_to_unsigned(text, 10, 0, MOST_WORKERS, &count, nullptr))
		return error_new(ERR_INVALID, "give a whole number from 0 to %d", MOST_WORKERS);
	*value = g_strdup_printf("%d", (int)count);
	return nullptr;
}

static bool has_no_workers(const Guide *guide)
{
	return guide_count(guide, "workers") == 0;
}

static cJSON *version_choices(const Guide *)
{
	cJSON *choices = cJSON_CreateArray();
	for (const char *const *version = versions; *version; version++)
		json_set(choices, "[]", guide_choice(*version, nullptr, nullptr));
	return choices;
}

static char *default_version(const Guide *)
{
	return g_strdup(versions[0]);
}

static Error *check_version(const Guide *, const char *text, char **value)
{
	g_auto(GStrv) parts = g_regex_split_simple("^[vV]?(1\\.\\d+)(\\.(?:0|[1-9]\\d?))?\\z", text, G_REGEX_RAW, 0);
	g_autofree char *minor = parts[0] && parts[1] ? g_strconcat("v", parts[1], ".", nullptr) : nullptr;
	for (const char *const *version = versions; minor && *version; version++) {
		if (g_str_has_prefix(*version, minor)) {
			*value = str_empty(parts[2]) ? g_strdup(*version) : g_strconcat("v", parts[1], parts[2], nullptr);
			return nullptr;
		}
	}
	return error_new(ERR_INVALID, "slipway builds %.5s to %.5s: give a version such as %s",
	                 versions[G_N_ELEMENTS(versions) - 2], versions[0], versions[0]);
}

static cJSON *addon_choices(const Guide *guide)
{
	cJSON *choices = JSON_LIST(guide_choice("flannel", nullptr, "the Pod network: nodes are not Ready without one"),
	                           guide_choice("kube-proxy", nullptr, "routes Services; Flannel needs it"));
	JSON_EACH(choice, choices, "")
		json_set(choice, "on", json_bool(guide_has_addon(guide, json_get_str(choice, "value", ""))));
	return choices;
}

static char *default_addons(const Guide *)
{
	return g_strdup("flannel,kube-proxy");
}

static Error *check_addons(const Guide *, const char *text, char **value)
{
	static const char *const known[] = { "flannel", "kube-proxy", "coredns", NONE, "", nullptr };
	g_autofree char *lower = g_ascii_strdown(text, -1);
	g_auto(GStrv) names = g_strsplit_set(lower, ", ", -1);
	for (char **name = names; *name; name++)
		if (!g_strv_contains(known, *name))
			return error_new(ERR_INVALID, "\"%.40s\" is not an add-on. Choose from flannel, kube-proxy", *name);
	bool flannel = strstr(lower, "flannel"), proxy = strstr(lower, "kube-proxy");
	if (flannel && !proxy)
		return error_new(ERR_INVALID, "flannel needs kube-proxy to reach the API");
	*value = g_strdup(flannel ? "flannel,kube-proxy" : proxy ? "kube-proxy" : NONE);
	return nullptr;
}

static char *one(const Guide *)
{
	return g_strdup("1");
}

static char *two(const Guide *)
{
	return g_strdup("2");
}

/* clang-format off */
const GuideQuestion guide_questions[] = {
	{ "name", "Name", "What is the cluster called?",
	  "Its machines and its balancer are named after it.",
	  default_name, check_name },
	{ "region", "Region", "Which region?",
	  "Regions that lack something a cluster needs are left out.",
	  default_region, check_region, region_choices },
	{ "controlPlanes", "Control planes", "How many control-plane machines?",
	  "They run the API and etcd. You can add more later.",
	  one, check_control_planes, control_plane_counts },
	{ "controlPlaneSize", "Control plane size", "What size of control-plane machine?",
	  "Plans too small for kubeadm are left out.",
	  default_plan, check_control_plane_plan, control_plane_plans },
	{ "workers", "Workers", "How many workers?",
	  "They run your Pods. You can change the number later.",
	  two, check_workers, worker_counts, .open_ended = true, .in_place = true },
	{ "workerSize", "Worker size", "What size of worker?",
	  "Plans too small for a node are left out.",
	  default_plan, check_worker_plan, worker_plans, has_no_workers },
	{ "version", "Kubernetes", "Which Kubernetes version?",
	  "You may type another patch release of one of these.",
	  default_version, check_version, version_choices, .open_ended = true },
	{ "sshKey", "SSH key", "Which SSH key may log in to the machines?",
	  "slipway needs none; you would, to look at a sick node. You may type a .pub file's path, or paste a public key.",
	  default_ssh_key, check_ssh_key, ssh_key_choices, .open_ended = true },
	{ "allow", "API open to", "Who may reach the Kubernetes API?",
	  "It always demands a certificate. To narrow it too, type CIDRs that include this machine's public address.",
	  default_allow, check_allow, allow_choices, .warn = warn_of_open_default, .open_ended = true, .in_place = true },
	{ "addons", "Add-ons", "Which add-ons?",
	  "CoreDNS is always installed. Turn these off only to bring a network of your own.",
	  default_addons, check_addons, addon_choices, .several = true },
	{},
};
/* clang-format on */

Error *guide_take(Guide *guide, const GuideQuestion *question, const char *text)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text)), *value = nullptr;
	TRY(question->check(guide, trimmed, &value));
	json_set(guide->answers, question->key, json_str(value));
	return nullptr;
}

void guide_fill_defaults(Guide *guide)
{
	for (const GuideQuestion *question = guide_questions; question->key; question++) {
		g_autofree char *value = json_get(guide->answers, question->key) ? nullptr : question->fallback(guide);
		if (value)
			json_set(guide->answers, question->key, json_str(value));
	}
}
