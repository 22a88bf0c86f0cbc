#include "client/lib/session.h"

#include <string.h>

#include "client/lib/keeper.h"
#include "client/lib/paths.h"
#include "common/os/clock.h"
#include "common/os/connection.h"
#include "common/os/file.h"
#include "common/os/login.h"

enum {
    GREETING_MS = 3000,       /* To connect and be greeted, when there is another scheduler to try, */
    LAST_GREETING_MS = 10000, /* and when there is not. */
    USUAL_BUDGET_MS = 10000,
    SLACK_MS = 3000,
    MISSED_HEARTBEATS = 4,
    SETTLED_MS = 2000,
    KEPT_MS = 60000, /* A new connection then checks the certificates again, and asks for their renewal. */
};

struct client_config {
    LIST(struct address) servers;
    int64_t keep_connection_ms;
    struct tls_settings tls;
};

static const struct config_key client_keys[] = {
    {"servers", CONFIG_ITEMS(CONFIG_LIST, struct client_config, servers), parse_scheduler_address,
     .required = true, .help = "Schedulers, in the order to try them"},
    {"keep_connection", CONFIG_FIELD(struct client_config, keep_connection_ms), parse_duration, "5s",
     .help = "How long a command's connection stays open for the next; 0 for not at all"},
    {.more = tls_keys, .offset = offsetof(struct client_config, tls)},
    {0},
};

struct session {
    struct path path;
    struct config file;
    struct client_config config;
    struct tls *tls; /* It is loaded only once no connection can be borrowed. */
    struct identity user;
    size_t server; /* The one in use, or the next to try. */
    struct connection *connection;
    bool greeted, pinned;
    bool shares, borrowed, watched;
    struct keeper_key key; /* Of the connection, if `has_key`. */
    bool has_key;
    int64_t heartbeat_ms, heard_ms, opened_ms;
    uint64_t last_call;
};

/* One query, over as many connections as it takes. */
struct pending_query {
    struct query query;
    session_part_fn *take;
    void *context;
};

static int load_tls(struct session *s, struct error *err)
{
    if (!s->tls && tls_load(&s->config.tls, &s->file, &s->tls, err) < 0)
        return -1;
    s->user = s->tls ? s->tls->self : s->user;
    return 0;
}

static bool borrow(struct session *s)
{
    struct loan loan;
    s->has_key = s->shares && keeper_key_make(&s->config.tls, &s->config.servers.items[s->server], &s->key);
    s->borrowed = s->has_key && (s->connection = keeper_borrow(&s->key, &loan));
    if (s->borrowed) {
        s->user = loan.user;
        s->heartbeat_ms = loan.heartbeat_ms;
        s->last_call = loan.last_call;
    }
    return s->borrowed;
}

static int load(struct session *s, bool shared, struct error *err)
{
    if (config_read(&s->file, s->path.text, client_keys, &s->config, err) < 0)
        return -1;
    if (!s->config.servers.n) {
        error_format(err, "it lists no scheduler");
        return config_blame(&s->file, "servers", err);
    }
    s->shares = shared && s->config.keep_connection_ms;
    return borrow(s) ? 0 : load_tls(s, err);
}

static struct session *create(const char *config_path, bool shared, struct error *err)
{
    struct session *s = alloc_array(1, sizeof *s);
    s->path = path_of("%s", config_path);
    if (load(s, shared, err) == 0)
        return s;
    session_close(s);
    return NULL;
}

struct session *session_open(const char *config_path, struct error *err)
{
    return create(config_path, false, err);
}

struct session *session_open_shared(const char *config_path, struct error *err)
{
    return create(config_path, true, err);
}

const struct tls *session_tls(const struct session *s)
{
    return s->tls;
}

const struct identity *session_user(const struct session *s)
{
    return &s->user;
}

void session_hang_up(struct session *s)
{
    connection_close(s->connection);
    s->connection = NULL;
    s->greeted = s->borrowed = s->watched = false;
}

