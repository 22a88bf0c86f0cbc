#include "client/commands/init/compose.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

struct address position_qualify(const struct position *at, struct address machine)
{
    const char *domain = NULL;
    for (size_t i = 0; i < LENGTH(at->scopes) && at->scopes[i]; i++)
        domain = at->scopes[i]->domain ? at->scopes[i]->domain : domain;
    struct in6_addr ipv6; /* An IPv6 address has many spellings, but must name one folder. */
    if (inet_pton(AF_INET6, machine.host, &ipv6) == 1)
        inet_ntop(AF_INET6, &ipv6, machine.host, sizeof machine.host);
    if (domain && !strpbrk(machine.host, ".:"))
        TEXT_COPY(machine.host, phrase_of("%s.%s", machine.host, domain).text);
    for (char *c = machine.host; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return machine;
}

struct position position_of(struct holder_table *r, const struct deployment *b,
                            const struct deployment_site *site)
{
    return (struct position){r, b, site, {&b->scope, &site->scope}};
}

bool position_wants_https(const struct position *at)
{
    enum choice https = CHOICE_NO;
    for (size_t i = 0; i < LENGTH(at->scopes) && at->scopes[i]; i++)
        https = at->scopes[i]->https ? at->scopes[i]->https : https;
    return https == CHOICE_YES;
}

static void add_addresses(json_t *list, const struct position *of, const struct address *machines, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        struct address full = of ? position_qualify(of, machines[i]) : machines[i];
        json_array_append_new(list, json_string(address_format(&full).text));
    }
}

static void put_names(json_t *settings, const char *key, const struct name *names, size_t n)
{
    json_t *list = n ? settings_list(settings, key) : NULL;
    for (size_t i = 0; i < n; i++)
        json_array_append_new(list, json_string(names[i].text));
}

static void put_tls(const struct holder *h)
{
    json_object_set_new(h->settings, "tls",
                        json_pack("{ss+ ss+ ss ss}", "certificate", h->stem, ".crt", "key", h->stem, ".key",
                                  "ca", "ca.crt", "crl", "ca.crl"));
}

static void put_trusted_peers(const struct deployment *b, json_t *settings)
{
    json_t *rows = b->peers.n ? settings_list(settings_section(settings, "tls"), "peers") : NULL;
    for (size_t i = 0; i < b->peers.n; i++) {
        const struct deployment_peer *peer = &b->peers.items[i];
        json_t *row = json_pack("{ss ss*}", "ca", peer_file_name(peer, "crt").text, "crl",
                                peer->crl ? peer_file_name(peer, "crl").text : NULL);
        put_names(row, "sites", peer->sites.items, peer->sites.n);
        json_array_append_new(rows, row);
    }
}

/* One end of a link is enough, so the later dials the earlier, and a new site changes no other's config. */
static void put_links(const struct position *at, size_t standby, json_t *settings)
{
    const struct deployment_site *own = at->site;
    json_auto_t *list = json_array();
    add_addresses(list, at, own->schedulers.items, standby);
    for (const struct deployment_site *site = at->all->sites.items;
         site < at->all->sites.items + at->all->sites.n; site++) {
        struct position there = position_of(at->holder_table, at->all, site);
        if (own->links.items ? site != own && names_have(own->links.items, own->links.n, site->name)
                             : site < own)
            add_addresses(list, &there, site->schedulers.items, site->schedulers.n);
    }
    for (const struct deployment_peer *peer = at->all->peers.items;
         peer && peer < at->all->peers.items + at->all->peers.n; peer++) {
        bool wanted = !own->links.items;
        for (size_t i = 0; i < own->links.n; i++)
            wanted |= deployment_peer(at->all, own->links.items[i].text) == peer;
        add_addresses(list, NULL, peer->schedulers.items, wanted ? peer->schedulers.n : 0);
    }
    if (json_array_size(list))
        json_object_set(settings, "peers", list);
}

static void put_host(const struct position *at, json_t *settings)
{
    enum choice jobs = CHOICE_NO;
    add_addresses(settings_list(settings, "gateways"),
                  &(struct position){.scopes = {at->scopes[0], at->scopes[1]}}, at->site->gateways.items,
                  at->site->gateways.n);
    for (size_t i = 0; i < LENGTH(at->scopes); i++) {
        const struct deployment_scope *scope = at->scopes[i];
        jobs = scope->jobs ? scope->jobs : jobs;
        for (size_t n = 0; n < scope->labels.n; n++) {
            const char *label = scope->labels.items[n].text;
            size_t length = strcspn(label, "=");
            json_object_set_new(settings_section(settings, "labels"),
                                phrase_of("%.*s", (int)length, label).text, json_string(label + length + 1));
        }
    }
    if (jobs != CHOICE_YES)
        return;
    json_object_set_new(settings_section(settings, "jobs"), "enabled", json_string("true"));
    json_t *section = settings_section(settings, "jobs");
    put_names(section, "allow_sites", at->site->jobs_from.items, at->site->jobs_from.n);
    for (size_t i = 0; !at->site->jobs_from.items && i < at->all->sites.n; i++)
        if (&at->all->sites.items[i] != at->site)
            json_array_append_new(settings_list(section, "allow_sites"),
                                  json_string(at->all->sites.items[i].name));
}

int compose_daemon(const struct position *at, const struct holder *h, uint16_t port, size_t index,
                   struct error *err)
{
    enum role role = h->who.role;
    json_object_set_new(h->settings, "site", json_string(h->who.site));
    json_object_set_new(h->settings, "name", json_string(h->who.name));
    bool ipv6 = strchr(h->place, ':');
    if (port)
        json_object_set_new(h->settings, "listen", json_sprintf("%s:%u", ipv6 ? "[::]" : "0.0.0.0", port));
    if (role == ROLE_HOST)
        put_host(at, h->settings);
    else if (role == ROLE_GATEWAY)
        add_addresses(settings_list(h->settings, "schedulers"), at, at->site->schedulers.items,
                      at->site->schedulers.n);
    else
        put_links(at, index, h->settings);
    put_tls(h);
    if (role == ROLE_SCHEDULER && position_wants_https(at))
        json_object_set_new(h->settings, "http",
                            json_pack("{ss* s{ss+ ss+}}", "listen", ipv6 ? "::" : NULL, "tls", "certificate",
                                      h->stem, ".crt", "key", h->stem, ".key"));
    if (h->issues)
        json_object_set_new(
            h->settings, "issuer",
            json_pack("{ss+ ss+}", "certificate", h->stem, ".issuer.crt", "key", h->stem, ".issuer.key"));
    if (role != ROLE_HOST)
        put_trusted_peers(at->all, h->settings);
    for (size_t i = 0; i < LENGTH(at->scopes) && at->scopes[i]; i++)
        if (settings_merge(h->settings, at->scopes[i]->configs[role], err) < 0)
            return -1;
    return 0;
}

void compose_client(const struct position *at, const struct holder *h)
{
    add_addresses(settings_list(h->settings, "servers"), at, at->site->schedulers.items,
                  at->site->schedulers.n);
    put_tls(h);
}
