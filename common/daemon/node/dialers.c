/* Keeps a link to each address, or to one of several, and backs off with jitter when it cannot. */
#include "common/daemon/node/internal.h"

enum { FIRST_RETRY_MS = 100, LONGEST_RETRY_MS = 4000 };

static struct dialer *find(const struct node *n, unsigned dial)
{
    VEC_EACH (d, &n->dialers)
        if (d->id == dial)
            return d;
    return NULL;
}

bool dialers_want(const struct node *n, unsigned dial)
{
    return find(n, dial);
}

const char *node_address_of(const struct node *n, const struct link *link)
{
    const struct dialer *d = find(n, link->dial);
    return d ? d->address : "";
}

/* n_addresses if it is not there. */
static size_t index_of(const struct node *n, const char *address)
{
    size_t i = 0;
    while (i < n->settings.n_addresses && !text_equal(n->settings.addresses[i], address))
        i++;
    return i;
}

static bool is_dialled(const struct node *n, const char *address)
{
    VEC_EACH (d, &n->dialers)
        if (n->settings.one_address || text_equal(d->address, address))
            return true;
    return false;
}

void dialers_update(struct node *n)
{
    for (size_t i = n->dialers.n; i-- > 0;)
        if (index_of(n, n->dialers.items[i].address) == n->settings.n_addresses)
            VEC_REMOVE(&n->dialers, i);
    VEC_EACH (link, &n->links)
        if ((*link)->dial != ACCEPTED && !find(n, (*link)->dial))
            node_close(n, (*link)->id, "this address is no longer configured");
    for (size_t i = 0; i < n->settings.n_addresses; i++) {
        if (is_dialled(n, n->settings.addresses[i]))
            continue;
        struct dialer d = {.id = ++n->last_dialer, .due_ms = n->now_ms};
        TEXT_COPY(d.address, n->settings.addresses[i]);
        VEC_PUSH(&n->dialers, d);
    }
}

int64_t dialers_run(struct node *n)
{
    int64_t next_ms = NEVER;
    VEC_EACH (d, &n->dialers) {
        if (d->due_ms <= n->now_ms) {
            d->due_ms = NEVER;
            effect_add_text(n, (struct effect){.kind = EFFECT_DIAL, .dial = d->id}, d->address);
        }
        next_ms = LESSER(next_ms, d->due_ms);
    }
    return next_ms;
}

void dialers_failed(struct node *n, unsigned dial, bool had_worked, const char *why)
{
    struct dialer *d = find(n, dial);
    if (!d)
        return;
    uint64_t complaint = had_worked ? 0 : hash_text(0, why);
    if (had_worked)
        d->failures = 0;
    else if (complaint != d->complaint)
        node_log(n, LOG_LEVEL_WARNING, "cannot connect to %s: %s; will keep trying", d->address, why);
    d->complaint = complaint;

    int64_t longest_ms = LESSER((int64_t)FIRST_RETRY_MS << LESSER(d->failures, 10), LONGEST_RETRY_MS);
    d->failures++;
    d->due_ms = n->now_ms + rng_between(&n->rng, longest_ms / 2, longest_ms);
    if (n->settings.one_address)
        TEXT_COPY(d->address, n->settings.addresses[(index_of(n, d->address) + 1) % n->settings.n_addresses]);
}

bool node_fully_dialled(const struct node *n)
{
    size_t up = 0;
    VEC_EACH (link, &n->links)
        up += (*link)->up && (*link)->dial != ACCEPTED;
    return up >= n->dialers.n;
}
