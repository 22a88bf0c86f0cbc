/* kube-scheduler looks for victims only where its own sums say that a node is full, and asks the extender
 * about those afterwards. Where only the quote is used up it finds none, so there the extender chooses and
 * evicts. In both cases the host says beforehand whether it would then grant the lease. */
#include "client/kube/budgets.h"
#include "client/kube/extender.h"
#include "common/daemon/shell/log.h"
#include "common/os/clock.h"
#include "common/os/tls.h"

/* Hosts that have not been asked by then are left out. */
#define SEARCH_MS (3 * SECOND_MS)
/* After its victims' grace period, for kube-scheduler's back-off. */
#define PROMISE_MS MINUTE_MS

struct search {
    struct extender *extender;
    struct known_pod *pod;
    struct map residents; /* A pod_list for each host: those with a lease there. */
    struct map promises;
    json_t *budgets;
    struct amounts over_quota; /* What must be given back before the user's quota allows the lease. */
    bool at_lease_quota;
    int64_t until_ms;
};

void preemption_free(struct preemption *p)
{
    VEC_FREE(&p->victims);
}

static void search_free(struct search *s)
{
    pod_list *list;
    for (size_t cursor = 0; (list = map_next(&s->residents, &cursor));)
        VEC_FREE(list);
    map_free_all(&s->residents);
    map_free_all(&s->promises);
    json_decref(s->budgets);
}

/* The order of eviction: the lowest priority first, and then the largest, so that few go. */
static int compare_victims(const void *left, const void *right)
{
    const struct pod *a = &(*(struct known_pod *const *)left)->pod,
                     *b = &(*(struct known_pod *const *)right)->pod;
    if (a->priority != b->priority)
        return COMPARE(a->priority, b->priority);
    EACH_RESOURCE (r)
        if (a->demand.amounts.of[r] != b->demand.amounts.of[r])
            return COMPARE(b->demand.amounts.of[r], a->demand.amounts.of[r]);
    return text_compare_natural(a->uid, b->uid);
}

static struct search search_of(struct extender *x, struct known_pod *pod)
{
    int64_t now_ms = clock_boot_ms();
    struct search s = {x, pod, .promises = known_promises(&x->state->pods, pod, now_ms),
                       .until_ms = now_ms + SEARCH_MS};
    struct known_pod *k;
    for (size_t cursor = 0; (k = map_next(&x->state->pods.by_uid, &cursor));) {
        if (!k->lease.id[0] || (k->pod.priority >= pod->pod.priority && !known_is_leaving(k)))
            continue;
        pod_list *list = map_get(&s.residents, k->lease.host);
        if (!list) {
            list = alloc_array(1, sizeof *list);
            map_put(&s.residents, k->lease.host, list);
        }
        VEC_PUSH(list, k);
    }
    return s;
}

static void note_allowance(struct search *s, const struct allowance *a)
{
    enum resource r = resource_named(a->resource);
    if (a->limited && r < RESOURCE_COUNT && s->pod->pod.demand.amounts.of[r])
        s->over_quota.of[r] =
            GREATER(s->over_quota.of[r], less_or_zero(a->held + s->pod->pod.demand.amounts.of[r], a->limit));
    s->at_lease_quota |= a->limited && text_equal(a->resource, "leases") && a->held >= a->limit;
}

static int read_limits(struct search *s, struct error *err)
{
    struct extender *x = s->extender;
    const struct identity *self = &session_tls(x->session)->self;
    struct query q = {.op = OP_USAGE};
    TEXT_COPY(q.site, x->config.site);
    SCOPED(reply_free) struct reply r = {0};
    if (extender_ask(x, q, &r, err) < 0 || !(s->budgets = apiserver_budgets(x->api, err)))
        return -1;
    VEC_EACH (row, &r.accounts)
        if (text_equal(row->who, identity_owner(self).text) || text_equal(row->who, self->site))
            for (size_t i = 0; i < row->n_allowances; i++)
                note_allowance(s, &row->allowances[i]);
    return 0;
}

