/* alerts_json.h: the alerts in the reply to a STATUS. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* Those that daemons raised, and those about daemons that did not answer; sorted. The caller frees them. */
alert_list alerts_of(const struct reply *r);
json_t *json_alerts(const struct reply *r);
