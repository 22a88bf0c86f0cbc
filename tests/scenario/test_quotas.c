/* A site's quotas hold for the whole site, and another organisation holds nothing until it is let in. */
#include "tests/support/jobs.h"

struct pair {
    struct site via;
    struct machine *standby, *other_gateway, *n1, *n2;
    struct quota quota;
};

static struct quota cpu_quota(const char *who, uint64_t millicores)
{
    struct quota q = {.amounts = {{millicores, UINT64_MAX, UINT64_MAX, UINT64_MAX}},
                      .gpus = UINT32_MAX,
                      .leases = UINT32_MAX};
    TEXT_COPY(q.who, who);
    return q;
}

static void set_quota(struct machine *gateway, const struct quota *quota)
{
    gateway->gateway.quotas = quota;
    gateway->gateway.n_quotas = 1;
    if (gateway->node)
        machine_reload(gateway);
}

/* Two gateways and two schedulers, with a host at each gateway and four cores for each user. */
static void make_pair(struct world *w, struct pair *p)
{
    *p = (struct pair){add_site(w, "a"), world_add(w, ROLE_SCHEDULER, "a", "standby"),
                       world_add(w, ROLE_GATEWAY, "a", "other"), .quota = cpu_quota("*@*", 4000)};
    world_connect(p->via.gateway, p->standby);
    world_connect(p->other_gateway, p->via.scheduler);
    world_connect(p->other_gateway, p->standby);
    p->n1 = add_host(p->via, "n1", 16);
    p->n2 = add_host((struct site){p->standby, p->other_gateway}, "n2", 16);
    set_quota(p->via.gateway, &p->quota);
    set_quota(p->other_gateway, &p->quota);
    settle_world(w);
}

static struct request cores_on(const char *host, double amount)
{
    static struct label labels[2];
    struct label *label = &labels[host[1] == '2'];
    struct request r = cores(amount);
    TEXT_COPY(label->text, phrase_of("host=%s", host).text);
    r.labels = label;
    r.n_labels = 1;
    return r;
}

SCENARIO(two_gateways_share_one_quota)
{
    struct pair p;
    make_pair(*state, &p);
    assert_done(lease(p.via, "x", cores_on("n1", 3)));
    assert_refused(lease(p.via, "y", cores_on("n2", 2)), "quota");
    assert_done(lease(p.via, "y", cores_on("n2", 1)));
    assert_refused(renew(p.via, "y", (struct demand){.amounts = {{2000}}}), "quota");
    const struct answer *usage = ask(p.via, (struct query){.op = OP_USAGE});
    assert_int_equal(usage->usage.n_accounts, 4);
    for (size_t i = 0; i < usage->usage.n_accounts; i++)
        assert_int_equal(usage->usage.accounts[i].allowances[RESOURCE_CPU].held, 4000);
    assert_done(release(p.via, "x"));
    assert_done(renew(p.via, "y", (struct demand){.amounts = {{4000}}}));
}

SCENARIO(requests_at_the_same_moment_at_both_gateways_do_not_pass_it)
{
    struct world *w = *state;
    struct pair p;
    make_pair(w, &p);
    struct site other = {p.standby, p.other_gateway};
    for (int round = 0; round < 30; round++) {
        struct exchange *burst[10];
        for (size_t i = 0; i < LENGTH(burst); i++)
            burst[i] = send_lease(i % 2 ? p.via : other, phrase_of("r%d-%zu", round, i).text,
                                  cores_on(i % 4 < 2 ? "n1" : "n2", round % 2 ? 4 : 1));
        VEC(size_t) granted = {0};
        for (size_t i = 0; i < LENGTH(burst); i++)
            if (world_await(w, burst[i])->outcome == OUTCOME_DONE)
                VEC_PUSH(&granted, i);
        assert_int_equal(granted.n, round % 2 ? 1 : 4);
        VEC_EACH (i, &granted)
            assert_done(release(p.via, phrase_of("r%d-%zu", round, *i).text));
        VEC_FREE(&granted);
    }
}

SCENARIO(a_silent_host_counts_after_its_gateway_and_schedulers_restart)
{
    struct world *w = *state;
    struct pair p;
    make_pair(w, &p);
    assert_done(lease(p.via, "x", cores_on("n1", 4)));
    world_run(w, SECOND_MS);
    struct machine *all[] = {p.n1, p.via.gateway, p.other_gateway, p.via.scheduler, p.standby};
    for (size_t i = 0; i < LENGTH(all); i++)
        machine_kill(all[i]);
    world_run(w, 20 * MINUTE_MS);
    for (size_t i = 1; i < LENGTH(all); i++)
        machine_start(all[i]);
    world_run(w, 35 * MINUTE_MS);
    assert_refused(lease(p.via, "y", cores(1)), "quota");
    world_run(w, 6 * MINUTE_MS); /* The lease was for an hour. */
    assert_done(lease(p.via, "y", cores(4)));
}

SCENARIO(a_host_that_changes_gateway_counts_once)
{
    struct world *w = *state;
    struct pair p;
    make_pair(w, &p);
    assert_done(lease(p.via, "x", cores_on("n1", 2)));
    machine_kill(p.via.gateway);
    world_connect(p.n1, p.other_gateway);
    machine_reload(p.n1);
    world_run(w, 10 * SECOND_MS);
    assert_done(lease(p.via, "y", cores(2)));
    assert_refused(lease(p.via, "z", cores(1)), "quota");
    assert_done(release(p.via, "x"));
    settle_world(w);
    assert_done(lease(p.via, "z", cores(2)));
}

