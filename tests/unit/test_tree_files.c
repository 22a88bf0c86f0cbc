/* Scanning, packing and unpacking real folders, as an ordinary user. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/quantity.h"
#include "common/base/rng.h"
#include "common/os/file.h"
#include "common/os/tree/pack.h"
#include "common/os/tree/unpack.h"
#include "common/tree/reader.h"
#include "tests/support/blob_shelf.h"
#include "tests/support/scratch.h"

#define NAMES(...) ((const char *[]){__VA_ARGS__, NULL})

static struct error err;
static struct blob_shelf shelf;
static struct buf said, listed;
static struct arena arena;

static void hear(void *context, const char *sentence)
{
    buf_printf(context, "%s\n", sentence);
}

static const struct remarks remarks = {hear, &said};

static void shell(const char *script)
{
    require(system(script) == 0, "failed: %s", script); // NOLINT(cert-env33-c)
}

static int leave(void **state)
{
    shell("chmod -R u+rwx . && find . -mindepth 1 -delete");
    shelf_free(&shelf);
    buf_free(&said);
    buf_free(&listed);
    arena_free(&arena);
    return scratch_leave(state);
}

static struct patterns patterns_of(const char **texts)
{
    struct bytes *items = arena_array(&arena, 8, sizeof *items);
    size_t n = 0;
    for (; texts && texts[n]; n++)
        items[n] = (struct bytes){(const uint8_t *)texts[n], strlen(texts[n])};
    return (struct patterns){items, n};
}

static int scan_paths(struct scan *s, const char **paths, const char **exclude)
{
    struct input inputs[8] = {0};
    size_t n = 0;
    for (; paths[n]; n++)
        inputs[n].path = paths[n];
    return scan_inputs(s, inputs, n, patterns_of(exclude), remarks, &err);
}

static struct blob_ref pack(const struct scan *s)
{
    struct blob_ref root;
    assert_works(tree_pack(s, shelf_sink(&shelf), &root, NULL, &err));
    return root;
}

static struct blob_ref send(const char **paths, const char **exclude)
{
    SCOPED(scan_free) struct scan s;
    assert_works(scan_paths(&s, paths, exclude));
    return pack(&s);
}

static int refusal(const char **paths)
{
    SCOPED(scan_free) struct scan s;
    return scan_paths(&s, paths, NULL);
}

static struct blob_ref collect(const char *path, struct scan_rules rules)
{
    SCOPED(scan_free) struct scan s;
    int folder = open(path, O_RDONLY | O_DIRECTORY);
    rules.remarks = remarks;
    assert_works(scan_folder(&s, folder, &rules, &err));
    struct blob_ref root = pack(&s);
    close(folder);
    return root;
}

static int unpack(struct blob_ref root, const char *to, struct unpack_rules rules,
                  struct unpack_counts *counts)
{
    assert_works(folder_make(to, 0755, &err));
    int folder = open(to, O_RDONLY | O_DIRECTORY);
    rules.remarks = remarks;
    int result = tree_unpack(&root, shelf_source(&shelf), folder, &rules, counts, &err);
    close(folder);
    return result;
}

/* Folders end in a slash, and links in an at sign. */
static const char *list(struct blob_ref root)
{
    struct tree_reader *r = tree_reader_open(&root, shelf_source(&shelf), &err);
    buf_truncate(&listed, 0);
    for (struct tree_item item; tree_reader_next(r, &item, &err) > 0;) {
        buf_separate(&listed, " ");
        buf_printf(&listed, "%s%s", item.path, (const char *[]){"", "/", "@"}[item.entry.kind]);
    }
    tree_reader_close(r);
    return buf_text(&listed);
}

static void put_random(const char *path, size_t size)
{
    uint64_t *words = alloc_array(size / 8 + 1, 8);
    struct rng rng = {size};
    for (size_t i = 0; i <= size / 8; i++)
        words[i] = rng_next(&rng);
    scratch_bytes(path, words, size);
    free(words);
}

