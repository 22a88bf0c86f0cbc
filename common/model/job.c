#include "common/model/job.h"

#include <string.h>

#include "common/model/indexes.h"

static bool has_byte(struct bytes word, char byte)
{
    return word.size && memchr(word.data, byte, word.size);
}

static int check_files(const struct invocation *v, struct error *err)
{
    const struct job_files *f = &v->files;
    size_t bytes = 0;
    bool any_nul = has_byte(f->checkpoint, '\0');
    for (size_t i = 0; i < f->n_outputs; i++) {
        bytes += f->outputs[i].size;
        any_nul |= has_byte(f->outputs[i], '\0');
    }
    if (any_nul)
        return error_set(err, "a path cannot hold a NUL byte");
    if (f->n_outputs > OUTPUTS_MAX || bytes > FILES_PATH_MAX || f->checkpoint.size > FILES_PATH_MAX)
        return error_set(
            err, "a job can have %d patterns of outputs, with %d bytes together, and as long a checkpoint",
            OUTPUTS_MAX, FILES_PATH_MAX);
    if (v->workdir.size && (f->inputs.size || f->has_step_inputs || f->n_outputs))
        return error_set(err, "nothing is copied for a job with --workdir, so it can have no --in or --out");
    if (f->checkpoint_ms && !f->checkpoint.size)
        return error_set(err, "--checkpoint-every needs --checkpoint");
    if (f->checkpoint_ms && f->checkpoint_ms < CHECKPOINT_PERIOD_LEAST_MS)
        return error_set(err, "a checkpoint can be saved at most once a second");
    return 0;
}

int invocation_check(const struct invocation *v, struct error *err)
{
    size_t bytes = v->workdir.size;
    bool any_nul = has_byte(v->workdir, '\0');
    if (!v->n_arguments || !v->arguments[0].size)
        return error_set(err, "there is no command to run");
    if (v->n_arguments > WORDS_MAX || v->n_environment > WORDS_MAX)
        return error_set(err, "a job can have %d arguments, and as many variables", WORDS_MAX);
    for (size_t i = 0; i < v->n_arguments; i++) {
        bytes += v->arguments[i].size;
        any_nul |= has_byte(v->arguments[i], '\0');
    }
    for (size_t i = 0; i < v->n_environment; i++) {
        if (!has_byte(v->environment[i], '=') || v->environment[i].data[0] == '=')
            return error_set(err, "a variable is written KEY=VALUE");
        bytes += v->environment[i].size;
        any_nul |= has_byte(v->environment[i], '\0');
    }
    if (any_nul)
        return error_set(err, "a command cannot hold a NUL byte");
    if (v->workdir.size && v->workdir.data[0] != '/')
        return error_set(err, "the working folder must be an absolute path on the host");
    if (bytes > COMMAND_BYTES_MAX)
        return error_set(err, "the command and its variables take %zu bytes, and the limit is %d", bytes,
                         COMMAND_BYTES_MAX);
    return check_files(v, err);
}

struct job job_implemented(const struct job *j, size_t which)
{
    struct job plain = *j;
    struct invocation *v = &plain.invocation;
    plain.request = request_implemented(&j->request, which);
    if (which < v->n_commands) {
        v->arguments = v->commands[which].arguments;
        v->n_arguments = v->commands[which].n_arguments;
    }
    v->commands = NULL;
    v->n_commands = 0;
    return plain;
}

static int check_commands(const struct job *j, struct error *err)
{
    const struct invocation *v = &j->invocation;
    if (v->n_commands != j->request.n_implementations)
        return error_set(err, "it has %zu commands for %zu implementations", v->n_commands,
                         j->request.n_implementations);
    size_t bytes = 0;
    for (size_t i = 0; i < v->n_commands; i++) {
        struct job each = job_implemented(j, i);
        if (invocation_check(&each.invocation, err) < 0)
            return error_wrap(err, "implementation %s", j->request.implementations[i].name);
        for (size_t word = 0; word < v->commands[i].n_arguments; word++)
            bytes += v->commands[i].arguments[word].size;
    }
    if (bytes > COMMAND_BYTES_MAX)
        return error_set(err, "the commands take %zu bytes, and the limit is %d", bytes, COMMAND_BYTES_MAX);
    return 0;
}

