/* `cnagent probe`: one measurement, printed. */
#include <inttypes.h>
#include <stdio.h>

#include "cnagent/probe/gpu_gauge.h"
#include "cnagent/probe/poller.h"
#include "cnagent/probe/probe.h"
#include "common/api/host/gpu_table.h"
#include "common/api/host/gpus_json.h"
#include "common/api/json.h"
#include "common/os/args.h"
#include "common/os/clock.h"
#include "common/os/table.h"

static const struct usage usage = {
    .command = "cnagent probe",
    .summary = "Measures what this machine has and has free, as the agent would.",
    .examples = "  cnagent probe --disk /scratch\n"
                "  cnagent probe --cgroup /batch.slice --json\n"
                "  cnagent probe --root saved/before --then saved/after --cgroup self\n",
};

static const char *const key_prefixes[RESOURCE_COUNT] = {"cpu", "mem", "disk", "network"};

struct report {
    struct probe_reading reading;
    char interface[NAME_SIZE];
    bool has_topology;
    struct topology topology;
    struct gpu_status gpus[GPUS_MAX];
    uint64_t offered; /* The GPUs that an agent offers by default. */
};

static json_t *text_or_null(const char *text)
{
    return *text ? json_string(text) : json_null();
}

static void print_json(const struct report *report)
{
    const struct probe_reading *reading = &report->reading;
    const struct topology *t = &report->topology;
    json_t *out = json_object();
    EACH_RESOURCE (r) {
        json_object_set_new(out, phrase_of("%s_total", key_prefixes[r]).text,
                            reading->total.of[r] || reading->known[r] ? json_amount(r, reading->total.of[r])
                                                                      : json_null());
        json_object_set_new(out, phrase_of("%s_free", key_prefixes[r]).text,
                            reading->known[r] ? json_amount(r, reading->free.of[r]) : json_null());
    }
    json_object_set_new(out, "interface", text_or_null(report->interface));
    const struct {
        const char *key;
        uint32_t value;
    } counts[] = {{"packages", t->packages},
                  {"cores", t->cores},
                  {"threads", t->threads},
                  {"numa_nodes", t->numa_nodes},
                  {"gpus", (uint32_t)t->gpus.n}};
    for (size_t i = 0; i < LENGTH(counts); i++)
        json_object_set_new(out, counts[i].key,
                            report->has_topology ? json_integer(counts[i].value) : json_null());
    json_object_set_new(out, "gpu_type", text_or_null(gpu_list_type(&t->gpus, UINT64_MAX).text));
    json_t *gpus = report->has_topology ? json_array() : json_null();
    for (size_t i = 0; i < t->gpus.n; i++) {
        json_t *gpu = json_gpu(&report->gpus[i]);
        json_object_update_new(gpu, json_pack("{s:s, s:b}", "type", gpu_list_type(&t->gpus, gpu_bit(i)).text,
                                              "offered", (report->offered & gpu_bit(i)) != 0));
        json_array_append_new(gpus, gpu);
    }
    json_object_set_new(out, "gpu_devices", gpus);
    json_print(out);
}

static struct phrase remark(const struct report *report, enum resource r,
                            const struct probe_settings *settings)
{
    if (r == RESOURCE_DISK)
        return phrase_of("%s", settings->disk_path ? settings->disk_path : "name a path with --disk");
    if (r == RESOURCE_NETWORK && !*report->interface)
        return phrase_of("no default route; name an --interface");
    if (r == RESOURCE_NETWORK)
        return phrase_of("%s%s", report->interface,
                         report->reading.total.of[r] ? "" : " does not tell its speed; give --network-speed");
    return phrase_of("%s", report->reading.known[r] ? "" : "the counters did not advance as they should");
}

