/* ogive forget: takes a host that is gone off its site's lists. */
#include "client/commands/commands.h"
#include "client/commands/shared/ask.h"
#include "common/api/host/hosts_json.h"

/* One gateway may drop its stale row while another hears the host, or knows of its leases. A second
 * round then brings out the refusal. */
static int forget_everywhere(struct client *c, struct query q)
{
    struct query find = q;
    find.op = OP_HOSTS;
    for (int round = 0; round < 2; round++) {
        SCOPED(reply_free) struct reply r = {0};
        int status = client_ask(c, q, &r);
        if (status == STATUS_REFUSED)
            client_fail(c, status, "%s", r.last.text);
        reply_free(&r);
        if (status != STATUS_DONE)
            return status;
        status = client_ask(c, find, &r);
        bool listed = r.hosts.n;
        warn_unreachable(&r);
        if (status != STATUS_DONE || !listed)
            return status;
    }
    return client_fail(c, STATUS_FAILED, "a gateway still lists %s/%s; try again", q.site, q.host);
}

int command_forget(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive forget",
        "Takes a suspect or lost host off its site's lists now. For its site's admins.\n"
        "It refuses, with 3, while the host is up or may hold leases. A host that comes back joins again.",
        "  ogive forget n7\n"};
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_FORGET};
    const char *host = NULL;
    const struct option options[] = {
        {"HOST", NULL, parse_text, &host, "Its name, or SITE/NAME", .required = true},
        {"--site", "SITE", parse_name, q.site, .help = "Its site, if several have such a host"},
        {0},
    };
    int status;
    client_take(&c, &usage, options, argc, argv);
    SCOPED(reply_free) struct reply found = {0};
    if ((status = client_find_host(&c, host, &q, &found)) || (status = forget_everywhere(&c, q)))
        return status;
    if (c.json)
        json_print(json_host_forgotten(&q));
    else
        printf("%s/%s is forgotten. It may come back unless it is revoked: see 'ogive revoke --help'.\n",
               q.site, q.host);
    return status;
}
