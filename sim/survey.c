#include "sim/survey.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const struct option *survey_options(struct survey *s)
{
    const struct option rows[] = {
        {"TRACE", .parse = parse_text, .out = &s->folder, .required = true,
         .help = "A folder with nodes.csv, and usage.csv or usage.csv.gz"},
        {"--availability", "SHARE", parse_share, &s->availability, .fallback = "95%",
         .help = "The share of its slots in which an amount must be free"},
        {"--for", "DURATION", parse_period, &s->duration_ms, .help = "How long it must hold",
         .fallback = "4h"},
        {"--from", "DURATION", parse_duration, &s->from_ms, .help = "Start this far into the trace",
         .fallback = "7d"},
        {"--every", "DURATION", parse_period, &s->every_ms, .help = "Ask this often", .fallback = "1h"},
        {"--confidence", "SHARE", parse_share, &s->confidence, .fallback = "95%",
         .help = "The share of quotes that must hold"},
        {"--method", "NAME", parse_quote_method, &s->replay.method,
         .fallback = quote_method_name(quote_default_method), .help = "calibrated, histogram or recipe"},
        {"--sites", "N", parse_count, &s->replay.sites,
         .help = "Deal the hosts over this many sites, in place of the trace's"},
        {0},
    };
    static_assert(sizeof rows == sizeof s->options, "a survey has room for its options");
    return memcpy(s->options, rows, sizeof rows);
}

static int check_options(const struct survey *s, struct error *err)
{
    if (s->availability <= 0)
        return error_set(err, "--availability must be above 0");
    if (s->confidence <= 0)
        return error_set(err, "--confidence must be above 0");
    if (s->duration_ms > 7 * DAY_MS)
        return error_set(err, "--for is %s, but quotes reach 7d at most",
                         format_duration(s->duration_ms).text);
    if (s->lead_ms > 7 * DAY_MS)
        return error_set(err, "--lead is %s, but quotes start within 7d", format_duration(s->lead_ms).text);
    if (s->from_ms % SECOND_MS || s->every_ms % SECOND_MS || s->lead_ms % SECOND_MS)
        return error_set(err, "--from, --every and --lead must be whole seconds");
    return 0;
}

int survey_open(struct survey *s, struct error *err)
{
    if (check_options(s, err) < 0 || trace_read(s->folder, &s->trace, err) < 0)
        return -1;
    s->first_s = s->trace.origin_s + s->from_ms / SECOND_MS;
    s->end_s = (s->trace.first_slot + (int64_t)s->trace.n_slots) * s->trace.slot_s;
    if (s->first_s <= s->end_s)
        return 0;
    struct phrase length = format_duration((s->end_s - s->trace.origin_s) * SECOND_MS);
    trace_free(&s->trace);
    return error_set(err, "--from is %s, but the trace ends after %s", format_duration(s->from_ms).text,
                     length.text);
}

bool survey_has(const struct survey *s, enum resource r)
{
    for (size_t i = 0; i < s->trace.n_nodes; i++)
        if (s->trace.nodes[i].size.of[r])
            return true;
    return false;
}

struct quote_terms survey_terms(const struct survey *s)
{
    return (struct quote_terms){
        .lead_ms = s->lead_ms, .duration_ms = s->duration_ms, .confidence = s->confidence};
}

void survey_run(const struct survey *s, const struct quote_terms *terms, size_t n_terms, survey_fn *visit,
                void *context)
{
    struct replay *r =
        replay_create(&s->trace, &(struct replay_options){s->replay.method, s->replay.sites, terms, n_terms});
    int64_t every_s = s->every_ms / SECOND_MS, times = (s->end_s - s->first_s) / every_s + 1;
    bool watched = isatty(STDERR_FILENO);
    for (int64_t i = 0; i < times && !ferror(stdout); i++) {
        if (watched)
            fprintf(stderr, "quoting: %3d%%\r", (int)(100 * i / times));
        replay_seek(r, GREATER(s->first_s + i * every_s - s->lead_ms / SECOND_MS, 0));
        if (watched) /* The visit may print to the same terminal. */
            fputs("\033[K", stderr);
        visit(context, r, s->first_s + i * every_s);
    }
    replay_destroy(r);
}
