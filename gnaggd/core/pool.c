#include "gnaggd/core/pool.h"

#define POOL_GAP_MS (10 * MINUTE_MS)

enum { STEP_HOSTS = 64, STEP_GAP_MS = 10 };

static void add_errors(const struct host *h, struct error_table *sum)
{
    struct error ignored;
    SCOPED_PACKET struct packet *packet = wire_decode(h->errors, &ignored);
    if (packet && packet->m.errors)
        error_table_add(sum, packet->m.errors);
}

static bool has_errors(const struct host *h, const char *method)
{
    return h->state != HOST_LOST && h->errors.size && text_equal(h->errors_method, method);
}

/* Hosts may run different methods during an upgrade. The pool is for the one that most of them run. */
static const char *commonest_method(const struct index *x)
{
    const char *leader = "";
    size_t lead = 0;
    VEC_EACH (h, &x->hosts) {
        if ((*h)->state == HOST_LOST || !(*h)->errors.size)
            continue;
        leader = lead ? leader : (*h)->errors_method;
        lead = text_equal(leader, (*h)->errors_method) ? lead + 1 : lead - 1;
    }
    return leader;
}

void pool_renew(struct error_pool *p)
{
    if (p->phase == POOL_ADDING)
        return;
    TEXT_COPY(p->method, commonest_method(p->index));
    size_t hosts = 0;
    VEC_EACH (h, &p->index->hosts)
        hosts += has_errors(*h, p->method);
    bool grown = 20 * hosts > 21 * p->hosts;
    if (!hosts || (!grown && p->node->now_ms - p->pooled_ms < POOL_GAP_MS))
        return;
    p->phase = POOL_ADDING;
    p->left = p->index->hosts.n;
    p->hosts = hosts;
    p->pooled_ms = p->node->now_ms;
}

/* It goes from the last host to the first, so a host that leaves meanwhile makes it skip no other. */
static void take_step(struct error_pool *p)
{
    p->left = LESSER(p->left, p->index->hosts.n);
    for (size_t i = 0; i < STEP_HOSTS && p->left; i++) {
        const struct host *h = p->index->hosts.items[--p->left];
        if (p->phase == POOL_SENDING)
            node_send(p->node, h->link, &(struct message){.errors = &p->pool});
        else if (has_errors(h, p->method))
            add_errors(h, &p->next);
    }
    if (p->left)
        return;
    if (p->phase == POOL_SENDING || !p->next.n_cells) {
        p->phase = POOL_IDLE;
        return;
    }
    error_table_free(&p->pool);
    p->pool = p->next;
    p->next = (struct error_table){0};
    p->phase = POOL_SENDING;
    p->left = p->index->hosts.n;
}

int64_t pool_run(struct error_pool *p)
{
    if (p->phase != POOL_IDLE && p->node->now_ms >= p->step_at_ms) {
        take_step(p);
        p->step_at_ms = p->node->now_ms + STEP_GAP_MS;
    }
    return p->phase == POOL_IDLE ? NEVER : p->step_at_ms;
}

void pool_free(struct error_pool *p)
{
    error_table_free(&p->pool);
    error_table_free(&p->next);
}
