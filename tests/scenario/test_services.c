/* Keeping a service's replicas running: restarts, lost and drained hosts, rollouts, quotas and roles. */
#include "tests/support/services.h"

#define THREE "cpu: 1\nreplicas: 3\nhealth: {path: /ok}\n"
#define FIRST THREE "command: [" SERVE "]\n"
#define SECOND THREE "command: [" SERVE ", warm, '8000']\n"

struct farm {
    struct world *w;
    struct site site;
    struct machine *n[3];
    size_t fewest, most; /* Endpoints whose processes run, and processes, since watch(). */
};

static struct farm farm_of(struct world *w, double first_cores, double other_cores)
{
    struct farm f = {w, add_site(w, "a")};
    for (size_t i = 0; i < LENGTH(f.n); i++)
        f.n[i] = add_worker(f.site, phrase_of("n%zu", i).text, i ? other_cores : first_cores);
    f.site.scheduler->scheduler.jobs_lease_ms = 4 * MINUTE_MS;
    settle_world(w);
    return f;
}

static struct farm serving(struct world *w)
{
    struct farm f = farm_of(w, 8, 8);
    assert_done(apply(f.site, FIRST));
    world_run(w, 10 * SECOND_MS);
    assert_web(f.site, SERVICE_READY, 3);
    return f;
}

static void look(void *context, struct machine *ignored)
{
    (void)ignored;
    struct farm *f = context;
    const char *file = map_get(&f->site.scheduler->endpoints, "web");
    size_t live = 0, all = 0;
    for (size_t i = 0; i < LENGTH(f->n); i++) {
        process_list running = running_on(f->w, f->n[i]);
        all += running.n;
        VEC_EACH (p, &running)
            live += (*p)->warm_ms <= f->w->now_ms && strstr(file, phrase_of("n%zu:%u\n", i, (*p)->port).text);
    }
    f->fewest = LESSER(f->fewest, live);
    f->most = GREATER(f->most, all);
}

static void watch(struct farm *f)
{
    f->fewest = SIZE_MAX;
    f->w->after_step = look;
    f->w->context = f;
}

static size_t ever_started(const struct farm *f)
{
    return f->n[0]->processes.n + f->n[1]->processes.n + f->n[2]->processes.n;
}

static size_t of_revision(const struct farm *f, uint32_t revision)
{
    const struct service_row *row = web(f->site);
    size_t n = 0;
    for (size_t i = 0; i < row->n_replicas; i++)
        n += row->replicas[i].revision == revision;
    return n;
}

SCENARIO(replicas_are_spread_even_where_one_host_is_by_far_the_emptiest)
{
    struct farm f = farm_of(*state, 64, 4);
    assert_string_equal(apply(f.site, FIRST)->text, "created");
    assert_done(rescale(f.site, (struct rescaling){true, true, 7, 7}));
    world_run(f.w, 10 * SECOND_MS);
    assert_web(f.site, SERVICE_READY, 7);
    assert_int_equal(endpoints_of(f.site), 7);
    assert_int_equal(running_on(f.w, f.n[1]).n, 2);
    assert_int_equal(running_on(f.w, f.n[2]).n, 2);
    assert_done(rescale(f.site, (struct rescaling){.sets_max = true, .max_replicas = 3}));
    world_run(f.w, 10 * SECOND_MS);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(running_on(f.w, f.n[i]).n, 1);
    assert_says(output_of(f.site, "web.1"), "OGIVE_JOB_ID=web.1");
}

SCENARIO(hosts_of_one_name_at_two_sites_are_told_apart)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    struct machine *near = add_worker(a, "n", 8), *far = add_worker(b, "n", 8);
    world_connect(b.scheduler, a.scheduler);
    settle_world(*state);
    assert_done(apply(a, "cpu: 1\nreplicas: 2\ncommand: [" SERVE "]"));
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(running_on(*state, near).n, 1);
    assert_int_equal(running_on(*state, far).n, 1);
}

