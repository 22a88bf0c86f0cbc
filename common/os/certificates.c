#include "common/os/certificates.h"

#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/stat.h>

#include "common/os/text_file.h"

#include "common/base/alloc.h"
#include "common/base/rng.h"
#include "common/model/alert.h"

#define PEM_BYTES_MAX (16 * MIB)

const char *openssl_cause(void)
{
    const char *cause = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return cause ? cause : "OpenSSL gives no cause";
}

void openssl_forget(void)
{
    if (ERR_peek_error())
        ERR_clear_error();
}

BIO *pem_open(const char *path, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    BIO *bio = NULL;
    if (text_file_read(path, PEM_BYTES_MAX, &text, err) == 0) {
        bio = BIO_new(BIO_s_secmem());
        if (!bio || BIO_write(bio, buf_text(&text), (int)text.size) < 0)
            abort();
        BIO_set_mem_eof_return(bio, 0);
    }
    if (text.data)
        OPENSSL_cleanse(text.data, text.size);
    ERR_clear_error();
    return bio;
}

/* Tells the end of the file from damage in the middle, which would silently hide the rest. */
static int close_pem(BIO *bio, int count, const char *path, const char *what, struct error *err)
{
    bool ended = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    const char *cause = openssl_cause();
    BIO_free(bio);
    if (!ended)
        return error_set(err, "%s: %s %d is damaged: %s", path, what, count + 1, cause);
    return count > 0 ? 0 : error_set(err, "%s holds no %s in PEM form", path, what);
}

int pem_no_passphrase(char *to, int size, int writing, void *asked) // NOLINT(readability-non-const-*)
{
    (void)to, (void)size, (void)writing;
    if (asked)
        *(bool *)asked = true;
    return -1;
}

/* It frees `bio`. */
static certificate_list *read_certificates(BIO *bio, const char *path, struct error *err)
{
    certificate_list *list = sk_X509_new_null();
    for (X509 *one; (one = PEM_read_bio_X509(bio, NULL, pem_no_passphrase, NULL));)
        sk_X509_push(list, one);
    if (close_pem(bio, sk_X509_num(list), path, "certificate", err) == 0)
        return list;
    certificates_free(list);
    return NULL;
}

certificate_list *certificates_read(const char *path, struct error *err)
{
    BIO *bio = pem_open(path, err);
    return bio ? read_certificates(bio, path, err) : NULL;
}

certificate_list *certificates_from_pem(const char *text, struct error *err)
{
    BIO *bio = BIO_new_mem_buf(text, -1);
    if (!bio)
        abort();
    ERR_clear_error();
    return read_certificates(bio, "the message", err);
}

char *pem_text(BIO *memory)
{
    const char *data = NULL;
    long size = BIO_get_mem_data(memory, &data);
    return alloc_printf("%.*s", (int)size, size ? data : "");
}

char *certificates_to_pem(const certificate_list *list)
{
    BIO *bio = BIO_new(BIO_s_mem());
    if (!bio)
        abort();
    for (int i = 0; i < sk_X509_num(list); i++)
        PEM_write_bio_X509(bio, sk_X509_value(list, i));
    char *text = pem_text(bio);
    BIO_free(bio);
    return text;
}

revocation_list *revocations_read(const char *path, struct error *err)
{
    BIO *bio = pem_open(path, err);
    if (!bio)
        return NULL;
    revocation_list *list = sk_X509_CRL_new_null();
    for (X509_CRL *one; (one = PEM_read_bio_X509_CRL(bio, NULL, pem_no_passphrase, NULL));)
        sk_X509_CRL_push(list, one);
    if (close_pem(bio, sk_X509_CRL_num(list), path, "revocation list", err) == 0)
        return list;
    sk_X509_CRL_pop_free(list, X509_CRL_free);
    return NULL;
}

