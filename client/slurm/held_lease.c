#include "client/slurm/held_lease.h"

#include "client/commands/shared/placement.h"
#include "client/commands/shared/show.h"
#include "common/api/lease/placement_json.h"
#include "common/os/clock.h"

/* A lease with a known end is prolonged this late, since it may never need to be. */
#define TIMED_LEAD_MS (5 * MINUTE_MS)
#define RETRY_MOST_MS (30 * SECOND_MS)
enum { RETRY_LEAST_MS = 200, RELEASE_TRIES = 4 };

static void note_term(struct held_lease *t, int64_t asked_ms, int64_t duration_ms)
{
    t->ends_ms = asked_ms + duration_ms;
    t->due_ms = t->ends_ms - (t->open ? duration_ms / 2 : LESSER(duration_ms / 2, TIMED_LEAD_MS));
}

/* Asking again with an id returns the lease that has it, which another run would then lose to this one. */
static int check_unused(struct client *c, const char *id)
{
    SCOPED(reply_free) struct reply r = {0};
    int status = client_ask(c, (struct query){.op = OP_LEASES}, &r);
    VEC_EACH (l, &r.leases)
        if (status == STATUS_DONE && text_equal(l->ticket.id, id) &&
            text_equal(l->ticket.owner, identity_owner(session_user(c->session)).text))
            status = client_fail(c, STATUS_USAGE, "%s already holds a lease %s", l->ticket.owner, id);
    return status;
}

/* A job with no limit takes whatever length its hosts allow. */
static int ask_for_hosts(struct client *c, struct query *q, struct request *request, struct reply *r)
{
    bool open = request->purpose == PURPOSE_OPEN_JOB;
    request->purpose = PURPOSE_LEASE;
    q->request = request;
    int status = client_ask(c, *q, r);
    const struct offer *offer = r->last.placement.n_offers ? r->last.placement.offers : NULL;
    if (status != STATUS_REFUSED || !open || !offer ||
        offer->demand.duration_ms >= request->demand.duration_ms)
        return status;
    request->demand.duration_ms = offer->demand.duration_ms;
    reply_free(r);
    return client_ask(c, *q, r);
}

int held_lease_match(struct client *c, const struct job_options *o, bool last, struct reply *matched)
{
    struct request request = o->job.request;
    struct query q = {.op = OP_MATCH, .search.every_host = true};
    TEXT_COPY(q.site, o->query.site);
    int status = ask_for_hosts(c, &q, &request, matched);
    if (status == STATUS_REFUSED && last)
        show_placement(c, &q, matched);
    return status;
}

typedef VEC(struct place) place_list;

static void avoid(place_list *others, const struct slurm_choice *chosen, const char *site, const char *host)
{
    struct place place = {0};
    TEXT_COPY(place.site, site);
    TEXT_COPY(place.host, host);
    if (others->n < REPLICA_ROWS_MAX && !slurm_choice_has(chosen, &place))
        VEC_PUSH(others, place);
}

/* A host that did not fit a moment ago may do so now. But those that did come first, as the list is limited.
 */
static void list_others(struct client *c, const char *site, const struct reply *matched,
                        const struct slurm_choice *chosen, place_list *others)
{
    SCOPED(map_free) struct map listed = {0};
    VEC_EACH (place, &matched->places) {
        avoid(others, chosen, place->site, place->host);
        map_put(&listed, phrase_of("%s/%s", place->site, place->host).text, place);
    }
    struct query q = {.op = OP_HOSTS};
    TEXT_COPY(q.site, site);
    SCOPED(reply_free) struct reply all = {0};
    if (others->n < REPLICA_ROWS_MAX && client_try(c, q, &all, &(struct error){""}) == 0)
        VEC_EACH (row, &all.hosts)
            if (!map_get(&listed, phrase_of("%s/%s", row->site, row->name).text))
                avoid(others, chosen, row->site, row->name);
}

int held_lease_begin(struct held_lease *t, struct client *c, const struct job_options *o, bool last,
                     const struct reply *matched, const struct slurm_choice *chosen)
{
    SCOPED(vec_free) place_list others = {0};
    list_others(c, o->query.site, matched, chosen, &others);
    struct request request = o->job.request;
    request.avoid = others.items;
    request.n_avoid = others.n;
    reply_free(&t->granted);
    *t = (struct held_lease){.client = c, .ticket = o->ticket, .open = request.purpose == PURPOSE_OPEN_JOB};
    struct query q = {.op = OP_LEASE, .ticket = &t->ticket, .fresh = o->query.fresh};
    TEXT_COPY(q.site, o->query.site);
    int status = q.fresh ? client_open(c) : check_unused(c, t->ticket.id);
    if (status != STATUS_DONE)
        return status;
    struct error err;
    if (session_reach(c->session, &err) < 0)
        return client_fail(c, STATUS_FAILED, "%s", err.text);
    /* session_reach() would pin one scheduler, but any of them may renew or release. */
    client_close(c);
    int64_t asked_ms = clock_boot_ms();
    status = ask_for_hosts(c, &q, &request, &t->granted);
    t->may_hold =
        status == STATUS_DONE || (status == STATUS_FAILED && t->granted.last.outcome == OUTCOME_FAILED);
    if (status == STATUS_REFUSED && last)
        show_placement(c, &q, &t->granted);
    if (status == STATUS_DONE) {
        t->demand = placement_request(&q, &t->granted, &(const char *){NULL}).demand;
        note_term(t, asked_ms, t->demand.duration_ms);
    }
    return status;
}

