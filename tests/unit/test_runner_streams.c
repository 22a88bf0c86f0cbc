/* A run's output and input. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cnagent/runner/spool.h"
#include "common/base/rng.h"
#include "common/os/file.h"
#include "tests/support/rig.h"

enum { CAP = 10000, PIPE_BYTES_MAX = 1 << 20 };

static struct buf numbers_to(int last)
{
    struct buf text = {0};
    for (int i = 1; i <= last; i++)
        buf_printf(&text, "%d\n", i);
    return text;
}

static uint64_t bytes_on_disk(int run)
{
    int folder = open(phrase_of("state/runs/%s", rig_name(run).text).text, O_RDONLY | O_CLOEXEC);
    uint64_t bytes = spool_bytes_kept(folder);
    close(folder);
    return bytes;
}

TEST(a_spool_gives_back_the_end_of_what_it_was_given)
{
    struct buf all = numbers_to(30000), chunk = {0};
    struct rng rng = {1};
    struct spool spool = {.folder = open("open", O_RDONLY | O_CLOEXEC), .cap = CAP};
    while (spool.size < all.size) {
        size_t size = 1 + rng_below(&rng, rng_below(&rng, 8) ? 900 : 3 * (uint64_t)CAP);
        spool_append(&spool, all.data + spool.size, LESSER(size, all.size - spool.size));
        assert_true(spool_bytes_kept(spool.folder) <= CAP + CAP / 4);
        uint64_t asked = less_or_zero(spool.size, rng_below(&rng, 2 * (uint64_t)CAP)), offset = asked;
        assert_int_equal(spool_read(spool.folder, STREAM_OUT, CAP, &offset, &chunk), spool.size);
        assert_int_equal(offset, GREATER(asked, less_or_zero(spool.size, CAP)));
        assert_int_equal(offset + chunk.size, spool.size);
        assert_memory_equal(buf_text(&chunk), all.data + offset, chunk.size);
    }
    close(spool.folder);
    spool_give_up(&spool);
    VEC_FREE(&spool.starts);
    buf_free(&all);
    buf_free(&chunk);
}

/* From now on, writes to its last file find the disk full. */
static void fill_disk(const struct spool *spool)
{
    int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
    assert_int_equal(dup2(full, spool->fd), spool->fd);
    close(full);
}

TEST(on_a_full_disk_only_what_has_been_read_makes_way)
{
    struct spool spool = {.folder = open("open", O_RDONLY | O_CLOEXEC), .cap = CAP, .attached = true};
    spool_append(&spool, "old", 3);
    fill_disk(&spool);
    spool_append(&spool, "new", 3);
    spool_append(&spool, "er", 2);
    spool_consume(&spool, 2);
    assert_int_equal(spool_room(&spool), 0);
    assert_string_equal(scratch_get("open/out.0"), "old");
    spool_consume(&spool, 3);
    assert_true(spool_room(&spool) && !spool.lost && !file_exists("open/out.0"));
    assert_string_equal(scratch_get("open/out.3"), "newer");

    spool.attached = false;
    fill_disk(&spool);
    spool_append(&spool, "last", 4);
    assert_string_equal(scratch_get("open/out.8"), "last");
    close(spool.folder);
    spool_give_up(&spool);
    VEC_FREE(&spool.starts);
}

TEST(keeps_the_last_of_each_stream)
{
    rig.settings.output_cap = CAP;
    rig_launch(1, (struct run_order){.arguments = SCRIPT("echo little >&2; seq 100000")});
    assert_in_range(rig_await(1, NEWS_ENDED).kept_bytes, CAP, CAP + CAP / 4 + 7);
    struct buf all = numbers_to(100000);
    struct run_news news = rig_read(1, (uint64_t[STREAM_COUNT]){0}, false);
    assert_true(news.complete);
    assert_int_equal(news.offsets[STREAM_OUT], all.size - CAP);
    assert_string_equal(buf_text(&rig.output[STREAM_OUT]), all.data + all.size - CAP);
    assert_string_equal(buf_text(&rig.output[STREAM_ERR]), "little\n");
    buf_free(&all);
}

TEST(an_attached_job_waits_for_its_reader)
{
    rig.settings.output_cap = CAP;
    rig_launch(1, (struct run_order){.arguments = SCRIPT("seq 200000; touch $OPEN/done"), .attached = true});
    rig_until(bytes_on_disk(1) >= CAP);
    rig_stop();
    rig_start();
    uint64_t offsets[STREAM_COUNT] = {0};
    while (offsets[STREAM_OUT] < 10 * (uint64_t)CAP)
        rig_read(1, offsets, true);
    assert_false(file_exists("open/done"));
    assert_true(bytes_on_disk(1) <= CAP + CAP / 4);
    while (!rig_read(1, offsets, true).complete)
        continue;
    struct buf all = numbers_to(200000);
    assert_true(text_equal(buf_text(&rig.output[STREAM_OUT]), all.data));
    buf_free(&all);
}

