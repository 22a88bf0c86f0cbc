/* Roles, quotas and limits, and what a relay cannot do. */
#include "common/wire/schema.h"
#include "tests/support/federation.h"

static const struct answer *lease_as(struct site via, struct identity user, const char *id, struct request r)
{
    struct ticket t = ticket_named(id);
    return ask_as(via, user, (struct query){.op = OP_LEASE, .request = &r, .ticket = &t});
}

struct chain {
    struct site a, relay, c;
    struct packet *seen; /* The first announcement that the tap saw, or the last query. */
};

static void make_chain(struct world *w, struct chain *x)
{
    *x = (struct chain){add_site(w, "a"), add_site(w, "relay"), add_site(w, "c"), NULL};
    world_connect(x->a.scheduler, x->relay.scheduler);
    world_connect(x->relay.scheduler, x->c.scheduler);
    add_host(x->c, "n", 16);
    w->context = x;
    settle_world(w);
}

SCENARIO(viewers_look_users_own_and_admins_run_their_site)
{
    struct chain x;
    make_chain(*state, &x);
    struct identity viewer = person(ROLE_VIEWER, "v"), other = person(ROLE_USER, "other");
    struct identity far_admin = identity_of(ROLE_ADMIN, "a", "root"),
                    admin = identity_of(ROLE_ADMIN, "c", "root");
    assert_done(lease(x.a, "x", cores(1)));
    assert_int_equal(ask_as(x.a, viewer, (struct query){.op = OP_LEASES})->leases.n_rows, 1);
    assert_outcome(lease_as(x.a, viewer, "y", cores(1)), OUTCOME_DENIED);

    struct query take = {.op = OP_RELEASE, .ticket = &(struct ticket){.id = "x", .owner = "u@" WORLD_PEOPLE}};
    struct query drain = {.op = OP_DRAIN, .site = "c", .host = "n"};
    const struct identity outsiders[] = {viewer, other, far_admin};
    for (size_t i = 0; i < LENGTH(outsiders); i++) {
        assert_outcome(ask_as(x.a, outsiders[i], take), OUTCOME_DENIED);
        assert_outcome(ask_as(x.a, outsiders[i], drain), OUTCOME_DENIED);
    }
    assert_int_equal(count_leases(x.a), 1);
    assert_done(ask_as(x.c, admin, take));
    assert_done(ask_as(x.c, admin, drain));
    assert_int_equal(count_leases(x.a), 0);
    assert_refused(match(x.c, cores(1)), "drained");
}

SCENARIO(each_door_opens_only_to_its_own_roles_and_site)
{
    struct chain x;
    make_chain(*state, &x);
    struct machine *foreign_host = world_add(*state, ROLE_HOST, "a", "foreign"),
                   *lost_host = world_add(*state, ROLE_HOST, "c", "lost");
    struct machine *foreign_gateway = world_add(*state, ROLE_GATEWAY, "a", "foreign");
    world_connect(foreign_host, x.c.gateway);
    world_connect(lost_host, x.c.scheduler);
    world_connect(foreign_gateway, x.c.scheduler);
    settle_world(*state);
    assert_int_equal(ask(x.c, (struct query){.op = OP_HOSTS})->hosts.n_rows, 1);
    assert_int_equal(ask(x.c, (struct query){.op = OP_GROUPS})->groups.n_sites, 3);
    assert_contains(buf_text(&foreign_host->log), "needs a gateway of its own site");
    assert_contains(buf_text(&x.c.gateway->log), "turned a connection away");
    const struct identity strangers[] = {identity_of(ROLE_USER, "a", "u"), identity_of(ROLE_HOST, "c", "n")};
    for (size_t i = 0; i < LENGTH(strangers); i++)
        assert_contains(ask_as(x.c, strangers[i], (struct query){.op = OP_HOSTS})->text, "but not");
}

