#include "common/method/quote/usable.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/method/quote/absence.h"
#include "common/method/quote/total.h"
#include "common/method/quote/window.h"

#define STEP_MS (15 * MINUTE_MS)
/* These go round the clock in under a week. */
#define TRIAL_GAP_MS (11 * HOUR_MS)

enum { TASKS_MAX = 1 << 16 };
enum { HOUR_S = HOUR_MS / SECOND_MS, STEPS_PER_HOUR = HOUR_MS / STEP_MS, TRIALS = 15 };

static double count_in(const struct task_kind *k, struct amounts room)
{
    const struct demand *d = &k->demand;
    double count = fmin(k->most, TASKS_MAX);
    EACH_RESOURCE (r) {
        /* The last task may do with a little less CPU. */
        uint64_t leeway = r == RESOURCE_CPU ? d->amounts.of[r] - demand_least_cpu(d) : 0;
        if (d->amounts.of[r])
            count = fmin(count, floor((double)(room.of[r] + leeway) / (double)d->amounts.of[r]));
    }
    return count;
}

double usable_in(const struct task_kind *k, struct amounts room)
{
    double busy = count_in(k, room) * (double)demand_counted_cpu(&k->demand);
    return k->demand.amounts.of[RESOURCE_CPU] ? busy : fmin(busy, (double)room.of[RESOURCE_CPU]);
}

/* The host's past as a lease would have met it. */
struct hindsight {
    const struct task_kind *kind;
    int64_t end, slot_ms;
    struct window *windows[RESOURCE_COUNT]; /* NULL for a resource that is not asked for. */
    /* The share of the tasks that fitted for which its quotes had room, while it was quiet and while it was
     * busy. It is busy when it fits under `quiet` of them. */
    double quoted[2], quiet;
};

static int64_t slot_ago(const struct hindsight *h, int64_t ago_ms)
{
    return h->end - (ago_ms + h->slot_ms - 1) / h->slot_ms;
}

/* A window that has not ended counts as far as it has come. */
static double sustained(const struct hindsight *h, enum resource r, int64_t slot)
{
    int64_t width = (h->kind->demand.duration_ms + h->slot_ms - 1) / h->slot_ms;
    window_move(h->windows[r], slot, LESSER(slot + GREATER(width, 1), h->end));
    return window_sustained(h->windows[r], demand_availability(&h->kind->demand, r));
}

static struct quote_host host_at(const struct quote_host *host, int64_t slot)
{
    struct quote_host then = *host;
    EACH_RESOURCE (r) {
        then.past[r] = series_slice(host->past[r], 0, slot);
        then.now.of[r] = amount_from_slot(series_at(host->past[r], slot - 1));
    }
    return then;
}

static double fitted_at(const struct hindsight *h, int64_t slot)
{
    struct amounts room = {0};
    EACH_RESOURCE (r)
        room.of[r] = h->windows[r] ? amount_from_slot(sustained(h, r, slot)) : 0;
    return count_in(h->kind, room);
}

/* Quoting every moment of the past would take too long, so a few stand for all. A host that is too young for
 * those goes by its present quote. */
static void compare_quotes(struct hindsight *h, const struct admission *a)
{
    const struct demand *d = &h->kind->demand;
    double quoted[2] = {0}, fitted[2] = {0};
    for (int trial = TRIALS; trial-- > 0;) {
        int64_t slot = slot_ago(h, d->duration_ms + trial * TRIAL_GAP_MS);
        struct quote_host then = host_at(a->host, slot);
        struct admission earlier = *a;
        earlier.host = &then;
        double fit = fitted_at(h, slot);
        if (!fit || (int64_t)then.past[RESOURCE_CPU].n * h->slot_ms < quote_proof_ms(d->duration_ms))
            continue;
        quoted[fit < h->quiet] +=
            fmin(count_in(h->kind, admit_quote(&earlier, d, d->duration_ms).stretched), fit);
        fitted[fit < h->quiet] += fit;
    }
    double all = fitted[0] + fitted[1];
    double usual = all > 0 ? (quoted[0] + quoted[1]) / all
                           : count_in(h->kind, admit_quote(a, d, d->duration_ms).stretched) /
                                 fmax(count_in(h->kind, a->host->now), 1);
    for (size_t busy = 0; busy < 2; busy++)
        h->quoted[busy] = fitted[busy] > 0 ? quoted[busy] / fitted[busy] : usual;
}

static double mean_of(struct series s)
{
    double sum = 0;
    for (size_t i = 0; i < s.n; i++)
        sum += isnan(s.free[i]) ? 0 : s.free[i];
    return s.n ? sum / (double)s.n : 0;
}

/* Starts tasks whenever there is room, so that a gap which is too short for one counts for nothing. */
static void fill(const struct hindsight *h, struct series cpu, size_t hours, float *past)
{
    const struct demand *d = &h->kind->demand;
    size_t steps = hours * STEPS_PER_HOUR, lasts = (size_t)GREATER(h->kind->run_ms / STEP_MS, 1);
    SCOPED_FREE double *started = alloc_array(steps, sizeof *started);
    double running = 0, cores = (double)demand_counted_cpu(d);
    for (size_t i = 0; i < steps; i++) {
        int64_t from = slot_ago(h, (int64_t)(steps - i) * STEP_MS);
        int64_t to = GREATER(slot_ago(h, (int64_t)(steps - i - 1) * STEP_MS), from + 1);
        double idle = mean_of(series_slice(cpu, from, to));
        double fit = fitted_at(h, from), room = fit * h->quoted[fit < h->quiet];
        running -= i >= lasts ? started[i - lasts] : 0;
        started[i] = fmax((d->amounts.of[RESOURCE_CPU] ? room : fmin(room, ceil(idle / cores))) - running, 0);
        running += started[i];
        past[i / STEPS_PER_HOUR] += (float)(fmin(running * cores, idle) / STEPS_PER_HOUR);
    }
}

