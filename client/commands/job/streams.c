/* Output is pulled, and input pushed, by offset. So a slow reader holds the job up, and a lost answer loses
 * nothing. */
#include <errno.h>
#include <unistd.h>

#include "client/commands/job/follower.h"
#include "client/commands/job/tell.h"
#include "common/os/clock.h"

#define RETRY_MS 250
#define TURN_MS 100                /* For each run, when there are more than can be read at once. */
#define GIVE_UP_MS (2 * MINUTE_MS) /* On the output of a run that has ended. */

enum { READS_MAX = 128, FLYING_BYTES = 2 << 20, BACKLOG_BYTES = 256 << 10 };

static bool has_company(const struct follower *f)
{
    return selection_is_several(f->how.selection, f->job);
}

/* The rounds of a lone task are not mixed. */
static bool has_turn(const struct follower *f, const struct part *p)
{
    for (size_t i = 0; !has_company(f) && i < f->unread.n; i++)
        if (f->unread.items[i]->run.round < p->run.round)
            return false;
    return p->run.state != STAGE_STARTING;
}

static void choose_fed(struct follower *f, struct part *p)
{
    struct feeder *feeder = &f->feeder;
    bool first = p->run.index == f->job->first_index && !p->run.rank;
    if (f->how.has_input && first && !feeder->to && p->run.state != STAGE_STARTING &&
        p->run.ending.cause != CAUSE_LAPSED)
        feeder->to = p;
    feeder->closed |= feeder->to == p && p->run.state == STAGE_ENDED;
}

void streams_note_run(struct follower *f, const struct run *run)
{
    struct phrase key = phrase_of("%u/%u/%u", run->index, run->round, run->rank);
    struct part *p = map_get(&f->parts, key.text);
    if (!selection_has(f->how.selection, run))
        return;
    if (!p) {
        map_put(&f->parts, key.text, p = alloc_array(1, sizeof *p));
        VEC_PUSH(&f->unread, p);
    }
    /* Only a person needs this; a script expects the job's stderr alone. */
    if (f->how.attached && run->unenforced[0] && !p->run.unenforced[0] && f->parts.n == 1 &&
        isatty(STDERR_FILENO))
        follower_say(f, "not enforced on %s: %s", run->place.host, run->unenforced);
    if (run->silent && !p->run.silent && run->state != STAGE_ENDED && isatty(STDERR_FILENO))
        follower_say(f, "host %s/%s does not answer; the job may be going on", run->place.site,
                     run->place.host);
    p->run = *run;
    p->read.due_ms = 0;
    choose_fed(f, p);
}

static void finish_part(struct follower *f, size_t i, const char *problem)
{
    struct part *p = f->unread.items[i];
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        mixer_end(outlets_mixer(&f->outlets, s), &p->inputs[s]);
    if (problem)
        follower_say(f, "output from %s/%s is missing: %s", p->run.place.site, p->run.place.host, problem);
    VEC_REMOVE(&f->unread, i);
    VEC_PUSH(&f->untold, p);
}

/* The job's own end is told last of all, so this is for a task of an array, or a round that another has
 * followed. */
static void tell_failures(struct follower *f)
{
    size_t kept = 0;
    VEC_EACH (p, &f->untold) {
        const struct run *run = &(*p)->run;
        enum cause cause = run->ending.cause;
        struct phrase part = tell_part(f->job, run);
        if (ending_is_success(&run->ending) && run->ending.note[0])
            follower_say(f, "%s %s", part.text[0] ? part.text : "it",
                         tell_ending(&run->ending, &run->place).text);
        else if (run->state != STAGE_ENDED || (!f->job->array && run->round == f->last_round))
            f->untold.items[kept++] = *p;
        else if (!ending_is_success(&run->ending) && cause != CAUSE_LAPSED && cause != CAUSE_SIBLING &&
                 !f->wanted)
            follower_say(f, "%s %s%s", part.text[0] ? part.text : "it",
                         tell_ending(&run->ending, &run->place).text,
                         f->job->array ? "" : "; starting it again");
    }
    f->untold.n = kept;
}

static void post_read(struct follower *f, struct part *p)
{
    size_t share = FLYING_BYTES / LESSER(f->unread.n, READS_MAX);
    struct flow flow = {.out.offset = p->offsets[STREAM_OUT],
                        .err.offset = p->offsets[STREAM_ERR],
                        .most = (uint32_t)LESSER(share, CHUNK_MAX),
                        .consumes = f->how.attached};
    int64_t wait_ms = f->unread.n > READS_MAX ? TURN_MS : POLL_MS;
    f->reading += follower_post(
        f, &p->read,
        (struct query){
            .op = OP_READ, .stream.run = &p->run, .stream.flow = &flow, .stream.wait_ms = wait_ms});
}

