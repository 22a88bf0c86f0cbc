/* openings.h: which hosts could ever hold a job, and when they will have room for it. */
#pragma once

#include "gnaggd/core/task.h"

void openings_survey(struct gateway *g, struct requester *requester);
void openings_find(struct gateway *g, struct requester *requester);
