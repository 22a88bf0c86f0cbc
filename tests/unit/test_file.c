#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/quantity.h"
#include "common/base/rng.h"
#include "common/os/file.h"
#include "common/os/gzip.h"
#include "common/os/mode.h"
#include "common/os/text_file.h"
#include "tests/support/scratch.h"

static struct error err;

static mode_t mode_of(const char *path)
{
    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    return info.st_mode & 0777;
}

TEST(reads_up_to_the_cap_and_no_further)
{
    struct buf b = {0};
    scratch_put("f", "%*s", 20000, "end");
    assert_works(file_read("f", 20000, &b, &err));
    assert_int_equal(b.size, 20000);
    assert_string_equal(b.data + 19997, "end");
    assert_fails(file_read("f", 19999, &b, &err), "cannot read f: it is larger than");
    assert_fails(file_read("absent", 10, &b, &err), "cannot read absent: No such file");
    assert_int_equal(errno, ENOENT);
    assert_fails(file_read(".", 10, &b, &err), "Is a directory");
    assert_works(file_read("/proc/self/status", MIB, &b, &err)); /* Its size is 0. */
    assert_contains(b.data, "Pid:");
    buf_free(&b);
}

TEST(writes_with_the_exact_mode)
{
    mode_t before = umask(077);
    assert_works(file_write("f", "old", 3, 0644, FILE_CACHED, &err));
    assert_int_equal(mode_of("f"), 0644);
    assert_works(file_write("f", "new!", 4, 0600, FILE_SYNCED, &err));
    umask(before);
    assert_int_equal(mode_of("f"), 0600);
    assert_string_equal(scratch_get("f"), "new!");
}

TEST(a_mode_is_not_set_through_a_link)
{
    scratch_put("f", "x");
    assert_int_equal(mode_set(AT_FDCWD, "f", 0), 0);
    assert_int_equal(symlink("f", "link"), 0);
    assert_int_equal(mode_set(AT_FDCWD, "link", 0777), -1);
    assert_int_equal(mode_of("f"), 0);
}

TEST(closes_every_descriptor_from_one_on)
{
    const int kept = fcntl(STDERR_FILENO, F_DUPFD, 500), lowest = fcntl(kept, F_DUPFD, kept + 1),
              far = fcntl(kept, F_DUPFD, 900);
    assert_true(kept > 0 && lowest > kept && far > lowest);
    fd_close_from(lowest);
    assert_int_equal(close(far), -1);
    assert_int_equal(close(lowest), -1);
    assert_int_equal(close(kept), 0);
}

TEST(a_failed_write_leaves_nothing_behind)
{
    scratch_put("taken/inside", "x");
    assert_fails(file_write("taken", "x", 1, 0644, FILE_CACHED, &err), "cannot write taken: Is a directory");
    assert_fails(file_write("no/f", "x", 1, 0644, FILE_CACHED, &err), "cannot write no/f: No such file");
    glob_t found;
    assert_int_equal(glob("*", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    globfree(&found);
}

TEST(makes_folders_with_their_parents)
{
    mode_t before = umask(022);
    assert_works(folder_make("a//b/c/", 0700, &err));
    assert_works(folder_make("a/b", 0700, &err));
    umask(before);
    assert_int_equal(mode_of("a/b"), 0755);
    assert_int_equal(mode_of("a/b/c"), 0700);
    scratch_put("a/file", "x");
    assert_fails(folder_make("a/file/d", 0700, &err), "a/file/d: Not a directory");
}

TEST(gzip_round_trips_and_notices_any_cut)
{
    struct buf plain = {0}, packed = {0}, back = {0};
    struct rng rng = {1};
    while (plain.size < 300000)
        buf_printf(&plain, "%f\n", rng_uniform(&rng));
    gzip_compress(&plain, &packed);
    size_t member = packed.size;
    gzip_compress(&plain, &packed);
    assert_works(gzip_expand(&packed, MIB, &back, &err));
    assert_int_equal(back.size, 2 * plain.size);
    assert_string_equal(back.data + plain.size, plain.data);

    const size_t cuts[] = {member + 1, member - 1, member - 8, member / 2, 2};
    for (size_t i = 0; i < LENGTH(cuts); i++) {
        buf_truncate(&packed, cuts[i]);
        buf_truncate(&back, 0);
        assert_fails(gzip_expand(&packed, MIB, &back, &err), "truncated");
    }
    buf_free(&plain);
    buf_free(&packed);
    buf_free(&back);
}

TEST(gzip_that_is_damaged_or_too_large_is_an_error)
{
    struct buf plain = {0}, packed = {0};
    buf_printf(&plain, "%*s", 500000, "");
    gzip_compress(&plain, &packed);
    scratch_bytes("large", packed.data, packed.size);
    assert_fails(text_file_read("large", 100000, &plain, &err), "large: it expands to more than");
    packed.data[packed.size - 6] ^= 1;
    scratch_bytes("damaged", packed.data, packed.size);
    assert_fails(text_file_read("damaged", MIB, &plain, &err), "damaged: the gzip data is damaged");
    buf_free(&plain);
    buf_free(&packed);
}

#define BYTES(literal) literal, sizeof(literal) - 1

TEST(text_reads_the_same_in_every_encoding)
{
    static const struct {
        const char *data;
        size_t size;
    } forms[] = {
        {BYTES("xy\n\xc3\xa9")},
        {BYTES("\xef\xbb\xbfxy\r\n\xc3\xa9")},
        {BYTES("xy\r\xc3\xa9")},
        {BYTES("\xff\xfex\0y\0\r\0\n\0\xe9\0")},
        {BYTES("\xfe\xff\0x\0y\0\n\0\xe9")},
        {BYTES("x\0y\0\n\0\xe9\0")},
        {BYTES("\xff\xfe\0\0x\0\0\0y\0\0\0\n\0\0\0\xe9\0\0\0")},
    };
    for (size_t i = 0; i < LENGTH(forms); i++) {
        scratch_bytes("f", forms[i].data, forms[i].size);
        assert_string_equal(scratch_get("f"), "xy\n\xc3\xa9");
    }
}

TEST(what_is_not_text_is_named)
{
    struct buf b = {0};
    scratch_bytes("f", BYTES("abc\0d"));
    assert_fails(text_file_read("f", MIB, &b, &err), "f: it is not text: byte 4");
    scratch_bytes("f", BYTES("\xff\xfex\0y"));
    assert_fails(text_file_read("f", MIB, &b, &err), "byte 5 is not valid UTF-16");
    scratch_bytes("f", BYTES("PK\3\4\24\0"));
    assert_fails(text_file_read("f", MIB, &b, &err), "workbook");
    buf_free(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(reads_up_to_the_cap_and_no_further),
        scratch_test(writes_with_the_exact_mode),
        scratch_test(a_mode_is_not_set_through_a_link),
        scratch_test(closes_every_descriptor_from_one_on),
        scratch_test(a_failed_write_leaves_nothing_behind),
        scratch_test(makes_folders_with_their_parents),
        scratch_test(gzip_round_trips_and_notices_any_cut),
        scratch_test(gzip_that_is_damaged_or_too_large_is_an_error),
        scratch_test(text_reads_the_same_in_every_encoding),
        scratch_test(what_is_not_text_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
