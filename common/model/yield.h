/* yield.h: why a host gives way to its owner. It then grants nothing, and its jobs are frozen. */
#pragma once

/* Where several hold, the first is the one that is told. */
enum yield {
    YIELD_NONE,
    YIELD_PAUSED,
    YIELD_OFF_HOURS,
    YIELD_CONSOLE,
    YIELD_BATTERY,
    YIELD_MEMORY,
    YIELD_IO,
    YIELD_GPU, /* Only for the job that holds that GPU. */
    YIELD_COUNT,
};

/* As the reason of a refusal. NULL for YIELD_NONE. */
const char *yield_name(enum yield y);
/* To follow "frozen, as" or "moved, as": "its host is on battery". */
const char *yield_meaning(enum yield y);