TEST(an_attached_job_ends_even_if_nobody_reads)
{
    rig.settings.output_cap = CAP;
    rig_launch(1, (struct run_order){.arguments = WORDS("seq", "3000"), .attached = true});
    assert_ending(rig_await(1, NEWS_ENDED), CAUSE_OWN, 0);
    struct buf all = numbers_to(3000);
    assert_true(all.size > CAP + CAP / 4 && text_equal(rig_read_all(1), all.data));
    buf_free(&all);

    rig_launch(2, (struct run_order){.arguments = WORDS("yes"), .attached = true});
    rig_until(bytes_on_disk(2) >= CAP);
    rig_order(2, (struct run_order){.kind = ORDER_STOP, .cause = CAUSE_CANCELLED});
    assert_in_range(rig_await(2, NEWS_ENDED).kept_bytes, CAP, CAP + PIPE_BYTES_MAX);
}

TEST(a_read_waits_for_output_or_for_its_time)
{
    rig_launch(1, (struct run_order){.arguments = SCRIPT("await go; echo now >&2; await never")});
    rig_order(1, (struct run_order){.kind = ORDER_READ, .token = 5, .wait_ms = HOUR_MS});
    rig_order(1, (struct run_order){.kind = ORDER_READ, .token = 6, .wait_ms = 20});
    struct run_news news = rig_await(1, NEWS_OUTPUT);
    assert_true(news.token == 6 && !news.complete && !news.output[STREAM_ERR].size);
    scratch_put("open/go", "now");
    news = rig_await(1, NEWS_OUTPUT);
    assert_true(news.token == 5 && !news.complete);
    assert_string_equal(buf_text(&rig.output[STREAM_ERR]), "now\n");
}

static void limit_files(pid_t pid, rlim_t bytes)
{
    assert_int_equal(prlimit(pid, RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}, NULL), 0);
}

/* A limit on the size of the supervisor's files stands in for a full disk. */
TEST(output_that_the_disk_refuses_leaves_a_gap_and_a_note)
{
    rig_launch(
        1, (struct run_order){.arguments = SCRIPT("echo one; await full; echo two; await free; echo three"),
                              .attached = true});
    uint64_t offsets[STREAM_COUNT] = {0};
    rig_read(1, offsets, true);
    limit_files(rig_supervisor(1), 0);
    scratch_put("open/full", "now");
    struct run_news news = rig_read(1, offsets, true);
    assert_true(news.offsets[STREAM_OUT] == 8 && !news.output[STREAM_OUT].size);
    limit_files(rig_supervisor(1), RLIM_INFINITY);
    scratch_put("open/free", "now");
    assert_contains(rig_await(1, NEWS_ENDED).ending.note, "4 B of its output was lost");
    assert_string_equal(rig_read_all(1), "one\nthree\n");
}

static struct run_news feed(int run, const struct buf *all, uint64_t offset, int64_t wait_ms)
{
    size_t size = LESSER(all->size - offset, CHUNK_MAX);
    rig_order(run, (struct run_order){.kind = ORDER_FEED,
                                      .wait_ms = wait_ms,
                                      .input_offset = offset,
                                      .input = {(const uint8_t *)buf_text(all) + offset, size},
                                      .input_ends = offset + size == all->size});
    return rig_await(run, NEWS_FED);
}

TEST(input_arrives_once_and_no_faster_than_it_is_read)
{
    struct buf all = numbers_to(400000);
    rig.settings.output_cap = 2 * all.size;
    rig_launch(1, (struct run_order){.arguments = SCRIPT("await go; cat"), .has_input = true});
    uint64_t taken = feed(1, &all, 0, HOUR_MS).taken;
    for (int i = 0; i < 30; i++)
        taken = feed(1, &all, taken, 2).taken;
    assert_in_range(taken, 1, PIPE_BYTES_MAX + CHUNK_MAX);
    rig_stop();
    rig_start();
    struct run_news news = feed(1, &all, 0, HOUR_MS);
    assert_true(news.taken >= taken);
    scratch_put("open/go", "now");
    news = feed(1, &all, news.taken - 7, HOUR_MS);
    while (!news.complete)
        news = feed(1, &all, news.taken, HOUR_MS);
    assert_int_equal(news.taken, all.size);
    assert_true(text_equal(rig_read_all(1), all.data));
    buf_free(&all);
}

TEST(stdin_closes_from_either_end)
{
    struct buf none = {0}, much = numbers_to(100000);
    rig_launch(1, (struct run_order){.arguments = WORDS("wc", "-c"), .has_input = true});
    assert_true(feed(1, &none, 0, HOUR_MS).complete);
    assert_string_equal(rig_read_all(1), "0\n");

    rig_launch(2, (struct run_order){.arguments = SCRIPT("exec <&-; await never"), .has_input = true});
    struct run_news news = {0};
    while (!news.complete)
        news = feed(2, &much, news.taken, HOUR_MS);
    assert_true(news.taken < much.size);

    rig_run(3, (struct run_order){.arguments = WORDS("readlink", "/proc/self/fd/0")});
    assert_string_equal(rig_read_all(3), "/dev/null\n");
    assert_true(feed(3, &much, 0, HOUR_MS).complete);
    buf_free(&much);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_spool_gives_back_the_end_of_what_it_was_given),
        rig_test(on_a_full_disk_only_what_has_been_read_makes_way),
        rig_test(keeps_the_last_of_each_stream),
        rig_test(an_attached_job_waits_for_its_reader),
        rig_test(an_attached_job_ends_even_if_nobody_reads),
        rig_test(a_read_waits_for_output_or_for_its_time),
        rig_test(output_that_the_disk_refuses_leaves_a_gap_and_a_note),
        rig_test(input_arrives_once_and_no_faster_than_it_is_read),
        rig_test(stdin_closes_from_either_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
