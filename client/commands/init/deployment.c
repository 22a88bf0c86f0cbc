#include "client/commands/init/deployment.h"

#include <string.h>

#include "common/api/host/hostlist.h"

static int parse_choice(const char *text, void *out, struct error *err)
{
    bool yes;
    if (parse_bool(text, &yes, err) < 0)
        return -1;
    *(enum choice *)out = yes ? CHOICE_YES : CHOICE_NO;
    return 0;
}

static int parse_domain(const char *text, void *out, struct error *err)
{
    struct address example;
    if (text[0] == '.' || strchr(text, ':') ||
        address_parse(phrase_of("n.%s", text).text, 1, &example, err) < 0)
        return error_set(err, "'%s' is not a domain like example.org", text);
    return parse_text(text, out, err);
}

/* It fills the start of a struct deployment_hosts too. */
static int parse_hostlist(const char *text, void *out, struct error *err)
{
    SCOPED(vec_free) address_list machines = {0};
    int result = hostlist_expand(text, &machines, err);
    return result < 0 ? -1 : parse_text(text, out, err);
}
_Static_assert(offsetof(struct deployment_hosts, names) == 0, "a text stands for a row of hosts");

#define SCOPE(field) CONFIG_FIELD(struct deployment_scope, field)
#define EXTRA(role) .shape = CONFIG_TREE, .offset = offsetof(struct deployment_scope, configs[role])
#define SITE_LIST(field) CONFIG_ITEMS(CONFIG_LIST, struct deployment_site, field)
#define PEER_LIST(field) CONFIG_ITEMS(CONFIG_LIST, struct deployment_peer, field)

static const struct config_key host_scope_keys[] = {
    {"jobs", SCOPE(jobs), parse_choice, .help = "Whether hosts run jobs; they do not unless this says so"},
    {"domain", SCOPE(domain), parse_domain, .help = "Added to machines' names that have no dot"},
    {"labels", CONFIG_ITEMS(CONFIG_MAP, struct deployment_scope, labels), parse_label,
     .help = "Map of hosts' labels"},
    {"cnagent", EXTRA(ROLE_HOST), .help = "More keys for cnagent.yaml"},
    {0},
};

static const struct config_key scope_keys[] = {
    {.more = host_scope_keys},
    {"https", SCOPE(https), parse_choice,
     .help = "Whether schedulers serve the API and the dashboard beyond loopback"},
    {"invitations", SCOPE(invitations), parse_choice,
     .help = "Whether the first scheduler gets an issuer, for 'ogive invite' and 'ogive revoke'"},
    {"gnaggd", EXTRA(ROLE_GATEWAY), .help = "More keys for gnaggd.yaml"},
    {"snschedd", EXTRA(ROLE_SCHEDULER), .help = "More keys for snschedd.yaml"},
    {0},
};

static const struct config_key hosts_keys[] = {
    {"names", CONFIG_FIELD(struct deployment_hosts, names), parse_hostlist, .required = true,
     .help = "Machines, such as n[001-100]"},
    {.more = host_scope_keys, .offset = offsetof(struct deployment_hosts, scope)},
    {0},
};

static const struct config_key site_keys[] = {
    {"name", CONFIG_FIELD(struct deployment_site, name), parse_name, .required = true,
     .help = "The site's name"},
    {"schedulers", SITE_LIST(schedulers), parse_scheduler_address, .required = true,
     .help = "Machines, as HOST[:PORT]; those after the first are standbys"},
    {"gateways", SITE_LIST(gateways), parse_gateway_address, .required = true,
     .help = "Machines, as HOST[:PORT]"},
    {"hosts", CONFIG_ITEMS(CONFIG_ROWS, struct deployment_site, hosts), parse_hostlist, .more = hosts_keys,
     .help = "Machines that offer capacity"},
    {"admins", SITE_LIST(people[ROLE_ADMIN]), parse_name, .help = "People who run the site"},
    {"users", SITE_LIST(people[ROLE_USER]), parse_name, .help = "People who lease and run jobs"},
    {"viewers", SITE_LIST(people[ROLE_VIEWER]), parse_name, .help = "People who only look"},
    {"links", SITE_LIST(links), parse_name, .help = "The sites whose schedulers to dial"},
    {"jobs_from", SITE_LIST(jobs_from), parse_name,
     .help = "Other sites whose users may run jobs here; by default all of this inventory"},
    {.more = scope_keys, .offset = offsetof(struct deployment_site, scope)},
    {0},
};

