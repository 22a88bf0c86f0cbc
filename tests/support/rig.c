#include "tests/support/rig.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"
#include "cnagent/runner/runfile.h"
#include "common/os/clock.h"

enum { TURN_MS = 5, RUNS_MAX = 64 };

/* Jobs have the lowest priority, so on a busy machine a second of CPU can take them minutes. */
#define PATIENCE_MS (5 * MINUTE_MS)

struct rig rig;

static uv_timer_t pace;
static int64_t give_up_ms;
static unsigned series; /* A unit's name stays taken for a moment after its run has ended. */

static void take_news(void *context, const struct run_news *news)
{
    (void)context;
    VEC_PUSH(&rig.news, *news);
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        if (news->kind == NEWS_OUTPUT && news->output[s].size)
            buf_append(&rig.output[s], news->output[s].data, news->output[s].size);
    uv_stop(&rig.loop);
}

static void end_turn(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

void rig_start(void)
{
    struct error err;
    uv_loop_init(&rig.loop);
    uv_timer_init(&rig.loop, &pace);
    rig.runner = runner_create(&rig.loop, &rig.settings, "state", take_news, NULL, &err);
    require(rig.runner, "%s", err.text);
}

void rig_stop(void)
{
    runner_stop(rig.runner);
    uv_close((uv_handle_t *)&pace, NULL);
    uv_run(&rig.loop, UV_RUN_DEFAULT);
    runner_destroy(rig.runner);
    rig.runner = NULL;
    assert_int_equal(uv_loop_close(&rig.loop), 0);
    VEC_FREE(&rig.news);
}

int rig_setup(void **state)
{
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self) || scratch_enter(state) < 0)
        return -1;
    *strrchr(self, '/') = 0;
    rig = (struct rig){.programs = alloc_printf("%s/../../bin", self), .here = getcwd(NULL, 0)};
    rig.settings =
        (struct runner_settings){.backend = getenv("OGIVE_TEST_UNITS") ? BACKEND_SYSTEMD : BACKEND_SUPERVISOR,
                                 .output_cap = MIB,
                                 .max_tasks = 1000,
                                 .scratch = rig.here,
                                 .programs = rig.programs};
    static const char *private_folders[] = {"/tmp", "/var/tmp"};
    rig.settings.private_folders.items = private_folders;
    rig.settings.private_folders.n = LENGTH(private_folders);
    series = (unsigned)random_seed();
    give_up_ms = clock_boot_ms() + PATIENCE_MS;
    if (chmod(".", 0755) < 0 || mkdir("state", 0700) < 0 || mkdir("open", 0) < 0 || chmod("open", 0777) < 0)
        return -1;
    rig_start();
    return 0;
}

static bool read_status(int run, struct run_status *status)
{
    struct error err;
    int folder = open(phrase_of("state/runs/%s", rig_name(run).text).text, O_RDONLY | O_CLOEXEC);
    if (folder < 0)
        return false;
    bool read = runfile_read(folder, status, NULL, &err) == 0;
    close(folder);
    return read;
}

int rig_teardown(void **state)
{
    give_up_ms = clock_boot_ms() + PATIENCE_MS;
    if (!rig.runner)
        rig_start();
    struct run_status status;
    for (int run = 0; run < RUNS_MAX; run++) {
        rig_order(run, (struct run_order){.kind = ORDER_STOP, .cause = CAUSE_CANCELLED, .at_once = true});
        rig_until(!read_status(run, &status) || status.phase == RUN_TIDY || !status.supervisor);
    }
    rig_stop();
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        buf_free(&rig.output[s]);
    free(rig.programs);
    free(rig.here);
    return scratch_leave(state);
}

struct phrase rig_name(int run)
{
    return phrase_of("%08x%08x", series, (unsigned)run);
}

void rig_order(int run, struct run_order order)
{
    TEXT_COPY(order.name, rig_name(run).text);
    runner_order(rig.runner, &order);
}

