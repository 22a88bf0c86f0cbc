/* What a job starts with, and what it is kept from. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cnagent/runner/job/gpus.h"
#include "common/os/file.h"
#include "tests/support/rig.h"

static const char *output_of(int run, const char *owner, const char *const *arguments)
{
    assert_int_equal(rig_run(run, (struct run_order){.arguments = arguments, .owner = owner}).ending.cause,
                     CAUSE_OWN);
    return rig_read_all(run);
}

static unsigned long uid_of(int run, const char *owner)
{
    return strtoul(output_of(run, owner, WORDS("id", "-u")), NULL, 10);
}

TEST(inherits_nothing_of_the_agent)
{
    int leaked = open("state", O_RDONLY);
    setenv("AGENT_SECRET", "1", 1);
    signal(SIGPIPE, SIG_IGN);
    mode_t mask = umask(077);
    rig_run(1, (struct run_order){.arguments = WORDS("env"), .environment = WORDS("LANG=C", "A=b=c")});
    const char *text = rig_read_all(1);
    assert_contains(text, "PATH=/usr/local/bin:/usr/bin:/bin\nHOME=");
    assert_contains(text, "\nLANG=C\n");
    assert_contains(text, "\nA=b=c\n");
    assert_null(strstr(text, "AGENT_SECRET"));

    assert_string_equal(output_of(2, NULL, WORDS("ls", "/proc/self/fd")), "0\n1\n2\n3\n");
    text = output_of(3, NULL, WORDS("cat", "/proc/self/status"));
    assert_contains(text, "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
    assert_contains(text, "CapEff:\t0000000000000000\n");
    assert_contains(text, "NoNewPrivs:\t1\n");
    assert_string_equal(output_of(4, NULL, SCRIPT("nice; cat /proc/self/oom_score_adj; ulimit -n; umask")),
                        "19\n1000\n1024\n0022\n");
    assert_contains(output_of(5, NULL, SCRIPT("chrt -p $$")), "SCHED_IDLE");
    umask(mask);
    close(leaked);
}

TEST(its_scratch_folder_is_its_home_and_goes_with_it)
{
    scratch_put("open/precious/file", "stays");
    const char *path = output_of(
        1, NULL,
        SCRIPT("set -e; test $PWD = $HOME -a $PWD = $TMPDIR; touch $HOME/f; printf %s $HOME; "
               "ln -s $OPEN/precious link; mkdir -p a/b/c; ln -s $OPEN/precious a/b/link; mkfifo a/b/c/pipe; "
               "mkdir -p $(printf 'd/%.0s' $(seq 1500)); chmod 0 a/b/c a/b a ."));
    assert_contains(path, "/ogive-jobs-");
    assert_string_equal(buf_text(&rig.output[STREAM_ERR]), "");
    assert_false(file_exists(path));
    assert_string_equal(scratch_get("open/precious/file"), "stays");
}

TEST(refuses_a_scratch_folder_that_others_control)
{
    struct phrase parent = phrase_of("ogive-jobs-%u", geteuid());
    assert_int_equal(symlink("open", parent.text), 0);
    assert_ending(rig_run(1, (struct run_order){.arguments = WORDS("true")}), CAUSE_NOT_STARTED, 125);
    assert_true(unlink(parent.text) == 0 && mkdir(parent.text, 0) == 0 && chmod(parent.text, 0777) == 0);
    assert_contains(rig_run(2, (struct run_order){.arguments = WORDS("true")}).ending.note,
                    "others can write");
}

/* Either the kernel keeps the job from it, or the user is told. */
static void assert_barred(int run, const char *script, const char *unless_told)
{
    char *text = alloc_printf("exec 2>/dev/null; cd $OPEN/..; %s && echo reached", script);
    struct run_news news =
        rig_run(run, (struct run_order){.arguments = WORDS("sh", "-c", text), .owner = "bob@a"});
    assert_int_equal(news.ending.cause, CAUSE_OWN);
    require(strstr(news.unenforced, unless_told) || !strstr(rig_read_all(run), "reached"), "a job can: %s",
            script);
    free(text);
}

