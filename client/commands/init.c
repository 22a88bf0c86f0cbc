/* ogive init: from an inventory to each machine's and each person's files. */
#include <stdio.h>

#include "client/commands/commands.h"
#include "client/commands/init/output.h"
#include "common/api/json.h"
#include "common/os/args.h"

static int parse_rekey(const char *text, void *out, struct error *err)
{
    struct identity who;
    if (parse_identity(text, &who, err) < 0)
        return -1;
    VEC_PUSH(&((struct output *)out)->rekey, who);
    return 0;
}

static void report(const struct output *o, const struct holder_table *r, bool json)
{
    size_t n[ROLE_COUNT] = {0};
    bool runs_jobs = false;
    VEC_EACH (h, &r->holders) {
        n[role_is_person((*h)->who.role) ? ROLE_USER : (*h)->who.role]++;
        runs_jobs |= (*h)->who.role == ROLE_HOST && json_object_get((*h)->settings, "jobs");
    }
    json_t *warnings = json_array();
    VEC_EACH (text, &o->warnings) {
        text_make_plain(*text);
        complain(STATUS_DONE, "%s", *text);
        json_array_append_new(warnings, json_string(*text));
    }
    if (json) {
        json_print(json_pack("{sb sI sI sI sI sI sI sI sI so}", "ok", true, "schedulers",
                             (json_int_t)n[ROLE_SCHEDULER], "gateways", (json_int_t)n[ROLE_GATEWAY], "hosts",
                             (json_int_t)n[ROLE_HOST], "people", (json_int_t)n[ROLE_USER], "issued",
                             (json_int_t)o->issued, "renewed", (json_int_t)o->renewed, "revoked",
                             (json_int_t)o->revoked, "configs_changed", (json_int_t)o->configs_changed,
                             "warnings", warnings));
        return;
    }
    json_decref(warnings);
    printf("%s has the files of %zu scheduler%s, %zu gateway%s, %zu host%s and %zu %s.\n", o->folder,
           n[ROLE_SCHEDULER], plural(n[ROLE_SCHEDULER]), n[ROLE_GATEWAY], plural(n[ROLE_GATEWAY]),
           n[ROLE_HOST], plural(n[ROLE_HOST]), n[ROLE_USER], n[ROLE_USER] == 1 ? "person" : "people");
    printf("Certificates: %zu new, %zu renewed, %zu revoked. Configs: %zu new or changed.\n", o->issued,
           o->renewed, o->revoked, o->configs_changed);
    printf(
        "The playbook puts machines/NAME/ in each machine's /etc/ogive/. Give each person people/NAME/.\n");
    if (n[ROLE_HOST] && !runs_jobs)
        printf("The hosts will grant leases, but run no jobs. For 'ogive run', add 'jobs: true' to the "
               "inventory.\n");
}

static int carry_out(struct output *o, const char *inventory, bool json)
{
    struct deployment deployment;
    SCOPED(holder_table_free) struct holder_table holder_table = {0};
    struct error err;
    int status = STATUS_DONE;
    if (deployment_read(&deployment, inventory, &err) < 0 ||
        holder_table_make(&holder_table, &deployment, &err) < 0)
        status = complain(STATUS_USAGE, "%s", err.text);
    else if (output_certify(o, &holder_table, &err) < 0 ||
             output_configure(o, &deployment, &holder_table, &err) < 0)
        status = complain(STATUS_FAILED, "%s", err.text);
    else
        report(o, &holder_table, json);
    config_free(&deployment.file);
    return status;
}

int command_init(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive init",
        .summary =
            "Turns an inventory into each machine's and each person's config and certificates, and into\n"
            "Ansible's inventory. Run again, it adds what is new, and keeps the authority and the keys.",
        .examples = "  ogive init inventory.yaml\n  ogive init inventory.yaml --rekey a/host/n007\n",
    };
    struct output o = {0};
    const char *inventory = NULL;
    bool json = false;
    const struct option options[] = {
        {"INVENTORY", NULL, parse_text, &inventory, "YAML, with the keys below", .required = true},
        {"--dir", "DIR", parse_path, &o.folder, "Where the files are kept", .fallback = "ogive-files"},
        {"--for", "TIME", parse_period, &o.lifetime_ms, "The lifetime of new certificates",
         .fallback = "365d"},
        {"--renew-within", "TIME", parse_duration, &o.renew_within_ms, "Renew those that expire sooner",
         .fallback = "60d"},
        {"--prune", .out = &o.prune,
         .help = "Revoke and delete the keys of those who have left the inventory"},
        {"--rekey", "SITE/ROLE/NAME", parse_rekey, &o, "Revoke its key and make another. May be repeated",
         .repeats = true},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    int status;
    if (args_parse(&usage, options, argc, argv, &status)) {
        status = carry_out(&o, inventory, json);
    } else if (status == STATUS_DONE) {
        puts("\nInventory keys. A site may have the last seven too, and a row of hosts the first four of "
             "those:");
        config_print_help(deployment_keys);
    }
    VEC_EACH (text, &o.warnings)
        free(*text);
    VEC_FREE(&o.warnings);
    VEC_FREE(&o.rekey);
    return status;
}
