/* salvage.h: the sound records of a damaged state file. For common/store only. */
#pragma once

#include "common/node/journal.h"

/* Adds them to `fresh`, an empty state file, and leaves `damaged` as it is. The keys of those that cannot be
 * read go to `saved`, as far as they can be told. */
int salvage_records(const char *damaged, const char *fresh, struct saved *saved, struct error *err);
