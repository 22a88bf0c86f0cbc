/* Inputs, results, output, stdin and checkpoints, between real cores. */
#include "sim/world/user_files.h"
#include "snschedd/core/files/sweep.h"
#include "tests/support/jobs.h"

static struct file_user user_at(struct site via)
{
    return (struct file_user){via.scheduler, person(ROLE_USER, "u")};
}

static uint64_t digest_of(size_t size)
{
    SCOPED(buf_free) struct buf content = {0};
    sim_content(size, size, &content);
    return hash_bytes(0, content.data, content.size);
}

/* Returns the last refusal, or NULL. */
static const struct answer *try_upload(struct site via, size_t size, struct blob_ref *root)
{
    SCOPED(buf_free) struct buf content = {0};
    SCOPED(vec_free) exchange_list puts = {0};
    const struct answer *refusal = NULL;
    sim_content(size, size, &content);
    *root = user_send_file(user_at(via), bytes_of(&content), &puts);
    VEC_EACH (put, &puts)
        if (world_await(via.scheduler->world, *put)->outcome != OUTCOME_DONE)
            refusal = &(*put)->answer;
    return refusal;
}

static struct job with_input(struct site via, size_t size, struct job job)
{
    assert_null(try_upload(via, size, &job.invocation.files.inputs));
    return job;
}

static struct job with_checkpoint(struct job job, int64_t every_ms)
{
    job.invocation.files.checkpoint = (struct bytes){(const uint8_t *)"state", 5};
    job.invocation.files.checkpoint_ms = every_ms;
    return job;
}

static const struct run *last_run(struct site via, const char *id)
{
    const struct answer *seen = job_seen(via, id);
    const struct run *last = seen->jobs.runs;
    for (size_t i = 0; i < seen->jobs.n_runs; i++)
        last = seen->jobs.runs[i].round > last->round ? &seen->jobs.runs[i] : last;
    return last;
}

static void assert_result(struct site via, const struct run *run, size_t input_size, size_t size)
{
    SCOPED(buf_free) struct buf expected = {0}, got = {0};
    struct error err;
    sim_content(digest_of(input_size) + run->index, size, &expected);
    require(user_fetch_tree(user_at(via), &run->files.results, &got, &err) == 0, "%s", err.text);
    assert_int_equal(got.size, size);
    assert_memory_equal(got.data, expected.data, size);
}

static const struct answer *purge(struct site via, const char *id)
{
    struct ticket t = ticket_named(id);
    return ask(via, (struct query){.op = OP_PURGE, .ticket = &t});
}

static const struct answer *feed(struct site via, const char *id, uint64_t offset, struct bytes data,
                                 bool ends)
{
    struct run any = {.job = "any", .ticket = ticket_named(id), .place = {"any", "any"}};
    struct flow flow = {.in = {offset, data}, .complete = ends};
    return ask(via, (struct query){.op = OP_FEED, .ticket = &any.ticket, .stream = {&any, &flow, SECOND_MS}});
}

static size_t blobs_on(const struct machine *m)
{
    return sim_volume_count(&m->files, "/blobs/");
}

/* The users are at `a`, and the hosts at `b`. */
struct two_sites {
    struct world *world;
    struct site a, b;
    struct machine *hosts[4];
};

static struct two_sites two_sites(struct world *w, size_t hosts)
{
    struct two_sites s = {w, add_site(w, "a"), add_site(w, "b")};
    world_connect(s.b.scheduler, s.a.scheduler);
    for (size_t i = 0; i < hosts; i++)
        s.hosts[i] = add_worker(s.b, phrase_of("n%zu", i).text, 4);
    settle_world(w);
    return s;
}

static void run_until_sent(struct machine *m, uint64_t bytes)
{
    for (uint64_t before = m->bytes_sent, until_ms = m->world->now_ms + MINUTE_MS;
         m->bytes_sent - before < bytes;) {
        assert_true(m->world->now_ms < (int64_t)until_ms);
        world_run(m->world, 1);
    }
}

