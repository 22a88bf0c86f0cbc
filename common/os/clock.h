/* clock.h: the machine's clocks, as cores want them. */
#pragma once

#include <time.h>

#include "common/base/text.h"

/* Since the boot, suspends included. */
int64_t clock_boot_ms(void);
int64_t clock_wall_ms(void);
/* For measuring, by any of clock_gettime()'s clocks. 0 if it cannot be read. */
double clock_seconds(clockid_t clock);
/* Blocks, so it is not for a daemon's loop. A signal cuts it short. */
void clock_pause(int64_t ms);
/* The wall clock as logs show it: 2026-01-02T03:04:05.678Z. */
struct phrase clock_stamp(void);
/* Differs from one boot to the next. Where the kernel does not tell, it differs every time. */
uint64_t clock_boot_id(void);
/* From the kernel. */
uint64_t random_seed(void);
