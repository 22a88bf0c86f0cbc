/* The tables of common/wire against the .proto files, and the samples against both. */
#include "ogive.pb-c.h"
#include "state.pb-c.h"
#include "tests/support/fields.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

#define TYPE(name) (1U << PROTOBUF_C_TYPE_##name)

static const struct {
    const struct kind *kind;
    unsigned types;
    size_t size; /* Of our value; 0 where it varies. */
    const ProtobufCMessageDescriptor *item;
} kinds[] = {
    {&kind_flag, TYPE(BOOL), sizeof(bool), NULL},
    {&kind_u32, TYPE(UINT32), sizeof(uint32_t), NULL},
    {&kind_u64, TYPE(UINT64) | TYPE(FIXED64), sizeof(uint64_t), NULL},
    {&kind_enum, TYPE(ENUM), sizeof(uint32_t), NULL},
    {&kind_share, TYPE(DOUBLE), sizeof(double), NULL},
    {&kind_sum, TYPE(DOUBLE), sizeof(double), NULL},
    {&kind_rough, TYPE(FLOAT), sizeof(double), NULL},
    {&kind_real, TYPE(DOUBLE), sizeof(double), NULL},
    {&kind_slot, TYPE(FLOAT), sizeof(float), NULL},
    {&kind_name, TYPE(STRING), NAME_SIZE, NULL},
    {&kind_owner, TYPE(STRING), OWNER_SIZE, NULL},
    {&kind_label, TYPE(STRING), sizeof(struct label), NULL},
    {&kind_text, TYPE(STRING), 0, NULL},
    {&kind_resource, TYPE(STRING), sizeof(enum resource), NULL},
    {&kind_bytes, TYPE(BYTES), sizeof(struct bytes), NULL},
    {&kind_amounts, TYPE(MESSAGE), sizeof(struct amounts), &pb__amount__descriptor},
    {&kind_needs, TYPE(MESSAGE), 0, &pb__need__descriptor},
    {&kind_message, TYPE(MESSAGE), 0, NULL},
};

typedef VEC(const struct schema *) schema_list;

static schema_list all_schemas(void)
{
    schema_list all = {0};
    VEC_PUSH(&all, &schema_frame);
    VEC_PUSH(&all, &schema_record);
    for (size_t next = 0; next < all.n; next++)
        for (size_t i = 0; i < all.items[next]->n_fields; i++)
            if (all.items[next]->fields[i].schema)
                VEC_PUSH(&all, all.items[next]->fields[i].schema);
    return all;
}

static void check_row(const char *message, const struct field *f, const ProtobufCFieldDescriptor *d)
{
#define CHECK(condition) require(condition, "%s.%s: not true: %s", message, d->name, #condition)
    size_t k = 0;
    while (k < LENGTH(kinds) && kinds[k].kind != f->kind)
        k++;
    bool is_list = f->arity == ARITY_MANY || f->arity == ARITY_ARRAY || f->kind->whole_list;
    CHECK(k < LENGTH(kinds));
    CHECK(text_equal(f->name, d->name));
    CHECK(kinds[k].types >> d->type & 1);
    CHECK(!kinds[k].size || kinds[k].size == f->size);
    CHECK(is_list == (d->label == PROTOBUF_C_LABEL_REPEATED));
    if (d->type == PROTOBUF_C_TYPE_MESSAGE)
        CHECK(d->descriptor == (f->schema ? f->schema->descriptor : kinds[k].item));
    if (d->type == PROTOBUF_C_TYPE_ENUM) {
        const ProtobufCEnumDescriptor *known = d->descriptor;
        CHECK(f->limit == (uint64_t)known->values[known->n_values - 1].value + 1);
    }
}

TEST(every_row_agrees_with_its_field_in_the_proto_file)
{
    schema_list all = all_schemas();
    VEC_EACH (each, &all) {
        const struct schema *s = *each;
        require(s->n_fields == s->descriptor->n_fields, "%s lacks a row", s->descriptor->name);
        for (size_t i = 0; i < s->n_fields; i++)
            check_row(s->descriptor->name, &s->fields[i], &s->descriptor->fields[i]);
    }
    VEC_FREE(&all);
}

