/* What holds a job to its disk, and keeps room for the host and for other jobs. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/job/usage.h"
#include "tests/support/rig.h"

static struct disk_room room_of(uint64_t free)
{
    return (struct disk_room){.total = 100 * GIB, .free = free, .bytes_per_inode = 16384};
}

static bool ends(struct disk_limit *limit, uint64_t bytes, uint64_t free, int64_t now_ms)
{
    return disk_limit_check(limit, (struct disk_use){1, bytes, bytes, 0}, room_of(free), now_ms).text[0];
}

TEST(the_default_is_half_of_what_is_free_beyond_the_kept_room)
{
    assert_int_equal(disk_limit_make(0, 0, room_of(41 * GIB)).most, 20 * GIB);
    assert_int_equal(disk_limit_make(0, 0, room_of(800 * MIB)).most, 100 * MIB);
    assert_int_equal(disk_limit_make(0, 3 * GIB, room_of(41 * GIB)).most, 3 * GIB);
    assert_int_equal(disk_limit_make(MIB, 3 * GIB, room_of(41 * GIB)).most, MIB);
}

TEST(on_a_full_disk_those_that_grow_go_first_and_then_the_largest)
{
    struct disk_limit usual = disk_limit_make(0, 0, room_of(81 * GIB));
    struct disk_limit growing = usual, large = usual, middling = usual, small = usual;
    struct disk_limit leased = disk_limit_make(30 * GIB, 0, room_of(81 * GIB));
    assert_false(ends(&growing, GIB, 900 * MIB, 1000) || ends(&large, 20 * GIB, 900 * MIB, 1000) ||
                 ends(&middling, GIB, 900 * MIB, 1000) || ends(&small, 10 * MIB, 900 * MIB, 1000) ||
                 ends(&leased, GIB, 900 * MIB, 1000));
    assert_true(ends(&growing, GIB + 200 * MIB, 700 * MIB, 1100));
    assert_true(ends(&large, 20 * GIB, 700 * MIB, 3000));
    assert_false(ends(&middling, GIB, 700 * MIB, 3000));
    assert_false(ends(&middling, GIB, 20 * GIB, 4000) || ends(&middling, GIB, 700 * MIB, 60000));
    assert_false(ends(&small, 11 * MIB, 700 * MIB, DAY_MS) || ends(&leased, 29 * GIB, 0, DAY_MS));
}

TEST(every_kind_of_file_counts)
{
    rig_need_namespaces();
    const char *const *const fillers[] = {
        SCRIPT("head -c 3M /dev/zero >file; sleep 100"),
        SCRIPT("mkdir -p a/b; head -c 3M /dev/zero >a/b/file; chmod 0 a/b a; sleep 100"),
        SCRIPT("head -c 600K /dev/zero | tee /tmp/ogive-file >/var/tmp/ogive-file; sleep 100"),
        SCRIPT("exec 3>file; rm file; head -c 3M /dev/zero >&3; sleep 100"),
        SCRIPT("seq 300 | xargs touch; sleep 100"),
    };
    for (int run = 0; run < (int)LENGTH(fillers); run++)
        rig_launch(run, (struct run_order){.arguments = fillers[run], .amounts.of[RESOURCE_DISK] = MIB});
    for (int run = 0; run < (int)LENGTH(fillers); run++) {
        struct run_news news = rig_await(run, NEWS_ENDED);
        assert_ending(news, CAUSE_OUT_OF_DISK, 128 + SIGKILL);
        assert_contains(news.ending.note, "more than its 1 MiB");
    }
}

TEST(holes_links_and_files_elsewhere_do_not_count)
{
    /* Only the last step, which leaves it with a deleted file, takes it past its limit. */
    rig.settings.default_disk = 4 * MIB;
    const char *script = "exec 3>$OPEN/result; head -c 9M /dev/zero >&3; truncate -s 1G sparse; "
                         "head -c 3M /dev/zero >a; ln -s $OPEN/result b; ln a c; "
                         "head -c 3M /dev/zero >$OPEN/more; exec 4<$OPEN/more; rm $OPEN/more; sleep 100";
    struct run_news news = rig_run(1, (struct run_order){.arguments = WORDS("sh", "-c", script)});
    assert_ending(news, CAUSE_OUT_OF_DISK, 128 + SIGKILL);
    assert_contains(news.ending.note, "it used 6");
}

