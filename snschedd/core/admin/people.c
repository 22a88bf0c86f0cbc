#include "snschedd/core/admin/people.h"

#include "snschedd/core/admin/activity.h"
#include "snschedd/core/jobs/jobs.h"
#include "snschedd/core/jobs/recovery.h"
#include "snschedd/core/leases/lease.h"
#include "snschedd/core/leases/lookup.h"
#include "snschedd/core/services/services.h"
#include "snschedd/core/task/ask.h"

#define FIRST_PAUSE_MS SECOND_MS
#define LONGEST_PAUSE_MS (5 * MINUTE_MS)
/* A lease that was being granted at the revocation shows on its hosts within this time. */
#define SETTLED_MS (2 * HOLD_MS)

/* What the scheduler knew before it read the revocations. */
enum memory { MEMORY_WHOLE, MEMORY_PARTLY_LOST, MEMORY_NONE };

static struct person *person_named(struct scheduler *s, const char *owner)
{
    struct person *p = map_get(&s->people, owner);
    if (!p) {
        map_put(&s->people, owner, p = alloc_array(1, sizeof *p));
        TEXT_COPY(p->owner, owner);
    }
    return p;
}

static void save(struct scheduler *s, const struct person *p)
{
    journal_put(&s->node->journal, phrase_of("person/%s", p->owner).text, &(struct record){.person = p});
}

static void look(struct task *t);

static void rest(struct task *t)
{
    int64_t spent_ms = t->scheduler->node->now_ms - t->started_ms;
    task_pause(t, LESSER(GREATER(spent_ms / 4, FIRST_PAUSE_MS), LONGEST_PAUSE_MS), look);
}

/* No scheduler knows a user's leases, so it looks for them until it has seen every site without one. */
static void release_found(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct person *p = person_named(s, t->ticket.owner);
    int64_t spent_ms = s->node->now_ms - t->started_ms;
    bool any = false;
    task_round(t, NULL, rest);
    VEC_EACH (lease, &t->lookup->found) {
        if (lease->state == LEASE_ACTIVE && lease_granted_wall_ms(&lease->ticket) < p->until_wall_ms) {
            task_ask_host(t, &lease->place, (struct query){.op = OP_RELEASE, .ticket = &lease->ticket}, 0);
            any = true;
        }
    }
    if (any || spent_ms < (t->lookup->unsure ? s->settings.forget_after_ms : SETTLED_MS)) {
        task_wait(t);
        return;
    }
    p->releasing = false;
    save(s, p);
    task_destroy(t);
}

static void look(struct task *t)
{
    lookup_id(t, release_found);
}

static void release_leases(struct scheduler *s, const struct identity *user)
{
    struct task *t = task_create(s, user);
    TEXT_COPY(t->ticket.owner, identity_owner(user).text);
    rest(t); /* Jobs that are being stopped give their leases back themselves. */
}

static void end_work(struct scheduler *s, struct person *p, const struct identity *user,
                     int64_t until_wall_ms)
{
    struct phrase why = phrase_of("%s was revoked", p->owner);
    size_t services = services_delete_all(s, p->owner, until_wall_ms, why.text),
           jobs = jobs_cancel_all(s, p->owner, until_wall_ms, why.text);
    struct act act = {.user = *user, .action = "revoked", .outcome = "done"};
    TEXT_COPY(act.subject, p->owner);
    TEXT_COPY(act.detail, phrase_of("ended %zu job%s and %zu service%s, and is releasing their leases%s",
                                    jobs, plural(jobs), services, plural(services),
                                    until_wall_ms == NEVER ? "" : "; later work stays")
                              .text);
    node_log(s->node, LOG_LEVEL_WARNING, "%s: %s", why.text, act.detail);
    activity_add(s, act);
    if (!p->releasing)
        release_leases(s, user);
    p->releasing = true;
    p->until_wall_ms = LESSER(until_wall_ms, scheduler_wall_ms(s) + SETTLED_MS);
}

