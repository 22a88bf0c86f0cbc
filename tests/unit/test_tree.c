/* Blobs, the lists of a tree, and patterns, all in memory. */
#include <stdio.h>

#include "common/base/quantity.h"
#include "common/base/rng.h"
#include "common/tree/path.h"
#include "common/tree/reader.h"
#include "common/tree/writer.h"
#include "common/wire/trees.h"
#include "tests/support/blob_shelf.h"
#include "tests/support/test.h"

#define TEXT(literal)                                   \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }

static struct error err;

static struct bytes text_bytes(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

TEST(a_blob_is_named_as_sha256sum_would)
{
    struct blob_ref ref = blob_name(text_bytes("abc"));
    const char *expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    struct hash parsed;
    assert_string_equal(hash_format(&ref.hash).text, expected);
    assert_true(hash_parse(expected, &parsed) && hash_equal(&parsed, &ref.hash));
    assert_false(hash_parse(expected + 1, &parsed));
}

TEST(a_blob_opens_only_to_its_stated_size_and_hash)
{
    static const uint8_t zeros[4 * BLOB_MAX];
    SCOPED(buf_free) struct buf packed = {0};
    SCOPED(buf_free) struct buf content = {0};
    struct blob_ref ref = blob_name((struct bytes){zeros, 1000});
    blob_compress((struct bytes){zeros, 1000}, &packed);
    assert_works(blob_open(&ref, bytes_of(&packed), &content, &err));
    assert_int_equal(content.size, 1000);
    assert_fails(blob_open(&ref, (struct bytes){bytes_of(&packed).data, packed.size - 1}, &content, &err),
                 "is damaged");
    ref.hash.bytes[31] ^= 1;
    assert_fails(blob_open(&ref, bytes_of(&packed), &content, &err), "does not match its SHA-256");
    blob_compress((struct bytes){zeros, sizeof zeros}, &packed);
    assert_fails(blob_open(&ref, bytes_of(&packed), &content, &err), "unpacks past its stated size");
    assert_int_equal(content.size, 0);
    assert_in_range(content.capacity, 0, 4096);
}

/* A file's bytes follow from its seed. */
static int make_up(void *rng, void *into, size_t size, struct error *unused)
{
    (void)unused;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = rng_next(rng);
        memcpy((char *)into + at, &word, LESSER(size - at, sizeof word));
    }
    return 0;
}

enum { FILES = 5000, NOBODY = FILES };

static uint64_t size_of(size_t file, size_t changed)
{
    return file == 1234 ? (size_t)3 * BLOB_MAX + 8
                        : (file * 37 + (file == changed ? 104U : 0U)) % 3000 / 8 * 8;
}

static struct blob_ref write_files(struct blob_shelf *shelf, size_t changed, size_t missing)
{
    struct tree_writer *w = tree_writer_create(shelf_sink(shelf), true);
    assert_works(tree_writer_add(w, &(struct tree_entry){TEXT("d"), .kind = ENTRY_FOLDER}, NULL, NULL, &err));
    for (size_t i = 0; i < FILES; i++) {
        struct phrase name = phrase_of("%05zu", i);
        struct tree_entry e = {text_bytes(name.text), 1, .mtime_ns = -(int64_t)i,
                               .size = size_of(i, changed)};
        if (i != missing)
            assert_works(tree_writer_add(w, &e, make_up, &(struct rng){i}, &err));
    }
    struct blob_ref root;
    assert_works(tree_writer_finish(w, &root, NULL, &err));
    tree_writer_destroy(w);
    return root;
}

static void expect_content(struct tree_reader *r, const struct tree_item *item, size_t file)
{
    SCOPED(buf_free) struct buf got = {0};
    SCOPED(buf_free) struct buf expected = {0};
    make_up(&(struct rng){file}, buf_extend(&expected, size_of(file, NOBODY)), size_of(file, NOBODY), NULL);
    for (struct bytes piece; tree_reader_read(r, &piece, &err) > 0;)
        buf_append(&got, piece.data, piece.size);
    assert_true(got.size == expected.size && memcmp(buf_text(&got), expected.data, got.size) == 0);
    struct blob_ref whole = blob_name(bytes_of(&expected));
    assert_true(hash_equal(&whole.hash, &item->entry.sha256));
}

