/* The catalog, accounts, idle leases, and the log of who did what. */
#include "tests/support/federation.h"

#define TEXT(literal)                                   \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }

static const struct template_row small = {"small", .text = TEXT("cpu: 1\n")};

static struct site one_site(struct world *w)
{
    struct site a = add_site(w, "a");
    add_host(a, "n1", 16);
    settle_world(w);
    return a;
}

static const struct answer *edit(struct site via, enum role role, enum op op, struct template_row row)
{
    return ask_as(via, person(role, "root"), (struct query){.op = op, .catalog.template = &row});
}

static size_t count_templates(struct site via)
{
    return ask(via, (struct query){.op = OP_CATALOG})->catalog.n_templates;
}

static void restart(struct world *w, struct machine *m)
{
    machine_kill(m);
    settle_world(w);
}

SCENARIO(only_admins_change_the_catalog_and_it_outlives_a_crash)
{
    struct site a = one_site(*state);
    assert_outcome(edit(a, ROLE_USER, OP_TEMPLATE_ADD, small), OUTCOME_DENIED);
    assert_outcome(edit(a, ROLE_VIEWER, OP_TEMPLATE_ADD, small), OUTCOME_DENIED);
    assert_done(edit(a, ROLE_ADMIN, OP_TEMPLATE_ADD, small));
    restart(*state, a.scheduler);
    const struct answer *one = edit(a, ROLE_VIEWER, OP_CATALOG, (struct template_row){"small"});
    assert_int_equal(one->catalog.n_templates, 1);
    assert_memory_equal(one->catalog.templates[0].text.data, "cpu: 1\n", 7);
    assert_string_equal(one->catalog.templates[0].author, "root@org");
    assert_contains(edit(a, ROLE_USER, OP_CATALOG, (struct template_row){"smal"})->text,
                    "did you mean 'small'");

    assert_outcome(edit(a, ROLE_USER, OP_TEMPLATE_REMOVE, small), OUTCOME_DENIED);
    assert_done(edit(a, ROLE_ADMIN, OP_TEMPLATE_REMOVE, small));
    restart(*state, a.scheduler);
    assert_int_equal(count_templates(a), 0);
    assert_outcome(edit(a, ROLE_ADMIN, OP_TEMPLATE_REMOVE, small), OUTCOME_INVALID);
}

