#include "snschedd/core/jobs/recovery.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/model/indexes.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/jobs/tracker.h"
#include "snschedd/core/leases/lookup.h"
#include "snschedd/core/task/ask.h"

#define FIRST_PAUSE_MS SECOND_MS
#define LONGEST_PAUSE_MS (5 * MINUTE_MS)
#define ASKING_POLL_MS 50

enum { ASKING_MAX = 256 };

struct recovery {
    struct map accounted; /* The leases that hosts need not be asked about. */
    struct map lost_runs; /* The keys of runs whose records were damaged, and that no host has reported. */
    size_t asking;
    bool unanswered; /* In this pass, the host of some active lease has not answered. */
};

/* The context of a task that asks a host about one lease. */
struct inquiry {
    struct lease lease;
    bool answered;
};

static const char marker_key[] = "quarantine";
static const struct bytes unknown_command = {(const uint8_t *)"?", 1};

static struct ending damage(void)
{
    return ending_of(CAUSE_LOST, "its record at the scheduler was damaged");
}

struct job_entry *recovery_stand_in(struct scheduler *s, const struct run *run)
{
    struct job_record record = {
        .job = {.invocation = {&unknown_command, 1},
                .request = {.demand = {.amounts.of[RESOURCE_MEMORY] = MIB,
                                       .availability = 1,
                                       .duration_ms = s->settings.jobs_lease_ms},
                            .count = GREATER(run->ticket.count, 1),
                            .purpose = PURPOSE_OPEN_JOB},
                .first_index = run->source.first_index,
                .array = run->source.array,
                .submitted_wall_ms = run->started_wall_ms ? run->started_wall_ms : scheduler_wall_ms(s)},
        .closed = damage(),
        .closed_wall_ms = scheduler_wall_ms(s),
        .order = s->jobs->last_order + 1,
        .stand_in = true};
    TEXT_COPY(record.job.id, run->job);
    TEXT_COPY(record.job.owner, run->ticket.owner);
    struct error ignored;
    if (name_check(run->job, &ignored) < 0 ||
        identity_from_owner(run->ticket.owner, &record.user, &ignored) < 0 ||
        job_check(&record.job, &ignored) < 0)
        return NULL;
    node_log(s->node, LOG_LEVEL_ERROR,
             "job %s of %s has lost its record; what runs of it goes on, and no more starts", run->job,
             run->ticket.owner);
    struct job_entry *j = job_table_add(s, &record);
    j->accepted = j->restored = true;
    job_table_save(s, j);
    for (uint32_t i = 0; i < job_size(&record.job); i++)
        progress_judge(j, i);
    job_table_note_change(s, j, NULL);
    return j;
}

void recovery_check_steps(struct scheduler *s, struct job_entry *j)
{
    if (steps_are_missing(j) && j->n_runs && !j->record.closed.cause)
        job_table_close(s, j, damage(), false);
}

static void put_marker(struct scheduler *s, const char *key)
{
    journal_put(&s->node->journal, key, &(struct record){.quarantine = &(struct quarantine){0}});
}

/* A marker takes the place of the run's record, so that a restart does not forget that there was one. */
static void note_lost_run(struct scheduler *s, const char *key)
{
    struct map *lost = &s->jobs->recovery->lost_runs;
    if (strncmp(key, "run/", 4) != 0 || map_get(lost, key))
        return;
    map_put(lost, key, alloc_string(key));
    put_marker(s, key);
}

bool recovery_misses_run(const struct scheduler *s, const struct job_entry *j)
{
    if (!s->jobs->recovery)
        return false;
    struct store_key prefix;
    snprintf(prefix.text, sizeof prefix.text, "run/%s/%s/", j->record.job.owner, j->record.job.id);
    size_t cursor = 0;
    for (const char *key; (key = map_next(&s->jobs->recovery->lost_runs, &cursor));)
        if (strncmp(key, prefix.text, strlen(prefix.text)) == 0)
            return true;
    return false;
}

/* A job that never ran has left only its key, if that. */
static void note_lost_key(struct scheduler *s, const char *key)
{
    struct phrase plain = phrase_of("%s", key);
    text_make_plain(plain.text);
    node_log(s->node, LOG_LEVEL_ERROR, "the record %s is lost", plain.text);
    note_lost_run(s, key);
    const char *owner = strchr(key, '/'), *id = strrchr(key, '/');
    if (strncmp(key, "job/", 4) != 0 || owner == id)
        return;
    struct run named = {0};
    TEXT_COPY(named.ticket.owner, phrase_of("%.*s", (int)(id - owner - 1), owner + 1).text);
    TEXT_COPY(named.job, id + 1);
    if (!job_table_find(s, named.ticket.owner, named.job))
        recovery_stand_in(s, &named);
}

