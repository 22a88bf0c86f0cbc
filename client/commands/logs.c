#include <errno.h>
#include <string.h>

#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/follow.h"
#include "client/commands/job/printer.h"
#include "client/commands/job/tell.h"
#include "common/os/clock.h"

enum { PAUSE_MS = 50 };

/* Returns whether output is missing. */
static bool read_once(struct client *c, struct reader *reader, const struct reader_query *q,
                      struct mixer *notes)
{
    const struct run *run = &q->run->run;
    SCOPED(reply_free) struct reply r = {0};
    struct error err;
    if (client_try(c, q->query, &r, &err) == 0)
        error_format(&err, "%s", r.last.text);
    enum read_result result = reader_hear_read(reader, q->run, &r.last, clock_boot_ms());
    if (result == READ_MISSING) {
        (void)error_wrap(&err, "cannot read the output on %s/%s", run->place.site, run->place.host);
        mixer_say(notes, err.text);
    }
    if (result != READ_GOES_ON && run->ending.cause == CAUSE_OWN && run->ending.note[0]) {
        error_format(&err, "it %s", tell_ending(&run->ending, &run->place).text);
        mixer_say(notes, err.text);
    }
    return result == READ_MISSING;
}

static int print_output(struct client *c, const struct following *how, const struct reply *r)
{
    SCOPED(reader_free)
    struct reader reader = {.options = {.ticket = how->ticket, .selection = how->selection}};
    SCOPED(printers_free) struct printers printers;
    printers_open(&printers, &reader.options);
    reader_hear_job(&reader, r);
    int status = STATUS_DONE;
    for (struct reader_query q; !reader_is_done(&reader) && !printers.own[STREAM_OUT].failure;) {
        if (!reader_next_read(&reader, clock_boot_ms(), &q))
            clock_pause(reader_is_done(&reader) ? 0 : PAUSE_MS);
        else if (read_once(c, &reader, &q, printers.for_stderr))
            status = STATUS_FAILED;
        printers_drain(&printers);
    }
    int failure = printers.own[STREAM_OUT].failure;
    if (failure && failure != EPIPE)
        return complain(STATUS_FAILED, "cannot write the output: %s", strerror(failure));
    return reader.incomplete ? STATUS_FAILED : status;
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

static int check_readable(const struct client *c, const struct job *job, struct selection s)
{
    struct error err;
    if (job->stored.purged)
        return client_fail(c, STATUS_FAILED, "the output of job %s has been purged", job->id);
    return selection_check(s, job, &err) < 0 ? client_fail(c, STATUS_USAGE, "%s", err.text) : STATUS_DONE;
}

int command_logs(int argc, char **argv)
{
    static const struct usage usage = {"ogive logs",
                                       "Prints a job's stdout to stdout and its stderr to stderr, task by "
                                       "task. The status is 1 if any of it is missing.",
                                       "  ogive logs -f ID\n  ogive logs --task 17 ID\n"};
    SCOPED(client_close) struct client c = {0};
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
    client_take(&c, &usage, options, argc, argv);
    SCOPED(reply_free) struct reply r = {0};
    how.ticket = name.ticket;
    if (!(status = job_find(&c, &how.ticket, &r)) &&
        !(status = check_readable(&c, r.jobs.items, how.selection)))
        status = !follow                          ? print_so_far(&c, &how, &r)
                 : follow_job(&c, &how, &ignored) ? STATUS_DONE
                                                  : STATUS_FAILED;
    return status;
}
