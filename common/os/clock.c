#include "common/os/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "common/base/rng.h"
#include "common/os/file.h"

static int64_t read_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

int64_t clock_boot_ms(void)
{
    return read_ms(CLOCK_BOOTTIME);
}

int64_t clock_wall_ms(void)
{
    return read_ms(CLOCK_REALTIME);
}

double clock_seconds(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct phrase clock_stamp(void)
{
    int64_t now_ms = clock_wall_ms();
    time_t seconds = now_ms / SECOND_MS;
    struct tm parts;
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    return phrase_of("%s.%03dZ", date, (int)(now_ms % SECOND_MS));
}

void clock_pause(int64_t ms)
{
    nanosleep(&(struct timespec){ms / SECOND_MS, ms % SECOND_MS * 1000000}, NULL);
}

uint64_t clock_boot_id(void)
{
    SCOPED(buf_free) struct buf text = {0};
    struct error err;
    bool told = file_read("/proc/sys/kernel/random/boot_id", 256, &text, &err) == 0 && text.size;
    return told ? hash_text(0, text.data) : random_seed();
}

uint64_t random_seed(void)
{
    uint64_t seed;
    while (getrandom(&seed, sizeof seed, 0) != sizeof seed)
        if (errno != EINTR)
            abort();
    return seed;
}
