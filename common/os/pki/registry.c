/* The record of what an authority has issued and revoked: issued/SERIAL.crt, and ca.crl. */
#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "common/os/pki/internal.h"

int registry_add(const struct issuer *ca, X509 *certificate, const char *serial, enum file_sync sync,
                 struct error *err)
{
    SCOPED_FREE char *folder = alloc_printf("%s/issued", ca->folder),
                     *path = alloc_printf("%s/%s.crt", folder, serial);
    bool failed =
        folder_make(folder, 0755, err) < 0 || pem_write_chain(path, certificate, NULL, sync, err) < 0;
    return failed ? -1 : 0;
}

static X509_CRL *read_crl(const struct issuer *ca, struct error *err)
{
    SCOPED_FREE char *path = alloc_printf("%s/ca.crl", ca->folder);
    X509_CRL *crl = pem_read_crl(path, err);
    if (crl && X509_CRL_verify(crl, X509_get0_pubkey(ca->certificate)) <= 0) {
        error_format(err, "%s is not signed by this authority", path);
        X509_CRL_free(crl);
        crl = NULL;
    }
    return crl;
}

static bool count_up(X509_CRL *crl)
{
    ASN1_INTEGER *number = X509_CRL_get_ext_d2i(crl, NID_crl_number, NULL, NULL), *next = ASN1_INTEGER_new();
    bool done = next && ASN1_INTEGER_set(next, number ? ASN1_INTEGER_get(number) + 1 : 1) &&
                X509_CRL_add1_ext_i2d(crl, NID_crl_number, next, 0, X509V3_ADD_REPLACE) > 0;
    ASN1_INTEGER_free(number);
    ASN1_INTEGER_free(next);
    return done;
}

/* It lasts as long as the authority: a list that lapsed would lock everyone out. */
static int write_crl(const struct issuer *ca, X509_CRL *crl, struct error *err)
{
    ASN1_TIME *since = X509_gmtime_adj(NULL, -BACKDATE_S);
    bool made = crl && since && X509_CRL_set_version(crl, X509_CRL_VERSION_2) &&
                X509_CRL_set_issuer_name(crl, X509_get_subject_name(ca->certificate)) &&
                X509_CRL_set1_lastUpdate(crl, since) &&
                X509_CRL_set1_nextUpdate(crl, X509_get0_notAfter(ca->certificate)) && count_up(crl) &&
                X509_CRL_sort(crl) && X509_CRL_sign(crl, ca->key, key_digest(ca->key)) > 0;
    ASN1_TIME_free(since);
    SCOPED_FREE char *path = alloc_printf("%s/ca.crl", ca->folder);
    return made ? pem_write_crl(path, crl, err) : openssl_failed("make the revocation list", err);
}

int registry_start(const struct issuer *ca, struct error *err)
{
    X509_CRL *crl = X509_CRL_new();
    int result = write_crl(ca, crl, err);
    X509_CRL_free(crl);
    return result;
}

static bool crl_has(X509_CRL *crl, const ASN1_INTEGER *serial)
{
    return X509_CRL_get0_by_serial(crl, NULL, serial) == 1;
}

static ASN1_INTEGER *serial_from_hex(const char *hex)
{
    BIGNUM *number = NULL;
    ASN1_INTEGER *serial = BN_hex2bn(&number, hex) ? BN_to_ASN1_INTEGER(number, NULL) : NULL;
    BN_free(number);
    return serial;
}

/* NULL if it has none. */
static X509_REVOKED *crl_entry(X509_CRL *crl, const char *hex)
{
    ASN1_INTEGER *serial = serial_from_hex(hex);
    X509_REVOKED *entry = NULL;
    if (serial)
        X509_CRL_get0_by_serial(crl, &entry, serial);
    ASN1_INTEGER_free(serial);
    return entry;
}

static bool crl_add(X509_CRL *crl, const char *hex)
{
    ASN1_INTEGER *serial = serial_from_hex(hex);
    ASN1_TIME *now = X509_gmtime_adj(NULL, 0);
    bool done = serial && crl_has(crl, serial);
    if (serial && now && !done) {
        X509_REVOKED *entry = X509_REVOKED_new();
        done = entry && X509_REVOKED_set_serialNumber(entry, serial) &&
               X509_REVOKED_set_revocationDate(entry, now) && X509_CRL_add0_revoked(crl, entry);
        if (!done)
            X509_REVOKED_free(entry);
    }
    ASN1_TIME_free(now);
    ASN1_INTEGER_free(serial);
    return done;
}

static int list_folder(const char *folder, X509_CRL *crl, issued_list *out, struct error *err);

static bool is_same_person(const struct identity *a, const struct identity *b)
{
    return role_is_person(a->role) && role_is_person(b->role) && text_equal(a->site, b->site) &&
           text_equal(a->name, b->name);
}

static bool is_still_let_in(const issued_list *all, const struct identity *who)
{
    VEC_EACH (c, all)
        if (is_same_person(&c->who, who) && !c->revoked && c->expires_s > time(NULL))
            return true;
    return false;
}

