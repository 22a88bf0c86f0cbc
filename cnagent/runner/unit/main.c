/* ogive-job-unit: asks systemd for a unit that runs a supervisor, or to change its limits, and exits. It is a
 * program of its own so that neither the agent nor the supervisors carry libsystemd or wait for the bus. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"
#include "cnagent/runner/runfile.h"

#define MANAGER "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"
#define CALL_TIMEOUT_US (UINT64_C(120) * 1000000)

/* A call that is being put together. Its first failure stands. */
struct call {
    sd_bus *bus;
    sd_bus_message *message;
    int result;
};

#define TRY(call, step) ((call)->result = (call)->result < 0 ? (call)->result : (step))
#define PROPERTY(call, name, ...) TRY(call, sd_bus_message_append((call)->message, "(sv)", name, __VA_ARGS__))

/* A host without a message bus still has the manager's own socket. */
static int open_bus(sd_bus **bus)
{
    if (sd_bus_open_system(bus) >= 0)
        return 0;
    int result = sd_bus_new(bus);
    if (result >= 0)
        result = sd_bus_set_address(*bus, "unix:path=/run/systemd/private");
    return result < 0 ? result : sd_bus_start(*bus);
}

static void begin(struct call *c, const char *method, const char *task, const char *name)
{
    *c = (struct call){0};
    TRY(c, open_bus(&c->bus));
    TRY(c, sd_bus_message_new_method_call(c->bus, &c->message, MANAGER, method));
    TRY(c, sd_bus_message_append(c->message, "s", phrase_of("ogive-%s-%s.service", task, name).text));
}

static int finish(struct call *c, struct error *err)
{
    sd_bus_error answer = SD_BUS_ERROR_NULL;
    TRY(c, sd_bus_call(c->bus, c->message, CALL_TIMEOUT_US, &answer, NULL));
    if (c->result < 0)
        error_format(err, "%s", answer.message ? answer.message : strerror(-c->result));
    sd_bus_error_free(&answer);
    sd_bus_message_unref(c->message);
    sd_bus_flush_close_unref(c->bus);
    return c->result < 0 ? -1 : 0;
}

static void add_limits(struct call *c, uint64_t millicores, uint64_t memory)
{
    PROPERTY(c, "CPUQuotaPerSecUSec", "t", millicores ? millicores * 1000 : UINT64_MAX);
    PROPERTY(c, "MemoryMax", "t", memory ? GREATER(memory, UNIT_MEMORY_LEAST) : UINT64_MAX);
    PROPERTY(c, "MemorySwapMax", "t", memory ? UINT64_C(0) : UINT64_MAX);
}

static int amend(const char *name, const char *cpu, const char *memory, struct error *err)
{
    struct call c;
    begin(&c, "SetUnitProperties", "job", name);
    TRY(&c, sd_bus_message_append(c.message, "b", true));
    TRY(&c, sd_bus_message_open_container(c.message, 'a', "(sv)"));
    add_limits(&c, strtoull(cpu, NULL, 10), strtoull(memory, NULL, 10));
    TRY(&c, sd_bus_message_close_container(c.message));
    return finish(&c, err);
}

static void add_job_properties(struct call *c, const struct run_plan *plan)
{
    add_limits(c, plan->amounts.of[RESOURCE_CPU], plan->amounts.of[RESOURCE_MEMORY]);
    PROPERTY(c, "CPUWeight", "t", UINT64_C(1));
    PROPERTY(c, "IOWeight", "t", UINT64_C(1));
    PROPERTY(c, "TasksMax", "t", plan->host.max_tasks);
    /* RDMA and GPUs pin memory, and MemoryMax counts it all the same. */
    PROPERTY(c, "LimitMEMLOCK", "t", UINT64_MAX);
    PROPERTY(c, "LimitMEMLOCKSoft", "t", UINT64_MAX);
    PROPERTY(c, "MemoryAccounting", "b", true);
    /* For the supervisor, which must live to tell. It gives the job's processes 1000. */
    PROPERTY(c, "OOMScoreAdjust", "i", -1000);
    /* This makes OOMPolicy=continue the default. systemd 239 acts so anyway, and refuses that property. */
    PROPERTY(c, "DelegateControllers", "as", 0);
    /* TERM goes to the supervisor alone. If that dies, all the rest are killed at once. */
    PROPERTY(c, "KillMode", "s", "mixed");
    PROPERTY(c, "TimeoutStopUSec", "t", (uint64_t)(3 * STOP_GRACE_MS * 1000));
}

