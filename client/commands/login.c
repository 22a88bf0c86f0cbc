/* ogive login: gives a person a key, a certificate and a config, for a token. */
#include <libgen.h>
#include <signal.h>
#include <stdio.h>

#include "client/commands/commands.h"
#include "client/commands/shared/ask.h"
#include "client/lib/paths.h"
#include "common/os/join/newcomer.h"

static void compose(const struct enrolment *e, const json_t *answer, json_t *settings)
{
    (void)e;
    json_object_set_new(settings, "servers", json_pack("[s]", trust_text(answer, "scheduler")));
}

int command_login(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive login",
        "Joins a site with a token of 'ogive invite user'. It makes a key here, has it certified, and writes "
        "the\n"
        "config that the other commands use. It exits with 3 if the token is refused.",
        "  ogive login TOKEN\n"};
    struct enrolment e = {.stem = "client", .compose = compose};
    struct client c = {0};
    const char *token = NULL;
    const struct option options[] = {
        {"TOKEN", NULL, parse_text, &token, "The token, or - to read it from standard input",
         .required = true},
        {"--dir", "DIR", parse_text, &e.folder,
         .help = "Where to write client.yaml (default ~/.config/ogive)"},
        {"--force", .out = &e.replace, .help = "Replace the config and the key that are there"},
        {"--json", .out = &c.json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    struct path usual = path_of_user_config();
    if (invitation_read(token, usage.command, &e.invitation, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    if (!e.folder && !usual.text[0])
        return client_fail(&c, STATUS_USAGE, "there is no home folder; name a folder with --dir");
    if (!e.folder)
        e.folder = dirname(usual.text);
    signal(SIGPIPE, SIG_IGN);
    int status = enrol(&e, &err);
    if (status != STATUS_DONE)
        return client_fail(&c, status, "%s", err.text);
    struct path config = path_absolute(path_of("%s/client.yaml", e.folder).text);
    if (c.json) {
        json_print(json_pack("{ss ss ss ss}", "site", e.who.site, "role", role_name(e.who.role), "name",
                             e.who.name, "config", path_plain(config).text));
        return status;
    }
    printf("You are %s, with the role %s. Your config is %s.\n", identity_owner(&e.who).text,
           role_name(e.who.role), path_plain(config).text);
    if (!text_equal(path_of_client_config().text, config.text))
        printf("Name it with --config or $OGIVE_CONFIG.\n");
    return status;
}
