#include "common/daemon/shell/membership.h"

#include <string.h>

#include "common/daemon/shell/channel.h"
#include "common/os/file.h"

enum { NAMES_IN_A_MESSAGE = 1000, NAMES_GAP_MS = 100, RENEWAL_TRIES = 20, RENEWAL_GAP_LEAST_MS = 200 };

#define EACH_DAEMON_LINK(c, m)                                                                         \
    for (struct channel * (c) = LIST_FIRST(&(m)->shell->channels); (c); (c) = LIST_NEXT(c, among_all)) \
        if (leads_to_daemon(c))

static const struct identity *self_of(const struct membership *m)
{
    return &m->setup->node.self;
}

static const struct identity *peer_of(const struct channel *c)
{
    return &c->session->peer;
}

static bool leads_to_daemon(const struct channel *c)
{
    return c->state == CHANNEL_OPEN && c->link && c->session && !role_is_person(peer_of(c)->role);
}

static bool leads_to_own(const struct membership *m, const struct channel *c, enum role role)
{
    return peer_of(c)->role == role && text_equal(peer_of(c)->site, self_of(m)->site);
}

static void send_message(struct channel *c, const json_t *message)
{
    SCOPED(buf_free) struct buf frame = {0};
    trust_message_encode(message, &frame);
    channel_send(c, frame.data, frame.size);
}

static void on_reload_timer(uv_timer_t *timer)
{
    const struct membership *m = timer->data;
    m->calls.reload(m->calls.reload_context);
}

static void reload_soon(struct membership *m)
{
    if (!m->shell->stopping)
        uv_timer_start(&m->reload_timer, on_reload_timer, 0, 0);
}

static json_t *ask_issuer(struct membership *m, const struct identity *from, const char *remote,
                          const json_t *message)
{
    return m->calls.serve
               ? m->calls.serve(m->calls.serve_context, m, &(struct issuer_request){from, remote, message})
               : NULL;
}

/* Statements. */

/* A host meets only its own site's gateways. */
static bool concerns(const struct held_statement *held, const struct channel *c)
{
    return held->valid &&
           (peer_of(c)->role != ROLE_HOST || text_equal(trust_text(held->body, "site"), peer_of(c)->site));
}

static void send_versions(const struct membership *m, struct channel *c)
{
    json_t *versions = json_object();
    VEC_EACH (held, &m->statements.list)
        if (concerns(held, c))
            json_object_set_new(versions, trust_text(held->body, "site"),
                                json_integer(statement_version(held->body)));
    json_auto_t *message = json_pack("{ss so sb}", "op", "have", "versions", versions, "issuer",
                                     m->setup->tls->admits_newcomers);
    send_message(c, message);
}

static void send_missing(const struct membership *m, struct channel *c, const json_t *versions)
{
    VEC_EACH (held, &m->statements.list)
        if (concerns(held, c) &&
            statement_version(held->body) >
                json_integer_value(json_object_get(versions, trust_text(held->body, "site"))))
            send_message(c, held->message);
}

/* Links end here and now, so that a reload that fails cannot keep anyone in. */
static void spread(struct membership *m, const json_t *message, const struct channel *source)
{
    statements_apply(&m->statements, self_of(m), &m->setup->tls->authorities);
    shell_configure(m->shell, &m->shell->settings);
    reload_soon(m);
    VEC_EACH (held, &m->statements.list) {
        if (held->message != message)
            continue;
        size_t revoked = json_array_size(json_object_get(held->body, "revoked")),
               peers = json_array_size(json_object_get(held->body, "peers"));
        log_limited(&m->shell->core_lines, LOG_LEVEL_INFO,
                    "site %s now lists %zu revoked name%s and %zu peer%s", trust_text(held->body, "site"),
                    revoked, plural(revoked), peers, plural(peers));
        EACH_DAEMON_LINK (c, m)
            if (c != source && concerns(held, c))
                send_message(c, message);
    }
}

static void hear_statement(struct membership *m, struct channel *c, json_t *message)
{
    struct error err;
    /* One that it cannot verify is mostly of a site that its peer trusts and it does not. */
    if (statements_take(&m->statements, message, &m->setup->tls->authorities, &err) <= 0)
        return;
    if (statement_save(message, m->setup->config->tls.trust_dir, &err) < 0)
        log_limited(&m->shell->core_lines, LOG_LEVEL_ERROR,
                    "%s; after a restart it will not know who is revoked until it is told again", err.text);
    spread(m, message, c);
}