/* Unless it is told what to expect, OpenSSL sets up every decoder that it has. */
static EVP_PKEY *decode_expected(BIO *bio, const EVP_PKEY *like)
{
    const unsigned char *at;
    long size = BIO_get_mem_data(bio, &at), der_size = 0;
    BIO *view = BIO_new_mem_buf(at, (int)size);
    char *kind = NULL, *headers = NULL;
    unsigned char *der = NULL;
    EVP_PKEY *key = NULL;
    if (view && PEM_read_bio_ex(view, &kind, &headers, &der, &der_size, PEM_FLAG_SECURE) &&
        text_equal(kind, PEM_STRING_PKCS8INF)) {
        OSSL_DECODER_CTX *decoder = OSSL_DECODER_CTX_new_for_pkey(
            &key, "DER", "PrivateKeyInfo", EVP_PKEY_get0_type_name(like), EVP_PKEY_KEYPAIR, NULL, NULL);
        at = der;
        if (decoder)
            OSSL_DECODER_from_data(decoder, &at, &(size_t){(size_t)der_size});
        OSSL_DECODER_CTX_free(decoder);
    }
    OPENSSL_secure_clear_free(der, (size_t)der_size);
    OPENSSL_secure_free(headers);
    OPENSSL_secure_free(kind);
    BIO_free(view);
    return key;
}

EVP_PKEY *private_key_read(const char *path, const EVP_PKEY *like, struct error *err)
{
    struct stat file;
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & 077)) {
        error_format(err, "others can get at %s (mode %04o); run: chmod 600 %s", path, file.st_mode & 0777,
                     path);
        return NULL;
    }
    BIO *bio = pem_open(path, err);
    if (!bio)
        return NULL;
    bool locked = false;
    EVP_PKEY *key = like ? decode_expected(bio, like) : NULL;
    if (!key)
        key = PEM_read_bio_PrivateKey(bio, NULL, pem_no_passphrase, &locked);
    BIO_free(bio);
    ERR_clear_error();
    if (!key)
        error_format(err, "%s %s", path,
                     locked ? "needs a passphrase; store the key without one"
                            : "holds no private key in PEM form");
    return key;
}

void certificates_free(certificate_list *list)
{
    sk_X509_pop_free(list, X509_free);
}

/* It frees the names, which may be NULL. */
static int identity_among(GENERAL_NAMES *names, struct identity *who, struct error *err)
{
    struct phrase uri = {""};
    size_t found = 0;
    bool whole = true;
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
        if (name->type != GEN_URI)
            continue;
        const ASN1_STRING *text = name->d.uniformResourceIdentifier;
        struct phrase each = phrase_of("%.*s", ASN1_STRING_length(text), ASN1_STRING_get0_data(text));
        if (strncmp(each.text, "ogive:", 6) != 0)
            continue;
        uri = each;
        whole = strlen(uri.text) == (size_t)ASN1_STRING_length(text);
        found++;
    }
    GENERAL_NAMES_free(names);
    if (found != 1)
        return error_set(err, "it needs one URI ogive://SITE/ROLE/NAME among its alternative names, not %zu",
                         found);
    return whole ? identity_from_uri(uri.text, who, err) : error_set(err, "its URI goes on past the name");
}

int certificate_identity(const X509 *certificate, struct identity *who, struct error *err)
{
    return identity_among(X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL), who, err);
}

int revoked_identity(const X509_REVOKED *entry, struct identity *who, struct error *err)
{
    return identity_among(X509_REVOKED_get_ext_d2i(entry, NID_subject_alt_name, NULL, NULL), who, err);
}

uint64_t certificate_key(const X509_NAME *issuer, const ASN1_INTEGER *serial)
{
    const unsigned char *name = NULL;
    size_t size = 0;
    X509_NAME_get0_der(issuer, &name, &size);
    return hash_bytes(hash_bytes(0, name, size), ASN1_STRING_get0_data(serial),
                      (size_t)ASN1_STRING_length(serial)) |
           1;
}

int64_t certificate_seconds_to(const ASN1_TIME *time)
{
    int days = 0, seconds = 0;
    ASN1_TIME_diff(&days, &seconds, NULL, time);
    return days * (DAY_MS / SECOND_MS) + seconds;
}

