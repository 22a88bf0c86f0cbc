#include "common/api/lease/fields.h"

#include <string.h>

#include "common/api/lease/options.h"
#include "common/base/rng.h"
#include "common/method/deadline/chooser.h"
#include "common/method/policy/policy.h"
#include "common/os/clock.h"
#include "common/os/times.h"

int parse_availability(const char *text, void *out, struct error *err)
{
    if (parse_share(text, out, err) < 0)
        return -1;
    return *(double *)out > 0 ? 0 : error_set(err, "an availability of 0%% promises nothing");
}

/* AMOUNT, or AMOUNT@SHARE for one that is judged alone. */
static int parse_need(const char *text, enum resource r, struct demand *d, struct error *err)
{
    const char *at = strchr(text, '@');
    struct phrase amount = phrase_of("%.*s", (int)strcspn(text, "@"), text);
    if (resources[r].parse(amount.text, &d->amounts.of[r], err) < 0)
        return -1;
    return at ? parse_availability(at + 1, &d->own_availability[r], err) : 0;
}

static int parse_amount(const char *text, void *out, struct error *err)
{
    struct amount_option *o = out;
    o->given = true;
    return parse_need(text, o->resource, o->demand, err);
}

/* A file may not give an amount as 0. */
#define NEED_PARSER(name, r)                                                                               \
    static int name(const char *text, void *out, struct error *err)                                        \
    {                                                                                                      \
        if (parse_need(text, r, out, err) < 0)                                                             \
            return -1;                                                                                     \
        return ((struct demand *)out)->amounts.of[r] ? 0 : error_set(err, "leave out what is not needed"); \
    }
NEED_PARSER(need_cpu, RESOURCE_CPU)
NEED_PARSER(need_memory, RESOURCE_MEMORY)
NEED_PARSER(need_disk, RESOURCE_DISK)
NEED_PARSER(need_network, RESOURCE_NETWORK)

static int parse_gpus(const char *text, void *out, struct error *err)
{
    if (parse_whole(text, out, err) < 0)
        return -1;
    return *(uint32_t *)out <= GPUS_MAX ? 0 : error_set(err, "no host can have more than %d GPUs", GPUS_MAX);
}

static int parse_rho(const char *text, void *out, struct error *err)
{
    if (parse_share(text, out, err) < 0)
        return -1;
    return *(double *)out > 0 ? 0 : error_set(err, "at 0 the accelerators do nothing; leave out gpu and rho");
}

static int add_label(const char *text, void *out, struct error *err)
{
    struct request_options *o = out;
    if (o->request.n_labels == LABELS_MAX)
        return error_set(err, "no host can have more than %d labels", LABELS_MAX);
    return parse_label(text, &o->labels[o->request.n_labels++], err);
}

int parse_policy_name(const char *text, void *out, struct error *err)
{
    const struct policy *policy;
    if ((text[0] && chooser_named(text)) || parse_policy(text, &policy, err) == 0)
        return parse_name(text, out, err);
    struct error plain = *err;
    return error_set(err, "%s; or, with a deadline, balance, greedy, learned", plain.text);
}

/* Core-seconds, or a duration. */
static int parse_work(const char *text, void *out, struct error *err)
{
    bool bare = text[0] && !text[strspn(text, "0123456789.")];
    if (parse_period(bare ? phrase_of("%ss", text).text : text, out, err) < 0)
        return error_wrap(err, "write core-seconds, or the time that one core takes, like 90s");
    return 0;
}

static int take_start(const char *text, parse_fn *parse, struct request *r, struct error *err)
{
    if (r->start_wall_ms)
        return error_set(err, "the start is given twice");
    r->start_key = hash_text(0, text) | 1;
    return parse(text, &r->start_wall_ms, err);
}

static int parse_own_start(const char *text, void *out, struct error *err)
{
    ((struct request *)out)->start_wall_ms = 0; /* The command line overrides a script's line. */
    return take_start(text, parse_time, out, err);
}

