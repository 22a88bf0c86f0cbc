/* What the decoder tolerates from later versions, and what it refuses from anyone. */
#include "tests/support/fields.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

static struct error err;
static struct packet *packet;

/* The result lasts until the next call. NULL if it is refused. */
static const struct message *decode_bytes(const void *data, size_t size)
{
    struct packet *next = wire_decode((struct bytes){data, size}, &err);
    packet_drop(packet);
    packet = next;
    return next ? &next->m : NULL;
}

static const struct message *decode(const struct message *m)
{
    struct buf bytes = {0};
    wire_encode(m, &bytes);
    const struct message *result = decode_bytes(bytes.data, bytes.size);
    buf_free(&bytes);
    return result;
}

static const struct message *accepted(const struct message *m)
{
    require(m, "%s", err.text);
    return m;
}

#define BYTES(text) decode_bytes(text, sizeof(text) - 1)
#define TRIP(member, type, ...) decode(&(struct message){.member = &(struct type){__VA_ARGS__}})
#define assert_refused(result, cause)     \
    do {                                  \
        assert_null(result);              \
        assert_contains(err.text, cause); \
    } while (0)

TEST(unknown_fields_of_every_wire_type_are_skipped)
{
    const struct message *m = accepted(BYTES("\x12\x1c"
                                             "\xa0\x06\x01"
                                             "\xa9\x06ghijklmn"
                                             "\x0a\x02hi"
                                             "\xb2\x06\x02xy"
                                             "\xbd\x06wxyz"
                                             "\xa0\x06\x01"));
    assert_string_equal(m->bye->reason, "hi");
}

TEST(an_empty_frame_or_an_unknown_kind_is_a_heartbeat)
{
    assert_null(fields_differ(&schema_frame, accepted(BYTES("")), &(struct message){0}));
    assert_null(fields_differ(&schema_frame, accepted(BYTES("\xa2\x06\x02\x08\x01")), &(struct message){0}));
}

TEST(of_two_kinds_in_one_frame_only_the_last_is_set)
{
    const struct message *m = accepted(BYTES("\x12\x00\x32\x02\x08\x07"));
    assert_null(m->bye);
    assert_int_equal(m->query->call, 7);
}

TEST(an_unknown_enum_value_takes_the_safest_meaning)
{
    assert_int_equal(accepted(TRIP(answer, answer, .outcome = 99))->answer->outcome, OUTCOME_FAILED);
    assert_int_equal(accepted(TRIP(hello, hello, .self = {-1, "a", "x"}))->hello->self.role, ROLE_UNKNOWN);
    assert_fails(query_check(accepted(TRIP(query, query, .op = OP_COUNT))->query, &err),
                 "does not know this kind of query");
}

TEST(a_query_that_requires_an_unknown_feature_is_turned_down)
{
    const struct message *m = accepted(
        TRIP(query, query, .op = OP_HOSTS, .requires = {REQUIRES_DEADLINE | REQUIRES_SERVICES, "jobs"}));
    assert_fails(query_check(m->query, &err), "lacks the feature 'jobs'");
}

/* Decodes a sample with one name in its bytes replaced by another of that length. */
static const struct message *renamed(const char *sample, const char *from, const char *to)
{
    struct packet *original = sample_copy(sample);
    struct buf bytes = {0};
    wire_encode(&original->m, &bytes);
    for (char *at; (at = memmem(bytes.data, bytes.size, from, strlen(from)));)
        memmove(at, to, strlen(from));
    const struct message *m = decode_bytes(bytes.data, bytes.size);
    buf_free(&bytes);
    packet_drop(original);
    return m;
}

