/* act.h: puts a query and its answer into words, for the log of who did what. */
#pragma once

#include "common/model/query.h"

const char *outcome_name(enum outcome outcome);
/* Returns whether the answer ends something that belongs in the log. */
bool act_of(const struct query *q, const struct identity *user, const struct answer *a, struct act *out);
