/* calendar.h: the sum of what the site's hosts could promise in each hour of the coming week. */
#pragma once

#include "gnaggd/core/task.h"

void calendar_start(struct gateway *g, struct requester *requester);
