/* The output of several runs in one stream. */
#include "common/api/job/mixer.h"
#include "tests/support/test.h"

static struct bytes text(const char *s)
{
    return (struct bytes){(const uint8_t *)s, strlen(s)};
}

TEST(lines_come_out_whole_and_ended)
{
    struct mixer m = {.held_max = 100};
    struct mixer_input a = {0}, b = {0};
    assert_true(mixer_add(&m, &a, text("a1\na")) && mixer_add(&m, &b, text("b")));
    mixer_say(&m, "note");
    assert_true(mixer_add(&m, &b, text("1\nb2")) && mixer_add(&m, &a, text("2\n")));
    mixer_end(&m, &a);
    mixer_end(&m, &b);
    assert_string_equal(buf_text(&m.out), "a1\nogive: note\nb1\na2\nb2\n");
    assert_int_equal(m.held, 0);
    buf_free(&m.out);
}

TEST(a_line_past_the_limit_is_broken_and_not_spliced)
{
    struct mixer m = {.held_max = 8};
    struct mixer_input a = {0}, b = {0};
    assert_true(mixer_add(&m, &b, text("bb")) && mixer_add(&m, &a, text("aaaaa")));
    assert_false(mixer_add(&m, &a, text("aa")));
    assert_true(mixer_add(&m, &b, text("b\n")) && mixer_add(&m, &a, text("a\n")));
    assert_string_equal(buf_text(&m.out), "aaaaaaa\nbbb\na\n");
    buf_free(&m.out);
}

TEST(a_lone_task_passes_as_it_is)
{
    struct mixer m = {0};
    mixer_pass(&m, text("4"));
    mixer_pass(&m, text("0"));
    mixer_say(&m, "note");
    mixer_pass(&m, text("41"));
    assert_string_equal(buf_text(&m.out), "40\nogive: note\n41");
    buf_free(&m.out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_come_out_whole_and_ended),
        cmocka_unit_test(a_line_past_the_limit_is_broken_and_not_spliced),
        cmocka_unit_test(a_lone_task_passes_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
