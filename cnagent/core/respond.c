#include "cnagent/core/respond.h"

#include <inttypes.h>

#define REPLICA_NOTICE_MS (5 * MINUTE_MS)

/* A READ or FEED that the runner is working on. */
struct reader {
    struct reply_to to;
    uint32_t most;
};

/* The report goes first, so that whoever acts on the answer finds the gateway up to date. */
void respond(struct agent *a, struct reply_to to, struct answer answer)
{
    reporter_run(&a->reporter);
    counts_answer(&a->host.node->counts, to.op, &answer, a->host.node->now_ms - to.since_ms);
    node_answer(a->host.node, to.link, to.call, answer);
}

void respond_refusal(struct agent *a, struct reply_to to, const char *why, bool contended)
{
    respond_shortfall(a, to, why, contended, (struct amounts){0});
}

void respond_shortfall(struct agent *a, struct reply_to to, const char *why, bool contended,
                       struct amounts quote)
{
    struct reason reason = {.hosts = 1};
    TEXT_COPY(reason.name, why);
    struct answer answer = {.outcome = OUTCOME_REFUSED,
                            .placement.reasons = &reason,
                            .placement.n_reasons = 1,
                            .placement.contended = contended,
                            .placement.quote = quote};
    if (text_equal(why, "storage"))
        TEXT_COPY(answer.text, a->host.node->store_failure.text);
    respond(a, to, answer);
}

static uint64_t leased_cpu(const struct agent *a, const struct hosted_run *r)
{
    const struct entry *lease = ledger_find(&a->ledger, &r->record.run.ticket, LEASE_ACTIVE);
    return lease ? lease->grant.lease.demand.amounts.of[RESOURCE_CPU] : 0;
}

/* Its scheduler then starts another, and stops this one once that serves. */
static bool is_leaving(const struct agent *a, const struct hosted_run *r)
{
    return a->host.drained || r->record.run.frozen ||
           host_renews_until(&a->host) - agent_now(a) < REPLICA_NOTICE_MS;
}

/* It changes with all that the scheduler should hear of at once. 0 for a run that has nothing to tell. */
static uint64_t run_version(const struct agent *a, const struct hosted_run *r)
{
    const struct blob_ref *tree = r->inputs.n_missing ? r->inputs.missing : &r->record.run.files.checkpoint;
    if (!r->check_result)
        return tree->size && (r->inputs.checked || !r->inputs.n_missing) ? hash_bytes(0, tree, HASH_SIZE) | 1
                                                                         : 0;
    uint64_t hash = hash_number(hash_number(0, r->check_result->fitness), is_leaving(a, r));
    return hash_number(hash, leased_cpu(a, r)) | 1;
}

/* It borrows from the check result. */
static struct pulse replica_pulse(const struct agent *a, const struct hosted_run *r)
{
    const struct check_result *c = r->check_result;
    const char *address = a->host.settings.jobs.address;
    struct pulse v = {.port = c->port,
                      .fitness = c->fitness,
                      .drained = is_leaving(a, r),
                      .cpu = leased_cpu(a, r),
                      .cpu_spent = r->cpu_spent,
                      .cpu_span_ms = r->cpu_span_ms,
                      .scraped_ms = c->scraped_ms,
                      .requests = c->scrape.requests,
                      .p95_s = c->scrape.p95_s,
                      .bins = c->scrape.bins,
                      .n_bins = c->scrape.n_bins};
    TEXT_COPY(v.address, address[0] ? address : a->host.node->settings.self.name);
    TEXT_COPY(v.note, c->note);
    TEXT_COPY(v.scrape_note, c->scrape_note);
    return v;
}

static void respond_with_run(struct agent *a, struct reply_to to, const struct hosted_run *r)
{
    struct run run = r->record.run;
    const struct entry *lease = ledger_find(&a->ledger, &run.ticket, LEASE_ACTIVE);
    run.age_ms = GREATER(agent_now(a) - r->record.started_at, 0);
    run.left_ms = lease ? GREATER(lease->grant.ends_at - agent_now(a), 0) : 0;
    run.longest_ms = runs_longest_ms(&a->runs, r);
    run.cpu = leased_cpu(a, r);
    run.cpu_asked = lease ? lease->grant.lease.demand.cpu_asked : 0;
    struct pulse pulse = r->check_result ? replica_pulse(a, r) : (struct pulse){.port = 0};
    struct flow output = {.out.data = r->record.out, .err.data = r->record.err, .complete = true};
    respond(a, to,
            (struct answer){
                .outcome = OUTCOME_DONE,
                .stream.flow = runs_has_short_output(r) ? &output : NULL,
                .blobs = {r->inputs.missing, r->launch && r->inputs.checked ? r->inputs.n_missing : 0},
                .jobs.runs = &run,
                .jobs.n_runs = 1,
                .jobs.pulse = r->check_result ? &pulse : NULL,
                .jobs.version = run_version(a, r)});
}

int64_t respond_to_polls(struct agent *a, struct hosted_run *r)
{
    int64_t next_at = NEVER;
    bool has_news = r->has_news;
    for (size_t i = r->polls.n; i-- > 0;) {
        struct pending_poll t = r->polls.items[i];
        enum stage state = r->record.run.state;
        if (state <= t.known && state != STAGE_ENDED && t.until_at > agent_now(a) && !has_news &&
            t.seen == run_version(a, r)) {
            next_at = LESSER(next_at, t.until_at);
            continue;
        }
        VEC_REMOVE(&r->polls, i);
        r->has_news = false;
        respond_with_run(a, t.to, r);
    }
    return next_at;
}

static struct phrase token_key(uint64_t token)
{
    return phrase_of("%" PRIx64, token);
}

uint64_t respond_add_reader(struct agent *a, struct reply_to to, uint32_t most)
{
    struct reader reader = {to, most};
    map_put(&a->readers, token_key(++a->last_token).text, alloc_copy(&reader, sizeof reader));
    return a->last_token;
}

void respond_to_reader(struct agent *a, const struct run_news *news)
{
    SCOPED_FREE struct reader *reader = map_get(&a->readers, token_key(news->token).text);
    if (!reader)
        return;
    struct flow flow = {.in.offset = news->taken, .complete = news->complete};
    for (enum stream s = 0; s < STREAM_COUNT; s++) {
        struct bytes data = {news->output[s].data, LESSER(news->output[s].size, reader->most)};
        *(s == STREAM_OUT ? &flow.out : &flow.err) = (struct chunk){news->offsets[s], data};
        flow.complete &= data.size == news->output[s].size;
    }
    respond(a, reader->to, (struct answer){.outcome = OUTCOME_DONE, .stream.flow = &flow});
    map_remove(&a->readers, token_key(news->token).text);
}