void rig_launch(int run, struct run_order order)
{
    char *open = alloc_printf("OPEN=%s/open", rig.here);
    const char *const usual[] = {open, NULL};
    order.kind = ORDER_LAUNCH;
    order.owner = order.owner ? order.owner : "ann@a";
    order.job = "j";
    order.environment = order.environment ? order.environment : usual;
    order.deadline_ms = order.deadline_ms ? order.deadline_ms : clock_boot_ms() + 2 * PATIENCE_MS;
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        buf_truncate(&rig.output[s], 0);
    rig_order(run, order);
    free(open);
}

void rig_turn(void)
{
    require(clock_boot_ms() < give_up_ms, "waited too long");
    if (!rig.runner) {
        clock_pause(TURN_MS);
        return;
    }
    uv_timer_start(&pace, end_turn, TURN_MS, 0);
    uv_run(&rig.loop, UV_RUN_DEFAULT);
}

static struct run_news await_any(int run, unsigned kinds)
{
    for (struct phrase name = rig_name(run);; rig_turn()) {
        for (size_t i = 0; i < rig.news.n; i++) {
            struct run_news news = rig.news.items[i];
            if (kinds >> news.kind & 1 && text_equal(news.name, name.text)) {
                VEC_REMOVE(&rig.news, i);
                return news;
            }
        }
    }
}

struct run_news rig_await(int run, enum news_kind kind)
{
    return await_any(run, 1U << kind);
}

struct run_news rig_await_fate(int run)
{
    return await_any(run, 1U << NEWS_STARTED | 1U << NEWS_ENDED | 1U << NEWS_ABSENT);
}

struct run_news rig_read(int run, uint64_t offsets[STREAM_COUNT], bool consumes)
{
    rig_order(run, (struct run_order){.kind = ORDER_READ,
                                      .wait_ms = HOUR_MS,
                                      .offsets = {offsets[STREAM_OUT], offsets[STREAM_ERR]},
                                      .consumes = consumes});
    struct run_news news = rig_await(run, NEWS_OUTPUT);
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        offsets[s] = news.offsets[s] + news.output[s].size;
    return news;
}

const char *rig_read_all(int run)
{
    uint64_t offsets[STREAM_COUNT] = {0};
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        buf_truncate(&rig.output[s], 0);
    while (!rig_read(run, offsets, true).complete)
        continue;
    return buf_text(&rig.output[STREAM_OUT]);
}

struct run_news rig_run(int run, struct run_order order)
{
    rig_launch(run, order);
    rig_read_all(run);
    return rig_await(run, NEWS_ENDED);
}

struct search {
    long own_pid;
    pid_t found;
};

static void match_pid(void *context, const struct proc *process)
{
    struct search *search = context;
    char text[4096];
    const char *line =
        strstr(kernel_text(text, sizeof text, phrase_of("/proc/%d", process->pid).text, "status"), "NSpid:");
    const char *last = line ? memrchr(line, '\t', strcspn(line, "\n")) : NULL;
    if (last && strtol(last, NULL, 10) == search->own_pid)
        search->found = process->pid;
}

pid_t rig_pid(int run, const char *file)
{
    char text[NAME_SIZE];
    rig_until(strchr(kernel_text(text, sizeof text, "open", file), '\n'));
    struct search search = {.own_pid = strtol(text, NULL, 10)};
    pid_t supervisor = rig_supervisor(run);
    proc_visit(&(pid_list){.items = &supervisor, .n = 1}, NULL, match_pid, &search);
    require(search.found, "run %d has no process %ld", run, search.own_pid);
    return search.found;
}

struct amounts rig_sample(int run)
{
    size_t n;
    const struct run_use *uses = runner_uses(rig.runner, &n);
    for (size_t i = 0; i < n; i++)
        if (text_equal(uses[i].name, rig_name(run).text))
            return uses[i].used;
    return (struct amounts){0};
}

void rig_need_namespaces(void)
{
    if (strstr(rig_run(RUNS_MAX - 1, (struct run_order){.arguments = WORDS("true")}).unenforced, "privacy"))
        skip();
}

pid_t rig_supervisor(int run)
{
    struct run_status status;
    rig_until(read_status(run, &status) && status.supervisor);
    return (pid_t)status.supervisor;
}

bool rig_is_alive(pid_t pid)
{
    char text[512];
    return kernel_text(text, sizeof text, phrase_of("/proc/%d", pid).text, "stat")[0] &&
           !strstr(text, ") Z ");
}
