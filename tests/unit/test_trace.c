#include "common/base/alloc.h"
#include "common/base/buf.h"
#include "common/base/rng.h"
#include "common/os/file.h"
#include "common/os/trace/trace.h"
#include "tests/support/scratch.h"

#define NODES "node,cpu_cores,mem_gib\na,8,16\nb,1,2\n"
#define HEADER "time,node,cpu_util,mem_util\n"

static struct error err;

static int read_files(const char *nodes, const char *usage, struct trace *t)
{
    scratch_put("t/nodes.csv", "%s", nodes);
    scratch_put("t/usage.csv", "%s", usage);
    return trace_read("t", t, &err);
}

static struct trace trace_of(const char *nodes, const char *usage)
{
    struct trace t;
    assert_works(read_files(nodes, usage, &t));
    return t;
}

/* -1 for a gap. */
static double free_at(const struct trace *t, const char *node, enum resource r, int64_t time_s)
{
    float value = series_at(trace_series(t, trace_find(t, node), r), time_s / t->slot_s);
    return isnan(value) ? -1 : value;
}

TEST(clean_and_spreadsheet_files_give_the_same_trace)
{
    static const char *const forms[][2] = {
        {"node,cpu_cores,mem_gib,site\na,8,15.5,x\nb,1,2,y\n",
         HEADER "0,a,12.5,50\n0,b,64.4,\n300,a,100.3,250\n900,a,0,25\n"},
        {"\xef\xbb\xbfsep=;\r\nOur hosts;;;\r\nSite;Mem "
         "GiB;Node;CPU_cores\r\nx;15,5;a;8\r\n;;;\r\ny;2;b;1\r\n",
         "Node\tTime\tMem_Util\tCPU_Util\tnote\ra\t900.0\t25%\t0 %\t\r b \t0\t\t64.4\tx\r"
         "a\t300\t250\t100.3\t\ra\t0\t50\t12.5\t\ra\t0\t50\t12.5\tagain\r"},
    };
    for (size_t i = 0; i < LENGTH(forms); i++) {
        struct trace t = trace_of(forms[i][0], forms[i][1]);
        assert_int_equal(t.slot_s, 300);
        assert_int_equal(t.n_slots, 4);
        assert_int_equal(t.origin_s, 0);
        assert_string_equal(trace_find(&t, "b")->site, "y");
        assert_null(trace_find(&t, "c"));
        assert_near(free_at(&t, "a", RESOURCE_CPU, 0), 7000, 0);
        assert_near(free_at(&t, "a", RESOURCE_MEMORY, 0), 7.75 * GIB, 0);
        assert_near(free_at(&t, "a", RESOURCE_CPU, 300), 0, 0);
        assert_near(free_at(&t, "a", RESOURCE_MEMORY, 300), 0, 0);
        assert_near(free_at(&t, "a", RESOURCE_CPU, 600), -1, 0);
        assert_near(free_at(&t, "a", RESOURCE_CPU, 900), 8000, 0);
        assert_near(free_at(&t, "b", RESOURCE_CPU, 0), 356, 0);
        assert_near(free_at(&t, "b", RESOURCE_MEMORY, 0), -1, 0);
        trace_free(&t);
    }
}

TEST(an_empty_column_or_size_is_a_lacking_resource)
{
    struct trace t = trace_of("node,cpu_cores,mem_gib\na,1.001,16\nb,,2\n", HEADER "0,a,0,\n0,b,5,\n");
    assert_int_equal(t.nodes[0].size.of[RESOURCE_CPU], 1001);
    assert_int_equal(t.nodes[0].size.of[RESOURCE_MEMORY], 0);
    assert_null(t.nodes[0].free[RESOURCE_MEMORY]);
    assert_int_equal(trace_series(&t, &t.nodes[1], RESOURCE_CPU).n, 0);
    trace_free(&t);
}

