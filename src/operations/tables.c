#include <slipway/operations/table.h>

extern const Table clusters_table;

/* clang-format off */
const Table *const tables[] = {
	&clusters_table,
	NULL,
};
/* clang-format on */
