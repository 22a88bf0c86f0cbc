#include "common/api/lease/options.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"

static int parse_amount(const char *text, void *out, struct error *err)
{
    struct amount_option *o = out;
    o->given = true;
    return parse_need(text, o->resource, o->demand, err);
}

static int add_label(const char *text, void *out, struct error *err)
{
    struct request_options *o = out;
    if (o->request.n_labels == LABELS_MAX)
        return error_set(err, "no host can have more than %d labels", LABELS_MAX);
    return parse_label(text, &o->labels[o->request.n_labels++], err);
}

int parse_cgroup(const char *text, void *out, struct error *err)
{
    static const char mount[] = "/sys/fs/cgroup/";
    bool under_mount = strncmp(text, mount, sizeof mount - 1) == 0;
    char *path = alloc_string(under_mount ? text + sizeof mount - 2 : text);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = '\0';
    int result = cgroup_check(path, err);
    text_copy(out, CGROUP_SIZE, path);
    free(path);
    return result;
}

void request_options_prepare(struct request_options *o, enum op op)
{
    struct request *r = &o->request;
    struct demand *d = &r->demand;
    bool renewal = op == OP_RENEW, job = op == OP_SUBMIT;
    *o = (struct request_options){
        .request = {.demand.gpus = GPUS_UNSTATED, .labels = o->labels},
        .query = {.op = op, .request = r},
        .tolerance = -1,
        .demand =
            {
                {"--cpu", "CORES", parse_amount, &o->amounts[RESOURCE_CPU],
                 .help = job ? "Hardware threads: 8, 0.5, 500m (default: none promised, only idle time)"
                             : "Hardware threads: 8, 0.5, 500m"},
                {"--memory", "BYTES", parse_amount, &o->amounts[RESOURCE_MEMORY],
                 .help = job ? "16Gi, 16GB, 16Gi@100% (default 256Mi@100%)"
                             : "16Gi, 16GB; any amount may have its own availability: 16Gi@100%"},
                {"--disk", "BYTES", parse_amount, &o->amounts[RESOURCE_DISK],
                 .help = "Space under the host's configured path"},
                {"--network", "RATE", parse_amount, &o->amounts[RESOURCE_NETWORK],
                 .help = "Bits a second: 1Gbit"},
                {"--gpu", "N", parse_whole, &d->gpus, .help = "Whole GPUs"},
                {"--availability", "SHARE", parse_availability, &d->availability,
                 .help = renewal ? "The share of the time that it must be free"
                                 : "The share of the time that it must be free (default 95%)"},
                {"--tolerance", "SHARE", parse_share, &o->tolerance,
                 .help = "The share that it may fall short, in place of --availability"},
                {"--for", "TIME", parse_period, &d->duration_ms,
                 .help = renewal ? "From now (default: as long as last time)"
                         : job   ? "It is ended after this long: 90s, 4h (default: it runs until it exits)"
                                 : "From now: 90s, 4h, 7d (default 1h)"},
            },
        .selection =
            {
                {"--count", "N", parse_count, &r->count, .help = "Distinct hosts, all or none (default 1)"},
                {"--label", "KEY=VALUE", add_label, o,
                 "Only hosts with this label; each has host=NAME. May be repeated", .repeats = true},
                {"--site", "SITE", parse_name, o->query.site, .help = "Only this site"},
                {"--proven", .out = &r->proven, .help = "Only hosts with history enough for this duration"},
                {"--policy", "NAME", parse_policy_name, r->policy,
                 .help =
                     "spread, pack, forecast, energy or suitability (default: the site's); with a deadline, "
                     "balance (default), greedy or learned"},
                {"--file", "PATH", parse_text, &o->file.path,
                 .help = "A request in YAML, perhaps with several implementations; options override it"},
                {"--template", "NAME", parse_name, o->file.template,
                 .help = "The same, from 'ogive catalog'"},
                {"--implementation", "NAME", parse_name, o->file.only, .help = "Only this one of the file's"},
            },
    };
    timing_options(o->timing, &r->timing);
    EACH_RESOURCE (each)
        o->amounts[each] = (struct amount_option){each, d, false};
}

int request_options_check_typed(struct request_options *o, struct error *err)
{
    struct demand *d = &o->request.demand;
    if (o->tolerance >= 0 && d->availability > 0)
        return error_set(err, "give --availability or --tolerance, not both");
    if (o->tolerance >= 1)
        return error_set(err, "a tolerance of 100%% promises nothing");
    if (o->tolerance >= 0)
        d->availability = round((1 - o->tolerance) * 1e6) / 1e6;
    bool any_zero = d->gpus == 0;
    EACH_RESOURCE (r)
        any_zero |= o->amounts[r].given && !d->amounts.of[r];
    if (o->query.op == OP_RENEW && any_zero)
        return error_set(err,
                         "a renewal cannot take an amount down to 0; take a new lease, and release this one");
    return 0;
}

/* A job either has an end or renews, whichever implementation it gets. */
static int set_purpose(struct request *r, struct error *err)
{
    r->purpose = r->demand.duration_ms ? PURPOSE_JOB : PURPOSE_OPEN_JOB;
    for (size_t i = 0; i < r->n_implementations; i++)
        if (!r->implementations[i].demand.duration_ms != !r->demand.duration_ms)
            return error_set(err, "give 'for' to every implementation of a job, or to none");
    return 0;
}

static void fill_defaults(struct demand *d, enum op op)
{
    d->gpus = d->gpus == GPUS_UNSTATED ? 0 : d->gpus;
    if (op == OP_RENEW)
        return;
    d->availability = d->availability > 0 ? d->availability : 0.95;
    d->duration_ms = d->duration_ms ? d->duration_ms : HOUR_MS;
    if (op == OP_SUBMIT && !d->amounts.of[RESOURCE_MEMORY]) {
        d->amounts.of[RESOURCE_MEMORY] = JOB_DEFAULT_MEMORY;
        d->own_availability[RESOURCE_MEMORY] = 1;
    }
}

int request_options_check(struct request_options *o, struct error *err)
{
    struct request *r = &o->request;
    enum op op = o->query.op;
    if (request_options_check_typed(o, err) < 0 || request_file_apply(&o->file, r, o->query.site, err) < 0 ||
        timing_finish(r, err) < 0 || (op == OP_SUBMIT && set_purpose(r, err) < 0))
        return -1;
    r->count = GREATER(r->count, 1);
    fill_defaults(&r->demand, op);
    for (size_t i = 0; i < r->n_implementations; i++)
        fill_defaults(&o->file.implementations[i].demand, op);
    return op == OP_RENEW ? 0 : request_check(r, err);
}

void request_options_free(struct request_options *o)
{
    request_file_free(&o->file);
}

int parse_note(const char *text, void *out, struct error *err)
{
    text_copy(out, NOTE_SIZE, text);
    if (!text_is_plain(text) || !text_equal(out, text))
        return error_set(err, "write one line of under %d bytes", NOTE_SIZE);
    return 0;
}
