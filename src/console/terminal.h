/* The process's one terminal: its modes, its signals, and lending it out. For the main thread, unless said. */
#pragma once

#include "theme.h"

/* Fails, saying what to use instead, when there is no terminal that can do a full screen. */
Error *terminal_open();
/* Restores the terminal and the signals. A later loan is granted at once. */
void terminal_close();
bool terminal_has_color();

typedef struct {
	bool readable; /* keys are waiting */
	bool woken;    /* by terminal_wake */
	bool repaint;  /* resized, or back from a loan */
	bool stop;     /* asked to stop, as by Ctrl-Z */
	bool quit;     /* hung up, or asked to end */
} TerminalEvents;

/* Sleeps until something happens, or until clock_ms reaches the deadline unless that is 0. */
TerminalEvents terminal_wait(int64_t deadline_ms);
/* Any thread may call these two. A loan blocks until the terminal is in its ordinary modes; it fits a Face. */
void terminal_wake();
void terminal_lend(bool lend, void *unused);
/* While it is, nothing may be drawn. */
bool terminal_is_lent();

/* Stops the process as Ctrl-Z does, between pause(true) and pause(false), and returns once it is continued. */
void terminal_stop(void (*pause)(bool paused, void *data), void *data);
/* To the clipboard of whatever shows the terminal, through OSC 52. */
void terminal_copy(const char *text);
