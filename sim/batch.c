/* ogive-sim batch: every planner on one bag of tasks. */
#include <math.h>

#include "common/api/json.h"
#include "common/base/rng.h"
#include "common/method/batch/planner.h"
#include "common/os/args.h"
#include "common/os/clock.h"
#include "common/os/csv.h"
#include "common/os/table.h"
#include "sim/batch_trial.h"
#include "sim/commands.h"

/* Within these, no sum or quotient leaves a double's range. */
#define LEAST 1e-12
#define MOST 1e18

struct input {
    VEC(double) work;
    VEC(struct lane) lanes;
};

static int take_figure(struct csv_row *row, size_t column, const char *name, double least, double *out,
                       struct error *err)
{
    if (csv_number(row, column, out, err) < 0)
        return -1;
    if (*out > MOST || (*out < LEAST && *out != least))
        return error_set(err, "%s: %g is not from %g to %g", name, *out, LEAST, MOST);
    return 0;
}

static int take_task(struct csv_row *row, void *context, struct error *err)
{
    struct input *in = context;
    double work;
    if (take_figure(row, 0, "work", 0, &work, err) < 0)
        return -1;
    VEC_PUSH(&in->work, work);
    return in->work.n <= BAG_MAX ? 0 : error_set(err, "there are over %d tasks", BAG_MAX);
}

static int take_host(struct csv_row *row, void *context, struct error *err)
{
    struct input *in = context;
    struct lane lane;
    if (take_figure(row, 0, "speed", LEAST, &lane.speed, err) < 0 ||
        take_figure(row, 1, "bandwidth", LEAST, &lane.bandwidth, err) < 0)
        return -1;
    VEC_PUSH(&in->lanes, lane);
    return in->lanes.n <= BAG_MAX ? 0 : error_set(err, "there are over %d hosts", BAG_MAX);
}

struct settings {
    const char *tasks, *hosts, *trace;
    double error;
    uint32_t n_tasks, n_hosts;
    uint64_t seed;
    const struct planner *only;
    bool json;
};

static int read_or_draw(const struct settings *s, struct input *in, struct error *err)
{
    static const struct csv_column task_columns[] = {{"work", true, .unit = "s"}, {0}};
    static const struct csv_column host_columns[] = {
        {"speed", .required = true}, {"bandwidth", .required = true}, {0}};
    struct rng rng = {hash_number(0, s->seed)};
    if (s->n_tasks > BAG_MAX || s->n_hosts > BAG_MAX)
        return error_set(err, "there can be %d tasks, and as many hosts", BAG_MAX);
    if ((s->tasks && csv_read(s->tasks, task_columns, take_task, in, err) < 0) ||
        (s->hosts && csv_read(s->hosts, host_columns, take_host, in, err) < 0))
        return -1;
    while (!s->tasks && in->work.n < s->n_tasks)
        VEC_PUSH(&in->work, 1000 + 1000 * rng_uniform(&rng));
    while (!s->hosts && in->lanes.n < s->n_hosts) {
        double speed = 50 + 50 * rng_uniform(&rng);
        VEC_PUSH(&in->lanes, (struct lane){speed, 50 + 50 * rng_uniform(&rng)});
    }
    if (!in->work.n || !in->lanes.n)
        return error_set(err, "%s: it has no rows", in->work.n ? s->hosts : s->tasks);
    return 0;
}

/* The textbook rule, as a baseline: each task, from the longest, goes to the lane where it ends first. */
static struct thresholds plan_longest_first(const struct bag *bag, uint64_t seed, struct turn *plan)
{
    (void)seed;
    SCOPED_FREE uint32_t *order = bag_longest_first(bag);
    SCOPED_FREE double *queued = alloc_array(bag->n_lanes, sizeof *queued);
    for (size_t i = 0; i < bag->n_tasks; i++) {
        double work = bag->work[order[i]], soonest = INFINITY;
        for (uint32_t lane = 0; lane < bag->n_lanes; lane++) {
            double end = lane_end(&bag->lanes[lane], queued[lane], work);
            if (end < soonest) {
                soonest = end;
                plan[i] = (struct turn){.task = order[i], .lane = lane};
            }
        }
        queued[plan[i].lane] += work;
    }
    return (struct thresholds){0};
}

static bool has_too_many_pairs(const struct bag *bag)
{
    return (double)bag->n_tasks * (double)bag->n_lanes > 1e10;
}

static const struct planner longest_first = {"longest_first", plan_longest_first, has_too_many_pairs};

/* The usual way without a plan: whichever lane is free takes the longest task, and the fastest go first. */
static struct thresholds plan_work_queue(const struct bag *bag, uint64_t seed, struct turn *plan)
{
    (void)seed;
    SCOPED_FREE double *speeds = alloc_array(bag->n_lanes, sizeof *speeds);
    for (size_t i = 0; i < bag->n_lanes; i++)
        speeds[i] = bag->lanes[i].speed;
    SCOPED_FREE uint32_t *fastest = bag_longest_first(&(struct bag){.work = speeds, .n_tasks = bag->n_lanes});
    SCOPED_FREE uint32_t *order = bag_longest_first(bag);
    for (size_t i = 0; i < bag->n_tasks; i++)
        plan[i] = (struct turn){order[i], fastest[i < bag->n_lanes ? i : 0], i >= bag->n_lanes};
    dispatcher_replay(bag, plan, (struct dispatch_rule){0}, NULL, NULL, plan);
    return (struct thresholds){0};
}

static const struct planner work_queue = {"work_queue", plan_work_queue, NULL};
static const struct planner *const baselines[] = {&work_queue, &longest_first};

