/* retention.h: forgets jobs that ended long ago. When there are too many, the user who has the most loses
 * those that ended first, however long ago the others were submitted. */
#pragma once

#include "snschedd/core/state.h"

void retention_run(struct scheduler *s);
