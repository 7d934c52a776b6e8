#include "app.h"

#define KEY_COLUMN 16

typedef void KeyFn(const KeyHelp *key, void *data);

static void each_of(const char *section, const Action *actions, KeyFn *each, void *data)
{
	for (const Action *action = actions; action && action->key; action++)
		each(&(KeyHelp){ section, g_str_has_prefix(action->key, "1 2 ") ? "1-9" : action->key, action->help }, data);
}

void console_each_key(KeyFn *each, void *data)
{
	each_of("Any object", object_actions, each, data);
	for (const View *view = views; view->table; view++)
		if (view->actions && table_named(view->table))
			each_of(table_named(view->table)->title, view->actions, each, data);
	for (const Document *const *document = documents; *document; document++) {
		g_autofree char *section = g_strconcat("In ", (*document)->name, NULL);
		each_of(str_intern(section), (*document)->actions, each, data);
	}
	each_of("Everywhere", global_actions, each, data);
	each_of("Lists", row_actions, each, data);
	each_of("Lists", list_actions, each, data);
	each_of("Text", reading_actions, each, data);
	each_of("Moving", move_actions, each, data);
	for (const ConsoleCommand *command = console_commands; command->help; command++)
		each(&(KeyHelp){ "Commands", command->usage, command->help }, data);
	each_of("Questions", form_actions, each, data);
}

typedef struct {
	Doc *doc;
	const char *section;
} Page;

static void add_key(const KeyHelp *key, void *data)
{
	Page *page = data;
	if (!str_eq(page->section, key->section)) {
		if (page->section)
			doc_add(page->doc, 0, TONE_PLAIN, " ");
		doc_add(page->doc, 0, TONE_HEADING, "%s", key->section);
	}
	page->section = key->section;
	doc_add(page->doc, 1, TONE_PLAIN, "%-*s  %s", KEY_COLUMN - 2, key->keys, key->help);
}

static Error *make_help(G_GNUC_UNUSED Request *request, G_GNUC_UNUSED Ref ref, G_GNUC_UNUSED const cJSON *args,
                        Doc *doc)
{
	console_each_key(add_key, &(Page){ doc });
	return NULL;
}

const Document help_document = { .name = "help", .make = make_help };