static void flood(struct chain *x, const struct sealed *sealed)
{
    assert_true(world_inject(x->relay.scheduler, x->a.scheduler, &(struct message){.flood = sealed}));
    world_run(x->a.scheduler->world, 100);
}

static uint32_t hosts_announced_by_c(struct chain *x)
{
    return ask(x->a, (struct query){.op = OP_GROUPS, .site = "c"})->groups.sites[0].announcement.hosts;
}

SCENARIO(a_relay_cannot_forge_an_announcement)
{
    struct chain x;
    make_chain(*state, &x);
    struct notice forged = {x.c.gateway->self, UINT64_MAX, 1, HOUR_MS, &(struct announcement){.hosts = 999},
                            .n_links = 0};
    struct envelope e = {0};
    envelope_seal(&e, &(struct message){.notice = &forged}, &x.relay.scheduler->signer);
    flood(&x, &e.sealed);
    assert_contains(buf_text(&x.a.scheduler->log), "but signed by scheduler relay/scheduler");
    e.sealed.certificates = (struct bytes){(const uint8_t *)&forged.origin, sizeof forged.origin};
    flood(&x, &e.sealed);
    assert_contains(buf_text(&x.a.scheduler->log), "the signature is wrong");
    assert_int_equal(hosts_announced_by_c(&x), 1);
    envelope_free(&e);
}

static bool keep_from_c_or_to_it(void *context, struct machine *from, struct machine *to, struct bytes frame)
{
    struct chain *x = context;
    struct error err;
    struct packet *packet = wire_decode(frame, &err);
    require(packet, "%s", err.text);
    bool announcement = from == x->c.gateway && packet->m.flood && !x->seen;
    bool query = from == x->relay.scheduler && to == x->c.scheduler && packet->m.relay;
    if (announcement || query)
        packet_replace(&x->seen, packet);
    packet_drop(packet);
    return true;
}

SCENARIO(a_relay_cannot_play_an_announcement_again)
{
    struct chain x;
    struct world *w = *state;
    make_chain(w, &x);
    w->tap = keep_from_c_or_to_it;
    machine_reset_links(x.c.scheduler); /* A new link starts with a whole one. */
    world_run(w, SECOND_MS);
    w->tap = NULL;
    require(x.seen, "no announcement was seen");
    add_host(x.c, "second", 4);
    settle_world(w);
    flood(&x, x.seen->m.flood);
    assert_int_equal(hosts_announced_by_c(&x), 2);
    packet_drop(x.seen);
}

SCENARIO(a_relay_cannot_play_a_query_again_or_pose_as_a_user)
{
    struct chain x;
    struct world *w = *state;
    make_chain(w, &x);
    struct identity admin = person(ROLE_ADMIN, "root");
    w->tap = keep_from_c_or_to_it;
    assert_done(ask_as(x.a, admin, (struct query){.op = OP_DRAIN, .site = "c", .host = "n"}));
    w->tap = NULL;
    require(x.seen && x.seen->m.relay, "no query was seen");
    assert_done(ask_as(x.a, admin, (struct query){.op = OP_UNDRAIN, .site = "c", .host = "n"}));
    assert_true(world_inject(x.relay.scheduler, x.c.scheduler, &x.seen->m));
    world_run(w, 100);
    assert_contains(buf_text(&x.c.gateway->log), "it was played before");

    /* In its own name it may speak only for its own people, and it cannot sign in another's. */
    struct error err;
    struct packet *inner = wire_decode(x.seen->m.relay->query->payload, &err);
    require(inner, "%s", err.text);
    struct query q = *inner->m.query;
    struct identity admin_of_c = identity_of(ROLE_ADMIN, "c", "root");
    q.user = &admin_of_c;
    q.call += 100;
    struct envelope e = {0};
    envelope_seal(&e, &(struct message){.query = &q}, &x.relay.scheduler->signer);
    const struct relay *real = x.seen->m.relay;
    struct relay as_a = {real->route, real->n_route, real->at, q.call, &e.sealed, {0}};
    struct relay as_itself = {real->route + 1, real->n_route - 1, real->at - 1, q.call, &e.sealed, {0}};
    world_inject(x.relay.scheduler, x.c.scheduler, &(struct message){.relay = &as_a});
    world_inject(x.relay.scheduler, x.c.scheduler, &(struct message){.relay = &as_itself});
    world_run(w, 100);
    assert_contains(buf_text(&x.c.gateway->log), "but signed by scheduler relay/scheduler");
    assert_contains(buf_text(&x.c.gateway->log), "cannot speak for admin c/root");

    /* Nor does a restart, which forgets what was played, let it in. */
    machine_kill(x.c.gateway);
    settle_world(w);
    world_inject(x.relay.scheduler, x.c.scheduler, &x.seen->m);
    world_run(w, 100);
    assert_done(match(x.c, cores(1)));
    envelope_free(&e);
    packet_drop(inner);
    packet_drop(x.seen);
}

