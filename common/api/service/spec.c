#include "common/api/service/spec.h"

#include <string.h>

#include "common/api/job/options.h"
#include "common/method/policy/policy.h"

#define DEFAULT_EVERY_MS (5 * SECOND_MS)
/* With less room to grow than this many times their size, replicas are added as often, and little is saved.
 */
#define RESIZE_FIRST_FROM 2

struct contents {
    struct service_spec spec;
    const struct item *command, *replicas;
    struct written_job job;
    struct written_request request;
};

static int parse_scaler_name(const char *text, void *out, struct error *err)
{
    const struct scaler_method *method;
    return parse_scaler(text, &method, err) < 0 ? -1 : parse_name(text, out, err);
}

static int parse_placement_policy(const char *text, void *out, struct error *err)
{
    const struct policy *policy;
    return parse_policy(text, &policy, err) < 0 ? -1 : parse_name(text, out, err);
}

static int parse_proper_share(const char *text, void *out, struct error *err)
{
    if (parse_share(text, out, err) < 0)
        return -1;
    return *(double *)out > 0 && *(double *)out < 1
               ? 0
               : error_set(err, "use more than 0%%, and less than 100%%");
}

/* For a bare number it suggests milliseconds, where parse_period() would suggest seconds to hours. */
static int parse_latency_target(const char *text, void *out, struct error *err)
{
    if (text[0] && !text[strspn(text, "0123456789.")])
        return error_set(err, "'%s' has no unit; did you mean %sms or %ss?", text, text, text);
    return parse_period(text, out, err);
}

#define AT(field) CONFIG_FIELD(struct contents, spec.field)
#define TREE(field) .offset = offsetof(struct contents, field), .shape = CONFIG_TREE
static const struct config_key own_keys[] = {
    {"replicas", TREE(replicas), .help = "A number, or min and max"},
    {"min_cpu", AT(min_cpu), parse_cpu, .help = "How small a replica may be made"},
    {"max_cpu", AT(max_cpu), parse_cpu, .help = "How large"},
    {"resize_first", AT(resize_first), parse_bool,
     .help = "Meet a rise by growing replicas, before adding any"},
    {"latency", AT(latency_ms), parse_latency_target, .help = "The target for the 95th percentile"},
    {"scaler", AT(scaler), parse_scaler_name, "ogive", .help = "Who decides"},
    {"period", AT(period_ms), parse_period, "1m", .help = "How often"},
    {"settle", AT(settle_ms), parse_period, .help = "The wait before scaling down"},
    {"target_use", AT(target_use), parse_proper_share, .help = "Of CPU"},
    {"violations", AT(violations), parse_proper_share,
     .help = "The share of periods that may miss the latency"},
    {"health.check", AT(checks.kind), parse_check_kind, .help = "tcp, http or none"},
    {"health.path", AT(checks.health_path), parse_url_path, .help = "What to GET"},
    {"health.every", AT(checks.every_ms), parse_period, .help = "Between checks, and between scrapes"},
    {"health.timeout", AT(checks.timeout_ms), parse_period, "2s", .help = "For each"},
    {"health.failures", AT(checks.failures), parse_count, "3", .help = "In a row, to be unhealthy"},
    {"health.start_within", AT(start_within_ms), parse_period, "5m", .help = "To be healthy"},
    {"health.lost_after", AT(lost_after_ms), parse_period, "20s", .help = "Of its host's silence"},
    {"metrics.path", AT(checks.metrics_path), parse_url_path, .help = "Where Prometheus metrics are"},
    {"metrics.requests", AT(checks.requests_metric), parse_metric, "http_requests_total",
     .help = "A counter"},
    {"metrics.latency", AT(checks.latency_metric), parse_metric, "http_request_duration_seconds",
     .help = "A histogram or a summary, in seconds"},
    {"rollout.surge", AT(surge), parse_count, "1", .help = "Extra replicas at once"},
    {"rollout.steady", AT(steady_ms), parse_duration, "5s", .help = "Ready this long, it replaces another"},
    {"stop_delay", AT(stop_delay_ms), parse_duration, "2s", .help = "From leaving the endpoints to TERM"},
    {0},
};

static int read_contents(const char *origin, const char *text, struct config *file, struct contents *c,
                         struct error *err)
{
    struct config_key job[FIELDS_MAX], request[FIELDS_MAX];
    fields_as_file_keys(job_fields, IN_SERVICE, job);
    fields_as_file_keys(request_fields, IN_SERVICE, request);
    /* A service must state its CPU, and cannot have the policies that are for deadlines. */
    for (struct config_key *key = request; key->name; key++) {
        if (text_equal(key->name, "cpu")) {
            key->required = true;
            key->help = "the cores of one replica, such as 500m";
        } else if (text_equal(key->name, "policy")) {
            key->parse = parse_placement_policy;
        }
    }
    const struct config_key keys[] = {
        {"name", AT(name), parse_service_name, .help = "what the service is called", .required = true},
        {"command", TREE(command), .help = "a list of words, in which $(PORT) stands for the port",
         .required = true},
        {.more = job, .offset = offsetof(struct contents, job)},
        {.more = request, .offset = offsetof(struct contents, request)},
        {.more = own_keys},
        {0},
    };
    /* The scheduler puts its own term in place of the duration. */
    *c = (struct contents){
        .request.request = {.demand = {.availability = DEFAULT_AVAILABILITY, .duration_ms = HOUR_MS},
                            .count = 1,
                            .purpose = PURPOSE_OPEN_JOB}};
    return config_parse(file, origin, text, keys, c, err);
}

