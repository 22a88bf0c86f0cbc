/* Parents and regions: what they keep, how far requests go, and what happens when they fail. */
#include "common/daemon/node/relay.h"
#include "snschedd/core/routing/region.h"
#include "tests/support/jobs.h"
#include "tests/support/variety.h"

/* root is above west and east; west above a and b, which are peers; east above c and d. Hosts have 4, 8, 16
 * and 32 cores. */
struct tree {
    struct machine *root, *west, *east;
    struct site a, b, c, d;
};

static struct machine *add_parent(struct world *w, const char *region, const char *name,
                                  struct machine *above)
{
    struct machine *m = world_add(w, ROLE_SCHEDULER, region, name);
    if (above)
        world_adopt(above, m);
    return m;
}

static struct site add_below(struct machine *parent, const char *name, double cores)
{
    struct site site = add_site(parent->world, name);
    world_adopt(parent, site.scheduler);
    if (cores > 0)
        add_host(site, phrase_of("%s1", name).text, cores);
    return site;
}

static struct tree totals(struct world *w)
{
    struct tree x = {.root = add_parent(w, "root", "p", NULL)};
    x.west = add_parent(w, "west", "p", x.root);
    x.east = add_parent(w, "east", "p", x.root);
    x.a = add_below(x.west, "a", 4);
    x.b = add_below(x.west, "b", 8);
    x.c = add_below(x.east, "c", 16);
    x.d = add_below(x.east, "d", 32);
    world_connect(x.a.scheduler, x.b.scheduler);
    return x;
}

/* Until no scheduler is new any more. */
static void warm_up(struct world *w)
{
    world_start(w);
    world_run(w, 11 * SECOND_MS);
}

static const struct scheduler *core_of(const struct machine *m)
{
    return m->node->core;
}

static const struct answer *match_at(struct site via, const char *site, struct request r)
{
    struct query q = {.op = OP_MATCH, .request = &r};
    TEXT_COPY(q.site, site);
    return ask(via, q);
}

static const char *unreachable(const struct answer *a)
{
    static struct phrase names;
    names = phrase_of("%s", a->n_unreachable ? a->unreachable[0].text : "");
    for (size_t i = 1; i < a->n_unreachable; i++)
        names = phrase_of("%s %s", names.text, a->unreachable[i].text);
    return names.text;
}

/* Notes the site of each scheduler that a query reaches. */
static bool note_visit(void *visits, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)from;
    struct error err;
    struct packet *p = wire_decode(frame, &err);
    if (p && p->m.relay && p->m.relay->query)
        buf_printf(visits, "<%s>", to->self.site);
    packet_drop(p);
    return true;
}

SCENARIO(a_request_climbs_only_as_far_as_it_must)
{
    struct world *w = *state;
    struct tree x = totals(w);
    add_below(x.west, "e", 12);
    struct machine *north = add_parent(w, "north", "p", x.root);
    add_below(north, "f", 2);
    warm_up(w);
    assert_placed(lease(x.b, "near", cores(0.5)), "b1");
    struct buf visits = {0};
    w->context = &visits;
    w->tap = note_visit;
    assert_placed(match(x.a, cores(3)), "a1");
    assert_placed(match(x.a, cores(7)), "b1");
    assert_done(renew(x.a, "near", (struct demand){0}));
    assert_int_equal(occurrences(&visits, "<west>"), 0);
    assert_placed(match(x.a, cores(11)), "e1");
    assert_int_not_equal(occurrences(&visits, "<west>"), 0);
    assert_int_equal(occurrences(&visits, "<root>"), 0);
    assert_placed(match(x.a, cores(30)), "d1");
    assert_placed(match_at(x.a, "c", cores(1)), "c1");
    assert_int_not_equal(occurrences(&visits, "<east>"), 0);
    assert_int_equal(occurrences(&visits, "<north>"), 0);
    buf_free(&visits);
}

