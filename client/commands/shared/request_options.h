/* request_options.h: the end of reading a request from the command line. */
#pragma once

#include "client/commands/shared/ask.h"
#include "client/commands/shared/timing.h"
#include "common/api/lease/options.h"

/* Returns a status, and has reported a failure. `r` then has the template. */
int client_fetch_template(struct client *c, const char *name, struct reply *r);
/* Fetches the template that the options name, if any. Returns as request_options_finish() does. */
int request_options_fetch(struct request_options *o, struct client *c);
/* request_options_check(), for a command. Returns a status; after a failure it has reported and freed. */
int request_options_finish(struct request_options *o, struct client *c);
