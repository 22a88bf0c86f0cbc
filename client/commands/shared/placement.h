/* placement.h: the answer to a match, a lease or a renewal, whether granted or refused. */
#pragma once

#include "client/commands/shared/ask.h"

void show_placement(const struct client *c, const struct query *q, const struct reply *r);
