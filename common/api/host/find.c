#include "common/api/host/find.h"

#include <string.h>

int host_name_read(const char *typed, struct query *q, struct error *err)
{
    const char *slash = strchr(typed, '/');
    if (slash && parse_name(phrase_of("%.*s", (int)(slash - typed), typed).text, q->site, err) < 0)
        return -1;
    return parse_name(slash ? slash + 1 : typed, q->host, err);
}

struct query host_name_query(const struct query *q)
{
    struct query find = {.op = OP_HOSTS};
    TEXT_COPY(find.site, q->site);
    TEXT_COPY(find.host, q->host);
    return find;
}

int host_name_resolve(const struct reply *found, struct query *q, struct error *err)
{
    if (!found->hosts.n && found->last.n_unreachable)
        return error_set(err, "no host %s is known at the sites that can be reached; site %s cannot", q->host,
                         found->last.unreachable[0].text);
    if (!found->hosts.n)
        return error_set(err, "no host %s is known%s%s", q->host, q->site[0] ? " at site " : "", q->site);
    if (found->hosts.n > 1)
        return error_set(err, "%zu sites have a host %s; write it like %s/%s", found->hosts.n, q->host,
                         found->hosts.items[0].site, q->host);
    TEXT_COPY(q->site, found->hosts.items[0].site);
    return 0;
}
