#include <math.h>
#include <signal.h>
#include <string.h>

#include "sim/world/cpu.h"
#include "sim/world/internal.h"

int64_t process_number(const struct process *p, const char *variable)
{
    const char *at = strstr(buf_text(&p->output), phrase_of("%s=", variable).text);
    return at ? strtoll(at + strlen(variable) + 1, NULL, 10) : -1;
}

static bool outlasts_lease(const struct process *p)
{
    return !p->stopped && p->deadline_ms < p->ends_ms;
}

int64_t process_end_ms(const struct process *p)
{
    return outlasts_lease(p) ? LESSER(p->ends_ms, p->deadline_ms + p->stubborn * STOP_GRACE_MS) : p->ends_ms;
}

static bool is_running(const struct machine *m, const struct process *p)
{
    return process_end_ms(p) > m->world->now_ms;
}

static struct ending killed(enum cause cause, uint32_t signal)
{
    return (struct ending){cause, STATUS_SIGNALLED + signal, signal, ""};
}

struct ending process_ending(const struct process *p)
{
    return outlasts_lease(p) ? killed(CAUSE_LEASE_ENDED, p->stubborn ? SIGKILL : SIGTERM) : p->ending;
}

bool process_is_paused(const struct process *p, int64_t at_ms)
{
    size_t passed = 0;
    VEC_EACH (switch_ms, &p->switches_ms)
        passed += *switch_ms <= at_ms;
    return passed % 2;
}

static void tell(struct machine *m, const char *name, struct run_news news)
{
    TEXT_COPY(news.name, name);
    machine_step(m, (struct event){.kind = EVENT_NEWS, .input = &news});
}

/* The order's news, on its way. The machine owns it. */
struct pending_news {
    struct run_news news;
    struct process *process;
};

static happen_fn deliver;

/* The agent ignores the second news with a token. */
static void wake_readers(struct machine *m, struct process *p)
{
    VEC_EACH (reader, &p->readers)
        world_after(m->world, 1, deliver, m, *reader);
    p->readers.n = 0;
}

static void look(struct machine *m, void *data)
{
    struct process *p = data;
    if (!m->node || is_running(m, p) || p->told_run == m->run + 1)
        return;
    p->told_run = m->run + 1;

    process_collect(m, p);
    wake_readers(m, p);
    struct run_news news = {
        .kind = NEWS_ENDED, .ending = process_ending(p), .kept_bytes = p->output.size, .files = p->files};
    if (p->output.size <= SHORT_STREAM_MAX)
        news.output[STREAM_OUT] = bytes_of(&p->output);
    if (p->unstored && news.ending.cause == CAUSE_OWN)
        news.ending = ending_of(CAUSE_UNSTORED, "its results could not be kept: the host's disk is full");
    tell(m, p->name, news);
}

static void watch(struct machine *m, struct process *p)
{
    world_after(m->world, GREATER(process_end_ms(p) - m->world->now_ms, 1), look, m, p);
}

double process_computed_ms(const struct process *p, int64_t at_ms)
{
    const struct computation *c = &p->computation;
    return fmin(c->done + c->cores * (double)GREATER(LESSER(at_ms, process_end_ms(p)) - c->at_ms, 0),
                c->needed);
}

void processes_pace(struct machine *m)
{
    int64_t now_ms = m->world->now_ms;
    VEC_EACH (each, &m->processes) {
        struct process *p = *each;
        struct computation *c = &p->computation;
        if (!c->needed || p->stopped || !is_running(m, p))
            continue;
        *c =
            (struct computation){c->needed, process_computed_ms(p, now_ms), c->saved,
                                 process_is_paused(p, now_ms) ? 0 : (double)cpu_used_by(m, p) / 1000, now_ms};
        double left_ms = c->cores > 0 ? (c->needed - c->done) / c->cores : INFINITY;
        p->ends_ms = left_ms < (double)m->agent.sample_ms + 1 ? now_ms + (int64_t)left_ms + 1 : NEVER;
        if (p->ends_ms != NEVER)
            watch(m, p);
    }
}

