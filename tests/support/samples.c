/* Neighbouring fields have different values, so that swapping two shows. */
#include "tests/support/samples.h"

#include "tests/support/test.h"

#define ITEMS(member, array) .member = (array), .n_##member = LENGTH(array)
#define ITEM(member, value) .member = &(value), .n_##member = 1
#define ITEMS_IN(outer, member, array) .outer.member = (array), .outer.n_##member = LENGTH(array)
#define ITEM_IN(outer, member, value) .outer.member = &(value), .outer.n_##member = 1
#define QUERY(...)                     \
    {                                  \
        .query = &(const struct query) \
        {                              \
            __VA_ARGS__                \
        }                              \
    }
#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

#define SCHEDULER ROLE_SCHEDULER, "a", "sn"
#define GATEWAY ROLE_GATEWAY, "b", "gw"
#define DEMAND {{2500, 3 * GIB, 5 * GIB, 7000000}}, 0.95, {[RESOURCE_MEMORY] = 1}, 2, 4 * HOUR_MS, false
#define TICKET "job-1", "ann@org", UINT64_C(0xf123456789abcdef), 3, UINT64_C(0xfedcba9876543210), 2
#define PLACE "a", "n1", true, 5
#define LEASE {TICKET}, {PLACE}, LEASE_ACTIVE, {DEMAND}, 90000, VERDICT_KEPT, 0.75, .silent = true
#define INVENTORY {{16000, 64 * GIB, 900 * GIB, 1000000000}}, 4, "h100", labels, LENGTH(labels), 60, 2, 8, 1
#define HEADROOM \
    {{9000, 20 * GIB}}, {{9500, 21 * GIB}}, {{2500, 3 * GIB}}, 3, "drained", "new fan", 7 * DAY_MS
#define ANNOUNCEMENT 41, 300, &group, 1, 0.125, "refresh", NULL

static const struct identity scheduler = {SCHEDULER}, gateway = {GATEWAY}, user = {ROLE_USER, "org", "ann"};
static const struct identity route[] = {{SCHEDULER}, {ROLE_SCHEDULER, "b", "sn"}, {GATEWAY}};
static const struct name features[] = {{"zstd"}, {"jobs"}}, far_sites[] = {{"c"}, {"d"}};
static const struct label labels[] = {{"rack=r1"}, {"city=Z\xc3\xbcrich"}};
static const struct ticket ticket = {TICKET};
static const struct place places[] = {{PLACE}, {"b", "n2", false, 0}};
static const struct lease lease = {LEASE};
static const struct request request = {{DEMAND}, 2, labels, LENGTH(labels), true, "pack"};

static const uint32_t steps[] = {0, 33, 2}, counts[] = {10, 300, 690};
static const struct shape shapes[] = {
    {RESOURCE_CPU, 4, steps, LENGTH(steps), counts, LENGTH(counts), 12000},
    {RESOURCE_MEMORY, 16, steps + 1, 1, counts + 1, 1, 48 * GIB},
};
static const struct group group = {7, 40, "h100", 4, shapes, LENGTH(shapes)};
static struct error_cell cell = {RESOURCE_MEMORY, 14400, 0.9, {0, 5, 200}};
static const struct error_table errors = {"calibrated", 1, &cell};
static const struct tally tally = {true, HOUR_MS, 19, 2, 3, 19.95, 20.5};
static const struct audit audit = {"a", "n1", 0.95, &tally, 1};
static const float free_cpu[] = {1500, NAN, 0.5F};
static const struct track track = {RESOURCE_CPU, free_cpu, LENGTH(free_cpu)};
static const struct slots slots = {60, 28799990, &track, 1};
static const struct sealed sealed = {{BYTES("\x4a\x00")}, {BYTES("signed")}, {BYTES("der\0der")}, 250};

static const struct hello timed_hello = {1, .self = {ROLE_SCHEDULER, "a", "s"}, .wall_ms = 1728000000000};
static const struct hello hello = {1,    features,           LENGTH(features), {ROLE_HOST, "a", "n1"},
                                   4000, .software = "0.1.0"};
static const struct bye bye = {"silent for 16s"};
static const struct inventory inventory = {INVENTORY};
static const struct headroom headroom = {HEADROOM};
static const struct report report = {.inventory = &inventory,
                                     .headroom = &headroom,
                                     ITEMS(shapes, shapes),
                                     .leases_reset = true,
                                     ITEM(leases, lease),
                                     .errors = &errors,
                                     .audit = &audit};
static const struct lease growing = {LEASE, .growth = {{500, GIB}}, .gpu_growth = 1};
static const struct report renewal = {ITEM(leases, growing)};
static const struct expected expected = {{{{9000, 20 * GIB}}, {{7500, 19 * GIB}}, {{4000}}}};
static const struct report foresight = {.expected = &expected};
static const struct announcement announcement = {ANNOUNCEMENT};
static const struct notice notice = {{GATEWAY}, 1728000000000, 12,
                                     90000,     &announcement, ITEM(links, scheduler)};
