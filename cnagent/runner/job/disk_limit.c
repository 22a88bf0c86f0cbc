#include "cnagent/runner/job/disk_limit.h"

#include "common/base/quantity.h"

/* On a disk that is nearly full, a job may add this part of what is left. */
enum { LAST_SHARE = 8, LEAST_BYTES = 256 << 10, EVICTION_MS = 200 };

uint64_t disk_kept(uint64_t total)
{
    return LESSER(LESSER(GREATER(total / 20, 16 * MIB), total / 4), GIB);
}

uint64_t disk_kept_for_state(uint64_t total)
{
    return LESSER(disk_kept(total) / 8, 16 * MIB);
}

static uint64_t last_share(struct disk_room room)
{
    return GREATER(room.free / LAST_SHARE, LEAST_BYTES);
}

struct disk_limit disk_limit_make(uint64_t leased, uint64_t usual, struct disk_room room)
{
    uint64_t half = less_or_zero(room.free, disk_kept(room.total)) / 2;
    uint64_t share = room.total ? GREATER(half, last_share(room)) : UINT64_MAX;
    return (struct disk_limit){.leased = leased, .most = leased ? leased : usual ? usual : share};
}

/* Each supervisor decides alone. The more a job holds, the sooner it is ended, so the largest frees the disk
 * before smaller ones are due. A job that would free next to nothing is not ended. */
static bool must_free_room(const struct disk_limit *l, uint64_t held, struct disk_room room, int64_t now_ms)
{
    return held > disk_kept(room.total) / LAST_SHARE &&
           (uint64_t)(now_ms - l->low_since_ms) >= SECOND_MS + EVICTION_MS * (room.total / held);
}

struct phrase disk_limit_check(struct disk_limit *l, struct disk_use use, struct disk_room room,
                               int64_t now_ms)
{
    if (use.bytes > l->most)
        return phrase_of("it used %s, more than %s %s%s", format_bytes(use.bytes).text,
                         l->leased ? "its" : "the", format_bytes(l->most).text,
                         l->leased ? "" : " that a job gets here without --disk");
    if (room.free >= disk_kept(room.total)) {
        l->low_since_ms = 0;
        return (struct phrase){""};
    }
    uint64_t weight = GREATER(use.bytes, use.files * room.bytes_per_inode),
             held = less_or_zero(weight, l->leased);
    if (!l->low_since_ms) {
        l->low_since_ms = now_ms;
        l->held_then = held + use.elsewhere;
    }
    if (less_or_zero(held + use.elsewhere, l->held_then) <= last_share(room) &&
        !must_free_room(l, held, room, now_ms))
        return (struct phrase){""};
    return phrase_of("the host's disk is nearly full, and it had %s there in %llu file%s",
                     format_bytes(use.bytes + use.elsewhere).text,
                     (unsigned long long)use.files + (use.elsewhere != 0),
                     plural(use.files + (use.elsewhere != 0)));
}
