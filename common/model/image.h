/* image.h: the container image that a job runs in, and the runtimes by which hosts run one. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

enum { IMAGE_BYTES_MAX = 1024 };

enum runtime { RUNTIME_NONE, RUNTIME_APPTAINER, RUNTIME_PODMAN, RUNTIME_COUNT };
enum image_format { IMAGE_NONE, IMAGE_OCI, IMAGE_SIF, IMAGE_FORMAT_COUNT };

/* A job names its image with a prefix. All but this one are the runtimes' own. */
#define IMAGE_SIF_FILE "sif:"

struct image {
    enum image_format format;
    bool is_file;
    const char *prefix;
    const char
        *place; /* A reference, or a path on the host or in the job's folder. It points into the name. */
};

/* What a name means as people write it, with or without a prefix. With `is_file`, a bare name is a path
 * whatever it looks like. */
struct image image_of(const char *name, bool is_file);
/* For the name in a job, which it keeps from being read as an option of a runtime. An empty one gives
 * IMAGE_NONE. */
int image_check(struct bytes name, enum image_format *format, struct error *err);

/* NULL for RUNTIME_NONE. */
const char *runtime_name(enum runtime r);
/* The reason why a host with this runtime cannot run such an image, or NULL. */
const char *runtime_refusal(enum runtime r, enum image_format format);