SCENARIO(a_table_and_an_announcement_do_not_grow_with_the_federation)
{
    struct world *w = *state;
    struct rng rng = {1};
    struct tree x = totals(w);
    warm_up(w);
    const struct machine *watched[] = {x.a.scheduler, x.west, x.root};
    const size_t entries[] = {3, 4, 2};
    for (int i = 0; i < 30; i++) {
        struct site site = add_below(x.east, phrase_of("s%d-", i).text, 0);
        add_varied_hosts(site, 2, &rng);
        TEXT_COPY(w->machines.items[w->machines.n - 1]->agent.inventory.gpu_type,
                  phrase_of("model%d", i).text);
    }
    warm_up(w);
    for (size_t i = 0; i < LENGTH(watched); i++)
        assert_int_equal(core_of(watched[i])->table.entries.n, entries[i]);
    const struct entry *east = table_find(&core_of(x.root)->table, &x.east->self);
    assert_int_equal(east->notice->announcement->hosts, 62);
    assert_int_equal(announcement_serving(east->notice->announcement), 62);
    assert_in_range(east->flood->m.flood->payload.size, 200, 1400 + 100);
    assert_int_equal(region_announced(core_of(x.root))->region->gateways, 34);
}

static void assert_finds_what_fits(struct world *w, const struct site *vias, size_t n_vias, uint32_t hosts,
                                   int rounds)
{
    struct rng rng = {7};
    size_t found = 0, ruled_out = 0;
    for (int round = 0; round < rounds; round++) {
        struct site via = vias[(size_t)round % n_vias];
        if (round % 100 == 99)
            world_run(w, 5 * MINUTE_MS);
        if (round % 10 == 0)
            lease(via, phrase_of("l%d", round).text, random_request(&rng));
        if (round % 30 == 25)
            release(via, phrase_of("l%d", round - 25).text);
        struct request r = random_request(&rng);
        size_t expected = hosts_that_fit(w, &r);
        const struct answer *all =
            ask(via, (struct query){.op = OP_MATCH, .request = &r, .search.every_host = true});
        const struct answer *one = match(via, r);
        assert_int_equal(all->placement.n_places, expected);
        assert_int_equal(one->outcome, expected ? OUTCOME_DONE : OUTCOME_REFUSED);
        assert_int_equal(reason_total(all), expected ? 0 : hosts);
        assert_int_equal(reason_total(one), expected ? 0 : hosts);
        assert_string_equal(unreachable(one), "");
        found += expected > 0;
        ruled_out += reason_count(one, "ruled_out") > 0;
    }
    assert_true(found > (size_t)rounds / 4 && ruled_out > 0);
}

SCENARIO(through_three_levels_and_standbys_it_finds_what_asking_every_host_finds)
{
    struct world *w = *state;
    struct rng rng = {5};
    struct machine *root = add_parent(w, "root", "p", NULL), *north = add_parent(w, "north", "p", root);
    struct machine *parents[] = {add_parent(w, "west", "p", north), add_parent(w, "east", "p", north),
                                 add_parent(w, "south", "p", root)};
    struct machine *standby = add_parent(w, "elsewhere", "p", north);
    TEXT_COPY(standby->scheduler.region, "west");
    parents[2]->scheduler.announce.max_bytes = 300;
    struct site sites[7] = {[6].scheduler = root};
    for (size_t i = 0; i < 6; i++) {
        sites[i] = add_below(parents[i / 2], phrase_of("%c", (int)('a' + i)).text, 0);
        add_varied_hosts(sites[i], 4, &rng);
        if (i < 2)
            world_adopt(standby, sites[i].scheduler);
    }
    warm_up(w);
    assert_int_equal(region_announced(core_of(root))->hosts, 24);
    assert_int_equal(region_announced(core_of(root))->region->height, 3);
    assert_false(region_announced(core_of(root))->region->partial);
    assert_finds_what_fits(w, sites, LENGTH(sites), 24, 250);
}

SCENARIO(a_site_under_two_regions_is_counted_once)
{
    struct world *w = *state;
    struct tree x = totals(w);
    struct machine *north = add_parent(w, "north", "p", x.root);
    world_connect(add_below(north, "e", 2).scheduler, x.d.scheduler);
    world_adopt(x.root, x.c.scheduler);
    warm_up(w);
    assert_finds_what_fits(w, (const struct site[]){x.a, x.c, x.d, {x.root, NULL}}, 4, 5, 40);
}

