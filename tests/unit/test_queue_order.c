/* The queue's order, the shares behind it, and the rule for backfilling. */
#include "common/base/rng.h"
#include "common/method/queue/backfill.h"
#include "common/method/queue/order.h"
#include "tests/support/test.h"

/* One class with one job that always has more tasks. */
struct waiting {
    struct order_class class;
    struct order_job job;
};

static void add(struct queue_order *o, struct waiting *w, const char *owner, double cores, int64_t length_ms,
                int64_t now_ms)
{
    *w = (struct waiting){{.length_ms = length_ms, .cores = cores}, {.since_ms = now_ms}};
    order_open(o, &w->class, owner, now_ms);
    order_add(o, &w->class, &w->job, now_ms);
}

static void close_all(struct queue_order *o, struct waiting *all, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        order_remove(o, &all[i].job, 0);
        order_close(o, &all[i].class);
    }
    order_free(o);
}

static void use(struct queue_order *o, const char *owner, double core_hours)
{
    struct share_use had = {.core_hours = core_hours};
    TEXT_COPY(had.owner, owner);
    shares_restore(&o->shares, &had, 0);
}

TEST(use_counts_for_half_after_a_week)
{
    struct shares s = {0};
    struct share_account *ann = shares_account(&s, "ann@a", 0);
    share_hold(ann, 4, 0);
    share_hold(ann, -4, MINUTE_MS);
    assert_near(share_standing(ann, MINUTE_MS) / MINUTE_MS, 4, 0.001);
    assert_near(share_standing(ann->site, MINUTE_MS + 7 * DAY_MS) / MINUTE_MS, 2, 0.001);
    share_use_list uses = shares_collect(&s, NULL, DAY_MS, 365 * DAY_MS);
    assert_true(uses.n == 1 && uses.items->core_hours == 0 && !map_get(&s.accounts, "ann@a"));
    VEC_FREE(&uses);
    shares_free(&s);
}

TEST(an_owner_without_a_site_is_not_its_own_site)
{
    SCOPED(shares_free) struct shares s = {0};
    struct share_account *odd = shares_account(&s, "", 0);
    assert_ptr_not_equal(odd->site, odd);
    assert_null(odd->site->site);
}

TEST(sites_are_compared_before_their_users)
{
    struct queue_order o = {0};
    struct waiting w[3];
    use(&o, "ann@a", 1);
    use(&o, "amy@a", 9);
    use(&o, "bob@b", 5);
    add(&o, &w[0], "ann@a", 1, HOUR_MS, 0);
    add(&o, &w[1], "amy@a", 1, HOUR_MS, 0);
    add(&o, &w[2], "bob@b", 1, HOUR_MS, 0);
    assert_ptr_equal(order_next(&o, 0).job, &w[2].job);
    order_remove(&o, &w[2].job, 0);
    assert_ptr_equal(order_next(&o, 0).job, &w[0].job);
    close_all(&o, w, LENGTH(w));
}

TEST(behind_a_first_that_does_not_fit_the_shortest_goes_ahead)
{
    struct queue_order o = {0};
    struct waiting w[3];
    use(&o, "long@a", 1);
    use(&o, "short@a", 2);
    add(&o, &w[0], "wide@a", 64, HOUR_MS, 0);
    add(&o, &w[1], "long@a", 1, DAY_MS, 0);
    add(&o, &w[2], "short@a", 1, MINUTE_MS, 0);
    const size_t expected[] = {0, 2, 1};
    for (size_t i = 0; i < LENGTH(expected); i++) {
        struct order_choice choice = order_next(&o, 0);
        assert_ptr_equal(choice.job, &w[expected[i]].job);
        assert_int_equal(choice.role, i ? ORDER_BACKFILL : ORDER_FIRST);
        order_refused(&o, &choice, SECOND_MS, 0);
    }
    assert_null(order_next(&o, 0).job);
    assert_int_equal(order_due_ms(&o), SECOND_MS);
    order_wake(&o, 0);
    assert_ptr_equal(order_next(&o, 0).job, &w[0].job);
    close_all(&o, w, LENGTH(w));
}

TEST(waiting_puts_a_heavy_users_jobs_first_but_only_so_many)
{
    struct queue_order o = {0};
    struct waiting w[2];
    use(&o, "heavy@a", 1000);
    add(&o, &w[0], "heavy@a", 1, HOUR_MS, 0);
    add(&o, &w[1], "light@a", 1, DAY_MS, HOUR_MS);
    assert_ptr_equal(order_next(&o, HOUR_MS).job, &w[1].job);
    size_t ahead = 0;
    for (struct order_choice choice; ahead < 100 && (choice = order_next(&o, 2 * HOUR_MS)).job == &w[0].job;
         ahead++)
        order_started(&o, &choice, 2 * HOUR_MS);
    assert_int_equal(ahead, 16);
    close_all(&o, w, LENGTH(w));
}

static struct capacity_part cpu(uint64_t amount)
{
    return (struct capacity_part){.amounts.of[RESOURCE_CPU] = amount};
}

static int64_t first_fit_ms(uint64_t capacity, uint64_t wanted, const struct occupant *all,
                            const int64_t *ends_ms, size_t n)
{
    for (int64_t ms = 0;; ms++) {
        uint64_t taken = 0;
        for (size_t i = 0; i < n; i++)
            taken += ends_ms[i] > ms ? all[i].takes.amounts.of[RESOURCE_CPU] : 0;
        if (taken + wanted <= capacity)
            return ms;
    }
}

/* Jobs with a time run to its end, and those without end at any time at all. */
TEST(nothing_that_is_admitted_delays_the_start)
{
    enum { HELD = 4, CAPACITY = 16 };
    struct rng rng = {1};
    size_t admitted = 0, refused = 0;
    for (int trial = 0; trial < 5000; trial++) {
        struct occupant all[HELD + 1], sorted[HELD];
        int64_t ends_ms[HELD + 1];
        for (size_t i = 0; i <= HELD; i++) {
            all[i] = (struct occupant){cpu(1 + rng_below(&rng, 4)), rng_between(&rng, 1, 50),
                                       (i == HELD || trial % 2) && rng_below(&rng, 2)};
            ends_ms[i] = all[i].open_ended ? rng_between(&rng, 1, 200) : all[i].left_ms;
        }
        uint64_t wanted = 1 + rng_below(&rng, CAPACITY);
        memcpy(sorted, all, sizeof sorted);
        struct backfill plan = backfill_plan(cpu(CAPACITY), cpu(wanted), 0, sorted, HELD);
        int64_t before_ms = first_fit_ms(CAPACITY, wanted, all, ends_ms, HELD);
        if (trial % 2 == 0)
            assert_int_equal(plan.starts_in_ms, before_ms);
        bool admits = backfill_admit(&plan, &all[HELD]);
        if (admits)
            assert_true(first_fit_ms(CAPACITY, wanted, all, ends_ms, HELD + 1) <=
                        GREATER(before_ms, plan.starts_in_ms));
        admitted += admits;
        refused += !admits;
    }
    assert_true(admitted > 1000 && refused > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(use_counts_for_half_after_a_week),
        cmocka_unit_test(an_owner_without_a_site_is_not_its_own_site),
        cmocka_unit_test(sites_are_compared_before_their_users),
        cmocka_unit_test(behind_a_first_that_does_not_fit_the_shortest_goes_ahead),
        cmocka_unit_test(waiting_puts_a_heavy_users_jobs_first_but_only_so_many),
        cmocka_unit_test(nothing_that_is_admitted_delays_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