SCENARIO(a_sweep_carries_its_input_across_once_and_every_result_is_right)
{
    struct two_sites s = two_sites(*state, 4);
    struct job job = with_input(s.a, 8 * MIB, job_of("sweep", "sleep 500 make 5000"));
    job.array = 40;
    uint64_t before = s.a.scheduler->bytes_sent;
    assert_done(submit(s.a, job));
    world_run(s.world, MINUTE_MS);
    assert_in_range(s.a.scheduler->bytes_sent - before, 8 * MIB, 9 * MIB);
    assert_in_range(s.b.gateway->bytes_sent, 32 * MIB, 36 * MIB);
    assert_succeeded(s.a, "sweep");
    const struct answer *seen = job_seen(s.a, "sweep");
    assert_int_equal(seen->jobs.rows->stored.files, 40);
    assert_int_equal(seen->jobs.rows->stored.bytes, 40 * 5000);
    for (size_t i = 0; i < seen->jobs.n_runs; i++)
        assert_result(s.a, &seen->jobs.runs[i], 8 * MIB, 5000);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(sim_volume_count(&s.hosts[i]->files, "outbox/"), 0);
}

static bool count_file_queries(void *count, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)from;
    SCOPED_PACKET struct packet *packet =
        to && to->self.role == ROLE_HOST ? wire_decode(frame, &(struct error){""}) : NULL;
    const struct query *q = packet ? packet->m.query : NULL;
    *(size_t *)count += q && (q->op == OP_READ || q->op >= OP_BLOB_FIND) && q->op < OP_PURGE;
    *(size_t *)count += q && q->op == OP_TEND && q->tend.run->state == STAGE_ENDED;
    return true;
}

SCENARIO(a_trivial_task_costs_no_query_for_its_output_which_outlasts_its_host)
{
    struct two_sites s = two_sites(*state, 1);
    size_t queries = 0;
    s.world->tap = count_file_queries;
    s.world->context = &queries;
    assert_done(submit(s.a, job_of("j", "exit 0")));
    world_run(s.world, 5 * SECOND_MS);
    machine_power_off(s.hosts[0]);
    machine_kill(s.a.scheduler);
    machine_start(s.a.scheduler);
    assert_contains(output_of(s.a, "j"), "OGIVE_JOB_ID=j");
    assert_int_equal(queries + s.a.scheduler->files.files.n, 0);
}

SCENARIO(a_transfer_goes_on_where_a_killed_daemon_left_it)
{
    struct two_sites s = two_sites(*state, 1);
    struct machine *victims[] = {s.a.scheduler, s.b.scheduler, s.b.gateway, s.hosts[0]};
    for (size_t i = 0; i < LENGTH(victims); i++) {
        size_t size = 12 * MIB + i;
        struct phrase id = phrase_of("j%zu", i);
        assert_done(submit(s.a, with_input(s.a, size, job_of(id.text, "make 12000000"))));
        uint64_t down = s.b.gateway->bytes_sent;
        struct machine *senders[] = {s.b.gateway, s.hosts[0]};
        for (size_t way = 0; way < 2; way++) {
            run_until_sent(senders[way], 8 * MIB);
            assert_running(s.a, id.text);
            machine_kill(victims[i]);
            machine_start(victims[i]);
        }
        world_run(s.world, MINUTE_MS);
        assert_in_range(s.b.gateway->bytes_sent - down, size + 12000000, size + 12000000 + 12 * MIB);
        assert_succeeded(s.a, id.text);
        assert_result(s.a, last_run(s.a, id.text), size, 12000000);
        assert_int_equal(s.hosts[0]->processes.n, i + 1);
    }
}

SCENARIO(getting_its_inputs_does_not_eat_a_jobs_time)
{
    struct two_sites s = two_sites(*state, 1);
    struct job job = with_input(s.a, 10 * MIB, job_for(job_of("j", "sleep 60000"), 5 * SECOND_MS));
    s.world->delay_ms = 100;
    int64_t submitted_ms = s.world->now_ms;
    assert_done(submit(s.a, job));
    world_run(s.world, 5 * MINUTE_MS);
    assert_job(s.a, "j", JOB_FAILED, CAUSE_LEASE_ENDED, 143);
    const struct process *p = s.hosts[0]->processes.items[0];
    assert_true(p->started_ms - submitted_ms > 6 * SECOND_MS);
    assert_in_range(process_end_ms(p) - p->started_ms, 5 * SECOND_MS, 5 * SECOND_MS + 100);
}

