/* Keys, certificates and revocation lists as PEM files. */
#include <errno.h>
#include <openssl/pem.h>
#include <string.h>
#include <unistd.h>

#include "common/os/pki/internal.h"

int openssl_failed(const char *what, struct error *err)
{
    return error_set(err, "cannot %s: %s", what, openssl_cause());
}

/* Unlike a daemon's, an organisation's key may be shared with a group, or encrypted; OpenSSL then asks for
 * the passphrase. */
EVP_PKEY *pem_read_key(const char *path, struct error *err)
{
    BIO *in = pem_open(path, err);
    EVP_PKEY *key = in ? PEM_read_bio_PrivateKey(in, NULL, NULL, NULL) : NULL;
    if (in && !key)
        error_format(err, "%s holds no PEM private key, or its passphrase was not given", path);
    BIO_free(in);
    return key;
}

X509_CRL *pem_read_crl(const char *path, struct error *err)
{
    BIO *in = pem_open(path, err);
    X509_CRL *crl = in ? PEM_read_bio_X509_CRL(in, NULL, NULL, NULL) : NULL;
    if (in && !crl)
        error_format(err, "%s holds no PEM revocation list", path);
    BIO_free(in);
    return crl;
}

/* Frees `pem`. */
static int save(const char *path, BIO *pem, bool encoded, mode_t mode, enum file_sync sync, struct error *err)
{
    char *data = NULL;
    long size = encoded ? BIO_get_mem_data(pem, &data) : 0;
    int result =
        encoded ? file_write(path, data, (size_t)size, mode, sync, err) : openssl_failed("encode", err);
    BIO_free(pem);
    return result;
}

int pem_write_chain(const char *path, X509 *leaf, certificate_list *above, enum file_sync sync,
                    struct error *err)
{
    BIO *pem = BIO_new(BIO_s_mem());
    bool encoded = pem && PEM_write_bio_X509(pem, leaf);
    for (int i = 0; encoded && i < sk_X509_num(above); i++)
        if (!(X509_get_extension_flags(sk_X509_value(above, i)) & EXFLAG_SS))
            encoded = PEM_write_bio_X509(pem, sk_X509_value(above, i));
    return save(path, pem, encoded, 0644, sync, err);
}

/* Unlike a rename, a link never replaces a file, and the key still appears whole or not at all. */
int pem_write_key(const char *path, EVP_PKEY *key, enum file_sync sync, struct error *err)
{
    BIO *pem = BIO_new(BIO_s_secmem());
    bool encoded = pem && PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL);
    SCOPED_FREE char *draft = alloc_printf("%s.%ld.new", path, (long)getpid());
    int result = save(draft, pem, encoded, 0600, sync, err);
    if (result == 0 && link(draft, path) < 0)
        result = error_set(err, "cannot write %s: %s", path, strerror(errno));
    unlink(draft);
    return result;
}

int pem_write_crl(const char *path, X509_CRL *crl, struct error *err)
{
    BIO *pem = BIO_new(BIO_s_mem());
    return save(path, pem, pem && PEM_write_bio_X509_CRL(pem, crl), 0644, FILE_SYNCED, err);
}