TEST(an_unknown_resource_is_left_out_of_supply_but_never_out_of_a_demand)
{
    const struct report *report = accepted(renamed("report", "cpu", "tpu"))->report;
    assert_int_equal(report->inventory->total.of[RESOURCE_CPU], 0);
    assert_int_equal(report->inventory->total.of[RESOURCE_MEMORY], 64 * GIB);
    assert_null(shape_find(report->shapes, report->n_shapes, RESOURCE_CPU));
    assert_fails(request_check(accepted(renamed("query", "cpu", "tpu"))->query->request, &err),
                 "names a resource that version");
}

TEST(a_bad_name_is_refused_with_the_way_to_it)
{
    assert_refused(renamed("query", "job-1", "../.."), "bad frame: query: ticket: id: '../..' is not a name");
    assert_refused(renamed("query", "job-1", "a\nb\x1b!"), "'a?b?!' is not a name");
    assert_refused(renamed("query", "ann@org", "ann.org"), "owner: an owner is written USER@SITE");
    assert_refused(renamed("report", "rack=r1", "rack=\x1b["), "labels: a label cannot hold control");
    assert_refused(TRIP(hello, hello, .self = {ROLE_HOST, "a", ""}), "name: a name cannot be empty");
    assert_refused(BYTES("\x32\x42\x42\x40"
                         "name-of-64-bytes-which-must-not-be-cut-to-fit-as-another-name-is"),
                   "up to 63");
}

TEST(free_text_is_made_plain_and_cut_to_fit)
{
    assert_string_equal(accepted(TRIP(bye, bye, "a\nb\x1b[2J\xff"))->bye->reason, "a?b?[2J?");
    struct buf bytes = {0};
    buf_printf(&bytes, "\x12\xaf\x02\x0a\xac\x02%0300d", 0);
    assert_int_equal(strlen(accepted(decode_bytes(bytes.data, bytes.size))->bye->reason), NOTE_SIZE - 1);
    buf_free(&bytes);
}

static const struct message *trip_demand(struct demand d)
{
    return TRIP(query, query, .request = &(struct request){.demand = d});
}

static const struct message *trip_slots(uint32_t slot_s, int64_t first, float value)
{
    const struct slots slots = {slot_s, first, &(struct track){RESOURCE_CPU, &value, 1}, 1};
    return TRIP(answer, answer, .export.slots = &slots, .export.n_slots = 1);
}

TEST(a_real_number_must_be_one_and_in_range)
{
    const double bad[] = {NAN, INFINITY, -INFINITY, -0.5, 1.0000001};
    for (size_t i = 0; i < LENGTH(bad); i++) {
        assert_refused(trip_demand((struct demand){.availability = bad[i]}), "is not between 0 and 1");
        assert_refused(trip_demand((struct demand){{{1}}, .own_availability = {bad[i]}}), "needs: ");
    }
    const struct tally tally = {.promised = NAN};
    assert_refused(TRIP(report, report, .audit = &(struct audit){.tallies = &tally, .n_tallies = 1}),
                   "promised: nan");
    assert_refused(trip_slots(60, 0, -1), "free: -1 is not between");
    assert_refused(trip_slots(60, 0, INFINITY), "free: inf is not between");
    assert_true(isnan(accepted(trip_slots(60, 0, NAN))->answer->export.slots->tracks->free[0]));
}

TEST(an_amount_is_bounded_and_asked_for_once)
{
    accepted(trip_demand((struct demand){.amounts = {{QUANTITY_MAX}}}));
    assert_refused(trip_demand((struct demand){.amounts = {{QUANTITY_MAX + 1}}}),
                   "needs: 9007199254740993 is over");
    assert_refused(TRIP(report, report, .headroom = &(struct headroom){.held = {{UINT64_MAX}}}), "held: ");
    assert_refused(renamed("query", "\x0a\x06memory",
                           "\x0a\x04"
                           "disk\x20\x01"),
                   "disk is there twice");
    assert_refused(trip_demand((struct demand){.duration_ms = -1}), "duration_ms: ");
}

