/* A run's figures, as a table and as JSON. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/api/json.h"
#include "sim/load/load.h"

static const char *const phase_names[PHASE_COUNT] = {"join",    "idle",    "match",  "lease",
                                                     "release", "regroup", "restart"};
static const char *const process_names[PROCESS_COUNT] = {"scheduler", "gateway", "hosts"};

static const char simulated[] =
    "The hosts are the agent's core with made-up CPU and memory, three days of five-minute slots, and a TLS "
    "connection each. They share one process and one store with the user who sends the requests.";

uint64_t load_errors(const struct load_result *r)
{
    uint64_t errors = 0;
    for (enum phase_kind k = 0; k < PHASE_COUNT; k++)
        errors += r->phases[k].outcomes.errors;
    return errors;
}

static double rate_of(const struct phase *p)
{
    return p->ran ? (double)p->outcomes.done / p->seconds : NAN;
}

static double bytes_per_host(const struct load_plan *plan, const struct load_result *r)
{
    return (double)less_or_zero(r->phases[PHASE_IDLE].rss_bytes[PROCESS_GATEWAY], r->empty_gateway_bytes) /
           plan->hosts;
}

/* Live or ended, since the gateway remembers both. */
static double bytes_per_lease(const struct load_result *r)
{
    uint64_t grown = less_or_zero(r->phases[PHASE_LEASE].rss_bytes[PROCESS_GATEWAY],
                                  r->phases[PHASE_IDLE].rss_bytes[PROCESS_GATEWAY]);
    return r->leases_asked ? (double)grown / (double)r->leases_asked : NAN;
}

static json_t *rounded(double value)
{
    return json_figure(round(value * 1000) / 1000);
}

static json_t *process_json(const struct phase *p, enum process which)
{
    json_t *readings = json_array();
    for (size_t i = 0; i < p->n_readings; i++)
        json_array_append_new(readings, json_figure((double)p->rss_readings[which][i]));
    return json_pack("{s:o, s:I, s:o}", "cpu_seconds", rounded(p->cpu_s[which]), "rss_bytes",
                     (json_int_t)p->rss_bytes[which], "rss_readings", readings);
}

static json_t *phase_json(const struct phase *p)
{
    const struct outcomes *o = &p->outcomes;
    json_t *json =
        json_pack("{s:o, s:I, s:I, s:I, s:o, s:o, s:o, s:o}", "seconds", rounded(p->seconds), "done",
                  (json_int_t)o->done, "refused", (json_int_t)o->refused, "errors", (json_int_t)o->errors,
                  "per_s", rounded(rate_of(p)), "p50_ms", rounded(outcomes_quantile_ms(o, 0.5)), "p99_ms",
                  rounded(outcomes_quantile_ms(o, 0.99)), "max_ms", rounded(outcomes_quantile_ms(o, 1)));
    json_object_set_new(json, "frames_to_hosts", json_figure((double)p->host_frames));
    for (enum process each = 0; each < PROCESS_COUNT; each++)
        json_object_set_new(json, process_names[each], process_json(p, each));
    return json;
}

void load_print_json(const struct load_plan *plan, const struct load_result *r)
{
    const struct phase *matches = &r->phases[PHASE_MATCH], *leases = &r->phases[PHASE_LEASE];
    json_t *phases = json_object();
    for (enum phase_kind k = 0; k < PHASE_COUNT; k++)
        if (r->phases[k].ran)
            json_object_set_new(phases, phase_names[k], phase_json(&r->phases[k]));
    double p99_ms =
        fmax(outcomes_quantile_ms(&matches->outcomes, 0.99), outcomes_quantile_ms(&leases->outcomes, 0.99));
    json_print(json_pack(
        "{s:o, s:o, s:o, s:I, s:I, s:I, s:o, s:o, s:I, s:o, s:o, s:s}", "leases_per_s",
        rounded(rate_of(leases)), "matches_per_s", rounded(rate_of(matches)), "p99_ms", rounded(p99_ms),
        "errors", (json_int_t)load_errors(r), "hosts", (json_int_t)plan->hosts, "in_flight",
        (json_int_t)plan->in_flight, "gateway_bytes_per_host", json_figure(round(bytes_per_host(plan, r))),
        "gateway_bytes_per_lease", json_figure(round(bytes_per_lease(r))), "announced_bytes",
        (json_int_t)r->announced_bytes, "outage_seconds", rounded(plan->restart ? r->outage_s : NAN),
        "phases", phases, "simulated", simulated));
}

static struct phrase cell(double value, int decimals)
{
    return isnan(value) ? phrase_of("-") : phrase_of("%.*f", decimals, value);
}

static void print_phase(const char *name, const struct phase *p)
{
    const struct outcomes *o = &p->outcomes;
    printf("%-8s %7.1f %8s %7" PRIu64 " %6" PRIu64 " %7s %7s %7s", name, p->seconds,
           cell(o->done ? rate_of(p) : NAN, 0).text, o->refused, o->errors,
           cell(outcomes_quantile_ms(o, 0.5), 2).text, cell(outcomes_quantile_ms(o, 0.99), 2).text,
           cell(outcomes_quantile_ms(o, 1), 1).text);
    for (enum process each = 0; each < PROCESS_COUNT; each++)
        printf("  %4.0f%% %5.0f", 100 * p->cpu_s[each] / p->seconds, (double)p->rss_bytes[each] / MIB);
    putchar('\n');
}

void load_print(const struct load_plan *plan, const struct load_result *r)
{
    printf("%u host%s, up to %u request%s in flight\n", plan->hosts, plural(plan->hosts), plan->in_flight,
           plural(plan->in_flight));
    printf("%64s  %11s  %11s  %11s\n", "", "SCHEDULER", "GATEWAY", "HOSTS");
    printf("%-8s %7s %8s %7s %6s %7s %7s %7s", "PHASE", "SECONDS", "DONE/S", "REFUSED", "ERRORS", "P50-MS",
           "P99-MS", "MAX-MS");
    for (enum process each = 0; each < PROCESS_COUNT; each++)
        printf("  %5s %5s", "CPU", "MIB");
    putchar('\n');
    for (enum phase_kind k = 0; k < PHASE_COUNT; k++)
        if (r->phases[k].ran)
            print_phase(phase_names[k], &r->phases[k]);
    printf("The idle gateway takes %.1f KiB a host, and announces %u bytes.\n",
           bytes_per_host(plan, r) / 1024, r->announced_bytes);
    if (plan->restart)
        printf("It served again %.2f s after it was killed.\n", r->outage_s);
    puts(simulated);
}
