/* offers.h: a refusal's counter-offer. Hosts make it from their own quotes, so asking for it would succeed.
 */
#pragma once

#include "snschedd/core/task/task.h"

/* After a search that fell short, finishes the task with the reasons and a counter-offer. */
step_fn refuse_with_offer;
