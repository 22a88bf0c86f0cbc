#include "common/os/join/command.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/os/args.h"
#include "common/os/config/settings.h"
#include "common/os/join/newcomer.h"
#include "common/tree/path.h"

#define SYSTEM_FOLDER "/etc/ogive"

struct join_options {
    const char *folder; /* NULL for the system's. */
    struct address listen;
    bool no_jobs, run, json;
};

static const char *program_of(enum role role)
{
    return role == ROLE_HOST ? "cnagent" : role == ROLE_GATEWAY ? "gnaggd" : "snschedd";
}

/* A gateway that the scheduler knows by a local address is on the scheduler's machine. */
static void put_gateways(const json_t *answer, json_t *settings)
{
    const json_t *given = json_object_get(answer, "gateways");
    struct address scheduler, gateway;
    struct error ignored;
    parse_scheduler_address(trust_text(answer, "scheduler"), &scheduler, &ignored);
    for (size_t i = 0; i < json_array_size(given); i++) {
        const char *text = json_string_value(json_array_get(given, i));
        if (!text || parse_gateway_address(text, &gateway, &ignored) < 0)
            continue;
        if (address_is_local(&gateway) && !address_is_local(&scheduler))
            TEXT_COPY(gateway.host, scheduler.host);
        json_array_append_new(settings_list(settings, "gateways"),
                              json_string(address_format(&gateway).text));
    }
}

static void put_shared_sites(const json_t *answer, json_t *settings, const char *section, const char *key)
{
    const json_t *sites = json_object_get(answer, "shared");
    for (size_t i = 0; i < json_array_size(sites); i++)
        if (json_is_string(json_array_get(sites, i)))
            json_array_append(settings_list(settings_section(settings, section), key),
                              json_array_get(sites, i));
}

/* With --dir, all that the daemon writes stays in that folder, so it needs no root. */
static void put_own_folders(enum role role, json_t *settings)
{
    const char *program = program_of(role);
    if (role == ROLE_GATEWAY)
        json_object_set_new(settings, "cache", json_pack("{ss}", "dir", "gnaggd.cache"));
    else
        json_object_set_new(settings, "state_dir", json_sprintf("%s.state", program));
    json_object_set_new(settings, "trust_dir", json_sprintf("%s.trust", program));
    if (role != ROLE_HOST)
        json_object_set_new(settings, "announcement_log", json_sprintf("%s-announcements.log", program));
}

static void compose(const struct enrolment *e, const json_t *answer, json_t *settings)
{
    const struct join_options *o = e->context;
    json_object_update_new(settings, json_pack("{ss ss}", "site", e->who.site, "name", e->who.name));
    if (o->listen.port)
        json_object_set_new(settings, "listen", json_string(address_format(&o->listen).text));
    if (e->who.role == ROLE_HOST) {
        put_gateways(answer, settings);
        json_object_set_new(settings, "jobs", json_pack("{ss}", "enabled", o->no_jobs ? "false" : "true"));
        put_shared_sites(answer, settings, "jobs", "allow_sites");
    } else {
        json_object_set_new(settings, e->who.role == ROLE_GATEWAY ? "schedulers" : "peers",
                            json_pack("[s]", trust_text(answer, "scheduler")));
        put_shared_sites(answer, settings, "access", "shared");
    }
    if (o->folder)
        put_own_folders(e->who.role, settings);
}

static bool systemctl(const char *verb, const char *unit)
{
    const char *argv[] = {"systemctl", "--quiet", verb, unit, NULL};
    pid_t pid;
    int status = -1;
    return posix_spawnp(&pid, argv[0], NULL, NULL, (char **)argv, environ) == 0 &&
           waitpid(pid, &status, 0) == pid && status == 0;
}

static void report(const struct enrolment *e, const char *config, bool started)
{
    const struct join_options *o = e->context;
    SCOPED_FREE char *plain = alloc_string(config);
    text_make_plain(plain);
    if (o->json) {
        json_auto_t *result =
            json_pack("{ss ss ss ss sb}", "site", e->who.site, "role", role_name(e->who.role), "name",
                      e->who.name, "config", plain, "started", started);
        json_dumpf(result, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        printf("This machine is now %s, with the config %s.\n", identity_describe(&e->who).text, plain);
        if (started)
            printf("The unit %s is running, and starts at each boot.\n", e->stem);
        else if (!o->run)
            printf("%s it with: %s --config %s\n", e->replace ? "Start or restart" : "Start", e->stem,
                   path_show_for_shell(config).text);
        if (e->who.role == ROLE_SCHEDULER)
            printf("For it to stand in, add its address to the gateways' `schedulers` and the clients' "
                   "`servers`.\n");
    }
    fflush(stdout);
}

static int start(const struct enrolment *e)
{
    const struct join_options *o = e->context;
    SCOPED_FREE char *config = alloc_printf("%s/%s.yaml", e->folder, e->stem);
    bool as_unit = !o->folder && !o->run;
    bool started = as_unit && systemctl("enable", e->stem) && systemctl("restart", e->stem);
    report(e, config, started);
    if (o->run) {
        SCOPED_FREE char *self = realpath("/proc/self/exe", NULL);
        if (self)
            execl(self, self, "--config", config, NULL);
        return complain(STATUS_FAILED, "it has joined, but cannot start: %s", strerror(errno));
    }
    if (as_unit && !started)
        return complain(STATUS_FAILED,
                        "it has joined, but systemd did not start the unit %s; see 'systemctl status %s'",
                        e->stem, e->stem);
    return STATUS_DONE;
}

int join_command(enum role role, int argc, char **argv)
{
    const char *program = program_of(role);
    struct phrase examples =
        phrase_of("  sudo %s join TOKEN\n  %s join TOKEN --dir ~/ogive --run\n", program, program);
    const struct usage usage = {invitation_command(role),
                                "Joins a site with a token of 'ogive invite'. It makes a key here, has it "
                                "certified, writes the config,\n"
                                "and starts the systemd unit. It exits with 3 if the token is refused.",
                                examples.text};
    struct join_options o = {0};
    struct enrolment e = {.stem = program, .compose = compose, .context = &o};
    const char *token = NULL;
    const struct option of_host[] = {
        {"--no-jobs", .out = &o.no_jobs, .help = "Grant leases, but run no jobs"}, {0}};
    const struct option of_listener[] = {
        {"--listen", "ADDRESS", role == ROLE_GATEWAY ? parse_gateway_address : parse_scheduler_address,
         &o.listen, .help = "Where it listens, as HOST[:PORT] (default: every address)"},
        {0},
    };
    const struct option options[] = {
        {"TOKEN", NULL, parse_text, &token, "The token, or - to read it from standard input",
         .required = true},
        {"--name", "NAME", parse_name, e.name,
         .help = "Its name (default: the invitation's, or the short host name)"},
        {"--dir", "DIR", parse_text, &o.folder,
         .help = "Keep the config and all state here, and start no unit (default " SYSTEM_FOLDER ")"},
        {"--run", .out = &o.run, .help = "Then run in the foreground, in place of the unit"},
        {.more = role == ROLE_HOST ? of_host : of_listener},
        {"--force", .out = &e.replace, .help = "Replace the config and the key that are there"},
        {"--json", .out = &o.json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    if (invitation_read(token, invitation_command(role), &e.invitation, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    e.folder = o.folder ? o.folder : SYSTEM_FOLDER;
    signal(SIGPIPE, SIG_IGN);
    int status = enrol(&e, &err);
    return status == STATUS_DONE ? start(&e) : complain(status, "%s", err.text);
}
