#include "common/daemon/shell/channel.h"

#include <netinet/tcp.h>

#include "common/os/clock.h"
#include "common/os/join/message.h"
#include "common/wire/trust_frame.h"

enum {
    HANDSHAKE_MS = 10000,
    LINGER_MS = 2000,
    UNREAD_MS = 30000, /* How long a peer may leave data unread, or unacknowledged. */
    QUEUE_MAX = 32 << 20,
    RECORD_BYTES = 16 << 10,
    RECORD_OVERHEAD = 32,
    READ_BYTES = 64 << 10,
};

struct channel *channel_create(struct shell *sh)
{
    struct channel *c = alloc_array(1, sizeof *c);
    c->shell = sh;
    uv_tcp_init(&sh->loop, &c->tcp);
    uv_timer_init(&sh->loop, &c->deadline);
    c->handles = 2;
    c->tcp.data = c->deadline.data = c;
    LIST_INSERT_HEAD(&sh->channels, c, among_all);
    return c;
}

struct phrase channel_describe(const struct channel *c)
{
    if (c->session && c->session->peer.role != ROLE_UNKNOWN)
        return phrase_of("%s at %s", identity_describe(&c->session->peer).text, c->remote);
    return phrase_of("%s", c->remote);
}

static uv_stream_t *stream_of(struct channel *c)
{
    return (uv_stream_t *)&c->tcp;
}

static void set_unsettled(struct channel *c, bool unsettled)
{
    if (unsettled && !c->unsettled)
        TAILQ_INSERT_TAIL(&c->shell->unsettled, c, among_unsettled);
    if (!unsettled && c->unsettled)
        TAILQ_REMOVE(&c->shell->unsettled, c, among_unsettled);
    c->unsettled = unsettled;
}

/* The end. */

static void report_end(struct channel *c)
{
    struct dial *dial = c->dial;
    link_id link = c->link;
    c->dial = NULL;
    c->link = 0;
    if (dial)
        dial_failed(dial, c->why.text);
    if (link)
        shell_step(c->shell, (struct event){.kind = EVENT_CLOSED, .link = link, .why = c->why.text});
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct channel *c = handle->data;
    if (--c->handles)
        return;
    report_end(c);
    set_unsettled(c, false);
    LIST_REMOVE(c, among_all);
    tls_session_destroy(c->session);
    buf_free(&c->early);
    buf_free(&c->in);
    buf_free(&c->queued);
    buf_free(&c->records);
    buf_free(&c->flying);
    free(c);
}

static void close_now(struct channel *c, const char *why)
{
    if (c->state == CHANNEL_CLOSED)
        return;
    if (c->state != CHANNEL_ENDING)
        TEXT_COPY(c->why.text, why);
    c->state = CHANNEL_CLOSED;
    connection_counts_leave(&c->counted_connection);
    handshakes_leave(c);
    uv_close((uv_handle_t *)&c->tcp, on_handle_closed);
    uv_close((uv_handle_t *)&c->deadline, on_handle_closed);
}

static void on_deadline(uv_timer_t *timer)
{
    struct channel *c = timer->data;
    if (c->state == CHANNEL_PROVING && !c->dial)
        log_limited(&c->shell->peer_lines, LOG_LEVEL_WARNING, "dropped %s: no TLS handshake within %s",
                    c->remote, format_duration(HANDSHAKE_MS).text);
    close_now(c, c->state == CHANNEL_DIALLING ? "connection timed out" : "the TLS handshake timed out");
}

void channel_allow(struct channel *c, uint64_t timeout_ms)
{
    uv_update_time(&c->shell->loop);
    uv_timer_start(&c->deadline, on_deadline, timeout_ms, 0);
}

/* Closing with input unread would reset the connection, and the peer might never see our last words. */
static void linger(struct channel *c, const char *why)
{
    if (c->state >= CHANNEL_ENDING)
        return;
    TEXT_COPY(c->why.text, why);
    c->state = CHANNEL_ENDING;
    channel_allow(c, LINGER_MS);
    set_unsettled(c, true);
}

