#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/os/file.h"
#include "common/os/store/store.h"
#include "common/wire/wire.h"
#include "tests/support/scratch.h"

// clang-format off
#define TICKET {"job-1", "ada@a", .attempt = 7, .term = 2, .digest = 0xfeedface12345678, .count = 2}
#define DEMAND {.amounts = {{8000, 16 * GIB}}, 0.95, .own_availability = {0, 1}, .gpus = 1, .duration_ms = HOUR_MS}
#define HERE {"a", "n1", .proven = true, .gpu_mask = 4}

static const struct place members[] = {HERE, {"b", "n2", .gpu_mask = 1}};
static const struct tally tally = {true, HOUR_MS, .kept = 9, .broken = 1, .unknown = 2, 9.5, 9.75};
static const struct shadow shadow = {.first_slot = 28333333, .slot_s = 60, .demand = DEMAND};
static const struct track track = {RESOURCE_CPU, (const float[]){1500, NAN, 0}, .n_free = 3};
static const struct decision decision = {
    {ROLE_USER, "a", "ada"}, TICKET, members, 2, .unique = true, .duration_ms = HOUR_MS, .fate = FATE_COMMIT};
static const struct grant grant = {
    {TICKET, HERE, LEASE_ACTIVE, DEMAND, .left_ms = 1000, .verdict = VERDICT_KEPT, .delivered = 0.5},
    members, 2, "/jobs/1", .order = 3, .ends_at = 1700000900000, .judged_at = 1700000060000,
    .score = {.slots = 10, .covered = {9, 8}, .missed = {1, 2}}};

/* What tests/golden/state-1.db holds, in the order of the keys. Neither may ever change. */
static const struct saved_record golden[] = {
    {"audit/20000", {.day = &(const struct audit_day){.day = 20000, &tally, 1}}},
    {"clock", {.clock = &(const struct clock_record){.boot_id = 0xb007, 5000, 1700000000000, 1700000000250}}},
    {"decision/ada@a/job-1/7", {.decision = &decision}},
    {"drain", {.drain = &(const struct drain){.note = "new disks"}}},
    {"lease/ada@a/job-1/7", {.grant = &grant}},
    {"quarantine", {.quarantine = &(const struct quarantine){.ends_at = 1700604800000, "it was cut short"}}},
    {"shadows", {.shadows = &(const struct shadows){.pending = &shadow, 1}}},
    {"slots/60/28333312", {.slots = &(const struct slots){.slot_s = 60, .first = 28333312, &track, 1}}},
};
// clang-format on

static struct buf golden_file;

static struct store *opened(size_t expected_records)
{
    struct saved saved = {0};
    struct error err;
    struct store *s = store_open("s", &saved, &err);
    require(s, "%s", err.text);
    assert_int_equal(saved.records.n, expected_records);
    saved_free(&saved);
    return s;
}

static int apply(struct store *s, struct journal *j, struct error *err)
{
    int result = store_apply(s, journal_take(j), err);
    journal_free(j);
    return result;
}

/* Under the keys 0 to count - 1. */
static int put_notes(struct store *s, int count, struct error *err)
{
    struct journal j = {0};
    for (int i = 0; i < count; i++)
        journal_put(&j, phrase_of("%d", i).text, &(struct record){.drain = &(struct drain){"a note"}});
    return apply(s, &j, err);
}

static void assert_holds_golden(void)
{
    struct saved saved = {0};
    struct error err;
    struct store *s = store_open_intact("s", &saved, &err);
    require(s, "%s", err.text);
    assert_int_equal(saved.records.n, LENGTH(golden));
    for (size_t i = 0; i < LENGTH(golden); i++) {
        struct buf found = {0}, expected = {0};
        wire_encode_record(&saved.records.items[i].record, &found);
        wire_encode_record(&golden[i].record, &expected);
        assert_string_equal(saved.records.items[i].key, golden[i].key);
        assert_int_equal(found.size, expected.size);
        assert_memory_equal(found.data, expected.data, found.size);
        buf_free(&found);
        buf_free(&expected);
    }
    saved_free(&saved);
    store_close(s);
}

static void place_golden(void)
{
    scratch_bytes("s/state.db", golden_file.data, golden_file.size);
}