static int parse_zoned_start(const char *text, void *out, struct error *err)
{
    return take_start(text, parse_zoned_time, out, err);
}

/* As an answer gives it. */
static int parse_starts_in(const char *text, void *out, struct error *err)
{
    return take_start(phrase_of("+%s", text).text, parse_time, out, err);
}

/* A row without an offset gives its parser the whole of the options. */
#define OPTION(member) .offset = offsetof(struct request_options, member)
#define WRITTEN(member) .file_offset = offsetof(struct written_request, member)
#define AT(member) OPTION(request.member), WRITTEN(request.member)
#define EVERY_FILE .files = (IN_IMPLEMENTATION | IN_SERVICE)
#define TOP_OF_FILES .files = (IN_REQUEST_TOP | IN_SERVICE)
#define AMOUNT(r, need)                                                                     \
    parse_amount, OPTION(amounts[r]), .files = (IN_IMPLEMENTATION | IN_SERVICE | IN_PHASE), \
                                      WRITTEN(request.demand), .file_parse = (need)
#define OWN_AVAILABILITY(r) .parse = parse_availability, AT(demand.own_availability[r])

// clang-format off
const struct user_field request_fields[] = {
    {REQUEST_DEMAND, "cpu", "--cpu", "CORES", AMOUNT(RESOURCE_CPU, need_cpu),
     .help = "Hardware threads: 8, 0.5, 500m",
     .job_help = "Hardware threads: 8, 0.5, 500m (default: none promised, only idle time)"},
    {REQUEST_DEMAND, "memory", "--memory", "BYTES", AMOUNT(RESOURCE_MEMORY, need_memory), .unit = "B",
     .help = "16Gi, 16GB; any amount may have its own availability: 16Gi@100%",
     .job_help = "16Gi, 16GB, 16Gi@100% (default 256Mi@100%)"},
    {REQUEST_DEMAND, "disk", "--disk", "BYTES", AMOUNT(RESOURCE_DISK, need_disk), .unit = "B",
     .help = "Space under the host's configured path"},
    {REQUEST_DEMAND, "network", "--network", "RATE", AMOUNT(RESOURCE_NETWORK, need_network), .unit = "bit",
     .help = "Bits a second: 1Gbit"},
    {REQUEST_DEMAND, "gpu", "--gpu", "N", parse_whole, AT(demand.gpus), .alias = "gpus",
     EVERY_FILE, .file_parse = parse_gpus,
     .help = "Whole GPUs"},
    {REQUEST_DEMAND, "rho", .parse = parse_rho, AT(demand.rho), .files = IN_IMPLEMENTATION},
    {REQUEST_DEMAND, "availability", "--availability", "SHARE", parse_availability, AT(demand.availability),
     EVERY_FILE,
     .help = "The share of the time that it must be free (default 95%)",
     .renewal_help = "The share of the time that it must be free"},
    {REQUEST_DEMAND, "tolerance", "--tolerance", "SHARE", parse_share, OPTION(tolerance),
     .help = "The share that it may fall short, in place of --availability"},
    {REQUEST_DEMAND, "for", "--for", "TIME", parse_period, AT(demand.duration_ms), .unit = "s",
     .alias = "seconds", .files = IN_IMPLEMENTATION | IN_PHASE,
     .help = "From its start: 90s, 4h, 7d (default 1h)",
     .job_help = "It is ended after this long: 90s, 4h (default: it runs until it exits)",
     .renewal_help = "From now (default: as long as last time)"},
    {REQUEST_DEMAND, "cpu_availability", OWN_AVAILABILITY(RESOURCE_CPU)},
    {REQUEST_DEMAND, "memory_availability", OWN_AVAILABILITY(RESOURCE_MEMORY)},
    {REQUEST_DEMAND, "disk_availability", OWN_AVAILABILITY(RESOURCE_DISK)},
    {REQUEST_DEMAND, "network_availability", OWN_AVAILABILITY(RESOURCE_NETWORK)},

    {REQUEST_SELECTION, "count", "--count", "N", parse_count, AT(count), .files = IN_REQUEST_TOP,
     .help = "Distinct hosts, all or none (default 1)"},
    {REQUEST_LABELS, "label", "--label", "KEY=VALUE", add_label, .shape = FIELD_PAIRS, .alias = "labels",
     EVERY_FILE, WRITTEN(labels), .file_size = sizeof(struct label), .file_key = "labels",
     .file_parse = parse_label,
     .help = "Only hosts with this label; each has host=NAME. May be repeated"},
    {REQUEST_SELECTION, "site", "--site", "SITE", parse_name, OPTION(query.site), TOP_OF_FILES, WRITTEN(site),
     .help = "Only this site"},
    {REQUEST_SELECTION, "proven", "--proven", NULL, parse_bool, AT(proven), TOP_OF_FILES,
     .help = "Only hosts with history enough for this duration"},
    {REQUEST_SELECTION, "policy", "--policy", "NAME", parse_policy_name, AT(policy), TOP_OF_FILES,
     .help = "spread, pack, forecast, energy or suitability (default: the site's); with a deadline, "
             "balance (default), greedy or learned"},
    {REQUEST_SELECTION, NULL, "--file", "PATH", parse_text, OPTION(file.path),
     .help = "A request in YAML, perhaps with several implementations; options override it"},
    {REQUEST_SELECTION, "template", "--template", "NAME", parse_name, OPTION(file.template),
     .help = "The same, from 'ogive catalog'"},
    {REQUEST_SELECTION, "implementation", "--implementation", "NAME", parse_name, OPTION(file.only),
     .help = "Only this one of the file's"},

    {REQUEST_TIMING, "start", "--start", "TIME", parse_zoned_start, OPTION(request), .flag_parse = parse_own_start,
     .files = IN_REQUEST_TOP, WRITTEN(request), .file_parse = parse_own_start,
     .help = "When it begins, within a week: 22:00, +6h or 2027-01-04T22:00 (default: now)",
     .job_help = "It starts then, on hosts that are booked ahead: 22:00, +6h or 2027-01-04T22:00"},
    {REQUEST_TIMING, "starts_in", .parse = parse_starts_in, OPTION(request), .unit = "s"},
    {REQUEST_TIMING, "deadline", "--deadline", "TIME", parse_period, AT(timing.deadline_ms), .unit = "s",
     .help = "From now, by when --work must be done; --cpu is then 1 by default"},
    {REQUEST_TIMING, "work", "--work", "AMOUNT", parse_work, AT(timing.work_ms),
     .help = "Core-seconds at speed 1, or the time on one such core: 600, 10m"},
    {REQUEST_TIMING, "input_size", "--input-size", "BYTES", parse_bytes, AT(timing.input_bytes), .unit = "B",
     .help = "Data that must first cross the links to the host's site"},
    {REQUEST_TIMING, "input_from", "--input-from", "SITE", parse_name, AT(timing.input_site),
     .help = "Where that data is (default: the scheduler's site)"},
    {0},
};
// clang-format on

int command_from_item(const struct item *list, struct arena *arena, struct command_line *out,
                      struct error *err)
{
    struct bytes *words = arena_array(arena, list->n_children, sizeof *words);
    *out = (struct command_line){words, 0};
    for (const struct item *word = list->first; word && word->kind == ITEM_TEXT; word = word->next)
        words[out->n_arguments++] = (struct bytes){(const uint8_t *)word->text, strlen(word->text)};
    if (list->kind == ITEM_LIST && out->n_arguments && out->n_arguments == list->n_children)
        return 0;
    return error_set(err, "write a list of words, such as [./train, --fast]; no shell reads it");
}
