#include "cnagent/probe/mounts.h"

#include <limits.h>
#include <string.h>

#include "common/base/buf.h"
#include "common/base/text.h"

/* The kernel writes a space, a tab, a newline and a backslash as \ooo. */
static char *unescape(const char *from)
{
    char *copy = alloc_string(from), *to = copy;
    while (*from) {
        bool escape = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(escape ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        from += escape ? 4 : 1;
    }
    *to = '\0';
    return copy;
}

static void free_mount(struct cgroup_mount *m)
{
    free(m->point);
    free(m->root);
    free(m->options);
}

/* ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
static void add_mount(mount_table *mounts, char *line)
{
    char *tail = strstr(line, " - "), *field[5];
    if (!tail)
        return;
    *tail = '\0';
    tail += 3;
    for (size_t i = 0; i < LENGTH(field); i++)
        field[i] = strsep(&line, " ");
    const char *type = strsep(&tail, " "), *options = tail ? strrchr(tail, ' ') : NULL;
    bool v2 = text_equal(type, "cgroup2");
    if (!field[3] || !field[4] || !options || (!v2 && !text_equal(type, "cgroup")))
        return;
    struct cgroup_mount m = {unescape(field[4]), unescape(field[3]), v2 ? NULL : alloc_string(options + 1)};
    VEC_EACH (old, mounts) {
        if (text_equal(old->point, m.point)) {
            free_mount(old);
            *old = m;
            return;
        }
    }
    VEC_PUSH(mounts, m);
}

mount_table mounts_parse(const char *mountinfo)
{
    mount_table mounts = {0};
    SCOPED_FREE char *copy = alloc_string(mountinfo);
    for (char *rest = copy; rest;)
        add_mount(&mounts, strsep(&rest, "\n"));
    return mounts;
}

void mounts_free(mount_table *mounts)
{
    VEC_EACH (m, mounts)
        free_mount(m);
    VEC_FREE(mounts);
}

/* Whole words only: "cpu" is not in "cpuset,cpuacct". */
static bool lists(const char *list, const char *word)
{
    for (const char *at = list; (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ',') && strchr(",", at[strlen(word)]))
            return true;
    return false;
}

const struct cgroup_mount *mounts_find(const mount_table *mounts, const char *controller, const char *path)
{
    const struct cgroup_mount *best = NULL;
    bool best_shows = false;
    for (size_t i = 0; i < mounts->n; i++) {
        const struct cgroup_mount *m = &mounts->items[i];
        if (controller ? !m->options || !lists(m->options, controller) : m->options != NULL)
            continue;
        bool shows = !path || cgroup_path_below(m->root, path);
        if (!best || shows > best_shows || (shows == best_shows && strlen(m->root) < strlen(best->root))) {
            best = m;
            best_shows = shows;
        }
    }
    return best;
}

char *mounts_membership(const char *text, const char *controller)
{
    char *found = NULL, *copy = alloc_string(text);
    for (char *rest = copy; rest && !found;) {
        char *path = strsep(&rest, "\n");
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":"); /* The path may hold more colons. */
        if (path && *path == '/' && (controller ? lists(controllers, controller) : !*controllers))
            found = alloc_string(path);
    }
    free(copy);
    return found;
}

const char *cgroup_path_below(const char *outer, const char *path)
{
    if (text_equal(outer, path))
        return "";
    size_t length = text_equal(outer, "/") ? 0 : strlen(outer);
    return strncmp(outer, path, length) == 0 && path[length] == '/' ? path + length : NULL;
}

static int append_parts(struct buf *out, const char *path, struct error *err)
{
    for (const char *at = path; *(at += strspn(at, "/"));) {
        size_t length = strcspn(at, "/");
        if (length == 2 && strncmp(at, "..", 2) == 0)
            return error_set(err, "a cgroup's path cannot hold '..'");
        if (length != 1 || *at != '.')
            buf_printf(out, "/%.*s", (int)length, at);
        at += length;
    }
    return 0;
}

char *cgroup_path_clean(const mount_table *mounts, const char *path, struct error *err)
{
    SCOPED(buf_free) struct buf typed = {0}, out = {0};
    if (*path != '/' || strlen(path) >= PATH_MAX / 2 || !text_is_plain(path)) {
        error_format(err, "a cgroup's path is plain text that starts with '/', such as /batch.slice");
        return NULL;
    }
    if (append_parts(&typed, path, err) < 0)
        return NULL;
    const struct cgroup_mount *under = NULL;
    const char *rest = buf_text(&typed);
    for (size_t i = 0; i < mounts->n; i++) {
        const struct cgroup_mount *m = &mounts->items[i];
        const char *below = cgroup_path_below(m->point, buf_text(&typed));
        if (below && (!under || strlen(m->point) > strlen(under->point))) {
            under = m;
            rest = below;
        }
    }
    if ((under && append_parts(&out, under->root, err) < 0) || append_parts(&out, rest, err) < 0)
        return NULL;
    return alloc_string(out.size ? out.data : "/");
}
