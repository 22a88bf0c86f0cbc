#include "client/commands/job/tell.h"

#include "client/commands/job/promise.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_HOSTS = 3, SHOWN_COMMAND = 48 };

/* A command that Ogive stops may well exit with 0, without having done its work. */
int job_exit_status(const struct job *job)
{
    return job->ending.status || job->state == JOB_DONE ? (int)job->ending.status : STATUS_OWN_FAILURE;
}

static void add_hosts(struct table *t, const struct job *job)
{
    SCOPED(buf_free) struct buf text = {0};
    for (size_t i = 0; !job->array && i < LESSER(job->n_places, SHOWN_HOSTS); i++) {
        buf_separate(&text, ",");
        buf_printf(&text, "%s/%s", job->places[i].site, job->places[i].host);
    }
    table_add(t, "%s%s", text.size ? text.data : "-", text.size && job->n_places > SHOWN_HOSTS ? ",..." : "");
}

static void add_command(struct table *t, const struct invocation *v)
{
    SCOPED(buf_free) struct buf text = {0};
    for (size_t i = 0; i < v->n_arguments && text.size <= SHOWN_COMMAND; i++) {
        SCOPED_FREE char *word = plain_word(v->arguments[i]);
        buf_separate(&text, " ");
        buf_printf(&text, strchr(word, ' ') || !word[0] ? "'%s'" : "%s", word);
    }
    char shown[SHOWN_COMMAND + 1];
    TEXT_COPY(shown, text.size ? text.data : "-");
    table_add(t, "%s%s", shown, text.size > SHOWN_COMMAND ? "..." : "");
}

void print_jobs(const struct reply *r, bool with_owner)
{
    static const enum colour colours[JOB_STATE_COUNT] = {[JOB_QUEUED] = COLOUR_WARN,
                                                         [JOB_DONE] = COLOUR_GOOD,
                                                         [JOB_FAILED] = COLOUR_BAD,
                                                         [JOB_CANCELLED] = COLOUR_FAINT};
    bool named = false, ranked = false, timed = false;
    VEC_EACH (job, &r->jobs) {
        named |= job->queue.name[0] != '\0';
        ranked |= job->queue.priority != 0;
        timed |= tell_eta(job).text[0] != '\0';
    }
    struct table t =
        table_start(phrase_of("ID %s%s%sSTATE >DONE SUBMITTED HOSTS COMMAND %sNOTE", named ? "NAME " : "",
                              with_owner ? "OWNER " : "", ranked ? ">PRIORITY " : "", timed ? "WHEN " : "")
                        .text);
    VEC_EACH (job, &r->jobs) {
        table_add(&t, "%s", job->id);
        if (named)
            table_add(&t, "%s", job->queue.name[0] ? job->queue.name : "-");
        if (with_owner)
            table_add(&t, "%s", job->owner);
        if (ranked)
            table_add(&t, "%d", job->queue.priority);
        table_add(&t, "%s", job_state_name(job->state));
        table_colour(&t, colours[job->state]);
        table_add(&t, "%u/%u", job->tasks[JOB_DONE], job_size(job));
        table_add(&t, "%s", format_stamp(job->submitted_wall_ms).text);
        add_hosts(&t, job);
        add_command(&t, &job->invocation);
        if (timed)
            table_add(&t, "%s", tell_eta(job).text[0] ? tell_eta(job).text : "-");
        table_add(&t, "%s", job->state == JOB_DONE ? "" : tell_job(job).text);
    }
    table_print(&t);
}

/* "1.9 of 2" and "300Mi of 1Gi": the mean cores and the peak memory, beside what was asked for. */
static void add_use(struct table *t, const struct job *job, const struct run *run)
{
    struct amounts asked = request_implemented(&job->request, run->implementation).demand.amounts;
    int64_t took_ms =
        run->ended_wall_ms ? GREATER(run->ended_wall_ms - run->started_wall_ms, 1) : run->age_ms;
    if (!run->use.peak_memory || took_ms <= 0) {
        TABLE_ADD_TEXTS(t, "-", "-", "-");
        return;
    }
    uint64_t cpu = asked.of[RESOURCE_CPU], memory = asked.of[RESOURCE_MEMORY];
    table_add(t, "%s", format_duration((int64_t)run->use.cpu_ms).text);
    table_add(t, "%.2f%s%s", (double)run->use.cpu_ms / (double)took_ms, cpu ? " of " : "",
              cpu ? format_cpu(cpu).text : "");
    table_add(t, "%s of %s", format_bytes(run->use.peak_memory).text, format_bytes(memory).text);
}

void print_runs(const struct reply *r)
{
    const char *unenforced = NULL;
    struct table t =
        table_start(">TASK >ROUND >RANK HOST STATE STARTED >TOOK >CPU-TIME >CORES >PEAK-MEMORY NOTE");
    VEC_EACH (run, &r->runs) {
        table_add(&t, "%u", run->index);
        table_add(&t, "%u", run->round);
        table_add(&t, "%u", run->rank);
        table_add(&t, "%s/%s", run->place.site, run->place.host);
        TABLE_ADD_TEXTS(&t, stage_name(run->state), format_stamp(run->started_wall_ms).text,
                        run->ended_wall_ms
                            ? format_duration(GREATER(run->ended_wall_ms - run->started_wall_ms, 0)).text
                            : "-");
        add_use(&t, r->jobs.items, run);
        table_add(&t, "%s", tell_run(run).text);
        unenforced = run->unenforced[0] ? run->unenforced : unenforced;
    }
    table_print(&t);
    if (unenforced)
        printf("\nNot enforced: %s\n", unenforced);
}

void print_stored(const struct reply *r)
{
    const struct job *job = r->jobs.items;
    const struct job_storage *s = &job->stored;
    uint64_t output = 0, checkpoints = 0;
    VEC_EACH (run, &r->runs) {
        output += run->files.out_bytes + run->files.err_bytes;
        checkpoints += run->files.checkpoint.size > 0;
    }
    SCOPED(buf_free) struct buf kept = {0};
    const struct {
        bool has;
        struct phrase words;
    } parts[] = {
        {job->invocation.files.inputs.size || job->invocation.files.has_step_inputs, {"its inputs"}},
        {s->input_bytes, phrase_of("%s of stdin", format_bytes(s->input_bytes).text)},
        {output, phrase_of("%s of output", format_bytes(less_or_zero(output, s->output_lost)).text)},
        {checkpoints, {"a checkpoint"}},
        {s->files, phrase_of("%" PRIu64 " file%s of results (%s)", s->files, plural(s->files),
                             format_bytes(s->bytes).text)},
    };
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (parts[i].has) {
            buf_separate(&kept, ", ");
            buf_printf(&kept, "%s", parts[i].words.text);
        }
    if (s->purged)
        puts("\nIts files and output have been purged.");
    else if (kept.size)
        printf("\nStored: %s\n", kept.data);
    if (s->output_lost)
        printf("Not stored: %s of output\n", format_bytes(s->output_lost).text);
}
