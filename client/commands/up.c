/* ogive up: a cluster of real daemons on this machine. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/commands/commands.h"
#include "client/commands/local/http.h"
#include "client/commands/local/launch.h"
#include "client/commands/local/plan.h"
#include "client/commands/local/pool.h"
#include "client/lib/local/folder.h"
#include "client/lib/local/manifest.h"
#include "common/api/json.h"
#include "common/os/args.h"
#include "common/os/file.h"
#include "common/os/table.h"

struct attempt {
    struct up_options up_options;
    struct cluster cluster;
    struct trace trace;
    struct launch launch;
    struct local_http local_http;
    struct address listen; /* Its host is "" when it is not given. */
    int lock;
};

/* Takes the lock, and leaves in `cluster` the one that is there or the plan of a new one. It makes the folder
 * only when the plan is good, and writes nothing else. */
static int examine(struct attempt *a, struct error *err)
{
    struct cluster *c = &a->cluster;
    bool planned = !file_exists(c->dir.text);
    if (planned &&
        (plan_make(&a->up_options, c, &a->trace, err) < 0 || folder_make(c->dir.text, 0700, err) < 0))
        return -1;
    a->lock = cluster_lock(c, err);
    if (a->lock < 0)
        return -1;
    if (manifest_exists(c))
        return manifest_load(c, err) < 0 ? -1 : plan_check_same(&a->up_options, c, err);
    if (folder_check_room(c, err) < 0)
        return -1;
    return planned ? 0 : plan_make(&a->up_options, c, &a->trace, err);
}

static void print_log_tail(struct buf *log)
{
    char *rest = log->data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        text_make_plain(line);
        if (*line)
            fprintf(stderr, "  %s\n", line);
    }
}

