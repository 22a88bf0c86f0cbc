/* mmc.h: the M/M/c queue. Time is in mean service times, and load in servers kept busy (Erlangs). Latency is
 * the wait and the service together. */
#pragma once

#include "common/base/base.h"

/* The p95 of service alone: ln 20. */
#define MMC_IDLE_P95 2.995732273553991

/* The share of requests that take longer than `time`: 1 when the load is `servers` or more. */
double mmc_late(uint32_t servers, double load, double time);
/* INFINITY when the load is `servers` or more. */
double mmc_p95(uint32_t servers, double load);
/* The most load whose p95 is within `limit`. */
double mmc_capacity(uint32_t servers, double limit);