SCENARIO(a_bad_template_is_turned_down_with_its_cause)
{
    struct site a = one_site(*state);
    const struct {
        struct bytes text;
        const char *cause;
    } cases[] = {
        {TEXT("cpu: 1\nmemory: 16\n"), "t:2: memory"}, {TEXT(""), "empty"}, {TEXT("cpu: 1\0x"), "not text"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const struct answer *said =
            edit(a, ROLE_ADMIN, OP_TEMPLATE_ADD, (struct template_row){"t", .text = cases[i].text});
        assert_outcome(said, OUTCOME_INVALID);
        assert_contains(said->text, cases[i].cause);
    }
    assert_outcome(ask_as(a, person(ROLE_ADMIN, "root"), (struct query){.op = OP_TEMPLATE_ADD}),
                   OUTCOME_INVALID);
    assert_int_equal(count_templates(a), 0);
}

SCENARIO(a_change_that_could_not_be_stored_never_comes_about)
{
    struct world *w = *state;
    struct site a = one_site(w);
    assert_done(edit(a, ROLE_ADMIN, OP_TEMPLATE_ADD, small));
    a.scheduler->disk_full = true;
    assert_contains(
        edit(a, ROLE_ADMIN, OP_TEMPLATE_ADD, (struct template_row){"big", .text = TEXT("cpu: 9")})->text,
        "cannot store");
    assert_outcome(edit(a, ROLE_ADMIN, OP_TEMPLATE_REMOVE, small), OUTCOME_FAILED);
    a.scheduler->disk_full = false;
    world_run(w, MINUTE_MS);
    restart(w, a.scheduler);
    const struct answer *all = ask(a, (struct query){.op = OP_CATALOG});
    assert_int_equal(all->catalog.n_templates, 1);
    assert_string_equal(all->catalog.templates[0].name, "small");
}

static struct allowance cpu_of(struct site via, const char *who)
{
    const struct answer *a = ask(via, (struct query){.op = OP_USAGE});
    for (size_t i = 0; i < a->usage.n_accounts; i++)
        if (text_equal(a->usage.accounts[i].who, who))
            return a->usage.accounts[i].allowances[RESOURCE_CPU];
    return (struct allowance){"none"};
}

static struct quota cores_for(const char *who, uint64_t count)
{
    struct quota q = {.amounts = {{1000 * count, UINT64_MAX, UINT64_MAX, UINT64_MAX}},
                      .gpus = UINT32_MAX,
                      .leases = UINT32_MAX};
    TEXT_COPY(q.who, who);
    return q;
}

SCENARIO(use_stands_beside_the_quota_that_applies)
{
    struct world *w = *state;
    struct site a = add_site(w, "a"), b = add_site(w, "b");
    world_connect(b.scheduler, a.scheduler);
    add_host(a, "n1", 16);
    const struct quota quotas[] = {cores_for("*@*", 5), cores_for("*", 3), cores_for("nobody@a", 1)};
    a.gateway->gateway.quotas = quotas;
    a.gateway->gateway.n_quotas = LENGTH(quotas);
    settle_world(w);
    struct request two = cores(2);
    struct ticket id = ticket_named("far");
    assert_done(lease(a, "x", cores(4)));
    assert_done(lease(a, "gone", cores(1)));
    assert_done(release(a, "gone"));
    assert_done(ask_as(b, identity_of(ROLE_USER, "b", "eve"),
                       (struct query){.op = OP_LEASE, .request = &two, .ticket = &id}));

    const struct {
        const char *who;
        uint64_t held, limit;
    } expected[] = {{"u@org", 4000, 5000},
                    {"org", 4000, 0},
                    {"eve@b", 2000, 5000},
                    {"b", 2000, 3000},
                    {"nobody@a", 0, 1000}};
    for (size_t i = 0; i < LENGTH(expected); i++) {
        struct allowance got = cpu_of(b, expected[i].who);
        assert_int_equal(got.held, expected[i].held);
        assert_int_equal(got.limit, expected[i].limit);
        assert_int_equal(got.limited, expected[i].limit > 0);
    }
    assert_contains(buf_text(&a.gateway->activity), "lease user=eve@b role=user subject=far outcome=done");
    assert_int_equal(occurrences(&a.gateway->activity, "user=u@org"), 0);
}

static struct machine *host_with_holder(struct site a, const char *name, enum idle_action action)
{
    struct machine *host = add_host(a, name, 16);
    host->plan.live = true;
    host->plan.holder = (struct cgroup_use){"/job.scope", {{100, GIB}}, true};
    host->agent.idle = (struct idle_settings){0.1, HOUR_MS, action};
    return host;
}

static void tie(struct site a, const char *id, struct request r)
{
    struct ticket ticket = ticket_named(id);
    r.demand.duration_ms = 4 * HOUR_MS;
    assert_done(
        ask(a, (struct query){.op = OP_LEASE, .request = &r, .ticket = &ticket, .cgroup = "/job.scope"}));
}

static struct lease only_lease(struct site a)
{
    const struct answer *all = ask(a, (struct query){.op = OP_LEASES, .leases.with_inactive = true});
    assert_true(all->leases.n_rows > 0);
    return all->leases.rows[0];
}

SCENARIO(an_idle_lease_is_reported_until_it_is_used)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *host = host_with_holder(a, "n1", IDLE_REPORT);
    settle_world(w);
    tie(a, "x", cores(8));
    world_run(w, 55 * MINUTE_MS);
    assert_int_equal(only_lease(a).idle_ms, 0);
    assert_done(renew(a, "x", (struct demand){0}));
    world_run(w, 35 * MINUTE_MS);
    assert_in_range(only_lease(a).idle_ms, 88 * MINUTE_MS, 91 * MINUTE_MS);
    assert_int_equal(only_lease(a).demand.amounts.of[RESOURCE_CPU], 8000);
    assert_int_equal(cpu_of(a, "u@org").idle, 8000);

    host->plan.holder.used.of[RESOURCE_CPU] = 900;
    world_run(w, 3 * MINUTE_MS);
    assert_int_equal(only_lease(a).idle_ms, 0);
    assert_int_equal(cpu_of(a, "u@org").idle, 0);
}

SCENARIO(an_idle_lease_is_shrunk_once_and_can_grow_again)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *host = host_with_holder(a, "n1", IDLE_SHRINK);
    settle_world(w);
    tie(a, "x", cores(12));
    assert_refused(match(a, cores(10)), "cpu");
    world_run(w, 70 * MINUTE_MS);
    restart(w, host);
    world_run(w, 70 * MINUTE_MS);
    assert_int_equal(only_lease(a).demand.amounts.of[RESOURCE_CPU], 2400);
    assert_int_equal(only_lease(a).cut, CUT_SHRUNK);
    assert_done(match(a, cores(10)));

    assert_done(renew(a, "x", (struct demand){.amounts.of[RESOURCE_CPU] = 12000}));
    world_run(w, 30 * MINUTE_MS);
    assert_int_equal(only_lease(a).demand.amounts.of[RESOURCE_CPU], 12000);
    assert_int_equal(only_lease(a).cut, CUT_NONE);
}

