/* server.h: answers `cnagent pause`, `resume` and `jobs`. */
#pragma once

#include "cnagent/owner/settings.h"
#include "common/daemon/shell/shell.h"

struct owner_server;

/* Call it once the state folder is locked. The config must last until the next owner_server_configure(). */
struct owner_server *owner_server_start(struct shell *sh, const struct owner_config *config,
                                        const char *state_dir, struct error *err);
/* These take NULL. After a stop, the loop frees it. */
void owner_server_configure(struct owner_server *s, const struct owner_config *config);
void owner_server_stop(struct owner_server *s);
