/* A daemon's shell, in the simulator: it feeds the core events and carries out its effects. */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "gnaggd/core/summary.h"
#include "sim/world/cpu.h"
#include "sim/world/internal.h"
#include "sim/world/standin.h"

enum { LOG_KEPT = 1 << 20 };

static uint64_t signature_of(struct bytes who, struct bytes payload)
{
    return hash_bytes(hash_bytes(0, who.data, who.size), payload.data, payload.size);
}

static struct bytes sign(void *context, struct bytes payload, struct buf *signature)
{
    const struct machine *m = context;
    struct bytes who = {(const uint8_t *)&m->self, sizeof m->self};
    uint64_t mark = signature_of(who, payload);
    buf_append(signature, &mark, sizeof mark);
    return who;
}

static int verify(void *context, const struct sealed *sealed, struct identity *who, struct error *err)
{
    (void)context;
    uint64_t mark = signature_of(sealed->certificates, sealed->payload);
    if (sealed->certificates.size != sizeof *who || sealed->signature.size != sizeof mark ||
        memcmp(sealed->signature.data, &mark, sizeof mark) != 0)
        return error_set(err, "the signature is wrong");
    memcpy(who, sealed->certificates.data, sizeof *who);
    return 0;
}

struct machine *world_add(struct world *w, enum role role, const char *site, const char *name)
{
    static const struct name people = {WORLD_PEOPLE};
    static const int64_t shadows[] = {HOUR_MS, 4 * HOUR_MS, DAY_MS};
    struct machine *m = alloc_array(1, sizeof *m);
    *m = (struct machine){
        .world = w,
        .self = identity_of(role, site, name),
        .agent = {.inventory.slot_s = 60,
                  .sample_ms = SECOND_MS,
                  .max_lease_ms = 7 * DAY_MS,
                  .confidence = 0.95,
                  .method = quote_default_method,
                  .forecaster = &forecaster_seasonal,
                  .shadow_every_ms = HOUR_MS,
                  .shadow_durations_ms = shadows,
                  .n_shadow_durations = LENGTH(shadows),
                  .owner = {true, true, true, {0.1, 0.3}, 15 * SECOND_MS, 10 * MINUTE_MS},
                  .jobs = {{&people, 1}, .evict_below = 0.03, 7 * DAY_MS, GIB}},
        .gateway = {.signer = &m->signer,
                    .access = {&people, 1},
                    .policy = &policy_spread,
                    .announce = cadence_default,
                    .max_groups = 24,
                    .group_gain = SUMMARY_GROUP_GAIN,
                    .lost_after_ms = 45 * SECOND_MS,
                    .forget_after_ms = DAY_MS},
        .scheduler = {.signer = &m->signer,
                      .access = {&people, 1},
                      .announce = cadence_default,
                      .forget_after_ms = DAY_MS,
                      .requests_per_s = 5000,
                      .max_requests = 4096,
                      .jobs_lease_ms = HOUR_MS,
                      .jobs_lost_after_ms = 45 * SECOND_MS,
                      .jobs_keep_ms = 7 * DAY_MS},
        .heartbeat_ms = 4 * SECOND_MS,
        .boot_id = rng_next(&w->rng),
        .booted_ms = w->now_ms - HOUR_MS,
        .signer = {sign, verify, m},
        .disk_delay_ms = 5,
    };
    sim_volume_init(&m->files, &w->now_ms, &m->disk_full);
    m->agent.jobs.grace_ms = 30 * SECOND_MS;
    m->agent.jobs.cache.volume = m->gateway.cache.volume = &m->files.volume;
    m->scheduler.files.blobs = m->scheduler.files.streams = &m->files.volume;
    snprintf(m->address, sizeof m->address, "%s/%s", site, name);
    VEC_PUSH(&w->machines, m);
    return m;
}

void world_connect(struct machine *from, struct machine *to)
{
    VEC_PUSH(&from->dials, to->address);
}

void world_adopt(struct machine *parent, struct machine *child)
{
    world_connect(child, parent);
    VEC_PUSH(&child->parents, parent->address);
    child->scheduler.parents = child->parents.items;
    child->scheduler.n_parents = child->parents.n;
}

