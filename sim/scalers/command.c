/* ogive-sim scale: every scaler on one series of request counts. */
#include <pthread.h>

#include "common/os/args.h"
#include "common/os/file.h"
#include "sim/commands.h"
#include "sim/scalers/report.h"

#define METHOD_NAMES "threshold, hpa, hpa_tuned, predictive, dqn or ogive"

struct settings {
    struct rates_file file;
    const char *svg, *log;
    bool chosen[SWEEP_METHODS], any_chosen, json;
    double violations;
    uint64_t seed, max_cpu;
};

struct worker {
    size_t method;
    struct scaling_trial trial;
    struct sweep *sweep;
    pthread_t thread;
    bool started;
};

static int parse_only(const char *text, void *out, struct error *err)
{
    struct settings *s = out;
    for (size_t i = 0; i < SWEEP_METHODS; i++) {
        if (text_equal(text, sweep_method_name(i))) {
            s->chosen[i] = s->any_chosen = true;
            return 0;
        }
    }
    return error_set(err, "'%s' is not a method; choose " METHOD_NAMES, text);
}

static int parse_violations(const char *text, void *out, struct error *err)
{
    if (parse_share(text, out, err) < 0)
        return -1;
    return *(double *)out > 0 && *(double *)out <= 0.5
               ? 0
               : error_set(err, "it must be above 0, and 50%% at most");
}

static int parse_max_cpu(const char *text, void *out, struct error *err)
{
    if (parse_cpu(text, out, err) < 0)
        return -1;
    return *(uint64_t *)out >= 1000 && *(uint64_t *)out <= 1000 * (uint64_t)SCALING_MOST_REPLICAS
               ? 0
               : error_set(err, "it must be from 1 to %d", SCALING_MOST_REPLICAS);
}

static void *work(void *context)
{
    struct worker *w = context;
    sweep_margins(w->method, &w->trial, w->sweep);
    return NULL;
}

/* The last method is the one that is logged. */
static size_t sweep_all(const struct settings *s, const struct rates *rates, struct sweep *sweeps,
                        struct buf *log)
{
    struct worker workers[SWEEP_METHODS];
    size_t n = 0;
    for (size_t i = 0; i < SWEEP_METHODS; i++) {
        if (s->any_chosen && !s->chosen[i])
            continue;
        workers[n] = (struct worker){
            .method = i,
            .trial = {rates, .margins = {.violations = s->violations}, .max_cpu = s->max_cpu,
                      .seed = s->seed},
            .sweep = &sweeps[n],
        };
        n++;
    }
    for (struct worker *w = workers; w < workers + n; w++) {
        w->trial.log = w == workers + n - 1 ? log : NULL;
        w->started = pthread_create(&w->thread, NULL, work, w) == 0;
        if (!w->started)
            work(w);
    }
    for (struct worker *w = workers; w < workers + n; w++)
        if (w->started)
            pthread_join(w->thread, NULL);
    return n;
}

static int compare(const struct settings *s, const struct rates *rates, struct error *err)
{
    struct sweep sweeps[SWEEP_METHODS];
    SCOPED(buf_free) struct buf log = {0}, svg = {0};
    buf_printf(&log, SCALING_LOG_HEADER);
    struct scaling_report report = {rates, sweeps, sweep_all(s, rates, sweeps, s->log ? &log : NULL),
                                    s->max_cpu > 1000};
    if (s->json)
        scaling_print_json(&report);
    else
        scaling_print_text(&report);
    int result = s->log ? file_write(s->log, log.data, log.size, 0644, FILE_CACHED, err) : 0;
    if (s->svg && result == 0) {
        scaling_write_svg(&report, &svg);
        result = file_write(s->svg, svg.data, svg.size, 0644, FILE_CACHED, err);
    }
    return result;
}

int cmd_scale(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim scale",
        "Replays requests a minute against an M/M/c queue under each scaler. A minute is a violation when "
        "p95\n"
        "latency is over four service times. A replica takes two minutes to start, is billed from the "
        "first,\n"
        "and is sized so that the peak needs 40. Scalers learn on the first half and are judged on the "
        "second.",
        "  ogive-sim scale rates.csv --svg sweep.svg\n  ogive-sim scale rates.csv --only hpa --log "
        "minutes.csv\n",
    };
    struct settings s = {0};
    const struct option options[] = {
        {"RATES.csv", .parse = parse_text, .out = &s.file.path, .required = true,
         .help = "CSV with a time, in seconds or as a date, and the requests in each step"},
        {"--time-column", "NAME", parse_text, &s.file.time_column,
         .help = "The heading or number of the times, in a file with many columns"},
        {"--column", "NAME", parse_text, &s.file.value_column, .help = "The same for the requests"},
        {"--violations", "SHARE", parse_violations, &s.violations,
         "What ogive, predictive and hpa_tuned are asked for", .fallback = "1%"},
        {"--max-cpu", "CORES", parse_max_cpu, &s.max_cpu,
         "All but threshold resize replicas first, up to this size", .fallback = "1"},
        {"--only", "METHOD", parse_only, &s, METHOD_NAMES, .repeats = true},
        {"--outage", "DURATION", parse_period, &s.file.outage_ms,
         "A gap this long is left out; a shorter one had no requests", .fallback = "6h"},
        {"--svg", "FILE", parse_text, &s.svg, .help = "Save the plot"},
        {"--log", "FILE", parse_text, &s.log, .help = "Save each judged minute of the last method, as CSV"},
        {"--seed", "N", parse_u64, &s.seed, "Fixes the result", .fallback = "1"},
        {"--json", .out = &s.json, .help = "Print JSON, with every point of each sweep"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct rates rates;
    struct error err;
    if (rates_read(&s.file, &rates, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    for (size_t i = 0; i < rates.remarks.n; i++)
        complain(STATUS_DONE, "%s", rates.remarks.items[i].text);
    int status = compare(&s, &rates, &err) < 0 ? complain(STATUS_FAILED, "%s", err.text) : STATUS_DONE;
    free(rates.requests);
    return status;
}
