/* membership.h: keeps a daemon's place in its site without an operator. Over the links that it has, it renews
 * its certificate, passes on what sites' issuers state, and brings requests to an issuer in its own process.
 */
#pragma once

#include "common/daemon/shell/setup.h"
#include "common/daemon/shell/shell.h"
#include "common/daemon/shell/statements.h"

struct membership;

struct issuer_request {
    const struct identity *from; /* NULL for a newcomer. */
    const char *remote;          /* Its IP address. */
    const json_t *message;
};

/* Gives the answer, or NULL for none. */
typedef json_t *issuer_fn(void *context, struct membership *m, const struct issuer_request *r);

struct membership_calls {
    void (*reload)(void *context); /* Makes the daemon's setup again, from the same config. */
    void *reload_context;
    issuer_fn *serve; /* NULL but in a scheduler. */
    void *serve_context;
};

/* Zero is ready for membership_amend(). */
struct membership {
    struct statements statements;
    struct shell *shell;
    const struct setup *setup;
    struct membership_calls calls;
    uv_timer_t reload_timer, renewal_timer, names_timer;
    json_t *new_names; /* Of hosts that the issuer has yet to hear of. */
    uint64_t shown;    /* The certificate that its peers were last shown. */
};

/* Adds to a new setup what the statements say: revoked names, peers' CAs, and peers to dial. */
int membership_amend(struct membership *m, struct setup *s, struct error *err);
void membership_start(struct membership *m, struct shell *sh, struct membership_calls calls);
/* After the start and after each reload. */
void membership_configure(struct membership *m, const struct setup *s);
void membership_stop(struct membership *m);
void membership_free(struct membership *m);

/* For the issuer. */

/* Stores a statement of its own, puts it into effect, and sends it out. */
int membership_publish(struct membership *m, json_t *message, struct error *err);
/* The addresses at which the gateways that are connected listen, as far as it can tell. */
json_t *membership_gateways(const struct membership *m);
