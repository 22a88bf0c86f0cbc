#include "tests/fuzz/bend.h"

#include <math.h>
#include <string.h>

#include "tests/support/fields.h"

#define PICK(array, how) ((array)[(how) % LENGTH(array)])

enum { COPIES_MAX = 70 };

static uint64_t odd_number(uint64_t was, uint64_t limit, unsigned how)
{
    const uint64_t choices[] = {0,       1,       2,        3,         1000,      86400,
                                was + 1, was - 1, was * 16, limit / 2, limit - 1, limit};
    return LESSER(PICK(choices, how), limit);
}

static double odd_share(unsigned how)
{
    static const double choices[] = {0, 1, 5e-324, 1e-9, 0.5, 0.95, 1 - 1e-16};
    return PICK(choices, how);
}

static void bend_amounts(struct amounts *amounts, unsigned how)
{
    uint64_t *amount = &amounts->of[how % RESOURCE_COUNT];
    *amount = odd_number(*amount, QUANTITY_MAX, how / RESOURCE_COUNT);
}

static const char *odd_text(const struct field *f, unsigned how)
{
    static const char *const names[] = {"a",
                                        "b",
                                        "n1",
                                        "n2",
                                        "gw",
                                        "sn",
                                        "org",
                                        "job-1",
                                        "job-2",
                                        "",
                                        "cpu",
                                        "drained",
                                        "pack",
                                        "energy",
                                        "suitability",
                                        "calibrated",
                                        "a-name-of-sixty-three-bytes-which-is-the-longest-that-is-valid."};
    static const char *const owners[] = {"", "ann@org", "bob@org", "eve@b"};
    static const char *const labels[] = {"host=n1", "rack=r1", "a==", "%s=%n"};
    static const char *const texts[] = {"", "/", "/x.scope", "/../x", "%s%n", "calibrated", "\xe2\x82\xac"};
    return f->kind == &kind_name    ? PICK(names, how)
           : f->kind == &kind_owner ? PICK(owners, how)
           : f->kind == &kind_label ? PICK(labels, how)
                                    : PICK(texts, how);
}

static void bend_value(const struct field *f, void *value, unsigned how)
{
    static const float slots[] = {0, NAN, 1e-40F, (float)QUANTITY_MAX};
    if (f->kind == &kind_flag)
        *(bool *)value ^= true;
    else if (f->kind == &kind_u32)
        *(uint32_t *)value = (uint32_t)odd_number(*(uint32_t *)value, f->limit, how);
    else if (f->kind == &kind_u64)
        *(uint64_t *)value = odd_number(*(uint64_t *)value, f->limit, how);
    else if (f->kind == &kind_enum)
        *(uint32_t *)value = (uint32_t)(how % f->limit);
    else if (f->kind == &kind_resource)
        *(enum resource *)value = how % (RESOURCE_COUNT + 1);
    else if (f->kind == &kind_share)
        *(double *)value = odd_share(how);
    else if (f->kind == &kind_sum || f->kind == &kind_rough || f->kind == &kind_real)
        *(double *)value = odd_share(how) * UINT32_MAX;
    else if (f->kind == &kind_slot)
        *(float *)value = PICK(slots, how);
    else if (f->kind == &kind_bytes)
        ((struct bytes *)value)->size /= 2 + how;
    else if (f->kind == &kind_needs && how >= 192)
        ((struct demand *)value)->own_availability[how % RESOURCE_COUNT] = odd_share(how / RESOURCE_COUNT);
    else if (f->kind == &kind_needs)
        bend_amounts(&((struct demand *)value)->amounts, how);
    else if (f->kind == &kind_amounts)
        bend_amounts(value, how);
    else if (f->kind == &kind_requirements)
        ((struct requirements *)value)->known = how % 4;
    else if (f->kind != &kind_message)
        text_copy(value, f->size, odd_text(f, how));
}

/* Shortens a list, or repeats its items. The copies share what they point to. */
static void bend_list(struct packet *p, struct spot s, unsigned how)
{
    size_t was = spot_count(s), size = s.field->size;
    const size_t choices[] = {0, was - 1, was + 1, 2 * was, COPIES_MAX};
    size_t n = LESSER(LESSER(PICK(choices, how), s.field->most), COPIES_MAX);
    char *items = arena_try(&p->arena, n * size);
    for (size_t i = 0; items && i < n; i++)
        memcpy(items + i * size, spot_value(s, i % was), size);
    if (items)
        spot_set(s, items, n);
}

void bend(struct packet *p, unsigned where, unsigned how)
{
    spot_list spots = spots_of(&schema_frame, &p->m);
    struct query *q = (struct query *)p->m.query;
    const struct schema *fields = q ? op_row(q->op)->fields : NULL;
    size_t n = 0;
    VEC_EACH (s, &spots)
        if (s->schema != &schema_frame && spot_count(*s) &&
            !(s->field->schema && s->field->arity == ARITY_ONE))
            spots.items[n++] = *s;
    if (n) {
        struct spot s = spots.items[where % n];
        if (s.field->arity == ARITY_MAYBE)
            spot_set(s, NULL, 0);
        else if (s.field->arity == ARITY_MANY && (s.field->schema || how >= 192))
            bend_list(p, s, how);
        else
            bend_value(s.field, spot_value(s, where / n % spot_count(s)), how);
    }
    /* What one operation's fields hold means nothing to another. */
    if (q && op_row(q->op)->fields != fields)
        memset(&q->search, 0, sizeof *q - offsetof(struct query, search));
    VEC_FREE(&spots);
}
