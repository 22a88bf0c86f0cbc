#include "client/commands/init/holders.h"

#include <string.h>

#include "client/commands/init/compose.h"
#include "common/api/host/hostlist.h"

const char *holder_stem(enum role role)
{
    return role == ROLE_HOST        ? "cnagent"
           : role == ROLE_GATEWAY   ? "gnaggd"
           : role == ROLE_SCHEDULER ? "snschedd"
                                    : "client";
}

struct path holder_file(const char *folder, const struct holder *h, const char *extension)
{
    return path_of("%s/%s/%s.%s", folder, h->place, h->stem, extension);
}

struct phrase peer_file_name(const struct deployment_peer *peer, const char *extension)
{
    return phrase_of("peer-%s.%s", peer->sites.items[0].text, extension);
}

struct holder *holder_table_at(const struct holder_table *r, const char *place, const char *stem)
{
    return map_get(&r->by_file, path_of("%s/%s", place, stem).text);
}

struct holder *holder_table_find(const struct holder_table *r, const struct identity *who)
{
    return map_get(&r->by_identity, identity_uri(who).text);
}

static struct holder *add_holder(struct holder_table *r, struct identity who, const char *place,
                                 struct error *err)
{
    const char *stem = holder_stem(who.role);
    const struct holder *here = holder_table_at(r, place, stem), *namesake = holder_table_find(r, &who);
    if (here || namesake) {
        const char *name = strchr(place, '/') + 1;
        if (here && role_is_person(who.role))
            error_format(err, "%s is listed twice; a person has one role at a site", name);
        else if (here)
            error_format(err, "%s is listed twice as a %s, first at site %s", name, role_name(who.role),
                         here->who.site);
        else
            error_format(err, "%s and %s would both be %s", strchr(namesake->place, '/') + 1, name,
                         identity_describe(&who).text);
        return NULL;
    }
    struct holder *h = alloc_array(1, sizeof *h);
    *h = (struct holder){who, alloc_string(place), stem, .settings = json_object()};
    VEC_PUSH(&r->holders, h);
    map_put(&r->by_file, path_of("%s/%s", place, stem).text, h);
    map_put(&r->by_identity, identity_uri(&who).text, h);
    return h;
}

/* A host name up to its first dot, or a whole address in the characters that a name may have. */
static struct phrase daemon_name(const char *host)
{
    bool is_number = strchr(host, ':') || !host[strspn(host, "0123456789.")];
    struct phrase name = phrase_of("%.*s", (int)strcspn(host, is_number ? "" : "."), host);
    for (char *c = name.text; (c = strpbrk(c, ":%"));)
        *c = '_';
    return name;
}

static int add_daemon(const struct position *at, enum role role, struct address machine, size_t index,
                      struct error *err)
{
    machine = position_qualify(at, machine);
    if (strlen(machine.host) + 1 >= sizeof machine.host)
        return error_set(err, " site %s: the name %.40s... is too long", at->site->name, machine.host);
    struct phrase name = daemon_name(machine.host);
    struct holder *h = name_check(name.text, err) < 0
                           ? NULL
                           : add_holder(at->holder_table, identity_of(role, at->site->name, name.text),
                                        phrase_of("machines/%s", machine.host).text, err);
    if (!h)
        return error_wrap(err, " site %s", at->site->name);
    h->https = role == ROLE_SCHEDULER && position_wants_https(at);
    enum choice invitations =
        at->site->scope.invitations ? at->site->scope.invitations : at->all->scope.invitations;
    h->issues = role == ROLE_SCHEDULER && index == 0 && invitations == CHOICE_YES;
    return compose_daemon(at, h, machine.port, index, err);
}

static int add_daemons(const struct position *at, enum role role, const struct address *machines, size_t n,
                       struct error *err)
{
    for (size_t i = 0; i < n; i++)
        if (add_daemon(at, role, machines[i], i, err) < 0)
            return -1;
    return 0;
}

static int add_hosts(struct position at, const struct deployment_hosts *row, struct error *err)
{
    SCOPED(vec_free) address_list machines = {0};
    at.scopes[2] = &row->scope;
    bool failed = hostlist_expand(row->names, &machines, err) < 0 ||
                  add_daemons(&at, ROLE_HOST, machines.items, machines.n, err) < 0;
    return failed ? -1 : 0;
}

static int add_person(const struct position *at, enum role role, const char *name, struct error *err)
{
    struct identity who = identity_of(role, at->site->name, name);
    struct holder *h =
        add_holder(at->holder_table, who, phrase_of("people/%s", identity_owner(&who).text).text, err);
    if (!h)
        return error_wrap(err, " site %s", at->site->name);
    compose_client(at, h);
    return 0;
}

static int add_site(struct position at, struct error *err)
{
    const struct deployment_site *site = at.site;
    if (add_daemons(&at, ROLE_SCHEDULER, site->schedulers.items, site->schedulers.n, err) < 0 ||
        add_daemons(&at, ROLE_GATEWAY, site->gateways.items, site->gateways.n, err) < 0)
        return -1;
    for (size_t i = 0; i < site->hosts.n; i++)
        if (add_hosts(at, &site->hosts.items[i], err) < 0)
            return -1;
    for (enum role role = ROLE_VIEWER; role <= ROLE_ADMIN; role++)
        for (size_t i = 0; i < site->people[role].n; i++)
            if (add_person(&at, role, site->people[role].items[i].text, err) < 0)
                return -1;
    return 0;
}

int holder_table_make(struct holder_table *r, const struct deployment *b, struct error *err)
{
    *r = (struct holder_table){0};
    for (size_t i = 0; i < b->sites.n; i++) {
        struct error why;
        /* What follows the colon is a line's number, or a space and a site. */
        if (add_site(position_of(r, b, &b->sites.items[i]), &why) < 0)
            return error_set(err, "%s:%s", b->file.path, why.text);
    }
    return 0;
}

void holder_table_free(struct holder_table *r)
{
    VEC_EACH (h, &r->holders) {
        json_decref((*h)->settings);
        free((*h)->place);
        free(*h);
    }
    VEC_FREE(&r->holders);
    map_free(&r->by_file);
    map_free(&r->by_identity);
}
