/* Pins protocol version 1 and record format 1. Runs from the top of the source tree. */
#include "common/os/file.h"
#include "tests/support/fields.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

static struct error err;

static struct buf read_golden(const char *folder, const char *name)
{
    struct buf text = {0}, bytes = {0};
    assert_works(file_read(phrase_of("tests/golden/%s/%s.hex", folder, name).text, MIB, &text, &err));
    for (char *at = text.data, *end; at[strspn(at, " \n")]; at = end) {
        uint8_t byte = (uint8_t)strtoul(at, &end, 16);
        require(end != at, "%s.hex is not hexadecimal", name);
        buf_append(&bytes, &byte, 1);
    }
    buf_free(&text);
    return bytes;
}

/* Frees both. */
static void assert_same_bytes(const char *name, struct buf *written, struct buf *golden)
{
    if (written->size != golden->size || memcmp(buf_text(written), buf_text(golden), golden->size) != 0) {
        for (size_t i = 0; i < written->size; i++)
            print_error("%02x%c", (uint8_t)written->data[i], i % 32 == 31 ? '\n' : ' ');
        fail_msg("'%s' is now written as above", name);
    }
    buf_free(written);
    buf_free(golden);
}

TEST(every_message_is_written_as_in_version_1)
{
    for (const struct sample_message *s = sample_messages; s->name; s++) {
        struct buf golden = read_golden("frames", s->name), written = {0};
        wire_encode_frame(&s->m, &written);
        assert_same_bytes(s->name, &written, &golden);
    }
}

TEST(every_frame_of_version_1_is_read_with_all_its_fields)
{
    for (const struct sample_message *s = sample_messages; s->name; s++) {
        struct buf golden = read_golden("frames", s->name);
        struct bytes stream = bytes_of(&golden), body;
        assert_int_equal(wire_next_frame(&stream, &body, &err), 1);
        assert_int_equal(stream.size, 0);
        struct packet *p = wire_decode(body, &err);
        buf_free(&golden); /* A packet borrows nothing. */
        require(p, "%s", err.text);
        const char *field = fields_differ(&schema_frame, &p->m, &s->m);
        require(!field, "%s: %s differs", s->name, field);
        packet_drop(p);
    }
}

TEST(every_record_is_written_and_read_as_in_format_1)
{
    for (const struct sample_record *s = sample_records; s->name; s++) {
        struct buf golden = read_golden("records", s->name), written = {0};
        wire_encode_record(&s->r, &written);
        assert_same_bytes(s->name, &written, &golden);
        golden = read_golden("records", s->name);
        struct arena arena = {0};
        struct record read;
        assert_works(wire_decode_record(bytes_of(&golden), &arena, &read, &err));
        const char *field = fields_differ(&schema_record, &read, &s->r);
        require(!field, "%s: %s differs", s->name, field);
        buf_free(&golden);
        arena_free(&arena);
    }
}

TEST(the_comparison_sees_a_difference_deep_inside)
{
    struct packet *a = sample_copy("answer"), *b = sample_copy("answer");
    ((uint32_t *)b->m.answer->groups.sites[0].announcement.groups[0].shapes[0].counts)[2]++;
    assert_string_equal(fields_differ(&schema_frame, &a->m, &b->m), "counts");
    packet_drop(a);
    packet_drop(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_message_is_written_as_in_version_1),
        cmocka_unit_test(every_frame_of_version_1_is_read_with_all_its_fields),
        cmocka_unit_test(every_record_is_written_and_read_as_in_format_1),
        cmocka_unit_test(the_comparison_sees_a_difference_deep_inside),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
