#include "common/os/authorities.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

enum { INTERMEDIATES_MAX = 4, KEYS_OF_112_BITS = 2, STRANGER = X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT };

/* A CA need not have a revocation list, and a stale list still revokes what it names. Refusing everyone
 * instead would let one forgotten renewal stop a site. */
static int forgive_missing_lists(int ok, X509_STORE_CTX *check)
{
    int code = X509_STORE_CTX_get_error(check);
    return ok || code == X509_V_ERR_UNABLE_TO_GET_CRL || code == X509_V_ERR_CRL_HAS_EXPIRED ||
           code == X509_V_ERR_CRL_NOT_YET_VALID;
}

/* OpenSSL would pass over a list from an earlier CA of the same name, and so revoke nothing. A list whose
 * issuer is not among `cas` is an intermediate's, and is checked when that turns up. */
static bool is_forged(X509_CRL *crl, const certificate_list *cas)
{
    bool named = false;
    for (int i = 0; i < sk_X509_num(cas); i++) {
        const X509 *ca = sk_X509_value(cas, i);
        if (X509_NAME_cmp(X509_get_subject_name(ca), X509_CRL_get_issuer(crl)) != 0)
            continue;
        if (X509_CRL_verify(crl, X509_get0_pubkey(ca)) == 1)
            return false;
        named = true;
    }
    return named;
}

static int add_revocations(X509_STORE *store, const char *path, const certificate_list *cas,
                           struct error *err)
{
    revocation_list *lists = revocations_read(path, err);
    int result = lists ? 0 : -1;
    for (int i = 0; i < sk_X509_CRL_num(lists); i++) {
        if (is_forged(sk_X509_CRL_value(lists, i), cas))
            result = error_set(err, "%s is not signed by the CA that it names", path);
        X509_STORE_add_crl(store, sk_X509_CRL_value(lists, i));
    }
    sk_X509_CRL_pop_free(lists, X509_CRL_free);
    X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL);
    X509_STORE_set_verify_cb(store, forgive_missing_lists);
    return result;
}

