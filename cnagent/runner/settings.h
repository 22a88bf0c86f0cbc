/* settings.h: the keys of cnagent.yaml that say how jobs are run. */
#pragma once

#include <limits.h>
#include <pwd.h>

#include "cnagent/runner/runtime.h"
#include "common/model/gpu.h"
#include "common/model/identity.h"
#include "common/os/config/config.h"

enum backend { BACKEND_AUTO, BACKEND_SYSTEMD, BACKEND_SUPERVISOR };

/* A way to run a job. The table of them is in settings.c. */
struct backend_spec {
    const char *name;     /* Its value of jobs.backend. */
    const char *launcher; /* The program that the agent starts for a run. It is, or starts, the supervisor. */
    const char *unit_program; /* The program by which a supervisor changes its unit's limits, or NULL. */
    /* It returns NULL if this host can use the backend. It is NULL itself if every host can. */
    const char *(*why_unavailable)(void);
};

struct uid_range {
    uint32_t first, last; /* Zeroes for the default. */
};

struct port_range {
    uint32_t first, last;
};

struct local_account {
    char owner[OWNER_SIZE];    /* USER@SITE */
    char name[LOGIN_NAME_MAX]; /* Or a uid. */
};

struct runner_settings {
    enum backend backend;
    uint64_t output_cap, default_disk;
    uint32_t max_tasks;
    const char *scratch, *runtime_name, *files_dir;
    struct uid_range uids;
    struct port_range ports;
    LIST(struct local_account) accounts;
    LIST(const char *) hidden;
    LIST(const char *) private_folders;

    /* These have no key. */
    const char *key_file;          /* The agent's private key, to be hidden too; or NULL. */
    const char *programs;          /* The folder of ogive-job; NULL for that of this program. */
    const char *probe_root;        /* The folder of the host's proc/ and sys/, or NULL. */
    LIST(struct pci_address) gpus; /* All that the host has, by number. */
    struct runtime_program runtime;
};

/* For a row {.more = runner_keys, .offset = offsetof(..., the settings)}. */
extern const struct config_key runner_keys[];

/* Whether this host can run jobs so. For when jobs are on, with `key_file` set. */
int runner_settings_check(const struct runner_settings *s, const char *state_dir, const struct config *file,
                          struct error *err);
/* The one that the settings name, or that "auto" finds on this host. */
const struct backend_spec *runner_backend(const struct runner_settings *s);
/* The caller frees it. */
char *runner_program(const struct runner_settings *s, const char *name);
/* The folder of the cache and the outboxes. The caller frees it. */
char *runner_files_dir(const struct runner_settings *s, const char *state_dir);
