/* implementations.h: chooses among a request's implementations by the hardware types of sites and regions. */
#pragma once

#include "snschedd/core/task/task.h"

/* Asks the parents what hardware lies beyond the table, if the choice depends on it, and then runs `then`. */
void implementations_survey(struct task *t, step_fn *then);
/* Sets `request` to the query's, as the best implementation that has not been tried. */
void implementations_choose(struct task *t);
bool implementations_left(const struct task *t);
/* Chooses, and tells the client what there was to choose from. */
void implementations_explain(struct task *t);
