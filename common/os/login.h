/* login.h: this person and this machine, as names that Ogive accepts. */
#pragma once

#include "common/model/identity.h"

struct name login_name(void);
struct name login_machine(void);
