/* logind.h: who sits at this machine, as systemd-logind knows it. Where it does not run, nobody does. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct sd_bus;

/* Whether the user's session is the one in front at one of the machine's screens. */
bool logind_is_at_seat(uid_t uid);
/* Whether anyone's is, and is neither idle nor locked. It may block. `*bus` starts as NULL. */
bool logind_seat_is_in_use(struct sd_bus **bus);
void logind_close(struct sd_bus *bus);