SCENARIO(a_cycle_of_parents_is_logged_and_goes_quiet_and_still_serves)
{
    struct world *w = *state;
    struct tree x = totals(w);
    world_adopt(x.west, x.root);
    warm_up(w);
    world_run(w, 20 * SECOND_MS);
    assert_contains(buf_text(&x.root->log), "form a cycle");
    buf_truncate(&x.root->announcements, 0);
    world_run(w, MINUTE_MS);
    assert_int_equal(occurrences(&x.root->announcements, "merged"), 2);
    assert_finds_what_fits(w, (const struct site[]){x.a, x.d}, 2, 4, 40);

    x.root->dials.n = x.root->scheduler.n_parents = 0;
    machine_reload(x.root);
    world_run(w, 5 * SECOND_MS);
    assert_placed(match(x.a, cores(20)), "d1");
    assert_int_equal(region_announced(core_of(x.root))->region->height, 2);
}

/* West and east are each above the other. Only a parent above the root would miss its hosts. */
static void restart_root_at_height(struct world *w, uint32_t height)
{
    struct tree x = totals(w);
    world_adopt(add_parent(w, "top", "p", NULL), x.root);
    world_adopt(x.west, x.east);
    world_adopt(x.east, x.west);
    world_start(w);
    const struct announcement *a = NULL;
    for (int i = 0; i < 1000 && (!a || a->region->height < height); i++) {
        world_run(w, 10);
        a = region_announced(core_of(x.root));
    }
    assert_true(a && a->hosts > 4);
    world_run(w, 10);
    machine_kill(x.root);
    world_run(w, 10 * SECOND_MS);
    warm_up(w);
    world_run(w, MINUTE_MS);
    assert_outcome(release(x.a, "never-granted"), OUTCOME_INVALID);
}

SCENARIO(hosts_that_were_counted_round_a_cycle_are_not_missed_after_a_restart)
{
    restart_root_at_height(*state, REGION_HEIGHT_MAX - 2);
}

SCENARIO(nor_are_those_counted_just_as_the_cycle_was_noticed)
{
    restart_root_at_height(*state, REGION_HEIGHT_MAX);
}

SCENARIO(a_lease_across_regions_is_all_or_none_and_any_scheduler_can_tend_it)
{
    struct tree x = totals(*state);
    warm_up(*state);
    struct request three = cores(7), four = cores(7);
    three.count = 3;
    four.count = 4;
    const struct answer *refusal = lease(x.a, "four", four);
    assert_refused(refusal, "too_few");
    assert_int_equal(reason_total(refusal), 4);
    assert_int_equal(ask(x.d, (struct query){.op = OP_LEASES, .leases.with_inactive = true})->leases.n_rows,
                     0);

    uint64_t attempt = lease(x.a, "x", three)->leases.rows[0].ticket.attempt;
    assert_int_equal(lease(x.c, "x", three)->leases.rows[2].ticket.attempt, attempt);
    assert_int_equal(count_leases(x.d), 3);
    assert_int_equal(renew(x.d, "x", (struct demand){.duration_ms = 2 * HOUR_MS})->leases.n_rows, 3);
    assert_refused(match(x.a, cores(30)), "ruled_out");
    assert_done(release(x.b, "x"));
    assert_placed(match(x.a, cores(30)), "d1"); /* The risen ceiling came ahead of the answer. */
    assert_int_equal(count_leases(x.a), 0);
    assert_outcome(release(x.a, "never"), OUTCOME_INVALID);
}

