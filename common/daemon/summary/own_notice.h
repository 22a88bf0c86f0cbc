/* own_notice.h: a daemon's own latest notice, signed, in both forms: whole and as a delta. */
#pragma once

#include "common/daemon/node/trust.h"

/* Zero is empty. */
struct own_notice {
    struct envelope envelope;
    struct delta delta; /* Without a patch when only the whole will do. */
    struct buf patch;
    bool whole; /* Set it when a neighbour is new, so that the next notice has no delta. */
};

void own_notice_seal(struct own_notice *b, const struct notice *notice, const struct signer *signer);
/* The delta if there is one, or else the whole notice. It borrows from the own notice. */
struct message own_notice_message(const struct own_notice *b);
void own_notice_free(struct own_notice *b);
