#include "snschedd/core/jobs/steps.h"

#include <stdio.h>

#include "snschedd/core/jobs/queue.h"

enum { WORDS_BYTES_MAX = 64 << 20 };

struct lane_state {
    VEC(uint32_t) left; /* The tasks still to start, the next one last. */
    const struct place *place;
    double work_left, ms_per_work;
    uint32_t busy;
};

struct steps {
    VEC(struct step) all;
    struct arena arena; /* It holds their arguments. */
    VEC(uint32_t) page_starts;
    size_t bytes;
    VEC(struct lane_state) lanes;
    struct lane_state *behind; /* The lane that is furthest behind, or NULL. No lag grows, so it stays the
                                  furthest until it gives up a task. */
};

static size_t bytes_of_step(const struct step *step)
{
    size_t bytes = 0;
    for (size_t i = 0; i < step->n_arguments; i++)
        bytes += sizeof(struct bytes) + step->arguments[i].size;
    return bytes;
}

static struct store_key page_key(const struct job *job, uint32_t first)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "steps/%s/%s/%u", job->owner, job->id, first);
    return key;
}

bool steps_are_missing(const struct job_entry *j)
{
    return j->record.job.steps_digest && (!j->steps || j->steps->all.n < j->record.job.array);
}

int steps_check(const struct job *job, const struct job_entry *j, const struct step_page *page,
                struct error *err)
{
    size_t known = j && j->steps ? j->steps->all.n : 0, bytes = known ? j->steps->bytes : 0;
    if (page->first > known || page->first + page->n_steps > (job->steps_digest ? job->array : 0))
        return error_set(err, "the steps from %u do not follow on the %zu that have come", page->first,
                         known);
    for (size_t i = 0; i < page->n_steps; i++) {
        SCOPED(arena_free) struct arena arena = {0};
        struct invocation whole = invocation_with_step(&job->invocation, &page->steps[i], &arena);
        int result = invocation_check(&whole, err);
        if (result < 0)
            return error_wrap(err, "task %zu", page->first + i);
        bytes += page->first + i < known ? 0 : bytes_of_step(&page->steps[i]);
    }
    return bytes <= WORDS_BYTES_MAX
               ? 0
               : error_set(err, "the tasks' own words take over %s", format_bytes(WORDS_BYTES_MAX).text);
}

/* Returns how many of the page's steps it had already. */
static size_t keep_page(struct job_entry *j, const struct step_page *page)
{
    if (!j->steps)
        j->steps = alloc_array(1, sizeof *j->steps);
    size_t known = LESSER(j->steps->all.n - page->first, page->n_steps);
    if (known < page->n_steps)
        VEC_PUSH(&j->steps->page_starts, (uint32_t)j->steps->all.n);
    for (size_t i = known; i < page->n_steps; i++) {
        VEC_PUSH(&j->steps->all, step_copy(&page->steps[i], &j->steps->arena));
        j->steps->bytes += bytes_of_step(&page->steps[i]);
    }
    return known;
}

void steps_restore(struct scheduler *s, struct job_entry *j, const struct step_page *page)
{
    struct error ignored;
    if (j && steps_check(&j->record.job, j, page, &ignored) == 0) {
        keep_page(j, page);
        return;
    }
    struct job named = {0};
    TEXT_COPY(named.owner, page->job.owner);
    TEXT_COPY(named.id, page->job.id);
    journal_erase(&s->node->journal, page_key(&named, page->first).text);
}

bool steps_add(struct scheduler *s, struct job_entry *j, const struct step_page *page)
{
    size_t known = keep_page(j, page);
    if (known == page->n_steps)
        return false;
    struct step_page news = {.first = page->first + (uint32_t)known,
                             .steps = page->steps + known,
                             .n_steps = page->n_steps - known};
    TEXT_COPY(news.job.id, j->record.job.id);
    TEXT_COPY(news.job.owner, j->record.job.owner);
    j->transaction = journal_put(&s->node->journal, page_key(&j->record.job, news.first).text,
                                 &(struct record){.steps = &news});
    steps_start(s, j);
    return true;
}

static double lag_of(const struct lane_state *lane)
{
    return lane->left.n ? GREATER(lane->work_left, 0) * lane->ms_per_work : -1;
}

static struct lane_state *furthest_behind(struct steps *steps)
{
    if (steps->behind)
        return steps->behind;
    steps->behind = steps->lanes.items;
    VEC_EACH (lane, &steps->lanes)
        if (lag_of(lane) > lag_of(steps->behind))
            steps->behind = lane;
    return steps->behind;
}

/* Estimates are rough, so a lane that has run dry takes the last task of the one that is furthest behind, if
 * it would be done with that sooner. */
