/* Keys and views as data: dispatch, the footer, help and the manual all walk these rows. A feature is one file in
 * features/ and one row in keys.c. Everything here is for the main thread, which never waits on the network. */
#pragma once

#include <slipway/operations/table.h>

typedef struct Console Console;
typedef struct Document Document;

/* What the cursor is on. It lasts until the action returns. */
typedef struct {
	Ref ref;           /* the row's or the line's object; the name is null when there is none */
	const cJSON *item; /* the row's item from expand or gather, or the document's args; may be null */
	Ref subject;       /* what the whole document is about; in a list, the same as ref */
	const char *key;   /* the one that was pressed */
	int argument;      /* the action's */
} Target;

typedef void ActionFn(Console *console, const Target *target);

/* Lists end with a row of zeros. The first row that has the key and applies wins: the view's or the document's own,
 * then those for any object, the screen's, and the global ones. */
typedef struct {
	const char *key;          /* "r", "Ctrl-D", "Enter", "Space"; several are separated by spaces */
	const char *label, *help; /* "delete", "Delete it, and drain it until it is gone" */
	bool footer;
	const char *const *kinds; /* if set, it is only for these; ends with null */
	bool untargeted;          /* it needs no object under the cursor */

	/* One of these three. */
	Error *(*operate)(Request *request, Ref ref); /* as a job, for each marked row or else the cursor's */
	const Document *show;                         /* opens it, with the row's item as its args */
	ActionFn *run;
	int argument; /* for a run that several rows share; for operate, a JobDisplay */
	bool pinned;  /* never crowded out of the footer */
} Action;

/* What the console adds to a table. Every one of `tables` has a tab, with or without a View. */
typedef struct {
	const char *table; /* its name */
	const Action *actions;
	/* A number for the tab, hidden when 0. From the cache alone; asked at most once a second, after a change. */
	int (*count)(Session *session);
} View;

/* In keys.c. Each ends with a row of zeros, or null. */
extern const View views[];
extern const Action object_actions[];
extern const Action row_actions[]; /* in any list */
extern const Action global_actions[];
/* Every Document that has keys of its own, for help and the manual. */
extern const Document *const documents[];

/* Drops every screen and job, and opens another store. It copies options. On failure nothing has changed. */
Error *console_switch(Console *console, const SessionOptions *options);
/* Shows a view, or any kind's list, in place of every screen. */
void console_open(Console *console, const char *name);
/* One line in place of the footer, until the next key. */
void console_say(Console *console, Tone tone, const char *fmt, ...) G_GNUC_PRINTF(3, 4);
