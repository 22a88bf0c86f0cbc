#include "common/os/authorities.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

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

int authorities_add(struct authorities *a, const char *ca_path, const char *crl_path,
                    const struct name *sites, size_t n_sites, struct error *err)
{
    certificate_list *cas = certificates_read(ca_path, err);
    if (!cas)
        return -1;
    X509_STORE *store = X509_STORE_new();
    if (!store)
        abort();
    VEC_PUSH(&a->list, (struct authority){store, alloc_copy(sites, n_sites * sizeof *sites), n_sites});
    int result = 0;
    for (int i = 0; i < sk_X509_num(cas); i++) {
        if (!X509_check_ca(sk_X509_value(cas, i)))
            result = error_set(err, "%s: certificate %d is not that of a CA", ca_path, i + 1);
        X509_STORE_add_cert(store, sk_X509_value(cas, i));
    }
    /* An organisation may want only one of its issuing CAs trusted, and not its root. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    X509_STORE_set_depth(store, INTERMEDIATES_MAX);
    X509_STORE_set_purpose(store, X509_PURPOSE_SSL_CLIENT);
    X509_VERIFY_PARAM_set_auth_level(X509_STORE_get0_param(store), KEYS_OF_112_BITS);
    if (result == 0 && crl_path)
        result = add_revocations(store, crl_path, cas, err);
    certificates_free(cas);
    ERR_clear_error();
    return result;
}

void authorities_free(struct authorities *a)
{
    VEC_EACH (each, &a->list) {
        X509_STORE_free(each->store);
        free(each->sites);
    }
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

/* Returns X509_V_OK, or STRANGER, or another fault, which it explains. */
static int examine(const struct authority *a, X509 *leaf, certificate_list *others, struct credential *out,
                   struct error *err)
{
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    if (!check || !X509_STORE_CTX_init(check, a->store, leaf, others))
        abort();
    bool good = X509_verify_cert(check) == 1;
    const certificate_list *chain = X509_STORE_CTX_get0_chain(check);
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

int authorities_verify(const struct authorities *a, X509 *leaf, certificate_list *others,
                       struct credential *out, struct error *err)
{
    out->fault = X509_V_ERR_CERT_REJECTED;
    if (certificate_identity(leaf, &out->who, err) < 0)
        return error_wrap(err, "the certificate");
    const struct identity *who = &out->who;
    /* The first CA that knows the certificate decides, so that another cannot undo its revocation. */
    int fault = STRANGER;
    VEC_EACH (each, &a->list)
        if (fault == STRANGER && (!each->n_sites || names_have(each->sites, each->n_sites, who->site)))
            fault = examine(each, leaf, others, out, err);
    if (fault == STRANGER)
        error_format(err, "it is not from a CA that is trusted for site %s", who->site);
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
