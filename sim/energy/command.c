#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/api/json.h"
#include "common/os/args.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/energy/day.h"

enum { SERVERS_MAX = 1000000, DAY_TASKS_MAX = 200000000 };

struct energy_load {
    const char *name;
    double times_heavy;
};

struct comparison {
    const struct energy_load *load;
    const char *pods, *nodes;
    uint32_t servers;
    int64_t for_ms;
    struct day day;
    bool spill, json;
    struct day_result results[ENERGY_METHODS];
};

static int parse_load(const char *text, void *out, struct error *err)
{
    static const struct energy_load loads[] = {{"light", 0.25}, {"heavy", 1}, {"overload", 2}};
    for (size_t i = 0; i < LENGTH(loads); i++) {
        if (text_equal(text, loads[i].name)) {
            *(const struct energy_load **)out = &loads[i];
            return 0;
        }
    }
    return error_set(err, "'%s' is not a load; choose light, heavy or overload", text);
}

static double per_task(const struct day_result *r, double kwh)
{
    return r->accepted ? kwh / (double)r->accepted : NAN;
}

static double kwh_of(const struct day_result *r)
{
    return r->idle_kwh + r->busy_kwh;
}

/* The share of energy a task that a method saves beside the better of the first fits. */
static double saved(const struct comparison *c, const struct day_result *r)
{
    double least = NAN;
    for (size_t i = 0; i < ENERGY_METHODS; i++)
        if (!energy_methods[i].policy)
            least = fmin(least, per_task(&c->results[i], kwh_of(&c->results[i])));
    return 1 - per_task(r, kwh_of(r)) / least;
}

static void print_json(const struct comparison *c)
{
    json_t *methods = json_object();
    for (size_t i = 0; i < ENERGY_METHODS; i++) {
        const struct day_result *r = &c->results[i];
        json_object_set_new(methods, energy_methods[i].name,
                            json_pack("{s:I, s:o, s:o, s:I, s:o, s:o, s:o}", "accepted",
                                      (json_int_t)r->accepted, "kwh_per_task",
                                      json_figure(per_task(r, kwh_of(r))), "accepted_share",
                                      json_figure((double)r->accepted / (double)r->tasks), "accelerated",
                                      (json_int_t)r->accelerated, "kwh", json_figure(kwh_of(r)), "idle_kwh",
                                      json_figure(r->idle_kwh), "saved", json_figure(saved(c, r))));
    }
    json_print(json_pack("{s:s?, s:I, s:o, s:o, s:I, s:o}", "load", c->load ? c->load->name : NULL, "servers",
                         (json_int_t)c->servers, "seconds", json_figure(c->day.seconds), "tasks_per_s",
                         json_figure(c->day.tasks_per_s), "tasks", (json_int_t)c->results[0].tasks, "methods",
                         methods));
}

static void add_figure(struct table *t, double value, int places, const char *unit)
{
    table_add(t, "%s", isfinite(value) ? phrase_of("%.*f%s", places, value, unit).text : "-");
}

static void print_text(const struct comparison *c)
{
    const struct day_result *first = c->results;
    printf("%" PRIu64 " tasks in %s on %u servers%s.\n\n", first->tasks, format_duration(c->for_ms).text,
           c->servers, c->load ? phrase_of(" (%s)", c->load->name).text : "");
    struct table t = table_start("METHOD >ACCEPTED >SHARE >KWH >KWH-PER-TASK >ABOVE-IDLE >SAVED");
    for (size_t i = 0; i < ENERGY_METHODS; i++) {
        const struct day_result *r = &c->results[i];
        table_add(&t, "%s", energy_methods[i].name);
        table_add(&t, "%" PRIu64, r->accepted);
        add_figure(&t, 100 * (double)r->accepted / (double)r->tasks, 1, "%");
        add_figure(&t, kwh_of(r), 0, "");
        add_figure(&t, per_task(r, kwh_of(r)), 4, "");
        add_figure(&t, per_task(r, r->busy_kwh), 4, "");
        add_figure(&t, 100 * saved(c, r), 1, "%");
    }
    table_print(&t);
    printf("\nThe saving is beside the better of the two first fits.\n");
}

