#include "cnagent/probe/cgroup.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cnagent/probe/procfs.h"
#include "common/base/text.h"

static const char *const names[CONTROLLER_COUNT] = {
    [CONTROLLER_CPUSET] = "cpuset",
    [CONTROLLER_CPU] = "cpu",
    [CONTROLLER_CPUACCT] = "cpuacct",
    [CONTROLLER_MEMORY] = "memory",
};

/* `below` is the cgroup's path from the top of the mount. */
static void climb(struct cgroup_chain *chain, const struct cgroup_mount *m, const char *below)
{
    SCOPED_FREE char *rest = alloc_string(below);
    chain->v2 = !m->options;
    for (char *cut = rest; cut;) {
        const char *top = *rest && text_equal(m->root, "/") ? "" : m->root;
        VEC_PUSH(&chain->levels, (struct cgroup_level){alloc_printf("%s%s", top, rest),
                                                       alloc_printf("%s%s", m->point, rest)});
        if ((cut = strrchr(rest, '/')))
            *cut = '\0';
    }
}

static bool leaves_namespace(const char *path)
{
    return cgroup_path_below("/..", path) != NULL;
}

static int locate_self(const mount_table *mounts, const char *controller, const char *membership,
                       struct cgroup_chain *chain, struct error *err)
{
    SCOPED_FREE char *path = mounts_membership(membership, controller);
    const struct cgroup_mount *m = mounts_find(mounts, controller, path);
    const char *below = path ? cgroup_path_below(m->root, path) : "";
    if (below ? leaves_namespace(below) : leaves_namespace(path) || leaves_namespace(m->root))
        return error_set(err, "this process's cgroup %s is not visible under %s", path, m->point);
    /* Some runtimes mount a container's own cgroup, but name it otherwise. */
    climb(chain, m, below ? below : "");
    return 0;
}

static void locate_path(const mount_table *mounts, const char *controller, const char *path,
                        struct cgroup_chain *chain)
{
    const struct cgroup_mount *m = mounts_find(mounts, controller, path);
    const char *below = path && !text_equal(path, "/") ? cgroup_path_below(m->root, path) : "";
    if (below)
        climb(chain, m, below);
}

int cgroup_locate(struct tree *t, const mount_table *mounts, const char *which, struct cgroup *out,
                  struct error *err)
{
    *out = (struct cgroup){0};
    bool self = which && text_equal(which, "self");
    if (self && mounts->n && tree_read(t, "/proc/self", "cgroup", err) <= 0)
        return -1;
    if (which && !self && !(out->path = cgroup_path_clean(mounts, which, err)))
        return -1;
    for (enum controller c = 0; c < CONTROLLER_COUNT; c++) {
        /* A controller that version 1 has not taken belongs to version 2. */
        const char *controller = mounts_find(mounts, names[c], NULL) ? names[c] : NULL;
        if (!mounts_find(mounts, controller, NULL))
            continue;
        if (!self)
            locate_path(mounts, controller, out->path, &out->of[c]);
        else if (locate_self(mounts, controller, buf_text(&t->text), &out->of[c], err) < 0)
            return -1;
    }
    return cgroup_check_exists(t, out, err);
}

void cgroup_free(struct cgroup *c)
{
    for (struct cgroup_chain *chain = c->of; chain < c->of + CONTROLLER_COUNT; chain++) {
        VEC_EACH (level, &chain->levels) {
            free(level->path);
            free(level->folder);
        }
        VEC_FREE(&chain->levels);
    }
    free(c->path);
    c->path = NULL;
}

int cgroup_check_exists(struct tree *t, const struct cgroup *c, struct error *err)
{
    if (!c->path)
        return 0;
    for (const struct cgroup_chain *chain = c->of; chain < c->of + CONTROLLER_COUNT; chain++)
        if (chain->levels.n && tree_has(t, chain->levels.items[0].folder, "."))
            return 0;
    return error_set(err, "there is no cgroup %s", c->path);
}

enum { ANCESTORS_MAX = 256 };

int process_descends_from(struct tree *t, uint32_t pid, const char *program)
{
    struct phrase name = phrase_of("Name:\t%s\n", program);
    uint64_t at = pid;
    for (int i = 0; i < ANCESTORS_MAX; i++) {
        const char *status = tree_text(t, phrase_of("/proc/%" PRIu64, at).text, "status");
        if (strncmp(status, name.text, strlen(name.text)) == 0)
            return 1;
        if (!procfs_keyed(status, "PPid:", &at))
            break;
        if (!at)
            return 0;
    }
    return -1;
}

bool process_is_in_cgroup(struct tree *t, uint32_t pid, const char *path)
{
    const char *line = tree_text(t, phrase_of("/proc/%" PRIu32, pid).text, "cgroup");
    for (; *line; line = procfs_next_line(line)) {
        char own[1024] = "/";
        if (sscanf(line, "%*[^/\n]%1023[^\n]", own) == 1 && cgroup_path_below(path, own))
            return true;
    }
    return false;
}
