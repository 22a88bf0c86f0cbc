/* Jobs with inputs, stdin, results, long output and checkpoints. Whatever a process was given is what its
 * user sent, and whatever a finished task left can be had from its scheduler, whole. */
#include "sim/chaos/jobs.h"
#include "sim/world/user_files.h"

/* Few, so that caches have something to hit. The last takes two blobs. */
static const size_t input_sizes[] = {100, 40000, 200000, BLOB_MAX + 1000};
static const size_t made_sizes[] = {10, 30000, 250000};
static const char stdin_text[] = "from stdin";

struct file_job {
    struct file_user user;
    struct job job;
    exchange_list puts;
    struct submission *submission; /* NULL until its input is stored. */
    struct exchange *feed;
    uint64_t digest;
    size_t made;
};

struct file_jobs {
    VEC(struct file_job) all;
};

static void request(struct trial *t, void *state)
{
    struct file_job f = {.user = {PICK(t, &t->schedulers), trial_user(one_in(t, 4))},
                         .made = PICK_OF(t, made_sizes)};
    SCOPED(buf_free) struct buf input = {0};
    size_t size = PICK_OF(t, input_sizes);
    sim_content(size, size, &input);
    f.digest = hash_bytes(0, input.data, input.size);
    f.job = (struct job){
        .invocation = jobs_command(t, "sleep %d make %zu print %zu", (int)rng_between(&t->rng, 1000, 12000),
                                   f.made, PICK_OF(t, made_sizes)),
        .request = {.demand = {.amounts = {{500, GIB}}, .availability = 0.95, .duration_ms = 15 * SECOND_MS},
                    .count = 1,
                    .purpose = one_in(t, 3) ? PURPOSE_JOB : PURPOSE_OPEN_JOB},
        .array = one_in(t, 2) ? 3 : 0,
        .retries = one_in(t, 2),
        .wait_ms = 10 * SECOND_MS};
    f.job.invocation.has_input = one_in(t, 4);
    if (one_in(t, 2)) {
        f.job.invocation.files.checkpoint = (struct bytes){(const uint8_t *)"state", strlen("state")};
        f.job.invocation.files.checkpoint_ms = 2 * SECOND_MS;
    }
    f.job.invocation.files.inputs = user_send_file(f.user, bytes_of(&input), &f.puts);
    VEC_PUSH(&((struct file_jobs *)state)->all, f);
}

static bool is_done(const struct exchange *x)
{
    return x->over && x->answer.outcome == OUTCOME_DONE;
}

static void feed(struct file_job *f)
{
    struct run any = {.job = "any", .ticket = f->submission->ticket, .place = {"any", "any"}};
    struct flow flow = {.in.data = {(const uint8_t *)stdin_text, strlen(stdin_text)}, .complete = true};
    f->feed = world_send(
        f->user.scheduler, f->user.who,
        (struct query){.op = OP_FEED, .ticket = &f->submission->ticket, .stream = {&any, &flow, 0}});
}

static void poll(struct trial *t, void *state)
{
    VEC_EACH (f, &((struct file_jobs *)state)->all) {
        bool stored = !f->submission && !t->calm;
        VEC_EACH (put, &f->puts)
            stored &= is_done(*put);
        if (stored) {
            f->submission = jobs_add(t, f->job);
            f->submission->scheduler = f->user.scheduler;
            f->submission->user = f->user.who;
            jobs_send(t, f->submission, NULL);
        } else if (f->submission && f->job.invocation.has_input && !f->feed &&
                   is_done(f->submission->exchange)) {
            feed(f);
        }
    }
}

static bool is_same(const struct buf *a, const struct buf *b)
{
    return a->size == b->size && memcmp(buf_text(a), buf_text(b), a->size) == 0;
}

static bool is_process_of(const struct process *p, const struct run *run)
{
    return GREATER(process_number(p, "OGIVE_ARRAY_INDEX"), 0) == run->index &&
           process_number(p, "OGIVE_ROUND") == run->round;
}

static void check_success(struct trial *t, const struct file_job *f, const struct run *run,
                          const struct process *p)
{
    SCOPED(buf_free) struct buf expected = {0}, got = {0}, output = {0};
    struct error err = {"it differs"};
    sim_content(f->digest + run->index, f->made, &expected);
    if (user_fetch_tree(f->user, &run->files.results, &got, &err) < 0 || !is_same(&expected, &got))
        trial_violation(t, "the result of task %u of %s is wrong: %s", run->index, run->job, err.text);
    int64_t left_out = user_read_output(f->user, run, &output, &err);
    if (left_out < 0 || (uint64_t)left_out != run->files.output_lost ||
        (!left_out && !is_same(&p->output, &output)))
        trial_violation(t, "the output of task %u of %s is wrong: %s", run->index, run->job, err.text);
    trial_count(t, "results");
}

/* A checkpoint cannot tell of more work than earlier rounds have done. */
static void check_process(struct trial *t, const struct file_job *f, const process_list *all,
                          const struct process *p)
{
    int64_t earlier_ms = 0;
    VEC_EACH (other, all)
        if (process_number(*other, "OGIVE_ARRAY_INDEX") == process_number(p, "OGIVE_ARRAY_INDEX") &&
            process_number(*other, "OGIVE_ROUND") < process_number(p, "OGIVE_ROUND"))
            earlier_ms += process_end_ms(*other) - (*other)->started_ms;
    if (p->inputs_digest != f->digest)
        trial_violation(t, "%s ran with wrong inputs", p->job);
    if (p->resumed_ms > earlier_ms)
        trial_violation(t, "%s was given a checkpoint that is not its own", p->job);
    if (p->taken && (p->taken != strlen(stdin_text) ||
                     strcmp(p->output.data + p->output.size - p->taken, stdin_text) != 0))
        trial_violation(t, "%s was given wrong stdin", p->job);
    if (p->resumed_ms)
        trial_count(t, "resumptions");
}

/* A round that was given up as lost may turn out to have succeeded, but the next one's results count. */
static bool is_followed(const process_list *all, const struct process *p)
{
    VEC_EACH (other, all)
        if (process_number(*other, "OGIVE_ARRAY_INDEX") == process_number(p, "OGIVE_ARRAY_INDEX") &&
            process_number(*other, "OGIVE_ROUND") > process_number(p, "OGIVE_ROUND"))
            return true;
    return false;
}

static void check_job(struct trial *t, const struct file_job *f)
{
    SCOPED(vec_free) process_list all = jobs_processes(t, f->submission);
    const struct answer *seen = jobs_look_up(f->submission);
    if (f->submission->exchange->answer.obstacle == OBSTACLE_MISSING)
        trial_violation(t, "the acknowledged input of %s was lost", f->submission->job.id);
    VEC_EACH (p, &all) {
        check_process(t, f, &all, *p);
        for (const struct run *run = seen->jobs.runs; run && run < seen->jobs.runs + seen->jobs.n_runs; run++)
            if (is_process_of(*p, run) && ending_is_success(&run->ending) && run->state == STAGE_ENDED &&
                !is_followed(&all, *p))
                check_success(t, f, run, *p);
    }
}

static void finish(struct trial *t, void *state)
{
    VEC_EACH (f, &((struct file_jobs *)state)->all)
        if (f->submission)
            check_job(t, f);
}

static void free_state(void *state)
{
    struct file_jobs *jobs = state;
    VEC_EACH (f, &jobs->all)
        VEC_FREE(&f->puts);
    VEC_FREE(&jobs->all);
}

const struct workload files_workload = {
    sizeof(struct file_jobs), 2, .request = request, .poll = poll, .finish = finish, .free = free_state};
