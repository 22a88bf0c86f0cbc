#include "snschedd/core/services/load.h"

#include <math.h>

#include "common/model/exposition.h"

/* Hosts sample, and people report, at their own pace, which may be slower than a short period. */
#define LEEWAY_MS (10 * SECOND_MS)

static void set_bins(bin_list *to, const struct latency_bin *from, size_t n)
{
    to->n = 0;
    for (size_t i = 0; i < n; i++)
        VEC_PUSH(to, from[i]);
}

static void rebase_cpu(struct replica_meter *m)
{
    m->base.cpu_spent = m->last.cpu_spent;
    m->base.cpu_span_ms = m->last.cpu_span_ms;
}

static void rebase_scrape(struct replica_meter *m)
{
    m->base.scraped_ms = m->last.scraped_ms;
    m->base.requests = m->last.requests;
    set_bins(&m->base.bins, m->last.bins.items, m->last.bins.n);
}

/* A total that falls has been reset. */
void meter_take_pulse(struct replica_meter *m, const struct pulse *v)
{
    bool cpu_anew =
        !m->base.cpu_span_ms || v->cpu_span_ms < m->last.cpu_span_ms || v->cpu_spent < m->last.cpu_spent;
    m->last.cpu_spent = v->cpu_spent;
    m->last.cpu_span_ms = v->cpu_span_ms;
    if (cpu_anew)
        rebase_cpu(m);
    TEXT_COPY(m->trouble, v->scrape_note);
    if (!v->scraped_ms || !isfinite(v->requests) || v->requests < 0) {
        m->rate_ms = 0;
        return;
    }
    bool anew = !m->base.scraped_ms || v->scraped_ms < m->last.scraped_ms || v->requests < m->last.requests;
    m->last.scraped_ms = v->scraped_ms;
    m->last.requests = v->requests;
    m->last.p95_s = v->p95_s;
    set_bins(&m->last.bins, v->bins, v->n_bins);
    if (anew)
        rebase_scrape(m);
}

void meter_clear(struct replica_meter *m)
{
    VEC_FREE(&m->base.bins);
    VEC_FREE(&m->last.bins);
    VEC_FREE(&m->bins);
}

static double count_up_to(const bin_list *bins, double up_to_s)
{
    double count = 0;
    VEC_EACH (bin, bins)
        count = bin->up_to_s <= up_to_s ? bin->count : count;
    return count;
}

/* Without new totals, the last figures stand for a while. */
static void end_period(struct replica_meter *m, int64_t now_ms)
{
    if (m->last.cpu_span_ms > m->base.cpu_span_ms) {
        m->millicores = (double)(m->last.cpu_spent - m->base.cpu_spent) /
                        (double)(m->last.cpu_span_ms - m->base.cpu_span_ms);
        m->cpu_ms = now_ms;
        rebase_cpu(m);
    }
    if (m->last.scraped_ms <= m->base.scraped_ms || m->trouble[0])
        return;
    m->rate =
        (m->last.requests - m->base.requests) * SECOND_MS / (double)(m->last.scraped_ms - m->base.scraped_ms);
    m->rate_ms = now_ms;
    m->bins.n = 0;
    double below = 0;
    VEC_EACH (bin, &m->last.bins) {
        double more = bin->count - count_up_to(&m->base.bins, bin->up_to_s);
        if (isfinite(more) && more >= below && !isnan(bin->up_to_s)) {
            VEC_PUSH(&m->bins, (struct latency_bin){bin->up_to_s, more - below});
            below = more;
        }
    }
    rebase_scrape(m);
}

static double ready_for_ms(const struct replica *r, int64_t now_ms)
{
    return (double)(now_ms - GREATER(r->since_ms, r->service->period.began_ms));
}

/* While no replica is ready the load is unknown, not zero. */
static void count_served(struct service_entry *e, int64_t now_ms)
{
    bool any = false;
    for (size_t i = 0; i < e->replicas.n && !any; i++)
        any = e->replicas.items[i]->row.state == REPLICA_READY;
    e->period.served_ms += any ? now_ms - e->period.counted_ms : 0;
    e->period.counted_ms = now_ms;
}

void load_note_change(const struct scheduler *s, struct replica *r)
{
    count_served(r->service, s->node->now_ms);
    if (r->row.state != REPLICA_READY)
        return;
    struct replica_meter *m = &r->meter;
    double ready_ms = ready_for_ms(r, s->node->now_ms);
    end_period(m, s->node->now_ms);
    r->service->period.departed_cpu += m->millicores * ready_ms;
    r->service->period.departed_rate += m->rate * ready_ms;
}

void load_begin(const struct scheduler *s, struct service_entry *e)
{
    e->period = (struct period){.began_ms = s->node->now_ms, .counted_ms = s->node->now_ms};
}

/* Sums over the replicas that are ready. */
struct gauge {
    double sum, departed; /* The load of the replicas that have reported, and of those that have left. */
    /* How long the replicas that have reported were ready, and those that are overdue, in periods. */
    double part, overdue_part;
    const struct replica *missing;
};

