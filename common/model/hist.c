#include "common/model/hist.h"

#include <math.h>

/* 2^(i/16), written out so that every machine has the same edges whatever its maths library. */
static const double octave_steps[LEVELS_PER_OCTAVE] = {
    1.0,      1.044274, 1.090508, 1.138789, 1.189207, 1.241858, 1.296840, 1.354256,
    1.414214, 1.476826, 1.542211, 1.610490, 1.681793, 1.756252, 1.834008, 1.915207,
};

uint64_t level_edge(enum resource r, size_t level)
{
    if (level == 0)
        return 0;
    double octave = (double)(UINT64_C(1) << ((level - 1) / LEVELS_PER_OCTAVE));
    return (uint64_t)(resources[r].lowest_level * octave * octave_steps[(level - 1) % LEVELS_PER_OCTAVE]);
}

size_t level_of(enum resource r, uint64_t amount)
{
    /* The logarithm is at most a level out, and the edges decide. */
    float lowests = (float)((double)amount / resources[r].lowest_level);
    size_t level =
        lowests < 1 ? 0 : LESSER(1 + (size_t)(LEVELS_PER_OCTAVE * log2f(lowests)), LEVEL_COUNT - 1);
    while (level_edge(r, level) > amount)
        level--;
    while (level + 1 < LEVEL_COUNT && level_edge(r, level + 1) <= amount)
        level++;
    return level;
}

struct hist hist_of(enum resource r, struct series s)
{
    struct hist h = {0};
    for (size_t i = 0; i < s.n; i++)
        if (!isnan(s.free[i]))
            h.slots[level_of(r, amount_from_slot(s.free[i]))]++;
    return h;
}

uint64_t hist_total(const struct hist *h)
{
    uint64_t total = 0;
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        total += h->slots[level];
    return total;
}

void hist_shares(const struct hist *h, double shares[LEVEL_COUNT])
{
    double per_slot = 1 / (double)GREATER(hist_total(h), 1);
    uint64_t reached = 0;
    for (size_t level = LEVEL_COUNT; level-- > 0;) {
        reached += h->slots[level];
        shares[level] = (double)reached * per_slot;
    }
}

uint64_t hist_sustained(const struct hist *h, enum resource r, double availability)
{
    double wanted = availability * (double)hist_total(h) - 1e-9;
    uint64_t reached = 0;
    for (size_t level = LEVEL_COUNT - 1; level > 0; level--) {
        reached += h->slots[level];
        if (reached && (double)reached >= wanted)
            return level_edge(r, level);
    }
    return 0;
}

struct hist hist_less(const struct hist *h, enum resource r, uint64_t held)
{
    if (!held)
        return *h;
    struct hist less = {0};
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        if (h->slots[level])
            less.slots[level_of(r, less_or_zero(level_edge(r, level), held))] += h->slots[level];
    return less;
}

double hist_distance(const struct hist *a, const struct hist *b)
{
    double per_a = 1 / fmax((double)hist_total(a), 1), per_b = 1 / fmax((double)hist_total(b), 1);
    double gap = 0, widest = 0;
    for (size_t level = LEVEL_COUNT - 1; level > 0; level--) {
        gap += a->slots[level] * per_a - b->slots[level] * per_b;
        widest = GREATER(widest, fabs(gap));
    }
    return LESSER(widest, 1);
}