/* A watch has no end but that of its connection. */
static void leave_open(struct session *s)
{
    if (s->borrowed && !s->watched) {
        keeper_give_back(s->connection);
    } else if (s->greeted && s->has_key && !s->watched) {
        int64_t valid_ms =
            certificate_seconds_to(X509_get0_notAfter(sk_X509_value(s->tls->chain, 0))) * SECOND_MS;
        /* Only a new connection renews a certificate, so one that is running out needs them often. */
        int64_t now_ms = clock_boot_ms(), until_ms = LESSER(s->opened_ms + KEPT_MS, now_ms + valid_ms / 10);
        if (until_ms > now_ms)
            keeper_start(&s->key, s->connection, (struct loan){s->user, s->heartbeat_ms, s->last_call},
                         s->config.keep_connection_ms, until_ms);
    }
}

void session_close(struct session *s)
{
    if (!s)
        return;
    leave_open(s);
    session_hang_up(s);
    tls_destroy(s->tls);
    config_free(&s->file);
    free(s);
}

/* Where the file cannot be written, the next command asks again. */
static void keep_renewed(struct session *s)
{
    json_auto_t *message = connection_take_trust(s->connection);
    struct error ignored;
    const char *pem = trust_text(message, "certificate");
    SCOPED_CHAIN certificate_list *chain =
        pem[0] && load_tls(s, &ignored) == 0 && s->tls ? certificates_from_pem(pem, &ignored) : NULL;
    if (!chain || tls_check_renewal(s->tls, sk_X509_value(s->tls->chain, 0), chain, &ignored) < 0)
        return;
    tls_show(s->tls, chain);
    file_write(s->config.tls.certificate, pem, strlen(pem), 0644, FILE_SYNCED, &ignored);
}

static void ask_for_renewal(const struct session *s, struct buf *frames)
{
    if (!s->tls || !certificate_is_due(s->tls->chain))
        return;
    SCOPED_FREE char *pem = certificates_to_pem(s->tls->chain);
    json_auto_t *request = json_pack("{ss ss}", "op", "renew", "certificate", pem);
    trust_message_encode(request, frames);
}

static struct packet *receive(struct session *s, int64_t deadline_ms, struct error *err)
{
    struct packet *p = connection_receive(s->connection, deadline_ms, err);
    keep_renewed(s);
    if (!p || !p->m.bye)
        return p;
    error_format(err, "it says: %s", p->m.bye->reason);
    packet_drop(p);
    return NULL;
}

static int check_scheduler(const struct identity *peer, struct error *err)
{
    if (peer->role != ROLE_SCHEDULER)
        return error_set(err, "it is the %s, not a scheduler", identity_describe(peer).text);
    return 0;
}

static int check_hello(const struct hello *hello, const struct identity *proved, struct error *err)
{
    if (!hello || !hello->version)
        return error_set(err, "it did not start with a hello");
    if (proved && !identity_equal(proved, &hello->self))
        return error_set(err, "its hello and its certificate differ");
    return check_scheduler(&hello->self, err);
}

static int hear_hello(struct session *s, int64_t deadline_ms, struct identity *peer, struct error *err)
{
    struct packet *p = receive(s, deadline_ms, err);
    s->greeted = p && check_hello(p->m.hello, connection_peer(s->connection), err) == 0;
    if (s->greeted) {
        s->heartbeat_ms = p->m.hello->heartbeat_ms;
        *peer = p->m.hello->self;
    }
    packet_drop(p);
    return s->greeted ? 0 : -1;
}

/* With `self`, a hello goes first in the same write. */
static int send_query(struct session *s, const struct identity *self, struct pending_query *e,
                      int64_t deadline_ms, struct error *err)
{
    SCOPED(buf_free) struct buf frames = {0};
    if (self) {
        struct hello hello = {.version = PROTOCOL_VERSION, .self = *self, .software = OGIVE_VERSION};
        wire_encode_frame(&(struct message){.hello = &hello}, &frames);
        ask_for_renewal(s, &frames);
    }
    e->query.call = ++s->last_call;
    if (e->query.op)
        wire_encode_frame(&(struct message){.query = &e->query}, &frames);
    e->query.fresh = false;
    s->watched |= e->query.op == OP_WATCH;
    return connection_send(s->connection, bytes_of(&frames), deadline_ms, err);
}

static int start_tls(struct session *s, struct pending_query *e, int64_t deadline_ms, struct error *err)
{
    if (check_scheduler(connection_peer(s->connection), err) < 0)
        return -1;
    /* If it has turned us away, its reason is waiting to be read, and says more than a failed write. */
    int sent = send_query(s, &s->tls->self, e, deadline_ms, err);
    return hear_hello(s, deadline_ms, &(struct identity){0}, err) < 0 ? -1 : sent;
}

