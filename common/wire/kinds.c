/* How each kind of value converts, and what makes it valid. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/model/blob.h"
#include "common/model/message.h"
#include "common/wire/schema.h"
#include "ogive.pb-c.h"

#define UNUSED __attribute__((unused))
#define ENCODER(name)                                                                       \
    static void encode_##name(const struct field *f UNUSED, const void *ours, void *theirs, \
                              struct arena *arena UNUSED)
#define DECODER(name)                                                                      \
    static int decode_##name(const struct field *f UNUSED, const void *theirs, void *ours, \
                             struct arena *arena UNUSED, struct error *err UNUSED)

_Static_assert(sizeof(enum op) == sizeof(uint32_t), "enums are copied as 32 bits");

ENCODER(same)
{
    memcpy(theirs, ours, f->size);
}

ENCODER(flag)
{
    *(protobuf_c_boolean *)theirs = *(const bool *)ours;
}

DECODER(flag)
{
    *(bool *)ours = *(const protobuf_c_boolean *)theirs;
    return 0;
}

static int within(uint64_t value, uint64_t limit, struct error *err)
{
    return value <= limit ? 0 : error_set(err, "%" PRIu64 " is over the limit of %" PRIu64, value, limit);
}

DECODER(u32)
{
    *(uint32_t *)ours = *(const uint32_t *)theirs;
    return within(*(uint32_t *)ours, f->limit, err);
}

DECODER(u64)
{
    *(uint64_t *)ours = *(const uint64_t *)theirs;
    return within(*(uint64_t *)ours, f->limit, err);
}

/* A value from a later version reads as 0, which every enum keeps for its safest meaning. */
DECODER(enum)
{
    uint32_t value = *(const uint32_t *)theirs;
    *(uint32_t *)ours = value < f->limit ? value : 0;
    return 0;
}

static int take_real(double value, double highest, double *out, struct error *err)
{
    *out = value;
    return value >= 0 && value <= highest ? 0 : error_set(err, "%g is not between 0 and %g", value, highest);
}

DECODER(share)
{
    return take_real(*(const double *)theirs, 1, ours, err);
}

DECODER(sum)
{
    return take_real(*(const double *)theirs, UINT32_MAX, ours, err);
}

DECODER(slot)
{
    double ignored;
    *(float *)ours = *(const float *)theirs;
    return isnan(*(float *)ours) ? 0 : take_real(*(float *)ours, (double)QUANTITY_MAX, &ignored, err);
}

ENCODER(rough)
{
    *(float *)theirs = (float)fmin(*(const double *)ours, (double)QUANTITY_MAX);
}

DECODER(rough)
{
    return take_real(*(const float *)theirs, (double)QUANTITY_MAX, ours, err);
}

DECODER(real)
{
    *(double *)ours = *(const double *)theirs;
    return 0;
}

ENCODER(hash)
{
    *(ProtobufCBinaryData *)theirs =
        (ProtobufCBinaryData){hash_is_zero(ours) ? 0 : HASH_SIZE, (uint8_t *)ours};
}

DECODER(hash)
{
    const ProtobufCBinaryData *hash = theirs;
    if (hash->len && hash->len != HASH_SIZE)
        return error_set(err, "a hash has %d bytes, not %zu", HASH_SIZE, hash->len);
    *(struct hash *)ours = hash->len ? *(const struct hash *)hash->data : (struct hash){0};
    return 0;
}

ENCODER(string)
{
    *(const char **)theirs = ours;
}

static int take_checked(const struct field *f, const void *theirs, void *ours,
                        int (*check)(const char *, struct error *), struct error *err)
{
    const char *text = *(const char *const *)theirs;
    text_copy(ours, f->size, text);
    return *text || f->required ? check(text, err) : 0;
}

DECODER(name)
{
    return take_checked(f, theirs, ours, name_check, err);
}

DECODER(owner)
{
    return take_checked(f, theirs, ours, owner_check, err);
}

DECODER(label)
{
    return take_checked(f, theirs, ours, label_check, err);
}

DECODER(text)
{
    text_copy(ours, f->size, *(const char *const *)theirs);
    text_make_plain(ours);
    return 0;
}

ENCODER(resource)
{
    enum resource r = *(const enum resource *)ours;
    *(const char **)theirs = r < RESOURCE_COUNT ? resources[r].name : "";
}

DECODER(resource)
{
    *(enum resource *)ours = resource_named(*(const char *const *)theirs);
    return 0;
}

ENCODER(bytes)
{
    const struct bytes *bytes = ours;
    *(ProtobufCBinaryData *)theirs = (ProtobufCBinaryData){bytes->size, (uint8_t *)bytes->data};
}

DECODER(bytes)
{
    const ProtobufCBinaryData *data = theirs;
    if (!data->len)
        return 0;
    uint8_t *copy = arena_try_raw(arena, data->len);
    if (!copy || data->len > f->limit)
        return error_set(err, "%zu bytes are too many", data->len);
    *(struct bytes *)ours = (struct bytes){memcpy(copy, data->data, data->len), data->len};
    return 0;
}

static void append(struct list *list, const void *item, size_t size, struct arena *arena)
{
    if (!list->items)
        list->items = arena_array(arena, RESOURCE_COUNT, sizeof *list->items);
    list->items[list->n++] = arena_copy(arena, item, size);
}

ENCODER(amounts)
{
    const struct amounts *amounts = ours;
    EACH_RESOURCE (r) {
        Pb__Amount item = PB__AMOUNT__INIT;
        item.resource = (char *)resources[r].name;
        item.amount = amounts->of[r];
        if (item.amount)
            append(theirs, &item, sizeof item, arena);
    }
}

