#include <inttypes.h>

#include "common/os/clock.h"
#include "snschedd/issuer/state.h"

#define AT(field) CONFIG_FIELD(struct issuer_config, field)
#define SHORTEST_LIFE_MS (6 * SECOND_MS)

const struct config_key issuer_keys[] = {
    {"issuer.certificate", AT(certificate), parse_path,
     .help = "From 'ogive pki issuer'; with it, 'ogive invite' and 'ogive revoke' work"},
    {"issuer.key", AT(key), parse_path, .help = "PEM file of its key, mode 0600"},
    {"issuer.lifetime", AT(lifetime_ms), parse_period, "365d",
     .help = "Of the certificates that it signs; they are renewed after a third of it"},
    {"issuer.address", AT(address), parse_scheduler_address,
     .help = "Where newcomers reach this scheduler; by default it works that out"},
    {"issuer.gateways", CONFIG_ITEMS(CONFIG_LIST, struct issuer_config, gateways), parse_gateway_address,
     .help = "What new hosts are told to dial; by default the gateways that are connected"},
    {0},
};

/* Only the lists go to newcomers, whatever else the file holds. */
static int read_lists(struct issuer_files *files, const char *path, struct error *err)
{
    revocation_list *lists = path ? revocations_read(path, err) : NULL;
    if (path && !lists)
        return -1;
    SCOPED(buf_free) struct buf listed = {0};
    BIO *pem = BIO_new(BIO_s_mem());
    if (!pem)
        abort();
    for (int i = 0; i < sk_X509_CRL_num(lists); i++) {
        X509_CRL *list = sk_X509_CRL_value(lists, i);
        const STACK_OF(X509_REVOKED) *entries = X509_CRL_get_REVOKED(list);
        PEM_write_bio_X509_CRL(pem, list);
        for (int k = 0; k < sk_X509_REVOKED_num(entries); k++)
            buf_printf(&listed, "%" PRIx64 " ",
                       certificate_key(X509_CRL_get_issuer(list),
                                       X509_REVOKED_get0_serialNumber(sk_X509_REVOKED_value(entries, k))));
    }
    files->crl = pem_text(pem);
    files->listed = alloc_string(buf_text(&listed));
    sk_X509_CRL_pop_free(lists, X509_CRL_free);
    BIO_free(pem);
    return 0;
}

int issuer_files_load(struct issuer_files *files, const struct issuer_config *c, struct setup *s,
                      struct error *err)
{
    if (!c->certificate && !c->key)
        return 0;
    if (!s->tls || !c->certificate || !c->key)
        return config_refuse(&s->file, c->key ? "issuer.key" : "issuer.certificate", err,
                             "an issuer needs issuer.certificate, issuer.key and TLS");
    if (setup_check_range(s, "issuer.lifetime", c->lifetime_ms, SHORTEST_LIFE_MS, 3650 * DAY_MS, err) < 0)
        return -1;
    if (site_issuer_load(&files->signer, c->certificate, c->key, err) < 0 ||
        authorities_verify_issuer(&s->tls->authorities, files->signer.chain, s->config->site, err) < 0)
        return config_blame(&s->file, "issuer.certificate", err);
    SCOPED_CHAIN certificate_list *cas = certificates_read(s->config->tls.ca, err);
    if (!cas || read_lists(files, s->config->tls.crl, err) < 0)
        return -1;
    files->ca = certificates_to_pem(cas);
    files->fingerprint = certificates_fingerprint(cas);
    s->tls->admits_newcomers = true;
    return 0;
}

void issuer_files_free(struct issuer_files *files)
{
    site_issuer_free(&files->signer);
    free(files->ca);
    free(files->crl);
    free(files->listed);
    *files = (struct issuer_files){0};
}

void issuer_configure(struct issuer_service *service, const struct issuer_config *c,
                      struct issuer_files *files)
{
    const certificate_list *old = service->files.signer.chain, *next = files->signer.chain;
    service->changed = next && (!old || X509_cmp(sk_X509_value(old, 0), sk_X509_value(next, 0)) != 0 ||
                                !text_equal(service->files.listed, files->listed));
    issuer_files_free(&service->files);
    service->files = *files;
    *files = (struct issuer_files){0};
    service->config = c;
    if (!service->seed)
        service->seed = random_seed();
}