static const struct relay relay = {route, LENGTH(route), 1, 78, &sealed, {BYTES("\x3a\x02\x08\x4e")}};

static const struct reason reasons[] = {{"cpu", 41}, {"ruled_out", 90}};
static const struct offer offer = {"b", {DEMAND}, 6, 0.5, "c"};
static const struct host_row host = {"a", "n1", HOST_SUSPECT, {INVENTORY}, {HEADROOM}, 7, 1200};
static const struct gpu_status gpu = {1,   "0000:3b:00.0", "GPU-5e1f", GPU_UNMEASURED, 0.5,
                                      GIB, 16 * GIB,       0.75,       "it is lost"};
static const struct explanation explanation = {"memory", {{9000}},   {{8000}}, {{2500}}, {{5500}},
                                               true,     2 * DAY_MS, 800,      0.99};
static const struct site_row site = {{GATEWAY}, true, 3100, 2, 1380, {ANNOUNCEMENT}};
static const struct proof proof = {DAY_MS, 30, 5 * HOUR_MS};
static const struct census census = {{GATEWAY}, 38, 2, 1, 4, 17, &proof, 1};
static const struct event_line event = {"received site=b gateway=gw seq=12"};
static const struct answer answer = {.call = 77,
                                     .more = true,
                                     .outcome = OUTCOME_REFUSED,
                                     .text = "no host fits",
                                     ITEMS_IN(placement, places, places),
                                     ITEMS_IN(placement, reasons, reasons),
                                     ITEMS(unreachable, far_sites),
                                     .placement.contended = true,
                                     .unsure = true,
                                     ITEM_IN(placement, offers, offer),
                                     ITEM_IN(hosts, rows, host),
                                     ITEM_IN(leases, rows, lease),
                                     ITEM_IN(audit, rows, audit),
                                     .explain.explanation = &explanation,
                                     ITEM_IN(export, slots, slots),
                                     ITEM_IN(groups, sites, site),
                                     ITEM_IN(status, censuses, census),
                                     ITEM_IN(status, schedulers, scheduler),
                                     ITEM_IN(watch, events, event)};

static const struct hello child = {1, .self = {SCHEDULER}, .region = "west"};
static const struct region region = {"west", 31, 2, true, UINT64_C(0x8877665544332211), {BYTES("\x01\x80")}};
static const struct announcement merged = {.hosts = 900, .region = &region};
static const struct region overlapping = {"east", 2, 1, .overlap = 40};
static const struct announcement doubtful = {.hosts = 100, .region = &overlapping};
static const struct notice overlap = {{SCHEDULER}, .announcement = &doubtful};
static const struct parent parent = {{ROLE_SCHEDULER, "hq", "top"}, "all", true};
static const struct notice regional = {{SCHEDULER}, .announcement = &merged, ITEM(parents, parent)};
static const struct delta delta = {{GATEWAY},           1728000000000,     13, 12,
                                   {BYTES("\x03\x00")}, {BYTES("signed")}, 9};
static const struct query climb = {.op = OP_GROUPS, .groups.climbing = true};
static const struct site_row west = {{SCHEDULER}, true, .announcement = {.hosts = 900, .region = &region}};
static const struct lead lead = {{{GATEWAY}, .hops = 1}, route, 2, 1728000000002, true, true, true,
                                 {true, 12.5, 0.25}};
static const struct answer referral = {ITEM_IN(groups, leads, lead), .groups.cold = true,
                                       ITEM_IN(groups, regions, west), ITEM_IN(status, parents, parent),
                                       ITEM_IN(status, children, scheduler)};

#define WORDS(name, ...) static const struct bytes name[] = {__VA_ARGS__}
WORDS(arguments, {BYTES("sh")}, {BYTES("caf\xe9 $HOME")});
WORDS(variables, {BYTES("A=1")});
#define ENDING CAUSE_EVICTED, 137, 9, "only 12 MiB was free"
#define JOB                                                                                      \
    "job-1", "ann@org", {arguments, 2, variables, 1, {BYTES("/srv")}, true, true},               \
        {{DEMAND}, 2, NULL, 0, false, "", PURPOSE_OPEN_JOB}, "b", 3, 40, 2, DAY_MS, JOB_RUNNING, \
        {30, 4, 3, 2, 1}, 1728000000000, 1728000001000, 1728000002000, {ENDING}, places, 2
#define RUN                                                                                      \
    "job-1", 7, 2, 1, {TICKET}, {PLACE}, STAGE_ENDED, {ENDING}, "CPU limit", 1500, 2500, DAY_MS, \
        1728000001000, 1728000002000, true
static const struct job job = {JOB};
static const struct run run = {RUN};
static const struct flow flow = {
    {1, {BYTES("in")}}, {2, {BYTES("out\0")}}, {3, {BYTES("err")}}, 4096, true, true};
static const struct answer tended = {ITEM_IN(jobs, rows, job), ITEM_IN(jobs, runs, run), .stream.flow = &flow,
                                     .jobs.version = 13};
