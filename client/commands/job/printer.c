#include "client/commands/job/printer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define HELD_MAX (256 * MIB)

enum { READS_MAX = 128 };

static bool is_same_file(int one, int other)
{
    struct stat a, b;
    return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* The note follows the output so far. */
static void say(void *context, const struct run *run, const char *text)
{
    (void)run;
    struct printers *o = context;
    printer_flush(&o->own[STREAM_OUT]);
    mixer_say(o->for_stderr, text);
}

void printers_open(struct printers *o, struct reader_options *reader)
{
    bool shared = is_same_file(STDOUT_FILENO, STDERR_FILENO);
    *o = (struct printers){.for_stderr = &o->own[shared ? STREAM_OUT : STREAM_ERR].mixer,
                           .own = {{.fd = STDOUT_FILENO, .mixer.held_max = HELD_MAX},
                                   {.fd = STDERR_FILENO, .mixer.held_max = HELD_MAX}}};
    reader->reads_max = READS_MAX;
    reader->chunk_max = CHUNK_MAX;
    reader->mixers[STREAM_OUT] = &o->own[STREAM_OUT].mixer;
    reader->mixers[STREAM_ERR] = o->for_stderr;
    reader->note = say;
    reader->context = o;
}

size_t printers_backlog(const struct printers *o)
{
    return printer_backlog(&o->own[STREAM_OUT]) + printer_backlog(&o->own[STREAM_ERR]);
}

void printers_drain(struct printers *o)
{
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        while (printer_backlog(&o->own[s])) {
            poll(&(struct pollfd){.fd = o->own[s].fd, .events = POLLOUT}, 1, -1);
            printer_flush(&o->own[s]);
        }
}

void printers_free(struct printers *o)
{
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        buf_free(&o->own[s].mixer.out);
}

size_t printer_backlog(const struct printer *o)
{
    return o->mixer.out.size - o->sent;
}

/* The descriptor is shared with other processes, so it cannot be made non-blocking. One that polls as
 * writable takes PIPE_BUF bytes. */
void printer_flush(struct printer *o)
{
    while (printer_backlog(o) && !o->failure &&
           poll(&(struct pollfd){.fd = o->fd, .events = POLLOUT}, 1, 0) > 0) {
        ssize_t put = write(o->fd, o->mixer.out.data + o->sent, LESSER(printer_backlog(o), PIPE_BUF));
        if (put < 0 && errno != EINTR && errno != EAGAIN)
            o->failure = errno;
        o->sent += put > 0 ? (size_t)put : 0;
    }
    if (o->failure || o->sent >= o->mixer.out.size / 2) {
        buf_drop_front(&o->mixer.out, o->failure ? o->mixer.out.size : o->sent);
        o->sent = 0;
    }
}
