#include "common/model/identity.h"

#include <stdio.h>
#include <string.h>

static const char *const role_names[ROLE_COUNT] = {"unknown", "host", "gateway", "scheduler",
                                                   "viewer",  "user", "admin"};

const char *role_name(enum role role)
{
    return role_names[role];
}

bool role_is_person(enum role role)
{
    return role == ROLE_VIEWER || role == ROLE_USER || role == ROLE_ADMIN;
}

int parse_role(const char *text, void *out, struct error *err)
{
    for (enum role role = ROLE_HOST; role < ROLE_COUNT; role++) {
        if (text_equal(text, role_names[role])) {
            *(enum role *)out = role;
            return 0;
        }
    }
    return error_set(err, "'%s' is not a role; choose host, gateway, scheduler, viewer, user or admin", text);
}

struct identity identity_of(enum role role, const char *site, const char *name)
{
    struct identity who = {.role = role};
    TEXT_COPY(who.site, site);
    TEXT_COPY(who.name, name);
    return who;
}

bool identity_equal(const struct identity *a, const struct identity *b)
{
    return a->role == b->role && text_equal(a->site, b->site) && text_equal(a->name, b->name);
}

struct phrase identity_uri(const struct identity *who)
{
    return phrase_of("ogive://%s/%s/%s", who->site, role_name(who->role), who->name);
}

int identity_from_uri(const char *uri, struct identity *who, struct error *err)
{
    char role[NAME_SIZE];
    *who = (struct identity){0};
    if (sscanf(uri, "ogive://%63[^/]/%63[^/]/%63s", who->site, role, who->name) != 3)
        return error_set(err, "its URI is not ogive://SITE/ROLE/NAME");
    if (name_check(who->site, err) < 0 || name_check(role, err) < 0 || name_check(who->name, err) < 0 ||
        parse_role(role, &who->role, err) < 0)
        return -1;
    return text_equal(identity_uri(who).text, uri) ? 0 : error_set(err, "its URI goes on past the name");
}

struct phrase identity_owner(const struct identity *who)
{
    return phrase_of("%s@%s", who->name, who->site);
}

struct phrase identity_describe(const struct identity *who)
{
    return phrase_of("%s %s/%s", role_name(who->role), who->site, who->name);
}

const char *owner_site(const char *owner)
{
    const char *at = strchr(owner, '@');
    return at ? at + 1 : "";
}

int owner_check(const char *owner, struct error *err)
{
    const char *at = strchr(owner, '@');
    if (!at)
        return error_set(err, "an owner is written USER@SITE");
    return name_check(phrase_of("%.*s", (int)(at - owner), owner).text, err) < 0 ? -1
                                                                                 : name_check(at + 1, err);
}

int identity_from_owner(const char *owner, struct identity *who, struct error *err)
{
    if (owner_check(owner, err) < 0)
        return -1;
    *who = identity_of(ROLE_USER, owner_site(owner), phrase_of("%.*s", (int)strcspn(owner, "@"), owner).text);
    return 0;
}

int parse_owner(const char *text, void *out, struct error *err)
{
    text_copy(out, OWNER_SIZE, text);
    return owner_check(text, err);
}

bool names_have(const struct name *names, size_t n, const char *name)
{
    for (size_t i = 0; i < n; i++)
        if (text_equal(names[i].text, name))
            return true;
    return false;
}