/* The state and the scratch folders share 64 MiB. */
static void use_small_disk(void)
{
    bool units = rig.settings.backend == BACKEND_SYSTEMD;
    if (geteuid() != 0 ||
        (!units && (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)))
        skip();
    assert_true(mkdir("disk", 0755) == 0 && mount("small", "disk", "tmpfs", 0, "size=64m,mode=1777") == 0);
    assert_true(mkdir("disk/state", 0700) == 0 && mount("disk/state", "state", NULL, MS_BIND, NULL) == 0);
    rig.settings.scratch = "disk";
    rig.settings.output_cap = 16 * MIB;
}

static int leave_small_disk(void **state)
{
    for (int run = 1; run <= 2; run++)
        rig_order(run, (struct run_order){.kind = ORDER_STOP, .cause = CAUSE_CANCELLED, .at_once = true});
    umount2("state", MNT_DETACH);
    umount2("disk", MNT_DETACH);
    return rig_teardown(state);
}

TEST(a_neighbour_loses_nothing_while_the_disk_is_full)
{
    use_small_disk();
    rig_launch(1, (struct run_order){.arguments = SCRIPT("echo 0; await go; seq 600000")});
    rig_read(1, (uint64_t[STREAM_COUNT]){0}, false);
    /* Its limit cannot stop one that takes all at once, but that job does not last. */
    rig_launch(2, (struct run_order){
                      .arguments =
                          SCRIPT("set -- $(stat -f -c '%a %S' .); touch $OPEN/go; "
                                 "fallocate -l $(($1 * $2 - 2000000)) file; cat /dev/zero >>file; sleep 100"),
                      .amounts.of[RESOURCE_DISK] = MIB});
    assert_ending(rig_await(2, NEWS_ENDED), CAUSE_OUT_OF_DISK, 128 + SIGKILL);
    assert_string_equal(rig_await(1, NEWS_ENDED).ending.note, "");
    assert_int_equal(strlen(rig_read_all(1)), 4088897);
}

TEST(output_waits_for_room_and_leaves_some_for_the_state)
{
    use_small_disk();
    rig_launch(1, (struct run_order){.arguments = SCRIPT("echo 0; await go; seq 600000")});
    rig_read(1, (uint64_t[STREAM_COUNT]){0}, false);
    int filler = open("disk/filler", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(posix_fallocate(filler, 0, 61 * MIB), 0);
    scratch_put("open/go", "now");
    rig_until(disk_room(filler).free <= 2 * MIB);
    assert_true(disk_room(filler).free >= 2 * MIB - CHUNK_MAX);
    assert_true(ftruncate(filler, 0) == 0 && close(filler) == 0);
    assert_string_equal(rig_await(1, NEWS_ENDED).ending.note, "");
    assert_int_equal(strlen(rig_read_all(1)), 4088897);
}

TEST(a_job_that_leased_no_disk_gets_half)
{
    use_small_disk();
    struct run_news news =
        rig_run(1, (struct run_order){.arguments = SCRIPT("head -c 30M /dev/zero >file; sleep 100")});
    assert_ending(news, CAUSE_OUT_OF_DISK, 128 + SIGKILL);
    assert_contains(news.ending.note, "that a job gets here without --disk");
}

TEST(a_scratch_folder_in_memory_counts_as_memory)
{
    use_small_disk();
    assert_ending(rig_run(1, (struct run_order){.arguments = SCRIPT("head -c 20M /dev/zero >file; sleep 100"),
                                                .amounts.of[RESOURCE_MEMORY] = 12 * MIB}),
                  CAUSE_OUT_OF_MEMORY, 128 + SIGKILL);
}

#define small_disk_test(name) cmocka_unit_test_setup_teardown(name, rig_setup, leave_small_disk)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_is_half_of_what_is_free_beyond_the_kept_room),
        cmocka_unit_test(on_a_full_disk_those_that_grow_go_first_and_then_the_largest),
        rig_test(every_kind_of_file_counts),
        rig_test(holes_links_and_files_elsewhere_do_not_count),
        small_disk_test(a_neighbour_loses_nothing_while_the_disk_is_full),
        small_disk_test(output_waits_for_room_and_leaves_some_for_the_state),
        small_disk_test(a_job_that_leased_no_disk_gets_half),
        small_disk_test(a_scratch_folder_in_memory_counts_as_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
