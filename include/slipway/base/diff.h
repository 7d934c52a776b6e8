/* Differences between two texts, by line. */
#pragma once

/* Unified hunks with three lines of context and no file header; "" when the texts are equal. The caller frees it. */
char *diff_lines(const char *before, const char *after);
