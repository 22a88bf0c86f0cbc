/* pool.h: lets other machines and people join a local cluster. The caller holds its lock. */
#pragma once

#include "client/lib/local/cluster.h"
#include "common/os/config/address.h"

/* struct address. Its port is 0 unless one is given. */
parse_fn parse_listen_address;

/* Gives each scheduler an issuer, and each gateway a trust_dir, unless their configs say something of it. */
int pool_configure(const struct cluster *c, struct error *err);
/* Marks the hosts that `ogive revoke` has shut out, and says so. */
void pool_mark_revoked(struct cluster *c);
/* Fails unless it is an address of this machine. */
int pool_check(const struct address *at, struct error *err);
/* Moves the schedulers and gateways to that address, and stops those that run. A port is for the scheduler
 * that the client asks first. */
int pool_listen(struct cluster *c, const struct address *at, struct error *err);