TEST(what_is_written_is_read_and_one_file_is_read_without_the_rest)
{
    SCOPED(shelf_free) struct blob_shelf shelf = {0};
    struct blob_ref root = write_files(&shelf, NOBODY, NOBODY);
    for (int all = 0; all < 2; all++) {
        struct tree_reader *r = tree_reader_open(&root, shelf_source(&shelf), &err);
        struct tree_item item;
        assert_int_equal(tree_reader_next(r, &item, &err), 1);
        for (size_t i = 0; i < FILES; i++) {
            assert_int_equal(tree_reader_next(r, &item, &err), 1);
            assert_string_equal(item.path, phrase_of("d/%05zu", i).text);
            assert_int_equal(item.entry.mtime_ns, -(int64_t)i);
            if (all || i == 4321)
                expect_content(r, &item, i);
        }
        assert_int_equal(tree_reader_next(r, &item, &err), 0);
        assert_true(all || shelf.got_bytes < tree_reader_totals(r).bytes / 8);
        tree_reader_close(r);
    }
}

TEST(changing_or_removing_one_small_file_makes_few_new_blobs)
{
    SCOPED(shelf_free) struct blob_shelf shelf = {0};
    write_files(&shelf, NOBODY, NOBODY);
    uint64_t whole = shelf.new_bytes;
    write_files(&shelf, NOBODY, NOBODY);
    assert_int_equal(shelf.new_bytes, whole);
    write_files(&shelf, 7, NOBODY);
    write_files(&shelf, NOBODY, 2000);
    assert_in_range(shelf.new_bytes - whole, 1, whole / 6);
}

static int tick_off(void *seen, const struct blob_ref *ref, struct error *unused)
{
    (void)unused;
    map_put(seen, hash_format(&ref->hash).text, seen);
    return 0;
}

static int read_zeros(void *context, void *into, size_t size, struct error *unused)
{
    (void)context, (void)unused;
    memset(into, 0, size);
    return 0;
}

TEST(all_blobs_of_a_tree_are_found_without_reading_its_entries)
{
    SCOPED(shelf_free) struct blob_shelf shelf = {0};
    SCOPED(map_free) struct map seen = {0};
    struct tree_writer *w = tree_writer_create(shelf_sink(&shelf), false);
    struct blob_ref root;
    struct tree_totals totals;
    /* A large file ends the small one's blob, so that the blobs fill several pages. */
    for (size_t i = 0; i < 1500; i++) {
        struct phrase name = phrase_of("%05zu", i);
        struct tree_entry e = {text_bytes(name.text), .size = i % 2 ? 128 << 10 : 8};
        assert_works(tree_writer_add(w, &e, i % 2 ? read_zeros : make_up, &(struct rng){i}, &err));
    }
    assert_works(tree_writer_finish(w, &root, NULL, &err));
    tree_writer_destroy(w);
    assert_works(tree_each_blob(&root, shelf_source(&shelf), tick_off, &seen, &totals, &err));
    assert_int_equal(seen.n, shelf.packed.n);
    assert_int_equal(totals.files, 1500);
    assert_in_range(shelf.gets, 2, 4);
}

static int check(const struct tree_entry *entries, size_t n, const char *content, struct tree_totals totals)
{
    SCOPED(shelf_free) struct blob_shelf shelf = {0};
    SCOPED(buf_free) struct buf body = {0};
    wire_encode_page(&(struct tree_page){entries, n, .content = text_bytes(content), .totals = totals},
                     &body);
    struct blob_ref root = shelf_put(&shelf, bytes_of(&body));
    struct tree_reader *r = tree_reader_open(&root, shelf_source(&shelf), &err);
    int result = r ? tree_reader_check(r, &err) : -1;
    tree_reader_close(r);
    return result;
}

#define CHECK(content, files, folders, bytes, ...)                                                   \
    check((struct tree_entry[]){__VA_ARGS__}, LENGTH(((struct tree_entry[]){__VA_ARGS__})), content, \
          (struct tree_totals){files, folders, bytes})

