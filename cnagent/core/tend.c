/* Queries about runs. Any of them may be repeated, or come late. */
#include <inttypes.h>

#include "cnagent/core/runs.h"

enum { TENDERS_MAX = 4, READERS_MAX = 4096 };

/* A READ or FEED that the runner is working on. */
struct reader {
    struct asker asker;
    uint32_t most;
};

const char *tend_barred(const struct agent *a, const struct query *q, enum purpose purpose)
{
    if (purpose == PURPOSE_LEASE && !q->guest)
        return NULL;
    if (purpose != PURPOSE_LEASE && !a->settings.inventory.jobs)
        return "no_jobs";
    const struct job_settings *jobs = &a->settings.jobs;
    if (!q->user || !access_at_home(&jobs->allowed, q->user, a->node->settings.self.site))
        return "site_not_allowed";
    if (purpose == PURPOSE_LEASE)
        return NULL;
    return jobs->only_for[0] && !text_equal(jobs->only_for, identity_owner(q->user).text) ? "private" : NULL;
}

static void reply_run(struct agent *a, struct asker to, const struct hosted_run *r)
{
    struct run run = r->record.run;
    const struct entry *lease = ledger_find(a, &run.ticket, LEASE_ACTIVE);
    run.age_ms = GREATER(agent_now(a) - r->record.started_at, 0);
    run.left_ms = lease ? GREATER(lease->grant.ends_at - agent_now(a), 0) : 0;
    run.longest_ms = a->settings.max_lease_ms;
    struct pulse pulse = r->checkup ? replicas_pulse(a, r) : (struct pulse){.port = 0};
    serve_answer(a, to,
                 (struct answer){.outcome = OUTCOME_DONE,
                                 .jobs.runs = &run,
                                 .jobs.n_runs = 1,
                                 .jobs.pulse = r->checkup ? &pulse : NULL,
                                 .jobs.version = replicas_version(a, r)});
}

int64_t tend_answer(struct agent *a, struct hosted_run *r)
{
    int64_t next_at = NEVER;
    for (size_t i = r->tenders.n; i-- > 0;) {
        struct tender t = r->tenders.items[i];
        enum stage state = r->record.run.state;
        if (state <= t.known && state != STAGE_ENDED && t.until_at > agent_now(a) &&
            t.seen == replicas_version(a, r)) {
            next_at = LESSER(next_at, t.until_at);
            continue;
        }
        VEC_REMOVE(&r->tenders, i);
        reply_run(a, t.asker, r);
    }
    return next_at;
}

/* A job that is running is not ended for a worse quote. Its room stays held, but is no longer a promise. */
static void extend(struct agent *a, const struct hosted_run *r, int64_t until_age_ms)
{
    const struct entry *lease = ledger_find(a, &r->record.run.ticket, LEASE_ACTIVE);
    if (!lease || lease->grant.purpose != PURPOSE_OPEN_JOB || r->stop ||
        ledger_find(a, &r->record.run.ticket, LEASE_HELD) || lease->grant.lease.ticket.term == TERM_MAX)
        return;
    struct ticket next = lease->grant.lease.ticket;
    struct request wanted = {.demand = lease->grant.lease.demand, .count = 1};
    wanted.demand.duration_ms =
        LESSER(r->record.started_at + until_age_ms - agent_now(a), a->settings.max_lease_ms);
    if (agent_now(a) + wanted.demand.duration_ms <= lease->grant.ends_at)
        return;
    next.term++;
    struct assessment now = capacity_assess(a, &wanted, &next, true);
    struct entry *hold = ledger_hold(a, &next, &wanted.demand, "", PURPOSE_OPEN_JOB, now.room.proven);
    if (!amounts_cover(now.room.left, wanted.demand.amounts) || now.gpus < wanted.demand.gpus)
        hold->grant.promised_until_at =
            lease->grant.promised_until_at ? lease->grant.promised_until_at : lease->grant.ends_at;
    ledger_commit(a, hold, lease->grant.members, lease->grant.n_members);
}

static void answer_ended(struct agent *a, struct asker to, const struct query *q, struct ending ending)
{
    struct run run = *q->tend.run;
    run.state = STAGE_ENDED;
    run.ending = ending;
    ledger_release(a, q->ticket);
    serve_answer(a, to, (struct answer){.outcome = OUTCOME_DONE, .jobs.runs = &run, .jobs.n_runs = 1});
}

