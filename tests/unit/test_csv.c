#include <stdio.h>

#include "common/base/buf.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/os/csv.h"
#include "common/os/decimal.h"
#include "tests/support/scratch.h"

static struct error err;

enum { NAME, FREE_GIB, NOTE };
static const struct csv_column columns[] = {
    {"name", true, CSV_WORDS}, {"free_gib", true, .unit = "GiB"}, {"note", .kind = CSV_ARGUMENTS}, {0}};

static int take(struct csv_row *row, void *context, struct error *e)
{
    struct phrase *seen = context;
    double value = -1;
    if (*csv_text(row, FREE_GIB) && csv_number(row, FREE_GIB, &value, e) < 0)
        return -1;
    *seen = phrase_of("%s%s=%g%s ", seen->text, csv_text(row, NAME), value, csv_text(row, NOTE));
    return 0;
}

/* The rows as "name=number note", or the error. */
static struct phrase rows_of(const char *text)
{
    struct phrase seen = {""};
    scratch_put("t.csv", "%s", text);
    return csv_read("t.csv", columns, take, &seen, &err) < 0 ? phrase_of("%s", err.text) : seen;
}

TEST(every_way_of_saving_a_table_reads_the_same)
{
    static const char *const forms[] = {
        "name,free_gib\na,1.5\nb,2000\n",
        "name,free_gib\na,1.5\nb,2000",
        "\xef\xbb\xbfname,free_gib\r\na,1.5\r\nb,2000\r\n",
        "name,free_gib\ra,1.5\rb,2000\r",
        "name;free_gib\na;1.5\nb;2000\n",
        "name;free_gib\na;1,5\nb;2000\n",
        "name;free_gib\na;1,500\nb;2000,0\n",
        "name;free_gib\na;1,5\nb;2.000,00\n",
        "name,free_gib\na,1.500\nb,\"2,000.0\"\n",
        "```csv\nname,free_gib\na,1.5\nb,2000\n```\n",
        "name,free_gib\na,1.5\nb,2 000\n",
        "name,free_gib\na,1.5\nb,2\u202f000\n",
        "name,free_gib\na,1.5\nb,2'000\n",
        "name,free_gib (GiB)\na,1536 MiB\nb,2000GiB\n",
        "name,free_gib\n# 19\" racks, \"old\na,1.5\n# \"new\", \"a\"b\nb,2000\n",
        "name\tfree_gib\na\t1,5\nb\t2E+03\n",
        "name,free_gib\na,\"1,5\"\nb,+2000\n",
        "sep=:\nname:free_gib\na:1.5\nb:2000\n",
        "\"sep=;\"\nname;free_gib\na;1.5\nb;2000\n",
        "\n\nname,free_gib\n\na,1.5\n,\n  \nb,2000\n,,,\n",
        "Hosts, as of May; 19\" racks\nname\nExported 2024-05-01,\n\nname,free_gib\na,1.5\nb,2000\n",
        "# by a script\n# name,free_gib\na,1.5\n# gone,3\nb,2000\n",
        " name , free_gib \n \"a \" ,\t1.5\n\u00a0b,2000\u00a0\n",
        "Free GiB,NAME\n1.5,a\n2000,b\n",
        ",name,extra,free-gib,\n#0,a,\"x,\n\"\"y\"\"\",1.5,\n#1,b,,2000,\n",
        "name,free_gib,note\na,1.5\nb,2000,\n",
        "name,free_gib\na,1.5\n\xef\xbb\xbfname,free_gib\nb,2000\n",
    };
    for (size_t i = 0; i < LENGTH(forms); i++)
        assert_string_equal(rows_of(forms[i]).text, "a=1.5 b=2000 ");
}

TEST(an_empty_last_column_may_be_left_out)
{
    assert_string_equal(rows_of("name,free_gib\na\nb,\n").text, "a=-1 b=-1 ");
    assert_string_equal(rows_of("name,free_gib\n").text, "");
}

TEST(a_fault_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"", "t.csv:1: the file is empty"},
        {"a,1\nb,2\n", "t.csv:1: there is no header; expected name,free_gib"},
        {"\nname,free_gb\n", "t.csv:2: the header lacks the column 'free_gib'; it has name, free_gb"},
        {"name,free_gib,Name\n", "t.csv:1: the header has the column 'name' twice"},
        {"a,1\nname,free_gib\nb,2\n", "t.csv:1: this row looks like data"},
        {"name,free_gib\na,1,5\n", "t.csv:2: the row has 3 cells but the header has 2"},
        {"name,free_gib\na,1\nb", "t.csv:3: the row has 1 cell but"},
        {"name,free_gib\na\nb,1\n", "t.csv:2: the row has 1 cell but"},
        {"name,free_gib,note\r\n\r\na,1,\"x\r\ny\"\r\nb,lots,\r\n",
         "t.csv:5: free_gib: 'lots' is not a number"},
        {"sep=;\nname;free_gib\na;nan\n", "t.csv:3: free_gib: 'nan' is not"},
        {"name,free_gib\na,1e999\n", "'1e999' is not a number"},
        {"name,free_gib\na,0x10\n", "'0x10' is not a number"},
        {"name,free_gib\na,5%\n", "'5%' is not a number"},
        {"name,free_gib\n#REF!,#REF!\n", "t.csv:2: free_gib: '#REF!' is not"},
        {"name,free_gib\na,\"1\nb,2\n", "t.csv:2: a quotation mark is never closed"},
        {"name,free_gib\na\"b,1\n", "t.csv:2: a quotation mark is out of place"},
        {"name,free_gib\n\"a\" b,1\n", "t.csv:2: a quotation mark is out of place"},
        {"name,free_gib\na,5 s\n", "'5 s' is not a number of GiB"},
        {"name,free_gib,notes\na,1,x\n",
         "t.csv:1: the column 'notes' would not be read; did you mean 'note'?"},
        {"note,name,free_gib\n# x,a,1\n", "t.csv:2: this row could be a comment or data"},
        {"name;free_gib\na;950\nb;1,050\n",
         "t.csv:3: free_gib: '1,050' has a comma that could mark decimals or thousands"},
        {"name,free_gib\na,1.037\nb,950\n", "t.csv:2: free_gib: '1.037' has a point that could mark"},
        {"name;free_gib\na;1.037\nb;1.950\n", "'1.037' has a point that could mark"},
        {"name;free_gib\n\"a\";1,037\n\"b\";1,950\n", "'1,037' has a comma that could mark"},
        {"name;free_gib\na;1,5\nb;2.5\n", "'2.5' and '1,5' on line 2 have different decimal marks"},
        {"name,free_gib\na,2\nb,\"1,024\"\n",
         "t.csv:3: free_gib: '1,024' has a comma that could mark decimals or thousands"},
        {"name;free_gib\na;1,5\nb;1.024\n", "t.csv:3: free_gib: '1.024' has a point that could mark"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct phrase got = rows_of(cases[i][0]);
        assert_contains(got.text, cases[i][1]);
    }
}

