#include "common/os/tree/named.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/map.h"

struct placed {
    struct scan_node *node;
    VEC(struct scan_node *) children;
};

struct placing {
    struct scan *scan;
    struct map by_path; /* Of struct placed. */
};

int scanned_order(const void *a, const void *b)
{
    return strcmp((*(struct scan_node *const *)a)->name, (*(struct scan_node *const *)b)->name);
}

int named_clash(const char *one, const char *other, const char *path, struct error *err)
{
    return error_set(err,
                     "%s and %s would both arrive as %s; rename one, or send a link to it under another name",
                     path_show(one).text, path_show(other).text, path_show(path).text);
}

static bool starts_outside(struct bytes path)
{
    return path.size && (path.data[0] == '/' || (path.size > 2 && memcmp(path.data, "../", 3) == 0));
}

/* For an input from elsewhere, people also write the pattern as they wrote the input. */
bool named_excludes(struct patterns exclude, const char *path, const char *local, bool is_folder)
{
    if (patterns_match(exclude, path, is_folder))
        return true;
    for (size_t i = 0; i < exclude.n; i++)
        if (starts_outside(exclude.items[i]) && exclude.items[i].data[0] == (uint8_t)local[0] &&
            patterns_match((struct patterns){&exclude.items[i], 1}, local, is_folder))
            return true;
    return false;
}

static const char *keep(struct scan *s, const char *text)
{
    return text ? arena_copy(&s->arena, text, strlen(text) + 1) : NULL;
}

/* `found` lends its origin. */
static struct placed *place(struct placing *p, struct placed *parent, const char *path,
                            const struct scan_node *found, struct error *err)
{
    struct placed *at = map_get(&p->by_path, path);
    if (!at) {
        const char *slash = strrchr(path, '/');
        at = alloc_array(1, sizeof *at);
        at->node = arena_array(&p->scan->arena, 1, sizeof *at->node);
        *at->node = (struct scan_node){.name = keep(p->scan, slash ? slash + 1 : path), .kind = found->kind};
        map_put(&p->by_path, path, at);
        if (parent)
            VEC_PUSH(&parent->children, at->node);
    }
    struct scan_node *n = at->node;
    bool differs = n->origin && found->origin && (n->device != found->device || n->inode != found->inode);
    if (differs || n->kind != found->kind) {
        named_clash(n->origin ? n->origin : path, found->origin ? found->origin : path, path, err);
        return NULL;
    }
    if (!n->origin) {
        const char *name = n->name;
        *n = *found;
        n->name = name;
        n->origin = keep(p->scan, found->origin);
    }
    n->whole |= found->whole;
    return at;
}

/* The folders on the way to a relative path are those of the same names here. */
static struct placed *place_folders(struct placing *p, char *path, bool are_local, struct error *err)
{
    struct placed *at = map_get(&p->by_path, "");
    for (char *slash = path; at && (slash = strchr(slash, '/')); *slash++ = '/') {
        struct scan_node folder = {.kind = ENTRY_FOLDER, .mode = 0755};
        struct stat facts;
        *slash = '\0';
        if (are_local && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
            scanned_describe(&folder, &facts);
            folder.origin = path;
        }
        at = place(p, at, path, &folder, err);
    }
    return at;
}

static int take_last_name(const char *path, struct buf *as, struct error *err)
{
    const char *slash = strrchr(buf_text(as), '/');
    size_t length = strlen(path);
    while (length && (path[length - 1] == '/' || path[length - 1] == '.'))
        length--;
    if (as->size && !strstr(path + length, "..")) {
        buf_drop_front(as, slash ? (size_t)(slash + 1 - as->data) : 0);
        return 0;
    }
    /* It ends in "..", so only the filesystem knows its name. */
    char *real = realpath(path, NULL);
    buf_truncate(as, 0);
    buf_printf(as, "%s", real ? strrchr(real, '/') + 1 : "");
    free(real);
    return as->size ? 0 : error_set(err, "%s has no name to arrive under", path_show(path).text);
}

static int place_input(struct placing *p, const struct input *in, struct buf *as, struct patterns exclude,
                       struct remarks remarks, struct error *err)
{
    struct scan_node found = {.origin = in->path};
    struct stat facts;
    if (stat(in->path, &facts) < 0) {
        const char *cause = strerror(errno);
        return error_set(err, "cannot read %s: %s", *in->path ? path_show(in->path).text : "''", cause);
    }
    scanned_describe(&found, &facts);
    found.whole = found.kind == ENTRY_FOLDER;
    if (found.kind == ENTRY_KIND_COUNT)
        return error_set(err,
                         "%s is a pipe, a socket or a device, which cannot be sent; save it as a file first",
                         path_show(in->path).text);
    bool relative = path_normalize(in->as ? in->as : in->path, as);
    if (!relative && take_last_name(in->as ? in->as : in->path, as, err) < 0)
        return -1;
    if (!as->size && !found.whole)
        return error_set(err, "%s has no name to arrive under", path_show(in->path).text);
    if (!in->always && as->size && named_excludes(exclude, as->data, in->path, found.whole)) {
        remark(remarks, "%s is not sent, because --exclude matches it", path_show(in->path).text);
        return 0;
    }
    buf_extend(as, 0);
    struct placed *parent = place_folders(p, as->data, relative && !in->as, err);
    return parent && place(p, parent, as->data, &found, err) ? 0 : -1;
}

int named_place(struct scan *s, const struct input *inputs, size_t n, struct patterns exclude,
                struct remarks remarks, struct error *err)
{
    struct placing p = {.scan = s};
    struct buf as = {0};
    struct placed *at = place(&p, NULL, "", &(struct scan_node){.kind = ENTRY_FOLDER}, err);
    int result = at ? 0 : -1;
    s->top = at ? at->node : NULL;
    for (size_t i = 0; result == 0 && i < n; i++)
        result = place_input(&p, &inputs[i], &as, exclude, remarks, err);
    for (size_t cursor = 0; (at = map_next(&p.by_path, &cursor));) {
        VEC_SORT(&at->children, scanned_order);
        at->node->n_children = at->children.n;
        if (at->children.n)
            at->node->children =
                arena_copy(&s->arena, at->children.items, at->children.n * sizeof *at->children.items);
        VEC_FREE(&at->children);
    }
    map_free_all(&p.by_path);
    buf_free(&as);
    return result;
}
