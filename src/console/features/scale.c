/* Scaling a group of machines. */
#include "features.h"

#include <slipway/operations/scale.h>
#include <slipway/reconcile/machines.h>

Error *ask_and_scale(Request *request, Ref ref)
{
	g_autoptr(cJSON) group = nullptr;
	TRY(scale_target(request, ref, &group));
	g_autofree char *title = g_strdup_printf("Scale %s", ref_text(object_ref(group)).text);
	g_autoptr(Doc) help = doc_new();
	doc_add(help, 0, TONE_DIM, "It is scaled to %d, with %d ready. You will see the cost first.", group_replicas(group),
	        (int)json_get_int(group, "status.readyReplicas", 0));
	for (g_autoptr(Error) refusal = nullptr;;) {
		Form form = {
			.title = title, .body = help, .prompt = "Machines", .error = refusal ? refusal->message : nullptr
		};
		g_autofree char *answer = nullptr;
		TRY(job_ask(request, &form, &answer));
		error_free(refusal);
		refusal = scale_group(request, object_ref(group), g_strstrip(answer));
		if (!error_is(refusal, ERR_INVALID))
			return g_steal_pointer(&refusal);
	}
}
