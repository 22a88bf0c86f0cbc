/* changes.h: changes to a service as its user writes them, and when they have taken effect. */
#pragma once

#include "common/api/job/selection.h"
#include "common/model/service.h"

/* A number that is left out is -1, as for parse_selected(). */
struct scale_wish {
    int64_t exactly, least, most;
    uint64_t cpu;
};

int scale_wish_check(struct scale_wish w, struct rescaling *out, struct error *err);
/* What is left out is NAN. */
int service_load_check(struct service_load load, struct error *err);

/* Whether waiting for it is over: it is ready, or its rollout has stalled. */
bool service_is_settled(const struct service_row *row);
/* After such a wait. `row` is NULL if the service is gone. */
int service_check_outcome(const char *name, const struct service_row *row, struct error *err);

parse_fn parse_replica_size; /* uint64_t millicores */
parse_fn parse_request_rate; /* double */
parse_fn parse_latency;      /* double seconds, which a bare number is, as monitoring systems give it */
