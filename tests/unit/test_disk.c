#include <errno.h>
#include <sched.h>
#include <semaphore.h>

#include "cnagent/probe/disk.h"
#include "tests/support/test.h"

static struct error err;

/* A filesystem that answers only as often as it is allowed to. */
static sem_t entered, allowed;
static _Atomic unsigned long flags;
static _Atomic int failure;

static int fake_statvfs(const char *path, struct statvfs *out)
{
    (void)path;
    sem_post(&entered);
    sem_wait(&allowed);
    *out = (struct statvfs){
        .f_bsize = 65536, .f_frsize = 4096, .f_blocks = 100, .f_bfree = 60, .f_bavail = 20, .f_flag = flags};
    errno = failure;
    return failure ? -1 : 0;
}

static struct probe_reading read_at(struct poller *g, double now_s)
{
    struct probe_reading r = {0};
    disk_gauge_read(g, now_s, &r);
    return r;
}

/* Lets the call in flight return, and reads until the next one has started. */
static struct probe_reading read_next_answer(struct poller *g, double now_s)
{
    sem_post(&allowed);
    while (sem_trywait(&entered) < 0) {
        read_at(g, now_s);
        sched_yield();
    }
    return read_at(g, now_s);
}

TEST(a_hung_mount_blocks_nothing_and_turns_unknown)
{
    sem_init(&entered, 0, 0);
    sem_init(&allowed, 0, 1);
    struct poller *g = disk_gauge_create("/mnt", fake_statvfs, 0, &err);
    require(g, "%s", err.text);
    sem_wait(&entered);
    struct probe_reading r = read_at(g, 1);
    assert_true(r.known[RESOURCE_DISK]);
    assert_int_equal(r.total.of[RESOURCE_DISK], 100 * 4096);
    assert_int_equal(r.free.of[RESOURCE_DISK], 20 * 4096);

    sem_wait(&entered);
    assert_true(read_at(g, 1 + POLLER_PATIENCE_S).known[RESOURCE_DISK]);
    r = read_at(g, 2 + POLLER_PATIENCE_S);
    assert_false(r.known[RESOURCE_DISK]);
    assert_int_equal(r.total.of[RESOURCE_DISK], 100 * 4096);
    assert_int_equal(sem_trywait(&entered), -1); /* No second call joins the one that hangs. */

    flags = ST_RDONLY;
    r = read_next_answer(g, 100);
    assert_true(r.known[RESOURCE_DISK]);
    assert_int_equal(r.free.of[RESOURCE_DISK], 0);
    failure = EIO;
    assert_false(read_next_answer(g, 101).known[RESOURCE_DISK]);

    poller_destroy(g); /* With a call in flight. */
    sem_post(&allowed);
}

TEST(the_first_reading_knows_this_machines_disk)
{
    struct probe *p = probe_create(&(struct probe_settings){.disk_path = "."}, &err);
    require(p, "%s", err.text);
    struct probe_reading r;
    struct statvfs fs;
    assert_works(probe_read(p, &r, &err));
    assert_int_equal(statvfs(".", &fs), 0);
    assert_true(r.known[RESOURCE_DISK]);
    assert_near(r.total.of[RESOURCE_DISK], fs.f_blocks * fs.f_frsize,
                0.01 * (double)r.total.of[RESOURCE_DISK]);
    probe_destroy(p);
    assert_null(probe_create(&(struct probe_settings){.disk_path = "no/such/folder"}, &err));
    assert_contains(err.text, "cannot measure the disk at no/such/folder: No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hung_mount_blocks_nothing_and_turns_unknown),
        cmocka_unit_test(the_first_reading_knows_this_machines_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
