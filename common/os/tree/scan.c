#include "common/os/tree/scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/os/tree/named.h"

typedef VEC(struct scan_node *) node_list;

struct scanning {
    struct scan *scan;
    const struct scan_rules *rules;
    struct walk walk;
    struct buf *stamps; /* If they are being taken. */
    struct error *err;
};

static int compare_stamps(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

/* No program can set the time of a change back. A folder's times only follow what is in it. */
static uint64_t stamp_of(const struct scanning *s, const struct scan_node *n)
{
    bool timed = n->kind != ENTRY_FOLDER;
    uint64_t facts[] = {n->inode,
                        n->kind,
                        n->mode,
                        n->size,
                        timed ? (uint64_t)n->mtime_ns : 0,
                        timed ? (uint64_t)n->ctime_ns : 0};
    return hash_bytes(hash_text(0, buf_text(&s->walk.path)), facts, sizeof facts);
}

static bool is_in(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return !length || (strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/'));
}

static bool is_wanted(struct scanning *s, const struct scan_node *n)
{
    const struct scan_rules *rules = s->rules;
    const char *path = buf_text(&s->walk.path);
    uint64_t stamp = s->stamps || rules->stamps.size ? stamp_of(s, n) : 0;
    if (s->stamps) {
        buf_append(s->stamps, &stamp, sizeof stamp);
        return false;
    }
    if (rules->stamps.size &&
        bsearch(&stamp, rules->stamps.data, rules->stamps.size / sizeof stamp, sizeof stamp, compare_stamps))
        return false;
    return (!rules->within || is_in(path, rules->within)) &&
           (!rules->only.n || patterns_match(rules->only, path, n->kind == ENTRY_FOLDER));
}

static bool is_passed_over(const struct scanning *s, const struct scan_node *n)
{
    const char *path = buf_text(&s->walk.path), *within = s->rules->within;
    return (within && !is_in(path, within) && !is_in(within, path)) ||
           named_excludes(s->rules->exclude, path, walk_local(&s->walk), n->kind == ENTRY_FOLDER);
}

static int read_link(struct scanning *s, struct scan_node *n)
{
    char target[ENTRY_TARGET_MAX + 1];
    ssize_t length = readlinkat(s->walk.descent.fd, n->name, target, ENTRY_TARGET_MAX);
    if (length <= 0)
        return walk_cannot_read(&s->walk, s->err);
    target[length] = '\0';
    n->target = arena_copy(&s->scan->arena, target, (size_t)length + 1);
    return 0;
}

/* An input that cannot be read is found out here, before anything is sent. */
static int check_readable(struct scanning *s, const struct scan_node *n)
{
    if (s->walk.own_files || faccessat(n->origin ? AT_FDCWD : s->walk.descent.fd,
                                       n->origin ? n->origin : n->name, R_OK, AT_EACCESS) == 0)
        return 0;
    return walk_cannot_read(&s->walk, s->err);
}

/* One thing that cannot be kept should not cost a job the rest of its results. */
static int leave_out_or_fail(struct scanning *s)
{
    if (!s->walk.own_files)
        return -1;
    remark(s->rules->remarks, "%s, so it is left out", s->err->text);
    return 0;
}

static int fill_folder(struct scanning *s, struct scan_node *folder, uint32_t depth);

/* Returns 1 if the node that the walk is at belongs in the tree, 0 if not, or -1. */
// NOLINTNEXTLINE(misc-no-recursion): at most TREE_DEPTH_MAX deep
static int visit(struct scanning *s, struct scan_node *n, uint32_t depth)
{
    if (depth >= TREE_DEPTH_MAX) {
        error_format(s->err, "%s is more than %d folders deep", path_show(walk_local(&s->walk)).text,
                     TREE_DEPTH_MAX - 1);
        return leave_out_or_fail(s);
    }
    bool wanted = is_wanted(s, n);
    if (n->kind == ENTRY_FOLDER) {
        if (n->whole && walk_enter(&s->walk, n) < 0) {
            walk_cannot_read(&s->walk, s->err);
            return leave_out_or_fail(s);
        }
        if (fill_folder(s, n, depth + 1) < 0)
            return -1;
        if (n->whole && descent_leave(&s->walk.descent) < 0)
            return walk_cannot_read(&s->walk, s->err);
    }
    if (!wanted && !n->n_children)
        return 0;
    if (n->kind == ENTRY_KIND_COUNT) {
        remark(s->rules->remarks, "%s is a pipe, a socket or a device, so it is left out",
               path_show(walk_local(&s->walk)).text);
        return 0;
    }
    if ((n->kind == ENTRY_LINK && read_link(s, n) < 0) || (n->kind == ENTRY_FILE && check_readable(s, n) < 0))
        return leave_out_or_fail(s);
    return tree_totals_add(&s->scan->totals, n->kind, n->size, s->err) < 0 ? -1 : 1;
}

static struct scan_node *child_named(const struct scan_node *folder, const char *name)
{
    const struct scan_node *key = &(struct scan_node){.name = name};
    struct scan_node **found =
        folder->n_children ? bsearch(&key, folder->children, folder->n_children, sizeof key, scanned_order)
                           : NULL;
    return found ? *found : NULL;
}

/* The user named something that has this name too. If it is what a link here leads to, it takes the link's
 * place. */
static int merge(struct scanning *s, struct scan_node *named, const struct scan_node *found)
{
    struct stat facts;
    if (!named->origin && found->kind == ENTRY_FOLDER) {
        struct scan_node made_up = *named;
        *named = *found;
        named->name = made_up.name;
        named->children = made_up.children;
        named->n_children = made_up.n_children;
        return 0;
    }
    if (fstatat(s->walk.descent.fd, found->name, &facts, 0) < 0 || facts.st_dev != named->device ||
        facts.st_ino != named->inode)
        return named_clash(walk_local(&s->walk), named->origin ? named->origin : named->name,
                           buf_text(&s->walk.path), s->err);
    named->whole |= found->whole;
    return 0;
}

/* The names in the present folder, each ending in a NUL. */
static int list_names(struct scanning *s, struct buf *names)
{
    int fd = openat(s->walk.descent.fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *found; dir && (errno = 0, found = readdir(dir));)
        if (!text_equal(found->d_name, ".") && !text_equal(found->d_name, ".."))
            buf_append(names, found->d_name, strlen(found->d_name) + 1);
    int result = !dir || errno ? walk_cannot_read(&s->walk, s->err) : 0;
    if (dir)
        closedir(dir);
    else if (fd >= 0)
        close(fd);
    return result;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int look_at(struct scanning *s, struct scan_node *folder, const char *name, node_list *kept,
                   uint32_t depth)
{
    struct scan_node found = {.name = name}, *named = child_named(folder, name);
    struct walk_mark mark = walk_to(&s->walk, &found);
    struct stat facts;
    int result = 0;
    if (fstatat(s->walk.descent.fd, name, &facts, AT_SYMLINK_NOFOLLOW) == 0) {
        scanned_describe(&found, &facts);
        found.whole = found.kind == ENTRY_FOLDER;
        if (!is_passed_over(s, &found))
            result = named ? merge(s, named, &found) : visit(s, &found, depth);
    } else if (errno != ENOENT) {
        walk_cannot_read(&s->walk, s->err);
        result = is_passed_over(s, &found) ? 0 : leave_out_or_fail(s);
    }
    if (result > 0) {
        found.name = arena_copy(&s->scan->arena, name, strlen(name) + 1);
        VEC_PUSH(kept, arena_copy(&s->scan->arena, &found, sizeof found));
    }
    walk_back(&s->walk, mark);
    return result;
}

/* Adds what is in a folder to what was named in it. */
// NOLINTNEXTLINE(misc-no-recursion)
static int fill_folder(struct scanning *s, struct scan_node *folder, uint32_t depth)
{
    node_list kept = {0};
    struct buf names = {0};
    int result = folder->whole ? list_names(s, &names) : 0;
    for (size_t at = 0; result >= 0 && at < names.size; at += strlen(names.data + at) + 1)
        result = look_at(s, folder, names.data + at, &kept, depth);
    for (size_t i = 0; result >= 0 && i < folder->n_children; i++) {
        struct walk_mark mark = walk_to(&s->walk, folder->children[i]);
        result = visit(s, folder->children[i], depth);
        VEC_PUSH(&kept, folder->children[i]);
        walk_back(&s->walk, mark);
    }
    VEC_SORT(&kept, scanned_order);
    folder->children = kept.n ? arena_copy(&s->scan->arena, kept.items, kept.n * sizeof *kept.items) : NULL;
    folder->n_children = kept.n;
    VEC_FREE(&kept);
    buf_free(&names);
    return result < 0 ? -1 : 0;
}

static int scan_top(struct scan *scan, const struct scan_rules *rules, struct buf *stamps, struct error *err)
{
    struct scanning s = {
        scan, rules, {.descent.fd = scan->folder, .own_files = scan->own_files}, stamps, err};
    walk_to(&s.walk, scan->top);
    int result = scan->top->whole && walk_enter(&s.walk, scan->top) < 0 ? walk_cannot_read(&s.walk, err)
                                                                        : fill_folder(&s, scan->top, 0);
    walk_end(&s.walk);
    return result;
}

static struct scan_node *node_at(const struct scan *s, const char *path)
{
    struct scan_node *at = s->top;
    char *copy = alloc_string(path);
    for (char *rest = *path ? copy : NULL; at && at->kind != ENTRY_LINK && rest;)
        at = child_named(at, strsep(&rest, "/"));
    free(copy);
    return at;
}

int scan_substitute(struct scan *s, const char *path, const char *copy, struct error *err)
{
    struct scan_node *n = node_at(s, path);
    struct stat facts;
    if (!n || n->kind != ENTRY_FILE || stat(copy, &facts) < 0)
        return error_set(err, "cannot put a clean copy in the place of %s", path_show(path).text);
    s->totals.bytes += (uint64_t)facts.st_size - n->size;
    scanned_describe(n, &facts);
    n->origin = copy;
    return 0;
}

enum entry_kind scan_find(const struct scan *s, const char *path)
{
    const struct scan_node *n = node_at(s, path);
    return n ? n->kind : ENTRY_KIND_COUNT;
}

bool scan_has(const struct scan *s, const char *path, const struct stat *facts)
{
    const struct scan_node *n = node_at(s, path);
    return n && n->device == facts->st_dev && n->inode == facts->st_ino;
}

static bool leads_to_what_is_sent(const struct scan *s, const struct walk *w, const struct scan_node *link)
{
    struct buf joined = {0}, plain = {0};
    buf_printf(&joined, "%s/../%s", buf_text(&w->path), link->target);
    bool sent = link->target[0] != '/' && path_normalize(joined.data, &plain) &&
                scan_find(s, buf_text(&plain)) != ENTRY_KIND_COUNT;
    buf_free(&joined);
    buf_free(&plain);
    return sent;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void remark_on_links(const struct scan *s, struct walk *w, const struct scan_node *n,
                            struct remarks to)
{
    struct walk_mark mark = walk_to(w, n);
    if (n->kind == ENTRY_LINK && !leads_to_what_is_sent(s, w, n))
        remark(to, "%s is sent as a link, without what it points to (%s)", path_show(walk_local(w)).text,
               path_show(n->target).text);
    for (size_t i = 0; i < n->n_children; i++)
        remark_on_links(s, w, n->children[i], to);
    walk_back(w, mark);
}

int scan_inputs(struct scan *s, const struct input *inputs, size_t n, struct patterns exclude,
                struct remarks remarks, struct error *err)
{
    *s = (struct scan){.folder = AT_FDCWD};
    if (named_place(s, inputs, n, exclude, remarks, err) < 0 ||
        scan_top(s, &(struct scan_rules){.exclude = exclude, .remarks = remarks}, NULL, err) < 0)
        return -1;
    struct walk w = {0};
    remark_on_links(s, &w, s->top, remarks);
    walk_end(&w);
    return 0;
}

static int scan_own(struct scan *s, int folder, const struct scan_rules *rules, struct buf *stamps,
                    struct error *err)
{
    const mode_t needed = S_IRUSR | S_IXUSR;
    struct stat facts;
    if (fstat(folder, &facts) == 0 && needed & ~facts.st_mode)
        fchmod(folder, (facts.st_mode & ALLPERMS) | needed);
    *s = (struct scan){.folder = folder, .own_files = true};
    s->top = arena_array(&s->arena, 1, sizeof *s->top);
    *s->top = (struct scan_node){.name = "", .kind = ENTRY_FOLDER, .mode = S_IRWXU, .whole = true};
    return scan_top(s, rules, stamps, err);
}

int scan_folder(struct scan *s, int folder, const struct scan_rules *rules, struct error *err)
{
    return scan_own(s, folder, rules, NULL, err);
}

int scan_stamp(int folder, struct buf *stamps, struct error *err)
{
    struct scan s;
    buf_truncate(stamps, 0);
    int result = scan_own(&s, folder, &(struct scan_rules){0}, stamps, err);
    sort(stamps->data, stamps->size / sizeof(uint64_t), sizeof(uint64_t), compare_stamps);
    scan_free(&s);
    return result;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int check_apart(struct walk *in_a, const struct scan_node *a, struct walk *in_b,
                       const struct scan_node *b, struct error *err)
{
    struct walk_mark mark_a = walk_to(in_a, a), mark_b = walk_to(in_b, b);
    int result = 0;
    if (a->kind != b->kind || (a->inode && b->inode && (a->inode != b->inode || a->device != b->device)))
        result = named_clash(walk_local(in_a), walk_local(in_b), buf_text(&in_a->path), err);
    for (size_t i = 0; result == 0 && i < b->n_children; i++) {
        const struct scan_node *twin = child_named(a, b->children[i]->name);
        if (twin)
            result = check_apart(in_a, twin, in_b, b->children[i], err);
    }
    walk_back(in_a, mark_a);
    walk_back(in_b, mark_b);
    return result;
}

int scan_check_apart(const struct scan *a, const struct scan *b, struct error *err)
{
    struct walk in_a = {0}, in_b = {0};
    int result = a->top && b->top ? check_apart(&in_a, a->top, &in_b, b->top, err) : 0;
    walk_end(&in_a);
    walk_end(&in_b);
    return result;
}

void scan_free(struct scan *s)
{
    arena_free(&s->arena);
    *s = (struct scan){0};
}
