/* What runs use, and what holds them to their amounts. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/job/cpu_limit.h"
#include "cnagent/runner/proc.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "tests/support/rig.h"

#define AMOUNTS(cpu, memory_mib)                                               \
    {                                                                          \
        .of = { [RESOURCE_CPU] = (cpu), [RESOURCE_MEMORY] = (memory_mib)*MIB } \
    }
/* dd fills its buffer, and then waits for ever to write it. */
#define HOLD(size) "dd if=/dev/zero bs=" size " count=1 | sleep 100"

static bool has_units(void)
{
    return rig.settings.backend == BACKEND_SYSTEMD;
}

/* Its child spins until it has had ten ticks of CPU. */
#define SPIN "sh -c 'until read -r s </proc/$$/stat; set -- $s; [ $((${14} + ${15})) -ge 10 ]; do :; done'"

static void assert_cpu_is_counted_once(bool ends)
{
    int64_t from_ms = clock_boot_ms();
    rig_sample(1);
    rig_launch(1,
               (struct run_order){.arguments = ends ? SCRIPT(SPIN "; true")
                                                    : SCRIPT(SPIN "; echo $$ >$OPEN/pid; exec sleep 100")});
    rig_await(1, ends ? NEWS_ENDED : NEWS_STARTED);
    if (!ends)
        rig_pid(1, "pid");
    uint64_t millicores = rig_sample(1).of[RESOURCE_CPU];
    assert_true((int64_t)(millicores + 1) * (clock_boot_ms() - from_ms) >= 90000);
    assert_in_range(millicores, 1, 2000);
    rig_until(!rig_sample(1).of[RESOURCE_CPU]);
}

TEST(counts_the_cpu_of_children_that_have_exited)
{
    assert_cpu_is_counted_once(false);
}

TEST(counts_the_cpu_of_a_run_that_ended_between_samples)
{
    assert_cpu_is_counted_once(true);
}

struct throttled {
    double cores;
    int64_t longest_pause_ms;
};

/* Ten minutes of a job that runs `threads` whenever it may, 2 ms after it is told. */
static struct throttled throttle(uint64_t millicores, uint64_t threads)
{
    struct cpu_limit limit = cpu_limit_make(0);
    struct throttled t = {0};
    uint64_t used_us = 0;
    int64_t told_ms = 0, ran_ms = 0;
    bool paused = false;
    for (int64_t now_ms = 0; now_ms < 10 * MINUTE_MS; now_ms++) {
        paused = now_ms >= told_ms + 2 ? limit.paused : paused;
        used_us += paused ? 0 : threads * 1000;
        ran_ms = paused ? ran_ms : now_ms;
        if (now_ms > 2 * MINUTE_MS)
            t.longest_pause_ms = GREATER(t.longest_pause_ms, now_ms - ran_ms);
        if (now_ms >= limit.due_ms) {
            cpu_limit_update(&limit, millicores, used_us / 10000 * 10000, now_ms);
            told_ms = now_ms;
        }
    }
    t.cores = (double)used_us / 1000 / (10 * MINUTE_MS);
    return t;
}

TEST(pauses_hold_any_number_of_threads_to_the_limit)
{
    assert_near(throttle(100, 1).cores, 0.1, 0.002);
    assert_near(throttle(100, 16).cores, 0.1, 0.002);
    assert_near(throttle(8000, 64).cores, 8, 0.05);
    assert_in_range(throttle(500, 1).longest_pause_ms, 1, 200);
    assert_in_range(throttle(100, 16).longest_pause_ms, 1, 2000);
    assert_int_equal(throttle(1000, 1).longest_pause_ms, 0);
    assert_int_equal(throttle(0, 64).longest_pause_ms, 0);
}

