/* harvest.c: `ogive-sim harvest`, which runs an endless bag of tasks on a trace's hosts. */
#include <math.h>
#include <stdio.h>

#include "common/api/json.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/harvest/when_idle.h"

struct bag_terms {
    int64_t work_ms, checkpoint_ms;
    uint64_t cpu;
};

static double idle_core_hours(const struct pool *p)
{
    double cores = 0;
    VEC_EACH (h, &p->hosts)
        for (int64_t slot = p->first_slot; slot < p->end_slot; slot++)
            cores += fmax(pool_free_cores(h, slot), 0);
    return cores * p->trace.slot_s * SECOND_MS / HOUR_MS;
}

/* A process that was cut off has wasted what it did after its last checkpoint. */
static struct harvest count_processes(const struct pool *p)
{
    struct harvest sum = {0};
    VEC_EACH (h, &p->hosts) {
        VEC_EACH (each, &h->machine->processes) {
            const struct process *process = *each;
            struct ending ending = process_ending(process);
            if (process_end_ms(process) > p->world->now_ms)
                continue;
            if (ending_is_success(&ending))
                sum.finished += process->computation.needed / HOUR_MS;
            else
                sum.wasted +=
                    (process_computed_ms(process, p->world->now_ms) - process->computation.saved) / HOUR_MS;
        }
    }
    return sum;
}

static int run_bag(struct pool *p, const struct bag_terms *terms, double idle, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    double tasks = 2 * idle * HOUR_MS / (double)terms->work_ms;
    VEC_EACH (h, &p->hosts)
        tasks += (double)h->node->size.of[RESOURCE_CPU] / 1000;
    if (tasks > ARRAY_MAX)
        return error_set(err, "that would take over %d tasks; give a longer --task, or fewer --hosts",
                         ARRAY_MAX);
    struct job job = pool_job(&arena, (uint32_t)tasks + 1, terms->work_ms, terms->cpu);
    TEXT_COPY(job.id, "bag");
    if (terms->checkpoint_ms) {
        job.invocation.files.checkpoint = (struct bytes){(const uint8_t *)"state", 5};
        job.invocation.files.checkpoint_ms = terms->checkpoint_ms;
    }
    const struct answer *a = pool_ask(p, "user", job.id, (struct query){.op = OP_SUBMIT, .submit.job = &job});
    if (a->outcome != OUTCOME_DONE)
        return error_set(err, "the bag was not taken: %s", a->text);
    while (pool_step(p))
        continue;
    pool_stop(p);
    return 0;
}

static json_t *json_harvest(struct harvest h, double idle)
{
    return json_pack("{s:o, s:o}", "finished", json_figure(h.finished / idle), "wasted",
                     json_figure(h.wasted / idle));
}

static void add_row(struct table *t, const char *name, struct harvest h, double idle)
{
    TABLE_ADD_TEXTS(t, name, phrase_of("%.3f", h.finished / idle).text,
                    phrase_of("%.3f", h.wasted / idle).text);
}

static void show(struct harvest theirs, struct harvest ours, double idle, bool json)
{
    if (json) {
        json_print(json_pack("{s:o, s:o}", "when_idle", json_harvest(theirs, idle), "ogive",
                             json_harvest(ours, idle)));
        return;
    }
    struct table table = table_start("POLICY >FINISHED >WASTED");
    add_row(&table, "when_idle", theirs, idle);
    add_row(&table, "ogive", ours, idle);
    table_print(&table);
    printf("\nThese are shares of the %.0f idle core-hours.\n", idle);
}

int cmd_harvest(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim harvest",
        .summary = "Runs the daemons in virtual time on a trace, with an endless bag of tasks, and shows how "
                   "much of the idle\nCPU went into tasks that finished. when_idle starts after 15 idle "
                   "minutes, and evicts when the owner is back.",
        .examples = "  ogive-sim harvest TRACE --task 8h\n  ogive-sim harvest TRACE --task 8h "
                    "--checkpoint-every 30m\n",
    };
    SCOPED(pool_close) struct pool pool = {0};
    struct bag_terms terms = {0};
    bool json = false;
    const struct option options[] = {
        {.more = pool_options(&pool)},
        {"--task", "DURATION", parse_period, &terms.work_ms, .help = "A task's time on one core",
         .fallback = "1h"},
        {"--checkpoint-every", "DURATION", parse_period, &terms.checkpoint_ms,
         .help = "Under both policies, tasks save their work this often and when they are stopped"},
        {"--cpu", "CORES", parse_cpu, &terms.cpu,
         .help = "What each task leases; by default it takes an idle core"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    if (pool_open(&pool, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    double idle = idle_core_hours(&pool);
    if (idle <= 0)
        return complain(STATUS_USAGE, "no host has any idle CPU in that stretch of %s", pool.folder);
    if (run_bag(&pool, &terms, idle, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    show(when_idle_harvest(&pool, terms.work_ms, terms.checkpoint_ms), count_processes(&pool), idle, json);
    return STATUS_DONE;
}
