/* Putting text on the screen. All of it passes pen_put, which lets no control character through, and spells in ASCII
 * where the locale is not UTF-8. */
#pragma once

#include "theme.h"

/* Whole lines of the screen. */
typedef struct {
	int top, height;
} Area;

/* Writes along one line, from x up to but not including right. */
typedef struct {
	int y, x, right;
} Pen;

void draw_set_theme(const Theme *theme);
/* Starts a frame, and gives the whole screen. */
Area draw_begin();
/* About how many bytes the frame would take to send. */
int draw_cost();
void draw_send();
/* The next frame is sent whole. */
void draw_afresh();

int draw_width();
const char *draw_symbol(Tone tone);
/* In cells. */
int text_width(const char *text);
/* How many bytes of the text fit in so many cells. */
size_t text_fitting(const char *text, int cells);

/* At the left margin of a line, which it blanks. */
Pen pen_at(int y);
/* What does not fit ends in an ellipsis. */
void pen_put(Pen *pen, Role role, const char *text);
void pen_printf(Pen *pen, Role role, const char *fmt, ...) G_GNUC_PRINTF(3, 4);
/* At the right end, which then moves in past it. */
void pen_put_right(Pen *pen, Role role, const char *text);
/* Repeats one character up to x. */
void pen_fill(Pen *pen, Role role, const char *character, int x);
/* A line across the screen, with a title at its left and a note at its right; either may be null. */
void draw_rule(int y, Role role, const char *title, const char *note);

/* Takes lines off the top or the bottom of an area, as many as it has at most. */
Area area_take_top(Area *area, int height);
Area area_take_bottom(Area *area, int height);
