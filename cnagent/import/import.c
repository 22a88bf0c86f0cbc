#include "cnagent/import/import.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "cnagent/config.h"
#include "cnagent/core/timeline.h"
#include "cnagent/import/prometheus.h"
#include "common/api/json.h"
#include "common/base/arena.h"
#include "common/model/history.h"
#include "common/os/args.h"
#include "common/os/clock.h"
#include "common/os/store/store.h"
#include "common/os/trace/trace.h"

/* One node's recorded use. */
struct recording {
    const char *origin; /* A path, for messages. */
    struct trace trace;
    const struct trace_node *node;
    int64_t from_s, to_s; /* The times that the node has data for. */
    bool shifted;         /* It is taken to end now. */
};

struct host_scale {
    struct amounts size, reserve;
};

/* Monitoring often knows a host by its full name. */
static const struct trace_node *find_by_short_name(const struct trace *t, const char *name)
{
    const struct trace_node *found = NULL;
    for (const struct trace_node *node = t->nodes; node < t->nodes + t->n_nodes; node++) {
        if (strncmp(node->name, name, strlen(name)) != 0 || node->name[strlen(name)] != '.')
            continue;
        if (found)
            return NULL;
        found = node;
    }
    return found;
}

static void find_span(struct recording *r)
{
    r->from_s = NEVER;
    EACH_RESOURCE (each) {
        for (size_t i = 0; r->node->free[each] && i < r->trace.n_slots; i++) {
            int64_t start_s = (r->trace.first_slot + (int64_t)i) * r->trace.slot_s;
            if (isnan(r->node->free[each][i]))
                continue;
            r->from_s = LESSER(r->from_s, start_s);
            r->to_s = GREATER(r->to_s, start_s + r->trace.slot_s);
        }
    }
}

/* Picks the node called `wanted`, or with NULL the one called `host`, or else the only one. */
static int recording_pick(struct recording *r, const char *wanted, const char *host, struct error *err)
{
    const struct trace *t = &r->trace;
    struct suggestion near = {.typed = wanted ? wanted : host};
    if (!(r->node = trace_find(t, near.typed)) && !(r->node = find_by_short_name(t, near.typed)) && !wanted &&
        t->n_nodes == 1)
        r->node = t->nodes;
    if (r->node) {
        find_span(r);
        return r->to_s ? 0 : error_set(err, "%s has no data for node %s", r->origin, r->node->name);
    }
    for (size_t i = 0; i < t->n_nodes; i++)
        suggestion_offer(&near, t->nodes[i].name);
    if (wanted)
        return error_set(err, "%s has no node '%s'%s", r->origin, wanted, suggestion_hint(&near).text);
    return error_set(err, "%s has %zu nodes, and none is called %s; pick one, as in --node %s", r->origin,
                     t->n_nodes, host, near.best[0] ? near.best : t->nodes[0].name);
}

static struct phrase date_of(int64_t time_s)
{
    struct phrase date = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){time_s}, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M UTC", &parts);
    return date;
}

/* Decides whether it is shifted. Fails if it is not, and lies wholly outside the history. */
static int recording_place(struct recording *r, bool shift, int64_t wall_ms, struct error *err)
{
    r->shifted = shift || trace_origin(r->from_s) == 0;
    if (!r->shifted && r->to_s * SECOND_MS <= wall_ms - HISTORY_MS)
        return error_set(err, "%s ends on %s, and a host keeps only %s; --shift moves the data to end now",
                         r->origin, date_of(r->to_s).text, format_duration(HISTORY_MS).text);
    if (!r->shifted && r->from_s * SECOND_MS >= wall_ms)
        return error_set(err, "%s starts in the future, on %s; --shift moves the data to end now", r->origin,
                         date_of(r->from_s).text);
    return 0;
}

/* The recording in the slots of `h`, whose timeline is `skew_slots` behind the wall clock. Each resource has
 * the same share free as it had on the node, less the reserve. */
static struct slots recording_slots(const struct recording *r, const struct history *h, int64_t skew_slots,
                                    const struct host_scale *host, struct arena *arena)
{
    struct track *tracks = arena_array(arena, RESOURCE_COUNT, sizeof *tracks);
    struct slots out = {h->slot_s, history_horizon(h), tracks, 0};
    size_t n = (size_t)(h->end - out.first);
    int64_t offset_s = r->shifted ? r->to_s - h->end * h->slot_s : skew_slots * h->slot_s;
    EACH_RESOURCE (each) {
        if (!r->node->free[each] || !host->size.of[each])
            continue;
        struct series recorded = trace_series(&r->trace, r->node, each);
        double scale = (double)host->size.of[each] / (double)r->node->size.of[each];
        float *values = arena_array(arena, n, sizeof *values);
        for (size_t i = 0; i < n; i++) {
            int64_t from_s = (out.first + (int64_t)i) * h->slot_s + offset_s;
            float had = from_s < r->from_s ? NAN : series_over(recorded, each, from_s, from_s + h->slot_s);
            values[i] =
                isnan(had) ? NAN : slot_from_amount(fmax(had * scale - (double)host->reserve.of[each], 0));
        }
        tracks[out.n_tracks++] = (struct track){each, values, n};
    }
    return out;
}

