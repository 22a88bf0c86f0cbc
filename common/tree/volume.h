/* volume.h: a folder of files, or what stands in for one. Its functions block, so a core calls them only from
 * work that runs off the event loop. Any number of threads may call them at once. A path is relative, and its
 * folders are made as they are needed. */
#pragma once

#include "common/base/text.h"
#include "common/tree/blob.h"

struct volume_file {
    const char *path;
    struct bytes data;
};

struct volume_entry {
    const char *name;
    uint64_t size;
    int64_t age_ms; /* Since it was written or touched. */
};

struct volume_room {
    uint64_t total, free; /* Both are 0 if it cannot tell. */
};

typedef void volume_visit_fn(void *context, const struct volume_entry *entry);

struct volume {
    /* Each file gets its name only once it is whole. With `durable`, all are on the disk when it returns. */
    int (*put)(const struct volume *v, const struct volume_file *files, size_t n, bool durable,
               struct error *err);
    /* Appends up to `most` bytes to `out`. Returns the file's size, 0 if there is no such file, or -1. */
    int64_t (*read)(const struct volume *v, const char *path, uint64_t offset, size_t most, struct buf *out,
                    struct error *err);
    /* Makes the file's age 0. Returns as `read` does. */
    int64_t (*touch)(const struct volume *v, const char *path, struct error *err);
    /* A file that is not there is no error, and neither is a folder that is not empty. */
    int (*remove)(const struct volume *v, const char *path, struct error *err);
    /* Visits a folder's files and folders, in any order. `visit` may remove the one that it is given. */
    int (*list)(const struct volume *v, const char *folder, volume_visit_fn *visit, void *context,
                struct error *err);
    struct volume_room (*room)(const struct volume *v);

    /* Only a volume on a local disk has these three. */
    int (*write)(const struct volume *v, const char *path, uint64_t offset, struct bytes data,
                 struct error *err);
    /* Puts the file and its name on the disk. */
    int (*sync)(const struct volume *v, const char *path, struct error *err);
    int (*rename)(const struct volume *v, const char *from, const char *to, struct error *err);
};

struct volume_path {
    char text[320];
};

struct volume_path volume_path_of(const char *format, ...) PRINTF_LIKE(1);
/* What a file of this size takes on a disk. */
uint64_t volume_footprint(uint64_t size);
/* The part of a disk that files leave free for everything else. */
uint64_t volume_reserve(struct volume_room room);

/* OWNER/blobs, and a blob in it. */
struct volume_path blob_folder(const char *owner);
struct volume_path blob_path(const char *owner, const struct blob_ref *ref);
/* On a host: the blobs of a run's results and checkpoint, until its scheduler has them. */
struct volume_path outbox_folder(const char *run);
struct volume_path outbox_path(const char *run, const struct blob_ref *ref);
/* Replaces what `content` holds with the blob's verified content. Returns 1, 0 if it is missing or damaged,
 * or -1. Both of those set `err`. A damaged one is removed, so that it will be sent again. */
int blob_load(const struct volume *v, const char *owner, const struct blob_ref *ref, struct buf *content,
              struct error *err);

struct volume_blobs {
    const struct volume *volume;
    const char *owner;
    bool failed; /* The volume could not be read, which says nothing about the blob. */
};
struct blob_source volume_source(struct volume_blobs *from);
/* Touches each blob of a tree. Returns 1 if all are there, and otherwise as blob_load() does. */
int volume_touch_tree(const struct volume *v, const char *owner, const struct blob_ref *root,
                      struct error *err);