int64_t streams_post(struct follower *f)
{
    int64_t next_ms = NEVER;
    bool room = outlets_backlog(&f->outlets) < BACKLOG_BYTES;
    for (size_t i = 0; room && i < f->unread.n && f->reading < READS_MAX; i++) {
        struct part *p = f->unread.items[i];
        if (!p->read.call && p->run.ending.cause == CAUSE_LAPSED) {
            finish_part(f, i--, NULL);
            continue;
        }
        if (!has_turn(f, p))
            continue;
        post_read(f, p);
        if (!p->read.call)
            next_ms = LESSER(next_ms, p->read.due_ms);
    }
    tell_failures(f);
    struct feeder *feeder = &f->feeder;
    if (!feeder->to || feeder->closed || (!feeder->data.size && !feeder->at_end))
        return next_ms;
    struct flow flow = {.in = {feeder->offset, bytes_of(&feeder->data)}, .complete = feeder->at_end};
    follower_post(
        f, &feeder->errand,
        (struct query){
            .op = OP_FEED, .stream.run = &feeder->to->run, .stream.flow = &flow, .stream.wait_ms = POLL_MS});
    return feeder->errand.call ? next_ms : LESSER(next_ms, feeder->errand.due_ms);
}

static void take_output(struct follower *f, struct part *p, const struct flow *flow)
{
    for (enum stream s = 0; s < STREAM_COUNT; s++) {
        const struct chunk *chunk = s == STREAM_OUT ? &flow->out : &flow->err;
        f->incomplete |= f->how.attached && chunk->offset > p->offsets[s];
        struct mixer *mixer = outlets_mixer(&f->outlets, s);
        if (chunk->offset > p->offsets[s]) {
            mixer_end(mixer, &p->inputs[s]);
            follower_say(f, "%s", tell_dropped(s, chunk->offset - p->offsets[s]).text);
        }
        if (!has_company(f))
            mixer_pass(mixer, chunk->data);
        else if (!mixer_add(mixer, &p->inputs[s], chunk->data))
            follower_say(f, "%s", tell_line_cut().text);
        p->offsets[s] = GREATER(p->offsets[s], chunk->offset + chunk->data.size);
    }
}

static void hear_read(struct follower *f, size_t i, const struct answer *a)
{
    struct part *p = f->unread.items[i];
    int64_t now_ms = clock_boot_ms();
    bool lost = p->run.ending.cause == CAUSE_LOST;
    f->reading--;
    p->read = (struct errand){0, a->stream.flow ? 0 : now_ms + RETRY_MS};
    p->failing_ms = a->stream.flow || p->run.state != STAGE_ENDED ? 0
                    : p->failing_ms                               ? p->failing_ms
                                                                  : now_ms;
    if (a->stream.flow)
        take_output(f, p, a->stream.flow);
    if (a->stream.flow && a->stream.flow->complete) {
        finish_part(f, i, NULL);
    } else if (a->outcome > OUTCOME_DONE ||
               (p->failing_ms && (lost || now_ms - p->failing_ms >= GIVE_UP_MS))) {
        f->incomplete |= !lost;
        finish_part(f, i, a->text);
    } else if (f->unread.n > READS_MAX) {
        VEC_REMOVE(&f->unread, i);
        VEC_PUSH(&f->unread, p);
    }
}

static void hear_fed(struct feeder *feeder, const struct answer *a)
{
    feeder->errand = (struct errand){0, a->stream.flow ? 0 : clock_boot_ms() + RETRY_MS};
    feeder->closed |= a->outcome > OUTCOME_DONE || (a->stream.flow && a->stream.flow->complete);
    uint64_t taken = a->stream.flow
                         ? LESSER(less_or_zero(a->stream.flow->in.offset, feeder->offset), feeder->data.size)
                         : 0;
    buf_drop_front(&feeder->data, taken);
    feeder->offset += taken;
}

void streams_hear(struct follower *f, const struct answer *a)
{
    if (a->call == f->feeder.errand.call)
        hear_fed(&f->feeder, a);
    for (size_t i = 0; i < f->unread.n; i++) {
        if (f->unread.items[i]->read.call == a->call) {
            hear_read(f, i, a);
            return;
        }
    }
}

void streams_reset(struct follower *f)
{
    VEC_EACH (p, &f->unread)
        (*p)->read.call = 0;
    f->feeder.errand.call = 0;
    f->reading = 0;
}

bool streams_want_input(const struct follower *f)
{
    const struct feeder *feeder = &f->feeder;
    /* Reading the terminal from the background would stop this process. */
    pid_t foreground = feeder->to ? tcgetpgrp(STDIN_FILENO) : -1;
    return feeder->to && !feeder->closed && !feeder->at_end && !feeder->data.size &&
           (foreground < 0 || foreground == getpgrp());
}

void streams_read_input(struct follower *f)
{
    struct feeder *feeder = &f->feeder;
    ssize_t got = read(STDIN_FILENO, buf_extend(&feeder->data, CHUNK_MAX), CHUNK_MAX);
    feeder->at_end = got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN);
    buf_truncate(&feeder->data, got > 0 ? (size_t)got : 0);
}

void streams_free(struct follower *f)
{
    VEC_EACH (p, &f->unread)
        for (enum stream s = 0; s < STREAM_COUNT; s++)
            buf_free(&(*p)->inputs[s].line);
    outlets_free(&f->outlets);
    VEC_FREE(&f->unread);
    VEC_FREE(&f->untold);
    map_free_all(&f->parts);
    buf_free(&f->feeder.data);
}
