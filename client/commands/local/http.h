/* http.h: a local cluster's HTTP: the ports of its schedulers and gateways, the tokens, and dashboard.url.
 */
#pragma once

#include "client/lib/local/cluster.h"

struct local_http {
    struct phrase address; /* "" when the first scheduler's config turns HTTP off. */
    struct phrase token;
};

struct path local_http_file(const struct cluster *c);
struct path local_http_tokens_file(const struct cluster *c);

/* Before the launch: adds `http` to each config that lacks it, and stops such a scheduler if it
 * runs. */
int local_http_configure(struct cluster *c, struct error *err);
/* Before a member starts: moves its HTTP to a free port, if another program has taken its own. */
int local_http_claim_port(struct cluster *c, struct member *m, struct error *err);
/* After the launch: writes dashboard.url, with the token that it had if that is still good. */
int local_http_publish(const struct cluster *c, struct local_http *out, struct error *err);
/* Has the running schedulers read their tokens again, and waits until they have. */
void local_http_reload(const struct cluster *c);
