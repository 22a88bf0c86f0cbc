#include "client/commands/shared/ask.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>

#include "client/lib/local/manifest.h"
#include "client/lib/paths.h"
#include "common/api/host/find.h"

bool client_parse(struct client *c, const struct usage *usage, const struct option *options, int argc,
                  char **argv, int *status)
{
    const struct option all[] = {
        {.more = options},
        {"--json", .out = &c->json, .help = "Print JSON: cores, bytes, seconds and shares of 1"},
        {"--config", "FILE", parse_text, &c->config,
         .help = "The client's config, in place of $OGIVE_CONFIG and the usual ones"},
        {"--timeout", "TIME", parse_period, &c->timeout_ms,
         c->timeout_help ? c->timeout_help : "How long the scheduler may take",
         .fallback = c->timeout_help ? NULL : "10s"},
        {0},
    };
    if (!args_parse(usage, all, argc, argv, status))
        return false;
    if (c->json && c->hostlist)
        *status = complain(STATUS_USAGE, "give --json or --format hostlist, not both");
    return *status == STATUS_DONE;
}

void client_take(struct client *c, const struct usage *usage, const struct option *options, int argc,
                 char **argv)
{
    int status;
    if (!client_parse(c, usage, options, argc, argv, &status))
        args_exit(status);
}

static int parse_format(const char *text, void *out, struct error *err)
{
    struct client *c = out;
    c->hostlist = text_equal(text, "hostlist");
    c->json |= text_equal(text, "json");
    if (!c->hostlist && !text_equal(text, "json") && !text_equal(text, "table"))
        return error_set(err, "'%s' is not a format; choose one of table, json, hostlist", text);
    return 0;
}

struct option client_format_option(struct client *c)
{
    return (struct option){"--format", "NAME", parse_format, c,
                           .help = "table, json, or hostlist: only the hosts, as Slurm writes them"};
}

int client_fail(const struct client *c, int status, const char *format, ...)
{
    char text[1024];
    FORMAT_ARGUMENTS(text, format);
    text_make_plain(text);
    if (c->json)
        json_print(json_failure(text));
    return complain(status, "%s", text);
}

static struct path config_of(const struct client *c)
{
    return c->config ? path_of("%s", c->config) : path_of_client_config();
}

int client_open(struct client *c)
{
    if (c->session)
        return STATUS_DONE;
    struct path path = config_of(c);
    if (!c->config && !path.text[0])
        return complain(STATUS_FAILED, "no cluster is configured; start one on this machine with 'ogive up', "
                                       "or name a client.yaml with --config or $OGIVE_CONFIG");
    signal(SIGPIPE, SIG_IGN);
    struct error err;
    c->session = session_open_shared(path.text, &err);
    return c->session ? STATUS_DONE : complain(STATUS_USAGE, "%s", err.text);
}

void client_close(struct client *c)
{
    if (c->session)
        session_close(c->session);
    c->session = NULL;
}

/* Nothing starts a local cluster again after a reboot. */
static void suggest_up(const struct client *c, struct error *err)
{
    struct cluster local = {0};
    struct path config = config_of(c);
    const char *dir = dirname(config.text);
    if (!strstr(err->text, strerror(ECONNREFUSED)) || cluster_locate(&local, dir, &(struct error){""}) < 0 ||
        !manifest_exists(&local))
        return;
    bool usual = text_equal(dir, path_of_default_cluster().text);
    struct error why = *err;
    error_format(err, "%.250s; 'ogive up%s%.200s' starts this cluster", why.text, usual ? "" : " --dir ",
                 usual ? "" : dir);
}

int client_try(struct client *c, struct query q, struct reply *r, struct error *err)
{
    q.budget_ms = c->timeout_ms;
    if (session_ask_whole(c->session, q, r, err) == 0)
        return 0;
    suggest_up(c, err);
    return -1;
}

int client_judge(const struct client *c, const struct reply *r)
{
    switch (r->last.outcome) {
    case OUTCOME_DONE:
        return STATUS_DONE;
    case OUTCOME_REFUSED:
        return STATUS_REFUSED;
    default:
        return client_fail(c, r->last.outcome == OUTCOME_INVALID ? STATUS_USAGE : STATUS_FAILED, "%s",
                           r->last.text);
    }
}

