/* GPUs that their host's owner uses too. */
#include "tests/support/federation.h"

static const struct pci_address addresses[] = {{"0000:17:00.0"}, {"0000:3b:00.0"}, {"0000:86:00.0"}};
static const struct gpu_reading idle = {.measured = true, .memory_total = 16 * GIB};
static const struct gpu_reading owners = {.measured = true,
                                          .busy = 1,
                                          .memory_used = 9 * GIB,
                                          .memory_total = 16 * GIB,
                                          .processes = 1,
                                          .foreign = true};
static struct gpu_reading readings[LENGTH(addresses)];

static struct machine *add_gpu_host(struct site site, const char *name, uint32_t n)
{
    struct machine *m = add_host(site, name, 16);
    m->agent.inventory.gpus = n;
    m->agent.gpus = (struct gpu_settings){addresses, n, gpu_bit(n) - 1};
    m->plan.gpus = readings;
    for (size_t i = 0; i < LENGTH(readings); i++)
        readings[i] = idle;
    return m;
}

static struct request gpus(uint32_t n, int64_t duration_ms)
{
    return (struct request){.demand = {.gpus = n, .availability = 0.95, .duration_ms = duration_ms},
                            .count = 1};
}

static uint64_t mask_of(const struct answer *a)
{
    assert_done(a);
    return a->placement.places[0].gpu_mask;
}

static void run_until_hour(struct world *w, int hour)
{
    world_run(w, hour * HOUR_MS - w->now_ms);
}

static void use_for(struct world *w, size_t gpu, int64_t for_ms)
{
    readings[gpu] = owners;
    world_run(w, for_ms);
    readings[gpu] = idle;
}

SCENARIO(a_gpu_that_is_used_every_afternoon_is_not_promised_across_one)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *host = add_gpu_host(a, "n1", 1);
    host->agent.sample_ms = MINUTE_MS;
    host->agent.shadow_every_ms = 0;
    machine_start(host);
    for (int day = 0; day < 4; day++) {
        run_until_hour(w, 24 * day + 13);
        use_for(w, 0, 4 * HOUR_MS);
    }
    run_until_hour(w, 4 * 24 + 7);
    machine_kill(host);
    host->agent.inventory.slot_s = 600;
    host->plan.history_ms = 0;
    settle_world(w);
    world_run(w, 2 * MINUTE_MS);

    assert_int_equal(host_seen(a, "n1").headroom.gpus_free, 1);
    assert_refused(match(a, gpus(1, 10 * HOUR_MS)), "gpu");
    assert_done(lease(a, "morning", gpus(1, 3 * HOUR_MS)));
    assert_refused(renew(a, "morning", (struct demand){.duration_ms = 10 * HOUR_MS}), "gpu");
    assert_done(renew(a, "morning", (struct demand){.duration_ms = 4 * HOUR_MS}));
}

SCENARIO(the_least_used_is_chosen_and_none_that_is_in_use)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    add_gpu_host(a, "n1", 3)->agent.sample_ms = 10 * SECOND_MS;
    settle_world(w);
    world_run(w, 12 * HOUR_MS);
    use_for(w, 1, MINUTE_MS);
    world_run(w, 12 * HOUR_MS);
    readings[0] = owners;
    world_run(w, 20 * SECOND_MS);
    assert_int_equal(host_seen(a, "n1").headroom.gpus_used, 1);
    assert_refused(match(a, gpus(3, HOUR_MS)), "gpu");
    assert_int_equal(mask_of(lease(a, "first", gpus(1, HOUR_MS))), 4);
    assert_int_equal(mask_of(lease(a, "second", gpus(1, HOUR_MS))), 2);
    assert_refused(match(a, gpus(1, HOUR_MS)), "gpu");
}

SCENARIO(a_holders_use_does_not_count_against_the_gpu)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    add_gpu_host(a, "n1", 1);
    settle_world(w);
    assert_done(lease(a, "mine", gpus(1, 2 * HOUR_MS)));
    readings[0] = owners;
    world_run(w, HOUR_MS);
    assert_done(renew(a, "mine", (struct demand){.duration_ms = 2 * HOUR_MS}));
    assert_done(release(a, "mine"));
    world_run(w, 3 * SECOND_MS);
    assert_refused(match(a, gpus(1, HOUR_MS)), "gpu");
    readings[0] = idle;
    world_run(w, 10 * MINUTE_MS);
    struct request always = gpus(1, DAY_MS);
    always.demand.availability = 1;
    assert_done(match(a, always));
}

SCENARIO(a_lease_whose_gpu_others_take_is_broken)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    add_gpu_host(a, "n1", 2);
    settle_world(w);
    struct request r = gpus(1, HOUR_MS);
    struct ticket ticket = ticket_named("mine");
    struct query q = {.op = OP_LEASE, .request = &r, .ticket = &ticket, .cgroup = "/holder"};
    assert_int_equal(mask_of(ask(a, q)), 1);
    use_for(w, 0, 30 * MINUTE_MS);
    assert_refused(renew(a, "mine", (struct demand){.duration_ms = 2 * HOUR_MS}), "gpu");
    world_run(w, HOUR_MS);
    const struct answer *listed = ask(a, (struct query){.op = OP_LEASES, .leases.with_inactive = true});
    assert_int_equal(listed->leases.n_rows, 1);
    assert_int_equal(listed->leases.rows[0].verdict, VERDICT_BROKEN);
}

SCENARIO(a_lease_keeps_its_card_when_another_has_gone)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *host = add_gpu_host(a, "n1", 3);
    host->agent.gpus.offered = 2;
    host->agent.inventory.gpus = 1;
    settle_world(w);
    assert_int_equal(mask_of(lease(a, "mine", gpus(1, DAY_MS))), 2);
    machine_power_off(host);
    host->agent.gpus = (struct gpu_settings){addresses + 1, 2, 3};
    host->agent.inventory.gpus = 2;
    settle_world(w);
    assert_int_equal(mask_of(lease(a, "next", gpus(1, DAY_MS))), 2);
}

SCENARIO(a_display_or_an_unmeasured_gpu_is_not_free)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *host = add_gpu_host(a, "n1", 2);
    readings[0].display = true;
    readings[1].measured = false;
    settle_world(w);
    struct headroom h = host_seen(a, "n1").headroom;
    assert_true(h.gpus_free == 0 && h.gpus_used == 1 && h.gpus_unmeasured == 1);
    host->agent.gpus.named = true;
    machine_reload(host);
    world_run(w, MINUTE_MS);
    assert_int_equal(mask_of(lease(a, "mine", gpus(1, HOUR_MS))), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_gpu_that_is_used_every_afternoon_is_not_promised_across_one),
        scenario(the_least_used_is_chosen_and_none_that_is_in_use),
        scenario(a_holders_use_does_not_count_against_the_gpu),
        scenario(a_lease_whose_gpu_others_take_is_broken),
        scenario(a_lease_keeps_its_card_when_another_has_gone),
        scenario(a_display_or_an_unmeasured_gpu_is_not_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
