#include "snschedd/core/admin/days.h"

#include "common/base/vec.h"
#include "common/wire/wire.h"

#define FOLDER "cpu-use"

static struct volume_path path_of(uint32_t day)
{
    return volume_path_of(FOLDER "/%u", day);
}

enum { DAMAGED = -2 };

/* A day without a file has no rows. */
static int load(const struct volume *v, uint32_t day, struct arena *arena, struct cpu_uses *out,
                struct error *err)
{
    SCOPED(buf_free) struct buf bytes = {0};
    struct record record = {0};
    *out = (struct cpu_uses){0};
    int64_t size = v->read(v, path_of(day).text, 0, SIZE_MAX, &bytes, err);
    if (size <= 0)
        return (int)size;
    if (wire_decode_record(bytes_of(&bytes), arena, &record, err) < 0 || !record.cpu_uses) {
        error_format(err, "%s among the scheduler's files is damaged; restore or remove it",
                     path_of(day).text);
        return DAMAGED;
    }
    *out = *record.cpu_uses;
    return 0;
}

/* A damaged file is begun again, since the hosts go on repeating the days that they send. */
static int merge_day(const struct volume *v, uint32_t day, const struct map *heard, size_t *handled,
                     struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(map_free_all) struct map all = {0};
    struct cpu_uses stored;
    if (load(v, day, &arena, &stored, err) == -1)
        return -1;
    for (size_t i = 0; i < stored.n_rows; i++)
        cpu_use_update(cpu_use_find(&all, &stored.rows[i]), &stored.rows[i]);
    bool changed = false;
    size_t cursor = 0;
    for (const struct cpu_use *row; (row = map_next(heard, &cursor));)
        if (row->day == day && all.n < CPU_USES_MAX)
            changed |= cpu_use_update(cpu_use_find(&all, row), row);
    *handled += all.n;
    if (!changed)
        return 0;
    SCOPED(vec_free) VEC(struct cpu_use) rows = {0};
    cursor = 0;
    for (const struct cpu_use *row; (row = map_next(&all, &cursor));)
        VEC_PUSH(&rows, *row);
    SCOPED(buf_free) struct buf bytes = {0};
    wire_encode_record(&(struct record){.cpu_uses = &(struct cpu_uses){rows.items, rows.n}}, &bytes);
    return v->put(v, &(struct volume_file){path_of(day).text, bytes_of(&bytes)}, 1, true, err);
}

int days_merge(const struct volume *v, const struct map *rows, size_t *handled, struct error *err)
{
    SCOPED(map_free) struct map done = {0};
    size_t cursor = 0;
    *handled = 0;
    for (struct cpu_use *row; (row = map_next(rows, &cursor));) {
        struct volume_path path = path_of(row->day);
        if (!map_get(&done, path.text) && merge_day(v, row->day, rows, handled, err) < 0)
            return -1;
        map_put(&done, path.text, row);
    }
    return 0;
}

int days_sum(const struct volume *v, const struct query *q, struct map *sums, struct error *err)
{
    for (uint32_t day = q->cpu_use.first_day; day <= q->cpu_use.last_day; day++) {
        SCOPED(arena_free) struct arena arena = {0};
        struct cpu_uses stored;
        if (load(v, day, &arena, &stored, err) < 0)
            return -1;
        for (size_t i = 0; i < stored.n_rows; i++) {
            struct cpu_use row = cpu_use_grouped(stored.rows[i], q->cpu_use.by);
            if (row.owner[0] && !q->cpu_use.everyones && !text_equal(owner_site(row.owner), q->user->site))
                TEXT_COPY(row.owner, OTHER_USERS);
            if (!q->host[0] || text_equal(q->host, stored.rows[i].host))
                cpu_use_add(cpu_use_find(sums, &row), &row);
        }
    }
    return 0;
}

struct removal {
    const struct volume *volume;
    uint32_t before;
};

static void remove_if_old(void *context, const struct volume_entry *entry)
{
    const struct removal *r = context;
    uint32_t day;
    struct error ignored;
    if (parse_whole(entry->name, &day, &ignored) == 0 && day < r->before)
        r->volume->remove(r->volume, path_of(day).text, &ignored);
}

void days_remove_before(const struct volume *v, uint32_t day)
{
    v->list(v, FOLDER, remove_if_old, &(struct removal){v, day}, &(struct error){""});
}