/* Returns NULL once it has answered. It says that nothing ran only when that is certain. */
static struct hosted_run *start(struct agent *a, struct asker to, struct packet *packet)
{
    const struct query *q = packet->m.query;
    const struct entry *lease = ledger_find(a, q->ticket, LEASE_ACTIVE);
    const struct entry *known = lease ? lease : ledger_find_ended(a, q->ticket);
    /* Otherwise its scheduler waits out the lease, to be sure before a retry. None follows a cancel. */
    if (q->tend.run->state == STAGE_RUNNING &&
        (q->tend.stop == CAUSE_CANCELLED || q->tend.stop == CAUSE_ABANDONED)) {
        answer_ended(a, to, q, ending_of(CAUSE_LOST, "its host has lost all record of it"));
        return NULL;
    }
    if (!known || !known->grant.purpose || q->tend.run->state != STAGE_STARTING ||
        (lease && !q->tend.job && !q->tend.stop)) {
        serve_answer(a, to,
                     answer_of(OUTCOME_FAILED, "host %s has no record of job %s", a->node->settings.self.name,
                               q->tend.run->job));
        return NULL;
    }
    if (lease && !q->tend.stop && !tend_barred(a, q, lease->grant.purpose))
        return runs_add(a, packet);
    answer_ended(a, to, q, ending_of(CAUSE_LAPSED, "%s", ""));
    return NULL;
}

void tend_serve(struct agent *a, struct asker to, struct packet *packet)
{
    const struct query *q = packet->m.query;
    struct hosted_run *r = runs_find(a, q->ticket);
    if (!r && !(r = start(a, to, packet)))
        return;
    if (q->tend.stop)
        runs_stop(a, r, q->tend.stop);
    if (q->tend.signal && r->record.run.state != STAGE_ENDED && !r->launch) {
        struct run_order order = runs_order(r, ORDER_SIGNAL);
        order.signal = q->tend.signal;
        runs_give(a, order);
    }
    if (q->tend.until_age_ms && r->record.run.state != STAGE_ENDED)
        extend(a, r, q->tend.until_age_ms);
    if (r->tenders.n == TENDERS_MAX)
        r->tenders.items[0].until_at = 0;
    VEC_PUSH(&r->tenders,
             (struct tender){to, q->tend.run->state, q->tend.seen, agent_now(a) + q->tend.wait_ms});
    tend_answer(a, r);
}

static struct phrase token_key(uint64_t token)
{
    return phrase_of("%" PRIx64, token);
}

static void order_flow(struct agent *a, struct asker to, const struct query *q, const struct hosted_run *r)
{
    const struct flow *flow = q->stream.flow;
    struct run_order order = runs_order(r, q->op == OP_READ ? ORDER_READ : ORDER_FEED);
    order.token = ++a->runs.last_token;
    order.wait_ms = q->stream.wait_ms;
    order.offsets[STREAM_OUT] = flow->out.offset;
    order.offsets[STREAM_ERR] = flow->err.offset;
    order.consumes = flow->consumes;
    order.input_offset = flow->in.offset;
    order.input = (struct bytes){arena_copy(&a->node->effects.arena, flow->in.data.data, flow->in.data.size),
                                 flow->in.data.size};
    order.input_ends = flow->complete;
    struct reader reader = {to, flow->most ? flow->most : CHUNK_MAX};
    map_put(&a->runs.readers, token_key(order.token).text, alloc_copy(&reader, sizeof reader));
    runs_give(a, order);
}

void tend_serve_flow(struct agent *a, struct asker to, const struct query *q)
{
    const struct hosted_run *r = runs_find(a, q->ticket);
    const char *host = a->node->settings.self.name;
    bool starting = r ? r->launch != NULL : ledger_find(a, q->ticket, LEASE_ACTIVE) != NULL;
    if (starting)
        serve_answer(a, to, (struct answer){.outcome = OUTCOME_DONE});
    else if (!r || r->record.cleared)
        serve_answer(a, to, answer_of(OUTCOME_REFUSED, "host %s no longer has its output", host));
    else if (a->runs.readers.n >= READERS_MAX)
        serve_answer(a, to, answer_of(OUTCOME_FAILED, "host %s has %d readers already", host, READERS_MAX));
    else
        order_flow(a, to, q, r);
}

void tend_pass_flow(struct agent *a, const struct run_news *news)
{
    struct reader *reader = map_get(&a->runs.readers, token_key(news->token).text);
    if (!reader)
        return;
    struct flow flow = {.in.offset = news->taken, .complete = news->complete};
    for (enum stream s = 0; s < STREAM_COUNT; s++) {
        struct bytes data = {news->output[s].data, LESSER(news->output[s].size, reader->most)};
        *(s == STREAM_OUT ? &flow.out : &flow.err) = (struct chunk){news->offsets[s], data};
        flow.complete &= data.size == news->output[s].size;
    }
    serve_answer(a, reader->asker, (struct answer){.outcome = OUTCOME_DONE, .stream.flow = &flow});
    map_remove(&a->runs.readers, token_key(news->token).text);
    free(reader);
}
