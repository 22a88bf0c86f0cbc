/* A saved scaler: a mark, the version, the method, its numbers, and a hash of all that. */
#include <inttypes.h>
#include <limits.h>

#include "common/base/rng.h"
#include "common/method/scaler/state.h"

#define MARK UINT64_C(0x72656c616373474f) /* "OGscaler" */
/* Raise it whenever any keep function, or the meaning of what it keeps, changes. */
#define VERSION 2

static void keep_numbers(struct scaler *s, struct serializer *k)
{
    effort_keep(&s->effort, k);
    stabilizer_keep(&s->fallback, k);
    keep_doubles(k, &s->clock_ms, 1);
    keep_doubles(k, s->expected_until_ms, SCALER_METRICS);
    keep_doubles(k, &s->startup_ms, 1);
    keep_doubles(k, &s->starting_for_ms, 1);
    keep_int(k, &s->ready, 0, INT_MAX);
    keep_int(k, &s->late_for, 0, INT_MAX - 1);
    if (s->method->keep)
        s->method->keep(s->state, k);
}

void scaler_save(const struct scaler *s, struct buf *out)
{
    size_t start = out->size;
    struct serializer k = {.out = out};
    uint64_t head[] = {MARK, VERSION, hash_text(0, s->method->name)};
    for (size_t i = 0; i < LENGTH(head); i++)
        keep_word(&k, &head[i]);
    struct scaler same = *s;
    keep_numbers(&same, &k);
    uint64_t hash = hash_bytes(0, out->data + start, out->size - start);
    keep_word(&k, &hash);
}

/* Leaves `k` with the numbers alone. */
static int open_saved(const struct scaler *s, struct bytes saved, struct serializer *k, struct error *err)
{
    uint64_t mark = 0, version = 0, method = 0, hash = 0;
    if (saved.size < 4 * sizeof mark || saved.size > SCALER_SAVED_MAX)
        return error_set(err, "%zu bytes cannot be a saved scaler", saved.size);
    size_t size = saved.size - sizeof hash;
    keep_word(&(struct serializer){.in = {saved.data + size, sizeof hash}}, &hash);
    *k = (struct serializer){.in = {saved.data, size}};
    keep_word(k, &mark);
    keep_word(k, &version);
    keep_word(k, &method);
    if (mark != MARK || hash != hash_bytes(0, saved.data, size))
        return error_set(err, "the saved scaler is damaged");
    if (version != VERSION)
        return error_set(err, "the saved scaler is of version %" PRIu64 ", and this program reads %d",
                         version, VERSION);
    if (method != hash_text(0, s->method->name))
        return error_set(err, "it was saved by another scaler than %s", s->method->name);
    return 0;
}

int scaler_restore(struct scaler *s, struct bytes saved, struct error *err)
{
    struct serializer k;
    if (open_saved(s, saved, &k, err) < 0)
        return -1;
    struct scaler *other = scaler_create(s->method, s->seed);
    keep_numbers(other, &k);
    bool whole = !k.bad && !k.in.size;
    if (whole) {
        struct scaler old = *s;
        *s = *other;
        *other = old;
    }
    scaler_destroy(other);
    return whole ? 0 : error_set(err, "the saved scaler holds values that cannot be");
}
