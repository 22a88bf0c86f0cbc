/* How runs start and end, with real processes. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "tests/support/rig.h"

/* One child leaves the session, and one its parent. All ignore TERM if the script does. */
#define TREE                                                 \
    "setsid sh -c 'echo $$ >$OPEN/apart; exec sleep 100' & " \
    "(sh -c 'echo $$ >$OPEN/orphan; exec sleep 100' &); echo $$ >$OPEN/first; "

static pid_t tree[3];

static void await_tree(void)
{
    tree[0] = rig_pid(1, "first");
    tree[1] = rig_pid(1, "apart");
    tree[2] = rig_pid(1, "orphan");
}

static bool tree_is_gone(void)
{
    return !rig_is_alive(tree[0]) && !rig_is_alive(tree[1]) && !rig_is_alive(tree[2]);
}

static void stop(int run, enum cause cause, bool at_once)
{
    rig_order(run, (struct run_order){.kind = ORDER_STOP, .cause = cause, .at_once = at_once});
}

static struct run_news adopt(int run)
{
    rig_order(run, (struct run_order){.kind = ORDER_ADOPT});
    return rig_await_fate(run);
}

TEST(makes_nothing_on_disk_before_the_first_launch)
{
    assert_int_equal(adopt(1).kind, NEWS_ABSENT);
    assert_string_equal(rig_read_all(1), "");
    rig_order(1, (struct run_order){.kind = ORDER_REMOVE});
    assert_int_equal(rmdir("state"), 0);
}

TEST(reports_the_status_and_keeps_the_streams_apart)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT("echo out >/dev/stdout; echo error >&2; exit 7")});
    assert_int_equal(rig_await_fate(1).kind, NEWS_STARTED);
    struct run_news news = rig_await(1, NEWS_ENDED);
    assert_ending(news, CAUSE_OWN, 7);
    assert_int_equal(news.kept_bytes, 10);
    assert_string_equal(rig_read_all(1), "out\n");
    assert_string_equal(buf_text(&rig.output[STREAM_ERR]), "error\n");
    rig_order(1, (struct run_order){.kind = ORDER_REMOVE});
    assert_false(file_exists(phrase_of("state/runs/%s", rig_name(1).text).text));

    news = rig_run(2, (struct run_order){.arguments = SCRIPT("kill -USR1 $$")});
    assert_ending(news, CAUSE_OWN, 128 + SIGUSR1);
    assert_int_equal(news.ending.signal, SIGUSR1);
}

TEST(passes_arguments_as_they_are)
{
    rig_run(1, (struct run_order){.arguments = WORDS("printf", "[%s]", "$HOME", "", "a b\n", "%n*", "end")});
    assert_string_equal(rig_read_all(1), "[$HOME][][a b\n][%n*][end]");
}

TEST(says_why_a_command_cannot_run)
{
    scratch_put("open/plain", "text");
    scratch_put("open/script", "#!/no/such/shell\n");
    scratch_put("open/crlf", "#!/bin/sh\r\ntrue\r\n");
    assert_int_equal(chmod("open/crlf", 0755), 0);
    assert_true(chmod("open/script", 0755) == 0 && mkdir("open/shut", 0) == 0);
    struct phrase open = phrase_of("%s/open", rig.here), path = phrase_of("PATH=%s/shut", open.text);
    const struct {
        struct run_order order;
        uint32_t status;
        const char *note;
    } cases[] = {
        {{.arguments = WORDS("no-such")}, 127, "cannot run 'no-such': command not found"},
        {{.arguments = WORDS("true"), .environment = WORDS(path.text)}, 127, "command not found"},
        {{.arguments = WORDS("/no/\033such")}, 127, "'/no/?such': No such file"},
        {{.arguments = WORDS("./plain"), .workdir = open.text}, 126, "Permission denied"},
        {{.arguments = WORDS("./script"), .workdir = open.text}, 127, "its interpreter is missing"},
        {{.arguments = WORDS("./crlf"), .workdir = open.text}, 127, "Windows line ends"},
        {{.arguments = WORDS("true"), .workdir = "/no/where"}, 125, "cannot enter '/no/where'"},
    };
    for (int i = 0; i < (int)LENGTH(cases); i++) {
        rig_launch(i, cases[i].order);
        struct run_news news = rig_await_fate(i);
        assert_ending(news, CAUSE_NOT_STARTED, cases[i].status);
        assert_contains(news.ending.note, cases[i].note);
    }
    assert_int_equal(rmdir("open/shut"), 0);
}