static void wipe_disk(struct machine *m)
{
    size_t cursor = 0;
    for (struct buf *value; (value = map_next(&m->disk, &cursor));)
        buf_free(value);
    map_free_all(&m->disk);
}

static void erase_record(struct machine *m, const char *key)
{
    SCOPED_FREE struct buf *value = map_get(&m->disk, key);
    map_remove(&m->disk, key);
    if (value)
        buf_free(value);
}

void machine_lose_record(struct machine *m, const char *key)
{
    assert(!m->node);
    char *copy = alloc_string(key);
    erase_record(m, copy);
    VEC_PUSH(&m->lost_keys, copy);
}

static void forget_damage(struct machine *m)
{
    m->disk_damaged = false;
    VEC_EACH (key, &m->lost_keys)
        free(*key);
    VEC_FREE(&m->lost_keys);
}

void machine_free(struct machine *m)
{
    if (m->node)
        node_destroy(m->node);
    wipe_disk(m);
    forget_damage(m);
    processes_free(m);
    sim_volume_free(&m->files);
    map_free_all(&m->endpoints);
    standins_free(m);
    VEC_FREE(&m->dials);
    VEC_FREE(&m->parents);
    buf_free(&m->log);
    buf_free(&m->announcements);
    buf_free(&m->activity);
    free(m);
}

static void on_stored(struct machine *m, void *failure)
{
    machine_step(m, (struct event){.kind = EVENT_STORED, .why = failure});
}

/* On the disk, a value follows its key and a NUL. */
static void store(struct machine *m, void *data)
{
    const struct transaction *transaction = data;
    for (size_t i = 0; !m->disk_full && i < transaction->writes.n; i++) {
        const struct write *write = transaction->writes.items[i];
        erase_record(m, write->key);
        if (write->erase)
            continue;
        struct buf *value = alloc_array(1, sizeof *value);
        buf_append(value, write->key, strlen(write->key) + 1);
        buf_append(value, write->value.data, write->value.size);
        map_put(&m->disk, write->key, value);
    }
    if (!m->disk_full)
        forget_damage(m);
    world_after(m->world, rng_between(&m->world->rng, 0, m->disk_delay_ms), on_stored, m,
                m->disk_full ? "database or disk is full" : NULL);
}

static void do_work(struct machine *m, void *data)
{
    struct work *work = data;
    work->run(work);
    machine_step(m, (struct event){.kind = EVENT_WORKED, .work = work});
}

static void on_timer(struct machine *m, void *data)
{
    (void)data;
    if (m->wake_ms > m->world->now_ms)
        return;
    m->wake_ms = NEVER;
    machine_step(m, (struct event){.kind = EVENT_TIMER});
}

static void add_line(struct machine *m, struct buf *log, const char *text)
{
    if (m->world->verbose)
        printf("%9.3f %s: %s\n", (double)m->world->now_ms / SECOND_MS, m->address, text);
    if (log->size > LOG_KEPT)
        buf_drop_front(log, LOG_KEPT / 2);
    buf_printf(log, "%s\n", text);
}

static void apply(struct machine *m, const struct effect *e, const char *bytes)
{
    struct world *w = m->world;
    if (standins_take(m, e, bytes))
        return;
    switch (e->kind) {
    case EFFECT_SEND:
        m->bytes_sent += e->size;
        network_send(e->socket, bytes, e->size);
        break;
    case EFFECT_CLOSE:
        network_close(e->socket);
        break;
    case EFFECT_DIAL:
        network_dial(m, e->dial, bytes);
        break;
    case EFFECT_LOG:
    case EFFECT_ANNOUNCE:
        add_line(m, e->kind == EFFECT_LOG ? &m->log : &m->announcements, bytes);
        break;
    case EFFECT_ACT:
        add_line(m, &m->activity, bytes);
        break;
    case EFFECT_ORDER:
        if (m->self.role == ROLE_SCHEDULER)
            machine_publish(m, e->order);
        else
            processes_obey(m, e->order);
        break;
    case EFFECT_STORE:
        world_after(w, rng_between(&w->rng, 0, m->disk_delay_ms), store, m, (void *)e->transaction);
        break;
    case EFFECT_WORK:
        world_after(w,
                    e->work->done ? rng_between(&w->rng, 0, m->disk_delay_ms) : rng_between(&w->rng, 1, 50),
                    do_work, m, e->work);
        break;
    }
}

