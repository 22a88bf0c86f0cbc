/* Finds a name's addresses and tries them in turn. */
#include "common/daemon/shell/channel.h"

enum { CONNECT_MS = 4000 };

struct dial {
    struct shell *shell;
    unsigned id;
    uv_getaddrinfo_t lookup;
    struct addrinfo *addresses;
    const struct addrinfo *untried;
};

static void dial_free(struct dial *d)
{
    uv_freeaddrinfo(d->addresses);
    free(d);
}

static void on_connected(uv_connect_t *request, int status)
{
    struct channel *c = request->handle->data;
    if (status < 0) {
        channel_abort(c, uv_strerror(status));
    } else if (c->state == CHANNEL_DIALLING) {
        c->dial->untried = NULL; /* It is there, and whatever goes wrong from here on is worth hearing. */
        channel_begin(c);
    }
}

static void try_next(struct dial *d)
{
    const struct sockaddr *address = d->untried->ai_addr;
    d->untried = d->untried->ai_next;
    struct channel *c = channel_create(d->shell);
    c->dial = d;
    address_ip_name(address, c->remote, sizeof c->remote);
    channel_allow(c, CONNECT_MS);
    int status = uv_tcp_connect(&c->connect, &c->tcp, address, on_connected);
    if (status < 0)
        channel_abort(c, uv_strerror(status));
}

unsigned dial_id(const struct dial *d)
{
    return d->id;
}

unsigned dial_succeeded(struct dial *d)
{
    unsigned id = d->id;
    dial_free(d);
    return id;
}

void dial_failed(struct dial *d, const char *why)
{
    if (d->untried && !d->shell->stopping) {
        try_next(d);
        return;
    }
    shell_step(d->shell, (struct event){.kind = EVENT_DIAL_FAILED, .dial = d->id, .why = why});
    dial_free(d);
}

static void on_found(uv_getaddrinfo_t *lookup, int status, struct addrinfo *addresses)
{
    struct dial *d = lookup->data;
    d->untried = d->addresses = addresses;
    if (status == 0 && !d->shell->stopping)
        try_next(d);
    else
        dial_failed(d,
                    phrase_of("cannot look up the name: %s", status ? uv_strerror(status) : "stopping").text);
}

/* Even a dial that cannot start fails through a connection, so that the core hears of it after this step. */
static void fail_later(struct dial *d, const char *why)
{
    struct channel *c = channel_create(d->shell);
    c->dial = d;
    channel_abort(c, why);
}

void dial_start(struct shell *sh, unsigned id, const char *address)
{
    struct dial *d = alloc_array(1, sizeof *d);
    *d = (struct dial){.shell = sh, .id = id, .lookup.data = d};
    struct address to;
    struct error err;
    if (address_parse(address, 0, &to, &err) < 0) {
        fail_later(d, err.text);
        return;
    }
    struct phrase port = phrase_of("%u", to.port);
    /* A number needs no resolver, so it does not queue behind one that hangs. */
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    if (getaddrinfo(to.host, port.text, &hints, &d->addresses) == 0) {
        d->untried = d->addresses;
        try_next(d);
        return;
    }
    hints.ai_flags = 0;
    int status = uv_getaddrinfo(&sh->loop, &d->lookup, on_found, to.host, port.text, &hints);
    if (status < 0)
        fail_later(d, uv_strerror(status));
}