/* What is left out of a renewal stays as it was. */
static int renew(struct held_lease *t, int64_t duration_ms, struct error *err)
{
    struct request request = {.demand.duration_ms = duration_ms, .count = 1};
    struct query q = {.op = OP_RENEW, .request = &request, .ticket = &t->ticket};
    TEXT_COPY(q.cgroup, t->cgroup);
    SCOPED(reply_free) struct reply r = {0};
    int64_t asked_ms = clock_boot_ms();
    int result = client_try(t->client, q, &r, err);
    if (result == 0 && r.last.outcome != OUTCOME_DONE)
        result = error_set(err, "%s",
                           r.last.text[0]               ? r.last.text
                           : r.last.placement.n_reasons ? reason_meaning(r.last.placement.reasons[0].name)
                                                        : "it was refused");
    /* An idle connection may be closed by the time of the next. */
    session_hang_up(t->client->session);
    if (result == 0) {
        note_term(t, asked_ms, duration_ms);
        t->cgroup[0] = '\0';
    }
    return result;
}

void held_lease_tie(struct held_lease *t, const char *cgroup)
{
    TEXT_COPY(t->cgroup, cgroup);
    t->due_ms = t->due_ms == NEVER ? NEVER : 0;
}

static int64_t wanted_ms(const struct held_lease *t, int64_t now_ms)
{
    int64_t whole_ms = t->demand.duration_ms;
    return t->job_ends_ms ? GREATER(t->job_ends_ms - now_ms, LESSER(whole_ms, MINUTE_MS)) : whole_ms;
}

void held_lease_renew_if_due(struct held_lease *t)
{
    int64_t now_ms = clock_boot_ms();
    if (now_ms < t->due_ms)
        return;
    struct error err, ignored;
    if (renew(t, wanted_ms(t, now_ms), &err) == 0) {
        if (t->warned)
            complain(STATUS_DONE, "lease %s is renewed", t->ticket.id);
        t->warned = false;
        return;
    }
    /* Until it is tied, the job's own use looks like load. A renewal that ends no later needs no quote. */
    int64_t left_ms = t->ends_ms - clock_boot_ms();
    if (t->cgroup[0] && left_ms > 10 * SECOND_MS && renew(t, left_ms - 5 * SECOND_MS, &ignored) == 0)
        return;
    if (left_ms <= 0)
        complain(STATUS_DONE, "lease %s has ended, and the job runs on without one: %s", t->ticket.id,
                 err.text);
    else if (!t->warned)
        complain(STATUS_DONE, "lease %s, which ends in %s, cannot be %s yet: %s", t->ticket.id,
                 format_duration(left_ms).text, t->cgroup[0] ? "tied to the job's use" : "renewed", err.text);
    t->warned = true;
    t->due_ms =
        left_ms <= 0 ? NEVER : clock_boot_ms() + GREATER(LESSER(left_ms / 4, RETRY_MOST_MS), RETRY_LEAST_MS);
}

static int release(struct held_lease *t, struct error *err)
{
    SCOPED(reply_free) struct reply r = {0};
    int result = client_try(t->client, (struct query){.op = OP_RELEASE, .ticket = &t->ticket}, &r, err);
    /* OUTCOME_INVALID means that no host knows the id. */
    if (result == 0 && r.last.outcome != OUTCOME_DONE && r.last.outcome != OUTCOME_INVALID)
        result = error_set(err, "%s", r.last.text);
    return result;
}

void held_lease_end(struct held_lease *t)
{
    struct error err;
    for (int tries = 1; t->may_hold && release(t, &err) < 0; tries++) {
        if (tries == RELEASE_TRIES) {
            complain(STATUS_DONE, "lease %s may still be held: %s; use 'ogive release %s', or let it expire",
                     t->ticket.id, err.text, t->ticket.id);
            break;
        }
        clock_pause(RETRY_LEAST_MS << tries);
    }
    reply_free(&t->granted);
}