SCENARIO(every_query_reaches_a_host_in_another_region)
{
    struct tree x = totals(*state);
    warm_up(*state);
    struct request r = cores(20);
    assert_int_equal(ask(x.a, (struct query){.op = OP_HOSTS})->hosts.n_rows, 4);
    assert_int_equal(ask(x.a, (struct query){.op = OP_AUDIT})->audit.n_rows, 4);
    assert_int_equal(ask(x.a, (struct query){.op = OP_GROUPS, .site = "d"})->groups.n_sites, 1);
    const struct answer *a = ask(x.a, (struct query){.op = OP_STATUS});
    assert_true(a->groups.n_sites == 4 && a->status.n_censuses == 4 && a->groups.n_regions == 3 &&
                a->status.n_parents == 1);
    a = ask(x.a, (struct query){.op = OP_EXPLAIN, .site = "c", .host = "c1", .request = &r});
    assert_string_equal(a->explain.explanation->refusal, "cpu");

    a = match(x.a, cores(40));
    assert_string_equal(a->placement.offers->site, "d");
    assert_placed(match(x.a, (struct request){.demand = a->placement.offers->demand, .count = 1}), "d1");
    a = match_at(x.a, "c", r);
    assert_true(reason_count(a, "site") == 3 && reason_total(a) == 4);
    assert_int_equal(reason_count(match_at(x.a, "b", r), "site"), 3);
    assert_outcome(match_at(x.a, "nowhere", r), OUTCOME_INVALID);

    struct query drain = {.op = OP_DRAIN, .site = "d", .host = "d1"};
    assert_outcome(ask_as(x.a, identity_of(ROLE_ADMIN, "a", "root"), drain), OUTCOME_DENIED);
    assert_done(ask_as(x.a, person(ROLE_ADMIN, "root"), drain));
    assert_string_equal(host_seen(x.b, "d1").headroom.closed, "drained");
}

SCENARIO(a_job_runs_in_another_region_while_its_parent_restarts)
{
    struct world *w = *state;
    struct tree x = totals(w);
    struct machine *worker = add_worker(x.d, "worker", 4);
    warm_up(w);
    assert_done(submit(x.a, job_of("j", "sleep 60000 exit 0")));
    world_run(w, 15 * SECOND_MS);
    assert_running(x.a, "j");
    machine_kill(x.east);
    world_run(w, 5 * SECOND_MS);
    world_start(w);
    world_run(w, MINUTE_MS);
    assert_succeeded(x.a, "j");
    assert_contains(output_of(x.a, "j"), "OGIVE_JOB_ID=j\n");
    assert_int_equal(worker->processes.n, 1);
    assert_int_equal(count_leases(x.a), 0);
}

SCENARIO(without_their_parent_children_serve_and_name_it)
{
    struct world *w = *state;
    struct tree x = totals(w);
    warm_up(w);
    assert_done(lease(x.a, "far", cores(20)));
    machine_kill(x.west);
    world_run(w, SECOND_MS);
    assert_placed(lease(x.a, "near", cores(7)), "b1");
    assert_string_equal(unreachable(match(x.a, cores(10))), "west");
    assert_string_equal(unreachable(match_at(x.a, "d", cores(1))), "d west");
    assert_string_equal(unreachable(match(x.c, cores(100))), "west");
    assert_outcome(release(x.a, "far"), OUTCOME_FAILED);
    assert_contains(buf_text(&x.a.scheduler->announcements), "withdrawn region=west");

    /* One that starts meanwhile does not know its parent's name, but knows that it misses one. */
    machine_kill(x.a.scheduler);
    machine_kill(x.b.scheduler);
    machine_start(x.a.scheduler);
    world_run(w, 11 * SECOND_MS);
    assert_string_equal(unreachable(match(x.a, cores(10))), "parent");
    warm_up(w);
    assert_done(release(x.a, "far"));
}

SCENARIO(a_site_that_is_lost_in_a_far_region_is_named)
{
    struct tree x = totals(*state);
    warm_up(*state);
    machine_kill(x.d.scheduler);
    world_run(*state, 2 * SECOND_MS);
    const struct answer *a = match(x.a, cores(20));
    assert_string_equal(unreachable(a), "d");
    assert_int_equal(reason_total(a), 3);
}

