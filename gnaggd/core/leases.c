/* A copy of what hosts say that they hold, found by host and by id. Hosts alone change a lease. */
#include "gnaggd/core/state.h"

static struct store_key id_key(const struct ticket *t)
{
    struct ticket any_attempt = *t;
    any_attempt.attempt = 0;
    return ticket_key("", &any_attempt);
}

const lease_list *leases_with_id(const struct index *x, const struct ticket *t)
{
    return map_get(&x->leases_by_id, id_key(t).text);
}

/* `sign` is 1 as a lease comes into the index, and -1 as it leaves. */
static void account(struct index *x, const struct known_lease *k, int sign)
{
    if (k->lease.state == LEASE_HELD)
        k->host->holds += (uint32_t)sign;
    struct usage usage = usage_of_lease(&k->lease);
    if (usage.leases)
        quota_charge(x, CHARGE_HELD, k->lease.ticket.owner, usage, sign);
}

static void unlist(lease_list *list, const struct known_lease *k)
{
    size_t i = list->n - 1;
    while (list->items[i] != k)
        i--;
    VEC_REMOVE(list, i);
}

static void forget(struct index *x, struct known_lease *k)
{
    struct store_key key = id_key(&k->lease.ticket);
    lease_list *same_id = map_get(&x->leases_by_id, key.text);
    account(x, k, -1);
    unlist(&k->host->leases, k);
    unlist(same_id, k);
    if (!same_id->n) {
        map_remove(&x->leases_by_id, key.text);
        VEC_FREE(same_id);
        free(same_id);
    }
    free(k);
}

void leases_clear(struct index *x, struct host *h)
{
    while (h->leases.n)
        forget(x, h->leases.items[h->leases.n - 1]);
}

static struct known_lease *find(const struct index *x, const struct host *h, const struct ticket *t)
{
    const lease_list *same_id = leases_with_id(x, t);
    for (size_t i = 0; same_id && i < same_id->n; i++)
        if (same_id->items[i]->host == h && same_id->items[i]->lease.ticket.attempt == t->attempt)
            return same_id->items[i];
    return NULL;
}

void leases_update(struct gateway *g, struct host *h, const struct lease *lease)
{
    enum { PER_HOST_MAX = 65536 };
    struct index *x = &g->index;
    struct known_lease *k = find(x, h, &lease->ticket);
    if (k)
        forget(x, k);
    if (lease->state == LEASE_GONE || h->leases.n >= PER_HOST_MAX)
        return;
    k = alloc_array(1, sizeof *k);
    *k = (struct known_lease){*lease, g->node->now_ms + lease->left_ms, h, g->node->now_ms};
    /* A host speaks only for itself. */
    TEXT_COPY(k->lease.place.site, g->node->settings.self.site);
    TEXT_COPY(k->lease.place.host, h->name);
    struct store_key key = id_key(&lease->ticket);
    lease_list *same_id = map_get(&x->leases_by_id, key.text);
    if (!same_id)
        map_put(&x->leases_by_id, key.text, same_id = alloc_array(1, sizeof *same_id));
    VEC_PUSH(same_id, k);
    VEC_PUSH(&h->leases, k);
    account(x, k, 1);
}

bool leases_age(struct gateway *g, struct host *h)
{
    bool any = false;
    for (size_t i = h->leases.n; i-- > 0;) {
        struct known_lease *k = h->leases.items[i];
        if (k->until_ms > g->node->now_ms) {
            any |= !lease_has_ended(k->lease.state);
        } else if (k->lease.state != LEASE_ACTIVE) {
            forget(&g->index, k);
        } else {
            account(&g->index, k, -1);
            k->lease.state = LEASE_EXPIRED;
            k->until_ms += REMEMBER_MS;
            account(&g->index, k, 1);
        }
    }
    return any;
}

struct lease lease_row(const struct gateway *g, const struct known_lease *k)
{
    struct lease row = k->lease;
    row.left_ms = GREATER(k->until_ms - g->node->now_ms, 0);
    if (row.idle_ms)
        row.idle_ms = row.state == LEASE_ACTIVE
                          ? LESSER(row.idle_ms + g->node->now_ms - k->heard_ms, 3650 * DAY_MS)
                          : 0;
    row.silent = k->host->state != HOST_UP;
    if (k->host->state == HOST_LOST && row.verdict == VERDICT_PENDING && row.state != LEASE_HELD) {
        row.verdict = VERDICT_BROKEN;
        row.delivered = 0;
    }
    return row;
}

int64_t leases_end_ms(const struct host *h)
{
    int64_t end_ms = 0;
    VEC_EACH (k, &h->leases)
        if (!lease_has_ended((*k)->lease.state))
            end_ms = GREATER(end_ms, (*k)->until_ms);
    return end_ms;
}
