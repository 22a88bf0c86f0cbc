#include "cnagent/config.h"

#include <string.h>
#include <unistd.h>

#include "cnagent/source/source.h"
#include "common/os/login.h"

enum { SHADOW_DURATIONS_MAX = 8, SAMPLE_LEAST_MS = 50 };

#define AT(field) CONFIG_FIELD(struct agent_config, field)
#define RESERVE(r) AT(core.reserve.of[r])

static const struct config_key keys[] = {
    {.more = daemon_keys},
    {"gateways", CONFIG_ITEMS(CONFIG_LIST, struct agent_config, daemon.dial), parse_gateway_address,
     .help = "This site's gateways, as HOST[:PORT]; it uses one at a time", .required = true},
    {"state_dir", AT(daemon.state_dir), parse_path, AGENT_STATE_DIR,
     "Its own folder for history and leases, on a local disk", .fixed = true},
    {"labels", CONFIG_ITEMS(CONFIG_MAP, struct agent_config, labels), parse_label,
     .help = "Map of labels that requests can select"},
    {"sample", AT(core.sample_ms), parse_period, "1s",
     .help = "Time between samples, at most a quarter slot"},
    {"slot", AT(slot_ms), parse_period, "1m", "The unit of history; a replay uses its trace's",
     .fixed = true},
    {"confidence", AT(core.confidence), parse_share, "95%", .help = "The share of leases that must be kept"},
    {"max_lease", AT(core.max_lease_ms), parse_period, "7d", .help = "The longest lease, renewal or job"},
    {"quote_method", AT(core.method), parse_quote_method, "calibrated", .help = "How quotes are made"},
    {"forecaster", AT(core.forecaster), parse_forecaster, "seasonal",
     .help = "How its load is forecast, for the policy `forecast`"},
    {"reserve.cpu", RESERVE(RESOURCE_CPU), parse_cpu, "0", .help = "Cores never to offer"},
    {"reserve.memory", RESERVE(RESOURCE_MEMORY), parse_bytes, "0", .help = "Memory never to offer"},
    {"reserve.disk", RESERVE(RESOURCE_DISK), parse_bytes, "0", .help = "Disk never to offer"},
    {"reserve.network", RESERVE(RESOURCE_NETWORK), parse_bitrate, "0",
     .help = "Bits a second never to offer"},
    {"probe.root", AT(probe.root), parse_path, .help = "The folder that holds the host's proc/ and sys/",
     .fixed = true},
    {"probe.cgroup", AT(probe.cgroup), parse_text,
     .help = "Measure this cgroup, or 'self', not the whole host", .fixed = true},
    {"probe.disk", AT(probe.disk_path), parse_path, .help = "Offer the free space under this path",
     .fixed = true},
    {"probe.interface", AT(probe.interface), parse_text,
     .help = "The network interface; by default that of the default route", .fixed = true},
    {"probe.network_speed", AT(probe.network_speed), parse_bitrate,
     .help = "Its speed, where the driver does not tell", .fixed = true},
    {"gpus", AT(gpus), parse_whole, .help = "The most GPUs to offer; by default all that it would choose"},
    {"gpu_devices", CONFIG_ITEMS(CONFIG_LIST, struct agent_config, gpu_devices), parse_text,
     .help = "The GPUs to offer, each by its number, UUID or PCI address"},
    {"gpu_assume_idle", AT(core.gpus.assume_idle), parse_bool, "false",
     .help = "Grant GPUs that cannot be measured, as if nobody else used them"},
    {"gpu_type", AT(gpu_type), parse_name, .help = "Their type; by default the one found"},
    {"speed", AT(speed), parse_figure, .help = "Work units a second of one core; by default 1"},
    {"hardware_type", AT(hardware.type), parse_name, .help = "A name that hosts of one model share"},
    {"gpu_speed", AT(hardware.gpu_speed), parse_figure, .help = "Work units a second of one accelerator"},
    {"idle_watts", AT(hardware.idle_watts), parse_figure,
     .help = "What the host draws when idle, less its accelerators"},
    {"peak_watts", AT(hardware.peak_watts), parse_figure, .help = "The same with every core busy"},
    {"gpu_idle_watts", AT(hardware.gpu_idle_watts), parse_figure, .help = "What one idle accelerator draws"},
    {"gpu_peak_watts", AT(hardware.gpu_peak_watts), parse_figure, .help = "What one busy accelerator draws"},
    {"jobs.enabled", AT(jobs), parse_bool, "false", .help = "Run users' jobs on this host"},
    {"jobs.allow_sites", CONFIG_ITEMS(CONFIG_LIST, struct agent_config, allowed_sites), parse_name,
     .help = "Other sites whose users may run jobs here"},
    {"jobs.only_for", AT(core.jobs.only_for), parse_owner,
     .help = "USER@SITE: run nobody else's jobs. By default, whoever started an agent that is not root"},
    {"jobs.evict_below", AT(core.jobs.evict_below), parse_share, "3%",
     .help = "Evict jobs when less than this share of memory is free, beside the reserve"},
    {"jobs.keep", AT(core.jobs.keep_ms), parse_period, "7d",
     .help = "How long it keeps its own copy of the output of a job that has ended"},
    {"jobs.keep_bytes", AT(core.jobs.keep_bytes), parse_bytes, "1Gi",
     .help = "The most of such output; the oldest that a scheduler has stored goes first"},
    {"jobs.cache", AT(core.jobs.cache.size), parse_bytes,
     .help = "The most of jobs' inputs to keep for later jobs; by default a tenth of the disk"},
    {"jobs.grace", AT(core.jobs.grace_ms), parse_period, "30s",
     .help = "From TERM to KILL, for a job with a checkpoint that is moved or requeued"},
    {"jobs.address", AT(core.jobs.address), parse_host_address,
     .help = "The address at which load balancers reach its replicas; by default `name`"},
    {.more = runner_keys, .offset = offsetof(struct agent_config, runner)},
    {.more = owner_keys, .offset = offsetof(struct agent_config, owner)},
    {"idle.below", AT(core.idle.below), parse_share, "10%",
     .help = "A lease is quiet while its holder uses less than this share of its CPU"},
    {"idle.after", AT(core.idle.after_ms), parse_duration, "1h",
     .help = "It is idle once it has been quiet for this long; 0 for never"},
    {"idle.action", AT(core.idle.action), parse_idle_action, "report",
     .help = "What becomes of an idle lease: report, shrink or reclaim"},
    {"shadow.every", AT(core.shadow_every_ms), parse_duration, "1h",
     .help = "Time between shadow quotes, for the audit; 0 for none"},
    {"shadow.durations", CONFIG_ITEMS(CONFIG_LIST, struct agent_config, shadow_durations_ms), parse_period,
     "1h, 4h, 24h", .help = "Their durations"},
    {"replay.trace", AT(replay.trace), parse_path, .help = "Replay this trace in place of measuring",
     .fixed = true},
    {"replay.node", AT(replay.node), parse_name, .help = "The trace's node; by default `name`",
     .fixed = true},
    {"replay.at", AT(replay.at_ms), parse_duration, "7d", "How far into the trace a first start begins",
     .fixed = true},
    {0},
};