int membership_publish(struct membership *m, json_t *message, struct error *err)
{
    const struct authorities *a = &m->setup->tls->authorities;
    if (statement_verify(message, self_of(m)->site, a, err) < 0 ||
        statement_save(message, m->setup->config->tls.trust_dir, err) < 0 ||
        statements_take(&m->statements, message, a, err) < 0)
        return -1;
    spread(m, message, NULL);
    return 0;
}

/* Names in use. A gateway tells an issuer of its hosts, since they may have certificates from the root. */

static void send_names(const struct membership *m, struct channel *to, json_t *hosts)
{
    json_auto_t *message = json_pack("{ss sO ss}", "op", "names", "hosts", hosts, "listen",
                                     address_format(&m->setup->config->listen).text);
    send_message(to, message);
}

static void send_all_names(const struct membership *m, struct channel *to)
{
    json_auto_t *hosts = json_array();
    EACH_DAEMON_LINK (c, m) {
        if (peer_of(c)->role == ROLE_HOST)
            json_array_append_new(hosts, json_string(peer_of(c)->name));
        if (json_array_size(hosts) == NAMES_IN_A_MESSAGE) {
            send_names(m, to, hosts);
            json_array_clear(hosts);
        }
    }
    send_names(m, to, hosts);
}

static void on_names_timer(uv_timer_t *timer);

/* In a rush of hosts they go in batches, since finding the issuer's link means going through all. */
static void send_new_names(struct membership *m)
{
    if (!json_array_size(m->new_names) || uv_is_active((uv_handle_t *)&m->names_timer))
        return;
    EACH_DAEMON_LINK (c, m)
        if (c->wants_names)
            send_names(m, c, m->new_names);
    json_array_clear(m->new_names);
    uv_timer_start(&m->names_timer, on_names_timer, NAMES_GAP_MS, 0);
}

static void on_names_timer(uv_timer_t *timer)
{
    send_new_names(timer->data);
}

static void hear_names(struct membership *m, struct channel *c, const json_t *message)
{
    if (parse_gateway_address(trust_text(message, "listen"), &c->listens, &(struct error){0}) < 0)
        c->listens.port = 0;
    if (address_is_any(&c->listens))
        TEXT_COPY(c->listens.host, c->remote);
    json_decref(ask_issuer(m, peer_of(c), c->remote, message));
}

json_t *membership_gateways(const struct membership *m)
{
    json_t *addresses = json_array();
    EACH_DAEMON_LINK (c, m)
        if (c->listens.port)
            json_array_append_new(addresses, json_string(address_format(&c->listens).text));
    return addresses;
}

/* Renewal. It keeps the key, so a request and its answer hold nothing secret, and others can carry them. */

static json_t *certificate_message(const char *op, const certificate_list *chain)
{
    SCOPED_FREE char *pem = certificates_to_pem(chain);
    return json_pack("{ss ss}", "op", op, "certificate", pem);
}

static void keep_renewed(struct membership *m, certificate_list *chain)
{
    const struct tls *tls = m->setup->tls;
    const char *folder = m->setup->config->tls.trust_dir;
    struct error err;
    if (tls_check_renewal(tls, sk_X509_value(tls->chain, 0), chain, &err) < 0)
        return;
    SCOPED_FREE char *path = alloc_printf("%s/" RENEWED_FILE, folder), *pem = certificates_to_pem(chain);
    if (folder_make(folder, 0700, &err) < 0 ||
        file_write(path, pem, strlen(pem), 0644, FILE_SYNCED, &err) < 0) {
        log_limited(&m->shell->core_lines, LOG_LEVEL_ERROR, "cannot keep its renewed certificate: %s",
                    err.text);
        return;
    }
    log_line(LOG_LEVEL_INFO, "its certificate is renewed until %s",
             certificate_date(X509_get0_notAfter(sk_X509_value(chain, 0))).text);
    reload_soon(m);
}

/* Gives NULL unless the message has a certificate, whose holder it then sets. */
static certificate_list *chain_in(const json_t *message, struct identity *holder)
{
    struct error ignored;
    certificate_list *chain = certificates_from_pem(trust_text(message, "certificate"), &ignored);
    if (chain && certificate_identity(sk_X509_value(chain, 0), holder, &ignored) == 0)
        return chain;
    certificates_free(chain);
    return NULL;
}