DECODER(amounts)
{
    const struct list *list = theirs;
    for (size_t i = 0; i < list->n; i++) {
        const Pb__Amount *item = list->items[i];
        enum resource r = resource_named(item->resource);
        if (within(item->amount, QUANTITY_MAX, err) < 0)
            return -1;
        if (r < RESOURCE_COUNT)
            ((struct amounts *)ours)->of[r] = item->amount;
    }
    return 0;
}

/* Needs fill several members, so `ours` is the whole demand. */
ENCODER(needs)
{
    const struct demand *d = ours;
    EACH_RESOURCE (r) {
        Pb__Need item = PB__NEED__INIT;
        item.resource = (char *)resources[r].name;
        item.amount = d->amounts.of[r];
        item.availability = d->own_availability[r];
        if (item.amount)
            append(theirs, &item, sizeof item, arena);
    }
}

DECODER(needs)
{
    const struct list *list = theirs;
    struct demand *d = ours;
    for (size_t i = 0; i < list->n; i++) {
        const Pb__Need *item = list->items[i];
        enum resource r = resource_named(item->resource);
        d->foreign |= r == RESOURCE_COUNT;
        if (r == RESOURCE_COUNT)
            continue;
        if (d->amounts.of[r])
            return error_set(err, "%s is there twice", resources[r].name);
        d->amounts.of[r] = item->amount;
        if (within(item->amount, QUANTITY_MAX, err) < 0 ||
            take_real(item->availability, 1, &d->own_availability[r], err) < 0)
            return -1;
    }
    return 0;
}

/* Here too `ours` is the whole demand. */
ENCODER(phases)
{
    const struct demand *d = ours;
    struct list *list = theirs;
    list->items = d->n_phases ? arena_array(arena, d->n_phases, sizeof *list->items) : NULL;
    for (; list->n < d->n_phases; list->n++)
        list->items[list->n] = schema_encode(&schema_phase, &d->phases[list->n], arena);
}

DECODER(phases)
{
    const struct list *list = theirs;
    struct demand *d = ours;
    if (within(list->n, PHASES_MAX, err) < 0)
        return -1;
    for (d->n_phases = 0; d->n_phases < list->n; d->n_phases++)
        if (schema_decode(&schema_phase, list->items[d->n_phases], &d->phases[d->n_phases], arena, err) < 0)
            return -1;
    return 0;
}

ENCODER(octets)
{
    *(ProtobufCBinaryData *)theirs = (ProtobufCBinaryData){f->size, (uint8_t *)ours};
}

DECODER(octets)
{
    const ProtobufCBinaryData *data = theirs;
    if (data->len)
        memcpy(ours, data->data, LESSER(data->len, f->size));
    return 0;
}

/* In the order of their bits. */
static const char *const requirement_names[] = {"deadline", "services", "files", "queue",  "drain_times",
                                                "images",   "terminal", "later", "promise"};

ENCODER(requirements)
{
    const struct requirements *r = ours;
    struct list *list = theirs;
    if (!r->known && !r->unknown[0])
        return;
    list->items = arena_array(arena, LENGTH(requirement_names) + 1, sizeof *list->items);
    for (size_t bit = 0; bit < LENGTH(requirement_names); bit++)
        if (r->known >> bit & 1)
            list->items[list->n++] = (void *)requirement_names[bit];
    if (r->unknown[0])
        list->items[list->n++] = (void *)r->unknown;
}

DECODER(requirements)
{
    const struct list *list = theirs;
    struct requirements *r = ours;
    for (size_t i = 0; i < list->n; i++) {
        size_t bit = 0;
        while (bit < LENGTH(requirement_names) && !text_equal(list->items[i], requirement_names[bit]))
            bit++;
        if (name_check(list->items[i], err) < 0)
            return -1;
        if (bit < LENGTH(requirement_names))
            r->known |= 1U << bit;
        else if (!r->unknown[0])
            TEXT_COPY(r->unknown, list->items[i]);
    }
    return 0;
}

const struct kind kind_flag = {encode_flag, decode_flag, false};
const struct kind kind_u32 = {encode_same, decode_u32, false};
const struct kind kind_u64 = {encode_same, decode_u64, false};
const struct kind kind_enum = {encode_same, decode_enum, false};
const struct kind kind_share = {encode_same, decode_share, false};
const struct kind kind_sum = {encode_same, decode_sum, false};
const struct kind kind_slot = {encode_same, decode_slot, false};
const struct kind kind_rough = {encode_rough, decode_rough, false};
const struct kind kind_real = {encode_same, decode_real, false};
const struct kind kind_name = {encode_string, decode_name, false};
const struct kind kind_owner = {encode_string, decode_owner, false};
const struct kind kind_label = {encode_string, decode_label, false};
const struct kind kind_text = {encode_string, decode_text, false};
const struct kind kind_resource = {encode_resource, decode_resource, false};
const struct kind kind_bytes = {encode_bytes, decode_bytes, false};
const struct kind kind_hash = {encode_hash, decode_hash, false};
const struct kind kind_amounts = {encode_amounts, decode_amounts, true};
const struct kind kind_needs = {encode_needs, decode_needs, true};
const struct kind kind_phases = {encode_phases, decode_phases, true};
const struct kind kind_octets = {encode_octets, decode_octets, false};
const struct kind kind_requirements = {encode_requirements, decode_requirements, true};
