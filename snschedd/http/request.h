/* request.h: a request or a job in a body. The keys lead to the rows of the command line's options, so the
 * defaults and the checks are the same. */
#pragma once

#include "common/api/job/options.h"
#include "snschedd/http/call.h"

/* Amounts, availability and duration; which hosts, or only their labels; and a deadline. */
enum { REQUEST_DEMAND = 1, REQUEST_SELECTION = 2, REQUEST_TIMING = 4, REQUEST_ALL = 7, REQUEST_LABELS = 8 };

/* Reads those `parts` of a request and the route's own `keys`, from the input and from its key `request`.
 * The options have been prepared, and are left to check. */
int api_read_request(struct api_call *c, struct request_options *o, unsigned parts,
                     const struct api_key *keys, struct error *err);
/* The same with a job's command and handling, for options that are zero. */
int api_read_job(struct api_call *c, struct job_options *o, unsigned parts, const struct api_key *keys,
                 struct error *err);
/* Checks the job, and makes it the call's query. */
int api_check_job(struct api_call *c, struct job_options *o, struct error *err);
