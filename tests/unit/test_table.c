#include <poll.h>
#include <pty.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/os/table.h"
#include "tests/support/capture.h"
#include "tests/support/test.h"

static struct captured print(const char *headings, const char *const *cells)
{
    struct table t = table_start(headings);
    for (; *cells; cells++) {
        table_add(&t, "%s", *cells);
        table_colour(&t, COLOUR_BAD);
    }
    capture_start();
    table_print(&t);
    return capture_end();
}

TEST(columns_line_up_by_characters_and_no_line_ends_in_spaces)
{
    const char *const cells[] = {"Z\xc3\xbcrich", "8", "x", "a", "12345", "", "", "", "yy", NULL};
    assert_string_equal(print("SITE >CPU NOTE", cells).out, "SITE      CPU  NOTE\n"
                                                            "Z\xc3\xbcrich      8  x\n"
                                                            "a       12345\n"
                                                            "               yy\n");
}

TEST(a_cell_cannot_start_a_line_or_move_the_cursor)
{
    assert_string_equal(print("NOTE", (const char *[]){"a\n\x1b[2J", NULL}).out, "NOTE\na??[2J\n");
}

static struct phrase on_terminal(const char *kind, const char *no_colour)
{
    int outer, inner;
    require(openpty(&outer, &inner, NULL, NULL, NULL) == 0, "cannot make a terminal");
    setenv("TERM", kind, 1);
    setenv("NO_COLOR", no_colour, 1);
    capture_start();
    dup2(inner, STDOUT_FILENO);
    print_coloured(COLOUR_BAD, "lost");
    capture_end();
    struct phrase seen = {""};
    assert_int_equal(poll(&(struct pollfd){.fd = outer, .events = POLLIN}, 1, 60000), 1);
    assert_true(read(outer, seen.text, sizeof seen.text - 1) > 0);
    close(outer);
    close(inner);
    return seen;
}

TEST(colour_is_for_terminals_that_want_it)
{
    assert_string_equal(on_terminal("xterm", "").text, "\033[31mlost\033[0m");
    assert_string_equal(on_terminal("xterm", "1").text, "lost");
    assert_string_equal(on_terminal("dumb", "").text, "lost");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_line_up_by_characters_and_no_line_ends_in_spaces),
        cmocka_unit_test(a_cell_cannot_start_a_line_or_move_the_cursor),
        cmocka_unit_test(colour_is_for_terminals_that_want_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
