#include "sim/load/hosts.h"

#include "common/os/clock.h"
#include "sim/generator.h"

/* Hosts share a few hundred made-up traces, each from a moment of its own. Three days make a host proven. */
enum { PATTERNS = 256, MODELS = 4, PATTERN_DAYS = 8, PAST_DAYS = 3, SAMPLE_MS = 5000 };

static const double jitter = 0.002; /* Of a host's size, from one sample to the next. */
static const enum resource played[] = {RESOURCE_CPU, RESOURCE_MEMORY};

struct played_host {
    struct hosts *all;
    const struct trace_node *pattern;
    size_t shift; /* Where in the pattern its past begins. */
};

int hosts_prepare(struct hosts *h, const struct rig *rig, size_t most, uint64_t seed, struct error *err)
{
    *h = (struct hosts){.rig = rig, .gateway = rig->addresses[RIG_GATEWAY].text, .rng = {seed}};
    h->items = alloc_array(most, sizeof *h->items);
    uint32_t patterns = (uint32_t)LESSER(GREATER(most, MODELS), PATTERNS);
    return generator_make(&(struct generator_plan){MODELS, patterns, PATTERN_DAYS, seed}, &h->patterns, err);
}

static const void *take_sample(struct fleet_node *a, int64_t now_ms)
{
    const struct played_host *host = a->context;
    struct hosts *h = host->all;
    struct sample *s = &h->sample;
    *s = (struct sample){.wall_ms = agent_time(a->node, now_ms), .recorded = true};
    size_t slot = (host->shift + (size_t)(s->wall_ms / SECOND_MS / h->patterns.slot_s)) % h->patterns.n_slots;
    for (size_t i = 0; i < LENGTH(played); i++) {
        enum resource r = played[i];
        double noise = jitter * (double)host->pattern->size.of[r] * (rng_uniform(&h->rng) - 0.5);
        s->total.of[r] = host->pattern->size.of[r];
        s->free.of[r] = amount_from_slot(GREATER(host->pattern->free[r][slot] + noise, 0));
        s->known[r] = true;
    }
    a->input_at_ms += ((now_ms - a->input_at_ms) / SAMPLE_MS + 1) * SAMPLE_MS;
    return s;
}

/* With cnagent's defaults, but sampled as seldom as a local cluster's replayed hosts are. */
static struct node *create_agent(struct hosts *h, const struct identity *who)
{
    static const int64_t shadows_ms[] = {HOUR_MS, 4 * HOUR_MS, DAY_MS};
    struct node_settings node = {.self = *who,
                                 .heartbeat_ms = 4 * SECOND_MS,
                                 .addresses = &h->gateway,
                                 .n_addresses = 1,
                                 .seed = rng_next(&h->rng)};
    struct agent_settings agent = {.inventory.slot_s = h->patterns.slot_s,
                                   .sample_ms = SAMPLE_MS,
                                   .max_lease_ms = 7 * DAY_MS,
                                   .confidence = 0.95,
                                   .method = quote_default_method,
                                   .forecaster = &forecaster_seasonal,
                                   .shadow_every_ms = HOUR_MS,
                                   .shadow_durations_ms = shadows_ms,
                                   .n_shadow_durations = LENGTH(shadows_ms)};
    return agent_create(&node, &agent);
}

int hosts_add_one(struct hosts *h, struct fleet *f, struct error *err)
{
    struct identity who = identity_of(ROLE_HOST, HOME_SITE, phrase_of("n%zu", h->n + 1).text);
    X509 *certificate = rig_certify(h->rig, &who, err);
    if (!certificate)
        return -1;
    size_t past = (size_t)(PAST_DAYS * DAY_MS / SECOND_MS) / h->patterns.slot_s;
    struct played_host *host = &h->items[h->n];
    *host = (struct played_host){h, &h->patterns.nodes[h->n++ % h->patterns.n_nodes],
                                 rng_below(&h->rng, h->patterns.n_slots - past - past / PAST_DAYS)};

    /* Its past comes as if from its store. */
    struct track tracks[LENGTH(played)];
    for (size_t i = 0; i < LENGTH(played); i++)
        tracks[i] = (struct track){played[i], host->pattern->free[played[i]] + host->shift, past};
    struct saved_record record = {"slots",
                                  {.slots = &(struct slots){h->patterns.slot_s, 0, tracks, LENGTH(played)}}};
    struct saved saved = {.records = {&record, 1, 1}};
    struct fleet_node fleet_node = {.node = create_agent(h, &who),
                                    .certificate = certificate,
                                    .address = h->gateway,
                                    .input = take_sample,
                                    .context = host,
                                    .input_at_ms = clock_boot_ms() + rng_between(&h->rng, 0, SAMPLE_MS - 1)};
    fleet_add(f, fleet_node, &(struct boot){&saved, .boot_id = 1, .wall_ms = PAST_DAYS * DAY_MS});
    return 0;
}

void hosts_free(struct hosts *h)
{
    trace_free(&h->patterns);
    free(h->items);
}
