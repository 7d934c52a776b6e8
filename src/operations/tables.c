#include <slipway/operations/table.h>

extern const Table clusters_table;
extern const Table balancers_table;
extern const Table addons_table;
extern const Table phases_table;
extern const Table machines_table;
extern const Table buckets_table;
extern const Table stuck_table;

/* clang-format off */
const Table *const tables[] = {
	&clusters_table,
	&balancers_table,
	&addons_table,
	&phases_table,
	&machines_table,
	&buckets_table,
	&stuck_table,
	nullptr,
};
/* clang-format on */