TEST(a_folder_arrives_with_its_modes_times_links_and_odd_names)
{
    put_random("d/large", 2 * BLOB_MAX + 1);
    shell("cd d && mkdir -p empty ro/sub && echo 1 >ro/sub/f && : >zero && echo 2 >\"$(printf "
          "'a\\nb\\377\\033')\" && "
          "ln large hard && ln -s ro/sub/f link && ln -s nowhere dangling && truncate -s 8M sparse && "
          "chmod 751 large && chmod 400 ro/sub/f && touch -d '1960-01-02 03:04:05.678' zero ro && chmod 555 "
          "ro/sub ro");
    assert_works(unpack(send(NAMES("d"), NULL), "job", (struct unpack_rules){0}, NULL));
    shell("show() { (cd $1 && find d -printf '%p %y %m %T@ %l\\n' | sort); }; "
          "[ \"$(show .)\" = \"$(show job)\" ] && diff -r --no-dereference d job/d");
    struct stat sparse;
    assert_true(stat("job/d/sparse", &sparse) == 0 && sparse.st_blocks < 64);
    assert_in_range(shelf.new_bytes, 2 * BLOB_MAX, 3 * BLOB_MAX + 4096);
}

TEST(a_relative_path_stays_and_any_other_arrives_under_its_last_name)
{
    shell("mkdir -p here/a/b far/away && touch here/a/b/c here/a/other here/top far/away/f far/g && ln -s "
          "../far/g here/l");
    SCOPED_FREE char *absolute = realpath("far/away", NULL);
    assert_int_equal(chdir("here"), 0);
    assert_string_equal(list(send(NAMES("./a//b/c", "../far/g", absolute, "l"), NULL)),
                        "a/ a/b/ a/b/c away/ away/f g l");
    assert_string_equal(list(send(NAMES("a/b/", "a", "a/b/c", "a"), NULL)), "a/ a/b/ a/b/c a/other");
    assert_string_equal(list(send(NAMES("../far/away/.."), NULL)), "far/ far/away/ far/away/f far/g");
    assert_string_equal(buf_text(&said), "");
    assert_string_equal(list(send(NAMES("."), NAMES("a"))), "l@ top");
    assert_string_equal(buf_text(&said), "./l is sent as a link, without what it points to (../far/g)\n");
    assert_string_equal(list(send(NAMES(".", "l", "a/b/c"), NAMES("b/"))), "a/ a/other l top");
    assert_string_equal(list(send(NAMES("../far"), NAMES("../far/away"))), "far/ far/g");
    assert_string_equal(list(send(NAMES(absolute), NAMES("far"))), "away/ away/f");
    assert_int_equal(chdir(".."), 0);
}

TEST(bad_inputs_are_refused_before_anything_is_read)
{
    shell("mkdir -p x/data y/data in/shut && touch x/data/a y/data/b x/f y/f in/secret && mkfifo x/pipe");
    assert_fails(refusal(NAMES("x", "absent")), "cannot read absent: No such file");
    assert_fails(refusal(NAMES("x/pipe")), "x/pipe is a pipe");
    assert_fails(refusal(NAMES("/")), "no name to arrive under");
    assert_int_equal(chdir("x"), 0);
    assert_fails(refusal(NAMES("f", "../y/f")), "f and ../y/f would both arrive as f");
    assert_fails(refusal(NAMES("data/a", "../y/data")), "would both arrive as data");
    assert_fails(refusal(NAMES(".", "../y/f")), "./f and ../y/f would both arrive as f");
    assert_string_equal(list(send(NAMES("."), NULL)), "data/ data/a f");
    assert_contains(buf_text(&said), "./pipe is a pipe, a socket or a device, so it is left out");
    SCOPED(scan_free) struct scan a;
    SCOPED(scan_free) struct scan b;
    assert_true(scan_paths(&a, NAMES("."), NULL) == 0 &&
                scan_paths(&b, NAMES("data/a", "../y/f"), NULL) == 0);
    assert_works(scan_check_apart(&a, &a, &err));
    assert_fails(scan_check_apart(&a, &b, &err), "would both arrive as f");
    assert_int_equal(chdir(".."), 0);
    shell("chmod 0 in/secret");
    assert_fails(refusal(NAMES("in")), "cannot read in/secret: Permission denied");
    shell("chmod 600 in/secret; chmod 0 in/shut");
    assert_fails(refusal(NAMES("in")), "cannot read in/shut: Permission denied");
    assert_string_equal(list(send(NAMES("in"), NAMES("shut"))), "in/ in/secret");
}

static int put_and_meddle(void *script, const struct blob_ref *ref, struct bytes content,
                          struct error *unused)
{
    (void)ref, (void)content, (void)unused;
    shell(script);
    return 0;
}

