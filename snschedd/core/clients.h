/* clients.h: checks each query from a client, and starts the task that answers it. */
#pragma once

#include "snschedd/core/state.h"

void clients_serve(struct scheduler *s, const struct link *from, struct packet *packet);
