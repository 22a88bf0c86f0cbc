#include "common/model/drain.h"

#include "common/base/quantity.h"

static void add_time(struct buf *out, const char *what, int64_t in_ms)
{
    if (in_ms) {
        buf_separate(out, ", ");
        buf_printf(out, "%s in %s", what, format_duration((in_ms + 500) / SECOND_MS * SECOND_MS).text);
    }
}

void drain_describe(const struct drain_query *q, struct buf *out)
{
    buf_printf(out, "%s", q->note);
    add_time(out, "begins", q->starts_in_ms);
    add_time(out, "empty", q->deadline_in_ms);
}
