#include "common/daemon/shell/signer.h"

#include <openssl/err.h>
#include <openssl/sha.h>
#include <string.h>
#include <time.h>

/* Keeps these signatures apart from any other use of the same key. */
static const char domain[] = "ogive/1";

/* A chain that has been verified. New CAs or revocations come with a new signer, so only time can undo it. */
struct known {
    struct identity who;
    EVP_PKEY *key;
    int64_t until_s;
};

struct keyring {
    struct signer signer;
    const struct tls *tls;
    struct buf certificates; /* DER, one after another; on plain TCP the identity's URI. */
    struct map known;        /* By a digest of the certificates. */
};

static struct buf signed_text(struct bytes payload)
{
    struct buf text = {0};
    buf_append(&text, domain, strlen(domain));
    buf_append(&text, payload.data, payload.size);
    return text;
}

static struct bytes sign(void *context, struct bytes payload, struct buf *signature)
{
    const struct keyring *k = context;
    EVP_PKEY *key = k->tls->key;
    SCOPED(buf_free) struct buf text = signed_text(payload);
    size_t start = signature->size, size = (size_t)EVP_PKEY_get_size(key);
    EVP_MD_CTX *work = EVP_MD_CTX_new();
    bool done =
        work && EVP_DigestSignInit(work, NULL, key_digest(key), NULL, key) == 1 &&
        EVP_DigestSign(work, buf_extend(signature, size), &size, bytes_of(&text).data, text.size) == 1;
    /* Peers refuse an empty signature, and say so. */
    buf_truncate(signature, done ? start + size : start);
    EVP_MD_CTX_free(work);
    return bytes_of(&k->certificates);
}

static void forget_all(struct keyring *k)
{
    size_t cursor = 0;
    for (struct known *known; (known = map_next(&k->known, &cursor));) {
        EVP_PKEY_free(known->key);
        free(known);
    }
    map_free(&k->known);
}

static certificate_list *decode_chain(struct bytes der)
{
    certificate_list *chain = sk_X509_new_null();
    for (const uint8_t *at = der.data, *end = at + der.size; at < end;) {
        X509 *one = sk_X509_num(chain) < CHAIN_MAX ? d2i_X509(NULL, &at, end - at) : NULL;
        if (!one) {
            certificates_free(chain);
            return NULL;
        }
        sk_X509_push(chain, one);
    }
    return chain;
}

static struct known *examine(const struct keyring *k, struct bytes der, struct error *err)
{
    certificate_list *chain = der.size ? decode_chain(der) : NULL;
    struct known *known = NULL;
    struct credential proved;
    if (!chain) {
        error_format(err, "it is signed without a readable certificate");
    } else if (authorities_verify(&k->tls->authorities, sk_X509_value(chain, 0), chain, &proved, err) == 0) {
        known = alloc_array(1, sizeof *known);
        *known = (struct known){proved.who, X509_get_pubkey(sk_X509_value(chain, 0)),
                                time(NULL) + proved.seconds_left};
    }
    certificates_free(chain);
    ERR_clear_error();
    return known;
}

static const struct known *recognise(struct keyring *k, struct bytes der, struct error *err)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char name[2 * sizeof digest];
    SHA256(der.data, der.size, digest);
    EVP_EncodeBlock((unsigned char *)name, digest, sizeof digest);
    const struct known *cached = map_get(&k->known, name);
    if (cached && time(NULL) < cached->until_s)
        return cached;
    struct known *known = examine(k, der, err);
    if (!known)
        return NULL;
    if (cached || k->known.n == SIGNER_CACHE_MAX)
        forget_all(k);
    map_put(&k->known, name, known);
    return known;
}

static int verify(void *context, const struct sealed *sealed, struct identity *who, struct error *err)
{
    const struct known *known = recognise(context, sealed->certificates, err);
    if (!known)
        return -1;
    struct buf text = signed_text(sealed->payload);
    struct bytes signature = sealed->signature;
    EVP_MD_CTX *work = EVP_MD_CTX_new();
    bool good = work && signature.size &&
                EVP_DigestVerifyInit(work, NULL, key_digest(known->key), NULL, known->key) == 1 &&
                EVP_DigestVerify(work, signature.data, signature.size, bytes_of(&text).data, text.size) == 1;
    EVP_MD_CTX_free(work);
    buf_free(&text);
    ERR_clear_error();
    if (!good)
        return error_set(err, "the signature is not that of %s", identity_describe(&known->who).text);
    *who = known->who;
    return 0;
}

static struct bytes state_identity(void *context, struct bytes payload, struct buf *signature)
{
    (void)payload, (void)signature;
    return bytes_of(&((struct keyring *)context)->certificates);
}

static int believe(void *context, const struct sealed *sealed, struct identity *who, struct error *err)
{
    (void)context;
    struct bytes stated = sealed->certificates;
    struct phrase uri = {""};
    if (stated.size && stated.size < sizeof uri.text)
        memcpy(uri.text, stated.data, stated.size);
    return identity_from_uri(uri.text, who, err) < 0 ? error_wrap(err, "its sender") : 0;
}

struct signer *signer_create(const struct tls *tls, const struct identity *self)
{
    struct keyring *k = alloc_array(1, sizeof *k);
    k->tls = tls;
    k->signer = tls ? (struct signer){sign, verify, k} : (struct signer){state_identity, believe, k};
    if (!tls)
        buf_printf(&k->certificates, "%s", identity_uri(self).text);
    for (int i = 0; tls && i < sk_X509_num(tls->chain); i++) {
        const X509 *one = sk_X509_value(tls->chain, i);
        unsigned char *to = buf_extend(&k->certificates, (size_t)i2d_X509(one, NULL));
        i2d_X509(one, &to);
    }
    return &k->signer;
}

void signer_destroy(struct signer *signer)
{
    if (!signer)
        return;
    SCOPED_FREE struct keyring *k = signer->context;
    forget_all(k);
    buf_free(&k->certificates);
}
