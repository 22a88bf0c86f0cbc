#include "cnagent/core/launch.h"

#include <inttypes.h>
#include <string.h>

/* Libraries start a thread for each of the host's cores unless they are told otherwise. */
static const char *const thread_variables[] = {
    "OMP_NUM_THREADS",     "MKL_NUM_THREADS",   "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "JULIA_NUM_THREADS",    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",  "GOMAXPROCS",        "PYTHON_CPU_COUNT",     "LOKY_MAX_CPU_COUNT"};

struct words {
    const char **items;
    size_t n, capacity;
    struct arena *arena;
};

static const char *text_of(struct bytes word, struct arena *arena)
{
    char *text = arena_array(arena, word.size + 1, 1);
    return word.size ? memcpy(text, word.data, word.size) : text;
}

/* A later value replaces an earlier one. */
static void set_variable(struct words *w, const char *text)
{
    size_t i = 0;
    while (i < w->n && strncmp(w->items[i], text, strcspn(text, "=") + 1) != 0)
        i++;
    if (i == w->n)
        VEC_PUSH(w, text);
    w->items[i] = text;
}

static void set_own(struct words *w, const char *key, const char *value)
{
    SCOPED(buf_free) struct buf text = {0};
    buf_printf(&text, "%s=%s", key, value);
    set_variable(w, text_of(bytes_of(&text), w->arena));
}

static void set_number(struct words *w, const char *key, uint64_t value)
{
    set_own(w, key, phrase_of("%" PRIu64, value).text);
}

/* Several of these outrank OMP_NUM_THREADS, so a number that the user gives for that one goes for all. */
static void set_threads(struct words *w, const struct invocation *v, uint64_t millicores)
{
    static const char key[] = "OMP_NUM_THREADS=";
    uint64_t threads = (millicores + 999) / 1000;
    for (size_t i = 0; i < v->n_environment; i++)
        if (v->environment[i].size >= sizeof key && memcmp(v->environment[i].data, key, strlen(key)) == 0)
            threads = strtoull(text_of(v->environment[i], w->arena) + strlen(key), NULL, 10);
    for (size_t i = 0; millicores && threads && i < LENGTH(thread_variables); i++)
        set_number(w, thread_variables[i], threads);
}

static void set_lists(struct words *w, const struct query *q, uint64_t gpu_mask)
{
    SCOPED(buf_free) struct buf hosts = {0}, gpus = {0};
    for (size_t i = 0; i < q->tend.n_members; i++) {
        buf_separate(&hosts, ",");
        buf_printf(&hosts, "%s", q->tend.members[i].host);
    }
    for (unsigned gpu = 0; gpu < GPUS_MAX; gpu++) {
        if (gpu_mask >> gpu & 1) {
            buf_separate(&gpus, ",");
            buf_printf(&gpus, "%u", gpu);
        }
    }
    set_own(w, "OGIVE_HOSTS", buf_text(&hosts));
    set_own(w, "OGIVE_GPUS", buf_text(&gpus));
    set_own(w, "CUDA_VISIBLE_DEVICES", buf_text(&gpus));
}

/* Each task of an array has a job id of its own in Slurm, and scripts name their files after it. */
static void set_slurms(struct words *w, const struct job *job, const struct run *run,
                       const struct lease *lease)
{
    const struct amounts *has = &lease->demand.amounts;
    struct phrase id = job->array ? phrase_of("%s_%u", run->job, run->index) : phrase_of("%s", run->job);
    struct phrase cores = phrase_of("%" PRIu64, GREATER((has->of[RESOURCE_CPU] + 999) / 1000, 1));
    const char *const texts[][2] = {{"SLURM_JOB_ID", id.text},
                                    {"SLURM_JOBID", id.text},
                                    {"SLURM_CLUSTER_NAME", run->place.site},
                                    {"SLURM_JOB_NODELIST", run->place.host},
                                    {"SLURM_NODELIST", run->place.host},
                                    {"SLURMD_NODENAME", run->place.host},
                                    {"SLURM_CPUS_ON_NODE", cores.text},
                                    {"SLURM_JOB_CPUS_PER_NODE", cores.text},
                                    {"SLURM_LOCALID", "0"},
                                    {"SLURM_SUBMIT_DIR", WORKING_FOLDER}};
    for (size_t i = 0; i < LENGTH(texts); i++)
        set_own(w, texts[i][0], texts[i][1]);
    set_number(w, "SLURM_JOB_NUM_NODES", run->ticket.count);
    set_number(w, "SLURM_NNODES", run->ticket.count);
    set_number(w, "SLURM_PROCID", run->rank);
    set_number(w, "SLURM_NODEID", run->rank);
    set_number(w, "SLURM_MEM_PER_NODE", has->of[RESOURCE_MEMORY] / MIB);
    if (lease->demand.gpus)
        set_number(w, "SLURM_GPUS_ON_NODE", lease->demand.gpus);
    if (run->round)
        set_number(w, "SLURM_RESTART_COUNT", run->round);
    if (job->array) {
        set_own(w, "SLURM_ARRAY_JOB_ID", run->job);
        set_number(w, "SLURM_ARRAY_TASK_ID", run->index);
    }
}

