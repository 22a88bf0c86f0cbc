/* calendar.h: the question and the answer of a calendar. */
#pragma once

#include "common/api/json.h"
#include "common/api/lease/options.h"
#include "common/wire/reply.h"

/* In place of request_options_check(). Without amounts, it asks for any CPU at all. The second hour starts
 * in `next_hour_ms`. */
int calendar_check(struct request_options *o, int64_t next_hour_ms, struct error *err);
/* Hosts that did not answer, and so count for nothing. */
uint32_t calendar_silent_hosts(const struct reply *r);
json_t *json_calendar(const struct query *q, const struct reply *r);
