/* config.h: the scheduler's keys that put its blobs in an S3 store. */
#pragma once

#include "common/daemon/shell/setup.h"
#include "snschedd/s3/volume.h"

struct s3_config {
    const char *store, *secret_file;
    struct s3_settings settings;
};

extern const struct config_key s3_keys[];

/* Does nothing without `files.store`. It makes the volume the first time, and later gives it the credentials.
 */
int s3_config_load(struct s3_config *c, struct setup *s, struct volume **volume, struct error *err);
