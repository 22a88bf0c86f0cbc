#include "common/model/yield.h"

static const struct {
    const char *name, *meaning;
} words[YIELD_COUNT] = {
    [YIELD_PAUSED] = {"paused", "its host's owner has paused jobs"},
    [YIELD_OFF_HOURS] = {"off_hours", "its host is outside its opening hours"},
    [YIELD_CONSOLE] = {"console", "someone is at its host's console"},
    [YIELD_BATTERY] = {"battery", "its host is on battery"},
    [YIELD_MEMORY] = {"memory_pressure", "its host's own work is waiting for memory"},
    [YIELD_IO] = {"io_pressure", "its host's own work is waiting for I/O"},
    [YIELD_GPU] = {"gpu_in_use", "its host's own work is using its GPU"},
};

const char *yield_name(enum yield y)
{
    return words[y].name;
}

const char *yield_meaning(enum yield y)
{
    return words[y].meaning;
}
