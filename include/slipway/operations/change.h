/* Changing an object by hand. */
#pragma once

#include <slipway/operations/request.h>

/* Opens it as YAML in the operator's editor, shows the difference and asks. Only the fields that were changed are
 * written, and never over somebody else's change to them. */
Error *edit_object(Request *request, Ref ref);
/* Pauses it as its controller expects, or resumes it if it is paused, after asking. */
Error *pause_or_resume_object(Request *request, Ref ref);