SCENARIO(leases_are_renewed_and_applying_again_changes_nothing)
{
    struct farm f = serving(*state);
    assert_string_equal(apply(f.site, FIRST)->text, "unchanged");
    world_run(f.w, 10 * MINUTE_MS);
    assert_web(f.site, SERVICE_READY, 3);
    assert_int_equal(ever_started(&f), 3);
}

SCENARIO(a_restart_of_any_daemon_touches_neither_replicas_nor_endpoints)
{
    struct farm f = serving(*state);
    struct machine *victims[] = {f.site.scheduler, f.site.gateway, f.n[0]};
    const int64_t down_ms[] = {2 * MINUTE_MS, MINUTE_MS, 5 * SECOND_MS};
    watch(&f);
    for (size_t i = 0; i < LENGTH(victims); i++) {
        machine_kill(victims[i]);
        world_run(f.w, down_ms[i]);
        machine_start(victims[i]);
        world_run(f.w, 90 * SECOND_MS);
        assert_web(f.site, SERVICE_READY, 3);
    }
    assert_int_equal(f.fewest, 3);
    assert_int_equal(running_on(f.w, NULL).n, 3);
    for (size_t i = 0; i < 3; i++)
        assert_true(process_end_ms(f.n[i]->processes.items[0]) > f.w->now_ms);
}

TEST(a_rollout_is_finished_whenever_the_scheduler_is_killed)
{
    for (int64_t trial = 0; trial < 24; trial++) {
        struct farm f = serving(world_create((uint64_t)trial));
        watch(&f);
        assert_done(apply(f.site, SECOND));
        world_run(f.w, trial < 8 ? 3 * trial : (trial - 7) * 2501);
        machine_kill(f.site.scheduler);
        machine_start(f.site.scheduler);
        world_run(f.w, 80 * SECOND_MS);
        assert_web(f.site, SERVICE_READY, 3);
        assert_int_equal(of_revision(&f, 2), 3);
        assert_int_equal(f.fewest, 3);
        assert_int_equal(ever_started(&f), 6);
        assert_int_equal(count_leases(f.site), 3);
        world_destroy(f.w);
    }
}

SCENARIO(a_replica_on_a_lost_host_is_replaced_and_stopped_when_the_host_is_back)
{
    struct farm f = serving(*state);
    world_cut(f.w, f.n[1], f.site.gateway, true);
    world_run(f.w, MINUTE_MS);
    assert_web(f.site, SERVICE_READY, 3);
    assert_null(strstr(map_get(&f.site.scheduler->endpoints, "web"), "n1:"));
    assert_says(web_decision(f.site, "replace"), "a/n1, which has been silent");
    assert_int_equal(running_on(f.w, NULL).n, 4);
    world_heal(f.w);
    world_run(f.w, 20 * SECOND_MS);
    assert_int_equal(running_on(f.w, NULL).n, 3);
    assert_int_equal(endpoints_of(f.site), 3);
}

SCENARIO(a_drained_host_loses_its_replica_only_once_another_serves)
{
    struct farm f = serving(*state);
    watch(&f);
    assert_done(ask_as(f.site, person(ROLE_ADMIN, "root"),
                       (struct query){.op = OP_DRAIN, .site = "a", .host = "n2"}));
    world_run(f.w, 20 * SECOND_MS);
    assert_web(f.site, SERVICE_READY, 3);
    assert_int_equal(running_on(f.w, f.n[2]).n, 0);
    assert_int_equal(f.fewest, 3);
    assert_says(web_decision(f.site, "replace"), "drained");
}

