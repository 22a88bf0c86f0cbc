#include "common/method/queue/order.h"

#include <math.h>

#include "common/base/bucket.h"

/* A job is overdue once it has waited for as long as it asks to run, and this much more. */
#define OVERDUE_MS (15 * MINUTE_MS)
#define LONG_WAIT_MS DAY_MS
/* Waiting puts only so many of a user's jobs first, or a long backlog would override the shares. */
#define OUT_OF_TURN_GAP_MS (6 * HOUR_MS)
/* The times of short tasks differ by this much in core time for no reason of their users. */
#define NOISE_CORE_MS (5 * SECOND_MS)
#define REFRESH_MS (10 * SECOND_MS)

/* So many jobs may overtake a first that does not fit, if each is this short, and this small a part of its
 * wait. */
#define OVERTAKER_MS HOUR_MS
enum { OVERTAKERS_MAX = 32, WAIT_PER_OVERTAKER = 4 };

enum { OUT_OF_TURN_BURST = 16, WOKEN_MAX = 16 };

/* The agendas here are heaps, with a key in place of a time. A lower tier comes first. Between the first and
 * the last, a tier is the binary logarithm of a length, so that shares decide between jobs of about one
 * length. */
enum { TIER_LONG_WAIT = 0, TIER_IN_TURN = 127, TIER_BITS = 7, NUMBER_BITS = 35, STANDING_BITS = 56 };

struct order_site {
    struct share_account *account;
    struct agenda users[ORDER_ROLE_COUNT];
    size_t n_users;
};

struct order_user {
    struct share_account *account;
    struct order_site *site;
    struct agenda classes[ORDER_ROLE_COUNT];
    struct appointment places[ORDER_ROLE_COUNT];
    size_t n_classes;
    uint64_t arrival;
    struct bucket out_of_turn;
};

#define OWNER_OF(appointment, type, member) ((type *)((char *)(appointment)-offsetof(type, member)))

static struct order_job *top_job(const struct order_class *c)
{
    return OWNER_OF(c->jobs.heap.items->appointment, struct order_job, place);
}

static struct order_class *top_class(const struct order_user *u, enum order_role role)
{
    return OWNER_OF(u->classes[role].heap.items->appointment - role, struct order_class, places);
}

static int64_t low_bits(int64_t value, int bits)
{
    return value & ((INT64_C(1) << bits) - 1);
}

static int64_t job_key(const struct order_job *job, int64_t tier)
{
    return (((int64_t)PRIORITY_MAX - job->priority) << TIER_BITS | tier) << NUMBER_BITS |
           low_bits((int64_t)job->number, NUMBER_BITS);
}

/* An unchanged key keeps its place among its equals. */
static void set_key(struct agenda *a, struct appointment *which, int64_t key)
{
    if (!which->place || a->heap.items[which->place - 1].at_ms != key)
        agenda_set(a, which, key);
}

static int64_t length_tier(const struct order_class *c)
{
    return 1 + ilogb((double)GREATER(c->length_ms / SECOND_MS, 1));
}

static int64_t overdue_ms(const struct order_class *c)
{
    return top_job(c)->since_ms + LESSER(OVERDUE_MS + c->length_ms, LONG_WAIT_MS);
}

static int64_t class_tier(const struct order_class *c, enum order_role role, int64_t now_ms)
{
    if (role == ORDER_FIRST && now_ms >= top_job(c)->since_ms + LONG_WAIT_MS)
        return TIER_LONG_WAIT;
    return role == ORDER_BACKFILL || now_ms >= overdue_ms(c) ? length_tier(c) : TIER_IN_TURN;
}

static int64_t user_key(const struct queue_order *o, const struct order_user *u, enum order_role role,
                        int64_t now_ms)
{
    const struct order_class *c = top_class(u, role);
    int64_t tier = class_tier(c, role, now_ms);
    if (role == ORDER_FIRST &&
        now_ms < bucket_ready_at(&u->out_of_turn, OUT_OF_TURN_GAP_MS, OUT_OF_TURN_BURST))
        tier = TIER_IN_TURN;
    if (tier == TIER_LONG_WAIT)
        return top_job(c)->since_ms + (INT64_C(1) << (STANDING_BITS - 1));
    double standing = share_standing(u->account, now_ms);
    /* Users who are level within half a task take strict turns. */
    if (text_equal(o->last_ended, u->account->who))
        standing += fmax(o->last_core_ms / 2, o->has_shares ? 0 : NOISE_CORE_MS) / u->account->share;
    return tier << STANDING_BITS | (int64_t)fmin(standing, ldexp(1, STANDING_BITS - 1));
}

