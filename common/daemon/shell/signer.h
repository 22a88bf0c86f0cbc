/* signer.h: signs what is relayed with the daemon's key, and checks others' signatures against its CAs. */
#pragma once

#include "common/daemon/node/trust.h"
#include "common/os/tls.h"

enum { SIGNER_CACHE_MAX = 2048 };

/* `tls` must outlive it. With NULL, for plain TCP, it only states `self`, and believes what others state. */
struct signer *signer_create(const struct tls *tls, const struct identity *self);
/* Takes NULL. */
void signer_destroy(struct signer *signer);
