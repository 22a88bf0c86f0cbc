#include "common/os/tree/node.h"

#include <errno.h>

#include "common/tree/path.h"

void scanned_describe(struct scan_node *n, const struct stat *facts)
{
    n->kind = S_ISREG(facts->st_mode)   ? ENTRY_FILE
              : S_ISDIR(facts->st_mode) ? ENTRY_FOLDER
              : S_ISLNK(facts->st_mode) ? ENTRY_LINK
                                        : ENTRY_KIND_COUNT;
    n->mode = (uint16_t)(facts->st_mode & ALLPERMS);
    n->size = n->kind == ENTRY_FILE ? (uint64_t)facts->st_size : 0;
    n->mtime_ns = time_to_ns(facts->st_mtim);
    n->ctime_ns = time_to_ns(facts->st_ctim);
    n->device = facts->st_dev;
    n->inode = facts->st_ino;
}

static void add_name(struct buf *path, size_t start, const char *name)
{
    if (path->size > start && path->data[path->size - 1] != '/')
        buf_append(path, "/", 1);
    buf_append(path, name, strlen(name));
}

struct walk_mark walk_to(struct walk *w, const struct scan_node *n)
{
    struct walk_mark mark = {w->path.size, w->local.size, w->local_start};
    if (n->origin)
        w->local_start = w->local.size;
    add_name(&w->path, 0, n->name);
    add_name(&w->local, w->local_start, n->origin ? n->origin : n->name);
    return mark;
}

void walk_back(struct walk *w, struct walk_mark mark)
{
    buf_truncate(&w->path, mark.path);
    buf_truncate(&w->local, mark.local);
    w->local_start = mark.local_start;
}

const char *walk_local(const struct walk *w)
{
    return w->local.size > w->local_start ? w->local.data + w->local_start : ".";
}

int walk_enter(struct walk *w, const struct scan_node *folder)
{
    if (folder->origin)
        return descent_jump(&w->descent, folder->origin);
    return descent_enter(&w->descent, *folder->name ? folder->name : ".", folder->mode,
                         w->own_files ? S_IRUSR | S_IXUSR : 0);
}

int walk_cannot_read(const struct walk *w, struct error *err)
{
    const char *cause = strerror(errno);
    return error_set(err, "cannot read %s: %s", path_show(walk_local(w)).text, cause);
}

void walk_end(struct walk *w)
{
    descent_end(&w->descent);
    buf_free(&w->path);
    buf_free(&w->local);
}
