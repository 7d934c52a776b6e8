/* A text in the operator's own editor. It lives in a private file under the state directory from the start, so what
 * they saved outlasts a refusal, a hang-up or a crash. */
#pragma once

#include <slipway/operations/request.h>

/* Checks and carries out what the operator wrote. name is the file's, for messages. ERR_INVALID reopens the editor,
 * at *line if that is set. */
typedef Error *EditFn(Request *request, const char *name, const GString *text, int *line, void *data);

/* Opens text in $VISUAL, $EDITOR or vi, on the terminal that the face lends, and gives the result to accept unless it
 * is unchanged. On any failure the file stays and the error says where; the next edit of the same name says so again.
 * name is the file's, such as "shop-edge.yaml". */
Error *editor_run(Request *request, const char *name, const char *text, EditFn *accept, void *data);
