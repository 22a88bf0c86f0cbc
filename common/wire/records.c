/* The messages of proto/state.proto. */
#include "common/model/record.h"
#include "common/wire/schema.h"
#include "state.pb-c.h"

static int check_job_record(const void *ours, struct error *err)
{
    return job_check(&((const struct job_record *)ours)->job, err);
}

// clang-format off
#define T struct clock_record
SCHEMA(clock, clock, NULL,
       NUMBER(boot_id, u64, UINT64_MAX),
       TIME(boot_ms),
       TIME(wall_ms),
       TIME(now_at));
#undef T

#define T struct score
SCHEMA(score, score, NULL,
       NUMBER(slots, u32, UINT32_MAX),
       COUNTS(covered),
       COUNTS(missed));
#undef T

#define T struct audit_term
SCHEMA(audit_term, audit_term, NULL,
       TIME(began_at),
       TIME(length_ms),
       PLAIN(cgroup_seen, flag),
       NUMBER(earlier, enum, VERDICT_COUNT));
#undef T

#define T struct audit_id
SCHEMA(audit_id, audit_id, NULL,
       NUMBER(id, u64, UINT64_MAX));
#undef T

#define T struct grant
SCHEMA(grant, grant, NULL,
       INNER(lease, lease),
       ROWS(members, place, COUNT_MAX),
       PLAIN(cgroup, text),
       NUMBER(order, u64, UINT64_MAX),
       TIME(ends_at),
       TIME(judged_at),
       INNER(score, score),
       NUMBER(purpose, enum, PURPOSE_COUNT),
       TIME(promised_until_at),
       SPARSE(term, audit_term),
       SPARSE(schedule_entry, schedule_entry),
       TIME(starts_at));
#undef T

#define T struct gpu_order
SCHEMA(gpu_order, gpu_order, NULL,
       MANY(addresses, text, GPUS_MAX, .limit = 0));
#undef T

#define T struct drain
SCHEMA(drain, drain, NULL,
       PLAIN(note, text),
       TIME(starts_at),
       TIME(deadline_at));
#undef T

#define T struct pause
SCHEMA(pause, pause, NULL,
       TIME(since_at),
       TIME(until_at),
       PLAIN(by, text));
#undef T

#define T struct quarantine
SCHEMA(quarantine, quarantine, NULL,
       TIME(ends_at),
       PLAIN(note, text));
#undef T

#define T struct audit_day
SCHEMA(day, day, NULL,
       TIME(day),
       ROWS(tallies, tally, TALLIES_MAX));
#undef T

#define T struct shadow
SCHEMA(shadow, shadow, NULL,
       TIME(first_slot),
       NUMBER(slot_s, u32, SLOT_S_MAX),
       INNER(demand, demand),
       NUMBER(yielded_slots, u32, UINT32_MAX));
#undef T

#define T struct shadows
SCHEMA(shadows, shadows, NULL,
       ROWS(pending, shadow, ROWS_MAX));
#undef T

#define T struct decision
SCHEMA(decision, decision, NULL,
       INNER(user, identity),
       INNER(ticket, ticket),
       ROWS(members, place, COUNT_MAX),
       PLAIN(unique, flag),
       TIME(duration_ms),
       NUMBER(fate, enum, FATE_COUNT));
#undef T

#define T struct job_record
SCHEMA(job_record, job_record, check_job_record,
       INNER(user, identity),
       INNER(job, job),
       INNER(closed, ending),
       TIME(closed_wall_ms),
       PLAIN(stopping, flag),
       NUMBER(order, u64, INT64_MAX),
       PLAIN(stand_in, flag),
       PLAIN(released, flag),
       SPARSE(promise, finish_promise));
#undef T

#define T struct cpu_uses
SCHEMA(cpu_uses, cpu_uses, NULL,
       ROWS(rows, cpu_use, CPU_USES_MAX));
#undef T

#define T struct run_counted
SCHEMA(run_counted, run_counted, NULL,
       NUMBER(cpu_ms, u64, INT64_MAX),
       TIME(until_at));
#undef T

#define T struct run_record
SCHEMA(run_record, run_record, NULL,
       INNER(run, run),
       PLAIN(name, name),
       NUMBER(boot_id, u64, UINT64_MAX),
       TIME(started_at),
       TIME(ended_at),
       NUMBER(kept_bytes, u64, QUANTITY_MAX),
       PLAIN(cleared, flag),
       NUMBER(out, bytes, SHORT_STREAM_MAX),
       NUMBER(err, bytes, SHORT_STREAM_MAX),
       TIME(term_ms),
       TIME(checkpoint_ms),
       PLAIN(stored, flag),
       PLAIN(has_checkpoint, flag),
       TIME(frozen_at),
       TIME(frozen_ms),
       PLAIN(last_term, flag),
       SPARSE(counted, run_counted));
#undef T

#define T struct stream_record
SCHEMA(stream_record, stream_record, NULL,
       PLAIN(owner, owner),
       NAME(job),
       NUMBER(index, u32, UINT32_MAX),
       NUMBER(round, u32, INT32_MAX),
       NUMBER(rank, u32, COUNT_MAX),
       NUMBER(kind, u32, STREAM_IN),
       NUMBER(size, u64, QUANTITY_MAX),
       NUMBER(lost, u64, QUANTITY_MAX),
       NUMBER(content, bytes, SHORT_STREAM_MAX),
       NUMBER(name, u64, UINT64_MAX),
       PLAIN(cut, flag),
       PLAIN(complete, flag),
       NUMBER(gap, u64, QUANTITY_MAX));
#undef T

#define T struct person
SCHEMA(person, person, NULL,
       ONE(owner, owner, .required = true),
       NUMBER(certificate, u64, UINT64_MAX),
       NUMBER(revoked_s, u64, INT64_MAX),
       NUMBER(tokens_revoked_s, u64, INT64_MAX),
       PLAIN(releasing, flag),
       TIME(until_wall_ms));
#undef T

#define T struct region_member
SCHEMA(region_member, region_member, NULL,
       INNER(origin, identity),
       PLAIN(region, name));
#undef T

#define T struct record
SCHEMA(record, record, NULL,
       MAYBE(clock, clock),
       MAYBE(slots, slots),
       MAYBE(grant, grant),
       MAYBE(drain, drain),
       MAYBE(day, day),
       MAYBE(shadows, shadows),
       MAYBE(decision, decision),
       MAYBE(quarantine, quarantine),
       MAYBE(job, job_record),
       MAYBE(run, run_record),
       MAYBE(steps, step_page),
       MAYBE(host, host_record),
       MAYBE(person, person),
       MAYBE(audit_id, audit_id),
       MAYBE(gpu_slots, slots),
       MAYBE(gpu_order, gpu_order),
       MAYBE(region_member, region_member),
       MAYBE(booking, booking),
       MAYBE(service, service_record),
       MAYBE(learnt, learnt),
       MAYBE(template, template),
       MAYBE(acts, act_page),
       MAYBE(stream, stream_record),
       MAYBE(use, share_use),
       MAYBE(pause, pause),
       MAYBE(cpu_uses, cpu_uses),
       MAYBE(finishes, finish_tallies));
#undef T

// clang-format on
