/* library.h: libmicrohttpd, loaded when a server starts. Linked, it and GnuTLS would take memory in every
 * agent, though most serve no HTTP. */
#pragma once

#include <microhttpd.h>

#include "common/base/error.h"

#define MHD_FUNCTIONS(X)             \
    X(start_daemon)                  \
    X(stop_daemon)                   \
    X(run)                           \
    X(get_timeout)                   \
    X(get_daemon_info)               \
    X(add_connection)                \
    X(get_connection_info)           \
    X(suspend_connection)            \
    X(resume_connection)             \
    X(lookup_connection_value)       \
    X(get_connection_values)         \
    X(create_response_from_buffer)   \
    X(create_response_from_callback) \
    X(add_response_header)           \
    X(get_response_header)           \
    X(queue_response)                \
    X(destroy_response)

struct mhd {
#define MHD_POINTER(name) __typeof__(MHD_##name) *(name);
    MHD_FUNCTIONS(MHD_POINTER)
#undef MHD_POINTER
};

/* Empty until mhd_load() has succeeded. */
extern struct mhd mhd;

int mhd_load(struct error *err);
