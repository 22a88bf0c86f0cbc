/* A backtest's results as one HTML page. */
#include <assert.h>

#include "sim/backtest/output.h"
#include "sim/backtest/plot.h"

static_assert((int)LOSS_GROUPS_MAX <= (int)PLOT_POINTS_MAX, "a line has room for every loss");

static const char style[] =
    ":root{color-scheme:light dark}"
    "body{font:16px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem}"
    "h1{overflow-wrap:anywhere}h2{margin:2.2rem 0 .4rem}"
    ".pair{display:grid;gap:1.2rem 2rem;grid-template-columns:repeat(auto-fit,minmax(min(24rem,100%),1fr))}"
    "table{border-collapse:collapse;width:100%;align-self:start}"
    "th,td{text-align:left;vertical-align:top;padding:.3rem .8rem .3rem 0;border-bottom:1px solid #8884}";

static void add_matching(struct buf *out, const struct backtest *b, size_t availability)
{
    struct plot_bar accuracy[METHOD_COUNT], coverage[METHOD_COUNT];
    for (size_t m = 0; m < METHOD_COUNT; m++) {
        struct method_figures f = backtest_figures(b, m, availability);
        accuracy[m] =
            (struct plot_bar){backtest_matchers[m]->name, m, f.accuracy, backtest_format(f.accuracy)};
        coverage[m] =
            (struct plot_bar){backtest_matchers[m]->name, m, f.coverage, backtest_format(f.coverage)};
    }
    struct phrase share = format_share(b->plan.availabilities[availability]);
    plot_bars(out, phrase_of("Accuracy at %s availability", share.text).text, accuracy, METHOD_COUNT);
    plot_bars(out, phrase_of("Coverage at %s availability", share.text).text, coverage, METHOD_COUNT);
}

static void add_accuracy(struct buf *out, const struct backtest *b)
{
    buf_printf(out, "<h2>Accuracy and coverage</h2>\n<p>Accuracy is the share of the hosts matched that then "
                    "kept the request. Coverage is the share of the hosts that would have kept it that were "
                    "matched.</p>\n<div class='pair'>\n");
    add_matching(out, b, b->plan.asked);
    if (b->plan.availability < 1)
        add_matching(out, b, b->plan.n_availabilities - 1);
    buf_printf(out, "</div>\n");
}

static void add_promises(struct buf *out, const struct backtest *b)
{
    struct plot_line delivered[METHOD_COUNT + 1], kept[METHOD_COUNT];
    size_t n = b->plan.n_availabilities;
    struct plot_line *promise = &delivered[METHOD_COUNT];
    *promise = (struct plot_line){"promised", .guide = true, .n = n};
    for (size_t i = 0; i < n; i++)
        promise->x[i] = promise->y[i] = b->plan.availabilities[i];
    for (size_t m = 0; m < METHOD_COUNT; m++) {
        delivered[m] = kept[m] = (struct plot_line){backtest_matchers[m]->name, m, .n = n};
        for (size_t i = 0; i < n; i++) {
            delivered[m].x[i] = kept[m].x[i] = b->plan.availabilities[i];
            delivered[m].y[i] = backtest_figures(b, m, i).delivered;
            kept[m].y[i] = backtest_figures(b, m, i).accuracy;
        }
    }
    buf_printf(out, "<h2>Promised against delivered</h2>\n<p>The same requests, at several availabilities. A "
                    "mean above the promise can hide matches that fell far short; the share kept counts each "
                    "of them.</p>\n<div class='pair'>\n");
    struct plot_axis promised = {"availability promised", .percent = true};
    plot_lines(out, "Availability delivered", promised,
               (struct plot_axis){"mean of the matches", .percent = true}, delivered, LENGTH(delivered));
    plot_lines(out, "Promises kept", promised, (struct plot_axis){"share of the matches", .percent = true},
               kept, LENGTH(kept));
    buf_printf(out, "</div>\n");
}

static void plot_bytes(struct buf *out, const char *title, const uint64_t bytes[METHOD_COUNT], uint64_t per)
{
    uint64_t most = 1;
    for (size_t m = 0; m < METHOD_COUNT; m++)
        most = GREATER(most, bytes[m]);
    struct plot_bar bars[METHOD_COUNT];
    for (size_t m = 0; m < METHOD_COUNT; m++)
        bars[m] = (struct plot_bar){backtest_matchers[m]->name, m, (double)bytes[m] / (double)most,
                                    format_bytes(bytes[m] / per)};
    plot_bars(out, title, bars, METHOD_COUNT);
}

