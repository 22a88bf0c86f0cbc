/* ogive token: bearer tokens for the HTTP API. It works on the scheduler's file, on the scheduler's machine.
 */
#include <libgen.h>
#include <unistd.h>

#include "client/commands/commands.h"
#include "client/commands/local/http.h"
#include "client/lib/local/manifest.h"
#include "common/api/json.h"
#include "common/api/lease/options.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/table.h"
#include "common/os/tokens.h"

#define SYSTEM_TOKENS "/etc/ogive/" TOKENS_FILE

struct token_store {
    const char *file, *dir;
    bool json, local;
    struct cluster cluster; /* Without a local cluster, `dir` is the file's folder. */
    struct path path;
    struct arena arena;
    struct tokens tokens;
    int lock;
};

static struct path folder_of(struct path path)
{
    return path_of("%s", dirname(path.text));
}

/* The local cluster that the other commands would talk to, unless a scheduler is installed. Its sites'
 * configs lie one deeper.
 */
static bool finds_cluster(struct cluster *c)
{
    const char *chosen = getenv("OGIVE_CONFIG");
    if (!(chosen && chosen[0]) && file_exists("/etc/ogive/snschedd.yaml"))
        return false;
    struct path config = path_of_client_config();
    c->dir = path_absolute(config.text);
    for (int depth = 0; config.text[0] && depth < 2; depth++) {
        c->dir = folder_of(c->dir);
        if (manifest_exists(c))
            return true;
    }
    return false;
}

static int token_store_open(struct token_store *k, struct error *err)
{
    struct cluster *c = &k->cluster;
    if (k->file && k->dir)
        return error_set(err, "give --file or --dir, not both");
    if (k->dir && cluster_locate(c, k->dir, err) < 0)
        return -1;
    if (k->dir && !manifest_exists(c))
        return error_set(err, "%s holds no cluster", c->dir.text);
    k->local = k->dir || (!k->file && finds_cluster(c));
    k->path = k->local ? local_http_tokens_file(c) : path_of("%s", k->file ? k->file : SYSTEM_TOKENS);
    c->dir = k->local ? c->dir : folder_of(k->path);
    if ((k->lock = cluster_lock(c, err)) < 0 || (k->local && manifest_load(c, err) < 0))
        return -1;
    return tokens_read(k->path.text, &k->arena, &k->tokens, err);
}

static int token_store_save(const struct token_store *k)
{
    struct error err;
    if (tokens_write(k->path.text, &k->tokens, &err) < 0)
        return complain(STATUS_FAILED, "%s", err.text);
    if (k->local)
        local_http_reload(&k->cluster);
    else
        complain(STATUS_DONE,
                 "%s has changed; it counts once the scheduler has had SIGHUP: systemctl reload snschedd",
                 k->path.text);
    return STATUS_DONE;
}

static int with_token_store(const struct usage *usage, const struct option *options, int argc, char **argv,
                            int (*act)(struct token_store *k, void *context), void *context)
{
    struct token_store k = {.lock = -1};
    const struct option all[] = {
        {.more = options},
        {"--file", "FILE", parse_text, &k.file,
         .help =
             "The scheduler's http.tokens (default: that of the local cluster in use, or " SYSTEM_TOKENS ")"},
        {"--dir", "DIR", parse_text, &k.dir, .help = "A local cluster, in place of a file"},
        {"--json", .out = &k.json, .help = "Print JSON"},
        {0},
    };
    struct error err;
    int status;
    if (args_parse(usage, all, argc, argv, &status))
        status = token_store_open(&k, &err) < 0 ? complain(STATUS_USAGE, "%s", err.text) : act(&k, context);
    if (k.lock >= 0)
        close(k.lock);
    cluster_free(&k.cluster);
    arena_free(&k.arena);
    return status;
}

static const char *state_of(const struct token *t)
{
    return token_has_expired(t, clock_wall_ms()) ? "expired" : "valid";
}

static json_t *json_token(const struct token *t)
{
    return json_pack("{s:s, s:s, s:s?, s:s, s:s, s:o, s:o, s:s?}", "id", token_id(t).text, "user",
                     t->who.name, "site", t->who.site[0] ? t->who.site : NULL, "role", role_name(t->who.role),
                     "state", state_of(t), "issued", json_time((int64_t)t->issued_s * SECOND_MS), "expires",
                     json_time((int64_t)t->expires_s * SECOND_MS), "note", t->note[0] ? t->note : NULL);
}

struct issue_args {
    struct token token;
    int64_t for_ms;
};

static int issue(struct token_store *k, void *context)
{
    struct issue_args *o = context;
    struct token *t = &o->token;
    struct phrase secret;
    struct error err;
    t->issued_s = (uint64_t)(clock_wall_ms() / SECOND_MS);
    t->expires_s = o->for_ms ? (uint64_t)((clock_wall_ms() + o->for_ms + SECOND_MS - 1) / SECOND_MS) : 0;
    if (k->local && !t->who.site[0])
        TEXT_COPY(t->who.site, k->cluster.home);
    if (tokens_issue(&k->tokens, &k->arena, *t, &secret, &err) < 0)
        return complain(STATUS_FAILED, "%s", err.text);
    int status = token_store_save(k);
    if (status == STATUS_DONE && k->json) {
        json_t *shown = json_token(&k->tokens.items[k->tokens.n - 1]);
        json_object_set_new(shown, "token", json_string(secret.text));
        json_print(shown);
    } else if (status == STATUS_DONE) {
        puts(secret.text);
    }
    return status;
}

