#include "cnagent/probe/tree.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <time.h>

#include "cnagent/probe/procfs.h"
#include "common/base/quantity.h"
#include "common/os/file.h"

/* mountinfo on a host with many containers runs to megabytes. */
#define FILE_MAX_BYTES (64 * MIB)

void tree_set_root(struct tree *t, const char *root)
{
    TEXT_COPY(t->root, root && !text_equal(root, "/") ? root : "");
}

void tree_free(struct tree *t)
{
    buf_free(&t->path);
    buf_free(&t->text);
}

static const char *locate(struct tree *t, const char *folder, const char *name)
{
    buf_truncate(&t->path, 0);
    buf_printf(&t->path, "%s%s/%s", t->root, folder, name);
    return buf_text(&t->path);
}

int tree_read(struct tree *t, const char *folder, const char *name, struct error *err)
{
    if (file_read(locate(t, folder, name), FILE_MAX_BYTES, &t->text, err) == 0)
        return 1;
    /* ENODEV is a cgroup that was removed between open() and read(). */
    return errno == ENOENT || errno == ENOTDIR || errno == ENODEV ? 0 : -1;
}

int tree_number(struct tree *t, const char *folder, const char *name, uint64_t *out, struct error *err)
{
    int found = tree_read(t, folder, name, err);
    if (found <= 0)
        return found;
    const char *at = buf_text(&t->text);
    if (strncmp(at, "max", 3) == 0 || strncmp(at, "-1", 2) == 0)
        *out = UINT64_MAX;
    else if (!procfs_number(&at, out))
        return error_set(err, "%s: it does not start with a number", buf_text(&t->path));
    return 1;
}

bool tree_has(struct tree *t, const char *folder, const char *name)
{
    return file_exists(locate(t, folder, name));
}

const char *tree_text(struct tree *t, const char *folder, const char *name)
{
    struct error ignored;
    return tree_read(t, folder, name, &ignored) > 0 ? buf_text(&t->text) : "";
}

struct tree_matches tree_match(struct tree *t, const char *pattern)
{
    buf_truncate(&t->path, 0);
    for (const char *c = t->root; *c; c++)
        buf_printf(&t->path, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    buf_printf(&t->path, "%s", pattern);
    struct tree_matches m = {0};
    glob_t found = {0};
    glob(buf_text(&t->path), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        VEC_PUSH(&m, alloc_string(found.gl_pathv[i] + strlen(t->root)));
    globfree(&found);
    return m;
}

void tree_matches_free(struct tree_matches *m)
{
    VEC_EACH (path, m)
        free(*path);
    VEC_FREE(m);
}

double monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int tree_clock(struct tree *t, double *now_s, struct error *err)
{
    *now_s = monotonic_s();
    if (!*t->root)
        return 0;
    if (tree_read(t, "/proc", "uptime", err) <= 0)
        return -1;
    return procfs_uptime(buf_text(&t->text), now_s, err) < 0 ? tree_blame(t, err) : 0;
}
