/* One question: a line of text, a secret, or a choice that filters as you type. */
#pragma once

#include "view.h"

/* All of it is copied, and all is optional. */
typedef struct {
	const char *title; /* without one, the form is a single line in place of the footer */
	const char *aside; /* at the right of the title: "3 of 9, $48 a month" */
	const Doc *body;   /* help, or what will happen; it scrolls */
	const char *error; /* why the last answer will not do, beside the input */
	const char *prompt;
	const char *initial; /* the text to start with, or the value of the choice to start on */
	/* A JSON list of strings, or of {"value", "label", "note", "aside", "on"}. The label defaults to the value, and a
	 * choice's aside replaces the form's while the cursor is on it. */
	const cJSON *choices;
	bool open_ended; /* text that matches no choice is an answer too */
	bool several;    /* Space turns choices on and off; the answer is their values, joined by commas */
	bool secret;
	const char *expect; /* the only answer that Enter takes */
	const char *leave;  /* what Esc does, for the footer; null reads "cancel" */
	bool in_series;     /* for job_ask: Ctrl-C cancels the job, and the next form follows with no gap */
} Form;

/* For a Form's choices. label and note may be null. */
cJSON *form_choice(const char *value, const char *label, const char *note);

/* answer is null after Esc. */
typedef void FormFn(Console *console, const char *answer, void *data);

/* For the main thread; a job uses job_ask. answered runs at most once, after the form has closed, and may open the
 * next. changed, unless null, runs after each edit of the text. */
void form_open(Console *console, const Form *form, FormFn *answered, FormFn *changed, void *data);
