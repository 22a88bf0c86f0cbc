/* request.h: a request or a job in a body, read by the same rows and checks as on the command line. */
#pragma once

#include "common/api/job/options.h"
#include "snschedd/http/call.h"

/* Reads those `groups` of a request's fields and the route's own `keys`, from the input and from its key
 * `request`. The options have been prepared, and are left to check. */
int api_read_request(struct api_call *c, struct request_options *o, unsigned groups,
                     const struct api_key *keys, struct error *err);
/* The same with a job's command and handling, for options that are zero. With REQUEST_SELECTION it may be an
 * array. */
int api_read_job(struct api_call *c, struct job_options *o, unsigned groups, const struct api_key *keys,
                 struct error *err);
/* Checks the job, and makes it the call's query. */
int api_check_job(struct api_call *c, struct job_options *o, struct error *err);
