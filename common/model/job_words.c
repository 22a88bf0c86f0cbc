#include "common/model/job_words.h"

#include <stdio.h>
#include <string.h>

#include "common/base/alloc.h"

static const char *const cause_words[CAUSE_COUNT] = {
    [CAUSE_NONE] = "ended",
    [CAUSE_NOT_STARTED] = "could not start",
    [CAUSE_LEASE_ENDED] = "was stopped as its lease ended",
    [CAUSE_RELEASED] = "was stopped as its lease was released",
    [CAUSE_CANCELLED] = "was cancelled",
    [CAUSE_SIBLING] = "was stopped as another rank failed",
    [CAUSE_EVICTED] = "was evicted to free memory for the host's own work",
    [CAUSE_OUT_OF_MEMORY] = "ran out of memory",
    [CAUSE_LOST] = "was lost",
    [CAUSE_LAPSED] = "did not start before its lease lapsed",
    [CAUSE_WAIT_OVER] = "found no room before its wait ran out",
    [CAUSE_ABANDONED] = "was cancelled as its client went away",
    [CAUSE_OUT_OF_DISK] = "ran out of disk",
    [CAUSE_UNSTORED] = "could not be stored",
};

struct sentence tell_ending(const struct ending *e, const struct place *place)
{
    const char *signal = sigabbrev_np((int)e->signal);
    struct phrase own = !e->signal ? phrase_of("exited with %u", e->status)
                        : signal   ? phrase_of("was killed by SIG%s", signal)
                                   : phrase_of("was killed by signal %u", e->signal);
    const char *words = cause_words[cause_words[e->cause] ? e->cause : CAUSE_NONE];
    struct sentence s;
    snprintf(s.text, sizeof s.text, "%.80s%s%s%s", e->cause == CAUSE_OWN ? own.text : words,
             place ? phrase_of(" on %s/%s", place->site, place->host).text : "",
             !e->note[0]                       ? ""
             : strncmp(e->note, "by ", 3) == 0 ? " "
                                               : ": ",
             e->note);
    return s;
}

struct sentence tell_job(const struct job *job)
{
    struct sentence s = {""};
    if (job_has_ended(job->state))
        return tell_ending(
            &job->ending, job->n_places == 1 && (!job->array || job->state != JOB_DONE) ? job->places : NULL);
    if (job->silent && !job->ending.note[0])
        return (struct sentence){"its host is silent"};
    if (job->ending.note[0])
        snprintf(s.text, sizeof s.text, "waits for room: %s", job->ending.note);
    return s;
}

struct sentence tell_run(const struct run *run)
{
    if (run->state == STAGE_ENDED)
        return tell_ending(&run->ending, NULL);
    return run->silent ? (struct sentence){"its host is silent"} : (struct sentence){""};
}

char *plain_word(struct bytes word)
{
    char *text = alloc_printf("%.*s", (int)word.size, word.size ? (const char *)word.data : "");
    text_make_plain(text);
    return text;
}

struct phrase tell_dropped(enum stream s, uint64_t bytes)
{
    return phrase_of("%s of %s are left out here: the host keeps only the end, or its disk was full",
                     format_bytes(bytes).text, s == STREAM_OUT ? "stdout" : "stderr");
}

struct phrase tell_line_cut(void)
{
    return phrase_of("a line was too long to mix with other tasks' lines, and is broken here; read its task "
                     "alone to get it whole");
}

struct sentence tell_outcome(const struct job *job)
{
    struct sentence s;
    struct phrase tasks = phrase_of(": %u of %u tasks did not succeed; the first",
                                    job->array - job->tasks[JOB_DONE], job->array);
    snprintf(s.text, sizeof s.text, "job %s%.70s %.360s", job->id, job->array ? tasks.text : "",
             tell_job(job).text);
    return s;
}
