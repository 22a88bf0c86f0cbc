/* settings.h: the keys of cnagent.yaml under `owner`. */
#pragma once

#include <sys/types.h>

#include "cnagent/core/agent.h"
#include "cnagent/owner/hours.h"
#include "common/os/config/config.h"

#define AGENT_STATE_DIR "/var/lib/ogive/cnagent"

struct owner_config {
    struct owner_settings rules;
    LIST(struct opening_hours) hours;
    LIST(uid_t) users;
    LIST(gid_t) groups;
    const char *socket;

    /* These have no key. */
    const char *probe_root; /* The folder of the host's proc/ and sys/, or NULL. */
    bool by_slice;          /* Jobs have a slice of their own, so that their pressure can be left out. */
};

/* For a row {.more = owner_keys, .offset = offsetof(..., the config)}. */
extern const struct config_key owner_keys[];

struct owner_facts {
    bool runs_jobs, has_units;
    bool serves_others; /* Otherwise the machine is made up, or its jobs are the owner's own. */
};

/* Turns off the rules that the file does not name, and that make no sense on such a host. */
void owner_config_complete(struct owner_config *c, const struct config *file, struct owner_facts facts);
/* `socket` is the key's value, or NULL. The caller frees it. */
char *owner_socket_path(const char *socket, const char *state_dir);