static void hear_renewed(struct membership *m, const json_t *message)
{
    struct identity holder;
    SCOPED_CHAIN certificate_list *chain = chain_in(message, &holder);
    if (chain && identity_equal(&holder, self_of(m)))
        keep_renewed(m, chain);
    else if (chain && self_of(m)->role == ROLE_GATEWAY && holder.role == ROLE_HOST)
        EACH_DAEMON_LINK (c, m)
            if (identity_equal(peer_of(c), &holder))
                send_message(c, message);
}

static void send_upward(const struct membership *m, const json_t *message)
{
    enum role above = self_of(m)->role == ROLE_HOST ? ROLE_GATEWAY : ROLE_SCHEDULER;
    EACH_DAEMON_LINK (c, m)
        if (leads_to_own(m, c, above))
            send_message(c, message);
}

static void relay_renewal(const struct membership *m, const struct channel *host, const json_t *message)
{
    struct identity holder;
    SCOPED_CHAIN certificate_list *chain = chain_in(message, &holder);
    if (chain && identity_equal(&holder, peer_of(host)))
        send_upward(m, message);
}

static void renew_if_due(struct membership *m)
{
    if (!certificate_is_due(m->setup->tls->chain))
        return;
    json_auto_t *request = certificate_message("renew", m->setup->tls->chain);
    json_auto_t *answer = ask_issuer(m, self_of(m), "", request);
    if (answer)
        hear_renewed(m, answer);
    else
        send_upward(m, request);
}

static void on_renewal_timer(uv_timer_t *timer)
{
    renew_if_due(timer->data);
}

/* The link then outlives the certificate that it was opened with. */
static void show_certificate(const struct membership *m, struct channel *c)
{
    const certificate_list *chain = m->setup->tls->chain;
    if (X509_cmp(SSL_get_certificate(c->session->ssl), sk_X509_value(chain, 0)) == 0)
        return;
    json_auto_t *message = certificate_message("show", chain);
    send_message(c, message);
}

static void hear_certificate(const struct membership *m, struct channel *c, const json_t *message)
{
    struct tls_session *s = c->session;
    SCOPED_CHAIN certificate_list *chain = chain_in(message, &(struct identity){0});
    if (!chain ||
        tls_check_renewal(m->setup->tls, SSL_get0_peer_certificate(s->ssl), chain, &(struct error){0}) < 0)
        return;
    certificates_free(s->renewed);
    s->renewed = X509_chain_up_ref(chain);
}

/* Links. */

static void note_name(struct membership *m, const struct channel *c)
{
    json_auto_t *message = json_pack("{ss}", "op", "names");
    json_decref(ask_issuer(m, peer_of(c), c->remote, message));
}

static void on_opened(void *context, struct channel *c)
{
    struct membership *m = context;
    if (m->calls.serve)
        note_name(m, c);
    if (!leads_to_daemon(c))
        return;
    show_certificate(m, c);
    send_versions(m, c);
    if (peer_of(c)->role != ROLE_HOST) {
        renew_if_due(m);
        return;
    }
    json_array_append_new(m->new_names, json_string(peer_of(c)->name));
    send_new_names(m);
}

static void serve(struct membership *m, struct channel *c, const json_t *message)
{
    json_auto_t *answer = ask_issuer(m, c->link ? peer_of(c) : NULL, c->remote, message);
    if (answer)
        send_message(c, answer);
    /* A newcomer may ask for the authority, and then has one try. */
    if (!c->link && (c->heard || !trust_message_is(message, "authority")))
        channel_end(c, "that is all that a newcomer may ask");
}

static void hear_versions(const struct membership *m, struct channel *c, const json_t *message)
{
    send_missing(m, c, json_object_get(message, "versions"));
    c->wants_names = self_of(m)->role == ROLE_GATEWAY && leads_to_own(m, c, ROLE_SCHEDULER) &&
                     json_is_true(json_object_get(message, "issuer"));
    if (c->wants_names)
        send_all_names(m, c);
}

static void on_heard(void *context, struct channel *c, struct bytes frame)
{
    struct membership *m = context;
    json_auto_t *message = trust_message_decode(frame);
    if (!leads_to_daemon(c)) {
        serve(m, c, message);
    } else if (trust_message_is(message, "have")) {
        hear_versions(m, c, message);
    } else if (trust_message_is(message, "statement")) {
        hear_statement(m, c, message);
    } else if (trust_message_is(message, "show")) {
        hear_certificate(m, c, message);
    } else if (trust_message_is(message, "names") && m->calls.serve && leads_to_own(m, c, ROLE_GATEWAY)) {
        hear_names(m, c, message);
    } else if (trust_message_is(message, "renewed") && peer_of(c)->role != ROLE_HOST) {
        hear_renewed(m, message);
    } else if (trust_message_is(message, "renew")) {
        if (peer_of(c)->role == ROLE_HOST)
            relay_renewal(m, c, message);
        else
            serve(m, c, message);
    }
}