TEST(optional_columns_are_read)
{
    struct trace t = trace_of("node,cpu_cores,mem_gib,gpus,gpu_type,labels,disk_gib,net_gbit\n"
                              "a,8,16,4,a100,\"rack=r1,os=linux\",100,2.5\n",
                              "time,node,cpu_util,mem_util,disk_util,net_util\n0,a,1,1,75,20\n");
    assert_int_equal(t.nodes[0].gpus, 4);
    assert_string_equal(t.nodes[0].gpu_type, "a100");
    assert_string_equal(t.nodes[0].labels, "rack=r1,os=linux");
    assert_near(free_at(&t, "a", RESOURCE_DISK, 0), 25 * GIB, 0);
    assert_near(free_at(&t, "a", RESOURCE_NETWORK, 0), 2e9, 0);
    trace_free(&t);
}

TEST(the_step_and_origin_come_from_the_times)
{
    static const struct {
        const char *rows;
        int64_t slot_s, first_slot, n_slots, origin_s;
    } cases[] = {
        {"120,a,1,1\n120,b,1,1\n", 60, 2, 1, 0},
        {"17,a,1,1\n317,a,1,1\n40,b,1,1\n640,b,1,1\n", 300, 0, 3, 0},
        {"0,a,1,1\n600,a,1,1\n900,a,1,1\n1500,a,1,1\n", 300, 0, 6, 0},
        {"0,a,1,1\n300,a,1,1\n86400,a,1,1\n", 300, 0, 289, 0},
        {"2,a,1,1\n1,a,1,1\n0,a,1,1\n", 1, 0, 3, 0},
        {"1700000010,a,1,1\n1700000070,a,1,1\n", 60, 28333333, 2, 1699920000},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct trace t = trace_of(NODES, phrase_of(HEADER "%s", cases[i].rows).text);
        assert_int_equal(t.slot_s, cases[i].slot_s);
        assert_int_equal(t.first_slot, cases[i].first_slot);
        assert_int_equal(t.n_slots, cases[i].n_slots);
        assert_int_equal(t.origin_s, cases[i].origin_s);
        trace_free(&t);
    }
}

TEST(bad_usage_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"", "t/usage.csv: there are no rows"},
        {"0,a,-1,1\n", "usage.csv:2: cpu_util: '-1' is negative"},
        {"0,a,1,NaN\n", "usage.csv:2: mem_util: 'NaN' is not a number"},
        {"0,a,1,1\n0,c,1,1\n", "usage.csv:3: the node 'c' is not in nodes.csv"},
        {"0,,1,1\n", "usage.csv:2: node: a name cannot be empty"},
        {"-300,a,1,1\n", "usage.csv:2: time: '-300' is not a whole number"},
        {"1700000000000,a,1,1\n", "times are seconds"},
        {"20260310,a,5,5\n20260311,a,5,5\n", "times such as 20260310 look like dates"},
        {"0,a,0.9,0.5\n60,a,1,0.6\n", "cpu_util stays from 0 to 1, so it could hold shares"},
        {"0,a,90,0.5\n", "mem_util stays from 0 to 1"},
        {"0,a,950,50\n60,a,1.050,50\n", "'1.050' has a point that could mark"},
        {"2024-05-01,a,1,1\n", "times are seconds"},
        {"0,a,1,1\n0,b,1,1\n0,a,1,2\n", "usage.csv:4: 'a' at time 0 has a different mem_util on line 2"},
        {"0,a,1,1\n300,a,1,1\n301,a,1,1\n", "usage.csv:4: the time 301 is out of step"},
        {"0,a,1,1\n300,a,1,1\n607,a,1,1\n900,a,1,1\n1200,a,1,1\n",
         "usage.csv:4: the time 607 is out of step"},
        {"0,a,1,1\n60,a,1,1\n90000000000,a,1,1\n120,a,1,1\n",
         "usage.csv:4: the time 90000000000 is far from"},
        {"1700000040,a,1,1\n0,a,1,1\n1700000100,a,1,1\n1700000160,a,1,1\n",
         "usage.csv:3: the time 0 is far from"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct trace t;
        assert_fails(read_files(NODES, phrase_of(HEADER "%s", cases[i][0]).text, &t), cases[i][1]);
        assert_int_equal(t.n_nodes, 0);
    }
}