void machine_step(struct machine *m, struct event ev)
{
    struct world *w = m->world;
    ev.now_ms = w->now_ms - m->booted_ms;
    const struct effects *effects = node_step(m->node, &ev);
    VEC_EACH (e, &effects->list)
        apply(m, e, buf_text(&effects->bytes) + e->offset);
    int64_t wake_ms =
        effects->wake_at_ms == NEVER ? NEVER : GREATER(effects->wake_at_ms + m->booted_ms, w->now_ms + 1);
    if (wake_ms < m->wake_ms) {
        m->wake_ms = wake_ms;
        world_after(w, wake_ms - w->now_ms, on_timer, m, NULL);
    }
    if (w->after_step)
        w->after_step(w->context, m);
}

static int64_t wall_ms(const struct machine *m)
{
    return WORLD_EPOCH_MS + m->world->now_ms + m->wall_step_ms;
}

static double free_at(const struct host_plan *plan, enum resource r, int64_t at_ms)
{
    double used = plan->load ? plan->load(plan->context, r, at_ms) : 0;
    return plan->size.of[r] ? (double)plan->size.of[r] * (1 - used) : NAN;
}

typedef VEC(struct cgroup_use) use_list;

/* Returns what the holder uses, and lists it if it has a cgroup. */
static struct amounts measure_holder(const struct machine *m, const struct cgroup_use *holder, use_list *uses)
{
    struct cgroup_use use = *holder;
    if (m->plan.live && use.used.of[RESOURCE_CPU])
        use.used.of[RESOURCE_CPU] = cpu_used_by(m, holder);
    if (use.cgroup)
        VEC_PUSH(uses, use);
    return use.used;
}

static struct owner_signs signs_of(const struct machine *m)
{
    struct owner_signs signs = m->plan.owner;
    if (m->plan.opens_ms == m->plan.closes_ms)
        return signs;
    int64_t opens_in_ms = DAY_MS - (wall_ms(m) - m->plan.opens_ms) % DAY_MS;
    int64_t closes_in_ms = DAY_MS - (wall_ms(m) - m->plan.closes_ms) % DAY_MS;
    signs.off_hours = opens_in_ms < closes_in_ms;
    signs.hours_change_in_ms = LESSER(opens_in_ms, closes_in_ms);
    int64_t next_ms = llabs(opens_in_ms - closes_in_ms);
    for (size_t i = 0; i < HOURS_CHANGES_MAX; i++)
        signs.hours_then_minutes[i] = (uint32_t)((i % 2 ? DAY_MS - next_ms : next_ms) / MINUTE_MS);
    return signs;
}

static void take_sample(struct machine *m, void *data)
{
    const struct host_plan *plan = &m->plan;
    SCOPED(vec_free) use_list uses = {0};
    processes_pace(m);
    struct amounts used = measure_holder(m, &plan->holder, &uses);
    for (size_t i = 0; i < plan->n_more_holders; i++)
        used = amounts_add(used, measure_holder(m, &plan->more_holders[i], &uses));
    struct sample s = {.wall_ms = wall_ms(m),
                       .total = plan->size,
                       .recorded = !plan->live,
                       .gpus = plan->gpus,
                       .owner = signs_of(m),
                       .uses = uses.items,
                       .n_uses = uses.n};
    struct run_use *runs = m->processes.n ? alloc_array(m->processes.n, sizeof *runs) : NULL;
    s.runs = runs;
    s.n_runs = runs ? processes_use(m, runs) : 0;
    for (size_t i = 0; plan->live && i < s.n_runs; i++)
        used = amounts_add(used, runs[i].used);
    EACH_RESOURCE (r) {
        double free = free_at(plan, r, m->world->now_ms);
        s.known[r] = !isnan(free);
        s.free.of[r] = less_or_zero(amount_from_slot(free), used.of[r]);
    }
    world_after(m->world, m->agent.sample_ms, take_sample, m, data);
    machine_step(m, (struct event){.kind = EVENT_INPUT, .input = &s});
    free(runs);
}

