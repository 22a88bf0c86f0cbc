/* The lists of a tree, and unpacking it. The input is its blobs, the root first. No fuzzer can guess a
 * SHA-256, so here the first byte of a hash picks the blob. */
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/quantity.h"
#include "common/os/tree/unpack.h"
#include "common/tree/reader.h"
#include "common/wire/trees.h"
#include "tests/fuzz/target.h"
#include "tests/support/scratch.h"

#define TEXT(literal)                                   \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }

enum { BLOBS = 8, GETS_MAX = 64, DEPTH_MAX = 64 };

struct blobs {
    struct bytes items[BLOBS];
    unsigned gets;
};

static int get(void *context, const struct blob_ref *refs, size_t n, struct buf *content, struct error *err)
{
    struct blobs *b = context;
    struct bytes blob = b->items[refs->hash.bytes[0] % BLOBS];
    promise(n > 0 && refs[n - 1].size > 0, "it wants an empty blob");
    if (++b->gets > GETS_MAX)
        return error_set(err, "that is enough");
    buf_truncate(content, 0);
    buf_append(content, blob.data, blob.size);
    return 0;
}

/* As blob_open() would, for the contents. A mutated page would seldom keep its size. */
static int get_exactly(void *context, const struct blob_ref *refs, size_t n, struct buf *content,
                       struct error *err)
{
    if (get(context, refs, n, content, err) < 0)
        return -1;
    return refs->hash.bytes[1] && content->size != refs->size ? error_set(err, "it is damaged") : 0;
}

static struct blob_ref split(struct bytes input, struct blobs *b)
{
    for (size_t i = 0; i < BLOBS; i++)
        b->items[i] = input_file(&input);
    return (struct blob_ref){.size = 1};
}

static bool run_manifest(struct bytes input)
{
    struct blobs b = {0};
    struct blob_ref root = split(input, &b);
    struct error err;
    SCOPED(buf_free) struct buf text = {0};
    promise(blob_open(&root, input, &text, &err) < 0 && !text.size, "a blob has the hash 0");
    struct tree_reader *r = tree_reader_open(&root, (struct blob_source){get_exactly, &b}, &err);
    int next = r && tree_reader_check(r, &err) == 0 ? 1 : -1;
    uint64_t bytes = 0;
    for (struct tree_item item; next > 0 && (next = tree_reader_next(r, &item, &err)) > 0;) {
        promise(path_normalize(item.path, &text) && text_equal(item.path, buf_text(&text)), "%s", item.path);
        promise(text_is_plain(path_show(item.path).text), "it cannot be shown");
        struct bytes piece;
        int more;
        while ((more = tree_reader_read(r, &piece, &err)) > 0)
            bytes += piece.size;
        next = more < 0 ? -1 : 1;
    }
    promise(next < 0 || bytes == tree_reader_totals(r).bytes, "it is not as large as it says");
    promise(next == 0 || text_is_plain(err.text), "%s", err.text);
    tree_reader_close(r);
    return next == 0;
}

static int unlock(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)type, (void)place;
    promise(!strstr(path, "/.ogive-"), "a draft is left");
    return S_ISDIR(facts->st_mode) && (facts->st_mode & S_IRWXU) != S_IRWXU && chmod(path, S_IRWXU) == 0;
}

static bool run_unpacker(struct bytes input)
{
    struct blobs b = {0};
    unsigned flags = input_number(&input, 1);
    struct blob_ref root = split(input, &b);
    struct unpack_rules rules = {.most_bytes = MIB, .careful = flags & 1, .force = flags & 2};
    struct error err;
    struct stat before[3], after[3];
    /* A path past PATH_MAX could not be removed below, nor a name be told from a draft's. */
    if (input.size > 2048 || (input.size && memmem(input.data, input.size, ".ogive-", 7)))
        return false;
    scratch_put("box/outside/f", "theirs");
    scratch_put("box/in/mine", "mine");
    promise(symlink("../outside", "box/in/a") == 0 && symlink("../outside/f", "box/in/b") == 0 &&
                link("box/outside/f", "box/in/c") == 0,
            "no links");
    const char *const watched[] = {"box", "box/outside", "box/outside/f"};
    for (size_t i = 0; i < LENGTH(watched); i++)
        promise(utimensat(AT_FDCWD, watched[i], (struct timespec[2]){0}, 0) == 0 &&
                    stat(watched[i], &before[i]) == 0,
                "%s", watched[i]);
    int folder = open("box/in", O_RDONLY | O_DIRECTORY);
    int result = tree_unpack(&root, (struct blob_source){get_exactly, &b}, folder, &rules, NULL, &err);
    close(folder);
    for (size_t i = 0; i < LENGTH(watched); i++)
        promise(stat(watched[i], &after[i]) == 0 && after[i].st_mtime == before[i].st_mtime &&
                    after[i].st_mode == before[i].st_mode,
                "%s changed", watched[i]);
    promise(!rules.careful || rules.force || text_equal(scratch_get("box/in/mine"), "mine"),
            "it replaced a file");
    while (nftw("box", unlock, DEPTH_MAX, FTW_PHYS) > 0)
        continue;
    scratch_remove("box");
    return result == 0;
}

static void add_page(struct buf *seed, const struct tree_page *page)
{
    wire_encode_page(page, seed);
    buf_append(seed, "\f", 1);
}

static void add_tree(struct buf *seed)
{
    const struct tree_entry first[] = {{TEXT("a"), 0, ENTRY_FOLDER, 0555},
                                       {TEXT("f"), 1, ENTRY_FILE, 0644, .size = 4},
                                       {TEXT("g"), 1, ENTRY_LINK, .target = TEXT("../b")}};
    const struct tree_entry last[] = {{TEXT("b"), 0, ENTRY_FILE, 0600, 77, 5},
                                      {TEXT("c"), 0, ENTRY_LINK, .target = TEXT("../outside")},
                                      {TEXT("mine"), 0, ENTRY_FILE, .size = 2}};
    const struct blob_ref entry_page = {{{1}}, 1}, blob_page = {{{2}}, 1},
                          blobs[] = {{{{3, 1}}, 6}, {{{4, 1}}, 2}};
    add_page(seed, &(struct tree_page){
                       last, 3, &blobs[1], &entry_page, &blob_page, 1, 1, 1, TEXT("end"), {5, 1, 11}});
    add_page(seed, &(struct tree_page){first, 3});
    add_page(seed, &(struct tree_page){.blobs = blobs, .n_blobs = 1});
    buf_printf(seed, "first \fup");
}

static void seed_manifest(seed_list *seeds)
{
    add_tree(seeds_add(seeds));
}

static void seed_unpacker(seed_list *seeds)
{
    for (char flags = 0; flags < 4; flags++) {
        struct buf *seed = seeds_add(seeds);
        buf_append(seed, &flags, 1);
        add_tree(seed);
    }
}

const struct target target_manifest = {"manifest", run_manifest, seed_manifest, 5000};
const struct target target_unpacker = {"unpacker", run_unpacker, seed_unpacker, 400};