static const struct message *trip_shape(uint32_t per_octave, uint32_t step, uint32_t count, size_t n_counts)
{
    const struct shape s = {RESOURCE_CPU, per_octave, (uint32_t[]){1, step}, 2, (uint32_t[]){1, count},
                            n_counts,     0};
    return TRIP(report, report, .shapes = &s, .n_shapes = 1);
}

TEST(rules_that_span_fields_are_kept)
{
    const struct identity route[] = {{ROLE_SCHEDULER, "a", "sn"}, {ROLE_GATEWAY, "a", "gw"}};
    accepted(trip_shape(16, LEVEL_COUNT - 2, INT32_MAX - 1, 2));
    assert_refused(trip_shape(16, LEVEL_COUNT - 1, 1, 2), "a level is past the last");
    assert_refused(trip_shape(1, 26, 1, 2), "a level is past the last");
    assert_refused(trip_shape(16, 1, INT32_MAX, 2), "too many slots");
    assert_refused(trip_shape(16, 1, 1, 1), "2 levels but 1 counts");
    assert_refused(trip_shape(0, 1, 1, 2), "0 levels an octave");
    assert_refused(trip_shape(3, 1, 1, 2), "3 levels an octave");
    assert_refused(trip_slots(0, 0, 1), "slots have no length");
    assert_refused(trip_slots(60, TIME_MAX, 1), "too late");
    assert_refused(TRIP(relay, relay, .route = route, .n_route = 2, .at = 2), "off its route");
    assert_refused(TRIP(relay, relay, .route = route, .n_route = 1), "off its route");
    assert_refused(BYTES("\x0a\x02\x08\x01"), "hello: self: it is missing");
}

/* Returns whether the field has a limit that can be passed. */
static bool pass_limit(struct spot s, struct arena *arena)
{
    const struct field *f = s.field;
    if (!spot_count(s))
        return false;
    if (f->arity == ARITY_MANY && f->most <= ROWS_MAX) {
        char *items = arena_array(arena, f->most + 1, f->size);
        for (size_t i = 0; i <= f->most; i++)
            memcpy(items + i * f->size, spot_value(s, 0), f->size);
        spot_set(s, items, f->most + 1);
    } else if (f->kind == &kind_u32 && f->limit < UINT32_MAX) {
        *(uint32_t *)spot_value(s, 0) = (uint32_t)f->limit + 1;
    } else if (f->kind == &kind_u64 && f->limit < UINT64_MAX) {
        *(uint64_t *)spot_value(s, 0) = f->limit + 1;
    } else if (f->kind == &kind_bytes) {
        *(struct bytes *)spot_value(s, 0) = (struct bytes){arena_array(arena, f->limit + 1, 1), f->limit + 1};
    } else {
        return false;
    }
    return true;
}

TEST(one_past_the_limit_of_any_field_is_refused_by_name)
{
    int tried = 0;
    for (const struct sample_message *sample = sample_messages; sample->name; sample++) {
        for (size_t i = 0, n = 1; i < n; i++) {
            struct packet *p = message_copy(&sample->m);
            spot_list spots = spots_of(&schema_frame, &p->m);
            n = spots.n;
            if (pass_limit(spots.items[i], &p->arena)) {
                assert_refused(decode(&p->m), phrase_of(" %s: ", spots.items[i].field->name).text);
                assert_true(strstr(err.text, "over the limit of") || strstr(err.text, "are too many"));
                tried++;
            }
            VEC_FREE(&spots);
            packet_drop(p);
        }
    }
    assert_true(tried > 100);
}

/* Starts a field of under 2 MiB. Its length takes three bytes, even where fewer would do. */
static void add_header(struct buf *b, uint8_t tag, size_t size)
{
    buf_append(b, (uint8_t[]){tag, size | 0x80, size >> 7 | 0x80, size >> 14}, 4);
}

