/* The messages of proto/ogive.proto that are about hardware types, and about why a policy chose. */
#include "common/model/hardware_type.h"
#include "common/model/reasoning.h"
#include "common/wire/schema.h"
#include "ogive.pb-c.h"

static int check_type(const void *ours, struct error *err)
{
    const struct totals *p = &((const struct hardware_type *)ours)->totals;
    return p->cores_free <= p->cores && p->gpus_free <= p->gpus ? 0
                                                                : error_set(err, "more is free than it has");
}

#define TOTAL(member) NAMED(member, totals.member, rough)

// clang-format off
#define T struct hardware_type
SCHEMA(hardware_type, hardware_type, check_type,
       PLAIN(name, name),
       PLAIN(gpu_type, name),
       NUMBER(hosts, u32, UINT32_MAX),
       PLAIN(index, rough),
       TOTAL(cores),
       TOTAL(cores_free),
       TOTAL(speed),
       TOTAL(idle_watts),
       TOTAL(busy_watts),
       TOTAL(gpus),
       TOTAL(gpus_free),
       TOTAL(gpu_speed),
       TOTAL(gpu_idle_watts),
       TOTAL(gpu_busy_watts),
       PLAIN(most_cores, rough),
       PLAIN(most_memory, rough));
#undef T

#define T struct factor
SCHEMA(factor, factor, NULL,
       NAME(name),
       PLAIN(value, real));
#undef T

#define T struct standing
SCHEMA(standing, standing, NULL,
       NAME(host),
       NUMBER(rank, u32, UINT32_MAX),
       PLAIN(unlikely, flag),
       PLAIN(unproven, flag),
       PLAIN(cost, real),
       ROWS(factors, factor, FACTORS_MAX));
#undef T

#define T struct reasoning
SCHEMA(reasoning, reasoning, NULL,
       NAME(policy),
       PLAIN(rule, text),
       NUMBER(hosts, u32, UINT32_MAX),
       ROWS(standings, standing, STANDINGS_MAX));
#undef T

#define T struct choice
SCHEMA(choice, choice, NULL,
       NUMBER(implementation, u32, IMPLEMENTATIONS_MAX - 1),
       NAME(site),
       PLAIN(hardware_type, name),
       PLAIN(gpu_type, name),
       PLAIN(index, rough),
       PLAIN(psi, rough),
       PLAIN(merit, rough));
#undef T

// clang-format on