TEST(says_what_the_host_lacks)
{
    rig.settings.scratch = "/no/where";
    assert_contains(rig_run(1, (struct run_order){.arguments = WORDS("true")}).ending.note, "scratch folder");
    rig.settings.programs = "/no/where";
    struct run_news news = rig_run(2, (struct run_order){.arguments = WORDS("true")});
    assert_ending(news, CAUSE_NOT_STARTED, 125);
    assert_contains(news.ending.note, "cannot start /no/where/ogive-job");
}

TEST(starts_nothing_after_the_deadline)
{
    assert_ending(rig_run(1, (struct run_order){.arguments = SCRIPT("touch $OPEN/ran"), .deadline_ms = 1}),
                  CAUSE_LAPSED, 125);
    assert_false(file_exists("open/ran"));
}

TEST(stops_the_whole_tree_for_the_first_cause)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT(TREE "kill -STOP $$")});
    await_tree();
    stop(1, CAUSE_CANCELLED, false);
    stop(1, CAUSE_EVICTED, false);
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_CANCELLED, 128 + SIGTERM);
    assert_true(tree_is_gone());
}

TEST(ends_what_the_command_leaves_behind)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT(TREE "await go; exit 3")});
    await_tree();
    scratch_put("open/go", "now");
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 3);
    assert_true(tree_is_gone());
}

TEST(a_filter_outlives_the_command_until_its_input_ends)
{
    /* The filter is slower than the grace of other leftovers, and one of those holds its pipe open. */
    const char *script = "exec > >(sort -r | (sleep 1.2; cat)); sleep 100 & echo first; echo last";
    struct run_news news = rig_run(1, (struct run_order){.arguments = WORDS("bash", "-c", script)});
    assert_ending(news, CAUSE_OWN, 0);
    assert_string_equal(news.ending.note, "");
    assert_string_equal(rig_read_all(1), "last\nfirst\n");
}

TEST(a_job_that_is_stopped_has_its_last_words_passed_through_its_filter)
{
    /* The filter writes the pid, so it is ready when that comes. */
    const char *script = "exec > >(read -r pid; echo $pid >$OPEN/pid; exec cat); "
                         "trap 'sleep .1; echo saved; exit 3' TERM; sleep 100 & echo $$; wait";
    rig_launch(1, (struct run_order){.arguments = WORDS("bash", "-c", script)});
    rig_pid(1, "pid");
    stop(1, CAUSE_CANCELLED, false);
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_CANCELLED, 3);
    assert_string_equal(rig_read_all(1), "saved\n");
}

TEST(a_job_whose_filter_is_cut_off_is_no_success)
{
    const char *script =
        "sleep 100 & echo $! >$OPEN/idle; exec > >(sleep 100); until [ -e $OPEN/go ]; do :; done";
    rig_launch(1, (struct run_order){.arguments = WORDS("bash", "-c", script)});
    pid_t idle = rig_pid(1, "idle");
    scratch_put("open/go", "now");
    rig_until(!rig_is_alive(idle));
    stop(1, CAUSE_RELEASED, false);
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_RELEASED, 0);
}

TEST(a_signal_for_the_program_spares_its_helpers)
{
    rig_launch(
        1, (struct run_order){.arguments = SCRIPT("sh -c 'trap \"echo saved; exit\" USR1; echo $$ "
                                                  ">$OPEN/pid; sleep 100 >/dev/null & wait' | cat; exit 5")});
    rig_pid(1, "pid");
    rig_order(1, (struct run_order){.kind = ORDER_SIGNAL, .signal = SIGUSR1});
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 5);
    assert_string_equal(rig_read_all(1), "saved\n");

    rig_launch(2, (struct run_order){.arguments = WORDS("sleep", "100")});
    rig_await(2, NEWS_STARTED);
    rig_order(2, (struct run_order){.kind = ORDER_SIGNAL, .signal = SIGUSR2});
    assert_ending(rig_await(2, NEWS_ENDED), CAUSE_OWN, 128 + SIGUSR2);
}