SCENARIO(an_idle_lease_is_reclaimed_but_only_on_a_sure_reading)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *host = host_with_holder(a, "n1", IDLE_RECLAIM);
    host->plan.holder.counts_cpu = false;
    settle_world(w);
    tie(a, "x", cores(8));
    world_run(w, 70 * MINUTE_MS);
    assert_int_equal(only_lease(a).state, LEASE_ACTIVE);
    host->plan.holder.counts_cpu = true;
    world_run(w, 70 * MINUTE_MS);
    assert_int_equal(only_lease(a).state, LEASE_RELEASED);
    assert_int_equal(only_lease(a).cut, CUT_RECLAIMED);
    assert_contains(buf_text(&host->log), "lease x of u@org is idle; reclaiming it");
}

SCENARIO(what_a_host_cannot_judge_alone_is_never_reclaimed)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    host_with_holder(a, "n1", IDLE_RECLAIM);
    struct machine *accelerated = add_host(a, "n2", 16);
    accelerated->agent.idle = (struct idle_settings){0.1, HOUR_MS, IDLE_RECLAIM};
    accelerated->agent.inventory.gpus = 1;
    accelerated->plan.live = true;
    accelerated->plan.holder = (struct cgroup_use){"/gpu.scope", {{0, GIB}}, true};
    settle_world(w);
    struct request pair = cores(4), with_gpu = cores(2), untied = cores(2);
    pair.count = 2;
    with_gpu.demand.gpus = 1;
    with_gpu.demand.duration_ms = untied.demand.duration_ms = 4 * HOUR_MS;
    struct ticket id = ticket_named("gpu");
    tie(a, "pair", pair);
    assert_done(lease(a, "untied", untied));
    assert_done(
        ask(a, (struct query){.op = OP_LEASE, .request = &with_gpu, .ticket = &id, .cgroup = "/gpu.scope"}));
    world_run(w, 70 * MINUTE_MS);
    assert_int_equal(count_leases(a), 4);
    assert_int_equal(cpu_of(a, "u@org").idle, 4000);
}

SCENARIO(who_did_what_is_logged_and_outlives_a_crash)
{
    struct world *w = *state;
    struct site a = one_site(w);
    assert_done(lease(a, "x", cores(2)));
    assert_done(match(a, cores(2)));
    assert_outcome(lease(a, "y", cores(99)), OUTCOME_REFUSED);
    struct query drain = {.op = OP_DRAIN, .site = "a", .host = "n1", .drain.note = "fan\" outcome=x"};
    assert_outcome(ask(a, drain), OUTCOME_DENIED);
    assert_done(ask_as(a, person(ROLE_ADMIN, "root"), drain));
    struct ticket theirs = {"x", "u@org"};
    assert_done(ask_as(a, person(ROLE_ADMIN, "root"), (struct query){.op = OP_RELEASE, .ticket = &theirs}));
    const char *log = buf_text(&a.scheduler->activity);
    assert_contains(
        log,
        "lease user=u@org role=user subject=x outcome=done detail=\"2 cores, 95% of the next 1h, on a/n1\"");
    assert_contains(log, "lease user=u@org role=user subject=y outcome=refused");
    assert_contains(log, "drain user=u@org role=user subject=a/n1 outcome=denied");
    assert_contains(log, "subject=a/n1 outcome=done detail=\"fan\\\" outcome=x\"");
    assert_contains(log, "release user=root@org role=admin subject=u@org/x outcome=done");

    world_run(w, 2 * SECOND_MS);
    restart(w, a.scheduler);
    assert_done(release(a, "x"));
    const struct answer *all = ask(a, (struct query){.op = OP_ACTIVITY});
    assert_int_equal(all->activity.n_acts, 6);
    assert_int_equal(all->activity.acts[0].number, 6);
    assert_string_equal(all->activity.acts[5].subject, "x");
    const struct answer *some =
        ask(a, (struct query){.op = OP_ACTIVITY, .activity.user = "root", .activity.below = 5});
    assert_int_equal(some->activity.n_acts, 1);
    assert_string_equal(some->activity.acts[0].action, "drain");
}

