/* The parts of why that drain and the tables share. */
#pragma once

#include "bills.h"

/* Walks from the object and finds the causes. An absent one is ERR_NOT_FOUND. */
Error *why_walk(Graph *graph, Ref ref, Node **root);
/* The first few causes and the way to each, for a pane. */
void why_brief(Graph *graph, Bills *bills, const Node *root, Doc *doc);
void doc_add_unread(Doc *doc, const Graph *graph);
