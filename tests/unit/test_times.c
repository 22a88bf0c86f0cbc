/* Times that people type, and opening hours, in a zone whose clocks change. */
#include "cnagent/owner/hours.h"
#include "common/os/times.h"
#include "tests/support/test.h"

/* Central Europe, without the zone files. In 2027 its clocks change on 28 March and 31 October. */
static int set_zone(void **state)
{
    (void)state;
    return setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
}

static time_t utc(const char *text)
{
    struct tm t = {0};
    require(strptime(text, "%Y-%m-%d %H:%M", &t), "%s", text);
    return timegm(&t);
}

TEST(a_time_is_read_in_the_local_zone_unless_it_has_its_own)
{
    static const char *const cases[][3] = {
        {"2027-01-04 12:00", "22:00", "2027-01-04 21:00"},
        {"2027-01-04 12:00", "9:30", "2027-01-05 08:30"},
        {"2027-01-31 23:30", "00:15", "2027-02-01 23:15"},
        {"2027-01-04 12:00", "+6h", "2027-01-04 18:00"},
        {"2027-01-04 12:00", "+3600s", "2027-01-04 13:00"},
        {"2027-01-04 12:00", "now", "2027-01-04 12:00"},
        {"2027-01-04 12:00", "2027-01-04T22:00", "2027-01-04 21:00"},
        {"2027-01-04 12:00", "2027-07-04 22:00:00", "2027-07-04 20:00"},
        {"2027-01-04 12:00", "2027-01-06", "2027-01-05 23:00"},
        {"2027-01-04 12:00", "2027-01-04T22:00:00.000Z", "2027-01-04 22:00"},
        {"2027-01-04 12:00", "2027-01-04T22:00-05:30", "2027-01-05 03:30"},
        {"2027-01-04 12:00", "01:00+12:00", "2027-01-04 13:00"},
        {"2027-03-27 21:00", "08:00", "2027-03-28 06:00"},
        {"2027-03-27 21:00", "02:30", "2027-03-29 00:30"},
        {"2027-10-30 21:00", "02:30", "2027-10-31 00:30"},
        {"2027-10-31 00:45", "02:30", "2027-10-31 01:30"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct error err;
        int64_t wall_ms;
        assert_works(time_read(cases[i][1], utc(cases[i][0]) * SECOND_MS, &wall_ms, &err));
        require(wall_ms == utc(cases[i][2]) * SECOND_MS, "%s is %s", cases[i][1],
                format_time(wall_ms, 0).text);
    }
}

TEST(a_time_that_is_none_or_has_passed_is_refused)
{
    static const char *const cases[][2] = {
        {"", "not a time"},
        {"6h", "not a time"},
        {"22", "not a time"},
        {"22:5", "not a time"},
        {"25:00", "not a time"},
        {"10:00pm", "not a time"},
        {"2027-01-04T", "not a time"},
        {"2027-02-30T10:00", "there is no"},
        {"2027-03-28T02:30", "clocks skip"},
        {"2027-01-04T12:59", "has passed"},
        {"9999-01-01T00:00", "ten years"},
        {"+-5m", "-5m"},
    };
    struct error err;
    int64_t wall_ms;
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_fails(time_read(cases[i][0], utc("2027-01-04 12:00") * SECOND_MS, &wall_ms, &err),
                     cases[i][1]);
    assert_fails(parse_zoned_time("22:00", &wall_ms, &err), "no time zone");
    assert_works(parse_zoned_time("22:00Z", &wall_ms, &err));
    assert_works(parse_zoned_time("+1h", &wall_ms, &err));
}

TEST(a_time_is_shown_with_as_much_of_its_date_as_it_needs)
{
    int64_t now_ms = utc("2027-01-04 12:00") * SECOND_MS;
    assert_string_equal(format_time(now_ms + HOUR_MS, now_ms).text, "14:00");
    assert_string_equal(format_time(now_ms + DAY_MS, now_ms).text, "Tue 13:00");
    assert_string_equal(format_time(now_ms + 7 * DAY_MS, now_ms).text, "2027-01-11 13:00");
}

TEST(opening_hours_follow_the_clock_on_the_wall)
{
    static const struct {
        const char *hours[2], *now;
        bool open;
        const char *changes;
    } cases[] = {
        {{"Mon-Fri 18:00-08:00", "Sat,Sun"}, "2027-01-04 12:00", false, "2027-01-04 17:00"},
        {{"Mon-Fri 18:00-08:00", "Sat,Sun"}, "2027-01-04 17:00", true, "2027-01-05 07:00"},
        {{"Mon-Fri 18:00-08:00", "Sat,Sun"}, "2027-01-08 20:00", true, "2027-01-10 23:00"},
        {{"18:00-08:00", "saturday - sunday"}, "2027-01-08 20:00", true, "2027-01-11 07:00"},
        {{"Fri-Mon 12:07-24:00"}, "2027-01-05 12:00", false, "2027-01-08 11:07"},
        {{"22:00-06:00"}, "2027-03-27 22:00", true, "2027-03-28 04:00"},
        {{"22:00-06:00"}, "2027-10-30 22:00", true, "2027-10-31 05:00"},
        {{"22:00-02:30"}, "2027-03-27 22:00", true, "2027-03-28 01:00"},
        {{"02:10-02:50"}, "2027-03-27 22:00", false, "2027-03-29 00:10"},
        {{"02:10-02:50"}, "2027-10-31 00:55", false, "2027-10-31 01:10"},
        {{"Sun-Sat"}, "2027-01-04 12:00", true, NULL},
        {{NULL}, "2027-01-04 12:00", true, NULL},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct opening_hours hours[2];
        struct error err;
        size_t n = 0;
        for (; n < LENGTH(hours) && cases[i].hours[n]; n++)
            assert_works(parse_opening_hours(cases[i].hours[n], &hours[n], &err));
        struct hours_outlook look = hours_look(hours, n, utc(cases[i].now) + 7);
        require(look.open == cases[i].open &&
                    look.changes_s == (cases[i].changes ? utc(cases[i].changes) : 0),
                "case %zu changes at %s", i, format_time(look.changes_s * SECOND_MS, 0).text);
    }
}

TEST(hours_that_are_unclear_are_refused)
{
    static const char *const bad[] = {"",           "Mo",        "Mon-",        "Mon,",
                                      "18:00",      "18-8",      "18:00-25:00", "24:00-08:00",
                                      "18:00-08:0", "Mon 9:00-", "weekdays",    "9:00-5:00pm"};
    struct opening_hours hours;
    struct error err;
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_fails(parse_opening_hours(bad[i], &hours, &err), "is not like");
    assert_fails(parse_opening_hours("08:00-08:00", &hours, &err), "ends as it starts");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_is_read_in_the_local_zone_unless_it_has_its_own),
        cmocka_unit_test(a_time_that_is_none_or_has_passed_is_refused),
        cmocka_unit_test(a_time_is_shown_with_as_much_of_its_date_as_it_needs),
        cmocka_unit_test(opening_hours_follow_the_clock_on_the_wall),
        cmocka_unit_test(hours_that_are_unclear_are_refused),
    };
    return cmocka_run_group_tests(tests, set_zone, NULL);
}