SCENARIO(a_standby_or_a_peer_leads_round_a_lost_parent)
{
    struct world *w = *state;
    struct tree x = totals(w);
    struct machine *standby = add_parent(w, "east", "standby", x.root);
    world_adopt(standby, x.c.scheduler);
    world_adopt(standby, x.d.scheduler);
    warm_up(w);
    machine_freeze(x.east, HOUR_MS);
    assert_placed(match(x.a, cores(20)), "d1");
    assert_placed(match(x.c, cores(20)), "d1");
    world_cut(w, x.a.scheduler, x.west, true);
    world_run(w, 20 * SECOND_MS);
    assert_placed(lease(x.a, "x", cores(20)), "d1");
    assert_placed(match_at(x.d, "a", cores(1)), "a1");
    const struct answer *a = match(x.a, cores(100));
    assert_string_equal(unreachable(a), "");
    assert_int_equal(reason_total(a), 4);
}

SCENARIO(restarted_parents_miss_a_site_that_stays_away_until_it_is_forgotten)
{
    struct world *w = *state;
    struct tree x = totals(w);
    x.east->scheduler.forget_after_ms = 10 * MINUTE_MS;
    warm_up(w);
    assert_placed(lease(x.a, "x", cores(20)), "d1");
    world_cut(w, x.d.scheduler, x.east, true);
    machine_kill(x.east);
    machine_kill(x.root);
    warm_up(w);
    assert_outcome(release(x.a, "x"), OUTCOME_FAILED);
    world_run(w, MINUTE_MS);
    assert_outcome(release(x.c, "x"), OUTCOME_FAILED);
    assert_string_equal(unreachable(match(x.a, cores(100))), "d");
    world_run(w, 10 * MINUTE_MS);
    assert_string_equal(unreachable(match(x.a, cores(100))), "");
    assert_int_equal(x.east->disk.n, 1);
    world_heal(w);
    world_run(w, 10 * SECOND_MS);
    assert_done(release(x.a, "x"));
}

static bool drop_site_state(void *context, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)context, (void)from, (void)to;
    struct error err;
    struct packet *p = wire_decode(frame, &err);
    bool passes = !p || !p->m.site_state;
    packet_drop(p);
    return passes;
}

SCENARIO(a_host_that_was_counted_at_two_gateways_is_not_missed_after_a_parent_restarts)
{
    struct world *w = *state;
    struct tree x = totals(w);
    struct machine *mover = add_host(x.d, "mover", 1), *second = world_add(w, ROLE_GATEWAY, "d", "second");
    world_connect(second, x.d.scheduler);
    world_connect(mover, second);
    add_host((struct site){x.d.scheduler, second}, "stayer", 1);
    warm_up(w);
    w->tap = drop_site_state; /* Or the first gateway would learn of the move at once. */
    world_cut(w, mover, x.d.gateway, true);
    for (int i = 0; i < 6000 && region_announced(core_of(x.east))->hosts == 4; i++)
        world_run(w, 10);
    world_run(w, 10);
    assert_int_equal(region_announced(core_of(x.east))->hosts, 5);
    machine_kill(x.east);
    w->tap = NULL;
    machine_reset_links(second);
    world_heal(w);
    world_run(w, MINUTE_MS);
    machine_start(x.east);
    world_run(w, MINUTE_MS);
    assert_int_equal(region_announced(core_of(x.east))->hosts, 4);
    assert_outcome(release(x.a, "never-granted"), OUTCOME_INVALID);
}

static bool keep_order(void *kept, struct machine *from, struct machine *to, struct bytes frame)
{
    struct error err;
    struct packet *p = wire_decode(frame, &err);
    if (from && text_equal(from->self.site, "east") && text_equal(to->self.site, "d") && p && p->m.relay)
        packet_replace(kept, p);
    packet_drop(p);
    return true;
}

SCENARIO(a_parent_cannot_play_a_query_again_or_forge_a_region)
{
    struct world *w = *state;
    struct tree x = totals(w);
    warm_up(w);
    struct packet *kept = NULL;
    struct identity admin = person(ROLE_ADMIN, "root");
    w->context = &kept;
    w->tap = keep_order;
    assert_done(ask_as(x.a, admin, (struct query){.op = OP_DRAIN, .site = "d", .host = "d1"}));
    w->tap = NULL;
    assert_done(ask_as(x.a, admin, (struct query){.op = OP_UNDRAIN, .site = "d", .host = "d1"}));
    require(kept, "no query was seen");
    assert_true(world_inject(x.east, x.d.scheduler, &kept->m));

    struct announcement empty = {.region = &(struct region){.name = "east", .height = 1}};
    struct notice forged = {x.east->self, UINT64_MAX, 1, HOUR_MS, .announcement = &empty};
    struct envelope e = {0};
    envelope_seal(&e, &(struct message){.notice = &forged}, &x.west->signer);
    assert_true(world_inject(x.west, x.root, &(struct message){.flood = &e.sealed}));
    world_run(w, 100);
    assert_contains(buf_text(&x.d.gateway->log), "it was played before");
    assert_contains(buf_text(&x.root->log), "but signed by scheduler west/p");
    assert_placed(match(x.a, cores(20)), "d1");
    envelope_free(&e);
    packet_drop(kept);
}