static bool gauge_add(struct gauge *g, const struct replica *r, double value, int64_t at_ms, int64_t now_ms)
{
    const struct service_spec *spec = &r->service->record.row.spec;
    int64_t pace_ms = GREATER(spec->period_ms, spec->checks.every_ms);
    double part = ready_for_ms(r, now_ms) / (double)GREATER(r->service->period.served_ms, 1);
    if (at_ms && now_ms - at_ms <= pace_ms + LEEWAY_MS && replica_is_serving(r)) {
        g->sum += value * part;
        g->part += part;
        return true;
    }
    g->overdue_part += now_ms - r->since_ms > 2 * pace_ms ? part : 0;
    g->missing = r;
    return false;
}

/* Overdue replicas are taken to have the same load as the others. */
static double gauge_total(const struct gauge *g)
{
    return g->part > 0 ? g->sum * (g->part + g->overdue_part) / g->part + g->departed : NAN;
}

struct gauges {
    struct gauge cpu, rate;
    double held, latency_s;
    uint32_t ready;
};

/* Replicas of another revision may have metrics that the service no longer goes by. */
static struct gauges read_replicas(struct service_entry *e, bool scraped, int64_t now_ms)
{
    count_served(e, now_ms);
    double served_ms = (double)GREATER(e->period.served_ms, 1);
    struct gauges g = {.cpu.departed = e->period.departed_cpu / served_ms,
                       .rate.departed = e->period.departed_rate / served_ms,
                       .latency_s = NAN};
    SCOPED(vec_free) bin_list bins = {0};
    VEC_EACH (each, &e->replicas) {
        struct replica *r = *each;
        struct replica_meter *m = &r->meter;
        end_period(m, now_ms);
        if (r->row.state != REPLICA_READY)
            continue;
        g.ready++;
        g.held += (double)r->row.cpu;
        gauge_add(&g.cpu, r, m->millicores, m->cpu_ms, now_ms);
        if (!scraped || !gauge_add(&g.rate, r, m->rate, m->rate_ms, now_ms))
            continue;
        VEC_EACH (bin, &m->bins)
            VEC_PUSH(&bins, *bin);
        /* Summaries cannot be added up, so the worst stands for all. */
        if (!m->bins.n && m->rate > 0)
            g.latency_s = fmax(g.latency_s, m->last.p95_s);
    }
    g.latency_s = fmax(g.latency_s, latency_quantile(bins.items, bins.n, LATENCY_QUANTILE));
    return g;
}

static void name_gap(struct reading *reading, const struct gauge *g, const char *what)
{
    SCOPED(buf_free) struct buf text = {0};
    if (g->missing)
        buf_printf(&text, "the %s of %s is missing", what, g->missing->row.job);
    else if (g->part == 0)
        buf_printf(&text, "no replica is ready");
    if (g->missing && g->missing->meter.trouble[0])
        buf_printf(&text, " (%s)", g->missing->meter.trouble);
    TEXT_COPY(reading->gap, buf_text(&text));
}

struct reading load_read(const struct scheduler *s, struct service_entry *e)
{
    const struct service_row *row = &e->record.row;
    int64_t now_ms = s->node->now_ms;
    bool scraped = directory_wanted(e).spec->checks.metrics_path[0];
    struct gauges g = read_replicas(e, scraped, now_ms);
    /* The extra replicas of a rollout must not pass for the service's size. */
    uint32_t ready = LESSER(g.ready, row->wanted);
    /* Nor must the CPU of those that have yet to shrink hide the load. */
    double each = fmin(g.held / GREATER(g.ready, 1), (double)row->cpu);
    struct reading reading = {.seen = {.at_ms = scheduler_wall_ms(s),
                                       .period_ms = row->spec.period_ms,
                                       .rate = gauge_total(&g.rate),
                                       .latency_s = g.latency_s,
                                       .cpu_use = ready ? gauge_total(&g.cpu) / each / ready : NAN,
                                       .ready = ready,
                                       .starting = row->wanted - ready,
                                       .cpu = row->cpu}};
    if (e->report_ms && now_ms - e->report_ms <= GREATER(2 * row->spec.period_ms, LEEWAY_MS)) {
        reading.source = "report";
        reading.seen.rate = isnan(e->report.rate) ? reading.seen.rate : e->report.rate;
        reading.seen.latency_s = isnan(e->report.latency_s) ? g.latency_s : e->report.latency_s;
        if (isnan(e->report.rate))
            name_gap(&reading, isnan(reading.seen.rate) ? &g.cpu : &g.rate, "load");
    } else if (scraped) {
        reading.source = "metrics";
        name_gap(&reading, &g.rate, "request rate");
    } else if (e->record.reported) {
        reading.source = "report";
        TEXT_COPY(reading.gap, "its reports have stopped (report again, or apply it to scale on CPU)");
    } else {
        reading.source = "cpu";
        name_gap(&reading, &g.cpu, "CPU use");
    }
    return reading;
}
