/* folders.h: the folders of blobs that ogive-job-files works on: an owner's part of the host's cache, and a
 * run's outbox. They stay open, as the job's user cannot reach them by their paths. */
#pragma once

#include <pthread.h>

#include "cnagent/runner/runfile.h"
#include "common/tree/blob.h"

/* A blob that is being read and verified. */
struct blob_reading {
    int folder;
    struct blob_ref ref;
    struct buf packed, content;
    enum { BLOB_READ, BLOB_UNREADABLE, BLOB_ABSENT, BLOB_DAMAGED } result;
    struct error why;
};

struct blob_folder {
    int fd;
    struct blob_reading ahead; /* Another thread has it while the blob before it is written out. */
    pthread_t thread;
    bool reads_ahead;
    bool lacks_blob, damaged; /* Why a blob could not be read. */
};

int blob_folder_open_cache(struct blob_folder *f, const struct run_plan *plan, struct error *err);
/* Makes it if need be, for the account. */
int blob_folder_open_outbox(struct blob_folder *f, const struct run_plan *plan, struct error *err);
struct blob_source blob_folder_source(struct blob_folder *f);
struct blob_sink blob_folder_sink(struct blob_folder *f);
void blob_folder_clear(const struct blob_folder *f);
void blob_folder_close(struct blob_folder *f);

/* What files may take of the disk that a folder is on. */
uint64_t folder_room(int fd);
/* These leave the cause of a failure in errno. */
int read_whole(int fd, struct buf *out);
int write_whole(int fd, struct bytes data);
