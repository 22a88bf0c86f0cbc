/* paths.h: where the client looks for a person's files. */
#pragma once

#include <limits.h>

#include "common/base/base.h"

/* Returned by value, like a phrase. */
struct path {
    char text[PATH_MAX];
};

struct path path_of(const char *format, ...) PRINTF_LIKE(1);
/* From the root. It need not exist. */
struct path path_absolute(const char *path);
/* Fit for JSON and for a terminal. */
struct path path_plain(struct path path);

/* "" when there is no home folder. */
struct path path_of_default_cluster(void);

/* The user's own client.yaml, which need not exist; or "". */
struct path path_of_user_config(void);
/* $OGIVE_CONFIG, else the first that exists of the user's config, the system's and the default local
 * cluster's; else "". */
struct path path_of_client_config(void);
