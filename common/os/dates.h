/* dates.h: times as tables spell them. One without a zone is in UTC. */
#pragma once

#include "common/base/base.h"

/* Ways to write a date. A file keeps to one, which is how 01/02/2026 may be told from 02/01/2026. */
enum { DATE_STYLES = 36 };

/* A date in that style, perhaps with a time of day and a zone, as Unix seconds. */
bool date_scan(const char *text, size_t style, double *seconds);
/* As strptime() takes it. */
const char *date_format(size_t style);
/* In any style. */
bool is_date(const char *text);
/* "13:05", "13:05:09.5" or "1:05 PM", perhaps with a zone, as seconds after midnight. */
bool clock_scan(const char *text, double *seconds);
