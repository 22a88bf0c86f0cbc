/* Announcing on change: thresholds, intervals and deltas. */
#include "gnaggd/core/state.h"
#include "tests/support/variety.h"

/* a's announcements go through b to c. */
struct line {
    struct site a, b, c;
    size_t deltas, wholes, delta_bytes, whole_bytes; /* Of a's gateway, as they come to c. */
    size_t deltas_to_drop;
};

static bool watch(void *context, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)from;
    struct line *x = context;
    struct error err;
    struct packet *p = wire_decode(frame, &err),
                  *notice = p->m.flood ? sealed_notice(p->m.flood, &err) : NULL;
    const struct identity *origin = p->m.delta ? &p->m.delta->origin
                                    : notice   ? &notice->m.notice->origin
                                               : NULL;
    bool counts = to == x->c.scheduler && origin && identity_equal(origin, &x->a.gateway->self);
    bool drop = counts && p->m.delta && x->deltas_to_drop;
    x->deltas_to_drop -= drop;
    if (counts) {
        *(p->m.delta ? &x->deltas : &x->wholes) += 1;
        *(p->m.delta ? &x->delta_bytes : &x->whole_bytes) = frame.size;
    }
    packet_drop(notice);
    packet_drop(p);
    return !drop;
}

static void lay(struct world *w, struct line *x)
{
    *x = (struct line){.a = add_site(w, "a"), .b = add_site(w, "b"), .c = add_site(w, "c")};
    world_connect(x->a.scheduler, x->b.scheduler);
    w->context = x;
    w->tap = watch;
}

static const struct announcement *told(struct site via, const char *site)
{
    struct query q = {.op = OP_GROUPS};
    TEXT_COPY(q.site, site);
    return &ask(via, q)->groups.sites[0].announcement;
}

SCENARIO(a_change_to_one_group_costs_a_fraction_of_the_whole)
{
    struct line x;
    struct rng rng = {3};
    lay(*state, &x);
    add_varied_hosts(x.a, 60, &rng);
    add_host(x.a, "huge", 512);
    settle_world(*state);
    world_connect(x.c.scheduler, x.b.scheduler);
    machine_reload(x.c.scheduler);
    world_run(*state, SECOND_MS);
    assert_placed(lease(x.c, "x", cores(400)), "huge");
    world_run(*state, 2 * SECOND_MS);
    assert_int_equal(x.wholes, 1);
    assert_in_range(x.deltas, 1, 3);
    assert_in_range(x.delta_bytes, 1, x.whole_bytes / 5);
    assert_refused(match(x.c, cores(400)), "ruled_out");
}

SCENARIO(a_scheduler_that_lacks_the_base_gets_the_whole)
{
    struct line x;
    lay(*state, &x);
    world_connect(x.c.scheduler, x.b.scheduler);
    add_host(x.a, "n", 16);
    settle_world(*state);
    x.wholes = 0;
    x.deltas_to_drop = 1;
    assert_done(lease(x.a, "x", cores(12)));
    world_run(*state, 2 * SECOND_MS);
    assert_int_equal(x.deltas_to_drop, 0);
    assert_done(renew(x.a, "x", (struct demand){.amounts = {{8000}}}));
    world_run(*state, 2 * SECOND_MS);
    assert_int_equal(x.wholes, 1);
    assert_int_equal(group_ceiling(told(x.c, "a")->groups).of[RESOURCE_CPU], 8000);
}

SCENARIO(a_fall_waits_for_its_threshold_and_the_least_interval_and_a_rise_for_nothing)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    a.gateway->gateway.announce = (struct cadence){MINUTE_MS, HOUR_MS, 1, 0.3, 1, 1400};
    add_host(a, "n", 16);
    settle_world(w);
    world_run(w, 2 * MINUTE_MS);
    buf_truncate(&a.gateway->announcements, 0);
    assert_done(lease(a, "small", cores(4)));
    assert_done(lease(a, "large", cores(4)));
    world_run(w, 50 * SECOND_MS);
    assert_string_equal(buf_text(&a.gateway->announcements), "");
    world_run(w, 20 * SECOND_MS);
    assert_contains(buf_text(&a.gateway->announcements), "why=ceiling-down changed=cpu-8");
    assert_done(release(a, "small"));
    assert_contains(buf_text(&a.gateway->announcements), "why=ceiling-up changed=cpu+4");
    world_run(w, 50 * MINUTE_MS);
    assert_int_equal(occurrences(&a.gateway->announcements, "\n"), 2);
    world_run(w, 11 * MINUTE_MS);
    assert_contains(buf_text(&a.gateway->announcements), "sent site=a");
    assert_int_equal(occurrences(&a.gateway->announcements, "\n"), 3);
}