size_t usable_past(const struct admission *a, const struct task_kind *k, float past[PAST_HOURS])
{
    struct series cpu = a->host->past[RESOURCE_CPU];
    for (; cpu.n && isnan(cpu.free[0]); cpu.n--)
        cpu.free++;
    struct hindsight h = {.kind = k, .end = cpu.end, .slot_ms = cpu.slot_s * SECOND_MS};
    size_t hours = LESSER(cpu.n * cpu.slot_s / HOUR_S, (size_t)PAST_HOURS);
    memset(past, 0, PAST_HOURS * sizeof *past);
    if (!hours)
        return 0;
    float *filled[RESOURCE_COUNT];
    EACH_RESOURCE (r) {
        struct series s = a->host->past[r];
        filled[r] = k->demand.amounts.of[r] ? absence_fill(s) : NULL;
        s.free = filled[r] ? filled[r] : s.free;
        h.windows[r] = k->demand.amounts.of[r] ? window_create(s) : NULL;
    }
    h.quiet = count_in(k, a->host->size) * 2 / 3;
    compare_quotes(&h, a);
    fill(&h, cpu, hours, past);
    EACH_RESOURCE (r) {
        if (h.windows[r])
            window_destroy(h.windows[r]);
        free(filled[r]);
    }
    return hours;
}

static struct series past_of(const struct usable *u)
{
    return (struct series){u->past, u->n_past, 2 * (int64_t)PAST_HOURS, HOUR_S};
}

void usable_sum_add(struct usable_sum *sum, const struct usable *more)
{
    if (more->size <= 0 || more->speed <= 0 || more->least_speed <= 0)
        return;
    struct usable so_far = usable_sum_view(sum), *u = &sum->usable;
    SCOPED(total_free) struct total total = {0};
    total_add(&total, past_of(&so_far));
    total_add(&total, past_of(more));
    u->n_past = total.series.n;
    for (size_t i = 0; i < u->n_past; i++)
        sum->past[PAST_HOURS - u->n_past + i] = total.free[i];
    for (size_t i = 0; i < more->n_taken; i++)
        sum->taken[i] += isnan(more->taken[i]) ? 0 : more->taken[i];
    u->n_taken = GREATER(u->n_taken, more->n_taken);
    u->speed = (u->speed * u->size + more->speed * more->size) / (u->size + more->size);
    u->least_speed = u->size > 0 ? fmin(u->least_speed, more->least_speed) : more->least_speed;
    if (u->most > 0 || more->most > 0)
        u->most = (u->most > 0 ? u->most : u->size) + (more->most > 0 ? more->most : more->size);
    if (more->size > u->size && fabs(more->clock_change_in_s) + fabs(more->clock_change_by_s) < INT32_MAX) {
        u->clock_change_in_s = more->clock_change_in_s;
        u->clock_change_by_s = more->clock_change_by_s;
    }
    u->size += more->size;
    u->now += more->now;
}

void usable_sum_scale(struct usable_sum *sum, double factor)
{
    for (size_t i = 0; i < PAST_HOURS; i++)
        sum->past[i] *= (float)factor;
    for (size_t i = 0; i < COMING_HOURS; i++)
        sum->taken[i] *= (float)factor;
    sum->usable.size *= factor;
    sum->usable.now *= factor;
}

struct usable usable_sum_view(const struct usable_sum *sum)
{
    struct usable u = sum->usable;
    u.past = sum->past + PAST_HOURS - u.n_past;
    u.taken = sum->taken;
    return u;
}

static size_t next_horizon(size_t hours)
{
    return hours + (hours < 24 ? 1 : hours < 72 ? 3 : 8);
}

static double net_cores(const struct usable *pool, size_t hour, double millicores)
{
    double left = fmax(millicores - (hour < pool->n_taken ? pool->taken[hour] : 0), 0);
    return (pool->most > 0 ? fmin(left, pool->most) : left) / 1000;
}

void usable_forecast(const struct usable *pool, struct pool_forecast *out)
{
    *out = (struct pool_forecast){
        .now = net_cores(pool, 0, pool->now), .speed = pool->speed, .least_speed = pool->least_speed};
    struct quote_host host = {.size.of[RESOURCE_CPU] = amount_from_slot(pool->size)};
    host.past[RESOURCE_CPU] = past_of(pool);
    host.change = (struct clock_change){past_of(pool).end * HOUR_S + (int64_t)pool->clock_change_in_s,
                                        (int64_t)pool->clock_change_by_s};
    struct quoter *quoter = quoter_create(quote_default_method);
    double likely = 0, sure = 0; /* Millicore-hours so far. */
    for (size_t from = 0, to; from < COMING_HOURS && pool->n_past; from = to) {
        to = next_horizon(from);
        struct quote_terms terms = {.duration_ms = (int64_t)to * HOUR_MS, .confidence = 0.95};
        double at_least = (double)to * (double)quoter_mean(quoter, &host, RESOURCE_CPU, &terms);
        double expected = (double)to * quoter_expected_mean(quoter, &host, RESOURCE_CPU, &terms);
        double more_sure = fmax(at_least - sure, 0), more_likely = fmax(fmax(expected, at_least) - likely, 0);
        for (size_t hour = from; hour < to; hour++) {
            out->likely[hour] = net_cores(pool, hour, more_likely / (double)(to - from));
            out->sure[hour] = net_cores(pool, hour, more_sure / (double)(to - from));
        }
        likely += more_likely;
        sure += more_sure;
    }
    quoter_destroy(quoter);
}