static const struct inventory runs_jobs = {INVENTORY, true};
static const struct tally evictions = {.broken = 2, .evicted = 1};
static const struct audit evicted = {ITEM(tallies, evictions)};
static const struct report job_report = {.inventory = &runs_jobs, .audit = &evicted};

static const struct inventory powered = {.speed = 1.5, .hardware = {"r650", 40, 100, 300, 30, 250, true}};
static const struct report hardware_report = {.inventory = &powered};

static const struct step step = {arguments, 2, {PLACE}, 3, 4, 90.5, 250};
static const struct step_page step_page = {{TICKET}, 1000, &step, 1};
static const struct job batch_job = {.id = "b", .steps_digest = 99};
static const struct query batch = {.op = OP_SUBMIT, .submit.job = &batch_job, .submit.steps = &step_page};

static const struct implementation way = {
    "cuda", {DEMAND, .rho = 0.75, .implementation = 3}, ITEMS(labels, labels)};
static const struct command_line command_line = {ITEMS(arguments, arguments)};
static const struct job choosy = {"job-1", .invocation = {ITEM(commands, command_line)},
                                  .request = {ITEM(implementations, way)}};
static const struct run second_way = {"job-1", .ticket = {TICKET}, .place = {PLACE}, .implementation = 1};
static const struct hardware_type type = {
    "r650", "h100", 3, {48, 40, 72, 300, 600, 12, 11, 480, 360, 2640}, 0.5};
static const struct lead thrifty = {{{GATEWAY}, .announcement = {ITEM(types, type)}}, .prospect.merit = 0.25};
static const struct hardware_type roomy_type = {"r650", .hosts = 3, .most_cores = 12.5,
                                                .most_memory = 0x1p34};
static const struct lead roomy = {{{GATEWAY}, .announcement = {ITEM(types, roomy_type)}}, .incarnation = 1};
static const struct factor factor = {"share_left", -0.5};
static const struct standing standing = {"n1", 2, true, true, -1.5, ITEM(factors, factor)};
static const struct reasoning reasoning = {"energy", "the fewest joules", 9, ITEM(standings, standing)};
static const struct choice choice = {1, "b", "r650", "h100", 0.5, 0.75, 0.375};
static const struct answer chosen = {ITEM_IN(jobs, rows, choosy),     ITEM_IN(jobs, runs, second_way),
                                     ITEM_IN(groups, leads, thrifty), .placement.implementation = 2,
                                     .explain.reasoning = &reasoning, ITEM_IN(explain, choices, choice)};

static const struct site_link site_links[] = {{"b", 1000000000}, {"c", 45000000}};
static const struct request timed = {{DEMAND}, 1, .timing = {600000, 90000, 5 * GIB, "b", 43000}};
static const struct query link_hold = {
    .op = OP_LINK_HOLD, .request = &timed, ITEMS_IN(link_hold, site_links, site_links)};
static const struct notice owning = {{SCHEDULER}, ITEMS(site_links, site_links)};
static const struct proposal proposal = {
    {PLACE},    {{true, 43000, 36500, 80000, {0.5, 0.25}, {90, 40}, {9, 4}}, {3, {1.5, 0.75}, {200, 100}}},
    "deadline", true,
    true,       -1.5,
    2.25,       45000000,
    far_sites,  LENGTH(far_sites)};
static const struct answer proposed = {ITEM_IN(placement, proposals, proposal),
                                       ITEMS_IN(links, site_links, site_links)};

#define CHECKS CHECK_HTTP, "/health", 5000, 2000, 3, "/metrics", "hits_total", "wait_seconds"
#define SPEC                                                                                                \
    "web", {arguments, 2}, {{DEMAND}, 1, .purpose = PURPOSE_OPEN_JOB}, "b", {CHECKS}, 2, 9, 500, 4000, 200, \
        "hpa", 60000, 300000, 0.5, 0.02, 240000, 20000, 4, 5000, 2000
static const struct checks checks = {CHECKS};
static const struct service_spec spec = {SPEC};
static const struct service_spec resizing_spec = {SPEC, true};
static const struct rescaling rescaling = {true, true, 3, 8, 750};
static const struct service_load service_load = {120.5, 0.25};
static const struct job replica_job = {"web.7", .request = {ITEMS(avoid, places)}, .checks = &checks};
static const struct latency_bin latency_bin = {0.5, 41};
static const struct pulse pulse = {
    "10.0.0.7", 20417, FITNESS_FAILING, "status 503", true, 2500,        90000, 60000,
    777,        42,    0.125,           &latency_bin, 1,    "status 404"};
static const struct replica_row replica = {"web.7",    2,     REPLICA_READY, "a",  "n1",
                                           "10.0.0.7", 20417, true,          2500, "its host is drained"};