TEST(a_matrix_needs_no_header)
{
    static const char *const forms[] = {
        "1,2.5,3\n4,5,-6\n",
        "1;2,5;3\r\n\r\n4;5;-6;\r\n",
        "1\t2.5\t3\n4\t5\t-6",
        "Counts for 2024\na,b,c\n1,2.5,3\n4,5,-6\n",
    };
    for (size_t i = 0; i < LENGTH(forms); i++) {
        struct csv_matrix m;
        scratch_put("m.csv", "%s", forms[i]);
        assert_works(csv_read_matrix("m.csv", &m, &err));
        assert_int_equal(m.n_rows, 2);
        assert_int_equal(m.n_columns, 3);
        assert_memory_equal(m.values, ((double[]){1, 2.5, 3, 4, 5, -6}), 6 * sizeof(double));
        assert_int_equal(m.lines[0], i == 3 ? 3 : 1);
        csv_matrix_free(&m);
    }
}

TEST(a_matrix_skips_no_row_that_holds_numbers)
{
    static const char *const cases[][2] = {
        {"1,x,3\n4,5,6\n", "m.csv:1: column 2: 'x' is not a number"},
        {"1,,3\n4,5,6\n", "m.csv:1: column 2 is empty"},
        {"1,2\n4,5,6\n", "m.csv:2: the row has 3 cells but the first row has 2"},
        {"1,2,3\n4,5\n", "m.csv:2: the row has 2 cells"},
        {"a,b\n", "no row of numbers"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct csv_matrix m;
        scratch_put("m.csv", "%s", cases[i][0]);
        assert_fails(csv_read_matrix("m.csv", &m, &err), cases[i][1]);
    }
}

TEST(decimals_round_exactly_as_strtod_does)
{
    struct rng rng = {7};
    for (int i = 0; i < 50000; i++) {
        double value = rng_normal(&rng) * pow(10, (double)rng_between(&rng, -3, 12));
        struct phrase text = phrase_of(i % 8 ? "%.*f" : "%.*e", (int)rng_below(&rng, 12), value);
        struct decimal d;
        const char *rest = decimal_scan(text.text, &d);
        require(rest && !*rest && d.value == strtod(text.text, NULL), "%s gave %.17g", text.text, d.value);
    }
}

TEST(other_numbers_settle_what_a_mark_means)
{
    static const char *const cases[][2] = {
        {"name;free_gib\na;1,050\nb;950\nc;1,050.5\n", "a=1050 b=950 c=1050.5 "},
        {"name;free_gib\na;1.050\nb;950\nc;1.000.000\n", "a=1050 b=950 c=1e+06 "},
        {"name;free_gib\na;1,050\nb;950\nc;0,125\n", "a=1.05 b=950 c=0.125 "},
        {"name;free_gib\na;1,050\nb;2,500\nc;0\n", "a=1.05 b=2.5 c=0 "},
        {"name,free_gib\n1.5,1.050\nb,\u22122.500\n", "1.5=1.05 b=-2.5 "},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_string_equal(rows_of(cases[i][0]).text, cases[i][1]);
}

TEST(words_are_kept_as_they_are)
{
    static const char *const cases[][2] = {
        {"name,free_gib,note\na,1,echo \"a b\"\nb,2,19\"\n", "a=1echo \"a b\" b=219\" "},
        {"name,free_gib,note\na,1,\" x\u00a0\"\nb,2, y \n", "a=1 x\u00a0 b=2y "},
        {"note,name,free_gib\n#ff0000,a,1\n# A remark, on colours\n\"# x\",b,2\n", "a=1#ff0000 b=2# x "},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_string_equal(rows_of(cases[i][0]).text, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_way_of_saving_a_table_reads_the_same),
        scratch_test(an_empty_last_column_may_be_left_out),
        scratch_test(a_fault_is_named_with_its_line),
        scratch_test(a_matrix_needs_no_header),
        scratch_test(a_matrix_skips_no_row_that_holds_numbers),
        scratch_test(decimals_round_exactly_as_strtod_does),
        scratch_test(other_numbers_settle_what_a_mark_means),
        scratch_test(words_are_kept_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
