#include "common/base/quantity.h"
#include "tests/support/test.h"

static struct error err;

static uint64_t parsed(parse_fn *parse, const char *text)
{
    uint64_t value = 0;
    assert_works(parse(text, &value, &err));
    return value;
}

static double share(const char *text)
{
    double value = -1;
    assert_works(parse_share(text, &value, &err));
    return value;
}

#define assert_refused(parse, input, part) assert_fails(parse(input, (uint64_t[NAME_SIZE]){0}, &err), part)

TEST(cpu_is_cores_or_millicores)
{
    assert_int_equal(parsed(parse_cpu, "8"), 8000);
    assert_int_equal(parsed(parse_cpu, "0.5"), 500);
    assert_int_equal(parsed(parse_cpu, ".5"), 500);
    assert_int_equal(parsed(parse_cpu, "500m"), 500);
    assert_int_equal(parsed(parse_cpu, "0"), 0);
    assert_refused(parse_cpu, "-1", "'-1' is negative");
    assert_refused(parse_cpu, "500M", "write it like 8, 0.5 or 500m");
}

TEST(bytes_are_binary_with_an_i_and_decimal_without)
{
    assert_int_equal(parsed(parse_bytes, "16Gi"), 17179869184);
    assert_int_equal(parsed(parse_bytes, "16GiB"), 17179869184);
    assert_int_equal(parsed(parse_bytes, "16 gib"), 17179869184);
    assert_int_equal(parsed(parse_bytes, "16G"), 16000000000);
    assert_int_equal(parsed(parse_bytes, "16GB"), 16000000000);
    assert_int_equal(parsed(parse_bytes, "1.5Gi"), 1610612736);
    assert_int_equal(parsed(parse_bytes, "500M"), 500000000);
    assert_int_equal(parsed(parse_bytes, "2Ki"), 2048);
    assert_int_equal(parsed(parse_bytes, "3T"), 3000000000000);
    assert_int_equal(parsed(parse_bytes, "16B"), 16);
    assert_int_equal(parsed(parse_bytes, "0"), 0);
}

TEST(bytes_without_a_likely_unit_suggest_one)
{
    assert_refused(parse_bytes, "16", "did you mean 16Gi or 16Mi?");
    assert_refused(parse_bytes, "500m", "did you mean 500Mi?");
    assert_refused(parse_bytes, "1Gbit", "not an amount of bytes");
}

TEST(a_rate_is_in_bits)
{
    assert_int_equal(parsed(parse_bitrate, "1Gbit"), 1000000000);
    assert_int_equal(parsed(parse_bitrate, "2.5Gbit/s"), 2500000000);
    assert_int_equal(parsed(parse_bitrate, "100Mbps"), 100000000);
    assert_int_equal(parsed(parse_bitrate, "0"), 0);
    assert_refused(parse_bitrate, "1GB", "1Gbit or 100Mbit");
    assert_refused(parse_bitrate, "100MBps", "bits a second");
    assert_refused(parse_bitrate, "1000", "bits a second");
}

TEST(a_duration_goes_from_large_units_to_small)
{
    assert_int_equal(parsed(parse_duration, "90s"), 90000);
    assert_int_equal(parsed(parse_duration, "4h"), 14400000);
    assert_int_equal(parsed(parse_duration, "1h30m"), 5400000);
    assert_int_equal(parsed(parse_duration, "1.5h"), 5400000);
    assert_int_equal(parsed(parse_duration, "7d"), 604800000);
    assert_int_equal(parsed(parse_duration, "1d 1h 1m 1s 1ms"), 90061001);
    assert_int_equal(parsed(parse_duration, "0"), 0);
    assert_refused(parse_duration, "90", "did you mean 90s, 90m or 90h?");
    assert_refused(parse_duration, "30m1h", "not a duration");
    assert_refused(parse_duration, "1h1h", "not a duration");
    assert_refused(parse_duration, "1h30", "not a duration");
    assert_refused(parse_period, "0s", "more than zero");
}

TEST(a_share_is_a_percentage_or_a_fraction)
{
    assert_true(share("95%") == 0.95 && share("0.95") == 0.95);
    assert_true(share("99.99%") == 0.9999);
    assert_true(share("100%") == 1 && share("1") == 1 && share("0") == 0);
    assert_refused(parse_share, "95", "did you mean 95%?");
    assert_refused(parse_share, "100.0001%", "more than 100%");
    assert_refused(parse_share, "101", "more than 100%");
}

TEST(what_is_asked_for_rounds_up_but_only_if_it_must)
{
    assert_int_equal(parsed(parse_cpu, "0.0001"), 1);
    assert_int_equal(parsed(parse_cpu, "1.0001"), 1001);
    assert_int_equal(parsed(parse_cpu, "2.007"), 2007); /* As doubles, 2.007 * 1000 is a little more. */
    assert_int_equal(parsed(parse_bytes, "0.1Ki"), 103);
    assert_int_equal(parsed(parse_bitrate, "0.5bit"), 1);
    assert_int_equal(parsed(parse_duration, "0.0001s"), 1);
    assert_true(share("0.9500001") == 0.950001);
}

