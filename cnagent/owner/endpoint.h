/* endpoint.h: the Unix socket by which people at the machine reach its agent. A request and its answer are
 * each a JSON object, which ends with its half of the connection. */
#pragma once

#include "common/base/error.h"

/* These return a descriptor, or -1 with errno. The path may be longer than a socket's address. */

/* Every account can connect. It takes the place of an earlier socket, but of no other file. */
int endpoint_listen(const char *path);
int endpoint_connect(const char *path);
