/* command.h: `cnagent join`, `gnaggd join` and `snschedd join`. */
#pragma once

#include "common/model/identity.h"

/* argv[0] is "join". Returns the exit status. */
int join_command(enum role role, int argc, char **argv);
