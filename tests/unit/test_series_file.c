/* Time series as people save them. */
#include "common/api/host/series_file.h"
#include "tests/support/scratch.h"

#define NOON 1769860800 /* 2026-01-31 12:00 UTC */

static struct error err;

static int read_text(const char *text, const char *column, struct readings *r)
{
    scratch_put("s.csv", "%s", text);
    return series_file_read("s.csv", NULL, column, r, &err);
}

TEST(many_spellings_give_one_series)
{
    static const char *const texts[] = {
        "time,value\n1769860620,1.5\n1769860680,2\n1769860800,4\n",
        "1769860620000,1.5\n1769860680000,2\n1769860740000,\n1769860800000,4\n",
        "1769860800,4\n1769860620,1.5\n1769860680,2\n1769860620,1.5\n",
        "1769860620.4,1\n1769860620.4,2\n1769860679.8,2\n1769860740,NaN\n1769860800,4\n1769860860,NA\n",
        "load,when\n1.5,2026-01-31T11:57:00Z\n2,2026-01-31T12:58:00+01:00\n4,2026-01-31T07:00:00.000-0500\n",
        "Zeit;Last\r\n31.01.2026 11:57;1,5\r\n31.01.2026 11:58;2\r\n31.01.2026 12:00;4\r\n",
        "Load\nExported,2026-02-01\n\nt,v\n2026/01/31 11:57,1.5\n2026/01/31 11:58,2\n2026/01/31 12:00,4\n",
        "date\ttime\tcpu\n1/31/2026\t11:57 AM\t1.5%\n1/31/2026\t11:58 AM\t2%\n1/31/2026\t12:00 PM\t4%\n",
        ",ts,host,y\n0,1769860620,n1,1.5\n1,1769860680,n1,2\n,ts,host,y\n2,1769860800,n1,4\n",
        "when,cpu\n,(cores)\n46053.497917,1.5\n46053.498611,2\n46053.5,4\n",
        "202601311157,1.5\n202601311158,2\n202601311200,4\n",
        "20260131115700,1.5\n20260131115800,2\n20260131120000,4\n",
        "20260131T115700Z,1.5\n20260131T125800+0100,2\n20260131T120000Z,4\n",
        "31.01.26 11:57;1500 ms\n31.01.26 11:58;2 s\n31.01.26 12:00;4 s\n",
        ",0\n1769860620,1.5\n1769860680,2\n1769860800,4\n",
        "# t,v\n\"31 Jan 2026 11:57\",\"1.5\"\n# a pause\n31 Jan 2026 11:58,2\n31 Jan 2026 12:00 UTC,4e0\n",
    };
    for (size_t i = 0; i < LENGTH(texts); i++) {
        struct readings r;
        require(read_text(texts[i], NULL, &r) == 0, "%zu: %s", i, err.text);
        require(r.n == 4 && r.dated && r.step_s == 60 && r.last_s == NOON, "%zu: %zu steps of %g", i, r.n,
                r.step_s);
        require(r.values[0] == 1.5 && r.values[1] == 2 && isnan(r.values[2]) && r.values[3] == 4,
                "%zu differs", i);
        readings_free(&r);
    }
}

TEST(months_packed_dates_and_bare_values_have_no_gaps)
{
    static const char *const texts[] = {"month,n\n2026-01,1\n2026-02,2\n2026-03,3\n2026-04,4\n",
                                        "20260130,1\n20260131,2\n20260201,3\n20260202,4\n",
                                        "cpu\n1\n2\n3\n4\n", "1\n2\n3\n4\n", "0,1\n0.25,2\n0.5,3\n0.75,4\n"};
    for (size_t i = 0; i < LENGTH(texts); i++) {
        struct readings r;
        require(read_text(texts[i], NULL, &r) == 0, "%zu: %s", i, err.text);
        require(r.n == 4 && r.dated == (i < 2), "%zu has %zu", i, r.n);
        assert_memory_equal(r.values, ((double[]){1, 2, 3, 4}), 4 * sizeof(double));
        readings_free(&r);
    }
}

