#include "client/commands/job/send.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/commands/job/progress.h"
#include "client/commands/job/script.h"
#include "client/commands/job/unsent.h"
#include "client/lib/transfer.h"
#include "common/os/file.h"
#include "common/os/tree/pack.h"

void sending_add(struct sending *s, struct input input)
{
    VEC_PUSH(&s->inputs, input);
}

void sending_free(struct sending *s)
{
    VEC_EACH (program, &s->programs) {
        if (program->copy)
            unlink(program->copy);
        free(program->copy);
    }
    VEC_FREE(&s->programs);
    VEC_FREE(&s->inputs);
    scan_free(&s->common);
    VEC_EACH (own, &s->own)
        scan_free(own);
    VEC_FREE(&s->own);
}

static const char *text_of(struct job_options *o, struct bytes word)
{
    char *text = arena_array(&o->arena, word.size + 1, 1);
    return word.size ? memcpy(text, word.data, word.size) : text;
}

/* An absolute path names a program of the host, and a bare name one on its PATH. */
static bool is_own_program(const char *word)
{
    struct stat facts;
    return word[0] != '/' && strchr(word, '/') && stat(word, &facts) == 0 && S_ISREG(facts.st_mode);
}

/* Returns its name in the job's folder. One from outside the present folder arrives under its last name. */
static const char *add_program(struct sending *s, struct job_options *o, const char *path, bool has_options)
{
    SCOPED(buf_free) struct buf plain = {0};
    const char *name = path_normalize(path, &plain) ? plain.data : strrchr(path, '/') + 1;
    name = arena_copy(&o->arena, name, strlen(name) + 1);
    sending_add(s, (struct input){.path = path, .always = true});
    VEC_PUSH(&s->programs, (struct program){.path = path, .name = name, .has_options = has_options});
    return name;
}

static void add_command(struct sending *s, struct job_options *o, const struct bytes **arguments, size_t n,
                        bool is_script)
{
    const char *program = n ? text_of(o, **arguments) : "";
    if (!is_script && !is_own_program(program))
        return;
    SCOPED_FREE char *called = alloc_printf("./%s", add_program(s, o, program, is_script));
    if (program[0] != '/' && !strstr(program, "../"))
        return;
    struct bytes *changed = arena_copy(&o->arena, *arguments, n * sizeof **arguments);
    changed[0] = (struct bytes){arena_copy(&o->arena, called, strlen(called)), strlen(called)};
    *arguments = changed;
}

static void add_programs(struct sending *s, struct job_options *o, const struct tasks *tasks)
{
    struct invocation *v = &o->job.invocation;
    add_command(s, o, &v->arguments, v->n_arguments, o->has_script);
    for (size_t i = 0; i < v->n_commands; i++) {
        struct command_line *command = &o->request.file.commands[i];
        add_command(s, o, &command->arguments, command->n_arguments, false);
    }
    SCOPED(map_free) struct map seen = {0};
    for (size_t i = 0; tasks && tasks->has_commands && i < tasks->steps.n; i++) {
        const struct bytes *words = tasks->steps.items[i].arguments;
        SCOPED_FREE char *line = alloc_printf("%.*s", (int)words->size, (const char *)words->data);
        char *first = line + strspn(line, " ");
        first[strcspn(first, " \t\n;&|<>")] = '\0';
        if (!map_get(&seen, first) && !strstr(first, "../") && is_own_program(first))
            add_program(s, o, arena_copy(&o->arena, first, strlen(first) + 1), false);
        map_put(&seen, first, s);
    }
}