static void greet(struct machine *m, void *data)
{
    struct process *p = data;
    process_start_checks(m, p);
    watch(m, p);
    /* This comes last, as the agent may be killed after any step. */
    if (is_running(m, p))
        tell(m, p->name, (struct run_news){.kind = NEWS_STARTED});
}

static void report_found(struct machine *m, void *data)
{
    const struct process *p = data;
    tell(m, p->name,
         (struct run_news){.kind = is_running(m, p) ? NEWS_FOUND_RUNNING : NEWS_FOUND,
                           .ending = process_ending(p),
                           .backup = &p->backup});
}

void processes_find(struct machine *m)
{
    VEC_EACH (p, &m->processes)
        if (!(*p)->removed)
            world_after(m->world, 0, report_found, m, *p);
}

static struct bytes keep(struct machine *m, struct bytes bytes)
{
    return (struct bytes){arena_copy(&m->pending_newss, bytes.data, bytes.size), bytes.size};
}

static void send_news(struct machine *m, struct process *p, struct run_news news);

/* Returns NULL if its inputs cannot be unpacked. */
static struct process *launch(struct machine *m, const struct run_order *order)
{
    struct process *p = alloc_array(1, sizeof *p);
    *p = (struct process){
        .started_ms = m->world->now_ms, .ends_ms = m->world->now_ms + 1, .ending.cause = CAUSE_OWN};
    TEXT_COPY(p->name, order->name);
    TEXT_COPY(p->job, order->job);
    if (!process_unpack(m, p, order)) {
        struct run_news news = {.kind = NEWS_ENDED, .ending = p->ending, .damaged = p->damaged};
        TEXT_COPY(news.name, p->name);
        send_news(m, NULL, news);
        free(p);
        return NULL;
    }
    size_t printed = 0;
    if (m->finds_runs)
        p->backup = (struct run_backup){.run_record = keep(m, order->run_record),
                                        .lease_record = keep(m, order->lease_record),
                                        .first_deadline_ms = order->deadline_ms};
    for (const char *const *word = order->arguments; *word; word++) {
        uint64_t number = word[1] ? strtoull(word[1], NULL, 10) % (UINT64_C(1) << 40) : 0;
        p->stubborn |= text_equal(*word, "stubborn");
        p->warm_ms = text_equal(*word, "warm") ? p->started_ms + (int64_t)number : p->warm_ms;
        p->ends_ms += text_equal(*word, "sleep") ? GREATER((int64_t)number - p->resumed_ms, 0) : 0;
        p->result_bytes += text_equal(*word, "make") ? number : 0;
        printed += text_equal(*word, "print") ? number : 0;
        p->computation.needed += text_equal(*word, "compute") ? (double)number : 0;
        p->work_ms += text_equal(*word, "work") ? (int64_t)number : 0;
        p->ending.status += text_equal(*word, "exit") && !p->ending.status ? (uint32_t)(number % 256) : 0;
        p->uses.of[RESOURCE_MEMORY] += text_equal(*word, "hold") ? number : 0;
        p->uses.of[RESOURCE_CPU] += text_equal(*word, "burn") ? number : 0;
    }
    for (const char *const *variable = order->environment; *variable; variable++)
        buf_printf(&p->output, "%s\n", *variable);
    sim_content(printed, printed, &p->output);
    if (order->checks) {
        p->port = (uint32_t)(20000 + m->processes.n % 10000);
        p->check_every_ms = order->checks->every_ms;
        p->has_metrics = order->checks->metrics_path[0];
        p->counted_ms = p->started_ms;
    }
    p->computation.saved = p->computation.done = (double)p->resumed_ms;
    p->ends_ms = p->computation.needed ? NEVER : p->ends_ms;
    VEC_PUSH(&m->processes, p);
    return p;
}

