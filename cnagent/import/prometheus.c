#include "cnagent/import/prometheus.h"

#include <math.h>

#include "cnagent/import/prometheus_answer.h"

enum { SLOTS_MAX = 4000000, CPUS_MAX = 8192 };

/* Some neighbours among the sorted series. */
struct run {
    struct prometheus_series *const *series;
    size_t n;
};

/* One CPU in one slot, or for a sum all of a node's. In seconds a second. */
struct tally {
    double idle, all;
    size_t modes; /* How many of the series had a value. */
};

struct import {
    struct trace *trace;
    struct tally *tallies; /* Scratch, for each slot. */
    struct map summed;     /* The files in which series without a CPU are certainly sums of rates. */
};

/* A sample describes the step that ends at its time. */
static int64_t slot_of(const struct trace *t, const struct prometheus_point *p)
{
    return p->time_ms / SECOND_MS / t->slot_s - 1;
}

static bool same_node(const struct prometheus_series *a, const struct prometheus_series *b)
{
    return text_equal(a->node, b->node);
}

static bool same_cpu(const struct prometheus_series *a, const struct prometheus_series *b)
{
    return text_equal(a->cpu, b->cpu);
}

/* Takes from the front of `rest` those that are like its first. */
static struct run take_run(struct run *rest,
                           bool (*like)(const struct prometheus_series *, const struct prometheus_series *))
{
    struct run front = {rest->series, 0};
    while (front.n < rest->n && like(rest->series[0], rest->series[front.n]))
        front.n++;
    *rest = (struct run){rest->series + front.n, rest->n - front.n};
    return front;
}

static struct run of_kind(struct run node, enum prometheus_kind kind)
{
    struct run found = {node.series, 0};
    for (size_t i = 0; i < node.n; i++) {
        found.series += node.series[i]->kind < kind;
        found.n += node.series[i]->kind == kind;
    }
    return found;
}

/* Counters if the node has them, or else rates, or else sums. */
static struct run cpu_series(struct run node)
{
    return of_kind(node, LESSER(node.series[0]->kind, PROMETHEUS_CPU_SUM));
}

static bool has_mode(struct run cpu, const char *mode)
{
    for (size_t i = 0; i < cpu.n; i++)
        if (text_equal(cpu.series[i]->mode, mode))
            return true;
    return false;
}

/* NAN after a missing sample or a reboot. iowait alone can slip back by a little. */
static double rate_at(const struct trace *t, const struct prometheus_series *s, size_t i)
{
    const struct prometheus_point *p = &s->points.items[i];
    if (s->kind != PROMETHEUS_CPU_SECONDS)
        return p->value;
    if (i == 0 || slot_of(t, p) != slot_of(t, p - 1) + 1 || p->value < p[-1].value - 1)
        return NAN;
    return (p->value - p[-1].value) * 1000 / (double)(p->time_ms - p[-1].time_ms);
}

/* The slots of a CPU, from the first with a value to the last. */
struct span {
    size_t from, to;
    double mean_all; /* Over the slots that have every mode; NAN if none has. */
};

static struct span tally_modes(const struct import *im, struct run cpu)
{
    const struct trace *t = im->trace;
    struct span span = {t->n_slots, 0, 0};
    for (size_t slot = 0; slot < t->n_slots; slot++)
        im->tallies[slot] = (struct tally){0};
    for (size_t m = 0; m < cpu.n; m++) {
        const struct prometheus_series *s = cpu.series[m];
        bool idle = text_equal(s->mode, "idle") || text_equal(s->mode, "iowait");
        for (size_t i = 0; i < s->points.n; i++) {
            int64_t slot = slot_of(t, &s->points.items[i]) - t->first_slot;
            double rate = rate_at(t, s, i);
            if (slot < 0 || !isfinite(rate))
                continue;
            struct tally *tally = &im->tallies[slot];
            *tally = (struct tally){tally->idle + (idle ? rate : 0), tally->all + rate, tally->modes + 1};
            span.from = LESSER(span.from, (size_t)slot);
            span.to = GREATER(span.to, (size_t)slot + 1);
        }
    }
    size_t whole = 0;
    for (size_t slot = span.from; slot < span.to; slot++) {
        whole += im->tallies[slot].modes == cpu.n;
        span.mean_all += im->tallies[slot].modes == cpu.n ? im->tallies[slot].all : 0;
    }
    span.mean_all = whole ? span.mean_all / (double)whole : NAN;
    return span;
}

static int by_all(const void *a, const void *b)
{
    return COMPARE(((const struct tally *)a)->all, ((const struct tally *)b)->all);
}

