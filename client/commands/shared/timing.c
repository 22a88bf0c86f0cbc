#include "client/commands/shared/timing.h"

#include "common/method/deadline/chooser.h"
#include "common/model/reasons.h"

void timing_describe(const struct request *r, struct buf *out)
{
    const struct timing *t = &r->timing;
    if (!t->deadline_ms)
        return;
    buf_printf(out, ", to do %s of work", format_duration(t->work_ms).text);
    if (t->input_bytes)
        buf_printf(out, " on %s of input", format_bytes(t->input_bytes).text);
    buf_printf(out, " within %s", format_duration(t->deadline_ms).text);
}

static struct phrase path_of(const struct proposal *p)
{
    struct phrase text = {""};
    for (size_t i = 0; i < p->n_path; i++)
        text = phrase_of("%s%s%s", text.text, i ? ">" : "", p->path[i].text);
    return p->n_path ? phrase_of("%s at %s", text.text, format_bitrate(p->bandwidth).text) : phrase_of("-");
}

void timing_print_plan(const struct reply *reply)
{
    VEC_EACH (p, &reply->proposals) {
        const struct bid *b = &p->candidate_bid.bid;
        if (p->n_path)
            printf("The input takes %s, over %s.\n", format_duration(b->transfer_ms).text, path_of(p).text);
        printf("It runs for %s, and ends in %s unless a more urgent task comes.\n",
               format_duration(b->run_ms).text, format_duration(b->finish_ms).text);
    }
}

static void add_bid(struct table *t, const struct proposal *p)
{
    const struct bid *b = &p->candidate_bid.bid;
    table_add(t, "%s/%s", p->place.site, p->place.host);
    table_add(t, "%s", path_of(p).text);
    const int64_t times_ms[] = {b->transfer_ms, b->run_ms, b->finish_ms};
    for (size_t i = 0; i < LENGTH(times_ms); i++)
        table_add(t, "%s", times_ms[i] ? format_duration(times_ms[i]).text : "-");
    table_add(t, "%.0f%%/%.0f%%", 100 * b->ahead.cpu, 100 * b->ahead.memory);
    table_add(t, "%.1f/%.1f", b->past.cpu, b->past.memory);
    table_add(t, "%.1f/%.1f", b->added.cpu, b->added.memory);
    TABLE_ADD_TEXTS(t, b->fits ? phrase_of("%.4g", p->site_score).text : "-",
                    b->fits && p->candidate ? phrase_of("%.4g", p->score).text : "-",
                    p->chosen      ? "chosen"
                    : !b->fits     ? reason_meaning(p->refusal)
                    : p->candidate ? "candidate"
                                   : "passed over");
    table_colour(t, p->chosen ? COLOUR_GOOD : b->fits ? COLOUR_NONE : COLOUR_BAD);
}

void timing_print_reasoning(const struct request *r, const struct reply *reply)
{
    const struct chooser *chooser = chooser_named(r->policy);
    printf("\nEach site proposes a host, and one of those is chosen. A score under %s is %s.\n",
           chooser->name, chooser->score_means);
    struct table t =
        table_start("HOST PATH >TRANSFER >RUN >ENDS-IN >BUSY >PAST >ADDS >IN-SITE >OVERALL RESULT");
    VEC_EACH (p, &reply->proposals)
        add_bid(&t, p);
    table_print(&t);
    puts("Pairs are CPU/memory. BUSY is until the deadline; PAST and ADDS are in seconds of the whole host.");
}