struct phrase certificate_date(const ASN1_TIME *time)
{
    struct tm parts;
    struct phrase date = {"an unreadable date"};
    if (ASN1_TIME_to_tm(time, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M UTC", &parts);
    return date;
}

int certificate_check_dates(const X509 *certificate, struct error *err)
{
    const ASN1_TIME *from = X509_get0_notBefore(certificate), *to = X509_get0_notAfter(certificate);
    if (certificate_seconds_to(from) > 0)
        return error_set(err, "it is not valid until %s; check the clocks", certificate_date(from).text);
    return certificate_seconds_to(to) > 0 ? 0 : error_set(err, "it expired on %s", certificate_date(to).text);
}

const EVP_MD *key_digest(const EVP_PKEY *key)
{
    return EVP_PKEY_is_a(key, "ED25519") || EVP_PKEY_is_a(key, "ED448") ? NULL : EVP_sha256();
}

void certificates_free_at(certificate_list **list)
{
    certificates_free(*list);
}

struct fingerprint fingerprint_of(const void *data, size_t size)
{
    struct fingerprint f;
    SHA256(data, size, f.sha256);
    return f;
}

struct fingerprint certificates_fingerprint(const certificate_list *list)
{
    SCOPED_FREE char *text = certificates_to_pem(list);
    return fingerprint_of(text, strlen(text));
}

struct phrase hexadecimal(const void *data, size_t size)
{
    struct phrase hex = {""};
    OPENSSL_buf2hexstr_ex(hex.text, sizeof hex.text, NULL, data, size, '\0');
    return hex;
}

struct phrase certificate_key_fingerprint(const X509 *certificate)
{
    struct fingerprint f;
    if (!X509_pubkey_digest(certificate, EVP_sha256(), f.sha256, NULL))
        abort();
    return hexadecimal(&f, sizeof f);
}

struct name certificate_limit(const X509 *ca)
{
    struct name site = {""};
    size_t found = 0;
    NAME_CONSTRAINTS *limits = X509_get_ext_d2i(ca, NID_name_constraints, NULL, NULL);
    for (int i = 0; limits && i < sk_GENERAL_SUBTREE_num(limits->permittedSubtrees); i++) {
        const GENERAL_NAME *name = sk_GENERAL_SUBTREE_value(limits->permittedSubtrees, i)->base;
        if (name->type != GEN_URI)
            continue;
        const ASN1_STRING *text = name->d.uniformResourceIdentifier;
        found++;
        parse_name(phrase_of("%.*s", ASN1_STRING_length(text), ASN1_STRING_get0_data(text)).text, site.text,
                   &(struct error){0});
    }
    NAME_CONSTRAINTS_free(limits);
    return found == 1 ? site : (struct name){""};
}

bool certificate_same_holder(const X509 *a, const X509 *b)
{
    struct identity of_a, of_b;
    struct error ignored;
    return certificate_identity(a, &of_a, &ignored) == 0 && certificate_identity(b, &of_b, &ignored) == 0 &&
           identity_equal(&of_a, &of_b) &&
           X509_PUBKEY_eq(X509_get_X509_PUBKEY(a), X509_get_X509_PUBKEY(b)) == 1;
}

int64_t certificate_renewable_life_s(const certificate_list *chain)
{
    if (sk_X509_num(chain) < 2 || !certificate_limit(sk_X509_value(chain, 1)).text[0])
        return 0;
    const X509 *own = sk_X509_value(chain, 0);
    int64_t life_s = certificate_seconds_to(X509_get0_notAfter(own)) -
                     certificate_seconds_to(X509_get0_notBefore(own)) - BACKDATE_S;
    return GREATER(life_s, 1);
}

bool certificate_is_due(const certificate_list *chain)
{
    int64_t life_s = certificate_renewable_life_s(chain);
    return life_s && 3 * certificate_seconds_to(X509_get0_notAfter(sk_X509_value(chain, 0))) <= 2 * life_s;
}

bool certificate_is_late(const certificate_list *chain)
{
    int64_t life_s = certificate_renewable_life_s(chain);
    return !life_s || 2 * certificate_seconds_to(X509_get0_notAfter(sk_X509_value(chain, 0))) < life_s ||
           certificate_seconds_to(X509_get0_notAfter(sk_X509_value(chain, 1))) * SECOND_MS <=
               CERTIFICATE_NOTICE_MS;
}
