#include "app.h"

constexpr int KEY_COLUMN = 16;

typedef void KeyFn(const KeyHelp *key, void *data);

static void tell_of(const char *section, const Action *action, KeyFn *each, void *data)
{
	each(&(KeyHelp){ section, g_str_has_prefix(action->key, "1 2 ") ? "1-9" : action->key, action->help }, data);
}

static void each_of(const char *section, const Action *actions, KeyFn *each, void *data)
{
	for (const Action *action = actions; action && action->key; action++)
		tell_of(section, action, each, data);
}

static const char *section_of(const Document *document)
{
	g_autofree char *section = g_strconcat("In ", document->name, nullptr);
	return str_intern(section);
}

void console_each_key(KeyFn *each, void *data)
{
	for (int limited = 0; limited < 2; limited++)
		for (const Action *action = object_actions; action->key; action++)
			if ((action->kinds != nullptr) == limited)
				tell_of(limited ? "Some kinds" : "Any object", action, each, data);
	each_of("Lists", row_actions, each, data);
	each_of("Lists", list_actions, each, data);
	each_of("Everywhere", global_actions, each, data);
	for (const View *view = views; view->table; view++)
		if (view->actions && table_named(view->table))
			each_of(table_named(view->table)->title, view->actions, each, data);
	for (const Document *const *document = documents; *document; document++)
		each_of(section_of(*document), (*document)->actions, each, data);
	each_of("Text", reading_actions, each, data);
	each_of("Moving", move_actions, each, data);
	for (const ConsoleCommand *command = console_commands; command->help; command++)
		each(&(KeyHelp){ "Commands", command->usage, command->help }, data);
	each_of("Questions", form_actions, each, data);
}

typedef struct {
	Doc *doc;
	const char *section;
	const char *here; /* the section of the screen that help was asked from */
	bool others;      /* whether this walk is for all the other sections, or for that one */
} Page;

static void add_key(const KeyHelp *key, void *data)
{
	Page *page = data;
	if (str_eq(key->section, page->here) == page->others)
		return;
	if (!str_eq(page->section, key->section)) {
		if (page->section)
			doc_add(page->doc, 0, TONE_PLAIN, " ");
		doc_add(page->doc, 0, TONE_HEADING, "%s", key->section);
	}
	page->section = key->section;
	doc_add(page->doc, 1, TONE_PLAIN, "%-*s  %s", KEY_COLUMN - 2, key->keys, key->help);
}

static Error *make_help(Request *, Ref, const cJSON *args, Doc *doc)
{
	Page page = { doc, .here = json_get_str(args, "here", nullptr) };
	console_each_key(add_key, &page);
	page.others = true;
	console_each_key(add_key, &page);
	return nullptr;
}

void help_open(Console *console, const Target *)
{
	static const Document help = { "help", make_help };
	const Screen *top = screen_top(console);
	if (top && str_eq(top->crumb, help.name))
		return;
	const char *here = top && console->screens->len == 1 ? top->crumb : nullptr;
	for (const Document *const *document = documents; top && *document; document++)
		here = (*document)->actions == top->own ? section_of(*document) : here;
	document_open(console, &help, (Ref){}, JSON_OBJECT({ "here", json_str(here) }));
}
