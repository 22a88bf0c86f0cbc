#include "common/daemon/node/counts.h"

#include <string.h>

#include "common/daemon/node/act.h"
#include "common/wire/wire.h"

static const char *const events[ANNOUNCEMENT_EVENTS] = {"sent", "received", "merged", "withdrawn",
                                                        "restored"};

struct op_counts *counts_of_op(struct node_counts *c, enum op op)
{
    VEC_EACH (each, &c->ops)
        if (each->op == op)
            return each;
    VEC_PUSH(&c->ops, (struct op_counts){.op = op});
    return &c->ops.items[c->ops.n - 1];
}

void counts_answer(struct node_counts *c, enum op op, const struct answer *a, int64_t took_ms)
{
    if (a->more)
        return;
    struct op_counts *counts = counts_of_op(c, op);
    counts->outcomes[a->outcome]++;
    latencies_add(&counts->latencies, took_ms);
}

void counts_announcement(struct node_counts *c, const char *line)
{
    for (size_t i = 0; i < LENGTH(events); i++)
        c->announcements[i] += !strncmp(line, events[i], strlen(events[i]));
}

void counts_measure(const struct node_counts *c, struct metrics *m)
{
    metrics_family(m, "requests_total", "Requests answered.");
    VEC_EACH (each, &c->ops)
        for (enum outcome i = 0; i < OUTCOME_COUNT; i++)
            METRICS_PUT(m, each->outcomes[i], "op", op_row(each->op)->name, "outcome", outcome_name(i));
    metrics_histogram_family(m, "request_duration_seconds", "From a request to the end of its answer.");
    VEC_EACH (each, &c->ops)
        metrics_put_latencies(m, &each->latencies, "op", op_row(each->op)->name);
    metrics_family(m, "announcements_total", "Lines of the announcement log.");
    for (size_t i = 0; i < LENGTH(events); i++)
        METRICS_PUT(m, c->announcements[i], "event", events[i]);
    metrics_family(m, "link_bytes_total", "Bytes of frames, without TLS's own.");
    METRICS_PUT(m, c->bytes_in, "direction", "in");
    METRICS_PUT(m, c->bytes_out, "direction", "out");
    metrics_one(m, "links_lost_total", (double)c->links_lost, "Links to other daemons that ended.");
    metrics_one(m, "store_failures_total", (double)c->store_failures, "Writes of its state that failed.");
}
