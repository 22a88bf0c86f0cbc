/* accounting.h: what became of the host's CPU, by day and user. The site's schedulers keep it for good.
 * Nothing confirms that they have it, so the host keeps a month of it, and goes on repeating those days in
 * turn. */
#pragma once

#include "cnagent/core/capacity.h"
#include "cnagent/core/runs.h"

struct accounting {
    struct local_host *host;
    const struct ledger *ledger;
    const struct capacity *capacity;
    struct runs *runs;
    const struct audit_id *id;
    struct map rows;    /* Of struct cpu_use. */
    struct map unsaved; /* These two borrow from `rows`. */
    struct map unsent;
    uint64_t promisable; /* Millicores, as of the last time that was due. */
    int64_t due_at;      /* When live runs are next counted, and all is stored and sent. */
};

void accounting_start(struct accounting *acc, const struct saved *saved);
/* After runs_sample(). `idle` is the CPU that the host's own work leaves. */
void accounting_sample(struct accounting *acc, const struct sample *s, uint64_t idle, int64_t weight_ms);
/* Once its ending is recorded, and before its lease is released. */
void accounting_run_ended(struct accounting *acc, struct hosted_run *r);
/* Sends what has changed, and on a new link the last few days. */
void accounting_send(struct accounting *acc, link_id gateway, bool is_new);
void accounting_free(struct accounting *acc);
