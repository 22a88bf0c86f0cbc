/* show.h: leases and reasons, for people. */
#pragma once

#include "client/commands/shared/ask.h"
#include "common/api/host/hosts_json.h"
#include "common/api/lease/leases_json.h"
#include "common/api/lease/request_json.h"
#include "common/model/reasons.h"

/* `with_state` adds how each ended, and its verdict. */
void print_leases(const struct reply *r, bool with_state);
