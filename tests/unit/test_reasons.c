#include "common/model/reasons.h"
#include "tests/support/test.h"

TEST(a_note_gives_the_commonest_reason_first_in_words)
{
    const struct reason reasons[] = {{"cpu", 1}, {"ruled_out", 10}, {"drained", 2}, {"newer", 1}};
    struct answer a = {.placement.reasons = reasons,
                       .placement.n_reasons = LENGTH(reasons),
                       .unreachable = &(struct name){"c"},
                       .n_unreachable = 1};
    char note[NOTE_SIZE];
    refusal_describe(&a, note);
    assert_string_equal(note, "10 hosts at sites whose summary shows no such room, 2 hosts drained, "
                              "1 host with too little CPU, 1 host newer, site c is unreachable");
    refusal_describe(&(struct answer){0}, note);
    assert_string_equal(note, "no hosts are known");
}

TEST(a_note_that_is_too_long_ends_on_a_whole_reason)
{
    const struct reason reasons[] = {{"ruled_out", 9}, {"no_time", 8}, {"denied", 7},
                                     {"no_data", 6},   {"quota", 5},   {"cpu", 4}};
    char note[NOTE_SIZE];
    refusal_describe(&(struct answer){.placement.reasons = reasons, .placement.n_reasons = LENGTH(reasons)},
                     note);
    assert_string_equal(note,
                        "9 hosts at sites whose summary shows no such room, 8 hosts not asked before the "
                        "time ran out, 7 hosts at sites that do not accept you, 6 hosts with no fresh "
                        "measurement, and more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_note_gives_the_commonest_reason_first_in_words),
        cmocka_unit_test(a_note_that_is_too_long_ends_on_a_whole_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
