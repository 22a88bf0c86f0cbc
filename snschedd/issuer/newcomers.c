/* What someone without a certificate may ask: who the authority is, and to use an invitation. */
#include <string.h>

#include "common/base/rng.h"
#include "common/os/clock.h"
#include "snschedd/issuer/state.h"

enum { FAILURES_AT_ONCE = 10, FAILURE_GAP_MS = 6000 };

json_t *serve_authority(const struct issuing *x)
{
    return json_pack("{ss}", "ca", x->service->files.ca);
}

static struct bucket *failures_of(const struct issuing *x)
{
    struct issuer_service *s = x->service;
    const char *remote = x->request->remote;
    return &s->failures[hash_bytes(s->seed, remote, strlen(remote)) % LENGTH(s->failures)];
}

static void log_refusal(const struct issuing *x, const char *why)
{
    log_limited(&x->membership->shell->peer_lines, LOG_LEVEL_WARNING, "did not let %s join: %s",
                x->request->remote, why);
}

static json_t *refuse(const struct issuing *x, enum status status, const struct error *why)
{
    json_t *refusal = trust_refusal(status, "%s", why->text);
    log_refusal(x, trust_text(refusal, "error"));
    return refusal;
}

static json_t *addresses_of(const struct address *items, size_t n)
{
    json_t *list = json_array();
    for (size_t i = 0; i < n; i++)
        json_array_append_new(list, json_string(address_format(&items[i]).text));
    return list;
}

static json_t *gateways_of(const struct issuing *x)
{
    return x->config->gateways.n ? addresses_of(x->config->gateways.items, x->config->gateways.n)
                                 : membership_gateways(x->membership);
}

/* The revocation stays, so that the certificates from before it stay out. */
static int spare_key(const struct issuing *x, const struct identity *who, const char *certificate,
                     struct error *err)
{
    if (!statement_find_revoked(issuing_statement(x), who))
        return 0;
    SCOPED_CHAIN certificate_list *chain = certificates_from_pem(certificate, err);
    if (!chain)
        return -1;
    json_auto_t *draft = issuing_draft(x);
    json_t *row = statement_find_revoked(draft, who);
    if (!trust_text(row, "keys")[0])
        json_object_set_new(row, "readmitted_ms", json_integer(clock_wall_ms()));
    json_object_set_new(row, "keys",
                        json_sprintf("%s%s ", trust_text(row, "keys"),
                                     certificate_key_fingerprint(sk_X509_value(chain, 0)).text));
    return issuing_publish(x, draft, err);
}

static int choose_name(const struct issuing *x, const struct open_invitation *in, struct identity *who,
                       struct error *err)
{
    const char *asked = issuing_text(x, "name");
    *who = in->who;
    if (in->who.name[0] && asked[0] && !text_equal(asked, in->who.name))
        return error_set(err, "the invitation is for the name %s", in->who.name);
    if (!in->who.name[0] && parse_name(asked[0] ? asked : issuing_text(x, "hostname"), who->name, err) < 0)
        return error_wrap(err, "choose a name with --name");
    if (!in->again && issuing_name_is_in_use(x, who))
        return error_set(err, "the name of %s is in use; %s", identity_describe(who).text,
                         in->who.name[0] ? "ask for a new invitation"
                                         : "choose another with --name, or have an admin revoke it first");
    /* Or a machine that was revoked could come back with any token that it had kept. */
    const json_t *revoked = statement_find_revoked(issuing_statement(x), who);
    if (revoked && json_integer_value(json_object_get(revoked, "version")) > in->after_version)
        return error_set(err, "%s was revoked after this invitation was made; ask for a new one",
                         identity_describe(who).text);
    return 0;
}

static int use_once(const struct issuing *x, struct open_invitation *in, struct error *err)
{
    in->uses--;
    return registry_put_invitation(x->folder, in, err);
}

