/* usable.h: adds up what the site's hosts can do for tasks of one kind. */
#pragma once

#include "gnaggd/core/task.h"

void usable_ask(struct gateway *g, struct requester *requester);
