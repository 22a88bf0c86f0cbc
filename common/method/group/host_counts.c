#include "common/method/group/host_counts.h"

#include <math.h>

#include "common/base/alloc.h"

/* Slots are correlated, so a week of them is worth far fewer independent draws: here one for every four
 * hours. A host with less history counts the same, or a new site's hosts could never be told apart. */
#define EFFECTIVE_SLOTS 42.0

/* Neighbouring levels share a column until it holds this share of the slots or spans this many levels. So
 * columns are fine where hosts crowd, and a rare size of host still gets its own. */
#define COLUMN_SHARE (1.0 / 24)
enum { COLUMN_LEVELS = LEVELS_PER_OCTAVE / 2 };

/* A multinomial does not know that levels have an order: 8 cores is as far from 9 as from 64. So two more
 * columns hold a host's mean level as a binomial, with so many trials that it spreads over about this many
 * levels. When groups are scarce, that puts near amounts together. */
#define MEAN_SPREAD_LEVELS (LEVELS_PER_OCTAVE / 4.0)
enum { MEAN_COLUMNS = 2 };

struct columns {
    size_t n;
    size_t of_level[LEVEL_COUNT];
};

/* Adds the histogram's shares, times `weight`, to the cells that its levels belong to. */
static void spread(const struct hist *h, const struct columns *columns, double weight, double *cells)
{
    uint64_t total = hist_total(h);
    if (!total) {
        cells[columns->of_level[0]] += weight;
        return;
    }
    double per_slot = weight / (double)total;
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        if (h->slots[level])
            cells[columns->of_level[level]] += h->slots[level] * per_slot;
}

static void place_mean(const struct hist *h, double cells[MEAN_COLUMNS])
{
    uint64_t slots = 0, levels = 0;
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        slots += h->slots[level];
        levels += level * (uint64_t)h->slots[level];
    }
    double trials = pow(LEVEL_COUNT / (2 * MEAN_SPREAD_LEVELS), 2);
    cells[0] = slots ? trials * ((double)levels / (double)slots / LEVEL_COUNT) : 0;
    cells[1] = trials - cells[0];
}

static struct columns choose_columns(const struct grouping_host *const *hosts, size_t n, enum resource r)
{
    struct columns each = {.n = LEVEL_COUNT}, chosen = {0};
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        each.of_level[level] = level;
    double shares[LEVEL_COUNT] = {0}, held = 0;
    for (size_t i = 0; i < n; i++)
        spread(&hosts[i]->hists[r], &each, 1 / (double)n, shares);
    for (size_t level = 0, first = 0; level < LEVEL_COUNT; level++) {
        if (shares[level] == 0)
            continue;
        if (first == 0 || held + shares[level] > COLUMN_SHARE || level - first >= COLUMN_LEVELS) {
            chosen.n++;
            first = level;
            held = 0;
        }
        held += shares[level];
        chosen.of_level[level] = chosen.n - 1;
    }
    /* A resource in which all hosts agree would only add to the cost of a group. */
    chosen.n = chosen.n > 1 ? chosen.n + MEAN_COLUMNS : 0;
    return chosen;
}

struct counts host_counts(const struct grouping_host *const *hosts, size_t n)
{
    struct counts counts = {.rows = n};
    struct columns columns[RESOURCE_COUNT];
    EACH_RESOURCE (r) {
        columns[r] = choose_columns(hosts, n, r);
        counts.columns += columns[r].n;
    }
    double *cells = counts.cells = alloc_array(n * counts.columns, sizeof *cells);
    for (size_t i = 0; i < n; i++) {
        EACH_RESOURCE (r) {
            if (!columns[r].n)
                continue;
            spread(&hosts[i]->hists[r], &columns[r], EFFECTIVE_SLOTS, cells);
            cells += columns[r].n;
            place_mean(&hosts[i]->hists[r], cells - MEAN_COLUMNS);
        }
    }
    return counts;
}
