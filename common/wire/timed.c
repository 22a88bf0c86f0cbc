/* The messages and records about tasks with deadlines. */
#include "common/model/timed.h"
#include "common/wire/schema.h"
#include "ogive.pb-c.h"
#include "state.pb-c.h"

// clang-format off
#define T struct timing
SCHEMA(timing, timing, NULL,
       TIME(deadline_ms),
       TIME(work_ms),
       NUMBER(input_bytes, u64, QUANTITY_MAX),
       PLAIN(input_site, name),
       TIME(transfer_ms));
#undef T

#define T struct load_sum
SCHEMA(load_sum, load_sum, NULL,
       PLAIN(cpu, sum),
       PLAIN(memory, sum));
#undef T

#define T struct bid
SCHEMA(bid, bid, NULL,
       PLAIN(fits, flag),
       TIME(transfer_ms),
       TIME(run_ms),
       TIME(finish_ms),
       INNER(ahead, load_sum),
       INNER(past, load_sum),
       INNER(added, load_sum));
#undef T

#define T struct host_sum
SCHEMA(host_sum, host_sum, NULL,
       NUMBER(hosts, u32, INT32_MAX),
       INNER(ahead, load_sum),
       INNER(past, load_sum));
#undef T

#define T struct candidate_bid
SCHEMA(candidate_bid, candidate_bid, NULL,
       INNER(bid, bid),
       INNER(host_sum, host_sum));
#undef T

#define T struct proposal
SCHEMA(proposal, proposal, NULL,
       INNER(place, place),
       INNER(candidate_bid, candidate_bid),
       PLAIN(refusal, name),
       PLAIN(candidate, flag),
       PLAIN(chosen, flag),
       PLAIN(site_score, real),
       PLAIN(score, real),
       NUMBER(bandwidth, u64, QUANTITY_MAX),
       MANY(path, name, PATH_SITES_MAX, .required = true));
#undef T

#define T struct site_link
SCHEMA(site_link, site_link, NULL,
       NAME(site),
       NUMBER(bandwidth, u64, QUANTITY_MAX));
#undef T

#define T struct schedule_entry
SCHEMA(schedule_entry, schedule_entry, NULL,
       TIME(ready_at),
       TIME(due_at),
       TIME(left_ms),
       TIME(settled_at),
       NUMBER(capacity, u64, QUANTITY_MAX),
       INNER(added, load_sum));
#undef T

#define T struct booking
SCHEMA(booking, booking, NULL,
       INNER(ticket, ticket),
       INNER(place, place),
       ROWS(site_links, site_link, SITE_LINKS_MAX),
       TIME(transfer_ms));
#undef T
// clang-format on
