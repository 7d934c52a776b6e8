#include "command.h"

extern const Command init_command;
extern const Command apply_command;
extern const Command get_command;
extern const Command describe_command;
extern const Command reconcile_command;
extern const Command adopt_command;
extern const Command scale_command;
extern const Command delete_command;
extern const Command why_command;
extern const Command drain_command;
extern const Command orphans_command;
extern const Command user_data_edit_command;
extern const Command user_data_get_command;
extern const Command user_data_render_command;
extern const Command user_data_set_command;
extern const Command user_data_undo_command;
extern const Command user_data_validate_command;
extern const Command endpoint_recreate_command;
extern const Command endpoint_set_command;
extern const Command endpoint_show_command;
extern const Command diff_command;
extern const Command check_command;
extern const Command kubeconfig_command;
extern const Command join_command;
extern const Command serve_command;
extern const Command journal_command;
extern const Command backup_command;
extern const Command restore_command;
extern const Command complete_command;

/* clang-format off */
const Command *const commands[] = {
	&init_command,
	&apply_command,
	&get_command,
	&describe_command,
	&reconcile_command,
	&adopt_command,
	&scale_command,
	&delete_command,
	&why_command,
	&drain_command,
	&orphans_command,
	&user_data_edit_command,
	&user_data_get_command,
	&user_data_render_command,
	&user_data_set_command,
	&user_data_undo_command,
	&user_data_validate_command,
	&endpoint_recreate_command,
	&endpoint_set_command,
	&endpoint_show_command,
	&diff_command,
	&check_command,
	&kubeconfig_command,
	&join_command,
	&serve_command,
	&journal_command,
	&backup_command,
	&restore_command,
	&complete_command,
	nullptr,
};
/* clang-format on */
