/* Speeds are the paper's MIPS, and work its millions of instructions. It gives no watts, so those are ours.
 */
#include "sim/energy/data_center.h"

enum { CORES = 20, ACCELERATORS = 4 };
enum accelerator { GPU, MIC, FPGA, ACCELERATOR_KINDS };

static const struct {
    const char *name;
    struct label label;
    double speed, idle_watts, peak_watts;
} accelerators[ACCELERATOR_KINDS] = {
    [GPU] = {"gpu", {"gpu_type=gpu"}, 587505.34, 30, 250},
    [MIC] = {"mic", {"gpu_type=mic"}, 507494.40, 100, 225},
    [FPGA] = {"fpga", {"gpu_type=fpga"}, 295959.30, 25, 100},
};

/* Each pair is a range. Cores, gigabytes of memory and of disk are for each of its hosts. */
static const struct application {
    double work[2];
    int64_t hosts[2], cores[2];
    double memory[2], disk[2], rho;
    bool runs_on[ACCELERATOR_KINDS];
} applications[] = {
    {{1386228336.48, 5544913345.92}, {1, 16}, {4, 8}, {4, 8}, {20, 40}, 0.7, {[GPU] = 1, [MIC] = 1}},
    {{462076112.16, 2772456672.96}, {1, 8}, {8, 16}, {6, 10}, {10, 20}, 0.8, {[GPU] = 1, [FPGA] = 1}},
    {{693114168.24, 4158685009.44}, {1, 4}, {4, 8}, {4, 8}, {4, 8}, 0.65, {1, 1, 1}},
    {{2237788.20, 392963271.76}, {1, 8}, {12, 12}, {0.5, 8}, {10, 10}, 0.8, {[GPU] = 1}},
    {{14878487.26, 119027898.08}, {1, 8}, {1, 8}, {8, 8}, {10, 10}, 0.85, {[FPGA] = 1}},
    {{2202965.68, 17623725.44}, {1, 8}, {2, 8}, {0.5, 1}, {10, 10}, 0.55, {[MIC] = 1}},
    {{3125137.36, 25001098.88}, {1, 8}, {2, 8}, {0.5, 1}, {10, 10}, 0.6, {[MIC] = 1, [FPGA] = 1}},
    {{18545897.12, 148367176.96}, {1, 8}, {2, 8}, {0.8, 1.5}, {10, 10}, 0.8, {1, 1, 1}},
    {{17091794.24, 370917942.4}, {8, 10}, {4, 8}, {8, 10}, {10, 10}, 0.7, {[MIC] = 1}},
    {{693114168.24, 4990422011.32}, {8, 12}, {2, 6}, {4, 8}, {10, 20}, 0.7, {[GPU] = 1, [FPGA] = 1}},
};

static struct inventory server_with(enum accelerator a, uint32_t count)
{
    struct inventory server = {
        .total = {{CORES * UINT64_C(1000), UINT64_C(128000000000), UINT64_C(1024000000000)}},
        .gpus = count,
        .speed = 88000.80 / CORES,
        .hardware = {"", accelerators[a].speed, 100, 300, accelerators[a].idle_watts,
                     accelerators[a].peak_watts, false},
    };
    TEXT_COPY(server.gpu_type, count ? accelerators[a].name : "");
    TEXT_COPY(server.hardware.type, count ? "accelerated" : "plain");
    return server;
}

struct inventory paper_server(uint32_t gpus)
{
    return server_with(GPU, gpus);
}

void data_center_of_paper(struct data_center *e)
{
    *e = (struct data_center){0};
    VEC_PUSH(&e->kinds, (struct server_kind){paper_server(0), 1000});
    for (enum accelerator a = 0; a < ACCELERATOR_KINDS; a++)
        VEC_PUSH(&e->kinds, (struct server_kind){server_with(a, ACCELERATORS), 1000});
}

static double within(struct rng *rng, const double range[2])
{
    return range[0] + (range[1] - range[0]) * rng_uniform(rng);
}

void paper_draw(const struct data_center *e, struct rng *rng, struct energy_task *out)
{
    static const struct label plain = {"hardware_type=plain"};
    const struct application *app = &applications[rng_below(rng, LENGTH(applications))];
    out->work = within(rng, app->work);
    out->hosts = (uint32_t)rng_between(rng, app->hosts[0], app->hosts[1]);
    struct demand d = {0};
    d.amounts.of[RESOURCE_CPU] = (uint64_t)rng_between(rng, app->cores[0], app->cores[1]) * 1000;
    d.amounts.of[RESOURCE_MEMORY] = (uint64_t)(within(rng, app->memory) * 1e9);
    d.amounts.of[RESOURCE_DISK] = (uint64_t)(within(rng, app->disk) * 1e9);
    out->ways[0] = (struct implementation){.demand = d, .labels = &plain, .n_labels = !e->spills};
    out->n_ways = 1;
    d.gpus = 1;
    d.rho = app->rho;
    for (enum accelerator a = 0; a < ACCELERATOR_KINDS; a++)
        if (app->runs_on[a])
            out->ways[out->n_ways++] =
                (struct implementation){.demand = d, .labels = &accelerators[a].label, .n_labels = 1};
}
