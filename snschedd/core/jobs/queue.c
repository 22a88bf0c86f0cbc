#include "snschedd/core/jobs/queue.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "snschedd/core/task/task.h"

#define RETRY_AFTER_MS SECOND_MS
#define LONGEST_RETRY_MS (10 * MINUTE_MS)

enum { QUICK_ROUNDS = 5 };

/* A service's replicas have a class of their own. */
static struct queue_class *class_for(struct scheduler *s, const struct job *job)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "%s/%" PRIx64 "/%d/%.*s", job->owner,
             request_digest(&job->request, job->site), job->request.purpose,
             job->checks ? (int)strcspn(job->id, ".") : 0, job->id);
    struct queue_class *qc = map_get(&s->queue->by_key, key.text);
    if (!qc) {
        qc = alloc_array(1, sizeof *qc);
        *qc = (struct queue_class){.key = key, .window = 1};
        map_put(&s->queue->by_key, key.text, qc);
        VEC_PUSH(&s->queue->classes, qc);
    }
    return qc;
}

void queue_add(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    if (j->tasks[index].state != JOB_QUEUED || j->paused)
        return;
    VEC_PUSH(&j->waiting, index);
    /* A batch's order is in its lanes. */
    for (uint32_t *at = &j->waiting.items[j->waiting.n - 1];
         !j->steps && at > j->waiting.items && at[-1] < index; at--) {
        at[0] = at[-1];
        at[-1] = index;
    }
    s->queue->due_ms = 0;
    if (j->queue_class)
        return;
    struct queue_class *qc = j->queue_class = class_for(s, &j->record.job);
    VEC_PUSH(&qc->jobs, j);
    for (struct job_entry **at = &qc->jobs.items[qc->jobs.n - 1];
         at > qc->jobs.items && at[-1]->record.order > j->record.order; at--) {
        at[0] = at[-1];
        at[-1] = j;
    }
}

void queue_remove(struct job_entry *j)
{
    size_t i = 0;
    while (j->queue_class && j->queue_class->jobs.items[i] != j)
        i++;
    if (j->queue_class)
        VEC_REMOVE(&j->queue_class->jobs, i);
    j->queue_class = NULL;
    VEC_FREE(&j->waiting);
}

uint32_t queue_take(struct job_entry *j)
{
    assert(j->waiting.items);
    uint32_t index = j->waiting.items[--j->waiting.n];
    if (!j->waiting.n)
        queue_remove(j);
    return index;
}

/* The context of a task that waits out the pause before a retry. */
struct retry {
    struct job_entry *job;
    uint32_t index;
};

static void retry_now(struct task *t)
{
    const struct retry *retry = t->context;
    queue_add(t->scheduler, retry->job, retry->index);
    retry->job->holders--;
    task_destroy(t);
}

void queue_add_later(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    /* Rounds in which nothing ran have no limit, so they must slow down. */
    uint32_t round = progress_round(&j->tasks[index]).runs[0]->run.round;
    int64_t pause_ms = LESSER(RETRY_AFTER_MS << LESSER(round / QUICK_ROUNDS, 10), LONGEST_RETRY_MS);
    struct task *t = task_create(s, &j->record.user);
    t->context = alloc_copy(&(struct retry){j, index}, sizeof(struct retry));
    j->holders++;
    task_pause(t, pause_ms, retry_now);
}

void queue_wake(struct scheduler *s)
{
    s->queue->endings++;
    s->queue->due_ms = 0;
    VEC_EACH (qc, &s->queue->classes)
        (*qc)->due_ms = 0;
}

void queue_drop_empty_classes(struct queue *q)
{
    for (size_t i = q->classes.n; i-- > 0;) {
        struct queue_class *qc = q->classes.items[i];
        if (qc->jobs.n || qc->placing)
            continue;
        map_remove(&q->by_key, qc->key.text);
        VEC_REMOVE(&q->classes, i);
        VEC_FREE(&qc->jobs);
        free(qc);
    }
}

struct queue *queue_create(void)
{
    return alloc_array(1, sizeof(struct queue));
}

void queue_destroy(struct queue *q)
{
    VEC_EACH (qc, &q->classes)
        VEC_FREE(&(*qc)->jobs);
    map_free_all(&q->by_key);
    VEC_FREE(&q->classes);
    free(q);
}
