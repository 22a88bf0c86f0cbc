#include "gnaggd/core/ranking.h"

#include <string.h>

#include "common/method/quote/quote.h"
#include "gnaggd/core/host.h"

/* Branches widen as their hosts change. Building the tree anew costs about REBUILD_VISITS visits a host, so
 * it is done whenever searches have spent that much. */
enum { LEAF_HOSTS = 4, REBUILD_VISITS = 20, SHARE_BITS = 16 };

/* Branch i has the children 2i and 2i + 1, and the root is 1. */
struct branch {
    bool serves; /* Whether any of its hosts does. The bounds are over those that do. */
    struct policy_host low, high;
    struct amounts ceiling;
    uint32_t gpus_free;
    int64_t observed_ms;
    struct host *first; /* By name, of all its hosts. NULL if it has none. */
};

int pick_compare(const void *left, const void *right)
{
    const struct pick *a = left, *b = right;
    if (a->tier != b->tier)
        return COMPARE(a->tier, b->tier);
    return a->cost != b->cost ? COMPARE(a->cost, b->cost)
                              : text_compare_natural(a->host->name, b->host->name);
}

bool picks_want(const struct picks *p, struct pick pick)
{
    return p->best.n < p->most || (p->most && pick_compare(&pick, &p->best.items[p->best.n - 1]) < 0);
}

void picks_offer(struct picks *p, struct pick pick)
{
    if (!picks_want(p, pick))
        return;
    if (p->best.n < p->most)
        VEC_PUSH(&p->best, pick);
    size_t low = 0, high = p->best.n - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pick_compare(&pick, &p->best.items[middle]) < 0)
            high = middle;
        else
            low = middle + 1;
    }
    memmove(&p->best.items[low + 1], &p->best.items[low], (p->best.n - 1 - low) * sizeof pick);
    p->best.items[low] = pick;
}

static void widen(struct branch *b, const struct branch *part)
{
    if (!part->serves)
        return;
    if (!b->serves) {
        struct host *first = b->first;
        *b = *part;
        b->first = first;
        return;
    }
    policy_widen(&b->low, &b->high, &part->low, &part->high);
    EACH_RESOURCE (r)
        b->ceiling.of[r] = GREATER(b->ceiling.of[r], part->ceiling.of[r]);
    b->gpus_free = GREATER(b->gpus_free, part->gpus_free);
    b->observed_ms = GREATER(b->observed_ms, part->observed_ms);
}

/* Where in `hosts` a leaf starts, and the one before it ends. */
static size_t start_of(const struct ranking_tree *t, size_t leaf)
{
    return LESSER((leaf - t->leaves) * LEAF_HOSTS, t->placed);
}

static void refit(struct ranking_tree *t, size_t at)
{
    struct branch *b = &t->branches[at];
    b->serves = false;
    if (at < t->leaves) {
        widen(b, &t->branches[2 * at]);
        widen(b, &t->branches[2 * at + 1]);
        return;
    }
    for (size_t i = start_of(t, at); i < start_of(t, at + 1); i++) {
        const struct host *h = t->hosts.items[i];
        struct policy_host view = policy_range_of(host_view(h));
        widen(b, &(struct branch){host_serves(h), view, view, h->headroom.ceiling, h->headroom.gpus_free,
                                  h->headroom.observed_ms, NULL});
    }
}

static struct host *first_by_name(struct host *a, struct host *b)
{
    return a && (!b || text_compare_natural(a->name, b->name) < 0) ? a : b;
}

static uint64_t share_free(const struct policy_host *view, enum resource r)
{
    double share = view->total.of[r] ? (double)view->free.of[r] / (double)view->total.of[r] : 0;
    return (uint64_t)(LESSER(share, 1) * ((1 << SHARE_BITS) - 1));
}

/* By size, then by whether it is in use, then along a Z-order curve through its free CPU and memory. Any
 * order would give the same picks; a good one gives narrow branches. */
static uint64_t similarity_key(const struct host *h)
{
    struct policy_host view = host_view(h);
    uint64_t key = level_of(RESOURCE_CPU, view.total.of[RESOURCE_CPU]) * LEVEL_COUNT +
                   level_of(RESOURCE_MEMORY, view.total.of[RESOURCE_MEMORY]);
    key = key * 2 + (view.gpus > 0);
    key = key * 2 + amounts_equal(view.held, (struct amounts){0});
    uint64_t cpu = share_free(&view, RESOURCE_CPU), memory = share_free(&view, RESOURCE_MEMORY);
    for (int bit = SHARE_BITS; bit-- > 0;)
        key = key << 2 | (cpu >> bit & 1) << 1 | (memory >> bit & 1);
    return key;
}

struct keyed {
    uint64_t key;
    struct host *host;
};

static int by_key(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->host->rank_place, b->host->rank_place);
}