static int token_issue(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive token issue", "Prints a new token. Only its hash is kept, so it cannot be shown again.",
        "  ogive token issue grafana --role viewer\n  ogive token issue ada --role user --for 90d --note "
        "laptop\n"};
    struct issue_args o = {0};
    const struct option options[] = {
        {"USER", NULL, parse_name, o.token.who.name, "Whom it acts as", .required = true},
        {"--role", "ROLE", parse_person_role, &o.token.who.role, "viewer, user or admin",
         .fallback = "viewer"},
        {"--for", "TIME", parse_period, &o.for_ms, .help = "When it expires (default: never)"},
        {"--site", "SITE", parse_name, o.token.who.site,
         .help = "The user's, if it is one in the scheduler's access.shared"},
        {"--note", "TEXT", parse_note, o.token.note, .help = "What it is for"},
        {0},
    };
    return with_token_store(&usage, options, argc, argv, issue, &o);
}

static void print_tokens(const struct tokens *all)
{
    struct table t = table_start("ID USER ROLE STATE EXPIRES NOTE");
    for (const struct token *each = all->items; each != all->items + all->n; each++) {
        TABLE_ADD_TEXTS(&t, token_id(each).text,
                        each->who.site[0] ? identity_owner(&each->who).text : each->who.name,
                        role_name(each->who.role), state_of(each));
        table_colour(&t, token_has_expired(each, clock_wall_ms()) ? COLOUR_BAD : COLOUR_GOOD);
        TABLE_ADD_TEXTS(&t,
                        each->expires_s ? format_stamp((int64_t)each->expires_s * SECOND_MS).text : "never",
                        each->note);
    }
    table_print(&t);
}

static int list(struct token_store *k, void *context)
{
    (void)context;
    if (k->json) {
        json_print(json_pack("{s:o}", "tokens", JSON_ARRAY(k->tokens.items, k->tokens.n, json_token)));
    } else if (k->tokens.n) {
        print_tokens(&k->tokens);
    } else {
        printf("No tokens in %s.\n", path_plain(k->path).text);
    }
    return STATUS_DONE;
}

static int token_list(int argc, char **argv)
{
    static const struct usage usage = {"ogive token list",
                                       "Lists the tokens that have been issued and not revoked.", NULL};
    return with_token_store(&usage, &(struct option){0}, argc, argv, list, NULL);
}

struct token_selection {
    char id[NAME_SIZE], user[NAME_SIZE];
};

static int withdraw(struct token_store *k, void *context)
{
    const struct token_selection *chosen = context;
    if (!chosen->id[0] == !chosen->user[0])
        return complain(STATUS_USAGE, "give either an ID or --user");
    json_auto_t *ids = json_array();
    size_t kept = 0, before = k->tokens.n;
    for (size_t i = 0; i < before; i++) {
        const struct token *t = &k->tokens.items[i];
        bool by_user = text_equal(t->who.name, chosen->user);
        if (by_user)
            tokens_revoke_user(&k->tokens, &k->arena, t, (uint64_t)(clock_wall_ms() / SECOND_MS));
        if (by_user || text_equal(token_id(t).text, chosen->id))
            json_array_append_new(ids, json_string(token_id(t).text));
        else
            k->tokens.items[kept++] = *t;
    }
    k->tokens.n = kept;
    int status = kept < before
                     ? token_store_save(k)
                     : complain(STATUS_USAGE, "%s has no %s; 'ogive token list' shows them", k->path.text,
                                chosen->user[0] ? "token of that user" : "such token");
    if (status == STATUS_DONE && k->json)
        json_print(json_pack("{s:b, s:O}", "ok", true, "revoked", ids));
    else if (status == STATUS_DONE)
        printf("Revoked %zu token%s.%s\n", before - kept, plural(before - kept),
               chosen->user[0] ? " Their jobs, services and leases end too, unless they use a certificate."
                               : "");
    return status;
}

static int token_revoke(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive token revoke",
        "Revokes a token, and ends the streams that it has open. With --user it revokes the user:\n"
        "their jobs, services and leases end too, unless they also connect with a certificate.",
        "  ogive token revoke --user ada\n"};
    struct token_selection chosen = {"", ""};
    const struct option options[] = {
        {"ID", NULL, parse_name, chosen.id, .help = "As 'ogive token list' shows it"},
        {"--user", "USER", parse_name, chosen.user, .help = "All of this user's, in place of an ID"},
        {0},
    };
    return with_token_store(&usage, options, argc, argv, withdraw, &chosen);
}

int command_token(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive token",
        "Keeps the bearer tokens of a scheduler's HTTP API and dashboard. Run it on the scheduler's machine.",
        "  ogive token issue grafana --role viewer\n  ogive token list\n"};
    static const struct command commands[] = {
        {"issue", token_issue, "Make a token for a user and a role"},
        {"list", token_list, "Show the tokens"},
        {"revoke", token_revoke, "Take tokens back"},
        {0},
    };
    return args_dispatch(&usage, commands, argc, argv);
}
