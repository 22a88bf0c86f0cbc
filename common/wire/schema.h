/* schema.h: private to common/wire. A table ties each protobuf message to its struct, with the limits of
 * every field, and one walker converts both ways. Rows are in the order of the field numbers. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "common/base/error.h"

struct field;

/* Converts one value. Decoding validates it. */
struct kind {
    void (*encode)(const struct field *f, const void *ours, void *theirs, struct arena *arena);
    int (*decode)(const struct field *f, const void *theirs, void *ours, struct arena *arena,
                  struct error *err);
    bool whole_list; /* It takes a repeated field at once: `theirs` is a struct list. */
};

struct list {
    size_t n;
    void **items;
};

enum arity {
    ARITY_ONE,
    ARITY_MAYBE, /* A pointer that may be NULL. */
    ARITY_MANY,  /* A pointer and a count. */
    ARITY_ARRAY, /* A fixed array, sent without its trailing zeros. */
};

struct field {
    const char *name;
    const struct kind *kind;
    size_t offset, size, count_offset;
    size_t most;    /* Items in a list. */
    uint64_t limit; /* The highest number, or the count of an enum. */
    const struct schema *schema;
    enum arity arity;
    bool required; /* Of a name, or of a message that an operation cannot do without. */
    bool sparse;   /* An inner message that is left out when it is all zero. */
};

struct schema {
    const ProtobufCMessageDescriptor *descriptor;
    const struct field *fields;
    size_t n_fields;
    int (*check)(const void *ours, struct error *err); /* For rules that span fields; may be NULL. */
    /* The rows that apply beside these, going by what these have filled. It may be NULL, or return that. */
    const struct schema *(*variant)(const void *ours);
};

/* `previous` is that of the row before, or NULL to search them all. */
const ProtobufCFieldDescriptor *schema_descriptor(const struct schema *s, size_t row,
                                                  const ProtobufCFieldDescriptor *previous);
/* The name of the first required message that is not there, or NULL. */
const char *schema_missing(const struct schema *s, const void *ours);
void *schema_encode(const struct schema *s, const void *ours, struct arena *arena);
int schema_decode(const struct schema *s, const void *theirs, void *ours, struct arena *arena,
                  struct error *err);
/* The same to and from bytes. Packing appends to `out`. */
void schema_pack(const struct schema *schema, const void *ours, struct buf *out);
int schema_unpack(const struct schema *schema, struct bytes body, void *ours, struct arena *arena,
                  struct error *err);
/* Makes `ours` point only into `arena`, by copying what it points at. For tables without a variant. */
void schema_own(const struct schema *s, void *ours, struct arena *arena);
/* Puts the lists of `earlier` before those of `ours`, and takes the messages that only it has. */
void schema_prepend(const struct schema *s, void *ours, const void *earlier, struct arena *arena);
/* A hash of its encoding. */
uint64_t schema_digest(const struct schema *s, const void *ours, uint64_t seed);

extern const struct kind kind_flag, kind_u32, kind_u64, kind_enum, kind_share, kind_sum, kind_slot, kind_name,
    kind_owner, kind_label, kind_text, kind_resource, kind_bytes, kind_amounts, kind_needs, kind_message;
/* Doubles: one that travels as a float, and one that may be anything. */
extern const struct kind kind_rough, kind_real;
extern const struct kind kind_requirements, kind_phases;
/* An array of bytes, which travels whole. */
extern const struct kind kind_octets;
/* A struct hash, which travels as no bytes when it is zero. */
extern const struct kind kind_hash;

#define TIME_MAX (UINT64_C(1) << 46) /* Two thousand years of milliseconds. */
#define HOSTS_MAX ANNOUNCED_HOSTS_MAX

/* Rows name a member of the struct that `T` is defined as. */
#define MEMBER(member) (((T *)0)->member)
#define ROW(member, of, ...)                                                            \
    {                                                                                   \
        .name = #member, .kind = &kind_##of, .offset = offsetof(T, member), __VA_ARGS__ \
    }
#define ONE(member, of, ...) ROW(member, of, .size = sizeof MEMBER(member), __VA_ARGS__)
#define PLAIN(member, of) ONE(member, of, .arity = ARITY_ONE)
/* For a member that does not have its field's name. */
#define AS(theirs, member, of, ...)                                                                        \
    {                                                                                                      \
        .name = #theirs, .kind = &kind_##of, .offset = offsetof(T, member), .size = sizeof MEMBER(member), \
        __VA_ARGS__                                                                                        \
    }