struct import {
    const char *config_path, *node;
    bool shift, json;
    VEC(const char *) traces;
    VEC(const char *) answers; /* Prometheus's. Together they make one recording. */

    struct setup *setup;
    struct host_scale host;
    VEC(struct recording) recordings;
    VEC(char *) notes;
    int64_t gained_ms, observed_ms;
};

static int parse_input(const char *text, void *out, struct error *err)
{
    struct import *im = out;
    struct stat found;
    if (stat(text, &found) == 0 && S_ISDIR(found.st_mode))
        VEC_PUSH(&im->traces, text);
    else if (strstr(basename(text), ".csv"))
        return error_set(err, "for a trace, name the folder that holds nodes.csv and usage.csv, not %s",
                         text);
    else
        VEC_PUSH(&im->answers, text);
    return 0;
}

static int measure_host(struct import *im, struct error *err)
{
    if (!(im->setup = setup_read(&agent_form, im->config_path, NULL, err)) ||
        agent_config_check(im->setup, err) < 0)
        return -1;
    const struct agent_config *c = agent_config_of(im->setup);
    if (c->replay.trace)
        return config_refuse(&im->setup->file, "replay.trace", err,
                             "an agent that replays takes its history from its trace");
    struct probe_reading reading;
    struct probe *probe = probe_create(&c->probe, err);
    bool measured = probe && probe_read(probe, &reading, err) == 0;
    probe_destroy(probe);
    if (!measured)
        return config_blame(&im->setup->file, "probe", err);
    im->host = (struct host_scale){reading.total, c->core.reserve};
    return 0;
}

static void note_resource(struct import *im, const struct trace_node *node, enum resource r)
{
    const struct resource_info *info = &resources[r];
    double there = node->free[r] ? (double)node->size.of[r] : 0, here = (double)im->host.size.of[r];
    if (there > 0 && here == 0)
        VEC_PUSH(&im->notes, alloc_printf("this host does not measure %s, so that is left out", info->name));
    else if (there == 0 && here > 0)
        VEC_PUSH(&im->notes,
                 alloc_printf("%s has no data for %s, which gains no history", node->name, info->name));
    else if (fabs(there - here) > 0.01 * here)
        VEC_PUSH(&im->notes, alloc_printf("%s is %s on %s and %s here, so its use is taken as a share",
                                          info->name, info->format(node->size.of[r]).text, node->name,
                                          info->format(im->host.size.of[r]).text));
}

static int accept_recording(struct import *im, struct recording *r, struct error *err)
{
    const struct agent_config *c = agent_config_of(im->setup);
    if (recording_pick(r, im->node, c->daemon.name, err) < 0 ||
        recording_place(r, im->shift, clock_wall_ms(), err) < 0)
        return -1;
    if (r->shifted)
        VEC_PUSH(&im->notes, alloc_printf("%s %sis shifted to end now", r->origin,
                                          im->shift ? "" : "has relative times, and "));
    if (r->trace.slot_s * SECOND_MS > c->slot_ms)
        VEC_PUSH(&im->notes, alloc_printf("the data's step is %s, so it hides shorter peaks",
                                          format_duration(r->trace.slot_s * SECOND_MS).text));
    EACH_RESOURCE (each)
        note_resource(im, r->node, each);
    return 0;
}

static int read_inputs(struct import *im, struct error *err)
{
    VEC_EACH (folder, &im->traces) {
        struct recording r = {.origin = *folder};
        if (trace_read(*folder, &r.trace, err) < 0)
            return -1;
        VEC_PUSH(&im->recordings, r);
    }
    if (im->answers.n) {
        struct recording r = {.origin = im->answers.n == 1 ? im->answers.items[0] : "the data"};
        if (prometheus_read(im->answers.items, im->answers.n, &r.trace, err) < 0)
            return -1;
        VEC_PUSH(&im->recordings, r);
    }
    VEC_EACH (r, &im->recordings)
        if (accept_recording(im, r, err) < 0)
            return -1;
    return 0;
}

/* The stored clock stays as it is. It tells the daemon of a reboot, which must not shorten its leases. */
static int store_slots(struct store *store, struct journal *journal, struct error *err)
{
    const struct transaction *all = journal_take(journal);
    struct transaction slots = {0};
    VEC_EACH (w, &all->writes)
        if (!text_equal((*w)->key, "clock"))
            VEC_PUSH(&slots.writes, *w);
    int result = store_apply(store, &slots, err);
    VEC_FREE(&slots.writes);
    return result < 0 ? error_wrap(err, "cannot store the history") : 0;
}