TEST(a_file_that_changes_while_it_is_read_is_an_error)
{
    static char *const scripts[] = {
        "echo >>a", "truncate -s 9 a", "printf x | dd of=a conv=notrunc status=none",
        "rm -f b",  "rm b; mkfifo b",  "touch -r a t; chmod +x a; touch -r t a"};
    for (size_t i = 0; i < LENGTH(scripts); i++) {
        SCOPED(scan_free) struct scan s;
        struct blob_ref root;
        put_random("a", (size_t)2 * BLOB_MAX);
        shell("rm -f b; echo >b; touch -d yesterday a; until [ \"$(touch t; find t -newercc a)\" ]; do :; "
              "done");
        assert_works(scan_paths(&s, NAMES("a", "b"), NULL));
        assert_fails(tree_pack(&s, (struct blob_sink){put_and_meddle, scripts[i]}, &root, NULL, &err),
                     "changed while it was being read");
    }
}

static void dig(const char *top, int depth)
{
    int folder = open(top, O_RDONLY);
    for (int i = 0; i < depth; i++) {
        assert_int_equal(mkdirat(folder, "folder", 0755), 0);
        int next = openat(folder, "folder", O_RDONLY);
        close(folder);
        folder = next;
    }
    close(openat(folder, "leaf", O_CREAT | O_WRONLY, 0644));
    close(folder);
}

TEST(paths_may_be_longer_than_path_max_and_deeper_than_there_are_descriptors)
{
    struct unpack_counts counts = {0};
    shell("mkdir d deeper && touch d/z deeper/z");
    dig("d", 1000);
    assert_works(unpack(send(NAMES("d"), NULL), "job", (struct unpack_rules){0}, &counts));
    assert_int_equal(counts.written, 2);
    shell("[ $(find job -name leaf -printf %d) = 1002 ] && [ -f job/d/z ]");
    dig("deeper", TREE_DEPTH_MAX);
    assert_fails(refusal(NAMES("deeper")), "more than 2047 folders deep");
    assert_contains(list(collect("deeper", (struct scan_rules){0})), "/folder/ z");
    assert_contains(buf_text(&said), "folders deep, so it is left out");
}

TEST(results_are_what_a_job_created_or_changed)
{
    SCOPED(buf_free) struct buf stamps = {0};
    shell("mkdir -p job/in job/quiet outside && echo secret >outside/s && cd job && "
          "for f in in/same in/grown in/swapped quiet/f gone; do echo 1 >$f; done");
    int folder = open("job", O_RDONLY);
    assert_works(scan_stamp(folder, &stamps, &err));
    close(folder);
    struct scan_rules rules = {.stamps = bytes_of(&stamps)};
    assert_int_equal(collect("job", rules).size, 0);
    shell("cd job && rm gone && echo 2 >>in/grown && echo 3 >new && touch -r in/swapped new && mv new "
          "in/swapped && "
          "mkdir empty shut .home && echo 4 >shut/f.csv && touch .home/x && chmod 0 shut/f.csv shut && "
          "ln -s ../outside out && ln -s ../outside/s s && mkfifo pipe");
    rules.exclude = patterns_of(NAMES("/.home"));
    struct blob_ref root = collect("job", rules);
    assert_string_equal(list(root), "empty/ in/ in/grown in/swapped out@ s@ shut/ shut/f.csv");
    assert_string_equal(buf_text(&said), "pipe is a pipe, a socket or a device, so it is left out\n");
    assert_works(unpack(root, "back", (struct unpack_rules){0}, NULL));
    shell("[ $(stat -c %a job/shut) = 0 ] && [ $(stat -c %a back/shut) = 0 ] && chmod 700 back/shut && "
          "[ $(stat -c %a.%s back/shut/f.csv) = 0.2 ]");
    rules.only = patterns_of(NAMES("*.csv", "empty", "out/s"));
    assert_string_equal(list(collect("job", rules)), "empty/ shut/ shut/f.csv");
    assert_string_equal(list(collect("job", (struct scan_rules){.within = "in/same"})), "in/ in/same");
    assert_string_equal(list(collect("job", (struct scan_rules){.within = "quiet"})), "quiet/ quiet/f");
    assert_string_equal(list(collect("job", (struct scan_rules){.within = "out/s"})), "");
}

