/* audit_json.h: promised beside delivered, added up by host and by site, and as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* The tallies of a host, a site, or everything. */
struct scope {
    const char *site, *host;
    struct tallies tallies;
    double confidence; /* The lowest that any of its hosts aims for. */
};

struct scopes {
    struct scope all;
    VEC(struct scope) sites, hosts;
};

/* They borrow from the reply. */
struct scopes scopes_of(const struct reply *r);
void scopes_free(struct scopes *s);
struct tally scope_total(const struct scope *scope, bool shadow);

/* It sums up all hosts, and lists `n` of them. */
json_t *json_audit(const struct reply *r, size_t from, size_t n, const struct reply *leases);
/* The promises of a finish that the scheduler has settled. */
struct finish_tally finishes_total(const struct reply *r);
