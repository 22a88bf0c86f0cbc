#include "common/os/args.h"
#include "tests/support/capture.h"
#include "tests/support/test.h"

#define PARSE(...) parse((char *[]){"go", __VA_ARGS__, NULL})
#define DISPATCH(...) dispatch((char *[]){"tool", __VA_ARGS__})

static const struct usage usage = {"tool go", "Goes.", "  tool go n1\n"};
static struct captured printed;
static int status;

static struct given {
    const char *host, *note;
    uint64_t cpu;
    int64_t for_ms;
    bool all;
    struct phrase tags;
} given;

static int add_tag(const char *text, void *out, struct error *err)
{
    (void)err;
    struct phrase *tags = out;
    *tags = phrase_of("%s[%s]", tags->text, text);
    return 0;
}

static int count(char **argv)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    return argc;
}

static bool parse(char **argv)
{
    static const struct option shared[] = {
        {"--cpu", "N", parse_cpu, &given.cpu, .help = "Cores"},
        {"--for", "TIME", parse_period, &given.for_ms, "How long", .fallback = "1h"},
        {0},
    };
    static const struct option options[] = {
        {"HOST", NULL, parse_text, &given.host, "Where", .required = true},
        {"NOTE", NULL, parse_text, &given.note, .help = "Why"},
        {.more = shared},
        {"--tag", "T", add_tag, &given.tags, "A tag", .repeats = true},
        {"--all", .out = &given.all, .help = "Everything"},
        {0},
    };
    given = (struct given){0};
    capture_start();
    bool go_on = args_parse(&usage, options, count(argv), argv, &status);
    printed = capture_end();
    return go_on;
}

static void assert_misuse(bool go_on, const char *cause)
{
    assert_false(go_on);
    assert_int_equal(status, STATUS_USAGE);
    assert_contains(printed.err, cause);
    assert_contains(printed.err, "Try 'tool go --help'.");
    assert_string_equal(printed.out, "");
}

TEST(options_and_operands_mix_in_any_order)
{
    assert_true(PARSE("--cpu=0.5", "n1", "--tag", "a=b", "--all", "why", "--tag=c=d"));
    assert_string_equal(given.host, "n1");
    assert_string_equal(given.note, "why");
    assert_string_equal(given.tags.text, "[a=b][c=d]");
    assert_int_equal(given.cpu, 500);
    assert_int_equal(given.for_ms, HOUR_MS);
    assert_true(given.all);
    assert_true(PARSE("n1", "--for", "2s"));
    assert_int_equal(given.for_ms, 2000);
    assert_false(given.all);
}

TEST(two_dashes_end_the_options)
{
    assert_true(PARSE("-", "--", "--help"));
    assert_string_equal(given.host, "-");
    assert_string_equal(given.note, "--help");
}

TEST(misuse_names_its_cause)
{
    assert_misuse(PARSE("--all"), "HOST is missing");
    assert_misuse(PARSE("n1", "why", "more"), "unexpected argument 'more'");
    assert_misuse(PARSE("n1", "--cpu"), "--cpu needs a value: --cpu N");
    assert_misuse(PARSE("n1", "--cpu", "--all"), "--cpu needs a value");
    assert_misuse(PARSE("n1", "--cpu", "-1"), "--cpu: '-1' is negative");
    assert_misuse(PARSE("n1", "--cpu=1", "--cpu=2"), "--cpu is given twice");
    assert_misuse(PARSE("n1", "--all=no"), "--all takes no value");
    assert_misuse(PARSE("n1", "--cpus=1"), "unknown option '--cpus'; did you mean '--cpu'?");
    assert_misuse(PARSE("n1", "--\x1b[2J"), "'--?[2J'");
}

TEST(help_comes_from_the_table_and_wins_over_misuse)
{
    assert_false(PARSE("--wrong", "-h"));
    assert_int_equal(status, STATUS_DONE);
    assert_string_equal(printed.out, "Usage: tool go HOST [NOTE] [options]\n\nGoes.\n\n"
                                     "  HOST        Where\n"
                                     "  NOTE        Why\n"
                                     "  --cpu N     Cores\n"
                                     "  --for TIME  How long (default 1h)\n"
                                     "  --tag T     A tag\n"
                                     "  --all       Everything\n"
                                     "\nExamples:\n  tool go n1\n");
}

static int run_match(int argc, char **argv)
{
    return complain(STATUS_REFUSED, "%d from %s to %s", argc, argv[0], argv[argc - 1]);
}

static int dispatch(char **argv)
{
    static const struct command commands[] = {{"match", run_match, "Finds"}, {0}};
    capture_start();
    int result = args_dispatch(&(struct usage){"tool", "Does.", NULL}, commands, count(argv), argv);
    printed = capture_end();
    return result;
}

TEST(a_command_gets_its_own_arguments_and_gives_the_status)
{
    assert_int_equal(DISPATCH("match", "a", "b", NULL), STATUS_REFUSED);
    assert_string_equal(printed.err, "test_args: 3 from match to b\n");
    DISPATCH("help", "match", NULL);
    assert_contains(printed.err, "2 from match to --help");
    assert_int_equal(DISPATCH("mtach", NULL), STATUS_USAGE);
    assert_contains(printed.err, "unknown command 'mtach'; did you mean 'match'?");
}

TEST(the_list_of_commands_is_output_only_when_asked_for)
{
    assert_int_equal(DISPATCH("--help", NULL), STATUS_DONE);
    assert_contains(printed.out, "  match      Finds\n");
    assert_int_equal(DISPATCH(NULL), STATUS_USAGE);
    assert_contains(printed.err, "  match      Finds\n");
    assert_string_equal(printed.out, "");
    assert_int_equal(DISPATCH("--version", NULL), STATUS_DONE);
    assert_string_equal(printed.out, "tool " OGIVE_VERSION "\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_operands_mix_in_any_order),
        cmocka_unit_test(two_dashes_end_the_options),
        cmocka_unit_test(misuse_names_its_cause),
        cmocka_unit_test(help_comes_from_the_table_and_wins_over_misuse),
        cmocka_unit_test(a_command_gets_its_own_arguments_and_gives_the_status),
        cmocka_unit_test(the_list_of_commands_is_output_only_when_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
