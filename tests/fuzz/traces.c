/* Traces, from CSV and from Prometheus. What is read is sound, and can be written and read again. */
#include "cnagent/import/prometheus.h"
#include "common/os/csv.h"
#include "tests/fuzz/target.h"
#include "tests/support/scratch.h"

enum { SLOTS_MAX = 20000 };

/* Three rows can ask for the 4 GiB that a trace may take, so the linker puts this lower limit in between. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __real_trace_make_slots(struct trace *t, struct error *err);

int __wrap_trace_make_slots(struct trace *t, struct error *err)
{
    if ((double)t->n_slots * (double)t->n_nodes > SLOTS_MAX)
        return error_set(err, "too many slots to try");
    return __real_trace_make_slots(t, err);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void check_sound(const struct trace *t)
{
    struct error err;
    promise(t->slot_s >= 1 && t->slot_s <= SLOT_S_MAX && t->first_slot >= 0, "a step of %u", t->slot_s);
    for (const struct trace_node *node = t->nodes; node < t->nodes + t->n_nodes; node++) {
        promise(name_check(node->name, &err) == 0, "%s", err.text);
        promise(trace_find(t, node->name) == node, "%s is there twice", node->name);
        EACH_RESOURCE (r) {
            struct series s = trace_series(t, node, r);
            promise(node->size.of[r] <= QUANTITY_MAX, "%s", resources[r].name);
            for (size_t i = 0; i < s.n; i++)
                promise(isnan(s.free[i]) || (s.free[i] >= 0 && s.free[i] <= (double)node->size.of[r]),
                        "%g %s free", s.free[i], resources[r].name);
        }
    }
}

static void check_copy(const struct trace *t)
{
    struct trace copy;
    struct error err;
    promise(trace_write("copy", t, &err) == 0 && trace_read("copy", &copy, &err) == 0, "%s", err.text);
    promise(copy.n_nodes == t->n_nodes && copy.slot_s == t->slot_s, "the copy differs");
    trace_free(&copy);
}

static bool check(int result, struct trace *t)
{
    if (result < 0) {
        promise(!t->nodes && !t->n_nodes, "an error leaves it empty");
        return false;
    }
    check_sound(t);
    check_copy(t);
    trace_free(t);
    return true;
}

static bool run_traces(struct bytes input)
{
    struct bytes nodes = input_file(&input);
    scratch_bytes("trace/nodes.csv", nodes.data, nodes.size);
    scratch_bytes("trace/usage.csv", input.data, input.size);
    struct error err;
    struct csv_matrix matrix;
    bool is_matrix = csv_read_matrix("trace/nodes.csv", &matrix, &err) == 0;
    if (is_matrix) {
        for (size_t i = 0; i < matrix.n_rows * matrix.n_columns; i++)
            promise(isfinite(matrix.values[i]), "value %zu", i);
        csv_matrix_free(&matrix);
    }
    struct trace t;
    return check(trace_read("trace", &t, &err), &t) || is_matrix;
}

static void seed_traces(seed_list *seeds)
{
    static const char *const texts[] = {
        "node,cpu_cores,mem_gib\nn1,8,16\nn2,64,256\n\f"
        "time,node,cpu_util,mem_util\n0,n1,12.5,50\n0,n2,80,\n300,n1,14,51%\n900,n1,100,0\n",
        "\xef\xbb\xbfsep=;\r\nNode;CPU cores;mem-gib;site;gpus;gpu_type;labels;disk_gib;net_gbit;slot_s\r\n"
        "n1;0,5;16;a;2;h100;\"rack=r1,os=linux\";100;10;60\r\n\f"
        "# A comment.\ntime\tnode\tcpu_util\tmem_util\tdisk_util\tnet_util\n"
        "1700000040\tn1\t1e1\t2\t3\t4\n1700000100\tn1\t5\t6\t7\t8\n",
        "a,b,c\n1,2,3\n\n4.5,-5,6e2\n",
    };
    seeds_add_texts(seeds, texts, LENGTH(texts));
    struct buf *utf16 = seeds_add(seeds);
    buf_append(utf16, "\xff\xfe", 2);
    for (const char *c = "1|2\n3|4\n"; *c; c++)
        buf_append(utf16, (char[]){*c, 0}, 2);
}

static bool run_prometheus(struct bytes input)
{
    struct bytes first = input_file(&input);
    scratch_bytes("a.json", first.data, first.size);
    scratch_bytes("b.json", input.data, input.size);
    struct error err;
    struct trace t;
    return check(prometheus_read((const char *[]){"a.json", "b.json"}, input.size ? 2 : 1, &t, &err), &t);
}

#define COUNTER "'__name__':'node_cpu_seconds_total','cpu':'0',"

struct seed_series {
    const char *labels, *values[3];
};

/* Apostrophes stand for quotation marks. */
static void add_answer(struct buf *seed, const struct seed_series *series, size_t n)
{
    buf_separate(seed, "\f");
    buf_printf(seed, "{'status':'success','data':{'resultType':'matrix','result':[");
    for (const struct seed_series *s = series; s < series + n; s++)
        buf_printf(seed,
                   "{'metric':{'instance':'n1:9100',%s},"
                   "'values':[[1700000040,'%s'],[1700000100,'%s'],[1700000160,'%s']]}%s",
                   s->labels, s->values[0], s->values[1], s->values[2], s + 1 < series + n ? "," : "]}}");
    for (char *c = seed->data; (c = strchr(c, '\''));)
        *c = '"';
}

static void seed_prometheus(seed_list *seeds)
{
    static const struct seed_series cpu[][3] = {
        {{COUNTER "'mode':'idle'", {"10", "55", "85"}},
         {COUNTER "'mode':'user'", {"1", "11", "36"}},
         {COUNTER "'mode':'system'", {"1", "6", "11"}}},
        {{"'cpu':'0','mode':'idle'", {"0.5", "0.25", "1"}},
         {"'cpu':'0','mode':'user'", {"0.25", "0.5", "0"}},
         {"'cpu':'0','mode':'system'", {"0.25", "0.25", "0"}}},
        {{"'mode':'idle'", {"3", "2", "1"}},
         {"'mode':'user'", {"0.5", "1", "2"}},
         {"'mode':'system'", {"0.5", "1", "1"}}},
    };
    static const struct seed_series memory[] = {
        {"'__name__':'node_memory_MemAvailable_bytes'", {"1e9", "2e9", "NaN"}},
        {"'__name__':'node_memory_MemTotal_bytes'", {"4e9", "4e9", "4e9"}},
    };
    for (size_t i = 0; i < LENGTH(cpu); i++) {
        struct buf *seed = seeds_add(seeds);
        add_answer(seed, cpu[i], LENGTH(cpu[i]));
        add_answer(seed, memory, LENGTH(memory));
    }
}

const struct target target_traces = {"traces", run_traces, seed_traces, 1000};
const struct target target_prometheus = {"prometheus", run_prometheus, seed_prometheus, 1000};
