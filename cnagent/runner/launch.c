/* Starts supervisors. Each is handed its listening socket, made beforehand. So from the first moment a
 * connection shows that a start is under way, and a refusal shows that none can come any more. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/state.h"
#include "common/os/clock.h"

static int spawn(char *const arguments[], int listener)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, listener, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t manner;
    posix_spawnattr_init(&manner);
    posix_spawnattr_setflags(&manner, POSIX_SPAWN_SETSID);
    pid_t pid;
    int cause = posix_spawn(&pid, arguments[0], &files, &manner, arguments, (char *[]){NULL});
    posix_spawnattr_destroy(&manner);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

int runner_spawn(struct runner *r, const char *name, const char *task, struct error *err)
{
    int listener = rundir_listen(r, name), connection = listener < 0 ? -1 : rundir_connect(r, name);
    if (connection < 0) {
        error_format(err, "cannot make its socket: %s", strerror(errno));
    } else {
        char *program = runner_program(r->settings, runner_backend(r->settings)->launcher);
        char *folder = alloc_printf("%s/%s", r->runs_dir, name);
        int cause = spawn((char *[]){program, (char *)task, folder, NULL}, listener);
        if (cause) {
            error_format(err, "cannot start %s: %s", program, strerror(cause));
            close(connection);
            connection = -1;
        }
        free(folder);
        free(program);
    }
    if (listener >= 0)
        close(listener);
    return connection;
}

/* Supervisors start in another folder. */
static const char *absolute(struct arena *arena, const char *path)
{
    char real[PATH_MAX];
    return path[0] != '/' && realpath(path, real) ? arena_copy(arena, real, strlen(real) + 1) : path;
}

static void add_settings(const struct runner *r, struct run_plan *plan, struct arena *arena)
{
    const struct runner_settings *s = r->settings;
    plan->scratch = absolute(arena, s->scratch);
    plan->max_tasks = s->max_tasks;
    plan->output_cap = s->output_cap;
    plan->default_disk = s->default_disk;
    plan->first_uid = s->uids.first;
    plan->last_uid = s->uids.last;
    for (size_t i = 0; i < s->accounts.n; i++)
        if (text_equal(s->accounts.items[i].owner, plan->owner))
            plan->account = s->accounts.items[i].name;
    for (size_t i = 0; i < s->hidden.n; i++)
        VEC_PUSH(&plan->hidden, absolute(arena, s->hidden.items[i]));
    for (size_t i = 0; i < s->gpus.n; i++)
        VEC_PUSH(&plan->gpus, s->gpus.items[i].text);
    plan->probe_root = s->probe_root ? absolute(arena, s->probe_root) : NULL;
    for (size_t i = 0; i < s->private_folders.n; i++)
        VEC_PUSH(&plan->private_folders, absolute(arena, s->private_folders.items[i]));
    if (s->key_file)
        VEC_PUSH(&plan->hidden, absolute(arena, s->key_file));
    VEC_PUSH(&plan->hidden, r->state_dir);
}

static void add_checks(struct run_plan *plan, const struct checks *c, struct arena *arena)
{
    plan->check = c->kind;
    plan->check_every_ms = (uint64_t)c->every_ms;
    plan->check_timeout_ms = (uint64_t)c->timeout_ms;
    plan->check_failures = c->failures;
    plan->health_path = c->health_path;
    plan->metrics_path = c->metrics_path;
    plan->requests_metric = c->requests_metric;
    plan->latency_metric = c->latency_metric;
    ports_substitute(plan, arena);
}

static const char *hex_of(struct bytes bytes, struct arena *arena)
{
    size_t size = 2 * bytes.size + 1;
    char *text = arena_array(arena, size, 1);
    return bytes.size && OPENSSL_buf2hexstr_ex(text, size, NULL, bytes.data, bytes.size, 0) ? text : NULL;
}

static int write_plan(const struct runner *r, const struct run_order *order, uint64_t port, int folder,
                      struct error *err)
{
    struct arena arena = {0};
    const struct backend_spec *backend = runner_backend(r->settings);
    char *unit_program = backend->unit_program ? runner_program(r->settings, backend->unit_program) : NULL;
    struct run_plan plan = {.name = order->name,
                            .owner = order->owner,
                            .job = order->job,
                            .workdir = order->workdir,
                            .unit_program = unit_program,
                            .mark = random_seed(),
                            .cpu = order->amounts.of[RESOURCE_CPU],
                            .memory = order->amounts.of[RESOURCE_MEMORY],
                            .disk = order->amounts.of[RESOURCE_DISK],
                            .network = order->amounts.of[RESOURCE_NETWORK],
                            .gpu_mask = order->gpu_mask,
                            .deadline_ms = (uint64_t)GREATER(order->deadline_ms, 0),
                            .attached = order->attached,
                            .has_input = order->has_input,
                            .port = port};
    for (const char *const *word = order->arguments; *word; word++)
        VEC_PUSH(&plan.arguments, *word);
    for (const char *const *word = order->environment; word && *word; word++)
        VEC_PUSH(&plan.environment, *word);
    for (size_t i = 0; i < order->n_switches; i++) {
        struct phrase at = phrase_of("%lld", (long long)order->switches_ms[i]);
        VEC_PUSH(&plan.switches, arena_copy(&arena, at.text, sizeof at.text));
    }
    plan.run_record = hex_of(order->run_record, &arena);
    plan.lease_record = hex_of(order->lease_record, &arena);
    add_settings(r, &plan, &arena);
    if (order->checks)
        add_checks(&plan, order->checks, &arena);
    struct run_status status = {.format = RUN_FORMAT,
                                .boot_id = r->boot_id,
                                .keep = order->attached ? 0 : plan.output_cap,
                                .memory_limit = plan.memory,
                                .cpu_limit = plan.cpu,
                                .deadline_ms = order->deadline_ms,
                                .port = port};
    int result = runfile_create(folder, &status, &plan, err);
    runfile_free(&plan);
    free(unit_program);
    arena_free(&arena);
    return result;
}

static int start(struct runner *r, const struct run_order *order, struct error *err)
{
    if (!rundir_is_name(order->name) || !order->arguments[0])
        return error_set(err, "it has no command, or a bad name");
    uint64_t port = 0;
    if (rundir_prepare(r, err) < 0 || (order->checks && ports_choose(r, &port, err) < 0))
        return -1;
    if (mkdirat(r->runs, order->name, 0700) < 0) {
        if (errno != EEXIST)
            return error_set(err, "cannot record it: %s", strerror(errno));
        follow_existing(r, order->name, INTEREST_LAUNCHED);
        return 0;
    }
    int folder = rundir_enter(r, order->name);
    if (folder < 0)
        return error_set(err, "cannot record it: %s", strerror(errno));
    int connection =
        write_plan(r, order, port, folder, err) < 0 ? -1 : runner_spawn(r, order->name, "run", err);
    close(folder);
    if (connection < 0)
        return -1;
    follow_launched(r, order->name, port, connection);
    return 0;
}

void runner_launch(struct runner *r, const struct run_order *order)
{
    struct error err;
    if (start(r, order, &err) == 0)
        return;
    struct run_status status = {0};
    run_status_fail(&status, CAUSE_NOT_STARTED, err.text);
    rundir_remove(r, order->name);
    runner_post(r, NEWS_ENDED, order->name, &status);
}
