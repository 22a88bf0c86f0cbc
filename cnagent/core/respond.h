/* respond.h: sends answers to the gateway's queries, now or once there is news of a run. */
#pragma once

#include "cnagent/core/state.h"

void respond(struct agent *a, struct reply_to to, struct answer answer);
void respond_refusal(struct agent *a, struct reply_to to, const char *why, bool contended);
/* The same with its quote, so that the gateway asks others first for more than that. */
void respond_shortfall(struct agent *a, struct reply_to to, const char *why, bool contended,
                       struct amounts quote);
/* Answers the run's polls if their time is up or it has changed. Returns when the next one's time is up. */
int64_t respond_to_polls(struct agent *a, struct hosted_run *r);
/* Returns a token for the runner. The news that carries it is answered with at most `most` bytes a stream. */
uint64_t respond_add_reader(struct agent *a, struct reply_to to, uint32_t most);
/* For NEWS_OUTPUT and NEWS_FED. */
void respond_to_reader(struct agent *a, const struct run_news *news);
