/* The stages of a build, each with its state and the time that it has taken. */
#pragma once

#include "internal.h"

typedef enum { STAGE_ENDPOINT, STAGE_MACHINES, STAGE_PHASES, STAGE_ADDONS, STAGE_CHECKS, STAGE_COUNT } StageId;

typedef struct {
	Tone tone; /* TONE_DIM until it begins */
	char *note;
	int64_t began_ms, ended_ms;
} Stage;

typedef struct {
	Guide *guide;
	Stage stages[STAGE_COUNT];
	Doc *machines;       /* those that are not ready */
	char *holdup;        /* what the first of them waits for, in the core's words */
	GHashTable *printed; /* with no screen: all that has been said */
	int64_t changed_ms;
} Board;

void board_init(Board *board, Guide *guide);
void board_clear(Board *board);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Board, board_clear)

/* Takes note, which may be null. */
void board_set(Board *board, StageId id, Tone tone, char *note);
/* Sets every stage but the checks from the cache. */
void board_look(Board *board);
/* On a screen, the whole board and then `below`; otherwise what has changed, and `below`. That may be null. */
void board_show(Board *board, const Doc *below);
/* The name of the stage that has failed, or else of the one that the rest wait for. */
const char *board_culprit(const Board *board);
