/* wire.h: messages and records to bytes and back. Whatever comes out of here has been validated. */
#pragma once

#include "common/model/message.h"
#include "common/model/record.h"
#include "common/wire/ops.h"

enum { FRAME_HEADER = 4, FRAME_MAX = 1 << 20, PAYLOAD_MAX = FRAME_MAX / 4, UNPACK_MAX = 16 << 20 };

/* A decoded message and the memory that it points into. */
struct packet {
    struct message m;
    struct arena arena;
    unsigned holders;
};

/* These append to `out`. */
void wire_encode(const struct message *m, struct buf *out);
void wire_encode_frame(const struct message *m, struct buf *out);
void wire_encode_record(const struct record *r, struct buf *out);

/* The caller holds the packet once. */
struct packet *wire_decode(struct bytes body, struct error *err);
struct packet *packet_hold(struct packet *p);
/* Takes NULL. */
void packet_drop(struct packet *p);
/* Holds `next`, which may be NULL, in place of what `*slot` held. */
void packet_replace(struct packet **slot, struct packet *next);

int wire_decode_record(struct bytes body, struct arena *arena, struct record *r, struct error *err);

/* Finds the frame that `stream` starts with. Returns 1 and moves `stream` past it, 0 if it has not all
 * come yet, or -1 if it is too long. */
int wire_next_frame(struct bytes *stream, struct bytes *body, struct error *err);
