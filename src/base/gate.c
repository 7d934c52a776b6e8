#include <slipway/base/gate.h>

Error *gate_admit(Gate *gate, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *write = g_strdup_vprintf(fmt, args);
	va_end(args);
	if (gate->read_only && !gate->dry_run)
		return error_new(ERR_DENIED, "read-only: will not %s", write);
	if (gate->permit && !gate->dry_run)
		TRY(error_wrap(gate->permit(gate->permit_data), "will not %s", write));
	if (gate->writes)
		g_ptr_array_add(gate->writes, g_steal_pointer(&write));
	return nullptr;
}