/* Without certificates, whoever can connect is an admin of the scheduler's own site. */
static int start_plain(struct session *s, struct pending_query *e, int64_t deadline_ms, struct error *err)
{
    struct identity peer;
    if (hear_hello(s, deadline_ms, &peer, err) < 0)
        return -1;
    s->user = identity_of(ROLE_ADMIN, peer.site, login_name().text);
    return send_query(s, &s->user, e, deadline_ms, err);
}

/* As with a handshake, nothing is asked until the scheduler has shown that it is there, so that another can
 * still be tried. */
static int ping(struct session *s, int64_t deadline_ms, struct error *err)
{
    struct pending_query e = {.query.op = OP_PING};
    if (send_query(s, NULL, &e, deadline_ms, err) < 0)
        return -1;
    while (!s->greeted) {
        SCOPED_PACKET struct packet *p = receive(s, deadline_ms, err);
        if (!p)
            return -1;
        s->greeted = p->m.answer && p->m.answer->call == e.query.call;
    }
    return 0;
}

static int start(struct session *s, struct pending_query *e, int64_t deadline_ms, struct error *err)
{
    if (!s->connection)
        borrow(s);
    /* A scheduler that has restarted meanwhile has closed it, and can be dialled in the time that is left. */
    if (s->borrowed && !s->greeted && ping(s, deadline_ms, err) < 0) {
        session_hang_up(s);
        if (clock_boot_ms() >= deadline_ms)
            return -1;
    }
    if (s->connection)
        return send_query(s, NULL, e, deadline_ms, err);
    if (load_tls(s, err) < 0)
        return -1;
    s->opened_ms = clock_boot_ms();
    s->connection = connection_open(&s->config.servers.items[s->server], s->tls, deadline_ms, err);
    return s->connection ? (s->tls ? start_tls : start_plain)(s, e, deadline_ms, err) : -1;
}

static int64_t next_part_due(const struct query *q)
{
    return q->op == OP_WATCH ? NEVER
                             : clock_boot_ms() + (q->budget_ms ? q->budget_ms : USUAL_BUDGET_MS) + SLACK_MS;
}

static int collect(struct session *s, const struct pending_query *e, struct error *err)
{
    if (!e->query.op)
        return 0;
    for (int64_t due_ms = next_part_due(&e->query); clock_boot_ms() < due_ms;) {
        int64_t silent_ms = s->heartbeat_ms ? clock_boot_ms() + MISSED_HEARTBEATS * s->heartbeat_ms : NEVER;
        struct packet *p = receive(s, LESSER(due_ms, silent_ms), err);
        if (!p)
            return -1;
        /* Other messages are heartbeats, or parts of answers that nobody waits for any more. */
        bool ours = p->m.answer && p->m.answer->call == e->query.call;
        bool done = ours && (!e->take(e->context, p) || !p->m.answer->more);
        packet_drop(p);
        if (done)
            return 0;
        if (ours)
            due_ms = next_part_due(&e->query);
    }
    return error_set(err, "it did not answer in time");
}

int session_ask(struct session *s, struct query q, session_part_fn *take, void *context, struct error *err)
{
    struct pending_query pending_query = {q, take, context};
    SCOPED(buf_free) struct buf failures = {0};
    size_t n = s->pinned ? 1 : s->config.servers.n;
    /* A connection that was left open may just be stale, so its scheduler gets another turn at the end. */
    for (size_t turns = n + s->greeted; turns-- > 0;) {
        int64_t since_ms = clock_boot_ms(), deadline_ms = since_ms + (turns ? GREETING_MS : LAST_GREETING_MS);
        if (start(s, &pending_query, deadline_ms, err) == 0 && collect(s, &pending_query, err) == 0)
            return 0;
        bool lost = s->greeted;
        session_hang_up(s);
        /* A watch that has run for a while starts a new round. */
        if (lost && q.op == OP_WATCH && clock_boot_ms() - since_ms >= SETTLED_MS) {
            turns = n;
            buf_truncate(&failures, 0);
        }
        buf_separate(&failures, "; ");
        buf_printf(&failures, "%s: %s", address_format(&s->config.servers.items[s->server]).text, err->text);
        if (!s->pinned && ++s->server == n)
            s->server = 0;
        if (lost && turns && take && !take(context, NULL))
            break;
    }
    return error_set(err, "%s (%.450s)",
                     n < s->config.servers.n ? "a scheduler does not answer" : "no scheduler answers",
                     buf_text(&failures));
}