#define SERVICE_EVENT 1728000004000, "scale", 5, 2500, "CPU use 91% is above 80%"
static const struct service_event service_event = {SERVICE_EVENT};
#define SERVICE                                                                                           \
    "ann@org", {SPEC}, SERVICE_ROLLING, "1 of 5", 3, 5, 4, 2500, 1728000000000, "metrics", {120.5, 0.25}, \
        0.75, &replica, 1, &service_event, 1, {SERVICE_EVENT}, "/srv/web.ann@org"
static const struct service_row service = {SERVICE};
static const struct answer serving = {ITEM_IN(services, rows, service), .jobs.pulse = &pulse};
static const struct template_row template = {"gpu",     TEMPLATE_SERVICE, "one GPU", {BYTES("gpu: 1")},
                                             "ann@org", 1728000000000};
static const struct allowance allowance = {"cpu", 6000, 2000, 8000, true};
static const struct account_row account = {{GATEWAY}, "ann@org", ITEM(allowances, allowance)};
static const struct act act = {7, 1728000000000, {ROLE_USER, "org", "ann"}, "drain", "a/n1", "denied", "why"};
static const struct lease idle_lease = {{TICKET}, {PLACE}, .idle_ms = HOUR_MS, .cut = CUT_SHRUNK};
static const struct answer upkeep = {ITEM_IN(leases, rows, idle_lease), ITEM_IN(catalog, templates, template),
                                     ITEM_IN(usage, accounts, account), ITEM_IN(activity, acts, act)};
static const struct storage_row storage_row = {{ROLE_SCHEDULER, "a", "s1"}, "ann@org", 5 * GIB, 100 * GIB};
static const struct answer storage_use = {ITEM_IN(usage, storage, storage_row)};
static const struct lease job_lease = {{TICKET}, {PLACE}, .for_job = true};
static const struct job silent_job = {"job-1", .silent = true};
static const struct answer job_flags = {ITEM_IN(leases, rows, job_lease), ITEM_IN(jobs, rows, silent_job)};
static const struct answer limited = {.call = 7, .obstacle = OBSTACLE_LIMIT, .text = "slow down"};

static const struct vitals vitals = {1728000000000, 1729000000000, GIB, 900 * GIB, true};
static const struct report vitals_report = {.vitals = &vitals};
static const struct alert alert = {"disk_full", true, "a", "host a/n1", "it is full", 3};
static const struct site_edge site_edge = {"a", "b"};
static const struct answer linked = {ITEM_IN(status, edges, site_edge)};
static const struct answer alerted = {ITEM_IN(status, alerts, alert)};

static const struct holding holding = {
    "ada@a", {{8000, 16 * GIB}}, .gpus = 1, .leases = 2, .left_ms = HOUR_MS};
static const struct host_record host_record = {
    "n1",     "gw", .incarnation = 1700000000000,   .sequence = 7, .age_ms = 250,
    &holding, 1,    .stored_wall_ms = 1700000000250};
static const struct tally weighed = {.kept = 1, .broken = 1, .unknown = 1, .kept_excess = 0.25, 0.5, 0.75};
static const struct cpu_use cpu_use = {"a", "n1", 7, 20000, "ada@a", 1, 2, 3, 4, 5, 6, 7};
static const struct finish_tallies finishes = {&(const struct finish_tally){20000, 3, 2, 1}, 1};
static const float usable_hours[] = {1000, 500};
static const struct usable usable = {usable_hours, usable_hours, 2, 1, 3, 4, 5, 1.5, 1, -60, 3600};
static const struct job promised_job = {
    "job-1", .queue = {.work_ms = 1, .longest_work_ms = 2, .by_ms = 3},
    .queue_status = {.eta = {true, 1, 2, 3}, .promise = {2, 1, 1.5, VERDICT_KEPT}}};
static const struct run sourced_run = {.job = "j",
                                       .ticket = {"j", "ada@a"},
                                       .place = {"a", "n1"},
                                       .source = {0xfeedface12345678, .first_index = 5, .array = 10}};

#define BLOB                  \
    {                         \
        {{0xfe, 0xed}}, 70000 \
    }
static const struct blob_ref blob = BLOB;
static const struct blob_piece piece = {BLOB, 900, 100, 400, {BYTES("zstd")}};
static const struct job job_with_files = {
    "j", .invocation.files = {BLOB, true, arguments, 2, {BYTES("state")}, HOUR_MS},
    .stored = {3, 70000, 9, 12, true, true}};
static const struct run run_with_files = {
    "j", .ticket = {"j", "ada@a"}, .place = {"a", "n1"},
    .files = {true, true, BLOB, BLOB, {.files = 3, .bytes = 70000}, 5, 6, 7}};
static const struct step pooled_step = {
    .pooled = true, .accept = 30, .reject = 60, .transfer_ms_per_work = 80};
static const struct step step_with_inputs = {.place = {"a", "n1"}, .inputs = BLOB};

static const struct index_range index_ranges[] = {{1, 3, 2}, {5, 9, 4}};
static const struct dependency dependency = {"job-0", true};
static const uint32_t failed_tasks[] = {3, 9};
static const struct job queued_job = {
    "job-1", .queue = {"sweep", -7, true, 2, index_ranges, 2, &dependency, 1, true},
    .queue_status = {WAIT_TURN, 12, "job-2", "bob@org", 3, failed_tasks, 2, 960}};
