#include "common/model/service.h"

#include <string.h>

#define PERIOD_LEAST_MS 250

int parse_service_name(const char *text, void *out, struct error *err)
{
    if (name_check(text, err) < 0)
        return -1;
    /* A dot sets it apart from its owner in file names, and from a number in its replicas' ids. */
    if (strlen(text) > SERVICE_NAME_MAX || strchr(text, '.'))
        return error_set(err, "a service's name has at most %d characters, and no dot", SERVICE_NAME_MAX);
    return parse_name(text, out, err);
}

static int check_size(const struct service_spec *spec, struct error *err)
{
    const uint64_t *amounts = spec->request.demand.amounts.of;
    if (spec->max_replicas > REPLICAS_MAX)
        return error_set(err, "a service has at most %d replicas", REPLICAS_MAX);
    if (spec->min_replicas > spec->max_replicas)
        return error_set(err, "the least number of replicas, %u, is above the most, %u", spec->min_replicas,
                         spec->max_replicas);
    if (!spec->min_replicas && spec->max_replicas)
        return error_set(err, "nothing would start a service again from 0 replicas; keep at least 1, or make "
                              "the most 0 too");
    if (!amounts[RESOURCE_CPU] || !amounts[RESOURCE_MEMORY])
        return error_set(err, "a replica needs some CPU and some memory");
    if (!spec->min_cpu || spec->min_cpu > amounts[RESOURCE_CPU] || spec->max_cpu < amounts[RESOURCE_CPU])
        return error_set(err, "cpu, %s, must lie between min_cpu, %s, and max_cpu, %s, all above 0",
                         format_cpu(amounts[RESOURCE_CPU]).text, format_cpu(spec->min_cpu).text,
                         format_cpu(spec->max_cpu).text);
    return 0;
}

static int check_pace(const struct service_spec *spec, struct error *err)
{
    if (spec->period_ms < PERIOD_LEAST_MS || spec->period_ms > DAY_MS)
        return error_set(err, "the period is %dms to 1d", PERIOD_LEAST_MS);
    if (spec->start_within_ms < SECOND_MS || spec->lost_after_ms < SECOND_MS)
        return error_set(err, "health.start_within and health.lost_after are at least 1s");
    if (!spec->surge || spec->surge > REPLICAS_MAX)
        return error_set(err, "a rollout's surge is 1 to %d replicas", REPLICAS_MAX);
    const int64_t waits_ms[] = {spec->latency_ms,    spec->settle_ms, spec->start_within_ms,
                                spec->lost_after_ms, spec->steady_ms, spec->stop_delay_ms};
    for (size_t i = 0; i < LENGTH(waits_ms); i++)
        if (waits_ms[i] > DAY_MS)
            return error_set(err, "%s is too long; a service's times are at most 1d",
                             format_duration(waits_ms[i]).text);
    return 0;
}

int service_spec_check(const struct service_spec *spec, struct error *err)
{
    const struct request *r = &spec->request;
    char name[NAME_SIZE];
    if (parse_service_name(spec->name, name, err) < 0 || check_size(spec, err) < 0 ||
        check_pace(spec, err) < 0)
        return -1;
    if (r->count != 1 || r->purpose != PURPOSE_OPEN_JOB || r->n_implementations || r->n_avoid ||
        spec->invocation.attached || spec->invocation.has_input)
        return error_set(err, "a replica is one plain command on one host, which runs until it is stopped");
    struct job job = service_spec_job(spec);
    return job_check(&job, err);
}

struct job service_spec_job(const struct service_spec *spec)
{
    struct job job = {.invocation = spec->invocation, .request = spec->request, .checks = &spec->checks};
    TEXT_COPY(job.site, spec->site);
    return job;
}

void service_spec_rescale(struct service_spec *spec, const struct rescaling *change)
{
    if (change->sets_min)
        spec->min_replicas = change->min_replicas;
    if (change->sets_max)
        spec->max_replicas = change->max_replicas;
    if (!change->sets_max)
        spec->max_replicas = GREATER(spec->max_replicas, spec->min_replicas);
    if (!change->sets_min)
        spec->min_replicas = LESSER(GREATER(spec->min_replicas, 1), spec->max_replicas);
    if (change->cpu) {
        spec->min_cpu = spec->max_cpu = spec->request.demand.amounts.of[RESOURCE_CPU] = change->cpu;
        spec->resize_first = false;
    }
}

const char *service_state_name(enum service_state state)
{
    return (const char *[]){
        "starting", "ready", "waiting", "failing", "rolling", "stalled", "deleting"}[state];
}

const char *replica_state_name(enum replica_state state)
{
    return (const char *[]){"queued", "starting", "ready", "unhealthy", "lost", "stopping"}[state];
}

void replica_endpoint(const struct replica_row *replica, struct buf *out)
{
    bool bracketed = strchr(replica->address, ':');
    buf_printf(out, "%s%s%s:%u", bracketed ? "[" : "", replica->address, bracketed ? "]" : "", replica->port);
}

void replicas_list_endpoints(const struct replica_row *replicas, size_t n, struct buf *out)
{
    for (size_t i = 0; i < n; i++) {
        if (replicas[i].published) {
            replica_endpoint(&replicas[i], out);
            buf_printf(out, "\n");
        }
    }
}
