/* piped.h: the stdin of `ogive submit`, which goes to the scheduler before the command returns. */
#pragma once

#include "client/commands/job/options.h"

/* Whether stdin is meant for the job. Where it may have data that will not be sent, this says so. */
bool piped_is_for_job(void);
/* Whether stdin was given to this command and may hold data, and is not the file `read_path`. */
bool piped_is_unread(const char *read_path);
/* Sends all of stdin to a job that has been submitted. Returns a status. */
int piped_send(struct client *c, const struct job_options *o);
