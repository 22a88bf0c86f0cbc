/* The conversation that reads a job's output. */
#include "common/api/job/reader.h"
#include "tests/support/test.h"

struct scene {
    struct reader reader;
    struct mixer mixer;
    struct reader_query asked;
};

static void note(void *mixer, const struct run *run, const char *text)
{
    (void)run;
    mixer_say(mixer, text);
}

static void begin(struct scene *s, bool follow)
{
    *s = (struct scene){.mixer.held_max = MIB,
                        .reader.options = {.selection = {EVERY, EVERY},
                                           .follow = follow,
                                           .reads_max = 4,
                                           .chunk_max = CHUNK_MAX,
                                           .mixers = {&s->mixer, &s->mixer},
                                           .note = note,
                                           .context = &s->mixer}};
}

static void end(struct scene *s, const char *output)
{
    assert_string_equal(buf_text(&s->mixer.out), output);
    reader_free(&s->reader);
    buf_free(&s->mixer.out);
}

static void hear_job(struct scene *s, uint32_t array, enum job_state state, struct run *runs, size_t n)
{
    struct job job = {.array = array, .state = state, .request.count = 1};
    reader_hear_job(&s->reader, &(struct reply){.jobs = {&job, 1, 1}, .runs = {runs, n, n}});
}

static struct reader_run *next(struct scene *s, int64_t now_ms)
{
    if (!reader_next_read(&s->reader, now_ms, &s->asked))
        return NULL;
    s->asked.repeated->call = 1;
    return s->asked.run;
}

static enum read_result give(struct scene *s, struct reader_run *run, const char *text, bool complete)
{
    struct flow flow = {.out = {run->offsets[STREAM_OUT], {(const uint8_t *)text, strlen(text)}},
                        .complete = complete};
    return reader_hear_read(&s->reader, run, &(struct answer){.outcome = OUTCOME_DONE, .stream.flow = &flow},
                            1);
}

TEST(tasks_are_read_side_by_side_in_whole_lines)
{
    struct scene s;
    begin(&s, true);
    hear_job(&s, 2, JOB_DONE, (struct run[]){{.state = STAGE_ENDED}, {.index = 1, .state = STAGE_ENDED}}, 2);
    struct reader_run *first = next(&s, 1), *second = next(&s, 1);
    assert_null(next(&s, 1));
    assert_int_equal(give(&s, first, "be", false), READ_GOES_ON);
    assert_int_equal(give(&s, second, "other", true), READ_FINISHED);
    assert_ptr_equal(next(&s, 1), first);
    assert_int_equal(s.asked.query.stream.flow->out.offset, 2);
    assert_false(reader_is_done(&s.reader));
    give(&s, first, "gun\n", true);
    assert_true(reader_is_done(&s.reader));
    end(&s, "other\nbegun\n");
}

TEST(a_later_round_waits_for_the_one_before)
{
    struct scene s;
    begin(&s, true);
    hear_job(&s, 0, JOB_RUNNING, (struct run[]){{.round = 1, .state = STAGE_RUNNING}, {.state = STAGE_ENDED}},
             2);
    give(&s, next(&s, 1), "0", true);
    assert_int_equal(next(&s, 1)->run.round, 1);
    end(&s, "0");
}

TEST(a_run_that_never_started_does_not_hold_up_the_end)
{
    struct scene s;
    begin(&s, true);
    hear_job(&s, 0, JOB_RUNNING, (struct run[]){{.state = STAGE_STARTING}}, 1);
    assert_null(next(&s, 1));
    assert_false(reader_is_done(&s.reader));
    hear_job(&s, 0, JOB_CANCELLED, NULL, 0);
    assert_null(next(&s, 1));
    assert_true(reader_is_done(&s.reader));
    end(&s, "");
}

TEST(a_run_that_a_restarted_scheduler_takes_to_be_starting_is_read)
{
    struct scene s;
    begin(&s, false);
    hear_job(&s, 2, JOB_RUNNING,
             (struct run[]){{.state = STAGE_STARTING}, {.index = 1, .state = STAGE_STARTING}}, 2);
    assert_int_equal(give(&s, next(&s, 1), "kept\n", false), READ_FINISHED);
    struct answer not_begun = {.outcome = OUTCOME_DONE};
    assert_int_equal(reader_hear_read(&s.reader, next(&s, 1), &not_begun, 1), READ_FINISHED);
    assert_true(reader_is_done(&s.reader) && !s.reader.incomplete);
    end(&s, "kept\n");
}

TEST(a_busy_scheduler_loses_no_output_and_keeps_the_order)
{
    struct scene s;
    struct answer busy = answer_blocked(OBSTACLE_LIMIT, "slow down"), silent = {.outcome = OUTCOME_FAILED};
    begin(&s, false);
    hear_job(&s, 2, JOB_DONE, (struct run[]){{.state = STAGE_ENDED}, {.index = 1, .state = STAGE_ENDED}}, 2);
    struct reader_run *first = next(&s, 1);
    assert_int_equal(reader_hear_read(&s.reader, first, &busy, 1), READ_GOES_ON);
    assert_null(next(&s, 2));
    assert_ptr_equal(next(&s, SECOND_MS), first);
    give(&s, first, "kept\n", true);
    assert_false(s.reader.incomplete);
    assert_int_equal(reader_hear_read(&s.reader, next(&s, SECOND_MS), &silent, SECOND_MS), READ_MISSING);
    assert_true(s.reader.incomplete);
    end(&s, "kept\n");
}

TEST(input_goes_in_chunks_from_where_the_host_has_it)
{
    struct scene s;
    begin(&s, true);
    s.reader.options.has_input = s.reader.input.at_end = true;
    memset(buf_extend(&s.reader.input.data, CHUNK_MAX + 5), 'x', CHUNK_MAX + 5);
    assert_false(reader_next_feed(&s.reader, 1, &s.asked));
    hear_job(&s, 0, JOB_RUNNING, (struct run[]){{.state = STAGE_RUNNING}}, 1);
    assert_true(reader_next_feed(&s.reader, 1, &s.asked));
    assert_int_equal(s.asked.flow.in.data.size, CHUNK_MAX);
    assert_false(s.asked.flow.complete);
    struct flow taken = {.in.offset = 10};
    reader_hear_feed(&s.reader, &(struct answer){.outcome = OUTCOME_DONE, .stream.flow = &taken}, 1);
    assert_true(reader_next_feed(&s.reader, 1, &s.asked));
    assert_int_equal(s.asked.flow.in.offset, 10);
    assert_int_equal(s.asked.flow.in.data.size, CHUNK_MAX - 5);
    assert_true(s.asked.flow.complete);
    end(&s, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_are_read_side_by_side_in_whole_lines),
        cmocka_unit_test(a_later_round_waits_for_the_one_before),
        cmocka_unit_test(a_run_that_never_started_does_not_hold_up_the_end),
        cmocka_unit_test(a_run_that_a_restarted_scheduler_takes_to_be_starting_is_read),
        cmocka_unit_test(a_busy_scheduler_loses_no_output_and_keeps_the_order),
        cmocka_unit_test(input_goes_in_chunks_from_where_the_host_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
