/* manifest.h: the file in which a cluster remembers its recipe, its members and their ports. */
#pragma once

#include "client/lib/local/cluster.h"

bool manifest_exists(const struct cluster *c);
/* Replaces all of `c` but its `dir`. */
int manifest_load(struct cluster *c, struct error *err);
int manifest_save(const struct cluster *c, struct error *err);
