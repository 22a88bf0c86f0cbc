/* What goes wrong, and for how long. */
#include <string.h>

#include "sim/chaos/trial.h"

/* A fault that ends by itself. */
struct outage {
    enum { OUTAGE_DOWN, OUTAGE_CUT, OUTAGE_SITE_CUT, OUTAGE_FULL, OUTAGE_SLOW } kind;
    struct machine *a, *b;
    int64_t until_ms;
};

struct faults {
    uint64_t odds;
    VEC(struct outage) outages;
    struct machine *victim;
    unsigned victim_steps;
};

static int64_t a_while(struct trial *t)
{
    return one_in(t, 2) ? rng_between(&t->rng, 10, 2000) : rng_between(&t->rng, 2000, 25000);
}

static void begin(struct trial *t, struct outage outage)
{
    outage.until_ms = t->world->now_ms + a_while(t);
    struct faults *f = trial_state(t, &faults_workload);
    VEC_PUSH(&f->outages, outage);
}

static void take_down(struct trial *t, struct machine *m)
{
    if (!m->node)
        return;
    bool loses_power = one_in(t, 3);
    t->host_lost_files |= loses_power && m->self.role == ROLE_HOST;
    (loses_power ? machine_power_off : machine_kill)(m);
    begin(t, (struct outage){.kind = OUTAGE_DOWN, .a = m});
}

/* Strikes a few events from now, which is in the middle of whatever the daemon is doing. */
static void interrupt(struct trial *t, struct machine *m)
{
    struct faults *f = trial_state(t, &faults_workload);
    f->victim = m;
    f->victim_steps = (unsigned)rng_between(&t->rng, 1, 14);
    trial_request(t);
}

static void after_step(struct trial *t, void *state, struct machine *m)
{
    struct faults *f = state;
    if (m != f->victim || t->calm || --f->victim_steps)
        return;
    f->victim = NULL;
    if (one_in(t, 3))
        machine_reset_links(m);
    else if (one_in(t, 3))
        machine_freeze(m, a_while(t));
    else
        take_down(t, m);
}

static void cut_way(struct trial *t, struct machine *m)
{
    VEC_EACH (other, &t->world->machines) {
        if (m->dials.n && (*other)->address == m->dials.items[0]) {
            world_cut(t->world, m, *other, true);
            begin(t, (struct outage){.kind = OUTAGE_CUT, .a = m, .b = *other});
        }
    }
}

static void cut_site(struct trial *t, struct machine *m)
{
    world_cut_site(t->world, m->self.site, true);
    begin(t, (struct outage){.kind = OUTAGE_SITE_CUT, .a = m});
}

static void fill_disk(struct trial *t, struct machine *m)
{
    m->disk_full = true;
    t->host_lost_files |= m->self.role == ROLE_HOST;
    begin(t, (struct outage){.kind = OUTAGE_FULL, .a = m});
}

static void wipe_disk(struct trial *t, struct machine *m)
{
    if (m->self.role == ROLE_GATEWAY || !m->node || !one_in(t, 4))
        return;
    take_down(t, m);
    m->disk_damaged = true;
    VEC_PUSH(&t->losses, (struct loss){.machine = m});
    trial_count(t, "damages");
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* On the disk, a value starts with its key. */
static void lose_record(struct trial *t, struct machine *m)
{
    SCOPED(vec_free) VEC(const char *) keys = {0};
    size_t cursor = 0;
    for (const struct buf *value; (value = map_next(&m->disk, &cursor));)
        VEC_PUSH(&keys, value->data);
    if (!keys.n)
        return;
    VEC_SORT(&keys, by_text);
    struct loss loss = {.machine = m};
    const char *key = PICK(t, &keys);
    TEXT_COPY(loss.key.text, key);
    trial_say(t, "%s loses the record %s", m->address, loss.key.text);
    machine_lose_record(m, loss.key.text);
    VEC_PUSH(&t->losses, loss);
}

static void damage_records(struct trial *t, struct machine *m)
{
    if (!m->disk.n || !m->node || (m->self.role == ROLE_HOST && one_in(t, 2)))
        return;
    take_down(t, m);
    for (int64_t n = rng_between(&t->rng, 1, 3); n > 0; n--)
        lose_record(t, m);
    trial_count(t, "damages");
}

static void slow_down(struct trial *t, struct machine *m)
{
    t->world->delay_ms = rng_between(&t->rng, 20, 1500);
    m->disk_delay_ms = rng_between(&t->rng, 20, 3000);
    begin(t, (struct outage){.kind = OUTAGE_SLOW, .a = m});
}

static void step_clock(struct trial *t, struct machine *m)
{
    m->wall_step_ms = rng_between(&t->rng, -1, 1) * DAY_MS;
    if (one_in(t, 2))
        take_down(t, m);
}

static void freeze(struct trial *t, struct machine *m)
{
    machine_freeze(m, a_while(t));
}

static void reset(struct trial *t, struct machine *m)
{
    (void)t;
    machine_reset_links(m);
}

static void add_fault(struct trial *t)
{
    static const struct {
        const char *name;
        void (*strike)(struct trial *t, struct machine *m);
    } faults[] = {
        {"crash", take_down},       {"interrupt", interrupt}, {"interrupt", interrupt},
        {"interrupt", interrupt},   {"cut", cut_way},         {"cut site", cut_site},
        {"cut site", cut_site},     {"full disk", fill_disk}, {"wipe", wipe_disk},
        {"damage", damage_records}, {"delay", slow_down},     {"clock step", step_clock},
        {"freeze", freeze},         {"reset", reset},
    };
    struct machine *m = PICK(t, &t->world->machines);
    size_t which = rng_below(&t->rng, LENGTH(faults));
    trial_say(t, "%s: %s", faults[which].name, m->address);
    faults[which].strike(t, m);
    trial_count(t, "faults");
}

static void lift(struct trial *t, struct outage outage)
{
    switch (outage.kind) {
    case OUTAGE_DOWN:
        machine_start(outage.a);
        break;
    case OUTAGE_CUT:
        world_cut(t->world, outage.a, outage.b, false);
        break;
    case OUTAGE_SITE_CUT:
        world_cut_site(t->world, outage.a->self.site, false);
        break;
    case OUTAGE_FULL:
        outage.a->disk_full = false;
        break;
    case OUTAGE_SLOW:
        t->world->delay_ms = 2;
        outage.a->disk_delay_ms = 5;
        break;
    }
}

static void prepare(struct trial *t, void *state)
{
    struct faults *f = state;
    f->odds = 15 + rng_below(&t->rng, 80);
}

static void poll(struct trial *t, void *state)
{
    struct faults *f = state;
    for (size_t i = f->outages.n; i-- > 0;) {
        struct outage outage = f->outages.items[i];
        if (t->calm || outage.until_ms <= t->world->now_ms) {
            VEC_REMOVE(&f->outages, i);
            lift(t, outage);
        }
    }
    if (!t->calm && one_in(t, f->odds))
        add_fault(t);
}

static void free_state(void *state)
{
    struct faults *f = state;
    VEC_FREE(&f->outages);
}

const struct workload faults_workload = {sizeof(struct faults), .prepare = prepare, .poll = poll,
                                         .after_step = after_step, .free = free_state};
