/* hostlist.h: many machines in a few characters: n[001-100,105], r[1-4]n[1-8], gpu1. */
#pragma once

#include "common/base/vec.h"
#include "common/os/config/address.h"

enum { HOSTLIST_MAX = 100000 };

typedef VEC(struct address) address_list;

typedef int hostlist_fn(void *context, const char *name, struct error *err);

/* Visits each name until that fails, which is the only limit. A number keeps the width of its range's start.
 */
int hostlist_visit(const char *text, hostlist_fn *visit, void *context, struct error *err);
/* Adds each machine, without a port. The caller frees `out`, even after a failure. */
int hostlist_expand(const char *text, address_list *out, struct error *err);
