/* Tasks whose input crosses links between sites. Transfers that overlap never take more than a link has, and
 * no booking is left behind. */
#include <string.h>

#include "sim/chaos/trial.h"

#define MBIT UINT64_C(1000000)

struct transfer {
    struct ticket ticket;
    struct exchange *exchange;
    const struct proposal *plan; /* Once its user has been told. */
    const struct trial_host *host;
    int64_t from_ms, until_ms; /* As its host has it. */
};

/* The first scheduler of each site owns a link to each later site. */
struct links {
    struct machine *owners[TRIAL_SITES_MAX];
    struct site_link site_links[TRIAL_SITES_MAX][TRIAL_SITES_MAX];
    VEC(struct transfer) transfers;
};

static size_t site_number(const char *site)
{
    return (size_t)(site[0] - 'a');
}

static void prepare(struct trial *t, void *state)
{
    struct links *l = state;
    size_t sites = site_number(t->hosts.items[t->hosts.n - 1]->machine->self.site) + 1;
    VEC_EACH (m, &t->schedulers) {
        if (!text_equal((*m)->self.name, "s0"))
            continue;
        size_t own = site_number((*m)->self.site);
        for (size_t far = own + 1; far < sites; far++)
            l->site_links[own][far] =
                (struct site_link){{(char)('a' + far)}, 100 * MBIT << rng_below(&t->rng, 3)};
        l->owners[own] = *m;
        (*m)->scheduler.site_links = l->site_links[own] + own + 1;
        (*m)->scheduler.n_site_links = sites - own - 1;
    }
}

static void request(struct trial *t, void *state)
{
    struct links *l = state;
    for (int64_t n = rng_between(&t->rng, 1, 3); n > 0; n--) {
        struct request r = {
            .demand = {.amounts = {{250}}, .availability = 0.95, .duration_ms = 40 * SECOND_MS},
            .count = 1,
            .labels = &PICK(t, &t->hosts)->only_here,
            .n_labels = 1,
            .timing = {40 * SECOND_MS, 250, 200 * MIB, "a"}};
        struct transfer x = {0};
        TEXT_COPY(x.ticket.id, phrase_of("transfer%zu", l->transfers.n).text);
        struct machine *scheduler = PICK(t, &t->schedulers);
        trial_say(t, "asking %s for %s", scheduler->address, x.ticket.id);
        x.exchange =
            world_send(scheduler, trial_user(0),
                       (struct query){.op = OP_LEASE, .request = &r, .ticket = &x.ticket, .fresh = true});
        VEC_PUSH(&l->transfers, x);
    }
}

static void granted(struct trial *t, void *state, struct trial_host *h, const struct entry *e)
{
    struct links *l = state;
    VEC_EACH (x, &l->transfers) {
        if (text_equal(x->ticket.id, e->grant.lease.ticket.id)) {
            x->host = h;
            x->ticket = e->grant.lease.ticket;
            x->from_ms = t->world->now_ms;
            x->until_ms = x->from_ms + e->grant.schedule_entry.ready_at - agent_now(agent_of(h));
        }
    }
}

/* A transfer is over once its host has no lease for it, or takes it to be. */
static void changed(struct trial *t, void *state, struct trial_host *h)
{
    struct links *l = state;
    VEC_EACH (x, &l->transfers) {
        if (x->host != h || x->until_ms <= t->world->now_ms)
            continue;
        const struct entry *e = ledger_find(&agent_of(h)->ledger, &x->ticket, LEASE_ACTIVE);
        if (!e || e->grant.schedule_entry.ready_at <= agent_now(agent_of(h)))
            x->until_ms = t->world->now_ms;
    }
}

static uint64_t taken_of(const struct transfer *x, size_t own, size_t far, int64_t at_ms)
{
    for (size_t i = 1; x->plan && x->from_ms <= at_ms && at_ms < x->until_ms && i < x->plan->n_path; i++) {
        size_t a = site_number(x->plan->path[i - 1].text), b = site_number(x->plan->path[i].text);
        if (LESSER(a, b) == own && GREATER(a, b) == far)
            return x->plan->bandwidth;
    }
    return 0;
}

static void check_link(struct trial *t, const struct links *l, size_t own, size_t far)
{
    VEC_EACH (x, &l->transfers) {
        uint64_t taken = 0;
        VEC_EACH (other, &l->transfers)
            taken += taken_of(other, own, far, x->from_ms);
        if (taken > l->site_links[own][far].bandwidth)
            trial_violation(t, "%s overbooked its link to %s when %s began", l->owners[own]->address,
                            l->site_links[own][far].site, x->ticket.id);
    }
}

static void check_nothing_booked(struct trial *t, const struct machine *owner)
{
    size_t cursor = 0;
    for (const struct buf *value; (value = map_next(&owner->disk, &cursor));)
        if (strncmp(value->data, "link/", strlen("link/")) == 0)
            trial_violation(t, "%s still has the booking %s", owner->address, value->data);
}

static void finish(struct trial *t, void *state)
{
    struct links *l = state;
    VEC_EACH (x, &l->transfers) {
        const struct answer *a = &x->exchange->answer;
        if (a->outcome == OUTCOME_DONE && a->placement.n_proposals && a->placement.proposals->n_path > 1) {
            x->plan = a->placement.proposals;
            trial_count(t, "transfers");
        }
    }
    for (size_t own = 0; own < TRIAL_SITES_MAX && l->owners[own]; own++) {
        check_nothing_booked(t, l->owners[own]);
        for (size_t far = own + 1; far < TRIAL_SITES_MAX && !trial_lost(t, l->owners[own], "link/"); far++)
            check_link(t, l, own, far);
    }
}

static void free_state(void *state)
{
    struct links *l = state;
    VEC_FREE(&l->transfers);
}

const struct workload links_workload = {sizeof(struct links), 2,
                                        .prepare = prepare,   .request = request,
                                        .granted = granted,   .changed = changed,
                                        .finish = finish,     .free = free_state};
