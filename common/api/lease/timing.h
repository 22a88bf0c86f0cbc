/* timing.h: the options of a request's deadline. */
#pragma once

#include "common/model/request.h"
#include "common/os/args.h"

enum { TIMING_OPTIONS = 5 };

void timing_options(struct option rows[TIMING_OPTIONS], struct timing *timing);
/* Before the request's other defaults: a task has one core, and a lease until its deadline. */
int timing_finish(struct request *r, struct error *err);
