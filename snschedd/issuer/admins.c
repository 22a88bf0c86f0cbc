/* What a site's admins may ask of its issuer. */
#include <openssl/rand.h>
#include <string.h>

#include "common/os/clock.h"
#include "snschedd/issuer/state.h"

enum { INVITATIONS_MAX = 2000, USES_MAX = 1000000 };

#define LONGEST_INVITATION_MS (365 * DAY_MS)

static struct phrase admin_of(const struct issuing *x)
{
    return identity_owner(x->request->from);
}

static void add_scheduler(struct invitation *token, const char *host, uint16_t port)
{
    if (token->n_schedulers == INVITATION_ADDRESSES_MAX)
        return;
    struct address *next = &token->schedulers[token->n_schedulers++];
    TEXT_COPY(next->host, host);
    next->port = port;
}

static void add_interfaces(struct invitation *token, const struct address *listen)
{
    uv_interface_address_t *all = NULL;
    int n = 0;
    uv_interface_addresses(&all, &n);
    for (int i = 0; i < n; i++) {
        const struct sockaddr_in6 *six = &all[i].address.address6;
        bool usable = six->sin6_family == AF_INET ||
                      (strchr(listen->host, ':') && !IN6_IS_ADDR_LINKLOCAL(&six->sin6_addr));
        char host[INET6_ADDRSTRLEN];
        if (usable && !all[i].is_internal && address_ip_name((const struct sockaddr *)six, host, sizeof host))
            add_scheduler(token, host, listen->port);
    }
    uv_free_interface_addresses(all, n);
}

/* The way by which the admin came is the best guess, unless only this machine can take it. */
static void find_addresses(const struct issuing *x, struct invitation *token)
{
    const struct address *listen = &x->setup->config->listen;
    struct address dialled;
    if (x->config->address.port)
        add_scheduler(token, x->config->address.host, x->config->address.port);
    else if (parse_scheduler_address(issuing_text(x, "dialled"), &dialled, &(struct error){0}) == 0 &&
             !address_is_local(&dialled))
        add_scheduler(token, dialled.host, dialled.port);
    else if (address_is_any(listen))
        add_interfaces(token, listen);
    if (!token->n_schedulers)
        add_scheduler(token, address_is_any(listen) ? "127.0.0.1" : listen->host, listen->port);
}

static int read_invitation(const struct issuing *x, struct open_invitation *in, struct error *err)
{
    const json_t *asked = x->request->message;
    json_int_t uses = json_integer_value(json_object_get(asked, "uses")),
               for_ms = json_integer_value(json_object_get(asked, "for_ms"));
    const char *name = issuing_text(x, "name");
    in->again = json_is_true(json_object_get(asked, "again"));
    if (parse_invited_role(issuing_text(x, "role"), &in->who.role, err) < 0 ||
        (name[0] && parse_name(name, in->who.name, err) < 0))
        return -1;
    if (!name[0] && (in->again || in->who.role == ROLE_PEER || role_is_person(in->who.role)))
        return error_set(err, "this invitation needs a name");
    if (uses < 1 || uses > USES_MAX)
        return error_set(err, "--uses must be from 1 to %d", USES_MAX);
    if (uses > 1 && name[0] && !in->again)
        return error_set(
            err,
            "a name can be taken only once, so --uses must be 1; with --again each use adds a key to it");
    if (for_ms < 1 || for_ms > LONGEST_INVITATION_MS)
        return error_set(err, "--for must be at most %s", format_duration(LONGEST_INVITATION_MS).text);
    in->uses = (uint32_t)uses;
    in->expires_ms = clock_wall_ms() + for_ms;
    in->after_version = statement_version(issuing_statement(x));
    TEXT_COPY(in->who.site, x->site);
    TEXT_COPY(in->by, admin_of(x).text);
    return 0;
}

