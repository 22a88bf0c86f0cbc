/* requests.h: what an agent sends to a supervisor, one to a packet. A supervisor ignores kinds that it does
 * not know, and fields are added only at the end. */
#pragma once

#include "cnagent/core/orders.h"

enum run_request_kind {
    REQUEST_AMEND = 1,
    REQUEST_SIGNAL,
    REQUEST_STOP,
    REQUEST_WATCH,   /* Send the status once there is more output than in the last one. */
    REQUEST_CONSUME, /* The attached reader has all before the offsets. */
    REQUEST_FEED,
    REQUEST_TIMETABLE = 8, /* Its input is the switches, each an int64_t. */
};

struct run_request {
    uint32_t kind;
    uint32_t size; /* Of this struct, as its sender knows it. Input follows. */
    uint32_t signal, cause;
    uint32_t at_once, input_ends;
    int64_t deadline_ms;
    uint64_t cpu, memory;
    uint64_t offsets[STREAM_COUNT];
    uint64_t input_offset;
};

enum { REQUEST_MAX = CHUNK_MAX + 1024 };
