#include "common/os/tree/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/quantity.h"
#include "common/os/tree/descent.h"
#include "common/os/tree/draft.h"

#define RESUMED_BYTES_MIN (16 * MIB)

struct unpacking {
    const struct unpack_rules *rules;
    struct unpack_counts *counts;
    struct tree_reader *reader;
    struct tree_item item;
    struct descent descent;
    struct error *err;
};

static struct shown_path show(const struct unpacking *u)
{
    char *whole = alloc_printf("%s%s", u->rules->shown_as ? u->rules->shown_as : "", u->item.path);
    struct shown_path shown = path_show(whole);
    free(whole);
    return shown;
}

static int cannot_write(const struct unpacking *u)
{
    const char *cause = strerror(errno);
    return error_set(u->err, "cannot write %s: %s", show(u).text, cause);
}

static void advance(const struct unpacking *u, uint64_t bytes)
{
    if (u->rules->advance)
        u->rules->advance(u->rules->remarks.context, bytes);
}

static bool may_replace(const struct unpacking *u)
{
    return !u->rules->careful || u->rules->force ||
           patterns_match(u->rules->replace, u->item.path, u->item.entry.kind == ENTRY_FOLDER);
}

static int keep_local(struct unpacking *u, const char *reason)
{
    u->counts->kept++;
    remark(u->rules->remarks, "%s was not fetched, because %s", show(u).text, reason);
    advance(u, u->item.entry.size);
    return 0;
}

static int fill(struct unpacking *u, struct draft *d)
{
    for (;;) {
        struct blob_ref ref;
        struct bytes piece;
        int next = d->written < d->found_size ? tree_reader_peek(u->reader, &ref, u->err) : 0;
        if (next > 0 && draft_has(d, &ref)) {
            tree_reader_skip(u->reader, ref.size);
            advance(u, ref.size);
            continue;
        }
        if (next < 0 || (next = tree_reader_read(u->reader, &piece, u->err)) <= 0)
            return next < 0 ? error_wrap(u->err, "%s", show(u).text) : 0;
        if (draft_write(d, piece) < 0)
            return cannot_write(u);
        advance(u, piece.size);
    }
}

static int write_file(struct unpacking *u)
{
    struct draft d;
    if (draft_open(&d, u->descent.fd, u->item.name, u->rules->careful) < 0)
        return cannot_write(u);
    if (fill(u, &d) == 0)
        return draft_finish(&d, &u->item.entry) < 0 ? cannot_write(u) : 0;
    draft_abandon(&d,
                  u->rules->cut && *u->rules->cut && GREATER(d.written, d.found_size) >= RESUMED_BYTES_MIN);
    return -1;
}

static int write_link(struct unpacking *u)
{
    struct phrase draft = draft_own_name();
    int folder = u->descent.fd;
    if (symlinkat(u->item.target, folder, draft.text) < 0)
        return cannot_write(u);
    set_mtime(folder, draft.text, u->item.entry.mtime_ns);
    if (renameat(folder, draft.text, folder, u->item.name) == 0)
        return 0;
    cannot_write(u);
    unlinkat(folder, draft.text, 0);
    return -1;
}