void channel_release(struct channel *c)
{
    c->link = 0;
    linger(c, "");
}

void channel_end(struct channel *c, const char *why)
{
    if (c->state == CHANNEL_DIALLING)
        close_now(c, why);
    if (c->state == CHANNEL_OPEN) {
        struct bye bye;
        TEXT_COPY(bye.reason, why);
        wire_encode_frame(&(struct message){.bye = &bye}, &c->queued);
    }
    linger(c, why);
}

/* Sending. */

static int encrypt_frames(struct channel *c, struct bytes frames, struct error *err)
{
    if (!frames.size)
        return 0;
    buf_reserve(&c->records, frames.size + (frames.size / RECORD_BYTES + 1) * RECORD_OVERHEAD);
    openssl_forget();
    int result = SSL_write(c->session->ssl, frames.data, (int)frames.size);
    return result > 0 ? 0 : tls_session_explain(c->session, result, err);
}

static int encrypt_queued(struct channel *c, struct error *err)
{
    SSL *ssl = c->session->ssl;
    if (encrypt_frames(c, bytes_of(&c->queued), err) < 0)
        return -1;
    buf_free(&c->queued);
    if (c->state == CHANNEL_ENDING && SSL_is_init_finished(ssl))
        SSL_shutdown(ssl);
    return 0;
}

static void on_written(uv_write_t *request, int status)
{
    struct channel *c = request->handle->data;
    buf_free(&c->flying);
    if (status < 0)
        close_now(c, uv_strerror(status));
    else
        set_unsettled(c, true);
}

/* What the socket takes at once needs no callback, and so no further turn of the loop. */
static int write_out(struct channel *c, struct buf *out)
{
    uv_buf_t bytes = uv_buf_init(out->data, (unsigned)out->size);
    int written = bytes.len ? uv_try_write(stream_of(c), &bytes, 1) : 0;
    if ((size_t)GREATER(written, 0) == out->size) {
        buf_free(out);
        return 0;
    }
    if (written < 0 && written != UV_EAGAIN)
        return written;
    c->flying = *out;
    *out = (struct buf){0};
    bytes.base += GREATER(written, 0);
    bytes.len -= (size_t)GREATER(written, 0);
    return uv_write(&c->write, stream_of(c), &bytes, 1, on_written);
}

/* libuv 1.40 calls this without looking whether there is one, if the channel closes first. */
static void on_shut(uv_shutdown_t *request, int status)
{
    (void)request, (void)status;
}

static void flush(struct channel *c)
{
    if (c->state == CHANNEL_CLOSED || c->flying.size || c->shut)
        return;
    struct error err;
    if (c->session && encrypt_queued(c, &err) < 0) {
        close_now(c, err.text);
        return;
    }
    int status = write_out(c, c->session ? &c->records : &c->queued);
    c->shut = c->state == CHANNEL_ENDING;
    if (status == 0 && c->shut)
        status = uv_shutdown(&c->shutdown, stream_of(c), on_shut);
    if (status < 0)
        close_now(c, uv_strerror(status));
}

void channel_abort(struct channel *c, const char *why)
{
    channel_end(c, why);
    flush(c);
    close_now(c, why);
}

/* A large frame gains nothing from waiting for others, and would only be copied once more. */
static void send_at_once(struct channel *c, struct bytes frames)
{
    struct error err;
    if (encrypt_queued(c, &err) < 0 || encrypt_frames(c, frames, &err) < 0)
        close_now(c, err.text);
    flush(c);
}

void channel_send(struct channel *c, const void *frames, size_t size)
{
    if (c->state != CHANNEL_OPEN)
        return;
    if (c->queued.size + c->records.size + c->flying.size + size > QUEUE_MAX) {
        struct phrase why = phrase_of("it has left %s unread", format_bytes(QUEUE_MAX).text);
        log_limited(&c->shell->peer_lines, LOG_LEVEL_WARNING, "dropped %s: %s", channel_describe(c).text,
                    why.text);
        close_now(c, why.text);
        return;
    }
    set_unsettled(c, true);
    if (c->session && size >= READ_BYTES)
        send_at_once(c, (struct bytes){frames, size});
    else
        buf_append(&c->queued, frames, size);
}

