/* files.h: what jobs and runs record of their files and output. proto/ogive.proto explains each field. */
#pragma once

#include "common/base/text.h"
#include "common/model/identity.h"
#include "common/model/tree.h"

enum {
    BLOB_REFS_MAX = 2048, /* In one query. */
    OUTPUTS_MAX = 256,
    FILES_PATH_MAX = 4095,
    /* A stream of up to this size travels with its run's ending, and is stored in a record. */
    SHORT_STREAM_MAX = 1024,
};

#define CHECKPOINT_PERIOD_LEAST_MS SECOND_MS
/* A host's note begins with this, and a scheduler then trusts no copy on the way. */
#define UNPACKING_FAILED "cannot unpack its inputs"

struct job_files {
    struct blob_ref inputs;
    bool has_step_inputs;
    const struct bytes *outputs;
    size_t n_outputs;
    struct bytes checkpoint;
    int64_t checkpoint_ms;
};

struct job_storage {
    uint64_t files, bytes;
    uint64_t output_lost;
    uint64_t input_bytes;
    bool input_complete, purged;
};

struct run_files {
    bool collected, output_stored;
    struct blob_ref results, checkpoint;
    struct tree_totals totals;
    uint64_t out_bytes, err_bytes, output_lost;
};

struct tend_files {
    struct blob_ref step_inputs, checkpoint;
    bool collects, stored;
};

struct blob_piece {
    struct blob_ref ref;
    uint32_t packed_size, offset, most;
    struct bytes data;
};

/* Whether a host that ignored these would do other work than was asked for. */
static inline bool job_files_are_named(const struct job_files *f)
{
    return f->inputs.size || f->has_step_inputs || f->n_outputs || f->checkpoint.size;
}