static struct slots earlier_slots(const struct machine *m, struct track *tracks, struct arena *arena)
{
    int64_t slot_ms = m->agent.inventory.slot_s * SECOND_MS;
    size_t n = (size_t)(m->plan.history_ms / slot_ms);
    struct slots slots = {m->agent.inventory.slot_s, WORLD_EPOCH_MS / slot_ms - (int64_t)n, tracks, 0};
    EACH_RESOURCE (r) {
        float *free = arena_array(arena, n, sizeof *free);
        for (size_t i = 0; m->plan.size.of[r] && i < n; i++)
            free[i] = slot_from_amount(free_at(&m->plan, r, -(int64_t)(n - i) * slot_ms));
        if (m->plan.size.of[r])
            tracks[slots.n_tracks++] = (struct track){r, free, n};
    }
    return slots;
}

static void load_disk(const struct machine *m, struct saved *saved)
{
    size_t cursor = 0;
    struct error err;
    for (const struct buf *value; (value = map_next(&m->disk, &cursor));) {
        size_t key_size = strlen(value->data) + 1;
        if (saved_add(saved, value->data, value->data + key_size, value->size - key_size, &err) < 0) {
            fprintf(stderr, "%s stored %s, and cannot read it: %s\n", m->address, value->data, err.text);
            abort();
        }
    }
    VEC_EACH (key, &m->lost_keys)
        VEC_PUSH(&saved->lost_keys, *key);
    saved->lost_only_those = m->lost_keys.n && !m->disk_damaged;
}

static struct node_settings node_settings_of(struct machine *m)
{
    return (struct node_settings){.self = m->self,
                                  .heartbeat_ms = m->heartbeat_ms,
                                  .addresses = m->dials.items,
                                  .n_addresses = m->dials.n,
                                  .seed = rng_next(&m->world->rng)};
}

void machine_start(struct machine *m)
{
    assert(!m->node);
    struct node_settings node = node_settings_of(m);
    SCOPED(saved_free) struct saved saved = {0};
    struct track tracks[RESOURCE_COUNT];
    struct slots earlier = earlier_slots(m, tracks, &saved.arena);
    struct agent_settings agent = m->agent;
    agent.earlier = m->run ? NULL : &earlier;
    if (m->disk_damaged)
        wipe_disk(m);
    load_disk(m, &saved);
    m->node = m->self.role == ROLE_HOST      ? agent_create(&node, &agent)
              : m->self.role == ROLE_GATEWAY ? gateway_create(&node, &m->gateway)
                                             : scheduler_create(&node, &m->scheduler);
    m->wake_ms = NEVER;
    m->frozen_until_ms = 0;
    if (m->finds_runs)
        processes_find(m);
    if (m->self.role == ROLE_HOST)
        world_after(m->world, 0, take_sample, m, NULL);
    struct boot boot = {&saved, m->boot_id, wall_ms(m),
                        m->disk_damaged || m->lost_keys.n ? "the state file was damaged" : NULL};
    machine_step(m, (struct event){.kind = EVENT_START, .boot = &boot});
}

static void stop(struct machine *m, bool tell_peers)
{
    if (!m->node)
        return;
    add_line(m, &m->log, tell_peers ? "(killed)" : "(powered off)");
    network_drop(m, tell_peers);
    node_destroy(m->node);
    m->node = NULL;
    m->run++;
}

void machine_kill(struct machine *m)
{
    stop(m, true);
}

void machine_power_off(struct machine *m)
{
    stop(m, false);
    processes_power_off(m);
    sim_volume_power_off(&m->files);
    m->boot_id = rng_next(&m->world->rng);
    m->booted_ms = m->world->now_ms;
}

void machine_freeze(struct machine *m, int64_t for_ms)
{
    m->frozen_until_ms = m->world->now_ms + for_ms;
}

void machine_command(struct machine *m, struct owner_command command)
{
    machine_step(m, (struct event){.kind = EVENT_COMMAND, .input = &command});
}

void machine_reload(struct machine *m)
{
    struct node_settings node = node_settings_of(m);
    const void *settings = m->self.role == ROLE_HOST      ? (const void *)&m->agent
                           : m->self.role == ROLE_GATEWAY ? (const void *)&m->gateway
                                                          : &m->scheduler;
    machine_step(m, (struct event){.kind = EVENT_RELOAD, .settings = &node, .input = settings});
}