const struct setup_form agent_form = {ROLE_HOST, keys, sizeof(struct agent_config)};

static int check_shadows(const struct setup *s, struct error *err)
{
    const struct agent_config *c = agent_config_of(s);
    if (c->shadow_durations_ms.n > SHADOW_DURATIONS_MAX)
        return config_refuse(&s->file, "shadow.durations", err, "give at most %d", SHADOW_DURATIONS_MAX);
    for (size_t i = 0; i < c->shadow_durations_ms.n; i++)
        if (setup_check_range(s, "shadow.durations", c->shadow_durations_ms.items[i], SECOND_MS, 7 * DAY_MS,
                              err) < 0)
            return -1;
    return 0;
}

int agent_config_check(const struct setup *s, struct error *err)
{
    const struct agent_config *c = agent_config_of(s);
    if (setup_check_range(s, "slot", c->slot_ms, SECOND_MS, SLOT_S_MAX * SECOND_MS, err) < 0 ||
        setup_check_range(s, "sample", c->core.sample_ms, SAMPLE_LEAST_MS, HOUR_MS, err) < 0 ||
        setup_check_range(s, "max_lease", c->core.max_lease_ms, SECOND_MS, 365 * DAY_MS, err) < 0)
        return -1;
    if (c->slot_ms % SECOND_MS)
        return config_refuse(&s->file, "slot", err, "use a whole number of seconds");
    if (c->core.confidence < 0.5 || c->core.confidence >= 1)
        return config_refuse(&s->file, "confidence", err, "use at least 50%%, and less than 100%%");
    if (c->jobs && c->daemon.tls.plain_tcp)
        return config_refuse(&s->file, "jobs.enabled", err,
                             "jobs never run over plain_tcp, where anyone can pose as anyone");
    if (c->core.jobs.evict_below > 0.5)
        return config_refuse(&s->file, "jobs.evict_below", err, "use at most 50%%");
    if (c->core.idle.below >= 0.5)
        return config_refuse(&s->file, "idle.below", err, "use less than 50%%");
    if (c->gpus > GPUS_MAX)
        return config_refuse(&s->file, "gpus", err, "a host can offer up to %d", GPUS_MAX);
    if (config_has(&s->file, "gpu_devices") && config_has(&s->file, "gpus"))
        return config_refuse(&s->file, "gpu_devices", err, "it names the GPUs to offer, so leave out 'gpus'");
    if (config_has(&s->file, "gpu_devices") && c->replay.trace)
        return config_refuse(&s->file, "gpu_devices", err,
                             "a replay offers its trace's GPUs, not this machine's");
    if (!c->replay.trace && (c->replay.node[0] || config_has(&s->file, "replay.at")))
        return config_refuse(&s->file, c->replay.node[0] ? "replay.node" : "replay.at", err,
                             "it needs replay.trace");
    for (size_t i = 0; i < c->labels.n; i++)
        if (strncmp(c->labels.items[i].text, "host=", 5) == 0)
            return config_refuse(&s->file, "labels", err,
                                 "every host has the label 'host' already: its name");
    const char *key;
    if (hardware_check(&c->hardware, &key, err) < 0)
        return config_blame(&s->file, key, err);
    return check_shadows(s, err);
}

