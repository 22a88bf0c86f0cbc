/* Output and input pass between a client and a run's host. Nothing of them is kept here. */
#include "snschedd/core/jobs/book.h"

static void hear(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    if (a && (a->outcome == OUTCOME_DONE || a->outcome == OUTCOME_REFUSED)) {
        struct answer passed = answer_of(a->outcome, "%s", a->text);
        passed.stream.flow = a->stream.flow;
        task_reply(t, passed);
    }
    task_note_trouble(t, a);
}

static void conclude(struct task *t)
{
    task_finish(t, answer_of(OUTCOME_FAILED, "%s",
                             t->trouble.text[0] ? t->trouble.text : "its host cannot be reached"));
}

static const struct tracked_run *run_named(const struct job_entry *j, const struct run *named)
{
    uint32_t index = named->index - j->record.job.first_index;
    if (index < job_size(&j->record.job))
        VEC_EACH (r, &j->elements[index].runs)
            if ((*r)->run.round == named->round && (*r)->run.rank == named->rank)
                return *r;
    return NULL;
}

void flow_start(struct task *t)
{
    const struct job_entry *j = book_find(t->scheduler, t->ticket.owner, t->ticket.id);
    const struct tracked_run *r = j ? run_named(j, t->q->stream.run) : NULL;
    if (!r) {
        task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "job %s has no such run", t->ticket.id));
        return;
    }
    struct flow flow = *t->q->stream.flow;
    flow.consumes &= text_equal(t->ticket.owner, identity_owner(&t->user).text);
    t->user = j->record.user; /* An admin here is none at the host's site. */
    task_round(t, hear, conclude);
    task_ask_host(t, &r->run.place,
                  (struct query){.op = t->q->op,
                                 .ticket = &r->run.ticket,
                                 .stream.run = &r->run,
                                 .stream.flow = &flow,
                                 .stream.wait_ms = t->q->stream.wait_ms},
                  0);
    task_wait(t);
}
