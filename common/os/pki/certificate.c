/* What goes into a certificate, and what is read back from one. */
#include <arpa/inet.h>
#include <string.h>
#include <time.h>

#include "common/os/pki/internal.h"

enum { SERIAL_BITS = 127, DAY_S = 86400, LIFETIME_MAX_DAYS = 36500 };

EVP_PKEY *key_generate(struct error *err)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    if (!key)
        openssl_failed("make a key", err);
    return key;
}

static bool set_serial(X509 *c)
{
    BIGNUM *serial = BN_new();
    bool done = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
                BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(c));
    BN_free(serial);
    return done;
}

static bool set_validity(X509 *c, int64_t lifetime_ms, const X509 *issuer)
{
    int64_t seconds = LESSER(lifetime_ms, LIFETIME_MAX_DAYS * DAY_MS) / SECOND_MS;
    if (!X509_gmtime_adj(X509_getm_notBefore(c), -BACKDATE_S) ||
        !X509_time_adj_ex(X509_getm_notAfter(c), (int)(seconds / DAY_S), seconds % DAY_S, NULL))
        return false;
    const ASN1_TIME *limit = X509_get0_notAfter(issuer);
    return ASN1_TIME_compare(X509_get0_notAfter(c), limit) <= 0 || X509_set1_notAfter(c, limit);
}

static bool add_name(X509 *c, const char *field, const char *value)
{
    return X509_NAME_add_entry_by_txt(X509_get_subject_name(c), field, MBSTRING_UTF8,
                                      (const unsigned char *)value, -1, -1, 0);
}

static bool add_extension(X509 *c, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, c, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    bool done = extension && X509_add_ext(c, extension, -1);
    X509_EXTENSION_free(extension);
    return done;
}

/* The subject's name is already there, since a root takes it for its issuer's. */
static bool fill(X509 *c, EVP_PKEY *key, int64_t lifetime_ms, X509 *issuer)
{
    return X509_set_version(c, X509_VERSION_3) && set_serial(c) && set_validity(c, lifetime_ms, issuer) &&
           X509_set_pubkey(c, key) && X509_set_issuer_name(c, X509_get_subject_name(issuer)) &&
           add_extension(c, issuer, NID_subject_key_identifier, "hash");
}

static X509 *sign(X509 *c, bool filled, EVP_PKEY *key, struct error *err)
{
    if (filled && X509_sign(c, key, key_digest(key)) > 0)
        return c;
    openssl_failed("make the certificate", err);
    X509_free(c);
    return NULL;
}

X509 *certificate_for_root(const char *name, EVP_PKEY *key, int64_t lifetime_ms, struct error *err)
{
    X509 *c = X509_new();
    bool filled = c && add_name(c, "O", "Ogive") && add_name(c, "CN", name) && fill(c, key, lifetime_ms, c) &&
                  add_extension(c, c, NID_basic_constraints, "critical,CA:TRUE") &&
                  add_extension(c, c, NID_key_usage, "critical,keyCertSign,cRLSign");
    return sign(c, filled, key, err);
}

int add_server_address(const char *text, void *out, struct error *err)
{
    struct in6_addr parsed;
    bool is_ip = inet_pton(AF_INET, text, &parsed) == 1 || inet_pton(AF_INET6, text, &parsed) == 1;
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-");
    if (!is_ip && (!length || length > 253 || text[length]))
        return error_set(err, "'%s' is neither a DNS name nor an IP address", text);
    buf_printf(out, ",%s:%s", is_ip ? "IP" : "DNS", text);
    return 0;
}

X509 *certificate_for(const struct identity *who, const char *addresses, EVP_PKEY *key, int64_t lifetime_ms,
                      const struct issuer *ca, struct error *err)
{
    X509 *c = X509_new(), *issuer = ca->certificate;
    SCOPED_FREE char *uri = alloc_printf("URI:%s%s", identity_uri(who).text, addresses ? addresses : "");
    /* A common name with a dot would be taken for a DNS name, which a site's issuer may not sign. */
    const char *name_field = certificate_limit(issuer).text[0] ? "UID" : "CN";
    bool filled = c && add_name(c, "O", who->site) && add_name(c, "OU", role_name(who->role)) &&
                  add_name(c, name_field, who->name) && fill(c, key, lifetime_ms, issuer) &&
                  add_extension(c, issuer, NID_authority_key_identifier, "keyid,issuer") &&
                  add_extension(c, issuer, NID_basic_constraints, "critical,CA:FALSE") &&
                  add_extension(c, issuer, NID_key_usage, "critical,digitalSignature") &&
                  add_extension(c, issuer, NID_ext_key_usage, "serverAuth,clientAuth") &&
                  add_extension(c, issuer, NID_subject_alt_name, uri);
    return sign(c, filled, ca->key, err);
}

X509 *certificate_for_site(const char *site, EVP_PKEY *key, int64_t lifetime_ms, const struct issuer *ca,
                           struct error *err)
{
    X509 *c = X509_new(), *issuer = ca->certificate;
    /* Browsers may trust the root, so it must not be able to vouch for a web server either. */
    SCOPED_FREE char *limits = alloc_printf(
        "critical,permitted;URI:%s,permitted;DNS:invalid,excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::",
        site);
    bool filled = c && add_name(c, "O", site) && add_name(c, "OU", "issuer") &&
                  fill(c, key, lifetime_ms, issuer) &&
                  add_extension(c, issuer, NID_authority_key_identifier, "keyid,issuer") &&
                  add_extension(c, issuer, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
                  add_extension(c, issuer, NID_key_usage, "critical,keyCertSign,digitalSignature") &&
                  add_extension(c, issuer, NID_name_constraints, limits);
    return sign(c, filled, ca->key, err);
}

int certificate_describe(X509 *certificate, struct issued *out, struct error *err)
{
    *out = (struct issued){0};
    struct tm end;
    if (!ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end))
        return error_set(err, "its date of expiry is malformed");
    out->expires_s = timegm(&end);
    BIGNUM *serial = ASN1_INTEGER_to_BN(X509_get0_serialNumber(certificate), NULL);
    char *hex = serial ? BN_bn2hex(serial) : NULL;
    TEXT_COPY(out->serial, hex ? hex : "");
    OPENSSL_free(hex);
    BN_free(serial);
    struct name site = certificate_limit(certificate);
    out->who = identity_of(ROLE_ISSUER, site.text, site.text);
    return site.text[0] ? 0 : certificate_identity(certificate, &out->who, err);
}
