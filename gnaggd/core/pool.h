/* pool.h: adds up the hosts' forecast errors and sends them the sum, a few hosts at a time, so that requests
 * are served in between. */
#pragma once

#include "gnaggd/core/index.h"

struct error_pool {
    struct node *node;
    const struct index *index;
    struct error_table pool, next;
    enum { POOL_IDLE, POOL_ADDING, POOL_SENDING } phase;
    char method[NAME_SIZE];
    size_t hosts; /* How many are in the pool. */
    size_t left;  /* How many are yet to be added, or sent the sum. */
    int64_t pooled_ms, step_at_ms;
};

/* Starts on a new one, if that is due. */
void pool_renew(struct error_pool *p);
int64_t pool_run(struct error_pool *p);
void pool_free(struct error_pool *p);