static const struct run trimmed_run = {
    "job-1", .ticket = {TICKET}, .place = {PLACE}, .cpu = 960, 1000, RERUN_ASKED, 1.5};
static const struct lease trimmed_lease = {
    {TICKET}, {PLACE}, .demand = {.cpu_asked = 1000, .takes_core = true}};
static const struct opening opening = {{PLACE}, 90000, true, true};
static const struct share_terms share_terms = {1.5, 2, 0.5};
static const struct answer queueing = {ITEM_IN(jobs, rows, queued_job), ITEM_IN(jobs, runs, trimmed_run),
                                       ITEM_IN(leases, rows, trimmed_lease),
                                       .queue = {&opening, 1, &share_terms, 4}};
static const struct reservation_terms reservation = {0xfeedface12345678, 1728000000000, 90000, 15000, true};
static const struct share_use share_use = {"ann@org", 12.5, 2, 0.5, 1728000000000};

static const struct headroom closing = {.closes_wall_ms = 1728000001000, 1728000002000, 1728000003000};
static const struct job frozen_job = {"job-1", .frozen = YIELD_PAUSED};
static const struct run frozen_run = {"job-1", .ticket = {TICKET}, .place = {PLACE}, .frozen = YIELD_IO};
static const struct answer frozen = {ITEM_IN(jobs, rows, frozen_job), ITEM_IN(jobs, runs, frozen_run)};

