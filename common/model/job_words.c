#include "common/model/job_words.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/model/indexes.h"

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
    [CAUSE_LAPSED] = "did not start before its lease ended",
    [CAUSE_WAIT_OVER] = "found no room before its wait ran out",
    [CAUSE_ABANDONED] = "was cancelled as its client went away",
    [CAUSE_OUT_OF_DISK] = "ran out of disk",
    [CAUSE_UNSTORED] = "could not be stored",
    [CAUSE_MOVED] = "was stopped to make way",
    [CAUSE_REQUEUED] = "was stopped to be queued again",
    [CAUSE_DEPENDENCY] = "did not start as a dependency failed",
};

/* sigabbrev_np() came with glibc 2.32. */
#define SIGNAL(name) [SIG##name] = #name
static const char *const signal_names[] = {
    SIGNAL(HUP),  SIGNAL(INT),    SIGNAL(QUIT), SIGNAL(ILL),  SIGNAL(TRAP),   SIGNAL(ABRT), SIGNAL(BUS),
    SIGNAL(FPE),  SIGNAL(KILL),   SIGNAL(USR1), SIGNAL(SEGV), SIGNAL(USR2),   SIGNAL(PIPE), SIGNAL(ALRM),
    SIGNAL(TERM), SIGNAL(STKFLT), SIGNAL(CHLD), SIGNAL(CONT), SIGNAL(STOP),   SIGNAL(TSTP), SIGNAL(TTIN),
    SIGNAL(TTOU), SIGNAL(URG),    SIGNAL(XCPU), SIGNAL(XFSZ), SIGNAL(VTALRM), SIGNAL(PROF), SIGNAL(WINCH),
    SIGNAL(POLL), SIGNAL(PWR),    SIGNAL(SYS),
};

struct sentence tell_ending(const struct ending *e, const struct place *place)
{
    const char *signal = e->signal < LENGTH(signal_names) ? signal_names[e->signal] : NULL;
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

struct phrase tell_less_cpu(uint64_t cpu, uint64_t asked)
{
    if (cpu <= 1)
        return phrase_of("runs on idle CPU, as its host no longer promises the %s core%s asked for",
                         format_cpu(asked).text, asked == 1000 ? "" : "s");
    return phrase_of("has a smaller lease, of %s cores in place of %s", format_cpu(cpu).text,
                     format_cpu(asked).text);
}

static struct phrase tell_ahead(const struct queue_status *q)
{
    if (q->reserved_hosts)
        return phrase_of("; room is being kept for it on %u host%s", q->reserved_hosts,
                         plural(q->reserved_hosts));
    if (!q->ahead)
        return phrase_of("%s", "");
    if (q->ahead == 1)
        return phrase_of("; job %s of %s is ahead of it", q->first, q->first_owner);
    return phrase_of("; %u jobs are ahead of it, first %s of %s", q->ahead, q->first, q->first_owner);
}

static struct sentence tell_start(const struct job *job)
{
    uint32_t hosts = job->queue_status.reserved_hosts;
    struct sentence s;
    snprintf(s.text, sizeof s.text, "starts in %.40s%.40s%s%s",
             format_duration(job->request.demand.lead_ms / SECOND_MS * SECOND_MS).text,
             hosts ? phrase_of("; booked on %u host%s", hosts, plural(hosts)).text : "",
             !job->ending.note[0] ? ""
             : hosts              ? "; no room then for the rest: "
                                  : "; no room then so far: ",
             job->ending.note);
    return s;
}

static struct sentence tell_wait(const struct job *job)
{
    const struct queue_status *q = &job->queue_status;
    struct sentence s = {""};
    if (q->reason == WAIT_START)
        s = tell_start(job);
    else if (q->reason == WAIT_DEPENDENCY)
        snprintf(s.text, sizeof s.text, "waits for its dependency %s to end", q->first);
    else if (q->reason == WAIT_LIMIT)
        snprintf(s.text, sizeof s.text, "waits at its limit of %u task%s at once", job->queue.most_running,
                 plural(job->queue.most_running));
    else if (q->reason == WAIT_RETRY)
        TEXT_COPY(s.text, "waits a moment before it starts again");
    else if (q->reason == WAIT_TURN)
        snprintf(s.text, sizeof s.text, "waits for its turn%s", tell_ahead(q).text);
    else if (job->ending.note[0])
        snprintf(s.text, sizeof s.text, "waits for room: %s%s", job->ending.note, tell_ahead(q).text);
    return s;
}

static struct sentence joined(const char *first, const char *second)
{
    struct sentence s;
    snprintf(s.text, sizeof s.text, "%.350s%s%.150s", first, first[0] && second[0] ? "; " : "", second);
    return s;
}

static struct sentence tell_end(const struct job *job)
{
    return tell_ending(&job->ending,
                       job->n_places == 1 && (!job->array || job->state != JOB_DONE) ? job->places : NULL);
}

/* "failed: 1,3" */
static struct phrase tell_failed(const struct job *job)
{
    const struct queue_status *q = &job->queue_status;
    struct phrase list = indexes_text(q->failed, q->n_failed);
    bool cut = q->n_failed < job->tasks[JOB_FAILED] && !strchr(list.text, '.');
    return q->n_failed ? phrase_of("failed task%s: %s%s", plural(job->tasks[JOB_FAILED]), list.text,
                                   cut ? ",..." : "")
                       : phrase_of("%s", "");
}

struct phrase tell_frozen(enum yield why)
{
    return phrase_of("is frozen, as %s", yield_meaning(why));
}

struct sentence tell_job(const struct job *job)
{
    if (job_has_ended(job->state))
        return joined(tell_end(job).text, tell_failed(job).text);
    struct sentence s = tell_wait(job);
    if (job->silent && !s.text[0])
        s = (struct sentence){"its host is silent"};
    else if (job->frozen)
        s = joined(s.text,
                   phrase_of("%s%s", job->array ? "a task " : "", tell_frozen(job->frozen).text).text);
    uint64_t least = job->queue_status.least_cpu;
    if (least && job->state == JOB_RUNNING)
        s = joined(s.text, phrase_of("%s%s", job->array ? "a task " : "",
                                     tell_less_cpu(least, job->request.demand.amounts.of[RESOURCE_CPU]).text)
                               .text);
    return joined(s.text, tell_failed(job).text);
}

struct sentence tell_run(const struct run *run)
{
    struct sentence s = {""};
    if (run->state == STAGE_ENDED)
        s = joined(tell_ending(&run->ending, NULL).text, run->rerun ? "queued again" : "");
    else if (run->silent)
        s = (struct sentence){"its host is silent"};
    else if (run->frozen)
        TEXT_COPY(s.text, tell_frozen(run->frozen).text);
    return joined(s.text, run->cpu_asked ? tell_less_cpu(run->cpu, run->cpu_asked).text : "");
}

char *plain_word(struct bytes word)
{
    char *text = alloc_printf("%.*s", (int)word.size, word.size ? (const char *)word.data : "");
    text_make_plain(text);
    return text;
}

struct phrase tell_dropped(enum stream s, uint64_t bytes)
{
    return phrase_of("%s of %s are left out here: there was no room to keep them", format_bytes(bytes).text,
                     s == STREAM_OUT ? "stdout" : "stderr");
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
