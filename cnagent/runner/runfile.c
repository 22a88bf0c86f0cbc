#include "cnagent/runner/runfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A supervisor of release 0.1.0 sends a status that ends with `port`. The later fields then read as 0. */
enum { PLAN_AT = 2048, STATUS_SIZE_LEAST = 752 };

_Static_assert(offsetof(struct run_status, cpu_limit) == STATUS_SIZE_LEAST, "stored fields never move");
_Static_assert(sizeof(struct run_status) <= PLAN_AT, "the status has outgrown its room");

enum value_shape { TEXT, NUMBER, WORDS };

#define FIELD(name, shape)                                \
    {                                                     \
#name "=", offsetof(struct run_plan, name), shape \
    }

static const struct {
    const char *key;
    size_t offset;
    enum value_shape shape;
} fields[] = {
    FIELD(name, TEXT),
    FIELD(owner, TEXT),
    FIELD(job, TEXT),
    FIELD(workdir, TEXT),
    FIELD(scratch, TEXT),
    FIELD(account, TEXT),
    FIELD(unit_program, TEXT),
    FIELD(mark, NUMBER),
    FIELD(cpu, NUMBER),
    FIELD(memory, NUMBER),
    FIELD(disk, NUMBER),
    FIELD(network, NUMBER),
    FIELD(gpu_mask, NUMBER),
    FIELD(gpus, WORDS),
    FIELD(probe_root, TEXT),
    FIELD(max_tasks, NUMBER),
    FIELD(output_cap, NUMBER),
    FIELD(deadline_ms, NUMBER),
    FIELD(first_uid, NUMBER),
    FIELD(last_uid, NUMBER),
    FIELD(attached, NUMBER),
    FIELD(has_input, NUMBER),
    FIELD(arguments, WORDS),
    FIELD(environment, WORDS),
    FIELD(hidden, WORDS),
    FIELD(switches, WORDS),
    FIELD(private_folders, WORDS),
    FIELD(default_disk, NUMBER),
    FIELD(run_record, TEXT),
    FIELD(lease_record, TEXT),
    FIELD(port, NUMBER),
    FIELD(check, NUMBER),
    FIELD(check_every_ms, NUMBER),
    FIELD(check_timeout_ms, NUMBER),
    FIELD(check_failures, NUMBER),
    FIELD(health_path, TEXT),
    FIELD(metrics_path, TEXT),
    FIELD(requests_metric, TEXT),
    FIELD(latency_metric, TEXT),
};

static void put(struct buf *out, const char *key, const char *value)
{
    if (!value)
        return;
    buf_append(out, key, strlen(key));
    buf_append(out, value, strlen(value) + 1);
}

static void put_plan(struct buf *out, const struct run_plan *plan)
{
    for (size_t i = 0; i < LENGTH(fields); i++) {
        const void *at = (const char *)plan + fields[i].offset;
        if (fields[i].shape == TEXT)
            put(out, fields[i].key, *(const char *const *)at);
        else if (fields[i].shape == NUMBER)
            put(out, fields[i].key, phrase_of("%" PRIu64, *(const uint64_t *)at).text);
        else
            VEC_EACH (word, (const word_list *)at)
                put(out, fields[i].key, *word);
    }
    put(out, "end", "");
}

static void take_item(struct run_plan *plan, const char *item)
{
    for (size_t i = 0; i < LENGTH(fields); i++) {
        size_t length = strlen(fields[i].key);
        void *at = (char *)plan + fields[i].offset;
        if (strncmp(item, fields[i].key, length) != 0)
            continue;
        if (fields[i].shape == TEXT)
            *(const char **)at = item + length;
        else if (fields[i].shape == NUMBER)
            *(uint64_t *)at = strtoull(item + length, NULL, 10);
        else
            VEC_PUSH((word_list *)at, item + length);
    }
}

static bool read_plan(int fd, struct run_plan *plan)
{
    struct stat facts;
    if (fstat(fd, &facts) < 0 || facts.st_size <= PLAN_AT)
        return false;
    size_t size = (size_t)facts.st_size - PLAN_AT;
    char *text = buf_extend(&plan->text, size);
    if (pread(fd, text, size, PLAN_AT) != (ssize_t)size)
        return false;
    for (const char *item = text; item < text + size; item += strlen(item) + 1) {
        if (text_equal(item, "end"))
            return plan->name && plan->owner && plan->job && plan->scratch && plan->arguments.n;
        take_item(plan, item);
    }
    return false;
}

int runfile_create(int folder, const struct run_status *status, const struct run_plan *plan,
                   struct error *err)
{
    struct buf all = {0};
    memcpy(memset(buf_extend(&all, PLAN_AT), 0, PLAN_AT), status, sizeof *status);
    put_plan(&all, plan);
    int fd = openat(folder, RUN_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    size_t done = 0;
    for (ssize_t n; fd >= 0 && done < all.size && (n = write(fd, all.data + done, all.size - done)) > 0;)
        done += (size_t)n;
    int result = done == all.size ? 0 : error_set(err, "cannot record it: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
    buf_free(&all);
    return result;
}

int runfile_read(int folder, struct run_status *status, struct run_plan *plan, struct error *err)
{
    int fd = openat(folder, RUN_FILE, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, "cannot open its record: %s", strerror(errno));
    struct run_status stored;
    bool good = read(fd, &stored, sizeof stored) == sizeof stored &&
                run_status_decode(&stored, sizeof stored, status) && (!plan || read_plan(fd, plan));
    close(fd);
    errno = EBADMSG;
    return good ? 0 : error_set(err, "its record is damaged, or in a later format than %d", RUN_FORMAT);
}

int runfile_update(int folder, const struct run_status *status)
{
    int fd = openat(folder, RUN_FILE, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    bool whole = write(fd, status, sizeof *status) == sizeof *status;
    return close(fd) == 0 && whole ? 0 : -1;
}

void runfile_free(struct run_plan *plan)
{
    VEC_FREE(&plan->arguments);
    VEC_FREE(&plan->environment);
    VEC_FREE(&plan->hidden);
    VEC_FREE(&plan->gpus);
    VEC_FREE(&plan->private_folders);
    VEC_FREE(&plan->switches);
    buf_free(&plan->text);
}

bool run_status_decode(const void *bytes, size_t size, struct run_status *out)
{
    struct run_status s = {0};
    memcpy(&s, bytes, LESSER(size, sizeof s));
    if (size < STATUS_SIZE_LEAST || s.format != RUN_FORMAT || s.phase > RUN_TIDY)
        return false;
    s.note[sizeof s.note - 1] = s.unenforced[sizeof s.unenforced - 1] = s.cgroup[sizeof s.cgroup - 1] = 0;
    *out = s;
    return true;
}

void run_status_fail(struct run_status *s, enum cause cause, const char *note)
{
    s->cause = cause;
    s->status = STATUS_OWN_FAILURE;
    s->signal = 0;
    TEXT_COPY(s->note, note);
    text_make_plain(s->note);
}