/* Late frames from the host's earlier life make each gateway think that the other's host is the old one. */
SCENARIO(a_wiped_host_that_joins_the_other_gateway_is_charged_nothing_at_its_old_one)
{
    struct world *w = *state;
    struct pair p;
    make_pair(w, &p);
    assert_done(lease(p.via, "x", cores_on("n1", 3)));
    assert_done(lease(p.via, "y", cores_on("n2", 1)));
    world_cut(w, p.n1, p.via.gateway, true);
    world_run(w, 5 * SECOND_MS + 500);
    machine_power_off(p.n1);
    p.n1->disk_damaged = true;
    p.n1->dials.n = 0;
    world_connect(p.n1, p.other_gateway);
    machine_start(p.n1);
    world_run(w, 100);
    world_heal(w);
    world_run(w, MINUTE_MS);
    const struct answer *usage = ask(p.via, (struct query){.op = OP_USAGE});
    assert_true(usage->usage.n_accounts > 0);
    for (size_t i = 0; i < usage->usage.n_accounts; i++)
        assert_int_equal(usage->usage.accounts[i].allowances[RESOURCE_CPU].held, 1000);
}

/* As it thaws, the old gateway reads the new one's record while it still has a link to the host. */
SCENARIO(a_wiped_host_that_leaves_a_frozen_gateway_is_listed_once)
{
    struct world *w = *state;
    struct pair p;
    make_pair(w, &p);
    machine_freeze(p.via.gateway, 14 * SECOND_MS);
    world_run(w, 6 * SECOND_MS);
    machine_power_off(p.n1);
    p.n1->disk_damaged = true;
    p.n1->dials.n = 0;
    world_connect(p.n1, p.other_gateway);
    machine_start(p.n1);
    world_run(w, 2 * MINUTE_MS);
    assert_contains(buf_text(&p.via.gateway->log), "host n1 has moved to another gateway");
    assert_int_equal(ask(p.via, (struct query){.op = OP_HOSTS})->hosts.n_rows, 2);
}

SCENARIO(a_new_quota_counts_what_is_held_already_at_another_gateway)
{
    struct pair p;
    make_pair(*state, &p);
    struct quota loose = cpu_quota("nobody@org", 0);
    set_quota(p.via.gateway, &loose);
    assert_done(lease(p.via, "x", cores_on("n1", 6)));
    set_quota(p.via.gateway, &p.quota);
    world_run(*state, SECOND_MS);
    assert_refused(lease(p.via, "y", cores_on("n2", 1)), "quota");
}

SCENARIO(a_renewal_that_is_held_while_its_lease_runs_out_still_counts)
{
    struct world *w = *state;
    struct pair p;
    make_pair(w, &p);
    struct request brief = cores_on("n1", 3);
    brief.demand.duration_ms = 5 * SECOND_MS;
    assert_done(lease(p.via, "x", brief));
    world_run(w, 4 * SECOND_MS);
    p.n1->disk_delay_ms = 2 * SECOND_MS;
    struct ticket x = ticket_named("x");
    struct request longer = {.demand.duration_ms = HOUR_MS, .count = 1};
    struct exchange *renewal = world_send(p.via.scheduler, person(ROLE_USER, "u"),
                                          (struct query){.op = OP_RENEW, .ticket = &x, .request = &longer});
    world_run(w, 1500);
    assert_refused(lease(p.via, "y", cores_on("n2", 3)), "quota");
    assert_done(world_await(w, renewal));
}

static const struct answer *lease_as_guest(struct site via, const char *name, const char *id)
{
    struct ticket t = ticket_named(id);
    struct request r = cores(1);
    return ask_as(via, identity_of(ROLE_USER, "x", name),
                  (struct query){.op = OP_LEASE, .request = &r, .ticket = &t});
}

SCENARIO(another_organisation_holds_nothing_until_it_is_allowed)
{
    struct world *w = *state;
    struct site a = add_site(w, "a"), x = add_site(w, "x");
    struct machine *host = add_worker(a, "n1", 16);
    const struct name foreign = {"x"};
    a.gateway->gateway.access.foreign = &foreign;
    a.gateway->gateway.access.n_foreign = 1;
    world_connect(x.scheduler, a.scheduler);
    settle_world(w);
    assert_done(lease(x, "own", cores(1)));
    const struct answer *refusal = lease_as_guest(x, "eve", "l");
    assert_refused(refusal, "site_not_allowed");
    assert_int_equal(refusal->placement.n_offers, 0);

    struct quota quota = cpu_quota("*@*", 4000);
    set_quota(a.gateway, &quota);
    assert_refused(lease_as_guest(x, "eve", "l"), "site_not_allowed");
    const char *const rows[] = {"x", "*", "eve@x"};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        quota = cpu_quota(rows[i], 4000);
        set_quota(a.gateway, &quota);
        assert_done(lease_as_guest(x, "eve", phrase_of("l%zu", i).text));
    }
    assert_refused(lease_as_guest(x, "bob", "l"), "site_not_allowed");
    host->agent.jobs.allowed = (struct access){.shared = &foreign, .n_shared = 1};
    machine_reload(host);
    assert_done(lease_as_guest(x, "bob", "l"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(two_gateways_share_one_quota),
        scenario(requests_at_the_same_moment_at_both_gateways_do_not_pass_it),
        scenario(a_silent_host_counts_after_its_gateway_and_schedulers_restart),
        scenario(a_host_that_changes_gateway_counts_once),
        scenario(a_wiped_host_that_joins_the_other_gateway_is_charged_nothing_at_its_old_one),
        scenario(a_wiped_host_that_leaves_a_frozen_gateway_is_listed_once),
        scenario(a_new_quota_counts_what_is_held_already_at_another_gateway),
        scenario(a_renewal_that_is_held_while_its_lease_runs_out_still_counts),
        scenario(another_organisation_holds_nothing_until_it_is_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