static bool has_same_content(const struct unpacking *u)
{
    int fd = openat(u->descent.fd, u->item.name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    uint8_t piece[64 << 10];
    struct hasher h = {0};
    for (ssize_t got; (got = read(fd, piece, sizeof piece)) > 0;)
        hasher_add(&h, (struct bytes){piece, (size_t)got});
    close(fd);
    struct hash found = hasher_finish(&h);
    return hash_equal(&found, &u->item.entry.sha256);
}

static bool is_same(const struct unpacking *u, const struct stat *local)
{
    const struct tree_entry *e = &u->item.entry;
    char target[ENTRY_TARGET_MAX + 1];
    if (e->kind == ENTRY_LINK)
        return readlinkat(u->descent.fd, u->item.name, target, sizeof target) == (ssize_t)e->target.size &&
               memcmp(target, e->target.data, e->target.size) == 0;
    /* What the user asked to replace gets its new time too, or `make` would take it for stale. */
    bool looks_new = time_to_ns(local->st_mtim) == e->mtime_ns && (local->st_mode & ALLPERMS) == e->mode;
    return S_ISREG(local->st_mode) && (uint64_t)local->st_size == e->size && (looks_new || !may_replace(u)) &&
           has_same_content(u);
}

static int unpack_file_or_link(struct unpacking *u)
{
    const struct tree_entry *e = &u->item.entry;
    struct stat local;
    if (u->rules->careful && e->kind == ENTRY_LINK && tree_entry_leads_out(e)) {
        u->counts->links_out++;
        remark(u->rules->remarks,
               "%s was not made, because it is a link to %s, which may be outside the folder", show(u).text,
               path_show(u->item.target).text);
        return 0;
    }
    if (u->rules->careful && fstatat(u->descent.fd, u->item.name, &local, AT_SYMLINK_NOFOLLOW) == 0) {
        if (is_same(u, &local)) {
            u->counts->same++;
            advance(u, e->size);
            return 0;
        }
        if (S_ISDIR(local.st_mode))
            return keep_local(u, "a folder here has that name");
        if (!may_replace(u))
            return keep_local(u, "the file here differs");
    }
    if ((e->kind == ENTRY_LINK ? write_link(u) : write_file(u)) < 0)
        return -1;
    u->counts->written++;
    u->counts->bytes += e->size;
    return 0;
}

/* If it is not entered, all that is in it is passed over. */
static int unpack_folder(struct unpacking *u)
{
    const struct tree_entry *e = &u->item.entry;
    const char *name = u->item.name;
    int parent = u->descent.fd;
    struct stat local;
    if (mkdirat(parent, name, S_IRWXU) < 0) {
        if (errno != EEXIST || fstatat(parent, name, &local, AT_SYMLINK_NOFOLLOW) < 0)
            return cannot_write(u);
        if (S_ISDIR(local.st_mode))
            return descent_enter(&u->descent, name, local.st_mode, may_replace(u) ? S_IRWXU : 0) < 0
                       ? cannot_write(u)
                       : 0;
        /* Someone who links a folder to another disk does not mean --out to undo that. */
        if (S_ISLNK(local.st_mode) && u->rules->careful && !u->rules->force)
            return keep_local(u, "it is a link here, and nothing is written through a link");
        if (!may_replace(u))
            return keep_local(u, "a file here has that name");
        if (unlinkat(parent, name, 0) < 0 || mkdirat(parent, name, S_IRWXU) < 0)
            return cannot_write(u);
    }
    if (descent_enter(&u->descent, name, 0, 0) < 0)
        return cannot_write(u);
    struct level *level = descent_level(&u->descent);
    level->mode = (int)e->mode;
    level->sets_time = true;
    level->mtime_ns = e->mtime_ns;
    return 0;
}

static int unpack_items(struct unpacking *u)
{
    int next;
    while ((next = tree_reader_next(u->reader, &u->item, u->err)) > 0) {
        const struct tree_entry *e = &u->item.entry;
        while (u->descent.levels.n > e->depth)
            if (descent_leave(&u->descent) < 0)
                return cannot_write(u);
        if (u->descent.levels.n < e->depth)
            advance(u, e->size);
        else if ((e->kind == ENTRY_FOLDER ? unpack_folder(u) : unpack_file_or_link(u)) < 0)
            return -1;
    }
    return next;
}

static int check_size(const struct unpacking *u)
{
    uint64_t bytes = tree_reader_totals(u->reader).bytes, most = u->rules->most_bytes;
    if (most && bytes > most)
        return error_set(u->err, "the files take %s, and there is room for %s", format_bytes(bytes).text,
                         format_bytes(most).text);
    return 0;
}

int tree_unpack(const struct blob_ref *root, struct blob_source source, int folder,
                const struct unpack_rules *rules, struct unpack_counts *counts, struct error *err)
{
    struct unpack_counts ignored = {0};
    struct unpacking u = {.rules = rules,
                          .counts = counts ? counts : &ignored,
                          .reader = tree_reader_open(root, source, err),
                          .descent.fd = folder,
                          .err = err};
    int result =
        !u.reader || check_size(&u) < 0 || tree_reader_check(u.reader, err) < 0 ? -1 : unpack_items(&u);
    /* A folder that is not whole stays open to the next try. */
    VEC_EACH (level, &u.descent.levels)
        if (result < 0 && level->sets_time)
            level->mode |= S_IRWXU;
    descent_end(&u.descent);
    tree_reader_close(u.reader);
    return result;
}