SCENARIO(a_flood_of_acts_pushes_out_only_its_own_like)
{
    struct world *w = *state;
    struct site a = one_site(w);
    w->delay_ms = 1;
    assert_done(lease(a, "evidence", cores(1)));
    assert_done(edit(a, ROLE_ADMIN, OP_TEMPLATE_ADD, small));
    enum { FLOOD = 12000 };
    for (int i = 0; i < FLOOD; i++)
        edit(a, ROLE_USER, OP_TEMPLATE_REMOVE, (struct template_row){"t"});
    world_run(w, 2 * SECOND_MS);
    restart(w, a.scheduler);
    const struct answer *all = ask(a, (struct query){.op = OP_ACTIVITY, .activity.most = ACTS_KEPT});
    assert_int_equal(all->activity.n_acts, ACTS_KEPT);
    assert_int_equal(all->activity.acts[0].number, FLOOD + 2);
    const struct answer *oldest =
        ask(a, (struct query){.op = OP_ACTIVITY, .activity.below = FLOOD - ACTS_KEPT});
    assert_int_equal(oldest->activity.n_acts, 2);
    assert_string_equal(oldest->activity.acts[0].action, "catalog-add"); /* By the user who flooded. */
    assert_string_equal(oldest->activity.acts[1].subject, "evidence");
    assert_in_range(a.scheduler->disk.n, 1, ACTS_KEPT / ACTS_PER_PAGE + 5);
}

static void put_on_disk(struct machine *m, const char *key, const struct record *record)
{
    struct buf *value = alloc_array(1, sizeof *value);
    buf_append(value, key, strlen(key) + 1);
    wire_encode_record(record, value);
    map_put(&m->disk, key, value);
}

SCENARIO(acts_that_the_first_release_stored_in_a_ring_are_all_kept)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    const uint64_t numbers[] = {10001, 51};
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        struct act act = {numbers[i], .user = person(ROLE_USER, "u"), "lease", "old", "done"};
        put_on_disk(a.scheduler, phrase_of("acts/%zu", i).text,
                    &(struct record){.acts = &(struct act_page){&act, 1}});
    }
    settle_world(w);
    assert_done(edit(a, ROLE_ADMIN, OP_TEMPLATE_ADD, small));
    world_run(w, 2 * SECOND_MS);
    restart(w, a.scheduler);
    const struct answer *all = ask(a, (struct query){.op = OP_ACTIVITY});
    assert_int_equal(all->activity.n_acts, 3);
    assert_int_equal(all->activity.acts[0].number, 10002);
    assert_int_equal(all->activity.acts[1].number, 10001);
    assert_int_equal(all->activity.acts[2].number, 51);
}

SCENARIO(viewers_cannot_push_out_what_others_did)
{
    struct site a = one_site(*state);
    assert_done(edit(a, ROLE_ADMIN, OP_TEMPLATE_ADD, small));
    for (int i = 0; i < 150; i++)
        assert_outcome(edit(a, ROLE_VIEWER, OP_TEMPLATE_REMOVE, small), OUTCOME_DENIED);
    const struct query all = {.op = OP_ACTIVITY, .activity.most = ACTS_KEPT};
    assert_int_equal(ask(a, all)->activity.n_acts, 101);
    assert_outcome(edit(a, ROLE_USER, OP_TEMPLATE_REMOVE, small), OUTCOME_DENIED);
    world_run(*state, MINUTE_MS);
    assert_outcome(edit(a, ROLE_VIEWER, OP_TEMPLATE_REMOVE, small), OUTCOME_DENIED);
    assert_int_equal(ask(a, all)->activity.n_acts, 103);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(only_admins_change_the_catalog_and_it_outlives_a_crash),
        scenario(a_bad_template_is_turned_down_with_its_cause),
        scenario(a_change_that_could_not_be_stored_never_comes_about),
        scenario(use_stands_beside_the_quota_that_applies),
        scenario(an_idle_lease_is_reported_until_it_is_used),
        scenario(an_idle_lease_is_shrunk_once_and_can_grow_again),
        scenario(an_idle_lease_is_reclaimed_but_only_on_a_sure_reading),
        scenario(what_a_host_cannot_judge_alone_is_never_reclaimed),
        scenario(who_did_what_is_logged_and_outlives_a_crash),
        scenario(a_flood_of_acts_pushes_out_only_its_own_like),
        scenario(acts_that_the_first_release_stored_in_a_ring_are_all_kept),
        scenario(viewers_cannot_push_out_what_others_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