/* Weights count only among siblings, so it is the slice's that makes jobs give way to the host's own work.
 * An operator's ogive.slice is left alone: the call then fails, as it does once the slice is up. */
static int start_slice(uint64_t cpu_weight)
{
    struct call c = {0};
    struct error ignored;
    TRY(&c, open_bus(&c.bus));
    TRY(&c, sd_bus_message_new_method_call(c.bus, &c.message, MANAGER, "StartTransientUnit"));
    TRY(&c,
        sd_bus_message_append(c.message, "ssa(sv)a(sa(sv))", "ogive.slice", "fail", 3, "Description", "s",
                              "Ogive jobs", "CPUWeight", "t", cpu_weight, "IOWeight", "t", UINT64_C(1), 0));
    return finish(&c, &ignored);
}

/* A weight of 0 is "idle", which systemd refuses before version 252. */
static void make_slice(void)
{
    if (access("/sys/fs/cgroup/ogive.slice", F_OK) < 0 && start_slice(0) < 0)
        start_slice(1);
}

/* ExecStartEx would need none of this, but systemd 252 cannot load such a unit again after a daemon-reload.
 */
static struct buf escape_dollars(const char *text)
{
    struct buf escaped = {0};
    for (; *text; text++)
        buf_append(&escaped, *text == '$' ? "$$" : text, *text == '$' ? 2 : 1);
    return escaped;
}

static int start(const char *task, const char *folder, const struct run_plan *plan, struct error *err)
{
    make_slice();
    SCOPED_FREE char *program = program_beside_this(SUPERVISOR_PROGRAM);
    bool runs = text_equal(task, "run");
    struct call c;
    begin(&c, "StartTransientUnit", runs ? "job" : task, plan->name);
    TRY(&c, sd_bus_message_append(c.message, "s", "fail"));
    TRY(&c, sd_bus_message_open_container(c.message, 'a', "(sv)"));
    PROPERTY(&c, "Description", "s", phrase_of("Ogive job %.63s of %.80s", plan->job, plan->owner).text);
    PROPERTY(&c, "Slice", "s", "ogive.slice");
    PROPERTY(&c, "CollectMode", "s", "inactive-or-failed");
    SCOPED(buf_free) struct buf argument = escape_dollars(folder);
    PROPERTY(&c, "ExecStart", "a(sasb)", 1, program, 3, SUPERVISOR_PROGRAM, task, buf_text(&argument), false);
    PROPERTY(&c, "StandardInputFileDescriptor", "h", STDIN_FILENO);
    PROPERTY(&c, "StandardOutput", "s", "null");
    PROPERTY(&c, "StandardError", "s", "null");
    if (runs)
        add_job_properties(&c, plan);
    TRY(&c, sd_bus_message_close_container(c.message));
    TRY(&c, sd_bus_message_append(c.message, "a(sa(sv))", 0));
    return finish(&c, err);
}

/* The agent reads the record once the socket has closed. */
static void record_failure(int folder, const struct error *why)
{
    struct run_status status;
    struct error err;
    if (runfile_read(folder, &status, NULL, &err) < 0 || status.phase != RUN_PLANNED)
        return;
    error_format(&err, "systemd made no unit for it: %s", why->text);
    run_status_fail(&status, CAUSE_NOT_STARTED, err.text);
    status.phase = RUN_TIDY;
    runfile_update(folder, &status);
}

static int launch(const char *task, const char *path, struct error *err)
{
    SCOPED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_set(err, "cannot open %s: %s", path, strerror(errno));
    struct run_status status;
    SCOPED(runfile_free) struct run_plan plan = {0};
    int result = runfile_read(folder, &status, &plan, err) < 0 ? -1 : start(task, path, &plan, err);
    if (result < 0 && text_equal(task, "run"))
        record_failure(folder, err);
    return result;
}

int main(int argc, char **argv)
{
    bool amends = argc == 5 && text_equal(argv[1], "amend");
    if (!amends && !(argc == 3 && (text_equal(argv[1], "run") || text_equal(argv[1], "sweep")))) {
        fputs(UNIT_PROGRAM " " OGIVE_VERSION ": makes a job's systemd unit. Only cnagent starts it.\n",
              stderr);
        return STATUS_USAGE;
    }
    /* A restart of the agent's unit should let a launch finish. */
    signal(SIGTERM, SIG_IGN);
    struct error err;
    if ((amends ? amend(argv[2], argv[3], argv[4], &err) : launch(argv[1], argv[2], &err)) == 0)
        return STATUS_DONE;
    fprintf(stderr, UNIT_PROGRAM ": %s\n", err.text);
    return STATUS_FAILED;
}
