#include "snschedd/http/find.h"

#include "common/api/host/find.h"

int api_name_host(struct api_call *c, struct error *err)
{
    const struct host_search *s = c->own;
    return host_name_read(s->typed, &c->query, err) < 0 ? error_wrap(err, "host") : 0;
}

unsigned host_missing_status(const struct reply *r)
{
    return r->hosts.n ? 400 : r->last.n_unreachable ? 503 : 404;
}

static void hear_hosts(struct api_call *c)
{
    struct host_search *s = c->own;
    struct error err;
    const struct reply *r = api_keep(c);
    if (host_name_resolve(r, &c->query, &err) < 0) {
        api_fail(c, host_missing_status(r), "%s", err.text);
        return;
    }
    s->row = r->hosts.items;
    s->then(c);
}

void api_find_host(struct api_call *c, api_step *then)
{
    ((struct host_search *)c->own)->then = then;
    api_ask(c, host_name_query(&c->query), hear_hosts);
}

int api_read_host(struct api_call *c, const struct api_key *more, struct error *err)
{
    struct host_search *s = c->own;
    const struct api_key keys[] = {{"host", parse_text, &s->typed, .required = true},
                                   {"site", parse_name, .out = c->query.site},
                                   {.more = more},
                                   {0}};
    return api_read(c, keys, err) < 0 ? -1 : api_name_host(c, err);
}
