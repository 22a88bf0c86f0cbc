#include "snschedd/archive/export.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistr.h>

#include "common/base/map.h"
#include "common/tree/path.h"
#include "snschedd/archive/names.h"

#define SECOND_NS INT64_C(1000000000)

enum { TAR, TAR_GZ, ZIP, BLOCK_BYTES = 256 << 10 };

static const struct archive_form forms[] = {
    [TAR] = {"tar", "application/x-tar"},
    [TAR_GZ] = {"tar.gz", "application/gzip"},
    [ZIP] = {"zip", "application/zip"},
};

int parse_archive_form(const char *text, void *out, struct error *err)
{
    for (size_t i = 0; i < LENGTH(forms); i++)
        if (text_equal(text, forms[i].name)) {
            *(const struct archive_form **)out = &forms[i];
            return 0;
        }
    return error_set(err, "'%s' is not tar, tar.gz or zip", text);
}

struct export
{
    struct archive *archive;
    const struct results *all;
    struct text_sink sink;
    bool failed;
    struct map written; /* Where several runs share a folder, they may have left the same. */
};

static la_ssize_t write_block(struct archive *archive, void *context, const void *data, size_t size)
{
    struct export *out = context;
    struct error err = {"it has failed"};
    if (!out->failed && out->sink.write(out->sink.context, (struct bytes){data, size}, &err) == 0)
        return (la_ssize_t)size;
    archive_set_error(archive, 0, "%s", err.text);
    return -1;
}

static int fail(const struct export *out, struct error *err)
{
    const char *cause = archive_error_string(out->archive);
    return error_set(err, "%s", cause ? cause : "cannot write the archive");
}

static int write_header(struct export *out, const char *path, const struct tree_item *item, struct error *err)
{
    static const unsigned types[] = {
        [ENTRY_FILE] = AE_IFREG, [ENTRY_FOLDER] = AE_IFDIR, [ENTRY_LINK] = AE_IFLNK};
    const struct tree_entry *e = &item->entry;
    struct archive_entry *entry = archive_entry_new();
    SCOPED(buf_free) struct buf escaped = {0};
    /* A zip archive says that its names are UTF-8, and some readers refuse all of it for one that is not. */
    if (archive_format(out->archive) == ARCHIVE_FORMAT_ZIP && u8_check((const uint8_t *)path, strlen(path)))
        path_escape(path, &escaped);
    archive_entry_copy_pathname(entry, escaped.size ? escaped.data : path);
    archive_entry_set_filetype(entry, types[e->kind]);
    archive_entry_set_perm(entry, e->mode);
    archive_entry_set_size(entry, (la_int64_t)e->size);
    archive_entry_set_mtime(entry, e->mtime_ns / SECOND_NS, e->mtime_ns % SECOND_NS);
    if (e->kind == ENTRY_LINK)
        archive_entry_copy_symlink(entry, item->target);
    int status = archive_write_header(out->archive, entry);
    archive_entry_free(entry);
    return status == ARCHIVE_OK || status == ARCHIVE_WARN ? 0 : fail(out, err);
}

static int write_item(void *context, const struct result *of, struct tree_reader *reader,
                      const struct tree_item *item, struct error *err)
{
    struct export *out = context;
    SCOPED_FREE char *path = alloc_printf("%s%s", results_folder(out->all, of).text, item->path);
    if (map_get(&out->written, path))
        return 0;
    if (results_share_folders(out->all))
        map_put(&out->written, path, out);
    int next = write_header(out, path, item, err) < 0 ? -1 : 1;
    for (struct bytes piece; next > 0 && (next = tree_reader_read(reader, &piece, err)) > 0;)
        if (archive_write_data(out->archive, piece.data, piece.size) < 0)
            return fail(out, err);
    return next;
}

int export_archive(struct results *all, const struct archive_form *form, struct text_sink sink,
                   struct error *err)
{
    SCOPED(names_restore) locale_t utf8 = names_as_utf8();
    struct export out = {.archive = archive_write_new(), .all = all, .sink = sink};
    (form == &forms[ZIP] ? archive_write_set_format_zip
                         : archive_write_set_format_pax_restricted)(out.archive);
    if (form == &forms[TAR_GZ])
        archive_write_add_filter_gzip(out.archive);
    archive_write_set_option(out.archive, NULL, "compression-level", "1");
    archive_write_set_bytes_per_block(out.archive, BLOCK_BYTES);
    archive_write_set_bytes_in_last_block(out.archive, 1);
    int result = archive_write_open(out.archive, &out, NULL, write_block, NULL) == ARCHIVE_OK
                     ? results_each(all, write_item, &out, err)
                     : fail(&out, err);
    out.failed = result < 0;
    if (archive_write_close(out.archive) != ARCHIVE_OK && result == 0)
        result = fail(&out, err);
    archive_write_free(out.archive);
    map_free(&out.written);
    return result;
}
