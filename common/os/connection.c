#include "common/os/connection.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/os/clock.h"
#include "common/wire/trust_frame.h"

enum { READ_BYTES = 16 << 10, WRITE_BYTES = 64 << 10, STALL_MS = 30000 };

struct connection {
    int fd;
    struct tls_session *tls;
    struct buf received;
    json_t *trust;
    uint64_t bytes_heard;
    bool late; /* The last failure was only that of the deadline. */
};

/* It looks once even when the time is up, in case it was this process that was held up. */
static int await(int fd, short events, int64_t deadline_ms, struct error *err)
{
    for (;;) {
        int64_t left_ms = deadline_ms - clock_boot_ms();
        left_ms = GREATER(left_ms, 0);
        int ready = poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)LESSER(left_ms, INT_MAX));
        if (ready > 0)
            return 0;
        if (ready < 0 && errno != EINTR)
            return error_set(err, "%s", strerror(errno));
        if (ready == 0 && !left_ms)
            return error_set(err, "it did not answer in time");
    }
}

static int finish_connecting(int fd, const struct addrinfo *to, int64_t deadline_ms, struct error *err)
{
    int cause = connect(fd, to->ai_addr, to->ai_addrlen) == 0 ? 0 : errno;
    if (cause == EINPROGRESS) {
        if (await(fd, POLLOUT, deadline_ms, err) < 0)
            return -1;
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    return cause ? error_set(err, "%s", strerror(cause)) : 0;
}

static int dial_one(const struct addrinfo *to, int64_t deadline_ms, struct error *err)
{
    int fd = socket(to->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_set(err, "%s", strerror(errno));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (finish_connecting(fd, to, deadline_ms, err) == 0)
        return fd;
    close(fd);
    return -1;
}

static int dial(const struct address *to, int64_t deadline_ms, struct error *err)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int fault = getaddrinfo(to->host, phrase_of("%d", to->port).text, &hints, &found);
    if (fault)
        return error_set(err, "%s", gai_strerror(fault));
    int fd = -1;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next) {
        /* An address that swallows packets must leave time for the others. */
        int64_t halfway_ms = (clock_boot_ms() + deadline_ms) / 2;
        fd = dial_one(each, each->ai_next ? halfway_ms : deadline_ms, err);
    }
    freeaddrinfo(found);
    return fd;
}

