/* relocate.h: what to do when something else has taken a daemon's port. */
#pragma once

#include "client/lib/local/cluster.h"

/* Gives a stopped member another port, in the manifest and in every config that names the old one. Running
 * daemons whose config has changed are told to read it again. */
int relocate_member(struct cluster *c, struct member *moved, struct error *err);