/* Follows the timetable until `until_ms`. Returns when the work is done, or NEVER. */
static int64_t do_work(const struct process *p, int64_t *left_ms, int64_t until_ms)
{
    for (size_t i = 0; i <= p->switches_ms.n; i += 2) {
        int64_t from_ms = GREATER(i ? p->switches_ms.items[i - 1] : 0, p->timed_ms);
        int64_t to_ms = i < p->switches_ms.n ? LESSER(p->switches_ms.items[i], until_ms) : until_ms;
        if (to_ms - from_ms >= *left_ms)
            return from_ms + *left_ms;
        *left_ms -= GREATER(to_ms - from_ms, 0);
    }
    return NEVER;
}

static void take_timetable(struct machine *m, struct process *p, const struct run_order *order)
{
    if (order->kind != ORDER_LAUNCH && (!is_running(m, p) || p->stopped))
        return;
    if (order->kind != ORDER_LAUNCH && p->work_ms)
        do_work(p, &p->work_ms, m->world->now_ms);
    p->timed_ms = m->world->now_ms;
    p->switches_ms.n = 0;
    p->was_frozen |= order->n_switches == 1 && !order->switches_ms[0];
    for (size_t i = 0; i < order->n_switches; i++)
        VEC_PUSH(&p->switches_ms, order->switches_ms[i] + m->booted_ms);
    if (!p->work_ms)
        return;
    p->ends_ms = do_work(p, &(int64_t){p->work_ms}, NEVER);
    if (order->kind != ORDER_LAUNCH)
        watch(m, p);
}

static void stop(struct machine *m, struct process *p, struct ending ending)
{
    int64_t now_ms = m->world->now_ms;
    bool resists = p->stubborn && ending.signal != SIGKILL;
    if (!is_running(m, p) || p->stopped || p->deadline_ms <= now_ms || (resists && ending.cause == CAUSE_OWN))
        return;
    p->stopped = true;
    p->ends_ms = LESSER(p->ends_ms, now_ms + resists * STOP_GRACE_MS);
    p->ending = resists ? killed(ending.cause, SIGKILL) : ending;
    watch(m, p);
}

static void deliver(struct machine *m, void *data)
{
    struct pending_news e = *(struct pending_news *)data;
    if (e.news.kind == NEWS_OUTPUT) {
        uint64_t from = LESSER(e.news.offsets[STREAM_OUT], e.process->output.size);
        size_t size = LESSER(e.process->output.size - from, CHUNK_MAX);
        e.news.output[STREAM_OUT] =
            (struct bytes){(const uint8_t *)buf_text(&e.process->output) + from, size};
        e.news.complete = !is_running(m, e.process) && from + size == e.process->output.size;
    }
    tell(m, e.process ? e.process->name : ((struct pending_news *)data)->news.name, e.news);
}

static void send_news(struct machine *m, struct process *p, struct run_news news)
{
    struct pending_news e = {news, p};
    world_after(m->world, 1, deliver, m, arena_copy(&m->pending_newss, &e, sizeof e));
}

/* It waits unless there is something to tell. Waits end early, for the process's end or its input. */
static void read_output(struct machine *m, struct process *p, const struct run_order *order)
{
    struct pending_news e = {
        {.kind = NEWS_OUTPUT, .token = order->token, .offsets = {order->offsets[STREAM_OUT]}}, p};
    bool waits = order->offsets[STREAM_OUT] >= p->output.size && order->wait_ms && is_running(m, p);
    struct pending_news *pending = arena_copy(&m->pending_newss, &e, sizeof e);
    if (waits)
        VEC_PUSH(&p->readers, pending);
    world_after(m->world, waits ? order->wait_ms : 1, deliver, m, pending);
}

static void feed(struct machine *m, struct process *p, const struct run_order *order)
{
    uint64_t known = less_or_zero(p->taken, order->input_offset);
    if (is_running(m, p) && order->input_offset <= p->taken && known < order->input.size) {
        buf_append(&p->output, order->input.data + known, order->input.size - known);
        p->taken += order->input.size - known;
        wake_readers(m, p);
    }
    send_news(m, p,
              (struct run_news){
                  .kind = NEWS_FED, .token = order->token, .taken = p->taken, .complete = order->input_ends});
}