void channels_flush(struct shell *sh)
{
    for (struct channel *c = TAILQ_FIRST(&sh->unsettled), *next; c; c = next) {
        next = TAILQ_NEXT(c, among_unsettled);
        if (c->state == CHANNEL_OPEN) {
            set_unsettled(c, false);
            flush(c);
        }
    }
}

void channels_settle(struct shell *sh)
{
    for (struct channel *c; (c = TAILQ_FIRST(&sh->unsettled));) {
        set_unsettled(c, false);
        flush(c);
        if (c->state >= CHANNEL_ENDING)
            report_end(c);
    }
}

/* Receiving. */

static bool is_newcomer(const struct channel *c)
{
    return c->session && c->session->newcomer;
}

static void become_open(struct channel *c)
{
    /* The core never hears of it, and the handshake's deadline and limits go on holding. */
    if (is_newcomer(c)) {
        c->state = CHANNEL_OPEN;
        return;
    }
    struct event ev = {
        .kind = EVENT_OPENED, .socket = c, .dial = c->dial ? dial_succeeded(c->dial) : ACCEPTED};
    ev.link = c->link = ++c->shell->last_link;
    ev.peer = c->session ? &c->session->peer : NULL;
    ev.certificate = c->session ? c->session->certificate : 0;
    ev.wall_ms = clock_wall_ms();
    c->dial = NULL;
    c->state = CHANNEL_OPEN;
    uv_timer_stop(&c->deadline);
    shell_step(c->shell, ev);
    if (c->session && c->state == CHANNEL_OPEN && c->shell->trust.opened)
        c->shell->trust.opened(c->shell->trust.context, c);
}

static void refuse_frame(struct channel *c, struct bytes stream, const struct error *err)
{
    bool is_tls =
        !c->session && !c->heard && (stream.data[0] == SSL3_RT_HANDSHAKE || stream.data[0] == SSL3_RT_ALERT);
    const char *why = is_tls ? "it speaks TLS, but plain_tcp is set here" : err->text;
    if (c->counted_connection.connection_owner)
        log_limited(&c->shell->peer_lines, LOG_LEVEL_WARNING, "dropped %s: %s", channel_describe(c).text,
                    why);
    channel_end(c, why);
}

/* Makes room for all of the frame at once, if its sender is known. */
static void keep_start(struct channel *c, struct bytes start)
{
    size_t length = 0;
    for (size_t i = 0; c->heard && !is_newcomer(c) && start.size >= FRAME_HEADER && i < FRAME_HEADER; i++)
        length = length << 8 | start.data[i];
    buf_reserve(&c->in, LESSER(length, FRAME_MAX) + RECORD_BYTES);
    buf_append(&c->in, start.data, start.size);
}

static void take_frame(struct channel *c, struct bytes body)
{
    const struct trust_handler *trust = &c->shell->trust;
    if (!is_newcomer(c) && !c->heard && c->counted_connection.connection_owner && !listener_admits(c))
        return;
    if (is_newcomer(c) || (c->session && trust->heard && trust_frame_is(body)))
        trust->heard(trust->context, c, body);
    else
        shell_step(c->shell, (struct event){.kind = EVENT_FRAME, .link = c->link, .frame = body});
}

static void take_frames(struct channel *c, const char *data, size_t size)
{
    if (is_newcomer(c) && (c->newcomer_bytes += size) > NEWCOMER_BYTES_MAX) {
        channel_end(c, "that is more than joining takes");
        return;
    }
    struct bytes stream = {(const uint8_t *)data, size}, body;
    if (c->in.size) {
        buf_append(&c->in, data, size);
        stream = bytes_of(&c->in);
    }
    struct error err;
    for (int found; c->state == CHANNEL_OPEN && (found = wire_next_frame(&stream, &body, &err));) {
        if (found < 0)
            refuse_frame(c, stream, &err);
        else
            take_frame(c, body);
        c->heard = true;
    }
    if (!stream.size)
        buf_free(&c->in);
    else if (c->in.size)
        buf_drop_front(&c->in, c->in.size - stream.size);
    else
        keep_start(c, stream);
}

