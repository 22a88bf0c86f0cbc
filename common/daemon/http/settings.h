/* settings.h: the `http` keys of a daemon's config, and what they come to. */
#pragma once

#include "common/model/identity.h"
#include "common/os/config/address.h"
#include "common/os/config/config.h"

enum { AGENT_HTTP_PORT = 7409, GATEWAY_HTTP_PORT = 7419, SCHEDULER_HTTP_PORT = 7421 };

struct http_config {
    const char *listen, *certificate, *key;
    uint32_t max_connections;
    int64_t timeout_ms;
};

extern const struct config_key http_keys[];

struct http_settings {
    struct address listen;         /* Its port is 0 when HTTP is off. */
    bool by_default;               /* Nobody asked for it, so the daemon can do without. */
    const char *certificate, *key; /* PEM, or NULL without TLS. */
    bool asks_for_certificate;     /* Of clients. Judging it is up to the handler. */
    int64_t expires_wall_ms;       /* When the first of those certificates does. */
    uint32_t max_connections;
    int64_t timeout_ms;
};

/* Reads the certificate into the file's arena. `running` is NULL, or the settings whose address holds. */
int http_settings_load(const struct http_config *c, enum role role, const struct http_settings *running,
                       struct config *file, struct http_settings *out, struct error *err);
