/* The messages of proto/ogive.proto that are about the health of daemons. */
#include "common/model/alert.h"
#include "common/wire/schema.h"
#include "ogive.pb-c.h"

// clang-format off
#define T struct vitals
SCHEMA(vitals, vitals, NULL,
       NUMBER(certificate_wall_ms, u64, INT64_MAX),
       NUMBER(https_wall_ms, u64, INT64_MAX),
       NUMBER(disk_free, u64, UINT64_MAX),
       NUMBER(disk_size, u64, UINT64_MAX),
       PLAIN(cannot_store, flag),
       PLAIN(damaged_file, name));
#undef T

#define T struct alert
SCHEMA(alert, alert, NULL,
       NAME(name),
       PLAIN(critical, flag),
       NAME(site),
       PLAIN(subject, text),
       PLAIN(text, text),
       NUMBER(count, u32, UINT32_MAX));
#undef T
// clang-format on
