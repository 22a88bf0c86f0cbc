#include "common/method/deadline/bidding.h"

#include <math.h>

#define LONGEST_RUN_MS (3650 * DAY_MS)

int64_t bid_run_ms(int64_t work_ms, uint64_t cpu, double speed)
{
    double ms = ceil((double)work_ms * 1000 / (double)cpu / speed);
    return ms < (double)LONGEST_RUN_MS ? GREATER((int64_t)ms, 1) : LONGEST_RUN_MS;
}

/* Within what the wire carries. */
static void load_sum_add(struct load_sum *sum, struct load_sum part)
{
    sum->cpu = fmin(sum->cpu + part.cpu, UINT32_MAX);
    sum->memory = fmin(sum->memory + fmax(part.memory, 0), UINT32_MAX);
}

static struct load_sum faded(const struct service *s, int64_t now_at)
{
    double kept = exp(-(double)GREATER(now_at - s->at, 0) / (double)HOUR_MS);
    return (struct load_sum){s->seconds.cpu * kept, s->seconds.memory * kept};
}

void service_add(struct service *s, struct load_sum seconds, int64_t now_at)
{
    int64_t at = GREATER(s->at, now_at);
    struct load_sum sum = faded(s, at);
    load_sum_add(&sum, faded(&(struct service){seconds, now_at}, at));
    *s = (struct service){sum, at};
}

static double core_ms_left(const struct edf *s)
{
    double sum = 0;
    for (size_t i = 0; i < s->n; i++)
        sum += (double)s->tasks[i].cpu * (double)s->tasks[i].left_ms;
    return sum;
}

/* A task has its memory from when it is admitted until it ends. */
static double byte_ms(const struct edf *played, int64_t from_at)
{
    double sum = 0;
    for (size_t i = 0; i < played->n; i++) {
        const struct edf_task *task = &played->tasks[i];
        sum +=
            (double)task->memory * (double)((task->left_ms ? played->now_at : task->finished_at) - from_at);
    }
    return sum;
}

static bool ended_in_time(const struct edf *played)
{
    for (size_t i = 0; i < played->n; i++)
        if (played->tasks[i].left_ms || played->tasks[i].finished_at > played->tasks[i].due_at)
            return false;
    return true;
}

struct bid bid_make(const struct bidder *host, struct edf_task task)
{
    const struct edf *s = host->schedule;
    double cpu = (double)GREATER(s->capacity, 1), memory = (double)GREATER(host->memory, 1);
    double window_ms = (double)GREATER(task.due_at - s->now_at, 1);
    struct bid bid = {.transfer_ms = task.ready_at - s->now_at,
                      .run_ms = task.left_ms,
                      .past = faded(&host->service, s->now_at)};
    struct edf without, with;
    edf_copy(&without, s);
    edf_drop_finished(&without);
    edf_copy(&with, &without);
    edf_advance(&without, task.due_at);
    bid.ahead = (struct load_sum){LESSER((core_ms_left(s) - core_ms_left(&without)) / cpu / window_ms, 1),
                                  LESSER(byte_ms(&without, s->now_at) / memory / window_ms, 1)};
    if (s->n == EDF_TASKS_MAX || task.cpu > s->capacity)
        return bid;

    size_t index = edf_add(&with, task);
    edf_advance(&with, NEVER);
    bid.fits = ended_in_time(&with);
    bid.finish_ms = with.tasks[index].left_ms ? 0 : with.tasks[index].finished_at - s->now_at;
    if (!bid.fits)
        return bid;
    edf_advance(&without, NEVER);
    /* The tasks that it holds up keep their memory for longer too. */
    load_sum_add(&bid.added, (struct load_sum){(double)task.cpu * (double)task.left_ms / cpu / 1000,
                                               (byte_ms(&with, s->now_at) - byte_ms(&without, s->now_at)) /
                                                   memory / 1000});
    return bid;
}

struct candidate_bid candidate_bid_of(const struct bid *bid)
{
    return (struct candidate_bid){*bid, {1, bid->ahead, bid->past}};
}

void host_sum_add(struct host_sum *sum, const struct host_sum *part)
{
    sum->hosts = sum_or_most(sum->hosts, part->hosts);
    load_sum_add(&sum->ahead, part->ahead);
    load_sum_add(&sum->past, part->past);
}
