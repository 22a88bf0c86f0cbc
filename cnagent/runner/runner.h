/* runner.h: carries out the core's orders, with one supervisor process for each run, as
 * docs/reference/running.md describes. It reaps every child of the process, which must have no others. */
#pragma once

#include <uv.h>

#include "cnagent/core/orders.h"
#include "cnagent/runner/settings.h"

struct runner;

/* Called from the loop, never from within a function below. It may give orders. The news and its bytes are
 * valid until it returns. */
typedef void runner_news_fn(void *context, const struct run_news *news);

/* Follows whatever earlier agents left in `state_dir`, so create it once that folder is locked. The settings
 * must last until the next runner_configure(). */
struct runner *runner_create(uv_loop_t *loop, const struct runner_settings *settings, const char *state_dir,
                             runner_news_fn *tell, void *context, struct error *err);
/* For later launches. */
void runner_configure(struct runner *r, const struct runner_settings *settings);
void runner_order(struct runner *r, const struct run_order *order);
/* What each run used since the last call, CPU as its mean in millicores. Valid until the next call. */
const struct run_use *runner_uses(struct runner *r, size_t *n);

/* Closes its handles. No more news comes, orders are ignored, and jobs go on. */
void runner_stop(struct runner *r);
/* After runner_stop(), once the loop has run. Takes NULL. */
void runner_destroy(struct runner *r);
