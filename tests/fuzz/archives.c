/* An archive that is uploaded over HTTP. */
#include <archive.h>
#include <archive_entry.h>

#include "common/tree/reader.h"
#include "snschedd/archive/import.h"
#include "tests/fuzz/target.h"
#include "tests/support/blob_shelf.h"

enum { PUTS_MAX = 16, SEED_BYTES = 8192 };

struct store {
    struct blob_shelf shelf;
    unsigned puts;
};

/* A few bytes can state a terabyte of zeroes. */
static int put_few(void *context, const struct blob_ref *ref, struct bytes content, struct error *err)
{
    (void)ref;
    struct store *s = context;
    shelf_put(&s->shelf, content);
    return ++s->puts > PUTS_MAX ? error_set(err, "the store is full") : 0;
}

static ssize_t take(void *context, void *into, size_t size, struct error *err)
{
    (void)err;
    struct bytes *rest = context;
    size = LESSER(size, rest->size);
    if (size) {
        memcpy(into, rest->data, size);
        *rest = (struct bytes){rest->data + size, rest->size - size};
    }
    return (ssize_t)size;
}

static bool run(struct bytes input)
{
    struct store store = {0};
    struct members members = {.sink = {put_few, &store}, .spill.folder = "."};
    struct blob_ref root;
    struct error err = {""};
    bool taken =
        import_archive(&members, take, &input, &err) == 0 && members_write(&members, &root, NULL, &err) == 0;
    if (taken) {
        struct tree_reader *reader = tree_reader_open(&root, shelf_source(&store.shelf), &err);
        promise(reader && tree_reader_check(reader, &err) == 0, "%s", err.text);
        tree_reader_close(reader);
    }
    promise(taken || err.text[0], "it failed without a word");
    members_free(&members);
    shelf_free(&store.shelf);
    return taken;
}

static void add_entry(struct archive *archive, const char *path, unsigned type, const char *text)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, type | 0755);
    archive_entry_set_size(entry, type == AE_IFREG ? (la_int64_t)strlen(text) : 0);
    archive_entry_set_symlink(entry, type == AE_IFLNK ? text : NULL);
    archive_write_header(archive, entry);
    if (type == AE_IFREG)
        archive_write_data(archive, text, strlen(text));
    archive_entry_free(entry);
}

static void seed(seed_list *seeds)
{
    int (*const formats[])(struct archive *) = {archive_write_set_format_pax, archive_write_set_format_zip};
    for (size_t i = 0; i < LENGTH(formats); i++) {
        struct buf *out = seeds_add(seeds);
        struct archive *archive = archive_write_new();
        size_t used = 0;
        formats[i](archive);
        archive_write_open_memory(archive, buf_extend(out, SEED_BYTES), SEED_BYTES, &used);
        add_entry(archive, "a/b/f", AE_IFREG, "first");
        add_entry(archive, "a.b", AE_IFLNK, "a/b");
        add_entry(archive, "./a", AE_IFDIR, NULL);
        add_entry(archive, "a/b/f", AE_IFREG, "again");
        archive_write_free(archive);
        buf_truncate(out, used);
    }
}

const struct target target_archives = {"archives", run, seed, 2000};
