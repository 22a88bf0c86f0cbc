#include "common/method/quote/grid.h"

#include <assert.h>
#include <math.h>

enum { SIDE = 4, COUNTS_PER_WEIGHT = 1024 };
static_assert(SIDE * SIDE == GRID_CELLS, "the grid fills an error table");

static const double durations_s[SIDE] = {600, 3600, 4 * 3600, 24 * 3600};
static const double availabilities[SIDE] = {0.5, 0.9, 0.95, 1};

struct error_cell grid_cell(enum resource r, size_t index)
{
    return (struct error_cell){r, (uint32_t)durations_s[index / SIDE], availabilities[index % SIDE], {0}};
}

void grid_count(struct error_cell *cell, const struct spread *errors)
{
    for (size_t bin = 0; bin < ERROR_BINS; bin++)
        cell->counts[bin] = (uint32_t)lroundf(errors->weight[bin] * COUNTS_PER_WEIGHT);
}

/* Linear interpolation on an axis; beyond its ends, the nearest point has it all. */
static double share_on(const double *axis, size_t point, double at)
{
    if (at < axis[point])
        return point == 0 ? 1 : fmax(0, (at - axis[point - 1]) / (axis[point] - axis[point - 1]));
    return point == SIDE - 1 ? 1 : fmax(0, (axis[point + 1] - at) / (axis[point + 1] - axis[point]));
}

double grid_share(size_t index, int64_t duration_ms, double availability)
{
    return share_on(durations_s, index / SIDE, (double)duration_ms / SECOND_MS) *
           share_on(availabilities, index % SIDE, availability);
}

static const struct error_cell *find(const struct error_table *t, enum resource r, size_t index)
{
    for (size_t i = 0; i < t->n_cells; i++) {
        const struct error_cell *c = &t->cells[i];
        if (c->resource == r && c->duration_s == durations_s[index / SIDE] &&
            fabs(c->availability - availabilities[index % SIDE]) < 1e-6)
            return c;
    }
    return NULL;
}

struct spread grid_errors(const struct error_table *t, const char *method, enum resource r,
                          int64_t duration_ms, double availability)
{
    struct spread errors = {0};
    if (!t || !text_equal(t->method, method))
        return errors;
    for (size_t index = 0; index < GRID_CELLS; index++) {
        float share = (float)grid_share(index, duration_ms, availability) / COUNTS_PER_WEIGHT;
        const struct error_cell *cell = share > 0 ? find(t, r, index) : NULL;
        for (size_t bin = 0; cell && bin < ERROR_BINS; bin++)
            errors.weight[bin] += share * (float)cell->counts[bin];
    }
    return errors;
}