struct interception {
    const struct machine *to;
    struct packet *query;
};

/* Keeps the last query on its way to one machine, which never gets it. */
static bool intercept(void *context, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)from;
    struct interception *i = context;
    struct error err;
    struct packet *p = to == i->to ? wire_decode(frame, &err) : NULL;
    bool wanted = p && p->m.relay && p->m.relay->query;
    if (wanted)
        packet_replace(&i->query, p);
    packet_drop(p);
    return !wanted;
}

/* Answers a query that was intercepted, with the key of whoever is last on its route. */
static void answer_along(struct machine *from, struct machine *to, struct relay relay, struct answer a)
{
    struct error err;
    struct packet *query = relay.query ? wire_decode(relay.query->payload, &err) : NULL;
    struct answer_context context = answer_context_of(&relay, query ? query->m.query : NULL);
    struct machine author = {.self = relay.route[relay.n_route - 1]};
    struct signer signer = {from->signer.sign, from->signer.verify, &author};
    struct buf encoded = relay_encode_answer(&context, &signer, relay.call, a);
    relay.query = NULL;
    relay.answer = bytes_of(&encoded);
    assert_true(world_inject(from, to, &(struct message){.relay = &relay}));
    buf_free(&encoded);
    packet_drop(query);
}

SCENARIO(a_child_that_is_not_on_the_route_cannot_answer_for_another_site)
{
    struct world *w = *state;
    struct tree x = totals(w);
    warm_up(w);
    struct interception seen = {x.d.gateway, NULL};
    w->context = &seen;
    w->tap = intercept;
    struct request r = cores(20);
    struct exchange *asked =
        world_send(x.a.scheduler, person(ROLE_USER, "u"), (struct query){.op = OP_MATCH, .request = &r});
    world_run(w, 200);
    require(seen.query, "no query was seen");
    struct relay genuine = *seen.query->m.relay;
    struct identity route[] = {x.a.scheduler->self, x.west->self, x.b.scheduler->self};
    struct place forged = {.site = "d", .host = "forged"}, real = {.site = "d", .host = "d1"};
    struct relay stray = {.route = route, .n_route = 3, .at = 1, .call = genuine.call};
    answer_along(
        x.b.scheduler, x.west, stray,
        (struct answer){.outcome = OUTCOME_DONE, .placement.places = &forged, .placement.n_places = 1});
    world_run(w, 200);
    genuine.at--;
    answer_along(
        x.d.gateway, x.d.scheduler, genuine,
        (struct answer){.outcome = OUTCOME_DONE, .placement.places = &real, .placement.n_places = 1});
    assert_placed(world_await(w, asked), "d1");
    packet_drop(seen.query);
}

