/* A form while it is up: form.c takes its keys, and form_draw.c draws it. */
#pragma once

#include "app.h"

struct OpenForm {
	char *title, *aside, *error, *prompt, *expect, *leave;
	bool open_ended, several, secret;
	Pager body;
	GString *text;
	size_t caret;       /* a byte of text */
	cJSON *choices;     /* each one an object; null for a form of text alone */
	GPtrArray *matches; /* those that fit the text, best first */
	int cursor, top, page;
	FormFn *answered, *changed;
	void *data;
};

const char *choice_label(const cJSON *choice);