/* A copy has a fixed time, so that the same script is the same input. */
static int make_runnable(struct sending *s, struct program *p, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    if (!script_needs_copy(p->path, p->has_options, &text)) {
        if (access(p->path, X_OK) < 0)
            complain(STATUS_DONE, "%s is not executable, here or in the job; 'chmod +x' makes it so",
                     path_show(p->path).text);
        return 0;
    }
    p->copy = alloc_printf("%s/ogive-script-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    SCOPED_FD int fd = mkstemp(p->copy);
    if (fd < 0 || write(fd, text.data, text.size) != (ssize_t)text.size || fchmod(fd, 0700) < 0 ||
        futimens(fd, (struct timespec[]){{1, 0}, {1, 0}}) < 0)
        return error_set(err, "cannot write a copy of the script to %s: %s", p->copy, strerror(errno));
    VEC_EACH (own, &s->own)
        if (scan_find(own, p->name) == ENTRY_FILE && scan_substitute(own, p->name, p->copy, err) < 0)
            return -1;
    return scan_substitute(&s->common, p->name, p->copy, err);
}

static struct patterns excluded(const struct job_options *o)
{
    return (struct patterns){o->exclude.items, o->exclude.n};
}

static int scan_task(struct sending *s, const struct job_options *o, const struct task_paths *paths,
                     struct remarks remarks, struct error *err)
{
    SCOPED_FREE struct input *inputs = alloc_array(paths->n, sizeof *inputs);
    for (size_t i = 0; i < paths->n; i++)
        inputs[i].path = paths->items[i];
    VEC_PUSH(&s->own, (struct scan){0});
    struct scan *own = &s->own.items[s->own.n - 1];
    if (paths->n && (scan_inputs(own, inputs, paths->n, excluded(o), remarks, err) < 0 ||
                     scan_check_apart(&s->common, own, err) < 0))
        return error_wrap(err, "task %zu", s->own.n - 1);
    s->totals.files += own->totals.files;
    s->totals.bytes += own->totals.bytes;
    return 0;
}

static int check_disk(const struct sending *s, const struct job *job, struct error *err)
{
    uint64_t disk = job->request.demand.amounts.of[RESOURCE_DISK], most = 0;
    VEC_EACH (own, &s->own)
        most = GREATER(most, own->totals.bytes);
    if (disk && !job->request.n_implementations && s->common.totals.bytes + most > disk)
        return error_set(err, "the inputs take %s of the job's folder, but --disk is %s",
                         format_bytes(s->common.totals.bytes + most).text, format_bytes(disk).text);
    return 0;
}

static int scan_all(struct sending *s, struct job_options *o, const struct tasks *tasks,
                    struct remarks remarks, struct error *err)
{
    bool copies = !o->job.invocation.workdir.size;
    if (!copies && (o->inputs.n || (tasks && tasks->paths.n)))
        return error_set(err, "nothing is copied for a job with --workdir, so it can have no --in or --out");
    if (o->exclude.n && !o->inputs.n && !(tasks && tasks->paths.n))
        return error_set(err,
                         "--exclude leaves files out of --in, and there is no --in; --out chooses results");
    VEC_EACH (path, &o->inputs)
        sending_add(s, (struct input){.path = text_of(o, *path)});
    if (o->image_file)
        sending_add(s, (struct input){.path = o->image_file, .as = SENT_IMAGE, .always = true});
    if (copies)
        add_programs(s, o, tasks);
    if (scan_inputs(&s->common, s->inputs.items, s->inputs.n, excluded(o), remarks, err) < 0)
        return -1;
    s->totals = s->common.totals;
    for (size_t i = 0; tasks && i < tasks->paths.n; i++)
        if (scan_task(s, o, &tasks->paths.items[i], remarks, err) < 0)
            return -1;
    VEC_EACH (program, &s->programs)
        if (make_runnable(s, program, err) < 0)
            return -1;
    return check_disk(s, &o->job, err);
}

static void tell_unsent(const struct sending *s, const struct job_options *o, const struct tasks *tasks)
{
    const struct invocation *v = &o->job.invocation;
    struct unsent u = {.common = &s->common, .outputs = {v->files.outputs, v->files.n_outputs}};
    unsent_check(&u, v->arguments, v->n_arguments, true, NULL);
    for (size_t i = 1; i < v->n_commands; i++)
        unsent_check(&u, v->commands[i].arguments, v->commands[i].n_arguments, true, NULL);
    for (size_t i = 0; tasks && i < tasks->steps.n; i++)
        unsent_check(&u, tasks->steps.items[i].arguments, tasks->steps.items[i].n_arguments, false,
                     i < s->own.n ? &s->own.items[i] : NULL);
    unsent_tell(&u);
}

int sending_prepare(struct sending *s, const struct client *c, struct job_options *o,
                    const struct tasks *tasks)
{
    struct progress remarks = {0};
    struct error err;
    int result = scan_all(s, o, tasks, (struct remarks){progress_remark, &remarks}, &err);
    progress_end(&remarks);
    if (result < 0)
        return client_fail(c, STATUS_USAGE, "%s", err.text);
    if (!o->job.invocation.workdir.size)
        tell_unsent(s, o, tasks);
    return STATUS_DONE;
}

struct upload {
    struct transfer transfer;
    struct progress progress;
    struct pack_memo memo;
    bool store_failed;
};

static void show(void *context, const struct transfer *t, const char *trouble)
{
    struct upload *u = context;
    u->progress.done = t->stored_bytes + u->memo.spared_bytes;
    progress_show(&u->progress, trouble);
}

static int put(void *context, const struct blob_ref *ref, struct bytes content, struct error *err)
{
    struct upload *u = context;
    struct blob_sink sink = transfer_sink(&u->transfer);
    u->store_failed = sink.put(sink.context, ref, content, err) < 0;
    return u->store_failed ? -1 : 0;
}

static int pack_all(const struct sending *s, struct upload *u, struct job_files *files, struct tasks *tasks,
                    struct error *err)
{
    struct blob_sink sink = {put, u};
    if (tree_pack_again(&s->common, &u->memo, sink, &files->inputs, err) < 0)
        return -1;
    for (size_t i = 0; tasks && i < s->own.n; i++) {
        if (tree_pack_again(&s->own.items[i], &u->memo, sink, &tasks->steps.items[i].inputs, err) < 0)
            return -1;
        files->has_step_inputs |= tasks->steps.items[i].inputs.size > 0;
    }
    u->store_failed = transfer_finish(&u->transfer, err) < 0;
    return u->store_failed ? -1 : 0;
}

int sending_send(struct sending *s, const struct client *c, struct job_options *o, struct tasks *tasks)
{
    struct upload u = {
        .transfer = {.session = c->session, .ticket = o->ticket, .progress = show, .context = &u},
        .progress = {.verb = "sending", .total = s->totals.bytes}};
    struct error err;
    int result = pack_all(s, &u, &o->job.invocation.files, tasks, &err);
    s->sent_bytes = u.transfer.sent_bytes;
    if (progress_end(&u.progress) && result == 0)
        complain(STATUS_DONE, "sent %s for %s of inputs", format_bytes(s->sent_bytes).text,
                 format_bytes(s->totals.bytes).text);
    if (result < 0)
        transfer_take_back(&u.transfer);
    transfer_free(&u.transfer);
    pack_memo_free(&u.memo);
    if (result < 0 && u.store_failed)
        return client_fail(c, STATUS_FAILED, "cannot send %s of inputs: %s",
                           format_bytes(s->totals.bytes).text, err.text);
    if (result < 0)
        return client_fail(c, STATUS_USAGE, "%s", err.text);
    if (tasks)
        o->job.steps_digest = tasks_digest(tasks);
    return STATUS_DONE;
}

json_t *sending_add_to_json(const struct sending *s, json_t *answer)
{
    if (s->totals.files)
        json_object_set_new(answer, "inputs",
                            json_pack("{s:I, s:I, s:I}", "files", (json_int_t)s->totals.files, "bytes",
                                      (json_int_t)s->totals.bytes, "sent", (json_int_t)s->sent_bytes));
    return answer;
}
