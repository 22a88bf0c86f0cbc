/* How much each user, and each site's users together, hold here and may hold. */
#include <string.h>

#include "gnaggd/core/state.h"

bool usage_is_zero(const struct usage *u)
{
    return memcmp(u, &(struct usage){0}, sizeof *u) == 0;
}

/* Unsigned arithmetic wraps, so a negative `hosts` takes back exactly what was added. */
static void charge(struct index *x, const char *who, enum charge kind, struct usage each, int64_t hosts)
{
    struct account *account = map_get(&x->usage, who);
    if (!account) {
        map_put(&x->usage, who, account = alloc_array(1, sizeof *account));
        TEXT_COPY(account->who, who);
    }
    struct usage *u = &account->of[kind];
    EACH_RESOURCE (r)
        u->amounts.of[r] += each.amounts.of[r] * (uint64_t)hosts;
    u->gpus += each.gpus * (uint64_t)hosts;
    u->leases += each.leases * (uint64_t)hosts;
    if (memcmp(account->of, (struct usage[CHARGE_COUNT]){0}, sizeof account->of) == 0) {
        map_remove(&x->usage, who);
        free(account);
    }
}

struct usage usage_of(const struct demand *d)
{
    return (struct usage){d->amounts, d->gpus, 1};
}

struct usage usage_of_lease(const struct lease *lease)
{
    struct usage growth = {lease->growth, lease->gpu_growth, 0};
    if (!lease_has_ended(lease->state))
        return usage_add(usage_of(&lease->demand), growth);
    growth.leases = !usage_is_zero(&growth);
    return growth;
}

void quota_charge(struct index *x, enum charge kind, const char *owner, struct usage each, int64_t hosts)
{
    x->asked_changed |= kind == CHARGE_ASKED && hosts && !usage_is_zero(&each);
    charge(x, owner, kind, each, hosts);
    charge(x, owner_site(owner), kind, each, hosts);
}

static const struct quota *quota_named(const struct gateway *g, const char *who)
{
    for (size_t i = 0; i < g->settings.n_quotas; i++)
        if (text_equal(g->settings.quotas[i].who, who))
            return &g->settings.quotas[i];
    return NULL;
}

const struct quota *quota_of(const struct gateway *g, const char *who)
{
    const struct quota *own = quota_named(g, who);
    if (own || strchr(who, '@'))
        return own ? own : quota_named(g, "*@*");
    struct identity user = identity_of(ROLE_USER, who, "");
    return access_at_home(&g->settings.access, &user, g->node->settings.self.site) ? NULL
                                                                                   : quota_named(g, "*");
}

bool quota_applies(const struct gateway *g, const char *owner)
{
    return g->settings.n_quotas && (quota_of(g, owner) || quota_of(g, owner_site(owner)));
}

/* The row for each user limits those who are let in, and lets nobody in. */
bool quota_is_guest(const struct gateway *g, const struct identity *user)
{
    return names_have(g->settings.foreign_sites, g->settings.n_foreign_sites, user->site) &&
           !access_at_home(&g->settings.access, user, g->node->settings.self.site) &&
           !quota_of(g, user->site) && !quota_named(g, identity_owner(user).text);
}

struct usage usage_add(struct usage a, struct usage b)
{
    return (struct usage){amounts_add(a.amounts, b.amounts), a.gpus + b.gpus, a.leases + b.leases};
}

static void limit_by(uint64_t *hosts, uint64_t limit, uint64_t used, uint64_t each)
{
    if (each)
        *hosts = LESSER(*hosts, less_or_zero(limit, used) / each);
}

static uint64_t hosts_within(const struct gateway *g, const char *who, const struct usage *each,
                             bool with_asked)
{
    const struct quota *quota = quota_of(g, who);
    uint64_t hosts = COUNT_MAX;
    if (!quota)
        return hosts;
    const struct account *account = map_get(&g->index.usage, who);
    struct usage used = {0};
    for (enum charge kind = 0; account && kind < CHARGE_COUNT; kind++)
        if (kind == CHARGE_HELD || with_asked)
            used = usage_add(used, account->of[kind]);
    EACH_RESOURCE (r)
        limit_by(&hosts, quota->amounts.of[r], used.amounts.of[r], each->amounts.of[r]);
    limit_by(&hosts, quota->gpus, used.gpus, each->gpus);
    limit_by(&hosts, quota->leases, used.leases, each->leases);
    return hosts;
}

uint32_t quota_allows(const struct gateway *g, const char *owner, struct usage each, bool with_asked)
{
    uint64_t own = hosts_within(g, owner, &each, with_asked);
    uint64_t sites = hosts_within(g, owner_site(owner), &each, with_asked);
    return (uint32_t)LESSER(own, sites);
}