TEST(bad_nodes_are_named_with_their_line)
{
    static const char *const cases[][2] = {
        {"", "t/nodes.csv: it lists no nodes"},
        {"a,8,16\na,8,16\n", "nodes.csv:3: the node 'a' is listed twice"},
        {"../a,8,16\n", "nodes.csv:2: node: '../a' is not a name"},
        {"a,8,16,new york\n", "nodes.csv:2: site: 'new york' is not a name"},
        {"a,-8,16\n", "nodes.csv:2: cpu_cores: '-8' is negative"},
        {"a,8,17179869184\n", "mem_gib: '17179869184' is too large"},
        {"a,8,16,,0.5\n", "gpus: '0.5' is not a whole number"},
        {"a,8,16,,,60\nb,8,16,,,300\n", "nodes.csv:3: slot_s is 300 here but 60 above"},
        {"a,8,16\nb,4,8\nTotal,12,24\n", "nodes.csv:4: 'Total' is the sum of the rows above"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct trace t;
        struct phrase nodes = phrase_of("node,cpu_cores,mem_gib,site,gpus,slot_s\n%s", cases[i][0]);
        assert_fails(read_files(nodes.text, HEADER "0,a,1,1\n", &t), cases[i][1]);
    }
}

TEST(a_trace_too_large_for_memory_is_refused_before_it_is_allocated)
{
    struct buf nodes = {0};
    buf_printf(&nodes, "node,cpu_cores,mem_gib\n");
    for (int i = 0; i < 2000; i++)
        buf_printf(&nodes, "n%d,1,1\n", i);
    struct trace t;
    assert_fails(read_files(nodes.data, HEADER "0,n0,1,1\n1,n0,1,1\n2,n0,1,1\n900000,n0,1,1\n", &t),
                 "of memory");
    buf_free(&nodes);
}

TEST(the_folder_must_hold_one_usage_file)
{
    struct trace t;
    assert_fails(trace_read("t", &t, &err), "cannot read the trace t: No such file");
    scratch_put("t/nodes.csv", NODES);
    assert_fails(trace_read("t/nodes.csv", &t, &err), "is a file");
    assert_fails(trace_read("t", &t, &err), "neither usage.csv nor usage.csv.gz");
    scratch_put("t/usage.csv.gz", "\x1f\x8b\x08");
    assert_fails(trace_read("t", &t, &err), "t/usage.csv.gz: the gzip data is truncated");
    scratch_put("t/usage.csv", HEADER);
    assert_fails(trace_read("t", &t, &err), "both usage.csv and usage.csv.gz");
}

TEST(what_is_written_is_the_plain_format)
{
    static const char usage[] = HEADER "0,a,12.8,15.6\n0,b,0,\n300,a,100,0.1\n600,a,99.99,33.333\n";
    struct trace t = trace_of(NODES, usage);
    assert_works(trace_write("t", &t, &err));
    assert_false(file_exists("t/usage.csv"));
    assert_string_equal(scratch_get("t/nodes.csv"), NODES);
    assert_string_equal(scratch_get("t/usage.csv.gz"), usage);
    trace_free(&t);
}

TEST(hardware_columns_are_read_and_written_and_an_empty_cell_is_unknown)
{
    static const char nodes[] = "node,cpu_cores,mem_gib,hardware_type,speed,idle_watts,peak_watts\n"
                                "a,8,16,r650,1.25,90,310\nb,8,16,,,,\n";
    struct trace t = trace_of(nodes, HEADER "0,a,1,1\n60,a,1,1\n");
    assert_near(t.nodes[0].speed, 1.25, 0);
    assert_near(t.nodes[0].hardware.peak_watts, 310, 0);
    assert_works(trace_write("t", &t, &err));
    assert_string_equal(scratch_get("t/nodes.csv"), nodes);
    trace_free(&t);
    scratch_put("t/nodes.csv", "node,cpu_cores,mem_gib,idle_watts,peak_watts\na,8,16,0,310\n");
    assert_fails(trace_read("t", &t, &err), "nodes.csv:2: idle_watts: 0 is not from");
    scratch_put("t/nodes.csv", "node,cpu_cores,mem_gib,idle_watts,peak_watts\na,8,16,,310\n");
    assert_fails(trace_read("t", &t, &err), "peak_watts: it needs idle_watts");
}

static struct trace random_trace(struct rng *rng, double gaps)
{
    struct trace t = {.slot_s = (uint32_t)rng_between(rng, 1, 900), .n_slots = 40, .n_nodes = 3};
    t.first_slot = (int64_t)rng_below(rng, 2) * (1700000000 / t.slot_s) + (int64_t)rng_below(rng, 1000);
    t.origin_s = (t.first_slot - (int64_t)rng_below(rng, (uint64_t)t.first_slot + 1)) * t.slot_s;
    t.nodes = alloc_array(t.n_nodes, sizeof *t.nodes);
    for (uint32_t i = 0; i < t.n_nodes; i++) {
        t.nodes[i] =
            (struct trace_node){.site = "s", .gpus = i, .labels = alloc_string(i ? "a=\"1\",b=2" : "")};
        TEXT_COPY(t.nodes[i].name, phrase_of("n%u", i).text);
        EACH_RESOURCE (r)
            t.nodes[i].size.of[r] = 1 + rng_below(rng, r == RESOURCE_CPU ? 512000 : 1ULL << 46);
    }
    assert_works(trace_make_slots(&t, &err));
    for (size_t i = 0; i < t.n_nodes * t.n_slots; i++) {
        struct trace_node *node = &t.nodes[i % t.n_nodes];
        if (rng_uniform(rng) >= gaps)
            EACH_RESOURCE (r)
                node->free[r][i / t.n_nodes] =
                    slot_from_amount((double)node->size.of[r] * fmin(1, 1.2 * pow(rng_uniform(rng), 4)));
    }
    return t;
}

static void assert_reads_back(const struct trace *t)
{
    struct trace back;
    assert_works(trace_write("new/out", t, &err));
    assert_works(trace_read("new/out", &back, &err));
    assert_int_equal(back.slot_s, t->slot_s);
    assert_int_equal(back.origin_s, t->origin_s);
    assert_int_equal(back.n_nodes, t->n_nodes);
    for (size_t i = 0; i < t->n_nodes; i++) {
        const struct trace_node *was = &t->nodes[i], *is = &back.nodes[i];
        assert_true(amounts_equal(was->size, is->size));
        assert_string_equal(was->labels, is->labels);
        assert_string_equal(was->site, is->site);
        assert_int_equal(was->gpus, is->gpus);
        for (size_t k = 0; k < t->n_slots * RESOURCE_COUNT; k++) {
            enum resource r = k % RESOURCE_COUNT;
            int64_t time_s = (t->first_slot + (int64_t)(k / RESOURCE_COUNT)) * t->slot_s;
            double before = free_at(t, was->name, r, time_s), after = free_at(&back, was->name, r, time_s);
            double slack = before < 0 ? 0 : 2e-7 * before + 2e-11 * (double)was->size.of[r];
            require(after <= before && after >= before - slack, "%.9g came back as %.9g", before, after);
        }
    }
    trace_free(&back);
}

TEST(any_trace_or_node_reads_back_the_same_and_never_gains)
{
    struct rng rng = {3};
    for (int round = 0; round < 100; round++) {
        struct trace t = random_trace(&rng, (const double[]){0, 0.5, 0.9, 0.98, 1}[round % 5]), one = t;
        assert_reads_back(&t);
        one.nodes++;
        one.n_nodes = 1;
        assert_reads_back(&one);
        trace_free(&t);
    }
}

/* A gateway would refuse every report of a host that replayed it. */
TEST(a_step_of_over_a_day_is_refused)
{
    struct trace t = trace_of(NODES, HEADER "0,a,1,1\n86400,a,1,1\n");
    assert_int_equal(t.slot_s, 86400);
    trace_free(&t);
    assert_fails(read_files(NODES, HEADER "0,a,1,1\n300000,a,1,1\n", &t),
                 "usage.csv:3: the rows come every 300000 s");
    assert_fails(read_files("node,cpu_cores,mem_gib,slot_s\na,1,1,86401\n", HEADER, &t), "nodes.csv:2: ");
}

TEST(the_unit_of_usage_may_be_stated)
{
    static const struct {
        const char *unit, *row;
        double cpu_free;
    } cases[] = {{"share", "0.9,0.5", 800},
                 {"percent", "0.9,0.5", 7928},
                 {"", "0.9%,0.5 %", 7928},
                 {"", "2.125,50\n60,a,50,50", 7830}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct trace t =
            trace_of(phrase_of("node,cpu_cores,mem_gib,util_unit\na,8,512 MiB,%s\n", cases[i].unit).text,
                     phrase_of(HEADER "0,a,%s\n", cases[i].row).text);
        assert_near(free_at(&t, "a", RESOURCE_CPU, 0), cases[i].cpu_free, 0);
        assert_int_equal(t.nodes[0].size.of[RESOURCE_MEMORY], 512 * MIB);
        assert_reads_back(&t);
        trace_free(&t);
    }
}

TEST(what_is_written_is_neither_a_formula_nor_in_doubt)
{
    static const char *const cases[][2] = {
        {"@SUM(1+1)=x", "\"'@SUM(1+1)=x\""},
        {"+1=x,-2=y", "\"'+1=x,-2=y\""},
        {"-a=b", "\"'-a=b\""},
        {"'@a=b", "\"''@a=b\""},
        {"a=b;=1+1", "\"a=b;'=1+1\""},
        {"'a=b;c", "\"'a=b;c\""},
    };
    struct trace t = trace_of("node,cpu_cores,mem_gib\na,1.1250,16\nb,8,16\n", HEADER "0,a,5,5\n60,a,5,5\n");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        free(t.nodes[0].labels);
        t.nodes[0].labels = alloc_string(cases[i][0]);
        assert_reads_back(&t);
        struct phrase row = phrase_of("\na,1.1250,16,%s\n", cases[i][1]);
        assert_contains(scratch_get("new/out/nodes.csv"), row.text);
    }
    trace_free(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(clean_and_spreadsheet_files_give_the_same_trace),
        scratch_test(an_empty_column_or_size_is_a_lacking_resource),
        scratch_test(optional_columns_are_read),
        scratch_test(the_step_and_origin_come_from_the_times),
        scratch_test(bad_usage_is_named_with_its_line),
        scratch_test(bad_nodes_are_named_with_their_line),
        scratch_test(a_trace_too_large_for_memory_is_refused_before_it_is_allocated),
        scratch_test(the_folder_must_hold_one_usage_file),
        scratch_test(what_is_written_is_the_plain_format),
        scratch_test(hardware_columns_are_read_and_written_and_an_empty_cell_is_unknown),
        scratch_test(any_trace_or_node_reads_back_the_same_and_never_gains),
        scratch_test(a_step_of_over_a_day_is_refused),
        scratch_test(the_unit_of_usage_may_be_stated),
        scratch_test(what_is_written_is_neither_a_formula_nor_in_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