TEST(what_is_unclear_is_named)
{
    static const char *const cases[][2] = {
        {"", "the file is empty"},
        {"time,value\n", "no row with a time and a value"},
        {"time,cpu,mem\n0,1,2\n60,1,2\n", "name one with --column; the columns are time, cpu, mem"},
        {"time,value\n0,1\n60,high\n", "s.csv:3: value: 'high' is not a number"},
        {"time;value\n0;950\n60;1,050\n", "s.csv:3: value: '1,050' has a comma that could mark"},
        {"time,value\n0,1 GiB\n60,950\n",
         "s.csv:3: value: '950' is a plain number, but the one on line 2 is in bytes"},
        {"time,value\n0,1\n60,500m\n", "'500m' is not a number"},
        {"load\n12,5\n14,25\n13,75\n", "or single numbers with a comma"},
        {"10 120\n20 130\n", "'10 120' is not a number"},
        {"26/03/10,1\n26/03/11,2\n26/03/12,3\n", "the year could come first or last"},
        {"260310,1\n260311,2\n260312,3\n", "the year could come first or last"},
        {"202610,1\n202611,2\n202612,3\n202613,4\n", "s.csv:4: time: '202613' is not a date"},
        {"time,value\n0,1\n60,1e99\n", "s.csv:3: a number is beyond"},
        {"time,value\n0,1\n60\n120,3\n", "s.csv:3: the row has 1 cell"},
        {"time,value\nsoon,1\n60,2\n120,3\n", "s.csv:2: this row looks like data"},
        {"time,value\nMonday,1\nTuesday,2\n", "write times as"},
        {"01/02/2026,1\n02/02/2026,2\n", "either the day or the month"},
        {"2026-02-28,1\n2026-02-30,2\n2026-03-01,3\n", "s.csv:2: time: '2026-02-30' is not a date"},
        {"t,v\n0,1\n0,2\n60,3\n60,4\n", "keep one series in the file"},
        {"0,1\n60,2\n120,3\n1769860800,4\n", "between the times on lines 3 and 4"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct readings r;
        require(read_text(cases[i][0], NULL, &r) < 0, "%zu was read", i);
        assert_contains(err.text, cases[i][1]);
    }
}

TEST(a_column_can_be_named_and_steps_made_longer)
{
    struct readings r;
    const char *text = "time,cpu,Mem\n0,0,1\n60,0,2\n120,0,4\n180,0,\n240,0,8\n";
    assert_fails(read_text(text, "disk", &r), "there is no column 'disk'");
    assert_works(read_text(text, "mem", &r));
    assert_string_equal(r.name, "Mem");
    assert_fails(readings_coarsen(&r, 90 * SECOND_MS, &err), "no multiple");
    assert_works(readings_coarsen(&r, 2 * MINUTE_MS, &err));
    assert_int_equal(r.n, 3);
    assert_memory_equal(r.values, ((double[]){1, 3, 8}), 3 * sizeof(double));
    assert_near(readings_time(&r, r.n), 300, 0);
    readings_free(&r);
}

TEST(short_dates_and_times_of_day_keep_their_step)
{
    static const struct {
        const char *text, *last;
        double step_s;
    } cases[] = {
        {"202511,1\n202512,2\n202601,3\n202602,4\n", "2026-02-01", 0},
        {"2025.11,1\n2025.12,2\n2026.01,3\n2026.02,4\n", "2026-02-01", 0},
        {"2026031022,1\n2026031023,2\n2026031100,3\n2026031101,4\n", "2026-03-11 01:00", 3600},
        {"26/03/30,1\n26/03/31,2\n26/04/01,3\n26/04/02,4\n", "2026-04-02", 86400},
        {"13/03/26,1\n14/03/26,2\n15/03/26,3\n16/03/26,4\n", "2026-03-16", 86400},
        {"30032026,1\n31032026,2\n01042026,3\n02042026,4\n", "2026-04-02", 86400},
        {"23:58,1\n23:59,2\n00:00,3\n00:01,4\n", "86460", 60},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct readings r;
        require(read_text(cases[i].text, NULL, &r) == 0, "%zu: %s", i, err.text);
        assert_string_equal(readings_time_shown(&r, r.n - 1).text, cases[i].last);
        require(r.n == 4 && (cases[i].step_s ? r.step_s == cases[i].step_s : r.months == 1), "%zu", i);
        assert_memory_equal(r.values, ((double[]){1, 2, 3, 4}), 4 * sizeof(double));
        readings_free(&r);
    }
}

TEST(formatted_values_are_read_in_their_base_unit)
{
    static const struct {
        const char *text, *unit;
        double values[3];
    } cases[] = {
        {"Time,used\n0,980 MiB\n60,1.25 GiB\n120,0\n", "bytes", {980.0 * MIB, 1.25 * GIB, 0}},
        {"Time,in\n0,800 kb/s\n60,1.5 Mb/s\n120,2Gbps\n", "bit/s", {8e5, 1.5e6, 2e9}},
        {"Time,hits\n0,950\n60,1.5 K\n120,2 Mil\n", "", {950, 1500, 2e6}},
        {"Time,hits\n0,950 req/s\n60,1.5K req/s\n120,2 req/s\n", "per second", {950, 1500, 2}},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct readings r;
        require(read_text(cases[i].text, NULL, &r) == 0, "%zu: %s", i, err.text);
        assert_string_equal(r.unit, cases[i].unit);
        assert_int_equal(r.n, 3);
        assert_memory_equal(r.values, cases[i].values, sizeof cases[i].values);
        readings_free(&r);
    }
}

#define SADF_HEADER "# hostname;interval;timestamp;CPU;%user;%idle\n"

TEST(a_reboot_in_sadf_is_a_gap)
{
    struct readings r;
    assert_works(read_text("n1;-1;2026-01-31 11:55:30 UTC;LINUX-RESTART\t(8 CPU)\n" SADF_HEADER
                           "n1;60;2026-01-31 11:57:00 UTC;-1;1.50;98.50\n"
                           "n1;-1;2026-01-31 11:57:10 UTC;COM a new kernel\n"
                           "n1;60;2026-01-31 11:58:00 UTC;-1;2.00;98.00\n"
                           "n1;-1;2026-01-31 11:58:41 UTC;LINUX-RESTART\t(8 CPU)\n" SADF_HEADER
                           "n1;60;2026-01-31 12:00:00 UTC;-1;4.00;96.00\n",
                           "%user", &r));
    assert_true(r.n == 4 && r.last_s == NOON);
    assert_true(r.values[0] == 1.5 && r.values[1] == 2 && isnan(r.values[2]) && r.values[3] == 4);
    readings_free(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(many_spellings_give_one_series),
        scratch_test(months_packed_dates_and_bare_values_have_no_gaps),
        scratch_test(what_is_unclear_is_named),
        scratch_test(a_column_can_be_named_and_steps_made_longer),
        scratch_test(short_dates_and_times_of_day_keep_their_step),
        scratch_test(formatted_values_are_read_in_their_base_unit),
        scratch_test(a_reboot_in_sadf_is_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
