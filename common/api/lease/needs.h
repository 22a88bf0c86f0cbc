/* needs.h: the parts of a request that files and command lines write alike. */
#pragma once

#include "common/model/job.h"
#include "common/os/config/document.h"

/* AMOUNT, or AMOUNT@SHARE for one that is judged alone. */
int parse_need(const char *text, enum resource r, struct demand *d, struct error *err);
/* struct demand. The same for one resource, and not 0. */
parse_fn need_cpu, need_memory, need_disk, need_network;
parse_fn parse_availability; /* double */
parse_fn parse_gpus;         /* uint32_t */

/* From a list of words, which it borrows. */
int command_from_item(const struct item *list, struct arena *arena, struct command_line *out,
                      struct error *err);
