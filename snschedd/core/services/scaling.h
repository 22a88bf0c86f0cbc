/* scaling.h: once a period, a service's scaler is given the load and decides on its size. */
#pragma once

#include "snschedd/core/services/directory.h"

/* Gives the service the scaler that its spec names, and brings its size within the bounds. */
void scaling_prepare(struct scheduler *s, struct service_entry *e);
void scaling_recall(struct scheduler *s, struct service_entry *e, struct bytes saved);
void scaling_run(struct scheduler *s, struct service_entry *e);
/* For when larger replicas find no room. If the service resizes first, it takes the same CPU in more replicas
 * of the usual size, and scales that way for a while. Returns whether it does. */
bool scaling_add_instead(struct scheduler *s, struct service_entry *e, const char *why);
/* Returns whether the work was a scaler's. */
bool services_worked(struct scheduler *s, struct work *work);
/* Drops the scaler, and what it has learnt. */
void scaling_forget(struct scheduler *s, struct service_entry *e);
void scaling_free(struct services *services, struct service_entry *e);
