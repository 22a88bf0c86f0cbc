#include "client/commands/local/launch.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/commands/local/http.h"
#include "client/commands/local/ready.h"
#include "client/commands/local/stop.h"
#include "client/lib/local/configs.h"
#include "client/lib/local/manifest.h"
#include "client/lib/local/ports.h"
#include "client/lib/local/process.h"
#include "common/os/clock.h"

/* Gives a stopped member another port, in the manifest and in every config that names the old one. Running
 * daemons whose config has changed are told to read it again. */
static int relocate_member(struct cluster *c, struct member *moved, struct error *err)
{
    uint16_t old = moved->port;
    if (port_choose(c, &moved->port, err) < 0 || manifest_save(c, err) < 0)
        return -1;
    for (size_t site = 0; site <= c->n_sites; site++)
        if (config_replace_port(cluster_client_config(c, site).text, old, moved->port, err) < 0)
            return -1;
    VEC_EACH (m, &c->members) {
        int changed = config_replace_port(member_file(c, m, "yaml").text, old, moved->port, err);
        if (changed < 0)
            return -1;
        pid_t pid = changed ? process_holding(member_file(c, m, "pid").text) : 0;
        if (pid)
            kill(pid, SIGHUP);
    }
    return 0;
}

/* PATIENCE_MS is for each step forward, so that a large cluster on a slow machine gets the time it needs. */
enum { PATIENCE_MS = 60000, MOVES_MAX = 8, LOG_TAIL_BYTES = 2000, STARTING_PER_CPU = 4 };

struct child {
    pid_t pid; /* 0 unless we started it and have not seen it end. */
    off_t log_from;
    bool settled; /* It has taken its pid file. */
};

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    interrupted = number;
}

/* A daemon that has not yet taken its pid file could not be found again, so only we can stop it. */
static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < LENGTH(numbers); i++)
        if (signal(numbers[i], on_signal) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
}

int launch_prepare(struct launch *l, struct error *err)
{
    for (enum role role = ROLE_HOST; role <= ROLE_SCHEDULER; role++)
        if (process_find_program(member_program(&(struct member){.who.role = role}), &l->programs[role],
                                 err) < 0)
            return -1;
    return 0;
}

void launch_free(struct launch *l)
{
    free(l->children);
    buf_free(&l->log_tail);
}

static struct child *child_of(const struct launch *l, const struct member *m)
{
    return &l->children[m - l->cluster->members.items];
}

static int spawn(struct launch *l, const struct member *m, struct error *err)
{
    struct path log = member_file(l->cluster, m, "log");
    struct stat before = {0};
    stat(log.text, &before);
    pid_t pid =
        process_spawn(l->programs[m->who.role].text, member_file(l->cluster, m, "yaml").text, log.text, err);
    if (pid < 0)
        return -1;
    *child_of(l, m) = (struct child){.pid = pid, .log_from = before.st_size};
    return 0;
}

static void read_log_tail(struct launch *l, const char *log, off_t from)
{
    buf_truncate(&l->log_tail, 0);
    FILE *in = fopen(log, "re");
    if (!in)
        return;
    fseeko(in, 0, SEEK_END);
    fseeko(in, GREATER(from, ftello(in) - LOG_TAIL_BYTES), SEEK_SET);
    buf_truncate(&l->log_tail, fread(buf_extend(&l->log_tail, LOG_TAIL_BYTES), 1, LOG_TAIL_BYTES, in));
    fclose(in);
}

static int check_alive(struct launch *l, const struct member *m, struct error *err)
{
    struct child *child = child_of(l, m);
    int how;
    if (!child->pid || waitpid(child->pid, &how, WNOHANG) <= 0)
        return 0;
    child->pid = 0;
    struct path log = member_file(l->cluster, m, "log");
    read_log_tail(l, log.text, child->log_from);
    return error_set(err, "%s, the %s, ended at its start with %s %d; its log is %s", member_program(m),
                     identity_describe(&m->who).text, WIFEXITED(how) ? "status" : "signal",
                     WIFEXITED(how) ? WEXITSTATUS(how) : WTERMSIG(how), log.text);
}

static int check_patience(int64_t since_ms, const char *awaited, struct error *err)
{
    if (interrupted)
        return error_set(err, "interrupted");
    if (clock_boot_ms() - since_ms < PATIENCE_MS)
        return 0;
    return error_set(err, "gave up after %s: %.450s", format_duration(PATIENCE_MS).text, awaited);
}

static int await_start(struct launch *l, const struct member *m, struct error *err)
{
    struct child *child = child_of(l, m);
    struct path pid_file = member_file(l->cluster, m, "pid");
    struct phrase awaited = phrase_of("the %s has not started", identity_describe(&m->who).text);
    for (int64_t since_ms = clock_boot_ms(); child->pid && !child->settled;
         clock_pause(child->settled ? 0 : 3)) {
        if (check_alive(l, m, err) < 0 || check_patience(since_ms, awaited.text, err) < 0)
            return -1;
        child->settled =
            process_recorded(pid_file.text) == child->pid && (!m->port || process_listens(child->pid));
    }
    return 0;
}