static void place_user(struct queue_order *o, struct order_user *u, int64_t now_ms)
{
    for (enum order_role role = 0; u && role < ORDER_ROLE_COUNT; role++) {
        if (u->classes[role].heap.n)
            set_key(&u->site->users[role], &u->places[role], user_key(o, u, role, now_ms));
        else
            agenda_cancel(&u->site->users[role], &u->places[role]);
    }
}

/* Call it after any change to the class. */
static void place_class(struct queue_order *o, struct order_class *c, int64_t now_ms)
{
    bool waits = c->jobs.heap.n && now_ms >= c->aside_until_ms;
    for (enum order_role role = 0; role < ORDER_ROLE_COUNT; role++) {
        if (waits && (role == ORDER_FIRST || now_ms >= c->refused_until_ms))
            set_key(&c->user->classes[role], &c->places[role],
                    job_key(top_job(c), class_tier(c, role, now_ms)));
        else
            agenda_cancel(&c->user->classes[role], &c->places[role]);
    }
    const int64_t changes_ms[] = {c->refused_until_ms, c->aside_until_ms, waits ? overdue_ms(c) : NEVER,
                                  waits ? top_job(c)->since_ms + LONG_WAIT_MS : NEVER};
    int64_t next_ms = NEVER;
    for (size_t i = 0; i < LENGTH(changes_ms); i++)
        if (changes_ms[i] > now_ms)
            next_ms = LESSER(next_ms, changes_ms[i]);
    set_key(&o->timers, &c->timer, next_ms);
    place_user(o, c->user, now_ms);
}

static struct order_site *site_for(struct queue_order *o, struct share_account *account)
{
    VEC_EACH (site, &o->sites)
        if ((*site)->account == account)
            return *site;
    VEC_PUSH(&o->sites, alloc_copy(&(struct order_site){.account = account}, sizeof(struct order_site)));
    return o->sites.items[o->sites.n - 1];
}

void order_open(struct queue_order *o, struct order_class *c, const char *owner, int64_t now_ms)
{
    struct order_user *u = map_get(&o->users, owner);
    if (!u) {
        map_put(&o->users, owner, u = alloc_array(1, sizeof *u));
        u->account = shares_account(&o->shares, owner, now_ms);
        u->site = site_for(o, u->account->site);
        u->site->n_users++;
        u->arrival = ++o->arrivals;
    }
    u->n_classes++;
    c->user = u;
}

static void drop_user(struct queue_order *o, struct order_user *u)
{
    struct order_site *site = u->site;
    map_remove(&o->users, u->account->who);
    for (enum order_role role = 0; role < ORDER_ROLE_COUNT; role++)
        agenda_free(&u->classes[role]);
    free(u);
    if (--site->n_users)
        return;
    size_t at = 0;
    while (o->sites.items[at] != site)
        at++;
    VEC_REMOVE(&o->sites, at);
    for (enum order_role role = 0; role < ORDER_ROLE_COUNT; role++)
        agenda_free(&site->users[role]);
    free(site);
}

void order_close(struct queue_order *o, struct order_class *c)
{
    if (c->wakes)
        VEC_DROP(&o->refused, c);
    if (o->blocked == c)
        o->blocked = NULL;
    agenda_cancel(&o->timers, &c->timer);
    agenda_free(&c->jobs);
    if (!--c->user->n_classes)
        drop_user(o, c->user);
}

void order_add(struct queue_order *o, struct order_class *c, struct order_job *job, int64_t now_ms)
{
    job->class = c;
    agenda_set(&c->jobs, &job->place, job_key(job, 0));
    place_class(o, c, now_ms);
}

void order_remove(struct queue_order *o, struct order_job *job, int64_t now_ms)
{
    struct order_class *c = job->class;
    if (!c)
        return;
    job->class = NULL;
    agenda_cancel(&c->jobs, &job->place);
    place_class(o, c, now_ms);
}

