/* Sums of what hosts report. They are sent on, so they must stay within what a frame can carry. */
#include "tests/support/samples.h"
#include "tests/support/test.h"

TEST(tallies_add_up_by_class_with_shadows_last)
{
    const struct tallies parts = {{{true, HOUR_MS, 1, 0, 0, 0.5, 1},
                                   {false, DAY_MS, 1, 2, 3, 4, 5},
                                   {false, HOUR_MS, 7, 0, 0, 6, 7},
                                   {false, DAY_MS, 10, 20, 30, 40, 50}},
                                  4};
    struct tallies sum = {0};
    tallies_add(&sum, parts.items, parts.n);
    const struct tally *day = &sum.items[1];
    assert_int_equal(sum.n, 3);
    assert_true(sum.items[0].kept == 7 && sum.items[2].shadow);
    assert_true(day->kept == 11 && day->broken == 22 && day->unknown == 33);
    assert_true(day->promised == 44 && day->delivered == 55);
}

TEST(the_largest_tallies_add_up_to_one_that_can_still_be_sent)
{
    const struct tally most = {false, HOUR_MS, UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    struct tallies sum = {0};
    tallies_add(&sum, (struct tally[]){most, most}, 2);
    const struct audit audit = {.tallies = sum.items, .n_tallies = sum.n};
    packet_drop(
        message_copy(&(struct message){.answer = &(struct answer){.audit.rows = &audit, .audit.n_rows = 1}}));
    assert_true(sum.items[0].kept == UINT32_MAX && sum.items[0].broken == UINT32_MAX);
    assert_int_equal(sum.items[0].unknown, UINT32_MAX);
}

TEST(reasons_add_up_by_name_and_never_wrap)
{
    struct reasons sum = {0};
    reasons_add(&sum, "cpu", 2);
    reasons_add(&sum, "label", UINT32_MAX);
    reasons_add(&sum, "cpu", 3);
    reasons_add(&sum, "label", 1);
    assert_int_equal(sum.n, 2);
    assert_int_equal(sum.items[0].hosts, 5);
    assert_int_equal(sum.items[1].hosts, UINT32_MAX);
}

TEST(errors_add_up_only_within_one_method_and_never_wrap)
{
    struct error_cell cell = {RESOURCE_CPU, 3600, 0.95, {3, UINT32_MAX - 1}};
    struct error_table sum = {0};
    error_table_add(&sum, &(struct error_table){"a", 1, &cell});
    error_table_add(&sum, &(struct error_table){"b", 1, &cell});
    error_table_add(&sum, &(struct error_table){"a", 1, &cell});
    assert_int_equal(sum.n_cells, 1);
    assert_int_equal(sum.cells[0].counts[0], 6);
    assert_int_equal(sum.cells[0].counts[1], UINT32_MAX);
    error_table_free(&sum);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tallies_add_up_by_class_with_shadows_last),
        cmocka_unit_test(the_largest_tallies_add_up_to_one_that_can_still_be_sent),
        cmocka_unit_test(reasons_add_up_by_name_and_never_wrap),
        cmocka_unit_test(errors_add_up_only_within_one_method_and_never_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
