/* Which processes belong to a run, when the others are remembered between samples. */
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"
#include "tests/support/test.h"

/* A child and its own child, which live until `hold` is closed. */
static struct {
    pid_t root, leaf;
    int hold;
    unrelated_list unrelated;
} family;

static void live(int report, int hold)
{
    char byte;
    pid_t leaf = fork();
    if (leaf && write(report, &leaf, sizeof leaf) < 0)
        _exit(1);
    _exit(read(hold, &byte, 1) != 0 || (leaf && waitpid(leaf, NULL, 0) != leaf));
}

static int start_family(void **state)
{
    (void)state;
    int report[2], hold[2];
    if (pipe(report) < 0 || pipe(hold) < 0 || (family.root = fork()) < 0)
        return -1;
    if (!family.root) {
        close(hold[1]);
        live(report[1], hold[0]);
    }
    close(report[1]);
    close(hold[0]);
    family.hold = hold[1];
    ssize_t n = read(report[0], &family.leaf, sizeof family.leaf);
    close(report[0]);
    return n == sizeof family.leaf && family.leaf > 0 ? 0 : -1;
}

static int end_family(void **state)
{
    (void)state;
    VEC_FREE(&family.unrelated);
    close(family.hold);
    return waitpid(family.root, NULL, 0) == family.root ? 0 : -1;
}

static void note_leaf(void *context, const struct proc *process)
{
    *(bool *)context |= process->pid == family.leaf;
}

static struct unrelated_pid *remembered(pid_t pid)
{
    VEC_EACH (each, &family.unrelated)
        if (each->pid == pid)
            return each;
    return NULL;
}

static bool finds_leaf(bool root_is_known)
{
    bool found = false;
    proc_visit(&(pid_list){.items = &family.root, .n = root_is_known}, &family.unrelated, note_leaf, &found);
    return found;
}

/* Where pids have wrapped, it takes a visit for each forebear that is listed after its child. */
static struct unrelated_pid *take_leaf_for_unrelated(void)
{
    for (int visits = 0; visits < 100 && !remembered(family.leaf); visits++)
        assert_false(finds_leaf(false));
    struct unrelated_pid *leaf = remembered(family.leaf);
    require(leaf, "it is never remembered");
    return leaf;
}

TEST(finds_the_processes_of_a_root_that_is_named_late)
{
    take_leaf_for_unrelated();
    assert_true(finds_leaf(true));
    assert_true(finds_leaf(true));
}

TEST(finds_a_process_that_took_the_pid_of_an_unrelated_one)
{
    struct unrelated_pid earlier = *take_leaf_for_unrelated();
    earlier.inode--;
    family.unrelated.n = 0;
    VEC_PUSH(&family.unrelated, earlier);
    assert_true(finds_leaf(true));
    assert_null(remembered(family.leaf));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(finds_the_processes_of_a_root_that_is_named_late, start_family,
                                        end_family),
        cmocka_unit_test_setup_teardown(finds_a_process_that_took_the_pid_of_an_unrelated_one, start_family,
                                        end_family),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