/* A statement must stay good for daemons that join later, so a new or renewed issuer signs it again. */
static json_t *serve_configured(const struct issuing *x)
{
    const struct held_statement *held = statements_find(&x->membership->statements, x->site);
    const ASN1_TIME *end = X509_get0_notAfter(sk_X509_value(x->service->files.signer.chain, 0));
    if (x->service->changed && certificate_seconds_to(end) * SECOND_MS < x->config->lifetime_ms)
        log_line(LOG_LEVEL_WARNING,
                 "its issuer expires on %s, and so does all that it signs; run 'ogive pki issuer --renew'",
                 certificate_date(end).text);
    SCOPED_FREE char *chain = certificates_to_pem(x->service->files.signer.chain);
    bool same_list = text_equal(trust_text(issuing_statement(x), "certificates"), x->service->files.listed);
    if (!x->service->changed ||
        (same_list && (!held || text_equal(trust_text(held->message, "issuer"), chain))))
        return NULL;
    if (held && !held->valid && json_array_size(json_object_get(held->body, "peers")))
        log_line(LOG_LEVEL_WARNING, "the earlier issuer is no longer trusted, so the peers that it added are "
                                    "dropped; invite them again");
    json_auto_t *draft = issuing_draft(x);
    struct error err;
    if (issuing_publish(x, draft, &err) < 0)
        log_line(LOG_LEVEL_ERROR, "cannot sign the site's revocations: %s", err.text);
    return NULL;
}

static void note_name(const struct issuing *x, const struct identity *who)
{
    struct error err;
    if (registry_add_name(x->folder, who, false, &err) < 0)
        log_limited(&x->membership->shell->peer_lines, LOG_LEVEL_ERROR,
                    "cannot note that the name of %s is in use: %s", identity_describe(who).text, err.text);
}

static json_t *serve_names(const struct issuing *x)
{
    const struct identity *from = x->request->from;
    const json_t *hosts = from->role == ROLE_GATEWAY ? json_object_get(x->request->message, "hosts") : NULL;
    if (!text_equal(from->site, x->site)) {
        /* Another organisation must not become a peer under the name of one of our own sites. */
        struct identity sibling = identity_of(ROLE_PEER, x->site, from->site);
        if (!issuing_has_own_ca(x, from->site))
            note_name(x, &sibling);
        return NULL;
    }
    note_name(x, from);
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        struct identity host = identity_of(ROLE_HOST, x->site, "");
        const char *name = json_string_value(json_array_get(hosts, i));
        if (name && parse_name(name, host.name, &(struct error){0}) == 0)
            note_name(x, &host);
    }
    return NULL;
}

/* A certificate from the root is left alone, since the root could not revoke what was made of it. */
static json_t *serve_renew(const struct issuing *x)
{
    const struct identity *from = x->request->from;
    struct credential proved;
    struct error err;
    SCOPED_CHAIN certificate_list *chain = certificates_from_pem(issuing_text(x, "certificate"), &err);
    if (!chain || !certificate_is_due(chain) ||
        authorities_verify(&x->setup->tls->authorities, sk_X509_value(chain, 0), chain, &proved, &err) < 0 ||
        !text_equal(proved.who.site, x->site) || !text_equal(from->site, x->site) ||
        !(identity_equal(&proved.who, from) || (from->role == ROLE_GATEWAY && proved.who.role == ROLE_HOST)))
        return NULL;
    SCOPED_FREE char *renewed =
        site_issuer_certify(&x->service->files.signer, &proved.who, X509_get0_pubkey(sk_X509_value(chain, 0)),
                            x->config->lifetime_ms, &err);
    if (renewed)
        return json_pack("{ss ss}", "op", "renewed", "certificate", renewed);
    log_limited(&x->membership->shell->peer_lines, LOG_LEVEL_ERROR, "cannot renew the certificate of %s: %s",
                identity_describe(&proved.who).text, err.text);
    return NULL;
}

enum asker { ASKER_NEWCOMER, ASKER_ADMIN, ASKER_MEMBER, ASKER_ITSELF };

