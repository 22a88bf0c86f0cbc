/* Accepts connections, and keeps to the limits without letting one peer shut out the others. */
#include "common/daemon/shell/channel.h"

enum { BACKLOG = 4096, ACCEPTED_AHEAD = 32 };

/* Refusing the latest instead would let idle connections keep everyone out. */
static void make_room_for_newcomer(struct shell *sh)
{
    while (sh->newcomers.n >= sh->settings.max_handshakes) {
        size_t held;
        struct channel *spare = connection_counts_most_spare(&sh->newcomers, &held);
        struct phrase why =
            phrase_of("too many handshakes at once (limits.handshakes is %u)", sh->settings.max_handshakes);
        log_limited(&sh->peer_lines, LOG_LEVEL_WARNING, "%s; dropped the oldest of %zu from %s", why.text,
                    held, spare->remote);
        channel_abort(spare, why.text);
    }
}

static void accept_one(struct shell *sh)
{
    uv_stream_t *listener = (uv_stream_t *)&sh->listener;
    sh->accepted++;
    struct channel *c = channel_create(sh);
    struct sockaddr_storage from;
    if (uv_accept(listener, (uv_stream_t *)&c->tcp) < 0 ||
        uv_tcp_getpeername(&c->tcp, (struct sockaddr *)&from, &(int){sizeof from}) < 0) {
        channel_abort(c, "it is gone already");
        return;
    }
    address_ip_name((struct sockaddr *)&from, c->remote, sizeof c->remote);
    make_room_for_newcomer(sh);
    connection_counts_join(&sh->newcomers, c->remote, &c->counted_connection, c);
    channel_begin(c);
}

/* In a rush, the rest wait in the kernel. Accepted, they would only push out handshakes that are half done.
 */
static bool keeps_up(const struct shell *sh)
{
    return sh->accepted + sh->handshakes.n < ACCEPTED_AHEAD;
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct shell *sh = listener->data;
    if (status < 0)
        log_limited(&sh->peer_lines, LOG_LEVEL_WARNING, "cannot accept a connection: %s",
                    uv_strerror(status));
    else if (keeps_up(sh))
        accept_one(sh);
    else
        sh->knocked = true;
}

void listener_resume(struct shell *sh)
{
    sh->accepted = 0;
    if (!sh->knocked || !keeps_up(sh))
        return;
    sh->knocked = false;
    accept_one(sh);
}

bool listener_admits(struct channel *c)
{
    struct shell *sh = c->shell;
    struct phrase whose = c->session ? identity_uri(&c->session->peer) : phrase_of("%s", c->remote);
    if (sh->guests.n >= sh->settings.max_connections) {
        size_t held;
        struct channel *spare = connection_counts_most_spare(&sh->guests, &held);
        bool evens_out = held > connection_counts_count(&sh->guests, whose.text) + 1;
        struct phrase why =
            phrase_of("too many connections (limits.connections is %u)", sh->settings.max_connections);
        log_limited(&sh->peer_lines, LOG_LEVEL_WARNING, "%s; dropped one of %s", why.text,
                    channel_describe(evens_out ? spare : c).text);
        if (!evens_out) {
            channel_end(c, why.text);
            return false;
        }
        channel_abort(spare, why.text);
    }
    connection_counts_leave(&c->counted_connection);
    connection_counts_join(&sh->guests, whose.text, &c->counted_connection, c);
    return true;
}

int shell_listen(struct shell *sh, const struct address *address, struct error *err)
{
    uv_getaddrinfo_t lookup;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    int status =
        uv_getaddrinfo(&sh->loop, &lookup, NULL, address->host, phrase_of("%u", address->port).text, &hints);
    if (status == 0) {
        uv_tcp_init(&sh->loop, &sh->listener);
        sh->listener.data = sh;
        sh->listening = true;
        status = uv_tcp_bind(&sh->listener, lookup.addrinfo->ai_addr, 0);
        uv_freeaddrinfo(lookup.addrinfo);
    }
    if (status == 0)
        status = uv_listen((uv_stream_t *)&sh->listener, BACKLOG, on_connection);
    if (status < 0)
        return error_set(err, "cannot listen on %s: %s", address_format(address).text, uv_strerror(status));
    return 0;
}
