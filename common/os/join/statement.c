#include "common/os/join/statement.h"

#include <openssl/err.h>
#include <string.h>

/* Keeps these signatures apart from those on certificates. */
#define DOMAIN "ogive-statement/1\n"

json_t *statement_sign(const json_t *body, const certificate_list *issuer, EVP_PKEY *key, struct error *err)
{
    SCOPED_FREE char *text = json_dumps(body, JSON_COMPACT);
    if (!text || strlen(text) > STATEMENT_BYTES_MAX) {
        error_format(err, "the site's list of revoked names and peers is at its limit of %s",
                     format_bytes(STATEMENT_BYTES_MAX).text);
        return NULL;
    }
    SCOPED_FREE char *whole = alloc_printf(DOMAIN "%s", text), *chain = certificates_to_pem(issuer);
    size_t size = (size_t)EVP_PKEY_get_size(key);
    SCOPED_FREE unsigned char *signature = alloc_array(size, 1);
    EVP_MD_CTX *work = EVP_MD_CTX_new();
    bool done = work && EVP_DigestSignInit(work, NULL, key_digest(key), NULL, key) == 1 &&
                EVP_DigestSign(work, signature, &size, (unsigned char *)whole, strlen(whole)) == 1;
    EVP_MD_CTX_free(work);
    if (!done) {
        error_format(err, "cannot sign: %s", openssl_cause());
        return NULL;
    }
    char *hex = OPENSSL_buf2hexstr(signature, (long)size);
    json_t *message =
        json_pack("{ss ss ss ss}", "op", "statement", "body", text, "issuer", chain, "signature", hex);
    OPENSSL_free(hex);
    return message;
}

json_t *statement_body(const json_t *message)
{
    const char *text = trust_text(message, "body");
    json_auto_t *body =
        strlen(text) <= STATEMENT_BYTES_MAX ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    return name_check(trust_text(body, "site"), &(struct error){0}) == 0 ? json_incref(body) : NULL;
}

json_int_t statement_version(const json_t *body)
{
    return json_integer_value(json_object_get(body, "version"));
}

static int check_signature(const json_t *message, EVP_PKEY *key, struct error *err)
{
    SCOPED_FREE char *whole = alloc_printf(DOMAIN "%s", trust_text(message, "body"));
    long size = 0;
    unsigned char *signature = OPENSSL_hexstr2buf(trust_text(message, "signature"), &size);
    EVP_MD_CTX *work = EVP_MD_CTX_new();
    bool good = work && key && signature &&
                EVP_DigestVerifyInit(work, NULL, key_digest(key), NULL, key) == 1 &&
                EVP_DigestVerify(work, signature, (size_t)size, (unsigned char *)whole, strlen(whole)) == 1;
    EVP_MD_CTX_free(work);
    OPENSSL_free(signature);
    ERR_clear_error();
    return good ? 0 : error_set(err, "the signature is not that of its issuer");
}

int statement_verify(const json_t *message, const char *site, const struct authorities *a, struct error *err)
{
    SCOPED_CHAIN certificate_list *chain = certificates_from_pem(trust_text(message, "issuer"), err);
    if (!chain || authorities_verify_issuer(a, chain, site, err) < 0)
        return -1;
    return check_signature(message, X509_get0_pubkey(sk_X509_value(chain, 0)), err);
}

static bool read_revoked(const json_t *body, const json_t *row, struct identity *who)
{
    struct error ignored;
    return parse_role(trust_text(row, "role"), &who->role, &ignored) == 0 &&
           parse_name(trust_text(body, "site"), who->site, &ignored) == 0 &&
           parse_name(trust_text(row, "name"), who->name, &ignored) == 0;
}

json_t *statement_find_revoked(const json_t *body, const struct identity *who)
{
    const json_t *rows = json_object_get(body, "revoked");
    struct identity each;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (read_revoked(body, json_array_get(rows, i), &each) && identity_same_holder(&each, who))
            return json_array_get(rows, i);
    return NULL;
}

void statement_apply_revoked(const json_t *body, struct authorities *a)
{
    const json_t *rows = json_object_get(body, "revoked");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct revoked_name name = {
            .at_s = (uint64_t)json_integer_value(json_object_get(row, "at")),
            .readmitted_wall_ms = GREATER(json_integer_value(json_object_get(row, "readmitted_ms")), 0)};
        if (!read_revoked(body, row, &name.who))
            continue;
        name.spared_keys = alloc_string(trust_text(row, "keys"));
        VEC_PUSH(&a->revoked, name);
    }
    struct revoked_certificate listed;
    TEXT_COPY(listed.site.text, trust_text(body, "site"));
    char *end = NULL;
    for (const char *at = trust_text(body, "certificates"); (listed.certificate = strtoull(at, &end, 16));
         at = end)
        VEC_PUSH(&a->revoked_certificates, listed);
}

void statement_apply_peers(const json_t *body, struct authorities *a)
{
    const json_t *rows = json_object_get(body, "peers");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct name site;
        struct error ignored;
        SCOPED_CHAIN certificate_list *cas = certificates_from_pem(trust_text(row, "ca"), &ignored);
        if (cas && parse_name(trust_text(row, "site"), site.text, &ignored) == 0)
            authorities_learn(a, cas, &site);
    }
}
