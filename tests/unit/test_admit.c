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

TEST(a_stretched_amount_is_the_quote_for_that_resource_alone)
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
    static const struct error_table none;
    struct admission a = {quoter_create(quote_default_method), &host, &none, 0.95, NULL, 0};
    struct demand both = {.amounts = {{1, 1}}, .availability = 0.95},
                  cpu = {.amounts = {{1}}, .availability = 0.95};
    struct quote joint = admit_quote(&a, &both, 4 * HOUR_MS), alone = admit_quote(&a, &cpu, 4 * HOUR_MS);
    assert_int_equal(joint.stretched.of[RESOURCE_CPU], alone.amounts.of[RESOURCE_CPU]);
    assert_in_range(joint.amounts.of[RESOURCE_CPU], 7000, alone.amounts.of[RESOURCE_CPU] - 1);
    assert_true(amounts_equal(alone.amounts, alone.stretched));
    quoter_destroy(a.quoter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_resource_may_stretch_but_never_two),
        cmocka_unit_test(what_is_held_has_the_first_claim_to_stretch),
        cmocka_unit_test(a_stretched_amount_is_the_quote_for_that_resource_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
