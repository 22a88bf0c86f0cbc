#include "cnagent/import/prometheus.h"
#include "common/base/alloc.h"
#include "common/base/buf.h"
#include "tests/support/scratch.h"

#define START 1700000040 /* A whole minute. */
#define RAW "'__name__':'node_cpu_seconds_total','instance':'n1:9100',"
#define AVAILABLE "'__name__':'node_memory_MemAvailable_bytes','instance':'n1:9100'"
#define TOTAL "'__name__':'node_memory_MemTotal_bytes','instance':'n1:9100'"

static struct error err;
static struct buf pending;

/* `values` are separated by spaces, and '-' is a missing sample. Labels are quoted with apostrophes. */
static void series_from(int start_s, int step_s, const char *labels, const char *values)
{
    buf_separate(&pending, ",");
    buf_printf(&pending, "{'metric':{%s},'values':[", labels);
    const char *comma = "";
    for (int time_s = start_s; *values; time_s += step_s) {
        int length = (int)strcspn(values, " ");
        if (length != 1 || *values != '-') {
            buf_printf(&pending, "%s[%d,'%.*s']", comma, time_s, length, values);
            comma = ",";
        }
        values += length + (values[length] == ' ');
    }
    buf_printf(&pending, "]}");
}

static void series(const char *labels, const char *values)
{
    series_from(START, 60, labels, values);
}

static void summed(const char *instance, const char *idle, const char *user, const char *system)
{
    series(phrase_of("'instance':'%s','mode':'idle'", instance).text, idle);
    series(phrase_of("'instance':'%s','mode':'user'", instance).text, user);
    series(phrase_of("'instance':'%s','mode':'system'", instance).text, system);
}

static void save(const char *path)
{
    for (size_t i = 0; i < pending.size; i++)
        if (pending.data[i] == '\'')
            pending.data[i] = '"';
    scratch_put(path, "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[%s]}}",
                buf_text(&pending));
    buf_free(&pending);
}

static int import(size_t n_files, struct trace *t)
{
    return prometheus_read((const char *[]){"a.json", "b.json", "c.json"}, n_files, t, &err);
}

/* Every slot, to the nearest unit. */
static struct phrase slots(const struct trace *t, size_t node, enum resource r)
{
    struct phrase text = {""};
    for (size_t s = 0; s < t->n_slots; s++) {
        float value = t->nodes[node].free[r][s];
        text =
            phrase_of("%s%s%s", text.text, s ? " " : "", isnan(value) ? "-" : phrase_of("%.0f", value).text);
    }
    return text;
}

static void assert_cpu(uint64_t size, const char *expected)
{
    struct trace t;
    save("a.json");
    assert_works(import(1, &t));
    assert_int_equal(t.nodes[0].size.of[RESOURCE_CPU], size);
    assert_string_equal(slots(&t, 0, RESOURCE_CPU).text, expected);
    trace_free(&t);
}

static void assert_refused(const char *cause)
{
    struct trace t;
    save("a.json");
    assert_fails(import(1, &t), cause);
    assert_int_equal(t.n_nodes, 0);
}

TEST(a_sample_describes_the_step_before_it)
{
    series(RAW "'cpu':'0','mode':'idle'", "1000 1030 1045");
    series(RAW "'cpu':'0','mode':'iowait'", "10 25 25");
    series(RAW "'cpu':'0','mode':'user'", "0 10 50");
    series(RAW "'cpu':'0','mode':'steal'", "0 5 10");
    series(RAW "'cpu':'1','mode':'idle'", "0 60 120");
    series(RAW "'cpu':'1','mode':'user'", "7 7 7");
    save("a.json");
    series(AVAILABLE, "100 NaN 9000");
    series(TOTAL, "4096 4096 4096");
    series("'__name__':'node_load1','instance':'other'", "1 2 3");
    save("b.json");
    struct trace t;
    assert_works(import(2, &t));
    assert_int_equal(t.n_nodes, 1);
    assert_string_equal(t.nodes[0].name, "n1");
    assert_int_equal(t.slot_s, 60);
    assert_int_equal(t.first_slot * 60, START - 60);
    assert_int_equal(t.origin_s, 1699920000);
    assert_true(amounts_equal(t.nodes[0].size, (struct amounts){{2000, 4096}}));
    assert_string_equal(slots(&t, 0, RESOURCE_CPU).text, "- 1750 1250");
    assert_string_equal(slots(&t, 0, RESOURCE_MEMORY).text, "100 - 4096");
    trace_free(&t);
}

