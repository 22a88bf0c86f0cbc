/* A replica is given its new size where it runs. If its host or a quota has no room, it is replaced. */
#include "common/model/reasons.h"
#include "snschedd/core/services/entry.h"

#define AGAIN_MS (2 * SECOND_MS)
#define AFTER_REFUSAL_MS (15 * SECOND_MS)

static void hear(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct replica *r = t->own.job->replica;
    const uint64_t cpu = t->request.demand.amounts.of[RESOURCE_CPU];
    if (!r || !a || a->outcome != OUTCOME_REFUSED || a->placement.contended || r->cramped ||
        cpu <= r->row.cpu || r->row.state == REPLICA_STOPPING)
        return;
    r->cramped = true;
    TEXT_COPY(r->row.note,
              phrase_of("it cannot grow there: %s",
                        a->placement.n_reasons ? reason_meaning(a->placement.reasons[0].name) : "refused")
                  .text);
    directory_note(t->scheduler, r->service, "replace", "%s on %s/%s needs %s cores, and %s", r->row.job,
                   r->row.site, r->row.host, format_cpu(cpu).text, r->row.note);
}

static void asked(struct task *t)
{
    struct replica *r = t->own.job->replica;
    if (r) {
        r->resize_ms = t->scheduler->node->now_ms + (r->cramped ? AFTER_REFUSAL_MS : AGAIN_MS);
        replica_wake(t->scheduler, r);
    }
    t->own.job->holders--;
    task_destroy(t);
}

/* That it worked shows in the host's next answer to the replica's minder. */
void resize_replica(struct scheduler *s, struct replica *r)
{
    const struct tracked_run *run = replica_run(r);
    uint64_t cpu = r->service->record.row.cpu;
    r->cramped &= r->row.cpu < cpu;
    if (r->row.cpu == cpu && r->resize_ms != NEVER)
        r->resize_ms = 0;
    /* One that is on its way out need not grow, but what it gives back may be its replacement's room. */
    bool worth_it = steer_keeps(r) || r->cramped || cpu < r->row.cpu;
    if (r->row.cpu == cpu || !run || !r->fitness || r->row.state > REPLICA_READY || !worth_it ||
        s->node->now_ms < r->resize_ms)
        return;
    struct task *t = task_create(s, &r->job->record.user, 0, NULL);
    t->own.job = r->job;
    r->job->holders++;
    r->resize_ms = NEVER;
    t->request = (struct request){.demand = r->job->record.job.request.demand, .count = 1};
    t->request.demand.amounts.of[RESOURCE_CPU] = cpu;
    task_round(t, hear, asked);
    task_ask_host(t, &run->run.place,
                  (struct query){.op = OP_RESIZE, .ticket = &run->run.ticket, .request = &t->request}, 0);
    task_wait(t);
}
