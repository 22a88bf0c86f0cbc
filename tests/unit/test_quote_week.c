/* Quotes on desktops whose owners have a working week. */
#include <math.h>
#include <time.h>

#include "common/base/alloc.h"
#include "common/base/rng.h"
#include "common/method/quote/quote.h"
#include "common/method/quote/total.h"
#include "common/os/times.h"
#include "tests/support/test.h"

enum { SLOT_S = 300, HOUR = 3600 / SLOT_S, DAY = 24 * HOUR, DAYS = 42, CORES = 16, IDLE = 14, BUSY = 7 };

struct owner {
    double arrives, leaves; /* Hours. */
    unsigned days_off;      /* A bit for each weekday. */
    bool switches_off;
    int changes_on; /* From this day on, unless it is 0, the hours are later by `shift`, or the owner is gone.
                     */
    double shift;
    bool gone;
};

struct desktop {
    float free[DAYS * DAY];
    struct clock_change change;
};

static struct desktop *desktop_of(struct owner o, uint64_t seed)
{
    struct desktop *d = alloc_array(1, sizeof *d);
    struct rng rng = {seed};
    for (int day = 0; day < DAYS; day++) {
        bool changed = o.changes_on && day >= o.changes_on;
        bool comes = !(o.days_off >> day % 7 & 1) && !(changed && o.gone);
        double shift = changed ? o.shift : 0, late = shift + rng_uniform(&rng) / 2,
               load = 0.55 + 0.2 * rng_uniform(&rng);
        for (int slot = 0; slot < DAY; slot++) {
            double hour = (double)slot / HOUR - late, used = 0.03 + 0.02 * rng_uniform(&rng);
            bool works = comes && hour >= o.arrives && hour < o.leaves;
            bool off = o.switches_off && (!comes || hour < o.arrives - 2 || hour >= o.leaves + 3);
            d->free[day * DAY + slot] = off ? NAN : (float)(1000 * CORES * (1 - used - (works ? load : 0)));
        }
    }
    return d;
}

static struct quote_host host_at(const struct desktop *d, int slot)
{
    struct quote_host host = {.size.of = {UINT64_C(1000) * CORES},
                              .now.of = {amount_from_slot(d->free[slot - 1])},
                              .change = d->change};
    host.past[RESOURCE_CPU] = (struct series){d->free, (size_t)slot, slot, SLOT_S};
    return host;
}

static struct quote quote_of(const struct desktop *d, int day, int hour, int lead_hours, int hours)
{
    struct quote_host host = host_at(d, day * DAY + hour * HOUR);
    struct quote_terms terms = {
        {0.95}, .lead_ms = lead_hours * HOUR_MS, .duration_ms = hours * HOUR_MS, .confidence = 0.95};
    struct quoter *q = quoter_create(quote_default_method);
    struct quote quote = quoter_quote(q, &host, NULL, &terms);
    quoter_destroy(q);
    return quote;
}

#define CORES_OF(...) ((double)quote_of(__VA_ARGS__).amounts.of[RESOURCE_CPU] / 1000)
#define assert_cores(cores, least, most) \
    require((cores) >= (least) && (cores) <= (most), "it quotes %g cores", cores)
#define assert_idle(...) assert_cores(CORES_OF(__VA_ARGS__), IDLE, CORES)
#define assert_busy(...) assert_cores(CORES_OF(__VA_ARGS__), 2, BUSY)

static const struct owner usual = {9, 17, 1 << 5 | 1 << 6};

TEST(it_sees_nights_and_days_off_whichever_those_are)
{
    SCOPED_FREE struct desktop *d = desktop_of(usual, 1);
    assert_idle(d, 26, 10, 0, 4);
    assert_idle(d, 25, 19, 0, 48);
    assert_idle(d, 22, 19, 0, 12);
    assert_busy(d, 27, 22, 0, 14);
    SCOPED_FREE struct desktop *other = desktop_of((struct owner){13, 22, 1 << 2}, 2);
    assert_idle(other, 23, 12, 0, 10);
    assert_busy(other, 26, 12, 0, 10);
}

TEST(a_longer_quote_is_no_higher_on_a_monday_morning)
{
    SCOPED_FREE struct desktop *d = desktop_of(usual, 3);
    assert_busy(d, 28, 8, 0, 10);
    assert_cores(CORES_OF(d, 28, 8, 0, 24), 2, CORES_OF(d, 28, 8, 0, 10) + 0.1);
}

TEST(a_later_quote_goes_by_its_own_hours_and_not_by_now)
{
    SCOPED_FREE struct desktop *d = desktop_of(usual, 4);
    assert_idle(d, 29, 11, 9, 10);
    assert_cores(CORES_OF(d, 29, 11, 4 * 24, 24), 12, CORES);
    assert_busy(d, 27, 11, 24, 4);
}

TEST(a_week_is_proven_after_three)
{
    SCOPED_FREE struct desktop *d = desktop_of(usual, 5);
    assert_false(quote_of(d, 20, 0, 0, 7 * 24).proven);
    assert_true(quote_of(d, 22, 0, 0, 7 * 24).proven);
    assert_busy(d, 22, 0, 0, 7 * 24);
}

