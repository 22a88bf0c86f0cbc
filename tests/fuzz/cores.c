/* The three cores, in a small federation whose members have good certificates but say odd things. The input
 * is a script of questions, restarts, and changes to the frames on their way. No daemon may crash, leak or
 * hang; nor send or store what cannot be read, since then one odd peer would cost others their links. */
#include "sim/world/world.h"
#include "tests/fuzz/bend.h"
#include "tests/fuzz/target.h"
#include "tests/support/samples.h"

enum script_step {
    STEP_ASK,
    STEP_TAMPER,
    STEP_STORM,
    STEP_SEND_SAMPLE,
    STEP_SEND_FRAME,
    STEP_WAIT,
    STEP_RESTART,
    STEP_COUNT
};
enum { STEPS_MAX = 48, BENDS_MAX = 3, TAMPERINGS_MAX = 8, WAITING_MAX_MS = 3 * MINUTE_MS };

struct bends {
    unsigned n, where[BENDS_MAX], how[BENDS_MAX];
    bool wrapper; /* Of a relay or a flood, in place of what it carries. */
};

struct tampering {
    unsigned countdown; /* Frames to go; 0 once it is spent. */
    bool keep_original;
    struct bends bends;
};

struct testbed {
    struct world *world;
    struct machine *schedulers[2];
    VEC(struct machine *) ways; /* Pairs that have a link. */
    struct tampering tamperings[TAMPERINGS_MAX];
    unsigned tampered;
    unsigned storm; /* If not 0, one frame in so many is bent at random. */
    struct rng rng;
    int64_t waited_ms;
};

static struct bends read_bends(struct bytes *script)
{
    unsigned head = input_number(script, 1);
    struct bends b = {.n = head % (BENDS_MAX + 1), .wrapper = head >= 192};
    for (unsigned i = 0; i < b.n; i++) {
        b.where[i] = input_number(script, 2);
        b.how[i] = input_number(script, 1);
    }
    return b;
}

static void apply(const struct bends *b, struct packet *p)
{
    for (unsigned i = 0; i < b->n; i++)
        bend(p, b->where[i], b->how[i]);
}

static const struct signer *signer_of(const struct world *w, const struct identity *who)
{
    VEC_EACH (m, &w->machines)
        if (identity_equal(&(*m)->self, who))
            return &(*m)->signer;
    return NULL;
}

/* What a relay or a flood carries; or nothing. */
static struct bytes cargo_of(const struct message *m)
{
    const struct sealed *sealed = m->relay ? m->relay->query : m->flood;
    return sealed ? sealed->payload : m->relay ? m->relay->answer : (struct bytes){0};
}

/* Bent cargo is signed again by its origin. */
static void send_bent(struct machine *from, struct machine *to, struct packet *p, const struct bends *b)
{
    struct error err;
    struct packet *cargo = cargo_of(&p->m).size && !b->wrapper ? wire_decode(cargo_of(&p->m), &err) : NULL;
    struct envelope envelope = {0};
    apply(b, cargo ? cargo : p);
    if (cargo) {
        struct relay *relay = (struct relay *)p->m.relay;
        const struct identity *origin = relay             ? relay->route
                                        : cargo->m.notice ? &cargo->m.notice->origin
                                                          : &from->self;
        envelope_seal(&envelope, &cargo->m, signer_of(from->world, origin));
        if (!relay)
            p->m.flood = &envelope.sealed;
        else if (relay->query)
            relay->query = &envelope.sealed;
        else
            relay->answer = envelope.sealed.payload;
    }
    world_inject(from, to, &p->m);
    envelope_free(&envelope);
    packet_drop(cargo);
}

