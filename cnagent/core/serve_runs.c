#include "cnagent/core/serve_runs.h"

#include "cnagent/core/bookings.h"
#include "cnagent/core/grants.h"
#include "cnagent/core/lifecycle.h"
#include "cnagent/core/respond.h"
#include "cnagent/core/staging.h"
#include "common/model/reasons.h"

enum { POLLS_MAX = 4, READERS_MAX = 4096 };

/* NULL unless the run's lease can be renewed now. */
static const struct entry *renewable(const struct agent *a, const struct hosted_run *r)
{
    const struct entry *lease = ledger_find(&a->ledger, &r->record.run.ticket, LEASE_ACTIVE);
    bool can = lease && !r->stop && !ledger_find(&a->ledger, &r->record.run.ticket, LEASE_HELD) &&
               lease->grant.lease.ticket.term < TERM_MAX;
    return can ? lease : NULL;
}

static void renew(struct agent *a, const struct entry *lease, int64_t duration_ms, bool may_lose_cpu)
{
    struct ticket next = lease->grant.lease.ticket;
    struct request wanted = {.demand = lease->grant.lease.demand, .count = 1};
    wanted.demand.duration_ms = duration_ms;
    next.term++;
    uint64_t *cpu = &wanted.demand.amounts.of[RESOURCE_CPU], asked = GREATER(*cpu, wanted.demand.cpu_asked);
    *cpu = may_lose_cpu ? asked : *cpu;
    struct assessment now = capacity_assess(&a->capacity, &wanted, &next, true);
    uint64_t left = now.room.left.of[RESOURCE_CPU];
    now.room.left.of[RESOURCE_CPU] = asked;
    /* More than it had is a new promise, which needs all of its amounts to fit. */
    if (capacity_closed(&a->capacity) || !amounts_cover(now.room.left, wanted.demand.amounts))
        left = LESSER(left, lease->grant.lease.demand.amounts.of[RESOURCE_CPU]);
    if (left < asked && may_lose_cpu)
        *cpu = left >= demand_least_cpu(&wanted.demand) ? left : 0;
    wanted.demand.cpu_asked = *cpu < asked ? asked : 0;
    struct entry *hold = grants_hold(a, &next, &wanted.demand, "", lease->grant.purpose, now.room.proven);
    grants_commit(a, hold, lease->grant.members, lease->grant.n_members);
}

/* A worse quote does not end a job: only the end of the opening hours, a drain with a time, and max_lease do.
 * But CPU that the host would refuse a new job is not promised to this one, which goes on with idle CPU until
 * a later quote has room. A replica keeps its CPU. A job with a time of its own is extended only while it
 * gets its inputs, unless it has a deadline. */
static void extend(struct agent *a, struct hosted_run *r, int64_t until_age_ms)
{
    const struct entry *lease = renewable(a, r);
    bool is_open = lease && lease->grant.purpose == PURPOSE_OPEN_JOB;
    if (!lease || (!is_open && (r->record.run.state != STAGE_STARTING || lease->grant.schedule_entry.due_at)))
        return;
    int64_t duration_ms =
        LESSER(r->record.started_at + until_age_ms - agent_now(a), runs_longest_ms(&a->runs, r));
    duration_ms = LESSER(duration_ms, host_renews_until(&a->host) - agent_now(a));
    bool may_lose_cpu = is_open && !r->check_result;
    if (agent_now(a) + duration_ms > lease->grant.ends_at) {
        int64_t clear_ms = bookings_leave_ms(a, lease, duration_ms, may_lose_cpu);
        r->displaced = clear_ms < duration_ms;
        duration_ms = clear_ms;
    }
    if (agent_now(a) + duration_ms <= lease->grant.ends_at)
        return;
    if (!is_open && !r->record.term_ms) {
        r->record.term_ms = lease->grant.lease.demand.duration_ms;
        runs_save(&a->runs, r);
    }
    renew(a, lease, duration_ms, may_lose_cpu);
}

