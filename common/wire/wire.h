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
void packet_drop_at(struct packet **p);
#define SCOPED_PACKET SCOPED(packet_drop_at)
/* Holds `next`, which may be NULL, in place of what `*slot` held. */
void packet_replace(struct packet **slot, struct packet *next);

int wire_decode_record(struct bytes body, struct arena *arena, struct record *r, struct error *err);

/* These copy all that the value points at. They follow the wire tables, so a new field needs no code here. */
struct job job_copy(const struct job *j, struct arena *arena);
struct step step_copy(const struct step *step, struct arena *arena);
struct service_spec service_spec_copy(const struct service_spec *spec, struct arena *arena);

/* Equal for jobs that ask the same. It may differ between versions, so it is never stored or sent. */
uint64_t job_digest(const struct job *j);
/* Likewise, for specs of which a running replica of one can serve as a replica of the other. */
uint64_t service_spec_digest(const struct service_spec *spec);

/* Finds the frame that `stream` starts with. Returns 1 and moves `stream` past it, 0 if it has not all
 * come yet, or -1 if it is too long. */
int wire_next_frame(struct bytes *stream, struct bytes *body, struct error *err);

/* Gives a part of an answer the lists of the parts before it too. */
void wire_prepend_part(struct answer *part, const struct answer *earlier, struct arena *arena);
