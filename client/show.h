/* show.h: leases and reasons, for people. */
#pragma once

#include "client/ask.h"
#include "common/json/hosts.h"
#include "common/json/leases.h"
#include "common/json/request.h"
#include "common/model/reasons.h"

/* `with_state` adds how each ended, and its verdict. */
void print_leases(const struct reply *r, bool with_state);
