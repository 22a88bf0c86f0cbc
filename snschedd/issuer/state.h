/* state.h: what the files of this folder share. Each calls only those before it: registry.c, state.c, then
 * newcomers.c and admins.c, then issuer.c. */
#pragma once

#include "common/os/join/invitation.h"
#include "snschedd/issuer/issuer.h"
#include "snschedd/issuer/registry.h"

/* One request, and all that its handler needs. */
struct issuing {
    struct issuer_service *service;
    const struct issuer_config *config;
    const struct setup *setup;
    struct membership *membership;
    const struct issuer_request *request;
    const char *site, *folder;
};

/* A member of the request that is a string, or "". */
const char *issuing_text(const struct issuing *x, const char *key);
/* The site's statement as it stands, to read. It may be NULL. */
const json_t *issuing_statement(const struct issuing *x);
/* A copy of it to change, and then to publish. */
json_t *issuing_draft(const struct issuing *x);
int issuing_publish(const struct issuing *x, json_t *draft, struct error *err);
/* Enters what `by` did in the scheduler's activity. */
void issuing_note(const struct issuing *x, const struct identity *by, const char *action, const char *subject,
                  enum outcome outcome, const char *detail);

/* Revoked, and not given to anyone since. */
bool issuing_is_revoked(const struct issuing *x, const struct identity *who);
bool issuing_name_is_in_use(const struct issuing *x, const struct identity *who);
/* The index of that site among the statement's peers, or -1. */
int issuing_find_peer(const struct issuing *x, const char *site);
/* Whether a CA is trusted for that site by name, as another organisation's is. */
bool issuing_has_own_ca(const struct issuing *x, const char *site);
/* Fails if the site is one that is trusted already. */
int issuing_check_peer(const struct issuing *x, const char *site, struct error *err);
/* `scheduler` is the address to dial, or "". */
int issuing_add_peer(const struct issuing *x, const char *site, const char *ca, const char *scheduler,
                     struct error *err);

/* newcomers.c */
json_t *serve_authority(const struct issuing *x);
json_t *serve_join(const struct issuing *x);

/* admins.c */
json_t *serve_invite(const struct issuing *x);
json_t *serve_invitations(const struct issuing *x);
json_t *serve_withdraw(const struct issuing *x);
json_t *serve_revoke(const struct issuing *x);
json_t *serve_peer(const struct issuing *x);
