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

enum value_shape { TEXT, CHARS, NUMBER_32, NUMBER_64, WORDS };

#define MEMBER(name) ((struct run_plan *)0)->name
#define SHAPE(value) \
    _Generic(value, const char *: TEXT, char *: CHARS, uint32_t: NUMBER_32, uint64_t: NUMBER_64, int64_t: NUMBER_64, word_list: WORDS)
#define AT(name) offsetof(struct run_plan, name), sizeof MEMBER(name), SHAPE(MEMBER(name))

static const struct field {
    const char *key;
    size_t offset, size;
    enum value_shape shape;
} fields[] = {
    {"name=", AT(name)},
    {"owner=", AT(owner)},
    {"job=", AT(job)},
    {"workdir=", AT(workdir)},
    {"image=", AT(image)},
    {"rows=", AT(terminal.rows)},
    {"columns=", AT(terminal.columns)},
    {"mark=", AT(mark)},
    {"cpu=", AT(amounts.of[RESOURCE_CPU])},
    {"memory=", AT(amounts.of[RESOURCE_MEMORY])},
    {"disk=", AT(amounts.of[RESOURCE_DISK])},
    {"network=", AT(amounts.of[RESOURCE_NETWORK])},
    {"gpu_mask=", AT(gpu_mask)},
    {"deadline_ms=", AT(deadline_ms)},
    {"attached=", AT(attached)},
    {"has_input=", AT(has_input)},
    {"arguments=", AT(arguments)},
    {"environment=", AT(environment)},
    {"switches=", AT(switches)},
    {"run_record=", AT(run_record)},
    {"lease_record=", AT(lease_record)},
    {"port=", AT(port)},
    {"check=", AT(checks.kind)},
    {"check_every_ms=", AT(checks.every_ms)},
    {"check_timeout_ms=", AT(checks.timeout_ms)},
    {"check_failures=", AT(checks.failures)},
    {"health_path=", AT(checks.health_path)},
    {"metrics_path=", AT(checks.metrics_path)},
    {"requests_metric=", AT(checks.requests_metric)},
    {"latency_metric=", AT(checks.latency_metric)},
    {"collects=", AT(files.collects)},
    {"inputs=", AT(files.inputs)},
    {"step_inputs=", AT(files.step_inputs)},
    {"restored=", AT(files.restored)},
    {"checkpoint=", AT(files.checkpoint)},
    {"outputs=", AT(files.outputs)},
    {"files=", AT(host.files)},
    {"scratch=", AT(host.scratch)},
    {"account=", AT(host.account)},
    {"unit_program=", AT(host.unit_program)},
    {"probe_root=", AT(host.probe_root)},
    {"runtime=", AT(host.runtime)},
    {"first_uid=", AT(host.uids.first)},
    {"last_uid=", AT(host.uids.last)},
    {"max_tasks=", AT(host.max_tasks)},
    {"output_cap=", AT(host.output_cap)},
    {"default_disk=", AT(host.default_disk)},
    {"hidden=", AT(host.hidden)},
    {"private_folders=", AT(host.private_folders)},
    {"gpus=", AT(host.gpus)},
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
    for (const struct field *f = fields; f < fields + LENGTH(fields); f++) {
        const void *at = (const char *)plan + f->offset;
        if (f->shape == TEXT || f->shape == CHARS)
            put(out, f->key, f->shape == TEXT ? *(const char *const *)at : at);
        else if (f->shape == WORDS)
            VEC_EACH (word, (const word_list *)at)
                put(out, f->key, *word);
        else
            put(out, f->key,
                phrase_of("%" PRIu64, f->shape == NUMBER_32 ? *(const uint32_t *)at : *(const uint64_t *)at)
                    .text);
    }
    put(out, "end", "");
}

static void take_value(const struct field *f, void *at, const char *value)
{
    if (f->shape == TEXT)
        *(const char **)at = value;
    else if (f->shape == CHARS)
        text_copy(at, f->size, value);
    else if (f->shape == NUMBER_32)
        *(uint32_t *)at = (uint32_t)strtoul(value, NULL, 10);
    else if (f->shape == NUMBER_64)
        *(uint64_t *)at = strtoull(value, NULL, 10);
    else
        VEC_PUSH((word_list *)at, value);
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
            return plan->name && plan->owner && plan->job && plan->host.scratch && plan->arguments.n;
        for (const struct field *f = fields; f < fields + LENGTH(fields); f++)
            if (strncmp(item, f->key, strlen(f->key)) == 0)
                take_value(f, (char *)plan + f->offset, item + strlen(f->key));
    }
    return false;
}

int runfile_create(int folder, const struct run_status *status, const struct run_plan *plan,
                   struct error *err)
{
    SCOPED(buf_free) struct buf all = {0};
    memcpy(memset(buf_extend(&all, PLAN_AT), 0, PLAN_AT), status, sizeof *status);
    put_plan(&all, plan);
    if (file_write(phrase_of("/proc/self/fd/%d/" RUN_FILE, folder).text, all.data, all.size, 0600,
                   FILE_CACHED, err) < 0)
        return error_set(err, "cannot record it: %s", strerror(errno));
    return 0;
}

int runfile_read(int folder, struct run_status *status, struct run_plan *plan, struct error *err)
{
    SCOPED_FD int fd = openat(folder, RUN_FILE, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, "cannot open its record: %s", strerror(errno));
    struct run_status stored;
    bool good = read(fd, &stored, sizeof stored) == sizeof stored &&
                run_status_decode(&stored, sizeof stored, status) && (!plan || read_plan(fd, plan));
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
    for (const struct field *f = fields; f < fields + LENGTH(fields); f++)
        if (f->shape == WORDS)
            VEC_FREE((word_list *)((char *)plan + f->offset));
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