static bool join_part(void *reply, struct packet *part)
{
    if (part)
        reply_join(reply, part);
    else
        reply_free(reply);
    return true;
}

int session_ask_whole(struct session *s, struct query q, struct reply *r, struct error *err)
{
    *r = (struct reply){0};
    query_require(&q);
    if (session_ask(s, q, join_part, r, err) < 0)
        return -1;
    reply_settle(r);
    return 0;
}

static json_t *ask_trust(struct session *s, json_t *request, struct error *err)
{
    int64_t deadline_ms = clock_boot_ms() + LAST_GREETING_MS;
    json_object_set_new(request, "dialled",
                        json_string(address_format(&s->config.servers.items[s->server]).text));
    if (!s->greeted && start(s, &(struct pending_query){0}, deadline_ms, err) < 0)
        return NULL;
    json_t *answer = connection_ask_trust(s->connection, request, deadline_ms + USUAL_BUDGET_MS, err);
    keep_renewed(s);
    return answer;
}

int session_ask_issuer(struct session *s, json_t *request, json_t **answer, struct error *err)
{
    SCOPED(buf_free) struct buf failures = {0};
    int status = STATUS_USAGE;
    for (size_t turns = s->config.servers.n; !s->config.tls.plain_tcp && turns-- > 0;) {
        json_auto_t *got = ask_trust(s, request, err);
        int its_status = got ? trust_answer_status(got, err) : STATUS_FAILED;
        if (got && !json_object_get(got, "elsewhere")) {
            json_object_del(got, "op");
            *answer = its_status == STATUS_DONE ? json_incref(got) : NULL;
            return its_status;
        }
        status = LESSER(status, its_status);
        session_hang_up(s);
        buf_separate(&failures, "; ");
        buf_printf(&failures, "%s: %s", address_format(&s->config.servers.items[s->server]).text, err->text);
        s->server = (s->server + 1) % s->config.servers.n;
    }
    const char *site = trust_text(request, "site");
    error_format(err, "no issuer%s%s answers (%.400s)", site[0] ? " of site " : "", site,
                 s->config.tls.plain_tcp ? "plain_tcp has no certificates" : buf_text(&failures));
    return status;
}

size_t session_servers(const struct session *s)
{
    return s->config.servers.n;
}

void session_pin(struct session *s, size_t server)
{
    if (server != s->server)
        session_hang_up(s);
    s->server = server;
    s->pinned = true;
}

int session_reach(struct session *s, struct error *err)
{
    if (!s->greeted && session_ask(s, (struct query){0}, NULL, NULL, err) < 0)
        return -1;
    s->pinned = true;
    s->heard_ms = clock_boot_ms();
    return 0;
}

int session_descriptor(const struct session *s)
{
    return connection_descriptor(s->connection);
}

uint64_t session_post(struct session *s, struct query q, struct error *err)
{
    struct pending_query e = {.query = q};
    return send_query(s, NULL, &e, clock_boot_ms() + USUAL_BUDGET_MS, err) < 0 ? 0 : e.query.call;
}

int session_take(struct session *s, struct packet **part, struct error *err)
{
    int got;
    uint64_t heard_before = connection_bytes_heard(s->connection);
    while ((got = connection_take(s->connection, part, err)) > 0) {
        s->heard_ms = clock_boot_ms();
        keep_renewed(s);
        if ((*part)->m.answer)
            return 1;
        packet_drop(*part);
    }
    /* On a slow line, one frame can take longer than the heartbeats that wait behind it. */
    if (connection_bytes_heard(s->connection) != heard_before)
        s->heard_ms = clock_boot_ms();
    bool silent = s->heartbeat_ms && clock_boot_ms() - s->heard_ms > MISSED_HEARTBEATS * s->heartbeat_ms;
    return got == 0 && silent ? error_set(err, "the scheduler has fallen silent") : got;
}
