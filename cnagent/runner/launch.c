#include "cnagent/runner/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/os/clock.h"

#define PLACEHOLDER "$(PORT)"

/* Runs `PROGRAM [TASK] FOLDER` with `theirs` as its stdin. Returns `ours`, or closes it. It frees `program`.
 */
static int spawn(const struct rundir *d, const char *name, char *program, const char *task, int theirs,
                 int ours, struct error *err)
{
    SCOPED_FREE char *folder = alloc_printf("%s/%s", d->path, name);
    char *arguments[] = {program, task ? (char *)task : folder, task ? folder : NULL, NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, theirs, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (task) /* A supervisor outlives the agent, and must not hold its log open. */
        posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int cause = posix_spawn(&(pid_t){0}, program, &files, &attributes, arguments, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (cause) {
        error_format(err, "%s", strerror(cause));
        if (task)
            error_prepend(err, "cannot start %s", program);
        close(ours);
    }
    free(program);
    return cause ? -1 : ours;
}

int launch_supervisor(const struct rundir *d, const struct runner_settings *s, const char *name,
                      const char *task, struct error *err)
{
    SCOPED_FD int listener = rundir_listen(d, name);
    int connection = listener < 0 ? -1 : rundir_connect(d, name);
    if (connection < 0)
        return error_set(err, "cannot make its socket: %s", strerror(errno));
    return spawn(d, name, runner_program(s, runner_backend(s)->launcher), task, listener, connection, err);
}

int launch_checker(const struct rundir *d, const struct runner_settings *s, const char *name,
                   struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, "%s", strerror(errno));
    SCOPED_FD int theirs = ends[1];
    return spawn(d, name, runner_program(s, CHECK_PROGRAM), NULL, theirs, ends[0], err);
}

/* Supervisors start in another folder. */
static const char *absolute(struct arena *arena, const char *path)
{
    char real[PATH_MAX];
    return path[0] != '/' && realpath(path, real) ? arena_copy(arena, real, strlen(real) + 1) : path;
}

static struct host_plan plan_of_host(const struct rundir *d, const struct runner_settings *s,
                                     const char *owner, struct arena *arena)
{
    struct host_plan plan = {.scratch = absolute(arena, s->scratch),
                             .probe_root = s->probe_root ? absolute(arena, s->probe_root) : NULL,
                             .runtime = s->runtime.kind ? s->runtime.path : NULL,
                             .uids = s->uids,
                             .max_tasks = s->max_tasks,
                             .output_cap = s->output_cap,
                             .default_disk = s->default_disk};
    for (size_t i = 0; i < s->accounts.n; i++)
        if (text_equal(s->accounts.items[i].owner, owner))
            plan.account = s->accounts.items[i].name;
    for (size_t i = 0; i < s->gpus.n; i++)
        VEC_PUSH(&plan.gpus, s->gpus.items[i].text);
    for (size_t i = 0; i < s->private_folders.n; i++)
        VEC_PUSH(&plan.private_folders, absolute(arena, s->private_folders.items[i]));
    for (size_t i = 0; i < s->hidden.n; i++)
        VEC_PUSH(&plan.hidden, absolute(arena, s->hidden.items[i]));
    if (s->key_file)
        VEC_PUSH(&plan.hidden, absolute(arena, s->key_file));
    SCOPED_FREE char *files = runner_files_dir(s, d->state_dir);
    plan.files = absolute(arena, arena_copy(arena, files, strlen(files) + 1));
    if (s->files_dir)
        VEC_PUSH(&plan.hidden, plan.files);
    VEC_PUSH(&plan.hidden, d->state_dir);
    return plan;
}

/* Adds a word, with a replica's port in place of each placeholder. */
static void add_word(word_list *words, const char *word, uint64_t port, struct arena *arena)
{
    SCOPED(buf_free) struct buf text = {0};
    for (const char *at; port && (at = strstr(word, PLACEHOLDER)); word = at + strlen(PLACEHOLDER))
        buf_printf(&text, "%.*s%u", (int)(at - word), word, (unsigned)port);
    buf_printf(&text, "%s", word);
    VEC_PUSH(words, arena_copy(arena, buf_text(&text), text.size + 1));
}

static const char *hex_of(struct bytes bytes, struct arena *arena)
{
    size_t size = 2 * bytes.size + 1;
    char *text = arena_array(arena, size, 1);
    return bytes.size && OPENSSL_buf2hexstr_ex(text, size, NULL, bytes.data, bytes.size, 0) ? text : NULL;
}

static const char *name_of(const struct blob_ref *root, struct arena *arena)
{
    return root->size ? arena_copy(arena, blob_ref_format(root).text, sizeof(struct phrase)) : NULL;
}

static struct files_plan plan_of_files(const struct files_order *order, struct arena *arena)
{
    struct files_plan plan = {.collects = order->collects,
                              .inputs = name_of(&order->inputs, arena),
                              .step_inputs = name_of(&order->step_inputs, arena),
                              .restored = name_of(&order->restored, arena),
                              .checkpoint = order->checkpoint};
    for (const char *const *word = order->outputs; word && *word; word++)
        VEC_PUSH(&plan.outputs, *word);
    return plan;
}

int launch_job(const struct rundir *d, const struct runner_settings *s, const struct run_order *order,
               uint64_t port, struct error *err)
{
    SCOPED_FD int folder = rundir_enter(d, order->name);
    if (folder < 0)
        return error_set(err, "cannot record it: %s", strerror(errno));
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(runfile_free)
    struct run_plan plan = {.name = order->name,
                            .owner = order->owner,
                            .job = order->job,
                            .workdir = order->workdir,
                            .image = order->image,
                            .terminal = order->window,
                            .mark = random_seed(),
                            .amounts = order->amounts,
                            .gpu_mask = order->gpu_mask,
                            .deadline_ms = (uint64_t)GREATER(order->deadline_ms, 0),
                            .attached = order->attached,
                            .has_input = order->has_input,
                            .run_record = hex_of(order->run_record, &arena),
                            .lease_record = hex_of(order->lease_record, &arena),
                            .port = port,
                            .files = plan_of_files(&order->files, &arena),
                            .host = plan_of_host(d, s, order->owner, &arena)};
    const char *unit_program = runner_backend(s)->unit_program;
    plan.host.unit_program = unit_program ? runner_program(s, unit_program) : NULL;
    for (const char *const *word = order->arguments; *word; word++)
        add_word(&plan.arguments, *word, port, &arena);
    for (const char *const *word = order->environment; word && *word; word++)
        add_word(&plan.environment, *word, port, &arena);
    for (size_t i = 0; i < order->n_switches; i++)
        add_word(&plan.switches, phrase_of("%lld", (long long)order->switches_ms[i]).text, 0, &arena);
    if (order->checks) {
        plan.checks = *order->checks;
        add_word(&plan.environment, "PORT=" PLACEHOLDER, port, &arena);
        add_word(&plan.environment, "OGIVE_PORT=" PLACEHOLDER, port, &arena);
    }
    struct run_status status = {.format = RUN_FORMAT,
                                .boot_id = d->boot_id,
                                .keep = order->attached ? 0 : s->output_cap,
                                .memory_limit = order->amounts.of[RESOURCE_MEMORY],
                                .cpu_limit = order->amounts.of[RESOURCE_CPU],
                                .deadline_ms = order->deadline_ms,
                                .port = port,
                                .files.unpacking = files_plan_has_inputs(&plan.files)};
    int result = runfile_create(folder, &status, &plan, err);
    free((char *)plan.host.unit_program);
    return result < 0 ? -1 : launch_supervisor(d, s, order->name, "run", err);
}
