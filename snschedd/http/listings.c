/* The routes that look around: hosts, leases, groups, status and the audit. */
#include <inttypes.h>
#include <string.h>

#include "common/api/host/groups_json.h"
#include "common/api/host/hosts_json.h"
#include "common/api/host/status_json.h"
#include "common/api/json.h"
#include "common/api/lease/audit_json.h"
#include "common/api/lease/leases_json.h"
#include "snschedd/http/routes.h"

struct listing {
    const char *search, *state;
    char id[NAME_SIZE];
    bool regions, hardware, idle;
    const struct reply *audits;
};

static int parse_state(const char *text, void *out, struct error *err)
{
    static const char *const states[] = {"up", "drained", "suspect", "lost"};
    for (size_t i = 0; i < LENGTH(states); i++)
        if (text_equal(text, states[i]))
            return parse_text(states[i], out, err);
    return error_set(err, "'%s' is not up, drained, suspect or lost", text);
}

static int read_hosts(struct api_call *c, struct error *err)
{
    struct listing *l = c->own;
    const struct api_key keys[] = {
        {"site", parse_name, .out = c->query.site},
        {"host", parse_name, .out = c->query.host},
        {"search", parse_text, .out = &l->search},
        {"state", parse_state, .out = &l->state},
        {.more = page_keys(&c->page)},
        {0},
    };
    return api_read(c, keys, err);
}

static bool is_wanted(const struct listing *l, const struct host_row *h)
{
    if (l->state && !text_equal(l->state, host_state_shown(h)))
        return false;
    bool found = !l->search || strcasestr(phrase_of("%s/%s", h->site, h->name).text, l->search);
    for (size_t i = 0; !found && i < h->inventory.n_labels; i++)
        found = strcasestr(h->inventory.labels[i].text, l->search);
    return found;
}

static struct cursor host_cursor(const void *row)
{
    const struct host_row *h = row;
    return cursor_of("%s/%s", h->site, h->name);
}

static json_t *show_hosts(struct api_call *c)
{
    struct reply *r = &c->reply;
    size_t wanted = 0;
    VEC_EACH (h, &r->hosts)
        if (is_wanted(c->own, h))
            r->hosts.items[wanted++] = *h;
    r->hosts.n = wanted;
    struct span s = PAGE_SPAN(&c->page, &r->hosts, host_cursor);
    json_t *rows = json_array();
    for (size_t i = 0; i < s.n; i++)
        json_array_append_new(rows, json_host(&r->hosts.items[s.from + i]));
    return page_mark(&c->page, &s, json_listing("hosts", rows, r));
}

static int read_leases(struct api_call *c, struct error *err)
{
    struct listing *l = c->own;
    const struct api_key keys[] = {
        {"site", parse_name, .out = c->query.site},
        {"host", parse_name, .out = c->query.host},
        {"id", parse_name, .out = l->id},
        {"all", parse_bool, .out = &c->query.leases.with_inactive},
        {"idle", parse_bool, .out = &l->idle},
        {.more = page_keys(&c->page)},
        {0},
    };
    return api_read(c, keys, err);
}

static struct cursor lease_cursor(const void *row)
{
    const struct lease *l = row;
    return cursor_of("%s/%s/%s/%s/%" PRIu64, l->ticket.owner, l->ticket.id, l->place.site, l->place.host,
                     (uint64_t)l->ticket.attempt);
}

static json_t *show_leases(struct api_call *c)
{
    const struct listing *l = c->own;
    struct reply *r = &c->reply;
    if (l->idle)
        reply_keep_idle(r);
    size_t wanted = 0;
    VEC_EACH (lease, &r->leases)
        if (!l->id[0] || text_equal(l->id, lease->ticket.id))
            r->leases.items[wanted++] = *lease;
    r->leases.n = wanted;
    struct span s = PAGE_SPAN(&c->page, &r->leases, lease_cursor);
    json_t *rows = json_array();
    for (size_t i = 0; i < s.n; i++)
        json_array_append_new(rows, json_lease(&r->leases.items[s.from + i]));
    return page_mark(&c->page, &s, json_listing("leases", rows, r));
}

