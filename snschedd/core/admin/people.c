#include "snschedd/core/admin/people.h"

#include "snschedd/core/admin/activity.h"
#include "snschedd/core/jobs/jobs.h"
#include "snschedd/core/leases/lookup.h"
#include "snschedd/core/services/services.h"
#include "snschedd/core/task/ask.h"

#define FIRST_PAUSE_MS SECOND_MS
#define LONGEST_PAUSE_MS (5 * MINUTE_MS)
/* A lease that was being granted at the revocation shows on its hosts within this time. */
#define SETTLED_MS (2 * HOLD_MS)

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
        if (p->releasing && lease->state == LEASE_ACTIVE) {
            task_ask_host(t, &lease->place, (struct query){.op = OP_RELEASE, .ticket = &lease->ticket}, 0);
            any = true;
        }
    }
    if (p->releasing && (any || spent_ms < (t->lookup->unsure ? s->settings.forget_after_ms : SETTLED_MS))) {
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

static void end_work(struct scheduler *s, struct person *p, const struct identity *user)
{
    struct phrase why = phrase_of("%s was revoked", p->owner);
    size_t services = services_delete_all(s, p->owner, why.text),
           jobs = jobs_cancel_all(s, p->owner, why.text);
    struct act act = {.user = *user, .action = "revoked", .outcome = "done"};
    TEXT_COPY(act.subject, p->owner);
    TEXT_COPY(act.detail, phrase_of("ended %zu job%s and %zu service%s, and is releasing their leases", jobs,
                                    plural(jobs), services, plural(services))
                              .text);
    node_log(s->node, LOG_LEVEL_WARNING, "%s: %s", why.text, act.detail);
    activity_add(s, act);
    if (!p->releasing)
        release_leases(s, user);
    p->releasing = true;
}

static void take_revocation(struct scheduler *s, const char *owner, const struct revocation *r,
                            bool only_notes)
{
    struct identity user;
    struct error ignored;
    if (identity_from_owner(owner, &user, &ignored) < 0 ||
        !access_at_home(&s->settings.access, &user, s->node->settings.self.site))
        return;
    struct person *p = person_named(s, owner);
    uint64_t *last_s = r->certificate ? &p->revoked_s : &p->tokens_revoked_s;
    if (r->at_s <= *last_s)
        return;
    *last_s = r->at_s;
    if (r->certificate)
        p->certificate = 0;
    /* Someone who has lost only their tokens, and uses a certificate, is still let in. */
    if (!p->certificate && !only_notes)
        end_work(s, p, &user);
    save(s, p);
}

static void take_revocations(struct scheduler *s, bool only_notes)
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
            take_revocation(s, r->owner[0] ? r->owner : holder->owner, r, only_notes);
    }
}

void people_revoke(struct scheduler *s)
{
    take_revocations(s, false);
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
    take_revocations(s, !boot->saved->records.n);
}

void people_note_link(struct scheduler *s, const struct link *link)
{
    struct phrase owner = identity_owner(&link->peer);
    struct person *p = link->certificate ? person_named(s, owner.text) : map_get(&s->people, owner.text);
    if (!p || (!p->releasing && (!link->certificate || link->certificate == p->certificate)))
        return;
    p->releasing = false; /* They have been let in again, and new leases are theirs to keep. */
    if (link->certificate)
        p->certificate = link->certificate;
    save(s, p);
}

uint64_t scheduler_revoked_s(const struct node *n, const struct identity *who)
{
    const struct person *p = map_get(&((const struct scheduler *)n->core)->people, identity_owner(who).text);
    return p ? p->revoked_s : 0;
}