static void add_bytes(struct buf *out, const struct backtest *b)
{
    uint64_t announced[METHOD_COUNT], queried[METHOD_COUNT];
    for (size_t m = 0; m < METHOD_COUNT; m++) {
        announced[m] = b->methods[m].announced_bytes;
        queried[m] = b->methods[m].queries[SEARCH_ALL].bytes;
    }
    const struct query_traffic *q = b->methods[METHOD_OGIVE].queries;
    double requests = (double)b->requests;
    buf_printf(
        out,
        "<h2>Bytes</h2>\n<p>Ogive's announcements are %.1f%% smaller than AHDM's, but its accuracy comes "
        "from asking hosts. With its queries to gateways, and %zu bytes to sign each message between "
        "sites, it saves %.1f%% of AHDM's bytes if every request is for one host, and %.1f%% if each "
        "lists all that fit.</p>\n",
        100 * backtest_saving(b, METHOD_OGIVE, false), traffic_signature(),
        100 * backtest_saving_with_queries(b, METHOD_OGIVE, SEARCH_ONE),
        100 * backtest_saving_with_queries(b, METHOD_OGIVE, SEARCH_ALL));
    buf_printf(
        out,
        "<p>To find one host it asks %.2f sites and %.1f hosts; without announcements it would ask %.2f "
        "and %.1f. To list all that fit, as below, it asks %.1f and %.1f.</p>\n<div class='pair'>\n",
        (double)q[SEARCH_ONE].sites / requests, (double)q[SEARCH_ONE].hosts / requests,
        (double)q[SEARCH_ONE_BLIND].sites / requests, (double)q[SEARCH_ONE_BLIND].hosts / requests,
        (double)q[SEARCH_ALL].sites / requests, (double)q[SEARCH_ALL].hosts / requests);
    plot_bytes(out, "One site's announcement", announced, b->announcements);
    plot_bytes(out, "One request's queries to gateways, and answers", queried, b->requests);
    buf_printf(out, "</div>\n");
}

static void add_grouping(struct buf *out, const struct backtest *b)
{
    struct plot_line lines[] = {{"EM", METHOD_OGIVE, .n = b->n_losses},
                                {"random", METHOD_SIRM, .n = b->n_losses}};
    for (size_t i = 0; i < b->n_losses; i++) {
        lines[0].x[i] = lines[1].x[i] = (double)b->losses[i].groups;
        lines[0].y[i] = b->losses[i].em;
        lines[1].y[i] = b->losses[i].random;
    }
    buf_printf(out,
               "<h2>Grouping</h2>\n<p>The K-S loss is the mean distance from a host's distribution to its "
               "group's. Purity needs true groups, so it is measured on %d generated hosts.</p>\n"
               "<div class='pair'>\n",
               PURITY_HOSTS);
    plot_lines(out, "K-S loss against groups", (struct plot_axis){"groups", .whole = true},
               (struct plot_axis){.name = "K-S loss"}, lines, LENGTH(lines));
    buf_printf(out, "<table><tr><th>True groups</th><th>Found</th><th>Purity</th><th>At random</th></tr>\n");
    for (const struct purity_point *p = b->purities; p < b->purities + PURITY_MIXTURES; p++)
        buf_printf(out, "<tr><td>%zu</td><td>%zu</td><td>%.3f</td><td>%.3f</td></tr>\n", p->true_groups,
                   p->groups, p->em, p->random);
    buf_printf(out, "</table></div>\n");
}

static void add_element(struct buf *out, const char *tag, const char *text)
{
    buf_printf(out, "<%s>", tag);
    plot_escape(out, text);
    buf_printf(out, "</%s>\n", tag);
}

static void add_methods(struct buf *out)
{
    buf_printf(out,
               "<h2>Methods</h2>\n<table><tr><th>Method</th><th>A site sends</th><th>It matches</th></tr>\n");
    for (size_t m = 0; m < METHOD_COUNT; m++) {
        buf_printf(out, "<tr>");
        add_element(out, "th", backtest_matchers[m]->name);
        add_element(out, "td", backtest_matchers[m]->sends);
        add_element(out, "td", backtest_matchers[m]->matches);
        buf_printf(out, "</tr>\n");
    }
    buf_printf(out, "</table>\n<p>The first four, and the measures, are from Wang, You and Li (2024).</p>\n");
}

void backtest_page(const struct backtest *b, const char *trace_name, struct buf *out)
{
    SCOPED(buf_free) struct buf title = {0}, about = {0};
    buf_printf(&title, "Ogive backtest: %s", trace_name);
    backtest_describe(b, &about);
    buf_printf(out, "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>\n"
                    "<meta name='viewport' content='width=device-width,initial-scale=1'/>\n");
    add_element(out, "title", buf_text(&title));
    buf_printf(out, "<style>%s%s</style></head><body>\n", style, plot_style);
    add_element(out, "h1", buf_text(&title));
    add_element(out, "p", buf_text(&about));
    add_accuracy(out, b);
    add_promises(out, b);
    add_bytes(out, b);
    add_grouping(out, b);
    add_methods(out);
    buf_printf(out, "</body></html>\n");
}
