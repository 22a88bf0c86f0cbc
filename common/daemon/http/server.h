/* server.h: an HTTP server on a libuv loop. */
#pragma once

#include <uv.h>

#include "common/daemon/http/http.h"
#include "common/daemon/http/settings.h"

struct http_counts {
    size_t connections;
    uint64_t answers[6]; /* By the first digit of the status. */
    uint64_t dropped;    /* Connections closed or refused to keep within the limit. */
};

/* `handle` gets every request. It copies what it needs of the settings. */
struct http_server *http_server_start(uv_loop_t *loop, const struct http_settings *settings,
                                      http_handler *handle, void *context, struct error *err);
/* For connections to come; those that are open go on. The address stays. A failure changes nothing. */
int http_server_reload(struct http_server *s, const struct http_settings *settings, struct error *err);
/* Ends every request and connection. The loop then frees it. Takes NULL. Not for a handler to call. */
void http_server_stop(struct http_server *s);
struct http_counts http_server_counts(const struct http_server *s);

/* Hands the request to the first mount that takes it. False if there is none, or no table. */
bool http_route(const struct http_mount *mounts, void *context, struct http_request *r);
