#include <math.h>

#include "client/commands/commands.h"
#include "client/commands/shared/show.h"
#include "common/os/file.h"
#include "common/os/trace/trace.h"

struct exported {
    const struct host_row *row;
    struct history history;
};

struct export
{
    struct reply hosts;
    VEC(struct exported) fetched;
    uint32_t slot_s; /* The longest among the hosts. */
    int64_t from_s, to_s;
};

static void keep_history(struct export *x, const struct host_row *row, const struct reply *r)
{
    struct history h = history_join(r->slots.items, r->slots.n);
    EACH_RESOURCE (each) {
        struct series s = history_series(&h, each);
        if (s.n)
            x->from_s = LESSER(x->from_s, (s.end - (int64_t)s.n) * h.slot_s);
    }
    x->to_s = GREATER(x->to_s, h.end * h.slot_s);
    x->slot_s = GREATER(x->slot_s, h.slot_s);
    VEC_PUSH(&x->fetched, (struct exported){row, h});
}

static int fetch(struct client *c, struct export *x)
{
    VEC_EACH (row, &x->hosts.hosts) {
        if (row->state != HOST_UP) {
            complain(STATUS_DONE, "host %s/%s is %s, and is left out", row->site, row->name,
                     host_state_name(row->state));
            continue;
        }
        struct query q = {.op = OP_EXPORT};
        TEXT_COPY(q.site, row->site);
        TEXT_COPY(q.host, row->name);
        SCOPED(reply_free) struct reply r = {0};
        int status = client_ask(c, q, &r);
        if (status == STATUS_DONE && r.slots.n)
            keep_history(x, row, &r);
        if (status != STATUS_DONE)
            return status;
    }
    warn_unreachable(&x->hosts);
    if (x->from_s >= x->to_s)
        return client_fail(c, STATUS_FAILED, "no host has a finished slot of history to export");
    if (x->to_s - x->from_s > 2 * HISTORY_MS / SECOND_MS)
        return client_fail(
            c, STATUS_FAILED,
            "the hosts' histories are %s apart, as when some replay a trace; export one --site at a time",
            format_duration((x->to_s - x->from_s) * SECOND_MS).text);
    return STATUS_DONE;
}

/* The labels that an agent adds by itself would be added again by the one that replays the trace. */
static char *own_labels(const struct inventory *inventory)
{
    SCOPED(buf_free) struct buf labels = {0};
    for (size_t i = 0; i < inventory->n_labels; i++) {
        const char *label = inventory->labels[i].text;
        if (text_equal(label, "replay=true") ||
            text_equal(label, phrase_of("gpu_type=%s", inventory->gpu_type).text))
            continue;
        buf_separate(&labels, ",");
        buf_printf(&labels, "%s", label);
    }
    return alloc_string(buf_text(&labels));
}

static struct trace_node node_of(const struct export *x, const struct exported *host, const struct trace *t)
{
    const struct host_row *row = host->row;
    size_t namesakes = 0;
    VEC_EACH (other, &x->fetched)
        namesakes += text_equal(other->row->name, row->name);
    struct trace_node node = {
        .labels = own_labels(&row->inventory), .gpus = row->inventory.gpus, .size = row->inventory.total};
    TEXT_COPY(node.name, namesakes > 1 ? phrase_of("%s.%s", row->name, row->site).text : row->name);
    TEXT_COPY(node.site, row->site);
    TEXT_COPY(node.gpu_type, row->inventory.gpu_type);
    EACH_RESOURCE (r) {
        struct series s = history_series(&host->history, r);
        node.free[r] = node.size.of[r] ? alloc_array(t->n_slots, sizeof(float)) : NULL;
        for (size_t i = 0; node.free[r] && i < t->n_slots; i++) {
            int64_t from_s = (t->first_slot + (int64_t)i) * t->slot_s;
            float free = series_over(s, r, from_s, from_s + t->slot_s);
            node.free[r][i] = isnan(free) ? free : fminf(free, slot_from_amount((double)node.size.of[r]));
        }
    }
    return node;
}

static int write_trace(const struct client *c, const struct export *x, const char *folder)
{
    SCOPED(trace_free)
    struct trace t = {
        .slot_s = x->slot_s, .first_slot = x->from_s / x->slot_s, .origin_s = trace_origin(x->from_s)};
    t.n_slots = (size_t)GREATER(x->to_s / t.slot_s - t.first_slot, 1);
    t.nodes = alloc_array(x->fetched.n, sizeof *t.nodes);
    VEC_EACH (host, &x->fetched)
        t.nodes[t.n_nodes++] = node_of(x, host, &t);
    struct error err;
    int64_t span_ms = (int64_t)t.n_slots * t.slot_s * SECOND_MS;
    int status =
        trace_write(folder, &t, &err) < 0 ? client_fail(c, STATUS_FAILED, "%s", err.text) : STATUS_DONE;
    if (status == STATUS_DONE && c->json)
        json_print(json_pack("{s:b, s:I, s:i, s:o}", "ok", true, "hosts", (json_int_t)t.n_nodes,
                             "slot_seconds", (int)t.slot_s, "seconds", json_seconds(span_ms)));
    else if (status == STATUS_DONE)
        printf("Wrote %s of %zu host%s to %s, in steps of %s.\n", format_duration(span_ms).text, t.n_nodes,
               plural(t.n_nodes), folder, format_duration(t.slot_s * SECOND_MS).text);
    return status;
}

int command_export(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive export",
        "Writes the hosts' history as a trace, for 'ogive-sim', 'ogive up --trace' or 'cnagent import'.",
        "  ogive export last-week --site a && ogive-sim backtest last-week --from 5d\n",
    };
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_HOSTS};
    const char *folder = NULL;
    bool force = false;
    const struct option options[] = {
        {"DIR", NULL, parse_text, &folder, "The folder to write", .required = true},
        {"--site", "SITE", parse_name, q.site, .help = "Only this site"},
        {"--host", "HOST", parse_name, q.host, .help = "Only this host"},
        {"--force", .out = &force, .help = "Replace a trace that is there"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    if (!force && trace_file_in(folder))
        return client_fail(&c, STATUS_USAGE,
                           "%s already holds a trace; choose another folder, or give --force", folder);
    struct export x = {.from_s = INT64_MAX};
    int status = client_ask(&c, q, &x.hosts);
    if (status == STATUS_DONE && q.host[0] && !x.hosts.hosts.n && !x.hosts.last.n_unreachable)
        status = client_fail(&c, STATUS_USAGE, "no host %s is known", q.host);
    if (status == STATUS_DONE && (status = fetch(&c, &x)) == STATUS_DONE)
        status = write_trace(&c, &x, folder);
    VEC_EACH (host, &x.fetched)
        history_free(&host->history);
    VEC_FREE(&x.fetched);
    reply_free(&x.hosts);
    return status;
}
