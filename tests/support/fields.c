#include "tests/support/fields.h"

#include <string.h>

#include "common/model/message.h"

static char *first_value(struct spot s)
{
    char *value = s.owner + s.field->offset;
    if (s.field->arity == ARITY_MAYBE || s.field->arity == ARITY_MANY)
        memcpy(&value, s.owner + s.field->offset, sizeof value);
    return value;
}

size_t spot_count(struct spot s)
{
    if (s.field->arity == ARITY_MANY)
        return *(size_t *)(s.owner + s.field->count_offset);
    return s.field->arity == ARITY_ARRAY ? s.field->most : first_value(s) != NULL;
}

void *spot_value(struct spot s, size_t index)
{
    return first_value(s) + index * s.field->size;
}

void spot_set(struct spot s, void *values, size_t count)
{
    values = count ? values : NULL;
    memcpy(s.owner + s.field->offset, &values, sizeof values);
    if (s.field->arity == ARITY_MANY)
        *(size_t *)(s.owner + s.field->count_offset) = count;
}

static void add_fields(spot_list *spots, const struct schema *schema, const void *ours)
{
    for (size_t i = 0; i < schema->n_fields; i++)
        VEC_PUSH(spots, (struct spot){schema, &schema->fields[i], (char *)ours});
    const struct schema *variant = schema->variant ? schema->variant(ours) : NULL;
    for (size_t i = 0; variant && i < variant->n_fields; i++)
        VEC_PUSH(spots, (struct spot){variant, &variant->fields[i], (char *)ours});
}

spot_list spots_of(const struct schema *schema, const void *ours)
{
    spot_list spots = {0};
    add_fields(&spots, schema, ours);
    for (size_t next = 0; next < spots.n; next++) {
        struct spot s = spots.items[next];
        for (size_t i = 0; s.field->schema && i < spot_count(s); i++)
            add_fields(&spots, s.field->schema, spot_value(s, i));
    }
    return spots;
}

/* A need of nothing is not sent, and nor is one that this version does not know. */
static bool needs_equal(const struct demand *a, const struct demand *b)
{
    EACH_RESOURCE (r)
        if (a->amounts.of[r] && a->own_availability[r] != b->own_availability[r])
            return false;
    return amounts_equal(a->amounts, b->amounts);
}

static bool values_equal(const struct field *f, const void *a, const void *b)
{
    const struct bytes *left = a, *right = b;
    if (f->kind == &kind_bytes)
        return left->size == right->size && (!left->size || !memcmp(left->data, right->data, left->size));
    if (f->kind == &kind_requirements) {
        const struct requirements *one = a, *other = b;
        return one->known == other->known && text_equal(one->unknown, other->unknown);
    }
    if (f->kind == &kind_needs)
        return needs_equal(a, b);
    if (f->kind == &kind_phases) {
        const struct demand *one = a, *other = b;
        return one->n_phases == other->n_phases &&
               !memcmp(one->phases, other->phases, one->n_phases * sizeof *one->phases);
    }
    if (f->kind == &kind_share || f->kind == &kind_sum || f->kind == &kind_rough)
        return *(const double *)a == *(const double *)b;
    if (f->kind == &kind_real) /* A zero loses its sign on the way. */
        return *(const double *)a == *(const double *)b || memcmp(a, b, f->size) == 0;
    if (f->kind == &kind_name || f->kind == &kind_owner || f->kind == &kind_label || f->kind == &kind_text)
        return text_equal(a, b);
    return f->schema || memcmp(a, b, f->size) == 0;
}

static bool spots_equal(struct spot a, struct spot b)
{
    if (spot_count(a) != spot_count(b))
        return false;
    for (size_t i = 0; i < spot_count(a); i++)
        if (!values_equal(a.field, spot_value(a, i), spot_value(b, i)))
            return false;
    return true;
}

const char *fields_differ(const struct schema *schema, const void *a, const void *b)
{
    spot_list left = spots_of(schema, a), right = spots_of(schema, b);
    const char *name = NULL;
    /* The lists keep in step up to the first difference, as a count comes before what it counts. */
    for (size_t i = 0; !name && i < LESSER(left.n, right.n); i++)
        if (!spots_equal(left.items[i], right.items[i]))
            name = left.items[i].field->name;
    VEC_FREE(&left);
    VEC_FREE(&right);
    return name;
}
