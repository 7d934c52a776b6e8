/* A screen of live text that scrolls and searches. The cursor stops on lines that have `about`, and keys act on that
 * object; with no such line they act on the document's own. */
#pragma once

#include "view.h"

struct Document {
	const char *name; /* for the breadcrumbs and help: "why" */
	/* Runs on a job's thread. It runs again when the object changes, when the cache's copy of anything in its cluster
	 * or named by a line does, when a job ends, and on Ctrl-R. A failure is shown above the last good text. */
	Error *(*make)(Request *request, Ref ref, const cJSON *args, Doc *doc);
	const Action *actions; /* may be null; if not, list the document in `documents` */
	int every_s;           /* if set, it is also made this often, for what no watch sees */
	bool tail;             /* opens at its end, and stays there as it grows */
	bool yaml;             /* its verbatim lines are coloured as YAML */
};

/* Null when the screen on top is no document. */
const Document *document_in_view(const Console *console);
/* It takes args, which may be null. */
void document_open(Console *console, const Document *document, Ref ref, cJSON *args);