static bool tap(void *context, struct machine *from, struct machine *to, struct bytes frame)
{
    struct testbed *s = context;
    struct tampering *due = NULL;
    for (struct tampering *t = s->tamperings; from && frame.size && t < s->tamperings + TAMPERINGS_MAX; t++)
        if (t->countdown && --t->countdown == 0)
            due = t;
    struct tampering gust;
    if (from && s->storm && rng_below(&s->rng, s->storm) == 0) {
        const uint64_t noise[] = {rng_next(&s->rng), rng_next(&s->rng)};
        gust = (struct tampering){0, noise[1] >> 63,
                                  read_bends(&(struct bytes){(const uint8_t *)noise, sizeof noise})};
        due = &gust;
    }
    struct error err;
    struct packet *p = due ? wire_decode(frame, &err) : NULL;
    if (!p)
        return true;
    send_bent(from, to, p, &due->bends);
    packet_drop(p);
    return due->keep_original;
}

static void check_frame(const struct machine *m, struct bytes frame)
{
    struct error err;
    struct packet *p = wire_decode(frame, &err);
    promise(p, "%s sent a %s", m->address, err.text);
    /* A scheduler passes on the cargo of others unread. */
    if (m->self.role == ROLE_GATEWAY || (p->m.relay && p->m.relay->query && p->m.relay->at == 1 &&
                                         identity_equal(p->m.relay->route, &m->self))) {
        struct packet *cargo = wire_decode(cargo_of(&p->m), &err);
        promise(cargo, "%s wrapped a %s", m->address, err.text);
        packet_drop(cargo);
    }
    packet_drop(p);
}

static void check_transaction(const struct machine *m, const struct transaction *transaction)
{
    struct saved saved = {0};
    struct error err;
    VEC_EACH (each, &transaction->writes) {
        const struct write *w = *each;
        promise(w->erase || saved_add(&saved, w->key, w->value.data, w->value.size, &err) == 0,
                "%s stored %s", m->address, err.text);
    }
    saved_free(&saved);
}

static void check_effects(void *context, struct machine *m)
{
    (void)context;
    const struct effects *effects = &m->node->effects;
    struct error err;
    VEC_EACH (e, &effects->list) {
        struct bytes stream = {(const uint8_t *)buf_text(&effects->bytes) + e->offset, e->size}, frame;
        while (e->kind == EFFECT_SEND && wire_next_frame(&stream, &frame, &err) == 1)
            check_frame(m, frame);
        if (e->kind == EFFECT_STORE)
            check_transaction(m, e->transaction);
    }
}

static struct machine *join(struct testbed *s, enum role role, const char *site, const char *name,
                            struct machine *above)
{
    struct machine *m = world_add(s->world, role, site, name);
    if (role == ROLE_HOST) {
        m->plan = (struct host_plan){.size = {{16000, 64 * GIB}}, .history_ms = DAY_MS};
        m->agent.inventory = (struct inventory){.gpus = 2, .gpu_type = "h100", .slot_s = 3600};
        m->agent.sample_ms = 5 * SECOND_MS;
        m->agent.shadow_every_ms = 0;
    }
    if (above) {
        world_connect(m, above);
        VEC_PUSH(&s->ways, m);
        VEC_PUSH(&s->ways, above);
    }
    return m;
}

static void adopt(struct testbed *s, struct machine *parent, struct machine *child)
{
    world_adopt(parent, child);
    VEC_PUSH(&s->ways, child);
    VEC_PUSH(&s->ways, parent);
}

static void set_stage(struct testbed *s)
{
    struct machine *a = s->schedulers[0] = join(s, ROLE_SCHEDULER, "a", "sn", NULL);
    struct machine *b = s->schedulers[1] = join(s, ROLE_SCHEDULER, "b", "sn", a);
    static const struct site_link to_a = {"a", 1000000}, to_b = {"b", 2000000};
    a->scheduler.site_links = &to_b;
    b->scheduler.site_links = &to_a;
    a->scheduler.n_site_links = b->scheduler.n_site_links = 1;
    struct machine *near = join(s, ROLE_GATEWAY, "a", "gw", a), *far = join(s, ROLE_GATEWAY, "b", "gw", b);
    join(s, ROLE_HOST, "a", "n1", near);
    join(s, ROLE_HOST, "a", "n2", near);
    join(s, ROLE_HOST, "b", "n2", far);
    struct machine *top = join(s, ROLE_SCHEDULER, "top", "sn", NULL),
                   *c = join(s, ROLE_SCHEDULER, "c", "sn", NULL);
    join(s, ROLE_HOST, "c", "n3", join(s, ROLE_GATEWAY, "c", "gw", c));
    adopt(s, top, b);
    adopt(s, c, top);
    /* It keeps a link open, on which a person can send what no client does. */
    join(s, ROLE_ADMIN, WORLD_PEOPLE, "eve", a);
    s->world->context = s;
    s->world->tap = tap;
    s->world->after_step = check_effects;
    world_start(s->world);
    world_run(s->world, 3 * SECOND_MS);
}