static int bring_up(struct attempt *a)
{
    struct cluster *c = &a->cluster;
    struct error err;
    if (launch_prepare(&a->launch, &err) < 0)
        return complain(STATUS_FAILED, "%s", err.text);
    if ((a->listen.host[0] && pool_check(&a->listen, &err) < 0) || examine(a, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    pool_mark_revoked(c);
    if ((manifest_exists(c) || folder_create(c, &a->trace, &err) == 0) && folder_complete(c, &err) == 0 &&
        pool_configure(c, &err) == 0 && (!a->listen.host[0] || pool_listen(c, &a->listen, &err) == 0) &&
        local_http_configure(c, &err) == 0 && launch_run(&a->launch, c, &err) == 0 &&
        local_http_publish(c, &a->local_http, &err) == 0)
        return STATUS_DONE;
    complain(STATUS_FAILED, "%s", err.text);
    print_log_tail(&a->launch.log_tail);
    return STATUS_FAILED;
}

static void print_json(const struct cluster *c, size_t started, const struct local_http *local_http)
{
    json_t *sites = json_array();
    for (size_t site = 0; site < c->n_sites; site++)
        json_array_append_new(
            sites, json_pack("{ss sI so so ss}", "site", cluster_site_name(c, site), "hosts",
                             (json_int_t)cluster_hosts_at(c, site), "scheduler",
                             json_string(cluster_address(c, cluster_scheduler(c, site)->port).text),
                             "gateway", json_string(cluster_address(c, cluster_gateway(c, site)->port).text),
                             "config", path_plain(cluster_client_config(c, site)).text));
    json_print(json_pack("{ss ss so sI sI so ss?}", "dir", path_plain(c->dir).text, "config",
                         path_plain(cluster_client_config(c, c->n_sites)).text, "user",
                         json_sprintf("%s@%s", c->user, c->home), "daemons", (json_int_t)c->members.n,
                         "started", (json_int_t)started, "sites", sites, "dashboard",
                         local_http->address.text[0] ? local_http->address.text : NULL));
}

/* As a shell would need it. */
static void print_quoted(const char *before, struct path path)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+";
    const char *quote = path.text[strspn(path.text, safe)] ? "'" : "";
    printf("%s%s", before, quote);
    text_make_plain(path.text);
    for (const char *at = path.text; *at; at++)
        fputs(*at == '\'' ? "'\\''" : (char[]){*at, '\0'}, stdout);
    printf("%s\n", quote);
}

static void print_sites(const struct cluster *c)
{
    struct table t = table_start("SITE >HOSTS SCHEDULER SOURCE");
    for (size_t site = 0; site < c->n_sites; site++) {
        table_add(&t, "%s", cluster_site_name(c, site));
        table_add(&t, "%zu", cluster_hosts_at(c, site));
        table_add(&t, "%s", cluster_address(c, cluster_scheduler(c, site)->port).text);
        if (site < c->recipe.sites)
            table_add(&t, "the trace, replayed from %s", format_duration(c->recipe.at_ms).text);
        else
            table_add(&t, "this machine");
    }
    table_print(&t);
}

/* The token is shown only on a terminal, to keep it out of logs. */
static void print_local_http(const struct cluster *c, const struct local_http *local_http)
{
    if (!local_http->address.text[0])
        return;
    if (isatty(STDOUT_FILENO))
        printf("\nDashboard: %s?token=%s\n", local_http->address.text, local_http->token.text);
    else
        printf("\nDashboard: %s, with the token in %s\n", local_http->address.text,
               path_plain(local_http_file(c)).text);
}

static void print_text(const struct cluster *c, size_t started, const struct local_http *local_http,
                       bool dir_given)
{
    if (started)
        printf("Started %zu of %zu daemons in %s\n\n", started, c->members.n, path_plain(c->dir).text);
    else
        printf("All %zu daemons are running in %s\n\n", c->members.n, path_plain(c->dir).text);
    print_sites(c);
    print_local_http(c, local_http);
    printf("\nNext:\n");
    struct path config = cluster_client_config(c, c->n_sites);
    if (!text_equal(path_of_client_config().text, config.text))
        print_quoted("  export OGIVE_CONFIG=", config);
    printf("  ogive hosts\n  ogive match --cpu 100m --memory 64Mi\n");
    if (c->listen_host[0])
        printf("  ogive invite host\n  ogive invite user NAME\n");
    if (dir_given)
        print_quoted("  ogive down --dir ", c->dir);
    else
        printf("  ogive down\n");
}

int command_up(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive up",
        .summary =
            "Starts a cluster on this machine, in the background, and returns when it can serve requests.\n"
            "Run again, it restarts whatever has stopped, with the same settings and state.",
        .examples = "  ogive up\n  ogive up --dir lab --trace traces/week --at 7d --sites 3\n",
    };
    struct attempt a = {.up_options.at_ms = -1, .lock = -1};
    const char *dir = NULL;
    bool json = false;
    const struct option options[] = {
        {"--dir", "DIR", parse_text, &dir,
         .help = "The cluster's folder (default ~/.local/state/ogive/local)"},
        {"--listen", "ADDRESS", parse_listen_address, &a.listen,
         .help = "Let other machines join, at this HOST[:PORT] of this one; see 'ogive invite'"},
        {"--site", "NAME", parse_name, a.up_options.site,
         .help = "This machine's site, which must differ from any peer's (default " HOME_SITE ")"},
        {"--trace", "TRACE", parse_text, &a.up_options.trace,
         .help = "Replay each node of a trace as a host"},
        {"--at", "DURATION", parse_duration, &a.up_options.at_ms,
         .help = "How much of the trace is history (default 7d, or 3/4 of a shorter one)"},
        {"--sites", "N", parse_count, &a.up_options.sites,
         .help = "Deal the hosts of a trace that names no sites over N"},
        {"--fanout", "N", parse_count, &a.up_options.fanout,
         .help = "Make the schedulers a tree, with N children to a parent"},
        {"--this-machine", .out = &a.up_options.this_machine,
         .help = "With a trace: add this machine, as a site"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    if (cluster_locate(&a.cluster, dir, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    int status = bring_up(&a);
    if (a.lock >= 0)
        close(a.lock);
    if (status == STATUS_DONE && json)
        print_json(&a.cluster, a.launch.started, &a.local_http);
    else if (status == STATUS_DONE)
        print_text(&a.cluster, a.launch.started, &a.local_http, dir);
    launch_free(&a.launch);
    trace_free(&a.trace);
    cluster_free(&a.cluster);
    return status;
}
