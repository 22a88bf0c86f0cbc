/* volume.h: a volume that is a folder on a local disk. */
#pragma once

#include "common/tree/volume.h"

/* The folder is made at the first write, and only its owner can enter it. What is in it is open to all, so
 * that whoever is handed a folder within it can read that. Release the volume with free(). */
struct volume *local_volume_create(const char *folder);