TEST(cannot_reach_the_agent_or_another_users_job)
{
    scratch_put("key", "secret");
    scratch_put("ca/key", "secret");
    scratch_put("state/db", "secret");
    rig.settings.key_file = "key";
    rig.settings.hidden.items = (const char *[]){"ca"};
    rig.settings.hidden.n = 1;
    rig_launch(1, (struct run_order){
                      .arguments = SCRIPT("touch mine; pwd >$OPEN/home; echo $$ >$OPEN/pid; await never")});
    scratch_put("open/host-pid", "%d", rig_pid(1, "pid"));
    static const char *const files[] = {
        "grep secret key",
        "grep secret ca/key",
        "grep secret state/db",
        "ls state/runs/*1/run",
        "ls $(cat open/home)/mine",
        "cat /proc/$(cat open/host-pid)/environ",
        "echo >/proc/$(cat open/host-pid)/fd/1",
        "ls /proc/$PPID/root/",
        "unshare -Urm sh -c 'umount state; grep secret state/db'",
    };
    int run = 2;
    for (size_t i = 0; i < LENGTH(files); i++)
        assert_barred(run++, files[i], "files");
    assert_barred(run++, "kill -0 $(cat open/host-pid)", "signals");
    assert_barred(run++, phrase_of("kill -0 %d", rig_supervisor(1)).text, "signals");
    assert_barred(run++, phrase_of("kill -0 %d", getpid()).text, "signals");
    assert_contains(output_of(run, "bob@a", SCRIPT("cat $OPEN/home")), "/ogive-jobs-");
}

TEST(sees_nothing_of_another_job)
{
    rig_need_namespaces();
    const char *script = "for f in /tmp /var/tmp /dev/shm; do echo secret >$f/ogive-secret; done; "
                         "ipcmk -M 4096 -Q -S 1 >/dev/null; echo $$ >$OPEN/pid; sleep 100 & wait";
    rig_launch(1, (struct run_order){.arguments = WORDS("sh", "-c", script, "--key=secret")});
    rig_pid(1, "pid");
    assert_string_equal(
        output_of(2, "bob@a",
                  SCRIPT("cat /tmp/ogive-s?cret /var/tmp/ogive-s?cret /dev/shm/ogive-s?cret; "
                         "grep -l 'key=[s]' /proc/[0-9]*/cmdline; tail -qn +2 /proc/sysvipc/*; echo done")),
        "done\n");
    assert_false(file_exists("/tmp/ogive-secret") || file_exists("/var/tmp/ogive-secret"));
    assert_string_not_equal(output_of(3, NULL, SCRIPT("echo $$")), scratch_get("open/pid"));
}

TEST(what_the_host_has_in_a_private_folder_stays_in_reach)
{
    rig_need_namespaces();
    scratch_put("tmp/script", "echo ran");
    scratch_put("tmp/work/input", "kept");
    assert_true(chmod("tmp", 01777) == 0 && chmod("tmp/work", 0777) == 0 &&
                symlink("work/input", "tmp/link") == 0);
    rig.settings.private_folders.items = (const char *[]){"tmp", "missing"};
    assert_string_equal(
        output_of(1, NULL, SCRIPT("cd $OPEN/../tmp; sh script; cp link work/output; touch own; ls")),
        "ran\nlink\nown\nscript\nwork\n");
    assert_string_equal(scratch_get("tmp/work/output"), "kept");
    assert_string_equal(scratch_get("tmp/work/input"), "kept");
    assert_false(file_exists("tmp/own"));
    rig_run(2, (struct run_order){.arguments = WORDS("touch", "result"),
                                  .workdir = phrase_of("%s/tmp", rig.here).text});
    assert_true(file_exists("tmp/result"));
}

