/* salvage.h: the sound records of a damaged state file. For common/os/store only. */
#pragma once

#include "common/wire/journal.h"

/* Adds them to `fresh`, an empty state file, and leaves `damaged` as it is. The keys of those that cannot be
 * read go to `saved`, as far as they can be told. */
int salvage_records(const char *damaged, const char *fresh, struct saved *saved, struct error *err);