struct labels {
    struct label *items;
    size_t n;
};

/* The first value of a key stands. */
static int add_label(struct labels *to, const char *text, struct error *err)
{
    for (size_t i = 0; i < to->n; i++)
        if (strncmp(to->items[i].text, text, strcspn(text, "=") + 1) == 0)
            return 0;
    if (to->n == LABELS_MAX)
        return error_set(err, "a host can have up to %d, with those that the agent adds", LABELS_MAX);
    return parse_label(text, &to->items[to->n++], err);
}

static int gather_labels(struct setup *s, const struct source_facts *facts, struct error *err)
{
    struct agent_config *c = agent_config_of(s);
    struct inventory *inventory = &c->core.inventory;
    struct labels all = {arena_array(&s->file.arena, LABELS_MAX, sizeof *all.items), 0};
    for (size_t i = 0; i < c->labels.n; i++)
        if (add_label(&all, c->labels.items[i].text, err) < 0)
            return -1;
    if (inventory->gpu_type[0] &&
        add_label(&all, phrase_of("gpu_type=%s", inventory->gpu_type).text, err) < 0)
        return -1;
    if (inventory->hardware.type[0] &&
        add_label(&all, phrase_of("hardware_type=%s", inventory->hardware.type).text, err) < 0)
        return -1;
    char *rest = arena_copy(&s->file.arena, facts->labels, strlen(facts->labels) + 1);
    for (const char *text; (text = strtok_r(rest, ",", &rest));)
        if (add_label(&all, text, err) < 0)
            return -1;
    inventory->labels = all.items;
    inventory->n_labels = all.n;
    return 0;
}