TEST(a_write_to_a_closed_folder_of_the_host_fails_and_is_not_lost)
{
    rig_need_namespaces();
    if (geteuid() != 0)
        skip();
    scratch_put("tmp/closed/input", "secret");
    assert_true(chmod("tmp", 01777) == 0 && chmod("tmp/closed", 0700) == 0);
    rig.settings.private_folders.items = (const char *[]){"tmp", "missing"};
    const char *script =
        "cd $OPEN/../tmp; mkdir -p closed; touch closed/result 2>&1; cat closed/input 2>&1; true";
    assert_string_equal(output_of(1, NULL, WORDS("sh", "-c", script)),
                        "touch: cannot touch 'closed/result': Permission denied\n"
                        "cat: closed/input: Permission denied\n");
}

TEST(a_container_can_start_inside_a_job)
{
    rig_need_namespaces();
    if (strcmp(output_of(1, NULL, SCRIPT("unshare -Ur echo allowed")), "allowed\n") != 0)
        skip();
    assert_string_equal(
        output_of(2, NULL, SCRIPT("unshare -Urpfi --mount-proc sh -c 'mount -t tmpfs x /tmp && echo $$'")),
        "1\n");
}

TEST(makes_the_nvidia_device_files_that_are_missing)
{
    scratch_put("usr/bin/nvidia-modprobe", "#!/bin/sh\necho \"$@\" >>calls\n");
    assert_int_equal(chmod("usr/bin/nvidia-modprobe", 0755), 0);
    nvidia_devices_make(".");
    assert_false(file_exists("calls"));
    scratch_put("proc/driver/nvidia/gpus/0000:3b:00.0/information", "Model: X\nDevice Minor: \t 0\n");
    scratch_put("proc/driver/nvidia/gpus/0000:86:00.0/information", "Model: X\nDevice Minor: \t 3\n");
    scratch_put("dev/nvidia0", "device");
    nvidia_devices_make(".");
    assert_string_equal(scratch_get("calls"), "-c 3\n-c 255\n-c 0 -u\n");
}

TEST(each_user_keeps_a_uid_of_their_own)
{
    if (geteuid() != 0) {
        assert_int_equal(uid_of(1, "ann@a"), geteuid());
        return;
    }
    assert_true(uid_of(1, "ann@a") >= 60000);
    rig.settings.uids = (struct uid_range){60800, 60801};
    unsigned long ann = uid_of(2, "ann@a"), namesake = uid_of(3, "ann@b");
    assert_true(ann != namesake && ann + namesake == 60800 + 60801);
    assert_contains(rig_run(4, (struct run_order){.arguments = WORDS("true"), .owner = "cy@a"}).ending.note,
                    "no uid is left for cy@a");
    rig_stop();
    rig_start();
    assert_string_equal(output_of(5, "ann@b", WORDS("id", "-G")), phrase_of("%lu\n", namesake).text);

    rig.settings.accounts.items =
        (struct local_account[]){{"cy@a", "nobody"}, {"di@a", "root"}, {"ed@a", "65534"}};
    rig.settings.accounts.n = 3;
    assert_string_equal(output_of(8, "ed@a", SCRIPT("echo $USER $(id -u)")), "nobody 65534\n");
    assert_string_equal(output_of(6, "cy@a", WORDS("whoami")), "nobody\n");
    assert_ending(rig_run(7, (struct run_order){.arguments = WORDS("true"), .owner = "di@a"}),
                  CAUSE_NOT_STARTED, 125);
}

