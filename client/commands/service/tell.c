#include "client/commands/service/tell.h"

#include <math.h>

#include "common/model/job_words.h"

static enum colour colour_of(enum service_state state)
{
    return state == SERVICE_READY                                 ? COLOUR_GOOD
           : state == SERVICE_FAILING || state == SERVICE_STALLED ? COLOUR_BAD
                                                                  : COLOUR_WARN;
}

static struct phrase bounds(const struct service_spec *spec)
{
    return spec->min_replicas == spec->max_replicas
               ? phrase_of("%u", spec->min_replicas)
               : phrase_of("%u-%u", spec->min_replicas, spec->max_replicas);
}

static struct phrase figure(double value, const char *unit)
{
    return isfinite(value) ? phrase_of("%.*f%s", value < 10 ? 1 : 0, value, unit) : phrase_of("-");
}

void print_services(const struct service_row *rows, size_t n, bool with_owner)
{
    struct table t =
        table_start(with_owner ? "NAME OWNER STATE >READY >BOUNDS >CPU >RATE >P95 >USE SCALER NOTE"
                               : "NAME STATE >READY >BOUNDS >CPU >RATE >P95 >USE SCALER NOTE");
    for (const struct service_row *row = rows; row != rows + n; row++) {
        table_add(&t, "%s", row->spec.name);
        if (with_owner)
            table_add(&t, "%s", row->owner);
        table_add(&t, "%s", service_state_name(row->state));
        table_colour(&t, colour_of(row->state));
        table_add(&t, "%u/%u", row->ready, row->wanted);
        TABLE_ADD_TEXTS(&t, bounds(&row->spec).text, format_cpu(row->cpu).text,
                        figure(row->load.rate, "/s").text, figure(row->load.latency_s * SECOND_MS, "ms").text,
                        figure(100 * row->cpu_use, "%").text, row->spec.scaler, row->note);
    }
    table_print(&t);
}

void print_service_state(const struct service_row *row)
{
    printf("Service %s is ", row->spec.name);
    print_coloured(colour_of(row->state), service_state_name(row->state));
    printf(": %u of %u replica%s of %s cores, revision %u%s%s.\n", row->ready, row->wanted,
           plural(row->wanted), format_cpu(row->cpu).text, row->revision, row->note[0] ? "; " : "",
           row->note);
}

static void print_facts(const struct service_row *row)
{
    const struct service_spec *spec = &row->spec;
    printf("Owner:     %s\n", row->owner);
    for (size_t i = 0; i < spec->invocation.n_arguments; i++) {
        SCOPED_FREE char *word = plain_word(spec->invocation.arguments[i]);
        printf("%s %s%s", i ? "" : "Command:  ", word, i + 1 < spec->invocation.n_arguments ? "" : "\n");
    }
    printf("Bounds:    %s replicas of %s", bounds(spec).text, format_cpu(spec->min_cpu).text);
    if (spec->max_cpu != spec->min_cpu)
        printf("-%s", format_cpu(spec->max_cpu).text);
    printf(" cores and %s%s\n", format_bytes(spec->request.demand.amounts.of[RESOURCE_MEMORY]).text,
           spec->resize_first ? ", resized first" : "");
    printf("Scaler:    %s, every %s%s%s\n", spec->scaler, format_duration(spec->period_ms).text,
           spec->latency_ms ? ", for a p95 of " : "",
           spec->latency_ms ? format_duration(spec->latency_ms).text : "");
    if (row->latest.kind[0]) {
        printf("Load:      rate %s, p95 %s, CPU use %s (source: %s)\n", figure(row->load.rate, "/s").text,
               figure(row->load.latency_s * SECOND_MS, "ms").text, figure(100 * row->cpu_use, "%").text,
               row->source);
        printf("Last step: %s: %s\n", row->latest.kind, row->latest.reason);
    }
    if (row->file[0])
        printf("Endpoints: %s.txt and .json, on its scheduler\n", row->file);
}

static void print_replicas(const struct service_row *row)
{
    struct table t = table_start("REPLICA STATE >REVISION HOST ENDPOINT >CPU NOTE");
    for (size_t i = 0; i < row->n_replicas; i++) {
        const struct replica_row *r = &row->replicas[i];
        SCOPED(buf_free) struct buf endpoint = {0};
        if (r->port)
            replica_endpoint(r, &endpoint);
        TABLE_ADD_TEXTS(&t, r->job, replica_state_name(r->state));
        table_colour(&t, r->state == REPLICA_READY ? COLOUR_GOOD : COLOUR_WARN);
        table_add(&t, "%u", r->revision);
        TABLE_ADD_TEXTS(&t, r->host[0] ? phrase_of("%s/%s", r->site, r->host).text : "-",
                        r->port ? buf_text(&endpoint) : "-", format_cpu(r->cpu).text, r->note);
    }
    putchar('\n');
    table_print(&t);
}

static void print_decisions(const struct service_row *row)
{
    enum { SHOWN = 15 };
    struct table t = table_start("TIME DECISION >REPLICAS >CPU REASON");
    for (size_t i = less_or_zero(row->n_events, SHOWN); i < row->n_events; i++) {
        const struct service_event *e = &row->events[i];
        TABLE_ADD_TEXTS(&t, format_stamp(e->wall_ms).text, e->kind);
        table_add(&t, "%u", e->replicas);
        TABLE_ADD_TEXTS(&t, format_cpu(e->cpu).text, e->reason);
    }
    putchar('\n');
    table_print(&t);
}

void print_service(const struct service_row *row)
{
    print_service_state(row);
    print_facts(row);
    if (row->n_replicas)
        print_replicas(row);
    if (row->n_events)
        print_decisions(row);
}