SCENARIO(a_job_that_is_cancelled_while_its_inputs_travel_never_starts)
{
    struct two_sites s = two_sites(*state, 1);
    assert_done(submit(s.a, with_input(s.a, 20 * MIB, job_of("j", "exit 0"))));
    run_until_sent(s.b.gateway, MIB);
    assert_done(cancel(s.a, "j", 0));
    world_run(s.world, 10 * SECOND_MS);
    assert_job(s.a, "j", JOB_CANCELLED, CAUSE_CANCELLED, 125);
    assert_int_equal(s.hosts[0]->processes.n + count_leases(s.a), 0);
    assert_true(s.hosts[0]->files.used < 15 * MIB);
}

static void damage_blobs(struct machine *m)
{
    size_t cursor = 0;
    for (struct sim_file *f; (f = map_next(&m->files.files, &cursor));)
        if (f->data.size > 100000)
            f->data.data[50000] ^= 1;
}

SCENARIO(damaged_caches_are_mended_and_a_damaged_store_is_told_of)
{
    struct two_sites s = two_sites(*state, 1);
    assert_done(submit(s.a, with_input(s.a, 2 * MIB, job_of("first", "exit 0"))));
    world_run(s.world, 10 * SECOND_MS);
    damage_blobs(s.hosts[0]);
    damage_blobs(s.b.gateway);
    assert_done(submit(s.a, with_input(s.a, 2 * MIB, job_of("mended", "make 100"))));
    world_run(s.world, 20 * SECOND_MS);
    assert_succeeded(s.a, "mended");
    assert_result(s.a, last_run(s.a, "mended"), 2 * MIB, 100);

    struct job job = with_input(s.a, 3 * MIB, job_of("broken", "exit 0"));
    damage_blobs(s.a.scheduler);
    assert_done(submit(s.a, job));
    world_run(s.world, 20 * SECOND_MS);
    assert_job(s.a, "broken", JOB_FAILED, CAUSE_NOT_STARTED, 125);
    assert_contains(job_seen(s.a, "broken")->jobs.rows->ending.note, "is damaged");
    assert_int_equal(s.hosts[0]->processes.n, 2);
}

SCENARIO(output_that_is_lost_with_its_record_stays_on_record_after_more_restarts)
{
    struct two_sites s = two_sites(*state, 1);
    assert_done(submit(s.a, job_of("j", "print 30000")));
    world_run(s.world, 10 * SECOND_MS);
    const struct run ended = *last_run(s.a, "j");
    machine_kill(s.a.scheduler);
    machine_lose_record(s.a.scheduler, phrase_of("stream/%.60s/j/0/0/0/0", ended.ticket.owner).text);
    for (int restarts = 0; restarts < 2; restarts++) {
        settle_world(s.world);
        assert_in_range(last_run(s.a, "j")->files.output_lost, 30000, ended.files.out_bytes);
        machine_kill(s.a.scheduler);
    }
}

SCENARIO(a_run_that_waits_for_its_inputs_gets_them_after_its_record_was_lost)
{
    struct two_sites s = two_sites(*state, 1);
    assert_done(submit(s.a, with_input(s.a, 12 * MIB, job_of("j", "make 100"))));
    run_until_sent(s.b.gateway, MIB);
    struct phrase key = phrase_of("run/%.60s/j/0/0/0", last_run(s.a, "j")->ticket.owner);
    machine_kill(s.a.scheduler);
    machine_lose_record(s.a.scheduler, key.text);
    settle_world(s.world);
    world_run(s.world, MINUTE_MS);
    assert_succeeded(s.a, "j");
    assert_int_equal(s.hosts[0]->processes.n, 1);
}