static int check_queue_options(const struct job *j, struct error *err)
{
    const struct queue_options *o = &j->queue;
    if (o->priority < -PRIORITY_MAX || o->priority > PRIORITY_MAX)
        return error_set(err, "a priority is from -%d to %d", PRIORITY_MAX, PRIORITY_MAX);
    if (o->n_after > DEPENDENCIES_MAX)
        return error_set(err, "a job can wait for at most %d others", DEPENDENCIES_MAX);
    for (size_t i = 0; i < o->n_after; i++)
        if (text_equal(o->after[i].id, j->id))
            return error_set(err, "job %s cannot wait for itself", j->id);
    if (j->steps_digest && o->n_ranges)
        return error_set(err, "a batch's tasks count from 0");
    return job_check_indexes(j, err);
}

static int check_promise(const struct job *j, struct error *err)
{
    const struct queue_options *o = &j->queue;
    if (GREATER(o->work_ms, o->longest_work_ms) > 3650 * DAY_MS)
        return error_set(err, "a task's work is at most ten years");
    if (!o->by_ms)
        return 0;
    const char *other = j->request.timing.deadline_ms  ? "--deadline"
                        : o->n_after                   ? "--after"
                        : j->request.demand.lead_ms    ? "--start"
                        : j->request.demand.n_phases   ? "phases"
                        : j->request.count != 1        ? "--count"
                        : j->request.n_implementations ? "several implementations"
                        : !j->wait_ms                  ? "--wait 0"
                                                       : NULL;
    if (other)
        return error_set(err, "--by cannot go with %s", other);
    if (!o->work_ms)
        return error_set(err, "--by needs --work: the time that one task takes on one core");
    if (o->by_ms > PROMISE_MAX_MS)
        return error_set(err, "--by is at most %s from now", format_duration(PROMISE_MAX_MS).text);
    return job_check_time(j, err);
}

int job_check_time(const struct job *j, struct error *err)
{
    int64_t run_ms = job_run_ms(j, GREATER(j->queue.work_ms, j->queue.longest_work_ms));
    if (j->request.purpose == PURPOSE_JOB && run_ms > j->request.demand.duration_ms)
        return error_set(err, "a task's work takes %s, and --for would stop it after %s",
                         format_duration(run_ms).text, format_duration(j->request.demand.duration_ms).text);
    return 0;
}

static int check_environment(const struct job *j, struct error *err)
{
    const struct invocation *v = &j->invocation;
    enum image_format format;
    if (image_check(v->image, &format, err) < 0)
        return -1;
    if (format != j->request.image)
        return error_set(err, "its request is for another format of image than it names");
    if (!v->terminal.rows)
        return 0;
    if (!v->attached)
        return error_set(err, "a job with a terminal needs a client that follows it");
    if (j->array || j->request.count != 1)
        return error_set(err, "--pty is for one command on one host, so it cannot go with %s",
                         j->array ? "--array" : "--count");
    if (j->retries || v->files.checkpoint.size)
        return error_set(err, "what is typed is not kept for another round, so --pty cannot go with %s",
                         j->retries ? "--retries" : "--checkpoint");
    return 0;
}