const struct sample_message sample_messages[] = {
    {"queueing", {.answer = &queueing}},
    {"queued_hold", QUERY(.op = OP_HOLD, .requires = {REQUIRES_QUEUE}, .search = {.queued = true, true, 77})},
    {"requeue", QUERY(.op = OP_REQUEUE, .ticket = &ticket, .requeue.failed = true)},
    {"reserve", QUERY(.op = OP_RESERVE, .reserve.reservation = &reservation)},
    {"await", QUERY(.op = OP_AWAIT, .await.wait_ms = 5000)},
    {"max_lease",
     {.report = &(const struct report){.inventory = &(const struct inventory){.max_lease_ms = DAY_MS}}}},
    {"cpu_use_report", {.report = &(const struct report){ITEM(cpu_uses, cpu_use)}}},
    {"cpu_use_state", {.site_state = &(const struct site_state){ITEM(cpu_uses, cpu_use)}}},
    {"explain_without", QUERY(.op = OP_EXPLAIN, .explain = {&(const struct ticket){"pod-1", "ann@a"}, 1})},
    {"usable_query", QUERY(.op = OP_USABLE, .usable = {7, 1000})},
    {"promise",
     {.answer = &(const struct answer){.jobs = {ITEM(rows, promised_job)},
                                       .audit.finishes = &finishes,
                                       .queue = {.usable = &usable, .eta = &promised_job.queue_status.eta}}}},
    {"cpu_use_query", QUERY(.op = OP_CPU_USE, .cpu_use = {20000, 20030, USE_BY_HOST, true})},
    {"cpu_use_answer", {.answer = &(const struct answer){.usage = {ITEM(cpu_uses, cpu_use)}}}},
    {"slurm_variables",
     QUERY(.op = OP_SUBMIT, .submit.job = &(const struct job){"j", .invocation.slurm_variables = true})},
    {"site_use", {.site_state = &(const struct site_state){ITEM(uses, share_use)}}},
    {"tend_files", QUERY(.op = OP_TEND, .requires = {REQUIRES_FILES}, .tend.job = &job_with_files,
                         .tend.run = &run_with_files, .tend.files = {BLOB, BLOB, true, true})},
    {"tend_image",
     QUERY(.op = OP_TEND, .requires = {REQUIRES_IMAGES | REQUIRES_TERMINAL}, .tend.run = &sourced_run,
           .tend.job =
               &(const struct job){"j", .invocation = {.image = {BYTES("sif:a.sif")}, .terminal = {24, 80}},
                                   .request.image = IMAGE_SIF})},
    {"resize", QUERY(.op = OP_FEED, .stream = {&sourced_run, &(const struct flow){.window = {50, 132}}})},
    {"runtime",
     {.report = &(const struct report){.inventory = &(const struct inventory){.runtime = RUNTIME_PODMAN}}}},
    {"lease_later",
     QUERY(.op = OP_LEASE, .requires.known = REQUIRES_LATER,
           .request = &(const struct request){.demand = {.amounts = {{4000}},
                                                         .duration_ms = 3000,
                                                         .lead_ms = 60000,
                                                         .phases = {{1000, {{4000}}}, {2000, {{500}}}},
                                                         .n_phases = 2},
                                              .start_wall_ms = 1700000000000,
                                              .start_key = 7})},
    {"calendar",
     {.answer =
          &(const struct answer){.placement = {.laters = &(const struct later){"a", 5000}, .n_laters = 1},
                                 .calendar = {&(const struct calendar_hour){2, 9000, 1000}, 1}}}},
    {"booked_run",
     {.answer =
          &(const struct answer){.jobs.runs = &(const struct run){"j", .ticket.id = "l", .place = {"a", "h"},
                                                                  .booked = true, .starts_in_ms = 5000},
                                 .jobs.n_runs = 1}}},
    {"later_holding",
     {.site_state =
          &(const struct site_state){
              .hosts =
                  &(const struct host_record){
                      "h", "g",
                      .holdings = &(const struct holding){"ada@a", .lead_ms = 5000, .lease_ms = 9000},
                      .n_holdings = 1},
              .n_hosts = 1}}},
    {"usual_week",
     {.report =
          &(const struct report){.week = &(const struct usual_week_bytes){{BYTES("ab")}, {BYTES("c")}}}}},
    {"week_profile",
     {.notice = &(const struct notice){.origin = {ROLE_GATEWAY, "a", "g"},
                                       .announcement =
                                           &(const struct announcement){.week = {{{16000}}, 2, {9, 8}}}}}},
    {"read_behind", QUERY(.op = OP_READ, .stream = {&sourced_run, &(const struct flow){.behind = true}})},
    {"blob_find", QUERY(.op = OP_BLOB_FIND, .blobs = {&blob, 1, true})},
    {"blob_put", QUERY(.op = OP_BLOB_PUT, .blobs.piece = &piece)},
    {"purge", QUERY(.op = OP_PURGE, .purge.uploads = true)},
    {"purge_inputs", QUERY(.op = OP_PURGE, .purge = {.uploads = true, .refs = &blob, .n_refs = 1})},
    {"blobs", {.answer = &(const struct answer){.blobs = {&blob, 1, &piece, &gateway}}}},
    {"site_state", {.site_state = &(const struct site_state){&host_record, 1, &host_record}}},
    {"signed_answer",
     {.signed_answer = &(const struct signed_answer){{(const uint8_t *)"answer", 6},
                                                     {(const uint8_t *)"signature", 9},
                                                     {(const uint8_t *)"certificates", 12}}}},
    {"signing_notice", {.notice = &(const struct notice){{ROLE_GATEWAY, "a", "gw"}, .signs_answers = true}}},
    {"guest_query",
     {.query =
          &(const struct query){
              .op = OP_TEND, .tend.run = &sourced_run, .guest = true, .wants_signature = true}}},
    {"absent_leases", {.answer = &(const struct answer){.leases.hosts_absent = true}}},
    {"damage_report",
     {.report =
          &(const struct report){.vitals = &(const struct vitals){.damaged_file = "state.db.damaged-1"}}}},
    {"upkeep", {.answer = &upkeep}},
    {"storage_use", {.answer = &storage_use}},
    {"gpu_report",
     {.report =
          &(const struct report){
              .headroom = &(const struct headroom){.gpus_free = 3, .gpus_used = 2, .gpus_unmeasured = 1}}}},
    {"gpu_answer",
     {.answer = &(const struct answer){.explain.explanation = &(const struct explanation){ITEM(gpus, gpu)}}}},
    {"timed_hello", {.hello = &timed_hello}},
    {"job_flags", {.answer = &job_flags}},
    {"vitals", {.report = &vitals_report}},
    {"linked", {.answer = &linked}},
    {"alerted", {.answer = &alerted}},
    {"hello", {.hello = &hello}},
    {"bye", {.bye = &bye}},
    {"report", {.report = &report}},
    {"errors", {.errors = &errors}},
    {"flood", {.flood = &sealed}},
    {"query",
     QUERY(.call = 77, .op = OP_HOLD, .budget_ms = 2500,
           .requires = {REQUIRES_DEADLINE | REQUIRES_SERVICES, "zstd"}, .user = &user, .gateway = &gateway,
           .incarnation = 1728000000001, .site = "b", .host = "n2", .request = &request, .ticket = &ticket,
           .fresh = true, .cgroup = "/batch.slice/x.scope", .search.want = 9, .search.every_host = true)},
    {"leases", QUERY(.op = OP_LEASES, .leases.with_inactive = true)},
    {"commit", QUERY(.op = OP_COMMIT, .ticket = &ticket, .host = "n2", ITEMS_IN(commit, members, places))},
    {"abort", QUERY(.op = OP_ABORT, .ticket = &ticket, .host = "n2", .abort.lease_too = true)},
    {"groups", QUERY(.op = OP_GROUPS, .groups.with_groups = true)},
    {"timed_drain",
     QUERY(.op = OP_DRAIN, .requires = {REQUIRES_DRAIN_TIMES}, .drain = {"", HOUR_MS, DAY_MS})},
    {"closing", {.report = &(const struct report){.headroom = &closing}}},
    {"frozen", {.answer = &frozen}},
    {"drain", QUERY(.op = OP_DRAIN, .site = "b", .host = "n2", .drain.note = "new fan")},
    {"jobs", QUERY(.op = OP_JOBS, .jobs.everyones = true, .jobs.flow = &flow, .jobs.wait_ms = 15000,
                   .jobs.seen = 12)},
    {"cancel", QUERY(.op = OP_CANCEL, .ticket = &ticket, .cancel.signal = 10)},
    {"read", QUERY(.op = OP_READ, .ticket = &ticket, .stream.run = &run, .stream.flow = &flow,
                   .stream.wait_ms = 15000)},
    {"tend", QUERY(.op = OP_TEND, .tend.job = &job, .tend.run = &run, ITEMS_IN(tend, members, places),
                   .tend.signal = 2, .tend.stop = CAUSE_SIBLING, .tend.until_age_ms = HOUR_MS,
                   .tend.wait_ms = 15000, .tend.seen = 12)},
    {"tend_replica", QUERY(.op = OP_TEND, .tend.job = &replica_job)},
    {"link_target", QUERY(.op = OP_LINK_HOLD, ITEMS_IN(link_hold, members, places))},
    {"services", QUERY(.op = OP_SERVICES, .services.everyones = true)},
    {"apply", QUERY(.op = OP_APPLY, .ticket = &ticket, .apply.spec = &spec)},
    {"apply_resizing", QUERY(.op = OP_APPLY, .ticket = &ticket, .apply.spec = &resizing_spec)},
    {"scale", QUERY(.op = OP_SCALE, .ticket = &ticket, .scale.rescaling = &rescaling)},
    {"load", QUERY(.op = OP_REPORT, .ticket = &ticket, .report.load = &service_load)},
    {"catalog", QUERY(.op = OP_CATALOG, .catalog.template = &template)},
    {"template_add", QUERY(.op = OP_TEMPLATE_ADD, .catalog.template = &template)},
    {"activity",
     QUERY(.op = OP_ACTIVITY, .activity.user = "ann@org", .activity.below = 12, .activity.most = 20)},
    {"answer", {.answer = &answer}},
    {"relay", {.relay = &relay}},
    {"notice", {.notice = &notice}},
    {"renewal", {.report = &renewal}},
    {"expected", {.report = &foresight}},
    {"shortfall",
     {.answer = &(const struct answer){.outcome = OUTCOME_REFUSED, .placement.quote = {{1500, GIB}}}}},
    {"limited", {.answer = &limited}},
    {"batch", {.query = &batch}},
    {"tended", {.answer = &tended}},
    {"job_report", {.report = &job_report}},
    {"type_room", {.answer = &(const struct answer){ITEM_IN(groups, leads, roomy)}}},
    {"hardware", {.report = &hardware_report}},
    {"chosen", {.answer = &chosen}},
    {"child", {.hello = &child}},
    {"region", {.notice = &regional}},
    {"overlap", {.notice = &overlap}},
    {"delta", {.delta = &delta}},
    {"climb", {.query = &climb}},
    {"referral", {.answer = &referral}},
    {"link_hold", {.query = &link_hold}},
    {"owning", {.notice = &owning}},
    {"proposed", {.answer = &proposed}},
    {"serving", {.answer = &serving}},
    /* The end. */
    {0},
};

