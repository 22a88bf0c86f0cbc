/* What each user, and each site's users together, hold here, set beside their quotas. */
#include <string.h>

#include "gnaggd/core/state.h"

struct holdings {
    char who[OWNER_SIZE];
    struct usage held, idle;
};

static struct holdings *holdings_of(struct map *all, const char *who)
{
    struct holdings *h = map_get(all, who);
    if (!h) {
        map_put(all, who, h = alloc_array(1, sizeof *h));
        TEXT_COPY(h->who, who);
    }
    return h;
}

static void count(struct map *all, const char *owner, struct usage usage, bool idle)
{
    const char *holders[] = {owner, owner_site(owner)};
    for (size_t i = 0; i < LENGTH(holders); i++) {
        struct holdings *h = holdings_of(all, holders[i]);
        h->held = usage_add(h->held, usage);
        if (idle)
            h->idle = usage_add(h->idle, usage);
    }
}

/* What counts against a quota at hosts that this gateway does not hear. */
static void count_elsewhere(const struct gateway *g, struct map *all)
{
    size_t cursor = 0;
    for (const struct known_host *k; (k = map_next(&g->site.elsewhere, &cursor));) {
        for (size_t i = 0; k->record.host[0] && i < k->record.n_holdings; i++) {
            const struct holding *h = &k->record.holdings[i];
            count(all, h->owner, (struct usage){h->amounts, h->gpus, h->leases}, false);
        }
    }
}

static struct allowance allowance(const char *resource, uint64_t held, uint64_t idle, uint64_t limit,
                                  bool limited)
{
    struct allowance a = {.held = LESSER(held, INT64_MAX),
                          .idle = LESSER(idle, INT64_MAX),
                          .limit = limited ? limit : 0,
                          .limited = limited};
    TEXT_COPY(a.resource, resource);
    return a;
}

static struct account_row row_of(const struct gateway *g, const struct holdings *h, struct arena *arena)
{
    const struct quota *q = quota_of(g, h->who);
    struct allowance *all = arena_array(arena, RESOURCE_COUNT + 2, sizeof *all);
    EACH_RESOURCE (r)
        all[r] = allowance(resources[r].name, h->held.amounts.of[r], h->idle.amounts.of[r],
                           q ? q->amounts.of[r] : 0, q && q->amounts.of[r] != UINT64_MAX);
    all[RESOURCE_COUNT] =
        allowance("gpus", h->held.gpus, h->idle.gpus, q ? q->gpus : 0, q && q->gpus != UINT32_MAX);
    all[RESOURCE_COUNT + 1] =
        allowance("leases", h->held.leases, h->idle.leases, q ? q->leases : 0, q && q->leases != UINT32_MAX);
    struct account_row row = {g->node->settings.self, .allowances = all, .n_allowances = RESOURCE_COUNT + 2};
    TEXT_COPY(row.who, h->who);
    return row;
}

void list_accounts(struct gateway *g, struct requester *to)
{
    struct map all = {0};
    for (size_t i = 0; i < g->settings.n_quotas; i++)
        if (!strchr(g->settings.quotas[i].who, '*'))
            holdings_of(&all, g->settings.quotas[i].who);
    VEC_EACH (h, &g->index.hosts)
        VEC_EACH (k, &(*h)->leases)
            if (usage_of_lease(&(*k)->lease).leases)
                count(&all, (*k)->lease.ticket.owner, usage_of_lease(&(*k)->lease), (*k)->lease.idle_ms);
    count_elsewhere(g, &all);

    struct arena arena = {0};
    struct account_row *rows = arena_array(&arena, ROWS_PER_PART, sizeof *rows);
    struct answer part = {.more = true, .usage.accounts = rows};
    size_t cursor = 0;
    for (const struct holdings *h; (h = map_next(&all, &cursor));) {
        rows[part.usage.n_accounts++] = row_of(g, h, &arena);
        if (part.usage.n_accounts == ROWS_PER_PART) {
            serve_reply(g, to, part);
            part.usage.n_accounts = 0;
        }
    }
    part.more = false;
    part.outcome = OUTCOME_DONE;
    serve_reply(g, to, part);
    arena_free(&arena);
    map_free_all(&all);
}