/* What all the modes usually add up to, which for a sum of rates is the number of CPUs. */
static double usual_sum(const struct import *im, struct run modes)
{
    struct span span = tally_modes(im, modes);
    size_t whole = 0;
    for (size_t slot = span.from; slot < span.to; slot++)
        if (im->tallies[slot].modes == modes.n)
            im->tallies[whole++] = im->tallies[slot];
    sort(im->tallies, whole, sizeof *im->tallies, by_all);
    return whole ? im->tallies[whole / 2].all : NAN;
}

static bool could_count_cpus(double sum)
{
    return round(sum) >= 1 && sum <= CPUS_MAX && fabs(sum - round(sum)) <= 0.05 * sum;
}

/* avg() adds up to 1, percentages to a multiple of 100, and increase() to one of its window. */
static bool must_count_cpus(double sum)
{
    return could_count_cpus(sum) && round(sum) > 1 && sum < 290 && fabs(remainder(sum, 100)) > 1.5 &&
           (sum < 15 || fabs(remainder(sum, 30)) > 1.5);
}

static int count_summed_cpus(const struct import *im, struct run modes, double *cpus, struct error *err)
{
    if (!has_mode(modes, "idle") || !has_mode(modes, "user") || !has_mode(modes, "system"))
        return error_set(err,
                         "a sum over CPUs needs every mode to tell how many there are; " PROMETHEUS_ADVICE);
    double sum = usual_sum(im, modes);
    *cpus = isnan(sum) ? 0 : round(sum);
    if (isnan(sum) || (could_count_cpus(sum) && map_get(&im->summed, modes.series[0]->path)))
        return 0;
    return error_set(
        err, "its modes add up to %.4g, which need not be its number of CPUs; " PROMETHEUS_ADVICE, sum);
}

static int count_cpus(const struct import *im, struct run all, double *cpus, struct error *err)
{
    *cpus = 0;
    if (all.n && all.series[0]->kind == PROMETHEUS_CPU_SUM)
        return count_summed_cpus(im, all, cpus, err);
    while (all.n) {
        struct run cpu = take_run(&all, same_cpu);
        if (!has_mode(cpu, "idle"))
            return error_set(err, "the idle mode is missing; " PROMETHEUS_ADVICE);
        /* Alone, rate(idle) looks just like 1 - rate(idle). */
        if (cpu.series[0]->kind == PROMETHEUS_CPU_RATE && (cpu.n == 1 || usual_sum(im, cpu) > 1.05))
            return error_set(err, "its series without a name may not be plain rates; " PROMETHEUS_ADVICE);
        *cpus += 1;
    }
    return 0;
}

static int find_sizes(const struct import *im, struct run node, struct amounts *size, struct error *err)
{
    double cpus = 0, bytes = 0;
    if (count_cpus(im, cpu_series(node), &cpus, err) < 0)
        return -1;
    struct run total = of_kind(node, PROMETHEUS_MEM_TOTAL);
    if (total.n != of_kind(node, PROMETHEUS_MEM_AVAILABLE).n)
        return error_set(err, "node_memory_Mem%s_bytes is missing; " PROMETHEUS_ADVICE,
                         total.n ? "Available" : "Total");
    for (size_t i = 0; total.n && i < total.series[0]->points.n; i++)
        bytes = fmax(bytes, total.series[0]->points.items[i].value);
    size->of[RESOURCE_CPU] = amount_from_slot(cpus * 1000);
    size->of[RESOURCE_MEMORY] = amount_from_slot(bytes);
    return 0;
}

/* Adds a CPU's idle time to `cores`, and makes a gap of each slot that it misses. Outside its span it is
 * offline, and adds nothing. */
static void add_idle(const struct import *im, struct run cpu, double size, double *cores, bool *covered)
{
    struct span span = tally_modes(im, cpu);
    /* Scrapes do not fall on the steps, so the sum of all modes is a better clock than the time between. */
    bool clocked =
        cpu.series[0]->kind == PROMETHEUS_CPU_SECONDS && has_mode(cpu, "user") && span.mean_all >= 0.97;
    for (size_t slot = span.from; slot < span.to; slot++) {
        const struct tally *tally = &im->tallies[slot];
        double whole = clocked ? tally->all : fmax(tally->all, size);
        /* Counters that all stand still are a last scrape, which Prometheus repeats for five minutes. */
        bool measured = tally->modes == cpu.n && whole > 0;
        cores[slot] += measured ? size * fmin(fmax(tally->idle / whole, 0), 1) : NAN;
        covered[slot] = true;
    }
}