TEST(a_process_that_blocks_every_signal_is_not_taken_to_want_one)
{
    const char *script = "trap 'touch $OPEN/caught' USR1; python3 -c \"$0\" & wait; wait";
    const char *helper =
        "import os, signal\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"
        "os.system('echo $PPID >$OPEN/pid; until [ -e $OPEN/caught ]; do sleep 0.01; done')\n"
        "signal.pthread_sigmask(signal.SIG_SETMASK, [])\n"
        "print('spared')";
    rig_launch(1, (struct run_order){.arguments = WORDS("sh", "-c", script, helper)});
    rig_pid(1, "pid");
    rig_order(1, (struct run_order){.kind = ORDER_SIGNAL, .signal = SIGUSR1});
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 0);
    assert_string_equal(rig_read_all(1), "spared\n");
}

TEST(a_signal_is_no_cause)
{
    rig_launch(1,
               (struct run_order){.arguments = SCRIPT("trap 'exit 9' INT; echo $$ >$OPEN/pid; await never")});
    rig_pid(1, "pid");
    rig_order(1, (struct run_order){.kind = ORDER_SIGNAL, .signal = SIGINT});
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 9);
}

TEST(holds_an_amended_deadline_without_the_agent)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT("trap '' TERM; " TREE "sleep 100")});
    await_tree();
    pid_t supervisor = rig_supervisor(1);
    int64_t deadline_ms = clock_boot_ms() + 100;
    rig_order(1, (struct run_order){.kind = ORDER_AMEND, .deadline_ms = deadline_ms});
    rig_stop();
    rig_until(!rig_is_alive(supervisor));
    assert_true(clock_boot_ms() >= deadline_ms + STOP_GRACE_MS);
    assert_true(tree_is_gone());
    rig_start();
    rig_await(1, NEWS_FOUND);
    assert_ending(adopt(1), CAUSE_LEASE_ENDED, 128 + SIGKILL);
}

TEST(a_new_agent_takes_over)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT("echo before; await go; echo after; exit 4")});
    rig_launch(2, (struct run_order){.arguments = SCRIPT("await go")});
    rig_stop();
    rig_start();
    assert_int_equal(adopt(1).kind, NEWS_STARTED);
    scratch_put("open/go", "now");
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 4);
    assert_string_equal(rig_read_all(1), "before\nafter\n");
    assert_ending(rig_await(2, NEWS_FOUND), CAUSE_OWN, 0);
}

static void lose_supervisor(bool agent_is_down)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT("pwd; " TREE "sleep 100")});
    await_tree();
    rig_read(1, (uint64_t[STREAM_COUNT]){0}, false);
    pid_t supervisor = rig_supervisor(1);
    if (agent_is_down)
        rig_stop();
    kill(supervisor, SIGKILL);
    if (agent_is_down) {
        rig_until(!rig_is_alive(supervisor) && tree_is_gone());
        rig_start();
        rig_order(1, (struct run_order){.kind = ORDER_ADOPT});
    }
    struct run_news news = rig_await(1, NEWS_ENDED);
    assert_ending(news, CAUSE_LOST, 125);
    assert_string_equal(news.ending.note, "its supervisor was killed");
    assert_true(tree_is_gone());
    const char *scratch = rig_read_all(1);
    assert_contains(scratch, "/ogive-jobs-");
    assert_false(file_exists(phrase_of("%.*s", (int)strcspn(scratch, "\n"), scratch).text));
}

TEST(a_killed_supervisor_leaves_nothing)
{
    lose_supervisor(false);
}

TEST(a_killed_supervisor_leaves_nothing_though_the_agent_is_down)
{
    lose_supervisor(true);
}

static void note_supervisor_and_init(void *context, const struct proc *process)
{
    if (process->pid == process->root || process->parent == process->root)
        VEC_PUSH((pid_list *)context, process->pid);
}

TEST(the_kernel_ends_a_tree_that_has_lost_all_of_ogive)
{
    rig_need_namespaces();
    rig_launch(1, (struct run_order){.arguments = SCRIPT(TREE "sleep 100")});
    await_tree();
    pid_t supervisor = rig_supervisor(1);
    pid_list own = {0};
    proc_visit(&(pid_list){.items = &supervisor, .n = 1}, NULL, note_supervisor_and_init, &own);
    assert_int_equal(own.n, 2);
    rig_stop();
    VEC_EACH (pid, &own)
        kill(*pid, SIGSTOP);
    VEC_EACH (pid, &own)
        kill(*pid, SIGKILL);
    VEC_FREE(&own);
    rig_until(tree_is_gone());
}

