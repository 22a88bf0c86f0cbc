/* api.h: the scheduler's HTTP API under /v1. docs/reference/api.md describes it. */
#pragma once

#include "common/daemon/http/http.h"
#include "common/daemon/shell/shell.h"
#include "common/os/tokens.h"

/* Each has one thread at most, so that the store always finds one, and fitting holds up no listing. */
enum api_lane { LANE_RENDERING, LANE_COMPUTING, LANE_COUNT };

struct api_queue {
    VEC(struct api_call *) waiting;
    bool busy;
};

/* Zero until it is configured. It owns nothing once its calls are over. */
struct api {
    struct shell *shell;
    const struct tokens *tokens;
    const char *state_dir; /* Uploads wait there. */
    LIST_HEAD(, api_call) calls;
    struct api_queue lanes[LANE_COUNT];
    struct log_limit strangers;
};

/* Borrows its arguments until the next time, and ends the calls of tokens that are gone. */
void api_configure(struct api *api, struct shell *sh, const struct tokens *tokens, const char *state_dir);
void api_handle(struct api *api, struct http_request *r);
