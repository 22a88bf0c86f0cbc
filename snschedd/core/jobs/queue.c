/* Each line is first come, first served, and the lines take turns, so a job that does not fit holds up only
 * its like. A lease that is granted but never used lapses on its host, so nothing here needs storing. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/model/reasons.h"
#include "snschedd/core/jobs/book.h"
#include "snschedd/core/services/services.h"

#define FIRST_REST_MS 250
#define LONGEST_REST_MS (5 * SECOND_MS)
#define RETRY_AFTER_MS SECOND_MS
#define LONGEST_RETRY_MS (10 * MINUTE_MS)

enum { QUICK_ROUNDS = 5, PLACING_MAX = 64, WINDOW_MAX = 16, REFUSAL_GAP_MS = 4, REFUSAL_BURST = 64 };

/* A service's replicas have a line of their own. */
static struct line *line_for(struct scheduler *s, const struct job *job)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "%s/%" PRIx64 "/%d/%.*s", job->owner,
             request_digest(&job->request, job->site), job->request.purpose,
             job->checks ? (int)strcspn(job->id, ".") : 0, job->id);
    struct line *line = map_get(&s->jobs->lines_by_key, key.text);
    if (!line) {
        line = alloc_array(1, sizeof *line);
        *line = (struct line){.key = key, .window = 1};
        map_put(&s->jobs->lines_by_key, key.text, line);
        VEC_PUSH(&s->jobs->lines, line);
    }
    return line;
}

void queue_add(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    if (j->elements[index].state != JOB_QUEUED || j->paused)
        return;
    VEC_PUSH(&j->waiting, index);
    /* A batch's order is in its lanes. */
    for (uint32_t *at = &j->waiting.items[j->waiting.n - 1];
         !j->steps && at > j->waiting.items && at[-1] < index; at--) {
        at[0] = at[-1];
        at[-1] = index;
    }
    s->jobs->queue_due_ms = 0;
    if (j->line)
        return;
    struct line *line = j->line = line_for(s, &j->record.job);
    VEC_PUSH(&line->jobs, j);
    for (struct job_entry **at = &line->jobs.items[line->jobs.n - 1];
         at > line->jobs.items && at[-1]->record.order > j->record.order; at--) {
        at[0] = at[-1];
        at[-1] = j;
    }
}

void queue_remove(struct job_entry *j)
{
    size_t i = 0;
    while (j->line && j->line->jobs.items[i] != j)
        i++;
    if (j->line)
        VEC_REMOVE(&j->line->jobs, i);
    j->line = NULL;
    VEC_FREE(&j->waiting);
}

/* A task that stands for one element of a job, from its lease's search or from its rest before a retry. */
static struct task *task_for(struct scheduler *s, struct job_entry *j, uint32_t index, struct packet *packet)
{
    struct task *t = task_create(s, &j->record.user, packet ? OWN_CLIENT : 0, packet);
    t->own.job = j;
    t->own.index = index;
    j->holders++;
    return t;
}

static void rested(struct task *t)
{
    queue_add(t->scheduler, t->own.job, t->own.index);
    t->own.job->holders--;
    task_destroy(t);
}

void queue_add_later(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    /* Rounds in which nothing ran have no limit, so they must slow down. */
    uint32_t round = progress_round(&j->elements[index]).runs[0]->run.round;
    int64_t rest_ms = LESSER(RETRY_AFTER_MS << LESSER(round / QUICK_ROUNDS, 10), LONGEST_RETRY_MS);
    task_pause(task_for(s, j, index, NULL), rest_ms, rested);
}

void queue_wake(struct scheduler *s)
{
    s->jobs->endings++;
    s->jobs->queue_due_ms = 0;
    VEC_EACH (line, &s->jobs->lines)
        (*line)->due_ms = 0;
}

static void give_back(struct scheduler *s, const struct task *granted, const struct answer *a)
{
    struct task *t = task_create(s, &granted->user, 0, NULL);
    task_round(t, NULL, task_destroy);
    for (size_t i = 0; i < a->placement.n_places; i++)
        task_ask_host(t, &a->placement.places[i],
                      (struct query){.op = OP_RELEASE, .ticket = &granted->ticket}, 0);
    task_wait(t);
}

