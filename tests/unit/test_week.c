/* The weekly hints that route a later start, and what an older daemon is told of one. */
#include "common/daemon/summary/sums.h"
#include "common/wire/ops.h"
#include "tests/support/test.h"

static const struct amounts size = {{16000, 64 * GIB}};

/* Three weeks of hours, busy for the first half of each day, and for one odd night. */
static struct usual_week office_week(void)
{
    float free[3 * WEEK_HOURS];
    for (size_t hour = 0; hour < LENGTH(free); hour++)
        free[hour] = hour % 24 < 12 || hour == 20 ? 1000 : 15000;
    const struct series past[RESOURCE_COUNT] = {{free, LENGTH(free), LENGTH(free), 3600}};
    return usual_week_of(past, size);
}

TEST(the_usual_week_has_days_and_nights_and_overlooks_one_odd_night)
{
    struct usual_week w = office_week();
    assert_in_range(usual_week_during(&w, size, 12 * HOUR_MS, 12 * HOUR_MS).of[RESOURCE_CPU], 15000, 15100);
    assert_in_range(usual_week_during(&w, size, 12 * HOUR_MS, 13 * HOUR_MS).of[RESOURCE_CPU], 1000, 1100);
    assert_in_range(usual_week_during(&w, size, 8 * DAY_MS, HOUR_MS).of[RESOURCE_CPU], 1000, 1100);
    assert_int_equal(usual_week_during(&w, size, 0, HOUR_MS).of[RESOURCE_MEMORY], 64 * GIB);
}

TEST(a_profile_ranks_by_the_time_and_rules_out_only_by_size)
{
    const int64_t made_wall_ms = 20000 * DAY_MS;
    struct usual_week w = office_week();
    struct announcement a = {0};
    size_t without = announcement_bytes(&a);
    week_profile_add_host(&a.week, &w, made_wall_ms, size, 0);
    assert_in_range(announcement_bytes(&a) - without, WEEK_BLOCKS, 90);

    struct demand d = {{{12000}}, .availability = 0.95, .duration_ms = 8 * HOUR_MS};
    struct prospect day = announcement_prospect_later(&a, &d, made_wall_ms + DAY_MS);
    struct prospect night = announcement_prospect_later(&a, &d, made_wall_ms + DAY_MS + 13 * HOUR_MS);
    assert_true(day.possible && night.possible);
    assert_true(day.likely == 0 && night.likely >= 1);
    d.amounts.of[RESOURCE_CPU] = 16001;
    assert_false(announcement_prospect_later(&a, &d, made_wall_ms).possible);
}

TEST(a_lead_or_a_phase_is_a_feature_that_a_daemon_must_have)
{
    const struct request requests[] = {{.demand.lead_ms = 1}, {.demand.n_phases = 1}, {.count = 1}};
    for (size_t i = 0; i < LENGTH(requests); i++) {
        struct query q = {.op = OP_HOLD, .request = &requests[i]};
        query_require(&q);
        assert_int_equal(q.requires.known, requests[i].count ? 0 : REQUIRES_LATER);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_usual_week_has_days_and_nights_and_overlooks_one_odd_night),
        cmocka_unit_test(a_profile_ranks_by_the_time_and_rules_out_only_by_size),
        cmocka_unit_test(a_lead_or_a_phase_is_a_feature_that_a_daemon_must_have),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
