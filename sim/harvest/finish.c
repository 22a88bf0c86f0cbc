/* finish.c: `ogive-sim finish`, which asks a trace's hosts for one promise after another, and sees how they
 * go. */
#include <math.h>
#include <stdio.h>

#include "common/api/json.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/harvest/pool.h"

struct outcomes {
    uint32_t refused, met;
    VEC(double) promised, likely; /* Over the true time, for each promise. */
};

struct trial {
    struct pool pool;
    struct rng rng;
    bool rivals, verbose, goes_on;
    struct outcomes outcomes;
};

static void run_for(struct trial *t, int64_t for_ms)
{
    for (int64_t until_ms = t->pool.world->now_ms + for_ms; t->goes_on && t->pool.world->now_ms < until_ms;)
        t->goes_on = pool_step(&t->pool);
}

/* It would keep the hosts busy for two to ten hours if they were idle, with tasks of 10 minutes to an hour.
 */
static struct job draw_bag(struct trial *t, struct arena *arena, double times)
{
    double cores = 0;
    VEC_EACH (h, &t->pool.hosts)
        cores += (double)h->node->size.of[RESOURCE_CPU] / 1000;
    uint64_t cpu = cores / (double)t->pool.hosts.n >= 8 ? 2000 : 1000;
    int64_t run_ms = rng_between(&t->rng, 10 * MINUTE_MS, HOUR_MS);
    double tasks = times * cores * 1000 / (double)cpu *
                   (double)rng_between(&t->rng, 2 * HOUR_MS, 10 * HOUR_MS) / (double)run_ms;
    return pool_job(arena, (uint32_t)fmin(tasks + 1, ARRAY_MAX), run_ms * (int64_t)cpu / 1000, cpu);
}

static const struct answer *submit(struct trial *t, const char *user, const char *id, struct job job)
{
    TEXT_COPY(job.id, id);
    return pool_ask(&t->pool, user, id, (struct query){.op = OP_SUBMIT, .submit.job = &job});
}

/* The asker's latest job, or NULL if the trace ends first. */
static const struct job *await_end(struct trial *t)
{
    for (;; run_for(t, HOUR_MS / 2)) {
        const struct answer *a = pool_ask(&t->pool, "asker", "", (struct query){.op = OP_JOBS});
        if (a->jobs.n_rows && job_has_ended(a->jobs.rows->state))
            return a->jobs.rows;
        if (!t->goes_on)
            return NULL;
    }
}

static void score(struct trial *t, const struct job *asked, const struct job *ended)
{
    struct outcomes *o = &t->outcomes;
    const struct eta *eta = &asked->queue_status.eta;
    double took_ms = ended ? (double)(ended->ended_wall_ms - asked->submitted_wall_ms) : INFINITY;
    if (!ended && WORLD_EPOCH_MS + t->pool.world->now_ms < asked->submitted_wall_ms + eta->promised_ms)
        return;
    o->met += ended && ended->state == JOB_DONE && took_ms <= (double)eta->promised_ms;
    VEC_PUSH(&o->promised, (double)eta->promised_ms / took_ms);
    VEC_PUSH(&o->likely, (double)eta->likely_ms / took_ms);
    if (t->verbose)
        fprintf(stderr, "at %6.1fh, %5u tasks of %3.0fm: likely %5.2fh, promised %5.2fh, took %5.2fh\n",
                (double)(asked->submitted_wall_ms - WORLD_EPOCH_MS) / HOUR_MS, asked->array,
                (double)job_run_ms(asked, asked->queue.work_ms) / MINUTE_MS, (double)eta->likely_ms / HOUR_MS,
                (double)eta->promised_ms / HOUR_MS, took_ms / HOUR_MS);
}

static void try_one(struct trial *t, uint32_t number)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct phrase id = phrase_of("bag%u", number);
    struct job job = draw_bag(t, &arena, 1);
    job.queue.by_ms = PROMISE_MAX_MS;
    const struct answer *a = submit(t, "asker", id.text, job);
    if (!a->jobs.n_rows) {
        t->outcomes.refused++;
        return;
    }
    struct job rival = draw_bag(t, &arena, 2);
    if (t->rivals)
        submit(t, "rival", id.text, rival);
    score(t, a->jobs.rows, await_end(t));
    if (t->rivals)
        pool_ask(&t->pool, "rival", id.text, (struct query){.op = OP_CANCEL});
}

static double median(double *values, size_t n)
{
    sort(values, n, sizeof *values, compare_doubles);
    return n ? (values[(n - 1) / 2] + values[n / 2]) / 2 : NAN;
}

static void show(struct outcomes *o, bool json)
{
    size_t n = o->promised.n;
    double met = n ? (double)o->met / (double)n : NAN;
    double promised = median(o->promised.items, n), likely = median(o->likely.items, n);
    if (json)
        json_print(json_pack("{s:I, s:I, s:o, s:o, s:o}", "promises", (json_int_t)n, "refused",
                             (json_int_t)o->refused, "met", json_figure(met), "promised",
                             json_figure(promised), "likely", json_figure(likely)));
    else if (n)
        printf("%u of %zu promises were met, and %u refused. At the median, the promised time was %.2f times "
               "the "
               "true one,\nand the likely time %.2f times.\n",
               o->met, n, o->refused, promised, likely);
    else
        printf("No promise came due, and %u were refused.\n", o->refused);
}

int cmd_finish(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim finish",
        .summary =
            "Runs the daemons in virtual time on a trace, submits one bag after another with --by, and "
            "sets the promised\ntimes beside the true ones.",
        .examples = "  ogive-sim finish TRACE --rivals\n",
    };
    struct trial t = {.goes_on = true};
    bool json = false;
    const struct option options[] = {
        {.more = pool_options(&t.pool)},
        {"--rivals", .out = &t.rivals, .help = "Another user submits twice as much just after each"},
        {"--verbose", .out = &t.verbose, .help = "Show each promise"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    int status = pool_open(&t.pool, &err) < 0 ? complain(STATUS_USAGE, "%s", err.text) : STATUS_DONE;
    t.rng = (struct rng){t.pool.seed};
    for (uint32_t number = 0; status == STATUS_DONE && t.goes_on; number++) {
        try_one(&t, number);
        run_for(&t, rng_between(&t.rng, 10 * MINUTE_MS, 2 * HOUR_MS));
    }
    if (status == STATUS_DONE)
        show(&t.outcomes, json);
    VEC_FREE(&t.outcomes.promised);
    VEC_FREE(&t.outcomes.likely);
    pool_close(&t.pool);
    return status;
}