static void run_sql(const char *sql)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open("s/state.db", &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static struct buf contents(const char *path)
{
    struct buf bytes = {0};
    struct error err;
    assert_works(file_read(path, 16 * MIB, &bytes, &err));
    return bytes;
}

/* Frees `expected`. */
static void assert_file_is(const char *path, struct buf expected)
{
    struct buf found = contents(path);
    assert_int_equal(found.size, expected.size);
    assert_memory_equal(buf_text(&found), buf_text(&expected), found.size);
    buf_free(&found);
    buf_free(&expected);
}

TEST(reads_format_1)
{
    place_golden();
    assert_holds_golden();
}

TEST(keeps_what_was_last_written)
{
    struct error err;
    struct journal j = {0};
    struct store *s = opened(0);
    journal_put(&j, "drain", &golden[0].record);
    journal_put(&j, "gone", &golden[0].record);
    assert_works(apply(s, &j, &err));
    journal_erase(&j, "gone");
    for (size_t i = 0; i < LENGTH(golden); i++)
        journal_put(&j, golden[i].key, &golden[i].record);
    assert_works(apply(s, &j, &err));
    store_close(s);
    assert_holds_golden();
}

/* Leaves its records in the log. */
static void write_and_be_killed(void)
{
    pid_t child = fork();
    if (child == 0) {
        struct error err;
        raise(put_notes(opened(0), 3, &err) == 0 ? SIGKILL : SIGTERM);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(WTERMSIG(status), SIGKILL);
}

TEST(survives_a_kill)
{
    write_and_be_killed();
    struct store *s = opened(3);
    assert_null(store_damage(s));
    store_close(s);
}

TEST(cannot_be_shared)
{
    struct error err;
    struct store *s = opened(0);
    assert_null(store_open("s", &(struct saved){0}, &err));
    assert_contains(err.text, "s is in use");
    store_close(s);
    store_close(opened(0));
}

TEST(leaves_a_newer_format_alone)
{
    struct error err;
    place_golden();
    run_sql("PRAGMA user_version = 2; ALTER TABLE records RENAME TO other");
    struct buf before = contents("s/state.db");
    assert_null(store_open("s", &(struct saved){0}, &err));
    assert_contains(err.text, "it has format 2");
    assert_file_is("s/state.db", before);
    assert_false(file_exists("s/damage"));
}

static void assert_set_aside(int number, const char *cause, size_t sound_records)
{
    struct error err;
    struct buf before = contents("s/state.db");
    assert_null(store_open_intact("s", &(struct saved){0}, &err));
    struct store *s = opened(sound_records);
    struct phrase name = phrase_of("state.db.damaged-%d", number);
    assert_contains(store_damage(s), name.text);
    assert_contains(store_damage(s), cause);
    store_close(s);
    assert_file_is(phrase_of("s/%s", name.text).text, before);
}

TEST(sets_each_damaged_file_aside_unchanged)
{
    int number = 0;
    scratch_put("s/state.db", "%4096s", "words");
    assert_set_aside(++number, "not a database", 0);
    scratch_put("s/state.db", "%s", "");
    assert_set_aside(++number, "cut short", 0);
    scratch_bytes("s/state.db", golden_file.data, golden_file.size / 2);
    assert_set_aside(++number, "malformed", 0);
    static const struct {
        const char *sql, *cause;
        size_t sound_records;
    } edits[] = {
        {"PRAGMA application_id = 1", "not a state file", LENGTH(golden)},
        {"DELETE FROM records; DROP TABLE records", "no such table", 0},
        {"UPDATE records SET value = replace(value, 'disks', 'dusks') WHERE key = 'drain'", "checksum",
         LENGTH(golden) - 1},
    };
    for (size_t i = 0; i < LENGTH(edits); i++) {
        place_golden();
        run_sql(edits[i].sql);
        assert_set_aside(++number, edits[i].cause, edits[i].sound_records);
    }
    place_golden();
    struct error err;
    struct store *s = opened(LENGTH(golden));
    struct write *nonsense = &(struct write){"clock", {"\xff\xff", 2, 0}, false};
    assert_works(store_apply(s, &(struct transaction){{&nonsense, 1, 1}}, &err));
    store_close(s);
    assert_set_aside(++number, "record 'clock'", LENGTH(golden) - 1);
}

TEST(never_loses_a_record_to_a_flipped_byte_unawares)
{
    size_t noticed = 0;
    for (size_t at = 0; at < golden_file.size; at++) {
        if (!golden_file.data[at] || at % 7)
            continue;
        golden_file.data[at] ^= 0x10;
        place_golden();
        golden_file.data[at] ^= 0x10;
        struct saved saved = {0};
        struct error err;
        struct store *s = store_open_intact("s", &saved, &err);
        noticed += !s;
        saved_free(&saved);
        store_close(s);
        if (s)
            assert_holds_golden();
        scratch_remove("s");
    }
    assert_true(noticed > 50);
}

/* Opens a copy of the file with one bit flipped. The caller frees `saved`. */
static void open_flipped(struct buf *file, size_t at, struct saved *saved)
{
    struct error err;
    file->data[at] ^= 1;
    scratch_bytes("s/state.db", file->data, file->size);
    file->data[at] ^= 1;
    struct store *s = store_open("s", saved, &err);
    require(s, "byte %zu: %s", at, err.text);
    assert_non_null(store_damage(s));
    store_close(s);
    scratch_remove("s");
}

TEST(a_flipped_bit_costs_no_more_than_its_record_or_its_page)
{
    enum { RECORDS = 2000, PAGE = 4096, PER_PAGE = 200 };
    struct error err;
    struct store *s = opened(0);
    assert_works(put_notes(s, RECORDS, &err));
    store_close(s);
    struct buf file = contents("s/state.db");
    scratch_remove("s");
    const char *row = memmem(file.data, file.size, "1234\x22", 5); /* Its key, then the start of its value. */
    require(row, "the record is not in the file");
    size_t key_at = (size_t)(row - file.data);
    const struct {
        size_t at, fewest, most;
    } flips[] = {
        {0, RECORDS, RECORDS},                                   /* The header, */
        {100, RECORDS, RECORDS},                                 /* the schema's page, */
        {2 * (size_t)PAGE, RECORDS, RECORDS},                    /* the index's root, */
        {key_at, RECORDS, RECORDS},                              /* a key, */
        {key_at + 9, RECORDS - 1, RECORDS - 1},                  /* a value, */
        {key_at / PAGE * PAGE, RECORDS - PER_PAGE, RECORDS - 2}, /* and the kind of its page. */
    };
    for (size_t i = 0; i < LENGTH(flips); i++) {
        struct saved saved = {0};
        open_flipped(&file, flips[i].at, &saved);
        assert_in_range(saved.records.n, flips[i].fewest, flips[i].most);
        assert_int_equal(saved.lost_keys.n, RECORDS - saved.records.n);
        assert_int_equal(saved.lost_only_those, saved.lost_keys.n == 1);
        if (saved.lost_keys.n == 1)
            assert_string_equal(saved.lost_keys.items[0], "1234");
        saved_free(&saved);
    }
    buf_free(&file);
}

TEST(sets_the_log_aside_with_its_file)
{
    write_and_be_killed();
    struct buf log = contents("s/state.db-wal");
    scratch_put("s/state.db", "%4096s", "words");
    assert_set_aside(1, "", 3);
    assert_file_is("s/state.db.damaged-1-wal", log);
    scratch_put("s/state.db-wal", "%4096s", "words");
    assert_set_aside(2, "log is garbled", 3);
}

TEST(notices_writes_that_went_with_the_log)
{
    for (int number = 1; number <= 3; number++) {
        write_and_be_killed();
        struct buf log = contents("s/state.db-wal");
        log.data[200] ^= 0x55;
        if (number < 3)
            scratch_bytes("s/state.db-wal", log.data, number == 1 ? log.size : 100);
        else
            scratch_remove("s/state.db-wal");
        buf_free(&log);
        assert_set_aside(number, "latest writes are missing", 0);
    }
}

TEST(reports_damage_until_a_transaction_is_stored)
{
    struct error err;
    scratch_put("s/state.db", "words");
    store_close(opened(0));
    scratch_remove("s/state.db"); /* As after a crash just after the renaming. */
    struct store *s = opened(0);
    assert_contains(store_damage(s), "state.db.damaged-1");
    assert_works(put_notes(s, 1, &err));
    store_close(s);
    s = opened(1);
    assert_null(store_damage(s));
    store_close(s);
}

TEST(stores_nothing_of_a_transaction_that_has_no_room_and_recovers)
{
    struct error err;
    struct store *s = opened(0);
    assert_works(put_notes(s, 2, &err));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){40000, usual.rlim_max});
    int result = put_notes(s, 5000, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(result, "File too large");
    assert_works(put_notes(s, 3, &err));
    store_close(s);
    store_close(opened(3));
}

int main(void)
{
    struct error err;
    assert_works(file_read("tests/golden/state-1.db", MIB, &golden_file, &err));
    const struct CMUnitTest tests[] = {
        scratch_test(reads_format_1),
        scratch_test(keeps_what_was_last_written),
        scratch_test(survives_a_kill),
        scratch_test(cannot_be_shared),
        scratch_test(leaves_a_newer_format_alone),
        scratch_test(sets_each_damaged_file_aside_unchanged),
        scratch_test(never_loses_a_record_to_a_flipped_byte_unawares),
        scratch_test(a_flipped_bit_costs_no_more_than_its_record_or_its_page),
        scratch_test(sets_the_log_aside_with_its_file),
        scratch_test(reports_damage_until_a_transaction_is_stored),
        scratch_test(notices_writes_that_went_with_the_log),
        scratch_test(stores_nothing_of_a_transaction_that_has_no_room_and_recovers),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    buf_free(&golden_file);
    return failures;
}
