#include "gnaggd/core/quota.h"

#include <string.h>

bool usage_is_zero(const struct usage *u)
{
    return memcmp(u, &(struct usage){0}, sizeof *u) == 0;
}

/* Unsigned arithmetic wraps, so a negative `hosts` takes back exactly what was added. */
static void charge(struct quotas *q, const char *who, enum charge kind, struct usage each, int64_t hosts)
{
    struct account *account = map_get(&q->usage, who);
    if (!account) {
        map_put(&q->usage, who, account = alloc_array(1, sizeof *account));
        TEXT_COPY(account->who, who);
    }
    struct usage *u = &account->of[kind];
    EACH_RESOURCE (r)
        u->amounts.of[r] += each.amounts.of[r] * (uint64_t)hosts;
    u->gpus += each.gpus * (uint64_t)hosts;
    u->leases += each.leases * (uint64_t)hosts;
    if (memcmp(account->of, (struct usage[CHARGE_COUNT]){0}, sizeof account->of) == 0) {
        map_remove(&q->usage, who);
        free(account);
    }
}

struct usage usage_of(const struct demand *d, bool for_job)
{
    struct usage u = {d->amounts, d->gpus, 1};
    if (for_job)
        u.amounts.of[RESOURCE_CPU] = demand_counted_cpu(d);
    return u;
}

struct usage usage_of_lease(const struct lease *lease)
{
    struct usage growth = {lease->growth, lease->gpu_growth, 0};
    if (!lease_has_ended(lease->state))
        return usage_add(usage_of(&lease->demand, lease->for_job), growth);
    growth.leases = !usage_is_zero(&growth);
    return growth;
}

void quota_charge(struct quotas *q, enum charge kind, const char *owner, struct usage each, int64_t hosts)
{
    q->asked_changed |= kind == CHARGE_ASKED && hosts && !usage_is_zero(&each);
    charge(q, owner, kind, each, hosts);
    charge(q, owner_site(owner), kind, each, hosts);
}

static const struct quota *quota_named(const struct quotas *q, const char *who)
{
    for (size_t i = 0; i < q->settings->n_quotas; i++)
        if (text_equal(q->settings->quotas[i].who, who))
            return &q->settings->quotas[i];
    return NULL;
}

const struct quota *quota_of(const struct quotas *q, const char *who)
{
    const struct quota *own = quota_named(q, who);
    if (own || strchr(who, '@'))
        return own ? own : quota_named(q, "*@*");
    struct identity user = identity_of(ROLE_USER, who, "");
    return access_at_home(&q->settings->access, &user, q->site) ? NULL : quota_named(q, "*");
}

bool quota_applies(const struct quotas *q, const char *owner)
{
    return q->settings->n_quotas && (quota_of(q, owner) || quota_of(q, owner_site(owner)));
}

/* The row for each user limits those who are let in, and lets nobody in. */
bool quota_is_guest(const struct quotas *q, const struct identity *user)
{
    return access_is_outsider(&q->settings->access, user, q->site) && !quota_of(q, user->site) &&
           !quota_named(q, identity_owner(user).text);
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

uint32_t quota_hosts(const struct quotas *q, const char *who, const struct usage *held, struct usage each,
                     bool with_asked)
{
    const struct quota *quota = quota_of(q, who);
    uint64_t hosts = COUNT_MAX;
    if (!quota)
        return COUNT_MAX;
    const struct account *account = map_get(&q->usage, who);
    struct usage used = {0};
    for (enum charge kind = 0; account && kind < CHARGE_IDLE; kind++)
        if (kind == CHARGE_HELD || with_asked)
            used = usage_add(used, kind == CHARGE_HELD && held ? *held : account->of[kind]);
    EACH_RESOURCE (r)
        limit_by(&hosts, quota->amounts.of[r], used.amounts.of[r], each.amounts.of[r]);
    limit_by(&hosts, quota->gpus, used.gpus, each.gpus);
    limit_by(&hosts, quota->leases, used.leases, each.leases);
    return (uint32_t)hosts;
}

uint32_t quota_allows(const struct quotas *q, const char *owner, struct usage each, bool with_asked)
{
    uint32_t own = quota_hosts(q, owner, NULL, each, with_asked);
    uint32_t sites = quota_hosts(q, owner_site(owner), NULL, each, with_asked);
    return LESSER(own, sites);
}