static struct lane_state *lane_to_take_from(struct steps *steps, struct lane_state *own)
{
    struct lane_state *behind = own->left.n ? own : furthest_behind(steps);
    if (behind == own || !behind->left.n)
        return own;
    double last = steps->all.items[behind->left.items[0]].work;
    return last * own->ms_per_work <= lag_of(behind) ? behind : own;
}

static void advance(struct scheduler *s, struct job_entry *j, uint32_t lane)
{
    struct lane_state *own = &j->steps->lanes.items[lane];
    struct lane_state *from =
        own->busy || !own->place || j->record.closed.cause ? NULL : lane_to_take_from(j->steps, own);
    if (!from || !from->left.n)
        return;
    size_t at = from == own ? from->left.n - 1 : 0;
    uint32_t index = from->left.items[at];
    VEC_REMOVE(&from->left, at);
    from->work_left -= j->steps->all.items[index].work;
    if (from == j->steps->behind)
        j->steps->behind = NULL;
    own->busy++;
    j->tasks[index].lane = lane + 1;
    queue_add(s, j, index);
}

static int last_first(const void *left, const void *right)
{
    return COMPARE((*(const struct step *const *)right)->position,
                   (*(const struct step *const *)left)->position);
}

static void add_to_lane(struct scheduler *s, struct job_entry *j, const struct step *step)
{
    struct steps *steps = j->steps;
    uint32_t index = (uint32_t)(step - steps->all.items);
    struct job_task *e = &j->tasks[index];
    while (steps->lanes.n <= step->lane)
        VEC_PUSH(&steps->lanes, (struct lane_state){.place = NULL});
    struct lane_state *lane = &steps->lanes.items[step->lane];
    lane->place = &step->place;
    lane->ms_per_work = step->ms_per_work;
    e->lane = 0;
    if (job_has_ended(e->state))
        return;
    if (e->runs.n) {
        e->lane = step->lane + 1;
        lane->busy++;
        queue_add(s, j, index);
    } else {
        VEC_PUSH(&lane->left, index);
        lane->work_left += step->work;
    }
}

static void free_lanes(struct steps *steps)
{
    VEC_EACH (lane, &steps->lanes)
        VEC_FREE(&lane->left);
    VEC_FREE(&steps->lanes);
    steps->behind = NULL;
}

void steps_start(struct scheduler *s, struct job_entry *j)
{
    if (steps_are_missing(j) || j->paused)
        return;
    free_lanes(j->steps);
    SCOPED(vec_free) VEC(const struct step *) order = {0};
    VEC_EACH (step, &j->steps->all)
        VEC_PUSH(&order, step);
    VEC_SORT(&order, last_first);
    VEC_EACH (step, &order)
        add_to_lane(s, j, *step);
    /* Every lane takes its own first task before any takes another's. */
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t lane = 0; lane < j->steps->lanes.n; lane++)
            if (pass || j->steps->lanes.items[lane].left.n)
                advance(s, j, lane);
}

void steps_note_end(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    uint32_t lane = j->tasks[index].lane;
    if (!lane || !j->steps)
        return;
    j->tasks[index].lane = 0;
    j->steps->lanes.items[lane - 1].busy--;
    advance(s, j, lane - 1);
}

const struct place *steps_place(const struct job_entry *j, uint32_t index)
{
    const struct job_task *e = &j->tasks[index];
    const struct place *place =
        j->steps && e->lane && !e->left_lane && !e->runs.n ? j->steps->lanes.items[e->lane - 1].place : NULL;
    return place && place->host[0] ? place : NULL;
}

struct invocation steps_invocation(const struct job_entry *j, const struct invocation *common, uint32_t index,
                                   struct arena *arena)
{
    return j->steps && index < j->steps->all.n
               ? invocation_with_step(common, &j->steps->all.items[index], arena)
               : *common;
}

int64_t steps_work_ms(const struct job_entry *j, uint32_t index)
{
    return j->steps && index < j->steps->all.n
               ? (int64_t)(LESSER(j->steps->all.items[index].work, UINT32_MAX) * SECOND_MS) + 1
               : j->record.job.queue.work_ms;
}

struct blob_ref steps_inputs(const struct job_entry *j, uint32_t index)
{
    return j->steps && index < j->steps->all.n ? j->steps->all.items[index].inputs : (struct blob_ref){0};
}

size_t steps_bytes(const struct job_entry *j)
{
    return j->steps ? j->steps->bytes : 0;
}

void steps_drop(struct scheduler *s, struct job_entry *j)
{
    for (size_t i = 0; j->steps && i < j->steps->page_starts.n; i++)
        journal_erase(&s->node->journal, page_key(&j->record.job, j->steps->page_starts.items[i]).text);
    steps_free(j->steps);
    j->steps = NULL;
}

void steps_free(struct steps *steps)
{
    if (!steps)
        return;
    free_lanes(steps);
    VEC_FREE(&steps->all);
    arena_free(&steps->arena);
    VEC_FREE(&steps->page_starts);
    free(steps);
}