SCENARIO(a_replica_that_is_cancelled_or_unhealthy_is_replaced)
{
    struct farm f = serving(*state);
    assert_done(cancel(f.site, "web.1", 0));
    world_run(f.w, 2 * SECOND_MS);
    assert_web(f.site, SERVICE_READY, 3);
    world_run(f.w, 2 * MINUTE_MS);
    struct process *ill = running_on(f.w, f.n[1]).items[0];
    ill->sick = true;
    world_run(f.w, 6 * SECOND_MS);
    assert_null(strstr(map_get(&f.site.scheduler->endpoints, "web"), phrase_of("n1:%u", ill->port).text));
    world_run(f.w, 10 * SECOND_MS);
    assert_true(ill->stopped);
    assert_web(f.site, SERVICE_READY, 3);
    assert_says(web_decision(f.site, "replace"), "fails its health check: HTTP status 503");
}

SCENARIO(a_replica_whose_lease_is_released_is_replaced_and_not_resized)
{
    struct farm f = serving(*state);
    process_list running = running_on(f.w, NULL);
    VEC_EACH (p, &running)
        (*p)->stubborn = true; /* So that it outlives its lease. */
    struct ticket lease = ask(f.site, (struct query){.op = OP_LEASES})->leases.rows->ticket;
    assert_done(ask(f.site, (struct query){.op = OP_RELEASE, .ticket = &lease}));
    world_run(f.w, 10 * SECOND_MS);
    assert_web(f.site, SERVICE_READY, 3);
    assert_says(web_decision(f.site, "replace"), "ended as released");
    assert_int_equal(occurrences(&f.site.scheduler->log, "cannot grow"), 0);
}

SCENARIO(a_crash_loop_slows_down_and_a_new_spec_ends_it_at_once)
{
    struct farm f = farm_of(*state, 8, 8);
    assert_done(apply(f.site, THREE "command: [warm, '9000', sleep, '50', exit, '3']"));
    world_run(f.w, 10 * MINUTE_MS);
    /* Pauses of 0, 1, 2, 4 ... 256 s. */
    assert_in_range(ever_started(&f), 3 * 8, 3 * 11);
    assert_web(f.site, SERVICE_FAILING, 0);
    assert_says(web(f.site)->note, "exited with 3");
    assert_done(apply(f.site, FIRST));
    world_run(f.w, 2 * SECOND_MS);
    assert_web(f.site, SERVICE_READY, 3);
}

SCENARIO(a_rollout_keeps_the_ready_count_and_its_surge)
{
    struct farm f = serving(*state);
    watch(&f);
    assert_string_equal(apply(f.site, SECOND "stop_delay: 0")->text, "changed");
    world_run(f.w, 20 * SECOND_MS);
    assert_int_equal(web(f.site)->state, SERVICE_ROLLING);
    world_run(f.w, MINUTE_MS);
    assert_web(f.site, SERVICE_READY, 3);
    assert_int_equal(of_revision(&f, 2), 3);
    assert_int_equal(f.fewest, 3);
    assert_in_range(f.most, 4, 5); /* The fifth is one that has been told to stop. */
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(running_on(f.w, f.n[i]).n, 1);
}

SCENARIO(a_bad_rollout_stops_says_why_and_leaves_the_old_revision_in_charge)
{
    struct farm f = serving(*state);
    watch(&f);
    /* It is ready at first, but not for long enough. */
    assert_done(apply(f.site, THREE "command: [sleep, '2000', exit, '7']"));
    world_run(f.w, MINUTE_MS);
    assert_web(f.site, SERVICE_STALLED, 3);
    assert_says(web(f.site)->note, "exited with 7");
    assert_int_equal(f.fewest, 3);
    assert_int_equal(ever_started(&f), 6);
    machine_kill(f.site.scheduler);
    machine_start(f.site.scheduler);
    assert_done(rescale(f.site, (struct rescaling){true, true, 4, 4}));
    world_run(f.w, 20 * SECOND_MS);
    assert_web(f.site, SERVICE_STALLED, 4);
    assert_int_equal(of_revision(&f, 1), 4);
    assert_done(apply(f.site, FIRST));
    world_run(f.w, 10 * SECOND_MS);
    assert_web(f.site, SERVICE_READY, 3);
    assert_int_equal(ever_started(&f), 7);
}

