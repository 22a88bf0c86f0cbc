/* promise.h: asks when a job would be done, and tells that. */
#pragma once

#include "client/commands/job/options.h"

/* Asks before anything is sent. It shows a refusal, and with `only` the estimate too. Does nothing for a job
 * without --by. */
int promise_ask(struct client *c, struct job_options *o, bool only);
/* For an answer with an `eta`. */
void promise_show(const struct client *c, const struct job_options *o, const struct reply *r);
/* "likely by 05:40, 95% by 07:10", or as much of that as is known. */
struct phrase tell_finish(const struct eta *eta);
/* The same for a job that has not ended, with its start if none of it runs. For one that has, how its promise
 * went. */
struct phrase tell_eta(const struct job *job);