/* Stands for a relay that changes the answers that it passes from c to a. */
struct forger {
    struct chain chain;
    enum { FORGE_UNSIGNED, FORGE_AS_ITSELF, FORGE_UNRELAYED, FORGE_EARLIER, FORGE_DROP_FIRST } how;
    struct buf earlier;
    unsigned answers;
    bool injected;
};

static bool forge(void *context, struct machine *from, struct machine *to, struct bytes frame)
{
    struct forger *f = context;
    struct error err;
    struct packet *packet = wire_decode(frame, &err);
    const struct relay *real = packet->m.relay;
    bool passes = !real || real->query || from != f->chain.relay.scheduler || to != f->chain.a.scheduler ||
                  !text_equal(real->route[real->n_route - 1].site, "c");
    if (!passes && f->injected) {
        passes = true;
        f->injected = false;
    } else if (!passes && f->how >= FORGE_EARLIER && !f->answers++) {
        buf_append(&f->earlier, real->answer.data, real->answer.size);
        passes = f->how == FORGE_EARLIER;
    } else if (!passes && f->how == FORGE_DROP_FIRST) {
        passes = true;
    } else if (!passes) {
        struct answer lie = {.call = real->call,
                             .outcome = OUTCOME_DONE,
                             .placement.n_places = 1,
                             .placement.places = &(struct place){"c", "ghost"}};
        struct buf plain = {0}, signature = {0}, wrapped = {0};
        wire_encode(&(struct message){.answer = &lie}, &plain);
        struct signed_answer own = {.answer = bytes_of(&plain)};
        own.certificates = from->signer.sign(from->signer.context, own.answer, &signature);
        own.signature = bytes_of(&signature);
        wire_encode(&(struct message){.signed_answer = &own}, &wrapped);
        struct relay forged = *real;
        forged.answer = bytes_of(f->how == FORGE_EARLIER     ? &f->earlier
                                 : f->how == FORGE_AS_ITSELF ? &wrapped
                                                             : &plain);
        f->injected = f->how != FORGE_UNRELAYED;
        world_inject(from, to,
                     f->how == FORGE_UNRELAYED ? &(struct message){.answer = &lie}
                                               : &(struct message){.relay = &forged});
        buf_free(&plain), buf_free(&signature), buf_free(&wrapped);
    }
    packet_drop(packet);
    return passes;
}

SCENARIO(a_relay_cannot_make_up_an_answer_or_pass_off_an_earlier_one)
{
    struct world *w = *state;
    struct forger f = {0};
    make_chain(w, &f.chain);
    assert_placed(match(f.chain.a, cores(1)), "n");
    w->tap = forge;
    for (f.how = FORGE_UNSIGNED; f.how <= FORGE_EARLIER; f.how++) {
        if (f.how == FORGE_EARLIER)
            assert_placed(match(f.chain.a, cores(1)), "n");
        const struct answer *a = match(f.chain.a, cores(1));
        assert_int_not_equal(a->outcome, OUTCOME_DONE);
        assert_int_equal(a->n_unreachable, 1);
        assert_string_equal(a->unreachable[0].text, "c");
    }
    assert_contains(buf_text(&f.chain.a.scheduler->log), "cannot trust the answer of gateway c/gateway");
    buf_free(&f.earlier);
}

