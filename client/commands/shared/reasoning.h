/* reasoning.h: the part of `ogive explain` that says why a policy chooses as it does. */
#pragma once

#include "client/commands/shared/ask.h"

/* Does nothing for an answer without any, as from an older gateway. `asked` has the implementations. */
void reasoning_print(const struct request *asked, const char *host, const struct reply *r);
