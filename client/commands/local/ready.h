/* ready.h: whether a cluster can serve requests, as one of its schedulers sees it. */
#pragma once

#include "client/lib/local/cluster.h"
#include "client/lib/session.h"

struct readiness {
    bool ready;
    size_t progress;      /* Grows as hosts come up and are announced. */
    struct error awaited; /* What is missing. */
};

/* Ready is every site reachable, with all its hosts up, measuring, grouped and announced. */
struct readiness readiness_ask(const struct cluster *c, struct session *scheduler);