TEST(resets_missing_samples_and_repeated_scrapes_are_gaps)
{
    series(RAW "'cpu':'0','mode':'idle'", "900 930 5 35 - 95 125 125 185");
    series(RAW "'cpu':'0','mode':'user'", "900 930 5 35 65 95 125 125 185");
    assert_cpu(1000, "500 - 500 - - 500 - 500");
}

TEST(uneven_scrapes_do_not_change_the_idle_share)
{
    series(RAW "'cpu':'0','mode':'idle'", "0 60 96");
    series(RAW "'cpu':'0','mode':'user'", "0 15 24");
    assert_cpu(1000, "800 800");
}

TEST(without_every_mode_the_rest_of_the_time_is_busy)
{
    series(RAW "'cpu':'0','mode':'idle'", "0 15 90");
    assert_cpu(1000, "250 1000");
    series(RAW "'cpu':'0','mode':'idle'", "0 15 30");
    series(RAW "'cpu':'0','mode':'user'", "0 15 30");
    assert_cpu(1000, "250 250");
}

TEST(a_cpu_adds_nothing_while_offline)
{
    series(RAW "'cpu':'0','mode':'idle'", "0 60 120 180");
    series(RAW "'cpu':'1','mode':'idle'", "- - 0 30");
    assert_cpu(2000, "1000 1000 1500");
}

TEST(rates_for_each_cpu_are_read)
{
    series("'instance':'n1','cpu':'0','mode':'idle'", "0.5 0.25 NaN");
    series("'instance':'n1','cpu':'0','mode':'iowait'", "0.25 0 0");
    series("'instance':'n1','cpu':'1','mode':'idle'", "1 0.5 1");
    series("'instance':'n1','cpu':'1','mode':'iowait'", "0 0 0");
    assert_cpu(2000, "1750 750 -");
}

TEST(sums_by_mode_give_the_number_of_cpus)
{
    summed("n1:9100", "3 0.5 2", "0.75 3 1.98", "0.25 0.5 0");
    assert_cpu(4000, "3000 500 2000");
    /* By itself, a sum of 1 could be an average. */
    summed("n1", "0.5 0.25", "0.5 0.75", "0 0");
    summed("n2", "8 8", "0 0", "0 0");
    assert_cpu(1000, "500 250");
}

TEST(what_could_mean_two_things_is_refused_with_the_query_to_use)
{
    summed("avg", "0.5 0.5", "0.5 0.5", "0 0");
    assert_refused(
        "a.json: avg: its modes add up to 1, which need not be its number of CPUs; query {__name__=~");
    summed("percent", "300 300", "100 100", "0 0");
    assert_refused("add up to 400");
    summed("increase", "100 100", "20 20", "0 0");
    assert_refused("add up to 120");
    series("'instance':'n1','mode':'idle'", "3 3");
    assert_refused("needs every mode");
    series("'instance':'n1','cpu':'0','mode':'idle'", "0.25 0.25");
    assert_refused("may not be plain rates");
    series("'instance':'n1','cpu':'0','mode':'idle'", "40 40");
    series("'instance':'n1','cpu':'0','mode':'user'", "20 20");
    assert_refused("may not be plain rates");
    series("'instance':'n1'", "12 13");
    assert_refused("series 1: it has neither a name nor a mode");
    series(RAW "'cpu':'0','mode':'user'", "1 2");
    assert_refused("the idle mode is missing");
    series(AVAILABLE, "1 2");
    assert_refused("node_memory_MemTotal_bytes is missing");
    series(AVAILABLE, "1 2");
    series(AVAILABLE ",'job':'second'", "1 3");
    assert_refused("two values for one series");
}

TEST(files_may_split_the_time_and_overlap)
{
    series_from(START + 120, 60, RAW "'cpu':'0','mode':'idle','job':'new'", "45 105");
    save("a.json");
    save("b.json");
    series(RAW "'cpu':'0','mode':'idle'", "0 15 45");
    save("c.json");
    struct trace t;
    assert_works(import(3, &t));
    assert_string_equal(slots(&t, 0, RESOURCE_CPU).text, "250 500 1000");
    trace_free(&t);
    series_from(START, 300, AVAILABLE, "1 2");
    save("b.json");
    assert_fails(import(3, &t), "b.json: its step is 5m but an earlier file's is 1m");
}