static bool site_goes_before(const struct order_site *a, const struct order_site *b, enum order_role role,
                             int64_t now_ms)
{
    int64_t ours = agenda_next_ms(&a->users[role]), theirs = agenda_next_ms(&b->users[role]);
    if (ours >> STANDING_BITS != theirs >> STANDING_BITS || ours >> STANDING_BITS == TIER_LONG_WAIT)
        return ours < theirs;
    return share_standing(a->account, now_ms) < share_standing(b->account, now_ms);
}

static struct order_choice best(const struct queue_order *o, enum order_role role, int64_t now_ms)
{
    const struct order_site *site = NULL;
    VEC_EACH (each, &o->sites)
        if ((*each)->users[role].heap.n && (!site || site_goes_before(*each, site, role, now_ms)))
            site = *each;
    if (!site)
        return (struct order_choice){.role = role};
    const struct agenda_entry *top = site->users[role].heap.items;
    struct order_class *c = top_class(OWNER_OF(top->appointment - role, struct order_user, places), role);
    return (struct order_choice){top_job(c), c, role,
                                 role == ORDER_FIRST && top->at_ms >> STANDING_BITS != TIER_IN_TURN, false};
}

/* As their tasks end, the users behind a blocked job come to hold less, and would take its place. Then the
 * room that was kept for it would go to them. So it gives way only to a newcomer, to a job that is no
 * smaller, or to one that has waited long. */
static struct order_choice first(const struct queue_order *o, int64_t now_ms)
{
    struct order_choice choice = best(o, ORDER_FIRST, now_ms);
    const struct order_class *blocked = o->blocked;
    if (!blocked || !choice.job || choice.class->user == blocked->user || choice.out_of_turn ||
        choice.class->cores >= blocked->cores || choice.class->user->arrival > o->blocked_after ||
        !blocked->jobs.heap.n)
        return choice;
    struct order_class *own = top_class(blocked->user, ORDER_FIRST);
    return (struct order_choice){top_job(own), own, ORDER_FIRST, false, false};
}

static void catch_up(struct queue_order *o, int64_t now_ms)
{
    for (struct appointment *due; (due = agenda_take(&o->timers, now_ms));)
        place_class(o, OWNER_OF(due, struct order_class, timer), now_ms);
    if (now_ms - o->refreshed_ms < REFRESH_MS)
        return;
    o->refreshed_ms = now_ms;
    size_t cursor = 0;
    for (struct order_user *u; (u = map_next(&o->users, &cursor));)
        place_user(o, u, now_ms);
}

/* Minutes more are little to a job that has waited for hours, and hours are much to one that takes minutes.
 */
static bool may_overtake(const struct queue_order *o, const struct order_choice *next, int64_t now_ms)
{
    const struct order_class *blocked = o->blocked, *c = next->class;
    if (!c || !blocked->jobs.heap.n || o->overtakers >= OVERTAKERS_MAX)
        return false;
    const struct order_job *first = top_job(blocked);
    return !c->open_ended && c->cores < blocked->cores &&
           c->length_ms <= LESSER(OVERTAKER_MS, (now_ms - first->since_ms) / WAIT_PER_OVERTAKER) &&
           (c->user != blocked->user || next->job->priority >= first->priority);
}

struct order_choice order_next(struct queue_order *o, int64_t now_ms)
{
    catch_up(o, now_ms);
    struct order_choice choice = first(o, now_ms);
    if (!o->blocked)
        return choice;
    struct order_choice next = best(o, ORDER_BACKFILL, now_ms);
    next.overtakes = may_overtake(o, &next, now_ms);
    /* A class that is open but empty has its last job being tried. */
    bool waits =
        !o->blocked->jobs.heap.n || (choice.class == o->blocked && now_ms < o->blocked->refused_until_ms);
    return waits || next.overtakes ? next : choice;
}

int64_t order_due_ms(const struct queue_order *o)
{
    return agenda_next_ms(&o->timers);
}

void order_started(struct queue_order *o, const struct order_choice *choice, int64_t now_ms)
{
    if (o->blocked == choice->class)
        o->blocked = NULL;
    o->overtakers = choice->role == ORDER_FIRST ? 0 : o->overtakers + choice->overtakes;
    if (choice->out_of_turn)
        bucket_take(&choice->class->user->out_of_turn, now_ms, OUT_OF_TURN_GAP_MS, OUT_OF_TURN_BURST);
    place_user(o, choice->class->user, now_ms);
}

