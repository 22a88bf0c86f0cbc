/* find.h: finding the host that a user names. */
#pragma once

#include "common/wire/reply.h"

/* Puts HOST or SITE/HOST in the query. */
int host_name_read(const char *typed, struct query *q, struct error *err);
/* What to ask in order to find it. */
struct query host_name_query(const struct query *q);
/* Sets the query's site from the reply to that, unless it has no host, or several. */
int host_name_resolve(const struct reply *found, struct query *q, struct error *err);
