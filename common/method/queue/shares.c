#include "common/method/queue/shares.h"

#include <math.h>

#define HALF_LIFE_MS (7 * DAY_MS)
#define AHEAD_MS HOUR_MS

static double kept_after(int64_t ms)
{
    return exp2(-(double)GREATER(ms, 0) / HALF_LIFE_MS);
}

static double used_by(const struct share_account *a, int64_t now_ms)
{
    double kept = kept_after(now_ms - a->at_ms);
    return a->used_core_ms * kept + a->cores * (1 - kept) * HALF_LIFE_MS / M_LN2;
}

static struct share_account *open_account(struct map *accounts, const char *who, int64_t now_ms)
{
    struct share_account *a = map_get(accounts, who);
    if (!a) {
        a = alloc_copy(&(struct share_account){.share = 1, .at_ms = now_ms}, sizeof *a);
        TEXT_COPY(a->who, who);
        map_put(accounts, who, a);
    }
    return a;
}

struct share_account *shares_account(struct shares *s, const char *owner, int64_t now_ms)
{
    struct share_account *user = open_account(&s->accounts, owner, now_ms);
    if (!user->site)
        user->site = open_account(&s->sites, owner_site(owner), now_ms);
    return user;
}

void share_hold(struct share_account *user, double cores, int64_t now_ms)
{
    for (struct share_account *a = user; a; a = a->site) {
        a->used_core_ms = used_by(a, now_ms);
        a->at_ms = now_ms;
        /* Rounding must not leave a trace of what was given back. */
        a->cores = a->cores + cores < 1e-6 ? 0 : a->cores + cores;
    }
}

double share_used(const struct share_account *a, int64_t now_ms)
{
    return used_by(a, now_ms) / a->share;
}

double share_standing(const struct share_account *a, int64_t now_ms)
{
    return (used_by(a, now_ms) + a->cores * AHEAD_MS) / a->share;
}

int share_compare(const struct share_account *a, const struct share_account *b, int64_t now_ms)
{
    bool same_site = a->site == b->site;
    double first = share_standing(same_site ? a : a->site, now_ms);
    double second = share_standing(same_site ? b : b->site, now_ms);
    return COMPARE(first, second);
}

struct share_use share_use_aged(struct share_use use, int64_t age_ms)
{
    use.core_hours *= kept_after(age_ms);
    use.wall_ms = 0;
    return use;
}

void shares_restore(struct shares *s, const struct share_use *use, int64_t now_ms)
{
    struct share_account *user = shares_account(s, use->owner, now_ms);
    share_hold(user, 0, now_ms);
    double missing = fmax(use->core_hours * HOUR_MS - user->used_core_ms, 0);
    user->used_core_ms += missing;
    user->site->used_core_ms += missing;
    user->share = use->user_share > 0 ? use->user_share : 1;
    user->site->share = use->site_share > 0 ? use->site_share : 1;
}

share_use_list shares_collect(struct shares *s, const struct map *waiting, int64_t since_ms, int64_t now_ms)
{
    share_use_list uses = {0};
    size_t cursor = 0;
    for (const struct share_account *a; (a = map_next(&s->accounts, &cursor));) {
        double used = used_by(a, now_ms);
        bool spent = a->cores == 0 && used < 1 && !(waiting && map_get(waiting, a->who));
        struct share_use use = {.core_hours = spent ? 0 : fmin(used / HOUR_MS, UINT32_MAX),
                                .user_share = a->share,
                                .site_share = a->site->share};
        TEXT_COPY(use.owner, a->who);
        if (spent || (used >= 1 && (a->cores > 0 || a->at_ms >= since_ms)))
            VEC_PUSH(&uses, use);
    }
    VEC_EACH (use, &uses) {
        if (use->core_hours > 0)
            continue;
        free(map_get(&s->accounts, use->owner));
        map_remove(&s->accounts, use->owner);
    }
    return uses;
}

void shares_free(struct shares *s)
{
    map_free_all(&s->accounts);
    map_free_all(&s->sites);
}

double share_dominant_cores(const struct demand *d, struct amounts total, uint32_t gpus)
{
    double part = gpus ? (double)d->gpus / gpus : 0;
    EACH_RESOURCE (r)
        if (total.of[r])
            part = fmax(part, (double)d->amounts.of[r] / (double)total.of[r]);
    return fmax((double)demand_counted_cpu(d), fmin(part, 1) * (double)total.of[RESOURCE_CPU]) / 1000;
}
