/* daemon.h: a daemon's life, from its command line through reloads to its exit. */
#pragma once

#include "common/daemon/http/http.h"
#include "common/daemon/shell/membership.h"
#include "common/daemon/shell/setup.h"
#include "common/daemon/shell/shell.h"
#include "common/os/args.h"

/* Each function gets the `context`. Those after `create` may be NULL. */
struct daemon {
    struct usage usage;
    struct setup_form form;
    void *context;
    /* Checks the daemon's own keys and sets `setup->core`. A reload that fails here must change nothing. */
    int (*prepare)(void *context, struct setup *setup, struct error *err);
    /* Once the state folder is locked, and before the core gives any order. It may be NULL. */
    int (*attach)(void *context, const struct setup *setup, struct shell *sh, struct error *err);
    /* Makes the core, and may amend its boot. */
    struct node *(*create)(void *context, const struct setup *setup, struct boot *boot);
    /* Runs once the core has taken a setup: at the start, and after each reload. */
    void (*configured)(void *context, const struct setup *setup, struct shell *sh);
    /* Closes the handles that it has on the loop. */
    void (*stop)(void *context);
    /* What it serves over HTTP besides /metrics and /healthz. Each open request is gone before `stop`. */
    const struct http_mount *mounts;
    /* Answers what is asked of a site's issuer. */
    issuer_fn *serve_issuer;
};

/* Returns the exit status. */
int daemon_main(const struct daemon *d, int argc, char **argv);
