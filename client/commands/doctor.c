/* ogive doctor: examines the client's config, and that of each daemon on this machine. */
#include <signal.h>
#include <string.h>

#include "client/commands/commands.h"
#include "client/commands/doctor/checks.h"
#include "client/lib/paths.h"
#include "common/os/args.h"
#include "common/os/file.h"

#define AT(field) CONFIG_FIELD(struct checked_config, field)
#define DIAL CONFIG_ITEMS(CONFIG_LIST, struct checked_config, dial)
#define TLS_KEYS                                                                  \
    {                                                                             \
        .more = tls_keys, .offset = offsetof(struct checked_config, tls_settings) \
    }

static const struct config_key client_keys[] = {
    {"servers", DIAL, parse_scheduler_address, .required = true,
     .help = "Schedulers, in the order to try them"},
    TLS_KEYS,
    {0},
};

/* The rest of a daemon's keys are for the daemon itself to check. */
static const struct config_key shared_keys[] = {
    {"site", AT(site), parse_name}, TLS_KEYS, {.name = CONFIG_ANY_OTHER}, {0}};

static const struct config_key scheduler_keys[] = {
    {"peers", DIAL, parse_scheduler_address},
    {"parents", CONFIG_ITEMS(CONFIG_LIST, struct checked_config, parents), parse_scheduler_address},
    {"listen", AT(listen), parse_scheduler_address, "0.0.0.0"},
    {"state_dir", AT(state_dir), parse_path, "/var/lib/ogive/snschedd"},
    {.more = shared_keys},
    {0},
};

static const struct config_key gateway_keys[] = {
    {"schedulers", DIAL, parse_scheduler_address},
    {"listen", AT(listen), parse_gateway_address, "0.0.0.0"},
    {.more = shared_keys},
    {0},
};

static const struct config_key agent_keys[] = {
    {"gateways", DIAL, parse_gateway_address},
    {"state_dir", AT(state_dir), parse_path, "/var/lib/ogive/cnagent"},
    {"jobs.enabled", AT(runs_jobs), parse_bool},
    {.more = shared_keys},
    {0},
};

static const struct kind {
    const char *program;
    enum role role;
    const struct config_key *keys;
} client = {"client", ROLE_USER, client_keys}, daemons[] = {{"snschedd", ROLE_SCHEDULER, scheduler_keys},
                                                            {"gnaggd", ROLE_GATEWAY, gateway_keys},
                                                            {"cnagent", ROLE_HOST, agent_keys}};

static void examine_client(struct findings *f, struct checked_config *p, const char *root)
{
    found_well(f, "config", "%s", p->file.path);
    if (check_credentials(f, p) && check_reach(f, p))
        check_sites(f, p);
    if (text_equal(p->file.path, path_of("%s/client.yaml", path_of_default_cluster().text).text))
        check_cgroups(f, root, true);
}

static void examine_daemon(struct findings *f, struct checked_config *p, const char *root)
{
    struct path usual = path_of("%s/" USUAL_TRUST_DIR, p->state_dir ? p->state_dir : GATEWAY_STATE_DIR);
    if (!p->tls_settings.trust_dir)
        p->tls_settings.trust_dir = arena_copy(&p->file.arena, usual.text, sizeof usual.text);
    bool usable = check_credentials(f, p);
    if (usable)
        check_daemon_config(f, p);
    check_running(f, p);
    if (usable)
        check_reach(f, p);
    if (p->role == ROLE_HOST)
        check_cgroups(f, root, p->runs_jobs);
}

static void examine(struct findings *f, const struct kind *kind, const char *path, const char *root)
{
    struct checked_config p = {.program = kind->program, .role = kind->role};
    struct error err;
    f->subject = kind->program;
    if (config_read(&p.file, path, kind->keys, &p, &err) < 0)
        found_trouble(f, "config", GRADE_FAILED, "correct it, or install the one that 'ogive init' made",
                      "%s", err.text);
    else
        (kind == &client ? examine_client : examine_daemon)(f, &p, root);
    tls_destroy(p.tls);
    config_free(&p.file);
}

static int parse_daemon(const char *text, void *out, struct error *err)
{
    for (size_t i = 0; i < LENGTH(daemons); i++) {
        if (text_equal(text, daemons[i].program)) {
            *(const struct kind **)out = &daemons[i];
            return 0;
        }
    }
    return error_set(err, "'%s' is not cnagent, gnaggd or snschedd", text);
}

static struct path usual_config(const char *root, const struct kind *daemon)
{
    return path_of("%s/etc/ogive/%s.yaml", root, daemon->program);
}

/* By the file's name. */
static const struct kind *kind_of_config(const char *path)
{
    for (const struct kind *d = daemons; d < daemons + LENGTH(daemons); d++)
        if (text_equal(basename(path), phrase_of("%s.yaml", d->program).text))
            return d;
    return NULL;
}

static void examine_machine(struct findings *f, const char *config, const char *root)
{
    struct path own = config ? path_of("%s", config) : path_of_client_config();
    if (own.text[0])
        examine(f, &client, own.text, root);
    for (const struct kind *d = daemons; d < daemons + LENGTH(daemons); d++)
        if (file_exists(usual_config(root, d).text))
            examine(f, d, usual_config(root, d).text, root);
    f->subject = client.program;
    if (!f->list.n)
        found_trouble(f, "config", GRADE_FAILED,
                      "copy the files that an admin gave you into ~/.config/ogive/, or run 'ogive up'",
                      "there is no config for the client, nor for a daemon in %s/etc/ogive", root);
}

int command_doctor(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive doctor",
        .summary =
            "Checks the config, certificates, connections, cgroups and clock of the client and of each "
            "daemon\n"
            "in /etc/ogive, and says what to do. It changes nothing, and exits with 1 if a check failed.",
        .examples = "  ogive doctor\n  sudo ogive doctor --daemon cnagent\n",
    };
    const char *config = NULL, *root = "";
    const struct kind *only = NULL;
    bool json = false;
    const struct option options[] = {
        {"--daemon", "NAME", parse_daemon, &only, .help = "Only cnagent, gnaggd or snschedd"},
        {"--config", "FILE", parse_path, &config,
         .help = "The client's config; a daemon's with --daemon, or if it is named like cnagent.yaml"},
        {"--root", "DIR", parse_path, &root, .help = "Look for etc/ogive, sys and run in this folder"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    signal(SIGPIPE, SIG_IGN);
    struct findings findings = {0};
    if (config && !only)
        only = kind_of_config(config);
    if (only)
        examine(&findings, only, config ? config : usual_config(root, only).text, root);
    else
        examine_machine(&findings, config, root);
    return findings_report(&findings, json);
}