SCENARIO(a_job_is_not_requeued_while_a_host_may_yet_tell_of_a_lost_run)
{
    struct two_sites s = two_sites(*state, 1);
    assert_done(submit(s.a, job_of("j", "sleep 5000")));
    world_run(s.world, SECOND_MS);
    struct ticket job = ticket_named("j");
    assert_done(ask(s.a, (struct query){.op = OP_CANCEL, .ticket = &job}));
    world_run(s.world, 10 * SECOND_MS);
    struct phrase key = phrase_of("run/%.60s/j/0/0/0", last_run(s.a, "j")->ticket.owner);
    machine_kill(s.a.scheduler);
    machine_lose_record(s.a.scheduler, key.text);
    machine_start(s.a.scheduler);
    assert_contains(ask(s.a, (struct query){.op = OP_REQUEUE, .ticket = &job})->text, "still asking");
    world_run(s.world, MINUTE_MS);
    assert_done(ask(s.a, (struct query){.op = OP_REQUEUE, .ticket = &job}));
    world_run(s.world, MINUTE_MS);
    assert_succeeded(s.a, "j");
    assert_int_equal(last_run(s.a, "j")->round, 1);
}

SCENARIO(caches_keep_to_their_size_and_a_larger_input_still_arrives)
{
    struct two_sites s = two_sites(*state, 1);
    s.hosts[0]->agent.jobs.cache.size = s.b.gateway->gateway.cache.size = 3 * MIB;
    machine_reload(s.hosts[0]);
    machine_reload(s.b.gateway);
    assert_done(submit(s.a, with_input(s.a, 8 * MIB, job_of("j", "make 10"))));
    world_run(s.world, MINUTE_MS);
    assert_result(s.a, last_run(s.a, "j"), 8 * MIB, 10);
    assert_in_range(s.hosts[0]->files.used, 0, 3 * MIB);
    assert_in_range(s.b.gateway->files.used, 1, 3 * MIB);
}

SCENARIO(a_host_without_room_for_the_inputs_says_so)
{
    struct two_sites s = two_sites(*state, 1);
    s.hosts[0]->files.size = 2 * MIB;
    assert_done(submit(s.a, with_input(s.a, 4 * MIB, job_of("j", "exit 0"))));
    world_run(s.world, 20 * SECOND_MS);
    assert_job(s.a, "j", JOB_FAILED, CAUSE_NOT_STARTED, 125);
    assert_contains(job_seen(s.a, "j")->jobs.rows->ending.note, "disk is full");
}

SCENARIO(the_store_takes_only_what_it_can_verify_and_shows_it_to_nobody_else)
{
    struct two_sites s = two_sites(*state, 1);
    struct job job = with_input(s.a, MIB, job_of("j", "exit 0"));
    struct ticket t = ticket_named("j");
    struct blob_ref root = job.invocation.files.inputs, other = root;
    struct query find = {.op = OP_BLOB_FIND, .ticket = &t, .blobs = {&root, 1, true}};
    assert_int_equal(ask(s.a, find)->blobs.n_missing, 0);
    assert_int_equal(ask_as(s.a, person(ROLE_USER, "v"), find)->blobs.n_missing, 1);
    struct blob_piece piece = {.ref = root};
    struct query get = {.op = OP_BLOB_GET, .ticket = &t, .blobs.piece = &piece};
    assert_int_equal(ask_as(s.a, person(ROLE_USER, "v"), get)->obstacle, OBSTACLE_MISSING);

    other.hash.bytes[0] ^= 1;
    piece = (struct blob_piece){.ref = other, .data = ask(s.a, get)->blobs.piece->data};
    assert_contains(ask(s.a, (struct query){.op = OP_BLOB_PUT, .ticket = &t, .blobs.piece = &piece})->text,
                    "SHA-256");
    assert_int_equal(blobs_on(s.a.scheduler), 3);

    machine_power_off(s.a.scheduler);
    machine_start(s.a.scheduler);
    assert_int_equal(ask(s.a, find)->blobs.n_missing, 0);
    assert_done(ask(s.a, (struct query){.op = OP_PURGE, .ticket = &t, .purge.uploads = true}));
    assert_int_equal(submit(s.a, job)->obstacle, OBSTACLE_MISSING);
}