SCENARIO(a_parent_that_makes_up_one_region_after_another_cannot_keep_a_request_going)
{
    struct world *w = *state;
    struct tree x = totals(w);
    warm_up(w);
    struct interception seen = {x.west, NULL};
    w->context = &seen;
    w->tap = intercept;
    struct exchange *asked =
        world_send(x.a.scheduler, person(ROLE_USER, "u"), (struct query){.op = OP_HOSTS});
    unsigned referrals = 0;
    for (world_run(w, 50); seen.query && referrals < 100; world_run(w, 50)) {
        struct identity route[] = {x.west->self,
                                   identity_of(ROLE_SCHEDULER, "far", phrase_of("p%u", referrals++).text)};
        struct region region = {.height = 1, .partial = true};
        TEXT_COPY(region.name, route[1].name);
        struct lead lead = {
            .site = {route[1], true, .announcement.region = &region}, .route = route, .n_route = 2};
        struct relay back = *seen.query->m.relay;
        back.at--;
        answer_along(x.west, x.a.scheduler, back,
                     (struct answer){.outcome = OUTCOME_DONE, .groups.leads = &lead, .groups.n_leads = 1});
        packet_drop(seen.query);
        seen.query = NULL;
    }
    packet_drop(seen.query);
    w->tap = NULL;
    assert_in_range(referrals, 2 * REGION_HEIGHT_MAX, ROUTE_MAX);
    const struct answer *a = world_await(w, asked);
    assert_int_equal(a->hosts.n_rows, 2);
    assert_string_equal(unreachable(a), phrase_of("p%u", referrals - 1).text);
}

SCENARIO(the_site_of_a_lost_parent_is_unreachable_not_unknown)
{
    struct world *w = *state;
    struct site top = add_site(w, "top");
    add_host(top, "big", 16);
    struct site a = add_below(top.scheduler, "a", 2);
    warm_up(w);
    assert_placed(match_at(a, "top", cores(1)), "big");
    machine_kill(top.scheduler);
    world_run(w, SECOND_MS);
    const struct answer *refusal = match_at(a, "top", cores(1));
    assert_outcome(refusal, OUTCOME_REFUSED);
    assert_string_equal(unreachable(refusal), "top");
}

SCENARIO(a_reload_moves_a_peer_below_its_parent)
{
    struct world *w = *state;
    struct site top = add_site(w, "top"), a = add_site(w, "a");
    add_host(top, "big", 16);
    add_host(a, "small", 2);
    world_connect(a.scheduler, top.scheduler);
    warm_up(w);
    a.scheduler->dials.n = 0;
    world_adopt(top.scheduler, a.scheduler);
    machine_reload(a.scheduler);
    world_run(w, 2 * SECOND_MS);
    assert_int_equal(ask(top, (struct query){.op = OP_STATUS})->status.n_children, 1);
    assert_placed(lease(a, "x", cores(10)), "big");
    const struct answer *refusal = match(a, cores(10));
    assert_true(reason_total(refusal) == 2 && !refusal->n_unreachable);
    world_run(w, 2 * MINUTE_MS);
    assert_int_equal(ask(a, (struct query){.op = OP_HOSTS})->hosts.n_rows, 2);
    assert_int_equal(core_of(a.scheduler)->table.entries.n, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_request_climbs_only_as_far_as_it_must),
        scenario(a_table_and_an_announcement_do_not_grow_with_the_federation),
        scenario(through_three_levels_and_standbys_it_finds_what_asking_every_host_finds),
        scenario(a_site_under_two_regions_is_counted_once),
        scenario(a_cycle_of_parents_is_logged_and_goes_quiet_and_still_serves),
        scenario(hosts_that_were_counted_round_a_cycle_are_not_missed_after_a_restart),
        scenario(nor_are_those_counted_just_as_the_cycle_was_noticed),
        scenario(a_lease_across_regions_is_all_or_none_and_any_scheduler_can_tend_it),
        scenario(every_query_reaches_a_host_in_another_region),
        scenario(a_job_runs_in_another_region_while_its_parent_restarts),
        scenario(without_their_parent_children_serve_and_name_it),
        scenario(a_site_that_is_lost_in_a_far_region_is_named),
        scenario(a_standby_or_a_peer_leads_round_a_lost_parent),
        scenario(restarted_parents_miss_a_site_that_stays_away_until_it_is_forgotten),
        scenario(a_host_that_was_counted_at_two_gateways_is_not_missed_after_a_parent_restarts),
        scenario(a_parent_cannot_play_a_query_again_or_forge_a_region),
        scenario(a_child_that_is_not_on_the_route_cannot_answer_for_another_site),
        scenario(a_parent_that_makes_up_one_region_after_another_cannot_keep_a_request_going),
        scenario(the_site_of_a_lost_parent_is_unreachable_not_unknown),
        scenario(a_reload_moves_a_peer_below_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
