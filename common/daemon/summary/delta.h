/* delta.h: a signed notice, told by how it differs from the one before. The receiver rebuilds the very bytes
 * that were signed, so it can verify them and hand them whole to a peer that knows no deltas. */
#pragma once

#include "common/wire/wire.h"

/* Replaces `patch`. Returns false when the certificates differ, so that only the whole will do. */
bool delta_make(const struct sealed *before, const struct sealed *after, struct buf *patch);
/* A packet that holds the flood, not yet verified; or NULL. */
struct packet *delta_apply(const struct sealed *before, const struct delta *d, struct error *err);