TEST(the_config_check_says_what_to_do)
{
    scratch_put("file", "text");
    const char *cases[][2] = {
        {"{scratch: /tmp, hide: [state]}", NULL},
        {"{backend: docker}", "auto, systemd or supervisor"},
        {"{uids: 0-100000}", "never run as root"},
        {"{uids: 60000-70000}", "65534"},
        {"{uids: 9000-2000}", "such as"},
        {"{accounts: {ann@a: root}}", "never run as root"},
        {"{accounts: {ann@a: no-such}}", "no account 'no-such'"},
        {"{accounts: {ann@a: 0}}", "never run as root"},
        {"{accounts: {ann@a: 1899999999}}", "no account '1899999999'"},
        {"{accounts: {ann@a: 'CORP\\no-such'}}", "no account 'CORP\\no-such'"},
        {"{accounts: {ann@a: no-such@corp.example}}", "no account 'no-such@corp.example'"},
        {"{accounts: {ann: nobody}}", "jobs.accounts"},
        {"{output_cap: 0}", "at least 4Ki"},
        {"{max_tasks: 1}", "at least 8"},
        {"{scratch: /no/where}", "make that folder"},
        {"{scratch: file}", "not a folder"},
        {"{scratch: state}", "hidden from jobs"},
        {"{scratch: open, hide: .}", "hidden from jobs"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct runner_settings s = {.programs = rig.programs};
        struct config file;
        struct error err;
        int result =
            config_parse(&file, "c.yaml", phrase_of("jobs: %s", cases[i][0]).text, runner_keys, &s, &err);
        result = result < 0 ? -1 : runner_settings_check(&s, "state", &file, &err);
        if (cases[i][1]) {
            assert_fails(result, cases[i][1]);
        } else {
            assert_works(result);
            s.programs = "open";
            assert_fails(runner_settings_check(&s, "state", &file, &err), "install it beside cnagent");
        }
        config_free(&file);
    }
}

/* It cannot be undone, so these tests come last. */
static void forbid_namespaces(uint32_t kinds)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, kinds, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (rig.settings.backend == BACKEND_SYSTEMD ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(steps), steps}) < 0)
        skip();
}

TEST(without_a_pid_namespace_the_tree_still_ends_with_its_supervisor)
{
    forbid_namespaces(CLONE_NEWPID);
    rig_launch(1, (struct run_order){.arguments = SCRIPT("setsid sleep 100 & echo $! >$OPEN/pid; wait")});
    assert_contains(rig_await(1, NEWS_STARTED).unenforced, "privacy of processes");
    pid_t apart = rig_pid(1, "pid"), supervisor = rig_supervisor(1);
    rig_stop();
    kill(supervisor, SIGKILL);
    rig_until(!rig_is_alive(apart));
}

TEST(without_namespaces_it_runs_once_and_says_what_is_open)
{
    forbid_namespaces(CLONE_NEWNS);
    struct run_order order = {.arguments = WORDS("echo", "ran")};
    assert_int_equal(strstr(rig_run(1, order).unenforced, "files") == NULL, geteuid() == 0);
    assert_string_equal(rig_read_all(1), "ran\n");
    assert_int_equal(chmod("state", 0755), 0);
    assert_contains(rig_run(2, order).unenforced, "files, privacy of processes, privacy of /tmp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(inherits_nothing_of_the_agent),
        rig_test(its_scratch_folder_is_its_home_and_goes_with_it),
        rig_test(refuses_a_scratch_folder_that_others_control),
        rig_test(cannot_reach_the_agent_or_another_users_job),
        rig_test(sees_nothing_of_another_job),
        rig_test(what_the_host_has_in_a_private_folder_stays_in_reach),
        rig_test(a_write_to_a_closed_folder_of_the_host_fails_and_is_not_lost),
        rig_test(a_container_can_start_inside_a_job),
        rig_test(makes_the_nvidia_device_files_that_are_missing),
        rig_test(each_user_keeps_a_uid_of_their_own),
        rig_test(the_config_check_says_what_to_do),
        rig_test(without_a_pid_namespace_the_tree_still_ends_with_its_supervisor),
        rig_test(without_namespaces_it_runs_once_and_says_what_is_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
