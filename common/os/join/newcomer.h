/* newcomer.h: the side of an invitation that has no certificate yet. */
#pragma once

#include "common/os/join/invitation.h"
#include "common/os/join/message.h"

/* Finds the scheduler, makes sure that the pinned authority vouches for it, and only then sends the secret
 * with the members of `request`. Returns a status. The answer, which the caller releases, gains "ca" and
 * "scheduler", the address that answered. The program must ignore SIGPIPE. */
int invitation_redeem(const struct invitation *in, json_t *request, json_t **answer, struct error *err);

struct enrolment {
    struct invitation invitation;
    const char *folder;
    const char *stem;     /* Of the .yaml, the .crt and the .key. */
    char name[NAME_SIZE]; /* "" for the invitation's, or else the machine's. */
    bool replace;         /* An earlier config, certificate and key of that stem. */
    /* Adds to the config, which has `tls` already. */
    void (*compose)(const struct enrolment *e, const json_t *answer, json_t *settings);
    const void *context;
    struct identity who; /* Set before `compose` runs. */
};

/* Makes a key, has it certified, and writes the files. Returns a status. A refusal changes no file. */
int enrol(struct enrolment *e, struct error *err);
