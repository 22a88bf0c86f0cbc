#include "snschedd/core/jobs/steps.h"

#include <stdio.h>

#include "common/method/batch/dispatcher.h"
#include "snschedd/core/jobs/queue.h"

enum { WORDS_BYTES_MAX = 64 << 20 };

struct steps {
    VEC(struct step) all;
    struct arena arena; /* It holds their arguments. */
    VEC(uint32_t) page_starts;
    size_t bytes;
    struct dispatcher *dispatcher;
    VEC(const struct place *) lanes; /* The host of each, or NULL for a number that no step has. */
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

static void advance(struct scheduler *s, struct job_entry *j, uint32_t lane)
{
    struct dispatcher *d = j->steps->dispatcher;
    for (uint32_t index; !j->record.closed.cause && (index = dispatcher_next(d, lane)) != DISPATCHER_NONE;) {
        struct job_task *e = &j->tasks[index];
        if (!e->lane && !job_has_ended(e->state)) {
            e->lane = lane + 1;
            queue_add(s, j, index);
            return;
        }
        /* It was put back, and has been settled since. */
        dispatcher_end(d, lane);
    }
}

static int by_position(const void *left, const void *right)
{
    return COMPARE((*(const struct step *const *)left)->position,
                   (*(const struct step *const *)right)->position);
}

static void add_to_lane(struct scheduler *s, struct job_entry *j, const struct step *step)
{
    struct steps *steps = j->steps;
    uint32_t index = (uint32_t)(step - steps->all.items);
    struct job_task *e = &j->tasks[index];
    steps->lanes.items[step->lane] = &step->place;
    dispatcher_open(steps->dispatcher, step->lane, step->ms_per_work, step->transfer_ms_per_work);
    e->lane = 0;
    if (job_has_ended(e->state))
        return;
    if (e->runs.n) {
        e->lane = step->lane + 1;
        dispatcher_resume(steps->dispatcher, step->lane);
        queue_add(s, j, index);
    } else {
        dispatcher_add(steps->dispatcher, (struct turn){index, step->lane, step->pooled}, step->work);
    }
}

void steps_start(struct scheduler *s, struct job_entry *j)
{
    if (steps_are_missing(j) || j->paused)
        return;
    struct steps *steps = j->steps;
    struct dispatch_rule rule = {.helps = true};
    SCOPED(vec_free) VEC(const struct step *) order = {0};
    VEC_EACH (step, &steps->all) {
        VEC_PUSH(&order, step);
        while (steps->lanes.n <= step->lane)
            VEC_PUSH(&steps->lanes, NULL);
        if (step->pooled)
            rule.thresholds = (struct thresholds){step->accept, step->reject};
    }
    dispatcher_destroy(steps->dispatcher);
    steps->dispatcher = dispatcher_create(steps->lanes.n, rule);
    VEC_SORT(&order, by_position);
    VEC_EACH (step, &order)
        add_to_lane(s, j, *step);
    /* Every lane takes its own first task before any takes another's. */
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t lane = 0; lane < steps->lanes.n; lane++)
            if (pass || dispatcher_has_own(steps->dispatcher, lane))
                advance(s, j, lane);
}

void steps_note_end(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    uint32_t lane = j->tasks[index].lane;
    if (!lane || !j->steps)
        return;
    j->tasks[index].lane = 0;
    dispatcher_end(j->steps->dispatcher, lane - 1);
    advance(s, j, lane - 1);
}

bool steps_put_back(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    if (!j->steps || !j->steps->dispatcher || j->tasks[index].lane)
        return false;
    const struct step *step = &j->steps->all.items[index];
    dispatcher_add(j->steps->dispatcher, (struct turn){index, step->lane, false}, step->work);
    advance(s, j, step->lane);
    return true;
}

const struct place *steps_place(const struct job_entry *j, uint32_t index)
{
    const struct job_task *e = &j->tasks[index];
    const struct place *place =
        j->steps && e->lane && !e->left_lane && !e->runs.n ? j->steps->lanes.items[e->lane - 1] : NULL;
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
    dispatcher_destroy(steps->dispatcher);
    VEC_FREE(&steps->lanes);
    VEC_FREE(&steps->all);
    arena_free(&steps->arena);
    VEC_FREE(&steps->page_starts);
    free(steps);
}