static X509_STORE *add_store(struct authorities *a, const certificate_list *cas, const struct name *sites,
                             size_t n_sites, bool learned)
{
    X509_STORE *store = X509_STORE_new();
    if (!store)
        abort();
    VEC_PUSH(&a->list,
             (struct authority){store, alloc_copy(sites, n_sites * sizeof *sites), n_sites, learned});
    for (int i = 0; i < sk_X509_num(cas); i++)
        X509_STORE_add_cert(store, sk_X509_value(cas, i));
    /* An organisation may want only one of its issuing CAs trusted, and not its root. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    X509_STORE_set_depth(store, INTERMEDIATES_MAX);
    X509_STORE_set_purpose(store, X509_PURPOSE_SSL_CLIENT);
    X509_VERIFY_PARAM_set_auth_level(X509_STORE_get0_param(store), KEYS_OF_112_BITS);
    return store;
}

int authorities_add(struct authorities *a, const char *ca_path, const char *crl_path,
                    const struct name *sites, size_t n_sites, struct error *err)
{
    SCOPED_CHAIN certificate_list *cas = certificates_read(ca_path, err);
    if (!cas)
        return -1;
    X509_STORE *store = add_store(a, cas, sites, n_sites, false);
    int result = 0;
    for (int i = 0; i < sk_X509_num(cas); i++)
        if (!X509_check_ca(sk_X509_value(cas, i)))
            result = error_set(err, "%s: certificate %d is not that of a CA", ca_path, i + 1);
    if (result == 0 && crl_path)
        result = add_revocations(store, crl_path, cas, err);
    ERR_clear_error();
    return result;
}

void authorities_learn(struct authorities *a, const certificate_list *cas, const struct name *site)
{
    add_store(a, cas, site, 1, true);
}

static void drop_last(struct authorities *a)
{
    struct authority *last = &a->list.items[--a->list.n];
    X509_STORE_free(last->store);
    free(last->sites);
}

void authorities_unlearn(struct authorities *a)
{
    while (a->list.n && a->list.items[a->list.n - 1].learned)
        drop_last(a);
    VEC_EACH (name, &a->revoked)
        free(name->spared_keys);
    VEC_FREE(&a->revoked);
    VEC_FREE(&a->revoked_certificates);
}

void authorities_free(struct authorities *a)
{
    authorities_unlearn(a);
    while (a->list.n)
        drop_last(a);
    VEC_FREE(&a->list);
}

static bool is_stranger(int code)
{
    return code == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
           code == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT || code == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN ||
           code == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT || code == X509_V_ERR_CERT_SIGNATURE_FAILURE;
}

static void explain(X509_STORE_CTX *check, struct error *err)
{
    int code = X509_STORE_CTX_get_error(check);
    if (code == X509_V_ERR_CERT_REVOKED)
        error_format(err, "it is revoked");
    else if (code == X509_V_ERR_INVALID_PURPOSE)
        error_format(err, "it lacks the clientAuth usage");
    else if (certificate_check_dates(X509_STORE_CTX_get_current_cert(check), err) == 0)
        error_format(err, "%s", X509_verify_cert_error_string(code));
    if (X509_STORE_CTX_get_error_depth(check) > 0)
        error_prepend(err, "its CA");
}

/* Name constraints ignore case, which sites do not, and say nothing of a certificate without a URI. */
static bool stays_within(const certificate_list *chain, const char *site)
{
    for (int i = 0; i < sk_X509_num(chain); i++) {
        struct name limit = certificate_limit(sk_X509_value(chain, i));
        if (limit.text[0] && !text_equal(limit.text, site))
            return false;
    }
    return true;
}

/* Returns X509_V_OK, or STRANGER, or another fault, which it explains. */
static int examine(const struct authority *a, X509 *leaf, certificate_list *others, struct credential *out,
                   struct error *err)
{
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    if (!check || !X509_STORE_CTX_init(check, a->store, leaf, others))
        abort();
    bool good = X509_verify_cert(check) == 1;
    const certificate_list *chain = X509_STORE_CTX_get0_chain(check);
    if (good && !stays_within(chain, out->who.site)) {
        X509_STORE_CTX_set_error(check, X509_V_ERR_PERMITTED_VIOLATION);
        good = false;
    }
    out->seconds_left = INT64_MAX;
    for (int i = 0; good && i < sk_X509_num(chain); i++) {
        int64_t left = certificate_seconds_to(X509_get0_notAfter(sk_X509_value(chain, i)));
        out->seconds_left = LESSER(out->seconds_left, left);
    }
    int code = X509_STORE_CTX_get_error(check);
    int fault = good ? X509_V_OK : code == X509_V_OK || is_stranger(code) ? STRANGER : code;
    if (fault != X509_V_OK && fault != STRANGER)
        explain(check, err);
    X509_STORE_CTX_free(check);
    ERR_clear_error();
    return fault;
}

static bool is_listed_by_site(const struct authorities *a, const X509 *one, const char *site)
{
    uint64_t key = certificate_key(X509_get_issuer_name(one), X509_get0_serialNumber(one));
    VEC_EACH (listed, &a->revoked_certificates)
        if (listed->certificate == key && text_equal(listed->site.text, site))
            return true;
    return false;
}

static int examine_all(const struct authorities *a, X509 *leaf, certificate_list *others,
                       struct credential *out, struct error *err)
{
    const struct identity *who = &out->who;
    /* The first CA that knows the certificate decides, so that another cannot undo its revocation. */
    int fault = STRANGER;
    VEC_EACH (each, &a->list)
        if (fault == STRANGER && (!each->n_sites || names_have(each->sites, each->n_sites, who->site)))
            fault = examine(each, leaf, others, out, err);
    if (fault == STRANGER)
        error_format(err, "it is not from a CA that is trusted for site %s", who->site);
    for (int i = -1; fault == X509_V_OK && i < sk_X509_num(others); i++) {
        if (is_listed_by_site(a, i < 0 ? leaf : sk_X509_value(others, i), who->site)) {
            fault = X509_V_ERR_CERT_REVOKED;
            error_format(err, "%sit is revoked", i < 0 ? "" : "its CA: ");
        }
    }
    return fault;
}

bool identity_same_holder(const struct identity *a, const struct identity *b)
{
    return (a->role == b->role || (role_is_person(a->role) && role_is_person(b->role))) &&
           text_equal(a->name, b->name) && text_equal(a->site, b->site);
}

static bool is_revoked_by_name(const struct authorities *a, const struct identity *who, const X509 *leaf)
{
    VEC_EACH (name, &a->revoked)
        if (identity_same_holder(&name->who, who) &&
            !strstr(name->spared_keys, certificate_key_fingerprint(leaf).text))
            return true;
    return false;
}

int authorities_verify_issuer(const struct authorities *a, certificate_list *chain, const char *site,
                              struct error *err)
{
    X509 *issuer = sk_X509_value(chain, 0);
    struct credential proved = {.who = identity_of(ROLE_UNKNOWN, site, "")};
    if (X509_check_ca(issuer) != 1 || !text_equal(certificate_limit(issuer).text, site))
        return error_set(err, "it is not an issuer that is limited to site %s", site);
    return examine_all(a, issuer, chain, &proved, err) == X509_V_OK
               ? 0
               : error_wrap(err, "the issuer of site %s", site);
}

int authorities_verify(const struct authorities *a, X509 *leaf, certificate_list *others,
                       struct credential *out, struct error *err)
{
    out->fault = X509_V_ERR_CERT_REJECTED;
    if (certificate_identity(leaf, &out->who, err) < 0)
        return error_wrap(err, "the certificate");
    const struct identity *who = &out->who;
    int fault = examine_all(a, leaf, others, out, err);
    if (fault == X509_V_OK && is_revoked_by_name(a, who, leaf)) {
        fault = X509_V_ERR_CERT_REVOKED;
        error_format(err, "it is revoked");
    }
    bool listens = who->role == ROLE_GATEWAY || who->role == ROLE_SCHEDULER;
    if (fault != X509_V_OK)
        out->fault = fault;
    else if (listens && X509_check_purpose(leaf, X509_PURPOSE_SSL_SERVER, 0) != 1)
        error_format(err, "it lacks the serverAuth usage");
    else
        return 0;
    return error_wrap(err, "the certificate of %s", identity_describe(who).text);
}

static bool only_replaces_a_key(const X509_REVOKED *entry)
{
    ASN1_ENUMERATED *code = X509_REVOKED_get_ext_d2i(entry, NID_crl_reason, NULL, NULL);
    long reason = code ? ASN1_ENUMERATED_get(code) : CRL_REASON_UNSPECIFIED;
    ASN1_ENUMERATED_free(code);
    return reason == CRL_REASON_KEY_COMPROMISE || reason == CRL_REASON_SUPERSEDED ||
           reason == CRL_REASON_CERTIFICATE_HOLD || reason == CRL_REASON_REMOVE_FROM_CRL;
}

static void list_revoked(const struct authority *a, X509_CRL *crl, revocations *out)
{
    const STACK_OF(X509_REVOKED) *entries = X509_CRL_get_REVOKED(crl);
    for (int i = 0; i < sk_X509_REVOKED_num(entries); i++) {
        const X509_REVOKED *entry = sk_X509_REVOKED_value(entries, i);
        struct tm date;
        if (only_replaces_a_key(entry) || !ASN1_TIME_to_tm(X509_REVOKED_get0_revocationDate(entry), &date))
            continue;
        time_t at = timegm(&date);
        struct revocation r = {
            .certificate = certificate_key(X509_CRL_get_issuer(crl), X509_REVOKED_get0_serialNumber(entry)),
            .at_s = (uint64_t)GREATER(at, 1)};
        struct identity who;
        struct error ignored;
        /* A CA speaks only of the sites that it is trusted for. */
        if (revoked_identity(entry, &who, &ignored) == 0 && role_is_person(who.role) &&
            (!a->n_sites || names_have(a->sites, a->n_sites, who.site)))
            TEXT_COPY(r.owner, identity_owner(&who).text);
        VEC_PUSH(out, r);
    }
}

void authorities_list_revoked(const struct authorities *a, revocations *out)
{
    VEC_EACH (name, &a->revoked) {
        /* It stands for all of their certificates, so any digest but 0 will do. */
        struct revocation r = {
            .certificate = 1, .at_s = name->at_s, .readmitted_wall_ms = name->readmitted_wall_ms};
        TEXT_COPY(r.owner, identity_owner(&name->who).text);
        if (role_is_person(name->who.role))
            VEC_PUSH(out, r);
    }
    VEC_EACH (each, &a->list) {
        const STACK_OF(X509_OBJECT) *objects = X509_STORE_get0_objects(each->store);
        for (int i = 0; i < sk_X509_OBJECT_num(objects); i++) {
            X509_CRL *crl = X509_OBJECT_get0_X509_CRL(sk_X509_OBJECT_value(objects, i));
            if (crl)
                list_revoked(each, crl, out);
        }
    }
    ERR_clear_error();
}
