/* ogive invite, revoke and peer: what an admin asks of a site's issuer. */
#include <stdio.h>
#include <string.h>

#include "client/commands/commands.h"
#include "client/commands/shared/ask.h"
#include "common/os/join/newcomer.h"

static struct option site_option(char *site)
{
    return (struct option){"--site", "SITE", parse_name, site,
                           .help = "The site (default: that of the first scheduler with an issuer)"};
}

/* It releases the request. Any failure has been reported. */
static int ask_issuer(struct client *c, const char *site, json_t *request, json_t **answer)
{
    json_auto_t *held = request;
    struct error err;
    int status = client_open(c);
    if (status != STATUS_DONE)
        return status;
    json_object_set_new(held, "site", json_string(site));
    status = session_ask_issuer(c->session, held, answer, &err);
    return status == STATUS_DONE ? status : client_fail(c, status, "%s", err.text);
}

static void print_invitations(const json_t *rows)
{
    struct table t = table_start("ID SITE ROLE NAME >USES >EXPIRES-IN BY");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *name = trust_text(row, "name");
        TABLE_ADD_TEXTS(&t, trust_text(row, "id"), trust_text(row, "site"), trust_text(row, "role"),
                        name[0] ? name : "-");
        table_add(&t, "%" JSON_INTEGER_FORMAT, json_integer_value(json_object_get(row, "uses")));
        json_int_t left_s = json_integer_value(json_object_get(row, "seconds_left"));
        TABLE_ADD_TEXTS(&t, format_duration(LESSER(GREATER(left_s, 0), INT32_MAX) * SECOND_MS).text,
                        trust_text(row, "by"));
    }
    table_print(&t);
}

static int list_invitations(struct client *c, const char *site)
{
    json_auto_t *answer = NULL;
    int status = ask_issuer(c, site, json_pack("{ss}", "op", "invitations"), &answer);
    if (status == STATUS_DONE && c->json)
        json_print(json_incref(answer));
    else if (status == STATUS_DONE)
        print_invitations(json_object_get(answer, "invitations"));
    return status;
}

/* Only the line goes to stdout, so that it can be handed to ssh. */
static int print_line(const struct client *c, json_t *answer, uint32_t uses, int64_t for_ms)
{
    struct invitation in;
    struct error err;
    if (invitation_parse(trust_text(answer, "token"), &in, &err) < 0)
        return client_fail(c, STATUS_FAILED, "the scheduler's answer: %s", err.text);
    SCOPED_FREE char *token = invitation_format(&in);
    /* Someone will run it, so it is made here from a token that parses. */
    json_object_set_new(answer, "command", json_sprintf("%s %s", invitation_command(in.role), token));
    if (c->json) {
        json_print(json_incref(answer));
    } else {
        fprintf(stderr, "Run this %s. It works %s, for %s; keep it secret.\n",
                in.role == ROLE_PEER      ? "as an admin of the other site"
                : role_is_person(in.role) ? "on their machine"
                                          : "as root on the machine",
                uses == 1 ? "once" : phrase_of("%u times", uses).text, format_duration(for_ms).text);
        puts(trust_text(answer, "command"));
    }
    if (address_is_local(&in.schedulers[0]))
        complain(STATUS_DONE, "only this machine can reach %s; 'ogive up --listen ADDRESS' lets others in",
                 address_format(&in.schedulers[0]).text);
    return STATUS_DONE;
}

