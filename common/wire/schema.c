#include "common/wire/schema.h"

#include <string.h>

#include "common/base/buf.h"
#include "common/base/rng.h"

/* The size of one value in protobuf-c's structs. */
static size_t their_size(const ProtobufCFieldDescriptor *d)
{
    switch (d->type) {
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

static void *at(const void *base, size_t offset)
{
    return (char *)base + offset;
}

/* Lists of every type pass through here, so their pointers are copied as bytes. */
static void *pointer_at(const void *base, size_t offset)
{
    void *pointer;
    memcpy(&pointer, at(base, offset), sizeof pointer);
    return pointer;
}

static void set_pointer(void *base, size_t offset, const void *pointer)
{
    memcpy(at(base, offset), &pointer, sizeof pointer);
}

static struct list encode_list(const struct field *f, size_t stride, const void *ours, struct arena *arena)
{
    struct list list = {0};
    if (f->kind->whole_list) {
        f->kind->encode(f, at(ours, f->offset), &list, arena);
        return list;
    }
    const void *items = f->arity == ARITY_MANY ? pointer_at(ours, f->offset) : at(ours, f->offset);
    list.n = f->arity == ARITY_MANY ? *(size_t *)at(ours, f->count_offset) : f->most;
    while (f->arity == ARITY_ARRAY && list.n && !((const uint32_t *)items)[list.n - 1])
        list.n--;
    list.items = list.n ? arena_array(arena, list.n, stride) : NULL;
    for (size_t i = 0; i < list.n; i++)
        f->kind->encode(f, at(items, i * f->size), at(list.items, i * stride), arena);
    return list;
}

static bool is_zero(const char *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* A table may lack some of its message's fields, but has the rest in their order. */
const ProtobufCFieldDescriptor *schema_descriptor(const struct schema *s, size_t row,
                                                  const ProtobufCFieldDescriptor *previous)
{
    const ProtobufCFieldDescriptor *all = s->descriptor->fields;
    if (s->n_fields == s->descriptor->n_fields)
        return &all[row];
    const char *name = s->fields[row].name;
    for (const ProtobufCFieldDescriptor *d = previous ? previous + 1 : all; d < all + s->descriptor->n_fields;
         d++)
        if (d->name[0] == name[0] && strcmp(d->name, name) == 0)
            return d;
    return NULL;
}

const char *schema_missing(const struct schema *s, const void *ours)
{
    for (const struct field *f = s->fields; f != s->fields + s->n_fields; f++)
        if (f->required && f->arity == ARITY_MAYBE && !pointer_at(ours, f->offset))
            return f->name;
    return NULL;
}

static void encode_fields(const struct schema *s, const void *ours, void *theirs, struct arena *arena)
{
    const ProtobufCFieldDescriptor *d = NULL;
    for (size_t i = 0; s && i < s->n_fields; i++) {
        const struct field *f = &s->fields[i];
        d = schema_descriptor(s, i, d);
        /* Most of an answer's lists are empty. */
        if (f->arity == ARITY_MANY && !*(size_t *)at(ours, f->count_offset))
            continue;
        if (d->label == PROTOBUF_C_LABEL_REPEATED) {
            struct list list = encode_list(f, their_size(d), ours, arena);
            *(size_t *)at(theirs, d->quantifier_offset) = list.n;
            set_pointer(theirs, d->offset, list.items);
            continue;
        }
        const void *value = f->arity == ARITY_MAYBE ? pointer_at(ours, f->offset) : at(ours, f->offset);
        if (!value || (f->sparse && is_zero(value, f->size)))
            continue;
        f->kind->encode(f, value, at(theirs, d->offset), arena);
        if (d->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
            *(uint32_t *)at(theirs, d->quantifier_offset) = d->id;
    }
}

void *schema_encode(const struct schema *s, const void *ours, struct arena *arena)
{
    void *theirs = arena_array(arena, 1, s->descriptor->sizeof_message);
    protobuf_c_message_init(s->descriptor, theirs);
    encode_fields(s, ours, theirs, arena);
    encode_fields(s->variant ? s->variant(ours) : NULL, ours, theirs, arena);
    return theirs;
}

static void *take(struct arena *arena, size_t bytes, struct error *err)
{
    void *memory = arena_try(arena, bytes);
    if (!memory)
        error_format(err, "it unpacks to too much memory");
    return memory;
}

static int decode_list(const struct field *f, size_t stride, struct list list, void *ours,
                       struct arena *arena, struct error *err)
{
    void *items = at(ours, f->offset);
    if (f->kind->whole_list)
        return f->kind->decode(f, &list, items, arena, err);
    if (list.n > f->most)
        return error_set(err, "%zu items are over the limit of %zu", list.n, f->most);
    if (f->arity == ARITY_MANY && list.n) {
        items = take(arena, list.n * f->size, err);
        if (!items)
            return -1;
        set_pointer(ours, f->offset, items);
        *(size_t *)at(ours, f->count_offset) = list.n;
    }
    for (size_t i = 0; i < list.n; i++)
        if (f->kind->decode(f, at(list.items, i * stride), at(items, i * f->size), arena, err) < 0)
            return -1;
    return 0;
}

static int decode_field(const struct field *f, const ProtobufCFieldDescriptor *d, const void *theirs,
                        void *ours, struct arena *arena, struct error *err)
{
    if (d->label == PROTOBUF_C_LABEL_REPEATED) {
        struct list list = {*(size_t *)at(theirs, d->quantifier_offset), pointer_at(theirs, d->offset)};
        return decode_list(f, their_size(d), list, ours, arena, err);
    }
    if (d->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(uint32_t *)at(theirs, d->quantifier_offset) != d->id)
        return 0;
    if (f->sparse && !pointer_at(theirs, d->offset))
        return 0;
    void *value = at(ours, f->offset);
    if (f->arity == ARITY_MAYBE) {
        if (!pointer_at(theirs, d->offset))
            return 0;
        value = take(arena, f->size, err);
        if (!value)
            return -1;
        set_pointer(ours, f->offset, value);
    }
    return f->kind->decode(f, at(theirs, d->offset), value, arena, err);
}

static int decode_fields(const struct schema *s, const void *theirs, void *ours, struct arena *arena,
                         struct error *err)
{
    const ProtobufCFieldDescriptor *d = NULL;
    for (size_t i = 0; s && i < s->n_fields; i++) {
        d = schema_descriptor(s, i, d);
        if (decode_field(&s->fields[i], d, theirs, ours, arena, err) < 0)
            return error_wrap(err, "%s", s->fields[i].name);
    }
    return 0;
}

int schema_decode(const struct schema *s, const void *theirs, void *ours, struct arena *arena,
                  struct error *err)
{
    if (decode_fields(s, theirs, ours, arena, err) < 0 ||
        decode_fields(s->variant ? s->variant(ours) : NULL, theirs, ours, arena, err) < 0)
        return -1;
    return s->check ? s->check(ours, err) : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest
void schema_own(const struct schema *s, void *ours, struct arena *arena)
{
    for (const struct field *f = s->fields; f != s->fields + s->n_fields; f++) {
        void *items = at(ours, f->offset);
        size_t n = 1;
        if (f->arity == ARITY_MANY || f->arity == ARITY_MAYBE) {
            const void *borrowed = pointer_at(ours, f->offset);
            n = f->arity == ARITY_MANY ? *(size_t *)at(ours, f->count_offset) : borrowed != NULL;
            items = n ? arena_copy(arena, borrowed, n * f->size) : NULL;
            set_pointer(ours, f->offset, items);
        }
        for (size_t i = 0; f->kind == &kind_message && i < n; i++)
            schema_own(f->schema, at(items, i * f->size), arena);
        for (size_t i = 0; f->kind == &kind_bytes && i < n; i++) {
            struct bytes *bytes = at(items, i * f->size);
            bytes->data = bytes->size ? arena_copy(arena, bytes->data, bytes->size) : NULL;
        }
    }
}

uint64_t schema_digest(const struct schema *s, const void *ours, uint64_t seed)
{
    SCOPED(arena_free) struct arena arena = {0};
    const ProtobufCMessage *theirs = schema_encode(s, ours, &arena);
    uint8_t *packed = arena_array(&arena, protobuf_c_message_get_packed_size(theirs) + 1, 1);
    return hash_bytes(seed, packed, protobuf_c_message_pack(theirs, packed));
}

static void encode_message(const struct field *f, const void *ours, void *theirs, struct arena *arena)
{
    set_pointer(theirs, 0, schema_encode(f->schema, ours, arena));
}

static int decode_message(const struct field *f, const void *theirs, void *ours, struct arena *arena,
                          struct error *err)
{
    const void *inner = pointer_at(theirs, 0);
    return inner ? schema_decode(f->schema, inner, ours, arena, err) : error_set(err, "it is missing");
}

const struct kind kind_message = {encode_message, decode_message, false};

void schema_prepend(const struct schema *s, void *ours, const void *earlier, struct arena *arena)
{
    for (const struct field *f = s->fields; f != s->fields + s->n_fields; f++) {
        if (f->arity == ARITY_MAYBE && !pointer_at(ours, f->offset))
            set_pointer(ours, f->offset, pointer_at(earlier, f->offset));
        size_t before = f->arity == ARITY_MANY ? *(size_t *)at(earlier, f->count_offset) : 0;
        if (!before)
            continue;
        size_t *n = at(ours, f->count_offset);
        void *both = arena_array(arena, before + *n, f->size);
        memcpy(both, pointer_at(earlier, f->offset), before * f->size);
        if (*n)
            memcpy(at(both, before * f->size), pointer_at(ours, f->offset), *n * f->size);
        set_pointer(ours, f->offset, both);
        *n += before;
    }
}
