/* A client's connection, and the lists that bound how many there are and how long they idle. */
#include <sys/epoll.h>

#include "common/daemon/http/internal.h"

void connection_set_waiting(struct connection *c, bool waiting)
{
    struct http_server *s = c->engine->server;
    if (c->waiting)
        TAILQ_REMOVE(&s->waiting, c, among_waiting);
    c->waiting = waiting && !c->cut;
    c->since_ms = uv_now(s->timer.loop);
    if (c->waiting)
        TAILQ_INSERT_TAIL(&s->waiting, c, among_waiting);
}

void connection_suspend(struct connection *c)
{
    struct epoll_event hangup = {EPOLLRDHUP, {.ptr = c}};
    epoll_ctl(c->engine->server->hangups_fd, EPOLL_CTL_ADD, c->fd, &hangup);
    mhd.suspend_connection(c->inner);
    c->suspended = true;
}

void connection_resume(struct connection *c)
{
    if (!c->suspended)
        return;
    c->suspended = false;
    epoll_ctl(c->engine->server->hangups_fd, EPOLL_CTL_DEL, c->fd, NULL);
    mhd.resume_connection(c->inner);
    server_wake(c->engine->server);
}

void connection_cut(struct connection *c)
{
    if (c->cut)
        return;
    c->cut = true;
    c->engine->server->counts.connections--;
    shutdown(c->fd, SHUT_RDWR);
    connection_set_waiting(c, false);
    connection_resume(c);
}

static struct connection *open_connection(struct engine *e, struct MHD_Connection *inner)
{
    struct connection *c = alloc_array(1, sizeof *c);
    c->engine = e;
    c->inner = inner;
    c->fd = mhd.get_connection_info(inner, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    address_ip_name(mhd.get_connection_info(inner, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr, c->peer,
                    sizeof c->peer);
    LIST_INSERT_HEAD(&e->server->connections, c, among_all);
    e->n_connections++;
    e->server->counts.connections++;
    connection_set_waiting(c, true);
    return c;
}

static void close_connection(struct connection *c)
{
    exchange_complete(NULL, c->inner, (void *[]){c->exchange}, MHD_REQUEST_TERMINATED_CLIENT_ABORT);
    connection_set_waiting(c, false);
    LIST_REMOVE(c, among_all);
    c->engine->n_connections--;
    c->engine->server->counts.connections -= !c->cut;
    free(c);
}

void connection_notice(void *engine, struct MHD_Connection *inner, void **slot,
                       enum MHD_ConnectionNotificationCode what)
{
    if (what == MHD_CONNECTION_NOTIFY_STARTED)
        *slot = open_connection(engine, inner);
    else
        close_connection(*slot);
}