int command_invite(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive invite",
        "Prints the one line with which a machine, a person or another organisation joins a site. For its "
        "admins.\n"
        "'ogive invite list' shows the invitations that are open.",
        "  ogive invite host --uses 20\n  ogive invite user ada --role admin\n  ogive invite peer physics\n"};
    SCOPED(client_close) struct client c = {0};
    const char *kind = "";
    char name[NAME_SIZE] = "", site[NAME_SIZE] = "";
    enum role role, person = ROLE_UNKNOWN;
    uint32_t uses = 1;
    int64_t for_ms = 0;
    bool again = false;
    const struct option options[] = {
        {"KIND", NULL, parse_text, &kind, "host, user, gateway, scheduler or peer; or list",
         .required = true},
        {"NAME", NULL, parse_name, name,
         .help = "The person, or the peer's site. Without one, a machine chooses its own"},
        site_option(site),
        {"--role", "ROLE", parse_role, &person, .help = "For a user: viewer, user or admin (default user)"},
        {"--uses", "N", parse_count, &uses, "How many machines may join with it", .fallback = "1"},
        {"--for", "DURATION", parse_period, &for_ms, "How long it works", .fallback = "1h"},
        {"--again", .out = &again, .help = "Add a key to a name that is in use, as for a second laptop"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    struct error err;
    if (text_equal(kind, "list"))
        return list_invitations(&c, site);
    if (invitation_choose_role(kind, person, &role, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    if (!name[0] && (role == ROLE_PEER || role_is_person(role)))
        return client_fail(&c, STATUS_USAGE, "name them, as in 'ogive invite %s NAME'", kind);
    json_auto_t *answer = NULL;
    int status =
        ask_issuer(&c, site,
                   json_pack("{ss ss ss sI sI sb}", "op", "invite", "role", invited_role_name(role), "name",
                             name, "uses", (json_int_t)uses, "for_ms", (json_int_t)for_ms, "again", again),
                   &answer);
    return status == STATUS_DONE ? print_line(&c, answer, uses, for_ms) : status;
}

/* As other commands write them: SITE/HOST and USER@SITE. */
static int split_name(const char *typed, char *name, char *site, struct error *err)
{
    size_t length = strcspn(typed, "/@");
    struct phrase before = phrase_of("%.*s", (int)length, typed);
    if (!typed[length])
        return parse_name(typed, name, err);
    const char *its_site = typed[length] == '/' ? before.text : typed + length + 1;
    if (site[0] && !text_equal(site, its_site))
        return error_set(err, "%s is not of site %s", typed, site);
    return parse_name(its_site, site, err) < 0
               ? -1
               : parse_name(typed[length] == '/' ? typed + length + 1 : before.text, name, err);
}

int command_revoke(int argc, char **argv)
{
    static const struct usage usage = {"ogive revoke",
                                       "Shuts a machine, a person or a peer out of a site, or withdraws an "
                                       "invitation. For the site's admins.\n"
                                       "Daemons that are connected hear of it at once, and the others when "
                                       "they return. A person's jobs end.",
                                       "  ogive revoke host n7\n  ogive revoke user ada\n"};
    SCOPED(client_close) struct client c = {0};
    const char *kind = "", *typed = "";
    char name[NAME_SIZE] = "", site[NAME_SIZE] = "";
    bool force = false;
    const struct option options[] = {
        {"KIND", NULL, parse_text, &kind, "host, user, gateway, scheduler, peer or invitation",
         .required = true},
        {"NAME", NULL, parse_text, &typed,
         "Its name; for an invitation, the ID that 'ogive invite list' shows", .required = true},
        site_option(site),
        {"--force", .out = &force, .help = "Revoke a name that the site has never seen"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    bool withdraws = text_equal(kind, "invitation");
    struct error err;
    if ((!withdraws && invitation_choose_role(kind, ROLE_UNKNOWN, &(enum role){0}, &err) < 0) ||
        split_name(typed, name, site, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    json_auto_t *answer = NULL;
    int status = ask_issuer(&c, site,
                            json_pack("{ss ss ss sb}", "op", withdraws ? "withdraw" : "revoke", "role", kind,
                                      "name", name, "force", force),
                            &answer);
    if (status == STATUS_DONE && c.json)
        json_print(json_incref(answer));
    else if (status == STATUS_DONE && parse_name(trust_text(answer, "site"), site, &err) == 0)
        printf("Revoked %s %s at site %s.\n", kind, name, site);
    return status;
}

int command_peer(int argc, char **argv)
{
    static const struct usage usage = {"ogive peer",
                                       "Accepts another organisation's 'ogive invite peer'. For a site's "
                                       "admins. Each side then trusts the other's\n"
                                       "authority for that one site, and the schedulers connect. The other's "
                                       "users may only look until they have a quota.",
                                       "  ogive peer TOKEN\n"};
    SCOPED(client_close) struct client c = {0};
    const char *token = NULL;
    char site[NAME_SIZE] = "";
    const struct option options[] = {
        {"TOKEN", NULL, parse_text, &token, "The token, or - to read it from standard input",
         .required = true},
        site_option(site),
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    struct invitation in;
    struct error err;
    if (invitation_read(token, usage.command, &in, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    json_auto_t *ours = NULL;
    json_auto_t *theirs = NULL;
    json_auto_t *added = NULL;
    int status = ask_issuer(&c, site, json_pack("{ss ss}", "op", "peer", "name", in.site), &ours);
    if (status != STATUS_DONE)
        return status;
    TEXT_COPY(site, trust_text(ours, "site"));
    text_make_plain(site);
    json_auto_t *request = json_pack("{ss ss}", "name", site, "ca", trust_text(ours, "ca"));
    if ((status = invitation_redeem(&in, request, &theirs, &err)))
        return client_fail(&c, status, "%s", err.text);
    status = ask_issuer(&c, site,
                        json_pack("{ss ss ss ss}", "op", "peer", "name", in.site, "ca",
                                  trust_text(theirs, "ca"), "scheduler", trust_text(theirs, "scheduler")),
                        &added);
    if (status != STATUS_DONE)
        return complain(
            status,
            "site %s has taken the token; ask it to run 'ogive revoke peer %s' and to invite you again",
            in.site, site);
    if (c.json)
        json_print(json_pack("{ss ss ss}", "site", site, "peer", in.site, "scheduler",
                             trust_text(theirs, "scheduler")));
    else
        printf("Sites %s and %s are now peers. Their users may only look until your gateway has a quota for "
               "%s.\n",
               site, in.site, in.site);
    return status;
}
