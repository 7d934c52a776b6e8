/* A program on a pseudo-terminal, seen through libvterm as an operator sees it. */
#pragma once

#include "process.h"

typedef struct Term Term;

typedef struct {
	const char *const *argv; /* as for run_program */
	int columns, rows;       /* 80 by 24 unless set */
	const char *const *env;  /* "NAME=value", over the test's own and TERM=xterm-256color */
} TermOptions;
#define TERM(...) term_start(&(const TermOptions){ __VA_ARGS__ })
#define CONSOLE(...) TERM(ARGV("slipway", __VA_ARGS__))
Term *term_start(const TermOptions *options);
/* Waits for the program to end, and gives its status. What it left on the screen can still be read. */
int term_wait(Term *term);
/* Ends the program with SIGTERM if it is running, fails unless it then exits 0, and frees the terminal. */
void term_stop(Term *term);
int term_pid(const Term *term);

/* Keys by the names that the console's tables use, separated by spaces: "j j Ctrl-D Enter". */
void term_press(Term *term, const char *keys);
/* Bytes as they are. */
void term_type(Term *term, const char *text);
/* As a terminal does it: bracketed if the program has asked for that. */
void term_paste(Term *term, const char *text);
void term_resize(Term *term, int columns, int rows);
/* Closes the far end, as a lost connection does. */
void term_hang_up(Term *term);

/* These three give text that lasts until the next call of any of them. Lines have no trailing blanks. */
const char *term_screen(Term *term);
/* The first line that has the text, or "". */
const char *term_line(Term *term, const char *text);
/* Every byte that the program has sent. */
const char *term_bytes(Term *term);

typedef struct {
	int foreground, background; /* of the 256; -1 is the terminal's own */
	bool bold, reverse;
} Look;
/* Of the first character of the text, where it first is on the screen. */
Look term_look(Term *term, const char *text);
/* True when it is on the main screen, with a cursor, and echoing whole lines. */
bool term_is_ordinary(Term *term);

/* Each waits until it is so, and on failure prints the screen. Line breaks and runs of blanks count as one space. */
#define assert_shows(term, text) check_screen(term, nullptr, text, true, __FILE__, __LINE__)
#define assert_hides(term, text) check_screen(term, nullptr, text, false, __FILE__, __LINE__)
/* On the first line that has `row`. The cursor's line has "▸". */
#define assert_row(term, row, text) check_screen(term, row, text, true, __FILE__, __LINE__)
void check_screen(Term *term, const char *row, const char *text, bool wanted, const char *file, int line);
