#include "client/lib/follower.h"

#include <signal.h>

#include "common/model/job_words.h"
#include "common/os/clock.h"

#define RETRY_MS 250
#define TELL_LOST_MS (10 * SECOND_MS)
#define GIVE_UP_MS (30 * MINUTE_MS)

PRINTF_LIKE(2) static void say(struct follower *f, const char *format, ...)
{
    char text[1024];
    FORMAT_ARGUMENTS(text, format);
    f->reader.options.note(f->reader.options.context, NULL, text);
}

static void lose_scheduler(struct follower *f)
{
    session_hang_up(f->session);
    reader_forget_calls(&f->reader);
    reply_free(&f->arriving);
    f->connected = false;
    f->job_query.call = f->cancel_query.call = f->signal_query.call = 0;
    f->lost_ms = f->lost_ms ? f->lost_ms : clock_boot_ms();
    f->connect_ms = clock_boot_ms() + RETRY_MS;
}

static void reconnect(struct follower *f)
{
    int64_t now_ms = clock_boot_ms();
    if (f->connected || f->failed || now_ms < f->connect_ms || now_ms >= f->until_ms)
        return;
    f->connected = session_reach(f->session, &f->trouble) == 0;
    if (f->connected)
        return;
    lose_scheduler(f);
    f->failed = now_ms - f->lost_ms >= GIVE_UP_MS;
    if (now_ms - f->lost_ms >= TELL_LOST_MS && !f->told_lost) {
        say(f, "%s; the job goes on, and so does the wait", f->trouble.text);
        f->told_lost = true;
    }
}

static bool post_if_due(struct follower *f, struct repeated_query *repeated, struct query q)
{
    if (!f->connected || repeated->call || clock_boot_ms() < repeated->due_ms)
        return false;
    q.ticket = &f->reader.options.ticket;
    repeated->call = session_post(f->session, q, &f->trouble);
    if (!repeated->call)
        lose_scheduler(f);
    return repeated->call != 0;
}

static void post_signals(struct follower *f)
{
    struct query q = {.op = OP_CANCEL, .cancel.signal = f->cancel_wanted == CANCEL_INTERRUPT ? SIGINT : 0};
    if (f->cancel_wanted != f->cancel_confirmed && post_if_due(f, &f->cancel_query, q))
        f->cancel_sent = f->cancel_wanted;
    if (f->signals.n)
        post_if_due(f, &f->signal_query,
                    (struct query){.op = OP_CANCEL, .cancel.signal = f->signals.items[0]});
}

static bool has_queue_to_tell(const struct follower *f)
{
    return f->reader.options.attached && !f->told_queued && f->job && f->job->state == JOB_QUEUED;
}

/* "task 3, rank 1", as far as the job has several; otherwise "it". */
static struct phrase name_of_run(const struct job *job, const struct run *run)
{
    if (job->request.count == 1)
        return job->array ? phrase_of("task %u", run->index) : phrase_of("it");
    return job->array ? phrase_of("task %u, rank %u", run->index, run->rank)
                      : phrase_of("rank %u", run->rank);
}

/* The user tells of the job's own end, so this is for a task of an array, or a round that another followed.
 */
static void tell_endings(struct follower *f)
{
    size_t kept = 0;
    VEC_EACH (each, &f->untold) {
        const struct run *run = *each;
        enum cause cause = run->ending.cause;
        bool success = ending_is_success(&run->ending);
        if (success && run->ending.note[0])
            say(f, "%s %s", name_of_run(f->job, run).text, tell_ending(&run->ending, &run->place).text);
        else if (run->state != STAGE_ENDED || (!f->job->array && run->round == f->last_round))
            f->untold.items[kept++] = run;
        else if (!success && cause != CAUSE_LAPSED && cause != CAUSE_SIBLING && !f->cancel_wanted)
            say(f, "%s %s%s", name_of_run(f->job, run).text, tell_ending(&run->ending, &run->place).text,
                f->job->array ? "" : "; starting it again");
    }
    f->untold.n = kept;
}

int64_t follower_post(struct follower *f, bool has_room)
{
    struct reader *r = &f->reader;
    struct reader_query q;
    reconnect(f);
    post_signals(f);
    reader_job_query(r, &q);
    /* The reason why a job waits is no change of the job, so a long poll would not bring it. */
    if (has_queue_to_tell(f))
        q.query.jobs.wait_ms = SECOND_MS;
    if (!r->ended)
        post_if_due(f, &f->job_query, q.query);
    while (f->connected && has_room && reader_next_read(r, clock_boot_ms(), &q))
        post_if_due(f, q.repeated, q.query);
    if (reader_next_feed(r, clock_boot_ms(), &q))
        post_if_due(f, q.repeated, q.query);
    tell_endings(f);
    return f->connected ? clock_boot_ms() + RETRY_MS : f->connect_ms;
}