SCENARIO(a_revision_that_never_gets_healthy_stalls_too)
{
    struct farm f = serving(*state);
    assert_done(apply(f.site, "cpu: 1\nreplicas: 3\nhealth: {start_within: 30s}\ncommand: [" SERVE
                              ", warm, '99000']"));
    world_run(f.w, 40 * SECOND_MS);
    assert_web(f.site, SERVICE_STALLED, 3);
    assert_says(web(f.site)->note, "not healthy within 30s: HTTP status 503");
    assert_int_equal(running_on(f.w, NULL).n, 3);
}

static void cancel_running(const struct farm *f)
{
    struct name jobs[8];
    process_list running = running_on(f->w, NULL);
    size_t n = LESSER(running.n, LENGTH(jobs));
    for (size_t i = 0; i < n; i++)
        TEXT_COPY(jobs[i].text, running.items[i]->job);
    for (size_t i = 0; i < n; i++)
        assert_done(cancel(f->site, jobs[i].text, 0));
}

SCENARIO(the_old_revision_is_replaced_and_scaled_while_the_new_one_has_no_room)
{
    struct farm f = serving(*state);
    assert_done(apply(f.site, SECOND "labels: {host: big}\nstop_delay: 0"));
    world_run(f.w, MINUTE_MS);
    assert_int_equal(ever_started(&f), 3);
    cancel_running(&f);
    world_run(f.w, 30 * SECOND_MS);
    assert_web(f.site, SERVICE_WAITING, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(running_on(f.w, f.n[i]).n, 1);
    assert_done(rescale(f.site, (struct rescaling){true, true, 4, 4}));
    world_run(f.w, 2 * MINUTE_MS);
    assert_web(f.site, SERVICE_WAITING, 4);
    assert_int_equal(ever_started(&f), 7);
    assert_int_equal(of_revision(&f, 2), 1); /* The surge. */
    struct machine *big = add_worker(f.site, "big", 8);
    world_start(f.w);
    world_run(f.w, 3 * MINUTE_MS);
    assert_web(f.site, SERVICE_READY, 4);
    assert_int_equal(running_on(f.w, big).n, 4);
    assert_int_equal(count_leases(f.site), 4);
}

SCENARIO(replicas_are_replaced_at_their_old_size_while_the_new_one_has_no_room)
{
    struct farm f = farm_of(*state, 8, 8);
    assert_done(apply(f.site, SECOND));
    world_run(f.w, 20 * SECOND_MS);
    assert_done(rescale(f.site, (struct rescaling){.cpu = 20000}));
    world_run(f.w, MINUTE_MS);
    cancel_running(&f);
    world_run(f.w, 2 * MINUTE_MS);
    assert_web(f.site, SERVICE_WAITING, 3);
    assert_int_equal(ever_started(&f), 6);
    assert_int_equal(running_on(f.w, NULL).items[0]->limits.of[RESOURCE_CPU], 1000);
}

SCENARIO(the_room_that_an_old_replica_leaves_goes_to_the_new_revision)
{
    struct farm f = farm_of(*state, 8, 8);
    assert_done(apply(f.site, "cpu: 5\nreplicas: 3\ncommand: [" SERVE "]"));
    world_run(f.w, 10 * SECOND_MS);
    assert_done(apply(f.site, "cpu: 5\nreplicas: 3\nmemory: 1Gi\ncommand: [" SERVE "]"));
    world_run(f.w, MINUTE_MS);
    assert_done(cancel(f.site, "web.1", 0));
    world_run(f.w, MINUTE_MS);
    assert_web(f.site, SERVICE_WAITING, 3);
    assert_int_equal(of_revision(&f, 1), 2);
}

SCENARIO(a_quota_holds_back_replicas_and_their_growth)
{
    struct farm f = farm_of(*state, 8, 8);
    struct quota quota = {"u@org", {{2500, QUANTITY_MAX, QUANTITY_MAX, QUANTITY_MAX}}, 9, 9};
    f.site.gateway->gateway.quotas = &quota;
    f.site.gateway->gateway.n_quotas = 1;
    machine_reload(f.site.gateway);
    assert_done(apply(f.site, FIRST));
    world_run(f.w, 10 * SECOND_MS);
    assert_web(f.site, SERVICE_WAITING, 2);
    assert_says(web(f.site)->note, "quota");
    assert_done(rescale(f.site, (struct rescaling){true, true, 2, 2, 2000}));
    world_run(f.w, MINUTE_MS);
    assert_web(f.site, SERVICE_WAITING, 2);
    assert_int_equal(running_on(f.w, NULL).items[0]->limits.of[RESOURCE_CPU], 1000);
    quota.amounts.of[RESOURCE_CPU] = 4000;
    machine_reload(f.site.gateway);
    world_run(f.w, 2 * MINUTE_MS);
    assert_web(f.site, SERVICE_READY, 2);
    process_list running = running_on(f.w, NULL);
    assert_int_equal(running.n, 2);
    VEC_EACH (p, &running)
        assert_int_equal((*p)->limits.of[RESOURCE_CPU], 2000);
}

SCENARIO(others_see_nothing_of_a_service_that_may_hold_a_secret)
{
    struct farm f = farm_of(*state, 8, 8);
    assert_done(apply(f.site, "command: [" SERVE "]\ncpu: 1\nhealth: {path: '/h?key=SECRET'}\n"
                              "metrics: {path: '/m?key=SECRET'}"));
    world_run(f.w, 10 * SECOND_MS);
    assert_string_equal(web(f.site)->spec.checks.health_path, "/h?key=SECRET");
    struct service_spec bad = web(f.site)->spec;
    struct ticket theirs = {.id = "web", .owner = "u@org"};
    TEXT_COPY(bad.checks.health_path, "SECRET");
    assert_outcome(ask(f.site, (struct query){.op = OP_APPLY, .ticket = &theirs, .apply.spec = &bad}),
                   OUTCOME_INVALID);
    const struct query looks[] = {{.op = OP_SERVICES, .ticket = &theirs},
                                  {.op = OP_SERVICES, .services.everyones = true},
                                  {.op = OP_JOBS, .jobs.everyones = true},
                                  {.op = OP_ACTIVITY}};
    for (size_t i = 0; i < LENGTH(looks); i++) {
        const struct answer *a = ask_as(f.site, person(ROLE_VIEWER, "v"), looks[i]);
        assert_true(a->services.n_rows + a->jobs.n_rows + a->activity.n_acts > 0);
        struct buf all = {0};
        wire_encode(&(struct message){.answer = a}, &all);
        assert_null(memmem(all.data, all.size, "SECRET", 6));
        buf_free(&all);
    }
}

SCENARIO(viewers_read_users_own_theirs_and_admins_scale_and_delete_all)
{
    struct farm f = serving(*state);
    struct identity viewer = person(ROLE_VIEWER, "v"), other = person(ROLE_USER, "o"),
                    admin = person(ROLE_ADMIN, "r");
    struct ticket theirs = {.id = "web", .owner = "u@org"};
    struct query show = {.op = OP_SERVICES, .ticket = &theirs};
    assert_done(apply(f.site, FIRST "env: {TOKEN: secret}"));
    const struct service_spec *spec = &web(f.site)->spec;
    assert_int_equal(spec->invocation.environment[0].size, strlen("TOKEN"));
    assert_int_equal(ask_as(f.site, viewer, show)->services.rows->spec.invocation.n_arguments, 0);
    assert_int_equal(ask_as(f.site, admin, show)->services.rows->spec.invocation.n_arguments, 2);
    assert_int_equal(ask_as(f.site, other, (struct query){.op = OP_SERVICES})->services.n_rows, 0);
    assert_int_equal(ask_as(f.site, viewer, (struct query){.op = OP_SERVICES, .services.everyones = true})
                         ->services.n_rows,
                     1);
    assert_outcome(apply_as(f.site, viewer, FIRST), OUTCOME_DENIED);
    const struct query changes[] = {
        {.op = OP_APPLY, .ticket = &theirs, .apply.spec = spec},
        {.op = OP_SCALE, .ticket = &theirs, .scale.rescaling = &(struct rescaling){true, true, 1, 1}},
        {.op = OP_REPORT, .ticket = &theirs, .report.load = &(struct service_load){1, 1}},
        {.op = OP_DELETE, .ticket = &theirs}};
    struct query q;
    for (size_t i = 0; i < LENGTH(changes); i++) {
        q = changes[i];
        assert_outcome(ask_as(f.site, viewer, q), OUTCOME_DENIED);
        assert_outcome(ask_as(f.site, other, q), OUTCOME_DENIED);
        assert_outcome(ask_as(f.site, admin, q), q.op == OP_APPLY ? OUTCOME_DENIED : OUTCOME_DONE);
    }
    q = (struct query){.op = OP_RESIZE, .host = "n0", .ticket = &theirs, .request = &spec->request};
    assert_outcome(ask(f.site, q), OUTCOME_INVALID);
}

SCENARIO(a_deleted_service_leaves_nothing_and_its_name_can_be_used_again)
{
    struct farm f = serving(*state);
    assert_done(delete_web(f.site));
    machine_kill(f.site.scheduler);
    machine_start(f.site.scheduler);
    world_run(f.w, 20 * SECOND_MS);
    assert_int_equal(running_on(f.w, NULL).n, 0);
    assert_int_equal(count_leases(f.site), 0);
    assert_null(map_get(&f.site.scheduler->endpoints, "web"));
    assert_null(map_get(&f.site.scheduler->disk, "service/u@org/web"));
    assert_outcome(delete_web(f.site), OUTCOME_INVALID);
    assert_done(apply(f.site, FIRST));
    world_run(f.w, 5 * SECOND_MS);
    assert_web(f.site, SERVICE_READY, 3);
    assert_string_equal(web(f.site)->replicas[0].job, "web.4");
}

SCENARIO(a_deleted_command_is_nothing_to_fall_back_on)
{
    struct farm f = serving(*state);
    world_cut(f.w, f.n[0], f.site.gateway, true); /* So that its last replica takes a while. */
    assert_done(delete_web(f.site));
    assert_string_equal(apply(f.site, THREE "command: [warm, '9000', exit, '7']")->text, "created");
    world_heal(f.w);
    world_run(f.w, MINUTE_MS);
    assert_web(f.site, SERVICE_FAILING, 0);
}

SCENARIO(a_change_that_cannot_be_stored_is_not_acknowledged)
{
    struct farm f = serving(*state);
    f.site.scheduler->disk_full = true;
    assert_outcome(apply(f.site, SECOND), OUTCOME_FAILED);
    assert_outcome(delete_web(f.site), OUTCOME_FAILED);
    world_run(f.w, 10 * SECOND_MS);
    assert_int_equal(endpoints_of(f.site), 3);
    assert_int_equal(ever_started(&f), 3);
}

static void do_harm(struct farm *f, struct rng *rng)
{
    static const char *const specs[] = {FIRST, SECOND, THREE "command: [sleep, '2000', exit, '7']"};
    struct machine *host = f->n[rng_below(rng, 3)];
    struct machine *any = (struct machine *[]){host, f->site.gateway, f->site.scheduler}[rng_below(rng, 3)];
    uint32_t count = (uint32_t)rng_below(rng, 7);
    struct query drain = {.op = count % 2 ? OP_DRAIN : OP_UNDRAIN, .site = "a"};
    TEXT_COPY(drain.host, host->self.name);
    uint64_t harm = rng_below(rng, 9);
    if (harm == 0 && any->node)
        (count % 2 ? machine_kill : machine_power_off)(any);
    else if (harm == 1)
        world_cut(f->w, host, f->site.gateway, count % 2);
    else if (harm == 2)
        ask_as(f->site, person(ROLE_ADMIN, "root"), drain);
    else if (harm == 3)
        apply(f->site, specs[count % 3]);
    else if (harm == 4)
        rescale(f->site, (struct rescaling){true, true, count, count, 1000 * rng_below(rng, 6)});
    else if (harm == 5 && count < running_on(f->w, NULL).n)
        running_on(f->w, NULL).items[count]->sick = true;
    else if (harm == 6 && count < 2)
        delete_web(f->site);
    else if (harm == 7)
        f->site.scheduler->disk_full = count == 0;
    else
        world_start(f->w);
}

TEST(after_any_mix_of_faults_and_changes_exactly_the_wanted_replicas_run)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        struct farm f = serving(world_create(seed));
        struct rng rng = {seed};
        for (int i = 0; i < 60; i++) {
            do_harm(&f, &rng);
            world_run(f.w, (int64_t)rng_below(&rng, UINT64_C(4) << rng_below(&rng, 14)));
        }
        f.site.scheduler->disk_full = false;
        world_heal(f.w);
        world_start(f.w);
        world_run(f.w, MINUTE_MS);
        assert_done(ask_as(f.site, person(ROLE_ADMIN, "r"),
                           (struct query){.op = OP_UNDRAIN, .site = "a", .host = "n0"}));
        assert_done(apply(f.site, FIRST));
        world_run(f.w, 6 * MINUTE_MS); /* One that never gets well has five. */
        watch(&f);
        assert_web(f.site, SERVICE_READY, 3);
        require(f.fewest == 3 && f.most == 3 && endpoints_of(f.site) == 3 && count_leases(f.site) == 3,
                "seed %u: %zu serve, %zu run, and %zu are leased", (unsigned)seed, f.fewest, f.most,
                count_leases(f.site));
        world_destroy(f.w);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(replicas_are_spread_even_where_one_host_is_by_far_the_emptiest),
        scenario(hosts_of_one_name_at_two_sites_are_told_apart),
        scenario(leases_are_renewed_and_applying_again_changes_nothing),
        scenario(a_restart_of_any_daemon_touches_neither_replicas_nor_endpoints),
        cmocka_unit_test(a_rollout_is_finished_whenever_the_scheduler_is_killed),
        scenario(a_replica_on_a_lost_host_is_replaced_and_stopped_when_the_host_is_back),
        scenario(a_drained_host_loses_its_replica_only_once_another_serves),
        scenario(a_replica_that_is_cancelled_or_unhealthy_is_replaced),
        scenario(a_replica_whose_lease_is_released_is_replaced_and_not_resized),
        scenario(a_crash_loop_slows_down_and_a_new_spec_ends_it_at_once),
        scenario(a_rollout_keeps_the_ready_count_and_its_surge),
        scenario(a_bad_rollout_stops_says_why_and_leaves_the_old_revision_in_charge),
        scenario(a_revision_that_never_gets_healthy_stalls_too),
        scenario(the_old_revision_is_replaced_and_scaled_while_the_new_one_has_no_room),
        scenario(replicas_are_replaced_at_their_old_size_while_the_new_one_has_no_room),
        scenario(the_room_that_an_old_replica_leaves_goes_to_the_new_revision),
        scenario(a_quota_holds_back_replicas_and_their_growth),
        scenario(others_see_nothing_of_a_service_that_may_hold_a_secret),
        scenario(viewers_read_users_own_theirs_and_admins_scale_and_delete_all),
        scenario(a_deleted_service_leaves_nothing_and_its_name_can_be_used_again),
        scenario(a_deleted_command_is_nothing_to_fall_back_on),
        scenario(a_change_that_cannot_be_stored_is_not_acknowledged),
        cmocka_unit_test(after_any_mix_of_faults_and_changes_exactly_the_wanted_replicas_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
