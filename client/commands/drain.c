/* `ogive drain` and `ogive undrain`. */
#include "client/commands/commands.h"
#include "client/commands/shared/show.h"
#include "common/api/lease/options.h"

static void show(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)r;
    bool drained = q->op == OP_DRAIN;
    if (c->json)
        json_print(json_host_changed(q));
    else
        printf("%s/%s %s\n", q->site, q->host,
               drained ? "is drained: it grants nothing more, and keeps those that it has."
                       : "takes leases again.");
}

static int change(enum op op, const struct usage *usage, int argc, char **argv)
{
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = op};
    const char *host = NULL;
    const struct option options[] = {
        {"HOST", NULL, parse_text, &host, "Its name, or SITE/NAME", .required = true},
        {"--reason", "TEXT", parse_note, q.drain.note,
         .help = "Why, for the host's log and, while it is drained, 'ogive hosts'"},
        {"--site", "SITE", parse_name, q.site, .help = "Its site, if several have such a host"},
        {0},
    };
    client_take(&c, usage, options, argc, argv);
    SCOPED(reply_free) struct reply found = {0};
    int status = client_find_host(&c, host, &q, &found);
    return status ? status : client_run(&c, q, show);
}

int command_drain(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive drain", "Has a host grant nothing more, also after it restarts. For its site's admins.",
        "  ogive drain n7 --reason 'new disks on Friday'\n"};
    return change(OP_DRAIN, &usage, argc, argv);
}

int command_undrain(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive undrain",
        "Has a host take leases again, after a drain or after it lost its state file. For its site's admins.",
        NULL};
    return change(OP_UNDRAIN, &usage, argc, argv);
}
