/* statement.h: what a site's issuer has decided: whom it has revoked, and which other organisations' sites
 * are its peers. It is signed, so any daemon can pass it on. A higher version replaces a lower one.
 *
 * The body is {"site", "version", "revoked": [{"role", "name", "at", "version", "keys", "readmitted_ms"}],
 * "peers": [{"site", "ca", "scheduler"}]}. "keys" are the fingerprints of those that have joined under the
 * name since, the first at "readmitted_ms". "certificates" are those of the issuer's tls.crl, as
 * certificate_key() in hexadecimal, so that daemons that joined need no new copy of that file. */
#pragma once

#include "common/os/authorities.h"
#include "common/os/join/message.h"

enum { STATEMENT_BYTES_MAX = 512 << 10 };

/* Gives the message that carries it, or NULL. `issuer` starts with the certificate of `key`. */
json_t *statement_sign(const json_t *body, const certificate_list *issuer, EVP_PKEY *key, struct error *err);
/* The body of such a message, unchecked but for its site's name; or NULL. */
json_t *statement_body(const json_t *message);
json_int_t statement_version(const json_t *body);
/* Fails unless an issuer of that site signed it, and the authorities vouch for the issuer. */
int statement_verify(const json_t *message, const char *site, const struct authorities *a, struct error *err);

/* The row of "revoked" that covers `who`, or NULL. */
json_t *statement_find_revoked(const json_t *body, const struct identity *who);
void statement_apply_revoked(const json_t *body, struct authorities *a);
void statement_apply_peers(const json_t *body, struct authorities *a);
