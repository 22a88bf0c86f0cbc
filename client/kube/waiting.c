/* kube-scheduler tries a refused pod again when pods or nodes change, and otherwise only after five minutes.
 * It cannot see a quote rise, and its try may come a moment before a lease is released. A change to the pod's
 * own annotations gives it another. */
#include "client/kube/extender.h"
#include "common/base/rng.h"
#include "common/os/clock.h"

enum { FIRST_CHECK_MS = 500 };

/* 0 for none. */
static uint64_t hash_hosts(const struct reply *matched)
{
    uint64_t sum = 0;
    VEC_EACH (place, &matched->places)
        sum += hash_text(0, place->host);
    return sum;
}

void waiting_add(struct known_pod *k, const struct reply *matched)
{
    k->waits = true;
    k->refused_with = hash_hosts(matched);
}

void waiting_check_soon(struct extender *x)
{
    x->state->check_gap_ms = FIRST_CHECK_MS;
    x->state->check_at_ms = LESSER(x->state->check_at_ms, clock_boot_ms() + FIRST_CHECK_MS);
}

/* Pods that ask for the same share one match. NULL on failure. */
static const uint64_t *hosts_for(struct extender *x, const struct known_pod *k, struct map *matches)
{
    const struct demand *d = &k->pod.demand;
    struct phrase key =
        phrase_of("%ju %ju %g %jd %jd %s", (uintmax_t)d->amounts.of[RESOURCE_CPU],
                  (uintmax_t)d->amounts.of[RESOURCE_MEMORY], d->availability, (intmax_t)d->duration_ms,
                  (intmax_t)k->pod.priority, known_promised_host(k, clock_boot_ms()) ? k->pod.uid : "");
    SCOPED(reply_free) struct reply r = {0};
    if (!map_get(matches, key.text) && extender_match(x, k, &r, &(struct error){""}) == 0)
        map_put(matches, key.text, alloc_copy(&(uint64_t){hash_hosts(&r)}, sizeof(uint64_t)));
    return map_get(matches, key.text);
}

void waiting_check(struct extender *x)
{
    struct extender_state *s = x->state;
    SCOPED(map_free_all) struct map matches = {0};
    int64_t until_ms = clock_boot_ms() + TURN_MS;
    struct known_pod *k;
    for (size_t cursor = 0; clock_boot_ms() < until_ms && (k = map_next(&s->pods.by_uid, &cursor));) {
        if (!k->waits || !known_is_pending(k))
            continue;
        const uint64_t *hosts = hosts_for(x, k, &matches);
        if (!hosts)
            break;
        if (!*hosts || *hosts == k->refused_with)
            continue;
        struct error err;
        if (apiserver_annotate(x->api, known_name(k), POD_RETRY,
                               phrase_of("%jd", (intmax_t)clock_wall_ms()).text, &err) < 0)
            extender_report("ask for another try for pod", k->pod.title.text, &err);
        else
            k->waits = false;
    }
    s->check_gap_ms = LESSER(GREATER(2 * s->check_gap_ms, FIRST_CHECK_MS), x->config.resync_ms);
    s->check_at_ms = clock_boot_ms() + s->check_gap_ms;
}
