/* What holds a job to its amounts: its unit's cgroup, and its meter. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cnagent/runner/job/supervisor.h"
#include "cnagent/runner/proc.h"

enum { HELPER_GAP_MS = 250 };

static bool cgroup_has(const struct supervisor *s, const char *file)
{
    char text[8];
    return s->status.cgroup[0] && kernel_text(text, sizeof text, s->status.cgroup, file)[0];
}

/* Opens a file of the run's own cgroup, in the hierarchy whose line of /proc/self/cgroup has `key`. */
static int open_own(const struct supervisor *s, const char *key, const char *mount, const char *file,
                    char folder[sizeof s->status.cgroup])
{
    char text[4096];
    const char *line = strstr(kernel_text(text, sizeof text, "/proc/self", "cgroup"), key);
    if (!line)
        return -1;
    line += strlen(key);
    snprintf(folder, sizeof s->status.cgroup, "%s/%.*s", mount, (int)strcspn(line, "\n"), line);
    SCOPED_FREE char *path = alloc_printf("%s/%s", folder, file);
    return strstr(folder, s->plan.name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* Under version 1 the unit's limits hold and its kills are counted, but the rest is as without a unit. */
void limits_find_cgroup(struct supervisor *s)
{
    s->unit = (struct unit_limits){
        .cpu = s->plan.amounts.of[RESOURCE_CPU], .memory = s->plan.amounts.of[RESOURCE_MEMORY], .events = -1};
    if (!s->plan.host.unit_program)
        return;
    char folder[sizeof s->status.cgroup];
    if ((s->unit.events = open_own(s, "0::/", "/sys/fs/cgroup", "memory.events", folder)) >= 0)
        TEXT_COPY(s->status.cgroup, folder);
    else
        s->unit.events = open_own(s, ":memory:/", "/sys/fs/cgroup/memory", "memory.oom_control", folder);
}

struct meter_duties limits_meter_duties(const struct supervisor *s)
{
    return (struct meter_duties){.cpu = !cgroup_has(s, "cpu.max"), .memory = !s->status.cgroup[0]};
}

void limits_declare(struct supervisor *s)
{
    const struct run_plan *plan = &s->plan;
    const struct sandbox_gaps *gaps = &s->tree.report->gaps;
    const struct {
        bool applies;
        const char *what;
    } all[] = {
        {plan->amounts.of[RESOURCE_MEMORY] && !s->status.cgroup[0], "memory limit between samples"},
        {plan->amounts.of[RESOURCE_NETWORK], "network limit"},
        {gaps->gpus, "choice of GPUs"},
        {gaps->files, "privacy of Ogive's files"},
        {gaps->processes, "privacy of processes"},
        {gaps->temporary, "privacy of /tmp and /dev/shm"},
        {gaps->signals, "ban on signals to others"},
    };
    SCOPED(buf_free) struct buf list = {0};
    for (size_t i = 0; i < LENGTH(all); i++) {
        if (all[i].applies) {
            buf_separate(&list, ", ");
            buf_printf(&list, "%s", all[i].what);
        }
    }
    TEXT_COPY(s->status.unenforced, buf_text(&list));
}

void limits_amend(struct supervisor *s, uint64_t cpu, uint64_t memory)
{
    if (cpu == s->unit.cpu && memory == s->unit.memory)
        return;
    /* The helper needs memory in the unit too, and a job that asks for more may have left none. */
    if (s->status.cgroup[0] && s->unit.memory && memory > GREATER(s->unit.memory, UNIT_MEMORY_LEAST)) {
        SCOPED_FREE char *path = alloc_printf("%s/memory.max", s->status.cgroup);
        sandbox_write_setting(path, phrase_of("%" PRIu64, memory).text);
    }
    bool shrinks = memory && (!s->unit.memory || memory < s->unit.memory);
    s->unit.cpu = s->status.cpu_limit = cpu;
    s->unit.memory = s->status.memory_limit = memory;
    s->tree.report->meter.cpu_limit = cpu;
    s->tree.report->meter.memory_limit = memory;
    s->unit.stale = s->plan.host.unit_program;
    s->owes_status = true;
    /* Whoever sets a cgroup's limit below its use stalls until the memory is free, and that would be init. */
    uint64_t used = shrinks && s->status.cgroup[0] ? cgroup_memory_used(s->status.cgroup) : 0;
    if (used > GREATER(memory, UNIT_MEMORY_LEAST))
        supervisor_stop(s, CAUSE_OUT_OF_MEMORY, true, meter_describe_excess(used, memory).text);
}

/* One helper at a time, so the last amounts are those that stay. */
int64_t limits_apply(struct supervisor *s, int64_t now_ms)
{
    struct unit_limits *u = &s->unit;
    if (!u->stale || u->helper)
        return NEVER;
    if (now_ms < u->retry_ms)
        return u->retry_ms;
    struct phrase cpu = phrase_of("%" PRIu64, u->cpu), memory = phrase_of("%" PRIu64, u->memory);
    char *arguments[] = {
        (char *)s->plan.host.unit_program, "amend", (char *)s->plan.name, cpu.text, memory.text, NULL};
    u->retry_ms = now_ms + HELPER_GAP_MS;
    u->stale = posix_spawn(&u->helper, arguments[0], NULL, NULL, arguments, (char *[]){NULL}) != 0;
    if (u->stale)
        u->helper = 0;
    return u->stale ? u->retry_ms : NEVER;
}

/* A job that has lost a process is ended whole, so that it does not go on to a wrong result. */
void limits_check_cgroup(struct supervisor *s)
{
    char text[512] = "";
    /* Once its controller has been taken away the file is always ready, and the loop would spin. */
    if (s->unit.events >= 0 && pread(s->unit.events, text, sizeof text - 1, 0) < 0 && errno == ENODEV)
        fd_close(&s->unit.events);
    if (!kernel_number(text, "oom_kill "))
        return;
    /* Version 1 does not say whose limit was reached. */
    struct phrase note = (s->status.cgroup[0] ? kernel_number(text, "oom ") : s->unit.memory)
                             ? phrase_of("it needed more than its %s", format_bytes(s->unit.memory).text)
                             : phrase_of("the host ran out of memory");
    supervisor_stop(s, CAUSE_OUT_OF_MEMORY, true, note.text);
}

void limits_check_meter(struct supervisor *s)
{
    const struct meter_report *meter = &s->tree.report->meter;
    int64_t correction = meter->memory_correction;
    s->owes_status |= correction != s->status.memory_correction && s->status.phase == RUN_RUNNING;
    s->status.memory_correction = correction;
    if (meter->overrun != CAUSE_NONE)
        supervisor_stop(s, meter->overrun, true, meter->note);
}

uint64_t limits_cpu_used_us(const struct supervisor *s)
{
    return s->status.cgroup[0] ? cgroup_cpu_used_us(s->status.cgroup)
                               : proc_own_cpu_us(RUSAGE_SELF) + proc_own_cpu_us(RUSAGE_CHILDREN);
}

/* The kernel knows the peak of the largest process, however brief. That counts mapped files too, which are no
 * part of a job's memory, so it is taken only up to the limit. */
uint64_t limits_peak_memory(const struct supervisor *s)
{
    struct rusage use;
    getrusage(RUSAGE_CHILDREN, &use);
    uint64_t largest = (uint64_t)use.ru_maxrss * 1024, measured = s->tree.report->meter.peak_memory;
    return GREATER(s->unit.memory ? LESSER(largest, s->unit.memory) : largest, measured);
}
