#include "client/commands/job/piped.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/clock.h"

#define FIRST_BYTE_MS SECOND_MS
#define RETRY_MS 250
#define GIVE_UP_MS MINUTE_MS

static bool is_file(const struct stat *own, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == own->st_dev && other.st_ino == own->st_ino;
}

/* In `while read …; do ogive submit …; done <list`, the rest of it is the loop's. */
static bool is_shared_with_parent(const struct stat *own)
{
    return is_file(own, phrase_of("/proc/%d/fd/0", getppid()).text);
}

/* Of a stdin that is ready to be read. */
static bool has_ended(const struct stat *facts)
{
    int waiting = 0;
    ioctl(STDIN_FILENO, FIONREAD, &waiting);
    return S_ISREG(facts->st_mode) ? lseek(STDIN_FILENO, 0, SEEK_CUR) >= facts->st_size : !waiting;
}

static bool becomes_ready(int within_ms)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, within_ms) > 0;
}

bool piped_is_unread(const char *read_path)
{
    struct stat facts;
    return fstat(STDIN_FILENO, &facts) == 0 && !S_ISCHR(facts.st_mode) && !is_shared_with_parent(&facts) &&
           !is_file(&facts, read_path) && !(becomes_ready(0) && has_ended(&facts));
}

bool piped_is_for_job(void)
{
    struct stat facts;
    if (fstat(STDIN_FILENO, &facts) < 0 || S_ISCHR(facts.st_mode))
        return false;
    bool shared = is_shared_with_parent(&facts);
    bool is_ready = becomes_ready(shared ? 0 : FIRST_BYTE_MS);
    if (is_ready && has_ended(&facts))
        return false;
    if (shared || !is_ready)
        complain(STATUS_DONE, "stdin is not sent to the job, as %s; add --stdin to send it, or </dev/null",
                 shared ? "the calling program may be reading it" : "nothing has come through it");
    return is_ready && !shared;
}

/* Returns whether stdin goes on, or -1. */
static int read_more(struct buf *data)
{
    size_t before = data->size;
    becomes_ready(-1);
    ssize_t n = read(STDIN_FILENO, buf_extend(data, CHUNK_MAX - before), CHUNK_MAX - before);
    buf_truncate(data, before + (size_t)GREATER(n, 0));
    return n < 0 && errno != EINTR && errno != EAGAIN ? -1 : n != 0;
}

/* Goes on through a restart of the scheduler. */
static int feed(struct client *c, const struct job_options *o, struct flow *flow)
{
    /* A FEED must name a run, though the scheduler does not look at it. */
    struct run run = {.ticket = o->ticket, .place = {"any", "any"}};
    TEXT_COPY(run.job, o->ticket.id);
    struct query q = {.op = OP_FEED, .ticket = &o->ticket, .stream = {&run, flow, 5 * SECOND_MS}};
    for (int64_t until_ms = clock_boot_ms() + GIVE_UP_MS;; clock_pause(RETRY_MS)) {
        SCOPED(reply_free) struct reply r = {0};
        struct error err;
        if (client_try(c, q, &r, &err) == 0)
            error_format(&err, "%s", r.last.text);
        if (r.last.stream.flow) {
            *flow = (struct flow){.in.offset = r.last.stream.flow->in.offset,
                                  .complete = r.last.stream.flow->complete};
            return STATUS_DONE;
        }
        if (r.last.outcome != OUTCOME_FAILED || clock_boot_ms() >= until_ms)
            return client_fail(c, STATUS_FAILED, "job %s is cancelled: %s", o->ticket.id, err.text);
    }
}

int piped_send(struct client *c, const struct job_options *o)
{
    SCOPED(buf_free) struct buf data = {0};
    int goes_on = 1;
    for (uint64_t offset = 0;;) {
        /* Larger pieces cost less, but what has come should not wait for more. */
        while (goes_on > 0 && data.size < CHUNK_MAX && (!data.size || becomes_ready(10)))
            goes_on = read_more(&data);
        if (goes_on < 0)
            return client_fail(c, STATUS_FAILED, "job %s is cancelled: cannot read stdin: %s", o->ticket.id,
                               strerror(errno));
        struct flow flow = {.in = {offset, bytes_of(&data)}, .complete = !goes_on};
        int status = feed(c, o, &flow);
        if (status || flow.complete)
            return status;
        size_t taken = (size_t)LESSER(less_or_zero(flow.in.offset, offset), data.size);
        buf_drop_front(&data, taken);
        offset += taken;
    }
}