TEST(instances_become_names)
{
    static const char *const instances[] = {"n10.example:9100", "10.0.0.1:9100", "[fd00::1]:9100", "n9"};
    static const char *const names[] = {"10.0.0.1", "fd00__1", "n9", "n10.example"};
    for (size_t i = 0; i < LENGTH(instances); i++)
        summed(instances[i], "2 2", "0 0", "0 0");
    save("a.json");
    struct trace t;
    assert_works(import(1, &t));
    assert_int_equal(t.n_nodes, LENGTH(names));
    for (size_t i = 0; i < LENGTH(names); i++)
        assert_string_equal(t.nodes[i].name, names[i]);
    trace_free(&t);
}

TEST(bad_answers_are_explained)
{
    static const char *const cases[][2] = {
        {"{\"status\":\"error\",\"errorType\":\"bad_data\",\"error\":\"exceeded maximum resolution\"}",
         "a.json: Prometheus answered with an error (bad_data): exceeded maximum resolution"},
        {"{\"status\":\"success\",\"data\":{\"resultType\":\"vector\",\"result\":[]}}", "not a range"},
        {"{\"status\":\n\"succ", "a.json:2: it is not valid JSON"},
        {"[1]", "not an answer from Prometheus"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct trace t;
        scratch_put("a.json", "%s", cases[i][0]);
        assert_fails(import(1, &t), cases[i][1]);
    }
    assert_refused("matched no series");
    series("'__name__':'up','instance':'n1'", "1 1");
    assert_refused("none of node_exporter's");
    series(AVAILABLE, "1 many");
    assert_refused("series 1: sample 2: it is not a time and a number");
    series(AVAILABLE, "1 -2");
    assert_refused("-2 is negative");
    series(AVAILABLE, "1");
    assert_refused("no series has two samples");
    series_from(START, 15, AVAILABLE, "1 2");
    series_from(START, 16, TOTAL, "1 2");
    assert_refused("not a steady whole number of seconds apart");
    series(AVAILABLE, "1 2");
    series_from(60, 60, TOTAL, "1 2");
    assert_refused("too long for their step");
}

/* Apostrophes stand for quotation marks. The keys are in another order than Prometheus gives. */
static int import_with(const char *members, struct trace *t)
{
    char *text = alloc_printf("{'data':{'result':[{'values':[[60,'0'],[120,'15']],'metric':{" RAW
                              "'cpu':'0','mode':'idle'}}],'resultType':'matrix'},%s,'status':'success'}",
                              members);
    for (char *c = text; (c = strchr(c, '\''));)
        *c = '"';
    scratch_put("a.json", "%s", text);
    free(text);
    return import(1, t);
}

TEST(a_partial_answer_is_refused_and_a_hint_is_not)
{
    struct trace t;
    assert_fails(import_with("'warnings':['PromQL info: a hint','remote_read: timed out']", &t),
                 "a.json: Prometheus warned that the answer may be partial (remote_read: timed out)");
    assert_fails(import_with("'isPartial':true", &t), "may be partial");
    assert_works(import_with("'warnings':['PromQL info: a hint'],'infos':['x'],'isPartial':false", &t));
    assert_string_equal(slots(&t, 0, RESOURCE_CPU).text, "250");
    trace_free(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_sample_describes_the_step_before_it),
        scratch_test(resets_missing_samples_and_repeated_scrapes_are_gaps),
        scratch_test(uneven_scrapes_do_not_change_the_idle_share),
        scratch_test(without_every_mode_the_rest_of_the_time_is_busy),
        scratch_test(a_cpu_adds_nothing_while_offline),
        scratch_test(rates_for_each_cpu_are_read),
        scratch_test(sums_by_mode_give_the_number_of_cpus),
        scratch_test(what_could_mean_two_things_is_refused_with_the_query_to_use),
        scratch_test(files_may_split_the_time_and_overlap),
        scratch_test(instances_become_names),
        scratch_test(bad_answers_are_explained),
        scratch_test(a_partial_answer_is_refused_and_a_hint_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