static int parse_method(const char *text, void *out, struct error *err)
{
    for (size_t i = 0; i < LENGTH(baselines); i++) {
        *(const struct planner **)out = baselines[i];
        if (text_equal(text, baselines[i]->name))
            return 0;
    }
    return parse_planner(text, out, err);
}

static json_t *json_method(const struct bag *bag, const struct turn *plan, struct plan_figures f,
                           struct batch_outcome ran, double seconds)
{
    json_t *turns = json_array();
    for (size_t i = 0; i < bag->n_tasks; i++)
        json_array_append_new(turns, json_pack("[I, I]", (json_int_t)plan[i].task, (json_int_t)plan[i].lane));
    return json_pack("{s:o, s:o, s:o, s:o, s:{s:o, s:o, s:o}, s:o}", "makespan", json_figure(f.makespan),
                     "seconds", json_figure(seconds), "speedup", json_figure(f.speedup), "utilisation",
                     json_figure(f.utilisation), "ran", "fixed", json_figure(ran.fixed), "pooled",
                     json_figure(ran.pooled), "helping", json_figure(ran.helping), "plan", turns);
}

static void compare(const struct settings *s, const struct bag *bag, const struct batch_trial *trial)
{
    SCOPED_FREE struct turn *plan = alloc_array(bag->n_tasks, sizeof *plan);
    double bound = bag_lower_bound(bag);
    json_auto_t *methods = json_object();
    struct table t =
        s->json
            ? (struct table){0}
            : table_start(
                  "METHOD >MAKESPAN >OVER-BOUND >SPEEDUP >UTILISATION >PLANNING >RAN-FIXED >POOLED >HELPING");
    for (size_t i = 0; i < LENGTH(baselines) + PLANNER_COUNT; i++) {
        const struct planner *p = i < LENGTH(baselines) ? baselines[i] : planners[i - LENGTH(baselines)];
        if (s->only && s->only != p)
            continue;
        if (!s->only && p->is_too_slow && p->is_too_slow(bag)) {
            complain(STATUS_DONE, "%s would take too long, and is left out; --only %s runs it", p->name,
                     p->name);
            continue;
        }
        double started = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
        struct thresholds thresholds = p->plan(bag, s->seed, plan);
        double seconds = clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - started;
        struct plan_figures f = plan_measure(bag, plan, NULL);
        struct batch_outcome ran = batch_trial_run(trial, bag, plan, thresholds);
        if (s->json) {
            json_object_set_new(methods, p->name, json_method(bag, plan, f, ran, seconds));
            continue;
        }
        table_add(&t, "%s", p->name);
        table_add(&t, "%.2f", f.makespan);
        table_add(&t, "%.1f%%", bound > 0 ? 100 * (f.makespan / bound - 1) : 0);
        table_add(&t, "%.1f", f.speedup);
        table_add(&t, "%.1f%%", 100 * f.utilisation);
        table_add(&t, "%.1f ms", 1000 * seconds);
        table_add(&t, "%.2f", ran.fixed);
        table_add(&t, "%.2f", ran.pooled);
        table_add(&t, "%.2f", ran.helping);
    }
    if (s->json)
        json_print(json_pack("{s:O, s:o}", "methods", methods, "lower_bound", json_figure(bound)));
    else
        table_print(&t);
}

int cmd_batch(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim batch",
        "Plans a bag of tasks with each method. Without a file, tasks and hosts are drawn from the batch "
        "paper's\n"
        "ranges: work from 1000 to 2000, and speed and bandwidth from 50 to 100.\n"
        "Each plan is then run: fixed, with its thresholds on live load, and with lanes that help each "
        "other.",
        "  ogive-sim batch\n  ogive-sim batch --tasks tasks.csv --hosts hosts.csv --json\n",
    };
    struct settings s = {0};
    const struct option options[] = {
        {"--tasks", "FILE", parse_text, &s.tasks, .help = "CSV with the column work"},
        {"--hosts", "FILE", parse_text, &s.hosts,
         .help = "CSV with speed and bandwidth, both in work a second"},
        {"--draw-tasks", "N", parse_count, &s.n_tasks, "How many, without --tasks", .fallback = "3000"},
        {"--draw-hosts", "N", parse_count, &s.n_hosts, "How many, without --hosts", .fallback = "1000"},
        {"--only", "METHOD", parse_method, &s.only,
         .help = "work_queue, longest_first, minmin, minmin_sorted, morc or ogive"},
        {"--error", "SHARE", parse_share, &s.error,
         "How far real work is from its estimate: the deviation of the logarithm", .fallback = "0"},
        {"--trace", "TRACE", parse_text, &s.trace,
         .help = "Its nodes' owners slow the hosts down; times are then minutes"},
        {"--seed", "N", parse_u64, &s.seed, "Fixes the result", .fallback = "1"},
        {"--json", .out = &s.json, .help = "Print JSON, with each plan as [task, host] in order, from 0"},
        {0},
    };
    int status = STATUS_DONE;
    args_take(&usage, options, argc, argv);
    struct input in = {0};
    struct error err;
    SCOPED(trace_free) struct trace trace = {0};
    if (read_or_draw(&s, &in, &err) < 0 || (s.trace && trace_read(s.trace, &trace, &err) < 0))
        status = complain(STATUS_USAGE, "%s", err.text);
    else
        compare(&s, &(struct bag){in.work.items, in.work.n, in.lanes.items, in.lanes.n},
                &(struct batch_trial){s.error, s.trace ? &trace : NULL, s.seed});
    VEC_FREE(&in.work);
    VEC_FREE(&in.lanes);
    return status;
}
