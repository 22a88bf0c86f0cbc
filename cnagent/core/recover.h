/* recover.h: runs that the store has lost. Each run's folder has a copy of its record and its lease, so the
 * agent takes it over and it goes on. One without such a copy is ended, since nobody could reach it. */
#pragma once

#include "cnagent/core/state.h"

/* For NEWS_FOUND and NEWS_FOUND_RUNNING. */
void recover_run(struct agent *a, const struct run_news *news);
