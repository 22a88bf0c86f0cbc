#include "common/wire/journal.h"

#include <string.h>

#include "common/wire/wire.h"

static void write_free(struct write *w)
{
    free(w->key);
    buf_free(&w->value);
    free(w);
}

static struct write *write_to(struct journal *j, const char *key)
{
    struct write *w = map_get(&j->waiting, key);
    if (!w) {
        w = alloc_array(1, sizeof *w);
        w->key = alloc_string(key);
        map_put(&j->waiting, key, w);
    }
    buf_truncate(&w->value, 0);
    return w;
}

uint64_t journal_put(struct journal *j, const char *key, const struct record *record)
{
    struct write *w = write_to(j, key);
    w->erase = false;
    wire_encode_record(record, &w->value);
    return j->taken + 1;
}

uint64_t journal_put_encoded(struct journal *j, const char *key, struct bytes record)
{
    struct write *w = write_to(j, key);
    w->erase = false;
    buf_append(&w->value, record.data, record.size);
    return j->taken + 1;
}

uint64_t journal_erase(struct journal *j, const char *key)
{
    write_to(j, key)->erase = true;
    return j->taken + 1;
}

const struct transaction *journal_take(struct journal *j)
{
    if (j->flying.writes.n || !j->waiting.n)
        return NULL;
    size_t cursor = 0;
    for (struct write *w; (w = map_next(&j->waiting, &cursor));)
        VEC_PUSH(&j->flying.writes, w);
    map_free(&j->waiting);
    j->taken++;
    return &j->flying;
}

void journal_landed(struct journal *j, bool stored)
{
    VEC_EACH (w, &j->flying.writes) {
        if (stored || map_get(&j->waiting, (*w)->key))
            write_free(*w);
        else
            map_put(&j->waiting, (*w)->key, *w);
    }
    VEC_FREE(&j->flying.writes);
    if (stored)
        j->stored = j->taken;
}

void journal_free(struct journal *j)
{
    journal_landed(j, true);
    journal_take(j);
    journal_landed(j, true);
    map_free(&j->waiting);
}

int saved_add(struct saved *s, const char *key, const void *value, size_t size, struct error *err)
{
    struct saved_record item = {.key = arena_copy(&s->arena, key, strlen(key) + 1)};
    if (wire_decode_record((struct bytes){value, size}, &s->arena, &item.record, err) < 0)
        return error_wrap(err, "record '%s'", key);
    VEC_PUSH(&s->records, item);
    return 0;
}

void saved_free(struct saved *s)
{
    VEC_FREE(&s->records);
    VEC_FREE(&s->lost_keys);
    arena_free(&s->arena);
}