static bool frees_quota(const struct search *s, const pod_list *going, const struct known_pod *but)
{
    struct amounts freed = {0};
    VEC_EACH (k, going)
        if (*k != but)
            freed = amounts_add(freed, (*k)->pod.demand.amounts);
    return amounts_cover(freed, s->over_quota) && (!s->at_lease_quota || going->n > (but != NULL));
}

static bool is_among(const json_t *victims, const struct known_pod *k)
{
    size_t i;
    const json_t *victim;
    json_array_foreach (victims, i, victim)
        if (text_equal(text_at(victim, "UID"), k->pod.uid))
            return true;
    return false;
}

/* Lists first the pods that go anyway, and returns their number. The rest may go, in the order of eviction.
 */
static size_t list_candidates(const struct search *s, pod_list *residents, const json_t *chosen,
                              pod_list *out)
{
    SCOPED_FREE json_int_t *spent = alloc_array(json_array_size(s->budgets), sizeof *spent);
    VEC_SORT(residents, compare_victims);
    VEC_EACH (k, residents) {
        if (is_among(chosen, *k) && !known_is_leaving(*k))
            budgets_spend(s->budgets, spent, (*k)->metadata);
        if (is_among(chosen, *k) || known_is_leaving(*k))
            VEC_PUSH(out, *k);
    }
    size_t n_certain = out->n;
    VEC_EACH (k, residents)
        if (s->pod->pod.may_preempt && !is_among(chosen, *k) && !known_is_leaving(*k) &&
            budgets_spend(s->budgets, spent, (*k)->metadata))
            VEC_PUSH(out, *k);
    return n_certain;
}

/* As kube-scheduler does, it takes all candidates away and then spares what it can, the most important first.
 * `chosen` is NULL, or kube-scheduler's own victims on the node, which are not repeated in `out`. */
static bool plan(const struct search *s, const char *node, const json_t *chosen, struct preemption *out)
{
    struct phrase host = host_of_node(&s->extender->config.pods, node);
    pod_list *residents = map_get(&s->residents, host.text);
    if (!residents || clock_boot_ms() >= s->until_ms)
        return false;
    struct demand d = s->pod->pod.demand;
    const struct amounts *promised = map_get(&s->promises, host.text);
    d.amounts = promised ? amounts_add(d.amounts, *promised) : d.amounts;
    SCOPED(vec_free) pod_list going = {0}, spared = {0};
    size_t n_certain = list_candidates(s, residents, chosen, &going);
    struct amounts room;
    if (!going.n || !frees_quota(s, &going, NULL) ||
        !extender_would_fit(s->extender, host.text, d, going.items, going.n, &room))
        return false;
    for (size_t i = going.n; i-- > n_certain;) {
        struct amounts rest = amounts_less(room, going.items[i]->pod.demand.amounts);
        if (amounts_cover(rest, d.amounts) && frees_quota(s, &going, going.items[i])) {
            room = rest;
            VEC_PUSH(&spared, going.items[i]);
            VEC_REMOVE(&going, i);
        }
    }
    /* A spared lease on stricter terms takes more than its amounts. */
    while (spared.n && !extender_would_fit(s->extender, host.text, d, going.items, going.n, &room)) {
        spared.n--;
        VEC_PUSH(&going, spared.items[spared.n]);
    }
    sort(going.items + n_certain, going.n - n_certain, sizeof(struct known_pod *), compare_victims);
    *out = (struct preemption){.node = node};
    for (size_t i = going.n; i-- > 0;) {
        out->grace_ms = GREATER(out->grace_ms, going.items[i]->pod.grace_ms);
        if (i >= n_certain)
            VEC_PUSH(&out->victims, going.items[i]);
    }
    return going.n > 0;
}

static bool is_milder(const struct preemption *a, const struct preemption *b)
{
    if (!a->victims.n || !b->victims.n)
        return a->victims.n < b->victims.n;
    int64_t top_a = a->victims.items[0]->pod.priority, top_b = b->victims.items[0]->pod.priority;
    return top_a != top_b ? top_a < top_b : a->victims.n < b->victims.n;
}

static bool has_lower(const struct search *s, const char *host, bool leaving)
{
    const pod_list *residents = host ? map_get(&s->residents, host) : NULL;
    for (size_t i = 0; residents && i < residents->n; i++)
        if (residents->items[i]->pod.priority < s->pod->pod.priority &&
            (!leaving || known_is_leaving(residents->items[i])))
            return true;
    return false;
}

