#include "snschedd/s3/touches.h"

#include "common/base/rng.h"
#include "common/os/clock.h"

enum { GENERATION_MAX = 1 << 20 };

static void generation_free(struct touch_generation *g)
{
    idmap_free(&g->by_path);
    arena_free(&g->arena);
    *g = (struct touch_generation){0};
}

void touches_note(struct touches *t, const char *path, uint64_t size)
{
    uint64_t id = hash_text(0, path);
    struct touch now = {size, clock_boot_ms()};
    pthread_mutex_lock(&t->lock);
    if (now.at_ms - t->newer.since_ms > DAY_MS || t->newer.by_path.n >= GENERATION_MAX) {
        generation_free(&t->older);
        t->older = t->newer;
        t->newer = (struct touch_generation){.since_ms = now.at_ms};
    }
    struct touch *known = idmap_get(&t->newer.by_path, id);
    if (known)
        *known = now;
    else
        idmap_put(&t->newer.by_path, id, arena_copy(&t->newer.arena, &now, sizeof now));
    pthread_mutex_unlock(&t->lock);
}

struct touch touches_find(struct touches *t, const char *path)
{
    uint64_t id = hash_text(0, path);
    pthread_mutex_lock(&t->lock);
    const struct touch *known = idmap_get(&t->newer.by_path, id);
    known = known ? known : idmap_get(&t->older.by_path, id);
    struct touch found = known ? *known : (struct touch){0};
    pthread_mutex_unlock(&t->lock);
    return found;
}

void touches_free(struct touches *t)
{
    generation_free(&t->newer);
    generation_free(&t->older);
    pthread_mutex_destroy(&t->lock);
}