SCENARIO(files_last_as_long_as_some_job_refers_to_them)
{
    struct two_sites s = two_sites(*state, 1);
    s.a.scheduler->scheduler.jobs_keep_ms = 2 * DAY_MS;
    s.a.scheduler->heartbeat_ms = MINUTE_MS;
    machine_reload(s.a.scheduler);
    struct blob_ref unused;
    assert_null(try_upload(s.a, 1000, &unused));
    assert_done(submit(s.a, with_input(s.a, MIB, job_of("purged", "make 100 print 5000"))));
    assert_done(submit(s.a, with_input(s.a, MIB, job_of("kept", "sleep 9000 make 200 print 5000"))));
    world_run(s.world, 5 * SECOND_MS);
    assert_contains(purge(s.a, "kept")->text, "has not ended");
    world_run(s.world, 10 * SECOND_MS);
    assert_int_equal(blobs_on(s.a.scheduler), 1 + 3 + 2);
    assert_done(purge(s.a, "purged"));
    assert_int_equal(blobs_on(s.a.scheduler), 1 + 3 + 1);
    assert_int_equal(sim_volume_count(&s.a.scheduler->files, "/streams/"), 1);
    assert_null(output_of(s.a, "purged"));

    machine_kill(s.hosts[0]);
    machine_kill(s.b.gateway);
    machine_kill(s.b.scheduler);
    machine_kill(s.a.gateway);
    world_run(s.world, UPLOAD_KEEP_MS + 7 * HOUR_MS);
    assert_int_equal(blobs_on(s.a.scheduler), 3 + 1);
    assert_result(s.a, last_run(s.a, "kept"), MIB, 200);
    world_run(s.world, 18 * HOUR_MS);
    assert_int_equal(s.a.scheduler->files.files.n + count_records(s.a.scheduler), 0);
}

SCENARIO(past_a_quota_new_work_is_refused_and_what_was_cut_is_told)
{
    struct two_sites s = two_sites(*state, 1);
    s.a.scheduler->scheduler.files.quota = 2 * MIB;
    machine_reload(s.a.scheduler);
    assert_done(submit(s.a, job_of("small", "make 3")));
    assert_done(submit(s.a, job_of("late", "sleep 30000 make 3")));
    assert_done(submit(s.a, job_of("huge", "sleep 40000 make 5000000")));
    assert_done(submit(s.a, job_of("chatty", "sleep 2000 print 6000000")));
    world_run(s.world, 2 * MINUTE_MS);
    assert_succeeded(s.a, "chatty");
    SCOPED(buf_free) struct buf output = {0};
    int64_t left_out = user_read_output(user_at(s.a), last_run(s.a, "chatty"), &output, &(struct error){""});
    assert_in_range(left_out, 2000000, 4000000);
    assert_int_equal(job_seen(s.a, "chatty")->jobs.rows->stored.output_lost, left_out);
    assert_int_equal(output.size + left_out, last_run(s.a, "chatty")->files.out_bytes);
    assert_contains(last_run(s.a, "chatty")->ending.note, "not kept");
    assert_result(s.a, last_run(s.a, "small"), 0, 3);
    assert_result(s.a, last_run(s.a, "late"), 0, 3);
    assert_job(s.a, "huge", JOB_FAILED, CAUSE_UNSTORED, 125);
    assert_contains(last_run(s.a, "huge")->ending.note, "quota");

    machine_kill(s.a.scheduler);
    settle_world(s.world);
    struct job more = job_of("more", "exit 0");
    struct ticket t = ticket_named("more");
    struct blob_ref root;
    assert_contains(submit(s.a, more)->text, "storage quota of 2 MiB");
    assert_int_equal(try_upload(s.a, 1000, &root)->obstacle, OBSTACLE_STORAGE);
    assert_done(ask_as(s.a, person(ROLE_USER, "v"),
                       (struct query){.op = OP_SUBMIT, .ticket = &t, .submit.job = &more}));
    assert_done(purge(s.a, "chatty"));
    assert_done(submit(s.a, more));
}