/* Such an agent runs jobs in its own account, so it cannot keep people apart. `ogive up` puts its user in the
 * site "local", whatever the sites of its hosts. */
static void serve_only_own_user(struct agent_config *c, const char *site)
{
    bool local = names_have(c->allowed_sites.items, c->allowed_sites.n, "local");
    TEXT_COPY(c->core.jobs.only_for, phrase_of("%s@%s", login_name().text, local ? "local" : site).text);
}

/* Where none are found, the trace or `gpus` says how many there are. */
static int choose_gpus(struct setup *s, const struct gpu_list *found, struct error *err)
{
    struct agent_config *c = agent_config_of(s);
    struct gpu_settings *gpus = &c->core.gpus;
    struct inventory *inventory = &c->core.inventory;
    bool counted = config_has(&s->file, "gpus");
    gpus->named = config_has(&s->file, "gpu_devices");
    if (!found || (!found->n && !gpus->named)) {
        inventory->gpus = counted ? c->gpus : LESSER(inventory->gpus, GPUS_MAX);
        return 0;
    }
    gpus->addresses = found->addresses;
    gpus->n = found->n;
    gpus->offered = gpus->named ? 0 : gpu_list_default(found, counted ? c->gpus : GPUS_MAX);
    for (size_t i = 0; i < c->gpu_devices.n; i++) {
        int number = gpu_list_find(found, c->gpu_devices.items[i], err);
        if (number < 0)
            return -1;
        if (gpus->offered & gpu_bit((size_t)number))
            return error_set(err, "'%s' names GPU %d a second time", c->gpu_devices.items[i], number);
        gpus->offered |= gpu_bit((size_t)number);
    }
    inventory->gpus = gpu_count(gpus->offered);
    TEXT_COPY(inventory->gpu_type, gpu_list_type(found, gpus->offered).text);
    return 0;
}

int agent_config_complete(struct setup *s, const struct source_facts *facts, struct error *err)
{
    struct agent_config *c = agent_config_of(s);
    struct inventory *inventory = &c->core.inventory;
    *inventory = facts->inventory;
    if (choose_gpus(s, facts->gpus, err) < 0)
        return config_blame(&s->file, "gpu_devices", err);
    if (c->gpu_type[0] || !inventory->gpus)
        TEXT_COPY(inventory->gpu_type, inventory->gpus ? c->gpu_type : "");
    if (c->speed > 0)
        inventory->speed = c->speed;
    inventory->hardware = c->hardware;
    hardware_complete(&inventory->hardware, &facts->inventory.hardware);
    c->core.sample_ms = LESSER(c->core.sample_ms, inventory->slot_s * SECOND_MS / 4);
    c->core.shadow_durations_ms = c->shadow_durations_ms.items;
    c->core.n_shadow_durations = c->shadow_durations_ms.n;
    c->core.earlier = facts->earlier;
    inventory->jobs = c->jobs;
    inventory->runtime = c->runner.runtime.kind;
    c->core.jobs.allowed = (struct access){.shared = c->allowed_sites.items, .n_shared = c->allowed_sites.n};
    if (geteuid() != 0 && !c->core.jobs.only_for[0])
        serve_only_own_user(c, s->node.self.site);
    c->owner.probe_root = c->probe.root;
    owner_config_complete(
        &c->owner, &s->file,
        (struct owner_facts){.runs_jobs = c->jobs,
                             .has_units = c->jobs && runner_backend(&c->runner)->unit_program,
                             .serves_others = !c->replay.trace && !c->core.jobs.only_for[0]});
    c->core.owner = c->owner.rules;
    s->core = &c->core;
    return gather_labels(s, facts, err) < 0 ? config_blame(&s->file, "labels", err) : 0;
}
