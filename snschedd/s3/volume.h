/* volume.h: a volume that is a folder in an S3 bucket, to which nobody else writes. Its files are small, so
 * each is read and written whole. */
#pragma once

#include "common/tree/volume.h"
#include "snschedd/s3/request.h"

/* The folder ends in a slash. */
struct volume *s3_volume_create(const char *bucket, const char *folder, const struct s3_settings *settings);
void s3_volume_configure(struct volume *v, const struct s3_settings *settings);
/* Takes NULL. */
void s3_volume_destroy(struct volume *v);