static const struct config_key peer_keys[] = {
    {"sites", PEER_LIST(sites), parse_name, .required = true, .help = "The sites that its CA vouches for"},
    {"ca", CONFIG_FIELD(struct deployment_peer, ca), parse_path, .required = true,
     .help = "PEM file of its CA"},
    {"crl", CONFIG_FIELD(struct deployment_peer, crl), parse_path, .help = "PEM file of its revocation list"},
    {"schedulers", PEER_LIST(schedulers), parse_scheduler_address, .help = "Those of its schedulers to dial"},
    {0},
};

const struct config_key deployment_keys[] = {
    {"sites", CONFIG_ITEMS(CONFIG_ROWS, struct deployment, sites), .more = site_keys, .required = true,
     .help = "List of {name, schedulers, gateways, hosts, admins, users, viewers, links, jobs_from}"},
    {"peers", CONFIG_ITEMS(CONFIG_ROWS, struct deployment, peers), .more = peer_keys,
     .help = "List of {sites, ca, crl, schedulers}: other organisations"},
    {.more = scope_keys, .offset = offsetof(struct deployment, scope)},
    {0},
};

const struct deployment_site *deployment_site(const struct deployment *b, const char *name)
{
    for (size_t i = 0; i < b->sites.n; i++)
        if (text_equal(b->sites.items[i].name, name))
            return &b->sites.items[i];
    return NULL;
}

const struct deployment_peer *deployment_peer(const struct deployment *b, const char *site)
{
    for (size_t i = 0; i < b->peers.n; i++)
        if (names_have(b->peers.items[i].sites.items, b->peers.items[i].sites.n, site))
            return &b->peers.items[i];
    return NULL;
}

static int check_known(const struct deployment *b, const char *key, const struct name *sites, size_t n,
                       struct error *err)
{
    for (size_t i = 0; i < n; i++) {
        if (deployment_site(b, sites[i].text) || deployment_peer(b, sites[i].text))
            continue;
        struct suggestion near = {.typed = sites[i].text};
        for (size_t known = 0; known < b->sites.n; known++)
            suggestion_offer(&near, b->sites.items[known].name);
        return error_set(err, "%s: '%s' is under neither sites nor peers%s", key, sites[i].text,
                         suggestion_hint(&near).text);
    }
    return 0;
}

static int check_site(const struct deployment *b, const struct deployment_site *site, struct error *err)
{
    for (const struct deployment_site *earlier = b->sites.items; earlier < site; earlier++)
        if (text_equal(earlier->name, site->name))
            return error_set(err, "it is listed twice");
    if (deployment_peer(b, site->name))
        return error_set(err, "it is also under peers, whose CA could then pose as it");
    for (size_t i = 0; i < site->links.n; i++) {
        const struct deployment_peer *peer = deployment_peer(b, site->links.items[i].text);
        if (peer && !peer->schedulers.n)
            return error_set(err, "links: the peer with site %s lists no schedulers",
                             site->links.items[i].text);
    }
    if (check_known(b, "links", site->links.items, site->links.n, err) < 0)
        return -1;
    return check_known(b, "jobs_from", site->jobs_from.items, site->jobs_from.n, err);
}

static int check_peer(const struct deployment *b, const struct deployment_peer *peer, struct error *err)
{
    for (size_t i = 0; i < peer->sites.n; i++)
        if (deployment_peer(b, peer->sites.items[i].text) != peer)
            return error_set(err, "site %s is under two of them", peer->sites.items[i].text);
    SCOPED(authorities_free) struct authorities trusted = {0};
    return authorities_add(&trusted, peer->ca, peer->crl, peer->sites.items, peer->sites.n, err);
}

int deployment_read(struct deployment *b, const char *path, struct error *err)
{
    *b = (struct deployment){0};
    if (config_read(&b->file, path, deployment_keys, b, err) < 0)
        return -1;
    for (size_t i = 0; i < b->sites.n; i++)
        if (check_site(b, &b->sites.items[i], err) < 0)
            return error_wrap(err, "%s: site %s", path, b->sites.items[i].name);
    for (size_t i = 0; i < b->peers.n; i++)
        if (check_peer(b, &b->peers.items[i], err) < 0)
            return config_blame(&b->file, "peers", err);
    return 0;
}