static bool describe_entry(X509_REVOKED *entry, const struct identity *who, bool gone)
{
    ASN1_ENUMERATED *reason = ASN1_ENUMERATED_new();
    X509_EXTENSION *name = X509V3_EXT_nconf_nid(NULL, NULL, NID_subject_alt_name,
                                                phrase_of("URI:%s", identity_uri(who).text).text);
    X509_REVOKED_add1_ext_i2d(entry, NID_subject_alt_name, NULL, 0, X509V3_ADD_DELETE | X509V3_ADD_SILENT);
    bool done = reason && name &&
                ASN1_ENUMERATED_set(reason, gone ? CRL_REASON_PRIVILEGE_WITHDRAWN : CRL_REASON_SUPERSEDED) &&
                X509_REVOKED_add1_ext_i2d(entry, NID_crl_reason, reason, 0, X509V3_ADD_REPLACE) > 0 &&
                (!gone || X509_REVOKED_add_ext(entry, name, -1));
    ASN1_ENUMERATED_free(reason);
    X509_EXTENSION_free(name);
    return done;
}

/* A list has only serial numbers, and a scheduler must know whose tokens and work to end. So the entries of a
 * person who has no valid certificate left carry their name. */
static int name_people(const struct issuer *ca, X509_CRL *crl, struct error *err)
{
    SCOPED(vec_free) issued_list all = {0};
    SCOPED_FREE char *folder = alloc_printf("%s/issued", ca->folder);
    int result = list_folder(folder, crl, &all, err);
    VEC_EACH (c, &all) {
        X509_REVOKED *entry =
            result == 0 && c->revoked && role_is_person(c->who.role) ? crl_entry(crl, c->serial) : NULL;
        if (entry && !describe_entry(entry, &c->who, !is_still_let_in(&all, &c->who)))
            result = openssl_failed("add to the revocation list", err);
    }
    return result;
}

int registry_readmit(const struct issuer *ca, const struct identity *who, struct error *err)
{
    X509_CRL *crl = read_crl(ca, err);
    if (!crl)
        return -1;
    const STACK_OF(X509_REVOKED) *entries = X509_CRL_get_REVOKED(crl);
    bool named = false;
    for (int i = 0; i < sk_X509_REVOKED_num(entries); i++) {
        struct identity other;
        struct error ignored;
        named |= revoked_identity(sk_X509_REVOKED_value(entries, i), &other, &ignored) == 0 &&
                 is_same_person(&other, who);
    }
    int result = named && (name_people(ca, crl, err) < 0 || write_crl(ca, crl, err) < 0) ? -1 : 0;
    X509_CRL_free(crl);
    return result;
}

int authority_revoke(struct issuer *ca, const issued_list *certificates, struct error *err)
{
    if (!(X509_get_key_usage(ca->certificate) & KU_CRL_SIGN))
        return error_set(err, "%s/ca.crt lacks the key usage cRLSign, so it cannot revoke", ca->folder);
    X509_CRL *crl = read_crl(ca, err);
    if (!crl)
        return -1;
    bool added = true, any_person = false;
    VEC_EACH (each, certificates) {
        added = added && crl_add(crl, each->serial);
        any_person |= role_is_person(each->who.role);
    }
    int result = added ? 0 : openssl_failed("add to the revocation list", err);
    if (result == 0 && ((any_person && name_people(ca, crl, err) < 0) || write_crl(ca, crl, err) < 0))
        result = -1;
    X509_CRL_free(crl);
    return result;
}

static int list_one(const char *path, X509_CRL *crl, issued_list *out, struct error *err)
{
    certificate_list *chain = certificates_read(path, err);
    if (!chain)
        return -1;
    struct issued found;
    int result = certificate_describe(sk_X509_value(chain, 0), &found, err);
    found.revoked = crl_has(crl, X509_get0_serialNumber(sk_X509_value(chain, 0)));
    certificates_free(chain);
    if (result < 0)
        return error_wrap(err, "%s", path);
    VEC_PUSH(out, found);
    return 0;
}

static int list_folder(const char *folder, X509_CRL *crl, issued_list *out, struct error *err)
{
    DIR *dir = opendir(folder);
    if (!dir)
        return errno == ENOENT ? 0 : error_set(err, "cannot read %s: %s", folder, strerror(errno));
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(dir));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (!extension || !text_equal(extension, ".crt"))
            continue;
        SCOPED_FREE char *path = alloc_printf("%s/%s", folder, entry->d_name);
        result = list_one(path, crl, out, err);
    }
    closedir(dir);
    return result;
}

static int by_identity(const void *left, const void *right)
{
    const struct issued *a = left, *b = right;
    int order = text_compare_natural(identity_uri(&a->who).text, identity_uri(&b->who).text);
    if (!order)
        order = COMPARE(a->expires_s, b->expires_s);
    return order ? order : strcmp(a->serial, b->serial);
}

int authority_list(const struct issuer *ca, issued_list *out, struct error *err)
{
    X509_CRL *crl = read_crl(ca, err);
    SCOPED_FREE char *folder = alloc_printf("%s/issued", ca->folder);
    int result = crl ? list_folder(folder, crl, out, err) : -1;
    VEC_SORT(out, by_identity);
    X509_CRL_free(crl);
    return result;
}
