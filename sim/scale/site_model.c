#include "sim/scale/site_model.h"

#include "common/model/ceiling.h"
#include "sim/backtest/traffic.h"

static size_t facets_of(const struct site_model *o)
{
    return o->announce_mode->apart ? POPULATION_RESOURCES : 1;
}

static struct amounts ceiling_now(const struct site_host *h)
{
    return ceiling_of(h->size, amounts_less(h->free, h->held), h->held);
}

static void describe(const struct site_model *o, const struct site_host *h, size_t facet,
                     struct grouping_host *host, struct member *member)
{
    population_host_hists(o->people, &h->population_host, o->loaded_ms, host->hists);
    host->group = h->groups[facet];
    member->ceiling = ceiling_now(h);
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        bool left_out = o->announce_mode->apart && r != facet;
        host->hists[r] = left_out ? (struct hist){0} : hist_less(&host->hists[r], r, h->held.of[r]);
        member->ceiling.of[r] = left_out ? 0 : member->ceiling.of[r];
    }
}

static void summarise(struct site_model *o)
{
    bool regroups = o->grouped_ms == NEVER || o->changed_ms - o->grouped_ms >= o->announce_mode->regroup_ms;
    o->grouped_ms = regroups ? o->changed_ms : o->grouped_ms;
    struct grouping_host *hosts = alloc_array(o->n_hosts, sizeof *hosts);
    SCOPED_FREE struct member *members = alloc_array(o->n_hosts, sizeof *members);
    for (size_t facet = 0; facet < facets_of(o); facet++) {
        struct facet *f = &o->facets[facet];
        for (size_t i = 0; i < o->n_hosts; i++)
            describe(o, &o->hosts[i], facet, &hosts[i], &members[i]);
        if (regroups)
            summary_regroup(&f->how, hosts, members, f->clusters, o->n_hosts);
        SCOPED(summary_free) struct summary summary = {0};
        for (size_t i = 0; i < o->n_hosts; i++) {
            o->hosts[i].groups[facet] = hosts[i].group;
            summary_add(&summary, &hosts[i], &members[i]);
        }
        arena_free(&f->arena);
        f->told = (struct announcement){
            .hosts = (uint32_t)o->n_hosts, .slot_s = o->people->trace.slot_s, .why = PACER_WHY};
        summary_finish(&summary, f->how.max_bytes, &f->told, &f->arena);
    }
    free(hosts);
}

static struct bytes sign_blank(void *context, struct bytes payload, struct buf *signature)
{
    (void)context, (void)payload;
    static const uint8_t blank[TRAFFIC_CERTIFICATE_BYTES];
    buf_append(signature, blank, TRAFFIC_SIGNATURE_BYTES);
    return (struct bytes){blank, sizeof blank};
}

/* Returns the size of its frame. */
static size_t seal(struct site_model *o, const struct announcement *a, bool whole)
{
    struct notice notice = {identity_of(ROLE_GATEWAY, "site100", "gateway"), 1700000000000,
                            o->own_notice.delta.sequence + 1, 3 * cadence_default.refresh_ms,
                            .announcement = a};
    o->own_notice.whole = whole;
    own_notice_seal(&o->own_notice, &notice, &(struct signer){.sign = sign_blank});
    struct message m = own_notice_message(&o->own_notice);
    return traffic_frame(&m);
}

static void count(struct site_model *o, size_t bytes)
{
    o->announcements++;
    o->bytes += bytes;
}

static void announce_whole(struct site_model *o)
{
    if (o->changed) {
        summarise(o);
        o->whole_bytes = seal(o, &o->facets[0].told, true) +
                         (o->announce_mode->apart ? announcement_bytes(&o->facets[1].told) : 0);
    }
    o->changed = false;
    o->next_ms += o->announce_mode->period_ms;
    count(o, o->whole_bytes);
}

/* Refreshes in a row differ only in their number, so from the second on the size of the last is counted. */
static void announce_change(struct site_model *o, int64_t now_ms)
{
    struct pacer *h = &o->pacer;
    bool quiet = !h->stale && !h->urgent;
    if (quiet && o->refresh_bytes) {
        h->sent_ms = now_ms;
        count(o, o->refresh_bytes);
        return;
    }
    if (!quiet)
        summarise(o);
    bool repeats = quiet && text_equal(h->last.why, "refresh");
    if (!pacer_consider(h, &cadence_default, &o->facets[0].told, now_ms))
        return;
    size_t bytes = seal(o, &h->last, false);
    o->refresh_bytes = repeats ? bytes : 0;
    count(o, bytes);
}