/* After a call that gave `result` and moved nothing: waits until it is worth repeating, or says why not. */
static int await_retry(struct connection *c, int result, short events, int64_t deadline_ms, struct error *err)
{
    if (c->tls) {
        int kind = SSL_get_error(c->tls->ssl, result);
        if (kind != SSL_ERROR_WANT_READ && kind != SSL_ERROR_WANT_WRITE)
            return tls_session_explain(c->tls, result, err);
        events = kind == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (result == 0) {
        return error_set(err, "it closed the connection");
    } else if (errno != EAGAIN && errno != EINTR) {
        return error_set(err, "%s", strerror(errno));
    }
    c->late = await(c->fd, events, deadline_ms, err) < 0;
    return c->late ? -1 : 0;
}

static int shake_hands(struct connection *c, const struct tls *tls, int64_t deadline_ms, struct error *err)
{
    c->tls = tls_session_create(tls, true);
    SSL_set_fd(c->tls->ssl, c->fd);
    for (;;) {
        ERR_clear_error();
        int result = SSL_do_handshake(c->tls->ssl);
        if (result == 1)
            return 0;
        if (await_retry(c, result, POLLIN, deadline_ms, err) < 0)
            return -1;
    }
}

struct connection *connection_adopt(int fd)
{
    return alloc_copy(&(struct connection){.fd = fd}, sizeof(struct connection));
}

struct connection *connection_open(const struct address *to, const struct tls *tls, int64_t deadline_ms,
                                   struct error *err)
{
    struct connection *c = connection_adopt(dial(to, deadline_ms, err));
    if (c->fd >= 0 && (!tls || shake_hands(c, tls, deadline_ms, err) == 0))
        return c;
    connection_close(c);
    return NULL;
}

void connection_close(struct connection *c)
{
    if (!c)
        return;
    tls_session_destroy(c->tls);
    if (c->fd >= 0)
        close(c->fd);
    buf_free(&c->received);
    json_decref(c->trust);
    free(c);
}

const struct identity *connection_peer(const struct connection *c)
{
    return c->tls ? &c->tls->peer : NULL;
}

/* The first call of OpenSSL takes a millisecond, which a borrowed connection need not pay. */
static void forget_errors(const struct connection *c)
{
    if (c->tls)
        ERR_clear_error();
}

int connection_send(struct connection *c, struct bytes frames, int64_t deadline_ms, struct error *err)
{
    for (size_t done = 0; done < frames.size;) {
        const uint8_t *data = frames.data + done;
        size_t size = LESSER(frames.size - done, (size_t)WRITE_BYTES);
        forget_errors(c);
        int put = c->tls ? SSL_write(c->tls->ssl, data, (int)size) : (int)write(c->fd, data, size);
        if (put <= 0 && await_retry(c, put, POLLOUT, deadline_ms, err) < 0)
            return -1;
        done += (size_t)GREATER(put, 0);
        if (put > 0 && frames.size > WRITE_BYTES)
            deadline_ms = GREATER(deadline_ms, clock_boot_ms() + STALL_MS);
    }
    return 0;
}

static int read_more(struct connection *c, int64_t deadline_ms, struct error *err)
{
    for (char data[READ_BYTES];;) {
        forget_errors(c);
        int got = c->tls ? SSL_read(c->tls->ssl, data, READ_BYTES) : (int)read(c->fd, data, READ_BYTES);
        if (got > 0) {
            buf_append(&c->received, data, (size_t)got);
            c->bytes_heard += (uint64_t)got;
            return 0;
        }
        if (await_retry(c, got, POLLIN, deadline_ms, err) < 0)
            return -1;
    }
}

struct packet *connection_receive(struct connection *c, int64_t deadline_ms, struct error *err)
{
    for (;;) {
        struct bytes stream = bytes_of(&c->received), body;
        int found = wire_next_frame(&stream, &body, err);
        if (found > 0) {
            if (trust_frame_is(body)) {
                json_decref(c->trust);
                c->trust = trust_message_decode(body);
                body.size = 0; /* To the caller it is a heartbeat. */
            }
            struct packet *packet = wire_decode(body, err);
            buf_drop_front(&c->received, c->received.size - stream.size);
            return packet;
        }
        if (found < 0 || read_more(c, deadline_ms, err) < 0)
            return NULL;
    }
}

int connection_take(struct connection *c, struct packet **frame, struct error *err)
{
    c->late = false;
    *frame = connection_receive(c, 0, err);
    return *frame ? 1 : c->late ? 0 : -1;
}

int connection_take_bytes(struct connection *c, struct buf *out, struct error *err)
{
    c->late = false;
    if (!c->received.size && read_more(c, 0, err) < 0)
        return c->late ? 0 : -1;
    buf_append(out, c->received.data, c->received.size);
    buf_truncate(&c->received, 0);
    return 0;
}

int connection_descriptor(const struct connection *c)
{
    return c->fd;
}

uint64_t connection_bytes_heard(const struct connection *c)
{
    return c->bytes_heard;
}

const SSL *connection_ssl(const struct connection *c)
{
    return c->tls ? c->tls->ssl : NULL;
}

json_t *connection_take_trust(struct connection *c)
{
    json_t *message = c->trust;
    c->trust = NULL;
    return message;
}

json_t *connection_ask_trust(struct connection *c, const json_t *message, int64_t deadline_ms,
                             struct error *err)
{
    SCOPED(buf_free) struct buf frame = {0};
    trust_message_encode(message, &frame);
    if (connection_send(c, bytes_of(&frame), deadline_ms, err) < 0)
        return NULL;
    json_auto_t *other = NULL;
    while (!trust_message_is(c->trust, "answer")) {
        if (c->trust) {
            json_decref(other);
            other = connection_take_trust(c);
        }
        SCOPED_PACKET struct packet *p = connection_receive(c, deadline_ms, err);
        if (p && p->m.bye)
            error_format(err, "it says: %s", p->m.bye->reason);
        if (!p || p->m.bye)
            return NULL;
    }
    json_t *answer = connection_take_trust(c);
    c->trust = json_incref(other);
    return answer;
}
