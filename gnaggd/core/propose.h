/* propose.h: the site's candidate for a task with a deadline. Only a host knows its schedule, so hosts are
 * asked for bids: all of a small site, and of a large one a random wave at a time, until some fit. */
#pragma once

#include "gnaggd/core/task.h"

void propose_start(struct gateway *g, struct requester *requester);
