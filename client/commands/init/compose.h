/* compose.h: the config of one daemon or person, from its spot in the inventory. */
#pragma once

#include "client/commands/init/roster.h"

struct spot {
    struct roster *roster;
    const struct blueprint *all;
    const struct blueprint_site *site;
    const struct blueprint_scope *scopes[3]; /* From the widest. The last may be NULL. */
};

struct spot spot_of(struct roster *r, const struct blueprint *b, const struct blueprint_site *site);
bool spot_wants_https(const struct spot *at);
/* With its domain, and in lower case, as DNS does not tell the two apart. */
struct address spot_qualify(const struct spot *at, struct address machine);

/* These fill `h->settings`. `index` is its place among its site's daemons of that role. An error starts with
 * a line's number. */
int compose_daemon(const struct spot *at, const struct holder *h, uint16_t port, size_t index,
                   struct error *err);
void compose_client(const struct spot *at, const struct holder *h);