SCENARIO(a_relay_cannot_leave_a_part_out_of_an_answer)
{
    struct world *w = *state;
    struct forger f = {.how = FORGE_DROP_FIRST};
    make_chain(w, &f.chain);
    for (int i = 0; i < ROWS_PER_PART + 1; i++)
        assert_done(lease(f.chain.c, phrase_of("l%d", i).text, cores(0.01)));
    assert_int_equal(count_leases(f.chain.a), ROWS_PER_PART + 1);
    w->tap = forge;
    assert_int_equal(ask(f.chain.a, (struct query){.op = OP_LEASES})->n_unreachable, 1);
    buf_free(&f.earlier);
}

static struct quota cpu_quota(const char *who, uint64_t millicores)
{
    struct quota q = {.amounts = {{millicores, UINT64_MAX, UINT64_MAX, UINT64_MAX}},
                      .gpus = UINT32_MAX,
                      .leases = UINT32_MAX};
    TEXT_COPY(q.who, who);
    return q;
}

SCENARIO(a_site_limits_what_each_user_and_peer_holds)
{
    struct chain x;
    make_chain(*state, &x);
    const struct quota quotas[] = {cpu_quota("*@*", 3000), cpu_quota("big@c", 6000), cpu_quota("*", 4000)};
    x.c.gateway->gateway.quotas = quotas;
    x.c.gateway->gateway.n_quotas = LENGTH(quotas);
    machine_reload(x.c.gateway);
    struct identity one = identity_of(ROLE_USER, "a", "one"), two = identity_of(ROLE_USER, "a", "two");
    assert_refused(lease_as(x.a, one, "x", cores(4)), "quota");
    assert_done(lease_as(x.a, one, "x", cores(3)));
    assert_refused(lease_as(x.a, two, "x", cores(2)), "quota");
    assert_done(lease_as(x.a, two, "x", cores(1)));
    assert_done(lease_as(x.c, identity_of(ROLE_USER, "c", "big"), "x", cores(6)));

    struct exchange *burst[8];
    size_t granted = 0;
    for (size_t i = 0; i < LENGTH(burst); i++)
        burst[i] = send_lease(i % 2 ? x.a : x.c, phrase_of("b%zu", i).text, cores(1));
    for (size_t i = 0; i < LENGTH(burst); i++)
        granted += world_await(*state, burst[i])->outcome == OUTCOME_DONE;
    assert_int_equal(granted, 3);
    const char *id = ask(x.a, (struct query){.op = OP_LEASES})->leases.rows[5].ticket.id;
    assert_refused(renew(x.a, id, (struct demand){.amounts = {{2000}}}), "quota");
    assert_done(renew(x.a, id, (struct demand){0}));
    assert_done(release(x.a, id));
    assert_done(lease(x.a, "again", cores(1)));
}

SCENARIO(renewals_at_the_same_time_share_a_quota)
{
    struct chain x;
    make_chain(*state, &x);
    const struct quota quota = cpu_quota("*@*", 8000);
    x.c.gateway->gateway.quotas = &quota;
    x.c.gateway->gateway.n_quotas = 1;
    machine_reload(x.c.gateway);
    struct exchange *renewals[6];
    for (size_t i = 0; i < LENGTH(renewals); i++)
        assert_done(lease(x.a, phrase_of("q%zu", i).text, cores(1)));
    for (size_t i = 0; i < LENGTH(renewals); i++) {
        struct ticket t = ticket_named(phrase_of("q%zu", i).text);
        struct request larger = cores(2);
        renewals[i] = world_send(x.a.scheduler, person(ROLE_USER, "u"),
                                 (struct query){.op = OP_RENEW, .request = &larger, .ticket = &t});
    }
    for (size_t i = 0; i < LENGTH(renewals); i++)
        world_await(*state, renewals[i]);
    assert_in_range(host_seen(x.a, "n").headroom.held.of[RESOURCE_CPU], 7000, 8000);
}

