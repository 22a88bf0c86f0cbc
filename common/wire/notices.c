/* What sites and regions announce. */
#include "common/wire/schema.h"
#include "common/wire/wire.h"
#include "ogive.pb-c.h"

// clang-format off
#define T struct group
SCHEMA(group, group, NULL,
       NUMBER(id, u32, UINT32_MAX),
       NUMBER(hosts, u32, HOSTS_MAX),
       PLAIN(gpu_type, name),
       NUMBER(gpus, u32, GPUS_MAX),
       ROWS(shapes, shape, 32));
#undef T

#define T struct region
SCHEMA(region, region, NULL,
       NAME(name),
       NUMBER(gateways, u32, HOSTS_MAX),
       NUMBER(height, u32, INT32_MAX),
       PLAIN(partial, flag),
       NUMBER(digest, u64, UINT64_MAX),
       NUMBER(filter, bytes, 4096),
       NUMBER(overlap, u32, HOSTS_MAX));
#undef T

#define T struct parent
SCHEMA(parent, parent, NULL,
       INNER(scheduler, identity),
       NAME(region),
       PLAIN(connected, flag));
#undef T

#define T struct announcement
SCHEMA(announcement, announcement, NULL,
       NUMBER(hosts, u32, HOSTS_MAX),
       NUMBER(slot_s, u32, SLOT_S_MAX),
       ROWS(groups, group, GROUPS_MAX),
       PLAIN(loss, share),
       PLAIN(why, name),
       MAYBE(region, region),
       ROWS(types, hardware_type, HARDWARE_TYPES_MAX),
       SPARSE(week, week_profile));
#undef T

#define T struct notice
SCHEMA(notice, notice, NULL,
       INNER(origin, identity),
       NUMBER(incarnation, u64, UINT64_MAX),
       NUMBER(sequence, u64, UINT64_MAX),
       NUMBER(lifetime_ms, u64, 7 * DAY_MS),
       MAYBE(announcement, announcement),
       ROWS(links, identity, NOTICE_LINKS_MAX),
       ROWS(parents, parent, PARENTS_MAX),
       PLAIN(signs_answers, flag),
       ROWS(site_links, site_link, SITE_LINKS_MAX));
#undef T

#define T struct sealed
SCHEMA(sealed, signed, NULL,
       NUMBER(payload, bytes, PAYLOAD_MAX),
       NUMBER(signature, bytes, 2048),
       NUMBER(certificates, bytes, 16384),
       TIME(age_ms));
#undef T

#define T struct delta
SCHEMA(delta, delta, NULL,
       INNER(origin, identity),
       NUMBER(incarnation, u64, UINT64_MAX),
       NUMBER(sequence, u64, UINT64_MAX),
       NUMBER(earlier, u64, UINT64_MAX),
       NUMBER(patch, bytes, PAYLOAD_MAX),
       NUMBER(signature, bytes, 2048),
       TIME(age_ms));
#undef T

// clang-format on
