#include "tests/support/federation.h"

int world_setup(void **state)
{
    struct world *w = *state = world_create(1);
    w->verbose = getenv("VERBOSE");
    return 0;
}

int world_teardown(void **state)
{
    world_destroy(*state);
    return 0;
}

struct site add_site(struct world *w, const char *name)
{
    struct site site = {world_add(w, ROLE_SCHEDULER, name, "scheduler"),
                        world_add(w, ROLE_GATEWAY, name, "gateway")};
    world_connect(site.gateway, site.scheduler);
    return site;
}

struct machine *add_host(struct site site, const char *name, double cores)
{
    struct machine *m = world_add(site.gateway->world, ROLE_HOST, site.gateway->self.site, name);
    m->plan = (struct host_plan){.size = {{(uint64_t)(cores * 1000), (uint64_t)(cores * 4) * GIB}},
                                 .history_ms = 7 * DAY_MS};
    m->agent.inventory.slot_s = 300;
    world_connect(m, site.gateway);
    return m;
}

double steady_load(const void *context, enum resource r, int64_t at_ms)
{
    (void)at_ms;
    return r == RESOURCE_CPU ? *(const double *)context : 0;
}

void settle_world(struct world *w)
{
    world_start(w);
    world_run(w, 6 * SECOND_MS);
}

struct request cores(double amount)
{
    return (struct request){.demand = {.amounts = {{(uint64_t)llround(amount * 1000)}},
                                       .availability = 0.95,
                                       .duration_ms = HOUR_MS},
                            .count = 1};
}

struct identity person(enum role role, const char *name)
{
    return identity_of(role, WORLD_PEOPLE, name);
}

const struct answer *ask_as(struct site via, struct identity user, struct query q)
{
    return world_await(via.scheduler->world, world_send(via.scheduler, user, q));
}

const struct answer *ask(struct site via, struct query q)
{
    return ask_as(via, person(ROLE_USER, "u"), q);
}

const struct answer *match(struct site via, struct request r)
{
    return ask(via, (struct query){.op = OP_MATCH, .request = &r});
}

struct ticket ticket_named(const char *id)
{
    struct ticket t = {0};
    TEXT_COPY(t.id, id);
    return t;
}

struct exchange *send_lease(struct site via, const char *id, struct request r)
{
    struct ticket t = ticket_named(id);
    return world_send(via.scheduler, person(ROLE_USER, "u"),
                      (struct query){.op = OP_LEASE, .request = &r, .ticket = &t});
}

const struct answer *lease(struct site via, const char *id, struct request r)
{
    return world_await(via.scheduler->world, send_lease(via, id, r));
}

const struct answer *renew(struct site via, const char *id, struct demand changes)
{
    struct ticket t = ticket_named(id);
    return ask(via,
               (struct query){.op = OP_RENEW, .request = &(struct request){.demand = changes}, .ticket = &t});
}

const struct answer *release(struct site via, const char *id)
{
    struct ticket t = ticket_named(id);
    return ask(via, (struct query){.op = OP_RELEASE, .ticket = &t});
}

size_t count_records(const struct machine *m)
{
    size_t n = m->disk.n;
    size_t cursor = 0;
    /* A value on the disk starts with its key. */
    for (const struct buf *value; (value = map_next(&m->disk, &cursor));)
        n -= strncmp(value->data, "acts/", 5) == 0 || strncmp(value->data, "host/", 5) == 0 ||
             strncmp(value->data, "use/", 4) == 0 || strncmp(value->data, "site-use/", 9) == 0;
    return n;
}

size_t count_leases(struct site via)
{
    return ask(via, (struct query){.op = OP_LEASES})->leases.n_rows;
}

struct host_row host_seen(struct site via, const char *name)
{
    struct query q = {.op = OP_HOSTS};
    TEXT_COPY(q.host, name);
    const struct answer *a = ask(via, q);
    return a->hosts.n_rows ? a->hosts.rows[0] : (struct host_row){0};
}

uint32_t reason_count(const struct answer *a, const char *name)
{
    for (size_t i = 0; i < a->placement.n_reasons; i++)
        if (text_equal(a->placement.reasons[i].name, name))
            return a->placement.reasons[i].hosts;
    return 0;
}

uint32_t reason_total(const struct answer *a)
{
    uint32_t total = 0;
    for (size_t i = 0; i < a->placement.n_reasons; i++)
        total += a->placement.reasons[i].hosts;
    return total;
}

size_t occurrences(const struct buf *text, const char *part)
{
    size_t count = 0;
    for (const char *at = buf_text(text); (at = strstr(at, part)); at++)
        count++;
    return count;
}
