#include "common/daemon/shell/local_link.h"

struct local_link {
    enum socket_kind kind;
    struct shell *shell;
    link_id link;
    local_link_fn *hear; /* NULL once it is closed. */
    void *context;
    struct buf waiting;
    uv_idle_t delivery;
};

static void deliver_frame(struct local_link *in, struct bytes body)
{
    struct error err;
    SCOPED_PACKET struct packet *packet = wire_decode(body, &err);
    if (!packet) {
        struct bye bye;
        TEXT_COPY(bye.reason, err.text);
        in->hear(in->context, &(struct packet){.m.bye = &bye, .holders = 1});
    } else if (packet->m.answer || packet->m.bye) {
        in->hear(in->context, packet);
    }
}

/* What its listener causes waits for the next turn of the loop, so that nobody is starved. */
static void deliver(uv_idle_t *handle)
{
    struct local_link *in = handle->data;
    struct buf frames = in->waiting;
    in->waiting = (struct buf){0};
    uv_idle_stop(handle);
    struct error ignored;
    for (struct bytes rest = bytes_of(&frames), body;
         in->hear && wire_next_frame(&rest, &body, &ignored) > 0;)
        if (body.size)
            deliver_frame(in, body);
    buf_free(&frames);
}

void local_link_receive(struct local_link *in, const void *frames, size_t size)
{
    if (!in->hear)
        return;
    buf_append(&in->waiting, frames, size);
    uv_idle_start(&in->delivery, deliver);
}

void local_link_send(struct local_link *in, const struct message *m)
{
    SCOPED(buf_free) struct buf body = {0};
    wire_encode(m, &body);
    shell_step(in->shell, (struct event){.kind = EVENT_FRAME, .link = in->link, .frame = bytes_of(&body)});
}

struct local_link *local_link_open(struct shell *sh, const struct identity *who, local_link_fn *hear,
                                   void *context)
{
    struct local_link *in = alloc_array(1, sizeof *in);
    *in = (struct local_link){
        .kind = SOCKET_LOCAL_LINK, .shell = sh, .link = ++sh->last_link, .hear = hear, .context = context};
    uv_idle_init(&sh->loop, &in->delivery);
    in->delivery.data = in;
    shell_step(sh, (struct event){.kind = EVENT_OPENED, .link = in->link, .socket = in, .peer = who});
    /* It promises no heartbeats, so the core never takes it for silent. */
    local_link_send(in,
                    &(struct message){.hello = &(struct hello){.version = PROTOCOL_VERSION, .self = *who}});
    return in;
}

static void on_closed(uv_handle_t *handle)
{
    SCOPED_FREE struct local_link *in = handle->data;
    buf_free(&in->waiting);
}

void local_link_close(struct local_link *in)
{
    if (!in)
        return;
    in->hear = NULL;
    shell_step(in->shell, (struct event){.kind = EVENT_CLOSED, .link = in->link, .why = "it is done"});
    uv_close((uv_handle_t *)&in->delivery, on_closed);
}
