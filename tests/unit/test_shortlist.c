/* The gateway's index against a plain scan, on hosts that keep changing. */
#include "common/method/quote/quote.h"
#include "gnaggd/core/members.h"
#include "tests/support/test.h"

enum { HOSTS = 300 };

struct site {
    struct node *node;
    struct gateway *g;
    struct rng rng;
    struct link links[HOSTS];
    link_id last_link;
    bool alike; /* All of a size are the same, so that names decide. */
};

static const struct label zones[] = {{"zone=east"}, {"zone=west"}, {"zone=rare"}};

static uint64_t up_to(struct site *s, uint64_t most)
{
    return s->alike ? most : rng_below(&s->rng, most + 1);
}

static void report(struct site *s, size_t i)
{
    uint64_t cores = UINT64_C(4) << i % 4;
    struct inventory inventory = {
        .total = {{cores * 1000, cores * 4 * GIB - up_to(s, GIB), i % 3 ? 100 * GIB : 0}},
        .gpus = i % 5 ? 0 : 4,
        .labels = &zones[i % 50 ? i % 2 : 2],
        .n_labels = 1,
        .speed = (double)(1 + up_to(s, 2))};
    if (i % 7)
        inventory.hardware =
            (struct hardware){"", i % 2 ? 50 : 0, 100, (double)(100 + 50 * up_to(s, 3)), 30, 250};
    struct headroom room = {.gpus_free = (uint32_t)up_to(s, inventory.gpus),
                            .observed_ms = (int64_t)up_to(s, 7 * DAY_MS)};
    TEXT_COPY(room.closed, rng_below(&s->rng, 20) ? "" : "drained");
    struct arena arena = {0};
    struct shape shapes[RESOURCE_COUNT];
    bool in_use = !s->alike && rng_below(&s->rng, 2);
    EACH_RESOURCE (r) {
        uint64_t total = inventory.total.of[r];
        room.held.of[r] = in_use ? up_to(s, total / 2) : 0;
        room.free.of[r] = up_to(s, total - room.held.of[r]);
        room.ceiling.of[r] = room.free.of[r] + total / 30;
        struct hist past = {0};
        for (int slot = 0; slot < 30; slot++)
            past.slots[level_of(r, total - (total - up_to(s, total)) / (1 + i % 7))]++;
        shapes[r] = shape_of(&past, r, LEVELS_PER_OCTAVE, &arena);
    }
    struct report whole = {&inventory, &room, shapes, .n_shapes = RESOURCE_COUNT};
    members_report(s->g, s->links[i].data, &whole);
    struct expected expected = {0};
    for (size_t span = 0; span < EXPECTED_SPANS; span++)
        for (size_t r = 0; r < EXPECTED_RESOURCES; r++)
            expected.free[span].of[r] = up_to(s, inventory.total.of[r]);
    if (i % 6)
        members_report(s->g, s->links[i].data, &(struct report){.expected = &expected});
    arena_free(&arena);
}

/* The host joins, reports, has holds on their way, falls silent or is forgotten. */
static void stir(struct site *s, size_t i)
{
    struct link *link = &s->links[i];
    struct host *h = link->data;
    uint64_t choice = rng_below(&s->rng, 400);
    if (!h || !h->link) {
        *link = (struct link){.id = ++s->last_link,
                              .peer = identity_of(ROLE_HOST, "a", phrase_of("n%zu", i).text)};
        members_connect(s->g, link);
        if (choice % 10)
            report(s, i);
    } else if (choice == 0) {
        site_state_forget_host(&s->g->site, h, "test");
        link->data = NULL;
    } else if (choice < 20) {
        members_disconnect(s->g, link, "test");
    } else if (choice < 100 && !s->alike) {
        h->asked = (struct amounts){{up_to(s, 4000), up_to(s, 4 * GIB)}};
        h->gpus_asked = (uint32_t)up_to(s, 1);
        ranking_update(&s->g->index.ranking, h);
    } else {
        report(s, i);
    }
}

static struct request some_request(struct site *s)
{
    struct rng *rng = &s->rng;
    struct request r = {.count = 1, .labels = &zones[rng_below(rng, 3)]};
    r.n_labels = rng_below(rng, 4) == 0;
    r.demand.amounts.of[RESOURCE_CPU] = 1 + rng_below(rng, UINT64_C(1) << rng_between(rng, 8, 15));
    r.demand.amounts.of[RESOURCE_MEMORY] = rng_below(rng, 2) ? rng_below(rng, 16 * GIB) : 0;
    r.demand.amounts.of[RESOURCE_DISK] = rng_below(rng, 4) ? 0 : rng_below(rng, 90 * GIB);
    r.demand.gpus = rng_below(rng, 5) ? 0 : 2;
    r.demand.availability = (double)rng_between(rng, 50, 100) / 100;
    r.demand.duration_ms = rng_between(rng, 1, 3 * DAY_MS);
    return r;
}