void serve_begin_term(struct agent *a, struct hosted_run *r)
{
    const struct entry *lease =
        r->record.term_ms && r->record.run.state == STAGE_RUNNING ? renewable(a, r) : NULL;
    if (!lease)
        return;
    if (agent_now(a) + r->record.term_ms < lease->grant.ends_at)
        renew(a, lease, r->record.term_ms, false);
    r->record.term_ms = 0;
    runs_save(&a->runs, r);
}

static void answer_ended(struct agent *a, struct reply_to to, const struct query *q, struct ending ending)
{
    struct run run = *q->tend.run;
    run.state = STAGE_ENDED;
    run.ending = ending;
    grants_release(a, q->ticket);
    respond(a, to, (struct answer){.outcome = OUTCOME_DONE, .jobs.runs = &run, .jobs.n_runs = 1});
}

/* A job whose promise has become unlikely is better off elsewhere, and its scheduler places it again. */
static void answer_booked(struct agent *a, struct reply_to to, const struct query *q,
                          const struct entry *lease)
{
    const char *doubt = lease->grant.lease.doubt;
    struct run run = *q->tend.run;
    run.booked = true;
    run.left_ms = GREATER(lease->grant.ends_at - agent_now(a), 0);
    run.starts_in_ms = ledger_lead_ms(&a->ledger, lease);
    if (doubt[0])
        answer_ended(a, to, q,
                     ending_of(CAUSE_LAPSED, "its booking became unlikely: %s", reason_meaning(doubt)));
    else
        respond(a, to, (struct answer){.outcome = OUTCOME_DONE, .jobs.runs = &run, .jobs.n_runs = 1});
}

/* Returns NULL once it has answered. It says that nothing ran only when that is certain. */
static struct hosted_run *start(struct agent *a, struct reply_to to, struct packet *packet)
{
    const struct query *q = packet->m.query;
    const struct entry *lease = ledger_find(&a->ledger, q->ticket, LEASE_ACTIVE);
    const struct entry *known = lease ? lease : ledger_find_ended(&a->ledger, q->ticket);
    /* A scheduler waits out the lease of a lost run before it retries. A cancelled run needs no such wait. */
    if (q->tend.run->state == STAGE_RUNNING &&
        (q->tend.stop == CAUSE_CANCELLED || q->tend.stop == CAUSE_ABANDONED)) {
        answer_ended(a, to, q, ending_of(CAUSE_LOST, "its host has lost all record of it"));
        return NULL;
    }
    if (lease && lease->grant.purpose && lease->grant.starts_at && q->tend.run->state == STAGE_STARTING &&
        !q->tend.stop && (!q->tend.job || ledger_lead_ms(&a->ledger, lease))) {
        answer_booked(a, to, q, lease);
        return NULL;
    }
    if (!known || !known->grant.purpose || q->tend.run->state != STAGE_STARTING ||
        (lease && !q->tend.job && !q->tend.stop)) {
        respond(a, to,
                answer_of(OUTCOME_FAILED, "host %s has no record of job %s", a->host.node->settings.self.name,
                          q->tend.run->job));
        return NULL;
    }
    if (lease && !q->tend.stop && !a->host.owner.yields &&
        !capacity_denied(&a->capacity, q, lease->grant.purpose))
        return lifecycle_begin(a, packet);
    answer_ended(a, to, q, ending_of(CAUSE_LAPSED, "%s", ""));
    return NULL;
}

void serve_tend(struct agent *a, struct reply_to to, struct packet *packet)
{
    const struct query *q = packet->m.query;
    struct hosted_run *r = runs_find(&a->runs, q->ticket);
    if (!r && !(r = start(a, to, packet)))
        return;
    staging_hear(a, r, &q->tend);
    if (q->tend.stop)
        runs_stop(&a->runs, r, q->tend.stop);
    if (q->tend.signal && r->record.run.state != STAGE_ENDED && !r->launch) {
        struct run_order order = runs_order(r, ORDER_SIGNAL);
        order.signal = q->tend.signal;
        runs_give(&a->runs, order);
    }
    if (q->tend.until_age_ms && r->record.run.state != STAGE_ENDED)
        extend(a, r, q->tend.until_age_ms);
    if (r->polls.n == POLLS_MAX)
        r->polls.items[0].until_at = 0;
    VEC_PUSH(&r->polls,
             (struct pending_poll){to, q->tend.run->state, q->tend.seen, agent_now(a) + q->tend.wait_ms});
    respond_to_polls(a, r);
}

