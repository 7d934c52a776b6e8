#pragma once

#include <slipway/operations/state.h>

/* In the words of the first view that gives the object one row, so that opening a row does not rename its state. */
RowState state_as_listed(Session *session, const cJSON *object);
