/* access.h: who may pause and resume the host, and list its jobs. */
#pragma once

#include "cnagent/owner/settings.h"

/* Fails unless the process at the other end of the connection may. */
int owner_access_check(const struct owner_config *config, int connection, struct error *err);