TEST(a_small_frame_cannot_take_much_memory)
{
    enum { LEASES = 400000 };
    struct buf bytes = {0};
    add_header(&bytes, 0x1a, 2 * (size_t)LEASES);
    for (size_t i = 0; i < LEASES; i++)
        buf_append(&bytes, "\x2a\x00", 2);
    assert_refused(decode_bytes(bytes.data, bytes.size), "unpacks to over 16 MiB");
    buf_free(&bytes);
}

TEST(our_own_structs_count_against_a_limit_too)
{
    struct arena tight = {.limit = sizeof(struct drain) - 1};
    struct record r;
    assert_fails(wire_decode_record((struct bytes){(const uint8_t *)"\x22\x00", 2}, &tight, &r, &err),
                 "drain: it unpacks to too much memory");
    arena_free(&tight);
}

TEST(a_message_that_is_cut_short_is_refused)
{
    for (const struct sample_message *s = sample_messages; s->name; s++) {
        struct buf bytes = {0};
        wire_encode(&s->m, &bytes);
        for (size_t size = 1; size < bytes.size; size++)
            assert_refused(decode_bytes(bytes.data, size), "not protobuf");
        buf_free(&bytes);
    }
}

TEST(a_frame_is_found_only_once_all_of_it_has_come)
{
    const uint8_t bytes[] = {0, 0, 0, 2, 'h', 'i', 0, 0, 0, 0, 0};
    struct bytes stream = {bytes, 0}, body;
    for (; stream.size < 6; stream.size++)
        assert_int_equal(wire_next_frame(&stream, &body, &err), 0);
    stream.size = sizeof bytes;
    assert_int_equal(wire_next_frame(&stream, &body, &err), 1);
    assert_true(body.data == bytes + 4 && body.size == 2);
    assert_int_equal(wire_next_frame(&stream, &body, &err), 1);
    assert_int_equal(body.size, 0);
    assert_int_equal(wire_next_frame(&stream, &body, &err), 0);
    assert_int_equal(stream.size, 1);
}

TEST(a_frame_of_over_a_mebibyte_is_refused_on_its_length_alone)
{
    struct bytes body;
    assert_int_equal(wire_next_frame(&(struct bytes){(uint8_t[]){0, 0x10, 0, 0}, 4}, &body, &err), 0);
    assert_fails(wire_next_frame(&(struct bytes){(uint8_t[]){0, 0x10, 0, 1}, 4}, &body, &err),
                 "1048577 bytes is over the limit of 1048576");
    assert_fails(wire_next_frame(&(struct bytes){(uint8_t[]){0xff, 0xff, 0xff, 0xff}, 4}, &body, &err),
                 "4294967295 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_fields_of_every_wire_type_are_skipped),
        cmocka_unit_test(an_empty_frame_or_an_unknown_kind_is_a_heartbeat),
        cmocka_unit_test(of_two_kinds_in_one_frame_only_the_last_is_set),
        cmocka_unit_test(an_unknown_enum_value_takes_the_safest_meaning),
        cmocka_unit_test(a_query_that_requires_an_unknown_feature_is_turned_down),
        cmocka_unit_test(an_unknown_resource_is_left_out_of_supply_but_never_out_of_a_demand),
        cmocka_unit_test(a_bad_name_is_refused_with_the_way_to_it),
        cmocka_unit_test(free_text_is_made_plain_and_cut_to_fit),
        cmocka_unit_test(a_real_number_must_be_one_and_in_range),
        cmocka_unit_test(an_amount_is_bounded_and_asked_for_once),
        cmocka_unit_test(rules_that_span_fields_are_kept),
        cmocka_unit_test(one_past_the_limit_of_any_field_is_refused_by_name),
        cmocka_unit_test(a_small_frame_cannot_take_much_memory),
        cmocka_unit_test(our_own_structs_count_against_a_limit_too),
        cmocka_unit_test(a_message_that_is_cut_short_is_refused),
        cmocka_unit_test(a_frame_is_found_only_once_all_of_it_has_come),
        cmocka_unit_test(a_frame_of_over_a_mebibyte_is_refused_on_its_length_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
