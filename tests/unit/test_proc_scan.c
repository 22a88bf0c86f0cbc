/* Listings that a real /proc gives only by chance: after pids have wrapped, or while a process exits. */
#include "cnagent/runner/proc.h"
#include "tests/support/test.h"

enum { INIT = 1, SUPERVISOR = 9, PIDS = 16 };

/* A listing is each pid's parent, or 0 where there is no such process. Init is always there. */
typedef pid_t listing[PIDS];

struct outcome {
    int visits[PIDS];
    pid_t root[PIDS];
    int reads;
};

static void note(void *context, const struct proc *process)
{
    struct outcome *o = context;
    o->visits[process->pid]++;
    o->root[process->pid] = process->root;
}

static struct outcome sample(unrelated_list *unrelated, const listing parents)
{
    struct outcome o = {0};
    pid_list roots = {.items = &(pid_t){SUPERVISOR}, .n = 1};
    struct proc_scan l = proc_scan_begin(&roots, unrelated, note, &o);
    for (pid_t pid = INIT; pid < PIDS; pid++) {
        if ((pid == INIT || parents[pid]) && !proc_scan_skip_unrelated(&l, pid, (ino_t)pid)) {
            proc_scan_add(&l, (struct proc){.pid = pid, .parent = parents[pid]}, (ino_t)pid);
            o.reads++;
        }
    }
    proc_scan_end(&l);
    return o;
}

TEST(visits_once_each_child_that_is_listed_before_its_parent)
{
    struct outcome o =
        sample(NULL, (listing){[2] = 3, [3] = 12, [4] = INIT, [SUPERVISOR] = INIT, [12] = SUPERVISOR});
    const int expected[PIDS] = {[2] = 1, [3] = 1, [SUPERVISOR] = 1, [12] = 1};
    assert_memory_equal(o.visits, expected, sizeof expected);
    assert_int_equal(o.root[2], SUPERVISOR);
}

TEST(finds_the_descendants_of_one_that_exited_during_a_listing)
{
    unrelated_list unrelated = {0};
    /* 2 was read while its parent 12 lived, and 12 was gone by its own turn. */
    struct outcome torn = sample(&unrelated, (listing){[2] = 12, [3] = 2, [SUPERVISOR] = INIT});
    assert_int_equal(torn.visits[3], 0);
    struct outcome next = sample(&unrelated, (listing){[2] = SUPERVISOR, [3] = 2, [SUPERVISOR] = INIT});
    assert_int_equal(next.root[2], SUPERVISOR);
    assert_int_equal(next.root[3], SUPERVISOR);
    VEC_FREE(&unrelated);
}

TEST(comes_to_read_only_proc)
{
    unrelated_list unrelated = {0};
    const listing parents = {[2] = 5, [5] = INIT, [6] = 5, [SUPERVISOR] = INIT, [12] = SUPERVISOR};
    assert_int_equal(sample(&unrelated, parents).reads, 6);
    assert_int_equal(sample(&unrelated, parents).reads, 3); /* 2 came before its parent was judged. */
    struct outcome o = sample(&unrelated, parents);
    assert_int_equal(o.reads, 2);
    assert_int_equal(o.root[12], SUPERVISOR);
    VEC_FREE(&unrelated);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(visits_once_each_child_that_is_listed_before_its_parent),
        cmocka_unit_test(finds_the_descendants_of_one_that_exited_during_a_listing),
        cmocka_unit_test(comes_to_read_only_proc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
