#include "common/daemon/shell/cadence.h"

enum { BYTES_LEAST = 200, BYTES_LIMIT = 64 << 10 };

#define AT(field) CONFIG_FIELD(struct cadence, field)

const struct config_key cadence_keys[] = {
    {"announce.least", AT(least_ms), parse_period, "1s",
     .help = "Shortest gap between announcements, unless a ceiling has risen"},
    {"announce.drift", AT(drift), parse_share, "0.05", .help = "K-S distance that a group may move untold"},
    {"announce.ceiling_fall", AT(ceiling_fall), parse_share, "10%",
     .help = "How far a ceiling may fall untold"},
    {"announce.membership", AT(membership), parse_share, "5%",
     .help = "Share of hosts that may come, go or change groups untold"},
    {"announce.max_bytes", AT(max_bytes), parse_count, "1400", .help = "Size of one, before it is signed"},
    {0},
};

int cadence_check(const struct setup *s, const struct cadence *c, struct error *err)
{
    if (c->max_bytes >= BYTES_LEAST && c->max_bytes <= BYTES_LIMIT)
        return setup_check_range(s, "announce.least", c->least_ms, 10, HOUR_MS, err);
    return config_refuse(&s->file, "announce.max_bytes", err, "%u is not from %d to %d", c->max_bytes,
                         BYTES_LEAST, BYTES_LIMIT);
}
