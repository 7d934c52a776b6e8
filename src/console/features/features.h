/* What the rows of keys.c name. */
#pragma once

#include "../document.h"
#include "../job.h"

/* endpoint.c */
extern const Document endpoint_document;
extern const Action balancer_actions[];

/* inspect.c */
extern const Document describe_document, yaml_document, secret_document, tree_document, logs_document;
ActionFn show_owner;

/* keep.c */
ActionFn copy_name, copy_screen, save_screen;

/* scale.c */
Error *ask_and_scale(Request *request, Ref ref);

/* stuck.c */
extern const Document orphans_document;
extern const Action stuck_actions[];
ActionFn show_orphans;

/* phases.c */
extern const Document diff_document;
extern const Action step_actions[];

/* why.c */
extern const Document why_document;

/* places.c */
ActionFn switch_tab, step_tab, previous_view, show_all_namespaces, enter_namespace, pick_namespace, pick_kind;
/* With no name, it offers them all. */
void switch_context(Console *console, const char *name);