static void fill_cpu(const struct import *im, struct run all, struct trace_node *node)
{
    size_t n_slots = im->trace->n_slots;
    SCOPED_FREE double *cores = alloc_array(n_slots, sizeof *cores);
    double size = (double)node->size.of[RESOURCE_CPU];
    SCOPED_FREE bool *covered = alloc_array(n_slots, sizeof *covered);
    double each = all.series[0]->kind == PROMETHEUS_CPU_SUM ? size / 1000 : 1;
    while (all.n)
        add_idle(im, take_run(&all, same_cpu), each, cores, covered);
    for (size_t slot = 0; slot < n_slots; slot++)
        if (covered[slot])
            node->free[RESOURCE_CPU][slot] = slot_from_amount(cores[slot] * 1000);
}

static void fill_memory(const struct trace *t, const struct prometheus_series *available,
                        struct trace_node *node)
{
    for (size_t i = 0; i < available->points.n; i++) {
        const struct prometheus_point *p = &available->points.items[i];
        if (slot_of(t, p) >= t->first_slot)
            node->free[RESOURCE_MEMORY][slot_of(t, p) - t->first_slot] =
                slot_from_amount(fmin(p->value, (double)node->size.of[RESOURCE_MEMORY]));
    }
}

static int find_slots(struct run all, struct trace *t, struct error *err)
{
    int64_t first = INT64_MAX, last = -1;
    for (size_t i = 0; i < all.n; i++) {
        const struct prometheus_series *s = all.series[i];
        size_t start = s->kind == PROMETHEUS_CPU_SECONDS; /* A counter's first sample describes nothing. */
        if (s->points.n > start) {
            first = LESSER(first, slot_of(t, &s->points.items[start]));
            last = GREATER(last, slot_of(t, &s->points.items[s->points.n - 1]));
        }
    }
    if (last < 0)
        return error_set(err, "the series hold no usable samples");
    t->first_slot = GREATER(first, 0);
    t->n_slots = (size_t)(last - t->first_slot + 1);
    t->origin_s = trace_origin(t->first_slot * t->slot_s);
    if (t->n_slots > SLOTS_MAX)
        return error_set(err, "the samples span %s, which is too long for their step",
                         format_duration((int64_t)t->n_slots * t->slot_s * SECOND_MS).text);
    return 0;
}

/* One query made a whole file, so one node that leaves no doubt settles it for the others. */
static void find_summed_files(struct import *im, struct run all)
{
    while (all.n) {
        struct run modes = of_kind(take_run(&all, same_node), PROMETHEUS_CPU_SUM);
        if (modes.n && must_count_cpus(usual_sum(im, modes)))
            map_put(&im->summed, modes.series[0]->path, im);
    }
}

static int build(struct import *im, struct run all, struct error *err)
{
    struct trace *t = im->trace;
    if (find_slots(all, t, err) < 0)
        return -1;
    im->tallies = alloc_array(t->n_slots, sizeof *im->tallies);
    find_summed_files(im, all);
    for (struct run rest = all; rest.n;) {
        struct run series = take_run(&rest, same_node);
        t->nodes = alloc_resize(t->nodes, t->n_nodes + 1, sizeof *t->nodes);
        struct trace_node *node = &t->nodes[t->n_nodes++];
        *node = (struct trace_node){.labels = alloc_string("")};
        TEXT_COPY(node->name, series.series[0]->node);
        if (find_sizes(im, series, &node->size, err) < 0)
            return error_wrap(err, "%s: %s", series.series[0]->path, node->name);
    }
    if (trace_make_slots(t, err) < 0)
        return -1;
    for (struct trace_node *node = t->nodes; all.n; node++) {
        struct run series = take_run(&all, same_node);
        if (node->free[RESOURCE_CPU])
            fill_cpu(im, cpu_series(series), node);
        if (node->free[RESOURCE_MEMORY])
            fill_memory(t, of_kind(series, PROMETHEUS_MEM_AVAILABLE).series[0], node);
    }
    return 0;
}

int prometheus_read(const char *const *paths, size_t n_paths, struct trace *t, struct error *err)
{
    *t = (struct trace){0};
    SCOPED(prometheus_answers_free) struct prometheus_answers answers = {0};
    struct import im = {.trace = t};
    int result = 0;
    for (size_t i = 0; i < n_paths && result == 0; i++)
        result = prometheus_answers_add(&answers, paths[i], err);
    if (result == 0 && (result = prometheus_answers_finish(&answers, err)) == 0) {
        t->slot_s = (uint32_t)(answers.step_ms / SECOND_MS);
        result = build(&im, (struct run){answers.series.items, answers.series.n}, err);
    }
    free(im.tallies);
    map_free(&im.summed);
    if (result < 0)
        trace_free(t);
    return result;
}
