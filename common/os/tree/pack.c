#include "common/os/tree/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/os/mode.h"
#include "common/os/tree/node.h"
#include "common/tree/writer.h"

struct packing {
    struct tree_writer *writer;
    struct pack_memo *memo; /* It may be NULL. */
    struct walk walk;
    const struct scan_node *file; /* The one being read. */
    int fd;
};

static int changed(const struct packing *p, struct error *err)
{
    return error_set(err, "%s changed while it was being read; try again when nothing writes to it",
                     path_show(walk_local(&p->walk)).text);
}

static bool is_locked(const struct packing *p)
{
    return p->walk.own_files && !(p->file->mode & S_IRUSR) && geteuid() != 0;
}

/* It is compared with the scan, so the files of a tree also fit each other. Unlocking counts as a change. */
static int check_unchanged(const struct packing *p, struct error *err)
{
    const struct scan_node *then = p->file;
    struct scan_node now = {0};
    struct stat facts;
    if (fstat(p->fd, &facts) < 0)
        return walk_cannot_read(&p->walk, err);
    scanned_describe(&now, &facts);
    bool same = now.kind == ENTRY_FILE && now.inode == then->inode && now.size == then->size &&
                now.mtime_ns == then->mtime_ns && (now.ctime_ns == then->ctime_ns || is_locked(p));
    return same ? 0 : changed(p, err);
}

static int read_piece(void *context, void *into, size_t size, struct error *err)
{
    const struct packing *p = context;
    for (size_t done = 0; done < size;) {
        ssize_t got = read(p->fd, (char *)into + done, size - done);
        if (got == 0)
            return changed(p, err);
        if (got < 0 && errno != EINTR)
            return walk_cannot_read(&p->walk, err);
        done += (size_t)GREATER(got, 0);
    }
    return check_unchanged(p, err);
}

/* What has become a FIFO since the scan must not block. */
static int open_file(const struct packing *p)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, folder = p->walk.descent.fd;
    const struct scan_node *n = p->file;
    if (n->origin)
        return open(n->origin, flags);
    bool unlocked = is_locked(p) && mode_set(folder, n->name, n->mode | S_IRUSR) == 0;
    int fd = openat(folder, n->name, flags | O_NOFOLLOW);
    if (unlocked && fd >= 0)
        fchmod(fd, n->mode);
    return fd;
}

/* The files of /proc all claim to be empty. */
static int check_empty(const struct packing *p, struct error *err)
{
    char byte;
    if (check_unchanged(p, err) < 0)
        return -1;
    return read(p->fd, &byte, 1) > 0 ? changed(p, err) : 0;
}

static ref_list *remembered_blobs(struct pack_memo *memo, const struct scan_node *n)
{
    if (!memo || n->size < BLOB_MAX)
        return NULL;
    struct phrase key = phrase_of("%ju %ju %" PRIu64 " %" PRId64 " %" PRId64, (uintmax_t)n->device,
                                  (uintmax_t)n->inode, n->size, n->mtime_ns, n->ctime_ns);
    ref_list *blobs = map_get(&memo->blobs, key.text);
    if (blobs)
        memo->spared_bytes += n->size;
    else
        map_put(&memo->blobs, key.text, blobs = alloc_array(1, sizeof *blobs));
    return blobs;
}

void pack_memo_free(struct pack_memo *memo)
{
    ref_list *blobs;
    for (size_t cursor = 0; (blobs = map_next(&memo->blobs, &cursor));)
        VEC_FREE(blobs);
    map_free_all(&memo->blobs);
}

static int pack_file(struct packing *p, const struct scan_node *n, const struct tree_entry *e,
                     struct error *err)
{
    p->file = n;
    p->fd = open_file(p);
    if (p->fd < 0)
        return errno == ENOENT || errno == ELOOP ? changed(p, err) : walk_cannot_read(&p->walk, err);
    int result = !n->size && check_empty(p, err) < 0
                     ? -1
                     : tree_writer_add_large(p->writer, e, read_piece, p, remembered_blobs(p->memo, n), err);
    close(p->fd);
    return result;
}

static struct bytes bytes_of_text(const char *text)
{
    return (struct bytes){(const uint8_t *)text, text ? strlen(text) : 0};
}

// NOLINTNEXTLINE(misc-no-recursion): at most TREE_DEPTH_MAX deep
static int pack_folder(struct packing *p, const struct scan_node *folder, uint32_t depth, struct error *err)
{
    bool enters = folder->whole && folder->n_children;
    if (enters && walk_enter(&p->walk, folder) < 0)
        return walk_cannot_read(&p->walk, err);
    for (size_t i = 0; i < folder->n_children; i++) {
        const struct scan_node *n = folder->children[i];
        struct walk_mark mark = walk_to(&p->walk, n);
        struct tree_entry e = {.name = bytes_of_text(n->name),
                               .depth = depth,
                               .kind = n->kind,
                               .mode = n->mode & ACCESSPERMS,
                               .mtime_ns = n->mtime_ns,
                               .size = n->size,
                               .target = bytes_of_text(n->target)};
        if (e.name.size > ENTRY_NAME_MAX)
            return error_set(err, "the name of %s is longer than %d bytes",
                             path_show(walk_local(&p->walk)).text, ENTRY_NAME_MAX);
        if ((n->kind == ENTRY_FILE ? pack_file(p, n, &e, err)
                                   : tree_writer_add(p->writer, &e, NULL, NULL, err)) < 0 ||
            pack_folder(p, n, depth + 1, err) < 0)
            return -1;
        walk_back(&p->walk, mark);
    }
    return enters && descent_leave(&p->walk.descent) < 0 ? walk_cannot_read(&p->walk, err) : 0;
}

static int pack_scan(const struct scan *s, struct pack_memo *memo, struct blob_sink sink,
                     struct blob_ref *root, struct tree_totals *totals, struct error *err)
{
    struct packing p = {.writer = tree_writer_create(sink, s->own_files),
                        .memo = memo,
                        .walk = {.descent.fd = s->folder, .own_files = s->own_files}};
    int result = 0;
    if (s->top) {
        walk_to(&p.walk, s->top);
        result = pack_folder(&p, s->top, 0, err);
    }
    if (result == 0)
        result = tree_writer_finish(p.writer, root, totals, err);
    walk_end(&p.walk);
    tree_writer_destroy(p.writer);
    return result;
}

int tree_pack(const struct scan *s, struct blob_sink sink, struct blob_ref *root, struct tree_totals *totals,
              struct error *err)
{
    return pack_scan(s, NULL, sink, root, totals, err);
}

int tree_pack_again(const struct scan *s, struct pack_memo *memo, struct blob_sink sink,
                    struct blob_ref *root, struct error *err)
{
    return pack_scan(s, memo, sink, root, NULL, err);
}
