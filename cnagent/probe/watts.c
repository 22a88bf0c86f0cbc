#include "cnagent/probe/watts.h"

#include <math.h>
#include <string.h>

#include "cnagent/probe/procfs.h"
#include "cnagent/probe/tree.h"

#define LEAST_SPAN 0.4
#define LEAST_EXPLAINED 0.7
#define REPORTED_CHANGE 0.05

enum { BAND_LEAST = 3, BAND_MEMORY = 200 };
/* After a longer gap a counter may have gone round more than once. */
enum { SHORTEST_S = 5, LONGEST_S = 120, PLAUSIBLE_WATTS = 2000 };

struct zone {
    struct phrase folder;
    uint64_t range_uj, last_uj;
};

struct watts_gauge {
    struct tree tree;
    VEC(struct zone) zones;
    cpu_table ticks;
    double read_at_s, busy_ticks, all_ticks;
    bool whole; /* Every counter could be read the last time. */
    struct watts_fit fit;
    struct hardware reported;
};

void watts_fit_add(struct watts_fit *fit, double busy, double watts)
{
    __typeof__(fit->bands + 0) band = &fit->bands[LESSER((size_t)(busy * WATTS_BANDS), WATTS_BANDS - 1)];
    band->weight = fmin(band->weight + 1, BAND_MEMORY);
    band->busy += (busy - band->busy) / band->weight;
    band->watts += (watts - band->watts) / band->weight;
}

bool watts_fit_solve(const struct watts_fit *fit, double *idle_watts, double *peak_watts)
{
    double n = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0, least = 1, most = 0;
    for (size_t i = 0; i < WATTS_BANDS; i++) {
        double busy = fit->bands[i].busy, watts = fit->bands[i].watts;
        if (fit->bands[i].weight < BAND_LEAST)
            continue;
        n++, x += busy, y += watts, xx += busy * busy, xy += busy * watts, yy += watts * watts;
        least = fmin(least, busy);
        most = fmax(most, busy);
    }
    if (most - least < LEAST_SPAN)
        return false;
    double covariance = xy - x * y / n, slope = covariance / (xx - x * x / n);
    *idle_watts = (y - slope * x) / n;
    *peak_watts = *idle_watts + slope;
    return *idle_watts >= 1 && slope >= 1 && slope * covariance >= LEAST_EXPLAINED * (yy - y * y / n);
}

/* Returns false if the zone counts but cannot be read. */
static bool add_zone(struct watts_gauge *g, const char *folder)
{
    struct error err;
    struct zone zone = {.folder = phrase_of("%s", folder)};
    int named = tree_read(&g->tree, folder, "name", &err);
    if (named <= 0 || (strncmp(buf_text(&g->tree.text), "package", 7) != 0 &&
                       strncmp(buf_text(&g->tree.text), "dram", 4) != 0))
        return named >= 0;
    if (tree_number(&g->tree, folder, "max_energy_range_uj", &zone.range_uj, &err) <= 0 ||
        tree_number(&g->tree, folder, "energy_uj", &zone.last_uj, &err) <= 0)
        return false;
    VEC_PUSH(&g->zones, zone);
    return true;
}

/* A package holds its "core" and "uncore" but not its "dram", and "psys" holds them all. */
struct watts_gauge *watts_gauge_create(const char *root)
{
    struct watts_gauge *g = alloc_array(1, sizeof *g);
    tree_set_root(&g->tree, root);
    g->read_at_s = -INFINITY;
    bool readable = true;
    SCOPED(tree_matches_free)
    struct tree_matches zones = tree_match(&g->tree, "/sys/class/powercap/intel-rapl:*");
    VEC_EACH (folder, &zones)
        readable &= add_zone(g, *folder);
    if (readable && g->zones.n)
        return g;
    watts_gauge_destroy(g);
    return NULL;
}

void watts_gauge_destroy(struct watts_gauge *g)
{
    if (!g)
        return;
    VEC_FREE(&g->zones);
    VEC_FREE(&g->ticks);
    tree_free(&g->tree);
    free(g);
}

/* Since the last call. NAN if a counter cannot be read. */
static double read_joules(struct watts_gauge *g)
{
    double joules = 0;
    VEC_EACH (zone, &g->zones) {
        struct error err;
        uint64_t uj;
        if (tree_number(&g->tree, zone->folder.text, "energy_uj", &uj, &err) <= 0 || uj > zone->range_uj)
            return NAN;
        joules +=
            (double)(uj >= zone->last_uj ? uj - zone->last_uj : zone->range_uj - zone->last_uj + uj) / 1e6;
        zone->last_uj = uj;
    }
    return joules;
}

/* Of the whole machine, as RAPL is, whatever cgroup the agent measures. NAN if it cannot be reported. */
static double read_busy(struct watts_gauge *g)
{
    struct error err;
    if (tree_read(&g->tree, "/proc", "stat", &err) <= 0 ||
        procfs_stat(buf_text(&g->tree.text), &g->ticks, &err) < 0)
        return NAN;
    double busy = 0, idle = 0;
    VEC_EACH (cpu, &g->ticks) {
        idle += (double)cpu->idle;
        for (size_t i = 0; i < BUSY_COLUMNS; i++)
            busy += (double)cpu->busy[i];
    }
    double more_busy = busy - g->busy_ticks, more = busy + idle - g->all_ticks;
    g->busy_ticks = busy;
    g->all_ticks = busy + idle;
    return more > 0 && more_busy >= 0 && more_busy <= more ? more_busy / more : NAN;
}

static void refit(struct watts_gauge *g)
{
    struct hardware fitted = {.watts_fitted = true};
    if (watts_fit_solve(&g->fit, &fitted.idle_watts, &fitted.peak_watts) &&
        (fabs(fitted.idle_watts - g->reported.idle_watts) > REPORTED_CHANGE * fitted.idle_watts ||
         fabs(fitted.peak_watts - g->reported.peak_watts) > REPORTED_CHANGE * fitted.peak_watts))
        g->reported = fitted;
}

const struct hardware *watts_gauge_read(struct watts_gauge *g)
{
    struct error err;
    double now_s;
    if (tree_clock(&g->tree, &now_s, &err) == 0 && fabs(now_s - g->read_at_s) >= SHORTEST_S) {
        double elapsed_s = now_s - g->read_at_s, joules = read_joules(g), busy = read_busy(g);
        double watts = joules / elapsed_s;
        /* A counter that stands still, as in many a virtual machine, measures nothing. */
        if (g->whole && elapsed_s <= LONGEST_S && !isnan(busy) && watts > 0 &&
            watts <= PLAUSIBLE_WATTS * (double)g->zones.n) {
            watts_fit_add(&g->fit, busy, watts);
            refit(g);
        }
        g->whole = !isnan(joules) && !isnan(busy);
        g->read_at_s = now_s;
    }
    return g->reported.watts_fitted ? &g->reported : NULL;
}
