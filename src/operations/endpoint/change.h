/* What `set` and `recreate` share. */
#pragma once

#include "sighting.h"

/* Fails, saying why, unless slipway runs the object, or an upstream controller does and that will do. */
Error *check_enforced(Request *request, const cJSON *object, bool upstream_will_do);
/* Adds to the plan what the cloud would be sent once the object is patched, and gives that pass's failure, if any. */
Error *rehearse(Request *request, const cJSON *object, const cJSON *patch, Doc *plan);
/* Asks if there is anyone to ask, and else shows the plan; it then fails without --yes only if that is `needed`. */
Error *confirm_or_show(Request *request, const char *title, const Doc *plan, bool needed);
/* Journals and patches the object, then reconciles it. In a dry run it plans that. */
Error *carry_out(Request *request, const char *action, const cJSON *object, const cJSON *patch);

/* The patch to a LinodeFirewall that gives each port in `access` its CIDRs, ahead of the firewall's other rules. */
Error *firewall_patch(Request *request, const cJSON *object, const cJSON *firewall, const cJSON *access, cJSON **out);