TEST(a_fetch_replaces_only_what_it_may_and_writes_through_no_link)
{
    shell(
        "mkdir -p job/sub here/folder outside && cd job && for f in same differs named link folder sub/f; do "
        "echo new >$f; done && ln -s ../outside up && ln -s sub/f inner && cd ../here && echo new >same && "
        "echo old >differs && echo old >../outside/f && ln ../outside/f named && ln -s ../outside/f link && "
        "ln -s ../outside sub");
    struct blob_ref root = collect("job", (struct scan_rules){0});
    struct unpack_rules rules = {.careful = true, .replace = patterns_of(NAMES("named", "sub"))};
    struct unpack_counts counts = {0};
    assert_works(unpack(root, "here", rules, &counts));
    assert_true(counts.written == 2 && counts.same == 1 && counts.kept == 4 && counts.links_out == 1);
    assert_string_equal(scratch_get("here/differs"), "old\n");
    assert_string_equal(scratch_get("here/named"), "new\n");
    assert_contains(buf_text(&said), "differs was not fetched, because the file here differs");
    assert_contains(buf_text(&said), "up was not made, because it is a link to ../outside");
    rules.force = true;
    assert_works(unpack(root, "here", rules, NULL));
    shell("[ \"$(cd here; cat differs link sub/f inner | uniq)\" = new ] && [ -d here/folder ] && "
          "[ \"$(ls -A here | xargs)\" = 'differs folder inner link named same sub' ] && "
          "[ \"$(ls -A outside)\" = f ] && [ $(cat outside/f) = old ]");
}

TEST(trees_are_unpacked_over_each_other_even_in_read_only_folders)
{
    shell("mkdir d && echo 1 >d/a && echo 2 >d/b && chmod 555 d");
    assert_works(unpack(send(NAMES("d/a"), NULL), "job", (struct unpack_rules){0}, NULL));
    assert_works(unpack(send(NAMES("d"), NULL), "job", (struct unpack_rules){0}, NULL));
    shell("diff -r d job/d && [ $(stat -c %a job/d) = 555 ]");
    assert_fails(unpack(send(NAMES("d"), NULL), "small", (struct unpack_rules){.most_bytes = 3}, NULL),
                 "there is room for 3 B");
    shell("rmdir small");
}

TEST(a_failure_leaves_no_part_of_a_file_but_a_cut_fetch_resumes)
{
    put_random("job/big", 20 * MIB);
    struct blob_ref root = collect("job", (struct scan_rules){0});
    bool cut = false;
    for (int careful = 0; careful < 2; careful++) {
        shelf.fail_at_get = shelf.gets + 38;
        assert_fails(unpack(root, "here", (struct unpack_rules){.careful = careful, .cut = &cut}, NULL),
                     "big: the line is cut");
        shell("rmdir here");
    }
    cut = true;
    shelf.fail_at_get = shelf.gets + 38;
    assert_fails(unpack(root, "here", (struct unpack_rules){.careful = true, .cut = &cut}, NULL), "cut");
    shell("[ ! -e here/big ] && printf damage | dd of=$(ls here/.ogive-*) conv=notrunc status=none");
    shelf.fail_at_get = 0;
    shelf.got_bytes = 0;
    assert_works(unpack(root, "here", (struct unpack_rules){.careful = true}, NULL));
    assert_in_range(shelf.got_bytes, 2 * MIB, 3 * MIB);
    shell("diff -r job here");
}

#define files_test(name) cmocka_unit_test_setup_teardown(name, scratch_enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        files_test(a_folder_arrives_with_its_modes_times_links_and_odd_names),
        files_test(a_relative_path_stays_and_any_other_arrives_under_its_last_name),
        files_test(bad_inputs_are_refused_before_anything_is_read),
        files_test(a_file_that_changes_while_it_is_read_is_an_error),
        files_test(paths_may_be_longer_than_path_max_and_deeper_than_there_are_descriptors),
        files_test(results_are_what_a_job_created_or_changed),
        files_test(a_fetch_replaces_only_what_it_may_and_writes_through_no_link),
        files_test(trees_are_unpacked_over_each_other_even_in_read_only_folders),
        files_test(a_failure_leaves_no_part_of_a_file_but_a_cut_fetch_resumes),
    };
    /* Root can read anything. */
    if ((geteuid() == 0 && (chdir("/") < 0 || unsetenv("TMPDIR") < 0 || setuid(65534) < 0)) ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, 128}) < 0)
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