/* Returns whether it was done. */
static bool ask(struct testbed *s, struct bytes *script)
{
    enum op op = input_number(script, 1) % OP_COUNT;
    unsigned choice = input_number(script, 1);
    struct bends bends = read_bends(script);
    bool names_host = op == OP_EXPLAIN || op == OP_EXPORT || op == OP_DRAIN || op == OP_UNDRAIN;
    struct request request = {{{{2000, GIB}}, 0.95, .gpus = 1, .duration_ms = MINUTE_MS},
                              .count = 1 + choice % 4};
    if (choice & 32) {
        request.timing = (struct timing){MINUTE_MS, 20 * SECOND_MS, 100000, "a"};
        request.count = 1;
    }
    struct ticket ticket = {.id = "job-1"};
    struct query q = {.op = op, .budget_ms = 2 * SECOND_MS, .request = &request, .ticket = &ticket};
    TEXT_COPY(ticket.id, choice & 4 ? "job-2" : "job-1");
    TEXT_COPY(q.site, choice & 32 && choice & 1 ? "b" : "");
    TEXT_COPY(q.host, names_host ? "n1" : "");
    struct packet *p = message_copy(&(struct message){.query = &q});
    apply(&bends, p);
    enum role role = choice < 128 ? ROLE_ADMIN : choice < 224 ? ROLE_USER : ROLE_VIEWER;
    struct exchange *x =
        world_send(s->schedulers[choice >> 3 & 1], identity_of(role, WORLD_PEOPLE, "ann"), *p->m.query);
    packet_drop(p);
    world_run(s->world, choice & 16 ? 3 : 300);
    return x->answer.outcome == OUTCOME_DONE;
}

static void tamper(struct testbed *s, struct bytes *script)
{
    unsigned choice = input_number(script, 1);
    s->tamperings[s->tampered++ % TAMPERINGS_MAX] =
        (struct tampering){1 + choice % 64, choice >= 192, read_bends(script)};
}

/* One run then tries many more odd frames than its script could spell out. */
static void set_storm(struct testbed *s, struct bytes *script)
{
    static const unsigned gaps[] = {0, 3, 8, 20};
    s->rng.state = input_number(script, 3);
    s->storm = gaps[s->rng.state % LENGTH(gaps)];
}

static struct packet *read_sample(struct bytes *script)
{
    const struct sample_message *sample = sample_messages;
    for (unsigned skip = input_number(script, 1) % 16; skip; skip--)
        sample = sample[1].name ? sample + 1 : sample_messages;
    return message_copy(&sample->m);
}

static struct packet *read_frame(struct bytes *script)
{
    struct error err;
    size_t size = input_number(script, 2);
    struct bytes frame = {script->data, LESSER(size, script->size)};
    *script = (struct bytes){script->data + frame.size, script->size - frame.size};
    return wire_decode(frame, &err);
}

static void send_unasked(struct testbed *s, struct bytes *script, enum script_step step)
{
    size_t way = input_number(script, 1) % s->ways.n;
    struct packet *p = step == STEP_SEND_SAMPLE ? read_sample(script) : read_frame(script);
    struct bends bends = read_bends(script);
    if (p)
        send_bent(s->ways.items[way], s->ways.items[way ^ 1], p, &bends);
    packet_drop(p);
    world_run(s->world, 20);
}

static void let_time_pass(struct testbed *s, unsigned choice)
{
    int64_t ms = LESSER(INT64_C(1) << choice % 17, WAITING_MAX_MS - s->waited_ms);
    s->waited_ms += ms;
    world_run(s->world, ms);
}

