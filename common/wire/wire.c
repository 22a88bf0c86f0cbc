#include "common/wire/wire.h"

#include "common/base/alloc.h"
#include "common/wire/schema.h"

enum { SCRATCH_BYTES = 8 << 10 }; /* On the stack. Most messages need no more. */
enum { PACKET_BYTES = 2 << 10 };

void schema_pack(const struct schema *schema, const void *ours, struct buf *out)
{
    max_align_t room[SCRATCH_BYTES / sizeof(max_align_t)];
    SCOPED(arena_free) struct arena scratch = {0};
    arena_lend(&scratch, room, sizeof room);
    const ProtobufCMessage *theirs = schema_encode(schema, ours, &scratch);
    protobuf_c_message_pack(theirs, buf_extend(out, protobuf_c_message_get_packed_size(theirs)));
}

void wire_encode(const struct message *m, struct buf *out)
{
    schema_pack(&schema_frame, m, out);
}

void wire_encode_frame(const struct message *m, struct buf *out)
{
    size_t header = out->size;
    buf_extend(out, FRAME_HEADER);
    wire_encode(m, out);
    size_t length = out->size - header - FRAME_HEADER;
    for (size_t i = FRAME_HEADER; i-- > 0; length >>= 8)
        out->data[header + i] = (char)(length & 0xff);
}

void wire_encode_record(const struct record *r, struct buf *out)
{
    schema_pack(&schema_record, r, out);
}

static void *scratch_take(void *arena, size_t bytes)
{
    return arena_try_raw(arena, bytes);
}

static void scratch_leave(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

int schema_unpack(const struct schema *schema, struct bytes body, void *ours, struct arena *arena,
                  struct error *err)
{
    max_align_t room[SCRATCH_BYTES / sizeof(max_align_t)];
    SCOPED(arena_free) struct arena scratch = {.limit = UNPACK_MAX};
    arena_lend(&scratch, room, sizeof room);
    ProtobufCAllocator allocator = {scratch_take, scratch_leave, &scratch};
    const ProtobufCMessage *theirs =
        protobuf_c_message_unpack(schema->descriptor, &allocator, body.size, body.data);
    return theirs ? schema_decode(schema, theirs, ours, arena, err)
                  : error_set(err, "it is not protobuf, or unpacks to over %d MiB", UNPACK_MAX >> 20);
}

struct packet *wire_decode(struct bytes body, struct error *err)
{
    /* One allocation serves most queries and answers. */
    struct roomy_packet {
        struct packet packet;
        max_align_t room[PACKET_BYTES / sizeof(max_align_t)];
    } *roomy = alloc_resize(NULL, 1, sizeof *roomy);
    struct packet *p = &roomy->packet;
    *p = (struct packet){.arena.limit = UNPACK_MAX, .holders = 1};
    arena_lend(&p->arena, roomy->room, sizeof roomy->room);
    if (schema_unpack(&schema_frame, body, &p->m, &p->arena, err) == 0)
        return p;
    packet_drop(p);
    error_prepend(err, "bad frame");
    return NULL;
}

struct packet *packet_hold(struct packet *p)
{
    p->holders++;
    return p;
}

void packet_drop(struct packet *p)
{
    if (!p || --p->holders)
        return;
    arena_free(&p->arena);
    free(p);
}

void packet_replace(struct packet **slot, struct packet *next)
{
    struct packet *old = *slot;
    *slot = next ? packet_hold(next) : NULL;
    packet_drop(old);
}

int wire_decode_record(struct bytes body, struct arena *arena, struct record *r, struct error *err)
{
    *r = (struct record){0};
    return schema_unpack(&schema_record, body, r, arena, err);
}

int wire_next_frame(struct bytes *stream, struct bytes *body, struct error *err)
{
    if (stream->size < FRAME_HEADER)
        return 0;
    size_t length = 0;
    for (size_t i = 0; i < FRAME_HEADER; i++)
        length = length << 8 | stream->data[i];
    if (length > FRAME_MAX)
        return error_set(err, "a frame of %zu bytes is over the limit of %d", length, FRAME_MAX);
    if (stream->size - FRAME_HEADER < length)
        return 0;
    *body = (struct bytes){stream->data + FRAME_HEADER, length};
    *stream = (struct bytes){body->data + length, stream->size - FRAME_HEADER - length};
    return 1;
}

void packet_drop_at(struct packet **p)
{
    packet_drop(*p);
}

void wire_prepend_part(struct answer *part, const struct answer *earlier, struct arena *arena)
{
    schema_prepend(&schema_answer, part, earlier, arena);
}
