/* Owners pause and resume their hosts, and sit down at them. A host that gives way grants nothing and runs no
 * job, whatever restarts, and its jobs go on afterwards. */
#include "sim/chaos/grants.h"

struct host_pause {
    uint64_t transaction, run; /* Of the last command, and the run of the agent that took it. */
    bool pauses, acknowledged; /* The command's answer waits for the disk. */
    int64_t until_ms;
};

struct pauses_state {
    struct host_pause of[TRIAL_HOSTS_MAX];
};

static void command(struct trial *t, struct host_pause *p, struct machine *m, struct owner_command c)
{
    trial_say(t, "%s %s", c.pauses ? "pausing" : "resuming", m->address);
    *p = (struct host_pause){m->node->journal.taken + 1, m->run, c.pauses,
                             .until_ms = c.for_ms ? t->world->now_ms + c.for_ms : NEVER};
    machine_command(m, c);
}

static bool takes_commands(const struct trial *t, const struct machine *m)
{
    return m->node && m->frozen_until_ms <= t->world->now_ms;
}

static void request(struct trial *t, void *state)
{
    const struct trial_host *h = PICK(t, &t->hosts);
    struct machine *m = h->machine;
    struct owner_command c = {"ann",
                              .pauses = takes_commands(t, m) && !agent_of(h)->host.owner.pause.since_at};
    c.for_ms = c.pauses && !one_in(t, 4) ? rng_between(&t->rng, 100, 10 * SECOND_MS) : 0;
    c.moves = one_in(t, 4);
    if (t->calm)
        return;
    if (m->plan.owner.at_console || one_in(t, 6))
        m->plan.owner.at_console = !m->plan.owner.at_console;
    else if (takes_commands(t, m))
        command(t, &((struct pauses_state *)state)->of[h->index], m, c);
}

static void prepare(struct trial *t, void *state)
{
    (void)state;
    VEC_EACH (h, &t->hosts)
        (*h)->machine->agent.owner.move_after_ms = rng_between(&t->rng, 2, 20) * SECOND_MS;
}

/* A restarted agent may wait for its first sample, and one that has lost a run must first find it. */
static void check_processes(struct trial *t, const struct trial_host *h)
{
    const struct agent *a = agent_of(h);
    int64_t now_ms = t->world->now_ms;
    VEC_EACH (each, &h->machine->processes) {
        const struct process *p = *each;
        const struct hosted_run *r = map_get(&a->runs.by_name, p->name);
        const struct entry *lease = r ? ledger_find(&a->ledger, &r->record.run.ticket, LEASE_ACTIVE) : NULL;
        if (!lease || p->stopped || process_end_ms(p) <= now_ms || p->deadline_ms <= now_ms)
            continue;
        bool paused = process_is_paused(p, now_ms);
        if (a->host.owner.yields && !paused)
            trial_violation(t, "%s runs %s while it gives way to its owner", h->machine->address, p->job);
        if (!a->host.owner.yields && a->host.owner.sampled && paused && !lease->grant.schedule_entry.due_at)
            trial_violation(t, "%s left %s frozen", h->machine->address, p->job);
    }
}

static void after_step(struct trial *t, void *state, struct machine *m)
{
    const struct trial_host *h = m->node && m->self.role == ROLE_HOST ? trial_host_of(t, m) : NULL;
    if (!h)
        return;
    struct host_pause *p = &((struct pauses_state *)state)->of[h->index];
    if (p->transaction && !p->acknowledged && p->run == m->run && m->node->journal.stored >= p->transaction) {
        p->acknowledged = true;
        trial_count(t, "pauses");
    }
    /* A time rests on the wall clock across a reboot, so only a pause without one is certain. */
    bool paused = agent_of(h)->host.owner.pause.since_at;
    if (p->acknowledged && p->until_ms == NEVER && paused != p->pauses && !trial_lost(t, m, "pause"))
        trial_violation(t, "%s forgot that it was %s", m->address, p->pauses ? "paused" : "resumed");
    check_processes(t, h);
}

static void held(struct trial *t, void *state, struct trial_host *h, const struct entry *hold)
{
    (void)state;
    const struct owner_state *o = &agent_of(h)->host.owner;
    bool is_after_pause = !o->pause.since_at ||
                          (o->pause.until_at && o->pause.until_at <= hold->grant.starts_at + 2 * SECOND_MS);
    if (o->yields && !(hold->grant.starts_at && is_after_pause) && hold_asks_for_more(agent_of(h), hold))
        trial_violation(t, "%s granted %s while it gave way to its owner", h->machine->address,
                        hold->grant.lease.ticket.id);
}

/* The owners leave when the storm does. */
static void poll(struct trial *t, void *state)
{
    for (size_t i = 0; t->calm && i < t->hosts.n; i++) {
        const struct trial_host *h = t->hosts.items[i];
        h->machine->plan.owner.at_console = false;
        if (takes_commands(t, h->machine) && agent_of(h)->host.owner.pause.since_at)
            command(t, &((struct pauses_state *)state)->of[i], h->machine,
                    (struct owner_command){.by = "ann"});
    }
}

const struct workload pauses_workload = {
    sizeof(struct pauses_state), 2,           .prepare = prepare, .request = request, .poll = poll,
    .after_step = after_step,    .held = held};
