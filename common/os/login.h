/* login.h: this person and this machine, as names that Ogive accepts. */
#pragma once

#include <pwd.h>

#include "common/base/quantity.h"
#include "common/model/identity.h"

struct name login_name(void);
struct name login_machine(void);
parse_fn parse_local_group; /* gid_t, from its name or its number */
/* By its name, or else by its uid. NULL if there is none. */
const struct passwd *local_account_find(const char *name);
