/* serve.h: checks who may ask a query that a scheduler has relayed, and hands it to its handler. */
#pragma once

#include "gnaggd/core/state.h"

void serve_relay(struct gateway *g, const struct link *link, struct packet *packet);
