/* health.h: how a daemon is doing, for its alerts, /healthz and /metrics. None of it changes the node. */
#pragma once

#include "common/daemon/node/node.h"

struct vitals node_vitals(const struct node *n);
/* As of the last EVENT_VITALS. */
int64_t node_wall_ms(const struct node *n);
/* Adds those about the daemon itself, and its core's. */
void node_alerts(const struct node *n, alert_list *out);
/* Fails, with the first cause, when the daemon cannot do its work. */
int node_check_health(const struct node *n, struct error *err);
void node_measure(const struct node *n, struct metrics *m);
