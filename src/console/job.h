/* An operation on a thread of its own, with a Request whose Face is the console. What it shows appears in the lower
 * pane, its questions become forms, and Ctrl-C cancels it. request_finish is called for it. */
#pragma once

#include "form.h"

typedef enum {
	JOB_PANE,   /* its progress takes the lower pane of whichever screen is up */
	JOB_SCREEN, /* its progress is a screen */
	JOB_QUIET,  /* only a failure or a question is seen, and quitting does not ask about it */
} JobDisplay;

typedef struct {
	const char *title; /* "drain"; the object's name is added */
	JobDisplay display;
	Ref ref;     /* copied; may be left empty */
	cJSON *args; /* taken; null gives an empty object. run may add to it, for done to read */
	Error *(*run)(Request *request, Ref ref, cJSON *args);
	/* Optional, on the main thread, once run has succeeded. */
	void (*done)(Console *console, Ref ref, const cJSON *args);
} JobSpec;

void job_start(Console *console, const JobSpec *spec);

/* A Ref in a job's args, as {kind, namespace, name}. What is read borrows from the object. */
cJSON *ref_to_json(Ref ref);
Ref ref_from_json(const cJSON *object);

/* For a job's own thread: shows the form and waits. Esc is ERR_CANCELLED, which a series of forms may take as "back":
 * request_wait(request, 0) then fails only if the job itself was cancelled. The caller frees the answer. */
Error *job_ask(Request *request, const Form *form, char **answer);
/* For the same thread: shows this in place of all that the job has shown. */
void job_show_only(Request *request, const Doc *doc);
