#include <slipway/operations/table.h>

/* clang-format off */
const Table *const tables[] = {
	NULL,
};
/* clang-format on */