static const struct clock_record clock_record = {UINT64_C(0x8000000000000001), 3600000, 1728000000000, 99};
static const struct grant grant = {{LEASE}, places,        LENGTH(places), "/x.scope",
                                   11,      1728000090000, 1728000000000,  {9, {8, 0, 7}, {1, 0, 2}}};
static const struct drain drain = {"new fan"};
static const struct audit_day day = {20000, &tally, 1};
static const struct shadow shadow = {28799990, 60, {DEMAND}};
static const struct shadows shadows = {&shadow, 1};
static const struct decision decision = {
    {ROLE_USER, "org", "ann"}, {TICKET}, places, LENGTH(places), true, DAY_MS, FATE_ABORT};
static const struct quarantine quarantine = {1728604800000, "the state file was damaged"};

static const struct grant job_grant = {{LEASE}, .purpose = PURPOSE_JOB, .promised_until_at = 1728000080000};
static const struct job_record job_record = {
    {ROLE_USER, "org", "ann"}, {JOB}, {ENDING}, 1728000003000, true, 21};
static const struct run_record run_record = {
    {RUN}, "0123456789abcdef", 77, 1728000001001, 1728000002002, 4096, true};

static const struct region_member region_member = {{SCHEDULER}, "west"};
static const struct grant timed_grant = {
    {LEASE}, .schedule_entry = {1728000043000, 1728000600000, 36500, 1728000000000, 7500, {9, 4}}};
static const struct booking booking = {{TICKET}, {PLACE}, site_links, LENGTH(site_links), 43000};

static const struct service_record service_record = {
    {ROLE_USER, "org", "ann"}, {SERVICE}, &spec, 2, 3, 7, true, true, true, "it exited with 1"};
static const struct learnt_record learnt = {"ann@org", "web", {BYTES("\x01\x00\x02")}};
static const struct act_page act_page = {&act, 1};

