/* accounting.h: passes hosts' use of CPU on to the site's schedulers, and queries about it to one of them. */
#pragma once

#include "gnaggd/core/task.h"

void accounting_pass_on(struct gateway *g, const struct host *from, const struct report *r);
void accounting_ask(struct gateway *g, struct requester *requester);
