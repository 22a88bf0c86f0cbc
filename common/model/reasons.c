#include "common/model/reasons.h"

#include <string.h>

#include "common/base/vec.h"

#define AND_MORE ", and more"

const struct reason_words reason_words[] = {
    {"cpu", "too little CPU", "with too little CPU"},
    {"memory", "too little memory", "with too little memory"},
    {"disk", "too little disk", "with too little disk"},
    {"network", "too little network", "with too little network"},
    {"gpu", "too few free GPUs", "with too few free GPUs"},
    {"not_idle", "no idle core for a job without --cpu", "with no idle core"},
    {"reserved", "keeping its room for a job that is first in a queue", "reserved for an earlier job"},
    {"turn", "where it is the turn of a user who has had less", "where another user's turn comes first"},
    {"too_small", "too small, even when empty", "too small for it"},
    {"duration", "longer than the host's max_lease", "with too short a max_lease"},
    {"deadline", "this deadline or an earlier task's would be missed", "where a deadline would be missed"},
    {"transfer", "at sites that the input cannot reach before the deadline", NULL},
    {"bandwidth", "at sites to which every path is booked, or its owner silent", NULL},
    {"no_link", "at sites that no declared link joins to the input's; see links", NULL},
    {"timed", "it is a lease with a deadline, whose terms cannot be changed",
     "where the lease has a deadline"},
    {"label", "without the labels", NULL},
    {"site", "at other sites", NULL},
    {"unproven", "too little history for this duration", "with too little history"},
    {"ruled_out", "at sites whose summary shows no such room", NULL},
    {"too_few", "would do, but are too few", "that would do but fall short of the count"},
    {"drained", "drained", NULL},
    {"closing", "its opening hours end, or a drain begins, before that time is up", "closing too soon"},
    {"paused", "paused by its owner", "paused by an owner"},
    {"off_hours", "outside its opening hours", "outside opening hours"},
    {"console", "someone is at its console", "with someone at the console"},
    {"battery", "on battery", NULL},
    {"memory_pressure", "its own work is waiting for memory", "under pressure on memory"},
    {"io_pressure", "its own work is waiting for I/O", "under pressure on I/O"},
    {"no_data", "no fresh measurement", "with no fresh measurement"},
    {"storage", "cannot store a lease", "that cannot store a lease"},
    {"damaged_state", "lost its state, and waits for an admin", "with damaged state"},
    {"suspect", "silent", NULL},
    {"lost", "silent for long", NULL},
    {"no_answer", "did not answer in time", "that did not answer in time"},
    {"no_time", "not asked before the time ran out", NULL},
    {"quota", "past what the site lets you hold", "where you are at your quota"},
    {"denied", "at sites that do not accept you", NULL},
    {"cgroup", "another lease is tied to that cgroup", "with another lease on that cgroup"},
    {"no_jobs", "do not run jobs; see jobs.enabled", "with jobs turned off"},
    {"no_runtime", "have no Apptainer or Podman that works for jobs; see jobs.runtime",
     "with no Apptainer or Podman for the image"},
    {"no_apptainer", "have only Podman, and a SIF image needs Apptainer",
     "with no Apptainer for the SIF image"},
    {"site_not_allowed",
     "not open to your site; an admin there can set jobs.allow_sites (jobs_from in an inventory), or quotas "
     "for leases",
     "closed to your site"},
    {"private", "run jobs only for the person who started their agent; see jobs.only_for",
     "kept for the person who started their agent"},
    {"job", "it is a job's lease, whose terms cannot be changed", "where the lease is a job's"},
    {"booked",
     "its lease has yet to start or has phases, so its terms cannot be changed; release it and ask anew",
     "where the lease has yet to start, or has phases"},
    {"bookings", "has as many leases that start later as it takes", "with too many leases that start later"},
    {"duplicate", "busy with this id already", NULL},
    {"ended", "the lease has ended there", "where the lease has ended"},
    {"unsupported", "too old a version for this request", "of too old a version"},
    {"not_needed", "not asked, as others would do", "not asked"},
    {0},
};

static struct reason_words words_for(const char *name)
{
    for (const struct reason_words *w = reason_words; w->name; w++)
        if (text_equal(w->name, name))
            return *w;
    return (struct reason_words){name, name, NULL};
}

const char *reason_meaning(const char *name)
{
    return words_for(name).meaning;
}

int reasons_most_first(const void *left, const void *right)
{
    const struct reason *a = left, *b = right;
    return a->hosts != b->hosts ? COMPARE(b->hosts, a->hosts) : strcmp(a->name, b->name);
}

static struct phrase describe_reason(const struct reason *r)
{
    struct reason_words w = words_for(r->name);
    return phrase_of("%u host%s %s", r->hosts, plural(r->hosts), w.after_hosts ? w.after_hosts : w.meaning);
}

void refusal_describe(const struct answer *a, char note[NOTE_SIZE])
{
    SCOPED_FREE struct reason *reasons =
        alloc_copy(a->placement.reasons, a->placement.n_reasons * sizeof *reasons);
    sort(reasons, a->placement.n_reasons, sizeof *reasons, reasons_most_first);
    SCOPED(buf_free) struct buf text = {0};
    for (size_t i = 0; i < a->placement.n_reasons + a->n_unreachable; i++) {
        struct phrase part =
            i < a->placement.n_reasons
                ? describe_reason(&reasons[i])
                : phrase_of("site %s is unreachable", a->unreachable[i - a->placement.n_reasons].text);
        if (text.size + strlen(", " AND_MORE) + strlen(part.text) >= NOTE_SIZE) {
            buf_printf(&text, AND_MORE);
            break;
        }
        buf_separate(&text, ", ");
        buf_printf(&text, "%s", part.text);
    }
    text_copy(note, NOTE_SIZE, text.size ? text.data : a->text[0] ? a->text : "no hosts are known");
}
