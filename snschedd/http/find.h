/* find.h: the first step of a route about one host. */
#pragma once

#include "snschedd/http/call.h"

/* The start of such a route's `own`. */
struct host_search {
    const char *typed; /* HOST or SITE/HOST: the key `host`. */
    const struct host_row *row;
    api_step *then;
};

/* Reads `host`, `site` and `more`, which may be NULL, and names the host. */
int api_read_host(struct api_call *c, const struct api_key *more, struct error *err);
/* Once the keys are read: puts what was typed in the call's query. */
int api_name_host(struct api_call *c, struct error *err);
/* `then` finds the row, and the query's site set. An unknown host is a 404, and an ambiguous one a 400. */
void api_find_host(struct api_call *c, api_step *then);
/* For a listing in which host_name_resolve() did not find exactly one host. */
unsigned host_missing_status(const struct reply *r);
