#include "common/api/lease/options.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/method/deadline/chooser.h"
#include "common/os/clock.h"

int parse_cgroup(const char *text, void *out, struct error *err)
{
    static const char mount[] = "/sys/fs/cgroup/";
    bool under_mount = strncmp(text, mount, sizeof mount - 1) == 0;
    SCOPED_FREE char *path = alloc_string(under_mount ? text + sizeof mount - 2 : text);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = '\0';
    int result = cgroup_check(path, err);
    text_copy(out, CGROUP_SIZE, path);
    return result;
}

void request_options_prepare(struct request_options *o, enum op op)
{
    *o = (struct request_options){.request = {.demand.gpus = GPUS_UNSTATED, .labels = o->labels},
                                  .query = {.op = op, .request = &o->request},
                                  .tolerance = -1};
    EACH_RESOURCE (r)
        o->amounts[r] = (struct amount_option){r, &o->request.demand, false};
    enum help_for help = op == OP_SUBMIT ? HELP_JOB : op == OP_RENEW ? HELP_RENEWAL : HELP_PLAIN;
    fields_as_options(request_fields, REQUEST_DEMAND, help, o, o->demand);
    fields_as_options(request_fields, REQUEST_LABELS | REQUEST_SELECTION, help, o, o->selection);
    fields_as_options(request_fields, REQUEST_TIMING, help, o, o->timing);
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

/* A task with a deadline has one core by default, and a lease until its deadline. */
static int fill_timing_defaults(struct request *r, struct error *err)
{
    const struct chooser *chooser;
    if (!r->timing.deadline_ms)
        return r->policy[0] && chooser_named(r->policy)
                   ? error_set(err, "the policy %s needs a --deadline", r->policy)
                   : 0;
    if (!r->demand.amounts.of[RESOURCE_CPU])
        r->demand.amounts.of[RESOURCE_CPU] = 1000;
    if (!r->demand.duration_ms)
        r->demand.duration_ms = r->timing.deadline_ms;
    return parse_chooser(r->policy, &chooser, err);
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
    d->availability = d->availability > 0 ? d->availability : DEFAULT_AVAILABILITY;
    d->duration_ms = d->duration_ms ? d->duration_ms : HOUR_MS;
    if (op == OP_SUBMIT && !d->amounts.of[RESOURCE_MEMORY]) {
        d->amounts.of[RESOURCE_MEMORY] = JOB_DEFAULT_MEMORY;
        d->own_availability[RESOURCE_MEMORY] = 1;
    }
}

void request_count_lead(struct request *r)
{
    r->demand.lead_ms = r->start_wall_ms ? GREATER(r->start_wall_ms - clock_wall_ms(), 0) : 0;
}

int request_options_check(struct request_options *o, struct error *err)
{
    struct request *r = &o->request;
    enum op op = o->query.op;
    if (request_options_check_typed(o, err) < 0 || request_file_apply(&o->file, r, o->query.site, err) < 0 ||
        fill_timing_defaults(r, err) < 0 || (op == OP_SUBMIT && set_purpose(r, err) < 0))
        return -1;
    r->count = GREATER(r->count, 1);
    request_count_lead(r);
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
