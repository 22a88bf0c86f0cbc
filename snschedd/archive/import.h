/* import.h: reads a tar or zip archive as it comes. A tar may be compressed with gzip, bzip2, xz or zstd. */
#pragma once

#include "snschedd/archive/members.h"

int import_archive(struct members *m, source_fn *read, void *context, struct error *err);