TEST(too_much_is_refused_and_never_wraps)
{
    assert_int_equal(parsed(parse_bytes, "8Pi"), QUANTITY_MAX);
    assert_refused(parse_bytes, "9007199254740993B", "too large");
    assert_refused(parse_bytes, "16384Pi", "too large"); /* Exactly 2^64. */
    assert_refused(parse_cpu, "999999999999999999", "too large");
    assert_refused(parse_cpu, "18446744073709551617", "not an amount of CPU");
    assert_int_equal(parsed(parse_duration, "3650d"), 3650 * DAY_MS);
    assert_refused(parse_duration, "3650d1ms", "over ten years");
    assert_int_equal(parsed(parse_u64, "18446744073709551615"), UINT64_MAX);
    assert_refused(parse_u64, "18446744073709551616", "too large");
    assert_refused(parse_whole, "2147483648", "too large");
    assert_refused(parse_count, "0", "at least 1");
}

TEST(no_parser_takes_what_only_strtod_would)
{
    parse_fn *const parsers[] = {parse_cpu,      parse_bytes, parse_bitrate,
                                 parse_duration, parse_share, parse_u64};
    const char *const texts[] = {"", ".", "nan", "inf", "1e0", "0x1", "+1", "-0", "1,5", "1.2.3", " 1"};
    for (size_t p = 0; p < LENGTH(parsers); p++)
        for (size_t t = 0; t < LENGTH(texts); t++)
            assert_refused(parsers[p], texts[t], phrase_of("'%s' is ", texts[t]).text);
}

TEST(truth_has_three_spellings)
{
    const char *const words[][2] = {{"false", "true"}, {"No", "YES"}, {"off", "on"}};
    for (size_t i = 0; i < 2 * LENGTH(words); i++) {
        bool value = i % 2 == 0;
        assert_works(parse_bool(words[i / 2][i % 2], &value, &err));
        assert_int_equal(value, i % 2);
    }
    assert_refused(parse_bool, "1", "neither true nor false");
}

TEST(what_is_shown_is_cut_and_never_rounded_up)
{
    assert_string_equal(format_cpu(8000).text, "8");
    assert_string_equal(format_cpu(6259).text, "6.25");
    assert_string_equal(format_cpu(5).text, "0.005");
    assert_string_equal(format_bytes(0).text, "0 B");
    assert_string_equal(format_bytes(3 * GIB / 2).text, "1.5 GiB");
    assert_string_equal(format_bytes(GIB - 1).text, "1023.9 MiB");
    assert_string_equal(format_bytes(UINT64_MAX).text, "16383.9 PiB");
    assert_string_equal(format_bitrate(9999999999).text, "9.99 Gbit");
    assert_string_equal(format_duration(5459999).text, "1h30m");
    assert_string_equal(format_duration(DAY_MS + MINUTE_MS).text, "1d");
    assert_string_equal(format_duration(1999).text, "1s");
    assert_string_equal(format_duration(250).text, "250ms");
    assert_string_equal(format_duration(-5).text, "0s");
    assert_string_equal(format_share(0.995).text, "99.5%");
}

TEST(a_duration_may_be_spelled_as_slurm_pbs_and_people_do)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {
        {"1-00:00:00", 86400}, {"01:30:00", 5400},    {"100:00:05", 360005},     {"2-12", 216000},
        {"1-2:03", 93780},     {"1:02:03:04", 93784}, {"00:90:00", 5400},        {"90min", 5400},
        {"2hours", 7200},      {"2 Hours", 7200},     {"1 hr 30 mins", 5400},    {"2w", 1209600},
        {"4H", 14400},         {"45sec", 45},         {"1 day, 2:03:04", 93784}, {"1.5 days", 129600},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_int_equal(parsed(parse_duration, cases[i].text), cases[i].seconds * 1000);
    assert_int_equal(parsed(parse_duration, "0:00:01.25"), 1250);
    assert_refused(parse_duration, "1:30", "could be hours and minutes, or minutes and seconds");
    assert_refused(parse_duration, "1d 1:30", "could be hours and minutes");
    static const char *const bad[] = {"1M",     "1 month", "1:2:3:4:5", "1:2-3",      "2026-01-31",
                                      "1:30:",  "1-",      "1.5:00:00", "1h 1:00:00", "1,5h",
                                      "1:2:3h", "1x2",     "1d5"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_refused(parse_duration, bad[i], "not a duration");
    assert_refused(parse_duration, "9999-00:00:00", "over ten years");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_is_cores_or_millicores),
        cmocka_unit_test(bytes_are_binary_with_an_i_and_decimal_without),
        cmocka_unit_test(bytes_without_a_likely_unit_suggest_one),
        cmocka_unit_test(a_rate_is_in_bits),
        cmocka_unit_test(a_duration_goes_from_large_units_to_small),
        cmocka_unit_test(a_share_is_a_percentage_or_a_fraction),
        cmocka_unit_test(what_is_asked_for_rounds_up_but_only_if_it_must),
        cmocka_unit_test(too_much_is_refused_and_never_wraps),
        cmocka_unit_test(no_parser_takes_what_only_strtod_would),
        cmocka_unit_test(truth_has_three_spellings),
        cmocka_unit_test(what_is_shown_is_cut_and_never_rounded_up),
        cmocka_unit_test(a_duration_may_be_spelled_as_slurm_pbs_and_people_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
