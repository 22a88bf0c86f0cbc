/* rig.h: a runner with real supervisors, in a scratch test. A wait fails the test after five minutes.
 * With OGIVE_TEST_UNITS set, each run is a systemd unit: that is for a throw-away machine. */
#pragma once

#include "cnagent/runner/runner.h"
#include "common/base/vec.h"
#include "tests/support/scratch.h"

struct rig {
    uv_loop_t loop;
    struct runner_settings settings;
    struct runner *runner;
    VEC(struct run_news) news;       /* What has not been awaited yet, without its bytes. */
    struct buf output[STREAM_COUNT]; /* The bytes of all news since the last launch. */
    char *programs, *here;
};

/* The one of the current test. Its state is in "state", and any job can write in "open". */
extern struct rig rig;

int rig_setup(void **state);
int rig_teardown(void **state);
#define rig_test(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

/* The agent's start and end. */
void rig_start(void);
void rig_stop(void);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* The script finds "open" as $OPEN, and can `await FILE` there. */
#define SCRIPT(text) WORDS("sh", "-c", "await() { until [ -e \"$OPEN/$1\" ]; do sleep 0.01; done; }; " text)

/* Runs go by number. These fill in what the order leaves out. */
struct phrase rig_name(int run);
void rig_order(int run, struct run_order order);
void rig_launch(int run, struct run_order order);

struct run_news rig_await(int run, enum news_kind kind);
/* The next of NEWS_STARTED, NEWS_ENDED and NEWS_ABSENT. */
struct run_news rig_await_fate(int run);
/* Lets the loop run for a moment, as the body of a loop that waits for something. */
void rig_turn(void);
#define rig_until(condition) \
    while (!(condition))     \
    rig_turn()

/* One READ, which moves `offsets` on. */
struct run_news rig_read(int run, uint64_t offsets[STREAM_COUNT], bool consumes);
/* From the start until it is complete. Returns stdout. */
const char *rig_read_all(int run);
/* Launches it, reads all, and returns the news of its ending. */
struct run_news rig_run(int run, struct run_order order);

/* Waits for a pid that a job writes to a file in "open". Returns the host's pid for that process. */
pid_t rig_pid(int run, const char *file);
/* What the agent would measure now. */
struct amounts rig_sample(int run);
/* Skips the test where the kernel gives jobs none. */
void rig_need_namespaces(void);
pid_t rig_supervisor(int run);
bool rig_is_alive(pid_t pid);

#define assert_ending(news, its_cause, its_status)                                                 \
    do {                                                                                           \
        struct ending got = (news).ending;                                                         \
        require(got.cause == (its_cause) && got.status == (its_status), "cause %d, status %u: %s", \
                got.cause, got.status, got.note);                                                  \
    } while (0)