void site_model_advance(struct site_model *o, int64_t now_ms)
{
    while (o->announce_mode->period_ms && o->next_ms <= now_ms)
        announce_whole(o);
    /* The pacer's clock starts at a day, as its zero stands for long ago. */
    for (int64_t due_ms; !o->announce_mode->period_ms &&
                         (due_ms = pacer_due_at(&o->pacer, &cadence_default)) <= DAY_MS + now_ms;)
        announce_change(o, GREATER(due_ms, DAY_MS + o->changed_ms));
}

static void note_change(struct site_model *o, const struct site_host *h, int64_t now_ms)
{
    const struct group *group = announcement_group(&o->pacer.last, h->groups[0], "");
    o->changed = true;
    o->changed_ms = now_ms;
    pacer_note(&o->pacer, NULL);
    if (!group || !group_covers(group, ceiling_now(h), 0))
        pacer_send_soon(&o->pacer, "ceiling-up");
}

void site_model_load(struct site_model *o, int64_t now_ms)
{
    bool new_hour = now_ms <= 0 || now_ms / HOUR_MS != o->loaded_ms / HOUR_MS;
    o->loaded_ms = now_ms;
    for (struct site_host *h = o->hosts; h != o->hosts + o->n_hosts; h++) {
        struct hist hists[RESOURCE_COUNT];
        if (new_hour)
            population_host_hists(o->people, &h->population_host, now_ms, hists);
        for (enum resource r = RESOURCE_CPU; new_hour && r <= RESOURCE_MEMORY; r++)
            h->sustained.of[r] = hist_sustained(&hists[r], r, 0.95);
        h->free = population_host_free(o->people, &h->population_host, now_ms);
        note_change(o, h, now_ms);
    }
}

void site_model_open(struct site_model *o, const struct announce_mode *announce_mode,
                     struct population *people, size_t site, size_t hosts)
{
    *o = (struct site_model){announce_mode, people, alloc_array(hosts, sizeof *o->hosts), hosts,
                             .grouped_ms = NEVER};
    for (size_t i = 0; i < hosts; i++) {
        o->hosts[i].population_host = population_host(people, site, i);
        o->hosts[i].size = population_host_size(&o->hosts[i].population_host);
    }
    struct rng rng = {hash_number(hash_text(people->seed, "age"), site)};
    for (size_t facet = 0; facet < facets_of(o); facet++) {
        o->facets[facet].how =
            (struct regrouping){announce_mode->max_groups, cadence_default.max_bytes / facets_of(o),
                                announce_mode->group_gain, rng.state};
        o->facets[facet].clusters = alloc_array(hosts, sizeof(uint32_t));
    }
    o->next_ms = -(int64_t)(rng_uniform(&rng) * (double)announce_mode->period_ms);
    site_model_load(o, o->next_ms);
    site_model_advance(o, 0);
    if (announce_mode->period_ms)
        site_model_load(o, 0);
    else
        o->announcements = o->bytes = 0; /* The first is whole, once. */
}

void site_model_close(struct site_model *o)
{
    for (size_t facet = 0; facet < LENGTH(o->facets); facet++) {
        arena_free(&o->facets[facet].arena);
        free(o->facets[facet].clusters);
    }
    pacer_free(&o->pacer);
    own_notice_free(&o->own_notice);
    free(o->hosts);
}

struct site_host *site_model_fitting(const struct site_model *o, const struct demand *d)
{
    struct site_host *best = NULL;
    uint64_t most = 0;
    for (struct site_host *h = o->hosts; h != o->hosts + o->n_hosts; h++) {
        struct amounts room = amounts_less(amounts_min(h->sustained, h->free), h->held);
        if (amounts_cover(room, d->amounts) && room.of[RESOURCE_CPU] > most) {
            most = room.of[RESOURCE_CPU];
            best = h;
        }
    }
    return best;
}

void site_model_hold(struct site_model *o, struct site_host *host, struct amounts held, int64_t now_ms)
{
    host->held = held;
    note_change(o, host, now_ms);
}

/* Grouped apart, the resources can only be taken as independent. */
struct prospect site_model_prospect(const struct site_model *o, const struct demand *d)
{
    if (!o->announce_mode->apart)
        return announcement_prospect(o->announce_mode->period_ms ? &o->facets[0].told : &o->pacer.last, d);
    struct prospect both = {.possible = true, .likely = (double)o->n_hosts};
    for (enum resource r = RESOURCE_CPU; both.possible && r <= RESOURCE_MEMORY; r++) {
        struct demand one = {.availability = d->availability};
        one.amounts.of[r] = d->amounts.of[r];
        struct prospect p = announcement_prospect(&o->facets[r].told, &one);
        both.possible = p.possible;
        both.likely *= p.likely / (double)o->n_hosts;
    }
    return both;
}
