/* What is asked for, and the leases that come of it. */
#include "common/wire/ops.h"
#include "common/wire/schema.h"
#include "common/wire/wire.h"
#include "ogive.pb-c.h"

static const struct schema *fields_of_op(const void *query)
{
    return op_row(((const struct query *)query)->op)->fields;
}

// clang-format off
#define T struct demand
SCHEMA(demand, demand, NULL,
       {.name = "needs", .kind = &kind_needs},
       PLAIN(availability, share),
       NUMBER(gpus, u32, INT32_MAX),
       TIME(duration_ms),
       PLAIN(rho, share),
       NUMBER(implementation, u32, IMPLEMENTATIONS_MAX - 1),
       NUMBER(cpu_asked, u64, QUANTITY_MAX),
       PLAIN(takes_core, flag),
       NUMBER(lead_ms, u64, TIME_MAX / 4),
       {.name = "phases", .kind = &kind_phases});
#undef T

#define T struct implementation
SCHEMA(implementation, implementation, NULL,
       NAME(name),
       INNER(demand, demand),
       MANY(labels, label, LABELS_MAX, .required = true));
#undef T

#define T struct request
SCHEMA(request, request, NULL,
       INNER(demand, demand),
       NUMBER(count, u32, INT32_MAX),
       MANY(labels, label, LABELS_MAX, .required = true),
       PLAIN(proven, flag),
       PLAIN(policy, name),
       NUMBER(purpose, enum, PURPOSE_COUNT),
       ROWS(implementations, implementation, IMPLEMENTATIONS_MAX),
       SPARSE(timing, timing),
       ROWS(avoid, place, REPLICA_ROWS_MAX),
       NUMBER(image, enum, IMAGE_FORMAT_COUNT),
       TIME(start_wall_ms),
       NUMBER(start_key, u64, UINT64_MAX));
#undef T

#define T struct place
SCHEMA(place, place, NULL,
       NAME(site),
       NAME(host),
       PLAIN(proven, flag),
       NUMBER(gpu_mask, u64, UINT64_MAX));
#undef T

#define T struct ticket
SCHEMA(ticket, ticket, NULL,
       NAME(id),
       PLAIN(owner, owner),
       NUMBER(attempt, u64, UINT64_MAX),
       NUMBER(term, u32, TERM_MAX),
       NUMBER(digest, u64, UINT64_MAX),
       NUMBER(count, u32, COUNT_MAX));
#undef T

#define T struct lease
SCHEMA(lease, lease, NULL,
       INNER(ticket, ticket),
       INNER(place, place),
       NUMBER(state, enum, LEASE_STATE_COUNT),
       INNER(demand, demand),
       TIME(left_ms),
       NUMBER(verdict, enum, VERDICT_COUNT),
       PLAIN(delivered, share),
       PLAIN(silent, flag),
       PLAIN(growth, amounts),
       NUMBER(gpu_growth, u32, GPUS_MAX),
       TIME(idle_ms),
       NUMBER(cut, enum, CUT_COUNT),
       PLAIN(for_job, flag),
       PLAIN(doubt, name));
#undef T

/* What every query has. The rest of its fields are in its operation's row. */
#define T struct query
static const struct field query_fields[] = {
       NUMBER(call, u64, UINT64_MAX),
       NUMBER(op, enum, OP_COUNT),
       TIME(budget_ms),
       PLAIN(requires, requirements),
       MAYBE(user, identity),
       MAYBE(gateway, identity),
       NUMBER(incarnation, u64, UINT64_MAX),
       PLAIN(site, name),
       PLAIN(host, name),
       MAYBE(request, request),
       MAYBE(ticket, ticket),
       PLAIN(fresh, flag),
       PLAIN(cgroup, text),
       PLAIN(guest, flag),
       PLAIN(wants_signature, flag)};
const struct schema schema_query = {
       &pb__query__descriptor, query_fields, LENGTH(query_fields), .variant = fields_of_op};
#undef T

// clang-format on