static void print_table(const struct report *report, const struct probe_settings *settings)
{
    const struct probe_reading *reading = &report->reading;
    struct table table = table_start("RESOURCE >TOTAL >FREE NOTE");
    EACH_RESOURCE (r) {
        table_add(&table, "%s", resources[r].name);
        table_add(&table, "%s", reading->total.of[r] ? resources[r].format(reading->total.of[r]).text : "-");
        table_add(&table, "%s", reading->known[r] ? resources[r].format(reading->free.of[r]).text : "-");
        table_add(&table, "%s", remark(report, r, settings).text);
        table_colour(&table, COLOUR_FAINT);
    }
    table_print(&table);
    const struct topology *t = &report->topology;
    if (report->has_topology)
        printf("\n%" PRIu32 " package%s, %" PRIu32 " core%s, %" PRIu32 " thread%s, %" PRIu32
               " NUMA node%s, %zu GPU%s%s\n",
               t->packages, plural(t->packages), t->cores, plural(t->cores), t->threads, plural(t->threads),
               t->numa_nodes, plural(t->numa_nodes), t->gpus.n, plural(t->gpus.n),
               t->gpus.n ? phrase_of(" (%s)\n", gpu_list_type(&t->gpus, UINT64_MAX).text).text : "");
    if (t->gpus.n)
        gpu_table_print(report->gpus, t->gpus.n, report->offered);
}

static int measure(const struct probe_settings *settings, const char *then, int64_t interval_ms,
                   struct report *report, struct error *err)
{
    struct probe *p = probe_create(settings, err);
    if (!p)
        return -1;
    if (then)
        probe_set_root(p, then);
    else
        clock_pause(interval_ms);
    int result = probe_read(p, &report->reading, err);
    TEXT_COPY(report->interface, probe_interface(p));
    text_make_plain(report->interface);
    probe_destroy(p);
    return result;
}

static int measure_gpus(struct report *report, struct error *err)
{
    struct gpu_list *list = &report->topology.gpus;
    if (!list->n)
        return 0;
    gpu_list_describe(list, NULL);
    report->offered = gpu_list_default(list, GPUS_MAX);
    struct gpu_gauge *gauge = gpu_gauge_create(list, UINT64_MAX, NULL, POLLER_PATIENCE_S, err);
    if (!gauge)
        return -1;
    const struct gpu_reading *readings = gpu_gauge_read(gauge, monotonic_s(), list);
    for (uint32_t i = 0; i < list->n; i++)
        report->gpus[i] = gpu_status_of(i, list->addresses[i].text, &readings[i]);
    gpu_gauge_destroy(gauge);
    return 0;
}

int command_probe(int argc, char **argv)
{
    struct probe_settings settings = {0};
    const char *then = NULL;
    int64_t interval_ms = 0;
    bool json = false;
    const struct option options[] = {
        {.name = "--cgroup",
         .value = "self|PATH",
         .parse = parse_text,
         .out = &settings.cgroup,
         .help = "Measure within this cgroup's limits, not the whole machine"},
        {.name = "--disk",
         .value = "PATH",
         .parse = parse_text,
         .out = &settings.disk_path,
         .help = "Measure the filesystem that holds this path"},
        {.name = "--interface",
         .value = "NAME",
         .parse = parse_text,
         .out = &settings.interface,
         .help = "Measure this interface, not the default route's"},
        {.name = "--network-speed",
         .value = "RATE",
         .parse = parse_bitrate,
         .out = &settings.network_speed,
         .help = "The link's speed, such as 10Gbit, if its driver does not tell"},
        {.name = "--for",
         .value = "TIME",
         .parse = parse_period,
         .out = &interval_ms,
         .fallback = "1s",
         .help = "Time between the two samples"},
        {.name = "--root",
         .value = "BEFORE",
         .parse = parse_text,
         .out = &settings.root,
         .help = "Read proc/ and sys/ in this folder"},
        {.name = "--then",
         .value = "AFTER",
         .parse = parse_text,
         .out = &then,
         .help = "Take the second sample from this folder, at once"},
        {.name = "--json", .out = &json, .help = "Print cores, bytes and bits a second as JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    if (then && !settings.root)
        return complain(STATUS_USAGE, "--then needs --root, the folder of the first sample");
    if ((settings.root && !*settings.root) || (then && !*then))
        return complain(STATUS_USAGE, "--root and --then each need a folder");
    /* hwloc would describe this machine, not the one in the folder. */
    struct report report = {.has_topology = !settings.root};
    struct error err;
    if (measure(&settings, then, interval_ms, &report, &err) < 0) {
        bool given = settings.root || settings.cgroup || settings.disk_path || settings.interface;
        return complain(given ? STATUS_USAGE : STATUS_FAILED, "%s", err.text);
    }
    if (report.has_topology && (topology_read(&report.topology, &err) < 0 || measure_gpus(&report, &err) < 0))
        return complain(STATUS_FAILED, "%s", err.text);
    if (json)
        print_json(&report);
    else
        print_table(&report, &settings);
    return STATUS_DONE;
}