static void take_lease(struct scheduler *s, const struct task *t, const struct answer *a)
{
    struct job_entry *j = t->own.job;
    struct round last = progress_round(&j->elements[t->own.index]);
    struct run run = {.index = j->record.job.first_index + t->own.index,
                      .round = last.n ? last.runs[0]->run.round + 1 : 0,
                      .ticket = t->ticket,
                      .implementation = t->request.demand.implementation,
                      .source = {recovery_own_source(s), j->record.job.first_index, j->record.job.array},
                      .started_wall_ms = book_wall_ms(s)};
    TEXT_COPY(run.job, j->record.job.id);
    if (!j->batch)
        book_save(s, j);
    for (; run.rank < a->placement.n_places; run.rank++) {
        run.place = a->placement.places[run.rank];
        struct tracked_run *r = book_add_run(j, &run);
        r->heard_ms = s->node->now_ms;
        r->ends_ms = s->node->now_ms +
                     LESSER(t->request.demand.duration_ms, a->leases.rows[run.rank].demand.duration_ms);
        VEC_PUSH(&s->jobs->unstarted, (struct unstarted){r, book_save_run(s, r)});
        j->holders++;
        book_note_change(s, j, r);
    }
    progress_judge(j, t->own.index);
}

/* A job's wait runs only while nothing of it does. Returns when the next one's is over. */
static int64_t end_waits(struct scheduler *s, struct line *line)
{
    int64_t next_ms = NEVER;
    for (size_t i = line->jobs.n; i-- > 0;) {
        struct job_entry *j = line->jobs.items[i];
        int64_t left_ms = j->waits_from_ms + j->record.job.wait_ms - s->node->now_ms;
        /* A scheduler that has just restarted has yet to hear of the sites. */
        bool blind = j->restored && !table_is_warm(s);
        if (j->tally[JOB_RUNNING] || j->placing || blind)
            continue;
        if (left_ms > 0)
            next_ms = LESSER(next_ms, s->node->now_ms + left_ms);
        else
            book_close(s, j, ending_of(CAUSE_WAIT_OVER, "%s", line->why), false);
    }
    return next_ms;
}

static void take_refusal(struct scheduler *s, const struct task *t, const struct answer *a)
{
    struct line *line = t->own.line;
    int64_t rest_ms = LESSER((int64_t)FIRST_REST_MS << LESSER(line->refusals, 8), LONGEST_REST_MS);
    bool woken = t->own.endings != s->jobs->endings;
    refusal_describe(a, line->why);
    if (t->own.job->replica)
        replica_refused(s, t->own.job->replica, line->why);
    line->window = 1;
    line->refusals += !woken;
    bucket_take(&s->jobs->refusals, s->node->now_ms, REFUSAL_GAP_MS, REFUSAL_BURST);
    queue_add(s, t->own.job, t->own.index);
    int64_t wait_over_ms = woken ? 0 : end_waits(s, line);
    line->due_ms = LESSER(s->node->now_ms + rest_ms, wait_over_ms);
}

/* A job that its user may know of is not forgotten, but ends. */
static void turn_down(struct scheduler *s, struct job_entry *j, const struct answer *a)
{
    char why[NOTE_SIZE];
    refusal_describe(a, why);
    if (j->accepted)
        book_close(s, j, ending_of(CAUSE_WAIT_OVER, "%s", why), false);
    else
        desk_turn_down(s, j, *a);
}

static void placed(struct task *t, const struct answer *a)
{
    struct scheduler *s = t->scheduler;
    struct job_entry *j = t->own.job;
    struct line *line = t->own.line;
    bool granted =
        a->outcome == OUTCOME_DONE && a->placement.n_places && a->leases.n_rows == a->placement.n_places;
    j->holders--;
    j->placing--;
    s->jobs->placing--;
    s->jobs->queue_due_ms = 0;
    if (granted && j->elements[t->own.index].state == JOB_QUEUED)
        take_lease(s, t, a);
    else if (granted)
        give_back(s, t, a);
    if (line)
        line->placing--;
    if (line && granted) {
        line->window = j->record.job.checks ? 1 : LESSER(line->window + 1, WINDOW_MAX);
        line->refusals = 0;
    } else if (line && steps_place(j, t->own.index)) {
        j->elements[t->own.index].strayed = true;
        queue_add(s, j, t->own.index);
    } else if (line && j->replica && replica_spread_less(j->replica)) {
        queue_add(s, j, t->own.index);
    } else if (line) {
        take_refusal(s, t, a);
    } else if (!granted && !j->record.closed.cause) {
        turn_down(s, j, a);
    }
    for (uint32_t i = job_size(&j->record.job); !line && granted && i-- > 1;)
        queue_add(s, j, i);
}