TEST(a_damaged_list_is_refused)
{
    assert_works(CHECK("xy", 2, 1, 2, {TEXT("a"), 0, ENTRY_FOLDER}, {TEXT("b"), 1, .size = 2}, {TEXT("a-")}));
    assert_fails(CHECK("", 1, 0, 0, {TEXT("..")}), "is '.' or '..'");
    assert_fails(CHECK("", 1, 0, 0, {TEXT("a/b")}), "has a slash");
    assert_fails(CHECK("", 1, 0, 0, {TEXT("a\0b")}), "NUL");
    assert_fails(CHECK("", 1, 0, 0, {TEXT("a"), .mode = 04755}), "mode");
    assert_fails(CHECK("", 2, 0, 0, {TEXT("a")}, {TEXT("a")}), "repeated or out of order");
    assert_fails(CHECK("", 2, 0, 0, {TEXT("ab")}, {TEXT("a")}), "repeated or out of order");
    assert_fails(CHECK("", 2, 0, 0, {TEXT("a"), 0, ENTRY_LINK, .target = TEXT("/")}, {TEXT("b"), 1}),
                 "not in a folder");
    assert_fails(CHECK("", 1, 1, 0, {TEXT("a"), 0, ENTRY_FOLDER}, {TEXT("b"), 2}), "not in a folder");
    assert_fails(CHECK("x", 1, 0, 1, {TEXT("a"), .size = 2}), "past its stated size");
    assert_fails(CHECK("xy", 1, 0, 1, {TEXT("a"), .size = 1}), "stated size");
    assert_fails(CHECK("", 1, 0, 0, {TEXT("a")}, {TEXT("b")}), "more entries than it states");
    assert_fails(CHECK("", 2, 0, 0, {TEXT("a")}), "less than it states");
}

TEST(the_limits_are_above_100_gib_and_a_million_files)
{
    struct tree_totals totals = {.files = 1000000};
    assert_works(tree_totals_add(&totals, ENTRY_FILE, 1024 * GIB, &err));
    assert_fails(tree_totals_add(&totals, ENTRY_FILE, 1, &err), "more than 1 TiB");
    totals.folders = 3000000;
    assert_fails(tree_totals_add(&totals, ENTRY_FOLDER, 0, &err), "more than 4000000 files");
}

TEST(a_link_leads_out_unless_it_surely_does_not)
{
    static const struct {
        const char *target;
        uint32_t depth;
        bool out;
    } cases[] = {{"a/b", 0, false}, {"../a", 1, false}, {".//../../a", 2, false}, {"..a", 0, false},
                 {"/a", 3, true},   {"..", 0, true},    {"../../a", 1, true},     {"a/..", 3, true}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct tree_entry e = {.depth = cases[i].depth, .target = text_bytes(cases[i].target)};
        require(tree_entry_leads_out(&e) == cases[i].out, "%s", cases[i].target);
    }
}

TEST(patterns_match_names_folders_and_any_depth)
{
    static const struct {
        const char *pattern, *path;
        bool matches;
    } cases[] = {
        {"*.csv", "a.csv", true},
        {"*.csv", "x/y/.a.csv", true},
        {"*.csv", "a.csv.gz", false},
        {"out", "out/a/b", true},
        {"out/", "out/a", true},
        {"out/", "out", false},
        {"./out", "x/out", false},
        {"/out", "out/a", true},
        {"a/*.c", "x/a/b.c", true},
        {"a/*.c", "a/x/b.c", false},
        {"a/**/*.c", "a/b.c", true},
        {"/a/**/b/c", "a/b/x/b/c", true},
        {"/a/**/c", "x/a/c", false},
        {"r[1].txt", "r[1].txt", true},
        {"r[12]", "r2", true},
        {".", "any/thing", true},
        {"", "a", false},
        {"caf*", "caf\xe9", true},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct bytes pattern = text_bytes(cases[i].pattern);
        require(patterns_match((struct patterns){&pattern, 1}, cases[i].path, false) == cases[i].matches,
                "%s on %s", cases[i].pattern, cases[i].path);
    }
}

TEST(paths_are_normalized_and_shown_safely)
{
    SCOPED(buf_free) struct buf out = {0};
    assert_true(path_normalize("./a//b/../c/.", &out));
    assert_string_equal(buf_text(&out), "a/c");
    assert_false(path_normalize("a/../../b", &out));
    assert_false(path_normalize("/a", &out));
    assert_string_equal(path_show("\xc3\xa9?\n\x1b[2J\xff\\").text, "\xc3\xa9?\\x0a\\x1b[2J\\xff\\\\");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blob_is_named_as_sha256sum_would),
        cmocka_unit_test(a_blob_opens_only_to_its_stated_size_and_hash),
        cmocka_unit_test(what_is_written_is_read_and_one_file_is_read_without_the_rest),
        cmocka_unit_test(changing_or_removing_one_small_file_makes_few_new_blobs),
        cmocka_unit_test(all_blobs_of_a_tree_are_found_without_reading_its_entries),
        cmocka_unit_test(a_damaged_list_is_refused),
        cmocka_unit_test(the_limits_are_above_100_gib_and_a_million_files),
        cmocka_unit_test(a_link_leads_out_unless_it_surely_does_not),
        cmocka_unit_test(patterns_match_names_folders_and_any_depth),
        cmocka_unit_test(paths_are_normalized_and_shown_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
