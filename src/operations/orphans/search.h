/* One search of every account. */
#pragma once

#include "orphan.h"

#include <slipway/reconcile/account.h>

typedef struct {
	Account *account;
	GPtrArray *items, *orphans;
} Searched;

typedef struct {
	GPtrArray *accounts;   /* Searched * */
	GPtrArray *unreadable; /* sentences */
} Search;

/* Its accounts write through the request's gate. */
Error *search_run(Request *request, Search *search);
void search_clear(Search *search);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)