TEST(a_reading_that_missed_a_process_is_not_held_against_a_job)
{
    struct cpu_limit limit = cpu_limit_make(0);
    const uint64_t used_s[] = {50, 100, 0, 101, 1, 1};
    const int64_t at_s[] = {60, 120, 121, 122, 123, 124};
    for (size_t i = 0; i < LENGTH(at_s); i++) {
        cpu_limit_update(&limit, 1000, used_s[i] * 1000000, at_s[i] * SECOND_MS);
        assert_false(limit.paused);
    }
    cpu_limit_update(&limit, 1000, 5000000, 125 * SECOND_MS);
    assert_true(limit.paused);
}

/* A busy machine only makes it slower, so the least time is all that can be asserted. */
TEST(a_job_takes_as_long_as_its_cpu_allows)
{
    int64_t from_ms = clock_boot_ms();
    struct run_order order = {.arguments = SCRIPT("for i in 1 2 3 4 5; do " SPIN " & " SPIN "; wait; done"),
                              .amounts = AMOUNTS(100, 0)};
    assert_ending(rig_run(1, order), CAUSE_OWN, 0);
    assert_true(clock_boot_ms() - from_ms >= 2500);
}

TEST(measures_each_runs_memory_wherever_its_processes_went)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT("(setsid sh -c '" HOLD("30M") "' &); sleep 100")});
    rig_launch(2, (struct run_order){.arguments = WORDS("sleep", "100")});
    rig_until(rig_sample(1).of[RESOURCE_MEMORY] >= 30 * MIB);
    assert_true(rig_sample(1).of[RESOURCE_MEMORY] < 60 * MIB);
    assert_true(rig_sample(2).of[RESOURCE_MEMORY] < 20 * MIB);
}

TEST(ends_a_job_that_outgrows_its_memory)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT(HOLD("90M")), .amounts = AMOUNTS(0, 40)});
    struct run_news news = rig_await(1, NEWS_ENDED);
    assert_ending(news, CAUSE_OUT_OF_MEMORY, 128 + SIGKILL);
    assert_contains(news.ending.note, "more than its 40 MiB");
}

TEST(pages_that_its_processes_share_count_once)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT("x=$(seq 500000); for i in $(seq 30); do "
                                                         "(kill -STOP $(exec sh -c 'echo $PPID')) & done; "
                                                         "echo $$ >$OPEN/pid; read -r line; exit 0"),
                                     .amounts = AMOUNTS(0, 60),
                                     .has_input = true});
    rig_pid(1, "pid");
    assert_in_range(rig_sample(1).of[RESOURCE_MEMORY], 3 * MIB, 60 * MIB);
    rig_order(1, (struct run_order){.kind = ORDER_FEED, .input_ends = true});
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 0);
}

#define PYTHON(text)       \
    WORDS("python3", "-c", \
          "import ctypes, mmap, os, threading, time; libc = ctypes.CDLL(None); MIB = 1 << 20\n" text)

static uint64_t memory_while_it_runs(int run)
{
    VEC_EACH (news, &rig.news)
        require(news->kind != NEWS_ENDED || !text_equal(news->name, rig_name(run).text),
                "run %d ended with %u: %s", run, news->ending.status, news->ending.note);
    return rig_sample(run).of[RESOURCE_MEMORY];
}

TEST(a_child_of_vfork_adds_nothing)
{
    /* The child waits to open the FIFO before its exec. What the job holds in /dev/shm shows that it has been
     * measured since. */
    rig_need_namespaces();
    assert_int_equal(mkfifo("open/pipe", 0), 0);
    assert_int_equal(chmod("open/pipe", 0666), 0);
    rig_launch(1,
               (struct run_order){
                   .arguments = PYTHON(
                       "held = b'x' * 60 * MIB\n"
                       "os.system('(sleep 1; head -c 20M /dev/zero >/dev/shm/mark; echo >$OPEN/marked) &')\n"
                       "wait = (os.POSIX_SPAWN_OPEN, 0, os.environ['OPEN'] + '/pipe', os.O_RDONLY, 0)\n"
                       "os.waitpid(os.posix_spawn('/bin/true', ['true'], {}, file_actions=[wait]), 0)"),
                   .amounts = AMOUNTS(0, 110)});
    rig_until(file_exists("open/marked"));
    for (uint64_t used = 0; used < 80 * MIB || used > 100 * MIB; rig_turn())
        used = memory_while_it_runs(1);
    close(open("open/pipe", O_WRONLY | O_CLOEXEC));
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 0);
}

