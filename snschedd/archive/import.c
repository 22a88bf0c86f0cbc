#include "snschedd/archive/import.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/os/tree/descent.h"
#include "common/tree/path.h"
#include "snschedd/archive/names.h"

enum { BLOCK_BYTES = 64 << 10 };

struct import {
    struct archive *archive;
    struct archive_entry *entry;
    uint64_t entry_read;

    source_fn *read;
    void *context;
    struct error failure; /* Of `read`. */
    uint8_t block[BLOCK_BYTES];
    ssize_t ahead; /* What the block holds that libarchive has not had. */
};

static int fail(const struct import *in, struct error *err)
{
    const char *cause = archive_error_string(in->archive);
    if (in->failure.text[0])
        return error_set(err, "%s", in->failure.text);
    return error_set(err, "the archive is damaged: %s", path_show(cause ? cause : "it ends early").text);
}

static la_ssize_t next_block(struct archive *archive, void *context, const void **block)
{
    (void)archive;
    struct import *in = context;
    ssize_t size = in->ahead ? in->ahead : in->read(in->context, in->block, BLOCK_BYTES, &in->failure);
    in->ahead = 0;
    *block = in->block;
    return size;
}

static ssize_t read_content(void *context, void *into, size_t size, struct error *err)
{
    struct import *in = context;
    uint64_t stated = (uint64_t)archive_entry_size(in->entry);
    la_ssize_t got = archive_read_data(in->archive, into, size);
    /* A hole at the end of a sparse file takes libarchive another call. */
    if (got >= 0 && (size_t)got < size && archive_entry_sparse_count(in->entry)) {
        la_ssize_t more = archive_read_data(in->archive, (char *)into + got, size - (size_t)got);
        got = more < 0 ? more : got + more;
    }
    if (got < 0)
        return fail(in, err);
    in->entry_read += (uint64_t)got;
    if (in->entry_read > stated)
        return error_set(err, "it unpacks past its stated size of %" PRIu64 " bytes", stated);
    if ((size_t)got < size && in->entry_read < stated)
        return error_set(err, "it ends before its stated size of %" PRIu64 " bytes", stated);
    return got;
}

static int take_entry(struct import *in, struct members *m, struct error *err)
{
    const char *path = archive_entry_pathname(in->entry), *target = archive_entry_symlink(in->entry);
    mode_t type = archive_entry_filetype(in->entry);
    if (!path)
        return fail(in, err);
    if (archive_entry_hardlink(in->entry))
        return members_add_copy(m, path, archive_entry_hardlink(in->entry), err);
    if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
        return error_set(err, "%s is no file, folder or link, so it cannot be sent", path_show(path).text);
    struct tree_entry e = {
        .kind = type == AE_IFREG   ? ENTRY_FILE
                : type == AE_IFDIR ? ENTRY_FOLDER
                                   : ENTRY_LINK,
        .mode = archive_entry_perm(in->entry) & ACCESSPERMS,
        .mtime_ns = time_to_ns(
            (struct timespec){archive_entry_mtime(in->entry), archive_entry_mtime_nsec(in->entry)}),
        .target = {(const uint8_t *)target, target && type == AE_IFLNK ? strlen(target) : 0},
    };
    in->entry_read = 0;
    return members_add(m, path, &e, read_content, in, err);
}

/* A zip archive has its modes and links in a list at its end, so it is read from the disk. */
static int open_zip(struct import *in, struct spill *spill, struct error *err)
{
    const void *block;
    for (la_ssize_t size; (size = next_block(NULL, in, &block));) {
        if (size < 0)
            return fail(in, err);
        if (spill_append(spill, (struct bytes){block, (size_t)size}, err) < 0)
            return -1;
    }
    lseek(spill->fd, 0, SEEK_SET);
    archive_read_support_format_zip_seekable(in->archive);
    return archive_read_open_fd(in->archive, spill->fd, BLOCK_BYTES) == ARCHIVE_OK ? 0 : fail(in, err);
}

static int open_tar(struct import *in, struct error *err)
{
    archive_read_support_format_tar(in->archive);
    archive_read_support_filter_gzip(in->archive);
    archive_read_support_filter_bzip2(in->archive);
    archive_read_support_filter_xz(in->archive);
    archive_read_support_filter_zstd(in->archive);
    if (archive_read_open(in->archive, in, NULL, next_block, NULL) == ARCHIVE_OK)
        return 0;
    if (in->failure.text[0] || archive_filter_count(in->archive) > 1)
        return fail(in, err);
    return error_set(err, "the body is no tar or zip archive; to send it as one file, give its name");
}

static int take_entries(struct import *in, struct members *m, struct error *err)
{
    for (int status; (status = archive_read_next_header(in->archive, &in->entry)) != ARCHIVE_EOF;) {
        /* A name that is not UTF-8 gets a warning, and keeps its bytes. */
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return fail(in, err);
        if (take_entry(in, m, err) < 0)
            return -1;
    }
    return 0;
}

int import_archive(struct members *m, source_fn *read, void *context, struct error *err)
{
    SCOPED(names_restore) locale_t utf8 = names_as_utf8();
    SCOPED(spill_close) struct spill zip = {.folder = m->spill.folder};
    SCOPED_FREE struct import *in = alloc_array(1, sizeof *in);
    in->read = read;
    in->context = context;
    if ((in->ahead = read(context, in->block, BLOCK_BYTES, err)) < 0)
        return -1;
    in->archive = archive_read_new();
    int result = memcmp(in->block, "PK\3\4", 4) == 0 ? open_zip(in, &zip, err) : open_tar(in, err);
    if (result == 0)
        result = take_entries(in, m, err);
    archive_read_free(in->archive);
    m->spill.full |= zip.full;
    return result;
}