static int read_groups(struct api_call *c, struct error *err)
{
    struct listing *l = c->own;
    const struct api_key keys[] = {
        {"site", parse_name, .out = c->query.site},
        {"regions", parse_bool, .out = &l->regions},
        {"hardware", parse_bool, .out = &l->hardware},
        {.more = page_keys(&c->page)},
        {0},
    };
    return api_read(c, keys, err) < 0 ? -1 : groups_check_view(c->query.site, l->regions, err);
}

static struct cursor announcer_cursor(const void *row)
{
    const struct site_row *site = row;
    return cursor_of("%s/%s", site->gateway.site, site->gateway.name);
}

/* A page is of announcements, since their groups make sense only together. */
static json_t *show_groups(struct api_call *c)
{
    const struct listing *l = c->own;
    const struct reply *r = &c->reply;
    const struct site_row *rows = l->regions ? r->regions.items : r->sites.items;
    struct span s =
        page_span(&c->page, rows, l->regions ? r->regions.n : r->sites.n, sizeof *rows, announcer_cursor);
    rows = s.n ? rows + s.from : NULL;
    return page_mark(&c->page, &s,
                     l->hardware ? json_listing("types", json_hardware_types(rows, s.n), r)
                                 : json_listing("groups", json_groups(rows, s.n), r));
}

static json_t *show_status(struct api_call *c)
{
    return json_status(&c->reply);
}

static int read_audit(struct api_call *c, struct error *err)
{
    const struct api_key keys[] = {
        {"site", parse_name, .out = c->query.site},
        {"host", parse_name, .out = c->query.host},
        {.more = page_keys(&c->page)},
        {0},
    };
    return api_read(c, keys, err);
}

static void add_leases(struct api_call *c)
{
    struct listing *l = c->own;
    struct query q = c->query;
    l->audits = api_keep(c);
    q.op = OP_LEASES;
    q.leases.with_inactive = true;
    if (q.host[0] && !l->audits->audits.n && !l->audits->last.n_unreachable)
        api_fail(c, 404, "no host %s is known", q.host);
    else
        api_ask(c, q, api_conclude);
}

static void start_audit(struct api_call *c)
{
    api_ask(c, c->query, add_leases);
}

static struct cursor audit_cursor(const void *row)
{
    const struct audit *a = row;
    return cursor_of("%s/%s", a->site, a->host);
}

static bool lies_within(const struct place *p, const struct audit *first, const struct audit *last)
{
    return compare_names(p->site, p->host, first->site, first->host) >= 0 &&
           compare_names(p->site, p->host, last->site, last->host) <= 0;
}

/* A page is of hosts, with their leases. The sums are of everything. */
static json_t *show_audit(struct api_call *c)
{
    const struct reply *r = ((struct listing *)c->own)->audits;
    struct span s = PAGE_SPAN(&c->page, &r->audits, audit_cursor);
    size_t kept = 0;
    VEC_EACH (l, &c->reply.leases)
        if (s.n == s.total ||
            (s.n && lies_within(&l->place, &r->audits.items[s.from], &r->audits.items[s.from + s.n - 1])))
            c->reply.leases.items[kept++] = *l;
    c->reply.leases.n = kept;
    return page_mark(&c->page, &s, json_audit(r, s.from, s.n, &c->reply));
}

const struct api_route listing_routes[] = {
    {"GET", "/v1/hosts", OP_HOSTS, read_hosts, show_hosts, .size = sizeof(struct listing)},
    {"GET", "/v1/leases", OP_LEASES, read_leases, show_leases, .size = sizeof(struct listing)},
    {"GET", "/v1/groups", OP_GROUPS, read_groups, show_groups, .size = sizeof(struct listing)},
    {"GET", "/v1/status", OP_STATUS, .show = show_status},
    {"GET", "/v1/audit", OP_AUDIT, read_audit, show_audit, start_audit, .size = sizeof(struct listing)},
    {0},
};
