/* The supervisor's end of its socket. It serves one agent at a time, and never waits for it. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cnagent/runner/job/supervisor.h"

void control_accept(struct supervisor *s)
{
    s->agent = accept4(LISTENER, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    s->owes_status = s->status.phase >= RUN_RUNNING;
    s->watched = false;
}

static void take_request(struct supervisor *s, const struct run_request *r, struct bytes input)
{
    switch (r->kind) {
    case REQUEST_AMEND:
        s->deadline_ms = s->status.deadline_ms = r->deadline_ms;
        limits_amend(s, r->cpu, r->memory);
        runfile_update(s->folder, &s->status);
        break;
    case REQUEST_SIGNAL:
        tree_signal(&s->tree, (int)r->signal, signal_scope_of((int)r->signal));
        s->pauses.repeat_ms = 0; /* A user's CONT must not end a pause. */
        break;
    case REQUEST_STOP:
        supervisor_stop_as_asked(s, r);
        break;
    case REQUEST_SAVE:
        if (input.size == HASH_SIZE)
            files_save(s, (const struct hash *)input.data);
        break;
    case REQUEST_WATCH:
        s->watched = true;
        break;
    case REQUEST_CONSUME:
        for (enum stream i = 0; i < STREAM_COUNT; i++)
            spool_consume(&s->spools[i], r->offsets[i]);
        break;
    case REQUEST_FEED:
        streams_feed(s, r, input);
        break;
    case REQUEST_TIMETABLE:
        pauses_replace(s, input);
        break;
    default:
        break;
    }
}

void control_receive(struct supervisor *s)
{
    static uint8_t packet[REQUEST_MAX];
    ssize_t n = recv(s->agent, packet, sizeof packet, 0);
    /* What a dead agent sent can still be read after the reset. */
    if (n < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return;
    if (n <= 0) {
        fd_close(&s->agent);
        return;
    }
    struct run_request head = {0}, request = {0};
    memcpy(&head, packet, LESSER((size_t)n, sizeof head));
    if (head.size > (size_t)n)
        return;
    memcpy(&request, packet, LESSER(head.size, sizeof request));
    take_request(s, &request, (struct bytes){packet + head.size, (size_t)n - head.size});
}

void control_send(struct supervisor *s)
{
    struct run_status now = s->status;
    for (enum stream i = 0; i < STREAM_COUNT; i++) {
        now.sizes[i] = GREATER(now.sizes[i], s->spools[i].size);
        s->owes_status |= s->watched && now.sizes[i] > s->status.sizes[i];
    }
    if (s->agent >= 0 && s->owes_status && send(s->agent, &now, sizeof now, MSG_NOSIGNAL) > 0) {
        s->status = now;
        s->owes_status = s->watched = false;
    }
}