static void order_flow(struct agent *a, struct reply_to to, const struct query *q, const struct hosted_run *r)
{
    const struct flow *flow = q->stream.flow;
    struct run_order order = runs_order(r, q->op == OP_READ ? ORDER_READ : ORDER_FEED);
    order.token = respond_add_reader(a, to, flow->most ? flow->most : CHUNK_MAX);
    order.wait_ms = q->stream.wait_ms;
    order.offsets[STREAM_OUT] = flow->out.offset;
    order.offsets[STREAM_ERR] = flow->err.offset;
    order.consumes = flow->consumes;
    order.input_offset = flow->in.offset;
    order.input = (struct bytes){
        arena_copy(&a->host.node->effects.arena, flow->in.data.data, flow->in.data.size), flow->in.data.size};
    order.window = flow->window;
    order.input_ends = flow->complete;
    runs_give(&a->runs, order);
}

void serve_flow(struct agent *a, struct reply_to to, const struct query *q)
{
    const struct hosted_run *r = runs_find(&a->runs, q->ticket);
    const char *host = a->host.node->settings.self.name;
    bool starting = r ? r->launch != NULL : ledger_find(&a->ledger, q->ticket, LEASE_ACTIVE) != NULL;
    if (starting)
        respond(a, to, (struct answer){.outcome = OUTCOME_DONE});
    else if (!r || r->record.cleared)
        respond(a, to, answer_of(OUTCOME_REFUSED, "host %s no longer has its output", host));
    else if (a->readers.n >= READERS_MAX)
        respond(a, to, answer_of(OUTCOME_FAILED, "host %s has %d readers already", host, READERS_MAX));
    else
        order_flow(a, to, q, r);
}

/* More CPU is a new promise, and needs a quote. The end of the lease stays, as its scheduler counts on it. */
void serve_resize(struct agent *a, struct reply_to to, const struct query *q)
{
    const struct entry *lease = ledger_find(&a->ledger, q->ticket, LEASE_ACTIVE);
    const struct hosted_run *r = runs_find(&a->runs, q->ticket);
    uint64_t cpu = q->request->demand.amounts.of[RESOURCE_CPU];
    if (!lease || !r || r->stop || lease->grant.purpose != PURPOSE_OPEN_JOB || !cpu ||
        lease->grant.lease.ticket.term == TERM_MAX) {
        respond_refusal(a, to, "ended", false);
        return;
    }
    if (ledger_find(&a->ledger, q->ticket, LEASE_HELD)) {
        respond_refusal(a, to, "duplicate", true);
        return;
    }
    struct ticket next = lease->grant.lease.ticket;
    struct request wanted = {.demand = lease->grant.lease.demand, .count = 1};
    uint64_t had = wanted.demand.amounts.of[RESOURCE_CPU];
    wanted.demand.amounts.of[RESOURCE_CPU] = cpu;
    wanted.demand.duration_ms = GREATER(lease->grant.ends_at - agent_now(a), 1);
    next.term++;
    struct assessment now = capacity_assess(&a->capacity, &wanted, &next, true);
    if (cpu > had && now.refusal) {
        respond_refusal(a, to, now.refusal, !capacity_assess(&a->capacity, &wanted, &next, false).refusal);
        return;
    }
    if (cpu != had) {
        struct entry *hold = grants_hold(a, &next, &wanted.demand, "", PURPOSE_OPEN_JOB, now.room.proven);
        grants_commit(a, hold, lease->grant.members, lease->grant.n_members);
        node_log(a->host.node, LOG_LEVEL_INFO, "job %s of %s goes from %s to %s cores", r->record.run.job,
                 next.owner, format_cpu(had).text, format_cpu(cpu).text);
    }
    respond(a, to, (struct answer){.outcome = OUTCOME_DONE});
}