int follower_descriptor(const struct follower *f)
{
    return f->connected ? session_descriptor(f->session) : -1;
}

/* Before the reader has heard of the change. */
static void tell_change(struct follower *f, const struct run *run, bool first)
{
    const struct reader_run *known = reader_find(&f->reader, run);
    if (f->reader.options.attached && first && run->unenforced[0] && !(known && known->run.unenforced[0]))
        say(f, "not enforced on %s: %s", run->place.host, run->unenforced);
    if (f->reader.options.attached && run->cpu_asked && !(known && known->run.cpu == run->cpu))
        say(f, "%s %s on %s", name_of_run(f->job, run).text, tell_less_cpu(run->cpu, run->cpu_asked).text,
            run->place.host);
    if (run->silent && !(known && known->run.silent) && run->state != STAGE_ENDED)
        say(f, "host %s/%s does not answer; the job may be going on", run->place.site, run->place.host);
    if (run->state != STAGE_ENDED && run->frozen != (known ? known->run.frozen : YIELD_NONE))
        say(f, "%s on %s %s", name_of_run(f->job, run).text, run->place.host,
            run->frozen ? tell_frozen(run->frozen).text : "is no longer frozen");
}

static void take_job(struct follower *f)
{
    const struct reader *r = &f->reader;
    reply_free(&f->latest);
    f->latest = f->arriving;
    f->arriving = (struct reply){0};
    reply_settle(&f->latest);
    f->job = f->latest.jobs.items;
    if (has_queue_to_tell(f) && tell_job(f->job).text[0]) {
        say(f, "job %s %s", f->job->id, tell_job(f->job).text);
        f->told_queued = true;
    }
    if (f->progress)
        f->progress(f->context, f->job);
    VEC_EACH (run, &f->latest.runs) {
        f->last_round = GREATER(f->last_round, run->round);
        if (f->for_person && selection_has(r->options.selection, run))
            tell_change(f, run, run == f->latest.runs.items && r->runs.n == (reader_find(r, run) ? 1 : 0));
    }
    reader_hear_job(&f->reader, &f->latest);
}

static void hear_job(struct follower *f, struct packet *packet)
{
    const struct answer *a = packet->m.answer;
    reply_join(&f->arriving, packet);
    if (a->more)
        return;
    f->job_query = (struct repeated_query){.due_ms = a->jobs.n_rows ? 0 : clock_boot_ms() + RETRY_MS};
    if (a->jobs.n_rows) {
        take_job(f);
    } else if (a->outcome != OUTCOME_FAILED) {
        f->failed = true;
        error_format(&f->trouble, "%s", a->text);
    }
    reply_free(&f->arriving);
}

static void hear_read(struct follower *f, const struct answer *a)
{
    struct reader_run *run = NULL;
    for (size_t i = 0; !run && i < f->reader.unread.n; i++)
        if (f->reader.unread.items[i]->read.call == a->call)
            run = f->reader.unread.items[i];
    enum read_result result = run ? reader_hear_read(&f->reader, run, a, clock_boot_ms()) : READ_GOES_ON;
    if (result == READ_MISSING)
        reader_note_missing(&f->reader, &run->run, a->text);
    if (result != READ_GOES_ON)
        VEC_PUSH(&f->untold, &run->run);
}

/* Returns whether the scheduler took it. */
static bool hear_signal(struct repeated_query *repeated, const struct answer *a)
{
    bool taken = a->outcome != OUTCOME_FAILED;
    *repeated = (struct repeated_query){.due_ms = taken ? 0 : clock_boot_ms() + RETRY_MS};
    return taken;
}

static void hear(struct follower *f, struct packet *packet)
{
    const struct answer *a = packet->m.answer;
    if (a->call == f->job_query.call) {
        hear_job(f, packet);
    } else if (a->call == f->cancel_query.call) {
        if (hear_signal(&f->cancel_query, a))
            f->cancel_confirmed = f->cancel_sent;
    } else if (a->call == f->signal_query.call) {
        if (hear_signal(&f->signal_query, a))
            VEC_REMOVE(&f->signals, 0);
    } else if (a->call == f->reader.input.feed.call) {
        reader_hear_feed(&f->reader, a, clock_boot_ms());
    } else {
        hear_read(f, a);
    }
}

void follower_receive(struct follower *f)
{
    struct packet *packet;
    int got = 0;
    while (f->connected && (got = session_take(f->session, &packet, &f->trouble)) > 0) {
        f->lost_ms = 0;
        f->told_lost = false;
        if (packet->m.answer->call)
            hear(f, packet);
        packet_drop(packet);
    }
    if (got < 0)
        lose_scheduler(f);
}

void follower_free(struct follower *f)
{
    reader_free(&f->reader);
    reply_free(&f->arriving);
    reply_free(&f->latest);
    VEC_FREE(&f->signals);
    VEC_FREE(&f->untold);
}
