#include "cnagent/runner/settings.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"
#include "cnagent/runner/runfile.h"
#include "common/os/login.h"

enum { UID_LEAST = 1000, UID_NOBODY = 65534, OUTPUT_CAP_LEAST = 4096, TASKS_LEAST = 8, PORT_LEAST = 1024 };

static const char *why_not_systemd(void)
{
    if (access("/run/systemd/system", F_OK) < 0)
        return "this host was not booted by systemd";
    if (geteuid() != 0)
        return "only an agent that is root can make units";
    return NULL;
}

/* "auto" takes the first after it that is available. The last always is. */
static const struct backend_spec backends[] = {
    [BACKEND_AUTO] = {.name = "auto"},
    [BACKEND_SYSTEMD] = {.name = "systemd",
                         .launcher = UNIT_PROGRAM,
                         .unit_program = UNIT_PROGRAM,
                         .why_unavailable = why_not_systemd},
    [BACKEND_SUPERVISOR] = {.name = "supervisor", .launcher = SUPERVISOR_PROGRAM},
};

static int parse_backend(const char *text, void *out, struct error *err)
{
    for (enum backend b = 0; b < LENGTH(backends); b++) {
        if (text_equal(text, backends[b].name)) {
            *(enum backend *)out = b;
            return 0;
        }
    }
    return error_set(err, "'%s' is not auto, systemd or supervisor", text);
}

static bool is_range(const char *text, uint32_t *first, uint32_t *last)
{
    const char *dash = strchr(text, '-');
    struct error ignored;
    return dash && parse_whole(phrase_of("%.*s", (int)(dash - text), text).text, first, &ignored) == 0 &&
           parse_whole(dash + 1, last, &ignored) == 0 && *first <= *last;
}

static int parse_ports(const char *text, void *out, struct error *err)
{
    struct port_range *range = out;
    if (!is_range(text, &range->first, &range->last) || range->first < PORT_LEAST || range->last > UINT16_MAX)
        return error_set(err, "'%s' is not a range of ports within %d-%d", text, PORT_LEAST, UINT16_MAX);
    return 0;
}

static int parse_uids(const char *text, void *out, struct error *err)
{
    struct uid_range *range = out;
    if (!is_range(text, &range->first, &range->last))
        return error_set(err, "'%s' is not a range of uids such as 200000-209999", text);
    if (range->first < UID_LEAST)
        return error_set(err, "jobs never run as root or a system account; start at %d or above", UID_LEAST);
    if (range->last > INT32_MAX || (range->first <= UID_NOBODY + 1 && range->last >= UID_NOBODY))
        return error_set(err, "leave out 65534 and 65535, and end at %d or below", INT32_MAX);
    return 0;
}

static int parse_account(const char *text, void *out, struct error *err)
{
    struct local_account *a = out;
    size_t length = strcspn(text, "=");
    if (!text[length] || length >= sizeof a->owner)
        return error_set(err, "write each as USER@SITE: ACCOUNT");
    snprintf(a->owner, sizeof a->owner, "%.*s", (int)length, text);
    /* Directories give names such as CORP\ann and ann@corp.example, so only the host can say what is one. */
    const char *name = text + length + 1;
    if (!name[0] || strlen(name) >= sizeof a->name)
        return error_set(err, "give a uid, or an account's name of up to %zu bytes", sizeof a->name - 1);
    TEXT_COPY(a->name, name);
    return owner_check(a->owner, err);
}

#define AT(field) CONFIG_FIELD(struct runner_settings, field)

const struct config_key runner_keys[] = {
    {"jobs.backend", AT(backend), parse_backend, "auto",
     .help = "systemd (a unit for each job), supervisor, or auto"},
    {"jobs.output_cap", AT(output_cap), parse_bytes, "16Mi",
     .help = "How much of a job's stdout, and of its stderr, may wait here for its scheduler"},
    {"jobs.max_tasks", AT(max_tasks), parse_count, "8192", .help = "The most processes and threads in a job"},
    {"jobs.scratch", AT(scratch), parse_path, "/var/tmp", .help = "Where jobs get their scratch folders"},
    {"jobs.files_dir", AT(files_dir), parse_path,
     .help = "For cached inputs, and results on their way; by default `files` in `state_dir`", .fixed = true},
    {"jobs.disk", AT(default_disk), parse_bytes,
     .help = "The most scratch disk for a job that leases none; by default half of what is free"},
    {"jobs.private_folders", CONFIG_ITEMS(CONFIG_LIST, struct runner_settings, private_folders), parse_path,
     "/tmp, /var/tmp", .help = "Folders in which what a job makes is its own, and is removed with it"},
    {"jobs.runtime", AT(runtime_name), parse_text, "auto",
     .help = "What runs images: auto, none, apptainer, podman, or the path of one of those"},
    {"jobs.uids", AT(uids), parse_uids, .help = "FIRST-LAST: unused uids, of which each user gets one"},
    {"jobs.ports", AT(ports), parse_ports, "20000-29999",
     .help = "FIRST-LAST: the ports of services' replicas"},
    {"jobs.accounts", CONFIG_ITEMS(CONFIG_MAP, struct runner_settings, accounts), parse_account,
     .help = "Map from USER@SITE to a local account's name or uid, in place of such a uid"},
    {"jobs.hide", CONFIG_ITEMS(CONFIG_LIST, struct runner_settings, hidden), parse_path,
     .help = "Files and folders to hide from jobs, besides the agent's key and state"},
    {0},
};