static const char *const *environment_of(const struct query *q, const struct run *run,
                                         const struct lease *lease, struct arena *arena)
{
    const struct invocation *v = &q->tend.job->invocation;
    struct words w = {.arena = arena};
    set_threads(&w, v, lease->demand.amounts.of[RESOURCE_CPU]);
    if (v->slurm_variables)
        set_slurms(&w, q->tend.job, run, lease);
    for (size_t i = 0; i < v->n_environment; i++)
        set_variable(&w, text_of(v->environment[i], arena));
    set_own(&w, "OGIVE_JOB_ID", run->job);
    set_own(&w, "OGIVE_SITE", run->place.site);
    set_own(&w, "OGIVE_HOST", run->place.host);
    set_number(&w, "OGIVE_RANK", run->rank);
    set_number(&w, "OGIVE_COUNT", run->ticket.count);
    set_number(&w, "OGIVE_ROUND", run->round);
    if (q->tend.job->array)
        set_number(&w, "OGIVE_ARRAY_INDEX", run->index);
    set_own(&w, "OGIVE_CPU", phrase_of("%g", (double)lease->demand.amounts.of[RESOURCE_CPU] / 1000).text);
    set_number(&w, "OGIVE_MEMORY", lease->demand.amounts.of[RESOURCE_MEMORY]);
    set_lists(&w, q, lease->place.gpu_mask);
    VEC_PUSH(&w, NULL);
    const char *const *all = arena_copy(arena, w.items, w.n * sizeof *w.items);
    VEC_FREE(&w);
    return all;
}

static struct bytes encoded(struct agent *a, struct record record)
{
    SCOPED(buf_free) struct buf bytes = {0};
    wire_encode_record(&record, &bytes);
    return (struct bytes){arena_copy(&a->host.node->effects.arena, bytes.data, bytes.size), bytes.size};
}

static struct files_order files_of(const struct tend_query *tend, struct arena *arena)
{
    const struct job_files *files = &tend->job->invocation.files;
    const char **outputs = arena_array(arena, files->n_outputs + 1, sizeof *outputs);
    for (size_t i = 0; i < files->n_outputs; i++)
        outputs[i] = text_of(files->outputs[i], arena);
    return (struct files_order){.collects = tend->files.collects,
                                .inputs = files->inputs,
                                .step_inputs = tend->files.step_inputs,
                                .restored = tend->files.checkpoint,
                                .outputs = outputs,
                                .checkpoint =
                                    files->checkpoint.size ? text_of(files->checkpoint, arena) : NULL};
}

void launch_order(struct agent *a, const struct hosted_run *r, const struct entry *lease)
{
    const struct query *q = r->launch->m.query;
    const struct invocation *v = &q->tend.job->invocation;
    const struct run *run = &r->record.run;
    struct arena *arena = &a->host.node->effects.arena;
    const char **arguments = arena_array(arena, v->n_arguments + 1, sizeof *arguments);
    for (size_t i = 0; i < v->n_arguments; i++)
        arguments[i] = text_of(v->arguments[i], arena);

    struct run_order order = runs_order(r, ORDER_LAUNCH);
    order.owner = arena_copy(arena, run->ticket.owner, sizeof run->ticket.owner);
    order.job = arena_copy(arena, run->job, sizeof run->job);
    order.arguments = arguments;
    order.environment = environment_of(q, run, &lease->grant.lease, arena);
    order.workdir = v->workdir.size ? text_of(v->workdir, arena) : NULL;
    order.gpu_mask = lease->grant.lease.place.gpu_mask;
    order.image = v->image.size ? text_of(v->image, arena) : NULL;
    order.window = v->terminal;
    order.attached = v->attached;
    order.has_input = v->has_input;
    order.files = files_of(&q->tend, arena);
    order.checks = q->tend.job->checks ? arena_copy(arena, q->tend.job->checks, sizeof *order.checks) : NULL;
    order.amounts = lease->grant.lease.demand.amounts;
    order.deadline_ms = lease->grant.ends_at - a->host.timeline.offset_ms;
    schedule_launch(&a->schedule, lease, &order);
    order.run_record = encoded(a, (struct record){.run = &r->record});
    order.lease_record = encoded(a, (struct record){.grant = &lease->grant});
    runs_give(&a->runs, order);
}