static const char *const *const holders[] = {
    SCRIPT("head -c 48M /dev/zero >/dev/shm/ogive-test; sleep 100"),
    PYTHON("f = open('/dev/shm/ogive-test', 'w+b'); os.unlink(f.name); f.truncate(48 * MIB)\n"
           "m = mmap.mmap(f.fileno(), 0); [m.write(bytes(MIB)) for _ in range(48)]; time.sleep(100)"),
    PYTHON("fd = os.memfd_create('held'); [os.write(fd, bytes(MIB)) for _ in range(48)]; time.sleep(100)"),
    PYTHON("fd = os.memfd_create('mapped'); os.ftruncate(fd, 48 * MIB)\n"
           "m = mmap.mmap(fd, 0); [m.write(bytes(MIB)) for _ in range(48)]; time.sleep(100)"),
    PYTHON("m = mmap.mmap(-1, 48 * MIB); [m.write(bytes(MIB)) for _ in range(48)]; time.sleep(100)"),
    PYTHON("libc.shmat.restype = ctypes.c_void_p\n"
           "for attached in False, True:\n"
           "    at = libc.shmat(libc.shmget(0, 24 * MIB, 0o600), None, 0); ctypes.memset(at, 1, 24 * MIB)\n"
           "    attached or libc.shmdt(ctypes.c_void_p(at))\n"
           "time.sleep(100)"),
    PYTHON("def hold(): held = b'x' * 48 * MIB; time.sleep(100)\n"
           "threading.Thread(target=hold).start(); libc.pthread_exit(None)"),
};

TEST(every_kind_of_memory_counts_and_counts_once)
{
    rig_need_namespaces();
    for (int run = 0; run < (int)LENGTH(holders); run++)
        rig_launch(run, (struct run_order){.arguments = holders[run], .amounts = AMOUNTS(0, 80)});
    for (int run = 0; run < (int)LENGTH(holders); run++) {
        /* A change of under 1 MiB is not reported. */
        rig_until(memory_while_it_runs(run) >= 46 * MIB);
        assert_true(rig_sample(run).of[RESOURCE_MEMORY] < 80 * MIB);
        rig_order(run,
                  (struct run_order){.kind = ORDER_AMEND, .amounts = AMOUNTS(0, 40), .deadline_ms = NEVER});
    }
    for (int run = 0; run < (int)LENGTH(holders); run++) {
        struct run_news news = rig_await(run, NEWS_ENDED);
        assert_ending(news, CAUSE_OUT_OF_MEMORY, 128 + SIGKILL);
        assert_contains(news.ending.note, "more than its 40 MiB");
    }
    assert_false(file_exists("/dev/shm/ogive-test"));
}

TEST(ends_a_job_that_fills_its_shared_memory)
{
    rig_need_namespaces();
    rig_launch(1, (struct run_order){.arguments = holders[0], .amounts = AMOUNTS(0, 24)});
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OUT_OF_MEMORY, 128 + SIGKILL);
}

TEST(an_amendment_changes_the_limit)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT(HOLD("50M")), .amounts = AMOUNTS(0, 200)});
    rig_until(rig_sample(1).of[RESOURCE_MEMORY] >= 50 * MIB);
    rig_order(1, (struct run_order){.kind = ORDER_AMEND, .amounts = AMOUNTS(0, 30), .deadline_ms = NEVER});
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OUT_OF_MEMORY, 128 + SIGKILL);
}

