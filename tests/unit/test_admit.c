/* The edge of a quote for several resources. */
#include "common/base/rng.h"
#include "common/method/quote/admit.h"
#include "tests/support/test.h"

static const struct quote quote = {.amounts = {{80, 800}}, .stretched = {{90, 900}}};

static bool fits(struct amounts held, uint64_t cpu, uint64_t memory)
{
    struct amounts wanted = {{cpu, memory}};
    return amounts_cover(quote_limit(&quote, held, wanted), amounts_add(held, wanted));
}

TEST(one_resource_may_stretch_but_never_two)
{
    for (uint64_t cpu = 0; cpu <= 100; cpu += 5)
        for (uint64_t memory = 0; memory <= 1000; memory += 50)
            assert_int_equal(fits((struct amounts){0}, cpu, memory),
                             (cpu <= 90 && memory <= 800) || (cpu <= 80 && memory <= 900));
}

TEST(what_is_held_has_the_first_claim_to_stretch)
{
    struct amounts held = {{10, 850}};
    struct amounts limit = quote_limit(&quote, held, (struct amounts){{75, 0}});
    assert_int_equal(limit.of[RESOURCE_CPU], 80);
    assert_int_equal(limit.of[RESOURCE_MEMORY], 900);
    assert_true(fits(held, 70, 50));
}

static const struct error_table none;

static struct quote_host noisy_host(void)
{
    enum { SLOTS = 7 * 288 };
    static float free[2][SLOTS];
    struct quote_host host = {.size = {{16000, 64 * GIB}}, .now = {{16000, 64 * GIB}}};
    struct rng rng = {1};
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        for (size_t i = 0; i < SLOTS; i++)
            free[r][i] = (float)((double)host.size.of[r] * (0.7 + 0.05 * rng_normal(&rng)));
        host.past[r] = (struct series){free[r], SLOTS, SLOTS, 300};
    }
    return host;
}

TEST(a_stretched_amount_is_the_quote_for_that_resource_alone)
{
    struct quote_host host = noisy_host();
    struct admission a = {quoter_create(quote_default_method), &host, &none, 0.95, NULL, 0};
    struct demand both = {.amounts = {{1, 1}}, .availability = 0.95},
                  cpu = {.amounts = {{1}}, .availability = 0.95};
    struct quote joint = admit_quote(&a, &both, 4 * HOUR_MS), alone = admit_quote(&a, &cpu, 4 * HOUR_MS);
    assert_int_equal(joint.stretched.of[RESOURCE_CPU], alone.amounts.of[RESOURCE_CPU]);
    assert_in_range(joint.amounts.of[RESOURCE_CPU], 7000, alone.amounts.of[RESOURCE_CPU] - 1);
    assert_true(amounts_equal(alone.amounts, alone.stretched));
    quoter_destroy(a.quoter);
}

static struct demand of_cpu(uint64_t cpu, double availability, int64_t lead_ms, int64_t duration_ms)
{
    return (struct demand){
        .amounts = {{cpu}}, .availability = availability, .lead_ms = lead_ms, .duration_ms = duration_ms};
}

TEST(a_booking_counts_though_it_begins_a_moment_after_the_one_that_is_wanted)
{
    struct quote_host host = noisy_host();
    const struct demand live[] = {of_cpu(1000, 0.95, 0, HOUR_MS), of_cpu(3000, 0.95, 7000, 15000)},
                        wanted = of_cpu(1000, 0.95, 7000, 8000);
    struct admission a = {quoter_create(quote_default_method), &host, &none, 0.95, live, LENGTH(live)};
    struct room room = admit_room(&a, &wanted);
    assert_int_equal(room.left.of[RESOURCE_CPU], room.quote.of[RESOURCE_CPU] - 4000);
    quoter_destroy(a.quoter);
}

static struct demand drawn(struct rng *rng)
{
    int64_t lead_ms = rng_below(rng, 2) ? 0 : rng_between(rng, 1, 3) * 5 * SECOND_MS;
    return of_cpu((uint64_t)rng_between(rng, 100, 1500), rng_below(rng, 2) ? 0.8 : 0.99, lead_ms,
                  rng_between(rng, 1, 8) * 4 * SECOND_MS);
}

/* A lease is passed over if one before it sets the same limit, so a wrong "same" would show here. */
TEST(the_room_does_not_depend_on_the_order_of_the_leases)
{
    struct quote_host host = noisy_host();
    struct demand live[4];
    struct admission a = {quoter_create(quote_default_method), &host, &none, 0.95, live, LENGTH(live)};
    struct rng rng = {2};
    for (int trial = 0; trial < 5000; trial++) {
        struct demand wanted = drawn(&rng), leases[LENGTH(live)];
        for (size_t i = 0; i < LENGTH(live); i++)
            live[i] = leases[i] = drawn(&rng);
        uint64_t forwards = admit_room(&a, &wanted).left.of[RESOURCE_CPU];
        for (size_t i = 0; i < LENGTH(live); i++)
            live[i] = leases[LENGTH(live) - 1 - i];
        assert_int_equal(admit_room(&a, &wanted).left.of[RESOURCE_CPU], forwards);
    }
    quoter_destroy(a.quoter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_resource_may_stretch_but_never_two),
        cmocka_unit_test(what_is_held_has_the_first_claim_to_stretch),
        cmocka_unit_test(a_stretched_amount_is_the_quote_for_that_resource_alone),
        cmocka_unit_test(a_booking_counts_though_it_begins_a_moment_after_the_one_that_is_wanted),
        cmocka_unit_test(the_room_does_not_depend_on_the_order_of_the_leases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
