#include "sim/load/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/lib/local/configs.h"
#include "client/lib/local/folder.h"
#include "client/lib/local/ports.h"
#include "client/lib/local/process.h"
#include "common/os/pki/internal.h"

enum { SPARE_CONNECTIONS = 2048, LAST_WORDS = 300 };

static struct member *member_of(const struct rig *r, enum rig_daemon which)
{
    return &r->cluster.members.items[which];
}

/* The daemons' defaults, but for the limits that one user with a whole site's load would run into. */
static int write_config(const struct rig *r, enum rig_daemon which, uint32_t hosts, struct error *err)
{
    const struct member *m = member_of(r, which);
    const char *program = member_program(m);
    json_t *o = json_pack("{ss ss ss ss+ so}", "site", m->who.site, "name", m->who.name, "listen",
                          r->addresses[which].text, "announcement_log", program, "-announcements.log", "tls",
                          config_tls("../", program));
    if (which == RIG_GATEWAY)
        json_object_update_new(o, json_pack("{s[s] s{so}}", "schedulers", r->addresses[RIG_SCHEDULER].text,
                                            "limits", "connections",
                                            json_sprintf("%u", hosts + SPARE_CONNECTIONS)));
    else
        json_object_update_new(o, json_pack("{ss s{ss}}", "state_dir", "snschedd.state", "limits",
                                            "requests_per_second", "10000000"));
    return config_write(member_file(&r->cluster, m, "yaml").text, "", o, err);
}

static int write_files(struct rig *r, uint32_t hosts, struct error *err)
{
    struct cluster *c = &r->cluster;
    c->n_sites = 1;
    TEXT_COPY(c->user, "load");
    TEXT_COPY(c->home, HOME_SITE);
    VEC_PUSH(&c->members, (struct member){.who = identity_of(ROLE_SCHEDULER, HOME_SITE, "scheduler")});
    VEC_PUSH(&c->members, (struct member){.who = identity_of(ROLE_GATEWAY, HOME_SITE, "gateway")});
    if (folder_make(cluster_own_file(&r->cluster, "").text, 0700, err) < 0 ||
        folder_make(member_folder(c, member_of(r, RIG_GATEWAY)).text, 0700, err) < 0)
        return -1;
    for (enum rig_daemon d = 0; d < RIG_DAEMONS; d++) {
        if (port_choose(c, &member_of(r, d)->port, err) < 0)
            return -1;
        r->addresses[d] = phrase_of("127.0.0.1:%d", member_of(r, d)->port);
        if (write_config(r, d, hosts, err) < 0)
            return -1;
    }
    return folder_complete(c, err);
}

static int load_credentials(struct rig *r, struct error *err)
{
    struct path certificate = cluster_own_file(&r->cluster, "admin.crt"),
                key = cluster_own_file(&r->cluster, "admin.key"),
                ca = cluster_own_file(&r->cluster, "ca/ca.crt");
    struct tls_settings settings = {.certificate = certificate.text, .key = key.text, .ca = ca.text};
    if (tls_load(&settings, &(struct config){.path = ca.text}, &r->tls, err) < 0)
        return -1;
    return (r->ca = authority_open(cluster_own_file(&r->cluster, "ca").text, true, err)) ? 0 : -1;
}

pid_t rig_spawn(char *const *argv, int output, struct error *err)
{
    unsetenv("NOTIFY_SOCKET");
    pid_t parent = getpid(), pid = fork();
    if (pid)
        return pid < 0 ? error_set(err, "cannot start %s: %s", argv[0], strerror(errno)) : pid;
    /* In a group of its own, a Ctrl-C reaches it only through us. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && setpgid(0, 0) == 0 &&
        dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
        execv(argv[0], argv);
    _exit(127);
}

static int start(struct rig *r, enum rig_daemon which, struct error *err)
{
    const struct member *m = member_of(r, which);
    struct path program, config = member_file(&r->cluster, m, "yaml"),
                         log = member_file(&r->cluster, m, "log");
    if (process_find_program(member_program(m), &program, err) < 0)
        return -1;
    int output = open(log.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (output < 0)
        return error_set(err, "cannot write %s: %s", log.text, strerror(errno));
    pid_t pid = rig_spawn((char *[]){program.text, "--config", config.text, NULL}, output, err);
    close(output);
    r->pids[which] = GREATER(pid, 0);
    return pid < 0 ? -1 : 0;
}

static void stop(struct rig *r, enum rig_daemon which)
{
    if (r->pids[which] && kill(r->pids[which], SIGKILL) == 0)
        while (waitpid(r->pids[which], NULL, 0) < 0 && errno == EINTR)
            continue;
    r->pids[which] = 0;
}

int rig_open(struct rig *r, const char *parent, uint32_t hosts, struct error *err)
{
    struct path dir = path_absolute(path_of("%s/ogive-load.XXXXXX", parent).text);
    if (!mkdtemp(dir.text))
        return error_set(err, "cannot make a folder in %s: %s", parent, strerror(errno));
    r->cluster.dir = dir;
    if (write_files(r, hosts, err) < 0 || load_credentials(r, err) < 0 || start(r, RIG_SCHEDULER, err) < 0)
        return -1;
    return start(r, RIG_GATEWAY, err);
}

int rig_restart(struct rig *r, enum rig_daemon which, struct error *err)
{
    stop(r, which);
    return start(r, which, err);
}

int rig_check(struct rig *r, struct error *err)
{
    for (enum rig_daemon d = 0; d < RIG_DAEMONS; d++) {
        if (!r->pids[d] || waitpid(r->pids[d], NULL, WNOHANG) != r->pids[d])
            continue;
        r->pids[d] = 0;
        SCOPED(buf_free) struct buf log = {0};
        file_read(member_file(&r->cluster, member_of(r, d), "log").text, 64 * MIB, &log, err);
        return error_set(err, "%s has ended; its log ends with:\n%s", member_program(member_of(r, d)),
                         buf_text(&log) + less_or_zero(log.size, LAST_WORDS));
    }
    return 0;
}

X509 *rig_certify(const struct rig *r, const struct identity *who, struct error *err)
{
    return certificate_for(who, NULL, r->tls->key, 30 * DAY_MS, r->ca, err);
}

static int remove_one(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    remove(path);
    return 0;
}

void rig_close(struct rig *r)
{
    for (enum rig_daemon d = 0; d < RIG_DAEMONS; d++)
        stop(r, d);
    authority_close(r->ca);
    tls_destroy(r->tls);
    if (r->cluster.dir.text[0])
        nftw(r->cluster.dir.text, remove_one, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    cluster_free(&r->cluster);
}
