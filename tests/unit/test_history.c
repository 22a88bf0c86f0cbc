#include "common/base/rng.h"
#include "common/model/history.h"
#include "tests/support/test.h"

enum { HOUR_S = 3600, KEPT_HOURS = 840 };

static void push(struct history *h, float cpu)
{
    history_push(h, (float[RESOURCE_COUNT]){cpu, NAN, NAN, NAN});
}

/* From `first` to the open slot, with '-' for a gap. */
static struct phrase shown(const struct history *h, enum resource r, int64_t first)
{
    struct phrase text = {""};
    for (int64_t slot = first; slot < h->end; slot++) {
        float value = series_at(history_series(h, r), slot);
        text = phrase_of("%s%s%s", text.text, slot > first ? " " : "",
                         isnan(value) ? "-" : phrase_of("%g", value).text);
    }
    return text;
}

/* Gives CPU and memory the same values. */
static size_t fill(struct history *h, uint32_t slot_s, int64_t first, const float *values, size_t n)
{
    const struct track tracks[] = {
        {RESOURCE_CPU, values, n}, {RESOURCE_COUNT, values, n}, {RESOURCE_MEMORY, values, n}};
    return history_fill(h, &(struct slots){slot_s, first, tracks, LENGTH(tracks)});
}

#define FILL(h, slot_s, first, ...) \
    fill(h, slot_s, first, (float[]){__VA_ARGS__}, LENGTH(((float[]){__VA_ARGS__})))

TEST(it_keeps_five_weeks_through_every_kind_of_rollover)
{
    enum { END = 20000 };
    static bool measured[END + 2 * KEPT_HOURS];
    struct history h = history_start(HOUR_S, 0);
    struct rng rng = {1};
    while (h.end < END) {
        if (rng_below(&rng, 40)) {
            measured[h.end] = true;
            push(&h, (float)h.end);
        } else {
            history_skip_to(&h, h.end + rng_between(&rng, -3, rng_below(&rng, 4) ? 20 : KEPT_HOURS + 20));
        }
        struct series s = history_series(&h, RESOURCE_CPU);
        for (int64_t slot = GREATER(h.end - KEPT_HOURS - 20, 0); slot <= h.end; slot++) {
            bool kept = measured[slot] && slot >= h.end - KEPT_HOURS;
            require(kept ? series_at(s, slot) == (float)slot : isnan(series_at(s, slot)), "slot %d at %d",
                    (int)slot, (int)h.end);
        }
    }
    assert_int_equal(history_series(&h, RESOURCE_MEMORY).n, 0);
    history_free(&h);
}

TEST(filling_changes_only_gaps_that_have_closed)
{
    struct history h = history_start(60, 100);
    push(&h, 1);
    push(&h, NAN);
    push(&h, 3);
    assert_int_equal(FILL(&h, 60, 98, 10, NAN, 30, 40, 50, 60), 4);
    assert_string_equal(shown(&h, RESOURCE_CPU, 97).text, "- 10 - 1 40 3");
    assert_string_equal(shown(&h, RESOURCE_MEMORY, 97).text, "- 10 - 30 40 50");
    assert_int_equal(FILL(&h, 60, 100, 7, 7, 7, 7), 0);
    push(&h, NAN);
    assert_string_equal(shown(&h, RESOURCE_CPU, 102).text, "3 -");
    history_free(&h);
}

TEST(filling_leaves_out_what_is_too_old)
{
    struct history h = history_start(HOUR_S, 1000);
    assert_int_equal(FILL(&h, HOUR_S, 1000 - KEPT_HOURS - 2, 1, 2, 3), 1);
    assert_near(history_series(&h, RESOURCE_CPU).free[0], 3, 0);
    history_free(&h);
}

TEST(shorter_slots_give_the_mean_of_a_rate_and_the_least_of_a_stock)
{
    struct history h = history_start(120, 5);
    assert_int_equal(FILL(&h, 60, 1, 9, 10, 20, NAN, 40, 60, 50, 70), 2);
    assert_string_equal(shown(&h, RESOURCE_CPU, 0).text, "- 15 - 55 -");
    assert_string_equal(shown(&h, RESOURCE_MEMORY, 0).text, "- 10 - 50 -");
    history_free(&h);
}

TEST(longer_slots_are_shared_out_by_overlap)
{
    struct history h = history_start(60, 5);
    assert_int_equal(FILL(&h, 100, 0, 30, 90), 3);
    assert_string_equal(shown(&h, RESOURCE_CPU, 0).text, "30 50 90 - -");
    assert_string_equal(shown(&h, RESOURCE_MEMORY, 0).text, "30 30 90 - -");
    history_free(&h);
}

TEST(a_view_restores_the_part_that_it_covers)
{
    struct history h = history_start(60, 50), copy = history_start(60, 55);
    struct track tracks[RESOURCE_COUNT];
    for (int i = 0; i < 5; i++)
        push(&h, i == 3 ? NAN : (float)i);
    struct slots view = history_view(&h, 51, 64, tracks);
    assert_int_equal(view.n_tracks, 1);
    assert_int_equal(history_fill(&copy, &view), 3);
    assert_string_equal(shown(&copy, RESOURCE_CPU, 50).text, "- 1 2 - 4");
    assert_int_equal(history_view(&h, 0, 50, tracks).n_tracks, 0);
    history_free(&h);
    history_free(&copy);
}

TEST(a_slot_never_holds_more_than_was_free)
{
    assert_int_equal(amount_from_slot(slot_from_amount(16 * GIB)), 16 * GIB);
    assert_int_equal(amount_from_slot(slot_from_amount(16 * GIB - 1)), 16 * GIB - 1024);
    assert_int_equal(amount_from_slot(NAN), 0);
    assert_int_equal(amount_from_slot(-1), 0);
    assert_int_equal(amount_from_slot(INFINITY), QUANTITY_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_keeps_five_weeks_through_every_kind_of_rollover),
        cmocka_unit_test(filling_changes_only_gaps_that_have_closed),
        cmocka_unit_test(filling_leaves_out_what_is_too_old),
        cmocka_unit_test(shorter_slots_give_the_mean_of_a_rate_and_the_least_of_a_stock),
        cmocka_unit_test(longer_slots_are_shared_out_by_overlap),
        cmocka_unit_test(a_view_restores_the_part_that_it_covers),
        cmocka_unit_test(a_slot_never_holds_more_than_was_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