/* A scheduler may hear of a revocation long after the person was let in again, and their work since then is
 * theirs to keep. One that has lost records cannot tell whether it acted on it before. */
static int64_t end_of_revoked_work(const struct revocation *r, enum memory memory)
{
    if (r->readmitted_wall_ms)
        return r->readmitted_wall_ms;
    return memory == MEMORY_WHOLE ? NEVER : (int64_t)LESSER(r->at_s, INT64_MAX / SECOND_MS) * SECOND_MS;
}

static void readmit(struct scheduler *s, struct person *p, int64_t wall_ms)
{
    if (!p->releasing || wall_ms >= p->until_wall_ms)
        return;
    p->until_wall_ms = wall_ms;
    save(s, p);
}

static void take_revocation(struct scheduler *s, const char *owner, const struct revocation *r,
                            enum memory memory)
{
    struct identity user;
    struct error ignored;
    if (identity_from_owner(owner, &user, &ignored) < 0 ||
        !access_at_home(&s->settings.access, &user, s->node->settings.self.site))
        return;
    struct person *p = person_named(s, owner);
    uint64_t *last_s = r->certificate ? &p->revoked_s : &p->tokens_revoked_s;
    if (r->at_s == *last_s && r->readmitted_wall_ms)
        readmit(s, p, r->readmitted_wall_ms);
    if (r->at_s <= *last_s)
        return;
    *last_s = r->at_s;
    if (r->certificate)
        p->certificate = 0;
    /* Someone who has lost only their tokens, and uses a certificate, is still let in. */
    if (!p->certificate && memory != MEMORY_NONE)
        end_work(s, p, &user, end_of_revoked_work(r, memory));
    save(s, p);
}

static void take_revocations(struct scheduler *s, enum memory memory)
{
    SCOPED(idmap_free) struct idmap holders = {0};
    size_t cursor = 0;
    for (struct person *p; (p = map_next(&s->people, &cursor));)
        if (p->certificate)
            idmap_put(&holders, p->certificate, p);
    for (size_t i = 0; i < s->settings.n_revocations; i++) {
        const struct revocation *r = &s->settings.revocations[i];
        const struct person *holder = idmap_get(&holders, r->certificate);
        if (r->owner[0] || holder)
            take_revocation(s, r->owner[0] ? r->owner : holder->owner, r, memory);
    }
}

void people_revoke(struct scheduler *s)
{
    take_revocations(s, MEMORY_WHOLE);
}

void people_restore(struct scheduler *s, const struct boot *boot)
{
    VEC_EACH (item, &boot->saved->records) {
        const struct person *p = item->record.person;
        struct identity user;
        struct error ignored;
        if (!p || identity_from_owner(p->owner, &user, &ignored) < 0)
            continue;
        *person_named(s, p->owner) = *p;
        if (p->releasing)
            release_leases(s, &user);
    }
    /* To a new scheduler every revocation is news, however old. It has served nobody, so it ends nothing. */
    take_revocations(s, !boot->saved->records.n ? MEMORY_NONE
                        : recovery_is_due(boot) ? MEMORY_PARTLY_LOST
                                                : MEMORY_WHOLE);
}

void people_note_link(struct scheduler *s, const struct link *link)
{
    struct phrase owner = identity_owner(&link->peer);
    struct person *p = link->certificate ? person_named(s, owner.text) : map_get(&s->people, owner.text);
    if (!p)
        return;
    readmit(s, p, scheduler_wall_ms(s));
    if (link->certificate && link->certificate != p->certificate) {
        p->certificate = link->certificate;
        save(s, p);
    }
}

uint64_t scheduler_revoked_s(const struct node *n, const struct identity *who)
{
    const struct person *p = map_get(&((const struct scheduler *)n->core)->people, identity_owner(who).text);
    return p ? p->revoked_s : 0;
}
