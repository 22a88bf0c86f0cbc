/* quantity.h: amounts as people write them. Parsing is exact; only the last unit is rounded. */
#pragma once

#include "common/base/text.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
/* The most that any amount may be: a double holds it exactly, and 2,000 of them add up within 64 bits. */
#define QUANTITY_MAX (UINT64_C(1) << 53)

/* One shape for every parser, so that a table of options or config keys can name any of them. */
typedef int parse_fn(const char *text, void *out, struct error *err);

parse_fn parse_cpu;      /* uint64_t millicores, rounded up: 8, 0.5, 500m */
parse_fn parse_bytes;    /* uint64_t, rounded up: 16Gi, 16GB, 0 */
parse_fn parse_bitrate;  /* uint64_t bits a second, rounded up: 1Gbit */
parse_fn parse_duration; /* int64_t ms, zero or more: 90s, 1h30m, 2 hours, 1-00:00:00 */
parse_fn parse_period;   /* The same, but not zero. */
parse_fn parse_share;    /* double in [0, 1], to a millionth: 95%, 0.95 */
parse_fn parse_u64;      /* uint64_t */
parse_fn parse_whole;    /* uint32_t, zero or more */
parse_fn parse_count;    /* uint32_t, one or more */
parse_fn parse_bool;     /* bool: true, yes, on and their opposites */
parse_fn parse_name;     /* char[NAME_SIZE] */
parse_fn parse_text;     /* const char *, which then points at `text` */

/* For people. Amounts are cut, never rounded up, so what is shown as free is free. */
struct phrase format_cpu(uint64_t millicores); /* 6.25 */
struct phrase format_bytes(uint64_t bytes);    /* 1.5 GiB */
struct phrase format_bitrate(uint64_t bits);   /* 10 Gbit */
struct phrase format_duration(int64_t ms);     /* 1h30m: the two largest units */
struct phrase format_share(double share);      /* 99.5% */