/* Enums are copied as numbers. */
TEST(every_enum_has_the_numbers_of_the_proto_file)
{
#define SAME(type, name) assert_int_equal(name, PB__##type##__##name)
#define SAME4(type, a, b, c, d) SAME(type, a), SAME(type, b), SAME(type, c), SAME(type, d)
    SAME4(ROLE, ROLE_UNKNOWN, ROLE_HOST, ROLE_GATEWAY, ROLE_SCHEDULER);
    SAME(ROLE, ROLE_VIEWER), SAME(ROLE, ROLE_USER), SAME(ROLE, ROLE_ADMIN);
    SAME4(LEASE_STATE, LEASE_GONE, LEASE_HELD, LEASE_ACTIVE, LEASE_EXPIRED);
    SAME(LEASE_STATE, LEASE_RELEASED);
    SAME4(VERDICT, VERDICT_PENDING, VERDICT_KEPT, VERDICT_BROKEN, VERDICT_UNKNOWN);
    SAME(OP, OP_FORGET);
    SAME(OP, OP_BID), SAME(OP, OP_TRANSFER);
    SAME4(OP, OP_LINKS, OP_LINK_HOLD, OP_LINK_COMMIT, OP_LINK_ABORT);
    SAME4(OP, OP_UNKNOWN, OP_MATCH, OP_HOSTS, OP_GROUPS);
    SAME4(OP, OP_STATUS, OP_WATCH, OP_LEASES, OP_EXPLAIN);
    SAME4(OP, OP_AUDIT, OP_EXPORT, OP_LEASE, OP_RENEW);
    SAME4(OP, OP_RELEASE, OP_DRAIN, OP_UNDRAIN, OP_OFFER);
    SAME4(OP, OP_HOLD, OP_COMMIT, OP_ABORT, OP_RECALL);
    SAME4(HOST_STATE, HOST_UNKNOWN, HOST_UP, HOST_SUSPECT, HOST_LOST);
    SAME4(OUTCOME, OUTCOME_FAILED, OUTCOME_DONE, OUTCOME_REFUSED, OUTCOME_INVALID);
    SAME(OUTCOME, OUTCOME_DENIED);
    SAME4(FATE, FATE_CHECK, FATE_COMMIT, FATE_ABORT, FATE_RELEASE);
    SAME4(GPU_STATE, GPU_LEASED, GPU_USED, GPU_DISPLAY, GPU_UNMEASURED);
    SAME(OP, OP_SERVICES), SAME(OP, OP_RESIZE);
    SAME4(OP, OP_APPLY, OP_SCALE, OP_DELETE, OP_REPORT);
    SAME(CHECK_KIND, CHECK_HTTP), SAME(FITNESS, FITNESS_PASSING);
    SAME4(REPLICA_STATE, REPLICA_STARTING, REPLICA_READY, REPLICA_UNHEALTHY, REPLICA_LOST);
    SAME4(SERVICE_STATE, SERVICE_READY, SERVICE_WAITING, SERVICE_FAILING, SERVICE_ROLLING);
}

static bool sets(const struct schema *schema, const void *ours, const struct field *f)
{
    spot_list spots = spots_of(schema, ours);
    size_t size = f->kind == &kind_needs ? sizeof(struct amounts) : f->size;
    bool set = false;
    VEC_EACH (s, &spots)
        for (size_t at = 0; s->field == f && at < size * spot_count(*s); at++)
            set |= ((const char *)spot_value(*s, 0))[at] || f->kind == &kind_resource;
    VEC_FREE(&spots);
    return set;
}

TEST(the_samples_set_every_field)
{
    schema_list all = all_schemas();
    VEC_EACH (each, &all) {
        for (const struct field *f = (*each)->fields; f < (*each)->fields + (*each)->n_fields; f++) {
            bool set = false;
            for (const struct sample_message *s = sample_messages; s->name; s++)
                set |= sets(&schema_frame, &s->m, f);
            for (const struct sample_record *s = sample_records; s->name; s++)
                set |= sets(&schema_record, &s->r, f);
            require(set, "no sample sets %s.%s", (*each)->descriptor->name, f->name);
        }
    }
    VEC_FREE(&all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_agrees_with_its_field_in_the_proto_file),
        cmocka_unit_test(every_enum_has_the_numbers_of_the_proto_file),
        cmocka_unit_test(the_samples_set_every_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
