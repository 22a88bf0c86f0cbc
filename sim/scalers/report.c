#include "sim/scalers/report.h"

#include <math.h>
#include <stdio.h>

#include "common/api/json.h"
#include "common/os/table.h"

static const struct sweep *sweep_named(const struct scaling_report *r, const char *name)
{
    for (const struct sweep *s = r->sweeps; s < r->sweeps + r->n; s++)
        if (text_equal(sweep_method_name(s->method), name))
            return s;
    return NULL;
}

/* At the violations that `threshold` has with the paper's band. */
static double at_threshold(const struct scaling_report *r, const struct sweep *s)
{
    const struct sweep *threshold = sweep_named(r, "threshold");
    if (s == threshold)
        return s->unswept.result.core_hours;
    return threshold ? sweep_core_hours_at(s, threshold->unswept.result.violations) : NAN;
}

static size_t judged_minutes(const struct rates *rates)
{
    size_t n = 0;
    for (size_t minute = rates->half; minute < rates->n; minute++)
        n += isnan(rates->requests[minute]) ? 0 : 1;
    return n;
}

static json_t *json_point(const struct sweep *s, const struct sweep_point *p)
{
    json_t *o = json_pack("{s:o, s:o, s:o}", "setting", json_figure(p->setting), "violations",
                          json_figure(p->result.violations), "core_hours", json_figure(p->result.core_hours));
    if (s->tuned) {
        json_object_set_new(o, "settle_seconds", json_integer(p->settle_ms / SECOND_MS));
        json_object_set_new(o, "min_replicas", json_integer(p->min_replicas));
        json_object_set_new(o, "metric", json_string(p->on_rate ? "rate" : "cpu"));
    }
    return o;
}

static json_t *json_sweep(const struct scaling_report *r, const struct sweep *s)
{
    json_t *points = json_array();
    for (const struct sweep_point *p = s->points; p < s->points + s->n; p++)
        json_array_append_new(points, json_point(s, p));
    return json_pack("{s:o, s:o, s:o, s:o, s:I, s:I, s:s, s:o, s:o}", "violations",
                     json_figure(s->unswept.result.violations), "core_hours",
                     json_figure(s->unswept.result.core_hours), "core_hours_at_1pct",
                     json_figure(sweep_core_hours_at(s, 0.01)), "core_hours_at_threshold",
                     json_figure(at_threshold(r, s)), "changes", (json_int_t)s->unswept.result.changes,
                     "starts", (json_int_t)s->unswept.result.starts, "swept", s->tunable, "sweep", points,
                     "default", json_point(s, &s->unswept));
}

void scaling_print_json(const struct scaling_report *r)
{
    json_t *methods = json_object();
    for (const struct sweep *s = r->sweeps; s < r->sweeps + r->n; s++)
        json_object_set_new(methods, sweep_method_name(s->method), json_sweep(r, s));
    json_print(json_pack("{s:o, s:I, s:I, s:I, s:o}", "methods", methods, "minutes", (json_int_t)r->rates->n,
                         "outage_minutes", (json_int_t)r->rates->outage, "judged_minutes",
                         (json_int_t)judged_minutes(r->rates), "foresight_core_hours",
                         json_figure(scaling_foresight(r->rates, r->resizes))));
}

static void add_hours(struct table *t, double hours)
{
    table_add(t, "%s", isnan(hours) ? "-" : phrase_of("%.1f", hours).text);
}

static void print_table(const struct scaling_report *r)
{
    struct table t = table_start("METHOD >VIOLATIONS >CORE-HOURS >CHANGES >STARTS >AT-1% >AT-THRESHOLD'S");
    for (const struct sweep *s = r->sweeps; s < r->sweeps + r->n; s++) {
        table_add(&t, "%s", sweep_method_name(s->method));
        table_add(&t, "%.2f%%", 100 * s->unswept.result.violations);
        add_hours(&t, s->unswept.result.core_hours);
        table_add(&t, "%zu", s->unswept.result.changes);
        table_add(&t, "%zu", s->unswept.result.starts);
        add_hours(&t, sweep_core_hours_at(s, 0.01));
        add_hours(&t, at_threshold(r, s));
    }
    table_print(&t);
}

static void print_tuning(const struct sweep *s)
{
    const struct sweep_point *p = &s->unswept;
    printf("\nWith hindsight, %s aims at %.3g%% use by %s, waits %s to scale down, and keeps at least %u.\n",
           sweep_method_name(s->method), 100 * p->setting, p->on_rate ? "the request rate" : "CPU",
           format_duration(p->settle_ms).text, p->min_replicas);
}

void scaling_print_text(const struct scaling_report *r)
{
    const struct rates *rates = r->rates;
    printf("%zu minutes with a peak of %.6g requests; %zu are judged", rates->n, rates->peak,
           judged_minutes(rates));
    if (rates->outage)
        printf(", and %zu are left out as outages", rates->outage);
    printf(".\n\n");
    print_table(r);
    for (const struct sweep *s = r->sweeps; s < r->sweeps + r->n; s++)
        if (s->tuned)
            print_tuning(s);
    printf(
        "\nThe last two columns are core-hours with the margin swept, at 1%% violations and at threshold's.\n"
        "Knowing the future, %.1f core-hours would do, with no violation.\n\n",
        scaling_foresight(rates, r->resizes));
    scaling_print_chart(r);
}
