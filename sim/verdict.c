#include "sim/verdict.h"

#include <math.h>

#include "common/base/vec.h"
#include "common/method/quote/window.h"

static struct series slots_of(const struct trace *t, size_t node, enum resource r, const struct promise *p)
{
    return series_slice(trace_series(t, &t->nodes[node], r), p->from, p->to);
}

bool verdict_possible(const struct trace *t, size_t node, const struct promise *p)
{
    EACH_RESOURCE (r)
        if (p->amounts.of[r] && 10 * (int64_t)series_present(slots_of(t, node, r, p)) < 9 * (p->to - p->from))
            return false;
    return p->to <= t->first_slot + (int64_t)t->n_slots;
}

bool verdict_kept(const struct trace *t, size_t node, const struct promise *p, double availability,
                  const struct promise *earlier, size_t n_earlier)
{
    size_t present = 0, fell_short = 0;
    for (int64_t slot = p->from; slot < p->to; slot++) {
        struct amounts held = p->amounts;
        for (size_t i = 0; i < n_earlier; i++)
            if (slot < earlier[i].to)
                held = amounts_add(held, earlier[i].amounts);
        bool gap = false, covered = true;
        EACH_RESOURCE (r) {
            if (!p->amounts.of[r])
                continue;
            float free = series_at(trace_series(t, &t->nodes[node], r), slot);
            gap = gap || isnan(free);
            covered = covered && amount_from_slot(free) >= held.of[r];
        }
        present += !gap;
        fell_short += !gap && !covered;
    }
    return present && fell_short <= slots_allowed_short(present, availability);
}

double verdict_best(const struct trace *t, size_t node, enum resource r, const struct promise *p,
                    double availability)
{
    struct series s = slots_of(t, node, r, p);
    SCOPED_FREE double *values = alloc_array(s.n, sizeof *values);
    size_t n = 0;
    for (size_t i = 0; i < s.n; i++)
        if (!isnan(s.free[i]))
            values[n++] = s.free[i];
    sort(values, n, sizeof *values, compare_doubles);
    return n ? values[slots_allowed_short(n, availability)] : 0;
}

static void count_add(struct count *c, bool kept)
{
    c->leases++;
    c->kept += kept;
}

void tally_add(struct tally *t, struct count *host, int64_t start_s, bool busy_host, bool kept)
{
    int64_t day_s = DAY_MS / SECOND_MS;
    count_add(&t->all, kept);
    count_add(host, kept);
    count_add(&t->by_start[start_s % day_s * DAY_PARTS / day_s], kept);
    if (busy_host)
        count_add(&t->busiest, kept);
}

double count_kept(struct count c)
{
    return c.leases ? (double)c.kept / (double)c.leases : NAN;
}

static int least_kept_first(const void *left, const void *right)
{
    const struct count *a = left, *b = right;
    uint64_t ours = a->kept * b->leases, theirs = b->kept * a->leases;
    return ours != theirs ? COMPARE(ours, theirs) : COMPARE(b->leases, a->leases);
}

void tally_hosts(struct tally *t, struct count *hosts, size_t n)
{
    size_t leased = 0;
    for (size_t i = 0; i < n; i++)
        if (hosts[i].leases)
            hosts[leased++] = hosts[i];
    sort(hosts, leased, sizeof *hosts, least_kept_first);
    struct count worst = {0};
    for (size_t i = 0; 10 * i < leased; i++)
        worst = (struct count){worst.leases + hosts[i].leases, worst.kept + hosts[i].kept};
    t->kept_worst_hosts = count_kept(worst);
    t->kept_worst_host = leased ? count_kept(hosts[0]) : NAN;
}

double tally_worst_hours(const struct tally *t)
{
    double worst = NAN;
    for (size_t i = 0; i < DAY_PARTS; i++)
        worst = fmin(worst, count_kept(t->by_start[i]));
    return worst;
}

double tally_yield(const struct tally *t)
{
    double least = NAN;
    EACH_RESOURCE (r)
        if (t->possible[r] > 0)
            least = fmin(least, t->delivered[r] / t->possible[r]);
    return least;
}

/* -1 for a node that never reports it. */
static double mean_use(const struct trace *t, const struct trace_node *node, enum resource r)
{
    struct series s = trace_series(t, node, r);
    double sum = 0, present = (double)series_present(s);
    for (size_t i = 0; i < s.n; i++)
        sum += isnan(s.free[i]) ? 0 : s.free[i];
    return present > 0 ? 1 - sum / present / (double)node->size.of[r] : -1;
}

bool *verdict_busiest(const struct trace *t, enum resource r)
{
    bool *busiest = alloc_array(t->n_nodes, sizeof *busiest);
    SCOPED_FREE double *use = alloc_array(t->n_nodes, sizeof *use);
    for (size_t i = 0; i < t->n_nodes; i++)
        use[i] = mean_use(t, &t->nodes[i], r);
    sort(use, t->n_nodes, sizeof *use, compare_doubles);
    for (size_t i = 0; i < t->n_nodes; i++)
        busiest[i] = mean_use(t, &t->nodes[i], r) >= use[t->n_nodes * 4 / 5];
    return busiest;
}