SCENARIO(a_task_has_ended_only_once_its_results_are_stored)
{
    struct two_sites s = two_sites(*state, 1);
    s.hosts[0]->agent.jobs.keep_bytes = 1;
    machine_reload(s.hosts[0]);
    assert_done(submit(s.a, job_of("j", "sleep 1000 make 100000 print 100000 exit 3")));
    world_run(s.world, 100);
    s.a.scheduler->scheduler.files.quota = GIB;
    machine_reload(s.a.scheduler);
    s.a.scheduler->files.size = 1;
    world_run(s.world, 10 * SECOND_MS);
    assert_running(s.a, "j");
    assert_int_equal(count_leases(s.a), 0);
    s.a.scheduler->files.size = GIB;
    world_run(s.world, 10 * SECOND_MS);
    assert_job(s.a, "j", JOB_FAILED, CAUSE_OWN, 3);
    assert_result(s.a, last_run(s.a, "j"), 0, 100000);
    assert_int_equal(last_run(s.a, "j")->files.output_lost, 0);
    assert_true(s.hosts[0]->processes.items[0]->removed);
}

SCENARIO(results_wait_an_hour_for_a_full_disk_unless_the_job_is_cancelled)
{
    struct two_sites s = two_sites(*state, 1);
    assert_done(submit(s.a, job_of("early", "sleep 1000 make 100000")));
    assert_done(submit(s.a, job_of("late", "sleep 1200000 make 200000")));
    assert_done(submit(s.a, job_of("unwanted", "sleep 1000 make 300000")));
    world_run(s.world, 100);
    s.a.scheduler->scheduler.files.quota = GIB;
    machine_reload(s.a.scheduler);
    s.a.scheduler->files.size = 1;
    world_run(s.world, 5 * MINUTE_MS);
    assert_running(s.a, "early");
    assert_contains(job_seen(s.a, "early")->jobs.rows->ending.note, "store is full");
    assert_string_equal(job_seen(s.a, "late")->jobs.rows->ending.note, "");
    assert_done(cancel(s.a, "unwanted", 0));
    world_run(s.world, MINUTE_MS);
    assert_true(job_has_ended(job_seen(s.a, "unwanted")->jobs.rows->state));
    world_run(s.world, HOUR_MS);
    assert_job(s.a, "early", JOB_FAILED, CAUSE_UNSTORED, 125);
    s.a.scheduler->files.size = GIB;
    world_run(s.world, MINUTE_MS);
    assert_succeeded(s.a, "late");
    assert_result(s.a, last_run(s.a, "late"), 0, 200000);
}

SCENARIO(results_that_waited_on_a_silent_host_are_taken_when_it_returns)
{
    struct two_sites s = two_sites(*state, 1);
    assert_done(submit(s.a, job_for(job_of("j", "sleep 2000 make 100000 print 9000"), 10 * SECOND_MS)));
    world_run(s.world, 100);
    world_cut(s.world, s.hosts[0], s.b.gateway, true);
    world_run(s.world, 3 * MINUTE_MS);
    assert_job(s.a, "j", JOB_FAILED, CAUSE_LOST, 125);
    world_heal(s.world);
    world_run(s.world, MINUTE_MS);
    assert_succeeded(s.a, "j");
    assert_result(s.a, last_run(s.a, "j"), 0, 100000);
}

SCENARIO(a_task_keeps_one_round_of_results_when_an_earlier_round_is_heard_of_late)
{
    struct two_sites s = two_sites(*state, 2);
    struct job job = job_for(job_of("j", "sleep 2000 make 100000"), 10 * SECOND_MS);
    job.retries = 1;
    assert_done(submit(s.a, job));
    world_run(s.world, 100);
    world_cut(s.world, s.hosts[s.hosts[0]->processes.n ? 0 : 1], s.b.gateway, true);
    world_run(s.world, 3 * MINUTE_MS);
    assert_succeeded(s.a, "j");
    world_heal(s.world);
    world_run(s.world, MINUTE_MS);
    assert_int_equal(job_seen(s.a, "j")->jobs.rows->stored.files, 1);
    assert_int_equal(last_run(s.a, "j")->round, 1);
    assert_result(s.a, last_run(s.a, "j"), 0, 100000);
}

