/* explain_json.h: one host's side of a request, and the policy's, as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

struct explained {
    const struct request *asked;
    struct demand demand; /* Of the implementation that the scheduler chose. */
    const struct host_row *host;
    const struct reply *reply;
    const struct explanation *e; /* NULL for a host that is silent. */
};

/* The reply is empty for a host that is silent. */
struct explained explained_of(const struct request *asked, const struct host_row *host,
                              const struct reply *r);
/* NULL if it would grant. */
const char *explained_refusal(const struct explained *x);
/* What is nearest to running out, whether or not it has. */
const char *explained_limit(const struct explained *x);
/* NULL for a host that the policy did not see. */
const struct standing *standing_of(const struct reasoning *why, const char *host);

/* The same figures as for an amount, in whole GPUs. */
struct gpu_figures {
    uint64_t total, free_now, quote, leased, room;
};
struct gpu_figures explained_gpus(const struct explained *x);

json_t *json_explained(const struct explained *x);