/* A newcomer has no name in the activity yet, so it stands under whoever invited it. */
static void note_admitted(const struct issuing *x, const struct open_invitation *in, const char *name)
{
    struct identity by;
    if (identity_from_owner(in->by, &by, &(struct error){0}) == 0)
        issuing_note(x, &by, "admit", phrase_of("%s/%s", invited_role_name(in->who.role), name).text,
                     OUTCOME_DONE,
                     phrase_of("from %s, with invitation %s", x->request->remote, in->id.text).text);
}

static json_t *admit_member(const struct issuing *x, struct open_invitation *in)
{
    struct identity who;
    struct error err;
    if (choose_name(x, in, &who, &err) < 0)
        return refuse(x, STATUS_REFUSED, &err);
    json_auto_t *gateways = gateways_of(x);
    if (who.role == ROLE_HOST && !json_array_size(gateways))
        return trust_refusal(STATUS_FAILED, "no gateway of site %s is connected; start one, and try again",
                             x->site);
    EVP_PKEY *key = certificate_request_key(issuing_text(x, "request"), &err);
    if (!key)
        return refuse(x, STATUS_USAGE, &err);
    SCOPED_FREE char *certificate =
        site_issuer_certify(&x->service->files.signer, &who, key, x->config->lifetime_ms, &err);
    EVP_PKEY_free(key);
    if (!certificate || use_once(x, in, &err) < 0 || registry_add_name(x->folder, &who, true, &err) < 0 ||
        spare_key(x, &who, certificate, &err) < 0)
        return refuse(x, STATUS_FAILED, &err);
    log_line(LOG_LEVEL_INFO, "%s joined from %s, invited by %s", identity_describe(&who).text,
             x->request->remote, in->by);
    note_admitted(x, in, who.name);
    json_t *shared = json_array();
    for (size_t i = 0; i < x->setup->access.n_shared; i++)
        if (!text_equal(x->setup->access.shared[i].text, x->site))
            json_array_append_new(shared, json_string(x->setup->access.shared[i].text));
    return json_pack("{ss ss sO so}", "certificate", certificate, "crl", x->service->files.crl, "gateways",
                     gateways, "shared", shared);
}

static json_t *admit_peer(const struct issuing *x, struct open_invitation *in)
{
    struct error err;
    if (!text_equal(issuing_text(x, "name"), in->who.name))
        return trust_refusal(STATUS_REFUSED, "the invitation is for a site called %s", in->who.name);
    if (issuing_check_peer(x, in->who.name, &err) < 0)
        return refuse(x, STATUS_REFUSED, &err);
    if (use_once(x, in, &err) < 0 || issuing_add_peer(x, in->who.name, issuing_text(x, "ca"), "", &err) < 0)
        return refuse(x, STATUS_FAILED, &err);
    log_line(LOG_LEVEL_INFO, "site %s became a peer from %s, invited by %s", in->who.name, x->request->remote,
             in->by);
    note_admitted(x, in, in->who.name);
    return json_object();
}

json_t *serve_join(const struct issuing *x)
{
    struct bucket *failures = failures_of(x);
    int64_t now_ms = clock_boot_ms(),
            wait_ms = bucket_ready_at(failures, FAILURE_GAP_MS, FAILURES_AT_ONCE) - now_ms;
    struct open_invitation in;
    if (wait_ms > 0)
        return trust_refusal(STATUS_REFUSED,
                             "too many bad tokens have come from this address; try again in %s",
                             format_duration((wait_ms / SECOND_MS + 1) * SECOND_MS).text);
    if (!registry_find_invitation(x->folder, invitation_id(issuing_text(x, "secret")).text, &in) ||
        !text_equal(issuing_text(x, "role"), invited_role_name(in.who.role)) ||
        !text_equal(in.who.site, x->site)) {
        bucket_take(failures, now_ms, FAILURE_GAP_MS, FAILURES_AT_ONCE);
        return refuse(
            x, STATUS_REFUSED,
            &(struct error){"the token is used up, has expired or was withdrawn; ask for a new one"});
    }
    return in.who.role == ROLE_PEER ? admit_peer(x, &in) : admit_member(x, &in);
}
