/* Text for an operator, written once and drawn by either face: a plan, a tree, a diff, a description. */
#pragma once

#include <slipway/store/object.h>

/* Meaning, not colour. A marked line's tone also picks its symbol, so that state never rests on colour alone. */
typedef enum {
	TONE_PLAIN,
	TONE_DIM, /* as a mark: off, or not yet begun */
	TONE_HEADING,
	TONE_GOOD,
	TONE_BUSY,
	TONE_WARN,
	TONE_BAD,
	TONE_ADDED,
	TONE_REMOVED,
} Tone;

typedef struct {
	char *text; /* one line, already sanitised and redacted */
	int depth;  /* levels of indentation, which a wrapped line keeps */
	Tone tone;
	bool marked;   /* starts with its tone's symbol */
	bool verbatim; /* code or YAML, which is not wrapped at words */
	Ref *about;    /* the object that keys act on while the cursor is here, or null; freed with the line */
} DocLine;

/* An array of DocLine *. */
typedef GPtrArray Doc;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Doc, g_ptr_array_unref)

Doc *doc_new();
/* Both add a line for each line of the text, and return the first. */
DocLine *doc_add(Doc *doc, int depth, Tone tone, const char *fmt, ...) G_GNUC_PRINTF(4, 5);
DocLine *doc_mark(Doc *doc, int depth, Tone tone, const char *fmt, ...) G_GNUC_PRINTF(4, 5);
void doc_add_verbatim(Doc *doc, int depth, const char *text);
/* The difference between two texts, with private keys masked. */
void doc_add_diff(Doc *doc, int depth, const char *before, const char *after);
/* A line for each step of what engine_progress gave. */
void doc_add_progress(Doc *doc, int depth, const cJSON *progress);
/* The same where room is short: the steps that are yet to begin share a line. */
void doc_add_progress_briefly(Doc *doc, int depth, const cJSON *progress);
void doc_append(Doc *doc, int depth, const Doc *other);

/* The symbol of a marked line or a state, one cell wide. */
const char *tone_symbol(Tone tone, bool unicode);
/* The tone of a state in engine_progress. */
Tone tone_of_progress(const char *state);
