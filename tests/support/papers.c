#include "tests/support/papers.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include "common/base/rng.h"
#include "common/os/certificates.h"

enum { YEAR_S = 365 * 86400 };

struct holder {
    certificate_list *chain;
    X509 *certificate;
    EVP_PKEY *key;
};

static struct holder holder_read(const char *stem)
{
    struct error err;
    struct holder h = {certificates_read(phrase_of("%s.crt", stem).text, &err), NULL,
                       private_key_read(phrase_of("%s.key", stem).text, NULL, &err)};
    require(h.chain && h.key, "%s", err.text);
    h.certificate = sk_X509_value(h.chain, 0);
    return h;
}

static void holder_free(struct holder *h)
{
    certificates_free(h->chain);
    EVP_PKEY_free(h->key);
}

static BIO *create(const char *stem, const char *ending)
{
    struct phrase path = phrase_of("%s.%s", stem, ending);
    BIO *file = BIO_new_file(path.text, "w");
    assert_int_equal(chmod(path.text, 0600), 0);
    return file;
}

static void extend(X509 *certificate, int nid, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);
    assert_true(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

static X509 *draft(const struct papers *p, EVP_PKEY *key)
{
    X509 *c = X509_new();
    X509_set_version(c, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(c), hash_text(0, p->stem));
    X509_NAME_add_entry_by_txt(X509_get_subject_name(c), "CN", MBSTRING_ASC, (const uint8_t *)p->stem, -1, -1,
                               0);
    X509_gmtime_adj(X509_getm_notBefore(c), -YEAR_S);
    X509_gmtime_adj(X509_getm_notAfter(c), p->seconds ? p->seconds : YEAR_S);
    X509_set_pubkey(c, key);
    extend(c, NID_basic_constraints, p->names ? "CA:FALSE" : "critical,CA:TRUE");
    if (p->names) {
        extend(c, NID_subject_alt_name, p->names);
        extend(c, NID_ext_key_usage, p->usage ? p->usage : "serverAuth,clientAuth");
    }
    return c;
}

void papers_make(struct papers p)
{
    EVP_PKEY *key = !p.key                     ? EVP_EC_gen("P-256")
                    : text_equal(p.key, "RSA") ? EVP_RSA_gen(2048)
                                               : EVP_PKEY_Q_keygen(NULL, NULL, p.key);
    X509 *c = draft(&p, key);
    struct holder ca = p.issuer ? holder_read(p.issuer) : (struct holder){0};
    X509_set_issuer_name(c, X509_get_subject_name(p.issuer ? ca.certificate : c));
    assert_true(X509_sign(c, p.issuer ? ca.key : key, EVP_sha256()) > 0);
    BIO *chain_file = create(p.stem, "crt"), *key_file = create(p.stem, "key");
    PEM_write_bio_X509(chain_file, c);
    for (int i = 0; i < sk_X509_num(ca.chain); i++)
        if (!X509_self_signed(sk_X509_value(ca.chain, i), 0))
            PEM_write_bio_X509(chain_file, sk_X509_value(ca.chain, i));
    PEM_write_bio_PrivateKey(key_file, key, NULL, NULL, 0, NULL, NULL);
    BIO_free(chain_file);
    BIO_free(key_file);
    holder_free(&ca);
    X509_free(c);
    EVP_PKEY_free(key);
}

void papers_revoke(const char *issuer, const char *stem)
{
    struct holder ca = holder_read(issuer), revoked = holder_read(stem);
    ASN1_TIME *then = X509_gmtime_adj(NULL, -60);
    X509_REVOKED *entry = X509_REVOKED_new();
    X509_REVOKED_set_serialNumber(entry, X509_get_serialNumber(revoked.certificate));
    X509_REVOKED_set_revocationDate(entry, then);
    X509_CRL *list = X509_CRL_new();
    X509_CRL_set_issuer_name(list, X509_get_subject_name(ca.certificate));
    X509_CRL_set1_lastUpdate(list, then);
    X509_CRL_set1_nextUpdate(list, then);
    X509_CRL_add0_revoked(list, entry);
    assert_true(X509_CRL_sign(list, ca.key, EVP_sha256()) > 0);
    BIO *file = create(issuer, "crl");
    PEM_write_bio_X509_CRL(file, list);
    BIO_free(file);
    X509_CRL_free(list);
    ASN1_TIME_free(then);
    holder_free(&ca);
    holder_free(&revoked);
}
