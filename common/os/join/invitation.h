/* invitation.h: the token that `ogive invite` prints. Its holder needs nothing else to find the scheduler and
 * to know it. What the token allows is kept by the scheduler. */
#pragma once

#include "common/base/buf.h"
#include "common/model/identity.h"
#include "common/os/certificates.h"
#include "common/os/config/address.h"

enum { INVITATION_SECRET_BYTES = 16, INVITATION_ADDRESSES_MAX = 4 };

/* The role of an invitation for another organisation. */
#define ROLE_PEER ROLE_UNKNOWN

struct invitation {
    struct fingerprint authority;
    uint8_t secret[INVITATION_SECRET_BYTES];
    enum role role;
    char site[NAME_SIZE];
    struct address schedulers[INVITATION_ADDRESSES_MAX];
    size_t n_schedulers;
};

/* The caller frees it. It needs no quoting in a shell. */
char *invitation_format(const struct invitation *in);
/* Space around it is passed over. The error never quotes the token. */
int invitation_parse(const char *token, struct invitation *out, struct error *err);
/* The operand of `command`, which must be the one that takes it. "-" reads it from standard input, where
 * other users cannot see it. */
int invitation_read(const char *operand, const char *command, struct invitation *out, struct error *err);

/* As it travels, in hexadecimal. */
struct phrase invitation_secret(const struct invitation *in);
/* The command that takes a token for this role, such as "cnagent join". */
const char *invitation_command(enum role role);
/* Also knows ROLE_PEER. */
const char *invited_role_name(enum role role);
parse_fn parse_invited_role; /* enum role */
/* From a kind, such as "host", and the role of a user, which is 0 unless one is given. */
int invitation_choose_role(const char *kind, enum role person, enum role *out, struct error *err);
