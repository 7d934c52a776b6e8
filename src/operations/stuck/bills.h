/* The cloud resources that objects record, and what they cost. */
#pragma once

#include "graph.h"

#include <slipway/reconcile/account.h>

typedef struct Bills Bills;

typedef struct {
	Ref *owner;
	ItemType type;
	CloudId cloud;
	char *id;
	char *cluster;    /* the name of its Cluster, or null */
	double monthly;   /* negative if unknown */
	Account *account; /* Null if it cannot be opened */
} Bill;

Bills *bills_new(Session *session);
void bills_free(Bills *bills);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bills, bills_free)

/* Bill *, for what this node records. It may ask the cloud for prices. token is as for account_open. */
const GPtrArray *bills_of(Bills *bills, Graph *graph, const Node *node, const char *token);
/* Every Bill * that bills_of has given. */
const GPtrArray *bills_all(const Bills *bills);
/* "instance 7101, $24 a month"; many are counted. Null for none. The caller frees it. */
char *bills_text(const GPtrArray *list);
/* Asks the clouds what is left of them all, and of what their clusters' Services made. */
void bills_report_left(Bills *bills, Doc *doc);
