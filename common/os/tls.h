/* tls.h: mutual TLS 1.3 between Ogive's identities, for the daemons and the client. It moves no bytes: the
 * caller gives a session's SSL a socket or memory BIOs. */
#pragma once

#include <openssl/ssl.h>

#include "common/os/authorities.h"
#include "common/os/config/config.h"

/* Of a certificate with its intermediates. They must fit in a signed message. */
enum { CHAIN_MAX = 6, CHAIN_BYTES_MAX = 16 << 10 };

/* The `trust_dir` of a daemon that names none, in its state folder. A gateway has no key for that folder. */
#define USUAL_TRUST_DIR "trust"
#define GATEWAY_STATE_DIR "/var/lib/ogive/gnaggd"
/* In `trust_dir`. It takes the place of `certificate` if it is for the same key, and was signed later. */
#define RENEWED_FILE "renewed.crt"

/* Another organisation's CA. */
struct tls_peer {
    const char *ca, *crl;
    LIST(struct name) sites;
};

struct tls_settings {
    const char *certificate, *key, *ca, *crl;
    const char *trust_dir;
    LIST(struct tls_peer) peers;
    bool plain_tcp;
};

/* Include them in a table with {.more = tls_keys, .offset = offsetof(struct ..., tls)}. */
extern const struct config_key tls_keys[];

struct tls {
    struct identity self;
    certificate_list *chain; /* Our certificate, then its intermediates. */
    EVP_PKEY *key;
    struct authorities authorities;
    SSL_CTX *context;
    bool admits_newcomers; /* Those who ask to join need show no certificate. */
};

/* Sets `*out` to NULL under plain_tcp. Errors name the key's place in `config`. */
int tls_load(const struct tls_settings *settings, const struct config *config, struct tls **out,
             struct error *err);
/* For dialling without a certificate, to ask to join. The caller must judge the other end itself. */
struct tls *tls_create_newcomer(void);
/* Takes NULL. */
void tls_destroy(struct tls *t);
/* Judges our own certificate as a peer with the same CAs would. */
int tls_check_self(const struct tls *t, struct credential *out, struct error *err);
/* Fails unless the chain is a good and later certificate for the holder and the key of `old`. */
int tls_check_renewal(const struct tls *t, const X509 *old, certificate_list *chain, struct error *err);
/* New sessions show this chain, which tls_check_renewal() has passed. */
void tls_show(struct tls *t, certificate_list *chain);

struct tls_session {
    SSL *ssl;
    struct identity peer; /* Proved once the handshake is done. Whether its role fits is up to the caller. */
    uint64_t certificate; /* The peer's, as certificate_key() gives it. */
    const struct tls *tls;
    struct error refusal;
    bool newcomer;             /* It was accepted without a certificate, and so has no `peer`. */
    certificate_list *renewed; /* If the peer has shown one since the handshake, it is judged by that. */
};

/* `t` must outlive it, or be replaced by tls_session_recheck(). */
struct tls_session *tls_session_create(const struct tls *t, bool dialling);
/* Takes NULL. It frees the BIOs, and closes no socket. */
void tls_session_destroy(struct tls_session *s);
#define TLS_SAYS_REVOKED "it says that our certificate is revoked"
/* Says why an SSL call failed with `result`, and returns -1. Call ERR_clear_error() before each SSL call.
 * A dialler learns that its certificate was refused only from its first read. */
int tls_session_explain(const struct tls_session *s, int result, struct error *err);
/* Goes by `t` from now on. Fails if that does not accept the peer's certificate. */
int tls_session_recheck(struct tls_session *s, const struct tls *t, struct error *err);
