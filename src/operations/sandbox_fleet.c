#include "sandbox_drills.h"

#include <slipway/base/asset.h>
#include <slipway/operations/apply.h>
#include <slipway/operations/sandbox_fleet.h>

/* It outlives the fleet, so that what the operator deletes stays deleted. */
#define SEEDED_MARK ANNOTATION_PATH("slipway.dev/sandbox-seeded")

Error *sandbox_fleet_seed(Request *request)
{
	g_autoptr(cJSON) system = nullptr;
	TRY(store_get(request->store, REF(KIND_NAMESPACE, "", "kube-system"), &system));
	if (json_get(system, SEEDED_MARK) || request->session->read_only)
		return nullptr;
	TRY(error_ignore(sandbox_drills_plant(request), ERR_EXISTS));
	TRY(apply_text(request, "the sandbox's fleet", asset_text("operations/sandbox_fleet.yaml"), nullptr));
	g_autoptr(cJSON) patch = JSON_OBJECT({ SEEDED_MARK, json_str("true") });
	return store_patch(request->store, object_ref(system), patch, nullptr);
}
