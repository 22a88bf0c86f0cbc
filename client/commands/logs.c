#include <errno.h>
#include <string.h>

#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/follow.h"
#include "client/commands/job/outlet.h"
#include "client/commands/job/tell.h"

/* The output of one run after another. */
struct printer {
    struct outlets outlets;
    bool several; /* Tasks or ranks. */
    struct mixer_input inputs[STREAM_COUNT];
};

static void say(struct printer *p, const char *text)
{
    mixer_say(outlets_mixer(&p->outlets, STREAM_ERR), text);
}

static void put_chunk(struct printer *p, enum stream s, const struct chunk *chunk, uint64_t *offset)
{
    struct mixer *mixer = outlets_mixer(&p->outlets, s);
    if (chunk->offset > *offset) {
        mixer_end(mixer, &p->inputs[s]);
        say(p, tell_dropped(s, chunk->offset - *offset).text);
    }
    if (!p->several)
        mixer_pass(mixer, chunk->data);
    else if (!mixer_add(mixer, &p->inputs[s], chunk->data))
        say(p, tell_line_cut().text);
    outlets_drain(&p->outlets);
    *offset = GREATER(*offset, chunk->offset + chunk->data.size);
}

/* Until a read finds the end of what there is so far. */
static int print_run(struct client *c, struct printer *p, const struct ticket *ticket, const struct run *run,
                     struct error *err)
{
    struct flow flow = {0};
    for (bool more = true; more && !p->outlets.own[STREAM_OUT].failure;) {
        struct reply r;
        bool heard =
            client_try(
                c, (struct query){.op = OP_READ, .ticket = ticket, .stream.run = run, .stream.flow = &flow},
                &r, err) == 0;
        const struct flow *got = heard ? r.last.stream.flow : NULL;
        if (heard && r.last.outcome != OUTCOME_DONE)
            error_format(err, "%s", r.last.text);
        bool failed = !heard || r.last.outcome != OUTCOME_DONE;
        more = got && !got->complete &&
               GREATER(got->out.data.size, got->err.data.size) >= (run->state == STAGE_ENDED ? 1 : CHUNK_MAX);
        if (got) {
            put_chunk(p, STREAM_OUT, &got->out, &flow.out.offset);
            put_chunk(p, STREAM_ERR, &got->err, &flow.err.offset);
        }
        reply_free(&r);
        if (failed)
            return error_wrap(err, "cannot read the output on %s/%s", run->place.site, run->place.host);
    }
    return 0;
}

static int print_output(struct client *c, const struct following *how, const struct reply *r)
{
    struct printer p = {.several = selection_is_several(how->selection, r->jobs.items)};
    outlets_open(&p.outlets);
    int status = STATUS_DONE;
    VEC_EACH (run, &r->runs) {
        if (run->ending.cause == CAUSE_LAPSED || !selection_has(how->selection, run))
            continue;
        struct error err;
        bool failed = print_run(c, &p, &how->ticket, run, &err) < 0;
        for (enum stream s = 0; s < STREAM_COUNT; s++)
            mixer_end(outlets_mixer(&p.outlets, s), &p.inputs[s]);
        if (failed) {
            say(&p, err.text);
            status = STATUS_FAILED;
        }
        if (run->ending.cause == CAUSE_OWN && run->ending.note[0]) {
            error_format(&err, "it %s", tell_ending(&run->ending, &run->place).text);
            say(&p, err.text);
        }
        outlets_drain(&p.outlets);
    }
    int failure = p.outlets.own[STREAM_OUT].failure;
    outlets_free(&p.outlets);
    if (failure && failure != EPIPE)
        return complain(STATUS_FAILED, "cannot write the output: %s", strerror(failure));
    return status;
}

static int print_so_far(struct client *c, const struct following *how, const struct reply *r)
{
    int status = print_output(c, how, r);
    const struct job *job = r->jobs.items;
    if (!r->runs.n && !job_has_ended(job->state))
        complain(STATUS_DONE, "job %s has not started; it %s", job->id,
                 job->ending.note[0] ? tell_job(job).text : "is queued");
    else if (job_has_ended(job->state) && job->ending.cause != CAUSE_OWN)
        complain(STATUS_DONE, "%s", tell_outcome(job).text);
    return status;
}

static int check_selection(const struct client *c, const struct job *job, struct selection s)
{
    struct error err;
    return selection_check(s, job, &err) < 0 ? client_fail(c, STATUS_USAGE, "%s", err.text) : STATUS_DONE;
}

int command_logs(int argc, char **argv)
{
    static const struct usage usage = {"ogive logs",
                                       "Prints a job's stdout to stdout and its stderr to stderr, task by "
                                       "task, from the hosts that keep them.",
                                       "  ogive logs -f ID\n  ogive logs --task 17 ID\n"};
    struct client c = {0};
    struct job_name name;
    struct following how = {.output = true, .selection = {EVERY, EVERY}, .until_ms = NEVER};
    bool follow = false;
    job_name_prepare(&name);
    const struct option options[] = {
        {.more = name.options},
        {"--follow", .out = &follow, .help = "Go on until the job has ended"},
        {"-f", .out = &follow, .help = "The same"},
        {"--task", "INDEX", parse_selected, &how.selection.index, .help = "Only this task of an array"},
        {"--rank", "N", parse_selected, &how.selection.rank, .help = "Only this rank"},
        {0},
    };
    int status, ignored;
    if (!client_parse(&c, &usage, options, argc, argv, &status))
        return status;
    struct reply r;
    how.ticket = name.ticket;
    if (!(status = job_find(&c, &how.ticket, &r)) &&
        !(status = check_selection(&c, r.jobs.items, how.selection)))
        status = !follow                          ? print_so_far(&c, &how, &r)
                 : follow_job(&c, &how, &ignored) ? STATUS_DONE
                                                  : STATUS_FAILED;
    reply_free(&r);
    client_close(&c);
    return status;
}