static struct phrase key_of(const struct ticket *t, const struct place *place)
{
    return phrase_of("%s/%s/%" PRIx64, place->site, place->host, hash_text(0, ticket_key("", t).text));
}

static void account_for(struct scheduler *s, const struct ticket *t, const struct place *place)
{
    map_put(&s->jobs->recovery->accounted, key_of(t, place).text, s);
}

static int by_round(const void *left, const void *right)
{
    const struct run *a = &(*(struct tracked_run *const *)left)->run,
                     *b = &(*(struct tracked_run *const *)right)->run;
    return a->round != b->round ? COMPARE(a->round, b->round) : COMPARE(a->rank, b->rank);
}

/* Returns whether the run has a place in its job. */
static bool take_over(struct scheduler *s, struct job_entry *j, struct run run)
{
    uint32_t index = job_position(&j->record.job, run.index);
    if (index >= job_size(&j->record.job))
        return false;
    struct job_task *e = &j->tasks[index];
    VEC_EACH (other, &e->runs) {
        /* A job that was submitted since the restart has runs of its own, and shares only its id with this
         * one. */
        if (!j->restored && (*other)->run.round != run.round)
            return false;
        if ((*other)->run.round == run.round && (*other)->run.rank == run.rank)
            return ticket_same_grant(&(*other)->run.ticket, &run.ticket);
    }
    node_log(s->node, LOG_LEVEL_WARNING, "took over a run of job %s of %s on %s/%s", run.job,
             run.ticket.owner, run.place.site, run.place.host);
    run.started_wall_ms = GREATER(scheduler_wall_ms(s) - run.age_ms, 0);
    run.files = (struct run_files){.output_stored = run.files.collected};
    /* If it has ended, the first poll will say so. One that is starting may still need its inputs. */
    run.state = LESSER(run.state, STAGE_RUNNING);
    struct tracked_run *r = job_table_add_run(j, &run);
    VEC_SORT(&e->runs, by_round);
    r->heard_ms = s->node->now_ms;
    r->ends_ms = s->node->now_ms + run.left_ms;
    r->stop = j->record.stopping ? j->record.closed.cause : CAUSE_NONE;
    job_table_save_run(s, r);
    struct map *lost = &s->jobs->recovery->lost_runs;
    free(map_get(lost, job_table_run_key(&run).text));
    map_remove(lost, job_table_run_key(&run).text);
    progress_judge(j, index);
    recovery_check_steps(s, j);
    job_table_note_change(s, j, r);
    tracker_start(s, r);
    return true;
}

static void hear_host(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct scheduler *s = t->scheduler;
    struct inquiry *inquiry = t->context;
    const struct lease *lease = &inquiry->lease;
    bool has_run = a && a->outcome == OUTCOME_DONE && a->jobs.n_runs;
    if (inquiry->answered || !a || (!has_run && lease->for_job && lease->state == LEASE_ACTIVE))
        return;
    inquiry->answered = true;
    account_for(s, &lease->ticket, &lease->place);
    if (!has_run)
        return;
    struct run run = a->jobs.runs[0];
    run.ticket = lease->ticket;
    run.place = lease->place;
    struct job_entry *j = job_table_find(s, run.ticket.owner, run.job);
    bool is_own = run.source.scheduler == job_table_own_source(s);
    if (!is_own && (run.source.scheduler || !j))
        return;
    /* A stand-in that was made from a key alone does not know how many tasks and ranks its job had. */
    if (j && is_own && j->record.stand_in && !j->n_runs) {
        job_table_forget(s, j);
        j = NULL;
    }
    j = j ? j : recovery_stand_in(s, &run);
    if ((!j || !take_over(s, j, run)) && is_own && run.state != STAGE_ENDED)
        task_ask_host(t, &run.place, (struct query){.op = OP_RELEASE, .ticket = &run.ticket}, 0);
}

static void asked_host(struct task *t)
{
    struct recovery *r = t->scheduler->jobs->recovery;
    const struct inquiry *inquiry = t->context;
    r->asking--;
    r->unanswered |= !inquiry->answered && inquiry->lease.state == LEASE_ACTIVE;
    task_destroy(t);
}

