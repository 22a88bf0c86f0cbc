/* nodelist.h: host names in Slurm's compressed form, such as gpu1,n[001-100,105]. */
#pragma once

#include "client/commands/shared/ask.h"

/* Appends them in order, each once. Returns how many that is. */
size_t nodelist_write(const char *const *names, size_t n, struct buf *out);
/* The same for the hosts of a reply, whichever list has them. */
size_t nodelist_of_reply(const struct reply *r, struct buf *out);
/* One line on stdout. What it cannot show goes to stderr. */
void nodelist_print(const struct reply *r);
