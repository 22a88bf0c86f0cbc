/* reconcile.h: which replicas to start, resize and stop. One rule serves rollouts, drains and failures: a
 * replica that the service no longer wants is replaced first, and stopped only once the others make up the
 * count. While no host has room for the wanted revision or size, stand-ins of the kind that last worked make
 * up the count. */
#pragma once

#include "snschedd/core/services/directory.h"

void reconcile_replicas(struct scheduler *s, struct service_entry *e);