TEST(names_what_is_not_enforced)
{
    struct run_order order = {.arguments = WORDS("true"), .amounts = AMOUNTS(1000, 100)};
    order.gpu_mask = UINT64_C(1) << 63;
    assert_contains(rig_run(1, order).unenforced, "choice of GPUs");
    struct run_news news = rig_run(2, order);
    assert_int_equal(strstr(news.unenforced, "memory limit") == NULL, has_units());
    assert_null(strstr(news.unenforced, "CPU"));
    assert_null(strstr(rig_run(3, (struct run_order){.arguments = WORDS("true")}).unenforced, "limit"));
}

static bool cgroup_says(const char *file, const char *value)
{
    char text[NAME_SIZE];
    struct phrase unit = phrase_of("/sys/fs/cgroup/ogive.slice/ogive-job-%s.service", rig_name(9).text);
    return text_equal(kernel_text(text, sizeof text, unit.text, file), value);
}

static void reload_systemd(void)
{
    pid_t pid;
    int how;
    char *arguments[] = {"systemctl", "daemon-reload", NULL};
    assert_int_equal(posix_spawnp(&pid, arguments[0], NULL, NULL, arguments, environ), 0);
    assert_true(waitpid(pid, &how, 0) == pid && how == 0);
}

TEST(a_unit_has_the_limits_of_its_lease)
{
    if (!has_units())
        skip();
    rig_launch(9, (struct run_order){.arguments = WORDS("sleep", "100"), .amounts = AMOUNTS(500, 64)});
    rig_await(9, NEWS_STARTED);
    assert_true(cgroup_says("cpu.max", "50000 100000\n") && cgroup_says("memory.max", "67108864\n"));
    assert_true(cgroup_says("memory.swap.max", "0\n") && cgroup_says("pids.max", "1000\n"));
    assert_true(cgroup_says("cpu.weight", "1\n") && cgroup_says("../cpu.idle", "1\n"));
    rig_run(8, (struct run_order){.arguments = SCRIPT("ulimit -l")});
    assert_string_equal(rig_read_all(8), "unlimited\n");
    reload_systemd();
    for (uint64_t cpu = 600; cpu <= 900; cpu += 100)
        rig_order(
            9, (struct run_order){.kind = ORDER_AMEND, .amounts = AMOUNTS(cpu, 128), .deadline_ms = NEVER});
    rig_until(cgroup_says("cpu.max", "90000 100000\n") && cgroup_says("memory.max", "134217728\n"));
    kill(rig_supervisor(9), SIGTERM);
    assert_ending(rig_await(9, NEWS_ENDED), CAUSE_LOST, 128 + SIGTERM);
}

TEST(output_is_no_use_of_memory)
{
    rig.settings.output_cap = 32 * MIB;
    rig_launch(1, (struct run_order){.arguments = WORDS("head", "-c", "40M", "/dev/zero"),
                                     .amounts = AMOUNTS(0, 16)});
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(counts_the_cpu_of_children_that_have_exited),
        rig_test(counts_the_cpu_of_a_run_that_ended_between_samples),
        cmocka_unit_test(pauses_hold_any_number_of_threads_to_the_limit),
        cmocka_unit_test(a_reading_that_missed_a_process_is_not_held_against_a_job),
        rig_test(a_job_takes_as_long_as_its_cpu_allows),
        rig_test(measures_each_runs_memory_wherever_its_processes_went),
        rig_test(ends_a_job_that_outgrows_its_memory),
        rig_test(pages_that_its_processes_share_count_once),
        rig_test(a_child_of_vfork_adds_nothing),
        rig_test(every_kind_of_memory_counts_and_counts_once),
        rig_test(ends_a_job_that_fills_its_shared_memory),
        rig_test(an_amendment_changes_the_limit),
        rig_test(names_what_is_not_enforced),
        rig_test(a_unit_has_the_limits_of_its_lease),
        rig_test(output_is_no_use_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