static void keep_to(struct query *q, const struct place *place, struct arena *arena)
{
    struct request *r = arena_copy(arena, q->request, sizeof *r);
    if (r->n_labels == LABELS_MAX || (q->site[0] && !text_equal(q->site, place->site)))
        return;
    struct label *labels = arena_array(arena, r->n_labels + 1, sizeof *labels);
    for (size_t i = 0; i < r->n_labels; i++)
        labels[i] = r->labels[i];
    TEXT_COPY(labels[r->n_labels].text, phrase_of("host=%s", place->host).text);
    r->n_labels++;
    r->labels = labels;
    q->request = r;
    TEXT_COPY(q->site, place->site);
}

/* Every search is under an id that nobody has used, so none has to look for an earlier one. */
static void place(struct scheduler *s, struct job_entry *j, uint32_t index, struct line *line)
{
    const struct job *job = &j->record.job;
    struct ticket ticket = {0};
    TEXT_COPY(ticket.owner, job->owner);
    TEXT_COPY(ticket.id, j->id_is_unused
                             ? job->id
                             : phrase_of("%s.%012" PRIx64, job->id, rng_next(&s->node->rng) >> 16).text);
    j->id_is_unused = false;
    struct query q = {.op = OP_LEASE, .request = &job->request, .ticket = &ticket, .fresh = true};
    TEXT_COPY(q.site, job->site);
    struct packet *packet = alloc_array(1, sizeof *packet);
    packet->holders = 1;
    if (steps_place(j, index))
        keep_to(&q, steps_place(j, index), &packet->arena);
    if (j->replica)
        replica_spread(j->replica, &q, &packet->arena);
    q.ticket = arena_copy(&packet->arena, &ticket, sizeof ticket);
    packet->m.query = arena_copy(&packet->arena, &q, sizeof q);

    struct task *t = task_for(s, j, index, packet);
    packet_drop(packet);
    t->ticket = ticket;
    t->request = *q.request;
    t->terse = line != NULL;
    t->aged_ms = GREATER(book_wall_ms(s) - job->submitted_wall_ms, 0);
    t->own.take_reply = placed;
    t->own.line = line;
    t->own.endings = s->jobs->endings;
    j->placing++;
    s->jobs->placing++;
    if (line)
        line->placing++;
    task_pause(t, 0, lease_start);
}

void queue_jump(struct scheduler *s, struct job_entry *j)
{
    place(s, j, 0, NULL);
}

static void place_next(struct scheduler *s, struct line *line)
{
    struct job_entry *j = line->jobs.items[0];
    assert(j->waiting.items);
    uint32_t index = j->waiting.items[--j->waiting.n];
    if (!j->waiting.n)
        queue_remove(j);
    if (j->elements[index].state == JOB_QUEUED)
        place(s, j, index, line);
}

static void drop_empty_lines(struct jobs *jobs)
{
    for (size_t i = jobs->lines.n; i-- > 0;) {
        struct line *line = jobs->lines.items[i];
        if (line->jobs.n || line->placing)
            continue;
        map_remove(&jobs->lines_by_key, line->key.text);
        VEC_REMOVE(&jobs->lines, i);
        VEC_FREE(&line->jobs);
        free(line);
    }
}

int64_t queue_run(struct scheduler *s)
{
    struct jobs *jobs = s->jobs;
    int64_t now_ms = s->node->now_ms;
    int64_t due_ms =
        GREATER(jobs->queue_due_ms, bucket_ready_at(&jobs->refusals, REFUSAL_GAP_MS, REFUSAL_BURST));
    if (now_ms < due_ms)
        return due_ms;
    drop_empty_lines(jobs);
    jobs->queue_due_ms = s->node->store_failure.text[0] ? now_ms + SECOND_MS : NEVER;
    for (size_t turns = jobs->lines.n;
         turns > 0 && jobs->placing < PLACING_MAX && !s->node->store_failure.text[0]; turns--) {
        struct line *line = jobs->lines.items[jobs->next_line++ % jobs->lines.n];
        if (line->due_ms > now_ms)
            jobs->queue_due_ms = LESSER(jobs->queue_due_ms, line->due_ms);
        while (line->due_ms <= now_ms && line->jobs.n && line->placing < line->window)
            place_next(s, line);
    }
    return jobs->queue_due_ms;
}
