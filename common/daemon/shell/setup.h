/* setup.h: everything that a daemon makes of its config file. It reads one at the start and at each reload,
 * and changes nothing until all of it has proved good. */
#pragma once

#include "common/daemon/http/settings.h"
#include "common/daemon/node/node.h"
#include "common/daemon/node/trust.h"
#include "common/os/config/address.h"
#include "common/os/tls.h"

/* The first member of each daemon's own config. A daemon leaves zero what it has no key for. */
struct daemon_config {
    char site[NAME_SIZE], name[NAME_SIZE];
    int64_t heartbeat_ms;
    const char *log, *pid_file, *announcement_log, *activity_log, *state_dir;
    struct tls_settings tls;
    struct http_config http;
    struct address listen;
    LIST(struct address) dial;
    LIST(struct name) shared;
    uint32_t max_connections, max_handshakes;
};

/* Keys of a struct daemon_config: for every daemon, and for those that listen. */
extern const struct config_key daemon_keys[], listener_keys[];

struct setup {
    struct config file; /* Its arena holds whatever lives as long as this setup. */
    struct buf text;    /* Of the file. */
    struct daemon_config *config;
    struct phrase stuck; /* Keys that changed, but kept their running values. */
    struct tls *tls;
    struct http_settings http;
    struct signer *signer;
    struct access access;
    struct node_settings node;
    const void *core; /* The core's own settings, which the daemon adds. */
};

struct setup_form {
    enum role role;
    const struct config_key *keys;
    size_t config_size;
};

/* Reads only the file. `running` is NULL, or the setup whose fixed keys hold, and must outlive this one. */
struct setup *setup_read(const struct setup_form *form, const char *path, const struct setup *running,
                         struct error *err);
/* The same for the text that `earlier` was read from, whatever the file holds by now. */
struct setup *setup_read_again(const struct setup_form *form, const struct setup *earlier,
                               const struct setup *running, struct error *err);
/* Loads the certificates, and checks that they are this daemon's and in good standing. */
int setup_load_credentials(struct setup *s, struct error *err);
/* Takes NULL. */
void setup_destroy(struct setup *s);

/* For a daemon's own checks. */
int setup_check_range(const struct setup *s, const char *key, int64_t ms, int64_t least_ms, int64_t most_ms,
                      struct error *err);
