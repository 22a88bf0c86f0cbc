/* backup_command.h: --backup and --restore, which a daemon does in place of serving. */
#pragma once

#include "common/daemon/shell/setup.h"

/* One of these files is set. */
struct backup_command {
    const char *backup, *restore;
};

/* Returns the exit status. */
int backup_command_run(const struct backup_command *files, const struct setup_form *form,
                       const char *config_path);
