/* output.h: the folder that `ogive init` keeps: ca/, machines/, people/ and ansible.json. */
#pragma once

#include "client/commands/init/holders.h"
#include "common/os/pki/pki.h"

struct output {
    const char *folder;
    int64_t lifetime_ms, renew_within_ms;
    bool prune;
    VEC(struct identity) rekey;

    size_t issued, renewed, revoked, configs_changed;
    VEC(char *) warnings;
};

/* Gives each holder a key and a certificate, making the authority on the first run. It replaces no key unless
 * `rekey` or `prune` says so, and marks the holders that are revoked. */
int output_certify(struct output *o, struct holder_table *r, struct error *err);
/* Writes the configs, what they trust, and Ansible's inventory. What is right already is left alone. */
int output_configure(struct output *o, const struct deployment *b, const struct holder_table *r,
                     struct error *err);
