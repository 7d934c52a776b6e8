/* A Doc on the screen: wrapped, scrolled and searched. */
#pragma once

#include "draw.h"

typedef enum { MOVE_UP, MOVE_DOWN, MOVE_PAGE_UP, MOVE_PAGE_DOWN, MOVE_FIRST, MOVE_LAST } Move;
/* Where a move from `at` ends among `count` things, of which `page` are in view. */
int move_within(Move move, int at, int count, int page);

/* Starts as zeros, but for the options. */
typedef struct {
	bool selects; /* a cursor stops on the lines that have `about` */
	bool tail;    /* stays at the end while it is there */
	bool yaml;

	Doc *doc;
	GArray *pieces; /* the screen lines */
	int width, height, top;
	bool scrolled_back;
	int cursor; /* a line of the doc, or -1 */
	GRegex *search;
	int match; /* the line that the search last stopped on */
} Pager;

/* Takes doc. The cursor stays on its object. */
void pager_set(Pager *pager, Doc *doc);
void pager_append(Pager *pager, const Doc *more);
void pager_clear(Pager *pager);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pager, pager_clear)

/* In screen lines. */
int pager_length(Pager *pager);
void pager_draw(Pager *pager, Area area);
/* As pager_draw, with a rule below that has the title and the place reached. */
void pager_draw_with_rule(Pager *pager, Area area, const char *title);
/* Takes doc, and draws it at the top of the area in `most` lines or fewer, which it takes off the area. */
void draw_doc(Doc *doc, Area *area, int most);

void pager_move(Pager *pager, Move move);
/* Null when the cursor is on no line. */
const Ref *pager_about(const Pager *pager);
/* Text or a regular expression, in any letter case; "" ends the search. Both give false when nothing matches. */
bool pager_search(Pager *pager, const char *pattern);
bool pager_next_match(Pager *pager, int direction);
/* The caller frees it. */
char *pager_text(const Pager *pager);
