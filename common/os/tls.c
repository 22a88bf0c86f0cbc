#include "common/os/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <string.h>

/* For ALPN, with its length in front. */
static const unsigned char join_protocol[] = "\x0c"
                                             "ogive-join/1";

static const struct config_key peer_keys[] = {
    {"ca", CONFIG_FIELD(struct tls_peer, ca), parse_path, .required = true, .help = "PEM file of the CA"},
    {"sites", CONFIG_ITEMS(CONFIG_LIST, struct tls_peer, sites), parse_name, .required = true,
     .help = "The sites that it vouches for"},
    {"crl", CONFIG_FIELD(struct tls_peer, crl), parse_path, .help = "PEM file of its revocation lists"},
    {0},
};

const struct config_key tls_keys[] = {
    {"tls.certificate", CONFIG_FIELD(struct tls_settings, certificate), parse_path,
     .help = "PEM file of the certificate, then any intermediates"},
    {"tls.key", CONFIG_FIELD(struct tls_settings, key), parse_path, .help = "PEM file of its key, mode 0600"},
    {"tls.ca", CONFIG_FIELD(struct tls_settings, ca), parse_path,
     .help = "PEM file of the CAs that are trusted for every site"},
    {"tls.crl", CONFIG_FIELD(struct tls_settings, crl), parse_path,
     .help = "PEM file of their revocation lists"},
    {"tls.peers", CONFIG_ITEMS(CONFIG_ROWS, struct tls_settings, peers), .more = peer_keys,
     .help = "List of {ca, sites, crl}: other CAs, each trusted only for its sites"},
    {"trust_dir", CONFIG_FIELD(struct tls_settings, trust_dir), parse_path,
     .help = "For renewed certificates, revocations and invitations; by default in its state folder"},
    {"plain_tcp", CONFIG_FIELD(struct tls_settings, plain_tcp), parse_bool, "false",
     "Use no TLS, and take every peer at its word", .fixed = true},
    {0},
};

static int on_certificate(X509_STORE_CTX *check, void *unused)
{
    (void)unused;
    const SSL *ssl = X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx());
    struct tls_session *s = SSL_get_app_data(ssl);
    struct credential proved;
    if (authorities_verify(&s->tls->authorities, X509_STORE_CTX_get0_cert(check),
                           X509_STORE_CTX_get0_untrusted(check), &proved, &s->refusal) < 0) {
        X509_STORE_CTX_set_error(check, proved.fault); /* It picks the alert that the peer gets. */
        return 0;
    }
    const X509 *leaf = X509_STORE_CTX_get0_cert(check);
    s->peer = proved.who;
    s->certificate = certificate_key(X509_get_issuer_name(leaf), X509_get0_serialNumber(leaf));
    return 1;
}

static int on_protocols(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                        const unsigned char *offered, unsigned size, void *unused)
{
    (void)unused;
    struct tls_session *s = SSL_get_app_data(ssl);
    if (!s->tls->admits_newcomers || size != sizeof join_protocol - 1 ||
        memcmp(offered, join_protocol, size) != 0)
        return SSL_TLSEXT_ERR_NOACK;
    *chosen = join_protocol + 1;
    *chosen_size = join_protocol[0];
    s->newcomer = true;
    SSL_set_verify(ssl, SSL_VERIFY_NONE, NULL);
    return SSL_TLSEXT_ERR_OK;
}

static bool use_chain(const struct tls *t)
{
    SSL_CTX *c = t->context;
    bool good = SSL_CTX_use_certificate(c, sk_X509_value(t->chain, 0)) && SSL_CTX_use_PrivateKey(c, t->key) &&
                SSL_CTX_clear_chain_certs(c);
    for (int i = 1; good && i < sk_X509_num(t->chain); i++)
        good = SSL_CTX_add1_chain_cert(c, sk_X509_value(t->chain, i));
    return good;
}

