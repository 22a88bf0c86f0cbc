#include "sim/world/volume.h"

#include "common/base/alloc.h"
#include "common/base/arena.h"
#include "common/base/quantity.h"
#include "common/base/vec.h"

static struct sim_volume *own(const struct volume *v)
{
    return (struct sim_volume *)v;
}

static void resize(struct sim_volume *v, struct sim_file *f, size_t size)
{
    v->used += size - f->data.size;
    if (size > f->data.size) {
        size_t more = size - f->data.size;
        memset(buf_extend(&f->data, more), 0, more);
    }
    buf_truncate(&f->data, size);
}

static int remove_one(const struct volume *v, const char *path, struct error *err)
{
    (void)err;
    SCOPED_FREE struct sim_file *f = map_get(&own(v)->files, path);
    map_remove(&own(v)->files, path);
    if (f) {
        own(v)->used -= f->data.size;
        buf_free(&f->data);
    }
    return 0;
}

static int write_part(const struct volume *v, const char *path, uint64_t offset, struct bytes data,
                      struct error *err)
{
    if (*own(v)->disk_full || own(v)->used + data.size > own(v)->size)
        return error_set(err, "cannot write: No space left on device");
    struct sim_file *f = map_get(&own(v)->files, path);
    if (!f) {
        map_put(&own(v)->files, path, f = alloc_array(1, sizeof *f));
        TEXT_COPY(f->path.text, path);
    }
    resize(own(v), f, GREATER(f->data.size, offset + data.size));
    if (data.size)
        memcpy(f->data.data + offset, data.data, data.size);
    f->touched_ms = *own(v)->now_ms;
    return 0;
}

static int sync_one(const struct volume *v, const char *path, struct error *err)
{
    struct sim_file *f = map_get(&own(v)->files, path);
    if (!f)
        return error_set(err, "cannot write: No such file or directory");
    f->synced = f->data.size;
    return 0;
}

static int put(const struct volume *v, const struct volume_file *files, size_t n, bool durable,
               struct error *err)
{
    for (size_t i = 0; i < n; i++)
        if (remove_one(v, files[i].path, err) < 0 ||
            write_part(v, files[i].path, 0, files[i].data, err) < 0 ||
            (durable && sync_one(v, files[i].path, err) < 0))
            return -1;
    return 0;
}

static int64_t read_part(const struct volume *v, const char *path, uint64_t offset, size_t most,
                         struct buf *out, struct error *err)
{
    (void)err;
    const struct sim_file *f = map_get(&own(v)->files, path);
    if (f && offset < f->data.size)
        buf_append(out, f->data.data + offset, LESSER(f->data.size - offset, most));
    return f ? (int64_t)f->data.size : 0;
}

static int64_t touch(const struct volume *v, const char *path, struct error *err)
{
    (void)err;
    struct sim_file *f = map_get(&own(v)->files, path);
    if (f)
        f->touched_ms = *own(v)->now_ms;
    return f ? (int64_t)f->data.size : 0;
}

static int rename_one(const struct volume *v, const char *from, const char *to, struct error *err)
{
    struct sim_file *f = map_get(&own(v)->files, from);
    if (!f)
        return error_set(err, "cannot write: No such file or directory");
    remove_one(v, to, err);
    map_remove(&own(v)->files, from);
    map_put(&own(v)->files, to, f);
    TEXT_COPY(f->path.text, to);
    return 0;
}

static int list(const struct volume *v, const char *folder, volume_visit_fn *visit, void *context,
                struct error *err)
{
    (void)err;
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(vec_free) VEC(struct volume_entry) entries = {0};
    SCOPED(map_free) struct map seen = {0};
    struct volume_path prefix = volume_path_of("%s%s", folder, folder[0] ? "/" : "");
    size_t cursor = 0, skip = strlen(prefix.text);
    for (struct sim_file *f; (f = map_next(&own(v)->files, &cursor));) {
        if (strncmp(f->path.text, prefix.text, skip) != 0)
            continue;
        char *name = arena_copy(&arena, f->path.text + skip, strlen(f->path.text + skip) + 1);
        name[strcspn(name, "/")] = '\0';
        if (!map_get(&seen, name))
            VEC_PUSH(&entries, (struct volume_entry){name, f->data.size, *own(v)->now_ms - f->touched_ms});
        map_put(&seen, name, f);
    }
    VEC_EACH (entry, &entries)
        visit(context, entry);
    return 0;
}

static struct volume_room room(const struct volume *v)
{
    return (struct volume_room){own(v)->size,
                                *own(v)->disk_full ? 0 : less_or_zero(own(v)->size, own(v)->used)};
}

void sim_volume_init(struct sim_volume *v, const int64_t *now_ms, const bool *disk_full)
{
    *v = (struct sim_volume){
        .volume = {put, read_part, touch, remove_one, list, room, write_part, sync_one, rename_one},
        .now_ms = now_ms,
        .disk_full = disk_full,
        .size = 100 * GIB};
}

void sim_volume_power_off(struct sim_volume *v)
{
    size_t cursor = 0;
    for (struct sim_file *f; (f = map_next(&v->files, &cursor));) {
        /* The kernel writes everything out within half a minute. */
        if (*v->now_ms - f->touched_ms < 30 * SECOND_MS && f->synced < f->data.size)
            resize(v, f, (f->synced + f->data.size) / 2);
        f->synced = f->data.size;
    }
}

size_t sim_volume_count(const struct sim_volume *v, const char *part)
{
    size_t cursor = 0, count = 0;
    for (const struct sim_file *f; (f = map_next(&v->files, &cursor));)
        count += strstr(f->path.text, part) != NULL;
    return count;
}

void sim_volume_free(struct sim_volume *v)
{
    size_t cursor = 0;
    for (struct sim_file *f; (f = map_next(&v->files, &cursor));)
        buf_free(&f->data);
    map_free_all(&v->files);
}