int preempt_choose(struct extender *x, struct known_pod *k, const json_t *nodes, struct preemption *out,
                   struct error *err)
{
    SCOPED(search_free) struct search s = search_of(x, k);
    const char *promised = known_promised_host(k, clock_boot_ms());
    SCOPED(vec_free) VEC(const char *) order = {0};
    size_t i;
    const json_t *node;
    json_array_foreach (nodes, i, node) {
        struct phrase host = host_of_node(&x->config.pods, json_string_value(node));
        if (!has_lower(&s, host.text, false))
            continue;
        VEC_PUSH(&order, json_string_value(node));
        if (promised && text_equal(host.text, promised)) {
            order.items[order.n - 1] = order.items[0];
            order.items[0] = json_string_value(node);
        }
    }
    if (order.n && read_limits(&s, err) < 0)
        return -1;
    for (i = 0; i < order.n && (!out->node || out->victims.n); i++) {
        SCOPED(preemption_free) struct preemption other = {0};
        if (plan(&s, order.items[i], NULL, &other) && (!out->node || is_milder(&other, out))) {
            struct preemption worse = *out;
            *out = other;
            other = worse;
        }
    }
    return 0;
}

int preempt_carry_out(struct extender *x, struct known_pod *k, const struct preemption *p, struct error *err)
{
    TEXT_COPY(k->promised, host_of_node(&x->config.pods, p->node).text);
    k->promised_until_ms = clock_boot_ms() + p->grace_ms + PROMISE_MS;
    SCOPED_FREE char *why =
        alloc_printf("Preempted on node %s by pod %s, which has a higher priority and needs "
                     "the room that its lease holds",
                     p->node, k->pod.uid);
    VEC_EACH (victim, &p->victims) {
        if (apiserver_evict(x->api, known_name(*victim), err) < 0)
            return error_wrap(err, "cannot evict a pod of lower priority");
        (*victim)->evicted = true;
        apiserver_warn(x->api, known_name(*victim), "Preempted", why);
        log_line(LOG_LEVEL_INFO, "evicted pod %s from %s, for pod %s", (*victim)->pod.title.text, p->node,
                 k->pod.title.text);
    }
    return 0;
}

/* kube-scheduler takes a node's first victim for the one of the highest priority. */
static void add_victims(const struct search *s, json_t *chosen, const struct preemption *p)
{
    const struct known_pod *first =
        map_get(&s->extender->state->pods.by_uid, text_at(json_array_get(chosen, 0), "UID"));
    for (size_t i = 0; i < p->victims.n; i++) {
        const struct pod *victim = &p->victims.items[i]->pod;
        bool leads = i == 0 && first && victim->priority > first->pod.priority;
        json_array_insert_new(chosen, leads ? 0 : json_array_size(chosen),
                              json_pack("{s:s}", "UID", victim->uid));
    }
}

json_t *preempt_review(struct extender *x, struct known_pod *k, json_t *victims_by_node, struct error *err)
{
    SCOPED(search_free) struct search s = search_of(x, k);
    /* Room is on its way already. */
    if (has_lower(&s, known_promised_host(k, clock_boot_ms()), true))
        return json_object();
    SCOPED(reply_free) struct reply matched = {0};
    if (extender_match(x, k, &matched, err) < 0 || read_limits(&s, err) < 0)
        return NULL;
    SCOPED(map_free) struct map fitting = {0};
    VEC_EACH (place, &matched.places)
        map_put(&fitting, place->host, place);
    s.until_ms = clock_boot_ms() + SEARCH_MS;
    json_t *kept = json_object(), *victims;
    const char *node;
    json_object_foreach (victims_by_node, node, victims) {
        SCOPED(preemption_free) struct preemption more = {0};
        json_t *chosen = json_object_get(victims, "Pods");
        if (map_get(&fitting, host_of_node(&x->config.pods, node).text) || plan(&s, node, chosen, &more)) {
            add_victims(&s, chosen, &more);
            json_object_set(kept, node, victims);
        }
    }
    return kept;
}