static int make_context(struct tls *t, struct error *err)
{
    SSL_CTX *c = t->context = SSL_CTX_new(TLS_method());
    if (!c || !SSL_CTX_set_min_proto_version(c, TLS1_3_VERSION) || !use_chain(t))
        return error_set(err, "it cannot be used: %s", openssl_cause());
    SSL_CTX_set_verify(c, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_cert_verify_callback(c, on_certificate, NULL);
    SSL_CTX_set_alpn_select_cb(c, on_protocols, NULL);
    SSL_CTX_set_max_cert_list(c, CHAIN_BYTES_MAX + 1024);
    SSL_CTX_set_mode(c, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    /* A resumed session would skip the check for revocation. */
    SSL_CTX_set_session_cache_mode(c, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(c, 0);
    /* Frames carry their length, so a cut cannot pass for an end. */
    SSL_CTX_set_options(c, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return 0;
}

static bool follows(const X509 *next, const X509 *old)
{
    return certificate_same_holder(next, old) &&
           ASN1_TIME_compare(X509_get0_notBefore(next), X509_get0_notBefore(old)) > 0;
}

static void prefer_renewed(struct tls *t, const char *folder)
{
    SCOPED_FREE char *path = alloc_printf("%s/" RENEWED_FILE, folder);
    SCOPED_CHAIN certificate_list *renewed = certificates_read(path, &(struct error){0});
    if (renewed && follows(sk_X509_value(renewed, 0), sk_X509_value(t->chain, 0))) {
        certificates_free(t->chain);
        t->chain = X509_chain_up_ref(renewed);
    }
}

static int load_certificate(struct tls *t, const struct tls_settings *s, struct error *err)
{
    const char *path = s->certificate;
    if (!(t->chain = certificates_read(path, err)))
        return -1;
    if (s->trust_dir)
        prefer_renewed(t, s->trust_dir);
    int bytes = 0;
    for (int i = 0; i < sk_X509_num(t->chain); i++)
        bytes += i2d_X509(sk_X509_value(t->chain, i), NULL);
    if (sk_X509_num(t->chain) > CHAIN_MAX || bytes > CHAIN_BYTES_MAX)
        return error_set(err, "%s has more than %d certificates or %d bytes; keep only its own chain", path,
                         CHAIN_MAX, CHAIN_BYTES_MAX);
    const X509 *own = sk_X509_value(t->chain, 0);
    if (certificate_identity(own, &t->self, err) < 0 || certificate_check_dates(own, err) < 0)
        return error_wrap(err, "%s", path);
    return 0;
}

static int load_key(struct tls *t, const struct tls_settings *s, struct error *err)
{
    if (!(t->key = private_key_read(s->key, X509_get0_pubkey(sk_X509_value(t->chain, 0)), err)))
        return -1;
    bool fits = X509_check_private_key(sk_X509_value(t->chain, 0), t->key);
    ERR_clear_error();
    return fits ? 0 : error_set(err, "%s is not the key of %s", s->key, s->certificate);
}

static int load(struct tls *t, const struct tls_settings *s, const struct config *config, struct error *err)
{
    if (load_certificate(t, s, err) < 0)
        return config_blame(config, "tls.certificate", err);
    if (load_key(t, s, err) < 0)
        return config_blame(config, "tls.key", err);
    if (authorities_add(&t->authorities, s->ca, s->crl, NULL, 0, err) < 0)
        return config_blame(config, s->crl && strstr(err->text, s->crl) ? "tls.crl" : "tls.ca", err);
    for (size_t i = 0; i < s->peers.n; i++) {
        const struct tls_peer *p = &s->peers.items[i];
        if (authorities_add(&t->authorities, p->ca, p->crl, p->sites.items, p->sites.n, err) < 0)
            return config_blame(config, "tls.peers", err);
    }
    return make_context(t, err) < 0 ? config_blame(config, "tls.certificate", err) : 0;
}

int tls_load(const struct tls_settings *settings, const struct config *config, struct tls **out,
             struct error *err)
{
    *out = NULL;
    if (settings->plain_tcp) {
        if (!settings->certificate && !settings->key && !settings->ca && !settings->crl && !settings->peers.n)
            return 0;
        return config_refuse(config, "plain_tcp", err,
                             "it turns TLS off, yet there are tls keys; remove one or the other");
    }
    if (!settings->certificate || !settings->key || !settings->ca) {
        error_format(err,
                     "it is missing; 'ogive pki' issues certificates, and 'plain_tcp: true' does without");
        const char *key = !settings->certificate ? "tls.certificate" : !settings->key ? "tls.key" : "tls.ca";
        return config_blame(config, key, err);
    }
    /* Ciphers by their old names, beyond those that TLS adds, and tidying up at exit only cost time. */
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ADD_ALL_CIPHERS | OPENSSL_INIT_NO_ATEXIT, NULL);
    struct tls *t = alloc_array(1, sizeof *t);
    if (load(t, settings, config, err) < 0) {
        tls_destroy(t);
        return -1;
    }
    *out = t;
    return 0;
}

struct tls *tls_create_newcomer(void)
{
    struct tls *t = alloc_array(1, sizeof *t);
    t->context = SSL_CTX_new(TLS_client_method());
    if (!t->context || !SSL_CTX_set_min_proto_version(t->context, TLS1_3_VERSION) ||
        SSL_CTX_set_alpn_protos(t->context, join_protocol, sizeof join_protocol - 1) != 0)
        abort();
    SSL_CTX_set_options(t->context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return t;
}

void tls_destroy(struct tls *t)
{
    if (!t)
        return;
    SSL_CTX_free(t->context);
    authorities_free(&t->authorities);
    EVP_PKEY_free(t->key);
    certificates_free(t->chain);
    free(t);
}

int tls_check_self(const struct tls *t, struct credential *out, struct error *err)
{
    return authorities_verify(&t->authorities, sk_X509_value(t->chain, 0), t->chain, out, err);
}

int tls_check_renewal(const struct tls *t, const X509 *old, certificate_list *chain, struct error *err)
{
    if (sk_X509_num(chain) > CHAIN_MAX || !follows(sk_X509_value(chain, 0), old))
        return error_set(err, "it is not a later certificate for the same name and key");
    return authorities_verify(&t->authorities, sk_X509_value(chain, 0), chain, &(struct credential){0}, err);
}

void tls_show(struct tls *t, certificate_list *chain)
{
    certificates_free(t->chain);
    t->chain = X509_chain_up_ref(chain);
    if (!t->chain || !use_chain(t))
        abort();
}

struct tls_session *tls_session_create(const struct tls *t, bool dialling)
{
    struct tls_session *s = alloc_array(1, sizeof *s);
    s->tls = t;
    s->ssl = SSL_new(t->context);
    if (!s->ssl || !SSL_set_app_data(s->ssl, s))
        abort();
    (dialling ? SSL_set_connect_state : SSL_set_accept_state)(s->ssl);
    return s;
}

void tls_session_destroy(struct tls_session *s)
{
    if (!s)
        return;
    SSL_free(s->ssl);
    certificates_free(s->renewed);
    free(s);
}

static const char *plain_cause(int reason)
{
    switch (reason) {
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
        return "it does not trust the CA of our certificate for our site";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
        return TLS_SAYS_REVOKED;
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
        return "it says that our certificate has expired";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
        return "it refuses our certificate; its log says why";
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return "it has no certificate";
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
        return "it does not speak TLS 1.3";
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_HTTP_REQUEST:
        return "it does not speak TLS; check the port, and that plain_tcp is the same at both ends";
    default:
        return NULL;
    }
}

int tls_session_explain(const struct tls_session *s, int result, struct error *err)
{
    int system_cause = errno, kind = SSL_get_error(s->ssl, result);
    const char *plain = plain_cause(ERR_GET_REASON(ERR_peek_error())), *cause = openssl_cause();
    if (s->refusal.text[0])
        return error_set(err, "%s", s->refusal.text);
    if (kind == SSL_ERROR_SSL)
        return plain ? error_set(err, "%s", plain) : error_set(err, "TLS failed: %s", cause);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return error_set(err, "it did not answer in time");
    bool broke = kind == SSL_ERROR_SYSCALL && system_cause;
    return error_set(err, "%s", broke ? strerror(system_cause) : "it closed the connection");
}

int tls_session_recheck(struct tls_session *s, const struct tls *t, struct error *err)
{
    s->tls = t;
    X509 *leaf = s->renewed ? sk_X509_value(s->renewed, 0) : SSL_get0_peer_certificate(s->ssl);
    certificate_list *others = s->renewed ? s->renewed : SSL_get_peer_cert_chain(s->ssl);
    return leaf ? authorities_verify(&t->authorities, leaf, others, &(struct credential){0}, err) : 0;
}