TEST(a_young_host_promises_no_busy_hour_however_far_off)
{
    struct owner o = usual;
    o.days_off = 0;
    SCOPED_FREE struct desktop *d = desktop_of(o, 7);
    for (int day = 3; day <= 9; day++)
        for (int hour = 2; hour < 24; hour += 6)
            for (int lead = 36 - hour; lead < 7 * 24; lead += 24)
                require(CORES_OF(d, day, hour, lead, 1) <= BUSY,
                        "on day %d at %d it quotes %.1f for %d hours later", day, hour,
                        CORES_OF(d, day, hour, lead, 1), lead);
}

TEST(nothing_is_promised_for_the_hours_in_which_it_is_off)
{
    struct owner o = usual;
    o.switches_off = true;
    SCOPED_FREE struct desktop *d = desktop_of(o, 6);
    assert_busy(d, 22, 10, 0, 4);
    assert_cores(CORES_OF(d, 22, 10, 0, 24), 0, 0);
    assert_cores(CORES_OF(d, 22, 18, 0, 4), 0, 0);
}

TEST(a_gap_that_does_not_recur_is_only_missing_data)
{
    SCOPED_FREE struct desktop *d = desktop_of(usual, 7);
    for (int slot = 21 * DAY + 19 * HOUR; slot < 22 * DAY + 6 * HOUR; slot++)
        d->free[slot] = NAN;
    assert_idle(d, 22, 19, 0, 10);
}

TEST(a_holiday_is_noticed_within_hours_and_for_the_next_day_within_two_days)
{
    struct owner o = usual;
    o.changes_on = 28;
    o.gone = true;
    SCOPED_FREE struct desktop *d = desktop_of(o, 8);
    assert_busy(d, 28, 8, 0, 8);
    assert_idle(d, 28, 11, 0, 8);
    assert_idle(d, 30, 8, 0, 8);
}

TEST(new_hours_are_avoided_after_a_day_and_the_old_ones_offered_after_two)
{
    struct owner o = usual;
    o.changes_on = 28;
    o.shift = 5;
    SCOPED_FREE struct desktop *d = desktop_of(o, 9);
    assert_busy(d, 29, 8, 11, 3);
    assert_idle(d, 30, 8, 0, 5);
}

TEST(it_follows_local_time_when_the_clocks_go_back)
{
    struct owner o = usual;
    o.changes_on = 27;
    o.shift = 1;
    SCOPED_FREE struct desktop *d = desktop_of(o, 10);
    assert_idle(d, 28, 8, 10, 1); /* Which is wrong: the owner is still there. */
    d->change = (struct clock_change){INT64_C(27) * DAY * SLOT_S, -3600};
    assert_busy(d, 28, 8, 10, 1);
    assert_idle(d, 28, 6, 0, 4);
}

TEST(the_zone_tells_of_its_change)
{
    const int64_t autumn_s = 1792890000; /* 2026-10-25T01:00Z */
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    for (int days = -6; days < 35; days += 20) {
        struct clock_change change = clock_change_near(autumn_s * SECOND_MS + days * DAY_MS);
        assert_int_equal(change.at_s, autumn_s);
        assert_int_equal(change.by_s, -3600);
    }
    assert_int_equal(clock_change_near(autumn_s * SECOND_MS + 36 * DAY_MS).by_s, 0);
}

TEST(a_pool_is_quoted_more_than_its_hosts_are_apart)
{
    SCOPED(total_free) struct total total = {0};
    double apart = 0, had = 0;
    const int now = 29 * DAY + 14 * HOUR;
    for (uint64_t seed = 0; seed < 6; seed++) {
        SCOPED_FREE struct desktop *d = desktop_of(usual, seed);
        total_add(&total, host_at(d, now).past[RESOURCE_CPU]);
        apart += CORES_OF(d, 29, 14, 0, 8);
        for (int slot = now; slot < now + 8 * HOUR; slot++)
            had += d->free[slot] / (1000 * 8 * HOUR);
    }
    struct quoter *q = quoter_create(quote_default_method);
    struct quote_host pool = {.past = {total.series}, .size.of = {UINT64_C(6000) * CORES}};
    double mean = (double)quoter_mean(q, &pool, RESOURCE_CPU,
                                      &(struct quote_terms){.duration_ms = 8 * HOUR_MS, .confidence = 0.95}) /
                  1000;
    quoter_destroy(q);
    assert_cores(mean, fmax(2 * apart, 0.8 * had), had);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_sees_nights_and_days_off_whichever_those_are),
        cmocka_unit_test(a_longer_quote_is_no_higher_on_a_monday_morning),
        cmocka_unit_test(a_later_quote_goes_by_its_own_hours_and_not_by_now),
        cmocka_unit_test(a_week_is_proven_after_three),
        cmocka_unit_test(a_young_host_promises_no_busy_hour_however_far_off),
        cmocka_unit_test(nothing_is_promised_for_the_hours_in_which_it_is_off),
        cmocka_unit_test(a_gap_that_does_not_recur_is_only_missing_data),
        cmocka_unit_test(a_holiday_is_noticed_within_hours_and_for_the_next_day_within_two_days),
        cmocka_unit_test(new_hours_are_avoided_after_a_day_and_the_old_ones_offered_after_two),
        cmocka_unit_test(it_follows_local_time_when_the_clocks_go_back),
        cmocka_unit_test(the_zone_tells_of_its_change),
        cmocka_unit_test(a_pool_is_quoted_more_than_its_hosts_are_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
