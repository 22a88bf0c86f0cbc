/* compose.h: the config of one daemon or person, from its position in the inventory. */
#pragma once

#include "client/commands/init/holders.h"

struct position {
    struct holder_table *holder_table;
    const struct deployment *all;
    const struct deployment_site *site;
    const struct deployment_scope *scopes[3]; /* From the widest. The last may be NULL. */
};

struct position position_of(struct holder_table *r, const struct deployment *b,
                            const struct deployment_site *site);
bool position_wants_https(const struct position *at);
/* With its domain, and in lower case, as DNS does not tell the two apart. */
struct address position_qualify(const struct position *at, struct address machine);

/* These fill `h->settings`. `index` is its place among its site's daemons of that role. An error starts with
 * a line's number. */
int compose_daemon(const struct position *at, const struct holder *h, uint16_t port, size_t index,
                   struct error *err);
void compose_client(const struct position *at, const struct holder *h);