/* Returns how many may fit. */
static size_t scan(const struct site *s, const struct request *r, const struct policy *policy,
                   struct pick *out)
{
    const struct demand *d = &r->demand;
    size_t n = 0;
    VEC_EACH (each, &s->g->index.hosts) {
        struct host *h = *each;
        const struct headroom *room = &h->headroom;
        if (!host_serves(h) || !request_selects(r, h->name, h->inventory.labels, h->inventory.n_labels) ||
            room->gpus_free < d->gpus || !amounts_cover(room->ceiling, d->amounts))
            continue;
        struct policy_host view = {h->inventory.total,
                                   amounts_less(room->free, h->asked),
                                   amounts_add(room->held, h->asked),
                                   h->inventory.gpus,
                                   (uint32_t)less_or_zero(room->gpus_free, h->gpus_asked),
                                   .rating = rating_of(&h->inventory),
                                   .type = h->type ? &h->type->type : NULL};
        policy_expect(&view, h->foresees ? &h->expected : NULL);
        struct amounts usual;
        EACH_RESOURCE (of) {
            struct hist past = host_hist(h, of);
            usual.of[of] = hist_sustained(&past, of, d->availability);
        }
        bool likely = amounts_cover(amounts_min(amounts_less(usual, view.held), view.free), d->amounts) &&
                      view.gpus_free >= d->gpus;
        bool proven = room->observed_ms >= quote_proof_ms(d->duration_ms);
        out[n++] = (struct pick){(likely ? 0U : 1U) + (proven ? 0U : 2U), policy->cost(&view, d), h};
    }
    sort(out, n, sizeof *out, pick_compare);
    return n;
}

static void compare(struct site *s, const struct request *r, const struct policy *policy)
{
    struct pick expected[HOSTS];
    size_t fitting = scan(s, r, policy, expected), asked = 0, known = 0;
    struct shortlist list = {0};
    for (size_t more = 1; more < 20; more *= 4) {
        shortlist_extend(&s->g->index, r, policy, more, &list);
        asked += more;
        assert_int_equal(list.candidates.n, LESSER(asked, fitting));
    }
    shortlist_complete(&s->g->index, r, policy, &list);
    assert_int_equal(list.candidates.n, fitting);
    for (size_t i = 0; i < fitting; i++)
        assert_string_equal(list.candidates.items[i].place.host, expected[i].host->name);
    VEC_EACH (h, &s->g->index.hosts)
        known += (*h)->state != HOST_UNKNOWN;
    for (size_t i = 0; i < list.reasons.n; i++)
        known -= list.reasons.items[i].hosts;
    assert_int_equal(known, fitting);
    VEC_FREE(&list.candidates);
}

static struct site *site_create(bool alike)
{
    struct site *s = alloc_array(1, sizeof *s);
    s->node = gateway_create(&(struct node_settings){.self = identity_of(ROLE_GATEWAY, "a", "gw")},
                             &(struct gateway_settings){0});
    s->g = s->node->core;
    s->alike = alike;
    for (size_t i = 0; i < HOSTS; i++)
        stir(s, i * 7 % HOSTS);
    return s;
}

static void site_destroy(struct site *s)
{
    node_destroy(s->node);
    free(s);
}

/* No range of hosts can bound this. */
static double whimsical_cost(const struct policy_host *host, const struct demand *d)
{
    return (double)(hash_number(host->free.of[RESOURCE_CPU], d->amounts.of[RESOURCE_CPU]) % 100);
}

static void agree_while_stirred(bool alike)
{
    static const struct policy whimsical = {.name = "whimsical", .cost = whimsical_cost};
    const struct policy *const policies[] = {&policy_spread,      &policy_pack,     &policy_energy,
                                             &policy_suitability, &policy_forecast, &whimsical};
    struct site *s = site_create(alike);
    size_t rounds = 450, with_tree = 0;
    for (size_t round = 0; round < rounds; round++) {
        for (int i = 0; i < 5; i++)
            stir(s, rng_below(&s->rng, HOSTS));
        struct request r = some_request(s);
        with_tree += s->g->index.ranking.placed > 0;
        compare(s, &r, policies[round % LENGTH(policies)]);
    }
    require(with_tree > rounds / 2, "only %zu rounds had a tree", with_tree);
    site_destroy(s);
}

TEST(the_index_lists_what_a_scan_would)
{
    agree_while_stirred(false);
}

TEST(among_equal_hosts_it_goes_by_name)
{
    agree_while_stirred(true);
}

static size_t costs_asked;

static double counted_cost(const struct policy_host *host, const struct demand *d)
{
    costs_asked++;
    return policy_spread.cost(host, d);
}

TEST(the_best_host_is_found_without_a_look_at_most)
{
    const struct policy counted = {
        .name = "counted", .cost = counted_cost, .least_cost = policy_spread.least_cost};
    for (int alike = 0; alike < 2; alike++) {
        struct site *s = site_create(alike);
        struct request r = {{.amounts = {{500, GIB}}, .availability = 0.9, .duration_ms = HOUR_MS},
                            .count = 1};
        for (int round = 0; round < 40; round++) {
            struct shortlist list = {0};
            costs_asked = 0;
            shortlist_extend(&s->g->index, &r, &counted, 1, &list);
            VEC_FREE(&list.candidates);
        }
        assert_in_range(costs_asked, 1, HOSTS / 8);
        site_destroy(s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_lists_what_a_scan_would),
        cmocka_unit_test(among_equal_hosts_it_goes_by_name),
        cmocka_unit_test(the_best_host_is_found_without_a_look_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