/* The rest wait for their time, so that a wake has a bounded cost. */
static void list_for_wake(struct queue_order *o, struct order_class *c)
{
    if (c->wakes || o->refused.n >= WOKEN_MAX)
        return;
    c->wakes = true;
    VEC_PUSH(&o->refused, c);
}

void order_refused(struct queue_order *o, const struct order_choice *choice, int64_t until_ms, int64_t now_ms)
{
    struct order_class *c = choice->class;
    if (choice->role == ORDER_FIRST && o->blocked != c) {
        o->blocked = c;
        o->blocked_after = o->arrivals;
    }
    list_for_wake(o, c);
    c->refused_until_ms = until_ms;
    c->aside_until_ms = 0;
    place_class(o, c, now_ms);
}

void order_set_aside(struct queue_order *o, struct order_class *c, int64_t until_ms, int64_t now_ms)
{
    if (o->blocked == c)
        o->blocked = NULL;
    list_for_wake(o, c);
    c->aside_until_ms = until_ms;
    place_class(o, c, now_ms);
}

void order_retry(struct queue_order *o, struct order_class *c, int64_t now_ms)
{
    c->refused_until_ms = c->aside_until_ms = 0;
    place_class(o, c, now_ms);
}

void order_wake(struct queue_order *o, int64_t now_ms)
{
    if (o->blocked)
        order_retry(o, o->blocked, now_ms);
    VEC_EACH (c, &o->refused) {
        (*c)->wakes = false;
        order_retry(o, *c, now_ms);
    }
    o->refused.n = 0;
}

void order_hold(struct queue_order *o, const char *owner, double cores, int64_t now_ms)
{
    share_hold(shares_account(&o->shares, owner, now_ms), cores, now_ms);
    place_user(o, map_get(&o->users, owner), now_ms);
}

void order_ended(struct queue_order *o, const char *owner, double core_ms, int64_t now_ms)
{
    struct order_user *before = map_get(&o->users, o->last_ended);
    TEXT_COPY(o->last_ended, owner);
    o->last_core_ms = core_ms;
    place_user(o, before, now_ms);
    place_user(o, map_get(&o->users, owner), now_ms);
}

struct listed {
    struct order_job *job;
    int64_t major, minor;
};

static int by_keys(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    if (a->major != b->major)
        return COMPARE(a->major, b->major);
    return a->minor != b->minor ? COMPARE(a->minor, b->minor) : COMPARE(a->job->number, b->job->number);
}

struct order_job **order_list(struct queue_order *o, int64_t now_ms, size_t *n)
{
    catch_up(o, now_ms);
    const struct order_job *head = first(o, now_ms).job;
    SCOPED(vec_free) VEC(struct listed) all = {0};
    size_t cursor = 0;
    for (const struct order_user *u; (u = map_next(&o->users, &cursor));) {
        size_t from = all.n;
        VEC_EACH (class, &u->classes[ORDER_FIRST].heap)
            VEC_EACH (job, &OWNER_OF(class->appointment, struct order_class, places)->jobs.heap)
                VEC_PUSH(&all,
                         (struct listed){OWNER_OF(job->appointment, struct order_job, place), job->at_ms, 0});
        if (all.n == from)
            continue;
        sort(all.items + from, all.n - from, sizeof *all.items, by_keys);
        int64_t key = user_key(o, u, ORDER_FIRST, now_ms);
        for (size_t i = from; i < all.n; i++)
            all.items[i] =
                (struct listed){all.items[i].job, all.items[i].job == head ? -1 : (int64_t)(i - from), key};
    }
    VEC_SORT(&all, by_keys);
    struct order_job **jobs = alloc_array(all.n, sizeof(struct order_job *));
    for (*n = 0; *n < all.n; ++*n)
        jobs[*n] = all.items[*n].job;
    return jobs;
}

void order_free(struct queue_order *o)
{
    shares_free(&o->shares);
    map_free(&o->users);
    VEC_FREE(&o->sites);
    VEC_FREE(&o->refused);
    agenda_free(&o->timers);
}