#define NAMED(theirs, member, of) AS(theirs, member, of, .arity = ARITY_ONE)
#define NUMBER(member, of, highest) ONE(member, of, .limit = (highest))
#define TIME(member) NUMBER(member, u64, TIME_MAX)
#define NAME(member) ONE(member, name, .required = true)
#define INNER(member, of) ONE(member, message, .schema = &schema_##of)
#define SPARSE(member, of) ONE(member, message, .schema = &schema_##of, .sparse = true)
#define MAYBE(member, of) \
    ROW(member, message, .arity = ARITY_MAYBE, .size = sizeof *MEMBER(member), .schema = &schema_##of)
#define MANY(member, of, items, ...)                                     \
    ROW(member, of, .arity = ARITY_MANY, .size = sizeof *MEMBER(member), \
        .count_offset = offsetof(T, n_##member), .most = (items), __VA_ARGS__)
#define ROWS(member, of, items) MANY(member, message, items, .schema = &schema_##of)
/* The same, for the members of a struct within T. */
#define MAYBE_IN(outer, member, of, ...)                                                                   \
    {                                                                                                      \
        .name = #member, .kind = &kind_message, .offset = offsetof(T, outer.member), .arity = ARITY_MAYBE, \
        .size = sizeof *MEMBER(outer.member), .schema = &schema_##of, __VA_ARGS__                          \
    }
#define MANY_IN(theirs, outer, member, of, items, ...)                                                 \
    {                                                                                                  \
        .name = #theirs, .kind = &kind_##of, .offset = offsetof(T, outer.member), .arity = ARITY_MANY, \
        .size = sizeof *MEMBER(outer.member), .count_offset = offsetof(T, outer.n_##member),           \
        .most = (items), __VA_ARGS__                                                                   \
    }
#define ROWS_IN(theirs, outer, member, of, items) \
    MANY_IN(theirs, outer, member, message, items, .schema = &schema_##of)
#define COUNTS(member)                                                                               \
    ROW(member, u32, .arity = ARITY_ARRAY, .size = sizeof(uint32_t), .most = LENGTH(MEMBER(member)), \
        .limit = UINT32_MAX)

#define SCHEMA(ours, theirs, checker, ...)                                                                  \
    static const struct field ours##_fields[] = {__VA_ARGS__};                                              \
    const struct schema schema_##ours = {&pb__##theirs##__descriptor, ours##_fields, LENGTH(ours##_fields), \
                                         .check = (checker)}

extern const struct schema schema_template, schema_account, schema_storage_use, schema_act, schema_act_page;
extern const struct schema schema_phase, schema_usual_week, schema_week_profile, schema_later,
    schema_calendar_hour;
extern const struct schema schema_eta, schema_finish_promise, schema_finish_tallies, schema_usable;
extern const struct schema schema_piece, schema_tend_files;
extern const struct schema schema_blob_ref, schema_tree_entry, schema_tree_page;
extern const struct schema schema_vitals, schema_alert, schema_host_record, schema_cpu_use;
extern const struct schema schema_hardware_type, schema_reasoning, schema_choice;
extern const struct schema schema_frame, schema_answer, schema_record, schema_identity, schema_demand,
    schema_ticket, schema_place, schema_lease, schema_tally, schema_slots, schema_request, schema_ending,
    schema_job, schema_run, schema_flow, schema_step, schema_step_page;
extern const struct schema schema_timing, schema_proposal, schema_site_link, schema_schedule_entry,
    schema_booking;
extern const struct schema schema_invocation, schema_checks, schema_pulse, schema_service_spec,
    schema_rescaling, schema_service_load, schema_service, schema_service_record, schema_learnt;
extern const struct schema schema_queue_options, schema_queue_status, schema_reservation, schema_opening,
    schema_share_terms, schema_share_use;
extern const struct schema schema_shape, schema_inventory, schema_headroom, schema_audit, schema_parent,
    schema_announcement, schema_errors, schema_report, schema_notice, schema_sealed, schema_delta,
    schema_site_state, schema_query;
