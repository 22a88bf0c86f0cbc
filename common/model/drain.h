/* drain.h: what a query to drain a host says. proto/ogive.proto explains each field. */
#pragma once

#include "common/base/buf.h"
#include "common/model/report.h"

struct drain_query {
    char note[NOTE_SIZE];
    int64_t starts_in_ms, deadline_in_ms;
};

/* Adds its note and its times, such as "new fan, begins in 6h, empty in 8h"; or nothing. */
void drain_describe(const struct drain_query *q, struct buf *out);
