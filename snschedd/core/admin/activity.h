/* activity.h: who did what. Each act goes to the log at once. The latest are stored too, in pages and at most
 * once a second, so that a lease on one host still costs the scheduler no write of its own. */
#pragma once

#include "snschedd/core/task/task.h"

struct activity *activity_create(void);
void activity_restore(struct scheduler *s, const struct saved *saved);
/* Sets the act's number and time. */
void activity_add(struct scheduler *s, struct act act);
/* For what someone has asked for. It adds only so many of viewers' attempts. */
void activity_add_asked(struct scheduler *s, struct act act);
/* Call it with each part of an answer to a client. */
void activity_note(struct task *t, const struct answer *answer);
/* Returns when it should next run. */
int64_t activity_run(struct scheduler *s);
void activity_destroy(struct activity *a);
step_fn activity_list;
