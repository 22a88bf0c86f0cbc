#include "client/commands/batch/hosts.h"

#include "client/commands/shared/placement.h"

static int list_hosts(struct client *c, const struct query *match, struct batch_hosts *f)
{
    SCOPED(reply_free) struct reply fitting = {0}, all = {0};
    struct query q = *match, hosts = {.op = OP_HOSTS};
    q.op = OP_MATCH;
    q.search = (struct search_query){.every_host = true};
    TEXT_COPY(hosts.site, q.site);
    int status = client_ask(c, q, &fitting);
    if (status == STATUS_REFUSED)
        show_placement(c, &q, &fitting);
    if (status == STATUS_DONE && (status = client_ask(c, hosts, &all)) == STATUS_DONE)
        warn_unreachable(&fitting);
    batch_hosts_begin(f, &fitting, &all);
    return status;
}

int batch_hosts_survey(struct client *c, const struct query *match, size_t n_tasks, uint64_t bytes_per_work,
                       struct batch_hosts *out)
{
    int status = list_hosts(c, match, out);
    struct error err;
    for (struct query q; status == STATUS_DONE && batch_hosts_next(out, match->request, n_tasks, &q);) {
        SCOPED(reply_free) struct reply r = {0};
        bool heard = client_try(c, q, &r, &err) == 0;
        batch_hosts_hear(out, match->request, n_tasks, bytes_per_work, heard ? r.explanation : NULL);
    }
    return status == STATUS_DONE && batch_hosts_end(out, &err) < 0
               ? client_fail(c, STATUS_REFUSED, "%s", err.text)
               : status;
}
