/* What an object waits for, down to the root causes. It only reads. */
#pragma once

#include <slipway/operations/request.h>

/* Adds the tree to doc, and gives {"blockers": [...], "unreadable": [...]} in json. Either may be null. */
Error *why_explain(Request *request, Ref ref, Doc *doc, cJSON **json);