SCENARIO(every_task_and_round_reads_all_of_stdin)
{
    struct two_sites s = two_sites(*state, 1);
    SCOPED(buf_free) struct buf input = {0};
    sim_content(1, (size_t)3 * CHUNK_MAX, &input);
    struct job job = job_of("j", "sleep 20000 exit 1");
    job.invocation.has_input = true;
    job.array = 2;
    job.retries = 1;
    assert_done(submit(s.a, job));
    for (size_t at = 0; at < input.size; at += CHUNK_MAX) {
        struct bytes piece = {bytes_of(&input).data + at, CHUNK_MAX};
        assert_int_equal(feed(s.a, "j", at, piece, at + CHUNK_MAX == input.size)->stream.flow->in.offset,
                         at + CHUNK_MAX);
        machine_kill(s.a.scheduler);
        machine_start(s.a.scheduler);
    }
    world_run(s.world, 2 * MINUTE_MS);
    assert_int_equal(s.hosts[0]->processes.n, 4);
    VEC_EACH (p, &s.hosts[0]->processes) {
        assert_int_equal((*p)->taken, input.size);
        assert_memory_equal((*p)->output.data + (*p)->output.size - input.size, input.data, input.size);
    }
}

SCENARIO(a_job_whose_stdin_breaks_off_or_finds_no_room_does_not_succeed)
{
    struct two_sites s = two_sites(*state, 1);
    SCOPED(buf_free) struct buf input = {0};
    sim_content(1, CHUNK_MAX, &input);
    s.a.scheduler->scheduler.files.quota = CHUNK_MAX + 5000;
    machine_reload(s.a.scheduler);
    struct job job = job_of("left", "sleep 100000");
    job.invocation.has_input = true;
    assert_done(submit(s.a, job));
    assert_done(feed(s.a, "left", 0, bytes_of(&input), false));
    TEXT_COPY(job.id, "full");
    assert_done(submit(s.a, job));
    assert_done(feed(s.a, "full", 0, bytes_of(&input), false));
    assert_contains(feed(s.a, "full", CHUNK_MAX, bytes_of(&input), true)->text, "quota");
    world_run(s.world, 30 * SECOND_MS);
    assert_int_equal(job_seen(s.a, "left")->jobs.rows->ending.cause, CAUSE_ABANDONED);
    assert_int_equal(job_seen(s.a, "full")->jobs.rows->ending.cause, CAUSE_UNSTORED);
}

SCENARIO(a_requeued_job_goes_on_from_its_checkpoint_which_goes_once_it_succeeds)
{
    struct two_sites s = two_sites(*state, 1);
    assert_done(submit(s.a, with_checkpoint(job_of("j", "sleep 100000"), 0)));
    world_run(s.world, MINUTE_MS);
    struct ticket t = ticket_named("j");
    assert_done(ask(s.a, (struct query){.op = OP_REQUEUE, .ticket = &t}));
    world_run(s.world, 20 * SECOND_MS);
    assert_in_range(s.hosts[0]->processes.items[1]->resumed_ms, MINUTE_MS - 200, MINUTE_MS + 200);
    assert_int_equal(blobs_on(s.a.scheduler), 1);
    world_run(s.world, MINUTE_MS);
    assert_succeeded(s.a, "j");
    assert_int_equal(blobs_on(s.a.scheduler), 0);
}