const struct backend_spec *runner_backend(const struct runner_settings *s)
{
    if (s->backend != BACKEND_AUTO)
        return &backends[s->backend];
    const struct backend_spec *b = &backends[BACKEND_AUTO + 1];
    while (b->why_unavailable && b->why_unavailable())
        b++;
    return b;
}

char *runner_program(const struct runner_settings *s, const char *name)
{
    return s->programs ? alloc_printf("%s/%s", s->programs, name) : program_beside_this(name);
}

char *runner_files_dir(const struct runner_settings *s, const char *state_dir)
{
    return s->files_dir ? alloc_string(s->files_dir) : alloc_printf("%s/files", state_dir);
}

/* It must be there before a job starts, to be hidden from it. */
static int check_files_dir(const struct runner_settings *s, struct error *err)
{
    struct stat facts;
    if (s->files_dir && (stat(s->files_dir, &facts) < 0 || !S_ISDIR(facts.st_mode) ||
                         facts.st_uid != geteuid() || facts.st_mode & (S_IRWXG | S_IRWXO)))
        return error_set(err,
                         "%s must be a folder that only the agent's user can enter; make it with mode 700",
                         s->files_dir);
    return 0;
}

static int check_program(const struct runner_settings *s, const char *name, struct error *err)
{
    SCOPED_FREE char *path = runner_program(s, name);
    if (access(path, X_OK) < 0)
        return error_set(err, "cannot run %s: %s; install it beside cnagent", path, strerror(errno));
    return 0;
}

static int check_backend(const struct runner_settings *s, struct error *err)
{
    const struct backend_spec *backend = runner_backend(s);
    const char *why = backend->why_unavailable ? backend->why_unavailable() : NULL;
    if (why)
        return error_set(err, "%s; use auto or supervisor", why);
    if (check_program(s, SUPERVISOR_PROGRAM, err) < 0 || check_program(s, FILES_PROGRAM, err) < 0)
        return -1;
    return check_program(s, backend->launcher, err);
}

static int check_accounts(const struct runner_settings *s, struct error *err)
{
    for (size_t i = 0; i < s->accounts.n; i++) {
        const char *name = s->accounts.items[i].name;
        const struct passwd *account = local_account_find(name);
        if (!account)
            return error_set(err, "this host has no account '%s'; add it first", name);
        if (account->pw_uid == 0 || account->pw_gid == 0)
            return error_set(err, "jobs never run as root, and '%s' has its uid or group; name another",
                             name);
    }
    return 0;
}

static bool lies_in(const char *real_path, const char *folder)
{
    char real[PATH_MAX];
    size_t n = realpath(folder, real) ? strlen(real) : 0;
    return n && strncmp(real_path, real, n) == 0 && (n == 1 || !real_path[n] || real_path[n] == '/');
}

static int check_scratch(const struct runner_settings *s, const char *state_dir, struct error *err)
{
    char path[PATH_MAX];
    struct stat facts;
    if (!realpath(s->scratch, path) || stat(path, &facts) < 0)
        return error_set(err, "cannot use %s: %s; make that folder", s->scratch, strerror(errno));
    if (!S_ISDIR(facts.st_mode))
        return error_set(err, "%s is not a folder", path);
    for (size_t i = 0; i <= s->hidden.n; i++) {
        const char *hidden = i < s->hidden.n ? s->hidden.items[i] : state_dir;
        if (lies_in(path, hidden))
            return error_set(err, "it lies in %s, which is hidden from jobs; choose another folder", hidden);
    }
    if (geteuid() != 0 && access(path, W_OK | X_OK) < 0)
        return error_set(err, "cannot write in %s: %s", path, strerror(errno));
    for (char *end = strchr(path, 0); geteuid() == 0 && end && end != path; end = strrchr(path, '/')) {
        *end = 0;
        if (stat(path, &facts) == 0 && !(facts.st_mode & S_IXOTH))
            return error_set(err, "jobs cannot enter %s; choose another folder, or chmod o+x that one", path);
    }
    return 0;
}

int runner_settings_check(const struct runner_settings *s, const char *state_dir, const struct config *file,
                          struct error *err)
{
    if (s->output_cap < OUTPUT_CAP_LEAST)
        return config_refuse(file, "jobs.output_cap", err, "use at least 4Ki");
    if (s->max_tasks < TASKS_LEAST)
        return config_refuse(file, "jobs.max_tasks", err, "use at least %d", TASKS_LEAST);
    if (check_accounts(s, err) < 0)
        return config_blame(file, "jobs.accounts", err);
    if (geteuid() != 0 && (s->accounts.n || s->uids.first))
        return config_refuse(
            file, s->accounts.n ? "jobs.accounts" : "jobs.uids", err,
            "only an agent that is root can run jobs as others; remove it, or start it as root");
    if (check_files_dir(s, err) < 0)
        return config_blame(file, "jobs.files_dir", err);
    if (check_scratch(s, state_dir, err) < 0)
        return config_blame(file, "jobs.scratch", err);
    return check_backend(s, err) < 0 ? config_blame(file, "jobs.backend", err) : 0;
}