static void start_session(struct channel *c)
{
    c->session = tls_session_create(c->shell->settings.tls, c->dial);
    records_attach(c);
    const struct node_group *node_group = c->shell->node_group;
    if (node_group && c->dial)
        node_group->set_certificate(node_group->context, dial_id(c->dial), c->session->ssl);
}

/* Returns whether the SSL call did what it was asked. */
static bool went_through(struct channel *c, int result)
{
    if (result > 0 || SSL_get_error(c->session->ssl, result) == SSL_ERROR_WANT_READ)
        return result > 0;
    struct error err;
    tls_session_explain(c->session, result, &err);
    if (c->state == CHANNEL_PROVING && !c->dial)
        log_limited(&c->shell->peer_lines, LOG_LEVEL_WARNING, "no TLS with %s: %s", c->remote, err.text);
    buf_free(&c->queued);
    linger(c, err.text);
    return false;
}

static void advance_tls(struct channel *c)
{
    SSL *ssl = c->session->ssl;
    if (c->state == CHANNEL_PROVING) {
        openssl_forget();
        set_unsettled(c, true);
        if (went_through(c, SSL_do_handshake(ssl)))
            become_open(c);
    }
    while (c->state == CHANNEL_OPEN && (c->unread.size || SSL_has_pending(ssl))) {
        char text[RECORD_BYTES];
        openssl_forget();
        int size = SSL_read(ssl, text, sizeof text);
        if (!went_through(c, size))
            break;
        take_frames(c, text, (size_t)size);
    }
}

static void decrypt(struct channel *c, const char *data, size_t size)
{
    if (!c->session)
        start_session(c);
    c->unread = (struct bytes){(const uint8_t *)data, size};
    advance_tls(c);
    c->unread = (struct bytes){0};
}

void channel_shake(struct channel *c)
{
    handshakes_leave(c);
    if (c->early.size && c->state < CHANNEL_ENDING)
        decrypt(c, c->early.data, c->early.size);
    buf_free(&c->early);
}

static void take_records(struct channel *c, const char *data, size_t size)
{
    if (c->state != CHANNEL_PROVING) {
        decrypt(c, data, size);
        return;
    }
    buf_append(&c->early, data, size);
    (c->early.size > READ_BYTES ? channel_shake : handshakes_join)(c);
}

/* Whatever is read is used or copied before the next read, so one buffer serves all. */
static void lend_buffer(uv_handle_t *handle, size_t wish, uv_buf_t *out)
{
    (void)handle, (void)wish;
    static char buffer[READ_BYTES];
    *out = uv_buf_init(buffer, sizeof buffer);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *bytes)
{
    struct channel *c = stream->data;
    /* What came before the end may say why. */
    if (size < 0 && c->waiting)
        channel_shake(c);
    if (size == UV_EOF && c->state == CHANNEL_PROVING)
        close_now(c, "it closed the connection before the TLS handshake was done");
    else if (size < 0)
        close_now(c, size == UV_EOF ? "it closed the connection" : uv_strerror((int)size));
    else if (size > 0 && c->state < CHANNEL_ENDING)
        (c->shell->settings.tls ? take_records : take_frames)(c, bytes->base, (size_t)size);
}

void channel_begin(struct channel *c)
{
    uv_os_fd_t fd;
    if (uv_fileno((uv_handle_t *)&c->tcp, &fd) == 0)
        setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(unsigned){UNREAD_MS}, sizeof(unsigned));
    uv_tcp_nodelay(&c->tcp, 1);
    int status = uv_read_start(stream_of(c), lend_buffer, on_read);
    if (status < 0) {
        close_now(c, uv_strerror(status));
    } else if (!c->shell->settings.tls) {
        become_open(c);
    } else {
        c->state = CHANNEL_PROVING;
        channel_allow(c, HANDSHAKE_MS);
        if (c->dial) {
            start_session(c);
            advance_tls(c);
        }
    }
}
