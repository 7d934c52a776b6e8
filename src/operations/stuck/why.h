/* The parts of why that drain and the tables share. */
#pragma once

#include "bills.h"

/* Walks from the object and finds the causes. An absent one is ERR_NOT_FOUND. */
Error *why_walk(Graph *graph, Ref ref, Node **root);
/* The first cause and the way to it, in three lines. */
void why_brief(Graph *graph, Bills *bills, Doc *doc);
void doc_add_unread(Doc *doc, const Graph *graph);