int client_ask(struct client *c, struct query q, struct reply *r)
{
    *r = (struct reply){0};
    struct error err;
    int status = client_open(c);
    if (status != STATUS_DONE)
        return status;
    if (client_try(c, q, r, &err) == 0)
        return client_judge(c, r);
    bool open_ended = q.op == OP_LEASE && q.ticket;
    return client_fail(c, STATUS_FAILED, "%s%s%s", err.text,
                       open_ended ? "; it is safe to ask again with --id " : "",
                       open_ended ? q.ticket->id : "");
}

int client_run(struct client *c, struct query q,
               void (*show)(const struct client *c, const struct query *q, const struct reply *r))
{
    SCOPED(reply_free) struct reply r = {0};
    int status = client_ask(c, q, &r);
    if (status == STATUS_DONE || status == STATUS_REFUSED)
        show(c, &q, &r);
    return status;
}

static int report_missing_host(struct client *c, const struct query *q, const char *why)
{
    SCOPED(reply_free) struct reply all = {0};
    struct suggestion near = {.typed = q->host};
    int status = client_ask(c, (struct query){.op = OP_HOSTS}, &all);
    VEC_EACH (h, &all.hosts)
        if (!text_equal(h->name, q->host))
            suggestion_offer(&near, h->name);
    if (status != STATUS_DONE)
        return status;
    return client_fail(c, STATUS_USAGE, "%s%s", why, suggestion_hint(&near).text);
}

int client_find_host(struct client *c, const char *typed, struct query *q, struct reply *r)
{
    *r = (struct reply){0};
    struct error err;
    if (host_name_read(typed, q, &err) < 0)
        return client_fail(c, STATUS_USAGE, "%s", err.text);
    int status = client_ask(c, host_name_query(q), r);
    if (status != STATUS_DONE || host_name_resolve(r, q, &err) == 0)
        return status;
    if (!r->hosts.n && !r->last.n_unreachable)
        return report_missing_host(c, q, err.text);
    return client_fail(c, r->hosts.n ? STATUS_USAGE : STATUS_FAILED, "%s", err.text);
}

void warn_unreachable(const struct reply *r)
{
    for (size_t i = 0; i < r->last.n_unreachable; i++)
        complain(STATUS_DONE, "site %s cannot be reached, and is left out", r->last.unreachable[i].text);
}

struct scheduler_search client_search(struct client *c, struct query q, struct reply *r)
{
    struct scheduler_search s = {0};
    *r = (struct reply){0};
    for (size_t i = 0; i < session_servers(c->session) && !s.found; i++) {
        struct error why;
        reply_free(r);
        session_pin(c->session, i);
        if (client_try(c, q, r, &why) < 0) {
            s.silence = why;
        } else if (r->jobs.n || r->services.n) {
            s.found = true;
        } else if (r->last.outcome != OUTCOME_INVALID) {
            error_format(&s.silence, "%s", r->last.text);
        } else if (!s.first_lacking) {
            s.first_lacking = i + 1;
            error_format(&s.denial, "%s", r->last.text);
        }
    }
    return s;
}

int client_find(struct client *c, struct query q, const char *noun, struct reply *r)
{
    *r = (struct reply){0};
    int status = client_open(c);
    if (status != STATUS_DONE)
        return status;
    struct scheduler_search s = client_search(c, q, r);
    if (s.found)
        return STATUS_DONE;
    if (s.silence.text[0])
        return client_fail(c, STATUS_FAILED,
                           "cannot find %s %s, which only the scheduler that took it knows: %s", noun,
                           q.ticket->id, s.silence.text);
    return client_fail(c, STATUS_USAGE, "%s", s.denial.text);
}

int client_gather(struct client *c, struct query q, const char *nouns,
                  void (*take)(struct reply *sum, const struct reply *r, struct map *known),
                  struct reply *sum, bool *complete)
{
    int status = client_open(c);
    if (status != STATUS_DONE)
        return status;
    SCOPED(map_free) struct map known = {0};
    struct error err;
    size_t servers = session_servers(c->session), silent = 0;
    for (size_t i = 0; i < servers; i++) {
        SCOPED(reply_free) struct reply r = {0};
        session_pin(c->session, i);
        int result = client_try(c, q, &r, &err);
        if (result == 0 && r.last.outcome != OUTCOME_DONE)
            result = error_set(&err, "%s", r.last.text);
        if (result == 0)
            take(sum, &r, &known);
        else if (++silent < servers)
            complain(STATUS_DONE, "%s; its %s are left out", err.text, nouns);
        VEC_EACH (packet, &r.packets)
            VEC_PUSH(&sum->packets, packet_hold(*packet));
    }
    *complete = !silent;
    return silent < servers ? STATUS_DONE : client_fail(c, STATUS_FAILED, "%s", err.text);
}