static int check_invitation(const struct issuing *x, const struct open_invitation *in, struct error *err)
{
    if (registry_each_invitation(x->folder, NULL, NULL) >= INVITATIONS_MAX)
        return error_set(err,
                         "%d invitations are open, which is the limit; one with --uses serves many hosts",
                         INVITATIONS_MAX);
    if (in->who.role == ROLE_PEER)
        return issuing_check_peer(x, in->who.name, err);
    if (in->who.name[0] && !in->again && issuing_name_is_in_use(x, &in->who))
        return error_set(
            err, "the name of %s is in use; revoke it first, or give its holder one more key with --again",
            identity_describe(&in->who).text);
    return 0;
}

static json_t *json_of_invitation(const struct open_invitation *in)
{
    int64_t left_ms = in->expires_ms - clock_wall_ms();
    return json_pack("{ss ss ss ss? ss sI sI}", "id", in->id.text, "site", in->who.site, "role",
                     invited_role_name(in->who.role), "name", in->who.name[0] ? in->who.name : NULL, "by",
                     in->by, "uses", (json_int_t)in->uses, "seconds_left",
                     (json_int_t)((GREATER(left_ms, 0) + SECOND_MS - 1) / SECOND_MS));
}

json_t *serve_invite(const struct issuing *x)
{
    struct open_invitation in = {0};
    struct error err;
    if (read_invitation(x, &in, &err) < 0)
        return trust_refusal(STATUS_USAGE, "%s", err.text);
    if (check_invitation(x, &in, &err) < 0)
        return trust_refusal(STATUS_REFUSED, "%s", err.text);
    struct invitation token = {.authority = x->service->files.fingerprint, .role = in.who.role};
    TEXT_COPY(token.site, x->site);
    find_addresses(x, &token);
    if (RAND_priv_bytes(token.secret, sizeof token.secret) != 1)
        return trust_refusal(STATUS_FAILED, "cannot make a secret: %s", openssl_cause());
    in.id = invitation_id(invitation_secret(&token).text);
    if (registry_put_invitation(x->folder, &in, &err) < 0)
        return trust_refusal(STATUS_FAILED, "%s", err.text);
    log_line(LOG_LEVEL_INFO, "%s made invitation %s for %s %s, with %u use%s", in.by, in.id.text,
             invited_role_name(in.who.role), in.who.name[0] ? in.who.name : "of any name", in.uses,
             plural(in.uses));
    SCOPED_FREE char *text = invitation_format(&token);
    json_t *answer = json_of_invitation(&in);
    json_object_set_new(answer, "token", json_string(text));
    json_object_set_new(answer, "command", json_sprintf("%s %s", invitation_command(in.who.role), text));
    return answer;
}

static void list_invitation(void *rows, const struct open_invitation *in)
{
    json_array_append_new(rows, json_of_invitation(in));
}

json_t *serve_invitations(const struct issuing *x)
{
    json_t *rows = json_array();
    registry_each_invitation(x->folder, list_invitation, rows);
    return json_pack("{so}", "invitations", rows);
}

static json_t *revoked(const struct issuing *x, const char *kind, const char *name)
{
    log_line(LOG_LEVEL_WARNING, "%s revoked %s %s", admin_of(x).text, kind, name);
    return json_pack("{ss ss ss}", "site", x->site, "revoked", kind, "name", name);
}

json_t *serve_withdraw(const struct issuing *x)
{
    struct open_invitation in;
    struct error err;
    if (!registry_find_invitation(x->folder, issuing_text(x, "name"), &in))
        return trust_refusal(STATUS_USAGE,
                             "site %s has no such invitation; 'ogive invite list' shows those that are open",
                             x->site);
    in.uses = 0;
    if (registry_put_invitation(x->folder, &in, &err) < 0)
        return trust_refusal(STATUS_FAILED, "%s", err.text);
    return revoked(x, "invitation", in.id.text);
}

static json_t *revoke_peer(const struct issuing *x, const char *site)
{
    int at = issuing_find_peer(x, site);
    struct error err;
    if (at < 0)
        return trust_refusal(STATUS_USAGE, "no site called %s became a peer of %s by invitation", site,
                             x->site);
    json_auto_t *draft = issuing_draft(x);
    json_array_remove(json_object_get(draft, "peers"), (size_t)at);
    return issuing_publish(x, draft, &err) < 0 ? trust_refusal(STATUS_FAILED, "%s", err.text)
                                               : revoked(x, "peer", site);
}

