/* The messages of proto/ogive.proto that are about the queue. */
#include "common/model/queueing.h"
#include "common/wire/schema.h"
#include "ogive.pb-c.h"

// clang-format off
#define T struct index_range
SCHEMA(index_range, index_range, NULL,
       NUMBER(first, u32, INT32_MAX),
       NUMBER(last, u32, INT32_MAX),
       NUMBER(step, u32, INT32_MAX));
#undef T

#define T struct dependency
SCHEMA(dependency, dependency, NULL,
       NAME(id),
       PLAIN(any_ending, flag));
#undef T

#define T struct queue_options
SCHEMA(queue_options, queue_options, NULL,
       PLAIN(name, text),
       NUMBER(priority, u32, UINT32_MAX),
       PLAIN(idempotent, flag),
       NUMBER(most_running, u32, INT32_MAX),
       ROWS(ranges, index_range, INDEX_RANGES_MAX),
       ROWS(after, dependency, DEPENDENCIES_MAX),
       PLAIN(must_be_possible, flag),
       TIME(work_ms),
       TIME(longest_work_ms),
       TIME(by_ms));
#undef T

#define T struct eta
SCHEMA(eta, eta, NULL,
       PLAIN(has_start, flag),
       TIME(start_ms),
       TIME(likely_ms),
       TIME(promised_ms));
#undef T

#define T struct finish_promise
SCHEMA(finish_promise, finish_promise, NULL,
       TIME(by_wall_ms),
       TIME(promised_wall_ms),
       PLAIN(speed, sum),
       NUMBER(verdict, enum, VERDICT_COUNT));
#undef T

#define T struct finish_tally
SCHEMA(finish_tally, finish_tally, NULL,
       NUMBER(day, u32, INT32_MAX),
       NUMBER(kept, u32, INT32_MAX),
       NUMBER(broken, u32, INT32_MAX),
       NUMBER(unknown, u32, INT32_MAX));
#undef T

#define T struct finish_tallies
SCHEMA(finish_tallies, finish_tallies, NULL,
       ROWS(rows, finish_tally, FINISH_DAYS));
#undef T

#define T struct usable
SCHEMA(usable, usable, NULL,
       MANY(past, slot, PAST_HOURS, .limit = 0),
       MANY(taken, slot, COMING_HOURS, .limit = 0),
       PLAIN(now, sum),
       PLAIN(size, sum),
       PLAIN(most, sum),
       PLAIN(speed, sum),
       PLAIN(least_speed, sum),
       PLAIN(clock_change_in_s, real),
       PLAIN(clock_change_by_s, real));
#undef T

#define T struct queue_status
SCHEMA(queue_status, queue_status, NULL,
       NUMBER(reason, enum, WAIT_REASON_COUNT),
       NUMBER(ahead, u32, UINT32_MAX),
       PLAIN(first, name),
       PLAIN(first_owner, owner),
       NUMBER(reserved_hosts, u32, UINT32_MAX),
       MANY(failed, u32, FAILED_LISTED_MAX, .limit = INT32_MAX),
       NUMBER(least_cpu, u64, QUANTITY_MAX),
       SPARSE(eta, eta),
       SPARSE(promise, finish_promise));
#undef T

#define T struct reservation_terms
SCHEMA(reservation, reservation, NULL,
       NUMBER(id, u64, UINT64_MAX),
       TIME(since_wall_ms),
       TIME(starts_in_ms),
       NUMBER(lasts_ms, u64, 5 * MINUTE_MS),
       PLAIN(insists, flag));
#undef T

#define T struct opening
SCHEMA(opening, opening, NULL,
       INNER(place, place),
       TIME(starts_in_ms),
       PLAIN(ours, flag),
       PLAIN(taken, flag));
#undef T

#define T struct share_terms
SCHEMA(share_terms, share_terms, NULL,
       PLAIN(cores, sum),
       PLAIN(user_share, sum),
       PLAIN(site_share, sum));
#undef T

#define T struct share_use
SCHEMA(share_use, share_use, NULL,
       ONE(owner, owner, .required = true),
       PLAIN(core_hours, sum),
       PLAIN(user_share, sum),
       PLAIN(site_share, sum),
       TIME(wall_ms));
#undef T

// clang-format on