static json_t *on_asked(void *context, const struct identity *who, const json_t *request)
{
    struct membership *m = context;
    return m->setup ? ask_issuer(m, who, "", request)
                    : trust_refusal(STATUS_FAILED, "plain_tcp has no certificates");
}

/* Its life. */

static void add_address(struct setup *s, const char *text)
{
    struct address parsed;
    struct node_settings *node = &s->node;
    if (!text || parse_scheduler_address(text, &parsed, &(struct error){0}) < 0)
        return;
    struct phrase address = address_format(&parsed);
    const char **all = arena_array(&s->file.arena, node->n_addresses + 1, sizeof *all);
    for (size_t i = 0; i < node->n_addresses; i++)
        if (text_equal(all[i] = node->addresses[i], address.text))
            return;
    all[node->n_addresses++] = arena_copy(&s->file.arena, address.text, strlen(address.text) + 1);
    node->addresses = all;
}

static void list_foreign_sites(struct setup *s)
{
    SCOPED(vec_free) VEC(struct name) sites = {0};
    VEC_EACH (ca, &s->tls->authorities.list)
        for (size_t i = 0; i < ca->n_sites; i++)
            VEC_PUSH(&sites, ca->sites[i]);
    s->access.foreign = arena_copy(&s->file.arena, sites.items, sites.n * sizeof *sites.items);
    s->access.n_foreign = sites.n;
}

int membership_amend(struct membership *m, struct setup *s, struct error *err)
{
    if (!s->tls)
        return 0;
    if (statements_load(&m->statements, s->config->tls.trust_dir, err) < 0)
        return -1;
    statements_apply(&m->statements, &s->node.self, &s->tls->authorities);
    list_foreign_sites(s);
    const struct held_statement *own = statements_find(&m->statements, s->node.self.site);
    const json_t *peers =
        own && own->valid && s->node.self.role == ROLE_SCHEDULER ? json_object_get(own->body, "peers") : NULL;
    for (size_t i = 0; i < json_array_size(peers); i++)
        add_address(s, json_string_value(json_object_get(json_array_get(peers, i), "scheduler")));
    return 0;
}

void membership_start(struct membership *m, struct shell *sh, struct membership_calls calls)
{
    m->shell = sh;
    m->calls = calls;
    uv_timer_init(&sh->loop, &m->reload_timer);
    uv_timer_init(&sh->loop, &m->renewal_timer);
    uv_timer_init(&sh->loop, &m->names_timer);
    m->reload_timer.data = m->renewal_timer.data = m->names_timer.data = m;
    m->new_names = json_array();
    sh->trust = (struct trust_handler){on_opened, on_heard, on_asked, m};
}

void membership_configure(struct membership *m, const struct setup *s)
{
    if (!s->tls)
        return;
    m->setup = s;
    const X509 *own = sk_X509_value(s->tls->chain, 0);
    uint64_t shown = m->shown;
    m->shown = certificate_key(X509_get_issuer_name(own), X509_get0_serialNumber(own));
    EACH_DAEMON_LINK (c, m) {
        if (shown != m->shown)
            show_certificate(m, c);
        /* It may trust more sites now. */
        if (peer_of(c)->role != ROLE_HOST)
            send_versions(m, c);
    }
    json_auto_t *message = json_pack("{ss}", "op", "configured");
    json_decref(ask_issuer(m, self_of(m), "", message));
    int64_t life_ms = certificate_renewable_life_s(s->tls->chain) * SECOND_MS;
    uint64_t gap_ms = (uint64_t)LESSER(GREATER(life_ms / RENEWAL_TRIES, RENEWAL_GAP_LEAST_MS), HOUR_MS);
    uv_timer_stop(&m->renewal_timer);
    if (life_ms)
        uv_timer_start(&m->renewal_timer, on_renewal_timer, RENEWAL_GAP_LEAST_MS, gap_ms);
}

void membership_stop(struct membership *m)
{
    uv_close((uv_handle_t *)&m->reload_timer, NULL);
    uv_close((uv_handle_t *)&m->renewal_timer, NULL);
    uv_close((uv_handle_t *)&m->names_timer, NULL);
}

void membership_free(struct membership *m)
{
    statements_free(&m->statements);
    json_decref(m->new_names);
}
