#include "cnagent/runner/job/meter.h"

#include <linux/magic.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "cnagent/runner/job/cpu_limit.h"
#include "cnagent/runner/job/usage.h"
#include "common/base/quantity.h"
#include "common/os/clock.h"

enum { FIRST_MS = 100, PERIOD_MS = 500, SHORTEST_MS = 2, STACK_BYTES = 256 << 10 };
/* The pause after a measurement, as a multiple of the time that it took. The second is for when a limit may
 * have been passed.
 */
enum { USUAL_REST = 50, URGENT_REST = 2 };

#define FASTEST_BYTES_PER_MS (8 * MIB)

struct pace {
    int64_t usual_ms, urgent_ms;
};

struct meter {
    const struct sandbox *box;
    struct meter_report *report;
    int channel;
    bool with_cpu, with_memory, scratch_is_memory;
    dev_t scratch;
    unrelated_list unrelated;
    proc_list processes;
    bool scanned; /* Whether `processes` is from this pass. */

    struct disk_limit limit;
    struct disk_use use;
    uint64_t free_then; /* When `use` was measured. */
    struct pace disk_pace;

    int64_t estimate_ms;
    int64_t estimate_error;  /* What the last exact figure of its processes had more than their cheap one. */
    uint64_t anonymous_then; /* That cheap figure. */
    struct pace memory_pace;

    struct cpu_limit cpu;
    bool cpu_limited; /* Whether it had a limit in the last pass. */
};

static bool is_due(struct pace p, bool urgent, int64_t now_ms)
{
    return now_ms >= (urgent ? p.urgent_ms : p.usual_ms);
}

static uint64_t own_cpu_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)(used.tv_sec * 1000000 + used.tv_nsec / 1000);
}

/* By CPU time, since a reading can wait for seconds on a lock that a starved job holds. */
static struct pace rest_after(uint64_t started_us)
{
    int64_t now_ms = clock_boot_ms(), took_ms = (int64_t)(own_cpu_us() - started_us) / 1000;
    return (struct pace){now_ms + GREATER(USUAL_REST * took_ms, SECOND_MS), now_ms + URGENT_REST * took_ms};
}

/* One scan of /proc serves all the checks of a pass. */
static const proc_list *processes(struct meter *m)
{
    if (!m->scanned) {
        VEC_FREE(&m->processes);
        m->processes = proc_descendants(&m->unrelated);
        m->scanned = true;
    }
    return &m->processes;
}

static void report_overrun(struct meter *m, enum cause cause, const char *note)
{
    TEXT_COPY(m->report->note, note);
    m->report->overrun = cause;
    send(m->channel, "", 1, MSG_NOSIGNAL);
}

static struct phrase measure_disk(struct meter *m, struct disk_room room)
{
    m->use = disk_use(m->box, processes(m), m->scratch);
    return disk_limit_check(&m->limit, m->use, room, clock_boot_ms());
}

/* The job cannot have taken more than the disk has lost, so that tells when its files are worth counting. */
static void check_disk(struct meter *m, struct disk_room room)
{
    int64_t now_ms = clock_boot_ms();
    uint64_t lost = less_or_zero(m->free_then, room.free);
    bool urgent = lost > less_or_zero(m->limit.most, m->use.bytes) ||
                  (lost && room.free < disk_kept(room.total)) || (m->scratch_is_memory && lost > MIB);
    if (!is_due(m->disk_pace, urgent, now_ms))
        return;
    uint64_t started_us = own_cpu_us();
    /* Twice, since a file that is moved or linked in the midst of a walk counts double. */
    struct phrase why = measure_disk(m, room);
    m->scanned &= !why.text[0];
    if (why.text[0] && (why = measure_disk(m, room)).text[0])
        report_overrun(m, CAUSE_OUT_OF_DISK, why.text);
    m->free_then = room.free;
    m->disk_pace = rest_after(started_us);
}

struct phrase meter_describe_excess(uint64_t used, uint64_t limit)
{
    return phrase_of("it used %s, more than its %s", format_bytes(used).text, format_bytes(limit).text);
}

struct memory_reading {
    uint64_t all;
    uint64_t anonymous; /* The cheap figure that the agent takes too. */
};

/* Between exact readings, it takes pages to be shared as they were. */
static struct memory_reading read_memory(struct meter *m, bool exact)
{
    uint64_t started_us = own_cpu_us();
    const proc_list *all = processes(m);
    struct memory_reading r = {.anonymous = proc_anonymous_memory(&(struct proc){.thread = getpid()})};
    VEC_EACH (process, all)
        r.anonymous += proc_anonymous_memory(process);
    if (exact) {
        m->estimate_error = (int64_t)memory_of_processes(m->box, all, m->scratch_is_memory ? m->scratch : 0) -
                            (int64_t)r.anonymous;
        m->anonymous_then = r.anonymous;
        m->memory_pace = rest_after(started_us);
        m->scanned = false;
    }
    r.all = (uint64_t)GREATER((int64_t)r.anonymous + m->estimate_error, 0) + memory_of_namespaces(m->box) +
            (m->scratch_is_memory ? m->use.data : 0);
    return r;
}

