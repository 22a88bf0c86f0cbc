/* Promises of one GPU, judged against what its made-up owner then did. */
#include <stdio.h>

#include "common/base/rng.h"
#include "common/method/quote/whole.h"
#include "tests/support/test.h"

enum { SLOT_S = 300, HOUR = 3600 / SLOT_S, DAY = 24 * HOUR, DAYS = 20, OWNERS = 6, WIDTH = 4 * HOUR };

typedef void habit_fn(float *slots, struct rng *rng);

static void use(float *slots, uint64_t from, uint64_t length)
{
    for (uint64_t i = from; i < from + length && i < (uint64_t)DAYS * DAY; i++)
        slots[i] = 0;
}

static void every_afternoon(float *slots, struct rng *rng)
{
    for (uint64_t day = 0; day < DAYS; day++)
        use(slots, day * DAY + (uint64_t)12 * HOUR + rng_below(rng, (uint64_t)2 * HOUR),
            (uint64_t)3 * HOUR + rng_below(rng, (uint64_t)2 * HOUR));
}

static void most_afternoons(float *slots, struct rng *rng)
{
    for (uint64_t day = 0; day < DAYS; day++)
        if (rng_below(rng, 7) < 5)
            use(slots, day * DAY + (uint64_t)12 * HOUR + rng_below(rng, (uint64_t)2 * HOUR),
                (uint64_t)4 * HOUR);
}

static void use_at_random(float *slots, struct rng *rng, int times)
{
    for (int i = 0; i < times; i++)
        use(slots, rng_below(rng, (uint64_t)DAYS * DAY), (uint64_t)2 * HOUR);
}

static void weekly_at_any_hour(float *slots, struct rng *rng)
{
    use_at_random(slots, rng, 3);
}

static void twice_a_day_at_any_hour(float *slots, struct rng *rng)
{
    use_at_random(slots, rng, 2 * DAYS);
}

struct outcome {
    int asked, possible, promised, kept;
};

/* Asks every hour from the third day on, whenever the GPU is free. */
static void ask_hourly(const float *slots, struct outcome *o)
{
    const struct demand d = {.gpus = 1, .availability = 0.95, .duration_ms = 4 * HOUR_MS};
    struct quoter *q = quoter_create(quote_default_method);
    for (int now = 2 * DAY; now + WIDTH <= DAYS * DAY; now += HOUR) {
        if (slots[now - 1] == 0)
            continue;
        int free = 0;
        for (int i = now; i < now + WIDTH; i++)
            free += slots[i] > 0;
        bool holds = free >= d.availability * WIDTH;
        bool promised = quote_whole(q, (struct series){slots, (size_t)now, now, SLOT_S}, &d, 0.95);
        o->asked++;
        o->possible += holds;
        o->promised += promised;
        o->kept += promised && holds;
    }
    quoter_destroy(q);
}

static struct outcome judge(habit_fn *habit)
{
    static float slots[DAYS * DAY];
    struct outcome o = {0};
    for (uint64_t owner = 0; owner < OWNERS; owner++) {
        struct rng rng = {owner + 1};
        for (size_t i = 0; i < LENGTH(slots); i++)
            slots[i] = WHOLE_SIZE;
        habit(slots, &rng);
        ask_hourly(slots, &o);
    }
    printf("asked %d, possible %d, promised %d, kept %d\n", o.asked, o.possible, o.promised, o.kept);
    return o;
}

TEST(owners_with_habits_leave_most_free_hours_to_be_promised)
{
    habit_fn *const habits[] = {every_afternoon, most_afternoons, weekly_at_any_hour};
    for (size_t i = 0; i < LENGTH(habits); i++) {
        struct outcome o = judge(habits[i]);
        assert_in_range(100 * o.kept / o.promised, 95, 100);
        assert_in_range(100 * o.kept / o.possible, 65, 100);
    }
}

TEST(a_later_start_is_judged_by_its_own_hours)
{
    static float slots[DAYS * DAY];
    for (size_t i = 0; i < LENGTH(slots); i++)
        slots[i] = i % DAY / HOUR >= 12 && i % DAY / HOUR < 18 ? 0 : WHOLE_SIZE;
    struct series past = {slots, (size_t)10 * DAY, (int64_t)10 * DAY, SLOT_S};
    struct quoter *q = quoter_create(quote_default_method);
    struct demand d = {.gpus = 1, .availability = 0.95, .duration_ms = 2 * HOUR_MS, .lead_ms = 14 * HOUR_MS};
    assert_false(quote_whole(q, past, &d, 0.95));
    d.lead_ms = 24 * HOUR_MS;
    assert_true(quote_whole(q, past, &d, 0.95));
    quoter_destroy(q);
}

TEST(a_gpu_that_is_often_used_at_any_hour_is_seldom_promised)
{
    struct outcome o = judge(twice_a_day_at_any_hour);
    assert_in_range(o.promised, 0, o.asked / 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(owners_with_habits_leave_most_free_hours_to_be_promised),
        cmocka_unit_test(a_later_start_is_judged_by_its_own_hours),
        cmocka_unit_test(a_gpu_that_is_often_used_at_any_hour_is_seldom_promised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
