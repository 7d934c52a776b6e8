/* Bytes from the terminal into keys. Sequences are read whole, known or not, so that none is taken as letters. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	char name[16]; /* as an Action has it; "" for a paste, and for a sequence that means nothing here */
	char *text;    /* what it types, or null; the caller frees it */
	bool pasted;
} Key;

typedef struct {
	GString *bytes;
	int64_t last_ms;
	bool in_burst; /* more of an unmarked paste may follow */
} Input;

/* Reads what has arrived. False once the terminal is gone. */
bool input_read(Input *input);
/* False when no whole key is left. Not every terminal marks a paste, so unless text is being typed, a burst of
 * characters comes as one paste with no text. */
bool input_next(Input *input, bool typing, Key *key);
/* When an Esc that is held back proves to be alone, by clock_ms; 0 if none is held. */
int64_t input_deadline(const Input *input);