static void check_memory(struct meter *m, int64_t now_ms)
{
    m->estimate_ms = now_ms + PERIOD_MS;
    uint64_t limit = m->report->memory_limit;
    limit = limit ? limit : UINT64_MAX;
    struct memory_reading r = read_memory(m, false);
    /* Pages that were taken off as shared may not be so any more. */
    bool stale = m->estimate_error < -(int64_t)MIB && r.anonymous + MIB < m->anonymous_then;
    int exact = 0;
    /* Twice, since a fork or an exit in the midst of a reading counts shared pages double. */
    if (is_due(m->memory_pace, r.all > limit || stale, now_ms))
        do
            r = read_memory(m, true);
        while (r.all > limit && ++exact < 2);
    if (r.all > m->report->peak_memory && (r.all <= limit || exact == 2))
        m->report->peak_memory = r.all;
    int64_t correction = (int64_t)r.all - (int64_t)r.anonymous;
    if (exact == 2) {
        report_overrun(m, CAUSE_OUT_OF_MEMORY, meter_describe_excess(r.all, limit).text);
    } else if (llabs(correction - m->report->memory_correction) > (int64_t)MIB) {
        m->report->memory_correction = correction;
        send(m->channel, "", 1, MSG_NOSIGNAL);
    }
}

static void check_cpu(struct meter *m, int64_t now_ms)
{
    uint64_t limit = m->report->cpu_limit, started_us = own_cpu_us(),
             used_us = proc_own_cpu_us(RUSAGE_CHILDREN);
    if (!limit && !m->cpu_limited)
        return;
    const proc_list *all = processes(m);
    VEC_EACH (process, all)
        used_us += process->cpu_us;
    if (m->cpu_limited) {
        cpu_limit_update(&m->cpu, limit, used_us, now_ms);
    } else { /* What it used without a limit does not count. */
        m->cpu = cpu_limit_make(now_ms);
        m->cpu.used_us = used_us;
    }
    m->cpu_limited = limit;
    int64_t rested_ms = rest_after(started_us).urgent_ms;
    m->cpu.due_ms = GREATER(m->cpu.due_ms, rested_ms);
    if (m->report->over_cpu != m->cpu.paused) {
        m->report->over_cpu = m->cpu.paused;
        send(m->channel, "", 1, MSG_NOSIGNAL);
    }
}

/* The less is free, the sooner it looks again, so that no writer fills the disk between two looks. */
static void *keep_measuring(void *context)
{
    struct meter *m = context;
    while (m->report->overrun == CAUSE_NONE) {
        struct disk_room room = disk_room(m->box->workspace.home_fd);
        int64_t now_ms = clock_boot_ms();
        bool memory_due = m->with_memory && now_ms >= m->estimate_ms;
        m->scanned = false;
        /* It is checked with the memory too, which keeps the two due at the same times. */
        if (m->with_cpu && (memory_due || now_ms >= m->cpu.due_ms))
            check_cpu(m, now_ms);
        check_disk(m, room);
        if (memory_due && m->report->overrun == CAUSE_NONE)
            check_memory(m, now_ms);
        int64_t fills_in_ms = room.total ? (int64_t)(room.free / FASTEST_BYTES_PER_MS) : PERIOD_MS;
        int64_t due_in_ms = m->with_memory ? m->estimate_ms - clock_boot_ms() : PERIOD_MS;
        if (m->cpu_limited)
            due_in_ms = LESSER(due_in_ms, m->cpu.due_ms - clock_boot_ms());
        clock_pause(GREATER(LESSER(fills_in_ms, due_in_ms), SHORTEST_MS));
    }
    return NULL;
}

/* A walk keeps a folder open for each level of a tree. */
static void allow_all_descriptors(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int meter_start(const struct sandbox *box, const struct run_plan *plan, struct meter_duties duties,
                struct meter_report *report, int channel)
{
    static struct meter m;
    int home = box->workspace.home_fd;
    struct stat facts = {0};
    struct statfs kind = {0};
    fstat(home, &facts);
    fstatfs(home, &kind);
    struct disk_room room = disk_room(home);
    int64_t first_ms = clock_boot_ms() + FIRST_MS;
    m = (struct meter){.box = box,
                       .report = report,
                       .channel = channel,
                       .with_cpu = duties.cpu,
                       .with_memory = duties.memory,
                       .scratch_is_memory = duties.memory && kind.f_type == TMPFS_MAGIC,
                       .scratch = facts.st_dev,
                       .limit =
                           disk_limit_make(plan->amounts.of[RESOURCE_DISK], plan->host.default_disk, room),
                       .free_then = room.free,
                       .disk_pace.usual_ms = first_ms,
                       .estimate_ms = first_ms,
                       .cpu_limited = duties.cpu && report->cpu_limit,
                       .cpu = cpu_limit_make(clock_boot_ms())};
    allow_all_descriptors();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    int cause = pthread_create(&thread, &attributes, keep_measuring, &m);
    pthread_attr_destroy(&attributes);
    return cause;
}