static void ask_host(struct scheduler *s, const struct lease *lease)
{
    struct identity user;
    struct error ignored;
    if (lease->state == LEASE_HELD ||
        map_get(&s->jobs->recovery->accounted, key_of(&lease->ticket, &lease->place).text) ||
        identity_from_owner(lease->ticket.owner, &user, &ignored) < 0 ||
        !access_at_home(&s->settings.access, &user, s->node->settings.self.site))
        return;
    s->jobs->recovery->asking++;
    struct task *t = task_create(s, &user);
    t->context = alloc_copy(&(struct inquiry){.lease = *lease}, sizeof(struct inquiry));
    /* Asked about a run that is marked as running, a host only reports, and starts nothing. */
    struct run run = {.ticket = lease->ticket, .place = lease->place, .state = STAGE_RUNNING};
    TEXT_COPY(run.job, lease->ticket.id);
    task_round(t, hear_host, asked_host);
    if (!lease->silent)
        task_ask_host(t, &lease->place,
                      (struct query){.op = OP_TEND, .ticket = &lease->ticket, .tend.run = &run}, 0);
    task_wait(t);
}

/* While some host is out of reach, a job waits until any lease that it had there must have ended. Returns
 * whether any still waits. */
static bool resume_jobs(struct scheduler *s, bool all)
{
    bool any_waits = false;
    VEC_EACH (each, &s->jobs->all) {
        struct job_entry *j = *each;
        int64_t term_ms = j->record.job.request.demand.duration_ms + STOP_GRACE_MS;
        if (j->paused && (all || s->node->now_ms - s->node->started_ms > term_ms)) {
            /* A run that no host has told of may have done its work all the same. */
            if (recovery_misses_run(s, j))
                job_table_close(s, j, damage(), false);
            job_table_queue_all(s, j);
        }
        any_waits |= j->paused;
    }
    return any_waits;
}

static void survey(struct task *t);

static void conclude(struct task *t)
{
    struct scheduler *s = t->scheduler;
    bool whole = !t->lookup->unsure && !s->jobs->recovery->unanswered;
    int64_t spent_ms = s->node->now_ms - s->node->started_ms;
    if (resume_jobs(s, whole) || (!whole && spent_ms < s->settings.forget_after_ms)) {
        task_pause(t, LESSER(GREATER(spent_ms / 8, FIRST_PAUSE_MS), LONGEST_PAUSE_MS), survey);
        return;
    }
    node_log(s->node, LOG_LEVEL_INFO, "has asked %s for the runs that it may have forgotten",
             whole ? "every host" : "every host that it could reach");
    journal_erase(&s->node->journal, marker_key);
    size_t cursor = 0;
    for (const char *key; (key = map_next(&s->jobs->recovery->lost_runs, &cursor));)
        journal_erase(&s->node->journal, key);
    recovery_destroy(s->jobs->recovery);
    s->jobs->recovery = NULL;
    task_destroy(t);
}

static void ask_hosts(struct task *t)
{
    const struct recovery *r = t->scheduler->jobs->recovery;
    while (t->lookup->found.n && r->asking < ASKING_MAX)
        ask_host(t->scheduler, &t->lookup->found.items[--t->lookup->found.n]);
    if (r->asking)
        task_pause(t, ASKING_POLL_MS, ask_hosts);
    else
        conclude(t);
}

static void survey(struct task *t)
{
    t->scheduler->jobs->recovery->unanswered = false;
    lookup_id(t, ask_hosts);
}

bool recovery_is_due(const struct boot *boot)
{
    VEC_EACH (item, &boot->saved->records)
        if (item->record.quarantine)
            return true;
    return boot->damage;
}

void recovery_start(struct scheduler *s, const struct boot *boot)
{
    s->jobs->recovery = alloc_array(1, sizeof(struct recovery));
    if (boot->damage)
        node_log(s->node, LOG_LEVEL_ERROR, "%s; going on with its %zu sound records", boot->damage,
                 boot->saved->records.n);
    put_marker(s, marker_key);
    VEC_EACH (item, &boot->saved->records)
        if (item->record.quarantine)
            note_lost_run(s, item->key);
    VEC_EACH (key, &boot->saved->lost_keys)
        note_lost_key(s, *key);
    VEC_EACH (j, &s->jobs->all)
        for (uint32_t i = 0; i < job_size(&(*j)->record.job); i++)
            VEC_EACH (r, &(*j)->tasks[i].runs)
                account_for(s, &(*r)->run.ticket, &(*r)->run.place);
    const struct identity *self = &s->node->settings.self;
    struct identity viewer = identity_of(ROLE_VIEWER, self->site, self->name);
    task_pause(task_create(s, &viewer), FIRST_PAUSE_MS, survey);
}

void recovery_destroy(struct recovery *r)
{
    if (!r)
        return;
    map_free(&r->accounted);
    map_free_all(&r->lost_runs);
    free(r);
}