static int compare(struct comparison *c, const struct data_center *e, struct error *err)
{
    if (c->load && day_find_heavy(e, &c->day, err) < 0)
        return -1;
    c->day.tasks_per_s *= c->load ? c->load->times_heavy : 1;
    if (c->day.tasks_per_s * c->day.seconds > DAY_TASKS_MAX)
        return error_set(err, "that is over %d tasks; lower --rate, --servers or --for", DAY_TASKS_MAX);
    for (size_t i = 0; i < ENERGY_METHODS; i++)
        c->results[i] = day_run(e, &energy_methods[i], c->day);
    (c->json ? print_json : print_text)(c);
    return 0;
}

static int run(struct comparison *c, struct error *err)
{
    if (!c->pods != !c->nodes)
        return error_set(err, "give --pods and --nodes together");
    if (c->load && c->day.tasks_per_s > 0)
        return error_set(err, "give --load or --rate, not both");
    if (c->servers > SERVERS_MAX || c->for_ms > 365 * DAY_MS)
        return error_set(err, "give at most %d servers, and at most a year", SERVERS_MAX);
    if (!c->load && c->day.tasks_per_s == 0)
        parse_load("heavy", &c->load, err);
    SCOPED(data_center_free) struct data_center whole;
    int result = 0;
    if (c->pods)
        result = data_center_read(&whole, c->pods, c->nodes, err);
    else
        data_center_of_paper(&whole);
    whole.spills = c->spill;
    c->servers = c->servers ? c->servers : (uint32_t)data_center_servers(&whole);
    c->day.seconds = (double)c->for_ms / SECOND_MS;
    struct data_center scaled = data_center_scaled(&whole, c->servers);
    result = result < 0 ? -1 : compare(c, &scaled, err);
    VEC_FREE(&scaled.kinds);
    return result;
}

int cmd_energy(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim energy",
        "Gives one stream of tasks to first fit, to the Suitability Index and to the policy energy, and "
        "compares\n"
        "the energy for each accepted task, idle servers included. The hardware and tasks are those of\n"
        "Giannoutakis et al. (2021), or else recorded ones.",
        "  ogive-sim energy --load heavy --servers 100000\n  ogive-sim energy --pods pods.csv --nodes "
        "nodes.csv\n",
    };
    struct comparison c = {0};
    const struct option options[] = {
        {"--load", "NAME", parse_load, &c.load,
         .help =
             "heavy (the default), at which first fit accepts 80%; light, a quarter of it; overload, twice"},
        {"--rate", "N", parse_figure, &c.day.tasks_per_s, .help = "Tasks a second, in place of --load"},
        {"--servers", "N", parse_count, &c.servers,
         .help = "In the same mix (default 4000, or as in --nodes)"},
        {"--for", "TIME", parse_period, &c.for_ms, "How long tasks come", .fallback = "1d"},
        {"--pods", "FILE", parse_text, &c.pods,
         .help = "Draw tasks from this CSV: duration,cpu_cores,mem_gib,gpus"},
        {"--nodes", "FILE", parse_text, &c.nodes,
         .help = "Their servers: cpu_cores,mem_gib,gpus[,gpu_model]"},
        {"--spill", .out = &c.spill, .help = "Let implementations without accelerators run on any server"},
        {"--seed", "N", parse_u64, &c.day.seed, "Of the tasks", .fallback = "1"},
        {"--json", .out = &c.json, .help = "Print JSON"},
        {0},
    };
    struct error err;
    args_take(&usage, options, argc, argv);
    return run(&c, &err) < 0 ? complain(STATUS_USAGE, "%s", err.text) : STATUS_DONE;
}