TEST(a_job_ends_once_its_folder_has_been_removed)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT(TREE "sleep 100")});
    await_tree();
    scratch_remove(phrase_of("state/runs/%s", rig_name(1).text).text);
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_LOST, 128 + SIGTERM);
    assert_true(tree_is_gone());
}

TEST(after_a_reboot_no_trace_is_no_proof)
{
    rig_run(1, (struct run_order){.arguments = WORDS("true")});
    rig_stop();
    rig_start();
    assert_int_equal(adopt(2).kind, NEWS_ABSENT);
    rig_stop();
    scratch_put("state/runs/boot", "0123456789abcdef\n");
    rig_start();
    assert_ending(adopt(1), CAUSE_OWN, 0);
    assert_ending(adopt(2), CAUSE_LOST, 125);
}

TEST(a_damaged_record_is_a_lost_run)
{
    rig_run(1, (struct run_order){.arguments = WORDS("echo", "kept")});
    pid_t supervisor = rig_supervisor(1);
    rig_stop();
    rig_until(!rig_is_alive(supervisor));
    scratch_put(phrase_of("state/runs/%s/run", rig_name(1).text).text, "rubbish");
    rig_start();
    assert_ending(adopt(1), CAUSE_LOST, 125);
    assert_string_equal(rig_read_all(1), "kept\n");
}

static void launch_and_be_killed(int run, useconds_t after_us)
{
    pid_t agent = fork();
    if (agent == 0) {
        rig_start();
        signal(SIGALRM, SIG_DFL);
        ualarm(after_us, 0);
        rig_launch(run, (struct run_order){.arguments =
                                               WORDS("sh", "-c", "echo ran >>$OPEN/$0", rig_name(run).text)});
        for (;;)
            pause();
    }
    assert_int_equal(waitpid(agent, NULL, 0), agent);
}

TEST(an_agent_that_dies_in_a_launch_starts_it_once_or_not_at_all)
{
    enum { RUNS = 40 };
    rig_run(0, (struct run_order){.arguments = WORDS("true")});
    bool absent[RUNS];
    for (int run = 1; run < RUNS; run++) {
        rig_stop();
        launch_and_be_killed(run, (useconds_t)(run * run));
        rig_start();
        struct run_news news = adopt(run);
        absent[run] = news.kind == NEWS_ABSENT;
        if (!absent[run])
            assert_ending(news.kind == NEWS_ENDED ? news : rig_await(run, NEWS_ENDED), CAUSE_OWN, 0);
    }
    for (int run = 1; run < RUNS; run++) {
        struct phrase path = phrase_of("open/%s", rig_name(run).text);
        assert_string_equal(file_exists(path.text) ? scratch_get(path.text) : "", absent[run] ? "" : "ran\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(makes_nothing_on_disk_before_the_first_launch),
        rig_test(reports_the_status_and_keeps_the_streams_apart),
        rig_test(passes_arguments_as_they_are),
        rig_test(says_why_a_command_cannot_run),
        rig_test(says_what_the_host_lacks),
        rig_test(starts_nothing_after_the_deadline),
        rig_test(stops_the_whole_tree_for_the_first_cause),
        rig_test(ends_what_the_command_leaves_behind),
        rig_test(a_filter_outlives_the_command_until_its_input_ends),
        rig_test(a_job_that_is_stopped_has_its_last_words_passed_through_its_filter),
        rig_test(a_job_whose_filter_is_cut_off_is_no_success),
        rig_test(a_signal_for_the_program_spares_its_helpers),
        rig_test(a_process_that_blocks_every_signal_is_not_taken_to_want_one),
        rig_test(a_signal_is_no_cause),
        rig_test(holds_an_amended_deadline_without_the_agent),
        rig_test(a_new_agent_takes_over),
        rig_test(a_killed_supervisor_leaves_nothing),
        rig_test(a_killed_supervisor_leaves_nothing_though_the_agent_is_down),
        rig_test(the_kernel_ends_a_tree_that_has_lost_all_of_ogive),
        rig_test(a_job_ends_once_its_folder_has_been_removed),
        rig_test(after_a_reboot_no_trace_is_no_proof),
        rig_test(a_damaged_record_is_a_lost_run),
        rig_test(an_agent_that_dies_in_a_launch_starts_it_once_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
