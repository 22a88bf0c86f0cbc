/* refusals.h: what follows when hosts have no room for a class: when it is tried again, which others need not
 * be tried, and whose wait is over. */
#pragma once

#include "snschedd/core/jobs/queue.h"

void refusals_hear(struct queue_class *qc, const struct answer *a);
/* Tells the order that the choice found no room. */
void refusals_hold_back(struct scheduler *s, const struct order_choice *choice);
/* Returns whether a recent refusal holds for the choice too, and if so treats it as refused. */
bool refusals_skip(struct scheduler *s, const struct order_choice *choice);
/* Closes the jobs of this one's class that have waited too long. It may free the class. */
void refusals_end_waits(struct scheduler *s, struct job_entry *j);
/* Lets classes try again, without doubting the searches in progress. */
void refusals_outdate(struct scheduler *s);
