/* timing.h: a request's deadline and what came of it, for people. */
#pragma once

#include "client/commands/shared/ask.h"

/* These do nothing for a request without a deadline. */
void timing_describe(const struct request *r, struct buf *out);
/* The chosen host's transfer and expected end. */
void timing_print_plan(const struct reply *reply);

/* For `explain`. */
void timing_print_reasoning(const struct request *r, const struct reply *reply);