static int take_replicas(const struct item *item, struct service_spec *spec, struct error *err)
{
    static const char form[] = "write a number, or {min: 2, max: 10}";
    spec->min_replicas = spec->max_replicas = 1;
    if (!item)
        return 0;
    if (item->kind == ITEM_TEXT) {
        int result = parse_whole(item->text, &spec->min_replicas, err);
        spec->max_replicas = spec->min_replicas;
        return result < 0 ? error_wrap(err, "%s", form) : 0;
    }
    struct rescaling bounds = {0};
    for (const struct item *each = item->first; item->kind == ITEM_MAP && each; each = each->next) {
        bool is_min = text_equal(each->key, "min"), *given = is_min ? &bounds.sets_min : &bounds.sets_max;
        if (*given || each->kind != ITEM_TEXT || (!is_min && !text_equal(each->key, "max")))
            return error_set(err, "%s", form);
        *given = true;
        if (parse_whole(each->text, is_min ? &bounds.min_replicas : &bounds.max_replicas, err) < 0)
            return error_wrap(err, "%s", each->key);
    }
    if (!bounds.sets_min && !bounds.sets_max)
        return error_set(err, "%s", form);
    service_spec_rescale(spec, &bounds);
    return 0;
}

static void fill_defaults(const struct config *file, struct service_spec *spec)
{
    struct demand *d = &spec->request.demand;
    struct checks *checks = &spec->checks;
    if (!d->amounts.of[RESOURCE_MEMORY]) {
        d->amounts.of[RESOURCE_MEMORY] = JOB_DEFAULT_MEMORY;
        d->own_availability[RESOURCE_MEMORY] = 1;
    }
    if (!config_has(file, "min_cpu"))
        spec->min_cpu = d->amounts.of[RESOURCE_CPU];
    if (!config_has(file, "max_cpu"))
        spec->max_cpu = d->amounts.of[RESOURCE_CPU];
    /* The other scalers are published rules for the count, and stay as they were published. */
    if (!config_has(file, "resize_first"))
        spec->resize_first = spec->max_cpu >= RESIZE_FIRST_FROM * d->amounts.of[RESOURCE_CPU] &&
                             (text_equal(spec->scaler, "ogive") || text_equal(spec->scaler, "predictive"));
    if (!config_has(file, "health.check") && checks->health_path[0])
        checks->kind = CHECK_HTTP;
    if (checks->kind == CHECK_HTTP && !checks->health_path[0])
        TEXT_COPY(checks->health_path, "/");
    if (!checks->every_ms)
        checks->every_ms = LESSER(DEFAULT_EVERY_MS, GREATER(spec->period_ms, CHECK_EVERY_LEAST_MS));
    if (!checks->metrics_path[0] &&
        (config_has(file, "metrics.requests") || config_has(file, "metrics.latency")))
        TEXT_COPY(checks->metrics_path, "/metrics");
}

int service_spec_parse(const char *origin, const char *text, struct config *file, struct service_spec *out,
                       struct error *err)
{
    struct contents c;
    struct command_line command;
    if (read_contents(origin, text, file, &c, err) < 0)
        return -1;
    if (command_from_item(c.command, &file->arena, &command, err) < 0)
        return config_blame(file, "command", err);
    if (take_replicas(c.replicas, &c.spec, err) < 0)
        return config_blame(file, "replicas", err);
    if (c.request.labels.n > LABELS_MAX)
        return config_refuse(file, "labels", err, "no host can have more than %d", LABELS_MAX);
    *out = c.spec;
    out->invocation = c.job.invocation;
    out->request = c.request.request;
    TEXT_COPY(out->site, c.request.site);
    out->invocation.arguments = command.arguments;
    out->invocation.n_arguments = command.n_arguments;
    out->invocation.environment = c.job.environment.items;
    out->invocation.n_environment = c.job.environment.n;
    out->request.labels = c.request.labels.items;
    out->request.n_labels = c.request.labels.n;
    if (out->invocation.image.size &&
        job_set_image(&out->invocation, &out->request,
                      image_of((const char *)out->invocation.image.data, false), &file->arena, err) < 0)
        return config_blame(file, "image", err);
    fill_defaults(file, out);
    if (out->resize_first && out->max_cpu == out->request.demand.amounts.of[RESOURCE_CPU])
        return config_refuse(file, "resize_first", err, "it needs a max_cpu above cpu");
    return service_spec_vet(out, err) < 0 ? error_wrap(err, "%s", origin) : 0;
}

struct scaler_goal service_spec_goal(const struct service_spec *spec)
{
    return (struct scaler_goal){.min_replicas = spec->min_replicas,
                                .max_replicas = spec->max_replicas,
                                .min_cpu = spec->min_cpu,
                                .usual_cpu = spec->request.demand.amounts.of[RESOURCE_CPU],
                                .max_cpu = spec->max_cpu,
                                .resize_first = spec->resize_first,
                                .latency_s = (double)spec->latency_ms / SECOND_MS,
                                .violations = spec->violations,
                                .target_use = spec->target_use,
                                .settle_ms = spec->settle_ms};
}

int service_spec_vet(const struct service_spec *spec, struct error *err)
{
    const struct scaler_method *method;
    struct scaler_goal goal = service_spec_goal(spec);
    if (service_spec_check(spec, err) < 0 || parse_scaler(spec->scaler, &method, err) < 0)
        return -1;
    return spec->max_replicas ? scaler_check_goal(&goal, err) : 0;
}
