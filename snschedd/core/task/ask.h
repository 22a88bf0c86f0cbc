/* ask.h: how a task finds gateways and hosts, in the table or beyond it, and sends them its queries. */
#pragma once

#include "snschedd/core/task/task.h"

/* Sets `targets` to the table's reachable gateways, of `site` unless it is "". Adds the sites that have none
 * to `unreachable`. */
void task_target(struct task *t, const char *site);
/* Learns of every gateway, or of those of `site`, which must last until `then` runs. */
void task_discover(struct task *t, const char *site, bool shows, step_fn *then);
/* As task_target(), with the gateways that task_discover() found too. */
void task_target_discovered(struct task *t, const char *site);

/* These two are called within a round. */
void task_ask(struct task *t, const struct identity *gateway, struct query q, int64_t timeout_ms,
              size_t index);
/* Asks through each of the site's gateways, as the host may have moved from one to another. A site beyond the
 * table is found first. */
void task_ask_host(struct task *t, const struct place *place, struct query q, size_t index);
