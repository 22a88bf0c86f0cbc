#include "snschedd/issuer/state.h"

#include <openssl/x509v3.h>
#include <string.h>

#include "common/daemon/node/act.h"
#include "common/os/clock.h"

const char *issuing_text(const struct issuing *x, const char *key)
{
    return trust_text(x->request->message, key);
}

void issuing_note(const struct issuing *x, const struct identity *by, const char *action, const char *subject,
                  enum outcome outcome, const char *detail)
{
    struct act act = {.user = *by};
    TEXT_COPY(act.action, action);
    TEXT_COPY(act.subject, subject);
    TEXT_COPY(act.outcome, outcome_name(outcome));
    TEXT_COPY(act.detail, detail);
    text_make_plain(act.detail);
    shell_step(x->membership->shell, (struct event){.kind = EVENT_COMMAND, .input = &act});
}

static const struct held_statement *own_statement(const struct issuing *x)
{
    return statements_find(&x->membership->statements, x->site);
}

const json_t *issuing_statement(const struct issuing *x)
{
    return own_statement(x) ? own_statement(x)->body : NULL;
}

json_t *issuing_draft(const struct issuing *x)
{
    const struct held_statement *held = own_statement(x);
    const json_t *revoked = json_object_get(issuing_statement(x), "revoked");
    /* What an issuer that is no longer trusted has added to the peers may be a thief's doing. */
    const json_t *trusted = held && held->valid ? held->body : NULL,
                 *peers = json_object_get(trusted, "peers");
    /* By the clock too, so that it still counts as news after the scheduler has lost its files. */
    json_int_t version = LESSER(statement_version(trusted), INT64_MAX - 1) + 1, now_ms = clock_wall_ms();
    return json_pack("{ss ss sI so so}", "site", x->site, "certificates", x->service->files.listed, "version",
                     GREATER(version, now_ms), "revoked",
                     json_is_array(revoked) ? json_deep_copy(revoked) : json_array(), "peers",
                     json_is_array(peers) ? json_deep_copy(peers) : json_array());
}

int issuing_publish(const struct issuing *x, json_t *draft, struct error *err)
{
    const struct site_issuer *signer = &x->service->files.signer;
    json_auto_t *message = statement_sign(draft, signer->chain, signer->key, err);
    return message ? membership_publish(x->membership, message, err) : -1;
}

bool issuing_is_revoked(const struct issuing *x, const struct identity *who)
{
    const json_t *row = statement_find_revoked(issuing_statement(x), who);
    return row && !trust_text(row, "keys")[0];
}

static bool has_http_token(const struct issuing *x, const struct identity *who)
{
    const struct tokens *all = x->config->tokens;
    for (size_t i = 0; role_is_person(who->role) && i < all->n; i++) {
        const struct identity *holder = &all->items[i].who;
        if (text_equal(holder->name, who->name) && (!holder->site[0] || text_equal(holder->site, who->site)))
            return true;
    }
    return false;
}

bool issuing_name_is_in_use(const struct issuing *x, const struct identity *who)
{
    return !issuing_is_revoked(x, who) &&
           (registry_has_name(x->folder, who) || identity_equal(who, &x->setup->node.self) ||
            has_http_token(x, who));
}

int issuing_find_peer(const struct issuing *x, const char *site)
{
    const json_t *peers = json_object_get(issuing_statement(x), "peers");
    for (size_t i = 0; i < json_array_size(peers); i++)
        if (text_equal(trust_text(json_array_get(peers, i), "site"), site))
            return (int)i;
    return -1;
}

bool issuing_has_own_ca(const struct issuing *x, const char *site)
{
    VEC_EACH (each, &x->setup->tls->authorities.list)
        if (names_have(each->sites, each->n_sites, site))
            return true;
    return false;
}

int issuing_check_peer(const struct issuing *x, const char *site, struct error *err)
{
    if (name_check(site, err) < 0)
        return -1;
    if (text_equal(site, x->site))
        return error_set(err, "both sites are called %s, and peers need different names", site);
    if (issuing_find_peer(x, site) >= 0)
        return error_set(err, "site %s is a peer of %s already; 'ogive revoke peer %s' ends that", site,
                         x->site, site);
    const struct held_statement *held = statements_find(&x->membership->statements, site);
    bool known =
        (held && held->valid) || names_have(x->setup->access.shared, x->setup->access.n_shared, site);
    struct identity sibling = identity_of(ROLE_PEER, x->site, site);
    known |= issuing_has_own_ca(x, site) || registry_has_name(x->folder, &sibling);
    return known ? error_set(err, "site %s trusts a site called %s already", x->site, site) : 0;
}

int issuing_add_peer(const struct issuing *x, const char *site, const char *ca, const char *scheduler,
                     struct error *err)
{
    if (issuing_check_peer(x, site, err) < 0)
        return -1;
    SCOPED_CHAIN certificate_list *cas = certificates_from_pem(ca, err);
    if (!cas)
        return -1;
    for (int i = 0; i < sk_X509_num(cas); i++)
        if (!X509_check_ca(sk_X509_value(cas, i)))
            return error_set(err, "certificate %d of site %s is not that of a CA", i + 1, site);
    SCOPED_FREE char *pem = certificates_to_pem(cas);
    json_auto_t *draft = issuing_draft(x);
    json_array_append_new(json_object_get(draft, "peers"),
                          json_pack("{ss ss ss}", "site", site, "ca", pem, "scheduler", scheduler));
    return issuing_publish(x, draft, err);
}