SCENARIO(a_few_hosts_may_fall_silent_untold_but_not_more)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *hosts[40];
    for (size_t i = 0; i < LENGTH(hosts); i++)
        (hosts[i] = add_host(a, phrase_of("n%zu", i).text, 16))->plan.history_ms = 0;
    settle_world(w);
    machine_kill(hosts[0]);
    machine_kill(hosts[1]);
    world_run(w, 2 * SECOND_MS);
    assert_int_equal(announcement_serving(told(a, "a")), 40);
    machine_kill(hosts[2]);
    world_run(w, 2 * SECOND_MS);
    assert_int_equal(announcement_serving(told(a, "a")), 37);
    assert_string_equal(told(a, "a")->why, "host-suspect");
}

static void count_regroupings(void *context, struct machine *m)
{
    VEC_EACH (e, &m->node->effects.list)
        *(size_t *)context += m->self.role == ROLE_GATEWAY && e->kind == EFFECT_WORK;
}

SCENARIO(a_stream_of_newcomers_is_grouped_once_and_served_before_that)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    settle_world(w);
    size_t regroupings = 0;
    w->context = &regroupings;
    w->after_step = count_regroupings;
    for (int i = 0; i < 80; i++) {
        add_host(a, phrase_of("n%d", i).text, 2 << i % 4)->plan.history_ms = 0;
        world_start(w);
        world_run(w, 40);
    }
    assert_done(match(a, cores(1)));
    assert_int_equal(regroupings, 0);
    world_run(w, 3 * SECOND_MS);
    assert_int_equal(regroupings, 1);
    assert_int_not_equal(told(a, "a")->groups[0].id, 0);
}

SCENARIO(running_sums_equal_a_fresh_scan_after_any_changes)
{
    struct world *w = *state;
    struct rng rng = {9};
    struct site a = add_site(w, "a");
    a.gateway->gateway.lost_after_ms = a.gateway->gateway.forget_after_ms = SECOND_MS;
    add_varied_hosts(a, 20, &rng);
    settle_world(w);
    for (int round = 0; round < 40; round++) {
        lease(a, phrase_of("l%d", round).text, random_request(&rng));
        machine_kill(w->machines.items[2 + rng_below(&rng, 20)]);
        if (round % 5 == 0)
            world_start(w);
        world_run(w, 1500);
        struct gateway *g = a.gateway->node->core;
        struct summary scan = {0};
        VEC_EACH (h, &g->index.hosts) {
            struct grouping_host hists;
            struct member member;
            host_summarise(*h, &hists, &member);
            if (host_serves(*h))
                summary_add(&scan, &hists, &member);
        }
        announcer_count(&g->announcer);
        struct arena arena = {0};
        struct buf encoded[2] = {0};
        for (size_t i = 0; i < 2; i++) {
            struct announcement built = {0};
            summary_build(i ? &scan : &g->announcer.summary, LEVELS_PER_OCTAVE, &built, &arena);
            wire_encode(&(struct message){.notice = &(struct notice){.announcement = &built}}, &encoded[i]);
        }
        assert_int_equal(encoded[0].size, encoded[1].size);
        assert_memory_equal(encoded[0].data, encoded[1].data, encoded[0].size);
        assert_int_equal(g->announcer.hosts, g->index.hosts.n);
        buf_free(&encoded[0]);
        buf_free(&encoded[1]);
        arena_free(&arena);
        summary_free(&scan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_change_to_one_group_costs_a_fraction_of_the_whole),
        scenario(a_scheduler_that_lacks_the_base_gets_the_whole),
        scenario(a_fall_waits_for_its_threshold_and_the_least_interval_and_a_rise_for_nothing),
        scenario(a_few_hosts_may_fall_silent_untold_but_not_more),
        scenario(a_stream_of_newcomers_is_grouped_once_and_served_before_that),
        scenario(running_sums_equal_a_fresh_scan_after_any_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
