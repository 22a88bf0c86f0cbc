#include "common/api/lease/timing.h"

#include <string.h>

#include "common/method/deadline/chooser.h"

/* Core-seconds, or a duration. */
static int parse_work(const char *text, void *out, struct error *err)
{
    bool bare = text[0] && !text[strspn(text, "0123456789.")];
    if (parse_period(bare ? phrase_of("%ss", text).text : text, out, err) < 0)
        return error_wrap(err, "write core-seconds, or the time that one core takes, like 90s");
    return 0;
}

void timing_options(struct option rows[TIMING_OPTIONS], struct timing *timing)
{
    const struct option all[TIMING_OPTIONS] = {
        {"--deadline", "TIME", parse_period, &timing->deadline_ms,
         .help = "From now, by when --work must be done; --cpu is then 1 by default"},
        {"--work", "AMOUNT", parse_work, &timing->work_ms,
         .help = "Core-seconds at speed 1, or the time on one such core: 600, 10m"},
        {"--input-size", "BYTES", parse_bytes, &timing->input_bytes,
         .help = "Data that must first cross the links to the host's site"},
        {"--input-from", "SITE", parse_name, timing->input_site,
         .help = "Where that data is (default: the scheduler's site)"},
    };
    memcpy(rows, all, sizeof all);
}

int timing_finish(struct request *r, struct error *err)
{
    const struct chooser *chooser;
    if (!r->timing.deadline_ms)
        return r->policy[0] && chooser_named(r->policy)
                   ? error_set(err, "the policy %s needs a --deadline", r->policy)
                   : 0;
    if (!r->demand.amounts.of[RESOURCE_CPU])
        r->demand.amounts.of[RESOURCE_CPU] = 1000;
    if (!r->demand.duration_ms)
        r->demand.duration_ms = r->timing.deadline_ms;
    return parse_chooser(r->policy, &chooser, err);
}
