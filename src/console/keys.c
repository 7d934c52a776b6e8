/* The keys that do things. Those that move about a screen are beside that screen's code. */
#include "app.h"
#include "features/features.h"

#include <slipway/operations/adopt.h>
#include <slipway/operations/change.h>
#include <slipway/operations/check.h>
#include <slipway/operations/delete.h>
#include <slipway/operations/reconcile.h>
#include <slipway/operations/stuck.h>
#include <slipway/operations/user_data.h>

/* clang-format off */
#define ONLY(...) .kinds = (const char *const[]){ __VA_ARGS__, nullptr }
#define ON_CLUSTERS ONLY(KIND_CLUSTER, KIND_TENANT_CONTROL_PLANE)
#define WITH_USER_DATA ONLY(KIND_CLUSTER, KIND_KUBEADM_CONTROL_PLANE, KIND_MACHINE_DEPLOYMENT, KIND_MACHINE_SET, KIND_MACHINE_POOL, \
	KIND_MACHINE, KIND_LINODE_MACHINE, KIND_CLOUDSCALE_MACHINE, KIND_KUBEADM_CONFIG, KIND_KUBEADM_CONFIG_TEMPLATE, KIND_SECRET)

const Action object_actions[] = {
	{ "x", "decode", "On a Secret: show its values", .footer = true, ONLY(KIND_SECRET), .show = &secret_document },
	{ "s", "scale", "On a machine or its group: change how many there are", .footer = true, ONLY(KIND_MACHINE, KIND_MACHINE_SET, KIND_MACHINE_DEPLOYMENT, KIND_MACHINE_POOL, KIND_KUBEADM_CONTROL_PLANE), .operate = ask_and_scale },
	{ "r", "reconcile", "Reconcile it now, or wake its controller", .footer = true, .operate = reconcile_object },
	{ "w", "why", "Say what it waits for, down to the root causes", .footer = true, .show = &why_document },
	{ "u", "user-data", "Edit its user-data, and see which machines that replaces", .footer = true, WITH_USER_DATA, .operate = user_data_edit },
	{ "U", "undo user-data", "Take back the last change to its user-data", WITH_USER_DATA, .operate = user_data_undo },
	{ "Ctrl-D", "delete", "Delete it, and drain it until it is gone", .footer = true, .operate = delete_object },
	{ "d", "describe", "Describe it, with its conditions and Events", .footer = true, .show = &describe_document },
	{ "y", "yaml", "Show it as YAML", .footer = true, .show = &yaml_document },
	{ "e", "edit", "Edit it in $VISUAL or $EDITOR", .footer = true, .operate = edit_object },
	{ "l", "logs", "Read its log, or that of the controller it waits for", .show = &logs_document },
	{ "p", "pause", "Pause it, or resume it", .operate = pause_or_resume_object },
	{ "a", "adopt", "Have slipway run its cluster", .operate = adopt_object },
	{ "J", "owner", "Go to its owner", .run = show_owner },
	{ "c", "check", "On a cluster: run its checks", ON_CLUSTERS, .operate = check_cluster, .argument = JOB_SCREEN },
	{ "Y c", "copy", "Copy its name", .run = copy_name },
	{},
};

/* After a view's own. */
const Action row_actions[] = {
	{ "Enter", "tree", "On a cluster: open its live tree", ON_CLUSTERS, .show = &tree_document },
	{ "Enter", "open", "On a Namespace: show what is in it", .footer = true, ONLY(KIND_NAMESPACE), .run = enter_namespace },
	{ "Enter", "describe", "On any other object: describe it", .show = &describe_document },
	{},
};

#define NEW_CLUSTER "n", "new", "Build a new cluster with the guide, or go on with one", .untargeted = true, .run = guide_open

/* The key works everywhere, but under another list its hint would promise a new one of those. */
static const Action cluster_actions[] = {
	{ NEW_CLUSTER, .footer = true },
	{},
};

const View views[] = {
	{ "clusters", cluster_actions },
	{ "balancers", balancer_actions },
	{ "stuck", stuck_actions, stuck_count },
	{ "addons", step_actions },
	{ "phases", step_actions },
	{},
};

const Document *const documents[] = {
	&tree_document,
	&why_document,
	&orphans_document,
	&logs_document,
	&endpoint_document,
	&diff_document,
	nullptr,
};

const Action global_actions[] = {
	{ "1 2 3 4 5 6 7 8 9", "view", "Go to that view", .untargeted = true, .run = switch_tab },
	{ "Tab ]", "next", "The next view", .untargeted = true, .run = step_tab, .argument = 1 },
	{ "Shift-Tab [", "previous", "The view before", .untargeted = true, .run = step_tab, .argument = -1 },
	{ "-", "last", "The list that was open last", .untargeted = true, .run = previous_view },
	{ "0", "all", "Show every namespace", .untargeted = true, .run = show_all_namespaces },
	{ "Ctrl-N", "namespace", "Choose a namespace", .untargeted = true, .run = pick_namespace },
	{ NEW_CLUSTER },
	{ ":", "command", "Type a command or a kind; Tab completes it", .footer = true, .pinned = true, .untargeted = true, .run = command_prompt },
	{ "Ctrl-A", "kinds", "Choose from every kind that the store has", .untargeted = true, .run = pick_kind },
	{ "C", "copy", "Copy the whole list or text", .untargeted = true, .run = copy_screen },
	{ "Ctrl-S", "save", "Save the whole list or text to a private file", .untargeted = true, .run = save_screen },
	{ "$", "orphans", "List cloud resources whose owner is gone", .untargeted = true, .run = show_orphans },
	{ "o", "output", "Show all the output of what was run last", .untargeted = true, .run = job_show_latest },
	{ "Ctrl-R", "refresh", "Ask again for what no watch sees, such as the cloud", .untargeted = true, .run = screen_refresh },
	{ "Esc", "back", "Close the pane, clear marks or the filter, or go back", .untargeted = true, .run = screen_back },
	{ "q", "quit", "Go back; from a list, quit", .untargeted = true, .run = screen_back_or_quit },
	{ "Ctrl-C", "cancel", "Cancel the work in view; with none, quit", .untargeted = true, .run = job_cancel_or_quit },
	{ "Ctrl-Z", "suspend", "Suspend, and let another slipway lead meanwhile", .untargeted = true, .run = console_stop },
	{ "Ctrl-L", "redraw", "Draw the screen again", .untargeted = true, .run = console_repaint },
	{ "?", "help", "List these keys", .footer = true, .pinned = true, .untargeted = true, .run = help_open },
	{},
};
/* clang-format on */
