/* `ogive-sim deadline`: the choosers and their baselines on the same tasks. */
#include <math.h>

#include "common/api/json.h"
#include "common/daemon/shell/weights.h"
#include "common/os/args.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/deadline/scene.h"

struct method {
    const char *name;
    const struct chooser *chooser;
    struct method_score sum;
    double deviation, seconds;
};

struct comparison {
    struct method methods[6];
    uint32_t seeds;
    size_t nodes, sites, tasks;
    double reference_phi;
};

static void add_scene(struct comparison *c, const struct scene *s, const struct learned *learned,
                      uint64_t seed)
{
    c->nodes = s->topology.nodes.n;
    c->sites = s->topology.schedulers.n;
    c->tasks += s->tasks.n;
    struct episode e = episode_reference(s);
    c->reference_phi += referee_rule(s, &e).phi;
    episode_free(&e);
    for (struct method *m = c->methods; m != c->methods + LENGTH(c->methods); m++) {
        e = episode_play(s, m->chooser, learned, &(struct rng){seed}, NULL);
        struct method_score r = referee_rule(s, &e);
        m->sum.phi += r.phi;
        m->deviation += sqrt(r.phi / (2 * (double)c->nodes));
        m->sum.unscheduled += r.unscheduled;
        m->sum.missed += r.missed;
        m->sum.missed_within_quote += r.missed_within_quote;
        m->sum.overbooked += r.overbooked;
        m->seconds += e.seconds;
        episode_free(&e);
    }
}

static double decision_ms(const struct comparison *c, const struct method *m)
{
    return 1000 * m->seconds / (double)GREATER(c->tasks, 1);
}

static void print_json(const struct comparison *c)
{
    json_t *methods = json_object();
    for (const struct method *m = c->methods; m != c->methods + LENGTH(c->methods); m++)
        json_object_set_new(
            methods, m->name,
            json_pack("{s:o, s:o, s:I, s:I, s:o, s:I, s:I}", "phi", json_figure(m->sum.phi / c->seeds),
                      "deviation", json_figure(m->deviation / c->seeds), "unscheduled",
                      (json_int_t)m->sum.unscheduled, "missed", (json_int_t)m->sum.missed, "decision_ms",
                      json_figure(decision_ms(c, m)), "missed_within_quote",
                      (json_int_t)m->sum.missed_within_quote, "overbooked", (json_int_t)m->sum.overbooked));
    json_print(json_pack("{s:o, s:I, s:I, s:I, s:I, s:o}", "methods", methods, "nodes", (json_int_t)c->nodes,
                         "sites", (json_int_t)c->sites, "seeds", (json_int_t)c->seeds, "tasks",
                         (json_int_t)c->tasks, "reference_phi", json_figure(c->reference_phi / c->seeds)));
}

static void print_text(const struct comparison *c)
{
    printf("%zu hosts in %zu site%s, and %zu tasks over %u seed%s. The schedule that they were cut from has "
           "phi %.4f.\n",
           c->nodes, c->sites, plural(c->sites), c->tasks, c->seeds, plural(c->seeds),
           c->reference_phi / c->seeds);
    struct table t = table_start("METHOD POLICY >DEVIATION >PHI >UNSCHEDULED >MISSED >OVERBOOKED >DECISION");
    for (const struct method *m = c->methods; m != c->methods + LENGTH(c->methods); m++) {
        TABLE_ADD_TEXTS(&t, m->name, chooser_named(m->chooser->name) ? m->chooser->name : "-");
        table_add(&t, "%.2f%%", 100 * m->deviation / c->seeds);
        table_add(&t, "%.4f", m->sum.phi / c->seeds);
        table_add(&t, "%zu", m->sum.unscheduled);
        table_add(&t, "%zu", m->sum.missed);
        table_add(&t, "%zu", m->sum.overbooked);
        table_add(&t, "%.3f ms", decision_ms(c, m));
    }
    table_print(&t);
}

static int compare(struct comparison *c, struct scene_plan plan, const struct learned *learned,
                   struct error *err)
{
    if (plan.seed >= TRAINING_SEEDS - c->seeds)
        return error_set(err, "seeds from 2^63 up are kept for training");
    if (plan.load <= 0 || plan.availability <= 0)
        return error_set(err, "--load and --availability must be above 0");
    if (plan.tasks > 10000000)
        return error_set(err, "--tasks is at most 10000000");
    int result = 0;
    for (uint32_t i = 0; i < c->seeds && result == 0; i++, plan.seed++) {
        SCOPED(scene_free) struct scene s;
        result = scene_make(&s, &plan, err);
        if (result == 0)
            add_scene(c, &s, learned, plan.seed);
    }
    return result;
}

int cmd_deadline(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim deadline",
        "Places a stream of tasks with deadlines on a network by each policy, and runs them. The deviation\n"
        "of hosts' CPU and memory use from their mean, and phi, its sum of squares, are means over the "
        "seeds;\n"
        "counts are sums.",
        "  ogive-sim deadline --topology caveman56 --seeds 5\n  ogive-sim deadline --trace TRACE --json\n",
    };
    struct scene_plan plan = {0};
    struct comparison c = {.methods = {{.name = "random", &chooser_random},
                                       {.name = "ring_greedy", &chooser_greedy},
                                       {.name = "ring_informed", &chooser_ring_informed},
                                       {.name = "least_loaded", &chooser_least_loaded},
                                       {.name = "ppo", &chooser_learned},
                                       {.name = "ogive", chooser_named("")}}};
    const char *folder = NULL, *weights = NULL;
    bool json = false;
    const struct option options[] = {
        {"--topology", "NAME", parse_text, &plan.topology,
         "sym16, caveman56, caveman625, or a CSV file of a,b,mbit_s", .fallback = "sym16"},
        {"--sites", "N", parse_count, &plan.sites,
         .help = "By default the paper's, and for a file the root of its nodes"},
        {"--tasks", "N", parse_count, &plan.tasks,
         .help = "About so many for each seed; by default 30 a host, or 120 on a trace"},
        {"--load", "SHARE", parse_share, &plan.load, "Of the schedule that the tasks are cut from",
         .fallback = "0.9"},
        {"--trace", "TRACE", parse_text, &folder,
         .help = "Draw the hosts from it: they admit on quotes, and run on what was free"},
        {"--from", "TIME", parse_duration, &plan.from_ms, "The earliest start in the trace",
         .fallback = "7d"},
        {"--availability", "SHARE", parse_share, &plan.availability, "Of the quotes", .fallback = "95%"},
        {"--weights", "FILE", parse_text, &weights, .help = "For ppo, in place of those that are built in"},
        {"--seed", "N", parse_u64, &plan.seed, "The first; the others count up", .fallback = "1"},
        {"--seeds", "N", parse_count, &c.seeds, "How many", .fallback = "1"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    SCOPED(trace_free) struct trace trace = {0};
    plan.trace = folder ? &trace : NULL;
    SCOPED(arena_free) struct arena arena = {0};
    const char *text;
    struct learned *learned =
        weights_read(weights, &arena, &text, &err) < 0 ? NULL : learned_load(text, &err);
    bool done = learned && (!folder || trace_read(folder, &trace, &err) == 0) &&
                compare(&c, plan, learned, &err) == 0;
    learned_destroy(learned);
    if (!done)
        return complain(STATUS_USAGE, "%s", err.text);
    (json ? print_json : print_text)(&c);
    return STATUS_DONE;
}