static void restart(struct testbed *s, unsigned choice)
{
    struct machine *m = s->world->machines.items[choice % s->world->machines.n];
    machine_kill(m);
    machine_start(m);
}

/* Returns whether the last question was done. */
static bool run(struct bytes script)
{
    struct testbed s = {.world = world_create(1)};
    bool done = true;
    set_stage(&s);
    for (int steps = 0; script.size && steps < STEPS_MAX; steps++) {
        enum script_step step = input_number(&script, 1) % STEP_COUNT;
        if (step == STEP_ASK)
            done = ask(&s, &script);
        else if (step == STEP_TAMPER)
            tamper(&s, &script);
        else if (step == STEP_STORM)
            set_storm(&s, &script);
        else if (step == STEP_WAIT)
            let_time_pass(&s, input_number(&script, 1));
        else if (step == STEP_RESTART)
            restart(&s, input_number(&script, 1));
        else
            send_unasked(&s, &script, step);
    }
    world_run(s.world, 3 * SECOND_MS);
    world_destroy(s.world);
    VEC_FREE(&s.ways);
    return done;
}

#define ADD(seed, ...) buf_append(seed, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void seed_storm(struct buf *seed, struct rng *rng)
{
    ADD(seed, STEP_STORM, 1 + rng->state % 3, rng->state, 0);
    for (int step = 0; step < STEPS_MAX - 2; step++) {
        uint64_t kind = rng_below(rng, 10), choice = rng_next(rng);
        if (kind < 8)
            ADD(seed, STEP_ASK,
                rng_between(rng, kind < 4 ? OP_MATCH : OP_LEASE, kind < 4 ? OP_UNDRAIN : OP_RELEASE),
                choice & 0x3d, 0);
        else
            ADD(seed, kind == 8 ? STEP_WAIT : STEP_RESTART, choice % 14);
    }
    ADD(seed, STEP_ASK, OP_GROUPS, 0, 0);
}

/* Seeds follow a lease through its life, amid odd echoes or in a storm, or send one of the samples. */
static void seed(seed_list *seeds)
{
    static const uint8_t ops[][4] = {
        {OP_LEASE, OP_MATCH, OP_HOSTS, OP_GROUPS},   {OP_LEASE, OP_STATUS, OP_LEASES, OP_AUDIT},
        {OP_LEASE, OP_EXPLAIN, OP_EXPORT, OP_LEASE}, {OP_LEASE, OP_RENEW, OP_LEASES, OP_RELEASE},
        {OP_DRAIN, OP_UNDRAIN, OP_MATCH, OP_LEASE},
    };
    for (size_t i = 0; i < LENGTH(ops); i++) {
        struct buf *seed = seeds_add(seeds);
        for (size_t j = 0; j < LENGTH(ops[i]); j++) {
            ADD(seed, STEP_TAMPER, 192 + (j ? j : 7 * i), 2, 17 * j, 0, i, 40 + i, 0, 4);
            ADD(seed, STEP_ASK, ops[i][j], i % 3, 0);
        }
        ADD(seed, STEP_TAMPER, 2 + i, 1, 9 * i, 0, 11, STEP_RESTART, 2 + i, STEP_WAIT, 12);
    }
    for (uint64_t i = 0; i < 12; i++)
        seed_storm(seeds_add(seeds), &(struct rng){i});
    for (unsigned i = 0; sample_messages[i].name; i++) {
        struct buf *seed = seeds_add(seeds), frame = {0};
        wire_encode(&sample_messages[i].m, &frame);
        ADD(seed, STEP_ASK, OP_LEASE, 1, 0, STEP_SEND_SAMPLE, 6, i, 1, i, 0, 11);
        ADD(seed, STEP_SEND_FRAME, 7 - i % 2, frame.size & 0xff, frame.size >> 8);
        buf_append(seed, frame.data, frame.size);
        ADD(seed, 0, STEP_ASK, OP_HOSTS, 0, 0, STEP_ASK, OP_AUDIT, 0, 0, STEP_ASK, OP_LEASES, 0, 0);
        buf_free(&frame);
    }
}

const struct target target_cores = {"cores", run, seed, 300};
