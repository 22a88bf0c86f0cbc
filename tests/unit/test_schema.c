/* The tables of common/wire against the .proto files, and the samples against both. */
#include "common/model/tree.h"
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
    {&kind_hash, TYPE(BYTES), sizeof(struct hash), NULL},
    {&kind_amounts, TYPE(MESSAGE), sizeof(struct amounts), &pb__amount__descriptor},
    {&kind_needs, TYPE(MESSAGE), 0, &pb__need__descriptor},
    {&kind_phases, TYPE(MESSAGE), 0, &pb__phase__descriptor},
    {&kind_octets, TYPE(BYTES), 0, NULL},
    {&kind_requirements, TYPE(STRING), sizeof(struct requirements), NULL},
    {&kind_message, TYPE(MESSAGE), 0, NULL},
};

typedef VEC(const struct schema *) schema_list;

static schema_list all_schemas(void)
{
    schema_list all = {0};
    VEC_PUSH(&all, &schema_frame);
    VEC_PUSH(&all, &schema_record);
    VEC_PUSH(&all, &schema_tree_page);
    for (enum op op = 0; op < OP_COUNT; op++)
        if (op_row(op)->fields)
            VEC_PUSH(&all, op_row(op)->fields);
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

static bool has_row(const schema_list *all, const ProtobufCMessageDescriptor *message, size_t field)
{
    VEC_EACH (s, all)
        for (size_t i = 0; (*s)->descriptor == message && i < (*s)->n_fields; i++)
            if (schema_descriptor(*s, i, NULL) == &message->fields[field])
                return true;
    return false;
}

TEST(every_row_agrees_with_its_field_in_the_proto_file)
{
    schema_list all = all_schemas();
    VEC_EACH (each, &all) {
        const struct schema *s = *each;
        for (size_t i = 0; i < s->descriptor->n_fields; i++)
            require(has_row(&all, s->descriptor, i), "%s.%s lacks a row", s->descriptor->name,
                    s->descriptor->fields[i].name);
        const ProtobufCFieldDescriptor *d = NULL;
        for (size_t i = 0; i < s->n_fields; i++) {
            require(d = schema_descriptor(s, i, d), "%s has no field %s after that of the row before",
                    s->descriptor->name, s->fields[i].name);
            check_row(s->descriptor->name, &s->fields[i], d);
        }
    }
    VEC_FREE(&all);
}

TEST(every_operation_has_a_row_with_its_name_and_an_access_rule)
{
    for (size_t i = 1; i < pb__op__descriptor.n_values; i++) {
        const ProtobufCEnumValue *op = &pb__op__descriptor.values[i];
        const struct op_row *row = op_row(op->value);
        require(strcasecmp(row->name, op->name + strlen("OP_")) == 0, "%s has the row of %s", op->name,
                row->name);
        require(row->access != ACCESS_NOBODY, "%s has no access rule", op->name);
        bool has_owner = row->access == ACCESS_OWNER || row->access == ACCESS_OWNER_OR_ADMIN;
        require(!has_owner || row->needs & NEEDS_TICKET, "%s needs a ticket, to have an owner", op->name);
    }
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
    SAME4(HOST_STATE, HOST_UNKNOWN, HOST_UP, HOST_SUSPECT, HOST_LOST);
    SAME4(OUTCOME, OUTCOME_FAILED, OUTCOME_DONE, OUTCOME_REFUSED, OUTCOME_INVALID);
    SAME(OUTCOME, OUTCOME_DENIED);
    SAME4(FATE, FATE_CHECK, FATE_COMMIT, FATE_ABORT, FATE_RELEASE);
    SAME4(GPU_STATE, GPU_LEASED, GPU_USED, GPU_DISPLAY, GPU_UNMEASURED);
    SAME(RUNTIME, RUNTIME_APPTAINER), SAME(RUNTIME, RUNTIME_PODMAN);
    SAME(IMAGE_FORMAT, IMAGE_OCI), SAME(IMAGE_FORMAT, IMAGE_SIF);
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
    VEC_EACH (s, &spots)
        if (s->field == f && f->kind == &kind_phases)
            set |= ((const struct demand *)spot_value(*s, 0))->n_phases > 0;
    VEC_FREE(&spots);
    return set;
}

TEST(the_samples_set_every_field)
{
    const struct blob_ref ref = {{{1}}, 1};
    const struct bytes text = {(const uint8_t *)"a", 1};
    const struct tree_entry entry = {text, 1, ENTRY_LINK, 0644, 1, 1, text, {{1}}};
    const struct tree_page page = {&entry, 1, &ref, &ref, &ref, 1, 1, 1, text, {1, 1, 1}};
    schema_list all = all_schemas();
    VEC_EACH (each, &all) {
        for (const struct field *f = (*each)->fields; f < (*each)->fields + (*each)->n_fields; f++) {
            bool set = sets(&schema_tree_page, &page, f);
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
        cmocka_unit_test(every_operation_has_a_row_with_its_name_and_an_access_rule),
        cmocka_unit_test(every_enum_has_the_numbers_of_the_proto_file),
        cmocka_unit_test(the_samples_set_every_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
