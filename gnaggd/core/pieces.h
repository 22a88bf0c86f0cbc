/* pieces.h: the pieces of inputs that pass through the gateway. It keeps those that come from other sites, so
 * that each crosses once however many hosts need it. */
#pragma once

#include "gnaggd/core/task.h"

/* For a BLOB_PUT: keeps its piece, or fills it from the cache, and then calls `forward`. */
void pieces_pass(struct gateway *g, struct requester *requester,
                 void (*forward)(struct gateway *g, struct requester *requester));