struct withdrawal {
    const struct issuing *issuing;
    const struct identity *who;
    size_t count;
    struct error failure;
};

static void withdraw_if_theirs(void *context, const struct open_invitation *in)
{
    struct withdrawal *w = context;
    struct open_invitation closed = *in;
    closed.uses = 0;
    if (identity_same_holder(&in->who, w->who) ||
        (role_is_person(w->who->role) && text_equal(in->by, identity_owner(w->who).text)))
        w->count += registry_put_invitation(w->issuing->folder, &closed, &w->failure) == 0;
}

static int publish_revocation(const struct issuing *x, const struct identity *who, struct error *err)
{
    json_auto_t *draft = issuing_draft(x);
    json_t *row = statement_find_revoked(draft, who);
    if (!row)
        json_array_append_new(json_object_get(draft, "revoked"), row = json_object());
    /* Schedulers end a person's work when this rises, so it must rise each time. */
    json_int_t at_s = json_integer_value(json_object_get(row, "at")), now_s = clock_wall_ms() / SECOND_MS;
    json_object_update_new(row,
                           json_pack("{ss ss sI sI ss si}", "role", role_name(who->role), "name", who->name,
                                     "at", at_s < now_s ? now_s : LESSER(at_s, INT64_MAX - 1) + 1, "version",
                                     statement_version(draft), "keys", "", "readmitted_ms", 0));
    return issuing_publish(x, draft, err);
}

json_t *serve_revoke(const struct issuing *x)
{
    struct identity who = identity_of(ROLE_UNKNOWN, x->site, "");
    struct error err;
    if (parse_invited_role(issuing_text(x, "role"), &who.role, &err) < 0 ||
        parse_name(issuing_text(x, "name"), who.name, &err) < 0)
        return trust_refusal(STATUS_USAGE, "%s", err.text);
    if (who.role == ROLE_PEER)
        return revoke_peer(x, who.name);
    if (identity_same_holder(&who, x->request->from))
        return trust_refusal(STATUS_REFUSED, "that would lock you out; ask another admin");
    if (identity_equal(&who, &x->setup->node.self))
        return trust_refusal(STATUS_REFUSED, "that is the issuer itself; use 'ogive pki revoke' at the root");
    struct withdrawal w = {x, &who, 0, {""}};
    registry_each_invitation(x->folder, withdraw_if_theirs, &w);
    bool known = w.count || issuing_is_revoked(x, &who) || issuing_name_is_in_use(x, &who);
    if (!known && !json_is_true(json_object_get(x->request->message, "force")))
        return trust_refusal(STATUS_USAGE,
                             "site %s has never seen a %s called %s; --force revokes the name all the same",
                             x->site, role_name(who.role), who.name);
    if (!issuing_is_revoked(x, &who) && publish_revocation(x, &who, &err) < 0)
        return trust_refusal(STATUS_FAILED, "%s", err.text);
    if (w.failure.text[0])
        return trust_refusal(STATUS_FAILED, "it is revoked, but an invitation of theirs is still open: %s",
                             w.failure.text);
    return revoked(x, role_name(who.role), who.name);
}

/* Without a "ca" it only checks, so that the other site's token is not used up in vain. */
json_t *serve_peer(const struct issuing *x)
{
    const char *site = issuing_text(x, "name"), *ca = issuing_text(x, "ca");
    struct error err;
    if (issuing_check_peer(x, site, &err) < 0)
        return trust_refusal(STATUS_REFUSED, "%s", err.text);
    if (ca[0] && issuing_add_peer(x, site, ca, issuing_text(x, "scheduler"), &err) < 0)
        return trust_refusal(STATUS_FAILED, "%s", err.text);
    if (ca[0])
        log_line(LOG_LEVEL_INFO, "%s accepted site %s as a peer", admin_of(x).text, site);
    return json_pack("{ss ss}", "site", x->site, "ca", x->service->files.ca);
}