static void rebuild(struct ranking_tree *t)
{
    SCOPED_FREE struct keyed *order = alloc_array(t->hosts.n, sizeof *order);
    for (size_t i = 0; i < t->hosts.n; i++)
        order[i] = (struct keyed){similarity_key(t->hosts.items[i]), t->hosts.items[i]};
    sort(order, t->hosts.n, sizeof *order, by_key);
    for (t->leaves = 1; t->leaves * LEAF_HOSTS < t->hosts.n;)
        t->leaves *= 2;
    free(t->branches);
    t->branches = alloc_array(2 * t->leaves, sizeof *t->branches);
    for (size_t i = 0; i < t->hosts.n; i++) {
        struct branch *leaf = &t->branches[t->leaves + i / LEAF_HOSTS];
        t->hosts.items[i] = order[i].host;
        order[i].host->rank_place = i;
        leaf->first = first_by_name(leaf->first, order[i].host);
    }
    t->placed = t->hosts.n;
    t->visits = 0;
    for (size_t at = 2 * t->leaves; --at > 0;) {
        if (at < t->leaves)
            t->branches[at].first = first_by_name(t->branches[2 * at].first, t->branches[2 * at + 1].first);
        refit(t, at);
    }
}

void ranking_add_host(struct ranking_tree *t, struct host *h)
{
    h->rank_place = t->hosts.n;
    VEC_PUSH(&t->hosts, h);
}

void ranking_remove_host(struct ranking_tree *t, const struct host *h)
{
    if (h->rank_place < t->placed)
        t->placed = 0; /* Branches may name it. */
    struct host *last = t->hosts.items[--t->hosts.n];
    t->hosts.items[last->rank_place = h->rank_place] = last;
}

void ranking_update(struct ranking_tree *t, const struct host *h)
{
    for (size_t at = h->rank_place < t->placed ? t->leaves + h->rank_place / LEAF_HOSTS : 0; at; at /= 2) {
        char was[sizeof(struct branch)];
        memcpy(was, &t->branches[at], sizeof was);
        refit(t, at);
        if (memcmp(was, (const char *)&t->branches[at], sizeof was) == 0)
            return;
    }
}

void ranking_free(struct ranking_tree *t)
{
    VEC_FREE(&t->hosts);
    free(t->branches);
}

/* No host of the branch comes before this. Its host is NULL when none can fit. */
static struct pick best_of(const struct branch *b, const struct ranking_search *s, int64_t proof_ms)
{
    const struct demand *d = s->demand;
    bool fits = b->serves && b->gpus_free >= d->gpus, likely = b->high.gpus_free >= d->gpus;
    EACH_RESOURCE (r) {
        fits &= b->ceiling.of[r] >= d->amounts.of[r];
        likely &= b->high.free.of[r] >= d->amounts.of[r];
    }
    if (!fits)
        return (struct pick){0};
    return (struct pick){(likely ? 0U : TIER_UNLIKELY) + (b->observed_ms < proof_ms ? TIER_UNPROVEN : 0U),
                         s->policy->least_cost(&b->low, &b->high, d), b->first};
}

static void consider_range(struct ranking_tree *t, struct ranking_search *s, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        s->consider(s, t->hosts.items[i]);
}

/* Depth first, and the more promising child first. */
static void descend(struct ranking_tree *t, struct ranking_search *s)
{
    int64_t proof_ms = quote_proof_ms(s->demand->duration_ms);
    struct step {
        size_t at;
        struct pick best;
    } stack[64];
    stack[0] = (struct step){1, best_of(&t->branches[1], s, proof_ms)};
    for (size_t depth = 1; depth > 0;) {
        struct step top = stack[--depth];
        if (!top.best.host || !picks_want(&s->picks, top.best))
            continue;
        if (top.at >= t->leaves) {
            consider_range(t, s, start_of(t, top.at), start_of(t, top.at + 1));
            t->visits += LEAF_HOSTS;
            continue;
        }
        struct step left = {2 * top.at, best_of(&t->branches[2 * top.at], s, proof_ms)};
        struct step right = {2 * top.at + 1, best_of(&t->branches[2 * top.at + 1], s, proof_ms)};
        bool left_first = !right.best.host || (left.best.host && pick_compare(&left.best, &right.best) < 0);
        stack[depth++] = left_first ? right : left;
        stack[depth++] = left_first ? left : right;
    }
}

void ranking_search(struct ranking_tree *t, struct ranking_search *s)
{
    if (!s->policy->least_cost) {
        consider_range(t, s, 0, t->hosts.n);
        return;
    }
    if (t->visits > REBUILD_VISITS * t->hosts.n)
        rebuild(t);
    if (t->placed)
        descend(t, s);
    consider_range(t, s, t->placed, t->hosts.n);
    t->visits += t->hosts.n - t->placed;
}