static const struct shadow yielded_shadow = {28799990, 60, {DEMAND}, 7};
static const struct run_record frozen_record = {
    {RUN}, "0123456789abcdef", .frozen_at = 1728000001001, 90000, true};

const struct sample_record sample_records[] = {
    {"finishes", {.finishes = &finishes}},
    {"promised_job",
     {.job = &(const struct job_record){.user = {ROLE_USER, "org", "ann"},
                                        .job = {JOB},
                                        .promise = {2, 1, 1.5, VERDICT_KEPT}}}},
    {"cpu_uses", {.cpu_uses = &(const struct cpu_uses){&cpu_use, 1}}},
    {"run_counted",
     {.run = &(
          const struct run_record){{"j", .ticket = {"j", "ada@a"}, .place = {"a", "n1"}, .use = {1500, 4096}},
                                   .counted = {900, 77}}}},
    {"use", {.use = &share_use}},
    {"stand_in",
     {.job =
          &(const struct job_record){{ROLE_USER, "org", "ann"}, {JOB}, .stand_in = true, .released = true}}},
    {"pooled_step", {.steps = &(const struct step_page){{TICKET}, 0, &pooled_step, 1}}},
    {"step_inputs", {.steps = &(const struct step_page){{TICKET}, 0, &step_with_inputs, 1}}},
    {"short_output",
     {.run =
          &(const struct run_record){{RUN}, .out = {BYTES("42")}, .err = {BYTES("!")}, .term_ms = HOUR_MS}}},
    {"stream",
     {.stream =
          &(const struct stream_record){
              "ada@a", "j", 7, 2, 1, STREAM_IN, 2, 9, 0, {BYTES("42")}, 77, true, true}}},
    {"stream_gap", {.stream = &(const struct stream_record){"ada@a", "j", .size = 9, .lost = 5, .gap = 2}}},
    {"stored_run",
     {.run = &(
          const struct run_record){{RUN}, .checkpoint_ms = HOUR_MS, .stored = true, .has_checkpoint = true}}},
    {"template", {.template = &template}},
    {"acts", {.acts = &act_page}},
    {"later_grant",
     {.grant = &(const struct grant){.lease = {.ticket.id = "l", .place = {"a", "h"}, .doubt = "cpu"},
                                     .starts_at = 9000}}},
    {"timed_grant", {.grant = &timed_grant}},
    {"booking", {.booking = &booking}},
    {"service", {.service = &service_record}},
    {"learnt", {.learnt = &learnt}},
    {"clock", {.clock = &clock_record}},
    {"slots", {.slots = &slots}},
    {"gpu_slots", {.gpu_slots = &slots}},
    {"gpu_order", {.gpu_order = &(const struct gpu_order){&(const struct pci_address){"0000:3b:00.0"}, 1}}},
    {"grant", {.grant = &grant}},
    {"timed_drain", {.drain = &(const struct drain){"", 1728000001000, 1728000002000}}},
    {"pause", {.pause = &(const struct pause){1728000001000, 1728000002000, "ann"}}},
    {"yielded_shadow", {.shadows = &(const struct shadows){&yielded_shadow, 1}}},
    {"frozen_run", {.run = &frozen_record}},
    {"drain", {.drain = &drain}},
    {"day", {.day = &day}},
    {"shadows", {.shadows = &shadows}},
    {"decision", {.decision = &decision}},
    {"quarantine", {.quarantine = &quarantine}},
    {"job_grant", {.grant = &job_grant}},
    {"job", {.job = &job_record}},
    {"run", {.run = &run_record}},
    {"steps", {.steps = &step_page}},
    {"ward", {.region_member = &region_member}},
    {"host", {.host = &host_record}},
    {"audit_id", {.audit_id = &(const struct audit_id){0xfeedface12345679}}},
    {"renewed_grant",
     {.grant = &(const struct grant){{LEASE}, .term = {1728000000000, HOUR_MS, true, VERDICT_BROKEN}}}},
    {"gone_host",
     {.host = &(const struct host_record){"n1", "gw", .audit = {.open = &weighed, .n_open = 1, .id = 7}, true,
                                          true, HOUR_MS}}},
    {"person", {.person = &(const struct person){"ada@a", 0xfeedface12345678, 1700000000, 1700000100, true}}},
    {"releasing_person",
     {.person = &(const struct person){"ada@a", .releasing = true, .until_wall_ms = 1700000020000}}},
    {0},
};

struct packet *message_copy(const struct message *m)
{
    struct buf bytes = {0};
    struct error err;
    wire_encode(m, &bytes);
    struct packet *copy = wire_decode(bytes_of(&bytes), &err);
    require(copy, "%s", err.text);
    buf_free(&bytes);
    return copy;
}

struct packet *sample_copy(const char *name)
{
    const struct sample_message *s = sample_messages;
    while (s->name && !text_equal(s->name, name))
        s++;
    require(s->name, "there is no sample '%s'", name);
    return message_copy(&s->m);
}