/* The program that took the port may have freed it again, and then only the log shows it. */
static bool lost_its_port(const struct launch *l, const struct member *m)
{
    /* Those who have joined would not find it on another. */
    return !l->cluster->listen_host[0] && !child_of(l, m)->pid && config_has_own_port(l->cluster, m) &&
           (!port_is_free(m->port) || strcasestr(buf_text(&l->log_tail), "address already in use"));
}

/* Its port is certain only once it listens, so those that dial it start after that. */
static int start_listener(struct launch *l, struct member *m, struct error *err)
{
    for (int moves = 0; local_http_claim_port(l->cluster, m, err) == 0 && spawn(l, m, err) == 0; moves++) {
        if (await_start(l, m, err) == 0)
            return 0;
        if (moves == MOVES_MAX || !lost_its_port(l, m))
            break;
        buf_truncate(&l->log_tail, 0);
        if (relocate_member(l->cluster, m, err) < 0)
            break;
    }
    return -1;
}

/* Hosts start a few at a time, since hundreds at once would starve the gateways of their heartbeats. */
static int start_stopped(struct launch *l, struct error *err)
{
    struct member *members = l->cluster->members.items;
    size_t n = l->cluster->members.n,
           window = STARTING_PER_CPU * (size_t)GREATER(sysconf(_SC_NPROCESSORS_ONLN), 1);
    for (size_t i = 0; i < n + window; i++) {
        if (i >= window && await_start(l, &members[i - window], err) < 0)
            return -1;
        if (i >= n || members[i].revoked)
            continue;
        if (l->children[i].pid) {
            if (check_alive(l, &members[i], err) < 0)
                return -1;
        } else if (!process_holding(member_file(l->cluster, &members[i], "pid").text)) {
            if ((members[i].port ? start_listener(l, &members[i], err) : spawn(l, &members[i], err)) < 0)
                return -1;
            l->started++;
        }
    }
    return 0;
}

/* Returns 1 when that site's scheduler is ready, or -1; or 0 after a restart, which may have changed what
 * the others see, and ports too. A daemon that was on its way out when we came is restarted here. */
static int await_ready(struct launch *l, size_t site, struct session *scheduler, struct error *err)
{
    size_t started = l->started, progress = 0;
    for (int64_t since_ms = clock_boot_ms();; clock_pause(20 + (int64_t)l->cluster->members.n / 2)) {
        struct readiness r = readiness_ask(l->cluster, scheduler);
        if ((!r.ready || site + 1 == l->cluster->n_sites) && start_stopped(l, err) < 0)
            return -1;
        if (r.ready || l->started != started)
            return l->started == started;
        if (r.progress > progress)
            since_ms = clock_boot_ms();
        progress = GREATER(progress, r.progress);
        error_prepend(&r.awaited, "asking the scheduler of site %s", cluster_site_name(l->cluster, site));
        if (check_patience(since_ms, r.awaited.text, err) < 0)
            return -1;
    }
}

static int bring_up(struct launch *l, struct error *err)
{
    if (start_stopped(l, err) < 0)
        return -1;
    signal(SIGPIPE, SIG_IGN);
    for (size_t site = 0; site < l->cluster->n_sites;) {
        struct session *scheduler = session_open(cluster_client_config(l->cluster, site).text, err);
        if (!scheduler)
            return error_wrap(err, "cannot ask the scheduler of site %s",
                              cluster_site_name(l->cluster, site));
        int ready = await_ready(l, site, scheduler, err);
        session_close(scheduler);
        if (ready < 0)
            return -1;
        site = ready ? site + 1 : 0;
    }
    return 0;
}

/* Stops all that we started, or only those that have not come far enough for `down` to find them. */
static void stop_children(const struct launch *l, bool all)
{
    SCOPED(vec_free) pid_list pids = {0};
    for (size_t i = 0; i < l->cluster->members.n; i++)
        if (l->children[i].pid && (all || !l->children[i].settled))
            VEC_PUSH(&pids, l->children[i].pid);
    struct error ignored;
    stop_processes(&pids, &ignored);
}

int launch_run(struct launch *l, struct cluster *c, struct error *err)
{
    l->cluster = c;
    l->children = alloc_array(c->members.n, sizeof *l->children);
    bool found_running = false;
    VEC_EACH (m, &c->members)
        found_running = found_running || process_holding(member_file(c, m, "pid").text);
    catch_signals();
    if (bring_up(l, err) == 0)
        return 0;
    stop_children(l, !found_running);
    return -1;
}