int job_check(const struct job *j, struct error *err)
{
    if (strlen(j->id) > JOB_ID_MAX)
        return error_set(err, "a job's id has at most %d characters", JOB_ID_MAX);
    if (j->array > ARRAY_MAX)
        return error_set(err, "an array has at most %d tasks", ARRAY_MAX);
    if (j->steps_digest && (!j->array || j->first_index || j->request.count != 1))
        return error_set(err, "a batch is an array from 0, of tasks on one host each");
    if (j->retries > RETRIES_MAX)
        return error_set(err, "a job can have at most %d retries", RETRIES_MAX);
    if (j->request.purpose == PURPOSE_LEASE)
        return error_set(err, "its request is not for a job");
    if (check_queue_options(j, err) < 0 || check_promise(j, err) < 0 || check_commands(j, err) < 0 ||
        check_environment(j, err) < 0 || (j->checks && checks_check(j->checks, err) < 0))
        return -1;
    return request_check(&j->request, err) < 0 ? -1 : invocation_check(&j->invocation, err);
}

struct invocation invocation_with_step(const struct invocation *common, const struct step *step,
                                       struct arena *arena)
{
    struct invocation whole = *common;
    whole.n_arguments += step->n_arguments;
    struct bytes *words = arena_array(arena, whole.n_arguments, sizeof *words);
    for (size_t i = 0; i < whole.n_arguments; i++)
        words[i] = i < common->n_arguments ? common->arguments[i] : step->arguments[i - common->n_arguments];
    whole.arguments = words;
    return whole;
}

int64_t job_run_ms(const struct job *j, int64_t work_ms)
{
    return work_ms * 1000 / (int64_t)GREATER(demand_counted_cpu(&j->request.demand), 1);
}

struct request job_first_request(const struct job *j, int64_t work_ms)
{
    struct request r = j->request;
    if (r.purpose == PURPOSE_OPEN_JOB && !j->invocation.files.checkpoint.size)
        r.demand.duration_ms = GREATER(r.demand.duration_ms, LESSER(job_run_ms(j, work_ms), PROMISE_MAX_MS));
    return r;
}

uint32_t job_size(const struct job *j)
{
    return GREATER(j->array, 1);
}

bool job_has_ended(enum job_state state)
{
    return state != JOB_QUEUED && state != JOB_RUNNING;
}

const char *job_state_name(enum job_state state)
{
    return (const char *[]){"queued", "running", "done", "failed", "cancelled"}[state];
}

const char *stage_name(enum stage state)
{
    return (const char *[]){"starting", "running", "ended"}[state];
}

const char *cause_name(enum cause cause)
{
    static const char *const names[CAUSE_COUNT] = {
        [CAUSE_NONE] = "unknown",
        [CAUSE_OWN] = "exited",
        [CAUSE_NOT_STARTED] = "not_started",
        [CAUSE_LEASE_ENDED] = "lease_ended",
        [CAUSE_RELEASED] = "released",
        [CAUSE_CANCELLED] = "cancelled",
        [CAUSE_SIBLING] = "rank_failed",
        [CAUSE_EVICTED] = "evicted",
        [CAUSE_OUT_OF_MEMORY] = "out_of_memory",
        [CAUSE_LOST] = "lost",
        [CAUSE_LAPSED] = "lapsed",
        [CAUSE_WAIT_OVER] = "wait_over",
        [CAUSE_ABANDONED] = "abandoned",
        [CAUSE_OUT_OF_DISK] = "out_of_disk",
        [CAUSE_UNSTORED] = "not_stored",
        [CAUSE_MOVED] = "moved",
        [CAUSE_REQUEUED] = "requeued",
        [CAUSE_DEPENDENCY] = "dependency_failed",
    };
    return names[names[cause] ? cause : CAUSE_NONE];
}

bool cause_is_eviction(enum cause cause)
{
    return cause == CAUSE_EVICTED || cause == CAUSE_MOVED;
}

bool ending_is_success(const struct ending *e)
{
    return e->cause == CAUSE_OWN && e->status == 0;
}

struct ending ending_of(enum cause cause, const char *format, ...)
{
    struct ending e = {.cause = cause, .status = STATUS_OWN_FAILURE};
    char note[2 * sizeof e.note];
    FORMAT_ARGUMENTS(note, format);
    TEXT_COPY(e.note, note);
    return e;
}
