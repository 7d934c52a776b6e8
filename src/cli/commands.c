#include "command.h"

/* clang-format off */
const Command *const commands[] = {
	NULL,
};
/* clang-format on */
