#include "snschedd/core/jobs/survey.h"

#include <inttypes.h>

#include "snschedd/core/jobs/table.h"
#include "snschedd/core/task/ask.h"

/* So that many like jobs cost one survey. */
#define REMEMBER_POSSIBLE_MS MINUTE_MS

struct survey {
    step_fn *then;
    size_t implementation;
    uint32_t hosts;
    bool everywhere; /* Its own site, which is asked first, has too few. */
    bool unsure;
};

static void start(struct task *t);

static struct phrase key_of(const struct task *t)
{
    const struct request *r = &t->q->submit.job->request;
    return phrase_of("%" PRIx64 "/%d", request_digest(r, t->q->site), r->purpose);
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct survey *v = t->context;
    v->unsure |= !a || a->outcome != OUTCOME_DONE || a->unsure;
    if (!a)
        return;
    v->hosts = sum_or_most(v->hosts, a->queue.count);
    reasons_add_from(&t->reasons, a);
}

static void refuse(struct task *t)
{
    const struct survey *v = t->context;
    reasons_add(&t->reasons, "too_few", v->hosts);
    struct answer a =
        answer_of(OUTCOME_REFUSED, "%s could ever hold it; to queue it all the same, add --wait",
                  v->hosts ? "too few known hosts" : "no known host");
    a.placement.reasons = t->reasons.items;
    a.placement.n_reasons = t->reasons.n;
    task_finish(t, a);
}

static void conclude(struct task *t)
{
    struct survey *v = t->context;
    bool possible = v->hosts >= t->request.count;
    if (possible)
        map_put(&t->scheduler->jobs->possible, key_of(t).text, t->scheduler);
    if (possible || (v->everywhere && (v->unsure || t->unreachable.n || !(t->reasons.n || v->hosts)))) {
        step_fn *then = v->then;
        free(v);
        t->context = NULL;
        t->unreachable.n = 0;
        then(t);
    } else if (!v->everywhere || ++v->implementation < t->q->submit.job->request.n_implementations) {
        v->everywhere = true;
        start(t);
    } else {
        refuse(t);
    }
}

static void ask(struct task *t)
{
    const struct survey *v = t->context;
    task_target_discovered(t, v->everywhere ? t->q->site : t->scheduler->node->settings.self.site);
    task_round(t, hear, conclude);
    VEC_EACH (target, &t->targets)
        task_ask(t, &target->gateway, (struct query){.op = OP_SURVEY, .request = &t->request},
                 task_patience(t) / 2, 0);
    task_wait(t);
}

static void start(struct task *t)
{
    struct survey *v = t->context;
    t->request = request_implemented(&t->q->submit.job->request, v->implementation);
    t->reasons.n = t->unreachable.n = v->hosts = 0;
    if (v->everywhere)
        task_discover(t, t->q->site, false, ask);
    else
        ask(t);
}

void survey_job(struct task *t, step_fn *then)
{
    struct scheduler *s = t->scheduler;
    const struct job *job = t->q->submit.job;
    if (s->node->now_ms - s->jobs->possible_ms >= REMEMBER_POSSIBLE_MS) {
        map_free(&s->jobs->possible);
        s->jobs->possible_ms = s->node->now_ms;
    }
    /* One that does not wait is refused by its search, and a batch was planned on hosts that exist. */
    if (!job->queue.must_be_possible || (!job->wait_ms && !job->queue.n_after) || job->steps_digest ||
        job_table_find(s, t->ticket.owner, t->ticket.id) || map_get(&s->jobs->possible, key_of(t).text)) {
        then(t);
        return;
    }
    t->context =
        alloc_copy(&(struct survey){then, .everywhere = t->q->site[0] != '\0'}, sizeof(struct survey));
    start(t);
}