static const struct handler {
    const char *op;
    enum asker asker;
    json_t *(*serve)(const struct issuing *x);
    bool changes; /* So it belongs in the activity. */
} handlers[] = {
    {"authority", ASKER_NEWCOMER, .serve = serve_authority},
    {"join", ASKER_NEWCOMER, .serve = serve_join},
    {"invite", ASKER_ADMIN, serve_invite, .changes = true},
    {"invitations", ASKER_ADMIN, .serve = serve_invitations},
    {"withdraw", ASKER_ADMIN, serve_withdraw, .changes = true},
    {"revoke", ASKER_ADMIN, serve_revoke, .changes = true},
    {"peer", ASKER_ADMIN, serve_peer, .changes = true},
    {"renew", ASKER_MEMBER, .serve = serve_renew},
    {"names", ASKER_MEMBER, .serve = serve_names},
    {"configured", ASKER_ITSELF, .serve = serve_configured},
};

static json_t *answer(const struct issuing *x, const struct handler *h)
{
    const struct identity *from = x->request->from;
    const char *site = issuing_text(x, "site");
    if (!h || (h->asker == ASKER_NEWCOMER) != !from)
        return trust_refusal(STATUS_USAGE, "that cannot be asked here");
    bool for_here = !site[0] || text_equal(site, x->site);
    if (for_here && from && (from->role != ROLE_ADMIN || !access_at_home(&x->setup->access, from, x->site))) {
        json_t *refusal = trust_refusal(STATUS_REFUSED, "only an admin of site %s may do that%s", x->site,
                                        from->role == ROLE_VIEWER ? "; a viewer may only look" : "");
        json_object_set_new(refusal, "denied", json_true());
        return refusal;
    }
    if (!x->service->files.signer.chain || !for_here) {
        json_t *refusal =
            !for_here ? trust_refusal(STATUS_USAGE, "it is the scheduler of site %s", x->site)
                      : trust_refusal(STATUS_FAILED, "%s has no issuer; make one with 'ogive pki issuer %s'",
                                      identity_describe(&x->setup->node.self).text, x->site);
        json_object_set_new(refusal, "elsewhere", json_true());
        return refusal;
    }
    return h->serve(x);
}

/* Such as host/n1, from whichever of the two the request gives properly. */
static struct phrase subject_of(const struct issuing *x)
{
    char role[NAME_SIZE], name[NAME_SIZE];
    bool has_role = parse_name(issuing_text(x, "role"), role, &(struct error){0}) == 0,
         has_name = parse_name(issuing_text(x, "name"), name, &(struct error){0}) == 0;
    return has_role && has_name ? phrase_of("%s/%s", role, name)
                                : phrase_of("%s", has_role   ? role
                                                  : has_name ? name
                                                             : "-");
}

static void note_change(const struct issuing *x, const struct handler *h, const json_t *result)
{
    struct error why = {""};
    int status = trust_answer_status(result, &why);
    bool only_checked = h->serve == serve_peer && status == STATUS_DONE && !issuing_text(x, "ca")[0];
    if (only_checked || json_object_get(result, "elsewhere"))
        return;
    if (status == STATUS_DONE && h->serve == serve_invite)
        error_format(&why, "invitation %s", trust_text(result, "id"));
    enum outcome outcome = json_object_get(result, "denied") ? OUTCOME_DENIED
                           : status == STATUS_DONE           ? OUTCOME_DONE
                           : status == STATUS_REFUSED        ? OUTCOME_REFUSED
                           : status == STATUS_USAGE          ? OUTCOME_INVALID
                                                             : OUTCOME_FAILED;
    issuing_note(x, x->request->from, h->op, subject_of(x).text, outcome, why.text);
}

json_t *issuer_serve(struct issuer_service *service, struct membership *m, const struct issuer_request *r)
{
    const struct identity *self = &m->setup->node.self;
    struct issuing x = {
        service, service->config, m->setup, m, r, self->site, m->setup->config->tls.trust_dir};
    const struct handler *h = NULL;
    for (size_t i = 0; i < LENGTH(handlers); i++)
        if (trust_message_is(r->message, handlers[i].op))
            h = &handlers[i];
    if (h && r->from && h->asker >= ASKER_MEMBER) {
        bool allowed = h->asker == ASKER_MEMBER || identity_equal(r->from, self);
        return allowed && service->files.signer.chain ? h->serve(&x) : NULL;
    }
    json_t *result = answer(&x, h);
    if (h && h->changes && r->from)
        note_change(&x, h, result);
    json_object_set_new(result, "op", json_string("answer"));
    return result;
}
