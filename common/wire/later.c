/* The messages of proto/ogive.proto that are about leases that start later. */
#include "common/model/answer.h"
#include "common/wire/schema.h"
#include "ogive.pb-c.h"

// clang-format off
#define T struct demand_phase
SCHEMA(phase, phase, NULL,
       TIME(duration_ms),
       PLAIN(amounts, amounts));
#undef T

#define T struct usual_week_bytes
SCHEMA(usual_week, usual_week, NULL,
       NUMBER(cpu, bytes, WEEK_HOURS),
       NUMBER(memory, bytes, WEEK_HOURS));
#undef T

#define T struct week_profile
SCHEMA(week_profile, week_profile, NULL,
       PLAIN(largest, amounts),
       NUMBER(gpus, u32, GPUS_MAX),
       PLAIN(cpu, octets));
#undef T

#define T struct later
SCHEMA(later, later, NULL,
       PLAIN(site, name),
       NUMBER(lead_ms, u64, LEAD_MAX_MS));
#undef T

#define T struct calendar_hour
SCHEMA(calendar_hour, calendar_hour, NULL,
       NUMBER(hosts, u32, HOSTS_MAX),
       NUMBER(cpu, u64, QUANTITY_MAX),
       NUMBER(booked_cpu, u64, QUANTITY_MAX));
#undef T

// clang-format on
