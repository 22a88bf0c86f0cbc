#include "common/model/tree.h"

#include "common/base/quantity.h"

static bool has_byte(struct bytes b, char byte)
{
    return b.size && memchr(b.data, byte, b.size);
}

static bool is_dots(const uint8_t *name, size_t size, size_t dots)
{
    return size == dots && memcmp(name, "..", dots) == 0;
}

int tree_entry_check(const struct tree_entry *e, struct error *err)
{
    struct bytes name = e->name;
    if (!name.size || has_byte(name, '/') || has_byte(name, '\0') || is_dots(name.data, name.size, 1) ||
        is_dots(name.data, name.size, 2))
        return error_set(err, "a name is empty, is '.' or '..', or has a slash or a NUL");
    if (e->kind != ENTRY_FILE && e->size)
        return error_set(err, "only a file has a size");
    if ((e->kind == ENTRY_LINK) != (e->target.size > 0) || has_byte(e->target, '\0'))
        return error_set(err, "a link needs a target without a NUL, and nothing else has one");
    return 0;
}

/* After a name, which may be a link itself, there is no telling where ".." leads. */
bool tree_entry_leads_out(const struct tree_entry *e)
{
    const uint8_t *target = e->target.data;
    uint32_t may_rise = e->depth;
    if (e->target.size && target[0] == '/')
        return true;
    for (size_t start = 0, end; start < e->target.size; start = end + 1) {
        for (end = start; end < e->target.size && target[end] != '/';)
            end++;
        if (is_dots(target + start, end - start, 2)) {
            if (!may_rise)
                return true;
            may_rise--;
        } else if (end > start && !is_dots(target + start, end - start, 1)) {
            may_rise = 0;
        }
    }
    return false;
}

int tree_totals_add(struct tree_totals *t, enum entry_kind kind, uint64_t size, struct error *err)
{
    if (t->files + t->folders >= TREE_ENTRIES_MAX)
        return error_set(err, "there are more than %d files and folders, which is the limit",
                         TREE_ENTRIES_MAX);
    if (size > TREE_BYTES_MAX - t->bytes)
        return error_set(err, "the files come to more than %s, which is the limit",
                         format_bytes(TREE_BYTES_MAX).text);
    if (kind == ENTRY_FOLDER)
        t->folders++;
    else
        t->files++;
    t->bytes += size;
    return 0;
}