void processes_obey(struct machine *m, const struct run_order *order)
{
    struct process *p = order->kind == ORDER_LAUNCH ? launch(m, order) : NULL;
    for (size_t i = m->processes.n; !p && i-- > 0;)
        p = text_equal(m->processes.items[i]->name, order->name) ? m->processes.items[i] : NULL;
    struct run_news absent = {.kind = NEWS_ABSENT};
    TEXT_COPY(absent.name, order->name);
    if (!p && order->kind == ORDER_ADOPT)
        send_news(m, NULL, absent);
    if (!p && (order->kind == ORDER_READ || order->kind == ORDER_FEED))
        send_news(m, NULL, (struct run_news){.kind = NEWS_FED, .token = order->token, .complete = true});
    if (!p)
        return;
    if (order->kind == ORDER_LAUNCH || order->kind == ORDER_TIMETABLE)
        take_timetable(m, p, order);
    if (order->kind == ORDER_LAUNCH ||
        (order->kind == ORDER_AMEND && is_running(m, p) && p->deadline_ms > m->world->now_ms)) {
        p->deadline_ms = order->deadline_ms + m->booted_ms;
        p->limits = order->amounts;
        p->backup.deadline_ms = order->deadline_ms;
        p->backup.cpu = order->amounts.of[RESOURCE_CPU];
        p->backup.memory = order->amounts.of[RESOURCE_MEMORY];
        watch(m, p);
    }
    if (order->kind == ORDER_LAUNCH && p->computation.needed)
        processes_pace(m);
    if (order->kind == ORDER_ADOPT)
        p->readers.n = 0;
    if (order->kind == ORDER_LAUNCH || order->kind == ORDER_ADOPT)
        world_after(m->world, 0, greet, m, p);
    if (order->kind == ORDER_SIGNAL)
        stop(m, p, killed(CAUSE_OWN, order->signal));
    if (order->kind == ORDER_STOP)
        stop(m, p, killed(order->cause, order->at_once ? SIGKILL : SIGTERM));
    if (order->kind == ORDER_READ)
        read_output(m, p, order);
    if (order->kind == ORDER_SAVE && is_running(m, p) &&
        hash_equal(&order->stored_checkpoint, &p->files.checkpoint.hash))
        process_save(m, p, m->world->now_ms);
    if ((order->kind == ORDER_SAVE || order->kind == ORDER_ADOPT) && p->files.checkpoint.size)
        send_news(m, p, (struct run_news){.kind = NEWS_SAVED, .files = p->files});
    if (order->kind == ORDER_FEED)
        feed(m, p, order);
    p->removed |= order->kind == ORDER_REMOVE;
}

size_t processes_use(const struct machine *m, struct run_use *uses)
{
    size_t n = 0;
    VEC_EACH (p, &m->processes) {
        if (is_running(m, *p)) {
            TEXT_COPY(uses[n].name, (*p)->name);
            uses[n].used = (*p)->uses;
            bool paused = process_is_paused(*p, m->world->now_ms);
            if (paused && !(*p)->stubborn)
                uses[n].used.of[RESOURCE_CPU] = 0;
            if (m->plan.live && (*p)->uses.of[RESOURCE_CPU])
                uses[n].used.of[RESOURCE_CPU] = cpu_used_by(m, *p);
            uses[n].runnable = !paused && uses[n].used.of[RESOURCE_CPU] < (*p)->uses.of[RESOURCE_CPU];
            n++;
        }
    }
    return n;
}

void processes_power_off(struct machine *m)
{
    VEC_EACH (p, &m->processes) {
        if (is_running(m, *p)) {
            (*p)->stopped = true;
            (*p)->ends_ms = m->world->now_ms;
            (*p)->ending = ending_of(CAUSE_LOST, "the host restarted");
        }
    }
}

void processes_free(struct machine *m)
{
    VEC_EACH (p, &m->processes) {
        buf_free(&(*p)->output);
        VEC_FREE(&(*p)->switches_ms);
        VEC_FREE(&(*p)->readers);
        free(*p);
    }
    VEC_FREE(&m->processes);
    arena_free(&m->pending_newss);
}
