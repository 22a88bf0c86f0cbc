#include "common/os/pki/site_issuer.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "common/os/pki/internal.h"

static int check_replaceable(const struct certificate_order *order, struct error *err)
{
    if (!order->renew && (file_exists(order->key) || file_exists(order->certificate)))
        return error_set(err, "%s exists; --renew keeps the key and replaces the certificate",
                         file_exists(order->key) ? order->key : order->certificate);
    if (!file_exists(order->certificate))
        return 0;
    SCOPED_CHAIN certificate_list *old = certificates_read(order->certificate, err);
    if (old && !text_equal(certificate_limit(sk_X509_value(old, 0)).text, order->who.site))
        return error_set(err, "%s is not an issuer of site %s", order->certificate, order->who.site);
    return old ? 0 : -1;
}

int site_issuer_make(struct issuer *ca, const struct certificate_order *order, struct issued *out,
                     struct error *err)
{
    if (check_replaceable(order, err) < 0)
        return -1;
    EVP_PKEY *key = order->renew ? pem_read_key(order->key, err) : key_generate(err);
    X509 *certificate = key ? certificate_for_site(order->who.site, key, order->lifetime_ms, ca, err) : NULL;
    bool failed = !certificate || certificate_describe(certificate, out, err) < 0 ||
                  (!order->renew && pem_write_key(order->key, key, order->sync, err) < 0) ||
                  registry_add(ca, certificate, out->serial, order->sync, err) < 0 ||
                  pem_write_chain(order->certificate, certificate, ca->chain, order->sync, err) < 0;
    X509_free(certificate);
    EVP_PKEY_free(key);
    return failed ? -1 : 0;
}

int site_issuer_load(struct site_issuer *s, const char *certificate, const char *key, struct error *err)
{
    if (!(s->chain = certificates_read(certificate, err)))
        return -1;
    const X509 *own = sk_X509_value(s->chain, 0);
    if (!(s->key = private_key_read(key, X509_get0_pubkey(own), err)))
        return -1;
    bool fits = X509_check_private_key(own, s->key);
    ERR_clear_error();
    return fits ? 0 : error_set(err, "%s is not the key of %s", key, certificate);
}

void site_issuer_free(struct site_issuer *s)
{
    certificates_free(s->chain);
    EVP_PKEY_free(s->key);
    *s = (struct site_issuer){0};
}

char *site_issuer_certify(const struct site_issuer *s, const struct identity *who, EVP_PKEY *key,
                          int64_t lifetime_ms, struct error *err)
{
    struct issuer ca = {.certificate = sk_X509_value(s->chain, 0), .key = s->key};
    if (certificate_check_dates(ca.certificate, err) < 0) {
        error_prepend(err, "the issuer of site %s", who->site);
        return NULL;
    }
    X509 *certificate = certificate_for(who, NULL, key, lifetime_ms, &ca, err);
    if (!certificate)
        return NULL;
    SCOPED_CHAIN certificate_list *chain = X509_chain_up_ref(s->chain);
    sk_X509_unshift(chain, certificate);
    return certificates_to_pem(chain);
}

char *certificate_request_make(const char *key_path, struct error *err)
{
    EVP_PKEY *key = key_generate(err);
    X509_REQ *request = X509_REQ_new();
    BIO *pem = BIO_new(BIO_s_mem());
    char *text = NULL;
    if (!key || !request || !pem || !X509_REQ_set_pubkey(request, key) ||
        X509_REQ_sign(request, key, key_digest(key)) <= 0 || !PEM_write_bio_X509_REQ(pem, request))
        openssl_failed("make a key and its request", err);
    else if (pem_write_key(key_path, key, FILE_SYNCED, err) == 0)
        text = pem_text(pem);
    BIO_free(pem);
    X509_REQ_free(request);
    EVP_PKEY_free(key);
    return text;
}

static bool is_p256(const EVP_PKEY *key)
{
    char group[NAME_SIZE] = "";
    return EVP_PKEY_is_a(key, "EC") && EVP_PKEY_get_group_name(key, group, sizeof group, NULL) &&
           text_equal(group, SN_X9_62_prime256v1);
}

EVP_PKEY *certificate_request_key(const char *pem, struct error *err)
{
    BIO *in = BIO_new_mem_buf(pem, -1);
    X509_REQ *request = in ? PEM_read_bio_X509_REQ(in, NULL, pem_no_passphrase, NULL) : NULL;
    EVP_PKEY *key = request ? X509_REQ_get0_pubkey(request) : NULL;
    key = key && is_p256(key) && X509_REQ_verify(request, key) == 1 ? X509_REQ_get_pubkey(request) : NULL;
    if (!key)
        error_format(err, "it needs a certificate request that is signed with its own P-256 key");
    X509_REQ_free(request);
    BIO_free(in);
    ERR_clear_error();
    return key;
}
