/* implementations.h: chooses among a request's implementations by the sites' hardware types. */
#pragma once

#include "snschedd/core/task/task.h"

/* Sets `request` to the query's, as the best implementation that has not been tried. */
void implementations_choose(struct task *t);
bool implementations_left(const struct task *t);
/* Chooses, and tells the client what there was to choose from. */
void implementations_explain(struct task *t);
