#include "cnagent/runner/runtime.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"

enum { UID_NOBODY = 65534 };

/* In the order of preference. Apptainer takes every kind of image, and starts sooner. */
static const struct {
    const char *name;
    enum runtime kind;
} programs[] = {{"apptainer", RUNTIME_APPTAINER}, {"podman", RUNTIME_PODMAN}};

enum runtime runtime_of_program(const char *path)
{
    for (size_t i = 0; i < LENGTH(programs); i++)
        if (text_equal(basename(path), programs[i].name))
            return programs[i].kind;
    return RUNTIME_NONE;
}

static bool locate(const char *name, struct runtime_program *out)
{
    for (const char *at = name[0] == '/' ? "." : JOB_PATH; *at; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        snprintf(out->path, sizeof out->path, "%.*s/%s", name[0] == '/' ? 0 : length, at,
                 name + (name[0] == '/'));
        if (access(out->path, X_OK) == 0)
            return true;
        at += length;
    }
    return false;
}

/* A job has no privileges, so its runtime needs to be able to mount in a user namespace. Some distributions
 * allow the namespace and forbid the mount. */
static bool works_for_jobs(const char *path)
{
    pid_t child = fork();
    if (child == 0)
        _exit((geteuid() == 0 && setuid(UID_NOBODY) < 0) || access(path, X_OK) < 0 ||
              unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 ||
              mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0);
    int how;
    return child > 0 && waitpid(child, &how, 0) == child && how == 0;
}

int runtime_find(const char *setting, struct runtime_program *out, struct error *err)
{
    *out = (struct runtime_program){0};
    bool any = text_equal(setting, "auto");
    for (size_t i = 0; any && !out->kind && i < LENGTH(programs); i++)
        if (locate(programs[i].name, out) && works_for_jobs(out->path))
            out->kind = programs[i].kind;
    if (any || text_equal(setting, "none"))
        return 0;
    if (!runtime_of_program(setting) || (setting[0] != '/' && strchr(setting, '/')))
        return error_set(err, "'%s' is not auto, none, apptainer, podman or the full path of one of those",
                         setting);
    if (!locate(setting, out))
        return error_set(err, "this host has no program %s", setting);
    if (!works_for_jobs(out->path))
        return error_set(
            err, "jobs could not use %s: every account must be able to run it, and to make user namespaces",
            out->path);
    out->kind = runtime_of_program(setting);
    return 0;
}
