#include "sim/generator.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/base/alloc.h"
#include "common/base/rng.h"
#include "common/os/trace/columns.h"

enum { SLOT_S = 300, SLOTS_A_DAY = 86400 / SLOT_S, SLOTS_AN_HOUR = SLOTS_A_DAY / 24, HOSTS_MAX = 100000 };

static const struct model {
    uint64_t cores, memory_gib, disk_gib, gbit;
    uint32_t gpus;
} models[] = {
    {16, 64, 1000, 10, 0},
    {64, 256, 4000, 25, 4},
    {8, 32, 500, 1, 0},
    {32, 128, 2000, 10, 0},
};

/* CPU in use as a share of the host: the sum of these parts, each scaled a little for each host. */
static const struct habit {
    const char *name;
    double base;
    double wave;      /* At the top of a daily cycle, in the early afternoon. */
    double burst;     /* For about half an hour, about four times a day. */
    double afternoon; /* From 12:00 to 18:00. */
} habits[] = {
    {"steady", .base = 0.25},
    {"daily", .base = 0.12, .wave = 0.45},
    {"bursty", .base = 0.15, .burst = 0.55},
    {"afternoon", .base = 0.10, .afternoon = 0.65},
};

/* One host's load as it goes from slot to slot. */
struct load {
    struct habit habit;
    double peak_day; /* When its wave is highest, as a share of the day. */
    double drift;    /* A standard normal that forgets itself in about six hours. */
    bool bursting;
    double memory, disk;
};

static double around(struct rng *rng, double value)
{
    return value * (0.8 + 0.4 * rng_uniform(rng));
}

/* One draw a statement: the order within an initialiser is the compiler's choice. */
static struct load load_start(struct habit habit, struct rng *rng)
{
    struct load load = {.habit = habit};
    load.habit.base = around(rng, habit.base);
    load.habit.wave = around(rng, habit.wave);
    load.habit.burst = around(rng, habit.burst);
    load.habit.afternoon = around(rng, habit.afternoon);
    load.peak_day = around(rng, 0.25) + 0.35;
    load.drift = rng_normal(rng);
    load.memory = load.habit.base;
    load.disk = around(rng, 0.35);
    return load;
}

/* Fills `use` with shares. Memory follows the CPU slowly, the network at once, and the disk fills up. */
static void load_step(struct load *load, size_t slot, struct rng *rng, double use[RESOURCE_COUNT])
{
    const struct habit *h = &load->habit;
    double day = (double)(slot % SLOTS_A_DAY) / SLOTS_A_DAY, kept = exp(-1.0 / (6 * SLOTS_AN_HOUR));
    load->drift = kept * load->drift + sqrt(1 - kept * kept) * rng_normal(rng);
    load->bursting = rng_uniform(rng) < (load->bursting ? 1 - 2.0 / SLOTS_AN_HOUR : 4.0 / SLOTS_A_DAY);
    double cpu = h->base + h->wave * (1 + cos(2 * M_PI * (day - load->peak_day))) / 2 +
                 h->burst * load->bursting + h->afternoon * (day >= 0.5 && day < 0.75) + 0.02 * load->drift +
                 0.015 * rng_normal(rng);
    load->memory += (cpu - load->memory) / 6;
    load->disk += 0.004 / SLOTS_A_DAY * (0.9 - load->disk);
    use[RESOURCE_CPU] = cpu;
    use[RESOURCE_MEMORY] = 0.15 + 0.6 * load->memory;
    use[RESOURCE_DISK] = load->disk;
    use[RESOURCE_NETWORK] = 0.3 * cpu + 0.01 * rng_normal(rng);
}

static void fill_slots(struct trace_node *node, size_t n_slots, struct habit habit, struct rng rng)
{
    struct load load = load_start(habit, &rng);
    for (size_t slot = 0; slot < n_slots; slot++) {
        double use[RESOURCE_COUNT];
        load_step(&load, slot, &rng, use);
        /* To a tenth of a percent, as monitoring gives it; that also keeps the file small. */
        EACH_RESOURCE (r)
            node->free[r][slot] =
                trace_free_amount(node->size.of[r], round(fmin(fmax(use[r], 0.01), 1) * 1000) / 10);
    }
}

static const struct habit *habit_of(const struct generator_plan *plan, size_t host)
{
    return &habits[host / plan->sites % LENGTH(habits)];
}

static struct trace_node describe(const struct generator_plan *plan, size_t host)
{
    size_t site = host % plan->sites, place = host / plan->sites;
    const struct model *m = &models[site % LENGTH(models)];
    struct trace_node node = {
        .labels = alloc_printf("generated=true,load=%s", habit_of(plan, host)->name),
        .gpus = place % 3 == 0 ? m->gpus : 0,
        .size = {{m->cores * 1000, m->memory_gib * GIB, m->disk_gib * GIB, m->gbit * 1000000000}},
    };
    TEXT_COPY(node.site, trace_site_name(site).text);
    TEXT_COPY(node.name, phrase_of("gen-%s%zu", node.site, place + 1).text);
    TEXT_COPY(node.gpu_type, node.gpus ? "generated-gpu" : "");
    return node;
}

int generator_make(const struct generator_plan *plan, struct trace *t, struct error *err)
{
    *t = (struct trace){0};
    if (plan->hosts < plan->sites)
        return error_set(err, "%" PRIu32 " sites need at least as many hosts, not %" PRIu32, plan->sites,
                         plan->hosts);
    if (plan->hosts > HOSTS_MAX)
        return error_set(err, "%" PRIu32 " hosts are too many; the most is %d", plan->hosts, HOSTS_MAX);
    *t =
        (struct trace){.slot_s = SLOT_S, .n_slots = (size_t)plan->days * SLOTS_A_DAY, .n_nodes = plan->hosts};
    t->nodes = alloc_array(t->n_nodes, sizeof *t->nodes);
    for (size_t i = 0; i < t->n_nodes; i++)
        t->nodes[i] = describe(plan, i);
    if (trace_make_slots(t, err) < 0) {
        trace_free(t);
        return -1;
    }
    for (size_t i = 0; i < t->n_nodes; i++)
        fill_slots(&t->nodes[i], t->n_slots, *habit_of(plan, i), (struct rng){hash_number(plan->seed, i)});
    return 0;
}
