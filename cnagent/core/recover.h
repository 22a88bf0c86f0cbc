/* recover.h: runs that the store has lost. Each run's folder has a copy of its record and its lease, so the
 * agent takes it over and it goes on. One without such a copy is ended, since nobody could reach it. */
#pragma once

#include "cnagent/core/state.h"

/* Adds those copies to the order that launches the run. */
void recover_add_backup(struct agent *a, const struct hosted_run *r, const struct entry *lease,
                        struct run_order *order);
/* For NEWS_FOUND and NEWS_FOUND_RUNNING. */
void recover_run(struct agent *a, const struct run_news *news);