SCENARIO(one_user_over_the_rate_limit_does_not_stop_another)
{
    struct chain x;
    make_chain(*state, &x);
    x.c.scheduler->scheduler.requests_per_s = 10;
    machine_reload(x.c.scheduler);
    struct exchange *flurry[30];
    size_t served = 0;
    for (size_t i = 0; i < LENGTH(flurry); i++)
        flurry[i] = world_send(x.c.scheduler, person(ROLE_USER, "eager"), (struct query){.op = OP_GROUPS});
    assert_done(match(x.c, cores(1)));
    for (size_t i = 0; i < LENGTH(flurry); i++) {
        const struct answer *a = world_await(*state, flurry[i]);
        served += a->outcome == OUTCOME_DONE;
        assert_true(a->outcome == OUTCOME_DONE || strstr(a->text, "limit of 10 requests a second"));
    }
    assert_int_equal(served, 10);
}

SCENARIO(what_a_later_version_asks_is_turned_down_by_name)
{
    struct chain x;
    make_chain(*state, &x);
    struct request r = cores(1);
    const struct answer *a =
        ask(x.a, (struct query){.op = OP_MATCH, .request = &r, .requires.unknown = "teleport"});
    assert_outcome(a, OUTCOME_INVALID);
    assert_contains(a->text, "teleport");
    assert_outcome(ask(x.a, (struct query){.op = OP_COUNT + 5}), OUTCOME_INVALID);
    assert_outcome(
        ask(x.a, (struct query){.op = OP_HOLD, .request = &r, .ticket = &(struct ticket){.id = "x"}}),
        OUTCOME_INVALID);
}

SCENARIO(a_host_that_claims_the_largest_numbers_spoils_no_query_or_record)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "n", 16);
    settle_world(*state);
    const struct answer *granted = lease(a, "x", cores(1));
    assert_done(granted);
    struct lease claim = granted->leases.rows[0];
    claim.ticket.term = TERM_MAX;
    claim.demand.duration_ms = TIME_MAX;
    assert_true(world_inject(host, a.gateway,
                             &(struct message){.report = &(struct report){.leases = &claim, .n_leases = 1}}));
    world_run(*state, 100);
    assert_contains(renew(a, "x", (struct demand){0})->text, "cannot be renewed any more");

    machine_kill(host);
    assert_outcome(release(a, "x"), OUTCOME_FAILED);
    world_run(*state, SECOND_MS);
    machine_kill(a.scheduler);
    settle_world(*state); /* The scheduler reads its decision back, and carries it out. */
    world_run(*state, MINUTE_MS);
    assert_int_equal(count_leases(a), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(viewers_look_users_own_and_admins_run_their_site),
        scenario(each_door_opens_only_to_its_own_roles_and_site),
        scenario(a_relay_cannot_forge_an_announcement),
        scenario(a_relay_cannot_play_an_announcement_again),
        scenario(a_relay_cannot_play_a_query_again_or_pose_as_a_user),
        scenario(a_relay_cannot_make_up_an_answer_or_pass_off_an_earlier_one),
        scenario(a_relay_cannot_leave_a_part_out_of_an_answer),
        scenario(a_site_limits_what_each_user_and_peer_holds),
        scenario(renewals_at_the_same_time_share_a_quota),
        scenario(one_user_over_the_rate_limit_does_not_stop_another),
        scenario(what_a_later_version_asks_is_turned_down_by_name),
        scenario(a_host_that_claims_the_largest_numbers_spoils_no_query_or_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