static int fill_history(struct import *im, struct error *err)
{
    const struct agent_config *c = agent_config_of(im->setup);
    SCOPED(saved_free) struct saved saved = {0};
    struct store *store = store_open_intact(c->daemon.state_dir, &saved, err);
    if (!store)
        return -1;
    SCOPED(journal_free) struct journal journal = {0};
    SCOPED(arena_free) struct arena arena = {0};
    struct timeline timeline;
    struct boot boot = {.saved = &saved, .boot_id = clock_boot_id(), .wall_ms = clock_wall_ms()};
    timeline_start(&timeline, (uint32_t)(c->slot_ms / SECOND_MS), &boot, clock_boot_ms(), &journal);
    VEC_EACH (r, &im->recordings) {
        struct slots slots =
            recording_slots(r, &timeline.history, timeline_skew_slots(&timeline), &im->host, &arena);
        im->gained_ms += (int64_t)timeline_fill(&timeline, &slots) * c->slot_ms;
    }
    im->observed_ms = timeline.observed_ms;
    int result = store_slots(store, &journal, err);
    history_free(&timeline.history);
    store_close(store);
    return result;
}

/* In whole minutes; 0 if there is none. */
static int64_t longest_proven_ms(int64_t observed_ms)
{
    int64_t duration_ms = 0;
    while (duration_ms < HISTORY_MS && quote_proof_ms(duration_ms + MINUTE_MS) <= observed_ms)
        duration_ms += MINUTE_MS;
    return duration_ms;
}

static void print_json(const struct import *im)
{
    json_t *notes = json_array();
    VEC_EACH (note, &im->notes)
        json_array_append_new(notes, json_string(*note));
    json_print(json_pack("{sI sI sI so}", "imported_seconds", (json_int_t)(im->gained_ms / SECOND_MS),
                         "history_seconds", (json_int_t)(im->observed_ms / SECOND_MS), "proven_seconds",
                         (json_int_t)(longest_proven_ms(im->observed_ms) / SECOND_MS), "notes", notes));
}

static void print_text(const struct import *im)
{
    VEC_EACH (note, &im->notes)
        printf("Note: %s.\n", *note);
    if (im->gained_ms)
        printf("Imported %s. ", format_duration(im->gained_ms).text);
    else
        printf("Imported nothing: the data fills no gap. ");
    printf("Host %s has %s of history, ", im->setup->config->name, format_duration(im->observed_ms).text);
    int64_t proven_ms = longest_proven_ms(im->observed_ms);
    if (proven_ms)
        printf("and is proven for leases of up to %s.\n", format_duration(proven_ms).text);
    else
        printf("and needs %s more to be proven.\n",
               format_duration(quote_proof_ms(MINUTE_MS) - im->observed_ms).text);
}

static int run(struct import *im)
{
    struct error err;
    if (measure_host(im, &err) < 0 || read_inputs(im, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    if (fill_history(im, &err) < 0)
        return complain(STATUS_FAILED, "%s", err.text);
    VEC_EACH (note, &im->notes)
        text_make_plain(*note);
    (im->json ? print_json : print_text)(im);
    return STATUS_DONE;
}

static void import_free(struct import *im)
{
    VEC_EACH (r, &im->recordings)
        trace_free(&r->trace);
    VEC_EACH (note, &im->notes)
        free(*note);
    VEC_FREE(&im->recordings);
    VEC_FREE(&im->notes);
    VEC_FREE(&im->traces);
    VEC_FREE(&im->answers);
    setup_destroy(im->setup);
}

int command_import(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "cnagent import",
        .summary = "Fills the gaps in this host's history from a recording, so that it is proven at once.\n"
                   "Stop the agent first, and run this as the agent's user.",
        .examples = "  cnagent import n1.json\n  cnagent import exported/ --node n7\n",
    };
    SCOPED(import_free) struct import im = {0};
    const struct option options[] = {
        {"FILE|TRACE", .parse = parse_input, .out = &im, .required = true, .repeats = true,
         .help = "Saved Prometheus range queries of node_exporter, or a trace's folder"},
        {"--config", "FILE", parse_text, &im.config_path, "The agent's config",
         .fallback = "/etc/ogive/cnagent.yaml"},
        {"--node", "NAME", parse_text, &im.node,
         .help = "Whose data to take (default this host's, or the only node's)"},
        {"--shift", .out = &im.shift, .help = "Move the data in time so that it ends now"},
        {"--json", .out = &im.json, .help = "Print JSON"},
        {0},
    };
    int status;
    if (args_parse(&usage, options, argc, argv, &status))
        status = run(&im);
    return status;
}