SCENARIO(a_host_that_loses_power_costs_only_the_work_since_the_last_saving)
{
    struct two_sites s = two_sites(*state, 2);
    struct job job = with_checkpoint(job_of("j", "sleep 600000"), 10 * SECOND_MS);
    job.queue.idempotent = true;
    assert_done(submit(s.a, job));
    world_run(s.world, 5 * MINUTE_MS + 5 * SECOND_MS);
    assert_in_range(blobs_on(s.a.scheduler), 1, 3);
    size_t first = s.hosts[1]->processes.n;
    machine_power_off(s.hosts[first]);
    world_run(s.world, 8 * MINUTE_MS);
    assert_succeeded(s.a, "j");
    assert_in_range(s.hosts[!first]->processes.items[0]->resumed_ms, 5 * MINUTE_MS - 5 * SECOND_MS,
                    5 * MINUTE_MS + 5 * SECOND_MS);
}

/* As a gateway of the first release does, which drops the fields that it does not know. */
static bool forget_files(void *injecting, struct machine *from, struct machine *to, struct bytes frame)
{
    SCOPED_PACKET struct packet *packet =
        to && to->self.role == ROLE_HOST ? wire_decode(frame, &(struct error){""}) : NULL;
    (void)injecting;
    if (!packet || !packet->m.query || packet->m.query->op != OP_TEND ||
        !packet->m.query->tend.files.collects)
        return true;
    struct query q = *packet->m.query;
    q.tend.files = (struct tend_files){0};
    world_inject(from, to, &(struct message){.query = &q});
    return false;
}

SCENARIO(the_output_of_a_host_that_keeps_no_results_is_stored_all_the_same)
{
    struct two_sites s = two_sites(*state, 1);
    s.world->tap = forget_files;
    assert_done(submit(s.a, job_of("j", "print 300000 make 5")));
    world_run(s.world, 5 * SECOND_MS);
    machine_power_off(s.hosts[0]);
    assert_succeeded(s.a, "j");
    assert_false(last_run(s.a, "j")->files.collected);
    SCOPED(buf_free) struct buf output = {0};
    assert_int_equal(user_read_output(user_at(s.a), last_run(s.a, "j"), &output, &(struct error){""}), 0);
    assert_int_equal(output.size, s.hosts[0]->processes.items[0]->output.size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_sweep_carries_its_input_across_once_and_every_result_is_right),
        scenario(a_trivial_task_costs_no_query_for_its_output_which_outlasts_its_host),
        scenario(a_transfer_goes_on_where_a_killed_daemon_left_it),
        scenario(getting_its_inputs_does_not_eat_a_jobs_time),
        scenario(a_job_that_is_cancelled_while_its_inputs_travel_never_starts),
        scenario(damaged_caches_are_mended_and_a_damaged_store_is_told_of),
        scenario(output_that_is_lost_with_its_record_stays_on_record_after_more_restarts),
        scenario(a_run_that_waits_for_its_inputs_gets_them_after_its_record_was_lost),
        scenario(a_job_is_not_requeued_while_a_host_may_yet_tell_of_a_lost_run),
        scenario(caches_keep_to_their_size_and_a_larger_input_still_arrives),
        scenario(a_host_without_room_for_the_inputs_says_so),
        scenario(the_store_takes_only_what_it_can_verify_and_shows_it_to_nobody_else),
        scenario(files_last_as_long_as_some_job_refers_to_them),
        scenario(past_a_quota_new_work_is_refused_and_what_was_cut_is_told),
        scenario(a_task_has_ended_only_once_its_results_are_stored),
        scenario(results_wait_an_hour_for_a_full_disk_unless_the_job_is_cancelled),
        scenario(results_that_waited_on_a_silent_host_are_taken_when_it_returns),
        scenario(a_task_keeps_one_round_of_results_when_an_earlier_round_is_heard_of_late),
        scenario(every_task_and_round_reads_all_of_stdin),
        scenario(a_job_whose_stdin_breaks_off_or_finds_no_room_does_not_succeed),
        scenario(a_requeued_job_goes_on_from_its_checkpoint_which_goes_once_it_succeeds),
        scenario(a_host_that_loses_power_costs_only_the_work_since_the_last_saving),
        scenario(the_output_of_a_host_that_keeps_no_results_is_stored_all_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
